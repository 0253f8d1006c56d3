"""The reader, which answers a question from one passage, or says that it cannot."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lapel.models.t5 import LONGEST_ANSWER, READER_ADAPTER, T5, load_t5

UNANSWERABLE = "unanswerable"

_AT_ONCE = 2  # more is hardly quicker, and takes memory
_LEAST = 1e-6


class Reading(NamedTuple):
    text: str
    """Empty if it refused, or the answer could not be written."""
    fluency: float
    """The mean log chance of its pieces."""
    answerable: float
    """The log odds against a refusal."""
    yes: float
    """The log odds of "yes" against "no"."""


class Reader:
    def __init__(self, t5: T5) -> None:
        self._t5 = t5

    def read(self, prompts: Sequence[str], *, may_refuse: bool = True) -> list[Reading]:
        t5 = self._t5
        results = t5.model.translate_batch(
            t5.pieces(prompts),
            max_batch_size=_AT_ONCE,
            beam_size=1,
            max_decoding_length=LONGEST_ANSWER,
            return_scores=True,
            return_logits_vocab=True,
            suppress_sequences=None if may_refuse else [t5.pieces([UNANSWERABLE])[0][:1]],
        )
        return [self._reading(*each) for each in zip(results, prompts, strict=True)]

    def _reading(self, result: Any, prompt: str) -> Reading:
        t5 = self._t5
        logits = np.asarray(result.logits[0][0]).ravel()
        refusal, yes, no = (logits[t5.first_piece(word)] for word in (UNANSWERABLE, "yes", "no"))
        refused = min(max(math.exp(refusal - np.logaddexp.reduce(logits)), _LEAST), 1 - _LEAST)
        text = t5.respelled(t5.text(result.hypotheses[0]), prompt)
        return Reading(
            "" if text == UNANSWERABLE else text,
            result.scores[0],
            math.log((1 - refused) / refused),
            float(yes - no),
        )


def load_reader() -> Reader:
    return Reader(load_t5(READER_ADAPTER))
