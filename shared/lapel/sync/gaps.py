"""Syncing a hub's gaps in capture and its muted times, which the wire calls silences.

They hold no memory.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lapel.store import Database, Store
from lapel.store.intervals import IntervalKind
from lapel.store.outbox import GapRow, OutboxTables
from lapel.sync.base import label
from lapel.sync.messages import MAX_CHANGES, Silence, Silences


@dataclass(frozen=True, slots=True)
class UnsentGaps:
    """On the hub: how its gaps and muted times differ from what the cloud has acknowledged."""

    afresh: bool
    removed: list[GapRow]
    added: list[GapRow]

    @classmethod
    def of(cls, database: Database, *, every: bool = False) -> "UnsentGaps":
        """A batch's worth, unless `every`."""
        outbox, limit = OutboxTables(database), -1 if every else MAX_CHANGES
        removed, added = outbox.removed_silences(limit), outbox.added_silences(limit)
        afresh = not outbox.has_acknowledged_silences()
        # Additions wait until all removals are sent. A later removal would also delete a new
        # interval with the same ends.
        return cls(afresh, removed, [] if len(removed) == limit else added)

    @property
    def is_all(self) -> bool:
        """Whether this batch has all the differences."""
        return max(len(self.removed), len(self.added)) < MAX_CHANGES

    def message(self, masked: Callable[[str], str]) -> Silences:
        def sent(rows: Iterable[GapRow]) -> tuple[Silence, ...]:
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

    def sent(self, store: Store) -> None:
        """Note them as sent but not acknowledged: the cloud may or may not have each."""
        store.outbox.note_told_silences([*self.removed, *self.added], acknowledged=False)

    def acknowledged(self, store: Store) -> None:
        store.outbox.drop_told_silences(self.removed)
        store.outbox.note_told_silences(self.added, acknowledged=True)


def store_gaps(store: Store, hub: str, silences: Silences) -> None:
    """In the cloud: apply the changes to a hub's gaps and muted times."""

    def row(each: Silence) -> GapRow:
        return str(each.kind), each.source, each.since, each.until, each.reason

    if silences.afresh:
        store.replica.clear_silences(hub)
    store.replica.drop_silences(hub, map(row, silences.removed))
    store.replica.add_silences(hub, map(row, silences.added))
