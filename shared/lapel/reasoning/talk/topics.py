"""Cuts talk into topics, and finds the words that keep coming up in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lapel.models.embedder import Embedder
from lapel.reasoning.local.terms import Terms, terms
from lapel.reasoning.talk import vocabulary
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.verify import VALUE
from lapel.types.vectors import Vector

_PASSAGE_WORDS = 90
_PASSAGES_OF_A_TOPIC, _MOST_TOPICS = 12, 5
_UNCOMMON, _SEVERAL = 200, 3


@dataclass(frozen=True, slots=True)
class Topic:
    """The sentences `start:end`, and the vector of what they are about."""

    start: int
    end: int
    vector: Vector


@dataclass(frozen=True, slots=True)
class Subject:
    """A word that keeps coming up, and the first sentence that has it."""

    text: str
    terms: Terms
    sentence: TalkSentence


def passages(sentences: Sequence[TalkSentence], embedder: Embedder) -> list[Topic]:
    cuts, words = [0], 0
    for at, sentence in enumerate(sentences):
        if words >= _PASSAGE_WORDS:
            cuts.append(at)
            words = 0
        words += max(len(sentence.text.split()), len(sentence.text) // 8)
    return [
        Topic(start, end, embedder.embed(" ".join(each.text for each in sentences[start:end])))
        for start, end in pairwise([*cuts, len(sentences)])
    ]


def joined(parts: Sequence[Topic]) -> Topic:
    vector = np.sum([part.vector for part in parts], axis=0)
    return Topic(parts[0].start, parts[-1].end, vector / np.linalg.norm(vector))


def topics(parts: Sequence[Topic]) -> list[Topic]:
    """Joins the neighbours that lose least by it, as Ward's clustering does, until few are left."""
    wanted = min(max(round(len(parts) / _PASSAGES_OF_A_TOPIC), 1), _MOST_TOPICS)
    groups = [[part] for part in parts]
    costs = [_cost(*pair) for pair in pairwise(groups)]
    while len(groups) > wanted:
        at = int(np.argmin(costs))
        groups[at : at + 2] = [groups[at] + groups[at + 1]]
        del costs[at]
        for near in range(max(at - 1, 0), min(at + 1, len(costs))):
            costs[near] = _cost(groups[near], groups[near + 1])
    return [joined(group) for group in groups]


def _cost(first: Sequence[Topic], second: Sequence[Topic]) -> float:
    one, other = (np.mean([part.vector for part in each], axis=0) for each in (first, second))
    return len(first) * len(second) / (len(first) + len(second)) * float(np.sum((one - other) ** 2))


def recurring(sentences: Sequence[TalkSentence], most: int) -> list[Subject]:
    """The uncommon words that the most sentences have, if that is several."""
    uses: dict[Terms, list[Subject]] = defaultdict(list)
    for sentence in sentences:
        for word in dict.fromkeys(vocabulary.words_of(sentence.text)):
            is_uncommon = vocabulary.is_telling(word) and vocabulary.rate(word) < _UNCOMMON
            if is_uncommon and word[2:].isalpha() and not VALUE.fullmatch(word):
                uses[terms(word)].append(Subject(word, terms(word), sentence))
    found = [said for said in uses.values() if len(said) >= _SEVERAL]
    found.sort(key=lambda said: -len(said) * vocabulary.rarity(said[0].text))
    return [said[0] for said in found[:most]]
