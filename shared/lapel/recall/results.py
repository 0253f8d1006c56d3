"""Turns scored rows into results. A turn and the facts that it states make one result."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from lapel.privacy.redaction import is_summary
from lapel.recall.arrays import best
from lapel.recall.query import Query
from lapel.recall.scores import Ranking, SearchContext, Signal
from lapel.store.derivations import Derivation
from lapel.types.duplicates import is_twin
from lapel.types.kinds import Fact
from lapel.types.records import Author, Hit, Reason, Record, Role

_OUTDATED = -0.15
_WANTED_EARLIER = 0.15
_MOST_OF = 0.8
_AS_APT = 0.05
_MARGIN = 0.01
_MOST_SUCCESSORS = 50


@dataclass(slots=True)
class Result:
    n: int
    record: Record
    why: dict[Signal, float]
    lead: Derivation | None = None
    """For a turn, the fact in it that best matches the query."""

    @property
    def score(self) -> float:
        return sum(self.why.values())

    def raise_to(self, score: float, signal: Signal) -> None:
        if score > self.score:
            self.why[signal] = self.why.get(signal, 0.0) + score - self.score


def in_order(results: Iterable[Result]) -> list[Result]:
    return sorted(
        results, key=lambda result: (result.score, result.record.at, result.n), reverse=True
    )


def top_results(context: SearchContext, query: Query, ranking: Ranking, count: int) -> list[Result]:
    """The best `count` results, or fewer if the candidates run out."""
    totals = ranking.scores
    scores = dict(zip(ranking.numbers.tolist(), totals.tolist(), strict=True))
    order = best(ranking.numbers, totals, len(scores)).tolist()
    results: list[Result] = []
    seen: set[int] = set()
    while order and len(results) < count:
        batch, order = order[: 3 * count], order[3 * count :]
        scorers: dict[int, int] = {}  # for each result's row, the row whose score it takes
        for n, row in result_rows(context, batch).items():
            if row not in seen:
                scorers.setdefault(row, row if ranking.shared and row in scores else n)
        new = sorted(scorers, key=lambda row: -scores[scorers[row]])
        if len(new) > (room := count - len(results)):
            new, order = new[:room], batch + order
        seen.update(new)
        why = dict(zip(new, ranking.why([scorers[row] for row in new]), strict=True))
        results = _distinct(query, [*results, *load_results(context, why, scores)])
    return in_order(results)


def result_rows(context: SearchContext, numbers: list[int]) -> dict[int, int]:
    """Maps each row to the row of its result.

    For a fact that is the turn that first stated it, if allowed. Other rows map to themselves.
    """
    rows = {n: n for n in numbers}
    for fact, turn in reversed(context.store.derivations.sources_of(numbers)):
        if context.allows(turn):
            rows[fact] = turn
    return rows


def load_results(
    context: SearchContext, why: dict[int, dict[Signal, float]], scores: dict[int, float]
) -> list[Result]:
    """Loads a result for each row in `why`. Facts that were merged into another are left out."""
    records = context.load(list(why))
    stated = defaultdict(list)
    for each in context.store.derivations.stated_in(list(records)):
        stated[each.turn].append(each)
    return [
        Result(n, records[n], why[n], _lead_fact(records[n], stated[n], scores, scores.get(n, 0.0)))
        for n in why
        if n in records and not is_twin(records[n])
    ]


def mark_outdated(
    context: SearchContext, query: Query, results: list[Result], *, promote_successors: bool
) -> list[Result]:
    """Marks and rescores outdated results.

    With `promote_successors`, each one's replacement goes ahead of it.
    """
    by_number = {result.n: result for result in results}
    for result in results:
        stale = _outdated_fact(context, result)
        if stale is None:
            continue
        result.record = replace(result.record, valid_until=stale.valid_until)
        if query.wants_earlier:
            result.why[Signal.OUTDATED] = _WANTED_EARLIER
        elif not query.wants_occasions:
            successor = _successor(context, stale, by_number) if promote_successors else None
            if successor and successor is not result:
                successor.raise_to(result.score + _MARGIN, Signal.REPLACES)
                by_number[successor.n] = successor
            result.why[Signal.OUTDATED] = _OUTDATED
    return in_order(by_number.values())


def hits(context: SearchContext, results: list[Result]) -> list[Hit]:
    """Makes hits of the results. A fact is shown in place of its turn only if it says as much."""
    leads = {p.n: p.lead.fact for p in results if p.lead and _is_all_of(p.lead, p.record)}
    facts = context.load([fact for fact in leads.values() if context.allows(fact)])
    shown: dict[str, Hit] = {}
    for result in results:
        fact = facts.get(leads.get(result.n, 0))
        record = fact if fact and _stands_in(fact, result.record) else result.record
        why = tuple(Reason(signal, points) for signal, points in result.why.items() if points)
        shown.setdefault(record.id, Hit.of(record, result.score, why))
    return list(shown.values())


def _lead_fact(
    turn: Record, stated: list[Derivation], scores: dict[int, float], own: float
) -> Derivation | None:
    if not stated:
        return None
    if all(each.superseded for each in stated) and 2 * sum(e.length for e in stated) > len(
        turn.text
    ):
        return stated[0]
    lead = max(stated, key=lambda each: (scores.get(each.fact, -1.0), not each.superseded))
    apt = scores.get(lead.fact, -1.0) >= own - _AS_APT
    return lead if apt or _is_all_of(lead, turn) else None


def _is_all_of(fact: Derivation, turn: Record) -> bool:
    return fact.length >= _MOST_OF * len(turn.text)


def _stands_in(fact: Record, turn: Record) -> bool:
    told = [source for source in fact.sources if source.role is not Role.EXPLAINS]
    is_edited = fact.author is Author.USER and not fact.verdict
    as_it_stands = not is_edited and fact.outdated == turn.outdated
    return as_it_stands and len(told) == 1 and turn.text.strip() in fact.text


def _distinct(query: Query, results: list[Result]) -> list[Result]:
    """Drops turns that only repeat a fact, and summaries of turns that are already results."""
    ids, facts, kept = {result.record.id for result in results}, set[int](), []
    for result in results:
        if is_summary(result.record) and any(each.id in ids for each in result.record.sources):
            continue
        if result.lead and _is_all_of(result.lead, result.record) and not query.wants_occasions:
            if result.lead.fact in facts:
                continue
            facts.add(result.lead.fact)
        kept.append(result)
    return kept


def _outdated_fact(context: SearchContext, result: Result) -> Record | None:
    """The fact that makes a result outdated, if any. An edited fact counts as replacing itself."""
    if result.record.outdated:
        return result.record
    if not (result.lead and result.lead.superseded):
        return None
    for fact in context.store.numbered([result.lead.fact]).values():
        if fact.outdated:
            return fact
        if isinstance(fact.fields, Fact):
            edits = (
                step.at for step in context.store.history.of(fact) if step.author is Author.USER
            )
            return replace(fact, valid_until=next(edits, fact.at), replaced_by=fact.id)
    return None


def _successor(context: SearchContext, stale: Record, results: dict[int, Result]) -> Result | None:
    id = stale.replaced_by
    for _ in range(_MOST_SUCCESSORS):
        fact = context.store.get(id) if id else None
        if fact is None:
            return None
        if not fact.outdated:
            n = context.store.derivations.number(fact.id)
            row = result_rows(context, [n])[n]
            new = load_results(context, {row: {}}, {})
            return results.get(row) or next(iter(new), None)
        id = fact.replaced_by
    return None
