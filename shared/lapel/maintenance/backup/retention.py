"""Backups in a folder: their names, which of them to delete, and which to restore."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from lapel.errors import BackupError, LockedError, NewerVersionError
from lapel.maintenance.backup.archive import Origin, header_of
from lapel.maintenance.backup.recovery_key import RecoveryKey, key_id
from lapel.memory.ledger.backup_log import SUFFIX

_NAME = re.compile(rf"(hub|cloud)-(\w+)-(\d+)-(\d{{8}}T\d{{6}}Z){re.escape(SUFFIX)}")
SPARED = "is the last backup that an earlier recovery key opens: delete it when you are sure"


_Found = TypeVar("_Found")


@dataclass(frozen=True, slots=True)
class Rotation:
    removed: list[Path] = field(default_factory=list)
    spared: list[Path] = field(default_factory=list)
    """Old enough to go, but each is the last that an earlier recovery key opens."""


@dataclass(frozen=True, slots=True)
class Series:
    """One hub's or cloud's backups. They are numbered, since a Pi's clock may be wrong."""

    folder: Path
    origin: Origin
    owner: str
    """Letters and digits that keep apart those who share a folder."""

    def files(self) -> list[Path]:
        """Oldest first."""
        return [path for _, path in self._numbered()]

    def next_path(self, now: datetime) -> Path:
        number = max((number for number, _ in self._numbered()), default=0) + 1
        stamp = f"{now.astimezone(UTC):%Y%m%dT%H%M%SZ}"
        return self.folder / f"{self.origin}-{self.owner}-{number:05}-{stamp}{SUFFIX}"

    def rotate(self, keep: int) -> Rotation:
        """Remove all but the newest, and each key's last. Call it after a backup succeeded."""
        files = self.files()
        old, last_of_a_key = files[: -max(keep, 1)], {_key_id(p): p for p in files}.values()
        removed = [path for path in old if path not in last_of_a_key]
        for path in removed:
            path.unlink(missing_ok=True)
        return Rotation(removed, [path for path in old if path in last_of_a_key])

    def sweep(self) -> None:
        """Remove what an interrupted backup left. No other of this series may be under way."""
        for path in self.folder.glob(f".{self.origin}-{self.owner}-*.partial"):
            path.unlink(missing_ok=True)

    def _numbered(self) -> list[tuple[int, Path]]:
        return sorted(
            (int(name[3]), self.folder / name[0])
            for name in _names(self.folder)
            if (name[1], name[2]) == (self.origin, self.owner)
        )


def series_in(folder: Path, origin: Origin) -> list[Series]:
    """The one with the latest backup comes last."""
    by_time = sorted((name[4], name[2]) for name in _names(folder) if name[1] == origin)
    latest = {owner: time for time, owner in by_time}
    return [Series(folder, origin, owner) for owner in sorted(latest, key=latest.__getitem__)]


def on_same_disk(one: Path, other: Path) -> bool:
    """Whether two paths are on one disk. Two partitions of one card are."""
    return _disk(one) == _disk(other)


def backups_at(source: Path, origin: Origin) -> list[list[Path]]:
    """The backups in a file or folder, grouped by owner, oldest first. It needs no key."""
    try:
        if not source.is_dir():
            header_of(source)
            return [[source]]
        groups = [each.files() for each in series_in(source, origin)] or [_renamed(source, origin)]
    except OSError as error:
        raise BackupError(f"Cannot read {source}: {error.strerror}") from None
    if not groups[0]:
        raise BackupError(f"{source} holds no backup of a {origin}: name the folder that does")
    return groups


def newest_checked(
    key: RecoveryKey, groups: list[list[Path]], check: Callable[[Path, RecoveryKey], _Found]
) -> tuple[Path, _Found]:
    """Run `check` on the newest backup of this key's owner, and return it with the result.

    If that fails, the error names an older one: falling back to it is the user's decision.
    """
    theirs = [files for files in groups if any(_is_for(key, path) for path in files)]
    *earlier, newest = (path for files in theirs or groups for path in files)
    try:
        return newest, check(newest, key)
    except (BackupError, LockedError) as error:
        if before := next((path for path in reversed(earlier) if _is_for(key, path)), None):
            raise type(error)(f"{error}. This key's newest backup before it is {before}") from None
        raise


def _key_id(path: Path) -> str | None:
    with suppress(BackupError, NewerVersionError):
        return header_of(path).key_id
    return None


def _disk(path: Path) -> Path:
    device = path.stat().st_dev
    block = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve()
    return block.parent if (block / "partition").exists() else block


def _names(folder: Path) -> list[re.Match[str]]:
    try:
        return [name for path in folder.iterdir() if (name := _NAME.fullmatch(path.name))]
    except OSError as error:
        raise BackupError(f"Cannot read the folder {folder}: {error.strerror}") from None


def _is_for(key: RecoveryKey, path: Path) -> bool:
    with suppress(BackupError, NewerVersionError):
        return header_of(path).key_id == key_id(key.public)
    return False


def _renamed(folder: Path, origin: Origin) -> list[Path]:
    """The backups in a folder whose names were changed, found by their headers. Oldest first."""
    found = []
    for path in folder.iterdir():
        with suppress(BackupError):
            if path.is_file() and path.name[0] != "." and header_of(path).origin == origin:
                found.append(path)
    return sorted(found, key=lambda path: path.stat().st_mtime)
