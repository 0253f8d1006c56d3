"""Putting an import through the gate before any of it is stored. Nothing in the file is trusted.

The turns of an honest export have passed the gate once, and pass it again unchanged. The gate never
saw the records derived from them, so of those it screens only what goes beyond the words of their
sources.
"""

import calendar
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from dataclasses import fields as dataclass_fields
from itertools import groupby, islice

from lapel.exports.import_staging import BATCH, Fate, Staged, Staging
from lapel.exports.schema import RecordLine, SourceSpan
from lapel.memory import Memory
from lapel.models.embedder import load_embedder
from lapel.models.siglip_labels import load_vocabulary
from lapel.privacy.drafts import Draft
from lapel.privacy.masks import mask_ref
from lapel.privacy.names import NAME_PREDICATE, mask_names, wearer_names
from lapel.privacy.redaction import is_summary, with_words_replaced
from lapel.privacy.screener import Screened
from lapel.reasoning.local.rewrite import third_person
from lapel.settings import IMAGE_MODEL
from lapel.store.mentions import entity_key
from lapel.text.spans import PLACEHOLDER, Edit, apply_edits, find_outside_placeholders
from lapel.types.inputs import ME, Origin
from lapel.types.kinds import CoreFact, EventType, Kind
from lapel.types.records import Author, Record, Role
from lapel.types.sightings import NOTHING_READ, labels_in

_LOOK_BACK = 4
_WORD = re.compile(r"[^\W_]+")
_FILLER_WORDS = frozenset({ME, "someone", "how", "to", "is", "has", "would", "will"})
_DATE = r"(?:19|2[0-2])\d\d(?:-[01]\d(?:-[0-3]\d)?)?"
_MONTH = f"(?:{'|'.join(calendar.month_name[1:])})"
_DAY = rf"(?:[1-3]?\d )?(?:{_MONTH} )?(?:(?:19|2[0-2])\d\d )?"
_ADDITIONS = re.compile(
    rf"^\d\d?\. | \({_DATE}(?: to {_DATE})?\)"
    rf"| \({_DAY}to (?:[1-3]?\d )?{_MONTH} {_DATE}\)"
    r"| \(a routine, (?:on [A-Z][a-z]{2,5}days )?around \d\d:\d\d\)",
    re.MULTILINE,
)
"""What filing adds to a speaker's words: a step's number, the date meant, a routine's time."""
_TERMS = frozenset({"predicate", "aspect", "topic", "entry_type", "resource_type"})
_TERM = re.compile(r"[a-z]{0,20}(?:[_ -][a-z]{1,20}){0,2}")


@dataclass(slots=True)
class GateResults:
    masked: set[str] = field(default_factory=set)
    made_private: set[str] = field(default_factory=set)
    secrets: dict[str, list[Screened]] = field(default_factory=dict)
    """What is to go into the vault with each record."""


