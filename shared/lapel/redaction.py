"""Taking words back out of the store, and following them into all that was derived from them.

Everything here runs inside the caller's transaction. A derived record that loses its ground is
erased, and its other sources are queued to be read again, so nothing else is lost with it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from typing import Any

from lapel.inputs import ME, UNKNOWN
from lapel.kinds import EventType, Kind, Resource
from lapel.records import Author, Operation, Record, Role
from lapel.store import Store
from lapel.store.history import Cause
from lapel.text import Edit, apply_edits, opening, shifted

BLANK = "[forgotten]"

# Fields whose values are Lapel's own terms, rather than anybody's words.
_TERMS = frozenset({"predicate", "topic", "entry_type", "resource_type"})
_LEAD_LENGTH = 160


def with_text(record: Record, text: str) -> Record:
    """A passage's summary quotes its text, and so follows it."""
    if isinstance(record.fields, Resource):
        lead = text[slice(*opening(text, _LEAD_LENGTH))]
        return replace(record, text=text, fields=replace(record.fields, summary=lead))
    return replace(record, text=text)


def with_words_replaced(record: Record, change: Callable[[str], str]) -> Record:
    """Apply `change` to every part of the record that holds somebody's words."""

    def changed(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(changed, value))
        return change(value) if type(value) is str and value not in (ME, UNKNOWN) else value

    names = (each.name for each in dataclass_fields(record.fields) if each.name not in _TERMS)
    fields = replace(
        record.fields, **{name: changed(getattr(record.fields, name)) for name in names}
    )
    return replace(record, text=change(record.text), speaker=changed(record.speaker), fields=fields)


def is_summary(record: Record) -> bool:
    """Whether the record stands for a whole conversation or document."""
    if isinstance(record.fields, Resource):
        return record.fields.resource_type == "summary"
    return record.event_type is EventType.CONVERSATION


