"""Searches the packs that a hub has added. Its scores are on the scale of the default ranking's."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lapel.models.embedder import Embedder
from lapel.reasoning.local.terms import Terms, terms
from lapel.recall.query import keywords
from lapel.recall.scores import Signal
from lapel.recall.search import Method
from lapel.store import Selection, Store
from lapel.store.packs import PackTables
from lapel.types.packs import AddedPack, Entry
from lapel.types.records import Hit, Reason, Record
from lapel.types.vectors import Vector

_KEYWORDS, _EXACT, _OUTDATED = 0.3, 0.15, -0.15
_RELATED = 0.25  # below this, another person's record is not worth a place among the owner's


@dataclass(frozen=True, slots=True)
class _Indexed:
    record: Record
    vector: Vector
    terms: Terms


def embedded(embedder: Embedder, entries: Sequence[Entry]) -> list[tuple[Entry, Vector]]:
    return [(each, embedder.embed(f"{each.title} {each.text}".strip())) for each in entries]


class PackSearcher:
    """Packs are small, so it holds them in memory, and they leave no word in an index on disk."""

    def __init__(self, store: Store, embedder: Callable[[], Embedder]) -> None:
        self._store = store
        self._tables = PackTables(store)
        self._embedder = embedder
        self._lock = threading.Lock()
        self._editions: dict[tuple[str, str, str, int], list[_Indexed]] = {}

    def search(
        self, text: str, selection: Selection, k: int, method: Method = Method.FUSED
    ) -> list[Hit]:
        found = [each for each in self._indexed() if _is_selected(each.record, selection)]
        if not (found and text.strip()):
            return []
        if method is Method.STRING:
            wanted = text.strip().casefold()
            exact = (each.record for each in found if wanted in each.record.text.casefold())
            return [Hit.of(each, 1.0, (Reason(Signal.EXACT, 1.0),)) for each in exact][:k]
        parts = self._scores(text, found, method)
        scores = sum(parts.values(), np.zeros(len(found)))
        return [
            Hit.of(
                found[at].record,
                float(scores[at]),
                tuple(
                    Reason(signal, float(part[at])) for signal, part in parts.items() if part[at]
                ),
            )
            for at in np.argsort(-scores)[:k]
            if scores[at] >= _RELATED
        ]

    def _scores(self, text: str, found: Sequence[_Indexed], method: Method) -> dict[Signal, Vector]:
        if method is Method.BM25:
            return {Signal.KEYWORDS: _share_of_words(text, found)}
        cosines = np.stack([each.vector for each in found]) @ self._embedder().embed(text)
        if method is Method.EMBEDDING:
            return {Signal.MEANING: cosines}
        share = _share_of_words(text, found)
        retired = np.array([each.record.outdated for each in found], np.float32)
        return {
            Signal.MEANING: cosines,
            Signal.KEYWORDS: _KEYWORDS * share,
            Signal.EXACT: _EXACT * (share > 0.999).astype(np.float32),
            Signal.OUTDATED: _OUTDATED * retired,
        }

    def _indexed(self) -> list[_Indexed]:
        with self._lock:
            editions = {}
            for pack in self._tables.all():
                held = self._tables.count(pack.id)  # which rises when one is mended after a repair
                key = pack.edition_token, pack.name, self._embedder().model, held
                editions[key] = self._editions.get(key) or self._load(pack)
            self._editions = editions
        return [each for edition in editions.values() for each in edition]

    def _load(self, pack: AddedPack) -> list[_Indexed]:
        embedder, entries = self._embedder(), self._tables.entries(pack.id)
        if pack.vector_model != embedder.model:
            entries = embedded(embedder, [entry for entry, _ in entries])
            with self._store.transaction():
                if self._tables.get(pack.id) == pack:
                    updated = pack.model_copy(update={"vector_model": embedder.model})
                    self._tables.fill(updated, entries)
        return [
            _Indexed(record, vector, _terms(f"{record.speaker} {entry.title} {record.text}"))
            for entry, vector in entries
            for record in [entry.as_record(pack.name, pack.speaker)]
        ]


def _terms(text: str) -> Terms:
    return terms(" ".join(keywords(text)))


def _share_of_words(text: str, found: Sequence[_Indexed]) -> Vector:
    """How much of the query each one has, with rare words counting for more."""
    share, total = np.zeros(len(found), np.float32), 0.0
    for word in _terms(text):
        has = np.array([word in each.terms for each in found], np.float32)
        weight = math.log1p((len(found) + 1) / max(has.sum(), 1))
        share, total = share + weight * has, total + weight
    return share / (total or 1.0)


def _is_selected(record: Record, selection: Selection) -> bool:
    return (
        (selection.kinds is None or record.kind in selection.kinds)
        and (selection.speaker or record.speaker).casefold() == record.speaker.casefold()
        and (selection.since or record.at) <= record.at
        and not (selection.until and record.at >= selection.until)
    )
