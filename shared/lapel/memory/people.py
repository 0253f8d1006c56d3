"""`memory.people`: who is known, and the user's corrections of who is who."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from lapel.errors import InputError
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.privacy.gate import Gate
from lapel.recall.filters import checked_ids
from lapel.store import Selection, Store
from lapel.store.lazy_directory import LazyDirectory
from lapel.store.listings import END
from lapel.store.people import Directory, Identity
from lapel.store.people import Person as Person
from lapel.store.person_choices import Choice
from lapel.store.public import public_view
from lapel.types.records import Record
from lapel.types.references import owners_of, speaker_reference
from lapel.write import people


@dataclass(frozen=True, slots=True)
class Speaker:
    """The person whom a speaker's name means."""

    person: Person
    chosen_name: str
    """The name that the user gave them, if it is theirs alone and a turn that syncs may hold it."""


class People:
    """A person is given by an id, a name, a role such as "my sister", or "my sister Ana".

    Words that fit several people raise `InputError`, with their ids.
    """

    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._gate = gate

    def all(self) -> list[Person]:
        """By name, without the wearer."""
        directory = Directory.of(self._store)
        return [directory.person(each) for each in directory.everybody()]

    def get(self, who: str) -> Person:
        """A shared name gives the entry of its unsettled mentions, if there are any."""
        directory = Directory.of(self._store)
        return directory.person(directory.find(_checked(who), stand_in=True))

    def matching(self, who: str) -> list[Person]:
        """All who go by these words."""
        directory = LazyDirectory(self._store, asked=[who := _checked(who)]).asked
        return [directory.person(each) for each in directory.matching(who)]

    def speakers(self, names: Iterable[str]) -> dict[str, Speaker]:
        """Who each of these speakers is. One who is nobody, or may be several, is left out."""
        if not (said := [name for name in names if speaker_reference(name)]):
            return {}
        directory = Directory.of(self._store)
        public = Directory.of(public_view(self._store)) if directory.shown_choices() else directory
        found = {}
        for name in said:
            if identity := _meant(directory, name):
                chosen = shown.chosen.name if (shown := _meant(public, name)) else ""
                is_theirs = _meant(directory, chosen) is identity
                found[name] = Speaker(directory.person(identity), chosen if is_theirs else "")
        return found

    def records(self, who: str, *, limit: int | None = None) -> list[Record]:
        """Their facts, retired ones too, their to-dos and their conversations, oldest first.

        With a `limit`, only those among the latest so many under their names.
        """
        directory = Directory.of(self._store)
        return directory.records(directory.find(_checked(who), stand_in=True), limit or END[0])

    def owning(self, commitments: Selection, owner: str) -> list[Record]:
        """Those of the commitments that `owner` is to do, under any of their names."""
        directory = Directory.of(self._store)
        if not (found := directory.matching(owner)):
            return self._store.select(replace(commitments, owner=owner))
        return [
            each
            for each in self._store.select(commitments)
            for meant in [list(filter(None, (directory.meant(r, each) for r in owners_of(each))))]
            if any(m in found or (m.could_be and {*m.could_be} <= {*found}) for m in meant)
        ]

    def merge(self, who: str, *others: str) -> Person:
        """Say that they are one person, who keeps the name of the first."""
        if not others:
            raise InputError("Name at least two people to merge")
        with self._store.transaction():
            return self._made(people.merge(self._store, [*map(_checked, (who, *others))]))

    def split(
        self,
        who: str,
        *names: str,
        records: str | Iterable[str] = (),
        to: str | None = None,
    ) -> Person:
        """Say that some of their names or roles, or else some `records`, are another person's.

        Returns that other. `to` is their name; records may also go to someone who is known.
        """
        who, ids = _checked(who), checked_ids(records)
        if bool(names) == bool(ids):
            raise InputError("Give the other person's names or roles, or else their memories' ids")
        if ids and to is None:
            raise InputError("Say whose memories those are: give the other person's name")
        is_known = to is not None and ids and self.matching(to)
        with self._gate.lock:
            name = None
            if to is not None:
                name = people.ChosenName(to, False) if is_known else self._screened(to)
            with self._store.transaction():
                if name and ids:
                    return self._made(people.split_records(self._store, who, ids, name))
                return self._made(
                    people.split_names(self._store, who, [*map(_checked, names)], name)
                )

    def rename(self, who: str, name: str) -> Person:
        """Their other names still mean them, and what was said stays as it was said."""
        with self._gate.lock:
            chosen = self._screened(name)
            with self._store.transaction():
                return self._made(people.rename(self._store, _checked(who), chosen))

    def _screened(self, name: str) -> people.ChosenName:
        return people.screened_name(self._store, self._gate, name)

    def _made(self, choice: Choice) -> Person:
        directory = Directory.of(self._store)
        return directory.person(next(e for e in directory.everybody() if e.choice == choice))


def _meant(directory: Directory, speaker: str) -> Identity | None:
    reference = speaker_reference(speaker)
    found = directory.candidates(reference) if reference else []
    return found[0] if len(found) == 1 else None


def _checked(who: str) -> str:
    return checked_text(who, "name", MAX_NAME_LENGTH).strip()