class Redactor:
    def __init__(self, store: Store, *, spare_private: bool = False) -> None:
        """`spare_private` is for changes from another replica, which may not touch those."""
        self._store = store
        self._spare_private = spare_private
        self.erased: list[Record] = []
        self.rewritten: list[Record] = []

    def forget(self, id: str) -> None:
        """Erase a record, and blank the spans of its sources that say what it says."""
        record = self._store.get(id)
        if record is None:
            return
        self.erase(id)
        if is_summary(record):
            return
        told = [s for s in record.sources if s.role is not Role.EXPLAINS and s.end > s.start]
        for source_id in dict.fromkeys(source.id for source in told):
            source = self._store.get(source_id)
            if source and source.sources:
                self.forget(source.id)  # a digest of facts: its words lie one step further back
            elif source:
                blanks = _blanks((s.start, s.end) for s in told if s.id == source_id)
                cause = Cause(Operation.UPDATE, "a fact in it was forgotten", Author.USER)
                self.rewrite(source, blanks, cause)

    def erase(self, id: str, *, origin: str | None = None) -> None:
        """Erase a record and what derives from it."""
        record = self._store.get(id)
        self._store.remove(id, origin=origin)
        if record is None:
            return
        self.erased.append(record)
        self._reinstate(record)
        for dependent in self._dependents(id):
            self._detach(dependent, id)
        if record.conversation and not record.sources:
            self._summarise_again(record.conversation)

    def rewrite(self, record: Record, edits: Sequence[Edit], cause: Cause) -> None:
        """Replace spans of a record's text for good: its history loses the old words too."""
        self.follow_edits(record.id, edits)
        rewritten = with_text(record, apply_edits(record.text, edits))
        self._redact(rewritten, cause)

    def follow_edits(self, id: str, edits: Sequence[Edit], *, keep_edited: bool = False) -> None:
        """Erase what rests on the spans that are about to change, and move the other spans.

        `keep_edited` spares what the user has edited, which could not be derived again.
        """
        for dependent in self._dependents(id):
            spans = [source for source in dependent.sources if source.id == id]
            touched = any(span.overlaps(edit.start, edit.end) for span in spans for edit in edits)
            if touched and not (keep_edited and dependent.author is Author.USER):
                self._detach(dependent, id)
                self._store.jobs.add([id])
            else:
                self._shift(dependent, id, edits)

    def mask(self, records: Iterable[Record], pattern: re.Pattern[str], mask: str) -> None:
        """Replace each match in these records, their history, and what derives from them."""
        cause = Cause(Operation.UPDATE, "words in it were masked")
        for id in [record.id for record in records if record.kind is not Kind.VAULT]:
            if (record := self._store.get(id)) is None:
                continue
            edits = [Edit(*match.span(), mask) for match in pattern.finditer(record.text)]
            self.follow_edits(id, edits, keep_edited=True)
            edited = [each for each in self._dependents(id) if each.author is Author.USER]
            self.mask(edited, pattern, mask)
            self._redact(with_words_replaced(record, lambda text: pattern.sub(mask, text)), cause)

    def withdraw(self, id: str, cause: Cause) -> None:
        """Make a record private, and with it all that was made by reading it."""
        record = self._store.get(id)
        if record is None or record.private:
            return
        self.rewritten.append(self._store.put(replace(record, private=True), cause))
        for dependent in self._dependents(id):
            if not dependent.private and (is_summary(dependent) or _only_repeats(dependent, id)):
                self._detach(dependent, id)
            else:
                self.withdraw(dependent.id, replace(cause, reason="its source is private"))
        if record.conversation and not record.sources:
            self._summarise_again(record.conversation)

    def _dependents(self, id: str) -> Iterable[Record]:
        """Each is read when its turn comes, since dealing with one may change the next."""
        for listed in self._store.dependents(id):
            dependent = self._store.get(listed.id)
            if dependent and not (self._spare_private and dependent.private):
                yield dependent

    def _detach(self, dependent: Record, source_id: str) -> None:
        others = tuple(source for source in dependent.sources if source.id != source_id)
        if others and (dependent.kind is Kind.VAULT or _only_repeats(dependent, source_id)):
            self._store.put(replace(dependent, sources=others))
        else:
            self.erase(dependent.id)
            self._store.jobs.add(source.id for source in dependent.sources)

    def _shift(self, dependent: Record, source_id: str, edits: Sequence[Edit]) -> None:
        sources = tuple(
            replace(source, start=shifted(source.start, edits), end=shifted(source.end, edits))
            if source.id == source_id
            else source
            for source in dependent.sources
        )
        if sources != dependent.sources:
            self._store.put(replace(dependent, sources=sources))

    def _redact(self, record: Record, cause: Cause) -> None:
        redacted = replace(record, redactions=record.redactions + 1)
        self.rewritten.append(self._store.put(redacted, cause))

    def _reinstate(self, erased: Record) -> None:
        """What the erased fact had retired holds again, for as long as that fact would have."""
        cause = Cause(Operation.UPDATE, "the fact that replaced it was erased")
        for older in self._store.where("replaced_by = ?", erased.id):
            if not (self._spare_private and older.private):
                until, successor = erased.valid_until, erased.replaced_by
                self._store.put(replace(older, valid_until=until, replaced_by=successor), cause)

    def _summarise_again(self, conversation: str) -> None:
        """Reading any one turn again renews the summary and the list of participants."""
        self._store.jobs.add(
            self._store.database.column(
                "SELECT id FROM records WHERE conversation = ? "
                "AND n NOT IN (SELECT n FROM sources WHERE n = records.n) LIMIT 1",
                conversation,
            )
        )


def _only_repeats(dependent: Record, source_id: str) -> bool:
    roles = {source.role for source in dependent.sources if source.id == source_id}
    return roles == {Role.REPEATS}


def _blanks(spans: Iterable[tuple[int, int]]) -> list[Edit]:
    blanks: list[Edit] = []
    for start, end in sorted(spans):
        if blanks and start <= blanks[-1].end:
            blanks[-1] = replace(blanks[-1], end=max(end, blanks[-1].end))
        else:
            blanks.append(Edit(start, end, BLANK))
    return blanks
