"""An in-memory index of records' traits and vector signs, to shortlist those to decrypt."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lapel.recall.arrays import Mask, best, sign_products, union
from lapel.store import Selection, Store
from lapel.store.rows import micros
from lapel.store.sketches import TRAITS, Numbers, SketchBatch, code, name_code, signs
from lapel.types.kinds import EventType
from lapel.types.vectors import Vector

_SHORTLIST = 8  # times as many records are weighed as are wanted
_CHUNK = 1 << 15  # rows at once, so that what is worked on stays in the processor's cache


@dataclass(frozen=True)
class VectorIndex:
    """Its arrays are indexed by row number. Row 0 is no record, and is never allowed."""

    traits: NDArray[np.void]
    bits: NDArray[np.uint64]
    """One row for each 64 dimensions, and one column for each record."""
    signed: Mask
    speakers: dict[int, str]

    def __len__(self) -> int:
        return len(self.traits)

    def allowed(self, selection: Selection) -> Mask:
        traits = self.traits
        codes = [name_code(scope) for scope in selection.scopes]
        scoped = traits["scope"] == codes[0] if len(codes) == 1 else np.isin(traits["scope"], codes)
        mask: Mask = self._present & scoped
        if selection.kinds is not None:
            kinds = np.zeros(256, bool)
            kinds[[code(kind) for kind in selection.kinds]] = True
            mask &= kinds[traits["kind"]]
        if selection.event_type:
            mask &= traits["event_type"] == code(selection.event_type)
        if selection.conversation is not None:
            mask &= traits["conversation"] == name_code(selection.conversation)
        if selection.speaker is not None:
            mask &= traits["speaker"] == name_code(selection.speaker)
        if selection.since:
            mask &= traits["at"] >= micros(selection.since)
        if selection.until:
            mask &= traits["at"] < micros(selection.until)
        if not selection.private:
            mask &= ~traits["private"]
        if not selection.outdated:
            mask &= ~traits["outdated"]
        return mask

    def nearest(self, vector: Vector, wanted: list[tuple[Mask, int]]) -> Numbers:
        """For each (mask, count), about the `count` nearest rows under the mask, by sign bits."""
        if len(signs(vector)) != 8 * len(self.bits):
            return np.zeros(0, np.int64)
        distances = self._distances(vector)
        found = [self._nearest(vector, distances, m & self.signed, count) for m, count in wanted]
        return union(*found)

    def beside(self, numbers: Numbers, step: int | Numbers) -> Numbers:
        """The row of the turn `step` turns away from each row in its conversation, or 0.

        A column of steps gives a row of results for each.
        """
        turns = self._turns
        at = np.minimum(np.searchsorted(turns, numbers), len(turns) - 1)
        others = turns.take(np.add(at, step), mode="clip")
        conversation = self.traits["conversation"]
        together = (turns[at] == numbers) & (conversation[others] == conversation[numbers])
        return np.where(together, others, 0)

    def said_by(self, speakers: Iterable[str], numbers: Numbers) -> Mask:
        theirs, mask = self.traits["speaker"][numbers], np.zeros(len(numbers), bool)
        for speaker in speakers:
            mask |= theirs == name_code(speaker)
        return mask

    def summaries(self, numbers: Numbers) -> Mask:
        mask: Mask = self.traits["event_type"][numbers] == code(EventType.CONVERSATION)
        return mask

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self._present))

    @cached_property
    def sightings(self) -> Mask:
        mask: Mask = self.traits["event_type"] == code(EventType.SIGHTING)
        return mask

    @cached_property
    def has_sightings(self) -> bool:
        return bool(self.sightings.any())

    @cached_property
    def _present(self) -> Mask:
        return self.traits["kind"].astype(bool)

    @cached_property
    def _turns(self) -> Numbers:
        turns = np.flatnonzero(self.traits["event_type"] == code(EventType.UTTERANCE))
        return np.concatenate([[0], turns, [len(self) - 1]])

    def _distances(self, vector: Vector) -> NDArray[np.uint16]:
        distances, words = np.zeros(len(self), np.uint16), np.frombuffer(signs(vector), np.uint64)
        for start in range(0, len(self), _CHUNK):
            part = slice(start, start + _CHUNK)
            for row, word in zip(self.bits, words, strict=True):
                distances[part] += np.bitwise_count(row[part] ^ word)
        return distances

    def _nearest(
        self, vector: Vector, distances: NDArray[np.uint16], mask: Mask, count: int
    ) -> Numbers:
        numbers = np.flatnonzero(mask)
        if len(numbers) <= count:
            return numbers
        near = distances[numbers]
        reach = np.searchsorted(np.bincount(near).cumsum(), _SHORTLIST * count)
        numbers = numbers[near <= reach][-2 * _SHORTLIST * count :]
        # Hamming distance weighs all dimensions alike, so rescore with the query's real values.
        octets = np.ascontiguousarray(self.bits[:, numbers].T).view(np.uint8)
        return best(numbers, sign_products(vector, octets), count)


class VectorIndexLoader:
    """Keeps a `VectorIndex` up to date with whatever any process writes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._start(None)

    def current(self, model: str) -> VectorIndex:
        with self._lock:
            if model != self._model:
                self._start(model)
            for batch in self._store.sketches.after(self._seq):
                self._take(batch)
            return self._index

    def _start(self, model: str | None) -> None:
        self._model, self._seq, self._size = model, 0, 2
        self._traits, self._signed = np.zeros(2, TRAITS), np.zeros(2, bool)
        self._bits = np.zeros((0, 2), np.uint64)
        self._index = VectorIndex(self._traits, self._bits, self._signed, {})

    def _take(self, batch: SketchBatch) -> None:
        # The last row stays empty, as the first does.
        self._size = size = max(self._size, int(batch.numbers.max()) + 2)
        width = len(self._bits) or batch.signs.shape[1]
        if size > len(self._traits) or width != len(self._bits):
            self._grow(self._store.sketches.highest() * 9 // 8 + 1000, width)
        fits = batch.signs.shape[1] == width
        self._traits[batch.numbers] = batch.traits
        self._signed[batch.numbers] = fits and batch.signs.any(axis=1)
        self._bits[:, batch.numbers] = batch.signs.T if fits else 0
        speakers = self._index.speakers | self._new_speakers(batch)
        self._index = VectorIndex(
            self._traits[:size], self._bits[:, :size], self._signed[:size], speakers
        )
        self._seq = batch.last_seq

    def _grow(self, room: int, width: int) -> None:
        old_size = len(self._traits)
        room = max(room, old_size, self._size)
        traits, signed = np.zeros(room, TRAITS), np.zeros(room, bool)
        bits = np.zeros((width, room), np.uint64)
        traits[:old_size], signed[:old_size] = self._traits, self._signed
        bits[: len(self._bits), :old_size] = self._bits
        self._traits, self._signed, self._bits = traits, signed, bits

    def _new_speakers(self, batch: SketchBatch) -> dict[int, str]:
        codes, first = np.unique(batch.traits["speaker"], return_index=True)
        new = batch.numbers[first[~np.isin(codes, list(self._index.speakers))]]
        records = self._store.numbered(new.tolist()).values() if len(new) else ()
        return {name_code(record.speaker): record.speaker for record in records}
