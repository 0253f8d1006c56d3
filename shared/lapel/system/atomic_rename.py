"""Several renames as one: once their list is on the disk, the next opener finishes them."""

import json
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from lapel.errors import StoreError
from lapel.system.files import ensure_folder, sync_folder, write_private

_JOURNAL = "restoring.json"

Move = tuple[Path, Path]


def swap(home: Path, moves: Sequence[Move]) -> None:
    """Do the renames in order.

    Each destination must be free by then: one that exists counts as done.
    """
    listed = [[_relative_to(home, path) for path in move] for move in moves]
    # The list must not outlive a file that it names.
    for folder in {home, *(source.parent for source, _ in moves)}:
        sync_folder(folder)
    write_private(home / _JOURNAL, json.dumps(listed).encode())
    finish_swap(home)


def is_swapping(home: Path) -> bool:
    return (home / _JOURNAL).exists()


def finish_swap(home: Path) -> None:
    if not is_swapping(home):
        return
    try:
        with FileLock(home / "restoring.lock", mode=0o600):
            if is_swapping(home):
                sync_folder(home)  # the list's writer may have been killed before it did so
                for source, destination in json.loads((home / _JOURNAL).read_bytes()):
                    _move(home / source, home / destination)
                (home / _JOURNAL).unlink()
                sync_folder(home)
    except OSError as error:
        raise StoreError(
            f"The restore or repair of {home} is unfinished ({error.filename}: {error.strerror}): "
            "mend that, and any `lapel` command will finish it"
        ) from None


def _move(source: Path, destination: Path) -> None:
    if not destination.exists():
        ensure_folder(destination.parent)
        source.rename(destination)
    sync_folder(destination.parent)


def _relative_to(home: Path, path: Path) -> str:
    """Relative if it can be, since a card may be mounted elsewhere after a crash."""
    return str(path.relative_to(home) if path.is_relative_to(home) else path)
