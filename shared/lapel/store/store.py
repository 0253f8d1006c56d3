"""Records in, records out. Every write also updates the indexes, history and outbox."""

import copy
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from lapel.errors import InputError
from lapel.store.ancestry import Ancestries
from lapel.store.audio import AudioTable
from lapel.store.checkpoints import Checkpoints
from lapel.store.circumstances import Circumstances
from lapel.store.database import LISTED, Database, Schema, is_hub
from lapel.store.derivations import Derivations
from lapel.store.history import Cause, History
from lapel.store.intervals import Interval, Intervals
from lapel.store.jobs import Jobs, Stage
from lapel.store.keywords import KeywordTable
from lapel.store.listings import LISTED_AS, LISTINGS_VERSION, Listings
from lapel.store.masks import Masks
from lapel.store.mentions import Mentions
from lapel.store.metadata import MetadataTable
from lapel.store.outbox import OutboxTables
from lapel.store.person_choices import PersonChoices
from lapel.store.pictures import Pictures
from lapel.store.replica import ReplicaTables
from lapel.store.rows import COLUMNS, HIDDEN, from_row, micros, to_row
from lapel.store.selection import Selection
from lapel.store.sketches import Sketches
from lapel.store.spellings import SPELLED_AS, SPELLINGS_VERSION, Spellings
from lapel.store.vectors import VECTOR_MODEL, Vectors
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import WEARER_SCOPE, Author, Page, Record, Role, Source
from lapel.types.scopes import Scope
from lapel.types.vectors import Vector

Clock = Callable[[], datetime]
system_clock: Clock = partial(datetime.now, UTC)

_SQL = Path(__file__).parent / "schema"
# Keep this order: a repair looks for each table where a new store has it.
_FIRST, _LAST = ("records", "search"), ("scopes", "listings", "commitments")
_HUB = ("vault", "synced", "capture", "voices", "pictures", "sessions", "hub_sync", "logins")
_HUB_4 = ("hub_4", "namings", "audio", "spellings", "reads", "packs")
HUB_SCHEMA: Schema = {
    3: [_SQL / f"{topic}.sql" for topic in (*_FIRST, *_HUB, *_LAST)],
    4: [_SQL / f"{topic}.sql" for topic in (*_HUB_4, "ancestry", "hub_ancestry", "job_stages")],
}
REPLICA_SCHEMA: Schema = {
    2: [_SQL / f"{topic}.sql" for topic in (*_FIRST, "replica", "refinement", *_LAST)],
    3: [_SQL / f"{topic}.sql" for topic in ("spellings", "ancestry", "replica_ancestry")],
}

_SLOTS = ", ".join("?" * len(COLUMNS.split(",")))
_SCOPE = COLUMNS.split(", ").index("scope") + 1  # in a row that starts with `n`
_UNSCRUBBED = "unscrubbed"
_LISTED_AT_ONCE = 1000
_ID_COLUMNS = (
    *(("records", "id"), ("records", "replaced_by"), ("sources", "source"), ("history", "source")),
    *(("echoes", "id"), ("echoes", "turn"), ("annotations", "id"), ("undated", "id")),
    ("redaction_marks", "id"),
)
"""Each table and column that holds the id of a record which can sync, except sync's own."""


