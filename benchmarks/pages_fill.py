"""A synthetic life of any size, always over the same days, for the dashboard's pages.

It is made of scenes of twenty records, so ten times the records are ten times the people,
conversations, facts, commitments, sightings, how-tos, secrets and gaps, in all and on each day.
Only core and the outbox do not grow, as on a hub that syncs. `FRIEND` is in every fifth scene.
The vectors are random, and so it says nothing about recall.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import product

import numpy as np

from benchmarks.speed_fill import write_in_bulk
from lapel import Kind, Memory, Record
from lapel.models.embedder import load_embedder
from lapel.settings import ENGLISH_TEXT_MODEL
from lapel.store import Store
from lapel.store.intervals import Interval, IntervalKind
from lapel.sync import Outbox, Pairing, adopt
from lapel.types.inputs import ME, Origin
from lapel.types.kinds import (
    CoreFact,
    EntityType,
    Episode,
    EventType,
    Fact,
    Fields,
    Procedure,
    Resource,
    Secret,
    Sensitivity,
)
from lapel.types.records import Source

DAYS = 100
FRIEND = "Ana"
TOPICS = ["home", "work", "family", "food", "travel", "other"]

_SCENE = 20  # records
_TURNS = 11
_COMMIT = 250  # scenes
_IN_CORE = 300  # the scenes whose facts about fill a block; later ones are moved out of it
_WAITING = 200  # changes
_WORDS = ["".join(each) for each in product(*["bdfgklmnprst", "aeiou"] * 2)]
_PERSON, _PLACE = EntityType.PERSON, EntityType.PLACE


def fill(memory: Memory, records: int, until: datetime) -> None:
    store, scenes, random = memory.store, records // _SCENE, np.random.default_rng(0)
    step = timedelta(days=DAYS) / scenes
    width = len(load_embedder(ENGLISH_TEXT_MODEL).embed(FRIEND))
    for first in range(0, scenes, _COMMIT):
        made: list[Record] = []
        with store.transaction():
            for number in range(first, min(first + _COMMIT, scenes)):
                at = until - (scenes - number) * step
                made += _Scene(number, at, random).records()
                if number % 10 == 0:
                    gap = Interval(at + step / 2, at + step * 0.6, "pendant", "out of reach")
                    store.intervals.add(IntervalKind.MISSED, gap)
        vectors = random.standard_normal((len(made), width), np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        numbered = enumerate(zip(made, vectors, strict=True), store.sketches.highest() + 1)
        write_in_bulk(store, dict(numbered))
    _pair(store)


def _pair(store: Store) -> None:
    """As a hub stands whose cloud has all but its latest changes."""
    url, key = "https://cloud.example", bytes(32)
    adopt(store, Pairing(url=url, account="a", hub="b", password="", key=key, mqtt_port=1))
    last = store.sketches.highest() - _WAITING
    with store.transaction():
        sent = "SELECT id FROM records WHERE n <= ?"
        Outbox(store).known_to_cloud(store.database.column(f"{sent} AND NOT private", last))
        store.database.run(f"DELETE FROM changes WHERE id IN ({sent})", last)


class _Scene:
    def __init__(self, number: int, at: datetime, random: np.random.Generator) -> None:
        self._number, self._at, self._random = number, at, random
        self._name = FRIEND if number % 5 == 0 else _name(number // 2)
        self._count = 0

    def records(self) -> Iterator[Record]:
        speakers = [(ME, self._name)[n % 2] for n in range(_TURNS)]
        said = Episode(EventType.UTTERANCE)
        turns = [self._record(Kind.EPISODIC, self._words(), said, who=who) for who in speakers]
        yield from turns
        summary = Episode(EventType.CONVERSATION, self._words(4), (ME, self._name), turns[-1].at)
        yield self._record(Kind.EPISODIC, self._words(), summary, turns[0])
        yield from self._facts(turns)
        due, done = self._at.date() + timedelta(days=3), self._number % 10 > 0
        promise = Episode(EventType.COMMITMENT, due=due, done=done)
        yield self._record(Kind.EPISODIC, f"I will call {self._name}", promise, turns[4])
        seen = self._record(Kind.EPISODIC, self._words(), Episode(EventType.SIGHTING))
        yield seen
        yield self._record(Kind.RESOURCE, seen.text, Resource(self._words(3), "frame"), seen)
        steps = Procedure("how-to", self._words(4), (self._words(), self._words()))
        yield self._record(Kind.PROCEDURAL, steps.description, steps, turns[6])
        yield replace(self._private(turns[8]), private=True)

    def _facts(self, turns: list[Record]) -> Iterator[Record]:
        topic, place = TOPICS[self._number % len(TOPICS)], f"{_name(self._number)}ville"
        home = Fact(self._name, "lives_in", place, subject_type=_PERSON, object_type=_PLACE)
        text = f"{self._name} lives in {place}"
        current = self._record(Kind.SEMANTIC, text, replace(home, topic=topic), turns[3])
        yield current
        earlier = self._record(Kind.SEMANTIC, text, home, turns[1])
        yield replace(earlier, valid_until=current.at, replaced_by=current.id)
        knows = Fact(ME, "knows", self._name, subject_type=_PERSON, object_type=_PERSON)
        yield self._record(Kind.SEMANTIC, f"I know {self._name}", knows, turns[2])

    def _private(self, turn: Record) -> Record:
        if self._number % 2:
            secret = Secret("code", Sensitivity.HIGH, Origin.TYPED, verified=True)
            return self._record(Kind.VAULT, "door code", secret, turn)
        word = self._words(1)
        kind, fields = (Kind.CORE, CoreFact) if self._number < _IN_CORE else (Kind.SEMANTIC, Fact)
        allergy = fields(ME, "allergy", word, subject_type=_PERSON)
        return self._record(kind, f"I am allergic to {word}", allergy, turn)

    def _record(
        self, kind: Kind, text: str, fields: Fields, source: Record | None = None, who: str = ME
    ) -> Record:
        self._count += 1
        return Record(
            id=f"{self._number:014x}{self._count:02x}",
            kind=kind,
            text=text,
            fields=fields,
            at=source.at if source else self._at + timedelta(seconds=10 * self._count),
            speaker=who,
            conversation=f"{self._number:016x}",
            sources=(Source(source.id, 0, len(source.text)),) if source else (),
        )

    def _words(self, count: int = 10) -> str:
        """A few are common and most are rare, as in speech."""
        return " ".join(_WORDS[rank % len(_WORDS)] for rank in self._random.zipf(1.2, count))


def _name(number: int) -> str:
    return f"{_WORDS[number % len(_WORDS)]}{'nrs'[number // len(_WORDS) % 3]}".title()
