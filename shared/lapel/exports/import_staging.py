"""An import's lines while they wait in a `StagingFile`, and what is to become of each record."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from filelock import FileLock

from lapel.errors import StoreError
from lapel.exports.schema import LINE, Line, RecordLine
from lapel.store.staging import StagedRow, StagingFile, staging_file
from lapel.types.kinds import Kind
from lapel.types.vectors import Vector, quantise, restore

BATCH = 100  # the embedder remembers this many, so the gate and the index share their work


class Fate(StrEnum):
    NEW = "new"
    """It has yet to pass the gate."""
    PASSED = "passed"
    MASKED = "masked"
    """It has passed, and the gate changed its text."""
    SECRET = "secret"
    """A vault entry, in which the gate has nothing to look for."""
    HELD = "held"
    """The hub has it already, with the same text."""
    REWORDED = "reworded"
    """The hub has it already, with another text."""
    FORGOTTEN = "forgotten"
    STALE = "stale"
    """It rests on words that are no longer there."""


@dataclass(frozen=True, slots=True)
class Staged:
    line: RecordLine
    fate: Fate
    vector: Vector | None = None


class Staging:
    def __init__(self, file: StagingFile) -> None:
        self._file = file
        self.transaction = file.transaction

    def add(self, line: Line) -> bool:
        """False for a second record with the same id."""
        if not isinstance(line, RecordLine):
            self._file.add_other(line.encode(), line.type)
            return True
        return self._file.add_record(
            line.encode(),
            Fate.NEW,
            id=line.id,
            kind=line.kind,
            derived=bool(line.sources),
            conversation=line.conversation,
            at=line.at,
        )

    def update(self, staged: Staged) -> None:
        vector = None if staged.vector is None else quantise(staged.vector)
        self._file.update(staged.line.id, (staged.line.encode(), staged.fate, vector))

    def get_all(self, ids: Iterable[str]) -> dict[str, Staged]:
        return {id: _staged(row) for id, row in self._file.get_all(ids).items()}

    def batches(
        self, *fates: Fate, kind: Kind | None = None, derived: bool | None = None
    ) -> Iterator[list[Staged]]:
        """In the order of the file. With no `fates`, those of any."""
        for rows in self._file.batches(BATCH, fates or [*Fate], kind, derived):
            yield list(map(_staged, rows))

    def new_in_context(self) -> Iterator[Staged]:
        """The new records with no sources, by conversation and then by capture time."""
        return map(_staged, self._file.in_context(BATCH, Fate.NEW))

    def others(self, type: str) -> Iterator[list[Line]]:
        for lines in self._file.others(10 * BATCH, type):
            yield [LINE.validate_json(line) for line in lines]

    def count(self, *fates: Fate) -> int:
        return self._file.count(fates)


@contextmanager
def staging_in(home: Path) -> Iterator[Staging]:
    """A staging file in `home`, for one import at a time. It clears what a killed one left."""
    folder = home / "importing"
    with FileLock(home / "importing.lock", mode=0o600):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            folder.mkdir(mode=0o700)
        except OSError as error:
            raise StoreError(f"Cannot use the folder {folder}: {error.strerror}") from None
        try:
            with staging_file(folder / "staged.db") as file:
                yield Staging(file)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _staged(row: StagedRow) -> Staged:
    line, fate, vector = row
    return Staged(
        RecordLine.model_validate_json(line), Fate(fate), restore(vector) if vector else None
    )
