"""Cuts talk into topics, and names each by its keyphrases."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lapel.models.embedder import Embedder
from lapel.reasoning.interface import Cited
from lapel.reasoning.local.terms import Terms, terms
from lapel.reasoning.talk import vocabulary
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.text.spans import PLACEHOLDER
from lapel.types.vectors import Vector

_PASSAGE_WORDS = 90
_PASSAGES_OF_A_TOPIC, _MOST_TOPICS = 12, 5
_TOKEN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*(?:['’][^\W\d_]+)?|\S")
_CANDIDATES = 30
_TITLE_WORDS = 7
_WEAKEST = 0.35
"""A title's further phrases score at least this share of its first."""
_EVERYWHERE = 2000
"""The rate, in a million words, at which a word is worth nothing."""
_CLOSENESS = 1.5
_PAIR, _NAME = 1.0, 0.5


@dataclass(frozen=True, slots=True)
class Topic:
    """The sentences `start:end`, and the vector of what they are about."""

    start: int
    end: int
    vector: Vector


@dataclass(frozen=True, slots=True)
class _Phrase:
    text: str
    terms: Terms
    sentence: TalkSentence
    worth: float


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


def name_of(
    topic: Topic, sentences: Sequence[TalkSentence], embedder: Embedder, most: int = 3
) -> Cited | None:
    """Such as "caravan insurance and teaching": what is often said here, and seldom elsewhere."""
    speakers = terms(" ".join({each.speaker for each in sentences}))
    phrases = [p for p in _phrases(sentences[topic.start : topic.end]) if not p.terms & speakers]
    likeliest = sorted(phrases, key=lambda each: -each.worth)[:_CANDIDATES]
    vectors = {each.text: embedder.embed(each.text) for each in likeliest}

    def score(phrase: _Phrase) -> float:
        closeness = max(float(vectors[phrase.text] @ topic.vector), 0.0) + 0.05
        return float(phrase.worth * closeness**_CLOSENESS)

    chosen: list[_Phrase] = []
    for phrase in sorted(likeliest, key=score, reverse=True):
        if len(chosen) == most or (chosen and score(phrase) < _WEAKEST * score(chosen[0])):
            break
        is_new = not any(phrase.terms & each.terms for each in chosen)
        if is_new and sum(len(each.terms) for each in (*chosen, phrase)) < _TITLE_WORDS:
            chosen.append(phrase)
    if not chosen:
        return None
    *first, last = (each.text for each in chosen)
    text = f"{', '.join(first)} and {last}" if first else last
    return Cited(text, tuple(dict.fromkeys(each.sentence.source for each in chosen)))


def _phrases(sentences: Sequence[TalkSentence]) -> Iterator[_Phrase]:
    uses: dict[Terms, list[tuple[str, TalkSentence]]] = defaultdict(list)
    for sentence in sentences:
        for text in dict.fromkeys(_noun_phrases(sentence.text)):
            if len(key := terms(text)) == len(text.replace("-", " ").split()):
                uses[key].append((text, sentence))
    for key, said in uses.items():
        spellings = [text for text, _ in said]
        text, sentence = max(said, key=lambda use: spellings.count(use[0]))
        words = text.split()
        rarity = max(math.log(_EVERYWHERE / vocabulary.rate(word)) for word in words)
        # Two words that are said together once need not be a phrase.
        count = len(said) - 0.6 if len(words) > 1 else len(said)
        weight = _NAME if text.istitle() else 1 + _PAIR * (len(words) > 1) / 2
        if not any(map(str.isdigit, key)):
            yield _Phrase(text, key, sentence, count**0.6 * rarity * weight)


def _noun_phrases(text: str) -> Iterator[str]:
    """Nouns and names, alone and with the word before them."""
    before = ""
    for at, token in enumerate(_TOKEN.findall(PLACEHOLDER.sub(".", text))):
        word = token.lower() if not at and vocabulary.is_common(token) else token
        plain = word.replace("-", "")
        if not (plain.isalpha() and vocabulary.is_telling(word) and (word[2:] or word.isupper())):
            before = ""
            continue
        is_noun = vocabulary.is_noun(word) or (word[0].isupper() and not vocabulary.is_common(word))
        if is_noun:
            yield word
            if before:
                yield f"{before} {word}"
        before = word if is_noun or vocabulary.rate(word) < _EVERYWHERE / 20 else ""
