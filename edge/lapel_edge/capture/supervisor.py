"""Keeps each added device running in a thread of its own, whatever the others do."""

import logging
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass

from lapel import LapelError
from lapel_edge.capture.feed import HubFeed
from lapel_edge.devices import registry
from lapel_edge.devices.registry import DeviceEntry
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.health import DeviceHealth, DeviceState
from lapel_edge.spool.retry import Backoff, described

_log = logging.getLogger(__name__)

_LONGEST_DELAY = 30.0
_STABLE_SECONDS = 3.0
"""Seconds of running after which a failure is a new one, and is retried at once."""
_STOP_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class _Running:
    added: DeviceEntry
    thread: threading.Thread


class Supervisor:
    def __init__(self, context: HubContext, last: dict[str, DeviceHealth]) -> None:
        self._context = context
        self._last = last
        self._running: dict[str, _Running] = {}
        self._feeds: dict[str, HubFeed] = {}

    @property
    def feeds(self) -> list[HubFeed]:
        return list(self._feeds.values())

    def feed(self, name: str, speaker: str | None = None) -> HubFeed:
        if name not in self._feeds:
            self._feeds[name] = HubFeed(self._context, name, speaker, self._last.pop(name, None))
        return self._feeds[name]

    def move_to(self, context: HubContext, last: dict[str, DeviceHealth]) -> None:
        """From a locked hub's context to the unlocked one's, with the devices still running."""
        self._context, self._last = context, last
        for feed in self.feeds:
            feed.move_to(context, last.pop(feed.name, None))

    def follow_registry(self) -> None:
        self.follow(registry.added(self._context.memory))

    def follow(self, devices: list[DeviceEntry]) -> None:
        """Start what has been added, and stop what has been removed."""
        wanted = {each.name: each for each in devices}
        gone = [name for name, each in self._running.items() if wanted.get(name) != each.added]
        feeds = [self._feeds.pop(name) for name in gone]
        self._stop(feeds)
        for feed in feeds:
            feed.gaps.write()
        for name in wanted.keys() - self._running.keys():
            feed = self.feed(name, wanted[name].speaker)
            thread = threading.Thread(
                target=self._keep_running, args=(wanted[name], feed), name=name, daemon=True
            )
            self._running[name] = _Running(wanted[name], thread)
            thread.start()

    def flush(self) -> None:
        _flush(self.feeds)

    def stop(self) -> None:
        self._stop(self.feeds)

    def _stop(self, feeds: list[HubFeed]) -> None:
        for feed in feeds:
            feed.stop.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for feed in feeds:
            if running := self._running.pop(feed.name, None):
                running.thread.join(max(0, deadline - time.monotonic()))
            feed.become(DeviceState.STOPPED)
        _flush(feeds)

    def _keep_running(self, added: DeviceEntry, feed: HubFeed) -> None:
        backoff, uptime = Backoff(_LONGEST_DELAY), self._context.clock_corrector.clock.uptime
        while not feed.stopping:
            began = uptime()
            reason = _run(added, feed)
            if feed.stopping:
                return
            if reason != feed.health.error:
                _log.warning("%s failed, and will be tried again: %s", added.name, reason)
            if feed.health.state is DeviceState.CONNECTED and uptime() - began >= _STABLE_SECONDS:
                backoff = Backoff(_LONGEST_DELAY)
            feed.become(DeviceState.FAILING, reason)
            feed.wait(backoff.next())


def _flush(feeds: list[HubFeed]) -> None:
    """Flush every feed, even if some raise."""
    with ExitStack() as stack:
        for feed in feeds:
            stack.callback(feed.flush)


def _run(added: DeviceEntry, feed: HubFeed) -> str:
    """Returns why it ended."""
    try:
        device = added.device()
        feed.captures_live = device.captures_live
        device.run(feed)
    except LapelError as error:
        return str(error)
    except Exception as error:  # noqa: BLE001 (a plug-in's bug must not stop other devices)
        return described(error)
    return "it stopped by itself"
