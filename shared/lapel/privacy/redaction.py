"""Erases, masks and withdraws records, and carries each change into what was derived from them.

Everything here runs inside the caller's transaction. A derived record that loses a source it needs
is erased, and its other sources are queued to be filed again, so nothing else is lost with it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from typing import Any

from lapel.store import Store
from lapel.store.database import is_hub
from lapel.store.history import Cause
from lapel.store.lookups import replaced_by
from lapel.store.outbox import WORDS_OF
from lapel.store.redaction_ids import RedactionIds
from lapel.store.turns import any_turn_id
from lapel.text.spans import (
    Edit,
    apply_edits,
    edits_between,
    find_outside_placeholders,
    opening,
    shifted,
)
from lapel.types.duplicates import as_twin, is_twin
from lapel.types.generated import is_generated
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import OVERHEARD, Episode, EventType, Kind, Resource
from lapel.types.records import Author, Operation, Record, Revision, Role, Source

Edits = Mapping[str, Sequence[Edit]]
"""By the id of the record whose text they change."""

BLANK = "[forgotten]"

# Fields whose values are Lapel's own terms, rather than anybody's words.
_TERMS = frozenset({"predicate", "topic", "entry_type", "resource_type"})
_LEAD_LENGTH = 160
_LONGEST_ID = 64
_REASONED_EVENTS = (EventType.COMMITMENT, EventType.DECISION)
_QUOTED = Cause(Operation.UPDATE, "a turn that it was made from has changed")
_HISTORY_ERASED = Cause(Operation.UPDATE, "its first wording went with a turn that has changed")
EDITED = Cause(Operation.UPDATE, "edited", Author.USER)
REINSTATED = Cause(Operation.UPDATE, "the fact that replaced it was erased")
_BLANKED = Cause(Operation.UPDATE, "a fact in it was forgotten", Author.USER)
SAID_DONE = "it was said to be done"
_REOPENED = Cause(Operation.UPDATE, "the turn that ticked it off has changed")
_READ_AGAIN = Cause(Operation.DELETE, "it was set aside when its turns were read again")
_REWORDED = (EDITED.reason, _HISTORY_ERASED.reason)
"""The steps that show a rewording even after the history has lost its texts."""


def with_text(record: Record, text: str) -> Record:
    """The record with a new text. A passage's summary quotes its text, and so is renewed too."""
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


def tick_of(record: Record) -> Source | None:
    """The words that ticked off a to-do which the user has not touched, on whichever replica."""
    is_ticked = record.owner and record.done and record.author is not Author.USER
    has_tick = is_ticked and record.sources and record.sources[-1].role is Role.REPEATS
    return record.sources[-1] if has_tick else None


def is_shared(store: Store, record: Record) -> bool:
    """Whether another replica may hold it, and so an edit of it that has not arrived yet."""
    if not record.may_sync:
        return False
    return not is_hub(store.database) or bool(store.outbox.known_among([record.id]))


