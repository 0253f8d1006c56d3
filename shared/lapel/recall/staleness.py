"""Splits records into sentences, and marks those whose facts were since replaced or edited."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lapel.privacy.audiences import Audience
from lapel.privacy.redaction import is_summary
from lapel.store import Store
from lapel.text.spans import sentences
from lapel.types.kinds import EventType, Fact, Kind
from lapel.types.records import Author, Record, Role


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    record: Record
    """The record that the words are from: the turn, or a fact that is shown in its place."""
    derived: tuple[Record, ...] = ()
    """The facts and commitments that it states."""
    outdated: bool = False

    @property
    def facts(self) -> list[Record]:
        return [each for each in self.derived if isinstance(each.fields, Fact)]

    @property
    def is_edited(self) -> bool:
        """Whether it is the user's correction of what was filed from a turn."""
        return self.record in self.derived and _is_edited(self.record)

    @property
    def commitments(self) -> list[Record]:
        return [each for each in self.derived if each.event_type is EventType.COMMITMENT]


def current_sentences(
    store: Store, records: Sequence[Record], audience: Audience
) -> dict[str, list[Sentence]]:
    """The sentences of each record, by its id. None is of a record hidden from the audience."""
    dependents = defaultdict(list)
    quoted = [source.id for record in records if is_summary(record) for source in record.sources]
    for derived in store.dependents(*(record.id for record in records), *quoted):
        if derived.kind is not Kind.VAULT and not is_summary(derived):
            for id in {source.id for source in derived.sources}:
                dependents[id].append(derived)
    return {
        record.id: _summary(store, record, dependents)
        if is_summary(record)
        else _sentences(record, dependents[record.id], audience)
        for record in records
    }


def _summary(
    store: Store, summary: Record, dependents: Mapping[str, list[Record]]
) -> list[Sentence]:
    """A summary's text, with "…" for each quotation whose fact was since replaced or edited."""
    changed = [
        source
        for source in summary.sources
        for each in dependents[source.id]
        if (each.outdated or _is_edited(each))
        and _derives_from(each, source.id, source.start, source.end)
    ]
    turns = {turn.id: turn for turn in store.get_all(source.id for source in changed)}
    stale = [turns[s.id].text[s.start : s.end] for s in changed if s.id in turns]
    text = summary.text
    for words in stale:
        text = text.replace(words, "…")
    return [Sentence(text, summary)]


def _sentences(record: Record, dependents: Sequence[Record], audience: Audience) -> list[Sentence]:
    if record.sources and record.kind is not Kind.RESOURCE:
        return [Sentence(record.text, record, (record,), record.outdated)]
    found: list[Sentence] = []
    for start, end in sentences(record.text):
        stated = [each for each in dependents if _derives_from(each, record.id, start, end)]
        stated = [each for each in stated if not each.is_dismissed]  # what was said stands
        visible = audience.filter([each for each in stated if not is_overruled(each, stated)])
        retired = sum(each.outdated for each in stated)
        if any(map(_is_edited, stated)) or 0 < retired < len(stated):
            # The sentence is edited or partly outdated, so its facts are shown instead.
            shown = {sentence.record.id for sentence in found}
            found += [Sentence(r.text, r, (r,), r.outdated) for r in visible if r.id not in shown]
        else:
            found.append(Sentence(record.text[start:end], record, tuple(visible), retired > 0))
    return found


def is_overruled(record: Record, others: Sequence[Record]) -> bool:
    """Whether the user edited another record that was filed from the same words as another kind."""
    sort = record.kind, record.event_type
    edited = (e for e in others if _is_edited(e) and (e.kind, e.event_type) != sort)
    told = [each for each in record.sources if each.role is not Role.EXPLAINS]
    return record.author is not Author.USER and any(
        _derives_from(each, source.id, source.start, source.end)
        for each in edited
        for source in told
    )


def _is_edited(record: Record) -> bool:
    return record.author is Author.USER and not record.verdict


def _derives_from(derived: Record, id: str, start: int, end: int) -> bool:
    told = (source for source in derived.sources if source.role is not Role.EXPLAINS)
    return any(source.id == id and source.overlaps(start, end) for source in told)
