"""Word lists, and finding their entries among tokens."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from lapel.privacy.secrets.tokens import Token, fold, tokenise

Meaning = TypeVar("Meaning")

_INNER_GAPS = frozenset({"", " ", "-", "_", ".", "/", "'", "’", "  "})


def word_set(listing: str) -> frozenset[str]:
    """The single words of a listing that white space separates."""
    return frozenset(fold(word) for word in listing.split())


class PhraseTable(Generic[Meaning]):
    """Phrases in any script, each with a meaning.

    A listing separates its phrases with commas or line breaks. `парол*` stands for every word
    with that beginning, and `*code` for every compound with that ending.
    """

    def __init__(self, listings: Mapping[Meaning, str]) -> None:
        self._meanings: dict[tuple[str, ...], Meaning] = {}
        self._beginnings: dict[str, Meaning] = {}
        self._endings: dict[str, Meaning] = {}
        for meaning, listing in listings.items():
            for phrase in filter(None, map(str.strip, listing.replace("\n", ",").split(","))):
                if phrase.endswith("*"):
                    self._beginnings[fold(phrase[:-1])] = meaning
                elif phrase.startswith("*"):
                    self._endings[fold(phrase[1:])] = meaning
                else:
                    self._meanings[tuple(t.word for t in tokenise(phrase)[:-1])] = meaning
        self._any_beginning = tuple(self._beginnings)
        self._any_ending = tuple(self._endings)
        self._sizes_from: dict[str, list[int]] = {}
        self._sizes_to: dict[str, list[int]] = {}
        for words in sorted(self._meanings, key=len, reverse=True):
            for sizes, word in ((self._sizes_from, words[0]), (self._sizes_to, words[-1])):
                if len(words) not in sizes.setdefault(word, []):
                    sizes[word].append(len(words))

    def starting(self, tokens: Sequence[Token], first: int) -> tuple[int, Meaning] | None:
        """Where the longest phrase that starts at `first` stops, and its meaning."""
        word = tokens[first].word
        for size in self._sizes_from.get(word, ()):
            if (meaning := self._lookup(tokens[first : first + size])) is not None:
                return first + size, meaning
        meaning = self._by_stem(word)
        return None if meaning is None else (first + 1, meaning)

    def ending(self, tokens: Sequence[Token], stop: int) -> tuple[int, Meaning] | None:
        """Where the longest phrase that ends just before `stop` starts, and its meaning."""
        if stop <= 0:
            return None
        word = tokens[stop - 1].word
        for size in self._sizes_to.get(word, ()):
            if size <= stop and (meaning := self._lookup(tokens[stop - size : stop])) is not None:
                return stop - size, meaning
        meaning = self._by_stem(word)
        return None if meaning is None else (stop - 1, meaning)

    def at(self, tokens: Sequence[Token], first: int) -> bool:
        return self.starting(tokens, first) is not None

    def before(self, tokens: Sequence[Token], stop: int) -> bool:
        return self.ending(tokens, stop) is not None

    def within(self, tokens: Sequence[Token], first: int, stop: int) -> bool:
        return any(self.at(tokens, i) for i in range(max(first, 0), min(stop, len(tokens))))

    def _lookup(self, tokens: Sequence[Token]) -> Meaning | None:
        meaning = self._meanings.get(tuple([token.word for token in tokens]))
        if meaning is None or any(token.gap not in _INNER_GAPS for token in tokens[1:]):
            return None
        return meaning

    def _by_stem(self, word: str) -> Meaning | None:
        if word.startswith(self._any_beginning):
            return next(m for stem, m in self._beginnings.items() if word.startswith(stem))
        if word.endswith(self._any_ending):
            return next(m for stem, m in self._endings.items() if word.endswith(stem))
        return None


class Phrases(PhraseTable[bool]):
    """A glossary whose phrases all mean the same."""

    def __init__(self, *listings: str) -> None:
        super().__init__({True: "\n".join(listings)})

    def skip(self, tokens: Sequence[Token], first: int, most: int = 8) -> int:
        """The first index from `first` on that is past a row of at most `most` of the phrases."""
        for _ in range(most):
            if (found := self.starting(tokens, first)) is None:
                break
            first = found[0]
        return first

    def skip_back(self, tokens: Sequence[Token], stop: int, most: int = 8) -> int:
        """Where the row of at most `most` of the phrases that ends at `stop` starts."""
        for _ in range(most):
            if (found := self.ending(tokens, stop)) is None:
                break
            stop = found[0]
        return stop
