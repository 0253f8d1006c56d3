"""A hub's side of sync: the queue of changes, and what it knows of the cloud's copy of each record.

`changes` is the queue, and `synced` has a row for each id that the cloud may have heard of.
`sync.outbox` makes messages of what is queued. All of this runs on SQLite only.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from lapel.store.database import LISTED, Database
from lapel.store.intervals import RANGE, IntervalKind
from lapel.store.jobs import Stage
from lapel.types.kinds import SYNCED_KINDS, EventType, Kind
from lapel.types.records import WEARER_SCOPE

FROM_CLOUD = "cloud"
"""The origin of a change that came from the cloud, and so is not sent back to it."""
_REFILL = "refill"
"""The origin of a change that is queued only because the cloud may lack the record."""

WORDS_OF = "-words-"
"""A tombstone `WORDS_OF + id` asks other replicas to blank that record's words in their turns.

It sorts before any id that Lapel makes, so even a refill sends it before the record's own
tombstone.
"""

LAST_BACKUP = "last_backup"
"""Where a hub's `meta` has the ISO time of its last backup."""
BACKED_UP_THROUGH = "backed_up_through"
"""In `meta`: the last row number that a backup holds.

If there is a backup and this key is missing, any row may be in it.
"""
_LAST_BACKED_UP = f"""coalesce(
    (SELECT CAST(value AS INTEGER) FROM meta WHERE key = '{BACKED_UP_THROUGH}'),
    (SELECT 1 << 62 FROM meta WHERE key = '{LAST_BACKUP}'), -1
)"""
IN_A_BACKUP = f"n <= {_LAST_BACKED_UP}"

# A record waits until it is filed, since filing may show it to be private. After one failed attempt
# it waits no longer.
_BEING_FILED = (
    "EXISTS (SELECT 1 FROM jobs WHERE n = records.n "
    f"AND stage IN ('{Stage.GATE}', '{Stage.LOCAL}') AND attempts = 0)"
)
# The last three turns of each conversation after row ?3, and what rests on them. A record is not
# held if words have been erased from it, which the cloud should lose at once.
_HELD = f"""(
    WITH RECURSIVE held (id) AS (
        SELECT id FROM records AS turn WHERE n > ?3 AND +event_type = '{EventType.UTTERANCE}'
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
_QUEUE = "changes LEFT JOIN records USING (id) LEFT JOIN synced USING (id)"


def _syncs(kinds: Iterable[Kind]) -> str:
    listed = ", ".join(f"'{kind}'" for kind in kinds)
    return f"(NOT private AND scope = '{WEARER_SCOPE}' AND kind IN ({listed}))"


# The changes that remove something from the cloud, in the order of the SQL:
# - a `WORDS_OF` tombstone;
# - any tombstone once there is a backup, and a private record that a backup holds. The cloud hears
#   of these even if it never had them, since a restore could bring them back as records that sync;
# - a record that the cloud knows, and that no longer syncs or has a tombstone. An id in `synced`
#   with neither record nor tombstone is no erasure: the hub just never stored that record;
# - a record that has lost words since it was last in sync. In a refill, any that ever lost words
#   counts, since a restored cloud may have them back.
_ERASES = (
    f"(n IS NULL AND (changes.id GLOB '{WORDS_OF}*' OR {_LAST_BACKED_UP} >= 0) "
    f"AND changes.id IN tombstones OR n IS NOT NULL AND private AND {IN_A_BACKUP} "
    f"OR synced.id IS NOT NULL AND (NOT {_syncs(SYNCED_KINDS)} AND n IS NOT NULL "
    "OR n IS NULL AND changes.id IN tombstones "
    f"OR records.redactions > iif(origin = '{_REFILL}', 0, synced.redactions)))"
)

_GAP_COLUMNS = "kind, source, since, until, reason"
_OWN_GAPS = (
    f"SELECT {_GAP_COLUMNS} FROM stretches "
    f"WHERE kind IN ('{IntervalKind.MISSED}', '{IntervalKind.MUTED}') "
    f"AND (kind, source) != ('{IntervalKind.MUTED}', '{RANGE}')"  # see `sync.mutes`
)
_SENT_GAPS = f"SELECT {_GAP_COLUMNS} FROM told_stretches"

GapRow = tuple[str, str, int, int, str]
"""A gap or a muted time: its kind, source, start, end and reason."""


class QueuedChange(NamedTuple):
    seq: int
    id: str
    refill: int
    base_redactions: int
    """The record's redactions when it was last in sync."""
    own_version: int
    """The hub's version of the record then."""


