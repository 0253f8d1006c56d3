"""Reading a source that may hang. A blocked driver call cannot be interrupted, only abandoned."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager

import av

from lapel_bridge import Event
from lapel_edge.devices.interface import DeviceError, Feed

Events = Generator[Event | None, None, None]
"""What a source captures. None only says that the source is alive."""

PATIENCE = 10.0
"""Seconds of nothing after which a source has stalled."""

_POLL_SECONDS = 0.25
_CLOSE_SECONDS = 1.0
_hung: dict[Feed, "_Reader"] = {}


def relay(what: str, events: Events, feed: Feed, pause: Callable[[], bool] = lambda: False) -> None:
    """Hand the events to the hub until it stops, `pause` holds or the source fails."""
    if (earlier := _hung.get(feed)) and not earlier.abandon():  # or each retry would leak a thread
        raise DeviceError(f"{what} is not answering: check that it is connected")
    reader = _Reader(events, feed)
    reader.start()
    try:
        while feed.wait(_POLL_SECONDS) and not pause():
            if not reader.is_alive():
                raise reader.error or DeviceError(f"{what} stopped sending")
            if time.monotonic() - reader.last_event > PATIENCE:
                raise DeviceError(f"{what} sent nothing for {PATIENCE:g} seconds")
    finally:
        _hung.pop(feed, None)
        if not reader.abandon():
            _hung[feed] = reader


class _Reader(threading.Thread):
    """Runs a source in a thread of its own, so that the device's thread can watch it."""

    def __init__(self, events: Events, feed: Feed) -> None:
        super().__init__(name="lapel-reader", daemon=True)
        self.last_event = time.monotonic()
        self.error: Exception | None = None
        self._events = events
        self._feed = feed
        self._abandoned = False

    def abandon(self) -> bool:
        """False if it hangs. Then it ends by itself if it ever wakes, and hands nothing over."""
        self._abandoned = True
        self.join(_CLOSE_SECONDS)
        return not self.is_alive()

    def run(self) -> None:
        try:
            with closing(self._events):
                self._hand_over()
        except Exception as error:  # noqa: BLE001 (the device's own thread raises it)
            self.error = error

    def _hand_over(self) -> None:
        connected = False
        for event in self._events:
            if self._abandoned:
                return
            self.last_event = time.monotonic()
            if event is not None:
                if not connected:
                    self._feed.connected()
                    connected = True
                self._feed.put(event)


@contextmanager
def ffmpeg_errors(what: str, advice: str) -> Iterator[None]:
    """PyAV's messages quote the address, which may hold a password."""
    try:
        yield
    except (av.error.ExitError, TimeoutError):
        raise DeviceError(f"{what} did not answer in time: {advice}") from None
    except (av.FFmpegError, OSError) as error:
        raise DeviceError(f"{what} cannot be read ({error.strerror}): {advice}") from None
