"""Files what a reader found in a whole conversation, in place of what was filed from it before."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TypeVar

from lapel.privacy.redaction import BLANK, Redactor, is_shared, is_summary
from lapel.reasoning.interface import Cited, Claim, Commitment, ConversationReading, HowTo, Reading
from lapel.reasoning.local.terms import terms
from lapel.store import Store
from lapel.store.history import Cause
from lapel.store.lookups import replaced_by
from lapel.types.duplicates import as_twin, is_twin
from lapel.types.generated import is_generated
from lapel.types.kinds import OVERHEARD, CoreFact, EventType, Fact, Kind
from lapel.types.records import Author, Operation, Record, Revision, Role, Source
from lapel.write.managers import core, episodic, facts, procedural
from lapel.write.managers.record_builder import RecordBuilder, less_tick

_Item = TypeVar("_Item", Cited, Claim, Commitment, HowTo)
_Sort = Kind | EventType
_RECENT = timedelta(days=1)
_FILED = (Kind.SEMANTIC, Kind.PROCEDURAL, EventType.COMMITMENT, EventType.DECISION)
_SET_ASIDE = Cause(
    Operation.DELETE, "another reading of its conversation took its place", Author.LLM
)


@dataclass(frozen=True, slots=True)
class Finding:
    """What tells one item of a reading from another, and from a record."""

    sort: _Sort
    text: str
    sources: tuple[Source, ...]


def checked(found: ConversationReading, turns: Sequence[Record]) -> ConversationReading:
    """The reading with its sources completed, less what cites a turn that was not read."""
    texts = {turn.id: turn.text for turn in turns}

    def cited(items: Iterable[_Item]) -> list[_Item]:
        sound = (each for each in items if _is_sound(_text(each), each.sources, texts))
        return [replace(each, sources=_completed(each, texts)) for each in sound]

    reading = found.reading
    claims = (c if c.fact.subject.strip() else replace(c, fact=OVERHEARD) for c in reading.claims)
    return ConversationReading(
        next(iter(cited([found.title] if found.title else [])), None),
        cited(found.summary),
        cited(found.decisions),
        Reading(cited(claims), cited(reading.how_tos), cited(reading.commitments)),
        found.unverified,
        found.lacked_model,
    )


def texts_of(found: ConversationReading) -> list[str]:
    return [finding.text for finding in _findings(found)]


def clear_earlier(
    store: Store, turns: Sequence[Record], found: ConversationReading, is_short: bool
) -> None:
    """Sets aside what the local models filed from these turns, and is not in `found`.

    The facts that it had retired hold again. What an LLM filed stays, unless a turn that it saw has
    made it private. So does what was filed at once from talk that `is_short`, but for a to-do that
    `found` improves before it has synced. Runs in a transaction.
    """
    ids, again = {turn.id for turn in turns}, set[str]()
    for record in _superseded(store, turns, found):
        if not is_generated(record) and _stays(store, record, found, is_short):
            continue
        if record.author is Author.LOCAL or record.private != turns[0].private:
            _clear(store, record, turns)
            again |= {source.id for source in record.sources}
    store.jobs.add(each.id for each in store.get_all(again - ids) if not each.sources)


def clear_for_llm(store: Store, turns: Sequence[Record], found: ConversationReading) -> None:
    """The same before an LLM's findings are filed, which replace its earlier ones too."""
    for record in _outdone(store, turns, found):
        _clear(store, record, turns)


def _clear(store: Store, record: Record, turns: Sequence[Record]) -> None:
    if record.private == turns[0].private:
        Redactor(store).set_aside(record)
    else:
        Redactor(store).erase(record.id)


def _erase_leftovers(builder: RecordBuilder) -> None:
    """What was set aside and not filed again stays only if an edit of it may be on its way."""
    store = builder.store
    for record in store.get_all(each.id for each in builder.filed if is_twin(each)):
        if is_twin(record) and record.author is not Author.USER and not is_shared(store, record):
            Redactor(store).erase(record.id)


def set_aside_earlier(store: Store, turns: Sequence[Record], found: ConversationReading) -> None:
    """The same in the cloud, whose LLM files its findings under ids of their own.

    What a hub filed at once stays, and so does a fact that has retired another.
    """
    for record in _outdone(store, turns, found):
        is_from_talk = is_generated(record) and not record.outdated
        if is_from_talk and not replaced_by(store, [record.id]):
            store.put(as_twin(record), _SET_ASIDE)