_QUEUED = (
    f"seq, id, origin IS '{_REFILL}', coalesce(synced.redactions, 0), coalesce(own_version, 0)"
)


def _sendable(kinds: Iterable[Kind]) -> str:
    """An SQL condition on the queue: the record syncs, or the change erases something.

    So a record that was erased before it was sent or backed up is never mentioned to the cloud.
    """
    return f"({_syncs(kinds)} OR {_ERASES})"


class OutboxTables:
    """`kinds` are those that the user has chosen to sync. Erasures are sent whatever they are."""

    def __init__(self, database: Database) -> None:
        self._database = database

    # Reading the queue

    def count(self, kinds: Iterable[Kind]) -> int:
        return int(self._database.value(f"SELECT count(*) FROM {_QUEUE} WHERE {_sendable(kinds)}"))

    def has_unparked(self, kinds: Iterable[Kind]) -> bool:
        sql = f"SELECT 1 FROM {_QUEUE} WHERE {_sendable(kinds)} AND seq NOT IN parked LIMIT 1"
        return bool(self._database.value(sql))

    def oldest_unsent(self, kinds: Iterable[Kind]) -> int | None:
        """The capture time of the oldest record that the cloud has yet to get."""
        sql = f"SELECT min(at) FROM {_QUEUE} WHERE {_sendable(kinds)} AND NOT {_ERASES}"
        at: int | None = self._database.value(f"{sql} AND stored IS NOT TRUE")
        return at

    def queued_among(self, ids: Iterable[str], kinds: Iterable[Kind]) -> set[str]:
        sql = f"SELECT id FROM {_QUEUE} WHERE changes.id {LISTED} AND {_sendable(kinds)}"
        return set(self._database.column(sql, json.dumps([*ids])))

    def has_all(self, seqs: Collection[int]) -> bool:
        sql = f"SELECT count(*) FROM changes WHERE seq {LISTED}"
        return bool(self._database.value(sql, json.dumps([*seqs])) == len(seqs))

    def ready(
        self,
        kinds: Iterable[Kind],
        limit: int,
        after: int,
        *,
        only_known: bool,
        hold_after: int | None,
    ) -> list[QueuedChange]:
        """The next changes that may leave. `only_known` leaves out records that the cloud lacks.

        A turn in a row after `hold_after` waits for three more of its conversation.
        """
        conditions = [_sendable(kinds), "seq NOT IN parked", f"NOT {_BEING_FILED}"]
        parameters = [limit, after]
        if only_known:
            conditions.append(f"(stored OR {_ERASES})")
        if hold_after is not None:
            conditions.append(f"id NOT IN {_HELD}")
            parameters.append(hold_after)
        sql = f"SELECT {_QUEUED} FROM {_QUEUE} WHERE seq > ?2 AND {' AND '.join(conditions)}"
        rows = self._database.rows(f"{sql} ORDER BY seq LIMIT ?1", *parameters)
        return list(map(QueuedChange._make, rows))

    def latest_changes(self, before: int, limit: int) -> list[tuple[int, str]]:
        """The `seq` and id of each, sendable or not, newest first."""
        sql = "SELECT seq, id FROM changes WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        return self._database.rows(sql, before, limit)

    # Changing the queue

    def queue_changed(self, kinds: Iterable[Kind]) -> None:
        """The records that have changed since they were last in sync."""
        changed = "version IS NOT (SELECT own_version FROM synced WHERE id = records.id)"
        self._queue(f"FROM records WHERE {_syncs(kinds)} AND {changed} ORDER BY n", None)

    def refill_records(self, kinds: Iterable[Kind]) -> None:
        self._queue(f"FROM records WHERE {_syncs(kinds)} ORDER BY n", _REFILL)

    def refill_thumbnails(self, kinds: Iterable[Kind]) -> None:
        self._queue(f"FROM thumbnails JOIN records USING (n) WHERE {_syncs(kinds)}", _REFILL)

    def refill_known(self) -> None:
        self._queue("FROM synced", _REFILL)

    def mark_all_as_refills(self) -> None:
        self._database.run("UPDATE changes SET origin = ?", _REFILL)

    def park(self, seqs: Iterable[int]) -> None:
        self._database.run_many("INSERT OR IGNORE INTO parked VALUES (?)", zip(seqs))

    def unpark(self) -> None:
        self._database.run("DELETE FROM parked WHERE seq > 0")

    def drop(self, seqs: Iterable[int]) -> None:
        self._database.run(f"DELETE FROM changes WHERE seq {LISTED}", json.dumps([*seqs]))

    def drop_if_from_cloud(self, id: str) -> None:
        self._database.run("DELETE FROM changes WHERE id = ? AND origin = ?", id, FROM_CLOUD)

    def drop_unsendable(self, kinds: Iterable[Kind], through: int) -> None:
        self._database.run(
            "DELETE FROM changes WHERE seq IN "
            f"(SELECT seq FROM {_QUEUE} WHERE seq <= ? AND {_sendable(kinds)} IS NOT 1)",
            through,
        )

    def _queue(self, ids: str, origin: str | None) -> None:
        self._database.run(f"INSERT OR IGNORE INTO changes (id, origin) SELECT id, ? {ids}", origin)

    # What the cloud knows

    def any_known(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM synced LIMIT 1"))

    def known_among(self, ids: Iterable[str]) -> set[str]:
        sql = f"SELECT id FROM synced WHERE id {LISTED}"
        return set(self._database.column(sql, json.dumps([*ids])))

    def known_refs(self) -> Iterator[tuple[str, str]]:
        """The id and the ref of each record that the cloud may know and that has a ref."""
        sql = "SELECT id, ref FROM synced JOIN records USING (id) WHERE id > ? AND ref IS NOT NULL"
        last = ""
        while rows := self._database.rows(f"{sql} ORDER BY id LIMIT 500", last):
            yield from rows
            last = rows[-1][0]

    def note_known(self, ids: Iterable[str]) -> None:
        self._database.run_many("INSERT OR IGNORE INTO synced (id) VALUES (?)", zip(ids))

    def note_in_step(self, rows: Iterable[tuple[str, int, int]]) -> None:
        """Note the state on which both sides agree: an id, its redactions and the hub's version."""
        sql = "INSERT OR REPLACE INTO synced (id, redactions, own_version, stored)"
        self._database.run_many(f"{sql} VALUES (?, ?, ?, TRUE)", rows)

    def note_in_step_now(self, id: str) -> None:
        """Note that the hub's record now equals the cloud's."""
        sql = "SELECT id, redactions, version FROM records WHERE id = ?"
        self.note_in_step(self._database.rows(sql, id))

    def forget_versions(self) -> None:
        self._database.run("UPDATE synced SET stored = FALSE, redactions = 0, own_version = 0")

    def latest_records(
        self, before: tuple[int, int], limit: int, *, private: bool
    ) -> list[tuple[int, int, str]]:
        """The time, row number and id of the wearer's records, sent or not, newest first."""
        return self._database.rows(
            f"SELECT at, n, id FROM records WHERE private = {private:d} "
            "AND +scope = '' AND (at, n) < (?, ?) ORDER BY at DESC, n DESC LIMIT ?",
            *(*before, limit),
        )

    # Gaps and muted times

    def removed_silences(self, limit: int) -> list[GapRow]:
        """Those that the cloud may have, and the hub no longer has. -1 is no limit."""
        return self._database.rows(f"{_SENT_GAPS} EXCEPT {_OWN_GAPS} LIMIT ?", limit)

    def added_silences(self, limit: int) -> list[GapRow]:
        """Those that the cloud has not acknowledged. -1 is no limit."""
        sql = f"{_OWN_GAPS} EXCEPT {_SENT_GAPS} WHERE acknowledged LIMIT ?"
        return self._database.rows(sql, limit)

    def has_acknowledged_silences(self) -> bool:
        return bool(self._database.value(f"{_SENT_GAPS} WHERE acknowledged LIMIT 1"))

    def note_told_silences(self, rows: Iterable[GapRow], *, acknowledged: bool) -> None:
        sql = f"INSERT OR REPLACE INTO told_stretches ({_GAP_COLUMNS}, acknowledged)"
        self._database.run_many(f"{sql} VALUES (?, ?, ?, ?, ?, {acknowledged:d})", rows)

    def drop_told_silences(self, rows: Iterable[GapRow]) -> None:
        sql = f"DELETE FROM told_stretches WHERE ({_GAP_COLUMNS}) = (?, ?, ?, ?, ?)"
        self._database.run_many(sql, rows)

    def clear_told_silences(self) -> None:
        """Forget which gaps and muted times were sent, so that the next batches send them all."""
        self._database.run("DELETE FROM told_stretches")
