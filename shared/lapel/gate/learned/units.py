"""Turns as the tagger sees them: words, and each number as one unit with its digits hidden."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from lapel.gate.secrets import lookalikes
from lapel.gate.secrets.phrases import Glossary
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.runs import Run
from lapel.gate.secrets.spelling import Sort, piece_at
from lapel.gate.secrets.tokens import Shape, Token
from lapel.gate.secrets.words import cues, grammar, measures, numbers, remarks, streets
from lapel.models.embedder import Embedder, Vector
from lapel.reasoning.local.words import Span, word_vectors

TRAITS = 7
_LONGEST_SHOWN = 16
_SOUNDS = str.maketrans("bvfdgcqxzjm", "ppptkkkkssn", "aeiouyhw'")
_PHRASES: dict[str, Glossary[Any]] = {
    "locked": cues.LOCKED,
    "entering": cues.ENTERING,
    "opening": cues.OPENING,
    "unit": measures.UNITS,
    "numbered": measures.NUMBERED,
    "amounting": measures.AMOUNTING,
    "quantity": measures.QUANTITIES,
    "symbol": numbers.SYMBOLS,
    "topic": cues.HARMLESS_TOPICS,
}
_WORDS = {
    "street": streets.STREETS,
    "maybe street": streets.MAYBE_STREETS,
    "function": grammar.FUNCTION_WORDS,
    "harmless": cues.HARMLESS_KINDS,
    "remark": remarks.WORDS,
}


class Form(StrEnum):
    WORD = "word"
    NUMBER = "number"
    OPAQUE = "opaque"
    """A mix of letters with digits or symbols."""
    MASK = "mask"
    END = "end"


@dataclass(frozen=True, slots=True)
class Unit:
    """`tokens[first:stop]` of a line, which are `text[start:end]`."""

    first: int
    stop: int
    start: int
    end: int
    form: Form
    run: Run | None = None


def units_of(reading: Reading) -> list[Unit]:
    """The last is the line's END."""
    runs = {index: run for run in reading.runs for index in range(run.first, run.stop)}
    units, index = [], 0
    while index <= reading.size:
        units.append(_unit_at(reading, index, runs.get(index)))
        index = units[-1].stop
    return units


def _unit_at(reading: Reading, index: int, run: Run | None) -> Unit:
    token = reading.tokens[index]
    piece = piece_at(reading, index) if token.shape in (Shape.WORD, Shape.DIGITS) else None
    if piece and piece.sort is Sort.OPAQUE and (run is None or run.stop <= piece.stop):
        return Unit(index, min(piece.stop, reading.size), piece.start, piece.end, Form.OPAQUE)
    if run:
        return Unit(
            index, run.stop, token.start, reading.tokens[run.stop - 1].end, Form.NUMBER, run
        )
    form = {Shape.MASK: Form.MASK, Shape.ME: Form.MASK, Shape.END: Form.END}.get(token.shape)
    return Unit(index, index + 1, token.start, token.end, form or Form.WORD)


Passage = Sequence[tuple[Reading, Unit]]
"""Consecutive units, of one line or several."""


def vectors_of(passage: Passage, embedder: Embedder) -> Vector:
    text, spans = "", []
    for reading, unit in passage:
        text += _marks(reading.tokens[unit.first]) + " "
        shown = _shown(reading, unit)
        spans.append(Span(len(text), len(text) + len(shown)))
        text += shown
    return word_vectors(embedder.encode(text), spans)


def _marks(token: Token) -> str:
    return token.gap.strip()[:1]


def _shown(reading: Reading, unit: Unit) -> str:
    """All long numbers look the same, so that the words around them decide."""
    if unit.form is Form.END:
        return "-"
    if unit.form is Form.MASK:
        return "that"
    if unit.run and unit.run.digits > 2:
        return "4821"
    return reading.text[unit.start : unit.end][:_LONGEST_SHOWN].lower()


def traits_of(passage: Passage, embedder: Embedder) -> Iterator[tuple[str, ...]]:
    """For each unit, what the text model blurs or is not shown, and what the rules know."""
    for reading, unit in passage:
        token = reading.tokens[unit.first]
        if unit.run:
            own = _of_number(reading, unit.run)
        elif unit.form is Form.WORD:
            own = _of_word(reading, unit, embedder)
        else:
            written = reading.text[unit.start : unit.end]
            kinds = sorted(set(_outline(written)))
            own = (unit.form, "".join(kinds), str(min(len(written) // 3, 4)), unit.form)
        cue = next((each for each in reading.cues if each.first <= unit.first < each.stop), None)
        traits = (
            *own,
            f"{cue.label} {cue.strength} {cue.implied}" if cue else "",
            "^" if unit.first == 0 else _marks(token) or token.gap[:1],
            f"{unit.form} {reading.heard}",
        )
        yield tuple(f"{place} {trait}" for place, trait in enumerate(traits))


def sound_of(word: str) -> str:
    """The consonants, with those that Whisper confuses made one."""
    return re.sub(r"(.)\1+", r"\1", re.sub("c(?=[eiy])", "s", word).translate(_SOUNDS))


def _of_word(reading: Reading, unit: Unit, embedder: Embedder) -> tuple[str, ...]:
    token = reading.tokens[unit.first]
    kinds = [name for name, phrases in _PHRASES.items() if phrases.at(reading.tokens, unit.first)]
    kinds += [name for name, words in _WORDS.items() if token.word in words]
    shape = f"{_outline(token.text)[:2]} {len(token.word) == 1} {embedder.knows(token.word)}"
    return token.word, sound_of(token.word), shape, kinds[0] if kinds else ""


def _of_number(reading: Reading, run: Run) -> tuple[str, ...]:
    looks = (
        lookalikes.is_year(run),
        lookalikes.could_be_a_time(run),
        run.characters.endswith("0") + run.characters.endswith("00"),
        run.characters.startswith("0"),
    )
    uses = (lookalikes.is_measure, lookalikes.is_numbered, lookalikes.is_dated)
    marks = sorted({reading.tokens[group.first].gap for group in run.groups[1:]})
    return (
        f"#{min(run.digits, 10)} {run.numeric}",
        f"#{looks}",
        f"#{min(len(run.groups), 4)} {run.spoken} {marks[:1]}",
        f"#{[use(reading, run) for use in uses]}",
    )


def _outline(text: str) -> str:
    return "".join(
        "9" if each.isdigit() else "X" if each.isupper() else "x" if each.isalpha() else "."
        for each in text
    )
