"""From scored records to places in the results: a turn and the facts that it states share one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from lapel.privacy.redaction import is_summary
from lapel.recall.arrays import best
from lapel.recall.query import Query
from lapel.recall.ranking import Ranking, SearchContext, Signal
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
    """For a turn, the fact in it that the query is after."""

    @property
    def score(self) -> float:
        return sum(self.why.values())

    def raise_to(self, score: float, signal: Signal) -> None:
        if score > self.score:
            self.why[signal] = self.why.get(signal, 0.0) + score - self.score


def in_order(places: Iterable[Result]) -> list[Result]:
    return sorted(places, key=lambda place: (place.score, place.record.at, place.n), reverse=True)


def fill(view: SearchContext, query: Query, ranking: Ranking, count: int) -> list[Result]:
    """The best places, of which there are `count` if the candidates allow."""
    scores = dict(zip(ranking.numbers.tolist(), ranking.scores.tolist(), strict=True))
    order = best(ranking.numbers, ranking.scores, len(scores)).tolist()
    places: list[Result] = []
    seen: set[int] = set()
    while order and len(places) < count:
        batch, order = order[: 3 * count], order[3 * count :]
        scorers: dict[int, int] = {}  # for each place, the record whose score it takes
        for n, home in homes_of(view, batch).items():
            if home not in seen:
                scorers.setdefault(home, home if ranking.shared and home in scores else n)
        new = sorted(scorers, key=lambda home: -scores[scorers[home]])
        if len(new) > (room := count - len(places)):
            new, order = new[:room], batch + order
        seen.update(new)
        why = {home: ranking.why(scorers[home]) for home in new}
        places = _distinct(query, [*places, *placed(view, why, scores)])
    return in_order(places)


def homes_of(view: SearchContext, numbers: list[int]) -> dict[int, int]:
    """For a fact, the turn that first stated it, if that may be shown; else the record itself."""
    homes = {n: n for n in numbers}
    for fact, turn in reversed(view.store.derivations.sources_of(numbers)):
        if view.allows(turn):
            homes[fact] = turn
    return homes


def placed(
    view: SearchContext, why: dict[int, dict[Signal, float]], scores: dict[int, float]
) -> list[Result]:
    records = view.load(list(why))
    stated = defaultdict(list)
    for each in view.store.derivations.stated_in(list(records)):
        stated[each.turn].append(each)
    return [
        Result(n, records[n], why[n], _lead(records[n], stated[n], scores, scores.get(n, 0.0)))
        for n in why
        if n in records and not is_twin(records[n])
    ]


def mark_outdated(
    view: SearchContext, query: Query, places: list[Result], *, succeed: bool
) -> list[Result]:
    """Marks what no longer holds. With `succeed`, what took its place goes ahead of it."""
    by_number = {place.n: place for place in places}
    for place in places:
        stale = _stale(view, place)
        if stale is None:
            continue
        place.record = replace(place.record, valid_until=stale.valid_until)
        if query.wants_earlier:
            place.why[Signal.OUTDATED] = _WANTED_EARLIER
        elif not query.wants_occasions:
            successor = _successor(view, stale, by_number) if succeed else None
            if successor and successor is not place:
                successor.raise_to(place.score + _MARGIN, Signal.REPLACES)
                by_number[successor.n] = successor
            place.why[Signal.OUTDATED] = _OUTDATED
    return in_order(by_number.values())


def hits(view: SearchContext, places: list[Result]) -> list[Hit]:
    """A turn is shown whole. Its fact stands in for it only if that says all the same, or more."""
    leads = {p.n: p.lead.fact for p in places if p.lead and _is_all_of(p.lead, p.record)}
    facts = view.load([fact for fact in leads.values() if view.allows(fact)])
    shown: dict[str, Hit] = {}
    for place in places:
        fact = facts.get(leads.get(place.n, 0))
        record = fact if fact and _stands_in(fact, place.record) else place.record
        why = tuple(Reason(signal, points) for signal, points in place.why.items() if points)
        shown.setdefault(record.id, Hit.of(record, place.score, why))
    return list(shown.values())


def _lead(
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
    as_it_stands = fact.author is not Author.USER and fact.outdated == turn.outdated
    return as_it_stands and len(told) == 1 and turn.text.strip() in fact.text


def _distinct(query: Query, places: list[Result]) -> list[Result]:
    """Without the turns that only repeat a fact, and the summaries that only quote a place."""
    ids, facts, kept = {place.record.id for place in places}, set[int](), []
    for place in places:
        if is_summary(place.record) and any(each.id in ids for each in place.record.sources):
            continue
        if place.lead and _is_all_of(place.lead, place.record) and not query.wants_occasions:
            if place.lead.fact in facts:
                continue
            facts.add(place.lead.fact)
        kept.append(place)
    return kept


def _stale(view: SearchContext, place: Result) -> Record | None:
    """The fact by which a place is outdated. For an edited one, its wording before the edit."""
    if place.record.outdated:
        return place.record
    if not (place.lead and place.lead.superseded):
        return None
    for fact in view.store.numbered([place.lead.fact]).values():
        if fact.outdated:
            return fact
        if isinstance(fact.fields, Fact):
            edits = (step.at for step in view.store.history.of(fact) if step.author is Author.USER)
            return replace(fact, valid_until=next(edits, fact.at), replaced_by=fact.id)
    return None


def _successor(view: SearchContext, stale: Record, places: dict[int, Result]) -> Result | None:
    id = stale.replaced_by
    for _ in range(_MOST_SUCCESSORS):
        fact = view.store.get(id) if id else None
        if fact is None:
            return None
        if not fact.outdated:
            n = view.store.derivations.number(fact.id)
            home = homes_of(view, [n])[n]
            new = placed(view, {home: {}}, {})
            return places.get(home) or next(iter(new), None)
        id = fact.replaced_by
    return None
