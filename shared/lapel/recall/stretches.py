"""Finds the stretches of talk in which a query's words come close together.

People spread one thought over a dozen short turns, none of which matches a query by itself.
"""

import numpy as np

from lapel.recall.arrays import best, union
from lapel.recall.keywords import Keywords
from lapel.recall.query import Query
from lapel.recall.scores import Ranking, SearchContext, Signal, ranked_by
from lapel.store.sketches import code
from lapel.types.kinds import EventType

_REACH = 300  # characters to each side
_OWN_SHARE, _SPEAKER = 0.2, 0.15
_CANDIDATES = 12  # for each stretch that is wanted


def densest(context: SearchContext, query: Query, count: int) -> Ranking:
    """The middle turn of each of the best stretches. They do not overlap."""
    index, traits = context.index, context.index.traits
    words = Keywords(context.store, index, ([word] for word in query.words))
    is_turn = context.allowed & (traits["event_type"] == code(EventType.UTTERANCE))
    holders = [(word.holders[is_turn[word.holders]], word.weight) for word in words.found]
    numbers = union(*(rows for rows, _ in holders), [])
    if not len(numbers):
        return Ranking(numbers)
    offsets = np.cumsum(traits["length"] * is_turn, dtype=np.int64)
    conversation = traits["conversation"]
    scores = _OWN_SHARE * words.share(numbers) + _SPEAKER * index.said_by(query.speakers, numbers)
    total = sum(weight for _, weight in holders)
    for rows, weight in (each for each in holders if len(each[0])):
        after = np.minimum(np.searchsorted(rows, numbers), len(rows) - 1)
        nearest = rows[np.stack([after, np.maximum(after - 1, 0)])]
        close = np.abs(offsets[nearest] - offsets[numbers]) <= _REACH
        scores += weight / total * (close & (conversation[nearest] == conversation[numbers])).any(0)
    chosen: dict[int, float] = {}
    for n in best(numbers, scores, _CANDIDATES * count).tolist():
        if len(chosen) < count and all(abs(offsets[n] - offsets[c]) > _REACH for c in chosen):
            chosen[n] = float(scores[np.searchsorted(numbers, n)])
    return ranked_by(Signal.KEYWORDS, chosen)
