"""Facts that coexist resemble each other more than the question: fedoras, beanies and caps."""

from dataclasses import replace

import numpy as np

from lapel.recall.arrays import best
from lapel.recall.ranking import Ranking, Signal
from lapel.recall.view import View

_LEADERS = 8
_ENOUGH = 40
_WEIGHT = 0.3


def with_related(view: View, ranking: Ranking) -> Ranking:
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