def set_aside_doubles(store: Store, edited: Record) -> None:
    """In the cloud: an offline hub's edit, tick or verdict is on what the LLM had replaced."""
    is_retired = edited.outdated and not edited.is_dismissed
    if not (edited.sources and _is_the_users(edited, ())) or is_retired:
        return
    if any(step.reason == _SET_ASIDE.reason for step in store.history.of(edited)):
        theirs = Finding(_sort(edited), edited.text, less_tick(edited))
        for each in store.dependents(edited.sources[0].id):
            ours = Finding(_sort(each), each.text, each.sources)
            is_another = each.id != edited.id and each.author is Author.LLM and not each.outdated
            if is_another and _is_same(ours, theirs):
                store.put(as_twin(each), _SET_ASIDE)


def _superseded(
    store: Store, turns: Sequence[Record], found: ConversationReading
) -> Iterator[Record]:
    ids = {turn.id for turn in turns}
    wanted = {(each.sort, each.text, each.sources[0]) for each in _findings(found)}
    for listed in store.dependents(*ids):
        record = store.get(listed.id)
        if record is None or record.sources[0].id not in ids or not _is_replaceable(store, record):
            continue
        if is_twin(record) and record.private == turns[0].private:
            continue
        if record.private != turns[0].private or not _is_found_again(record, wanted, found):
            yield record


def _outdone(store: Store, turns: Sequence[Record], found: ConversationReading) -> Iterator[Record]:
    """An LLM's silence replaces nothing, and nor does an item that failed its checks.

    What was also said outside this talk stays too.
    """
    ids = {turn.id for turn in turns}
    sorts = {each.sort for each in _findings(found)}
    for record in _superseded(store, turns, found):
        stated = record.sources[0]
        in_doubt = any(
            each.id == stated.id and each.overlaps(stated.start, stated.end)
            for each in found.unverified
        )
        is_only_here = all(source.id in ids for source in record.sources)
        if _sort(record) in sorts and is_only_here and not in_doubt:
            yield record


def file_findings(builder: RecordBuilder, found: ConversationReading) -> None:
    """Adds what is not there yet, and is not something that the user has dealt with."""
    # A to-do that was filed at once and has stayed may be stated by another of its sentences.
    stayed = (r for r in builder.filed if r.owner and not (is_generated(r) or is_twin(r)))
    settled = [Finding(_sort(record), record.text, less_tick(record)) for record in stayed]
    settled += _settled(builder.store, builder.turns)

    def fresh(items: Sequence[_Item]) -> list[_Item]:
        return [item for item in items if not any(_is_same(_finding(item), s) for s in settled)]

    for claim in fresh(found.reading.claims):
        if claim.fact == OVERHEARD:
            _file_statement(builder, claim)
        elif not isinstance(claim.fact, CoreFact):  # core is filed as each turn arrives
            _file_claim(builder, claim)
    for how_to in fresh(found.reading.how_tos):
        procedural.file_how_to(builder, how_to)
    for commitment in fresh(found.reading.commitments):
        episodic.file_commitment(builder, commitment)
    for decision in fresh(found.decisions):
        episodic.file_decision(builder, decision)
    _erase_leftovers(builder)


def _file_claim(builder: RecordBuilder, claim: Claim) -> None:
    """Each repeat is filed as a claim too, so that forgetting the fact blanks it."""
    facts.file_claim(builder, claim)
    for source in claim.sources:
        speaker = builder.turns[source.id].speaker
        again = replace(claim, sources=(replace(source, role=Role.STATES), *claim.sources))
        if source.role is Role.REPEATS and facts.admissible(again, speaker):
            facts.file_claim(builder, again)


def _file_statement(builder: RecordBuilder, claim: Claim) -> None:
    if not builder.resting_on(claim.sources[0], Fact):
        new = builder.draft(Kind.SEMANTIC, claim.text, claim.fact, claim.sources)
        builder.put(new, Operation.ADD, "a new fact", claim.sources[0])


def _is_sound(text: str, sources: Sequence[Source], texts: Mapping[str, str]) -> bool:
    if not (text.strip() and sources) or BLANK in text:
        return False
    return all(s.id in texts and 0 <= s.start <= s.end <= len(texts[s.id]) for s in sources)