class Redactor:
    def __init__(
        self,
        store: Store,
        *,
        spare_private: bool = False,
        reinstates: Callable[[Record], bool] = bool,
    ) -> None:
        """`spare_private` is for another replica's changes, which must leave private records.

        `reinstates` says of an erased fact whether those that it had retired hold again.
        """
        self._reinstates = reinstates
        self._store = store.with_hidden
        self._spare_private = spare_private
        self.erased: list[Record] = []
        self.rewritten: list[Record] = []
        self.reinstated: list[Record] = []

    def forget(self, id: str) -> None:
        """Erase a record, and blank the spans of its sources that say what it says."""
        record = self._store.get(id)
        if record is None or (self._spare_private and record.private):
            return
        alike = (record, *self._duplicates(record))
        spans = [*record.sources, *(span for r in alike for span in self._store.echoes(r.id))]
        told = [span for span in spans if span.role is not Role.EXPLAINS and span.end > span.start]
        self._ask_others_to_blank(record, told)
        self.erase(id)
        if not is_summary(record):
            self._blank(told)

    def follow_tombstone(self, id: str) -> None:
        """If a synced tombstone is a `WORDS_OF` request, forgets that record and its words."""
        if id.startswith(WORDS_OF):
            self.forget(id.removeprefix(WORDS_OF))

    def erase(self, id: str, *, origin: str | None = None) -> None:
        """Erase a record and what derives from it."""
        record = self._store.get(id)
        self._store.remove(id, origin=origin)
        if record is None:
            return
        self.erased.append(record)
        if self._reinstates(record):
            self.reinstate_predecessors(record)
        for dependent in self._dependents(id):
            self._detach(dependent, id)
        if record.conversation and not record.sources:
            self._summarise_again(record.conversation)

    def set_aside(self, record: Record) -> None:
        """Undo a derived record without erasing it, which would win against an edit elsewhere.

        It becomes a twin. What is next filed from the same words takes its id.
        """
        if is_twin(record):
            return
        sources = tuple(source for source in record.sources if source.role is not Role.REPEATS)
        self._store.put(as_twin(replace(record, sources=sources)), _READ_AGAIN)
        self.reinstate_predecessors(record)
        for dependent in self._dependents(record.id):
            self._detach(dependent, record.id)

    def erase_all(self, ids: Collection[str]) -> None:
        """As `erase` for each that is stored, but what many of them repeat is written once."""
        going = set(ids)
        for dependent in self._dependents(*ids):
            self._drop_repeats(dependent, going)
        for id in ids:
            if self._store.get(id):
                self.erase(id)

    def spare_secrets(self, ids: Collection[str]) -> None:
        """Unlinks vault entries from records that are about to be erased, so that they survive."""
        for entry in self._store.dependents(*ids):
            if entry.kind is Kind.VAULT and entry.id not in ids:
                others = tuple(source for source in entry.sources if source.id not in ids)
                self._store.put(replace(entry, sources=others))

    def rewrite(self, record: Record, edits: Sequence[Edit], cause: Cause) -> None:
        """Replace spans of a record's text for good: its history loses the old words too."""
        self.follow_edits(record.id, edits)
        self._redact(with_text(record, apply_edits(record.text, edits)), cause)

    def follow_edits(self, id: str, edits: Sequence[Edit], *, keep_edited: bool = False) -> None:
        """Erase what rests on the spans that are about to change, and move the other spans.

        `keep_edited` spares what the user has edited, which could not be derived again.
        """
        self._follow({id: edits}, keep_edited=keep_edited)

    def blank_in_edited(self, id: str, edits: Sequence[Edit], words: set[str]) -> None:
        """Blank a turn's forgotten words in the user's records, which `follow_edits` spares."""

        def blanked(text: str) -> str:
            return re.sub(r"\w+", lambda word: BLANK if word[0] in words else word[0], text)

        for kept in self._dependents(id):
            is_touched = any(s.id == id and _touched(s, edits) for s in kept.sources)
            if is_touched and kept.author is Author.USER and not is_summary(kept):
                new = with_words_replaced(kept, blanked)
                if new != kept:
                    self._redact(new, _QUOTED)

    def follow_rewording(self, record: Record, text: str) -> None:
        """Call before a turn's text changes. Erases its facts, since any new word may alter them.

        Facts that the user has edited are kept, and their spans are moved.
        """
        self.untick(record.id)
        self.follow_edits(record.id, [Edit(0, len(record.text), record.text)], keep_edited=True)
        edited = [each for each in self._dependents(record.id) if each.kind is not Kind.VAULT]
        edits = edits_between(record.text, text) if edited else []
        for dependent in edited:
            # Where its words are gone, it still cites the turn, and claims none of the new ones.
            sources = tuple(
                replace(s, start=0, end=0) if s.id == record.id and _touched(s, edits) else s
                for s in dependent.sources
            )
            self._shift(self._store.put(replace(dependent, sources=sources)), {record.id: edits})

    def untick(self, id: str) -> None:
        """Opens the to-dos that this turn ticked off, edited ones too, before the turn changes."""
        for dependent in self._dependents(id):
            if self._was_ticked_by(dependent, id):
                self._detach(dependent, id)

    def unfile(self, id: str) -> None:
        """Undo what a reasoner made of a record, and queue it to be read again."""
        for dependent in self._dependents(id):
            is_made = _is_reasoned(dependent) or is_generated(dependent)
            if dependent.author is Author.USER or not is_made:
                continue
            if _only_repeats(dependent, id) or not is_shared(self._store, dependent):
                self._detach(dependent, id)
                continue
            if is_summary(dependent):
                self._reduce_to_quotation(dependent)
            else:
                self.set_aside(dependent)
            self._read_again(source.id for source in dependent.sources)
        self._store.drop_echoes(id)
        self._read_again([id])

    def mask(
        self, records: Iterable[Record], pattern: re.Pattern[str], mask: str, *, refs: bool = False
    ) -> None:
        """Replace each match in these records, their history, and what derives from them."""

        def edits(text: str) -> list[Edit]:
            return [Edit(*span, mask) for span in find_outside_placeholders(pattern, text)]

        def masked(text: str) -> str:
            return apply_edits(text, edits(text))

        if mask != BLANK:  # a forgotten person's namesake keeps the name
            self._store.person_choices.mask(pattern, mask)
        for id in [record.id for record in records]:
            if (record := self._store.get(id)) is None:
                continue
            self.follow_edits(id, edits(record.text), keep_edited=True)
            for dependent in self._dependents(id):
                self.mask(self._store.containing(pattern, dependent.id), pattern, mask)
            ref = masked(record.ref) if refs and record.ref else record.ref
            cause = Cause(Operation.UPDATE, "words in it were masked")
            new = replace(with_words_replaced(record, masked), ref=ref)
            self._redact(new, cause, only_masks=mask != BLANK)

    def withdraw(self, id: str, cause: Cause) -> None:
        """Makes a record private, along with everything derived from it."""
        record = self._store.get(id)
        if record is None or record.private:
            return
        self.rewritten.append(self._store.put(replace(record, private=True), cause))
        for dependent in self._dependents(id):
            if not dependent.private and (is_summary(dependent) or _only_repeats(dependent, id)):
                self._detach(dependent, id)
            else:
                self.withdraw(dependent.id, replace(cause, reason="its source is private"))
        self._read_again([id])

    def _reduce_to_quotation(self, summary: Record) -> None:
        """It keeps its id and none of a model's words, until filing renews it."""
        stated = summary.sources[0]
        turn = self._store.get(stated.id)
        assert isinstance(summary.fields, Episode)
        text = (turn.text[stated.start : stated.end] if turn else "") or BLANK
        fields = replace(summary.fields, title="", imported_title=False, imported_text=False)
        self._store.put(replace(summary, text=text, fields=fields, sources=(stated,)))

    def _blank(self, told: Iterable[Source]) -> None:
        spans = defaultdict(list)
        for each in told:
            spans[each.id].append((each.start, each.end))
        for source in self._store.get_all(spans):
            if source.sources:  # it is itself derived, so the words are in its own sources
                self.forget(source.id)
        turns = [e for e in self._store.get_all(spans) if not (self._spare_private and e.private)]
        blanks = {turn.id: _blanks(spans[turn.id]) for turn in turns}
        self._follow(blanks)
        for turn in turns:
            self._redact(with_text(turn, apply_edits(turn.text, blanks[turn.id])), _BLANKED)

    def _follow(self, edits: Edits, *, keep_edited: bool = False) -> None:
        """For many texts at once, so that a record which rests on all of them is written once."""
        for dependent in self._dependents(*edits):
            touched: dict[str, set[Role]] = defaultdict(set)
            for source in dependent.sources:
                if _touched(source, edits.get(source.id, ())):
                    touched[source.id].add(source.role)
            lost = [id for id, roles in touched.items() if _loses(dependent, roles, keep_edited)]
            if staying := self._detach_all(dependent, lost):
                self._shift(staying, edits)
                if len(lost) < len(touched):
                    self._drop_generated_words(staying, edits)
        self._read_again(edits)

    def _detach_all(self, dependent: Record, ids: Collection[str]) -> Record | None:
        """Returns the record as it is then, unless it has been erased."""
        dependent = self._drop_repeats(dependent, set(ids))
        left = {source.id for source in dependent.sources}
        record: Record | None = dependent
        for id in ids:
            if record and id in left:
                self._detach(record, id)
                record = self._store.get(dependent.id)
        return record

    def _drop_repeats(self, dependent: Record, ids: set[str]) -> Record:
        """Detach it from those that only repeat it. Not a to-do, which one may have ticked off."""
        needed = {each.id for each in dependent.sources if each.role is not Role.REPEATS}
        sources = tuple(e for e in dependent.sources if e.id in needed or e.id not in ids)
        if dependent.owner or not needed or sources == dependent.sources:
            return dependent
        return self._store.put(replace(dependent, sources=sources))

    def _ask_others_to_blank(self, record: Record, told: Iterable[Source]) -> None:
        """Leaves a `WORDS_OF` tombstone, so that other replicas blank the turns missing here.

        That happens when turns do not sync. Left as it is, such a turn would produce the fact
        again.
        """
        request = WORDS_OF + record.id
        if record.may_sync and not is_summary(record) and len(request) <= _LONGEST_ID:
            elsewhere = not all(self._store.has_known(span.id) for span in told)
            if elsewhere and not self._store.is_erased(request):
                self._store.remove(request)

    def _duplicates(self, record: Record) -> list[Record]:
        """The duplicates that the cloud merged into the record.

        Private turns may have repeated one.
        """
        told = {replace(source, role=Role.EXPLAINS) for source in record.sources}
        dependents = self._store.dependents(*(source.id for source in told))
        return [each for each in dependents if is_twin(each) and each.sources[0] in told]

    def _dependents(self, *ids: str) -> Iterable[Record]:
        """Yields each dependent freshly read, since handling one may change the next."""
        for listed in self._store.dependents(*ids):
            dependent = self._store.get(listed.id)
            if dependent and not (self._spare_private and dependent.private):
                yield dependent

    def _detach(self, dependent: Record, source_id: str) -> None:
        steps = self._store.history.of(dependent) if dependent.owner else []
        ticks = {step.source for step in steps if step.reason == SAID_DONE}
        if sources := _sources_without(dependent, source_id, ticks):
            self._put_without(dependent, source_id, sources)
            if any(s.id == source_id and s.role is not Role.REPEATS for s in dependent.sources):
                self._drop_generated_words(dependent, {})
        else:
            self.erase(dependent.id)
            self._read_again(source.id for source in dependent.sources)

    def _put_without(self, old: Record, source_id: str, sources: tuple[Source, ...]) -> None:
        """A to-do that this source had ticked off is open again."""
        record = replace(old, sources=sources)
        if isinstance(record.fields, Episode) and self._was_ticked_by(old, source_id):
            self._store.put(replace(record, fields=replace(record.fields, done=False)), _REOPENED)
        else:
            self._store.put(record)

    def _was_ticked_by(self, record: Record, id: str) -> bool:
        if tick := tick_of(record):
            return tick.id == id
        steps = self._store.history.of(record) if record.owner and record.done else []
        return any((step.reason, step.source) == (SAID_DONE, id) for step in steps[-1:])

    def _drop_generated_words(self, old: Record, edits: Edits) -> None:
        """A generated record that stays for the user's sake may hold words that are about to go.

        If they reworded it, its history loses its texts. If they only ticked it off or restored it,
        it becomes a quotation of its span, for as long as it has one. `edits` are those that the
        turns have yet to get.
        """
        record = self._store.get(old.id) if _is_edited_and_generated(old) else None
        if record is None:
            return
        steps = self._store.history.of(record)
        turn = self._store.get(record.sources[0].id)
        if len({step.text for step in steps}) > 1:
            self._redact(record, _HISTORY_ERASED)
        elif turn and record.sources[0].end and not _may_be_reworded(record, steps):
            text = apply_edits(turn.text, edits.get(turn.id, ()))
            quotation = text[record.sources[0].start : record.sources[0].end].strip() or BLANK
            is_a_sentence = (
                record.event_type is EventType.COMMITMENT or record.kind is Kind.SEMANTIC
            )
            if is_a_sentence and quotation != record.text:
                self._redact(_quoting(record, quotation), _QUOTED)

    def _shift(self, dependent: Record, edits: Edits) -> None:
        def moved(source: Source) -> Source:
            start, end = shifted((source.start, source.end), edits[source.id])
            return replace(source, start=start, end=end)

        sources = tuple(moved(s) if s.id in edits else s for s in dependent.sources)
        if sources != dependent.sources:
            self._store.put(replace(dependent, sources=sources))

    def _read_again(self, ids: Iterable[str]) -> None:
        self._store.jobs.add(each.id for each in self._store.get_all(ids) if not each.sources)

    def _redact(self, record: Record, cause: Cause, *, only_masks: bool = False) -> None:
        redacted = replace(record, redactions=record.redactions + 1)
        self.rewritten.append(self._store.put(redacted, cause, only_masks=only_masks))
        # Assign its id now, so no backup has one without the other.
        RedactionIds(self._store.database).of(redacted)

    def reinstate_predecessors(self, erased: Record) -> None:
        """Restores the facts that the erased one had retired, with its end date and successor."""
        for older in replaced_by(self._store, [erased.id]):
            if not (self._spare_private and older.private):
                until, successor = erased.valid_until, erased.replaced_by
                again = replace(older, valid_until=until, replaced_by=successor)
                self.reinstated.append(self._store.put(again, REINSTATED))

    def _summarise_again(self, conversation: str) -> None:
        """Queues one turn of the conversation, which renews the summary and the participants."""
        if id := any_turn_id(self._store, conversation):
            self._store.jobs.add([id])


