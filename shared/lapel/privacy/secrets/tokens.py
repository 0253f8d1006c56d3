"""Cuts text into words and digit groups. Punctuation stays, as the gap before each token."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

UNSPACED = "\u0e00-\u0e7f\u3040-\u30fa\u30fc\u3005\u3007\u3400-\u9fff\uac00-\ud7af"
"""Scripts in which spaces do not delimit words, or particles attach to them: Thai and CJK."""

_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u064b-\u065f\u0900-\u0963])"
_TOKEN = re.compile(
    r"(?P<MASK>\[vault: [^\[\]\n]{1,40}\])"
    r"|(?P<ME>\[me\])"
    r"|(?P<DIGITS>\d+)"
    rf"|(?P<CHARACTER>[{UNSPACED}])"
    rf"|(?P<WORD>(?<!\W)['’][sS]\b|{_LETTER}+(?:['’](?:t|d|ll|re|ve|m)\b)?)"
)
_ACCENT = re.compile("[\u0300-\u036f\u064b-\u065f]")
_SENTENCE_END = re.compile(r"[.!?;]\W?\s|[\n。！？；]")
_PAUSE = re.compile(r"[.!?;:,]\W?\s|\s[-–(]|[\n。！？；，、：—…]")


class Shape(Enum):
    WORD = auto()
    DIGITS = auto()
    CHARACTER = auto()
    """One character of an unspaced script."""
    MASK = auto()
    """The placeholder of a secret that was masked earlier."""
    ME = auto()
    END = auto()
    """Closes each line, so that every token has a next one and the last gap has an owner."""


@dataclass(slots=True)
class Token:
    text: str
    word: str
    """The text as `fold` gives it."""
    shape: Shape
    start: int
    end: int
    gap: str
    """What lies between the previous token and this one."""

    @property
    def glued(self) -> bool:
        """No space parts it from the previous token."""
        return (
            self.start > len(self.gap)
            and self.shape is not Shape.END
            and all("!" <= mark <= "~" for mark in self.gap)
        )

    @property
    def after_pause(self) -> bool:
        """It opens a line, a sentence or a clause."""
        if self.start == len(self.gap) or self.shape is Shape.END:
            return True
        return self.gap != " " and _PAUSE.search(self.gap) is not None

    @property
    def after_stop(self) -> bool:
        """It opens a new sentence, or a new line of a sign."""
        return self.gap != " " and _SENTENCE_END.search(self.gap) is not None


def fold(text: str) -> str:
    """Lower case without accents, which speech recognition and OCR often get wrong."""
    if text.isascii():
        return text.lower()
    if text.isdecimal():
        return "".join(str(int(digit)) for digit in text)
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).replace("’", "'").replace("ı", "i")


def tokenise(text: str) -> list[Token]:
    """The tokens of `text`. The last is an END, so index -1 is also a safe "nothing before"."""
    tokens = []
    position = 0
    for match in _TOKEN.finditer(text):
        start, end = match.span()
        shape = Shape[match.lastgroup or "WORD"]
        tokens.append(Token(match[0], fold(match[0]), shape, start, end, text[position:start]))
        position = end
    tokens.append(Token("", "", Shape.END, len(text), len(text), text[position:]))
    return tokens
