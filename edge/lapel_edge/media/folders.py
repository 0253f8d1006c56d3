"""The files under a folder, in the order in which a person would list them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class UnreadableFolder:
    """A folder that could not be gone through."""

    path: Path
    error: OSError


def files_under(
    folder: Path, above: frozenset[Path] = frozenset()
) -> Iterator[Path | UnreadableFolder]:
    """Yield the files recursively and in name order, without hidden entries.

    Links are followed, except those that loop back to a folder in `above`.
    """
    try:
        real = folder.resolve()
        if real in above:
            return
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
        folders = {entry for entry in entries if entry.is_dir()}
    except OSError as error:
        yield UnreadableFolder(folder, error)
        return
    for entry in sorted(entries, key=_name_order):
        if entry in folders:
            yield from files_under(entry, above | {real})
        else:
            yield entry


def _name_order(path: Path) -> tuple[str, str]:
    """frame2 comes before frame10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name
