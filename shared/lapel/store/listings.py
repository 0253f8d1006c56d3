"""The index behind the tree, the people, the graph and the resources.

A listing has headings, a heading has entries, and an entry has records in the order of time. Each
read is a few seeks, so a page costs the same however much is remembered.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from lapel.store.database import Database
from lapel.store.keywords import terms
from lapel.store.mentions import entity_key
from lapel.store.rows import micros
from lapel.types.duplicates import is_twin
from lapel.types.edges import edges_of
from lapel.types.inputs import ME, readable_voices
from lapel.types.kinds import Episode, EventType, Fact, Kind, Resource
from lapel.types.records import WEARER_SCOPE, Record
from lapel.types.references import Evidence, Reference, person_id, phrase_of, references_in

LISTINGS_VERSION = "3"
"""It rises whenever `rows_of` changes. A store with another is listed again when it is opened."""
LISTED_AS = "listings_version"
"""Its key in `meta`."""
END = 2**62, 0
"""A position that is later than any record's."""

_LONGEST_TOPIC = 50
_MOST_TERMS = 30
_WORD = re.compile(r"\w+")
_UNDER_HEADING = "FROM listings WHERE listing = ?1 AND heading = ?2"
# One seek for each entry, however many records it has.
_ENTRIES_WITH_TIMES = (
    f"SELECT name, (SELECT at {_UNDER_HEADING} AND entry = name ORDER BY at LIMIT 1) FROM ("
    f"WITH RECURSIVE found (name) AS (SELECT (SELECT entry {_UNDER_HEADING} ORDER BY 1 LIMIT 1) "
    f"UNION ALL SELECT (SELECT entry {_UNDER_HEADING} AND entry > name ORDER BY 1 LIMIT 1) "
    "FROM found WHERE name IS NOT NULL) SELECT name FROM found) AS names WHERE name IS NOT NULL"
)


class Listing(StrEnum):
    """Each member's docstring names its heading and its entry, if any, and then its records."""

    TREE = "tree"
    """Topic, subject: current semantic facts."""
    NOW = "now"
    """Entity: its current facts."""
    BEFORE = "before"
    """Entity: its retired facts."""
    LINKS = "links"
    """Entity, neighbour: the facts that relate them."""
    ALIASES = "aliases"
    """Entity, alias."""
    BEARERS = "bearers"
    """Alias, entity."""
    PEOPLE = "people"
    """`NOW`, `BEFORE`, `TALKS` or `PROMISES`, and a reference: those records that have it."""
    NAMES = "names"
    """Each of a reference's `headings_of`, and its heading and entry in `PEOPLE`."""
    TALKS = "talks"
    """Person: the conversations in which they spoke."""
    PROMISES = "promises"
    """A speaker, or a word that may be a name: commitments."""
    RESOURCES = "resources"
    """No heading, document: its passages and summary. The newest document comes first."""


class ListingKey(NamedTuple):
    listing: Listing
    heading: str = ""
    entry: str = ""


class ListedReference(NamedTuple):
    """An entry of `PEOPLE`."""

    reference: Reference
    evidence: Evidence = Evidence.PERSON
    part: Listing = Listing.NOW
    at: int = END[0]
    """The time of its first record."""

    @classmethod
    def of(cls, part: str, entry: str, at: int) -> "ListedReference":
        name, role, evidence = entry.split("\t")
        return cls(Reference(name, role), Evidence(evidence), Listing(part), at)

    @property
    def place(self) -> ListingKey:
        return ListingKey(Listing.PEOPLE, self.part, "\t".join((*self.reference, self.evidence)))


class Position(NamedTuple):
    at: int
    n: int


def entry_for(name: str) -> str:
    """An entity's key as an entry. The wearer's is a space, so that it sorts first."""
    return " " if (key := entity_key(name)) == ME else key


def heading_of(reference: Reference) -> str:
    """What it shares with all who may be meant by it: the first name, or else the role."""
    role = reference.relationship
    return reference.first_name if reference.name or not role else f"{role.owner}: {role.noun}"


def headings_of(reference: Reference) -> set[str]:
    """With its role's, its id, and the words with which the user may start to ask for it."""
    parts = [Reference(reference.name), Reference(role=reference.role)]
    return {
        heading_of(reference),
        *(heading_of(each) for each in parts if any(each)),
        *phrase_of(reference.name)[:1],
        *phrase_of(readable_voices(reference.role))[:1],
        person_id(reference.key),
    }


def document_of(record: Record) -> str:
    """A document's entry in `RESOURCES`. It starts with the inverted time: newest sorts first."""
    assert isinstance(record.fields, Resource)
    whole = None if record.fields.resource_type == "frame" else record.conversation
    return f"{END[0] - micros(record.at):019}_{whole or record.id}"


