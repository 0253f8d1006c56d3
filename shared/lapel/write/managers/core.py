"""The core manager: two blocks of limited size, rendered from one record per fact."""

from collections.abc import Sequence
from dataclasses import fields as dataclass_fields
from dataclasses import replace

from lapel.errors import StoreError
from lapel.privacy.names import NAME_PREDICATE
from lapel.reasoning.local.labels import ClauseLabel
from lapel.store import Selection, Store
from lapel.store.history import Cause
from lapel.types.inputs import ME
from lapel.types.kinds import Block, CoreFact, Fact, Kind
from lapel.types.records import WEARER_SCOPE, Author, Operation, Record, Source, new_id

BLOCK_LENGTH = 5000
DIGEST = "digest"
"""The predicate of a line that an LLM condensed from facts that had to leave core."""

MOVED_OUT = "moved out of core to make room"

_COMPACT_AT = 0.9 * BLOCK_LENGTH
_COMPACT_TO = 0.7 * BLOCK_LENGTH
_DIGESTS_UP_TO = 0.8 * BLOCK_LENGTH
_VITAL = (NAME_PREDICATE, ClauseLabel.ALLERGY)


def block_facts(store: Store, block: Block, scope: str = WEARER_SCOPE) -> list[Record]:
    facts = store.select(Selection(kinds=[Kind.CORE], scope=scope))
    return [fact for fact in facts if fact.block is block]


def render(facts: Sequence[Record]) -> str:
    return "\n".join(fact.text for fact in facts)


def as_ordinary(fact: Fact) -> Fact:
    return Fact(**{each.name: getattr(fact, each.name) for each in dataclass_fields(Fact)})


def compact(store: Store, scope: str) -> list[Record]:
    """Make room in a block that is 90% full. Returns the facts that moved to private records."""
    moved = []
    for block in Block:
        before = block_facts(store, block, scope)
        length = len(render(before))
        if length < _COMPACT_AT:
            continue
        for fact in sorted(before, key=_worth):
            if length <= _COMPACT_TO:
                break
            _move_out(store, fact)
            moved.append(fact)
            length -= len(fact.text) + 1
        _verify(store, before)
    return [fact for fact in moved if fact.predicate != DIGEST]


def add_digest(store: Store, text: str, facts: Sequence[Record]) -> None:
    """Bring facts back into core in fewer words, if there is room. They stay where they are too."""
    first = facts[0]
    block = Block.PERSONA if first.predicate == ClauseLabel.INSTRUCTION else Block.HUMAN
    if len(render(block_facts(store, block, first.scope))) + len(text) + 1 >= _DIGESTS_UP_TO:
        return
    digest = replace(
        first,
        id=new_id(),
        kind=Kind.CORE,
        text=text,
        fields=CoreFact(ME, DIGEST, block=block),
        sources=tuple(Source(fact.id, 0, len(fact.text)) for fact in facts),
        version=1,
        author=Author.LLM,
    )
    store.put(digest, Cause(Operation.ADD, "condensed from facts that left core", Author.LLM))


def _worth(fact: Record) -> tuple[bool, int, float]:
    """Names and allergies leave last; of the rest, what was said least and longest ago first."""
    return fact.predicate in _VITAL, len(fact.sources), fact.at.timestamp()


def _move_out(store: Store, fact: Record) -> None:
    assert isinstance(fact.fields, Fact)
    moved = replace(fact, kind=Kind.SEMANTIC, fields=as_ordinary(fact.fields), private=True)
    store.put(moved, Cause(Operation.UPDATE, MOVED_OUT))


def _verify(store: Store, before: Sequence[Record]) -> None:
    """Raising here rolls the compaction back."""
    after = {record.id: record for record in store.get_all(fact.id for fact in before)}
    for fact in before:
        kept = after.get(fact.id)
        if kept is None or kept.text != fact.text or not kept.private or kept.outdated:
            raise StoreError("Compacting core would have lost a fact, so it was undone")
