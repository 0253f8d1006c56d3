"""The people in a to-do or an overheard statement, which no reasoner has parsed."""

import pytest

from lapel.types.kinds import OVERHEARD, Episode, EventType, Fact, Kind
from lapel.types.records import Record
from lapel.types.references import Evidence, references_in
from tests.support.replicas import NOON


@pytest.mark.parametrize("fields", [Episode(EventType.COMMITMENT), OVERHEARD])
@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("Send Dana the roadmap", ["Dana"]),
        ("Send Dana Whitlock the roadmap", ["Dana Whitlock"]),
        ("Send the roadmap to Dana Whitlock.", ["Dana Whitlock"]),
        ("Call José Friday", ["José"]),
        ("Lend Tom Dune", ["Tom"]),
        ("Tell Ana Tom is late", ["Ana"]),
        ("Fix Tom's bike with Bea", ["Bea", "Tom"]),
        ("Priya is leaving in March.", ["Priya"]),
        ("Ask Dr. Rao about the scan", ["Dr. Rao"]),
        ("Book a table for my sister Xiomara", ["my sister Xiomara"]),
        ("Call Mom", ["Mom"]),
        ("Call Vodafone about the bill", []),
        ("Send Marketing the deck", []),
        ("Read Harry Potter", []),
        ("Buy towels from John Lewis", []),
        ("Meet at Wendy's on St John Street", []),
        ("Drive to Lisbon with my new Volvo", []),
        ("Mark the date", []),
        ("Doctor visits are on Monday.", []),
    ],
)
def test_who_is_named(text, people, fields):
    kind = Kind.SEMANTIC if isinstance(fields, Fact) else Kind.EPISODIC
    record = Record(kind=kind, text=text, fields=fields, at=NOON, speaker="me")
    found = (each for each, how in references_in(record) if how is Evidence.PERSON)
    assert sorted(f"{each.role} {each.name}".strip() for each in found) == people
