"""Keyed hashes of sentences and lines, by which two versions of a text are compared.

They outlast `forget`, so they hold no words.
"""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from string import ascii_lowercase

import numpy as np

from lapel.text.spans import sentences

REWORDED = 0.4
"""The likeness from which one sentence is taken for another, reworded."""

_GRAM = 4  # characters
_HASHES = 64
_CHANCE = 1 / 16  # the probability that two hex digits of unrelated sketches agree
_REACH = 100  # sentences within which a reworded one is sought
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_STAMP_AND_LABEL = re.compile(
    r"\W*(?:\d[\d\sT/.,-]*:[\d:.,]+\W*)?(?:[^\s:]+(?: [^\s:]+){0,2}(?<!\d):\W* (?=.))?"
)
_SHORTEST_PHRASE = 10  # characters; a shorter one may turn up in any file
_SHORTEST_RUN = 4  # words; fewer may be part of another sentence by chance
_MOST_RUNS = 5_000_000
_LONGEST_RESPELLED = 200  # characters
_MOST_RESPELLED = 200  # sentences


@dataclass(frozen=True, slots=True)
class HashedUnit:
    digest: str
    size: int
    sketch: str
    """A MinHash of its 4-grams, one hex digit for each hash function."""
    speaker: str = ""
    """The digest of a transcript line's label."""
    phrases: str = ""
    """`COUNT:DIGEST` for each sentence's bare words, which are the same in any file format."""

    def likeness(self, other: "HashedUnit") -> float:
        """About the share of 4-grams that the two have in common."""
        if self.digest == other.digest:
            return 1.0
        differences = f"{int(self.sketch, 16) ^ int(other.sketch, 16):0{_HASHES}x}"
        return (differences.count("0") / _HASHES - _CHANCE) / (1 - _CHANCE)


