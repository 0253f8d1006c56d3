"""`memory.timeline`: the wearer's records by time, and by the conversation that they are in."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from lapel.store.rows import micros, moment
from lapel.store.selection import Selection
from lapel.store.store import Store
from lapel.types.inputs import ME
from lapel.types.kinds import EventType, Kind
from lapel.types.records import WEARER_SCOPE, Record

_EPISODES = (
    f"FROM records WHERE kind = '{Kind.EPISODIC}' AND scope = '{WEARER_SCOPE}' "
    f"AND event_type != '{EventType.EVENT}'"
)
_BETWEEN = f"{_EPISODES} AND at >= ? AND at < ?"
_NEIGHBOURS = " UNION ALL ".join(
    f"SELECT at, utc_offset FROM (SELECT at, utc_offset {_BETWEEN} ORDER BY at {order} LIMIT 1) "
    f"AS {name}"
    for name, order in (("earlier", "DESC"), ("later", "ASC"))
)


class Timeline:
    """Each answer but `notes` takes a few steps down an index, however full the days are."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def revision(self) -> int | None:
        """A number that changes with each write, a private one or an erasure too."""
        # Each write moves a sketch to the end of its table.
        last: int | None = self._database.value("SELECT max(seq) FROM sketches")
        return last

    def nearest_time(self, at: datetime, within: timedelta) -> datetime | None:
        """The capture time of the nearest episode, with the offset that it was captured at."""
        rows = self._database.rows(_NEIGHBOURS, *map(micros, (at - within, at, at, at + within)))
        return moment(*min(rows, key=lambda row: abs(row[0] - micros(at)))) if rows else None

    def last_before(self, edge: datetime) -> Record | None:
        return self._first(f"{_EPISODES} AND at < ? ORDER BY at DESC", micros(edge))

    def first_from(self, edge: datetime) -> Record | None:
        return self._first(f"{_EPISODES} AND at >= ? ORDER BY at", micros(edge))

    def any_between(self, edges: Sequence[datetime]) -> list[bool]:
        """Whether there is an episode, for each interval from one edge to the next."""
        sql = "SELECT " + ", ".join([f"EXISTS (SELECT 1 {_BETWEEN})"] * (len(edges) - 1))
        (found,) = self._database.rows(sql, *(micros(e) for pair in pairwise(edges) for e in pair))
        return list(map(bool, found))

    def count(self, selection: Selection, most: int) -> int:
        """How many records are selected, counting no further than `most`."""
        condition, parameters = selection.sql()
        sql = f"SELECT count(*) FROM (SELECT 1 FROM records WHERE {condition} LIMIT ?) AS counted"
        return int(self._database.value(sql, *parameters, most))

    def notes(self, since: datetime, until: datetime, most: int) -> list[Record]:
        """The latest of the wearer's turns that are in no talk with others, oldest first."""
        return self._store.where(
            "n IN (SELECT n FROM records AS turn WHERE event_type = ? "
            "AND at >= ? AND at < ? AND +speaker = ? AND +scope = ? AND NOT EXISTS (SELECT 1 "
            "FROM records WHERE conversation = turn.conversation AND (+event_type = ? "
            "OR (+event_type = ? AND +speaker != ?))) ORDER BY at DESC LIMIT ?)",
            *(EventType.UTTERANCE, micros(since), micros(until), ME, WEARER_SCOPE),
            *(EventType.CONVERSATION, EventType.UTTERANCE, ME, most),
        )

    def position(self, record: Record) -> tuple[int, ...]:
        """Its time and row number, of which a page's cursor is made."""
        (position,) = self._database.rows("SELECT at, n FROM records WHERE id = ?", record.id)
        return position

    def cursor_above(self, selection: Selection, position: tuple[int, ...], by: int) -> str:
        """The cursor `by` records later than `position`, or "" if the selection ends first."""
        condition, parameters = selection.sql()
        rows = self._database.rows(
            f"SELECT at, n FROM records WHERE {condition} AND (at, n) > (?, ?) "
            "ORDER BY at, n LIMIT 1 OFFSET ?",
            *(*parameters, *position, by - 1),
        )
        return "".join(f"{at}_{n}" for at, n in rows)

    def summary_of(self, record: Record) -> Record | None:
        """The summary of the conversation that the record is in."""
        # A summary is dated as its first turn, so the walk ends early.
        return self._first(
            "FROM records WHERE conversation = ? AND scope = ? AND +event_type = ? ORDER BY at",
            *(record.conversation, record.scope, EventType.CONVERSATION),
        )

    def outcomes_of(self, record: Record, event_type: EventType) -> list[Record]:
        """The decisions or the commitments of the conversation that the record is in."""
        condition = "conversation = ? AND +scope = ? AND +event_type = ? AND valid_until IS NULL"
        return self._store.where(condition, record.conversation, record.scope, event_type)

    def parts_of(self, summary: Record, start: int, limit: int) -> list[Record]:
        """The turns or passages that a summary stands for."""
        return self._store.where(
            "n IN (SELECT n FROM records AS part WHERE conversation = ? AND scope = ? "
            "AND +kind = ? AND coalesce(event_type, '') IN ('', ?) "
            "AND NOT EXISTS (SELECT 1 FROM sources WHERE sources.n = part.n) "
            "ORDER BY at, n LIMIT ? OFFSET ?)",
            *(summary.conversation, summary.scope, summary.kind, EventType.UTTERANCE, limit, start),
        )

    def passages_beside(self, record: Record) -> tuple[Record | None, Record | None]:
        """The passages of its document before and after it, in the order of `parts_of`."""
        if record.kind is not Kind.RESOURCE or record.sources or not record.conversation:
            return None, None
        query = (
            "FROM records AS part WHERE conversation = ? AND scope = ? AND +kind = ? "
            "AND NOT EXISTS (SELECT 1 FROM sources WHERE sources.n = part.n) "
            "AND (at, n) {0} (?, ?) ORDER BY at {1}, n {1}"
        )
        given = record.conversation, record.scope, record.kind, *self.position(record)
        before = self._first(query.format("<", "DESC"), *given)
        return before, self._first(query.format(">", "ASC"), *given)

    def in_order(self, selection: Selection, start: int, limit: int) -> list[Record]:
        """The selected records, oldest first."""
        condition, parameters = selection.sql()
        chosen = f"SELECT n FROM records WHERE {condition} ORDER BY at, n LIMIT ? OFFSET ?"
        return self._store.where(f"n IN ({chosen})", *parameters, limit, start)

    def speakers(self, selection: Selection, turns: int) -> list[str]:
        """Who said the latest so many `turns` of a selection."""
        condition, parameters = replace(selection, event_type=EventType.UTTERANCE).sql()
        latest = f"SELECT speaker FROM records WHERE {condition} ORDER BY at DESC LIMIT ?"
        sql = f"SELECT DISTINCT speaker FROM ({latest}) AS latest ORDER BY speaker"
        return self._database.column(sql, *parameters, turns)

    def _first(self, query: str, *parameters: object) -> Record | None:
        return next(iter(self._store.where(f"n = (SELECT n {query} LIMIT 1)", *parameters)), None)
