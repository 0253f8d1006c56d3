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
from lapel.reasoning.talk.verify import VALUE
from lapel.text.spans import PLACEHOLDER
from lapel.types.vectors import Vector

_PASSAGE_WORDS = 90
_PASSAGES_OF_A_TOPIC, _MOST_TOPICS = 12, 5
_TOKEN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*(?:['’][^\W\d_]+)?|\S")
_CANDIDATES = 30
_TITLE_WORDS = 7
_WEAKEST = 3.0
"""How far a title's further phrases may score below its first."""
_EVERYWHERE = 2000
"""The rate, in a million words, at which a word is worth nothing."""
_PAIR, _NAME = 1.5, 0.5
_BY_CHANCE = 0.85
"""Taken from the count of a pair, since two words that meet once need not be a phrase."""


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
        return _log_odds(phrase, float(vectors[phrase.text] @ topic.vector))

    chosen: list[_Phrase] = []
    for phrase in sorted(likeliest, key=score, reverse=True):
        if len(chosen) == most or (chosen and score(phrase) < score(chosen[0]) - _WEAKEST):
            break
        is_new = not any(_overlap(phrase, each) for each in chosen)
        if is_new and sum(len(each.terms) for each in (*chosen, phrase)) < _TITLE_WORDS:
            chosen.append(phrase)
    if not chosen:
        return None
    *first, last = (each.text for each in chosen)
    text = f"{', '.join(first)} and {last}" if first else last
    return Cited(text, tuple(dict.fromkeys(each.sentence.source for each in chosen)))


def _overlap(one: _Phrase, other: _Phrase) -> bool:
    """Stems alone miss "meeting" and "meetings"."""
    ours, theirs = ({w.rstrip("s") for w in each.text.lower().split()} for each in (one, other))
    return bool(one.terms & other.terms or ours & theirs)


def _log_odds(phrase: _Phrase, likeness: float) -> float:
    """That it names the topic: a logistic regression on model-labelled titles of everyday talk."""
    closeness, words = max(likeness, 0.0) + 0.05, phrase.text.split()
    return (
        0.84 * math.log(phrase.worth)
        + 1.68 * math.log(closeness)
        + 5.0 * closeness
        + 0.44 * phrase.text.istitle()
        + 0.82 * (len(words) > 1)
        + 0.3 * math.log(min(map(vocabulary.rate, words)))
    )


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
        count = len(said) - _BY_CHANCE if len(words) > 1 else len(said)
        weight = _NAME if text.istitle() else _PAIR if len(words) > 1 else 1
        if not VALUE.search(text) and rarity > 0:
            yield _Phrase(text, key, sentence, count**0.8 * rarity * weight)


def _noun_phrases(text: str) -> Iterator[str]:
    """Nouns and names, alone and with the word before them."""
    before = ""
    for at, token in enumerate(_TOKEN.findall(PLACEHOLDER.sub(".", text))):
        word = token.lower() if not at and vocabulary.is_common(token) else token
        plain = word.replace("-", "")
        if not (plain.isalpha() and vocabulary.is_telling(word) and (word[2:] or word.isupper())):
            before = ""
            continue
        is_name = word[0].isupper() and not vocabulary.is_common(word)
        is_noun = is_name or vocabulary.is_noun(word)
        if is_noun:
            yield word
            if before and (before.istitle() or word.islower()):
                yield f"{before} {word}"
        before = word if is_noun or vocabulary.rate(word) < _EVERYWHERE / 20 else ""
