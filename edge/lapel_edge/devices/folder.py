"""A watched folder: when a file is complete, and which were taken. Its files are only ever read."""

import hashlib
import os
import re
import signal
import stat
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from PIL import Image

from lapel import Document, InputError, LapelError
from lapel.settings import default_home
from lapel_bridge import Audio, Frame
from lapel_edge.devices.interface import Device, DeviceError, Feed, allow_options, number_option
from lapel_edge.devices.jpegs import to_jpeg
from lapel_edge.media.files import (
    FileContents,
    RecordingFile,
    TextFile,
    file_error_line,
    printable,
    read_file,
)
from lapel_edge.media.folders import UnreadableFolder, files_under

_UNFINISHED = re.compile(r"(\.(part|partial|filepart|tmp|temp|crdownload|download)|~)$", re.I)
_RETRY_SECONDS = 60.0
_HEADER = 1024
"""Bytes that a recorder may rewrite as its file grows."""
_BLOCK = 1 << 20
_SCAN_SECONDS = 1.0
_REST_FACTOR = 20
"""The pause after a scan, as a multiple of its duration: a large folder is scanned less often."""


@dataclass(frozen=True, slots=True)
class FileState:
    size: int
    modified: int
    """In nanoseconds."""


@dataclass(slots=True)
class _Watched:
    version: FileState
    changed: int
    """The ctime, which moves even if the writer sets the mtime back, or if permissions change."""
    due: float | None
    """None once it has been handed out."""


class FileArrivals:
    """Tells when a file in a watched folder is complete."""

    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._watched: dict[Path, _Watched] = {}

    def complete(self, paths: Iterable[Path]) -> list[tuple[Path, FileState]]:
        """The files that have newly stayed unchanged for `settle` seconds, with no writer."""
        before, self._watched, ready = self._watched, {}, []
        for path in paths:
            try:
                status = path.stat()
            except OSError:  # it has gone, or is a dead link
                continue
            # Some programs make an empty file first, and fill it much later.
            if _UNFINISHED.search(path.name) or not (
                stat.S_ISREG(status.st_mode) and status.st_size
            ):
                continue
            version, now = FileState(status.st_size, status.st_mtime_ns), time.monotonic()
            watched = before.get(path)
            if not watched or (watched.version, watched.changed) != (version, status.st_ctime_ns):
                watched = _Watched(version, status.st_ctime_ns, now + self._settle)
            elif watched.due is not None and now >= watched.due and not _is_being_written(path):
                watched.due = None
                ready.append((path, version))
            self._watched[path] = watched
        return ready

    def try_later(self, path: Path) -> None:
        self._watched[path].due = time.monotonic() + _RETRY_SECONDS


def _is_being_written(path: Path) -> bool:
    """Linux refuses a read lease on a file that is open for writing; it tells only its owner."""
    if sys.platform != "linux":
        return False
    import fcntl

    with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        # A writer who comes meanwhile raises a signal, and the default one would end the hub.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
    return False


@dataclass(frozen=True, slots=True)
class _Entry:
    size: int
    modified: int
    digest: str
    at: str | None = None
    namesake: int = 1
    """Its number among the different recordings that have had this file name."""
    done: bool = False


class TakenFiles:
    """One version of one file, compared with what was taken from that path before.

    Files are known by hashes, so that no name outlives `forget`.
    """

    def __init__(self, feed: Feed, path: Path, version: FileState) -> None:
        self._feed = feed
        self._path = path
        self._version = version
        self._key = _key("path", str(path))
        saved = feed.recall(self._key)
        self._entry = _Entry(**saved) if saved else None

    def is_taken(self) -> bool:
        """Whether it was taken, under this name or under another before it was moved."""
        entry = self._entry
        if entry and FileState(entry.size, entry.modified) == self._version:
            return entry.done
        if moved := self._feed.recall(self._content_key):
            self._feed.save(self._key, moved)
        return bool(moved)

    def earlier_time(self) -> datetime | None:
        """A file that has only grown keeps its time, so that its old part counts as a duplicate."""
        return datetime.fromisoformat(self._same.at) if self._same and self._same.at else None

    def begin(self, at: datetime, is_recording: bool) -> str:
        """Returns a ref of its own: recordings with one ref and one time would be duplicates."""
        name = printable(self._path.name)
        if self._same and self._same.at:
            namesake = self._same.namesake
        elif is_recording:
            namesake = self._number_among_namesakes(name)
        else:
            namesake = 1
        self._entry = replace(self._new, at=at.isoformat(), namesake=namesake)
        if is_recording:
            self._feed.save(self._key, asdict(self._entry))
        return name if namesake == 1 else f"{name} ({namesake})"

    def finish(self) -> None:
        entry = self._entry if self._entry and self._entry.digest == self._new.digest else self._new
        done = asdict(replace(entry, **asdict(self._version), done=True))
        self._feed.save(self._content_key, done)
        self._feed.save(self._key, done)

    def _number_among_namesakes(self, name: str) -> int:
        count, latest = self._feed.recall(_key("name", name)) or (0, None)
        if latest != self._new.digest:
            count += 1
            self._feed.save(_key("name", name), (count, self._new.digest))
        return int(count)

    @cached_property
    def _new(self) -> _Entry:
        return _Entry(**asdict(self._version), digest=_digest(self._path, self._version.size))

    @cached_property
    def _same(self) -> _Entry | None:
        """The earlier entry, if the file still holds what it held then."""
        entry = self._entry
        return entry if entry and _digest(self._path, entry.size) == entry.digest else None

    @property
    def _content_key(self) -> str:
        return _key("content", f"{self._new.size} {self._new.modified} {self._new.digest}")


