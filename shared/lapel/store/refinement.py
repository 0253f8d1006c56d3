"""The tables of the cloud's refinement: its tasks, which hub made each record, and the merges."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime

from lapel.store.database import Database
from lapel.store.jobs import Stage
from lapel.store.rows import micros
from lapel.store.store import Store
from lapel.types.kinds import EventType

_COLUMNS = "twin, roles, survivor, turn, redactions"


@dataclass(frozen=True, slots=True)
class LoggedChange:
    seq: int
    id: str
    hub: str
    """The one that made the change, or "" for the cloud."""
    kind: str | None
    """None if the record is gone."""
    event_type: str | None


@dataclass(frozen=True, slots=True)
class MergedPair:
    twin: str
    roles: str
    survivor: str
    turn: str
    redactions: int


class TaskRow:
    """A task's place in the change log, its last error and its lease."""

    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._name = name

    @property
    def seq(self) -> int:
        sql = "SELECT seq FROM refinement_tasks WHERE task = ?"
        return int(self._database.value(sql, self._name) or 0)

    @property
    def error(self) -> str | None:
        sql = "SELECT error FROM refinement_tasks WHERE task = ?"
        error: str | None = self._database.value(sql, self._name)
        return error

    @property
    def waiting(self) -> int:
        return int(self._database.value("SELECT count(*) FROM changes WHERE seq > ?", self.seq))

    def next_entries(self, limit: int) -> list[LoggedChange]:
        rows = self._database.rows(
            "SELECT seq, changes.id, origin, kind, event_type FROM changes "
            "LEFT JOIN records ON records.id = changes.id WHERE seq > ? ORDER BY seq LIMIT ?",
            *(self.seq, limit),
        )
        return [
            LoggedChange(seq, id, (origin or "").partition("/")[0], kind, event_type)
            for seq, id, origin, kind, event_type in rows
        ]

    def unread_turns(self) -> int:
        """How many turns are queued for the LLM, or lie further on in the log."""
        return int(
            self._database.value(
                "SELECT count(*) FROM records WHERE event_type = ? AND ("
                "n IN (SELECT n FROM jobs WHERE stage IN (?, ?)) "
                "OR id IN (SELECT id FROM changes WHERE seq > ?))",
                *(EventType.UTTERANCE, Stage.LLM, Stage.LLM_CONVERSATION, self.seq),
            )
        )

    def advance(self, seq: int) -> None:
        """Call it in the transaction that does the work."""
        self._set(seq=seq, error=None)

    def note_error(self, error: str | None) -> None:
        self._set(error=error)

    def is_held_by_another(self, holder: str, since: datetime, until: datetime) -> bool:
        """Whether another process has a lease on the task that ends between those times."""
        return bool(
            self._database.value(
                "SELECT 1 FROM refinement_tasks "
                "WHERE task = ? AND holder != ? AND held_until BETWEEN ? AND ?",
                *(self._name, holder, micros(since), micros(until)),
            )
        )

    def hold(self, holder: str, until: datetime) -> None:
        self._set(holder=holder, held_until=micros(until))

    def release(self, holder: str) -> None:
        sql = "UPDATE refinement_tasks SET held_until = 0 WHERE task = ? AND holder = ?"
        self._database.run(sql, self._name, holder)

    def _set(self, **values: int | str | None) -> None:
        updates = ", ".join(f"{column} = excluded.{column}" for column in values)
        self._database.run(
            f"INSERT INTO refinement_tasks (task, {', '.join(values)}) "
            f"VALUES (?{', ?' * len(values)}) ON CONFLICT (task) DO UPDATE SET {updates}",
            *(self._name, *values.values()),
        )


def some_makers(store: Store) -> set[str]:
    """Up to two of the hubs that have made records: enough to tell whether there are several."""
    ends = (store.database.value(f"SELECT {end}(hub) FROM makers") for end in ("min", "max"))
    return {hub for hub in ends if hub is not None}


def makers_of(store: Store, ids: Sequence[str]) -> dict[str, str]:
    return dict(store.database.rows(f"SELECT id, hub FROM makers WHERE id IN {_slots(ids)}", *ids))


def note_maker(store: Store, entry: LoggedChange) -> None:
    sql = "INSERT INTO makers (id, hub) SELECT id, ? FROM records WHERE id = ? "
    store.database.run(sql + "ON CONFLICT DO NOTHING", entry.hub, entry.id)
    if entry.hub:
        note_mixed(store, entry.id, unless=entry.hub)


def note_mixed(store: Store, id: str, unless: str = "") -> None:
    """Make a record its own maker, unless its maker is `unless`.

    No single hub has compared a record that several have changed with the rest, so it must differ
    in maker from all of them.
    """
    store.database.run("UPDATE makers SET hub = id WHERE id = ? AND hub != ?", id, unless)


def add_merge(store: Store, pair: MergedPair) -> None:
    """The survivor takes over the twin's own twins."""
    run = store.database.run
    drop_merge(store, pair.twin)
    run(f"INSERT INTO merges ({_COLUMNS}) VALUES (?, ?, ?, ?, ?)", *astuple(pair))
    moved = "UPDATE merges SET survivor = ?, turn = ?, redactions = ? WHERE survivor = ?"
    run(moved, pair.survivor, pair.turn, pair.redactions, pair.twin)


def drop_merge(store: Store, twin: str) -> None:
    store.database.run("DELETE FROM merges WHERE twin = ?", twin)


def merges_with(store: Store, ids: Sequence[str]) -> list[MergedPair]:
    sql = f"SELECT {_COLUMNS} FROM merges WHERE survivor IN {_slots(ids)} OR twin IN {_slots(ids)}"
    return [MergedPair(*row) for row in store.database.rows(sql, *ids, *ids)]


def merge_count(store: Store) -> int:
    return int(store.database.value("SELECT count(*) FROM merges"))


def is_withdrawn(store: Store, id: str) -> bool:
    return bool(store.database.value("SELECT 1 FROM withdrawals WHERE id = ?", id))


def queued_turns(store: Store, stage: Stage) -> list[str]:
    sql = "SELECT id FROM jobs JOIN records USING (n) WHERE stage = ? AND event_type = ?"
    return store.database.column(sql, stage, EventType.UTTERANCE)


def has_jobs(store: Store, stage: Stage) -> bool:
    return bool(store.database.value("SELECT 1 FROM jobs WHERE stage = ? LIMIT 1", stage))


def _slots(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"
