"""Keyed hashes of sentences and lines, by which two versions of a text are compared.

They outlast `forget`, so they hold no words.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

REWORDED = 0.4
"""The likeness from which one sentence is taken for another, reworded."""

_GRAM = 4  # characters
_HASHES = 64
_CHANCE = 1 / 16  # that two hex digits of unrelated sketches agree
_REACH = 100  # sentences within which a reworded one is sought


@dataclass(frozen=True, slots=True)
class Hashed:
    digest: str
    size: int
    sketch: str
    """A MinHash of its 4-grams, one hex digit for each hash function."""
    speaker: str = ""
    """The digest of a transcript line's label."""

    def likeness(self, other: "Hashed") -> float:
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

    def hashed(self, text: str, speaker: str | None = None) -> Hashed:
        text = " ".join(text.split())
        label = self.digest(speaker) if speaker else ""
        return Hashed(self.digest(text), len(text), self._sketch(text.casefold()), label)

    def _sketch(self, text: str) -> str:
        padded = f" {text} ".ljust(_GRAM).encode("utf-32-le", "replace")
        letters = np.frombuffer(padded, "<u4").astype(np.uint64)
        grams = np.zeros(len(letters) - _GRAM + 1, np.uint64)
        for shift in range(_GRAM):
            grams = grams * np.uint64(0x110001) + letters[shift : shift + len(grams)]
        mixed = grams ^ self._salts
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's
            mixed = mixed * np.uint64(factor)
            mixed ^= mixed >> np.uint64(31)
        return "".join(f"{least & 15:x}" for least in mixed.min(axis=1).tolist())


@dataclass(frozen=True, slots=True)
class Alignment:
    pairs: dict[int, int]
    """From the index of a new sentence to that of the old one which it is, or rewords."""
    gaps: list[tuple[range, range]]
    """Each stretch that differs, as old indexes and new ones."""


def align(old: Sequence[Hashed], new: Sequence[Hashed]) -> Alignment:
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
    """The old sentences of a gap that are worth comparing with this new one."""
    place = (index - news.start) * len(olds) // len(news)
    return olds[max(place - _REACH, 0) : place + _REACH]


def _pair_moved(
    old: Sequence[Hashed],
    new: Sequence[Hashed],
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
    old: Sequence[Hashed],
    new: Sequence[Hashed],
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
