"""Which records may be one and the same, and whether they are. In doubt, both stay."""

import re
from datetime import timedelta

from lapel.reasoning.interface import Relation
from lapel.reasoning.llm.grounding import keeps_the_sense
from lapel.reasoning.local.terms import terms
from lapel.store import Selection, Store
from lapel.types.kinds import Fact, Kind, Procedure
from lapel.types.records import Record
from lapel.types.vectors import Vector
from lapel.write.managers.fact_comparison import relation
from lapel.write.managers.facts import similar_facts

_PROMISED_AGAIN = timedelta(days=30)
_ONE_OCCASION = timedelta(hours=1)
_FILLERS = frozenset({"a", "an", "the", "um", "uh", "oh", "okay", "ok", "so", "well", "just"})
_WILL = re.compile(r"['’]ll\b")


def candidates(store: Store, record: Record, vector: Vector | None) -> list[Record]:
    """Only a fact needs its vector."""
    if isinstance(record.fields, Fact):
        return [] if vector is None else similar_facts(store, record.fields, vector, record)
    if record.kind is Kind.PROCEDURAL:
        return store.select(Selection(kinds=[Kind.PROCEDURAL]))
    since, until = record.at - _PROMISED_AGAIN, record.at + _PROMISED_AGAIN
    return store.select(Selection(event_type=record.event_type, since=since, until=until))


def covers(record: Record, other: Record) -> bool:
    """Whether `record` says all that `other` does, and so can stand for both."""
    if isinstance(record.fields, Fact):
        said_again = relation(record, other) is Relation.REPEATS
        fuller = relation(other, record) is Relation.REFINES
        return (said_again or fuller) and _same_sense(record.text, other.text)
    if isinstance(record.fields, Procedure):
        return _words(record.text) == _words(other.text)
    # Without a date, or once it is kept, the same words on another day are another promise.
    open_and_dated = record.due and not (record.done or other.done)
    return (
        (record.owner, record.due) == (other.owner, other.due)
        and bool(open_and_dated or abs(record.at - other.at) <= _ONE_OCCASION)
        and _words(record.text) == _words(other.text)
    )


def replaces(later: Record, earlier: Record) -> bool:
    return isinstance(later.fields, Fact) and relation(earlier, later) is Relation.REPLACES


def _same_sense(text: str, other: str) -> bool:
    return terms(text) == terms(other) or keeps_the_sense(text, other)


def _words(text: str) -> list[str]:
    """In order, since who owes whom and which step comes first both matter."""
    words = re.findall(r"\w+", _WILL.sub(" will", text.casefold()))
    return [word for word in words if word not in _FILLERS]
