"""Goes through the files of one call, and gives each one's outcome once all of it is stored."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

from lapel import Memory
from lapel.errors import InputError
from lapel.models.residency import share_one_heap
from lapel.revising import checked_speaker
from lapel.types.inputs import ME
from lapel_bridge import Audio
from lapel_edge.importers.attachments import files_beside
from lapel_edge.importers.formats import Import, find_import
from lapel_edge.importers.items import DateOrder
from lapel_edge.importers.limitless import beside_lifelogs
from lapel_edge.ingest.audio_queue import AudioQueue, FileAudio
from lapel_edge.ingest.documents import take_text
from lapel_edge.ingest.fingerprints import Fingerprint, Fingerprints, Track
from lapel_edge.ingest.frames import FrameSequence
from lapel_edge.ingest.importer import Importer, SpeakerOptions
from lapel_edge.ingest.outcome import LEFT_OUT_OF_MEDIA, TAKEN_BEFORE, UPDATED, Outcome
from lapel_edge.media.capture_time import capture_time
from lapel_edge.media.files import (
    FileContents,
    PictureFile,
    RecordingFile,
    TextFile,
    file_error_line,
    printable,
    read_file,
    text_file,
)
from lapel_edge.media.folders import UnreadableFolder, files_under

_MOST_UNREPORTED = 200
_UNCLEAR = "too dark or blurred to keep"
_NOT_ENROLLED = "hearing.only_wearer is on, so run `lapel voices enroll` or add `--speaker me`"
_OTHER_SPEAKER = "hearing.only_wearer is on: turn it off to keep what somebody else says"
_BESIDE_LIFELOGS = "left out, as the lifelogs beside it hold the speech; name it to take it in"
_REPEAT = "another frame of the same view is kept"


@dataclass(frozen=True, slots=True)
class Advance:
    """How far `ingest` has got, for a progress bar."""

    outcome: Outcome
    files_read: int
    files: int
    seconds: float = 0.0
    length: float | None = None
    """The recording's length in seconds, if it states one."""


@dataclass(frozen=True, slots=True)
class _Listed:
    path: Path
    in_folder: bool = False
    error: InputError | OSError | None = None
    left_out: str | None = None
    attached: Mapping[str, Path] = field(default_factory=dict)


def ingest(
    memory: Memory,
    paths: Iterable[str | os.PathLike[str]],
    *,
    speaker: str | None = None,
    me: str | Sequence[str] = (),
    at: datetime | None = None,
    again: bool = False,
    date_order: str | None = None,
    on_advance: Callable[[Advance], None] = lambda advance: None,
    on_consolidating: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Outcome]:
    """Take in the files as the iterator advances, each from where an earlier call stopped.

    `me` is the wearer's label, or labels, in transcripts. With `again`, each recording is read
    from its start. `date_order` is "dmy", "mdy" or "ymd", for a chat whose dates do not show it.
    A bad file is an outcome with an error. A fault of the store, a model or the settings would
    fail every file alike, and is raised.

    After the last outcome it consolidates the conversations that wait, and tells
    `on_consolidating` how many of them are done. Lapel's own exports alone are left as they were.
    """
    if speaker:
        speaker = checked_speaker(speaker)
    if date_order and date_order not in list(DateOrder):
        raise InputError("The order of dates must be dmy, mdy or ymd")
    order = DateOrder(date_order) if date_order else None
    given = (path if isinstance(path, Path) else Path(path) for path in paths)  # keeps a subclass
    files = _with_attachments([each for path in given for each in _listed(path)])
    labels = [checked_speaker(label) for label in ([me] if isinstance(me, str) else me)]
    job = _Job(memory, SpeakerOptions(speaker or None, labels), at, again, order, on_advance)
    share_one_heap()
    memory.catch_up()
    only_exports = bool(files)
    for index, file in enumerate(files):
        job.take(file, Advance(Outcome(file.path), index, len(files)))
        if index + 1 == len(files) or len(job.unreported) >= _MOST_UNREPORTED:
            job.flush()
        for outcome in job.settled():
            only_exports &= bool(outcome.imported and outcome.imported.is_own_export)
            yield outcome
    if not only_exports:
        memory.consolidate(on_progress=on_consolidating)


