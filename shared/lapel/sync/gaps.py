"""Keeping the cloud's copy of a hub's gaps and muted times in step. They hold no memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lapel.store import Database
from lapel.store.database import Row
from lapel.store.intervals import IntervalKind
from lapel.sync.base import label
from lapel.sync.messages import MAX_CHANGES, Silence, Silences

_ROW = "kind, source, since, until, reason"
_OURS = (
    f"SELECT {_ROW} FROM stretches WHERE kind IN ('{IntervalKind.MISSED}', '{IntervalKind.MUTED}')"
)
_TOLD = f"SELECT {_ROW} FROM told_stretches"


@dataclass(frozen=True, slots=True)
class Untold:
    """On the hub: how its silences differ from what the cloud has acknowledged."""

    afresh: bool
    removed: list[Row]
    added: list[Row]

    @classmethod
    def of(cls, database: Database, *, every: bool = False) -> "Untold":
        """A batch's worth, unless `every`."""
        limit = -1 if every else MAX_CHANGES
        removed = database.rows(f"{_TOLD} EXCEPT {_OURS} LIMIT ?", limit)
        added = database.rows(f"{_OURS} EXCEPT {_TOLD} WHERE acknowledged LIMIT ?", limit)
        afresh = not database.value(f"{_TOLD} WHERE acknowledged LIMIT 1")
        # A removal in a later batch could take a new one with the same ends along.
        return cls(afresh, removed, [] if len(removed) == limit else added)

    @property
    def is_all(self) -> bool:
        return max(len(self.removed), len(self.added)) < MAX_CHANGES

    def message(self, masked: Callable[[str], str]) -> Silences:
        def sent(rows: Iterable[Row]) -> tuple[Silence, ...]:
            return tuple(
                Silence(
                    kind=IntervalKind.MISSED if kind == IntervalKind.MISSED else IntervalKind.MUTED,
                    source=label(masked(source)) if kind == IntervalKind.MISSED else "",
                    since=since,
                    until=until,
                    reason=label(masked(reason)),
                )
                for kind, source, since, until, reason in rows
            )

        return Silences(afresh=self.afresh, removed=sent(self.removed), added=sent(self.added))

    def sent(self, database: Database) -> None:
        """Until the reply comes, the cloud may or may not have each."""
        self._note(database, [*self.removed, *self.added], acknowledged=False)

    def acknowledged(self, database: Database) -> None:
        sql = f"DELETE FROM told_stretches WHERE ({_ROW}) = (?, ?, ?, ?, ?)"
        database.run_many(sql, self.removed)
        self._note(database, self.added, acknowledged=True)

    def _note(self, database: Database, rows: Iterable[Row], *, acknowledged: bool) -> None:
        sql = f"INSERT OR REPLACE INTO told_stretches ({_ROW}, acknowledged)"
        database.run_many(f"{sql} VALUES (?, ?, ?, ?, ?, {acknowledged:d})", rows)


def tell_afresh(database: Database) -> None:
    database.run("DELETE FROM told_stretches")


def keep_silences(database: Database, hub: str, silences: Silences) -> None:
    """In the cloud."""

    def key(each: Silence) -> Row:
        return str(each.kind), each.source, each.until, each.since, hub

    if silences.afresh:
        database.run("DELETE FROM stretches WHERE hub = ?", hub)
    database.run_many(
        "DELETE FROM stretches WHERE kind = ? AND source = ? AND until = ? AND since = ? "
        "AND hub = ?",
        map(key, silences.removed),
    )
    database.run_many(
        "INSERT INTO stretches (kind, source, until, since, hub, reason) "
        "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        ((*key(each), each.reason) for each in silences.added),
    )
