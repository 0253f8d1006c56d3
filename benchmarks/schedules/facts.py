"""Facts that replace each other and are restored, and to-dos that are ticked off."""

import random
from dataclasses import replace

from benchmarks.schedules.ledger import Act, Deed, Ledger, require
from benchmarks.schedules.nodes import NOON, WORD, Node
from lapel.store import Selection
from lapel.store.history import Cause
from lapel.store.refinement import is_withdrawn
from lapel.types.duplicates import is_twin
from lapel.types.kinds import Episode, EventType, Fact, Kind
from lapel.types.records import Operation, Record, Source
from lapel.write.edit import complete, reinstate
from lapel.write.managers.facts import latest

FACT_ACTS = ("contradict", "restore a fact", "promise", "tick")

_RETIRED = Cause(Operation.DELETE, "contradicted")


class FactActs:
    """Each act returns what it did, or None if there was nothing to do it to."""

    def __init__(self, ledger: Ledger, chance: random.Random, vector) -> None:
        self._ledger = ledger
        self._chance = chance
        self._vector = vector
        self._made = 0

    def contradict(self, node: Node) -> str | None:
        """A model finds a fact in a turn, and retires another in its favour."""
        old = self._pick(node, lambda r: r.kind is Kind.SEMANTIC and not r.outdated)
        new = self._derive(node, Kind.SEMANTIC, Fact("Ben", "lives in"))
        if old and new:
            node.store.put(replace(old, valid_until=NOON, replaced_by=new.id), _RETIRED)
        return new and f"{new.id} in place of {old and old.id}"

    def restore_a_fact(self, node: Node) -> str | None:
        if fact := self._pick(node, lambda r: r.outdated and not is_twin(r)):
            rival = latest(node.store, fact)
            self._ledger.restated |= {fact.id, (rival or fact).id}
            reinstate(node.store, fact.id, both=False)
        return fact and fact.id

    def promise(self, node: Node) -> str | None:
        to_do = self._derive(node, Kind.EPISODIC, Episode(EventType.COMMITMENT))
        return to_do and to_do.id

    def tick(self, node: Node) -> str | None:
        if to_do := self._pick(node, lambda record: bool(record.owner)):
            self._ledger.restated.add(to_do.id)
            complete(node.store, to_do.id, not to_do.done)
        return to_do and to_do.id

    def _derive(self, node: Node, kind: Kind, fields) -> Record | None:
        turn = self._pick(node, lambda record: not record.sources)
        if turn is None:
            return None
        self._made += 1
        quoted = self._chance.choice(list(WORD.finditer(turn.text)))
        made = Record(
            id=f"f{self._made:03}",
            kind=kind,
            text=f"{quoted[0]} f{self._made}",
            fields=fields,
            at=NOON,
            sources=(Source(turn.id, *quoted.span()),),
        )
        node.store.put(made, vector=self._vector)
        self._ledger.note(Deed(Act.ADD, node, made.id, made.text, quoted[0], turn.id))
        return made

    def _pick(self, node: Node, suits) -> Record | None:
        said = (record for record in _synced(node) if WORD.search(record.text))
        found = sorted(filter(suits, said), key=lambda record: record.id)
        return self._chance.choice(found) if found else None


def meaning(node: Node) -> dict[str, object]:
    """What an answer would say: what holds in the place of each fact, and what is done."""
    records = {record.id: record for record in _synced(node)}

    def holds(fact: Record) -> str | None:
        """None if the way there leads through a private record, which only its hub can follow."""
        seen = set()
        while fact and fact.outdated and fact.id not in seen:
            seen.add(fact.id)
            fact = records.get(fact.replaced_by)
        return fact and (current := latest(node.store, fact)) and current.text

    return {
        id: (record.owner, record.done) if record.owner else holds(record)
        for id, record in records.items()
        if record.sources
    }


def check_facts(cloud: Node, hubs: list[Node]) -> None:
    """Of replicas that have settled."""
    for hub in hubs:
        require(meaning(hub) == meaning(cloud), "another story", f"{hub}: {meaning(hub)}")
    for fact in _synced(cloud):
        if fact.replaced_by and cloud.store.is_erased(fact.replaced_by):
            still_holds = is_withdrawn(cloud.store, fact.replaced_by)
            require(still_holds, "retired by an erased fact", f"{fact.id} by {fact.replaced_by}")


def _synced(node: Node) -> list[Record]:
    return node.store.select(Selection(outdated=True, private=False))
