"""Passes the frames of a video, or the pictures of a folder, through one `FrameWatcher`."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from lapel import Memory
from lapel.errors import InputError
from lapel_edge.ingest.fingerprints import Fingerprint, Track, note_sighting, shows_overruled_view
from lapel_edge.ingest.outcome import LEFT_OUT_OF_MEDIA, Outcome
from lapel_edge.intake import Intake, Progress
from lapel_edge.media.files import TextFile, printable, read_file
from lapel_edge.media.recordings import FRAME_PERIOD
from lapel_edge.seeing.pictures import Picture
from lapel_edge.seeing.watcher import SightingBatch


@dataclass(frozen=True, slots=True)
class _Frame:
    fingerprint: Fingerprint
    outcome: Outcome
    at: datetime

    @property
    def ref(self) -> str:
        return printable(self.outcome.path.name)

    def advance(self, track: Track, at: datetime) -> None:
        """Move the track's checkpoint to just before the frame that is due after `at`."""
        offset = at.timestamp() - self.fingerprint.captured.at.timestamp()
        self.fingerprint.advance(track, offset + FRAME_PERIOD - 0.001)


class FrameSequence(Progress):
    """Stores the sightings of one video or folder.

    The watcher holds frames back, so a file's sightings may be stored while later files are read.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._intake = Intake(memory, progress=self)
        self._waiting: deque[_Frame] = deque()
        self._kept: list[tuple[_Frame, datetime]] = []
        self._ids: Sequence[str | None] = ()
        self._last_kept_before: tuple[Fingerprint, Outcome] | None = None

    def holds(self, outcome: Outcome) -> bool:
        return any(frame.outcome is outcome for frame in self._waiting)

    def note_earlier_run(self, fingerprint: Fingerprint, outcome: Outcome) -> None:
        """If an earlier run kept a frame of this file, note that, so its view is not kept twice."""
        if Track.KEPT in fingerprint.before:
            self._last_kept_before = fingerprint, outcome

    def look(self, fingerprint: Fingerprint, outcome: Outcome, picture: Picture) -> None:
        if shows_overruled_view(fingerprint, picture.at):
            if LEFT_OUT_OF_MEDIA not in outcome.notes:
                outcome.notes.append(LEFT_OUT_OF_MEDIA)
            return
        if self._last_kept_before:
            self._replay_last_kept(*self._last_kept_before)
            self._last_kept_before = None
        outcome.tally.frames_seen += 1
        self._waiting.append(frame := _Frame(fingerprint, outcome, picture.at))
        self._store(self._intake.watcher.look(picture, frame.ref))

    def flush(self) -> None:
        if self._waiting:
            self._store(self._intake.watcher.flush())

    def seen(self, frames: int, ids: Sequence[str | None]) -> None:
        self._ids = ids
        for (frame, at), id in zip(self._kept, ids, strict=True):
            frame.advance(Track.KEPT, at)
            if id:
                note_sighting(frame.fingerprint, id, at)
        for frame in [self._waiting.popleft() for _ in range(frames)]:
            frame.advance(Track.SEEN, frame.at)

    def _store(self, batches: Iterable[SightingBatch]) -> None:
        for seen in batches:
            by_ref: dict[str | None, _Frame] = {frame.ref: frame for frame in self._waiting}
            frames = [by_ref[sighting.ref] for sighting in seen.sightings]
            self._kept = [(f, s.at or f.at) for f, s in zip(frames, seen.sightings, strict=True)]
            records = self._intake.store_sightings([seen])
            for frame, id in zip(frames, self._ids, strict=True):
                frame.outcome.tally.frames_kept += 1
                frame.outcome.add([record for record in records if record.id == id])

    def _replay_last_kept(self, fingerprint: Fingerprint, outcome: Outcome) -> None:
        """Show the watcher the last frame that an earlier run kept, so it drops repeats of it."""
        self.flush()
        picture, zone = None, self._memory.settings.zone
        # If the file has gone meanwhile, the worst is that its view is kept once more.
        with (
            suppress(InputError, OSError),
            read_file(outcome.path, zone, fingerprint.captured.at) as file,
        ):
            if not isinstance(file, TextFile):
                picture = file.picture(fingerprint.before[Track.KEPT] - FRAME_PERIOD)
        if picture is not None:
            self._intake.watcher.look(picture)
            self._intake.watcher.flush()
