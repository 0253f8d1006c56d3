"""Describing an error without quoting a memory, and backing off before the next try."""

import errno
import traceback
from dataclasses import dataclass
from pathlib import Path

from lapel import ModelError, SettingsError, StoreError


def is_the_hubs(error: Exception) -> bool:
    """Whether the fault is the hub's, such as a full disk, and not that of the capture in hand."""
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return full or isinstance(error, ModelError | SettingsError | StoreError | MemoryError)


def described(error: Exception) -> str:
    """Other code's messages may quote speech, so such errors give only their type and place."""
    if isinstance(error, ModelError | SettingsError | StoreError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    places = traceback.extract_tb(error.__traceback__)[-1:]
    where = "".join(f" in {Path(each.filename).name}, line {each.lineno}" for each in places)
    return type(error).__name__ + where


@dataclass(slots=True)
class Backoff:
    longest: float
    tries: int = 0

    def next(self) -> float:
        """Seconds: 1, 2, 4 and so on."""
        self.tries += 1
        return min(self.longest, 2.0 ** min(self.tries - 1, 20))
