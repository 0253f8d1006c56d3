"""The encrypted queue on disk between all the devices and the one worker."""

import errno
import hashlib
import os
import secrets
import shutil
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.exceptions import InvalidTag

from lapel import LapelError, Memory
from lapel.memory.erasures import SPOOL
from lapel.store.keys import Keys, seal_to
from lapel.system.files import ensure_folder, sync_folder, write_private
from lapel_edge.spool.segments import (
    BYTES_A_SECOND,
    CaptureChannel,
    Medium,
    Segment,
    SegmentHeader,
    drop_orphaned_patches,
)

CHECKPOINTS = "spool/"
"""The prefix of each segment's checkpoint, which counts the bytes of it that are in memory."""

_SEGMENT_BYTES = 30 * BYTES_A_SECOND
_ADJOINING = 0.05  # seconds
_MOST_RESERVED = 200_000_000
_EMPTY_FILE_BYTES = 1000
_SPOOL_FULL = "the spool is full; see `lapel doctor --speed`, or raise capture.spool_megabytes"
_DISK_FULL = "the disk is full; free some space"

Lane = tuple[Medium, CaptureChannel]
"""One first-in, first-out queue of segments."""


class SpoolFullError(LapelError):
    """There is no room for capture until the worker catches up, or the owner frees the disk."""


@dataclass(frozen=True, slots=True)
class SpoolItem:
    """A frame, a document, or unbroken audio."""

    medium: Medium
    header: SegmentHeader
    content: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class SessionKeys:
    """Each locked session's key, sealed to the hub's public key.

    A segment's file name ends with the name of its session.
    """

    folder: Path
    keys: Keys | None = None

    def names(self) -> list[str]:
        return [path.stem.removeprefix("key-") for path in self.folder.glob(self._file("*").name)]

    def add(self, session: str, key: bytes, public_key: bytes) -> None:
        write_private(self._file(session), seal_to(public_key, key, session.encode()))

    def key(self, session: str) -> bytes | None:
        with suppress(FileNotFoundError, InvalidTag):
            sealed = self._file(session).read_bytes()
            return self.keys.unseal(sealed, session.encode()) if self.keys else None
        return None

    def drop_unused(self) -> None:
        """Delete the keys that no file needs. Call it only once the sessions have been merged."""
        for session in self.names():
            # The aside folder last, since the worker may be moving a file there.
            pattern = f"[0-9]*-{session}.*"
            if not any(self.folder.glob(pattern)) and not any(self.folder.glob(f"*/{pattern}")):
                self._file(session).unlink(missing_ok=True)

    def _file(self, session: str) -> Path:
        return self.folder / f"key-{session}.sealed"


@dataclass(frozen=True, slots=True)
class SpoolFolder:
    """The spool's files, without the hub's index of them. Any process may read them."""

    path: Path
    key: bytes = field(repr=False)
    sessions: SessionKeys | None = None
    delivery_key: bytes = field(default=b"", repr=False)
    """Names what has been delivered. Unlike `key`, it outlasts `lapel rekey`."""

    @classmethod
    def of(cls, memory: Memory) -> "SpoolFolder":
        return cls.at(memory.home, memory.keys)

    @classmethod
    def at(cls, home: Path, keys: Keys) -> "SpoolFolder":
        key = hashlib.blake2b(key=keys.database, digest_size=32, person=b"spool")
        return cls(home / SPOOL, key.digest(), SessionKeys(home / SPOOL, keys), keys.fingerprint)

    @property
    def aside(self) -> "SpoolFolder":
        """The quarantine: segments that could not be taken in, kept for the owner to retry."""
        return SpoolFolder(self.path / "aside", self.key, self.sessions)

    @property
    def uploads(self) -> "SpoolFolder":
        """Whole files from a browser, which go through `ingest` and not through the worker."""
        return SpoolFolder(self.path / "uploads", self.key)

    def files(self, *media: Medium) -> list[Path]:
        """Oldest first."""
        return sorted(path for each in media or Medium for path in self.path.glob(f"*.{each}"))

    def segments(self, *media: Medium) -> Iterator[Segment]:
        for path in self.files(*media):
            with suppress(FileNotFoundError):  # the hub has finished with it meanwhile
                if segment := self.open(path):
                    yield segment

    def open(self, path: Path) -> Segment | None:
        """A locked session's file is under that session's key, until the keys are rotated."""
        if segment := Segment.open(path, self.key):
            return segment
        key = self.sessions and self.sessions.key(path.stem.rpartition("-")[2])
        return Segment.open(path, key) if key else None

    def recover(self) -> None:
        """Sync what a killed hub left in the cache, before a checkpoint rests on it."""
        with suppress(OSError):  # a failing disk must not keep the hub from starting
            drop_orphaned_patches(self.path)
            for path in (*self.files(), self.path):
                sync_folder(path)

    def take(self, path: Path) -> None:
        ensure_folder(self.path)
        path.rename(self.path / path.name)
        sync_folder(self.path)


