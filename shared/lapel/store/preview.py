"""A store on which an erasure can be tried out, without writing or taking the write lock."""

import re
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from lapel.store.database import Database, Row
from lapel.store.history import Cause
from lapel.store.spellings import all_words
from lapel.store.store import Store
from lapel.text.spans import find_outside_placeholders
from lapel.types.kinds import Kind
from lapel.types.records import Record, Source


class PreviewStore(Store):
    """Keeps changes to stored records in memory, and drops every other write.

    The records that it loads show those changes. Indexes and plain SQL do not.
    """

    def __init__(self, store: Store) -> None:
        super().__init__(_ReadOnlyDatabase(store.database), store.clock)
        self._changed: dict[str, Record | None] = {}
        self._redacted: set[str] = set()

    def put(self, record: Record, cause: Cause | None = None, **_: object) -> Record:
        if old := self.get(record.id):
            record = self._changed[record.id] = replace(record, version=old.version + 1)
            if record.redactions > old.redactions:
                self._redacted.add(record.id)
        return record

    def remove(self, id: str, **_: object) -> None:
        self._changed[id] = None

    def unhidden(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Hidden records stay so, since showing them is a write."""
        return nullcontext()

    def get(self, id: str) -> Record | None:
        return self._changed[id] if id in self._changed else super().get(id)

    def dependents(self, *ids: str) -> list[Record]:
        wanted = set(ids)
        return [r for r in super().dependents(*ids) if any(s.id in wanted for s in r.sources)]

    def echoes(self, id: str) -> list[Source]:
        return [e for e in super().echoes(id) if e.id not in self._redacted and self.get(e.id)]

    def containing(
        self,
        pattern: re.Pattern[str],
        id: str | None = None,
        *,
        refs: bool = False,
        names: Collection[str] = (),
    ) -> list[Record]:
        stored = super().containing(pattern, id, refs=refs, names=names)
        found = [each for each in stored if each.id not in self._redacted]
        # These have lost their history, and their words are not the stored ones.
        for record in self.get_all(self._redacted & {id} if id else self._redacted):
            words = "" if record.kind is Kind.VAULT else all_words(record, refs=refs)
            if find_outside_placeholders(pattern, words):
                found.append(record)
        return sorted(found, key=lambda each: each.at)

    def _load(self, clause: str, *parameters: object, hidden: bool = False) -> dict[int, Record]:
        stored = super()._load(clause, *parameters, hidden=hidden)
        latest = ((n, self._changed.get(each.id, each)) for n, each in stored.items())
        return {n: record for n, record in latest if record}


class _ReadOnlyDatabase(Database):
    def __init__(self, whole: Database) -> None:
        self._whole = whole
        self.keywords, self.cosine_distance = whole.keywords, whole.cosine_distance

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        if not sql.lstrip().startswith(("SELECT", "WITH")):
            raise NotImplementedError("A preview only reads")
        return self._whole.rows(sql, *parameters)

    def run(self, sql: str, *parameters: object) -> None:
        pass

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        pass

    def transaction(self, *, keep: bool = True) -> AbstractContextManager[None]:
        return nullcontext()
