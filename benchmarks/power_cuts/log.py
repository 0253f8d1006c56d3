"""Building and driving `preload.c`, and reading its log."""

import ctypes
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

LIBRARY = "LAPEL_POWER_CUTS_LIBRARY"
"""The variable that names the library, in a process that has it preloaded."""


@dataclass(frozen=True, slots=True)
class Event:
    kind: str
    inode: int
    number: int
    """The offset of a write, or the size after a truncation."""
    data: bytes
    path: str
    target: str


def preloading(folder: Path) -> dict[str, str]:
    """Compile the library into `folder`. Returns the environment that loads it."""
    library, source = str(folder / "preload.so"), Path(__file__).with_name("preload.c")
    flags = ["-shared", "-fPIC", "-O1", "-U_FORTIFY_SOURCE"]
    subprocess.run(["cc", *flags, "-o", library, source, "-ldl"], check=True)
    return os.environ | {"LD_PRELOAD": library, LIBRARY: library}


class Log:
    """While entered, logs the changes under `root`. The `nth` of them fails with `errno`."""

    def __init__(self, root: Path, nth: int = 0, errno: int = 0) -> None:
        self.events: list[Event] = []
        self.calls = 0
        self._root, self._nth, self._errno = root, nth, errno
        self._library = ctypes.CDLL(os.environ[LIBRARY])
        self._file = os.memfd_create("log")

    def __enter__(self) -> "Log":
        self._library.watch(bytes(self._root), self._file, ctypes.c_long(self._nth), self._errno)
        return self

    def __exit__(self, *_: object) -> None:
        self.calls = self._library.calls_made()
        self._library.watch(b"", -1, ctypes.c_long(0), 0)
        with os.fdopen(self._file, "rb") as file:
            file.seek(0)
            self.events = list(_events(file))

    @property
    def has_failed(self) -> bool:
        return 0 < self._nth <= self._library.calls_made()

    def free_space(self) -> None:
        self._library.free_space()

    def note(self, kind: str, text: str) -> None:
        """Add an event of the caller's own, in its place among the changes."""
        os.write(self._file, f"{kind}\t0\t0\t{len(text.encode())}\t\t\n{text}".encode())


def _events(file: BinaryIO) -> Iterator[Event]:
    while line := file.readline():
        kind, inode, number, length, path, target = line.decode()[:-1].split("\t")
        yield Event(kind, int(inode), int(number), file.read(int(length)), path, target)
