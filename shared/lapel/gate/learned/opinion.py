"""Asks the tagger about the turns that could hold a secret, and makes findings of its answers."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from lapel.gate.learned.prose import speaks_of_passwords
from lapel.gate.learned.spans import findings_in
from lapel.gate.learned.tagger import Tagger, weights_of
from lapel.gate.learned.units import Unit, traits_of, units_of, vectors_of
from lapel.gate.secrets import Finding
from lapel.gate.secrets.phrases import word_set
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.spelling import Sort, piece_at
from lapel.gate.secrets.tokens import Shape
from lapel.models.embedder import Embedder, Vector
from lapel.reasoning.local.languages import edition_for, is_written_in

_LINES_BEFORE, _LINES_AFTER = 3, 2
_UNITS_BEFORE, _UNITS_AT_ONCE, _UNITS_AFTER = 24, 48, 16
_ENGLISH = frozenset({"en"})
_ONLY_ENGLISH = word_set("the is it that my your our and to for with at you what 's")


class SecondOpinion:
    """Loads its weights, and runs the text model, only once a turn is worth it."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    @cached_property
    def _tagger(self) -> Tagger:
        return Tagger.load(weights_of(edition_for(self._embedder.model)))

    def __call__(self, readings: Sequence[Reading], first_new: int) -> Iterator[Finding]:
        """Stored lines are looked at again only where a new one is near enough to name them."""
        units = cache(lambda index: units_of(readings[index]))
        for reading in readings[max(first_new - _LINES_AFTER, 0) :]:
            before = readings[max(reading.index - _LINES_BEFORE, 0) : reading.index]
            after = readings[reading.index + 1 : reading.index + 1 + _LINES_AFTER]
            if not _is_worth_asking(reading, [*before, *after]):
                continue
            if self._is_english(reading, [*before, *after]):
                passage = [(r, unit) for r in (*before, reading, *after) for unit in units(r.index)]
                own, first = units(reading.index), sum(len(units(each.index)) for each in before)
                tagged = self._tagged(passage, first, first + len(own))
                yield from findings_in(reading, own, tagged, [*before, *after])

    def _is_english(self, reading: Reading, neighbours: Sequence[Reading]) -> bool:
        """A word or two could be any language, so a hub that hears several wants a sign of it."""
        if any(token.shape is Shape.CHARACTER for token in reading.tokens):
            return False
        words = {token.word for each in (reading, *neighbours) for token in each.tokens}
        expected = edition_for(self._embedder.model).languages == _ENGLISH
        if not expected and words.isdisjoint(_ONLY_ENGLISH):
            return False
        return is_written_in(reading.text, _ENGLISH, self._embedder.knows)

    def _tagged(self, passage: list[tuple[Reading, Unit]], first: int, stop: int) -> Vector:
        """The chances of `passage[first:stop]`, a stretch at a time."""
        parts = []
        for start in range(first, stop, _UNITS_AT_ONCE):
            end, since = min(start + _UNITS_AT_ONCE, stop), max(start - _UNITS_BEFORE, 0)
            shown = passage[since : end + _UNITS_AFTER]
            rows = self._tagger.rows(traits_of(shown, self._embedder))
            tagged = self._tagger.tag(vectors_of(shown, self._embedder), rows)
            parts.append(tagged[start - since : end - since])
        return np.vstack(parts)


def _is_worth_asking(reading: Reading, neighbours: Sequence[Reading]) -> bool:
    """It has a number or a token that is no word, or there is talk of passwords."""
    if reading.seen:
        return False
    for run in reading.runs:
        # "One" and "two" are everywhere, but seldom end a clause as they do a password.
        if run.digits > 1 or not run.spoken or reading.tokens[run.stop].after_pause:
            return True
    joined = (index - 1 for index, token in enumerate(reading.tokens) if token.glued)
    if any((p := piece_at(reading, index)) and p.sort is Sort.OPAQUE for index in joined):
        return True
    return any(map(speaks_of_passwords, (reading, *neighbours)))