class Store:
    def __init__(self, database: Database, clock: Clock = system_clock) -> None:
        self.database = database
        self.clock = clock
        self.keywords = KeywordTable(database)
        self.spellings = Spellings(database)
        self.sketches = Sketches(database)
        self.vectors = Vectors(database, self.sketches)
        self.mentions = Mentions(database)
        self.derivations = Derivations(database)
        self.history = History(database)
        self.ancestries = Ancestries(database)
        self.jobs = Jobs(database)
        self.metadata = MetadataTable(database)
        self.listings = Listings(database)
        self.person_choices = PersonChoices(database)
        self.checkpoints = Checkpoints(database)
        self.intervals = Intervals(database, self.erase_audio_within)
        self.pictures = Pictures(database)
        self.audio = AudioTable(database)
        self.masks = Masks(database)
        self.circumstances = Circumstances(database)
        self.outbox = OutboxTables(database)
        self.replica = ReplicaTables(database)
        self._loads_hidden = False

    @property
    def with_hidden(self) -> "Store":
        """A view that also loads hidden records, for code such as sync that displays none."""
        view = copy.copy(self)
        view._loads_hidden = True
        return view

    def transaction(self, *, keep: bool = True) -> AbstractContextManager[None]:
        return self.database.transaction(keep=keep)

    def put(
        self,
        record: Record,
        cause: Cause | None = None,
        *,
        vector: Vector | None = None,
        origin: str | None = None,
        only_masks: bool = False,
    ) -> Record:
        """Add a record, or write the next version of one. Returns it with its version.

        New text without a `vector` is embedded later, outside the transaction. `origin` names
        the replica that the change came from, so that it is not sent back there and keeps its
        revision. A turn whose words change loses its audio, unless `only_masks` were put on or
        taken off.
        """
        with self.transaction():
            n, old = self._find(record.id)
            if old is None:
                sql = f"INSERT INTO records ({COLUMNS}) VALUES ({_SLOTS}) RETURNING n"
                n = self.database.value(sql, *to_row(record))
            else:
                scope = old.scope if old.scope.startswith(HIDDEN) else record.scope
                record = replace(record, version=old.version + 1, scope=scope)
                sql = f"UPDATE records SET ({COLUMNS}) = ({_SLOTS}) WHERE n = ?"
                self.database.run(sql, *to_row(record), n)
            self._index(n, old, record, vector)
            if cause:
                before = old.text if old and old.text != record.text else None
                self.history.note(n, cause, self.clock(), before)
            if old and record.redactions > old.redactions:
                self.history.drop_texts(n)
                self.note_erased_words()
            if old and not only_masks and _words_differ(old, record):
                self.erase_audio([record.id])
            if old and record.may_sync and origin is None:
                by_user = cause is not None and cause.author is Author.USER
                self.ancestries.advance(record.id, by_user=by_user, is_tick=_is_tick(old, record))
            if record.may_sync or (old and old.may_sync):
                self.note_change(record.id, origin)
        return record

    def remove(self, id: str, *, origin: str | None = None) -> None:
        """Erase one record and leave a tombstone. What derives from it is the caller's concern."""
        with self.transaction():
            n, old = self._find(id)
            if old:
                self.keywords.replace(n, old, None)
                self.sketches.erase(n)
                self.database.run("DELETE FROM records WHERE n = ?", n)
                self.note_erased_words()
            self.add_tombstones([id])
            if old is None or old.may_sync:
                self.note_change(id, origin)

    def erase_audio(self, ids: Iterable[str]) -> None:
        if self.audio.drop(ids):
            self.note_erased_words()

    def erase_audio_within(self, time: Interval) -> None:
        """A turn that began before it may stay, but not the sound that reaches into it."""
        if self.audio.drop_between(time.since, time.until):
            self.note_erased_words()

    def add_tombstones(self, ids: Iterable[str]) -> None:
        """No record may have these ids again. Unlike `remove`, this erases and syncs nothing."""
        sql = "INSERT INTO tombstones (id) VALUES (?) ON CONFLICT DO NOTHING"
        self.database.run_many(sql, zip(ids))

    def rename(self, id: str, new: str) -> None:
        """Give a hub's record another id, and leave a tombstone for the one that it had."""
        with self.transaction():
            self.database.run("PRAGMA defer_foreign_keys = ON")
            for table, column in _ID_COLUMNS:
                self.database.run(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", new, id)
            self.person_choices.follow_id(id, new)
            self.add_tombstones([id])

    def hide(self, ids: Iterable[str]) -> None:
        """Take a hub's records out of every read, until `unhide`. Their jobs are dropped."""
        with self.transaction():
            for n, record in self._load(f"id {LISTED}", json.dumps(list(ids)), hidden=True).items():
                if not record.scope.startswith(HIDDEN):
                    self._set_scope(n, record, HIDDEN + record.scope)
                    self.database.run("DELETE FROM jobs WHERE n = ?", n)

    def unhide(self, ids: Iterable[str]) -> list[Record]:
        """Returns those that had been hidden."""
        with self.transaction():
            found = self._load(f"id {LISTED}", json.dumps(list(ids)), hidden=True)
            return [
                self._set_scope(n, record, record.scope.removeprefix(HIDDEN))
                for n, record in found.items()
                if record.scope.startswith(HIDDEN)
            ]

    def hidden_ids(self) -> list[str]:
        sql = "SELECT id FROM records WHERE scope != '' AND scope GLOB ?"
        return self.database.column(sql, f"{HIDDEN}*") if is_hub(self.database) else []

    @contextmanager
    def unhidden(self) -> Iterator[None]:
        """A transaction in which nothing is hidden, so that an erasure reaches all records."""
        with self.transaction():
            if not (ids := self.hidden_ids()):
                yield
                return
            self.unhide(ids)
            try:
                yield
            finally:  # an outer transaction may go on after the error
                self.hide(ids)

    def note_change(self, id: str, origin: str | None = None) -> None:
        self.database.run(
            "INSERT INTO changes (id, origin) VALUES (?, ?) "
            "ON CONFLICT (id) DO UPDATE SET seq = excluded.seq, origin = excluded.origin",
            *(id, origin),
        )

    @property
    def is_behind(self) -> bool:
        """Whether jobs, embedding or scrubbing are pending, which should run before a read."""
        return bool(
            self.database.value(
                "SELECT EXISTS (SELECT 1 FROM jobs WHERE stage IN (?, ?)) "
                "OR EXISTS (SELECT 1 FROM unembedded) OR EXISTS (SELECT 1 FROM meta WHERE key = ?)",
                *(Stage.GATE, Stage.LOCAL, _UNSCRUBBED),
            )
        )

    def note_erased_words(self) -> None:
        """Have the next `scrub` clear old copies of erased words from the index and the log."""
        self.set_meta(_UNSCRUBBED, "yes")

    def scrub(self) -> bool:
        """Clear what erasures left in the index and the log. False if it has to be tried again."""
        if self.meta(_UNSCRUBBED) is None:
            return True
        with self.transaction():
            self.person_choices.drop_erased()
            self.set_meta(_UNSCRUBBED, "log")
        self.keywords.scrub()
        if not self.database.empty_log():
            return False
        # Unless something else was erased meanwhile.
        self.database.run("DELETE FROM meta WHERE key = ? AND value = 'log'", _UNSCRUBBED)
        return True

    def get(self, id: str) -> Record | None:
        return next(iter(self._load("id = ?", id).values()), None)

    def get_all(self, ids: Iterable[str]) -> list[Record]:
        return self.where(f"id {LISTED}", json.dumps(list(ids)))

    def numbered(
        self, numbers: Iterable[int], selection: Selection | None = None
    ) -> dict[int, Record]:
        """Records by the row numbers that the indexes give, in the order of capture."""
        if not (numbers := list(numbers)):
            return {}
        condition, parameters = selection.sql() if selection else ("TRUE", [])
        # The plus keeps SQLite from walking an index that suits the condition.
        clause = f"n {LISTED} AND +({condition}) ORDER BY at, n"
        return self._load(clause, json.dumps(numbers), *parameters)

    def texts(self, numbers: Iterable[int]) -> dict[int, str]:
        sql = f"SELECT n, text FROM records WHERE n {LISTED}"
        return dict(self.database.rows(sql, json.dumps(list(numbers))))

    def where(self, condition: str, *parameters: object) -> list[Record]:
        """The records that meet a condition, in the order of capture. `Database` says which SQL."""
        return list(self._load(f"{condition} ORDER BY at, n", *parameters).values())

    def select(self, selection: Selection) -> list[Record]:
        condition, parameters = selection.sql()
        return self.where(condition, *parameters)

    def page(self, selection: Selection, limit: int, cursor: str | None = None) -> Page:
        condition, parameters = selection.sql()
        if cursor:
            condition += " AND (at, n) < (?, ?)"
            parameters.extend(_position(cursor))
        found = self._load(f"{condition} ORDER BY at DESC, n DESC LIMIT ?", *parameters, limit + 1)
        items = list(found.values())[:limit]
        if len(found) <= limit:
            return Page(items, None)
        return Page(items, f"{micros(items[-1].at)}_{list(found)[limit - 1]}")

    def counts(self, selection: Selection) -> dict[Kind, int]:
        condition, parameters = selection.sql()
        sql = f"SELECT kind, count(*) FROM records WHERE {condition} GROUP BY kind"
        found: dict[str, int] = dict(self.database.rows(sql, *parameters))
        return {kind: found.get(kind, 0) for kind in Kind}

    def agent_scopes(self, user_id: str | None = None) -> list[Scope]:
        """The agents' scopes that hold a record, or those of one user. One index seek for each."""
        prefix = "[" if user_id is None else f"[{json.dumps(user_id, ensure_ascii=False)},"
        beyond = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        first = "SELECT min(scope) FROM records WHERE scope != '' AND scope < ?2"
        keys = self.database.column(
            f"WITH RECURSIVE found (name) AS ({first} AND scope > ?1 UNION ALL "
            f"SELECT ({first} AND scope > name) FROM found WHERE name IS NOT NULL) "
            "SELECT name FROM found WHERE name IS NOT NULL",
            *(prefix, beyond),
        )
        return [Scope.keyed(key) for key in keys]

    def dependents(self, *ids: str) -> list[Record]:
        """The records that name any of these as a source."""
        return self.where(f"n IN (SELECT n FROM sources WHERE source {LISTED})", json.dumps(ids))

    def note_echoes(self, id: str, spans: Iterable[Source]) -> None:
        rows = ((id, span.id, span.start, span.end) for span in spans)
        sql = "INSERT INTO echoes (id, turn, span_start, span_end) VALUES (?, ?, ?, ?)"
        self.database.run_many(f"{sql} ON CONFLICT DO NOTHING", rows)

    def echoes(self, id: str) -> list[Source]:
        """The spans of private turns that repeat this record."""
        sql = "SELECT turn, span_start, span_end FROM echoes WHERE id = ?"
        return [Source(*row) for row in self.database.rows(sql, id)]

    def drop_echoes(self, turn: str) -> None:
        self.database.run("DELETE FROM echoes WHERE turn = ?", turn)

    def containing_text(self, text: str) -> list[Record]:
        """Those that have exactly this in their text, speaker or fields. Hub only."""
        return self.where("instr(text || speaker || fields, ?)", text)

    def containing(
        self,
        pattern: re.Pattern[str],
        id: str | None = None,
        *,
        refs: bool = False,
        names: Collection[str] = (),
    ) -> list[Record]:
        """The records, or the one with `id`, whose words or earlier words hold a match.

        If the pattern matches only some `names`, as whole words, giving them saves reading all.
        """
        numbers = self.keywords.matching(pattern, id, refs=refs, names=names)
        return list(self.numbered(numbers).values())

    def is_erased(self, id: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM tombstones WHERE id = ?", id))

    def erased_among(self, ids: Iterable[str]) -> set[str]:
        sql = f"SELECT id FROM tombstones WHERE id {LISTED}"
        return set(self.database.column(sql, json.dumps(list(ids))))

    def has_known(self, id: str) -> bool:
        """Whether a record has this id, or had it and was erased."""
        sql = "SELECT 1 FROM records WHERE id = ?"
        return bool(self.database.value(sql, id)) or self.is_erased(id)

    def meta(self, key: str) -> str | None:
        value: str | None = self.database.value("SELECT value FROM meta WHERE key = ?", key)
        return value

    def set_meta(self, key: str, value: str) -> None:
        self.database.run(
            "INSERT INTO meta (key, value) VALUES (?, ?) "
            "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
            *(key, value),
        )

    def meta_by_prefix(self, prefix: str) -> dict[str, str]:
        """The values of the keys that start with it, by the rest of the key."""
        sql = "SELECT key, value FROM meta WHERE key > ? AND key < ?"
        rows = self.database.rows(sql, prefix, f"{prefix}\U0010ffff")
        return {key.removeprefix(prefix): value for key, value in rows}

    def drop_meta(self, key: str) -> None:
        self.database.run("DELETE FROM meta WHERE key = ?", key)

    @property
    def vector_model(self) -> str | None:
        return self.meta(VECTOR_MODEL)

    def use_vector_model(self, model: str) -> None:
        """Set the embedding model. A change drops all vectors: two models' cannot be compared."""
        self.vectors.model = model
        if self.vector_model != model:
            with self.transaction():
                if self.vector_model != model:  # another process may have got here first
                    self.vectors.clear()
                    self.set_meta(VECTOR_MODEL, model)

    def update_listings(self) -> None:
        """List the records again if an earlier release listed them.

        It uses short transactions, so that other processes go on, and is safe to restart.
        """
        if self.meta(LISTED_AS) == LISTINGS_VERSION:
            return
        sql = (
            "SELECT n FROM records WHERE n > ? AND event_type IS DISTINCT FROM ? ORDER BY n LIMIT ?"
        )
        last = 0
        while numbers := self.database.column(sql, last, EventType.UTTERANCE, _LISTED_AT_ONCE):
            with self.transaction():
                self.listings.drop(numbers)
                for n, record in self.numbered(numbers).items():
                    self.listings.replace(n, None, record)
            last = numbers[-1]
        self.set_meta(LISTED_AS, LISTINGS_VERSION)

    def update_spellings(self) -> None:
        """Fill the table of spellings if an earlier release did not. As `update_listings`."""
        if self.meta(SPELLED_AS) == SPELLINGS_VERSION:
            return
        sql, last = "SELECT n FROM records WHERE n > ? ORDER BY n LIMIT ?", 0
        while numbers := self.database.column(sql, last, _LISTED_AT_ONCE):
            with self.transaction():
                self.spellings.rebuild(self.with_hidden.numbered(numbers))
            last = numbers[-1]
        self.set_meta(SPELLED_AS, SPELLINGS_VERSION)

    def _set_scope(self, n: int, record: Record, scope: str) -> Record:
        moved = replace(record, scope=scope)
        self.database.run("UPDATE records SET scope = ? WHERE n = ?", scope, n)
        self._index(n, record, moved, None)
        if record.may_sync or moved.may_sync:
            self.note_change(record.id)
        return moved

    def _index(self, n: int, old: Record | None, new: Record, vector: Vector | None) -> None:
        if new.sources != (old.sources if old else ()):
            self.database.run("DELETE FROM sources WHERE n = ?", n)
            self.database.run_many(
                "INSERT INTO sources (n, position, source, span_start, span_end, role) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                ((n, at, s.id, s.start, s.end, s.role) for at, s in enumerate(new.sources)),
            )
        self.keywords.replace(n, old, new)
        if old and old.scope == WEARER_SCOPE != new.scope:
            self.database.run("DELETE FROM mentions WHERE n = ?", n)
        elif new.scope == WEARER_SCOPE and (
            old is None or (old.fields, old.scope) != (new.fields, new.scope)
        ):
            self.mentions.replace(n, new)  # the graph is the wearer's
        self.listings.replace(n, old, new)
        if old is None:
            self.vectors.add(n, new, vector)
            return
        self.sketches.describe(n, new)
        if old.text != new.text:
            self.vectors.set(n, vector)
            self.masks.follow(new.id, old.text, new.text)

    def _find(self, id: str) -> tuple[int, Record | None]:
        return next(iter(self._load("id = ?", id, hidden=True).items()), (0, None))

    def _load(self, clause: str, *parameters: object, hidden: bool = False) -> dict[int, Record]:
        rows = self.database.rows(f"SELECT n, {COLUMNS} FROM records WHERE {clause}", *parameters)
        if not (hidden or self._loads_hidden):
            rows = [row for row in rows if not row[_SCOPE].startswith(HIDDEN)]
        if not rows:
            return {}
        sources, refs = defaultdict(list), defaultdict(list)
        for n, id, start, end, role, ref in self.database.rows(
            "SELECT sources.n, source, span_start, span_end, role, ref "
            f"FROM sources LEFT JOIN records ON id = source WHERE sources.n {LISTED} "
            "ORDER BY sources.n, position",
            json.dumps([row[0] for row in rows]),
        ):
            sources[n].append(Source(id, start, end, Role(role)))
            if ref is not None:
                refs[n].append(ref)
        return {row[0]: from_row(row[1:], tuple(sources[row[0]]), refs[row[0]]) for row in rows}


def _words_differ(old: Record, new: Record) -> bool:
    return (old.text, old.redactions) != (new.text, new.redactions)


def _is_tick(old: Record, new: Record) -> bool:
    if not isinstance(old.fields, Episode) or old.event_type is not EventType.COMMITMENT:
        return False
    fields = replace(old.fields, done=bool(new.done))
    return replace(old, fields=fields, author=new.author, version=new.version) == new


def _position(cursor: str) -> list[int]:
    at, _, n = cursor.partition("_")
    if not all(
        part.isascii() and part.isdigit() and len(part) < 19 for part in (at.removeprefix("-"), n)
    ):
        raise InputError("That cursor is not one that a page gave")
    return [int(at), int(n)]
