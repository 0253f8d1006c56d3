"""Tells which sort of question about the record is asked, if any. `training/router` trains it.

One linear layer reads the question's vector and its word n-grams, with people and times masked.
A second reads the n-grams alone, for a memory whose text model is not the English one.
"""

from enum import StrEnum, auto
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lapel.models.embedder import Embedder
from lapel.reasoning.talk import selector
from lapel.recall.answers.record.slots import Slots, masked, slots_in
from lapel.settings import ENGLISH_TEXT_MODEL
from lapel.types.vectors import Vector

WEIGHTS = Path(__file__).parent / "router.npz"
BUCKETS = 2**13
WORDS_ONLY = "words_only_"
"""Before the names of the second layer's weights."""
OPENING = "opening"
"""The name under which the words of "Can you tell me" and the like are stored."""
_SURE = 0.5  # the least chance of an intent that is acted on


class Intent(StrEnum):
    NONE = auto()
    """About what was said, or about the world."""
    WHO = auto()
    WHEN = auto()
    WHETHER = auto()
    COUNT = auto()
    LENGTH = auto()
    DECIDED = auto()
    DAY = auto()
    ABOUT = auto()
    BRIEF = auto()
    AGENDA = auto()
    MINE = auto()
    """The wearer's to-dos."""
    THEIRS = auto()
    TASKS = auto()
    """Anybody's to-dos."""

    @property
    def family(self) -> str:
        """Intents of one family are asked in much the same words."""
        if self in (Intent.MINE, Intent.THEIRS, Intent.TASKS):
            return "to_dos"
        if self in (Intent.WHO, Intent.WHEN, Intent.WHETHER, Intent.COUNT, Intent.LENGTH):
            return "meetings"
        return "summaries" if self in (Intent.DAY, Intent.ABOUT) else self.value

    @property
    def is_of_tasks(self) -> bool:
        return self.family in ("to_dos", "agenda")


def features(question: str) -> tuple[str, list[int], float]:
    """The text to embed, the buckets of its n-grams, and the weight of each bucket."""
    text = selector.plain(masked(question))
    buckets, weight = selector.ngrams(text)
    return text, [each % BUCKETS for each in buckets], weight


def route(question: str, embedder: Embedder) -> Intent:
    text, buckets, weight = features(question)
    weights, has_vector = _weights(), embedder.model == ENGLISH_TEXT_MODEL
    layer = "" if has_vector else WORDS_ONLY
    scores = weight * weights[f"{layer}ngrams"][buckets].sum(axis=0, dtype=np.float32)
    if has_vector:
        scores += embedder.embed(text) @ weights["vector"]
    intent = chosen(scores + weights[f"{layer}bias"])
    # "What did we cover?" is close to "What did we decide?", but has no word of deciding.
    if intent in (Intent.ABOUT, Intent.DECIDED):
        return Intent.DECIDED if slots_for(question, Intent.ABOUT).rest else Intent.ABOUT
    return intent


def chosen(scores: Vector) -> Intent:
    chances = np.exp(scores - scores.max())
    is_sure = chances.max() / chances.sum() >= _SURE
    return list(Intent)[int(chances.argmax())] if is_sure else Intent.NONE


def slots_for(question: str, intent: Intent) -> Slots:
    """Its `rest` has the words that no example of the intent's family has outside its slots."""
    weights = _weights()
    return slots_in(question, {*weights[intent.family].tolist()}, {*weights[OPENING].tolist()})


@cache
def _weights() -> dict[str, Any]:
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        return dict(stored)
