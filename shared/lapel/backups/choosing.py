"""Which backup in a folder to restore."""

from contextlib import suppress
from pathlib import Path

from lapel.backups.archive import Origin, header_of
from lapel.backups.recovery import RecoveryKey, key_id
from lapel.backups.series import series_in
from lapel.errors import BackupError, NewerVersionError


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


def newest_for(key: RecoveryKey, groups: list[list[Path]]) -> tuple[Path, Path | None]:
    """The newest backup of the key's owner, and the newest earlier one that was made for the key.

    The first may not open. It is for the user to settle for an older one.
    """
    for files in groups:
        if own := [path for path in files if _is_for(key, path)]:
            return files[-1], next((path for path in own[::-1] if path != files[-1]), None)
    return groups[-1][-1], None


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
