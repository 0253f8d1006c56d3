"""Which backup in a folder to restore."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from lapel.backups.archive import Origin, header_of
from lapel.backups.recovery import RecoveryKey, key_id
from lapel.backups.series import series_in
from lapel.errors import BackupError, LockedError, NewerVersionError

_Found = TypeVar("_Found")


def backups_at(source: Path, origin: Origin) -> list[list[Path]]:
    """Those of each owner, oldest first. Found before a key is asked for."""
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
    """The newest of the key's owner. If it fails, it is for the user to settle for an older one."""
    theirs = [files for files in groups if any(_is_for(key, path) for path in files)]
    *earlier, newest = (path for files in theirs or groups for path in files)
    try:
        return newest, check(newest, key)
    except (BackupError, LockedError) as error:
        if before := next((path for path in reversed(earlier) if _is_for(key, path)), None):
            raise type(error)(f"{error}. This key's newest backup before it is {before}") from None
        raise


def _is_for(key: RecoveryKey, path: Path) -> bool:
    with suppress(BackupError, NewerVersionError):
        return header_of(path).key_id == key_id(key.public)
    return False


def _renamed(folder: Path, origin: Origin) -> list[Path]:
    found = []
    for path in folder.iterdir():
        with suppress(BackupError):
            if path.is_file() and path.name[0] != "." and header_of(path).origin == origin:
                found.append(path)
    return sorted(found, key=lambda path: path.stat().st_mtime)
