"""Sets of time intervals. Those of one kind, source and reason merge when they touch."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from lapel.store.database import Database, is_hub
from lapel.store.rows import EPOCH, micros, moment

FOREVER = datetime(9000, 1, 1, tzinfo=UTC)
RANGE = "range"
"""The `source` of a muted interval that was given as a start and an end."""
_OVERLAPS = "kind = ? AND until > ? AND since < ?"


class IntervalKind(StrEnum):
    MUTED = "muted"
    FORGOTTEN = "forgotten"
    MISSED = "missed"
    """A gap: a device should have been capturing, and nothing of it reached the hub."""
    DELIVERED = "delivered"
    """The hub has had this device's audio of that time, and takes no second copy."""


@dataclass(frozen=True, slots=True)
class Interval:
    since: datetime
    until: datetime
    source: str = ""
    reason: str = ""

    @property
    def seconds(self) -> float:
        return self.until.timestamp() - self.since.timestamp()


class Intervals:
    """The table is called `stretches`."""

    def __init__(self, database: Database, on_excluded: Callable[[Interval], None]) -> None:
        """`on_excluded` is told of each time that is muted or forgotten, in its transaction."""
        self._database = database
        self._on_excluded = on_excluded

    @property
    def kept(self) -> bool:
        """False on a replica, which captures nothing, and has only gaps and muted times."""
        return is_hub(self._database)

    def within(
        self,
        kind: IntervalKind,
        since: datetime = EPOCH,
        until: datetime = FOREVER,
        source: str | None = None,
    ) -> list[Interval]:
        """Those that overlap a time, whole and in order."""
        sources = [] if source is None else [source]
        rows = self._database.rows(
            f"SELECT since, until, source, reason FROM stretches WHERE {_OVERLAPS} "
            f"{'AND source = ?' * len(sources)} ORDER BY since",
            *(kind, micros(since), micros(until), *sources),
        )
        return [Interval(moment(start), moment(end), *rest) for start, end, *rest in rows]

    def summary(self, *kinds: IntervalKind) -> object:
        """A cheap checksum that changes when the intervals of these kinds do."""
        sql = "SELECT count(*), sum(since % 1000003), sum(until % 1000003) FROM stretches"
        return [self._database.rows(f"{sql} WHERE kind = ?", kind) for kind in kinds]

    def last(self, kind: IntervalKind, source: str) -> datetime | None:
        """Where the latest one ends."""
        sql = "SELECT max(until) FROM stretches WHERE kind = ? AND source = ?"
        end = self._database.value(sql, kind, source)
        return None if end is None else moment(end)

    def add(self, kind: IntervalKind, new: Interval) -> None:
        since, until = micros(new.since), micros(new.until)
        if since >= until:
            return
        with self._database.transaction():
            for start, end in self._database.rows(
                f"DELETE FROM stretches WHERE {_OVERLAPS} AND source = ? AND reason = ? "
                "RETURNING since, until",
                *(kind, since - 1, until + 1, new.source, new.reason),
            ):
                since, until = min(since, start), max(until, end)
            self._insert(kind, new.source, since, until, new.reason)
            if kind in (IntervalKind.MUTED, IntervalKind.FORGOTTEN):
                self._on_excluded(new)

    def remove(self, kind: IntervalKind, cut: Interval) -> None:
        """Cut a range out of the intervals of one source, keeping what lies on either side."""
        since, until = micros(cut.since), micros(cut.until)
        with self._database.transaction():
            for start, end, reason in self._database.rows(
                f"DELETE FROM stretches WHERE {_OVERLAPS} AND source = ? "
                "RETURNING since, until, reason",
                *(kind, since, until, cut.source),
            ):
                for before, after in ((start, since), (until, end)):
                    if before < after:
                        self._insert(kind, cut.source, before, after, reason)

    def discard(self, kind: IntervalKind, interval: Interval) -> None:
        """Delete exactly one interval, as `within` returned it."""
        sql = "DELETE FROM stretches WHERE (kind, source, until, since) = (?, ?, ?, ?)"
        self._database.run(
            sql, kind, interval.source, micros(interval.until), micros(interval.since)
        )

    def _insert(self, *row: object) -> None:
        self._database.run(
            "INSERT INTO stretches (kind, source, since, until, reason) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            *row,
        )
