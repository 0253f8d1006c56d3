"""Which changes a copy of a record has seen. The ancestry syncs with the record.

Each change has a revision id, `generation-random`. A counter would not do: a restored or cloned
store reaches the same count by other changes. A copy names all the revisions before its own, not
only its parent, since several changes may go in one message and any message may be lost.
"""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from lapel.store.database import LISTED, Database

FIRST = "1-0"
"""The revision with which every record is created. A record that is still at it has no row."""
REMEMBERED = 256
"""How many revisions a copy names, and how many edits. An older one passes for a concurrent one."""
_TICK = "t"
"""Begins the random part of a revision that only ticks off a to-do, or opens it again."""


@dataclass(frozen=True, slots=True)
class Ancestry:
    revisions: tuple[str, ...] = (FIRST,)
    """The copy's own, then those that it follows from, then those that lost to it."""
    edits: tuple[str, ...] = ()
    """The revisions that the user made, in the same order. They outlast a model's many changes."""

    @property
    def head(self) -> str:
        return self.revisions[0]

    @property
    def generation(self) -> int:
        return int(self.head.partition("-")[0])

    def has_seen(self, revision: str) -> bool:
        return revision == FIRST or revision in self.revisions or revision in self.edits

    def has_an_edit_unknown_to(self, other: Self) -> bool:
        return bool(self.edits) and not other.has_seen(self.edits[0])

    def has_a_tick_unknown_to(self, other: Self) -> bool:
        return any(_is_tick(each) for each in self.edits if not other.has_seen(each))

    def has_a_rewrite_unknown_to(self, other: Self) -> bool:
        """Any edit by the user but a tick."""
        return any(not _is_tick(each) for each in self.edits if not other.has_seen(each))

    def next(self, *, by_user: bool, is_tick: bool = False) -> "Ancestry":
        random = secrets.token_hex(6)
        new = f"{self.generation + 1}-{_TICK + random[1:] if is_tick else random}"
        return Ancestry((new,), (new,) if by_user else ()).over(self)

    def over(self, earlier: "Ancestry") -> "Ancestry":
        """This copy's ancestry, once it has taken the place of another."""
        revisions = (self.head, *(r for r in (*self.revisions, *earlier.revisions) if r != FIRST))
        return Ancestry(_newest(revisions), _newest((*self.edits, *earlier.edits)))


class Ancestries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, id: str) -> Ancestry:
        return self.of_all([id])[id]

    def of_all(self, ids: Iterable[str]) -> Mapping[str, Ancestry]:
        found = dict.fromkeys(ids, Ancestry())
        sql = f"SELECT id, revisions, edits FROM records JOIN ancestry USING (n) WHERE id {LISTED}"
        for id, revisions, edits in self._database.rows(sql, json.dumps([*found])):
            found[id] = Ancestry(tuple(revisions.split()), tuple(edits.split()))
        return found

    def advance(self, id: str, *, by_user: bool = False, is_tick: bool = False) -> None:
        """Give a change that was made on this replica its revision."""
        self.set(id, self.of(id).next(by_user=by_user, is_tick=is_tick))

    def set(self, id: str, ancestry: Ancestry) -> None:
        self._database.run(
            "INSERT INTO ancestry (n, revisions, edits) "
            "SELECT n, CAST(? AS TEXT), CAST(? AS TEXT) FROM records WHERE id = ? "
            "ON CONFLICT (n) DO UPDATE SET revisions = excluded.revisions, edits = excluded.edits",
            *(" ".join(ancestry.revisions), " ".join(ancestry.edits), id),
        )


def _is_tick(revision: str) -> bool:
    return revision.partition("-")[2].startswith(_TICK)


def _newest(revisions: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(revisions))[:REMEMBERED]
