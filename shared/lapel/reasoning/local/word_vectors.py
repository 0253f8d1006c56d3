"""Text as the network sees it: words, each with a vector in context and its spelling."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lapel.models.embedder import Encoded
from lapel.types.vectors import Vector

# These scripts join particles to words, or use no spaces, so each character stands alone.
DENSE = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(
    rf"\[me\]|\[vault: [^\]]*\]|[{DENSE}]|\d+(?:[.,:]\d+)+|['’](?:s|m|re|ve|ll|d)\b"
    rf"|[^\W{DENSE}]+(?:['’]t\b)?|\S",
    re.IGNORECASE,
)
SPELLINGS = 3


class WordSpan(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def split_words(text: str) -> list[WordSpan]:
    return [WordSpan(*match.span()) for match in _WORD.finditer(text)]


def spellings(text: str, word: WordSpan) -> tuple[str, str, str]:
    """The word, its ending and its shape: the grammar and case that sentence vectors blur."""
    written = word.of(text)
    plain = "[vault]" if written.startswith("[vault") else written.lower().replace("’", "'")
    if written[0].isdigit():
        shape = "9" * min(len(written), 5)
    elif written[0].isupper():
        shape = "XX" if written.isupper() else "Xx"
    else:
        shape = "x" if written[0].isalpha() else "."
    place = "^" if word.start == 0 else "_" if text[word.start - 1].isspace() else "+"
    return f"w {plain}", f"e {plain[-3:]}", f"s {place}{shape}"


def word_vectors(encoded: Encoded, words: Sequence[WordSpan]) -> Vector:
    """The mean of the pieces that overlap each word, scaled so that its values are about one."""
    spans, pieces = np.array(words).reshape(-1, 2), np.array(encoded.offsets).reshape(-1, 2)
    overlap = (pieces[:, 0] < spans[:, 1:]) & (pieces[:, 1] > spans[:, :1])
    sums = overlap.astype(np.float32) @ encoded.pieces
    scaled: Vector = sums / (np.sqrt((sums * sums).mean(axis=1, keepdims=True)) + 1e-6)
    return scaled
