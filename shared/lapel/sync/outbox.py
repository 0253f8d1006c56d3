"""The hub's queue of ids, and what it knows of the cloud's copy of each."""

from dataclasses import dataclass

from lapel.kinds import SYNCED_KINDS, EventType
from lapel.records import WEARER_SCOPE, Author
from lapel.store import Store
from lapel.store.jobs import Stage
from lapel.sync.messages import MAX_CHANGES, Change, Erase, Put, Withdraw, fill
from lapel.sync.sharing import Sharer

FROM_CLOUD = "cloud"
"""The origin of a change that came down, and so does not go up."""

_REFILL = "refill"
_MAY_SYNC = (
    f"NOT private AND scope = '{WEARER_SCOPE}' AND kind IN {tuple(map(str, SYNCED_KINDS))!r}"
)
# Nothing is said of a record that was erased or made private before it ever left.
_WORTH_SENDING = (
    "(EXISTS (SELECT 1 FROM synced WHERE id = changes.id) "
    f"OR EXISTS (SELECT 1 FROM records WHERE id = changes.id AND {_MAY_SYNC}))"
)
# Filing a turn may yet show it to be private. One whose filing fails is not held for ever.
_BEING_FILED = (
    "EXISTS (SELECT 1 FROM records JOIN jobs USING (n) "
    f"WHERE id = changes.id AND stage != '{Stage.LLM}' AND attempts = 0)"
)
# Not if words have been erased from it, which the cloud should lose at once.
_HELD = f"""(
    WITH RECURSIVE held (id) AS (
        SELECT id FROM records AS turn WHERE n > ?2 AND +event_type = '{EventType.UTTERANCE}'
        AND (
            SELECT count(*) FROM records WHERE conversation = turn.conversation
            AND at >= turn.at AND n != turn.n AND +event_type = turn.event_type
        ) < 3
        UNION SELECT records.id FROM held JOIN sources ON source = held.id JOIN records USING (n)
    )
    SELECT id FROM held JOIN records USING (id) WHERE NOT private AND NOT EXISTS (
        SELECT 1 FROM synced WHERE id = held.id AND redactions < records.redactions
    )
)"""
_STEPS = "FROM history JOIN records USING (n) WHERE id = ?"


@dataclass(frozen=True, slots=True)
class Entry:
    """A change on its way. If its record changes meanwhile, that gets a new `seq`."""

    seq: int
    step: int
    change: Change


class Outbox:
    def __init__(self, store: Store, hold_after: int | None = None) -> None:
        """With `hold_after`, a turn in a later row waits for three more of its conversation.

        Any of them may show it to be a secret, as "that's my PIN" does. What quotes it waits too.
        """
        self._hold_after = hold_after
        self._store = store
        self._database = store.database

    def __len__(self) -> int:
        return int(self._database.value(f"SELECT count(*) FROM changes WHERE {_WORTH_SENDING}"))

    def __contains__(self, id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM changes WHERE id = ?", id))

    @property
    def has_ready(self) -> bool:
        return bool(self._ready(1))

    def take(self, hub: str) -> list[Entry]:
        """The next batch, built from the records as they stand. They stay queued until `done`."""
        rows, sharer = self._ready(MAX_CHANGES), Sharer(self._store)
        changes = fill(self._change(id, origin, hub, sharer) for _, id, origin in rows)
        for change in changes:
            self.known_to_cloud(change.id)
        return [
            Entry(seq, self._last_step(id), change)
            for (seq, id, _), change in zip(rows, changes, strict=False)
        ]

    def preview(self, hub: str) -> list[Change]:
        """All that `take` would give, batch after batch."""
        sharer = Sharer(self._store)
        return [self._change(id, origin, hub, sharer) for _, id, origin in self._ready(-1)]

    def done(self, entry: Entry, version: int | None) -> None:
        """`version` is the cloud's, if it took the record as it was sent."""
        self._database.run("DELETE FROM changes WHERE seq = ?", entry.seq)
        if version is not None and isinstance(entry.change, Put):
            self._agree(entry.change, version, entry.step)

    def arrived(self, change: Change) -> None:
        """Note that the hub's copy now follows this change from the cloud."""
        self._database.run("DELETE FROM changes WHERE id = ? AND origin = ?", change.id, FROM_CLOUD)
        if isinstance(change, Put):
            self._agree(change, change.version, self._last_step(change.id))

    def known_to_cloud(self, id: str) -> None:
        """From now on, the cloud is told if the record is erased or made private."""
        self._database.run("INSERT OR IGNORE INTO synced (id) VALUES (?)", id)

    def refill(self, *, doubt_queued: bool = False) -> None:
        """Queue all that the cloud should know. A restored hub doubts what it had queued."""
        if doubt_queued:
            self._database.run("UPDATE changes SET origin = ?", _REFILL)
        for ids in ("FROM synced", f"FROM records WHERE {_MAY_SYNC} ORDER BY n"):
            sql = f"INSERT OR IGNORE INTO changes (id, origin) SELECT id, ? {ids}"
            self._database.run(sql, _REFILL)

    def forget_versions(self) -> None:
        """The versions of one account mean nothing in another."""
        self._database.run("UPDATE synced SET version = 0, redactions = 0")

    def drop_unsendable(self) -> None:
        self._database.run(f"DELETE FROM changes WHERE NOT {_WORTH_SENDING}")

    def _ready(self, limit: int) -> list[tuple[int, str, str | None]]:
        return self._database.rows(
            f"SELECT seq, id, origin FROM changes WHERE {_WORTH_SENDING} AND NOT {_BEING_FILED} "
            f"AND id NOT IN {_HELD} ORDER BY seq LIMIT ?1",
            *(limit, self._hold_after),
        )

    def _change(self, id: str, origin: str | None, hub: str, sharer: Sharer) -> Change:
        record = self._store.get(id)
        if record is None:
            return Erase(op="erase", id=id)
        if not record.may_sync:
            return Withdraw(op="withdraw", id=id, hub=hub)
        agreed = self._database.rows(
            "SELECT version, redactions, step FROM synced WHERE id = ?", id
        )
        base, redactions, step = agreed[0] if agreed else (0, 0, 0)
        edited = f"SELECT 1 {_STEPS} AND step > ? AND history.author = ?"
        return sharer.put(record).model_copy(
            update={
                "base": base,
                "base_redactions": redactions,
                "by_user": bool(self._database.value(edited, id, step, Author.USER)),
                "refill": origin == _REFILL,
            }
        )

    def _last_step(self, id: str) -> int:
        return int(self._database.value(f"SELECT max(step) {_STEPS}", id) or 0)

    def _agree(self, put: Put, version: int, step: int) -> None:
        sql = "INSERT OR REPLACE INTO synced VALUES (?, ?, ?, ?)"
        self._database.run(sql, put.id, version, put.record.redactions, step)
