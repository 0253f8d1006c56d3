"""Recognises a file, even renamed or grown, and records how far it was taken in.

A file is known by keyed hashes of its payload, which leaves out the headers that recorders rewrite.
It continues an earlier file if it begins with that one's payload and has its capture time.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import chain

from lapel import Memory
from lapel.maintenance.file_updates import is_overruled
from lapel.memory import Selection
from lapel.types.inputs import after
from lapel.types.kinds import EventType
from lapel_edge.media.capture_time import CaptureTime, TimeSource

_HEAD_BYTES = 1024


_SLACK = 0.15  # seconds


class Track(StrEnum):
    """What a file has a checkpoint for. Each is in seconds from the file's start."""

    HEARD = "heard"
    SEEN = "seen"
    KEPT = "kept"
    """Just past the last frame that became a sighting."""


@dataclass(frozen=True, slots=True)
class Duplicate:
    """An earlier ingest of the same payload, with another time or speaker.

    What the user forgot, edited or made private of it is kept out of the new one too.
    """

    name: str
    began: datetime
    heard: float


@dataclass(frozen=True, slots=True)
class Fingerprint:
    memory: Memory
    captured: CaptureTime
    name: str
    by_file_name: str
    """The name of the checkpoint that maps the file's name to its capture time."""
    before: dict[Track, float]
    """Where this run begins."""
    reached: dict[Track, float]
    """How far earlier runs got."""
    earlier: frozenset[str]
    """The values of `name` in earlier runs, one for each length that the file had."""
    duplicates: tuple[Duplicate, ...]

    def advance(self, track: Track, seconds: float) -> None:
        checkpoints = self.memory.checkpoints
        with self.memory.transaction():
            checkpoints.set(self.by_file_name, self.captured.at.timestamp())
            for each, position in [*self.reached.items(), (track, seconds)]:
                if position > checkpoints.get(name := f"{self.name}/{each}"):
                    checkpoints.set(name, position)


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
        """The file's fingerprint, with what earlier runs did.

        With `again`, it is read from its start, and a new `speaker` corrects the earlier ingest
        instead of making a duplicate.
        """
        start = _at_least(payload, _HEAD_BYTES)
        head, began = start[:_HEAD_BYTES], captured.at.timestamp()
        by_name = self._prefix(head, f"name {file_name}")
        times = [began, *self.memory.checkpoints.under(by_name).values()]
        if captured.modified:  # earlier releases took this for the file's start
            times.append(captured.modified.timestamp())
        earlier = [each for time in dict.fromkeys(times) for each in self._earlier(head, time)]
        digests = self._digests(chain([start], payload), {each.size for each in earlier})
        earlier = [each for each in earlier if digests.get(each.size) == each.digest]

        speaker_digest = self._digest((speaker or "").casefold().encode())
        same = [each for each in earlier if speaker is None or each.speaker == speaker_digest]
        same = earlier if again else same
        if same and same[0].began != began and captured.source is TimeSource.MODIFIED:
            # Growing and copying change the modification time, but not when it was captured.
            began = same[0].began
            captured = CaptureTime(self._time(began), TimeSource.EARLIER)
        same = [each for each in same if each.began == began]
        reached = {each.track: each.position for each in sorted(same, key=lambda e: e.position)}

        size = max(digests)
        name = f"{self._prefix(head, f'at {began}')}{size}/{digests[size]}/{speaker_digest}"
        before, names = {} if again else reached, frozenset(each.name for each in same)
        heard = {each.name: each.position for each in earlier if each.track is Track.HEARD}
        others = {each.name: self._time(each.began) for each in earlier if each.name not in names}
        duplicates = tuple(
            Duplicate(other, at, heard.get(other, 0.0)) for other, at in others.items()
        )
        return Fingerprint(
            self.memory, captured, name, f"{by_name}{began}", before, reached, names, duplicates
        )

    def _earlier(self, head: bytes, began: float) -> Iterator[_Earlier]:
        prefix = self._prefix(head, f"at {began}")
        for name, position in self.memory.checkpoints.under(prefix).items():
            size, digest, speaker, track = name.removeprefix(prefix).split("/")
            whole = name.rpartition("/")[0]
            yield _Earlier(whole, began, int(size), digest, speaker, Track(track), position)

    def _digests(self, payload: Iterable[bytes], sizes: set[int]) -> dict[int, str]:
        """By size, the digests of the whole payload and of its prefixes of the given `sizes`."""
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

    def _prefix(self, head: bytes, detail: str) -> str:
        return f"file/{self._digest(head + detail.encode())}/"

    def _digest(self, data: bytes) -> str:
        key = self.memory.keys.fingerprint
        return hashlib.blake2b(data, key=key, digest_size=8, person=b"file").hexdigest()

    def _time(self, timestamp: float) -> datetime:
        return datetime.fromtimestamp(timestamp, self.memory.settings.zone)


def has_intact_turn(memory: Memory, began: datetime, start: float) -> bool:
    """Whether a turn that the user has not changed begins `start` seconds after `began`.

    This is the fallback for an earlier ingest that recorded no spans for its turns.
    """
    since, until = after(began, start - _SLACK), after(began, start + _SLACK)
    turns = memory.select(Selection(event_type=EventType.UTTERANCE, since=since, until=until))
    return any(not is_overruled(memory, turn) for turn in turns)


def note_sighting(fingerprint: Fingerprint, id: str, at: datetime) -> None:
    """Record where in the file a sighting was made, for `shows_overruled_view`."""
    fingerprint.memory.checkpoints.set(
        f"sightings/{fingerprint.name}/{id}", _offset(fingerprint, at)
    )


def shows_overruled_view(fingerprint: Fingerprint, at: datetime) -> bool:
    """Whether the user forgot, edited or made private this frame's sighting in a duplicate.

    A sighting covers the frames around it, as far as the next sighting on either side.
    """
    memory, offset = fingerprint.memory, _offset(fingerprint, at)
    for duplicate in fingerprint.duplicates:
        kept = memory.checkpoints.under(f"sightings/{duplicate.name}/")
        before = max((each for each in kept.values() if each <= offset + _SLACK), default=-math.inf)
        later = min((each for each in kept.values() if each >= offset - _SLACK), default=math.inf)
        ids = [name.rpartition("/")[2] for name, each in kept.items() if each in (before, later)]
        if any(is_overruled(memory, memory.find(id)) for id in ids):
            return True
    return False


def _at_least(blocks: Iterator[bytes], size: int) -> bytes:
    taken = b""
    while len(taken) < size and (block := next(blocks, None)) is not None:
        taken += block
    return taken


def _offset(fingerprint: Fingerprint, at: datetime) -> float:
    return at.timestamp() - fingerprint.captured.at.timestamp()