class Listings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def replace(self, n: int, old: Record | None, new: Record) -> None:
        before, after = rows_of(old) if old else set(), rows_of(new)
        if before == after:
            return
        if before:
            self.drop([n])
        self._database.run_many(
            "INSERT INTO listings (listing, heading, entry, at, n) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            ((*row, n) for row in after),
        )

    def drop(self, numbers: Iterable[int]) -> None:
        self._database.run_many("DELETE FROM listings WHERE n = ?", zip(numbers))

    def references(self) -> list[ListedReference]:
        """Every way in which the records refer to people."""
        return [
            ListedReference.of(part, *row)
            for part in (Listing.NOW, Listing.BEFORE, Listing.TALKS, Listing.PROMISES)
            for row in self._database.rows(_ENTRIES_WITH_TIMES, Listing.PEOPLE, part)
        ]

    def references_under(self, heading: str) -> list[ListedReference]:
        """Those that have it among their `headings_of`."""
        rows = self._database.rows(_ENTRIES_WITH_TIMES, Listing.NAMES, heading)
        parts = ((*entry.split("\t", 1), at) for entry, at in rows)
        return [ListedReference.of(part, entry, at) for part, entry, at in parts]

    def references_in(self, conversation: str) -> list[Reference]:
        rows = self._database.rows(
            "SELECT DISTINCT heading, entry FROM records CROSS JOIN listings USING (n) "
            "WHERE conversation = ? AND +listing = ?",
            *(conversation, Listing.PEOPLE),
        )
        return [ListedReference.of(part, entry, 0).reference for part, entry in rows]

    def headings(self, listing: Listing, start: str = "") -> Iterator[str]:
        """In order, from `start` on."""
        return self._distinct("heading", "listing = ?", [listing], start)

    def entries(self, listing: Listing, heading: str = "", start: str = "") -> Iterator[str]:
        return self._distinct("entry", "listing = ? AND heading = ?", [listing, heading], start)

    def latest(
        self, places: Collection[ListingKey], limit: int = END[0], before: tuple[int, int] = END
    ) -> list[Position]:
        """The records in any of the places, newest first."""
        sql = (
            "SELECT at, n FROM listings WHERE listing = ? AND heading = ? AND entry = ? "
            "AND (at, n) < (?, ?) ORDER BY at DESC, n DESC LIMIT ?"
        )
        rows = {row for each in places for row in self._database.rows(sql, *each, *before, limit)}
        return [Position(*row) for row in sorted(rows, reverse=True)[:limit]]

    def _distinct(self, column: str, test: str, values: list[str], start: str) -> Iterator[str]:
        """The distinct values of a column, by one seek each. `DISTINCT` would read every row."""
        sql = f"SELECT {column} FROM listings WHERE {test} AND {column} {{}} ? ORDER BY 1 LIMIT 1"
        found = self._database.value(sql.format(">="), *values, start)
        while found is not None:
            yield found
            found = self._database.value(sql.format(">"), *values, found)


def rows_of(record: Record) -> set[tuple[Listing, str, str, int]]:
    if record.scope != WEARER_SCOPE or is_twin(record):
        return set()
    return {(*place, micros(record.at)) for place in (*_places(record), *_people(record))}


def _places(record: Record) -> Iterator[ListingKey]:
    match fields := record.fields:
        case Fact():
            yield from _of_fact(record, fields)
        case Resource() if not record.outdated:
            yield ListingKey(Listing.RESOURCES, "", document_of(record))
        case Episode(event_type=EventType.CONVERSATION):
            for key in map(entity_key, fields.participants):
                yield ListingKey(Listing.TALKS, key)
        case Episode(event_type=EventType.COMMITMENT) if not record.outdated:
            names = " ".join(word for word in _WORD.findall(record.text) if not word.islower())
            for key in (entity_key(record.owner), *terms(names)[:_MOST_TERMS]):
                yield ListingKey(Listing.PROMISES, entity_key(key))


def _of_fact(record: Record, fact: Fact) -> Iterator[ListingKey]:
    subject, alias = entity_key(fact.subject), entity_key(fact.alias)
    other = entity_key(fact.object) if fact.object_type else ""
    if record.kind is Kind.SEMANTIC and not record.outdated:
        yield ListingKey(Listing.TREE, fact.topic[:_LONGEST_TOPIC], entry_for(fact.subject))
    for key in filter(None, (subject, other)):
        yield ListingKey(Listing.BEFORE if record.outdated else Listing.NOW, key)
    for edge in edges_of(fact):
        one, another = entity_key(edge.subject.name), entity_key(edge.object.name)
        if one and another and one != another:
            yield ListingKey(Listing.LINKS, one, entry_for(edge.object.name))
            yield ListingKey(Listing.LINKS, another, entry_for(edge.subject.name))
    if subject and alias and subject != alias:
        yield ListingKey(Listing.ALIASES, subject, alias)
        yield ListingKey(Listing.BEARERS, alias, subject)


def _people(record: Record) -> Iterator[ListingKey]:
    if record.event_type:
        part = Listing.TALKS if record.event_type is EventType.CONVERSATION else Listing.PROMISES
    else:
        part = Listing.BEFORE if record.outdated else Listing.NOW
    for reference, evidence in references_in(record):
        yield (place := ListedReference(reference, evidence, part).place)
        for heading in headings_of(reference):
            yield ListingKey(Listing.NAMES, heading, f"{part}\t{place.entry}")
