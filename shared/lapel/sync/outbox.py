"""The hub's queue of ids, and what it knows of the cloud's copy of each."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import ValidationError

from lapel.privacy.policy import CLOUD
from lapel.privacy.redaction import WORDS_OF
from lapel.settings import SyncSettings
from lapel.store import Store
from lapel.store.jobs import Stage
from lapel.store.redaction_ids import RedactionIds
from lapel.sync.health import LAST_BACKUP
from lapel.sync.messages import MAX_CHANGES, Blank, Change, Erase, Put, Withdraw
from lapel.sync.serialize import Serializer, among
from lapel.types.kinds import SYNCED_KINDS, EventType, Kind
from lapel.types.records import WEARER_SCOPE, Author, Record

FROM_CLOUD = "cloud"
"""The origin of a change that came down, and so does not go up."""

BACKED_UP_THROUGH = "backed_up_through"
"""In `meta`: the last row that a backup holds. If a backup has not noted that, it may hold any."""
_LAST_BACKED_UP = f"""coalesce(
    (SELECT CAST(value AS INTEGER) FROM meta WHERE key = '{BACKED_UP_THROUGH}'),
    (SELECT 1 << 62 FROM meta WHERE key = '{LAST_BACKUP}'), -1
)"""
IN_A_BACKUP = f"n <= {_LAST_BACKED_UP}"

_CHOICE = "sync_choice"
_REFILL = "refill"
_LOADED_AT_ONCE = 64
# Filing a turn may yet show it to be private. One whose filing fails is not held for ever.
_BEING_FILED = (
    f"EXISTS (SELECT 1 FROM jobs WHERE n = records.n AND stage != '{Stage.LLM}' AND attempts = 0)"
)
# Not if words have been erased from it, which the cloud should lose at once.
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
_STEPS = "FROM history WHERE n = records.n"
_LAST_STEP = f"(SELECT coalesce(max(step), 0) {_STEPS})"
_BY_USER = (
    f"EXISTS (SELECT 1 {_STEPS} AND step > coalesce(synced.step, 0) AND author = '{Author.USER}')"
)


def _of(kinds: Iterable[Kind]) -> str:
    listed = ", ".join(f"'{kind}'" for kind in kinds)
    return f"(NOT private AND scope = '{WEARER_SCOPE}' AND kind IN ({listed}))"


# What takes something away from the cloud. A restored one may have words back that it had lost.
# The hub may know of an id whose record it never took, and that is no erasure.
# It also hears of what it never had, if a backup could bring that back as a record that syncs.
_ERASES = (
    f"(n IS NULL AND (changes.id GLOB '{WORDS_OF}*' OR {_LAST_BACKED_UP} >= 0) "
    f"AND changes.id IN tombstones OR n IS NOT NULL AND private AND {IN_A_BACKUP} "
    f"OR synced.id IS NOT NULL AND (NOT {_of(SYNCED_KINDS)} AND n IS NOT NULL "
    "OR n IS NULL AND changes.id IN tombstones "
    f"OR records.redactions > iif(origin = '{_REFILL}', 0, synced.redactions)))"
)


class _Queued(NamedTuple):
    seq: int
    id: str
    refill: int
    step: int
    by_user: int
    base: int
    base_redactions: int
    own_version: int


_QUEUED = (
    f"seq, id, origin IS '{_REFILL}', {_LAST_STEP}, {_BY_USER}, coalesce(synced.version, 0), "
    "coalesce(synced.redactions, 0), coalesce(own_version, 0)"
)


@dataclass(frozen=True, slots=True)
class OutgoingChange:
    """A change on its way. If its record changes meanwhile, that gets a new `seq`."""

    seq: int
    id: str
    step: int
    change: Change | None
    """None if the wire's format cannot hold the record."""


