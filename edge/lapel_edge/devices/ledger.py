"""What a watched folder has taken. Files are known by hashes, so no name outlives `forget`."""

import hashlib
import os
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from lapel_edge.devices.arrivals import Version
from lapel_edge.devices.interface import Feed
from lapel_edge.media.files import printable

_HEADER = 1024
"""Bytes that a recorder may rewrite as its file grows."""
_BLOCK = 1 << 20


@dataclass(frozen=True, slots=True)
class _Entry:
    size: int
    modified: int
    digest: str
    at: str | None = None
    namesake: int = 1
    """Which it is of the recordings that have had its name."""
    done: bool = False


class Ledger:
    """One version of one file, beside what was taken from that path before."""

    def __init__(self, feed: Feed, path: Path, version: Version) -> None:
        self._feed = feed
        self._path = path
        self._version = version
        self._key = _key("path", str(path))
        saved = feed.recall(self._key)
        self._entry = _Entry(**saved) if saved else None

    def is_taken(self) -> bool:
        """Under this name, or under another before it was moved."""
        entry = self._entry
        if entry and Version(entry.size, entry.modified) == self._version:
            return entry.done
        if moved := self._feed.recall(self._content_key):
            self._feed.save(self._key, moved)
        return bool(moved)

    def earlier_time(self) -> datetime | None:
        """A file that has only grown keeps its time, by which the hub knows the part it has had."""
        return datetime.fromisoformat(self._same.at) if self._same and self._same.at else None

    def begin(self, at: datetime, is_recording: bool) -> str:
        """Returns its ref. Two recordings with one ref and one time would pass for copies."""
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
