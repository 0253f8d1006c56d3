"""Knows a file again, even renamed or grown, and how far it was taken in.

A file is known by keyed hashes of its payload, which leaves out the headers that recorders
rewrite. It continues an earlier one whose payload it begins with, and whose capture time it has.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import chain

from lapel import Memory
from lapel_edge.media.capture_time import CaptureTime, TimeSource

_HEAD_BYTES = 1024


class Track(StrEnum):
    """Each has a bookmark, in seconds from the file's start."""

    HEARD = "heard"
    SEEN = "seen"
    KEPT = "kept"
    """Just past the last frame that became a sighting."""


@dataclass(frozen=True, slots=True)
class Twin:
    """The same payload, taken in at another time or as another speaker's."""

    name: str
    began: datetime
    heard: float


@dataclass(frozen=True, slots=True)
class Fingerprint:
    memory: Memory
    captured: CaptureTime
    name: str
    by_file_name: str
    """A bookmark that leads from the file's name to its capture time."""
    before: dict[Track, float]
    """Where this run begins."""
    reached: dict[Track, float]
    """How far earlier runs got."""
    earlier: frozenset[str]
    """The names that they gave it, one for each length that it had."""
    twins: tuple[Twin, ...]

    def advance(self, track: Track, seconds: float) -> None:
        bookmarks = self.memory.checkpoints
        with self.memory.transaction():
            bookmarks.set(self.by_file_name, self.captured.at.timestamp())
            for each, position in [*self.reached.items(), (track, seconds)]:
                if position > bookmarks.get(name := f"{self.name}/{each}"):
                    bookmarks.set(name, position)


@dataclass(frozen=True, slots=True)
class _Earlier:
    name: str
    began: float
    size: int
    digest: str
    speaker: str
    track: Track
    position: float


@dataclass(frozen=True, slots=True)
class Fingerprints:
    memory: Memory

    def find(
        self,
        payload: Iterator[bytes],
        file_name: str,
        captured: CaptureTime,
        speaker: str | None,
        *,
        again: bool = False,
    ) -> Fingerprint:
        """With `again`, it is read from its start, and another speaker corrects the earlier one."""
        start = _at_least(payload, _HEAD_BYTES)
        head, began = start[:_HEAD_BYTES], captured.at.timestamp()
        by_name = self._folder(head, f"name {file_name}")
        times = [began, *self.memory.checkpoints.under(by_name).values()]
        if captured.modified:  # which earlier releases took for its start
            times.append(captured.modified.timestamp())
        earlier = [each for time in dict.fromkeys(times) for each in self._earlier(head, time)]
        digests = self._digests(chain([start], payload), {each.size for each in earlier})
        earlier = [each for each in earlier if digests.get(each.size) == each.digest]

        voice = self._digest((speaker or "").casefold().encode())
        same = [each for each in earlier if speaker is None or each.speaker == voice]
        same = earlier if again else same
        if same and same[0].began != began and captured.source is TimeSource.MODIFIED:
            # Growing and copying change the modification time, but not when it was captured.
            began = same[0].began
            captured = CaptureTime(self._time(began), TimeSource.EARLIER)
        same = [each for each in same if each.began == began]
        reached = {each.track: each.position for each in sorted(same, key=lambda e: e.position)}

        size = max(digests)
        name = f"{self._folder(head, f'at {began}')}{size}/{digests[size]}/{voice}"
        before, names = {} if again else reached, frozenset(each.name for each in same)
        heard = {each.name: each.position for each in earlier if each.track is Track.HEARD}
        others = {each.name: self._time(each.began) for each in earlier if each.name not in names}
        twins = tuple(Twin(other, at, heard.get(other, 0.0)) for other, at in others.items())
        return Fingerprint(
            self.memory, captured, name, f"{by_name}{began}", before, reached, names, twins
        )

    def _earlier(self, head: bytes, began: float) -> Iterator[_Earlier]:
        folder = self._folder(head, f"at {began}")
        for name, position in self.memory.checkpoints.under(folder).items():
            size, digest, speaker, track = name.removeprefix(folder).split("/")
            whole = name.rpartition("/")[0]
            yield _Earlier(whole, began, int(size), digest, speaker, Track(track), position)

    def _digests(self, payload: Iterable[bytes], sizes: set[int]) -> dict[int, str]:
        """Of the whole, and of each beginning that is as long as one of `sizes`."""
        running, read, digests = hashlib.sha256(), 0, {}
        wanted = sorted(sizes, reverse=True)
        for block in payload:
            while wanted and wanted[-1] <= read + len(block):
                size, beginning = wanted.pop(), running.copy()
                beginning.update(block[: size - read])
                digests[size] = self._digest(beginning.digest())
            running.update(block)
            read += len(block)
        return {**digests, read: self._digest(running.digest())}

    def _folder(self, head: bytes, detail: str) -> str:
        return f"file/{self._digest(head + detail.encode())}/"

    def _digest(self, data: bytes) -> str:
        key = self.memory.keys.fingerprint
        return hashlib.blake2b(data, key=key, digest_size=8, person=b"file").hexdigest()

    def _time(self, timestamp: float) -> datetime:
        return datetime.fromtimestamp(timestamp, self.memory.settings.zone)


def _at_least(blocks: Iterator[bytes], size: int) -> bytes:
    taken = b""
    while len(taken) < size and (block := next(blocks, None)) is not None:
        taken += block
    return taken
