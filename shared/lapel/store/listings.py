"""The index behind the tree, the people, the graph and the resources.

A listing has headings, a heading has entries, and an entry has records in the order of time. Each
read is a few seeks, so a page costs the same however much is remembered.
"""

import re
from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import NamedTuple

from lapel.store.database import Database
from lapel.store.keywords import terms
from lapel.store.mentions import entity_key
from lapel.store.rows import micros
from lapel.types.duplicates import is_twin
from lapel.types.edges import edges_of
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN
from lapel.types.kinds import EntityType, Episode, EventType, Fact, Kind, Resource
from lapel.types.records import WEARER_SCOPE, Record

UNLISTED = "unlisted"
"""A `meta` key: the first release migrated this store, and never indexed its older records."""
END = 2**62, 0
"""A position that is later than any record's."""

_LONGEST_TOPIC = 50
_MOST_TERMS = 30
_NOBODY = re.compile(rf"{ME}|{UNKNOWN}|{ASSISTANT}|voice-\d+|\[forgotten\]|")
_WORD = re.compile(r"\w+")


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
    """No heading, person: the facts and conversations that show them to be one."""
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


class Position(NamedTuple):
    at: int
    n: int


def entry_for(name: str) -> str:
    """An entity's key as an entry. The wearer's is a space, so that it sorts first."""
    return " " if (key := entity_key(name)) == ME else key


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
            self._database.run("DELETE FROM listings WHERE n = ?", n)
        self._database.run_many(
            "INSERT INTO listings (listing, heading, entry, at, n) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            ((*row, n) for row in after),
        )

    def headings(self, listing: Listing, start: str = "") -> Iterator[str]:
        """In order, from `start` on."""
        return self._distinct("heading", "listing = ?", [listing], start)

    def entries(self, listing: Listing, heading: str = "", start: str = "") -> Iterator[str]:
        return self._distinct("entry", "listing = ? AND heading = ?", [listing, heading], start)

    def latest(
        self, places: Collection[ListingKey], limit: int, before: tuple[int, int] = END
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
    return {(*place, micros(record.at)) for place in _places(record)}


def _places(record: Record) -> Iterator[ListingKey]:
    match fields := record.fields:
        case Fact():
            yield from _of_fact(record, fields)
        case Resource() if not record.outdated:
            yield ListingKey(Listing.RESOURCES, "", document_of(record))
        case Episode(event_type=EventType.CONVERSATION):
            for key in map(entity_key, fields.participants):
                yield ListingKey(Listing.TALKS, key)
                yield from _person(key)
        case Episode(event_type=EventType.COMMITMENT) if not record.outdated:
            names = " ".join(word for word in _WORD.findall(record.text) if not word.islower())
            for key in (entity_key(record.owner), *terms(names)[:_MOST_TERMS]):
                yield ListingKey(Listing.PROMISES, entity_key(key))


def _of_fact(record: Record, fact: Fact) -> Iterator[ListingKey]:
    subject, alias = entity_key(fact.subject), entity_key(fact.alias)
    other = entity_key(fact.object) if fact.object_type else ""
    if record.kind is Kind.SEMANTIC and not record.outdated:
        yield ListingKey(Listing.TREE, fact.topic[:_LONGEST_TOPIC], entry_for(fact.subject))
    for key, type in ((subject, fact.subject_type), (other, fact.object_type)):
        if key:
            yield ListingKey(Listing.BEFORE if record.outdated else Listing.NOW, key)
        if type is EntityType.PERSON:
            yield from _person(key)
    for edge in edges_of(fact):
        one, another = entity_key(edge.subject.name), entity_key(edge.object.name)
        if one and another and one != another:
            yield ListingKey(Listing.LINKS, one, entry_for(edge.object.name))
            yield ListingKey(Listing.LINKS, another, entry_for(edge.subject.name))
    if subject and alias and subject != alias:
        yield ListingKey(Listing.ALIASES, subject, alias)
        yield ListingKey(Listing.BEARERS, alias, subject)


def _person(key: str) -> Iterator[ListingKey]:
    if not _NOBODY.fullmatch(key):
        yield ListingKey(Listing.PEOPLE, "", key)
