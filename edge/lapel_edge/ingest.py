"""Takes a user's own files into a memory, by the same way as a device's audio and frames."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from lapel import Memory
from lapel.errors import InputError
from lapel.records import Record
from lapel_edge.intake import Intake, Tally
from lapel_edge.media.files import PictureFile, TextFile, one_line, printable, read_file
from lapel_edge.media.folders import Unlisted, files_under
from lapel_edge.seeing.watcher import Watcher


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
                yield Outcome(entry.path, error=one_line(entry.path, entry.error))
                continue
            sequences = {at: views for at, views in sequences.items() if at in entry.parents}
            watcher = sequences.setdefault(entry.parent, Watcher(self.memory.settings))
            yield self.take_file(entry, watcher)
        if entry is None:
            yield Outcome(folder, error=one_line(folder, InputError("the folder has no files")))

    def take_file(self, path: Path, sequence: Watcher) -> Outcome:
        outcome = Outcome(path)
        try:
            with read_file(path, self.memory.settings.zone, self.at) as contents:
                outcome.at = contents.captured.at
                if isinstance(contents, TextFile):
                    document = replace(contents.document, speaker=self.speaker)
                    outcome.records += self.memory.add_document(document)
                    return outcome
                intake = Intake(self.memory, self.speaker, printable(path.name))
                outcome.tally = intake.tally
                if isinstance(contents, PictureFile):
                    intake.watcher = sequence
                try:
                    for event in contents.events():
                        outcome.records += intake.take(event)
                except InputError:
                    outcome.records += intake.finish()
                    raise
                outcome.records += intake.finish()
        except (InputError, OSError) as error:
            outcome.error = one_line(path, error)
        return outcome