def _completed(item: _Item, texts: Mapping[str, str]) -> tuple[Source, ...]:
    """The span that states it, those that say it too, and the whole of each turn that was seen.

    Forgetting the item blanks the first two sorts, so that no later reading finds it again.
    """
    stated, *rest = item.sources
    said = terms(_text(item))

    def says_it(source: Source) -> bool:
        shared = said & terms(texts[source.id][source.start : source.end])
        return source.role is Role.REPEATS or 2 * len(shared) > len(said)

    others: list[Source]
    if isinstance(item, HowTo):
        others = [each for each in rest if each.role is not Role.EXPLAINS]
    else:
        others = [replace(each, role=Role.REPEATS) for each in rest if says_it(each)]
    others = [s for s in others if not (s.id == stated.id and s.overlaps(stated.start, stated.end))]
    seen: list[Source] = [Source(s.id, 0, len(texts[s.id]), Role.EXPLAINS) for s in item.sources]
    return tuple(dict.fromkeys((replace(stated, role=Role.STATES), *others, *seen)))


def _text(item: _Item) -> str:
    return procedural.procedure_text(item.procedure) if isinstance(item, HowTo) else item.text


def _finding(item: _Item) -> Finding:
    sorts: dict[type, _Sort] = {
        Claim: Kind.SEMANTIC,
        HowTo: Kind.PROCEDURAL,
        Commitment: EventType.COMMITMENT,
        Cited: EventType.DECISION,
    }
    return Finding(sorts[type(item)], _text(item), item.sources)


def _findings(found: ConversationReading) -> list[Finding]:
    return [
        *(_finding(each) for each in found.reading.claims if not isinstance(each.fact, CoreFact)),
        *map(_finding, found.reading.how_tos),
        *map(_finding, found.reading.commitments),
        *map(_finding, found.decisions),
    ]


def _sort(record: Record) -> _Sort:
    return record.event_type or record.kind


def _is_found_again(
    record: Record, wanted: set[tuple[_Sort, str, Source]], found: ConversationReading
) -> bool:
    if (_sort(record), record.text, record.sources[0]) not in wanted:
        return False
    return record.event_type is not EventType.COMMITMENT or any(
        (each.text, each.owner, each.due) == (record.text, record.owner, record.due)
        for each in found.reading.commitments
    )


def _stays(store: Store, record: Record, found: ConversationReading, is_short: bool) -> bool:
    """Of what was filed at once. A recent to-do that has synced keeps the words it was seen in.

    An old to-do of long talk is replaced all the same, since the user has asked for a refile.
    """
    if not _is_improved(record, found):
        return is_short
    return is_shared(store, record) and (is_short or store.clock() - record.at < _RECENT)


def _is_improved(record: Record, found: ConversationReading) -> bool:
    """Whether it is a to-do that was found again, and keeps its due date."""
    filed = Finding(_sort(record), record.text, record.sources)
    same = [
        each
        for each in found.reading.commitments
        if _is_same(_finding(each), filed) or episodic.sums_up(each, record)
    ]
    return any(each.due or not record.due for each in same)


def _is_replaceable(store: Store, record: Record) -> bool:
    """Not what the user has had a hand in, nor a fact that had to leave core.

    Nor what another hub filed at once: only that hub knows whether the turn was told to it.
    """
    if _sort(record) not in _FILED or record.author is Author.USER:
        return False
    stated = record.sources[0].id
    if not is_generated(record) and store.circumstances.of([stated])[stated].from_another_hub:
        return False
    steps = store.history.of(record)
    return not (_is_the_users(record, steps) or any(s.reason == core.MOVED_OUT for s in steps))


def _is_the_users(record: Record, steps: Sequence[Revision]) -> bool:
    """That includes a to-do that was said to be done."""
    is_done = bool(record.owner and record.done)
    return is_done or Author.USER in (record.author, *(step.author for step in steps))


def _settled(store: Store, ids: Iterable[str]) -> Iterator[Finding]:
    """What the user edited, ticked off, reviewed or asked to have forgotten, in each wording."""
    shown = {record.id for record in store.dependents(*ids)}
    for record in store.with_hidden.dependents(*ids):
        steps = [] if is_summary(record) else store.history.of(record)
        if steps and (record.id not in shown or _is_the_users(record, steps)):
            yield from (Finding(_sort(record), step.text, less_tick(record)) for step in steps)


def _is_same(new: Finding, settled: Finding) -> bool:
    if new.sort is not settled.sort:
        return False
    return terms(new.text) == terms(settled.text) or any(
        ours.id == theirs.id and (ours.overlaps(theirs.start, theirs.end) or not theirs.end)
        for ours in new.sources
        for theirs in settled.sources
        if Role.EXPLAINS not in (ours.role, theirs.role)
    )
