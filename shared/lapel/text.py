"""Cutting text into sentences and passages, and changing it while its spans stay true."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

Span = tuple[int, int]

PASSAGE_LENGTH = 800  # about what the text model reads of one text

_PLACEHOLDER = re.compile(r"\[vault: [^\]]*\]")
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z][rs])(?<!\bMrs)(?<!\b[A-Z])(?<!\b\d)[.!?…]+[\"'”’)]*(?=\s)|[。！？]+|\n"
)
# The best places to end a passage come first. None of them is inside a placeholder.
_BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n\s*\n", r"\n|[.!?]\s|[。！？]", r"\s(?![^\[\]]{0,30}\])")
]


@dataclass(frozen=True, slots=True)
class Edit:
    start: int
    end: int
    replacement: str


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """The edits must be in order, and must not overlap."""
    parts, at = [], 0
    for edit in edits:
        parts += [text[at : edit.start], edit.replacement]
        at = edit.end
    return "".join(parts) + text[at:]


def shifted(position: int, edits: Sequence[Edit]) -> int:
    """Where a position of the old text lies in the edited one."""
    passed = (edit for edit in edits if edit.end <= position)
    return position + sum(len(edit.replacement) - (edit.end - edit.start) for edit in passed)


def sentences(text: str) -> list[Span]:
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    return list(_trimmed(text, zip([0, *ends], [*ends, len(text)], strict=True)))


def passages(text: str) -> list[Span]:
    """Spans that together hold every word, cut at paragraphs or sentences where that can be."""
    cuts = [0]
    while len(text) - cuts[-1] > PASSAGE_LENGTH:
        earliest, latest = cuts[-1] + PASSAGE_LENGTH // 4, cuts[-1] + PASSAGE_LENGTH
        for pattern in _BREAKS:
            matches = pattern.finditer(text, earliest, latest + 32)
            if ends := [match.end() for match in matches if match.end() <= latest]:
                cuts.append(ends[-1])
                break
        else:
            cuts.append(latest)
    return list(_trimmed(text, zip(cuts, [*cuts[1:], len(text)], strict=True)))


def opening(text: str, length: int) -> Span:
    """The whole sentences that fit in `length`, or else as many words of the first."""
    spans = sentences(text) or [(0, 0)]
    start = spans[0][0]
    if fitting := [end for _, end in spans if end - start <= length]:
        return start, fitting[-1]
    # Not inside a placeholder, whose stub would pass for a word.
    space = _PLACEHOLDER.sub(lambda match: "_" * len(match[0]), text).rfind(
        " ", start, start + length
    )
    return start, space if space > start else start + length


def _trimmed(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    for start, end in spans:
        piece = text[start:end]
        if stripped := piece.strip():
            start += len(piece) - len(piece.lstrip())
            yield start, start + len(stripped)