def _listed(path: Path) -> list[_Listed]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        return [_Listed(path)]
    entries = list(files_under(path))
    skipped_folders = beside_lifelogs(path, [each for each in entries if isinstance(each, Path)])
    listed = [
        _Listed(each.path, error=each.error)
        if isinstance(each, UnreadableFolder)
        else _Listed(each, True)
        for each in entries
        if isinstance(each, UnreadableFolder) or skipped_folders.isdisjoint(each.parents)
    ]
    listed += [_Listed(folder, left_out=_BESIDE_LIFELOGS) for folder in sorted(skipped_folders)]
    return listed or [_Listed(path, error=InputError("the folder has no files"))]


def _with_attachments(files: Sequence[_Listed]) -> list[_Listed]:
    """An unpacked chat's voice notes and photos are taken in with it, not by themselves."""
    given = {file.path for file in files}
    files = [replace(file, attached=files_beside(file.path, given)) for file in files]
    attached = {path for file in files for path in file.attached.values()}
    return [file for file in files if file.path not in attached]


def _why_nothing(outcome: Outcome) -> str | None:
    tally = outcome.tally
    if UPDATED in outcome.notes or LEFT_OUT_OF_MEDIA in outcome.notes:
        return None
    if tally.frames_kept:
        return TAKEN_BEFORE
    if tally.seconds_heard:
        return TAKEN_BEFORE if tally.turns_known else "no speech to keep"
    if tally.frames_seen and _UNCLEAR not in outcome.notes:
        return "no new view to keep" if tally.frames_seen > 1 else _REPEAT
    return None