class Spool:
    """The running hub's view of the folder. Any thread may append, and one takes out."""

    def __init__(self, folder: SpoolFolder, limit: int) -> None:
        self.folder = folder
        self.limit = limit
        self.grown = threading.Event()
        self._writing = threading.Lock()
        self._listing = threading.Lock()  # never held during I/O, so the worker never waits
        self._lanes: dict[Lane, deque[Segment]] = {}
        self._open: dict[CaptureChannel, Segment] = {}
        self._used = 0
        self._number = 0
        ensure_folder(folder.path)
        folder.recover()
        for path in folder.files():
            self.adopt(path)

    def adopt(self, path: Path) -> None:
        """Queue a file that is in the folder already."""
        with self._writing:
            self._number_after(path)
            if (segment := self.folder.open(path)) and segment.size:
                self._publish(segment, segment.size, segment.file_size, new=True)
            elif segment or path.stat().st_size < _EMPTY_FILE_BYTES:
                path.unlink()  # a crash came before anything in it was accepted
            else:
                self.folder.aside.take(path)

    def lanes(self) -> list[Lane]:
        with self._listing:
            return list(self._lanes)

    def waiting(self, lane: Lane) -> list[Segment]:
        with self._listing:
            return list(self._lanes.get(lane, ()))

    def after(self, lane: Lane, segment: Segment | None) -> Segment | None:
        """The next of a lane; its first if `segment` is None."""
        with self._listing:
            queue = self._lanes.get(lane, deque())
            # Segments are taken out from the front, so this stays near it.
            index = queue.index(segment) + 1 if segment else 0
            return queue[index] if index < len(queue) else None

    def append(self, items: Sequence[SpoolItem]) -> None:
        """All of them are durable on return, or none is kept."""
        with self._writing:
            plan: dict[Segment, list[bytes]] = {}
            created: list[Path] = []
            was_open = dict(self._open)
            try:
                for item in items:
                    self._check_room(item)
                for item in items:
                    self._place(item, plan, created)
                sizes = {segment: segment.append(contents) for segment, contents in plan.items()}
                if created:
                    sync_folder(self.folder.path)
            except OSError as error:
                self._open = {c: segment for c, segment in was_open.items() if segment not in plan}
                _undo(plan, created, self.folder.path)
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise SpoolFullError(_DISK_FULL) from None
                raise SpoolFullError(f"the spool cannot be written: {error.strerror}") from None
            for segment, (size, file_size) in sizes.items():
                self._publish(segment, size, file_size, new=segment.path in created)

    def is_open(self, segment: Segment) -> bool:
        """Whether it may still grow. Ask before reading its size."""
        with self._writing:
            return self._open.get(segment.header.channel) is segment

    def close(self, channel: CaptureChannel) -> None:
        """Further audio starts a new segment, so that the last one can go."""
        with self._writing:
            self._open.pop(channel, None)

    def remove(self, segments: Sequence[Segment], *, aside: bool = False) -> None:
        """Remove them durably. Only after that may their checkpoints be dropped."""
        for segment in segments:
            if aside and segment.path.exists():
                self.folder.aside.take(segment.path)
            segment.path.unlink(missing_ok=True)
            segment.patch.unlink(missing_ok=True)
            lane = segment.medium, segment.header.channel
            with self._listing:
                self._used -= segment.file_size
                self._lanes[lane].remove(segment)
                if not self._lanes[lane]:
                    del self._lanes[lane]
        sync_folder(self.folder.path)

    def _number_after(self, path: Path) -> None:
        number = path.stem.partition("-")[0]
        self._number = max(self._number, int(number) if number.isdecimal() else 0)

    def _stem(self) -> str:
        # Numbers start again in an empty spool, and an old checkpoint must not fit a new file.
        return f"{self._number:012}-{secrets.token_hex(6)}"

    def _check_room(self, item: SpoolItem) -> None:
        """Live speech cannot be asked for again, so it gets the last of the room."""
        share = 0.5 if item.medium is Medium.FRAME else 0.75 if item.header.channel.recorded else 1
        if self._used and self._used + len(item.content) > share * self.limit:
            raise SpoolFullError(_SPOOL_FULL)
        if disk_is_full(self.folder.path, len(item.content)):
            raise SpoolFullError(_DISK_FULL)

    def _place(
        self, item: SpoolItem, plan: dict[Segment, list[bytes]], created: list[Path]
    ) -> None:
        if item.medium is not Medium.AUDIO:
            plan[self._create(item.medium, item.header, created)] = [item.content]
            return
        for start in range(0, len(item.content), BYTES_A_SECOND):
            header = item.header.later(start / BYTES_A_SECOND)
            segment = self._open.get(header.channel)
            if segment is None or not _continues(segment, plan.get(segment, []), header):
                segment = self._open[header.channel] = self._create(Medium.AUDIO, header, created)
            plan.setdefault(segment, []).append(item.content[start : start + BYTES_A_SECOND])

    def _create(self, medium: Medium, header: SegmentHeader, created: list[Path]) -> Segment:
        self._number += 1
        created.append(self.folder.path / f"{self._stem()}.{medium}")
        return Segment.create(created[-1], header, self.folder.key)

    def _publish(self, segment: Segment, size: int, file_size: int, *, new: bool) -> None:
        with self._listing:
            self._used += file_size - (0 if new else segment.file_size)
            segment.size, segment.file_size = size, file_size
            if new:
                lane = segment.medium, segment.header.channel
                self._lanes.setdefault(lane, deque()).append(segment)
        self.grown.set()


