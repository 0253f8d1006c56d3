"""The folders into which a restore or a repair moves the old store. `forget` cannot reach them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from lapel.errors import LockedError
from lapel.settings import FILE_NAME
from lapel.store.keys import KEY_NAME, KeyFile

REPLACED, DAMAGED = "replaced", "damaged"


def free_folders(home: Path, prefix: str) -> Iterator[Path]:
    """Unused names for a new such folder. `prefix` is `REPLACED` or `DAMAGED`."""
    stamp = f"{prefix}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    folders = (home / (f"{stamp}-{number}" if number else stamp) for number in count())
    return (folder for folder in folders if not folder.exists())


def quarantined_folders(home: Path, prefix: str) -> list[Path]:
    """The existing folders with this prefix, except those that hold only a settings file."""
    return sorted({path.parent for path in home.glob(f"{prefix}-*/*") if path.name != FILE_NAME})


def quarantine_warnings(home: Path) -> list[str]:
    folders = [*quarantined_folders(home, REPLACED), *quarantined_folders(home, DAMAGED)]
    return [
        f"{folder} keeps forgotten text{_unprotected_key_warning(folder, home)}: "
        "delete it when you are sure"
        for folder in folders
    ]


def _unprotected_key_warning(folder: Path, home: Path) -> str:
    """A clause to add if the folder has a key with no passphrase, while the hub's is protected.

    A restored store may well have the same keys as the one that it replaced.
    """
    old, present = KeyFile(folder / KEY_NAME), KeyFile.for_home(home)
    with suppress(LockedError):
        is_protected = present.has_passphrase or not present.lies_in(home)
        if is_protected and old.path.exists() and not old.has_passphrase:
            return ", and a key with no passphrase that may open this store too"
    return ""
