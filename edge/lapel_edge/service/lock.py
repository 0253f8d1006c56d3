"""One hub runs on a folder at a time. The kernel drops the lock with its process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lapel import LapelError

_LOOKING = 1.0
"""Seconds to wait out another process that holds the lock only to see whether it is free."""


@contextmanager
def sole_hub(home: Path) -> Iterator[None]:
    lock = _lock(home)
    try:
        lock.acquire(_LOOKING)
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


def _lock(home: Path) -> FileLock:
    return FileLock(home / "run.lock", mode=0o600, thread_local=False)