class _Job:
    def __init__(
        self,
        memory: Memory,
        who: SpeakerOptions,
        at: datetime | None,
        again: bool,
        date_order: DateOrder | None,
        on_advance: Callable[[Advance], None],
    ) -> None:
        self._memory = memory
        self._who = who
        self._speaker = who.unlabelled
        self._at = at
        self._again = again
        self._date_order = date_order
        self._on_advance = on_advance
        self._fingerprints = Fingerprints(memory)
        self._seen_names: set[str] = set()
        self._audio = AudioQueue(memory)
        self._folders: dict[Path, FrameSequence] = {}
        self._sequence = FrameSequence(memory)
        self.unreported: deque[Outcome] = deque()

    def take(self, file: _Listed, advance: Advance) -> None:
        outcome = advance.outcome
        self.unreported.append(outcome)
        try:
            if file.error:
                raise file.error
            if file.left_out:
                outcome.notes.append(file.left_out)
            else:
                self._take_file(file, advance)
        except (InputError, OSError) as error:
            outcome.error = file_error_line(file.path, error)

    def flush(self) -> None:
        self._audio.flush()
        self._sequence.flush()

    def settled(self) -> Iterator[Outcome]:
        """Yield, in order, the outcomes of the files that have no audio or frames still queued."""
        while self.unreported and not (
            self._audio.holds(self.unreported[0]) or self._sequence.holds(self.unreported[0])
        ):
            outcome = self.unreported.popleft()
            if not outcome.records and (reason := _why_nothing(outcome)):
                outcome.notes.append(reason)
            yield outcome

    def _take_file(self, file: _Listed, advance: Advance) -> None:
        zone = self._memory.settings.zone
        match find_import(file.path, zone):
            case Import() as found:
                self._take_import(found, file, advance)
            case str(text):
                self._take_contents(text_file(file.path, text, zone, self._at), file, advance)
            case None:
                with read_file(file.path, zone, self._at) as contents:
                    self._take_contents(contents, file, advance)

    def _take_import(self, found: Import, file: _Listed, advance: Advance) -> None:
        outcome = advance.outcome
        dated = capture_time(outcome.path, self._memory.settings.zone, self._at)
        importer = Importer(
            self._memory,
            outcome,
            dated,
            self._who,
            lambda: self._on_advance(advance),
            date_order=self._date_order,
            beside=file.attached,
        )
        importer.take(found)

    def _take_contents(self, contents: FileContents, file: _Listed, advance: Advance) -> None:
        outcome = advance.outcome
        outcome.captured = contents.captured
        self._on_advance(advance)
        if isinstance(contents, TextFile):
            self._take_text(contents, outcome)
        elif isinstance(contents, PictureFile):
            self._take_picture(contents, outcome, file.in_folder)
        else:
            self._take_recording(contents, advance)

    def _take_text(self, file: TextFile, outcome: Outcome) -> None:
        document = replace(file.document, speaker=self._speaker)
        take_text(self._memory, document, file.captured, outcome)

    def _take_picture(self, file: PictureFile, outcome: Outcome, in_folder: bool) -> None:
        self._audio.flush()
        self._switch_to(self._folder(outcome.path) if in_folder else FrameSequence(self._memory))
        fingerprint = self._fingerprint(file, outcome, None)
        self._sequence.note_earlier_run(fingerprint, outcome)
        # A picture that was dropped from a folder as a repeat is kept if it is named by itself.
        if (Track.SEEN if in_folder else Track.KEPT) in fingerprint.before:
            outcome.notes.append(TAKEN_BEFORE)
            return
        from lapel_edge.seeing.similarity import ViewSignature  # it loads OpenCV

        picture = replace(file, captured=fingerprint.captured).picture()
        if not ViewSignature(picture.pixels).clarity.usable:
            outcome.notes.append(_UNCLEAR)
        self._sequence.look(fingerprint, outcome, picture)

    def _take_recording(self, file: RecordingFile, advance: Advance) -> None:
        outcome, tally = advance.outcome, advance.outcome.tally
        self._check_speech_may_be_kept()
        self._switch_to(FrameSequence(self._memory))
        fingerprint = self._fingerprint(file, outcome, self._speaker)
        self._sequence.note_earlier_run(fingerprint, outcome)
        file_audio, began = FileAudio(fingerprint, outcome, self._speaker), fingerprint.captured.at
        heard, seen = (fingerprint.before.get(track, 0.0) for track in (Track.HEARD, Track.SEEN))
        try:
            for event in file.recording.events(began, heard, seen, file_audio.delays):
                seconds = event.at.timestamp() - began.timestamp()
                self._on_advance(replace(advance, seconds=seconds, length=file.recording.length))
                if isinstance(event, Audio):
                    self._audio.hear(file_audio, event)
                else:
                    self._sequence.look(fingerprint, outcome, event)
        except InputError as error:
            outcome.error = file_error_line(outcome.path, error)
        if tally.frames_seen:
            self.flush()  # the speech first, for the frames to be linked to
        if fingerprint.before:
            resumed = f"resumed at {timedelta(seconds=int(heard or seen))}"
            is_new = tally.seconds_heard or tally.frames_seen
            outcome.notes.append(resumed if is_new else TAKEN_BEFORE)

    def _check_speech_may_be_kept(self) -> None:
        """Raise if `hearing.only_wearer` would drop all the speech.

        The file would otherwise count as taken in, with nothing stored.
        """
        if not self._memory.settings.hearing.only_wearer or self._speaker == ME:
            return
        if self._speaker:
            raise InputError(_OTHER_SPEAKER)
        if not self._memory.voices.has_wearer:
            raise InputError(_NOT_ENROLLED)

    def _fingerprint(
        self, file: PictureFile | RecordingFile, outcome: Outcome, speaker: str | None
    ) -> Fingerprint:
        name = printable(outcome.path.name)
        fingerprint = self._fingerprints.find(
            file.payload(), name, file.captured, speaker, again=self._again
        )
        if (
            fingerprint.name in self._seen_names
        ):  # given twice in one call, and the first may not be stored yet
            self.flush()
            fingerprint = self._fingerprints.find(
                file.payload(), name, file.captured, speaker, again=self._again
            )
        self._seen_names.add(fingerprint.name)
        outcome.captured = fingerprint.captured
        if fingerprint.duplicates and not fingerprint.earlier:
            began = fingerprint.duplicates[0].began
            other = "another speaker" if began == fingerprint.captured.at else "another time"
            outcome.notes.append(
                f"also taken in before with {other}, as of {began:%Y-%m-%d %H:%M}; "
                "`lapel forget` removes either"
            )
        return fingerprint

    def _folder(self, path: Path) -> FrameSequence:
        self._folders = {at: each for at, each in self._folders.items() if at in path.parents}
        if path.parent not in self._folders:
            self._folders[path.parent] = FrameSequence(self._memory)
        return self._folders[path.parent]

    def _switch_to(self, sequence: FrameSequence) -> None:
        if sequence is not self._sequence:
            self._sequence.flush()
            self._sequence = sequence
