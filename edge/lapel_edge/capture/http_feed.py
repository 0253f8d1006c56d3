"""Hands each HTTP push, which usually has no time of its own, to its sender's `CaptureSource`."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from lapel_bridge import Audio, Frame
from lapel_edge.capture.receipts import Receipts
from lapel_edge.capture.relay import RECEIPTS, Pcm, Relay
from lapel_edge.capture.source import CaptureSource, PushResult
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.queue import SpoolFullError
from lapel_edge.spool.segments import CaptureChannel

_SOURCES_KEPT = 100
_KEYS_KEPT = 100
_ANSWERS = TypeAdapter(list[tuple[str, PushResult]])


class HttpFeeds:
    """Each call returns once the data is durable, or raises `SpoolFullError` and keeps none.

    A push with `at` is a recording, of which the hub takes no second copy.
    Each `sender` is a source of its own, even if another gives the same `source` as its name.
    """

    def __init__(self, context: HubContext) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._receipt_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._source = lru_cache(_SOURCES_KEPT)(
            lambda name, sender: CaptureSource(context, CaptureChannel(source=name, track=sender))
        )

    @property
    def scratch_folder(self) -> Path:
        return self._context.spool.folder.path

    def now(self) -> float:
        return self._context.clock_corrector.seconds()

    def once(self, token: str, sender: str, key: str, push: Callable[[], PushResult]) -> PushResult:
        """Push, unless the token has lately done so with this key: then give that result again."""
        receipts = Receipts(self._context.memory.home, token, "keys", _ANSWERS)
        with self._receipt_lock(sender):
            answers = dict(receipts.load())
            if key not in answers:
                answers[key] = push()
                with suppress(SpoolFullError):  # the push is durable, so it must not be refused
                    receipts.save(list(answers.items())[-_KEYS_KEPT:])
            return answers[key]

    def relayed(self, source: str, pcm: Pcm, arrived: float, token: str, sender: str) -> None:
        """An upload of the Omi app. Part of it may be kept in spite of `SpoolFullError`."""
        receipts = Receipts(self._context.memory.home, token, "relay", RECEIPTS)
        with self._receipt_lock(sender):
            with self._lock:
                target = self._source(source, f"{sender} relay")
            Relay(self._context, target, receipts).add(pcm, arrived)

    def burst_piece(self, source: str, pcm: bytes, sender: str) -> PushResult:
        with self._lock:
            return self._source(source, f"{sender} bursts").add_burst_piece(pcm)

    def audio(
        self, source: str, pcm: bytes, at: datetime | None = None, sender: str | None = None
    ) -> PushResult:
        with self._lock:
            target = self._source(source, sender)
            return _recorded(target, Audio(at, pcm)) if at else target.add_undated_audio(pcm)

    def frame(
        self, source: str, jpeg: bytes, at: datetime | None = None, sender: str | None = None
    ) -> PushResult:
        with self._lock:
            target = self._source(source, sender)
            return _recorded(target, Frame(at, jpeg)) if at else target.add_undated_frame(jpeg)

    def _receipt_lock(self, sender: str) -> threading.Lock:
        with self._lock:
            return self._receipt_locks[sender]


def _recorded(source: CaptureSource, event: Audio | Frame) -> PushResult:
    source.add_recorded([event])
    return PushResult(event.at, source.is_all_muted(event))
