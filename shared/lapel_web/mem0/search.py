"""Listing and searching."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lapel.errors import InputError
from lapel.memory import Memory
from lapel.models.embedder import load_embedder
from lapel.privacy.redaction import is_summary
from lapel.recall.answers.questions import content
from lapel.recall.query import keywords
from lapel.store import Selection
from lapel.types.inputs import ASSISTANT
from lapel.types.kinds import EventType, Kind
from lapel.types.records import WEARER_SCOPE, Author, Record
from lapel_web.logins import Account
from lapel_web.mem0.auth import unsupported
from lapel_web.mem0.filters import Filter
from lapel_web.mem0.items import (
    FIELDS,
    Item,
    is_listed,
    items_of,
    numbers_of,
    selection_of,
    told_in,
)
from lapel_web.mem0.requests import ListRequest, SearchRequest

_BATCH = 200
_SPARE = 30  # candidates beyond those asked for, since shared words change the order
_WORDS_WEIGH = 0.5
_ANY_WORD = 0.25


@dataclass(frozen=True, slots=True)
class _Found:
    record: Record
    item: Item
    score: float


def listed(account: Account, call: ListRequest, start: int, size: int) -> tuple[int, list[Item]]:
    """How many memories there are, and `size` of them from `start` on."""
    memory = account.memory
    dates = {"gte": call.start_date, "lte": call.end_date}
    between = [{"created_at": {test: day}} for test, day in dates.items() if day]
    filter = Filter.read(call.filters, *between)
    selection = selection_of(account, filter.scopes(memory.store), call.latest_only)
    numbers = numbers_of(memory, selection)
    if not filter.by_ids_alone:
        numbers = [n for n, _, _ in passing(memory, numbers, filter)]
    page = passing(memory, numbers[start : start + size], filter)
    return len(numbers), _with_fields([item for _, _, item in page], call.fields)


def found(account: Account, call: SearchRequest) -> list[Item]:
    if call.rerank or not call.keyword_search:
        raise unsupported("option", "rerank=True" if call.rerank else "keyword_search=False")
    query = call.query.replace("\0", " ").strip()
    if not query:
        raise InputError("The query is empty")
    memory = account.memory
    filter = Filter.read(call.filters, {"metadata": call.metadata} if call.metadata else {})
    selection = selection_of(account, filter.scopes(memory.store), call.latest_only)
    if memory.store.is_behind:
        memory.catch_up()
    ranked = _ranked(memory, query, selection, filter, call.top_k + _SPARE)
    kept = [each for each in _each_once(memory, ranked) if each.score >= call.threshold]
    items = [{**each.item, "score": each.score} for each in kept[: call.top_k]]
    return _with_fields(items, call.fields)


def passing(
    memory: Memory, numbers: Sequence[int], filter: Filter
) -> Iterator[tuple[int, Record, Item]]:
    """Those that the filter lets through, in the same order."""
    for start in range(0, len(numbers), _BATCH):
        records = memory.store.numbered(batch := numbers[start : start + _BATCH])
        items = dict(zip(records, items_of(memory, [*records.values()]), strict=True))
        yield from (
            (n, records[n], items[n]) for n in batch if n in items and filter.holds(items[n])
        )


def echoes(memory: Memory, answer: Record, stated: Record) -> bool:
    """Whether an assistant's message says again much of what a memory was made from."""
    turns = {turn.id: turn for turn in memory.store.get_all(told_in(stated))}
    spans = (turns[s.id].text[s.start : s.end] for s in stated.sources if s.id in turns)
    said = content(" ".join(spans))
    return bool(said) and 2 * len(said & content(answer.text)) >= len(said)


def _ranked(
    memory: Memory, query: str, selection: Selection, filter: Filter, count: int
) -> list[_Found]:
    """Clients compare scores with a fixed threshold, which those of `Memory.search` do not suit."""
    store = memory.store
    numbers = {*numbers_of(memory, selection, findable=True)}
    if WEARER_SCOPE in selection.scopes:
        numbers |= _heard(memory, query, selection, count)
    assert store.vector_model
    vector = load_embedder(store.vector_model).embed(query)
    cosines = store.vectors.similarity(vector, numbers, store.vector_model)
    worded = numbers.intersection(store.words.best(keywords(query), selection, 3 * count))
    order = sorted(numbers, key=lambda n: (n in worded, cosines.get(n, 0.0), n), reverse=True)
    asked, ranked = content(query), list[_Found]()
    for n, record, item in passing(memory, order, filter):
        shared = len(asked & content(record.text)) / (len(asked) or 1)
        words = max(shared, _ANY_WORD * (n in worded))
        meaning = min(max(cosines.get(n, 0.0), 0.0), 1.0)
        score = meaning + (1 - meaning) * _WORDS_WEIGH * words
        ranked.append(_Found(record, item, round(score, 4)))
        if len(ranked) >= len(worded) + count:
            break
    return sorted(ranked, key=lambda each: -each.score)


def _heard(memory: Memory, query: str, selection: Selection, count: int) -> set[int]:
    """The wearer's turns, sightings and passages, which are too many to compare one by one."""
    kinds = (Kind.EPISODIC, Kind.RESOURCE)
    hits = memory.search(query, min(count, _BATCH), kinds, private=selection.private)
    shown = (
        hit for hit in hits if not is_summary(hit) and (selection.outdated or not hit.outdated)
    )
    return {memory.store.derivations.number(hit.id) for hit in shown}


def _each_once(memory: Memory, ranked: Sequence[_Found]) -> Iterator[_Found]:
    """Without the turns that a result was made from, and answers that add nothing true."""
    stated = [each.record for each in ranked if each.record.sources]
    stood_for = {id for record in stated for id in told_in(record)}
    shown: dict[tuple[str, str], str] = {}
    for each in ranked:
        record = each.record
        key = record.scope, record.text
        if key in shown or record.id in stood_for:
            continue
        is_answer = record.event_type is EventType.UTTERANCE and record.speaker == ASSISTANT
        if not (is_answer and _is_spent(memory, record, {*shown.values()})):
            shown[key] = record.id
            yield each


def _is_spent(memory: Memory, answer: Record, shown: set[str]) -> bool:
    """It echoes a memory of the same call that is shown already, or has changed since."""
    made = memory.store.dependents(*memory.store.annotations.batched_with([answer.id]))
    return any(
        (each.id in shown or each.outdated or each.author is Author.USER)
        and echoes(memory, answer, each)
        for each in filter(is_listed, made)
    )


def _with_fields(items: list[Item], fields: list[str] | None) -> list[Item]:
    for name in {*(fields or ())} - FIELDS:
        raise unsupported("field", name)
    return (
        [{name: item[name] for name in fields if name in item} for item in items]
        if fields
        else items
    )
