"""What the user has said about who is who, by merging, splitting and renaming people.

It is kept in `meta`, and never syncs. It names references and turns rather than facts, so that it
still applies when the facts are made again.
"""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from pydantic import BaseModel, ConfigDict, TypeAdapter

from lapel.store.database import LISTED, Database
from lapel.store.keywords import KeywordTable
from lapel.store.listings import END, Listings
from lapel.types.inputs import NAME_MASK
from lapel.types.references import Reference, ReferenceKey

_KEY = "people"


class Choice(BaseModel):
    """One person, as the user has defined them. Two choices are never one person."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    references: tuple[Reference, ...] = ()
    """These mean the person wherever they are said."""
    name: str = ""
    private: bool = False
    """The gate would keep `name` on the hub."""
    shared: tuple[Reference, ...] = ()
    """These mean the person only in `places`."""
    places: tuple[str, ...] = ()
    """The ids of turns and conversations."""
    since: datetime | None = None
    """From this capture time on, a shared first name may mean any of its bearers."""

    @property
    def is_empty(self) -> bool:
        return not (self.references or self.places)


_CHOICES = TypeAdapter(list[Choice])


class PersonChoices:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Choice]:
        kept = self._database.value("SELECT value FROM meta WHERE key = ?", _KEY)
        return _CHOICES.validate_json(kept) if kept else []

    def replace(self, old: Iterable[Choice | None], new: Iterable[Choice]) -> None:
        """Call it in a transaction."""
        dropped = set(old)
        self._save([*(each for each in self.all() if each not in dropped), *new])

    def adopt(self, new: Choice) -> None:
        """Add a choice from elsewhere, unless one here has any of its references or places."""

        def claims(choice: Choice) -> set[object]:
            placed = {(each.key, id) for each in choice.shared for id in choice.places}
            return {*(each.key for each in choice.references), *placed}

        if not any(claims(new) & claims(each) for each in self.all()):
            self.replace((), [new])

    def mask(self, pattern: re.Pattern[str], mask: str) -> None:
        """Follow a mask that is put over the records' words."""

        def masked(references: Sequence[Reference]) -> tuple[Reference, ...]:
            new = [Reference(*(pattern.sub(mask, s) for s in each)) for each in references]
            # Private records keep the wearer's name. `drop_erased` takes what none of them has.
            return tuple(dict.fromkeys([*references, *new] if mask == NAME_MASK else new))

        before = self.all()
        after = [
            each.model_copy(
                update={
                    "name": pattern.sub(mask, each.name),
                    "references": masked(each.references),
                    "shared": masked(each.shared),
                }
            )
            for each in before
        ]
        if after != before:
            self._save(after)

    def drop_name(self, pattern: re.Pattern[str]) -> bool:
        """Take a forgotten name out of other people's: "Tom's wife". Returns whether any had it.

        A name that merely starts with it is a namesake's own.
        """

        def has_it(name: str) -> bool:
            owned = ("'", "’")
            return any(m.start() or name.startswith(owned, m.end()) for m in pattern.finditer(name))

        listed = {each.reference.key for each in Listings(self._database).references()}

        def without(references: Sequence[Reference]) -> tuple[Reference, ...]:
            gone = [e for e in references if e.key not in listed and has_it(e.role)]
            return tuple(each for each in references if each not in gone)

        before = self.all()
        after = [
            each.model_copy(
                update={
                    "name": "" if has_it(each.name) else each.name,
                    "references": without(each.references),
                    "shared": without(each.shared),
                }
            )
            for each in before
        ]
        if after != before:
            self._save(after)
        return after != before

    def make_private(self, pattern: re.Pattern[str]) -> bool:
        """Keep the chosen names that match on the hub. Returns whether there were any."""
        matching = [each for each in self.all() if pattern.search(each.name)]
        if matching:
            self.replace(matching, (each.model_copy(update={"private": True}) for each in matching))
        return bool(matching)

    def follow_id(self, old: str, new: str) -> None:
        for each in self.all():
            if old in each.places:
                places = tuple(new if id == old else id for id in each.places)
                self.replace([each], [each.model_copy(update={"places": places})])

    def existing(self, places: Sequence[str]) -> tuple[str, ...]:
        """Those of the turns and conversations that are stored."""
        found = {
            id
            for column in ("id", "conversation")
            if places
            for id in self._database.column(
                f"SELECT DISTINCT {column} FROM records WHERE {column} {LISTED}", json.dumps(places)
            )
        }
        return tuple(id for id in places if id in found)

    def keep_on_shorter_names(self) -> None:
        """Call it when the user has erased records, so that a choice outlives a surname or a role.

        It passes to the name that is left, unless someone else may be meant by that.
        """
        listed = [e.reference for e in Listings(self._database).references()] if self.all() else []
        keys = {each.key for each in listed}
        for choice in self.all():
            own = {each.key for each in choice.references}
            taken = {each.key for other in self.all() for each in other.references}
            others = {e.first_name for e in listed if e.key not in own and not e.is_first_name}
            left = [
                shorter
                for each in choice.references
                if each.name and each.key not in keys
                for shorter in dict.fromkeys((Reference(each.name), Reference(each.called)))
                if shorter.key in keys - taken
                and (shorter.is_full_name or shorter.first_name not in others)
            ]
            if left:
                references = (*choice.references, *left)
                self.replace([choice], [choice.model_copy(update={"references": references})])

    def drop_erased(self) -> None:
        """Drop the names and roles that no record has any more. It follows every erasure."""
        if not (before := self.all()):
            return
        listed = {each.reference.key for each in Listings(self._database).references()}
        after = [self._without_erased(each, listed) for each in before]
        if after != before:
            self._save(after)

    def _without_erased(self, choice: Choice, listed: set[ReferenceKey]) -> Choice:
        every = (*choice.references, *choice.shared)
        gone = [each for each in every if each.key not in listed and not self._is_said(each)]
        places = self.existing(choice.places)
        references = tuple(each for each in choice.references if each not in gone)
        shared = tuple(each for each in choice.shared if places and each not in gone)
        erased_names = {e.words for e in gone} - {e.words for e in (*references, *shared)}
        return choice.model_copy(
            update={
                "references": references,
                "name": "" if Reference(choice.name).words in erased_names else choice.name,
                "shared": shared,
                "places": places if shared else (),
            }
        )

    def _is_said(self, reference: Reference) -> bool:
        """Whether a turn has it, whose facts may be waiting to be made again."""
        keywords = KeywordTable(self._database)
        phrases = filter(None, (reference.name, reference.role.rpartition(" ")[2]))
        holders = [set(keywords.holders([each], END[0], 10_000).tolist()) for each in phrases]
        if holders and set.intersection(*holders):
            return True
        sql = "SELECT 1 FROM records WHERE speaker = ? LIMIT 1"
        return not all(reference) and bool(self._database.value(sql, "".join(reference)))

    def _save(self, choices: Iterable[Choice]) -> None:
        kept = [each for each in choices if not each.is_empty]
        self._database.run(
            "INSERT INTO meta (key, value) VALUES (?, ?) "
            "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
            *(_KEY, _CHOICES.dump_json(kept, exclude_defaults=True).decode()),
        )
