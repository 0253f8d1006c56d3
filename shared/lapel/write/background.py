"""The thread on which a long-running host does slow model work, so that no write waits for it."""

import logging
import threading
from collections.abc import Callable

from lapel.errors import reason_for

_log = logging.getLogger(__name__)

_LOOK_SECONDS = 30.0
"""How often it looks for jobs without being woken: retries, and those of other processes."""


class BackgroundWorker:
    """It holds no work of its own. A job leaves the store's queue only with its result."""

    def __init__(self, step: Callable[[], bool], stopping: threading.Event) -> None:
        """Starts at once. `step` does a little, and says whether there may be more.

        `stop` sets `stopping`, and `step` must then return soon.
        """
        self._step = step
        self._stopping = stopping
        self._changed = threading.Condition()
        self._woken = self._busy = True
        self._thread = threading.Thread(target=self._run, name="lapel-models", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        with self._changed:
            self._woken = self._busy = True
            self._changed.notify_all()

    def wait_until_idle(self, timeout: float) -> bool:
        """False if it is still at work after so many seconds."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._busy, timeout)

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        self._thread.join()
        with self._changed:
            self._busy = False
            self._changed.notify_all()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wait_for_work()
            try:
                while not self._stopping.is_set() and self._step():
                    pass
            except Exception as error:  # noqa: BLE001  (the jobs are still queued)
                _log.warning("Background work will be tried again: %s", reason_for(error))

    def _wait_for_work(self) -> None:
        with self._changed:
            self._busy = self._woken
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._woken, _LOOK_SECONDS)
            self._woken, self._busy = False, True