def _quoting(record: Record, quotation: str) -> Record:
    """A suggested fact's fields are a model's words too."""
    if record.kind is Kind.SEMANTIC and record.verdict:
        record = replace(record, fields=replace(OVERHEARD, verdict=record.verdict))
    return replace(record, text=quotation)


def _is_reasoned(record: Record) -> bool:
    reasoned = (Kind.CORE, Kind.SEMANTIC, Kind.PROCEDURAL)
    return record.kind in reasoned or record.event_type in _REASONED_EVENTS


def _is_edited_and_generated(record: Record) -> bool:
    return record.author is Author.USER and is_generated(record) and not is_summary(record)


def _loses(dependent: Record, touched: set[Role], keep_edited: bool) -> bool:
    """Whether it loses a source in which the spans with these roles are about to change."""
    if keep_edited and dependent.author is Author.USER:
        return False
    # The words that it states are still there, though the model saw others too.
    return not (_is_edited_and_generated(dependent) and touched == {Role.EXPLAINS})


def _may_be_reworded(record: Record, steps: Sequence[Revision]) -> bool:
    """One that came from another replica as the user's, and is not ticked off, was edited there.

    Not so one that has a verdict, which an edit takes away.
    """
    is_unedited = record.verdict or getattr(record.fields, "done", False)
    came_edited = steps[0].author is Author.USER and not is_unedited
    return came_edited or any(step.reason in _REWORDED for step in steps)


def _touched(source: Source, edits: Iterable[Edit]) -> bool:
    return any(source.overlaps(edit.start, edit.end) for edit in edits)


def _sources_without(
    dependent: Record, source_id: str, ticks: Collection[str | None]
) -> tuple[Source, ...]:
    """The record's sources once `source_id` is gone. Empty if the record must be erased.

    `ticks` are the turns that said it was done, none of which can stand in for the one that goes.
    """
    others = [source for source in dependent.sources if source.id != source_id]
    lost = {source.role for source in dependent.sources if source.id == source_id}
    if lost == {Role.REPEATS}:
        return tuple(others)
    # Only user edits and vault entries are kept. Anything else can be derived again.
    edited = dependent.author is Author.USER and not is_summary(dependent)
    if not (edited or dependent.kind is Kind.VAULT):
        return ()
    if Role.STATES not in lost:
        return tuple(others)
    repeats = [each for each in others if each.role is Role.REPEATS and each.id not in ticks]
    if not repeats or any(source.role is Role.STATES for source in others):
        return ()
    return (replace(repeats[0], role=Role.STATES), *(s for s in others if s is not repeats[0]))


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
