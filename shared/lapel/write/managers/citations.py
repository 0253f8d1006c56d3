"""The sources that the cloud gives to records.

A hub that forgets or changes a turn sends what follows from that, but only for the records that it
knows. For what the cloud had made of the turn meanwhile, the cloud has to do the same.
"""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import replace

from lapel.privacy.redaction import Redactor, is_summary, tick_of
from lapel.store import Store
from lapel.store.replica import Citation
from lapel.store.rows import micros
from lapel.types.kinds import Episode
from lapel.types.records import Author, Record, Role, Source


def note_citations(store: Store, id: str, sources: Iterable[Source]) -> None:
    for source in sources:
        if turn := store.get(source.id):
            span = source.start, source.end
            digests = _digest(turn.text[slice(*span)]), _state(turn)
            store.replica.add_citation(Citation(id, source.id, *span, *digests, turn.redactions))


def follow_turns(store: Store, changed: Collection[str]) -> None:
    """Bring what cites any of these ids into line with them. Runs in the caller's transaction."""
    for citation in store.replica.citations_of(changed) if changed else ():
        record, turn = store.get(citation.id), store.get(citation.turn)
        if record and not (turn and _state(turn) == citation.turn_digest):
            store.replica.drop_citation(citation)
            _follow(store, record, citation, turn)


def _follow(store: Store, record: Record, citation: Citation, turn: Record | None) -> None:
    place = _place_in(citation, turn)
    if place:
        note_citations(store, record.id, [Source(citation.turn, *place)])
    cited = (citation.turn, citation.start, citation.end)
    stale = [s for s in record.sources if (s.id, s.start, s.end) == cited]
    if not stale or place == cited[1:]:
        return  # a hub that knew of it has seen to it, or its words have not moved
    if is_summary(record) and _has_one_last_writer(store, record.id, citation.turn):
        return  # that hub has summarised the conversation anew
    if not place and all(source.role is Role.REPEATS for source in stale):
        if isinstance(record.fields, Episode) and tick_of(record) in stale:
            record = replace(record, fields=replace(record.fields, done=False))
        store.put(replace(record, sources=tuple(s for s in record.sources if s not in stale)))
    elif place or (turn and record.author is Author.USER):
        start, end = place or (0, 0)  # the user's wording claims none of the turn's new words
        moved = (replace(s, start=start, end=end) if s in stale else s for s in record.sources)
        store.put(replace(record, sources=tuple(moved)))
    else:
        Redactor(store).erase(record.id)
        store.jobs.add(source.id for source in record.sources)


def _has_one_last_writer(store: Store, *ids: str) -> bool:
    """Whether the same hub made the last change to each of these records."""
    origins = {store.replica.last_change(id)[1] for id in ids}
    return len(origins) == 1 and None not in origins


def _place_in(cited: Citation, turn: Record | None) -> tuple[int, int] | None:
    """Where the cited words now are. A turn that was reworded may mean something else."""
    if turn is None or turn.redactions <= cited.redactions:
        return None
    length = cited.end - cited.start
    starts = sorted(range(len(turn.text) - length + 1), key=lambda at: abs(at - cited.start))
    spans = ((start, start + length) for start in starts)
    return next((s for s in spans if _digest(turn.text[slice(*s)]) == cited.span_digest), None)


def _state(turn: Record) -> str:
    return _digest(f"{micros(turn.at)}\n{turn.speaker}\n{turn.text}")


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
