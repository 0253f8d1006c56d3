"""Widening a search from its first hits: chains of facts, and facts that resemble each other."""

from dataclasses import dataclass, replace

import numpy as np

from lapel.recall.arrays import best
from lapel.recall.keywords import Keywords
from lapel.recall.query import Query, keywords
from lapel.recall.ranking import Ranking, SearchContext, Signal
from lapel.recall.results import Result, homes_of, in_order, placed

# Chains of facts: what one statement adds to the question leads to the next statement.

_LONGEST = 120  # characters; a longer text shares words with others by chance
_MOST_NEW_WORDS = 6
_CANDIDATES = 12
_BRANCHES = 2
_CLOSE_START = 0.15
_LEAST_START = 0.12
_LEAST_SHARE = 0.3
_LEAST_STRENGTH = 0.38
_FLOOR_RANK = 3
_LIFT = 0.8


@dataclass(frozen=True, slots=True)
class _End:
    """The last statement of a chain so far."""

    place: Result
    used: frozenset[str]
    visited: frozenset[int]


def follow(
    view: SearchContext, query: Query, places: list[Result], hops: int, width: int
) -> list[Result]:
    """Follows `width` chains at a time, and lifts each link part of the way to the one before.

    So a link passes the places that are beside the point, but not those that answer directly.
    """
    if not places:
        return places
    floor = places[min(_FLOOR_RANK, len(places) - 1)].score
    by_number = {place.n: place for place in places}
    asked = frozenset(keywords(query.text))
    ends = [
        _End(place, asked, frozenset({place.n}))
        for place in places[:width]
        if place.score >= places[0].score - _CLOSE_START
        and place.why.get(Signal.KEYWORDS, 0.0) >= _LEAST_START
    ]
    for _ in range(hops):
        ends = [longer for end in ends for longer in _extend(view, end, by_number, floor)]
        ends = sorted(ends, key=lambda end: -end.place.score)[:width]
    return in_order(by_number.values())


def _extend(view: SearchContext, end: _End, places: dict[int, Result], floor: float) -> list[_End]:
    text = end.place.record.text
    new = [word for word in keywords(text) if word not in end.used]
    if len(text) > _LONGEST or not 0 < len(new) <= _MOST_NEW_WORDS or end.place.record.outdated:
        return []
    strengths = _links(view, end, new)
    homes = homes_of(view, list(strengths))
    links = {homes[n]: strength for n, strength in reversed(strengths.items())}
    chosen = sorted(links.keys() - end.visited, key=lambda n: -links[n])[:_BRANCHES]
    unplaced: dict[int, dict[Signal, float]] = {n: {} for n in chosen if n not in places}
    places |= {p.n: p for p in placed(view, unplaced, {})}
    longer = []
    for link in (places[n] for n in chosen if n in places):
        lead = max(end.place.score - floor, 0.0)
        link.raise_to(end.place.score - lead * (1 - _LIFT * links[link.n]), Signal.CHAIN)
        longer.append(_End(link, end.used.union(new), end.visited | {link.n}))
    return longer


def _links(view: SearchContext, end: _End, new: list[str]) -> dict[int, float]:
    """The statements that take up the new words, strongest first."""
    words = Keywords(view.store, view.catalogue, ([word] for word in new))
    numbers = words.best([(view.allowed, _CANDIDATES)])
    traits, shares = view.catalogue.traits[numbers], words.share(numbers)
    fit = (traits["length"] <= _LONGEST) & ~traits["outdated"] & ~traits["asks"]
    fit &= (shares >= _LEAST_SHARE) & ~view.catalogue.summaries(numbers)
    fit &= ~view.catalogue.sightings[numbers]  # labels state nothing; words read are a resource
    numbers, shares = numbers[fit], shares[fit]
    vectors = view.store.vectors.numbered([end.place.n], view.embedder.model)
    if not len(numbers) or not vectors:
        return {}
    strengths = (shares + view.similarity(vectors[end.place.n], numbers)) / 2 * words.rarity
    by_number = dict(zip(numbers.tolist(), strengths.tolist(), strict=True))
    order = best(numbers, strengths, len(numbers)).tolist()
    return {n: by_number[n] for n in order if by_number[n] >= _LEAST_STRENGTH}


# Facts that coexist resemble each other more than the question: fedoras, beanies and caps.

_LEADERS = 8
_ENOUGH = 40
_WEIGHT = 0.3


def with_related(view: SearchContext, ranking: Ranking) -> Ranking:
    """Adds each candidate's likeness to the best ones, less what all candidates have in common."""
    vectors = view.store.vectors.numbered(ranking.numbers.tolist(), view.embedder.model)
    if len(vectors) < max(_ENOUGH, len(ranking.numbers)):
        return ranking
    centred = np.array([vectors[n] for n in ranking.numbers.tolist()])
    centred -= centred.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    leaders = best(np.arange(len(centred)), ranking.scores, _LEADERS)
    likeness = (centred @ centred[leaders].mean(axis=0)).astype(np.float32)
    return replace(ranking, parts={**ranking.parts, Signal.RELATED: _WEIGHT * likeness})
