"""One device's gaps: the time in which it should have been capturing, and was not."""

import threading
from collections import deque

from lapel.store import Store
from lapel.store.stretches import Stretch, Time
from lapel_edge.service.spans import Span

UNREACHABLE = "the device was out of reach"
HUB_OFF = "the hub was not running"

_SHORTEST = 2.0  # seconds; what is left of a gap below this is the error of a device's clock
_MOST_UNWRITTEN = 1000


class Gaps:
    """Noting one never waits for the store, which may be locked or on a full disk."""

    def __init__(self, store: Store, source: str) -> None:
        self._store = store
        self._source = source
        self._noting = threading.Lock()
        self._unwritten: deque[Stretch] = deque(maxlen=_MOST_UNWRITTEN)

    def move_to(self, store: Store) -> None:
        self._store = store

    def note(self, span: Span, reason: str) -> None:
        new = span.stretch(self._source, reason)
        with self._noting:
            last = self._unwritten[-1] if self._unwritten else None
            if last and last.reason == reason and last.since <= new.since <= last.until:
                self._unwritten[-1] = Stretch(
                    last.since, max(last.until, new.until), last.source, reason
                )
            else:
                self._unwritten.append(new)

    def write(self) -> None:
        with self._noting:
            noted = list(self._unwritten)
        if noted:
            with self._store.transaction():
                for each in noted:
                    self._store.stretches.add(Time.MISSED, each)
            with self._noting:
                left = (each for each in self._unwritten if each not in noted)
                self._unwritten = deque(left, _MOST_UNWRITTEN)

    def fill(self, span: Span) -> None:
        """The device has handed over what it recorded by itself in this time."""
        self.write()
        stretches, filled = self._store.stretches, span.stretch(self._source)
        with self._store.transaction():
            for gap in stretches.within(Time.MISSED, filled.since, filled.until, self._source):
                if gap.reason in (UNREACHABLE, HUB_OFF):
                    stretches.discard(Time.MISSED, gap)
                    for left in Span.of(gap).without([span]):
                        if left.seconds >= _SHORTEST:
                            stretches.add(Time.MISSED, left.stretch(self._source, gap.reason))