def _key(kind: str, name: str) -> str:
    return f"{kind}/{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}"


def _digest(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        file.seek(_HEADER if size > 8 * _HEADER else 0)
        while block := file.read(min(_BLOCK, size - file.tell())):
            digest.update(block)
    return digest.hexdigest()[:32]


class Folder(Device):
    captures_live = False
    stores_capture = True
    notice = (
        "Every file in it is taken in, those already there too. "
        "None is changed or deleted, so they stay readable on the disk until you remove them."
    )

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        if not address or not address.isprintable():
            raise InputError("Name the folder to watch: lapel devices add folder ~/Recordings")
        self._path = Path(os.path.expanduser(address)).absolute()  # noqa: PTH111 (never raises)
        super().__init__(str(self._path), options)
        if default_home().resolve().is_relative_to(self._path.resolve()):
            raise InputError("That folder holds the hub's own: choose another")
        allow_options(options, "settle")
        self._settle = number_option(options, "settle", 3, 0, 86_400)

    def run(self, feed: Feed) -> None:
        arrivals, problems = FileArrivals(self._settle), _Problems(feed, self._path)
        scans: deque[tuple[float, datetime]] = deque()
        while not feed.stopping:
            now, began, entries = feed.now(), time.monotonic(), self._entries()
            complete = arrivals.complete(each for each in entries if isinstance(each, Path))
            scans.append((time.monotonic(), now))
            rest = _REST_FACTOR * (time.monotonic() - began)
            feed.connected()
            problems.keep_only(
                {each.path if isinstance(each, UnreadableFolder) else each for each in entries}
            )
            for unlisted in (each for each in entries if isinstance(each, UnreadableFolder)):
                problems.note(unlisted.path, unlisted.error)
            for path, version in complete:
                if feed.stopping:
                    return
                error = self._attempt(path, version, feed)
                problems.note(path, error)
                if isinstance(error, OSError):
                    arrivals.try_later(path)
            # What an earlier scan saw has now had time to settle, and has been taken.
            while scans and began - scans[0][0] > self._settle:
                feed.collected(scans.popleft()[1])
            feed.wait(max(rest, min(_SCAN_SECONDS, self._settle / 2), 0.05))

    def _entries(self) -> list[Path | UnreadableFolder]:
        entries = list(files_under(self._path))
        for each in entries[:1]:
            if isinstance(each, UnreadableFolder) and each.path == self._path:
                raise DeviceError(f"The folder cannot be read: {each.error.strerror}")
        return entries

    def _attempt(self, path: Path, version: FileState, feed: Feed) -> InputError | OSError | None:
        """Returns what is wrong with the file. What is wrong with the hub is raised."""
        try:
            self._take(path, version, feed)
        except (InputError, OSError) as error:
            return error
        except LapelError:
            raise
        except Exception as error:  # noqa: BLE001 (a parser's bug must not block the other files)
            return InputError(f"cannot be read ({type(error).__name__})")
        return None

    def _take(self, path: Path, version: FileState, feed: Feed) -> None:
        """It counts as taken only once it is durable. Until then, a restart repeats it."""
        taken = TakenFiles(feed, path, version)
        if taken.is_taken():
            return
        try:
            with read_file(path, feed.now().tzinfo or UTC, taken.earlier_time()) as contents:
                ref = taken.begin(contents.captured.at, isinstance(contents, RecordingFile))
                for event in _events(contents, path):
                    if feed.stopping:
                        return
                    feed.put_recorded(event, ref)
        except InputError:
            feed.commit()
            taken.finish()
            raise
        feed.commit()
        taken.finish()


class _Problems:
    """Each bad file is reported once, and stays in `status` until it is mended or removed."""

    def __init__(self, feed: Feed, folder: Path) -> None:
        self._feed = feed
        self._folder = folder
        self._lines: dict[Path, str] = {}

    def note(self, path: Path, error: InputError | OSError | None) -> None:
        if error is None:
            self.keep_only(self._lines.keys() - {path})
        else:
            self._show(
                {**self._lines, path: file_error_line(path.relative_to(self._folder), error)}
            )

    def keep_only(self, paths: set[Path]) -> None:
        self._show({path: line for path, line in self._lines.items() if path in paths})

    def _show(self, lines: dict[Path, str]) -> None:
        if lines != self._lines:
            self._lines = lines
            more = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
            self._feed.report(warning=next(reversed(lines.values()), "") + more)


def _events(contents: FileContents, path: Path) -> Iterator[Audio | Frame | Document]:
    if isinstance(contents, TextFile):
        # The hub knows a changed text by its path, and stores only the name.
        yield replace(contents.document, ref=printable(str(path)))
        return
    for event in contents.events():
        if not isinstance(event, Audio):
            yield Frame(event.at, to_jpeg(Image.fromarray(event.pixels)))
        elif event.pcm:
            yield event
