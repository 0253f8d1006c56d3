"""What happened to each record, and why."""

from dataclasses import dataclass
from datetime import datetime

from lapel.store.database import Database
from lapel.store.rows import micros, moment
from lapel.store.spellings import Part, Spellings
from lapel.types.records import Author, Operation, Record, Revision


@dataclass(frozen=True, slots=True)
class Cause:
    """Why a record is being written. The reason must not quote any memory."""

    operation: Operation
    reason: str
    author: Author = Author.LOCAL
    source: str | None = None


class History:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._spellings = Spellings(database)

    def note(self, n: int, cause: Cause, at: datetime, text_before: str | None) -> None:
        self._database.run(
            "INSERT INTO history (n, step, operation, at, reason, author, source, text_before) "
            "SELECT ?, coalesce(max(step), 0) + 1, ?, ?, ?, ?, ?, ? FROM history WHERE n = ?",
            *(n, cause.operation, micros(at), cause.reason, cause.author, cause.source),
            *(text_before, n),
        )
        self._spellings.add(n, Part.HISTORY, text_before or "")

    def drop_texts(self, n: int) -> None:
        self._database.run("UPDATE history SET text_before = NULL WHERE n = ?", n)
        self._spellings.drop(n, Part.HISTORY)

    def of(self, record: Record) -> list[Revision]:
        """Oldest first. Only changed texts are stored, so it is read from the present backwards."""
        rows = self._database.rows(
            "SELECT operation, history.at, reason, history.author, source, text_before "
            "FROM history JOIN records USING (n) WHERE id = ? ORDER BY step DESC",
            record.id,
        )
        steps, text = [], record.text
        for operation, at, reason, author, source, before in rows:
            when = moment(at).astimezone(record.at.tzinfo)
            steps.append(
                Revision(
                    record.id, Operation(operation), text, when, reason, Author(author), source
                )
            )
            text = text if before is None else before
        if not steps or steps[-1].operation is not Operation.ADD:
            # A turn's arrival is not logged: the record itself says all there is to say.
            steps.append(Revision(record.id, Operation.ADD, text, record.at, "kept", record.author))
        return steps[::-1]
