"""A fleet's hubs: real stores and the real uplink, a thread each, and no models."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from lapel import Memory, Record, SyncError
from lapel.maintenance.load_testing import plant
from lapel.memory import STORE_NAME
from lapel.settings import Settings
from lapel.store.keys import Keys
from lapel.types.inputs import ME
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Author
from lapel_edge import uplink
from lapel_sim.fleet.plan import Faults, FleetPlan

BURST = 10
"""Turns that are said together, and then synced."""

_DIMENSIONS = 384
_RETRY_SECONDS = 1.0

T = TypeVar("T")


@dataclass(slots=True)
class HubResult:
    """How one hub fared."""

    lags: list[float] = field(default_factory=list)
    """For each record that was acknowledged, the seconds from when it was due to be said."""
    finished: float = 0
    retries: int = 0
    error: str | None = None
    """Why it gave up, if it did."""


@dataclass(frozen=True, slots=True)
class HubGroup:
    """The hubs of one process."""

    plan: FleetPlan
    hubs: range
    folder: Path
    keys: Keys

    def pair(self, url: str, codes: Sequence[str], ca: Path | None) -> None:
        for hub in self.hubs:
            with self._opened(hub) as memory:
                uplink.pair(memory, url, codes[hub], ca=ca)

    def talk(self, start: float) -> list[HubResult]:
        return self._together(lambda hub: hub.talk(start))

    def check(self) -> list[Faults]:
        return self._together(_Hub.check)

    def _together(self, work: Callable[["_Hub"], T]) -> list[T]:
        with ExitStack() as stack:
            hubs = [_Hub(self.plan, n, stack.enter_context(self._opened(n))) for n in self.hubs]
            with ThreadPoolExecutor(len(hubs)) as threads:
                return list(threads.map(work, hubs))

    @contextmanager
    def _opened(self, hub: int) -> Iterator[Memory]:
        """Open a hub's store, not by `Memory.open`, which would use the user's own key file."""
        home = self.folder / str(hub)
        home.mkdir(exist_ok=True)
        with Memory.open_file(
            home / STORE_NAME, self.keys.database, Settings(), self.keys
        ) as memory:
            yield memory


class _Hub:
    def __init__(self, plan: FleetPlan, number: int, memory: Memory) -> None:
        self._plan = plan
        self._number = number
        self._memory = memory
        self._result = HubResult()

    def talk(self, start: float) -> HubResult:
        """Store and sync each turn when it is due.

        A turn that falls due during a sync goes with the next, and the wait counts as its lag.
        """
        due, said = self._timetable(start), 0
        while said < len(due):
            time.sleep(max(0.0, due[said] - time.time()))
            now = max(time.time(), due[said])
            ready = range(said, sum(moment <= now for moment in due))
            self._say(ready)
            if not self._sync():
                break
            self._result.finished = time.time()
            self._result.lags += [self._result.finished - due[number] for number in ready]
            said = ready.stop
        return self._result

    def check(self) -> Faults:
        """Sync once more and count the faults.

        Call it once all hubs have talked, so that it gets what the account's other hubs said.
        """
        self._sync()
        turns = [r for r in self._memory.records() if r.event_type is EventType.UTTERANCE]
        return self._plan.faults(self._plan.account(self._number), ((r.id, r.text) for r in turns))

    def _timetable(self, start: float) -> list[float]:
        """When each turn is due. Each hub has its own phase, as real hubs do not act in step."""
        pace = self._plan.seconds / -(-self._plan.records // BURST)
        phase = random.Random(self._number).random()
        return [start + (number // BURST + phase) * pace for number in range(self._plan.records)]

    def _say(self, numbers: range) -> None:
        memory, rng = self._memory, np.random.default_rng([self._number, numbers.start])
        with memory.transaction():
            for number in numbers:
                id, text = self._plan.turn(self._number, number)
                turn = Record(
                    id=id,
                    kind=Kind.EPISODIC,
                    text=text,
                    fields=Episode(EventType.UTTERANCE),
                    at=memory.now(),
                    speaker=ME,
                    author=Author.USER,
                )
                plant(memory, turn, rng.standard_normal(_DIMENSIONS, dtype=np.float32))

    def _sync(self) -> bool:
        deadline = time.monotonic() + self._plan.patience
        while True:
            try:
                uplink.sync(self._memory, timeout=min(30, self._plan.patience))
            except SyncError as error:
                if time.monotonic() > deadline:
                    self._result.error = str(error)
                    return False
                self._result.retries += 1
                time.sleep(_RETRY_SECONDS)
            else:
                return True
