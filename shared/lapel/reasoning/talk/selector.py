"""Picks the few sentences of English talk that hold a to-do, a decision, a fact or a how-to.

A linear layer scores each sentence by its vector and its word n-grams. A small network then revises
the scores by those of the sentences around. It is lenient, as the writer judges what it picks.
`training/talk` trains it.
"""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lapel.models.embedder import Embedder, load_embedder
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.settings import ENGLISH_TEXT_MODEL
from lapel.types.vectors import Vector


class Holds(IntEnum):
    TODO = 0
    DECISION = 1
    FACT = 2
    HOW_TO = 3


THRESHOLDS: Mapping[Holds, float] = {
    Holds.TODO: 0.38,
    Holds.DECISION: 0.34,
    Holds.FACT: 0.32,
    Holds.HOW_TO: 0.3,
}
"""The chance from which a sentence is picked. training/README.md says how they are chosen."""

WEIGHTS = Path(__file__).parent / "selector.npz"
BUCKETS = 2**17
UNREAD = -9.0
"""The score of a sentence too short to hold anything, and the least score of any."""
_FEWEST_WORDS = 3
_REACHES = (2, 6, 20)  # sentences to each side
_CLOSING, _LONG_TALK = 40, 200  # sentences

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_SPELLED_OUT = {
    "gonna": "going to",
    "gotta": "got to",
    "wanna": "want to",
    "cos": "because",
    "cause": "because",
    "ok": "okay",
}
_CLITIC = re.compile(r"(?=n't\b|'(?:ll|m|re|ve|d|s)\b)")
_WORD_CLASSES = {
    "<number>": re.compile(
        r"\b(?:\d\w*|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
        r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)\b"
    ),
    "<day>": re.compile(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"),
}
"""The corpora write numbers as words, and Whisper writes digits."""


class Selector:
    def __init__(self, embedder: Embedder) -> None:
        """The weights fit the English text model, which is loaded if `embedder` has another."""
        is_english = embedder.model == ENGLISH_TEXT_MODEL
        self._embedder = embedder if is_english else load_embedder(ENGLISH_TEXT_MODEL)
        with np.load(WEIGHTS, allow_pickle=False) as stored:
            self._weights = {name: each.astype(np.float32) for name, each in stored.items()}

    def chances(self, sentences: Sequence[TalkSentence]) -> NDArray[np.float32]:
        """A row for each sentence of one whole conversation, and a column for each of `Holds`."""
        if not sentences:
            return np.zeros((0, len(Holds)), np.float32)
        texts = [plain(sentence.text) for sentence in sentences]
        read = list(filter(is_long_enough, texts))
        vectors = dict(zip(read, self._embedder.embed_all(read), strict=True))
        scores = np.array([own_scores(self._weights, text, vectors.__getitem__) for text in texts])
        chances = revised(self._weights, in_context(sentences, scores))
        chances[[not is_long_enough(text) for text in texts]] = 0
        return chances


def salience(chances: Vector) -> Vector:
    """For each sentence, about the chance that it holds a to-do, a decision or a fact."""
    summed: Vector = chances[:, [Holds.TODO, Holds.DECISION, Holds.FACT]].sum(axis=1)
    return summed


def plain(text: str) -> str:
    """Without case and punctuation, in which transcripts differ."""
    words = _WORD.findall(text.lower().replace("’", "'"))
    return " ".join(_SPELLED_OUT.get(word, word) for word in words)


def is_long_enough(text: str) -> bool:
    return len(text.split()) >= _FEWEST_WORDS


def ngrams(text: str) -> tuple[list[int], float]:
    """The buckets of a plain text's n-grams, and the weight of each.

    They carry the tense and the person, which a sentence vector blurs.
    """
    for name, pattern in _WORD_CLASSES.items():
        text = pattern.sub(name, text)
    words = ["^", *_CLITIC.sub(" ", text).split(), "$"]
    grams = {" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words) - n + 1)}
    grams |= {f"-{word[-2:]}" for word in words if word.endswith(("ed", "ing"))}
    return sorted({zlib.crc32(gram.encode()) % BUCKETS for gram in grams}), len(grams) ** -0.25


def own_scores(weights: Mapping[str, Vector], text: str, embed: Callable[[str], Vector]) -> Vector:
    if not is_long_enough(text):
        return np.full(len(weights["bias"]), UNREAD, np.float32)
    buckets, weight = ngrams(text)
    of_words = weight * weights["ngrams"][buckets].sum(axis=0)
    scores: Vector = embed(text) @ weights["vector"] + of_words + weights["bias"]
    return scores


def in_context(sentences: Sequence[TalkSentence], scores: Vector) -> Vector:
    """Each sentence's scores, those around it, and its place in the talk."""
    scaled = (np.clip(scores, UNREAD, -UNREAD / 2) - UNREAD / 2) / 3
    padded = np.pad(scaled, ((1, 1), (0, 0)), constant_values=UNREAD / 6)
    likely = _sigmoid(scores)
    around = [3 * np.sqrt(_mean_around(likely, reach)) for reach in _REACHES]
    return np.hstack([scaled, padded[:-2], padded[2:], *around, _places(sentences)], dtype="f")


def revised(weights: Mapping[str, Vector], context: Vector) -> Vector:
    hidden = np.maximum(context @ weights["hidden"] + weights["hidden_bias"], 0)
    direct = context @ weights["direct"] + weights["direct_bias"]
    return _sigmoid(direct + hidden @ weights["out"])


def _mean_around(values: Vector, reach: int) -> Vector:
    """The mean of the other rows within `reach`."""
    sums = np.pad(values.cumsum(axis=0, dtype=np.float64), ((1, 0), (0, 0)))
    rows = np.arange(len(values))
    first, stop = np.maximum(rows - reach, 0), np.minimum(rows + reach + 1, len(values))
    others = np.maximum(sums[stop] - sums[first] - values, 0)
    means: Vector = others / np.maximum(stop - first - 1, reach)[:, None]
    return means


def _places(sentences: Sequence[TalkSentence]) -> Vector:
    """Tasks are handed out as a long talk closes, and mostly by someone who holds the floor."""
    count, rows = len(sentences), np.arange(len(sentences))
    length = min(count / _LONG_TALK, 1)
    speakers = np.array([sentence.speaker for sentence in sentences])
    goes_on = speakers[1:] == speakers[:-1]
    columns = [
        np.log([len(plain(sentence.text).split()) + 1 for sentence in sentences]) - 2,
        [bool(sentence.reply) for sentence in sentences],
        [False, *goes_on],
        [*goes_on, False],
        2 * length * np.exp((rows - count) / _CLOSING),
        2 * length * np.exp(-rows / _CLOSING),
        length * rows / count,
    ]
    return np.array(columns, np.float32).T


def _sigmoid(scores: Vector) -> Vector:
    chances: Vector = (1 + np.tanh(scores / 2)) / 2
    return chances