class Outbox:
    def __init__(self, store: Store, hold_after: int | None = None) -> None:
        """With `hold_after`, a turn in a later row waits for three more of its conversation.

        Any of them may show it to be a secret, as "that's my PIN" does. What quotes it waits too.
        """
        self.limited = False
        """While the cloud takes no new records, only changes to those that it has are ready."""
        self._hold_after = hold_after
        self._store = store.with_hidden  # or a hidden record would pass for an erased one
        self._database = store.database
        self._marks = RedactionIds(store.database)

    def __len__(self) -> int:
        return int(self._database.value(f"SELECT count(*) FROM {_QUEUE} WHERE {self._worth}"))

    @property
    def choice(self) -> SyncSettings:
        return SyncSettings.model_validate_json(self._store.meta(_CHOICE) or "{}")

    def choose(self, new: SyncSettings) -> bool:
        """Queue what an earlier choice held back. Returns whether anything was switched on."""
        if (old := self.choice) == new:
            return False
        self._store.set_meta(_CHOICE, new.model_dump_json())
        kinds = _of(kind for kind in new.kinds if kind not in old.kinds)
        changed = "version IS NOT (SELECT own_version FROM synced WHERE id = records.id)"
        self._queue(f"FROM records WHERE {kinds} AND {changed} ORDER BY n", None)
        self._queue(f"FROM records WHERE {kinds} ORDER BY n", _REFILL)
        if pictures := new.sends_thumbnails and not old.sends_thumbnails:
            self._queue(f"FROM thumbnails JOIN records USING (n) WHERE {_of(new.kinds)}", _REFILL)
        return pictures or not set(new.kinds) <= set(old.kinds)

    @property
    def has_ready(self) -> bool:
        return bool(self._ready(1))

    @property
    def has_unparked(self) -> bool:
        sql = f"SELECT 1 FROM {_QUEUE} WHERE {self._worth} AND seq NOT IN parked LIMIT 1"
        return bool(self._database.value(sql))

    @property
    def oldest(self) -> int | None:
        """The capture time of the oldest record that the cloud has yet to get."""
        sql = f"SELECT min(at) FROM {_QUEUE} WHERE {self._worth} AND NOT {_ERASES}"
        at: int | None = self._database.value(f"{sql} AND coalesce(synced.version, 0) = 0")
        return at

    def queued(self, ids: Collection[str]) -> set[str]:
        sql = f"SELECT id FROM {_QUEUE} WHERE changes.id {among(ids)} AND {self._worth}"
        return set(self._database.column(sql, *ids))

    def refs_sent(self) -> Iterator[tuple[str, str]]:
        """Each with its record's id."""
        sql = "SELECT id, ref FROM synced JOIN records USING (id) WHERE id > ? AND ref IS NOT NULL"
        last = ""
        while rows := self._database.rows(f"{sql} ORDER BY id LIMIT {MAX_CHANGES}", last):
            yield from rows
            last = rows[-1][0]

    def entries(self, hub: str, after: int = 0) -> Iterator[OutgoingChange]:
        """All that is ready, built from the records as they stand. They stay queued till `done`."""
        sharer, choice = Serializer(self._store), self.choice
        while rows := self._ready(MAX_CHANGES, after):
            for start in range(0, len(rows), _LOADED_AT_ONCE):
                yield from self._built(rows[start : start + _LOADED_AT_ONCE], hub, sharer, choice)
            after = rows[-1].seq

    def stand(self, entries: Collection[OutgoingChange]) -> bool:
        """Whether none of their records has changed since they were built."""
        sql = f"SELECT count(*) FROM changes WHERE seq {among(entries)}"
        return bool(self._database.value(sql, *(each.seq for each in entries)) == len(entries))

    def done(
        self,
        entries: Sequence[OutgoingChange],
        versions: Mapping[str, int],
        marks: Mapping[str, Sequence[str]],
    ) -> None:
        """`versions` are the cloud's, of the records that it took as they were sent."""
        seqs = [entry.seq for entry in entries]
        self._database.run(f"DELETE FROM changes WHERE seq {among(seqs)}", *seqs)
        self._agree(
            (entry.id, version, *_counts(entry.change), entry.step)
            for entry in entries
            if isinstance(entry.change, Put | Blank) and (version := versions.get(entry.id))
        )
        for id, new in marks.items():
            self._marks.adopt(id, new)

    def arrived(self, change: Change) -> None:
        """Note that the hub's copy now follows this change from the cloud."""
        self._database.run("DELETE FROM changes WHERE id = ? AND origin = ?", change.id, FROM_CLOUD)
        if isinstance(change, Put):
            sql = f"SELECT version, {_LAST_STEP} FROM records WHERE id = ?"
            self._agree(
                (change.id, change.version, change.record.redactions, own, step)
                for own, step in self._database.rows(sql, change.id)
            )
            if change.marks:
                self._marks.set(change.id, change.marks)

    def known_to_cloud(self, ids: Iterable[str]) -> None:
        """From now on, the cloud is told if these records are erased or made private."""
        self._database.run_many("INSERT OR IGNORE INTO synced (id) VALUES (?)", zip(ids))

    def park(self, entries: Iterable[OutgoingChange]) -> None:
        """They stay queued, and the others pass them."""
        rows = ((entry.seq,) for entry in entries)
        self._database.run_many("INSERT OR IGNORE INTO parked VALUES (?)", rows)

    def unpark(self) -> None:
        self._database.run("DELETE FROM parked WHERE seq > 0")

    def refill(self, *, doubt_queued: bool = False) -> None:
        """Queue all that the cloud should know. A restored hub doubts what it had queued."""
        if doubt_queued:
            self._database.run("UPDATE changes SET origin = ?", _REFILL)
        self._queue("FROM synced", _REFILL)
        self._queue(f"FROM records WHERE {_of(self.choice.kinds)} ORDER BY n", _REFILL)

    def forget_versions(self) -> None:
        """The versions of one account mean nothing in another."""
        self._database.run("UPDATE synced SET version = 0, redactions = 0, own_version = 0")

    def drop_unsendable(self, through: int = 2**62) -> None:
        self._database.run(
            "DELETE FROM changes WHERE seq IN "
            f"(SELECT seq FROM {_QUEUE} WHERE seq <= ? AND {self._worth} IS NOT 1)",
            through,
        )

    @property
    def _worth(self) -> str:
        """With no backup, nothing is said of a record that ended before it ever left."""
        return f"({_of(self.choice.kinds)} OR {_ERASES})"

    def _queue(self, ids: str, origin: str | None) -> None:
        self._database.run(f"INSERT OR IGNORE INTO changes (id, origin) SELECT id, ? {ids}", origin)

    def _ready(self, limit: int, after: int = 0) -> list[_Queued]:
        conditions = [self._worth, "seq NOT IN parked", f"NOT {_BEING_FILED}"]
        parameters = [limit, after]
        if self.limited:
            conditions.append(f"(synced.version > 0 OR {_ERASES})")
        if self._hold_after is not None:
            conditions.append(f"id NOT IN {_HELD}")
            parameters.append(self._hold_after)
        sql = f"SELECT {_QUEUED} FROM {_QUEUE} WHERE seq > ?2 AND {' AND '.join(conditions)}"
        rows = self._database.rows(f"{sql} ORDER BY seq LIMIT ?1", *parameters)
        return list(map(_Queued._make, rows))

    def _built(
        self, rows: Sequence[_Queued], hub: str, sharer: Serializer, choice: SyncSettings
    ) -> Iterator[OutgoingChange]:
        ids = [row.id for row in rows]
        records, vectors = {r.id: r for r in self._store.get_all(ids)}, sharer.vectors(ids)
        for row in rows:
            record = records.get(row.id)
            marks = self._marks.of(record) if record else ()
            change: Change | None
            if record is None:
                change = Erase(op="erase", id=row.id)
            elif not CLOUD.sees(record):
                change = Withdraw(op="withdraw", id=row.id, hub=hub)
            elif record.kind in choice.kinds or _has_only_lost_words(record, row):
                thumbnail = (
                    CLOUD.thumbnail(self._store, record) if choice.sends_thumbnails else None
                )
                change = _put(record, row, sharer, marks, vectors.get(row.id), thumbnail)
            else:
                change = Blank(op="blank", id=row.id, redactions=record.redactions, marks=marks)
            yield OutgoingChange(row.seq, row.id, row.step, change)

    def _agree(self, rows: Iterable[tuple[str, int, int, int, int]]) -> None:
        sql = "INSERT OR REPLACE INTO synced (id, version, redactions, own_version, step)"
        self._database.run_many(f"{sql} VALUES (?, ?, ?, ?, ?)", rows)


def _has_only_lost_words(record: Record, row: _Queued) -> bool:
    """Then it holds no word that the cloud has not had."""
    lost = record.redactions - row.base_redactions
    return bool(row.own_version) and record.version - row.own_version == lost > 0


def _put(
    record: Record,
    row: _Queued,
    sharer: Serializer,
    marks: tuple[str, ...],
    vector: bytes | None,
    thumbnail: bytes | None,
) -> Put | None:
    try:
        return Put(
            op="put",
            record=sharer.shared(record),
            version=record.version,
            vector=vector,
            thumbnail=thumbnail,
            marks=marks,
            base=row.base,
            by_user=bool(row.by_user),
            refill=bool(row.refill),
        )
    except ValidationError:
        return None


def _counts(change: Put | Blank) -> tuple[int, int]:
    """Its redactions, and the hub's version that the cloud now has: none, after a `Blank`."""
    if isinstance(change, Blank):
        return change.redactions, 0
    return change.record.redactions, change.version
