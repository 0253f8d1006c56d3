"""The writer, which judges a sentence of talk and words it so that it stands alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lapel.models.t5 import LONGEST_ANSWER, T5, WRITER_ADAPTER, load_t5

_AT_ONCE, _SCORED_AT_ONCE, _ANSWERS = 6, 48, 3


class Answer(NamedTuple):
    text: str
    confidence: float
    """The geometric mean of its pieces' chances."""


class Writer:
    def __init__(self, t5: T5) -> None:
        self._t5 = t5

    def chances_of(self, words: Sequence[str], prompts: Sequence[str]) -> NDArray[np.float32]:
        """A row for each prompt: the chance that its answer begins with each word, of these."""
        pieces = [self._t5.first_piece(word) for word in words]
        scores = np.zeros((len(prompts), len(words)), np.float32)
        for start in range(0, len(prompts), _SCORED_AT_ONCE):
            results = self._t5.model.translate_batch(
                self._t5.pieces(prompts[start : start + _SCORED_AT_ONCE]),
                max_batch_size=_AT_ONCE,
                beam_size=1,
                max_decoding_length=1,
                return_logits_vocab=True,
            )
            for row, each in enumerate(results, start):
                scores[row] = np.asarray(each.logits[0][0]).ravel()[pieces]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances: NDArray[np.float32] = odds / odds.sum(axis=1, keepdims=True)
        return chances

    def write(self, prompts: Sequence[str], openings: Sequence[str]) -> list[list[Answer]]:
        """A few answers to each prompt, best first. Each goes on from the prompt's opening."""
        prefixes = [pieces[:-1] for pieces in self._t5.pieces(openings)]
        results = self._t5.model.translate_batch(
            self._t5.pieces(prompts),
            prefixes,
            max_batch_size=_AT_ONCE,
            beam_size=_ANSWERS,
            num_hypotheses=_ANSWERS,
            max_decoding_length=LONGEST_ANSWER,
            return_scores=True,
        )
        return [
            [
                Answer(self._t5.respelled(text, prompt), math.exp(score))
                for pieces, score in zip(result.hypotheses, result.scores, strict=True)
                if (text := self._t5.text(pieces, len(prefix)))
            ]
            for result, prefix, prompt in zip(results, prefixes, prompts, strict=True)
        ]


def load_writer() -> Writer:
    return Writer(load_t5(WRITER_ADAPTER))