class LockedSpool(Spool):
    """A locked session's view. It cannot read the files that it finds, and only counts them."""

    def __init__(self, folder: SpoolFolder, limit: int, session: str) -> None:
        self._session = session
        super().__init__(folder, limit)

    def adopt(self, path: Path) -> None:
        self._number_after(path)
        self._used += path.stat().st_size

    def _stem(self) -> str:
        return f"{self._number:012}-{self._session}"


def drop_stale_checkpoints(memory: Memory) -> None:
    """Drop those that a crash left behind after their segments were removed."""
    folder = SpoolFolder.of(memory)
    names = {CHECKPOINTS + path.stem for path in [*folder.files(), *folder.aside.files()]}
    for name in memory.checkpoints.under(CHECKPOINTS).keys() - names:
        memory.checkpoints.drop(name)


def disk_is_full(folder: Path, wanted: int = 0) -> bool:
    """It keeps a reserve for the store, without which the worker could never empty the spool."""
    disk = shutil.disk_usage(folder)
    return disk.free - wanted < min(_MOST_RESERVED, disk.total // 20)


def _continues(segment: Segment, planned: list[bytes], header: SegmentHeader) -> bool:
    size = segment.size + sum(map(len, planned))
    end = segment.header.at.timestamp() + size / BYTES_A_SECOND
    alike = header.model_copy(update={"at": segment.header.at}) == segment.header
    return alike and size < _SEGMENT_BYTES and abs(header.at.timestamp() - end) < _ADJOINING


def _undo(plan: dict[Segment, list[bytes]], created: list[Path], folder: Path) -> None:
    """Durably, since the sender will try again, and a power cut must not bring both back."""
    for path in created:
        with suppress(OSError):
            path.unlink()
    for segment in plan:
        with suppress(OSError), segment.path.open("r+b") as file:
            file.truncate(segment.file_size)
            os.fsync(file.fileno())
    with suppress(OSError):
        sync_folder(folder)
