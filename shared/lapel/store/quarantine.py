"""What a restore or a repair has set aside in a hub's folder, out of the reach of `forget`."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from lapel.errors import LockedError
from lapel.settings import FILE_NAME
from lapel.store.keys import KEY_NAME, KeyFile

REPLACED, DAMAGED = "replaced", "damaged"


def free_folders(home: Path, why: str) -> Iterator[Path]:
    stamp = f"{why}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    folders = (home / (f"{stamp}-{number}" if number else stamp) for number in count())
    return (folder for folder in folders if not folder.exists())


def set_aside(home: Path, why: str) -> list[Path]:
    """Settings alone are not worth a word."""
    return sorted({path.parent for path in home.glob(f"{why}-*/*") if path.name != FILE_NAME})


def aside_warnings(home: Path) -> list[str]:
    folders = [*set_aside(home, REPLACED), *set_aside(home, DAMAGED)]
    return [
        f"{folder} keeps forgotten text{_bare_key(folder, home)}: delete it when you are sure"
        for folder in folders
    ]


def _bare_key(folder: Path, home: Path) -> str:
    """A restored store may well have the same keys as the one that it replaced."""
    old, present = KeyFile(folder / KEY_NAME), KeyFile.for_home(home)
    with suppress(LockedError):
        is_protected = present.has_passphrase or not present.lies_in(home)
        if is_protected and old.path.exists() and not old.has_passphrase:
            return ", and a key with no passphrase that may open this store too"
    return ""
