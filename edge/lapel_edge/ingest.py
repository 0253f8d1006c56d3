"""Takes a user's own files into a memory, by the same way as a device's audio and frames."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from lapel import Memory
from lapel.errors import InputError
from lapel.inputs import Document
from lapel.records import Record
from lapel_edge.intake import Intake, Tally
from lapel_edge.media.capture_time import capture_time, time_in_exif, time_in_tags
from lapel_edge.media.folders import Unlisted, files_under
from lapel_edge.media.pdf import read_pdf
from lapel_edge.media.recordings import Recording
from lapel_edge.media.text import read_plain_text
from lapel_edge.seeing.pictures import Picture, open_image, upright_pixels
from lapel_edge.seeing.watcher import Watcher

# Content decides the format. The name only keeps a failed download, such as an error page saved as
# talk.mp3, from being remembered as a document.
_MEDIA_NAMES = re.compile(
    r"\.(wav|flac|mp3|m4[abv]|aac|opus|og[gav]|aif[fc]?|caf|amr|wm[av]|mp4|mov|mkv|webm|avi|3gp"
    r"|jpe?g|png|gif|bmp|webp|tiff?|avif|pdf)",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Outcome:
    """What came of one file. A recording that breaks off has both records and an error."""

    path: Path
    records: list[Record] = field(default_factory=list)
    at: datetime | None = None
    """The capture time, if the file was read far enough to tell."""
    tally: Tally = field(default_factory=Tally)
    error: str | None = None
    """One line, which begins with the path."""


def ingest(
    memory: Memory,
    paths: Iterable[str | os.PathLike[str]],
    *,
    speaker: str | None = None,
    at: datetime | None = None,
) -> Iterator[Outcome]:
    """Take in each file as the iterator advances.

    A bad file is an outcome with an error. A fault of the store, a model or the settings would
    fail every file alike, and is raised.
    """
    job = _Job(memory, speaker, at)
    for path in map(Path, paths):
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
            yield from job.take_folder(path)
        else:
            yield job.take_file(path, Watcher(memory.settings))


@dataclass(frozen=True, slots=True)
class _Job:
    memory: Memory
    speaker: str | None
    at: datetime | None

    def take_folder(self, folder: Path) -> Iterator[Outcome]:
        sequences: dict[Path, Watcher] = {}
        entry = None
        for entry in files_under(folder):
            if isinstance(entry, Unlisted):
                yield Outcome(entry.path, error=_one_line(entry.path, entry.error))
                continue
            sequences = {at: views for at, views in sequences.items() if at in entry.parents}
            watcher = sequences.setdefault(entry.parent, Watcher(self.memory.settings))
            yield self.take_file(entry, watcher)
        if entry is None:
            yield Outcome(folder, error=_one_line(folder, InputError("the folder has no files")))

    def take_file(self, path: Path, sequence: Watcher) -> Outcome:
        outcome = Outcome(path)
        try:
            with _open(path) as file:
                if not (
                    self._take_image(file, outcome, sequence)
                    or self._take_recording(file, outcome)
                    or self._take_text(file, outcome)
                ):
                    raise InputError(
                        "damaged, or not a kind of audio, video, picture or text that Lapel reads"
                    )
        except (InputError, OSError) as error:
            outcome.error = _one_line(path, error)
        return outcome

    def _take_image(self, file: BinaryIO, outcome: Outcome, sequence: Watcher) -> bool:
        image = open_image(file)
        if image is None:
            return False
        pixels = upright_pixels(image)
        at = self._date(outcome, time_in_exif(image))
        intake = self._intake(outcome, sequence)
        outcome.records += intake.take(Picture(at, pixels)) + intake.finish()
        return True

    def _take_recording(self, file: BinaryIO, outcome: Outcome) -> bool:
        recording = Recording.open(file)
        if recording is None:
            return False
        with closing(recording):
            at = self._date(outcome, time_in_tags(recording.tags, self.memory.settings.zone))
            intake = self._intake(outcome, Watcher(self.memory.settings))
            try:
                for event in recording.events(at):
                    outcome.records += intake.take(event)
            except InputError:
                outcome.records += intake.finish()
                raise
            outcome.records += intake.finish()
        return True

    def _take_text(self, file: BinaryIO, outcome: Outcome) -> bool:
        path, text = outcome.path, read_pdf(file)
        if text is None and not _MEDIA_NAMES.fullmatch(path.suffix):
            text = read_plain_text(file)
        if text is None:
            return False
        at = self._date(outcome, None)
        document = Document(text, _printable(path.stem), self.speaker, at, _printable(path.name))
        outcome.records += self.memory.add_document(document)
        outcome.tally.records = len(outcome.records)
        return True

    def _date(self, outcome: Outcome, stated: datetime | None) -> datetime:
        outcome.at = capture_time(outcome.path, self.at or stated, self.memory.settings.zone)
        return outcome.at

    def _intake(self, outcome: Outcome, watcher: Watcher) -> Intake:
        intake = Intake(self.memory, self.speaker, _printable(outcome.path.name))
        intake.watcher = watcher
        outcome.tally = intake.tally
        return intake


def _open(path: Path) -> BinaryIO:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError("not an ordinary file")  # opening a pipe would wait for ever
    if not status.st_size:
        raise InputError("the file is empty")
    # Opened by descriptor, the file has no name from which FFmpeg could guess a format.
    return os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")


def _one_line(path: Path, error: InputError | OSError) -> str:
    reason = error.strerror.lower() if isinstance(error, OSError) and error.strerror else error
    return _printable(f"{path}: {reason}")


def _printable(name: str) -> str:
    """File names may hold line breaks, terminal escapes and bytes that are not text."""
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "\ufffd", name)
