"""The chance that what the writer wrote is true, clear and worth filing.

A logistic regression, which `training/writer/trust.py` fits to verdicts on the writer's own output.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from lapel.models.embedder import Embedder
from lapel.models.writer import Answer
from lapel.reasoning.local import cues
from lapel.reasoning.local.terms import terms
from lapel.reasoning.talk import verify
from lapel.reasoning.talk.prompts import Excerpt, Item
from lapel.reasoning.talk.vocabulary import content, words_of
from lapel.types.vectors import Vector

WEIGHTS = Path(__file__).with_name("trust.npy")
_THIRD_PERSON = cues.any_of("s?he|him|her|his|they|them|their")
_OF_A_WORD_BACK, _OF_LIKENESS = 0.003, 0.5
_OF_LOOKING_AHEAD = 20  # words back
_UNDER_WAY = cues.any_of(r"(?:is|are|was) (?:still |just )?(?!going)\w+ing")
_IT = cues.any_of("it|that|this|one")
_TENTATIVE = cues.any_of(
    "i think|i guess|maybe|perhaps|probably|could|should|might|would|if|whether"
)


@dataclass(frozen=True, slots=True)
class Draft:
    """One of the writer's wordings of a sentence, with the speakers still as letters."""

    item: Item
    at: int
    shown: Excerpt
    selected: float
    """The selector's chance for the item."""
    judged: float
    """The writer's."""
    answer: Answer
    rivals: Sequence[Answer]


def trust_in(draft: Draft, embedder: Embedder) -> float:
    return 1 / (1 + math.exp(-float(features(draft, embedder) @ _weights())))


def closeness(answer: Answer, shown: Excerpt, embedder: Embedder) -> float:
    """Ranks the wordings of one sentence.

    The writer is poor at telling what "it" is, so a noun that is near and apt counts too.
    """
    text = _without_owner(answer.text)
    borrowed = content(text) - terms(
        " ".join([shown.line.text, *(e.text for e in shown.subjects[:2])])
    )
    passed = farthest = 0
    for each in reversed(shown.before):
        if borrowed & terms(each.text):
            farthest, borrowed = passed, borrowed - terms(each.text)
        passed += len(each.text.split())
    if borrowed & terms(" ".join(each.text for each in shown.after)):
        farthest += _OF_LOOKING_AHEAD
    likeness = float(embedder.embed(text) @ embedder.embed(shown.line.text))
    return math.log(answer.confidence) - _OF_A_WORD_BACK * farthest + _OF_LIKENESS * likeness


def _without_owner(text: str) -> str:
    """A mask such as "[vault: door code]" has a colon too."""
    return re.sub(r"^[^\[]*: ", "", text)


def features(draft: Draft, embedder: Embedder) -> Vector:
    line, confidence = draft.shown.line.text, draft.answer.confidence
    text = _without_owner(draft.answer.text)
    words, written, said = words_of(text), content(text), content(line)
    pairs = set(pairwise(words_of(draft.shown.words.lower())))
    rivals = [content(each.text) for each in draft.rivals] or [written]
    own = [
        _log_odds(draft.selected),
        _log_odds(draft.judged),
        _log_odds(confidence),
        math.log(confidence) * len(words) / 4,
        np.mean([len(written & each) / max(len(written | each), 1) for each in rivals]),
        min(len(written - terms(line)), 3),
        len(written & said) / max(len(said), 1),
        min(len(said - written), 6) / 3,
        min(len(written), 6) / 2,
        sum(pair in pairs for pair in pairwise(map(str.lower, words))) / max(len(words) - 1, 1),
        3 * float(embedder.embed(text) @ embedder.embed(line)),
        math.log(len(line.split())),
        any(word.istitle() and word[1:] and word not in line for word in words[1:]),
        bool(re.match(r"X\b", text)),
        verify.is_clear(re.sub(r"\b[XYZ]\b", "Tom", text)),
        *(bool(each.search(line)) for each in (_THIRD_PERSON, _IT, _TENTATIVE, cues.QUESTION)),
        draft.item is Item.TODO,
        draft.item is Item.TODO and bool(verify.VALUE.search(text)),
        draft.item is Item.FACT and bool(_UNDER_WAY.search(text)),
        draft.item is Item.DECISION and bool(_TENTATIVE.search(line)),
        draft.item is Item.DECISION,
        1,
    ]
    return np.array(own, np.float32)


def _log_odds(chance: float) -> float:
    return math.log((chance + 1e-3) / (1 - chance + 1e-3))


@cache
def _weights() -> Vector:
    weights: Vector = np.load(WEIGHTS, allow_pickle=False)
    return weights
