"""What every manager works with during one commit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from lapel.privacy.redaction import tick_of
from lapel.reasoning.local.cues import any_of
from lapel.reasoning.local.terms import terms
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.mentions import entity_key
from lapel.types.duplicates import is_twin
from lapel.types.generated import is_generated
from lapel.types.inputs import UNKNOWN
from lapel.types.kinds import Fact, Fields, Kind
from lapel.types.records import Author, Operation, Record, Role, Source
from lapel.types.vectors import Vector
from lapel.write.managers.citations import note_citations

_CHANGE = any_of("now|nowadays|these days|no longer|any ?more|moved|switched|changed")


class RecordBuilder:
    """Builds records from their sources, so that privacy follows derivation in one place."""

    def __init__(
        self,
        store: Store,
        turns: Sequence[Record],
        vectors: Mapping[str, Vector],
        author: Author,
        *,
        notes_citations: bool = False,
        spares_edits: bool = False,
        overheard: bool = False,
    ) -> None:
        """`FilingPolicy` explains two of the options. `overheard` is for consolidation."""
        self._overheard = overheard
        self._notes_citations = notes_citations
        self._spares_edits = spares_edits
        self.store = store
        self.turns = {turn.id: turn for turn in turns}
        self.vectors = vectors
        """The vectors of the texts that the reasoner proposed."""
        self.author = author
        self.filed = store.dependents(*self.turns)
        """What had been derived from these turns before this commit."""

    def draft(self, kind: Kind, text: str, fields: Fields, sources: Sequence[Source]) -> Record:
        first = self.turns[sources[0].id]
        return Record(
            kind=kind,
            text=text,
            fields=fields,
            at=first.at,
            speaker=first.speaker,
            private=kind is Kind.CORE or any(self.turns[each.id].private for each in sources),
            conversation=first.conversation,
            sources=tuple(sources),
            author=self.author,
            scope=first.scope,
        )

    def put(self, record: Record, how: Operation, why: str, source: Source) -> Record:
        if how is Operation.DELETE and not self._may_retire(record, source):
            return self.store.get(record.id) or record
        if how is Operation.ADD and (earlier := self._set_aside_version(record)):
            record, how, why = _in_place_of(earlier, record), Operation.UPDATE, "filed again"
        old = self.store.get(record.id) if self._notes_citations or self._spares_edits else None
        if self._spares_edits and old and old.author is Author.USER and how is not Operation.NOOP:
            return old
        cause = Cause(how, why, self.author, source.id)
        written = self.store.put(record, cause, vector=self.vectors.get(record.text))
        if self._notes_citations and record.may_sync:
            added = (each for each in record.sources if not (old and each in old.sources))
            note_citations(self.store, record.id, added)
        return written

    def _set_aside_version(self, new: Record) -> Record | None:
        """What an earlier reading made of the same words. The cloud's LLM files beside it."""
        if self._spares_edits:
            return None
        listed = (each.id for each in self.filed if is_twin(each) and _is_version_of(each, new))
        free = filter(is_twin, self.store.get_all(listed))
        return max(free, key=lambda each: len(terms(each.text) & terms(new.text)), default=None)

    def _may_retire(self, retired: Record, source: Source) -> bool:
        """Talk is full of stories and slips, so it takes more than a contradiction.

        The speaker has to say it of themselves, and say that something has changed.
        """
        successor = self.store.get(retired.replaced_by) if retired.replaced_by else None
        if successor is None or not (self._overheard or is_generated(successor)):
            return True
        if retired.sources[:1] == (source,) and not is_generated(successor):
            return True  # the new fact yields to one that was told later
        stated = successor.sources[0] if retired.sources[:1] == (source,) else source
        turn = self.store.get(stated.id)
        if turn is None or turn.speaker == UNKNOWN:
            return False
        first_hand = entity_key(successor.subject) == entity_key(turn.speaker)
        return first_hand and bool(_CHANGE.search(turn.text, stated.start, stated.end))

    def repeat(self, known: Record, new: Record) -> None:
        """A repeat adds a source, not a record; a private one adds nothing to what syncs."""
        said = (source for source in new.sources if source.role is not Role.EXPLAINS)
        sources = [replace(source, role=Role.REPEATS) for source in said]
        if new.private and not known.private:
            self.store.note_echoes(known.id, sources)
        elif unseen := [source for source in sources if not _covered(source, known.sources)]:
            since = new.at if new.at < (known.valid_from or known.at) else known.valid_from
            cited = replace(known, sources=(*known.sources, *unseen), valid_from=since)
            self.put(cited, Operation.NOOP, "said again", unseen[0])

    def resting_on(self, source: Source, fields: type[Fields]) -> list[Record]:
        """The records of one sort that this span had given rise to before this commit."""
        return [
            record
            for record in self.filed
            if isinstance(record.fields, fields) and _covered(source, less_tick(record))
        ]


def _is_version_of(old: Record, new: Record) -> bool:
    if (old.kind, old.event_type, old.private) != (new.kind, new.event_type, new.private):
        return False
    if old.author is Author.USER:
        return False
    if terms(old.text) == terms(new.text) and old.conversation == new.conversation:
        return old.speaker == new.speaker or _covered(old.sources[0], new.sources)
    return _covered(old.sources[0], new.sources) and not _are_other_facts(old, new)


def _are_other_facts(old: Record, new: Record) -> bool:
    """One sentence may hold several."""
    if not (isinstance(old.fields, Fact) and old.object and new.object):
        return False
    return old.object != new.object and not terms(old.object) & terms(new.text)


def _in_place_of(old: Record, new: Record) -> Record:
    """Its history keeps the old wording, so it goes on citing all that may have lent that words."""

    def is_cited(source: Source) -> bool:
        spans = (each for each in new.sources if each.id == source.id)
        lending = (each for each in spans if each.role is not Role.REPEATS)
        return any(each.start <= source.start and source.end <= each.end for each in lending)

    sources = (*new.sources, *(source for source in old.sources if not is_cited(source)))
    return replace(new, id=old.id, sources=sources, redactions=old.redactions)


def less_tick(record: Record) -> tuple[Source, ...]:
    """Its sources but for the words that ticked it off, whose sentence may hold another to-do."""
    return record.sources[:-1] if tick_of(record) else record.sources


def _covered(source: Source, by: Iterable[Source]) -> bool:
    return any(
        other.id == source.id
        and other.role is not Role.EXPLAINS
        and other.overlaps(source.start, source.end)
        for other in by
    )
