"""Widens a search from its first hits: by chains of facts, and by facts that resemble each other.

In a chain, the words that one statement adds to the question are searched for to find the next.
"""

from dataclasses import dataclass, replace

import numpy as np

from lapel.recall.arrays import best
from lapel.recall.keywords import Keywords
from lapel.recall.query import Query, keywords
from lapel.recall.results import Result, in_order, load_results, result_rows
from lapel.recall.scores import Ranking, SearchContext, Signal

_LONGEST = 120  # characters; a longer text shares words with others by chance
_MOST_NEW_WORDS = 6
_CANDIDATES = 12
_BRANCHES, _MOST_LINKS = 2, 4
_CLOSE_START = 0.15
_LEAST_START = 0.12
_LEAST_SHARE = 0.3
_LEAST_STRENGTH = 0.38
_FLOOR_RANK = 3
_LIFT = 0.8


# For `with_related`.

_LEADERS = 8
_FEWEST_FOR_RELATED = 40
_RELATED_WEIGHT = 0.3


@dataclass(frozen=True, slots=True)
class _ChainEnd:
    """The last statement of a chain so far."""

    result: Result
    used: frozenset[str]
    visited: frozenset[int]


def follow_chains(
    context: SearchContext, query: Query, results: list[Result], hops: int, width: int
) -> list[Result]:
    """Extends `width` chains by up to `hops` links, raising each link towards the one before.

    A link thus outranks irrelevant results, but not those that answer the question directly.
    """
    if not results:
        return results
    floor = results[min(_FLOOR_RANK, len(results) - 1)].score
    by_number = {result.n: result for result in results}
    asked = frozenset(keywords(query.text))
    ends = [
        _ChainEnd(result, asked, frozenset({result.n}))
        for result in results[:width]
        if result.score >= results[0].score - _CLOSE_START
        and result.why.get(Signal.KEYWORDS, 0.0) >= _LEAST_START
    ]
    for _ in range(hops):
        ends = [longer for end in ends for longer in _extend(context, end, by_number, floor)]
        ends = sorted(ends, key=lambda end: -end.result.score)[:width]
    return in_order(by_number.values())


def strongest_chain(context: SearchContext, query: Query, first: Result) -> list[Result]:
    """The statements that lead on from `first`, by the strongest link at each step."""
    end = _ChainEnd(first, frozenset(keywords(query.text)), frozenset({first.n}))
    chain: list[Result] = []
    while len(chain) < _MOST_LINKS and (longer := _extend(context, end, {}, 0.0)):
        end = longer[0]
        chain.append(end.result)
    return chain


def with_related(context: SearchContext, ranking: Ranking) -> Ranking:
    """Adds a score for each candidate's similarity to the best ones, after centring the vectors.

    Facts that belong together resemble each other more than the question: fedoras, beanies, caps.
    """
    vectors = context.store.vectors.numbered(ranking.numbers.tolist(), context.embedder.model)
    if len(vectors) < max(_FEWEST_FOR_RELATED, len(ranking.numbers)):
        return ranking
    centred = np.array([vectors[n] for n in ranking.numbers.tolist()])
    centred -= centred.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    leaders = best(np.arange(len(centred)), ranking.scores, _LEADERS)
    similarity = (centred @ centred[leaders].mean(axis=0)).astype(np.float32)
    return replace(ranking, parts={**ranking.parts, Signal.RELATED: _RELATED_WEIGHT * similarity})


def _extend(
    context: SearchContext, end: _ChainEnd, results: dict[int, Result], floor: float
) -> list[_ChainEnd]:
    text = end.result.record.text
    stems = tuple(word for word in end.used if len(word) > 3)  # "skip" uses up "skipping"
    new = [word for word in keywords(text) if word not in end.used and not word.startswith(stems)]
    if len(text) > _LONGEST or not 0 < len(new) <= _MOST_NEW_WORDS or end.result.record.outdated:
        return []
    strengths = _links(context, end, new)
    rows = result_rows(context, list(strengths))
    links = {rows[n]: strength for n, strength in reversed(strengths.items())}
    chosen = sorted(links.keys() - end.visited, key=lambda n: -links[n])[:_BRANCHES]
    missing: dict[int, dict[Signal, float]] = {n: {} for n in chosen if n not in results}
    results |= {p.n: p for p in load_results(context, missing, {})}
    longer = []
    for link in (results[n] for n in chosen if n in results):
        lead = max(end.result.score - floor, 0.0)
        link.raise_to(end.result.score - lead * (1 - _LIFT * links[link.n]), Signal.CHAIN)
        longer.append(_ChainEnd(link, end.used.union(new), end.visited | {link.n}))
    return longer


def _links(context: SearchContext, end: _ChainEnd, new: list[str]) -> dict[int, float]:
    """The strength of each short statement with the `new` words, by row, strongest first."""
    words = Keywords(context.store, context.index, ([word] for word in new))
    numbers = words.best([(context.allowed, _CANDIDATES)])
    traits, shares = context.index.traits[numbers], words.share(numbers)
    fit = (traits["length"] <= _LONGEST) & ~traits["outdated"] & ~traits["asks"]
    fit &= (shares >= _LEAST_SHARE) & ~context.index.summaries(numbers)
    # Labels state nothing, and text read from a frame is found as a resource.
    fit &= ~context.index.sightings[numbers]
    numbers, shares = numbers[fit], shares[fit]
    vectors = context.store.vectors.numbered([end.result.n], context.embedder.model)
    if not len(numbers) or not vectors:
        return {}
    strengths = (shares + context.similarity(vectors[end.result.n], numbers)) / 2 * words.rarity
    by_number = dict(zip(numbers.tolist(), strengths.tolist(), strict=True))
    order = best(numbers, strengths, len(numbers)).tolist()
    return {n: by_number[n] for n in order if by_number[n] >= _LEAST_STRENGTH}