class Hasher:
    def __init__(self, key: bytes) -> None:
        self._key = key
        seed = hashlib.shake_256(b"sketch" + key).digest(8 * _HASHES)
        self._salts = np.frombuffer(seed, "<u8")[:, np.newaxis]

    def digest(self, text: str) -> str:
        data = text.encode(errors="surrogatepass")
        return hashlib.blake2b(data, key=self._key, digest_size=8, person=b"version").hexdigest()

    def hashed(self, text: str, speaker: str | None = None) -> HashedUnit:
        text = " ".join(text.split())
        label = self.digest(speaker) if speaker else ""
        phrases = " ".join(self._phrase(words) for words in _phrases(text))
        return HashedUnit(
            self.digest(text), len(text), self._sketch(text.casefold()), label, phrases
        )

    def quoting(
        self, sought: Sequence[HashedUnit], texts: Sequence[str], units: Sequence[HashedUnit]
    ) -> set[int]:
        """The indexes of the `units` that hold a sentence of `sought`, exactly or with one typo.

        The sentence may be joined to another or rewrapped. One that differs by a word or a number
        counts as another sentence, as in the next file that is made from the same template.
        """
        phrases = {phrase for each in sought for phrase in each.phrases.split()}
        found = {n for n, unit in enumerate(units) if not phrases.isdisjoint(unit.phrases.split())}
        missing = phrases.difference(*(units[n].phrases.split() for n in found))
        found.update(*self.running_across(missing, texts).values())
        sought = [each for each in sought if not missing.isdisjoint(each.phrases.split())]
        alike = [
            n
            for n, unit in enumerate(units)
            if n not in found
            and any(unit.likeness(o) >= REWORDED for o in sought[:_MOST_RESPELLED])
        ]
        return found | {n for n in alike[:_MOST_RESPELLED] if self._is_typo(texts[n], missing)}

    def running_across(self, phrases: set[str], texts: Sequence[str]) -> dict[str, set[int]]:
        """Map each of `phrases` that occurs in the joined `texts` to the indexes that it spans."""
        placed = [(n, word) for n, text in enumerate(texts) for word in _words(text)]
        words, found = [word for _, word in placed], defaultdict[str, set[int]](set)
        counts = {int(phrase.partition(":")[0]) for phrase in phrases}
        tried = sorted(count for count in counts if count >= _SHORTEST_RUN)
        for count in tried[: _MOST_RUNS // max(len(words), 1)]:
            for start in range(len(words) - count + 1):
                if (phrase := self._phrase(words[start : start + count])) in phrases:
                    found[phrase].update(n for n, _ in placed[start : start + count])
        return found

    def _is_typo(self, text: str, phrases: set[str]) -> bool:
        said = (" ".join(words) for words in _phrases(text))
        respelled = (new for old in said if len(old) <= _LONGEST_RESPELLED for new in _typos(old))
        return any(self._phrase(each.split()) in phrases for each in respelled)

    def _phrase(self, words: Sequence[str]) -> str:
        return f"{len(words)}:{self.digest(' '.join(words))}"

    def _sketch(self, text: str) -> str:
        padded = f" {text} ".ljust(_GRAM).encode("utf-32-le", "replace")
        letters = np.frombuffer(padded, "<u4").astype(np.uint64)
        grams = np.zeros(len(letters) - _GRAM + 1, np.uint64)
        for shift in range(_GRAM):
            grams = grams * np.uint64(0x110001) + letters[shift : shift + len(grams)]
        mixed = grams ^ self._salts
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's constants
            mixed = mixed * np.uint64(factor)
            mixed ^= mixed >> np.uint64(31)
        return "".join(f"{least & 15:x}" for least in mixed.min(axis=1).tolist())


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _phrases(text: str) -> list[list[str]]:
    """The words of each sentence, without a time stamp or a speaker's label."""
    spoken = _STAMP_AND_LABEL.sub("", text, count=1)
    phrases = (_words(spoken[slice(*span)]) for span in sentences(spoken))
    return [words for words in phrases if len(" ".join(words)) >= _SHORTEST_PHRASE]


def _typos(text: str) -> Iterator[str]:
    """Each variant of `text` with one letter or space dropped, added, changed or swapped.

    Digits stay as they are.
    """
    letters = {*ascii_lowercase, " ", *filter(str.isalpha, text)}
    for at in range(len(text) + 1):
        head, tail = text[:at], text[at:]
        yield from (head + letter + tail for letter in letters)
        if tail and not tail[0].isdigit():
            yield from (head + letter + tail[1:] for letter in ("", *letters))
            yield head + tail[1:2] + tail[0] + tail[2:]


@dataclass(frozen=True, slots=True)
class Alignment:
    pairs: dict[int, int]
    """Maps the index of a new sentence to that of the old one which it equals or rewords."""
    gaps: list[tuple[range, range]]
    """Each stretch that differs, as old indexes and new ones."""


def align(old: Sequence[HashedUnit], new: Sequence[HashedUnit]) -> Alignment:
    pairs, gaps = dict[int, int](), []
    matcher = SequenceMatcher(None, [each.digest for each in old], [each.digest for each in new])
    for tag, start, end, first, last in matcher.get_opcodes():
        if tag == "equal":
            pairs.update(zip(range(first, last), range(start, end), strict=True))
        else:
            gaps.append((range(start, end), range(first, last)))
    _pair_moved(old, new, gaps, pairs)
    _pair_reworded(old, new, gaps, pairs)
    return Alignment(pairs, gaps)


def near(index: int, olds: range, news: range) -> range:
    """The indexes in a gap's `olds` that are near enough to compare with the new one at `index`."""
    place = (index - news.start) * len(olds) // len(news)
    return olds[max(place - _REACH, 0) : place + _REACH]


def _pair_moved(
    old: Sequence[HashedUnit],
    new: Sequence[HashedUnit],
    gaps: Sequence[tuple[range, range]],
    pairs: dict[int, int],
) -> None:
    free = defaultdict[str, deque[int]](deque)
    for index in (index for olds, _ in gaps for index in olds):
        free[old[index].digest].append(index)
    for index in (index for _, news in gaps for index in news):
        if same := free[new[index].digest]:
            pairs[index] = same.popleft()


def _pair_reworded(
    old: Sequence[HashedUnit],
    new: Sequence[HashedUnit],
    gaps: Iterable[tuple[range, range]],
    pairs: dict[int, int],
) -> None:
    taken = set(pairs.values())
    candidates = [
        (-likeness, index, before)
        for olds, news in gaps
        for index in news
        if index not in pairs
        for before in near(index, olds, news)
        if before not in taken and (likeness := old[before].likeness(new[index])) >= REWORDED
    ]
    for _, index, before in sorted(candidates):
        if index not in pairs and before not in taken:
            pairs[index] = before
            taken.add(before)
