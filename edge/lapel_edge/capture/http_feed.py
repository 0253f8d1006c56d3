"""Hands each HTTP push, which usually has no time of its own, to its sender's `CaptureSource`."""

import threading
from datetime import datetime
from functools import lru_cache

from lapel_bridge import Audio, Frame
from lapel_edge.capture.source import CaptureSource, PushResult
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.segments import CaptureChannel

_SOURCES_KEPT = 100


class HttpFeeds:
    """Each call returns once the data is durable, or raises `SpoolFullError` and keeps none.

    A push with `at` is a recording, of which the hub takes no second copy.
    Each `sender` is a source of its own, even if another gives the same `source` as its name.
    """

    def __init__(self, context: HubContext) -> None:
        self._lock = threading.Lock()
        self._source = lru_cache(_SOURCES_KEPT)(
            lambda name, sender: CaptureSource(context, CaptureChannel(source=name, track=sender))
        )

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


def _recorded(source: CaptureSource, event: Audio | Frame) -> PushResult:
    source.add_recorded([event])
    return PushResult(event.at, source.is_all_muted(event))
