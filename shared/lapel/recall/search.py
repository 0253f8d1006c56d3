"""Search: keywords and vectors, fused over the union of their candidates."""

from collections.abc import Iterable

from lapel.kinds import Kind
from lapel.models.embedder import Embedder, load_embedder
from lapel.records import Hit, Role
from lapel.redaction import is_summary
from lapel.stopwords import STOPWORDS
from lapel.store import Selection, Store
from lapel.store.words import terms

_CANDIDATES = 50
_MOST_TERMS = 64
_KEYWORD_WEIGHT = 0.3
_OUTDATED_PENALTY = 0.3
_SUMMARY_PENALTY = 0.15
_PROCEDURE_BONUS = 0.3  # or the turn that announces a how-to would hide its steps


class Searcher:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self._store = store
        self._embedder = embedder

    @property
    def embedder(self) -> Embedder:
        """That of the store's vectors, which a process with newer settings may have changed."""
        model = self._store.vector_model
        return self._embedder if model in (None, self._store.vectors.model) else load_embedder(model)

    def search(self, query: str, selection: Selection, k: int) -> list[Hit]:
        if not query.strip():
            return []
        store, limit = self._store, max(_CANDIDATES, 3 * k)
        vector = self._embedder.embed(query)
        words = [term for term in terms(query) if term not in STOPWORDS][:_MOST_TERMS]
        matches = store.words.best(words, selection, limit)
        similarity = store.vectors.nearest(vector, selection, limit)
        similarity |= store.vectors.similarity(vector, matches)
        best_match = max(matches.values(), default=1.0)

        wants_steps = query.lower().startswith(("how do", "how to", "how can"))

        records = store.numbered({*matches, *similarity})
        stale = {s.id for record in records.values() if record.outdated for s in record.sources}
        hits = [
            Hit.of(
                record,
                similarity.get(n, 0.0)
                + _KEYWORD_WEIGHT * matches.get(n, 0.0) / best_match
                - _OUTDATED_PENALTY * (record.outdated or record.id in stale)
                - _SUMMARY_PENALTY * is_summary(record)
                + _PROCEDURE_BONUS * (wants_steps and record.kind is Kind.PROCEDURAL),
            )
            for n, record in records.items()
        ]
        return _distinct(sorted(hits, key=lambda hit: (hit.score, hit.at), reverse=True))[:k]


def _distinct(hits: Iterable[Hit]) -> list[Hit]:
    """A fact and the turn that states it fill one place, not two."""
    kept, shown, quoted = [], set[str](), set[str]()
    for hit in hits:
        stating = {s.id for s in hit.sources if s.role is not Role.EXPLAINS and s.end}
        if hit.id not in quoted and not (stating and stating <= shown):
            kept.append(hit)
            shown.add(hit.id)
            quoted |= set() if is_summary(hit) else stating
    return kept