class ImportGate:
    def __init__(self, memory: Memory, staging: Staging) -> None:
        self.results = GateResults()
        self._store = memory.store
        self._staging = staging
        self._gate = memory.writer.gate
        self._embedder = load_embedder(str(memory.store.vectors.model))
        self._names = wearer_names(memory.store)
        self._stating_core: set[str] = set()
        for batch in staging.batches(Fate.NEW, kind=Kind.CORE):
            for each in batch:
                self._note_core_fact(each.line.record())

    def run(self) -> None:
        staged = self._staging.new_in_context()
        for _, together in groupby(staged, key=lambda s: s.line.conversation or s.line.id):
            earlier: list[Staged] = []
            while new := list(islice(together, BATCH)):
                earlier = self._check_turns(earlier, new)[-_LOOK_BACK:]
        for batch in self._staging.batches(Fate.NEW, derived=True):
            with self._staging.transaction():
                for each in batch:
                    self._check_derived(each)

    def _note_core_fact(self, core: Record) -> None:
        assert isinstance(core.fields, CoreFact)
        self._stating_core.update(each.id for each in core.sources[:1] if each.role is Role.STATES)
        if (entity_key(core.subject), core.predicate) == (ME, NAME_PREDICATE):
            self._names |= {core.object, core.alias} - {""}

    def _check_turns(self, earlier: list[Staged], new: list[Staged]) -> list[Staged]:
        """Screen new turns with the `earlier` ones: a neighbour may show one to be a secret."""
        frames = [each for each in new if _is_frame(each.line)]
        turns = [*earlier, *(each for each in new if not _is_frame(each.line))]
        drafts = [Draft(each.line.record(), Origin.TYPED) for each in turns]
        screened = self._gate.screen(drafts, len(earlier)) if drafts else []
        with self._staging.transaction():
            for each in frames:
                frame = Draft(each.line.record(), Origin.SEEN)
                self._mask_and_judge(each, self._gate.screener.screen_frame(frame))
            return [
                self._mask_and_judge(each, result)
                if each.fate is Fate.NEW or result.caught
                else each
                for each, result in zip(turns, screened, strict=True)
            ]

    def _check_derived(self, staged: Staged) -> None:
        line = staged.line
        in_file = self._staging.get_all(span.id for span in line.sources)
        if masked := {id for id, each in in_file.items() if each.fate is Fate.MASKED}:
            if any(s.id in masked and s.role is not Role.REPEATS for s in line.sources) and (
                line.author is not Author.USER  # it is made again from the masked words
            ):
                self._staging.update(replace(staged, fate=Fate.STALE))
                return
            spans = (_without_span(s) if s.id in masked else s for s in line.sources)
            staged = replace(staged, line=line.model_copy(update={"sources": tuple(spans)}))
        record = staged.line.record()
        sources = self._passed_sources(record, in_file)
        if record.may_sync and not all(each.may_sync for each in sources):
            record = replace(record, private=True)
        said = _words(f"{each.speaker} {each.text}" for each in sources)
        known = {*said, *map(third_person, said), *_FILLER_WORDS}
        is_grounded = bool(sources) and _words([_ADDITIONS.sub(" ", record.text)]) <= known
        screened = Screened(record, Origin.TYPED) if is_grounded else self._screen(record)
        self._mask_and_judge(staged, screened, known, judge=not is_grounded)

    def _passed_sources(self, record: Record, in_file: dict[str, Staged]) -> list[Record]:
        """The sources that are stored or have passed the gate.

        Unchecked ones do not count, or two records could vouch for each other.
        """
        ids = {source.id for source in record.sources if source.role is not Role.REPEATS}
        passed = (s for s in in_file.values() if s.fate in (Fate.PASSED, Fate.MASKED))
        return [*self._store.get_all(ids), *(s.line.record() for s in passed if s.line.id in ids)]

    def _screen(self, record: Record) -> Screened:
        return self._gate.screen([Draft(record, Origin.TYPED)])[0]

    def _mask_and_judge(
        self, staged: Staged, screened: Screened, known: Iterable[str] = (), *, judge: bool = True
    ) -> Staged:
        given = staged.line.record()
        record = (
            screened.record if screened.caught else replace(screened.record, fields=given.fields)
        )
        extras = [
            self._screen(replace(record, text=text))
            for text in _unscreened_fields(record, set(known))
        ]
        caught = [each for each in (screened, *extras) if each.caught]
        for secret in (one for each in caught for one in each.caught):
            record = _without(record, secret.written, secret.finding.label.placeholder)
        if record.may_sync:
            texts = [_without_labels(record)] * judge + [each.record.text for each in extras]
            record = self._judged(record, texts, has_secret_in_fields=any(a.caught for a in extras))
        return self._stage_result(staged, given, record, caught)

    def _judged(
        self, record: Record, texts: Sequence[str], *, has_secret_in_fields: bool
    ) -> Record:
        if has_secret_in_fields or record.id in self._stating_core:
            return replace(record, private=True)
        for text in texts:
            shown = replace(record, text=text)
            if _words([text]) and self._is_private(shown):
                return replace(record, private=True)
        return with_words_replaced(record, lambda words: mask_names(words, self._names))

    def _is_private(self, shown: Record) -> bool:
        if shown.sources and not is_summary(shown) and shown.author is Author.USER:
            return self._gate.judge_edited(shown).private
        judged = self._gate.judge([shown], self._names)
        self._names |= judged.new_names
        return judged.records[0].private

    def _stage_result(
        self, staged: Staged, given: Record, record: Record, caught: list[Screened]
    ) -> Staged:
        record = replace(record, ref=record.ref and mask_ref(record.ref))
        rest = {name: value for name, value in staged.line if name not in vars(record)}
        if replace(record, private=given.private) != given:
            self.results.masked.add(record.id)
        if record.private != given.private:
            self.results.made_private.add(record.id)
            rest["unread"] = not record.sources
        if caught:
            secrets = self.results.secrets.setdefault(record.id, [])
            secrets += (replace(each, record=record) for each in caught)
        fate = Fate.MASKED if staged.fate is Fate.MASKED else Fate.PASSED
        if record.text != given.text:
            fate, record = Fate.MASKED, replace(record, redactions=record.redactions + 1)
            steps = (step.model_copy(update={"text_before": None}) for step in staged.line.history)
            rest |= {"history": tuple(steps), "echoes": (), "unread": not record.sources}
        passed = Staged(RecordLine.of(record, **rest), fate, self._embedder.embed(record.text))
        self._staging.update(passed)
        return passed


def _is_frame(line: RecordLine) -> bool:
    return line.fields.get("event_type") == EventType.SIGHTING


def _without_span(span: SourceSpan) -> SourceSpan:
    return span.model_copy(update={"start": 0, "end": 0})


def _without(record: Record, secret: str, placeholder: str) -> Record:
    """The record with a secret masked, in its text and in the fields that restate the text."""
    pattern = re.compile(re.escape(secret))

    def masked(words: str) -> str:
        spans = find_outside_placeholders(pattern, words)
        return apply_edits(words, [Edit(*span, placeholder) for span in spans])

    return with_words_replaced(record, masked)


def _without_labels(record: Record) -> str:
    """The text to judge. As at capture, the image model's own labels are left out."""
    labels = labels_in(record.text) if record.event_type is EventType.SIGHTING else []
    if labels and set(labels) <= _vocabulary():
        return record.text.rpartition("\n")[0] or NOTHING_READ
    return record.text


def _vocabulary() -> set[str]:
    vocabulary = load_vocabulary(IMAGE_MODEL)
    return {*vocabulary.scenes, *vocabulary.things}


def _words(texts: Iterable[str]) -> set[str]:
    return {w for text in texts for w in _WORD.findall(PLACEHOLDER.sub(" ", text).casefold())}


def _unscreened_fields(record: Record, known: set[str]) -> list[str]:
    """The fields that say something which neither the text nor its sources say."""
    known = known | _words([record.text, record.speaker]) | _FILLER_WORDS
    found: list[str] = []
    for each in dataclass_fields(record.fields):
        value = getattr(record.fields, each.name)
        # Participants are speakers, whose names the gate does not judge.
        for text in value if isinstance(value, tuple) and each.name != "participants" else [value]:
            is_words = type(text) is str and not (each.name in _TERMS and _TERM.fullmatch(text))
            if is_words and not _words([text]) <= known:
                found.append(text)
    return found
