"""Checking a model's words against the turns. What the turns do not support is dropped."""

import re
from collections.abc import Iterable, Sequence

from lapel.reasoning.local.terms import Terms, terms
from lapel.reasoning.prompt_safety import WITHHELD
from lapel.text.spans import sentences
from lapel.types.records import Record, Source

_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|neither|nor|without)\b|n['’]t\b|不|没|않|못", re.I
)
_QUALIFIERS = terms(
    "only unless except if when whenever until always sometimes usually rarely barely almost "
    "slightly mildly severely deathly extremely very maybe probably might used"
)
# Words that a model may add, since restating a sentence in the third person needs them.
_RESTATING = terms("wearer user was were will named called")


def supported(text: str, by: Iterable[str]) -> bool:
    """Every word that carries meaning was said. A model may select, and may not add."""
    wanted = terms(text) - _RESTATING
    return bool(wanted) and WITHHELD not in text and wanted <= terms(" ".join(by))


def keeps_the_sense(text: str, said: str) -> bool:
    """No negation has come or gone, and no condition or degree has been dropped."""
    return is_negated(text) == is_negated(said) and keeps_qualifiers(text, said)


def is_negated(text: str) -> bool:
    return _NEGATION.search(text) is not None


def keeps_qualifiers(text: str, said: str) -> bool:
    return terms(said) & _QUALIFIERS <= terms(text)


def locate(text: str, turn: Record) -> Source | None:
    """The sentence of the turn that shares most with the text, if any shares anything."""
    wanted = terms(text)

    def shared(span: tuple[int, int]) -> int:
        return len(wanted & terms(turn.text[slice(*span)]))

    best = max(sentences(turn.text), key=shared, default=None)
    return Source(turn.id, *best) if best and shared(best) else None


def explanations(missing: Terms, turns: Sequence[Record]) -> list[Source] | None:
    """The latest sentences that hold these terms, or None if some of them were never said."""
    sources = []
    for turn in reversed(turns):
        for start, end in reversed(sentences(turn.text)):
            if found := missing & terms(turn.text[start:end]):
                sources.append(Source(turn.id, start, end))
                missing -= found
    return None if missing else sources


def words_of(source: Source, turn: Record) -> str:
    return turn.text[source.start : source.end]
