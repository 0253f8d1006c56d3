"""A synthetic memory of any size, made from the records of real ones.

Each record splices the halves of two real texts, and mixes their vectors with some noise. It has
as many facts for each turn as the real memories do. Its vocabulary stays small, so every word's
list of records grows with the store, which is the hard case for keywords. It skips the gate and
the reasoner, and says nothing about recall.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from lapel import Kind, Memory, Record
from lapel.store import Store
from lapel.store.rows import COLUMNS, to_row
from lapel.store.sketches import signs, traits_of
from lapel.types.kinds import EventType
from lapel.types.records import Source
from lapel.types.vectors import Vector, quantise

START = datetime(2022, 1, 1, tzinfo=UTC)
SPAN = timedelta(days=730)
_CONVERSATION = 25  # turns
_COMMIT = 5000  # turns
_NOISE = 0.3


@dataclass(frozen=True, slots=True)
class Sample:
    turn: Record
    facts: list[Record]


class Filler:
    def __init__(self, memories: Iterable[Memory]) -> None:
        self._samples: list[Sample] = []
        self._vectors: dict[str, Vector] = {}
        for memory in memories:
            records, facts = memory.records(outdated=True), defaultdict(list)
            self._vectors |= memory.store.vectors.of(each.id for each in records)
            for fact in (each for each in records if each.kind is Kind.SEMANTIC):
                facts[fact.sources[0].id].append(fact)
            turns = (each for each in records if each.event_type is EventType.UTTERANCE)
            self._samples += (Sample(turn, facts[turn.id]) for turn in turns)

    def fill(self, memory: Memory, turns: int) -> None:
        """Goes on from where an earlier call stopped."""
        store = memory.store
        sql = "SELECT count(*) FROM records WHERE event_type = ?"
        done = store.database.value(sql, EventType.UTTERANCE)
        for first in range(done, turns, _COMMIT):
            random = np.random.default_rng(first)
            numbers = range(first, min(first + _COMMIT, turns))
            made = (each for number in numbers for each in self._made(number, turns, random))
            write_in_bulk(store, dict(enumerate(made, store.sketches.highest() + 1)))

    def _made(
        self, number: int, turns: int, random: np.random.Generator
    ) -> Iterator[tuple[Record, Vector]]:
        sample = self._samples[number % len(self._samples)]
        other = self._samples[random.integers(len(self._samples))]
        id, at = f"{number:014x}", START + SPAN * (number / turns)
        partners = [other.turn, *(other.facts or [other.turn]) * len(sample.facts)]
        for position, real in enumerate([sample.turn, *sample.facts]):
            partner = partners[position]
            text = f"{_halves(real.text)[0]} {_halves(partner.text)[1]}"
            vector = self._vectors[real.id] + self._vectors[partner.id] * random.uniform(0.3, 1)
            vector += _NOISE / len(vector) ** 0.5 * random.standard_normal(len(vector), np.float32)
            record = replace(
                real,
                id=f"{id}{position:02x}",
                text=text,
                at=at,
                conversation=f"{number // _CONVERSATION:016x}",
                sources=(Source(f"{id}00", 0, len(real.text) // 2),) if position else (),
                replaced_by=None,
            )
            yield record, vector / np.linalg.norm(vector)


def write_in_bulk(store: Store, made: dict[int, tuple[Record, Vector]]) -> None:
    """What `Store.put` writes, but a table at a time, which is several times quicker."""
    run_many, records = store.database.run_many, {n: pair[0] for n, pair in made.items()}
    with store.transaction():
        run_many(
            f"INSERT INTO records (n, {COLUMNS}) VALUES (?{', ?' * len(COLUMNS.split(','))})",
            ((n, *to_row(record)) for n, record in records.items()),
        )
        run_many(
            "INSERT INTO sources VALUES (?, 0, ?, ?, ?, ?)",
            ((n, s.id, s.start, s.end, s.role) for n, r in records.items() for s in r.sources),
        )
        run_many(
            "INSERT INTO vectors (n, vector) VALUES (?, ?)",
            ((n, quantise(vector)) for n, (_, vector) in made.items()),
        )
        run_many(
            "INSERT INTO sketches (n, traits, signs) VALUES (?, ?, ?)",
            ((n, traits_of(record), signs(vector)) for n, (record, vector) in made.items()),
        )
        run_many("INSERT INTO changes (id) VALUES (?)", ((each.id,) for each in records.values()))
        for n, record in records.items():
            store.mentions.replace(n, record)
            store.listings.replace(n, None, record)
        for n, record in records.items():
            store.keywords.replace(n, None, record)


def _halves(text: str) -> tuple[str, str]:
    words = text.split()
    return " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
