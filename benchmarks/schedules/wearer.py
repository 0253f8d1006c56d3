"""What the wearer and the reasoners do to memories. No word is ever used twice."""

import random
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from benchmarks.schedules.ledger import Act, Deed, Ledger
from benchmarks.schedules.nodes import NOON, WORD, Node, word
from lapel.privacy.redaction import BLANK, Redactor
from lapel.store.history import Cause
from lapel.text.spans import Edit
from lapel.types.inputs import Origin
from lapel.types.kinds import CoreFact, Episode, EventType, Fact, Kind, Secret, Sensitivity
from lapel.types.records import Author, Operation, Record, Source

SMALL_BATCH = 700
"""Bytes that close a batch in some schedules, so that a few records take several."""

_BY_USER = Cause(Operation.UPDATE, "edited", Author.USER)
_SAID = Episode(EventType.UTTERANCE)
VECTOR = np.ones(8, dtype=np.float32)
_PRIVATE = [
    {"kind": Kind.EPISODIC, "fields": _SAID, "private": True},
    {"kind": Kind.EPISODIC, "fields": _SAID, "scope": "guest"},
    {"kind": Kind.CORE, "fields": CoreFact("me", "has"), "private": True},
    {
        "kind": Kind.VAULT,
        "fields": Secret("password", Sensitivity.HIGH, Origin.TYPED, True),
        "private": True,
    },
]


class Wearer:
    """Each act returns what it did, or None if there was nothing to do it to."""

    def __init__(self, ledger: Ledger, chance: random.Random) -> None:
        self._ledger = ledger
        self._chance = chance
        self._words = map(word, count(1))
        self._ids = (f"r{number:03}" for number in count(1))

    def add(self, node: Node, padding: str = "") -> str | None:
        if node.pairing is None:
            return None
        text = " ".join(next(self._words) for _ in range(4)) + padding
        said = self._record(node, text, kind=Kind.EPISODIC, fields=_SAID, author=Author.USER)
        node.store.put(said, vector=VECTOR)
        self._ledger.note(Deed(Act.ADD, node, said.id, text))
        return f"{said.id} {text}"

    def ramble(self, node: Node) -> str | None:
        """A turn that a small batch cannot hold."""
        return self.add(node, " " + "-" * (2 * SMALL_BATCH))

    def confide(self, node: Node) -> str | None:
        if node.pairing is None:
            return None
        secret = self._record(node, next(self._words), **self._chance.choice(_PRIVATE))
        node.store.put(secret)
        self._ledger.secrets |= {secret.id: {node}, secret.text: {node}}
        return f"{secret.id} {secret.text}"

    def derive(self, node: Node) -> str | None:
        turn = self._pick(node, lambda record: not record.sources)
        if turn is None:
            return None
        quoted = self._chance.choice(list(WORD.finditer(turn.text)))
        return self._fact(node, turn, quoted[0], f"{quoted[0]} {next(self._words)}")

    def duplicate(self, node: Node) -> str | None:
        """Each replica that does this to a turn finds the same fact in it."""
        turn = self._pick(node, lambda record: not record.sources)
        if turn is None:
            return None
        first = WORD.search(turn.text)[0]
        return self._fact(node, turn, first, first)

    def _fact(self, node: Node, turn: Record, quoted: str, text: str) -> str:
        start = turn.text.index(quoted)
        sources = (Source(turn.id, start, start + len(quoted)),)
        fields = Fact("Ana", "likes", quoted)
        fact = self._record(node, text, kind=Kind.SEMANTIC, fields=fields, sources=sources)
        node.store.put(fact, vector=VECTOR)
        self._ledger.note(Deed(Act.ADD, node, fact.id, text, quoted, turn.id))
        return f"{fact.id} {text} from {turn.id}"

    def refine(self, node: Node) -> str | None:
        """A model retires a fact, or finds that it holds after all."""
        fact = self._pick(node, lambda record: record.kind is Kind.SEMANTIC)
        if fact is None:
            return None
        refined = replace(fact, valid_until=None if fact.outdated else NOON, replaced_by=None)
        node.store.put(refined, Cause(Operation.UPDATE, "refined"))
        return fact.id

    def edit(self, node: Node) -> str | None:
        """One word changes, so the others may be blanked elsewhere meanwhile."""
        old = self._pick(node)
        if old is None:
            return None
        changed = self._chance.choice(list(WORD.finditer(old.text)))
        text = old.text[: changed.start()] + next(self._words) + old.text[changed.end() :]
        with node.store.transaction():
            if not old.sources:
                Redactor(node.store).follow_rewording(old, text)
            node.store.put(replace(old, text=text, author=Author.USER), _BY_USER, vector=VECTOR)
        self._ledger.note(Deed(Act.EDIT, node, old.id, text), old.text)
        return f"{old.id} {text}"

    def blank(self, node: Node) -> str | None:
        old = self._pick(node, lambda record: not record.sources)
        if old is None:
            return None
        gone = self._chance.choice(list(WORD.finditer(old.text)))
        redactor = Redactor(node.store)
        with node.store.transaction():
            redactor.rewrite(old, [Edit(*gone.span(), BLANK)], _BY_USER)
        new = node.store.get(old.id)
        deed = Deed(Act.BLANK, node, old.id, new.text, gone[0], redactions=new.redactions)
        deed.saw = frozenset(fact.id for fact in redactor.erased)
        self._ledger.note(deed, old.text)
        return f"{old.id} {new.text}"

    def erase(self, node: Node) -> str | None:
        record = self._pick(node)
        if record is None:
            return None
        with node.store.transaction():
            Redactor(node.store).erase(record.id)
        self._ledger.note(Deed(Act.ERASE, node, record.id))
        return record.id

    def withdraw(self, node: Node) -> str | None:
        turn = self._pick(node, lambda record: not record.sources) if node.pairing else None
        if turn is None:
            return None
        with node.store.transaction():
            Redactor(node.store).withdraw(turn.id, _BY_USER)
        self._ledger.note(Deed(Act.WITHDRAW, node, turn.id, turn.text))
        return turn.id

    def _record(self, node: Node, text: str, **more) -> Record:
        return Record(id=next(self._ids), text=text, at=node.now(), **more)

    def _pick(self, node: Node, suits: Callable[[Record], bool] = bool) -> Record | None:
        """The older records more often, so that changes collide."""
        ids = sorted(node.store.database.column("SELECT id FROM records"))
        while ids:
            record = node.store.get(ids.pop(int(self._chance.random() ** 2 * len(ids))))
            if record.may_sync and WORD.search(record.text) and suits(record):
                return record
        return None
