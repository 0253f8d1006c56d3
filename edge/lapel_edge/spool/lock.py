"""One hub runs on a folder at a time. The kernel drops the lock with its process.

`lapel lock` reaches that hub through a file, which the hub deletes once it has shut its store.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lapel import LapelError

_REQUEST = "lock-request"
_PROBE_SECONDS = 1.0
"""Seconds to wait out another process that holds the lock only to see whether it is free."""


@contextmanager
def sole_hub(home: Path) -> Iterator[None]:
    lock = _lock(home)
    try:
        lock.acquire(_PROBE_SECONDS)
    except Timeout:
        raise LapelError(f"A hub is already running on {home}: stop it first") from None
    try:
        yield
    finally:
        lock.release()


def is_running(home: Path) -> bool:
    try:
        with _lock(home).acquire(0.1):
            return False
    except Timeout:
        return True


def ask_to_lock(home: Path, seconds: float) -> bool:
    """Whether the hub locked or exited within `seconds`. If not, the request stays pending."""
    try:
        (home / _REQUEST).touch(mode=0o600)
    except OSError:
        return False
    deadline = time.monotonic() + seconds
    while is_asked_to_lock(home) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not is_asked_to_lock(home) or not is_running(home)


def is_asked_to_lock(home: Path) -> bool:
    return (home / _REQUEST).exists()


def confirm_locked(home: Path) -> None:
    (home / _REQUEST).unlink(missing_ok=True)


def _lock(home: Path) -> FileLock:
    return FileLock(home / "run.lock", mode=0o600, thread_local=False)
