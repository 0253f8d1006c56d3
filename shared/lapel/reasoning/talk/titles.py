"""Names a stretch of talk by its keyphrases, which `training/talk/titles.py` learns to rank."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lapel.models.embedder import Embedder
from lapel.reasoning.interface import Cited
from lapel.reasoning.local.terms import Terms, terms
from lapel.reasoning.talk import vocabulary
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.topics import Topic
from lapel.reasoning.talk.verify import VAGUE, VALUE
from lapel.text.spans import PLACEHOLDER
from lapel.types.vectors import Vector

WEIGHTS = Path(__file__).with_name("titles.npy")
_TOKEN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*(?:['’][^\W\d_]+)?|\S")
_ADDRESS = re.compile(r"^\w+[,.?!]|, \w+(?:[.?!]|$)")
"""A word by itself is mostly an exclamation, or what somebody is called."""
_CANDIDATES = 50
_TITLE_WORDS = 6
_WEAKEST = 2.2
"""How far below the first phrase's log odds a title's further phrases may lie."""
_RARE_ENOUGH = 100
"""The most uses, in a million words, of one that may stand before a noun."""
_BY_CHANCE = 0.7
"""Taken from the count of a pair, since two words that meet once need not be a phrase."""
_STRETCH = 10  # sentences


@dataclass(frozen=True, slots=True)
class Keyphrase:
    text: str
    terms: Terms
    uses: list[int]
    """The numbers of the sentences that have it. The first has this spelling."""

    @property
    def rarity(self) -> float:
        return max(map(vocabulary.rarity, self.text.split()))

    @property
    def worth(self) -> float:
        return float((len(self.uses) - _BY_CHANCE * (" " in self.text)) ** 0.8 * self.rarity)


@dataclass(frozen=True, slots=True)
class Titler:
    sentences: Sequence[TalkSentence]
    salience: Vector
    """Of each sentence: the selector's chance that it holds something."""
    embedder: Embedder

    def name(self, topic: Topic, most: int) -> Cited | None:
        """Such as "caravan insurance and teaching"."""
        phrases = self.candidates(topic)
        if not phrases:
            return None
        odds = self.features(phrases, topic) @ _weights()
        chosen: list[Keyphrase] = []
        for at in np.argsort(-odds):
            if len(chosen) == most or odds[at] < odds.max() - _WEAKEST:
                break
            phrase = _in_full(phrases[at], phrases)
            is_new = not any(_overlap(phrase, each) for each in chosen)
            if is_new and sum(len(each.terms) for each in (*chosen, phrase)) <= _TITLE_WORDS:
                chosen.append(phrase)
        if not chosen:
            return None
        *first, last = (each.text for each in chosen)
        text = f"{', '.join(first)} and {last}" if first else last
        return Cited(text, tuple(dict.fromkeys(self.sentences[e.uses[0]].source for e in chosen)))

    def candidates(self, topic: Topic) -> list[Keyphrase]:
        """What is often said here, and seldom elsewhere, but for the speakers' names."""
        said: dict[Terms, list[tuple[str, int]]] = defaultdict(list)
        for at in range(topic.start, topic.end):
            for text in dict.fromkeys(_noun_phrases(self.sentences[at].text)):
                if len(key := terms(text)) == len(text.replace("-", " ").split()):
                    said[key].append((text, at))
        speakers = terms(" ".join({each.speaker for each in self.sentences}))
        found = []
        for key, uses in said.items():
            spellings = [text for text, _ in uses]
            text = max(spellings, key=spellings.count)
            uses.insert(0, uses.pop(spellings.index(text)))
            phrase = Keyphrase(text, key, [at for _, at in uses])
            if (
                not (key & speakers or VALUE.search(text) or VAGUE.search(text))
                and phrase.rarity > 0
            ):
                found.append(phrase)

        def promise(phrase: Keyphrase) -> float:
            return phrase.worth * (0.3 + float(self.salience[phrase.uses].mean()))

        return sorted(found, key=promise, reverse=True)[:_CANDIDATES]

    def features(self, phrases: Sequence[Keyphrase], topic: Topic) -> Vector:
        """How each phrase was used, and its vector, which tells "mortgage" from "lid"."""
        vectors = np.array([self.embedder.embed(each.text) for each in phrases])
        weights = np.array([each.worth for each in phrases])
        likeness = np.clip(vectors @ vectors.T, 0, 1) ** 3
        relative = np.column_stack(
            [
                np.log(weights),
                np.log([len(each.uses) for each in phrases]),
                np.log([len({at // _STRETCH for at in each.uses}) for each in phrases]),
                np.log([0.1 + self.salience[each.uses].sum() for each in phrases]),
                np.log([len({self.sentences[at].speaker for at in e.uses}) for e in phrases]),
                np.log(likeness @ weights),
                5 * vectors @ topic.vector,
            ]
        )
        own = [
            (
                each.rarity / 3,
                " " in each.text,
                " " in each.text and len(each.uses) == 1,
                each.text.istitle(),
                math.exp((topic.start - min(each.uses)) / _STRETCH),
                (max(each.uses) - min(each.uses)) / (topic.end - topic.start),
                1,
            )
            for each in phrases
        ]
        return np.hstack([relative - relative.max(axis=0), own, vectors], dtype="f")


@cache
def _weights() -> Vector:
    weights: Vector = np.load(WEIGHTS, allow_pickle=False)
    return weights


def _in_full(phrase: Keyphrase, others: Sequence[Keyphrase]) -> Keyphrase:
    """The longer phrase, if that is how it was often said: "credit union" for "union"."""
    longer = (each for each in others if phrase.terms < each.terms)
    best = max(longer, key=lambda each: len(each.uses), default=None)
    return best if best and len(best.uses) >= max(len(phrase.uses) / 3, 2) else phrase


def _overlap(one: Keyphrase, other: Keyphrase) -> bool:
    """Stems alone miss "meeting" and "meetings"."""
    ours, theirs = ({w.rstrip("s") for w in each.text.lower().split()} for each in (one, other))
    return bool(one.terms & other.terms or ours & theirs)


def _noun_phrases(text: str) -> Iterator[str]:
    """Nouns and names, alone and with the word before them."""
    before = ""
    for at, token in enumerate(_TOKEN.findall(_ADDRESS.sub(".", PLACEHOLDER.sub(".", text)))):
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
        before = word if is_noun or vocabulary.rate(word) < _RARE_ENOUGH else ""
