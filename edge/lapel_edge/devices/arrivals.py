"""Telling when a file in a watched folder is complete."""

import os
import re
import signal
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_UNFINISHED = re.compile(r"(\.(part|partial|filepart|tmp|temp|crdownload|download)|~)$", re.I)
_RETRY_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class Version:
    size: int
    modified: int
    """In nanoseconds."""


@dataclass(slots=True)
class _Watched:
    version: Version
    changed: int
    """It moves even if the writer sets the time back, and when the permissions are mended."""
    due: float | None
    """None once it has been handed out."""


class Arrivals:
    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._watched: dict[Path, _Watched] = {}

    def complete(self, paths: Iterable[Path]) -> list[tuple[Path, Version]]:
        """Those that have come to rest since the last look, and that nobody is writing."""
        before, self._watched, ready = self._watched, {}, []
        for path in paths:
            try:
                status = path.stat()
            except OSError:  # it has gone, or is a dead link
                continue
            # Some programs make an empty file first, and fill it much later.
            if _UNFINISHED.search(path.name) or not (
                stat.S_ISREG(status.st_mode) and status.st_size
            ):
                continue
            version, now = Version(status.st_size, status.st_mtime_ns), time.monotonic()
            watched = before.get(path)
            if not watched or (watched.version, watched.changed) != (version, status.st_ctime_ns):
                watched = _Watched(version, status.st_ctime_ns, now + self._settle)
            elif watched.due is not None and now >= watched.due and not _is_being_written(path):
                watched.due = None
                ready.append((path, version))
            self._watched[path] = watched
        return ready

    def try_later(self, path: Path) -> None:
        self._watched[path].due = time.monotonic() + _RETRY_SECONDS


def _is_being_written(path: Path) -> bool:
    """Linux refuses a read lease on a file that is open for writing; it tells only its owner."""
    if sys.platform != "linux":
        return False
    import fcntl

    with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        # A writer who comes meanwhile raises a signal, and the default one would end the hub.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
    return False
