"""What every manager works with during one commit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from lapel.store import Store
from lapel.store.history import Cause
from lapel.types.kinds import Fields, Kind
from lapel.types.records import Author, Operation, Record, Role, Source
from lapel.types.vectors import Vector
from lapel.write.managers.citations import note_citations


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
    ) -> None:
        """`FilingPolicy` explains the last two."""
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
        old = self.store.get(record.id) if self._notes_citations or self._spares_edits else None
        if self._spares_edits and old and old.author is Author.USER and how is not Operation.NOOP:
            return old
        cause = Cause(how, why, self.author, source.id)
        written = self.store.put(record, cause, vector=self.vectors.get(record.text))
        if self._notes_citations and record.may_sync:
            added = (each for each in record.sources if not (old and each in old.sources))
            note_citations(self.store, record.id, added)
        return written

    def repeat(self, known: Record, new: Record) -> None:
        """A repeat adds a source, not a record; a private one adds nothing to what syncs."""
        sources = [replace(s, role=Role.REPEATS) for s in new.sources if s.role is Role.STATES]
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
            if isinstance(record.fields, fields) and _covered(source, record.sources)
        ]


def _covered(source: Source, by: Iterable[Source]) -> bool:
    return any(
        other.id == source.id
        and other.role is not Role.EXPLAINS
        and other.overlaps(source.start, source.end)
        for other in by
    )
