"""What the user has said about who is who, by merging, splitting and renaming people.

It is kept in `meta`, and `sync.people` exchanges it. It names references and turns rather than
facts, so that it still applies when the facts are made again.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from pydantic import BaseModel, ConfigDict, TypeAdapter

from lapel.store.database import LISTED, Database, is_hub
from lapel.store.keywords import KeywordTable
from lapel.store.listings import END, Listings
from lapel.types.inputs import NAME_MASK
from lapel.types.kinds import Kind
from lapel.types.references import Reference, ReferenceKey

_KEY, _REPLACED, _UNNAMED = "people", "people_replaced", "people_unnamed"
_LAST_COUNT = 10**8 - 1
_SYNCED = f"JOIN synced USING (id) WHERE NOT private AND +kind {LISTED}"


class Choice(BaseModel):
    """One person, as the user has defined them. Two choices are never one person."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str = ""
    """A count and a random part. It sorts after the ids of all choices that its maker knew."""
    references: tuple[Reference, ...] = ()
    """These mean the person wherever they are said."""
    name: str = ""
    private: bool = False
    """The gate would keep `name` on the hub."""
    named_elsewhere: bool = False
    """`name` came by sync, so it was not taken from a private record here."""
    shared: tuple[Reference, ...] = ()
    """These mean the person only in `places`."""
    places: tuple[str, ...] = ()
    """The ids of turns and conversations."""
    since: datetime | None = None
    """From this capture time on, a shared first name may mean any of its bearers."""

    @property
    def is_empty(self) -> bool:
        return not (self.references or self.places)

    @property
    def claims(self) -> set[object]:
        """Its references, and each shared one with each of its places."""
        placed = {(each.key, id) for each in self.shared for id in self.places}
        return {*(each.key for each in self.references), *placed}

    def within(self, keys: Collection[ReferenceKey], places: tuple[str, ...]) -> "Choice":
        """With only these references and places. A name goes with the references that spell it."""
        references = tuple(each for each in self.references if each.key in keys)
        shared = tuple(each for each in self.shared if places and each.key in keys)
        gone = {each.words for each in (*self.references, *self.shared) if each.key not in keys}
        gone -= {each.words for each in (*references, *shared)}
        return self.model_copy(
            update={
                "references": references,
                "name": "" if Reference(self.name).words in gone else self.name,
                "shared": shared,
                "places": places if shared else (),
            }
        )


def reissued_id(id: str) -> str:
    """Another id for the same choice, which every replica would give it."""
    return f"{id[:8]}-{hashlib.sha256(id.encode()).hexdigest()[:16]}"


def _with_an_id(choice: Choice) -> Choice:
    """One that was stored without an id sorts before all others."""
    if choice.id:
        return choice
    return choice.model_copy(update={"id": reissued_id(f"{0:08}{choice.model_dump_json()}")})


_CHOICES = TypeAdapter(list[Choice])


class PersonChoices:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Choice]:
        return list(map(_with_an_id, _CHOICES.validate_json(self._read(_KEY))))

    def revise(self, old: Iterable[Choice | None], new: Sequence[Choice]) -> list[Choice]:
        """Like `replace`, for what the user does: other replicas follow. Returns `new` with ids."""
        dropped = [each for each in old if each]
        count = max((int(each.id[:8]) for each in self.all()), default=0)
        # Those of one correction sort together, so that they win or lose a conflict as one.
        stem = f"{min(count + 1, _LAST_COUNT):08}-{secrets.token_hex(7)}"
        foreign = {each.name for each in dropped if each.named_elsewhere}
        made = [
            e.model_copy(update={"id": f"{stem}{at:02x}", "named_elsewhere": e.name in foreign})
            for at, e in enumerate(new)
        ]
        self.note_replaced(each.id for each in dropped)
        self.replace(dropped, made)
        return made

    def replace(self, old: Iterable[Choice | None], new: Iterable[Choice]) -> None:
        """Call it in a transaction."""
        dropped = set(old)
        self._save([*(each for each in self.all() if each not in dropped), *new])

    def adopt(self, new: Choice) -> None:
        """Add a choice from elsewhere, unless one here has any of its references or places."""
        if not any(new.claims & each.claims for each in self.all()):
            self.revise((), [new])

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
            self.note_unnamed(each.id for each in before if has_it(each.name))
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

    def synced_places(self, places: Sequence[str], kinds: Iterable[Kind]) -> tuple[str, ...]:
        """On a hub: those of them that have gone to the cloud, in records of these kinds."""
        sql = "SELECT 1 FROM records {} AND {} = ? LIMIT 1"
        queries = [sql.format(_SYNCED, column) for column in ("id", "conversation")]
        listed = json.dumps([*kinds])
        return tuple(
            id for id in places if any(self._database.rows(q, listed, id) for q in queries)
        )

    def synced_references(
        self, references: Collection[Reference], kinds: Iterable[Kind]
    ) -> set[Reference]:
        """Likewise for references."""
        sql = (
            f"SELECT 1 FROM listings CROSS JOIN records USING (n) {_SYNCED} "
            "AND (listing, heading, entry) = (?, ?, ?) LIMIT 1"
        )
        listed = json.dumps([*kinds])
        return {
            each.reference
            for each in Listings(self._database).references()
            if each.reference in references and self._database.rows(sql, listed, *each.place)
        }

    def replaced(self) -> set[str]:
        """The ids of the choices that no longer hold."""
        return set(json.loads(self._read(_REPLACED)))

    def note_replaced(self, ids: Iterable[str]) -> None:
        self._add_ids(_REPLACED, ids)

    def unnamed(self) -> set[str]:
        """The ids of the choices whose name no other replica may keep."""
        return set(json.loads(self._read(_UNNAMED)))

    def note_unnamed(self, ids: Iterable[str]) -> None:
        self._add_ids(_UNNAMED, ids)

    def withhold_names(self, ids: Collection[str]) -> None:
        """After a restore. A hub keeps these choices' names to itself, and a replica drops them."""
        change = {"private": True} if is_hub(self._database) else {"name": ""}
        if old := [each for each in self.all() if each.id in ids]:
            self.replace(old, [each.model_copy(update=change) for each in old])
        self.note_unnamed(ids)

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
        left = {each.key for each in every if each.key in listed or self._is_said(each)}
        return choice.within(left, self.existing(choice.places))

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
        """The latest first, so that every replica reads them in one order."""
        kept = sorted((e for e in choices if not e.is_empty), key=lambda e: e.id, reverse=True)
        self._write(_KEY, _CHOICES.dump_json(kept, exclude_defaults=True).decode())

    def _add_ids(self, key: str, ids: Iterable[str]) -> None:
        known = set(json.loads(self._read(key)))
        if new := set(ids) - known:
            self._write(key, json.dumps(sorted(known | new)))

    def _read(self, key: str) -> str:
        return str(self._database.value("SELECT value FROM meta WHERE key = ?", key) or "[]")

    def _write(self, key: str, value: str) -> None:
        self._database.run(
            "INSERT INTO meta (key, value) VALUES (?, ?) "
            "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
            *(key, value),
        )
