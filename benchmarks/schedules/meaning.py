"""Mutes, and the user's choices about people: what the wearer does, and what must then hold.

It has a random generator of its own, so a schedule without these acts is otherwise the same.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count

import numpy as np

from benchmarks.schedules.ledger import require
from benchmarks.schedules.nodes import NOON, Node
from lapel import InputError
from lapel.privacy.audiences import CLOUD
from lapel.privacy.redaction import Redactor
from lapel.store.intervals import IntervalKind
from lapel.store.people import Directory
from lapel.sync.mutes import all_mutes, lift_range, mute_range
from lapel.sync.people import cloud_offer
from lapel.types.kinds import EntityType, Fact, Kind
from lapel.types.records import Author, Record
from lapel.write import people

ACTS = {"mute": 2, "unmute": 2, "meet": 3, "meet in private": 1, "lose touch": 1}
ACTS |= {"merge people": 3, "split people": 4, "rename": 2, "rename in private": 1}
_OFTEN = 0.6
_HOUR, _HOURS = timedelta(hours=1), 8
_PRIVATE = "Quixote"
"""Starts each name that must stay on its hub."""


@dataclass(slots=True)
class _Muted:
    hours: set[int]
    lifted: set[int] = field(default_factory=set)
    """Those that a replica cancelled when it had heard of this mute."""


class Meaning:
    """Each act returns what it did, or None if there was nothing to do it to."""

    def __init__(self, seed: int) -> None:
        self._chance = random.Random(f"meaning {seed}")
        self._often = self._chance.choice([0, _OFTEN, _OFTEN])
        self._numbers = count(1)
        self._mutes: dict[str, _Muted] = {}

    def next_act(self, nodes: Sequence[Node]) -> tuple[str, Node] | None:
        if self._chance.random() >= self._often:
            return None
        (name,) = self._chance.choices([*ACTS], [*ACTS.values()])
        return name, self._chance.choice(nodes)

    def act(self, name: str, node: Node) -> str | None:
        try:
            with node.store.transaction():
                return getattr(self, "_" + name.replace(" ", "_"))(node)
        except InputError:  # such as a split of someone who has one name
            return None

    def check_sent(self, hub: Node, plain: bytes) -> None:
        require(_PRIVATE.encode() not in plain, "a private name left", f"from {hub}")

    def audit(self, cloud: Node, hubs: Sequence[Node]) -> None:
        for view in _muted_hours, _people:
            for hub in hubs:
                ours, theirs = view(hub), view(cloud)
                require(ours == theirs, "meanings differ", f"{hub} has {ours}, the cloud {theirs}")
        muted, known = _muted_hours(cloud), {each.id for each in _entries(cloud)}
        was_restored = any(each.was_restored for each in (cloud, *hubs))
        mutes = [each for id, each in self._mutes.items() if id in known or not was_restored]
        due = {hour for each in mutes for hour in each.hours - each.lifted}
        require(due <= muted, "a mute was lost", f"hours {due - muted}")
        require(was_restored or muted == due, "a cancellation was lost", f"hours {muted - due}")
        said = {each.reference for each in cloud.store.listings.references()}
        kept = {r for each in cloud.store.person_choices.all() for r in each.references}
        require(kept <= said, "an erased name remains", f"{kept - said}")

    def _mute(self, node: Node) -> str:
        hours, before = self._hours(), _entries(node)
        mute_range(node.store, NOON + hours.start * _HOUR, NOON + hours.stop * _HOUR)
        (new,) = _entries(node) - before
        self._mutes[new.id] = _Muted({*hours})
        return f"hours {[*hours]}"

    def _unmute(self, node: Node) -> str:
        hours = self._hours()
        for each in _entries(node):
            self._mutes[each.id].lifted.update(hours)
        lift_range(node.store, NOON + hours.start * _HOUR, NOON + hours.stop * _HOUR)
        return f"hours {[*hours]}"

    def _meet(self, node: Node, start: str = "Al") -> str:
        name = self._name(start)
        fields = Fact(name, "likes", "tea", subject_type=EntityType.PERSON)
        fact = Record(
            id=f"s{next(self._numbers):03}",
            kind=Kind.SEMANTIC,
            text=f"{name} likes tea",
            fields=fields,
            at=NOON,
            private=start == _PRIVATE,
            author=Author.USER,
        )
        node.store.put(fact, vector=np.ones(8, dtype=np.float32))
        return name

    def _meet_in_private(self, node: Node) -> str | None:
        return self._meet(node, _PRIVATE) if node.pairing else None

    def _lose_touch(self, node: Node) -> str | None:
        sql = "SELECT id FROM records WHERE id GLOB 's*' AND NOT private ORDER BY id"
        if not (ids := node.store.database.column(sql)):
            return None
        Redactor(node.store).erase(id := self._chance.choice(ids))
        return id

    def _merge_people(self, node: Node) -> str | None:
        names = self._some(node, 2)
        return names and f"{names} {people.merge(node.store, names).id}"

    def _split_people(self, node: Node) -> str | None:
        names = self._some(node, 1)
        return names and f"{names} {people.split_names(node.store, names[0], names, None).id}"

    def _rename(self, node: Node, start: str = "Bo") -> str | None:
        names, new = self._some(node, 1), people.ChosenName(self._name(start), start == _PRIVATE)
        return names and f"{names} to {new.text} {people.rename(node.store, names[0], new).id}"

    def _rename_in_private(self, node: Node) -> str | None:
        return self._rename(node, _PRIVATE) if node.pairing else None

    def _hours(self) -> range:
        return range(*sorted(self._chance.sample(range(_HOURS + 1), 2)))

    def _name(self, start: str) -> str:
        return start + "".join(chr(ord("a") + int(digit)) for digit in f"{next(self._numbers):03}")

    def _some(self, node: Node, many: int) -> list[str] | None:
        everybody = Directory.of(node.store).everybody()
        names = sorted({each.name for person in everybody for each in person.references})
        return self._chance.sample(names, many) if len(names) >= many else None


def cloud_state(cloud: Node) -> object:
    """While it changes, the replicas have not settled."""
    return _entries(cloud), cloud_offer(cloud.store)


def _entries(node: Node) -> set:
    with node.store.transaction():
        return all_mutes(node.store)


def _muted_hours(node: Node) -> set[int]:
    return {
        hour
        for each in node.store.intervals.within(IntervalKind.MUTED)
        for hour in range((each.since - NOON) // _HOUR, (each.until - NOON) // _HOUR)
    }


def _people(node: Node) -> list[tuple[str, list[str]]]:
    node.store.scrub()
    directory = Directory.of(CLOUD.view(node.store))
    return sorted((each.name, sorted(directory.names(each))) for each in directory.everybody())
