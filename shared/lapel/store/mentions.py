"""The graph's index: which facts name which entities."""

import json
import re
from collections.abc import Iterable
from enum import StrEnum

from lapel.store.database import LIST, Database
from lapel.types.inputs import ME
from lapel.types.kinds import Fact
from lapel.types.records import Record

_LEADING = re.compile(r"^(?:the|a|an|my|our)\s+")
_LONGEST = 150  # characters, since PostgreSQL limits the size of an index's entry
_ALL = 2**62


class MentionPart(StrEnum):
    SUBJECT = "subject"
    ALIAS = "alias"
    OBJECT = "object"


def entity_key(name: str) -> str:
    """The form under which "The Book Club" and "my book club" are one entity."""
    key = _LEADING.sub("", " ".join(name.casefold().replace("’", "'").split()))
    return ME if key == "[me]" else key[:_LONGEST]


def rows_of(record: Record) -> list[tuple[str, MentionPart, str]]:
    """Each entity that it names, with its part and the predicate."""
    fact = record.fields
    if not isinstance(fact, Fact):
        return []
    names = {
        MentionPart.SUBJECT: fact.subject,
        MentionPart.ALIAS: fact.alias,
        MentionPart.OBJECT: fact.object if fact.object_type else "",
    }
    predicate = fact.predicate[:_LONGEST]
    return [(entity_key(name), part, predicate) for part, name in names.items() if name]


class Mentions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def replace(self, n: int, record: Record) -> None:
        if not isinstance(record.fields, Fact):
            return
        self._database.run("DELETE FROM mentions WHERE n = ?", n)
        self._database.run_many(
            "INSERT INTO mentions (entity, part, n, predicate) VALUES (?, ?, ?, ?)",
            ((entity, part, n, predicate) for entity, part, predicate in rows_of(record)),
        )

    def of(
        self, name: str, part: MentionPart, predicate: str | None = None, limit: int = _ALL
    ) -> list[int]:
        """The row numbers of the facts in which the entity plays this part, latest first."""
        test = "? IS NULL" if predicate is None else "predicate = ?"
        return self._database.column(
            f"SELECT n FROM mentions WHERE entity = ? AND part = ? AND {test} "
            "ORDER BY n DESC LIMIT ?",
            entity_key(name),
            part,
            predicate and predicate[:_LONGEST],
            limit,
        )

    def known(self, keys: Iterable[str]) -> list[str]:
        """The keys that some fact mentions, longest first."""
        return self._database.column(
            f"SELECT value FROM {LIST} WHERE EXISTS "
            "(SELECT 1 FROM mentions WHERE entity = value) ORDER BY length(value) DESC, value",
            json.dumps(list(keys)),
        )

    def beside(self, name: str, part: MentionPart, other_part: MentionPart) -> set[str]:
        """The entities that play `other_part` in the facts where this one plays `part`."""
        return set(
            self._database.column(
                "SELECT other.entity FROM mentions AS this JOIN mentions AS other USING (n) "
                "WHERE this.entity = ? AND this.part = ? AND other.part = ?",
                *(entity_key(name), part, other_part),
            )
        )
