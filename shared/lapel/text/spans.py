"""Cutting text into sentences and passages, and editing it while keeping track of spans."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

Span = tuple[int, int]

PASSAGE_LENGTH = 800  # about what the text model reads of one text

PLACEHOLDER = re.compile(r"\[(?:forgotten|me|vault: [^\[\]]{1,40})\]")
"""What stands where words were taken out."""

_TOKEN = re.compile(rf"{PLACEHOLDER.pattern}|\w+\s*|.", re.DOTALL)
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


def plain_words(text: str) -> list[str]:
    """The words in order, without case or punctuation."""
    return re.findall(r"\w+", text.casefold())


def shifted(span: Span, edits: Sequence[Edit]) -> Span:
    """Where a span of the old text lies in the edited one. Text put in beside it stays outside."""

    def growth(passed: Iterable[Edit]) -> int:
        return sum(len(edit.replacement) - (edit.end - edit.start) for edit in passed)

    start, end = span
    if start == end:
        return span
    return (
        start + growth(edit for edit in edits if edit.end <= start),
        end + growth(edit for edit in edits if edit.end <= end and edit.start < end),
    )


def edits_between(old: str, new: str) -> list[Edit]:
    """Edits of whole words that turn one text into the other."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    starts = [0, *accumulate(map(len, before))]
    return [
        Edit(starts[start], starts[end], "".join(after[first:last]))
        for tag, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes()
        if tag != "equal"
    ]


def find_outside_placeholders(pattern: re.Pattern[str], text: str) -> list[Span]:
    return [match.span() for match in pattern.finditer(_without_placeholders(text))]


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
    space = _without_placeholders(text).rfind(" ", start, start + length)
    return start, space if space > start else start + length


def _without_placeholders(text: str) -> str:
    return PLACEHOLDER.sub(lambda match: "\0" * len(match[0]), text)


def _trimmed(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    for start, end in spans:
        piece = text[start:end]
        if stripped := piece.strip():
            start += len(piece) - len(piece.lstrip())
            yield start, start + len(stripped)
