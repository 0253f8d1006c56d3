"""A simulated disk under a page cache. It keeps only what POSIX promises to keep.

Syncing a file saves its content and not its name. Syncing a folder saves the names in it, and not
its own. A power cut keeps any part of the rest, in any order, but never half of a rename.
"""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from benchmarks.power_cuts.log import Event

SECTOR, PAGE = 512, 4096
_CHANCES = (0.0, 0.5, 0.9, 1.0)  # that something unsynced survives


@dataclass(eq=False)
class File:
    saved: bytes = b""
    cached: bytearray = field(default_factory=bytearray)
    dirty: set[int] = field(default_factory=set)
    """The numbers of the pages that the next sync saves."""

    def write(self, offset: int, data: bytes) -> None:
        self.truncate(max(offset, len(self.cached)))
        self.cached[offset : offset + len(data)] = data
        self._soil(offset, offset + len(data))

    def truncate(self, size: int) -> None:
        if size != len(self.cached):
            self._soil(*sorted((size, len(self.cached))))
            self.cached = self.cached[:size].ljust(size, b"\0")

    def sync(self, chance: float, random: Random) -> None:
        """As on Linux, pages that a failed sync did not save count as clean all the same."""
        self.saved, self.dirty = self._mixed(len(self.cached), chance, random), set()

    def after_cut(self, chance: float, random: Random) -> "File":
        sizes = len(self.saved), len(self.cached)
        size = sizes[random.random() < chance]
        if 0 < chance < 1 and random.random() < 0.25:
            size = random.randint(min(sizes), max(sizes))
        content = self._mixed(size, chance, random)
        return File(content, bytearray(content))

    def _soil(self, start: int, end: int) -> None:
        self.dirty.update(range(start // PAGE, -(-end // PAGE)))

    def _mixed(self, size: int, chance: float, random: Random) -> bytes:
        content = bytearray(self.saved[:size].ljust(size, b"\0"))
        for page in sorted(self.dirty):
            for at in range(page * PAGE, (page + 1) * PAGE, SECTOR):
                if random.random() < chance:
                    sector = self.cached[at : min(at + SECTOR, size)]
                    content[at : at + len(sector)] = sector
        return bytes(content)


@dataclass(eq=False)
class Folder:
    saved: dict[str, "File | Folder"] = field(default_factory=dict)
    cached: dict[str, "File | Folder"] = field(default_factory=dict)


Node = File | Folder
Change = dict[tuple[Folder, str], Node | None]
"""What one call did to the names in folders. None is a name that was removed."""


class Disk:
    def __init__(self, top: Folder) -> None:
        self._top = top
        self._root = Path()
        self._inodes: dict[int, Node] = {}
        self._unsaved: list[Change] = []

    @classmethod
    def of(cls, root: Path) -> "Disk":
        """A disk that has saved all that is in a real folder."""
        return cls(_read(root))

    def mount(self, root: Path) -> None:
        """Replace a real folder with what a program would see. Its log can then be applied."""
        shutil.rmtree(root, ignore_errors=True)
        self._root, self._inodes = root, {}
        for path, node in _walk(root, self._top):
            if isinstance(node, Folder):
                path.mkdir(mode=0o700)
            else:
                path.touch(mode=0o600)
                path.write_bytes(node.cached)
            self._inodes[path.stat().st_ino] = node

    def verify(self) -> None:
        """Raise unless the log accounts for the real folder. SQLite maps its `-shm` files."""
        real, logged = (
            {
                path: node.cached if isinstance(node, File) and path.name[-4:] != "-shm" else None
                for path, node in _walk(self._root, top)
            }
            for top in (_read(self._root), self._top)
        )
        if wrong := [path for path in real | logged if real.get(path, 0) != logged.get(path, 0)]:
            raise RuntimeError(f"preload.c missed a change to {wrong[0]}")

    def apply(self, event: Event, random: Random) -> None:
        match event.kind, self._inodes.get(event.inode):
            case (("create" | "mkdir"), _):
                self._inodes[event.inode] = made = File() if event.kind == "create" else Folder()
                self._change({self._entry(event.path): made})
            case "rename", _:
                folder, name = old = self._entry(event.path)
                self._change({old: None, self._entry(event.target): folder.cached[name]})
            case "remove", _:
                folder, name = entry = self._entry(event.path)
                emptied = folder.cached[name]  # a folder cannot go before the files in it
                inside = [each for change in self._unsaved for each in change if each[0] is emptied]
                self._change(dict.fromkeys([entry, *inside]))
            case "write", File() as file:
                file.write(event.number, event.data)
            case "truncate", File() as file:
                file.truncate(event.number)
            case "sync", File() as file:
                file.sync(1, random)
            case "failed sync", File() as file:
                file.sync(random.choice(_CHANCES), random)
            case "sync", Folder() as folder:
                self._save_names(folder)

    def after_cut(self, random: Random, chance: float | None = None) -> "Disk":
        """One state that a power cut may leave. Anything unsynced survives with that `chance`."""

        def drawn() -> float:
            return random.choice(_CHANCES) if chance is None else chance

        def copied(node: Node) -> Node:
            if isinstance(node, File):
                return node.after_cut(drawn(), random)
            names = dict(node.saved)
            for change in kept:
                for (folder, name), inner in change.items():
                    if folder is node:
                        _set(names, name, inner)
            copies = {name: copied(inner) for name, inner in names.items()}
            return Folder(copies, dict(copies))

        of_names = drawn()
        kept = self._with_earlier([random.random() < of_names for _ in self._unsaved])
        return Disk(copied(self._top))

    def _entry(self, path: str) -> tuple[Folder, str]:
        *parents, name = Path(os.path.normpath(path)).relative_to(self._root).parts
        folder = self._top
        for parent in parents:
            folder = folder.cached[parent]
        return folder, name

    def _change(self, change: Change) -> None:
        self._unsaved.append(change)
        for (folder, name), node in change.items():
            _set(folder.cached, name, node)

    def _save_names(self, synced: Folder) -> None:
        chosen = [any(folder is synced for folder, _ in change) for change in self._unsaved]
        saved = self._with_earlier(chosen)
        for change in saved:
            for (folder, name), node in change.items():
                _set(folder.saved, name, node)
        self._unsaved = [each for each in self._unsaved if all(each is not s for s in saved)]

    def _with_earlier(self, chosen: list[bool]) -> list[Change]:
        """The chosen changes, with the earlier changes to the same names. Oldest first."""
        kept, entries = [], set()
        for change, is_chosen in zip(self._unsaved[::-1], chosen[::-1], strict=True):
            if is_chosen or entries & change.keys():
                kept.append(change)
                entries |= change.keys()
        return kept[::-1]


def _set(names: dict[str, Node], name: str, node: Node | None) -> None:
    if node:
        names[name] = node
    else:
        names.pop(name, None)


def _read(path: Path) -> Node:
    if path.is_file():
        return File(content := path.read_bytes(), bytearray(content))
    names = {each.name: _read(each) for each in sorted(path.iterdir())}
    return Folder(names, dict(names))


def _walk(path: Path, node: Node) -> Iterator[tuple[Path, Node]]:
    yield path, node
    if isinstance(node, Folder):
        for name, inner in node.cached.items():
            yield from _walk(path / name, inner)
