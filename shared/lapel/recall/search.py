"""The read path of a search."""

from datetime import datetime

from lapel.models.embedder import Embedder, load_embedder
from lapel.privacy.names import wearer_names
from lapel.recall import chains, rerank, results
from lapel.recall.chains import with_related
from lapel.recall.fusion import breadth
from lapel.recall.image_index import ImageIndex
from lapel.recall.image_ranking import fuse_with_sightings, last_seen
from lapel.recall.query import Query, keywords
from lapel.recall.ranking import Ranking, SearchContext, Signal, ranked_by
from lapel.recall.vector_index import VectorIndexLoader
from lapel.store import Selection, Store
from lapel.store.keywords import terms
from lapel.types.choices import NamedChoice
from lapel.types.records import Hit

_SPARE = 5  # places beyond those asked for, since later steps change the order
_LOOKED_AT_TWICE = 20


class Method(NamedChoice):
    FUSED = "fused"
    EMBEDDING = "embedding"
    BM25 = "bm25"
    STRING = "string"


class Searcher:
    def __init__(self, store: Store, embedder: Embedder, image_model: str | None = None) -> None:
        self._store = store
        self._embedder = embedder
        self._cataloguer = VectorIndexLoader(store)
        self._album = ImageIndex(store, image_model)

    @property
    def embedder(self) -> Embedder:
        """That of the store's vectors, which a process with newer settings may have changed."""
        model = self._store.vector_model
        if model is None or model == self._store.vectors.model:
            return self._embedder
        return load_embedder(model)

    def search(
        self,
        text: str,
        selection: Selection,
        k: int,
        now: datetime,
        *,
        thorough: bool = False,
        method: Method = Method.FUSED,
    ) -> list[Hit]:
        view = self._view(selection)
        if not text.strip() or not view.allowed.any():
            return []
        query = Query.read(text, now, view.catalogue.speakers.values(), wearer_names(self._store))
        if method is Method.FUSED:
            ranking = fuse_with_sightings(view, query, k, self._album)
        else:
            ranking = _RANKERS[method](view, query, k)
        if thorough and method is Method.FUSED:
            ranking = with_related(view, ranking)
        found = results.fill(view, query, ranking, max(k + _SPARE, _LOOKED_AT_TWICE * thorough))
        if method is Method.FUSED:
            found = rerank.for_dates(query, found)
        if thorough:
            found = rerank.rerank(query, found, _LOOKED_AT_TWICE)
        if method is Method.FUSED:
            found = chains.follow(view, query, found, *((4, 3) if thorough else (2, 1)))
        found = results.mark_outdated(view, query, found, succeed=method is Method.FUSED)
        return results.hits(view, found[:k])

    def last_seen(self, thing: str, selection: Selection) -> list[Hit]:
        """The latest sightings that show the thing. Their scores say how clearly."""
        return last_seen(self._view(selection), self._album, thing)

    def rest(self) -> None:
        """Drop what is held in memory. A search that is running keeps its own."""
        self._cataloguer = VectorIndexLoader(self._store)

    def _view(self, selection: Selection) -> SearchContext:
        embedder = self.embedder
        catalogue = self._cataloguer.current(embedder.model)
        return SearchContext(
            self._store, embedder, catalogue, selection, catalogue.allowed(selection)
        )


def nearest(view: SearchContext, text: str, k: int) -> Ranking:
    """The candidates by meaning, as many as a fused search takes."""
    vector = view.embedder.embed(text)
    numbers = view.catalogue.nearest(vector, [(view.allowed, breadth(view, k))])
    return Ranking(numbers, {Signal.MEANING: view.similarity(vector, numbers)})


def _by_embedding(view: SearchContext, query: Query, k: int) -> Ranking:
    return nearest(view, query.text, k)


def _by_bm25(view: SearchContext, query: Query, k: int) -> Ranking:
    words = [*(keywords(query.text) or terms(query.text)), *query.names]
    scores = view.store.words.best(words, view.selection, 4 * (k + _SPARE))
    # In a small store BM25 gives a word next to no weight, and a fixed penalty would swamp it.
    highest = max(scores.values(), default=1.0)
    return ranked_by(Signal.KEYWORDS, {n: score / highest for n, score in scores.items()})


def _by_string(view: SearchContext, query: Query, k: int) -> Ranking:
    spellings = {query.text.strip(), query.given.strip()}
    numbers = view.store.words.containing(spellings, view.selection, 4 * (k + _SPARE))
    return ranked_by(Signal.EXACT, dict.fromkeys(numbers, 1.0))


_RANKERS = {
    Method.EMBEDDING: _by_embedding,
    Method.BM25: _by_bm25,
    Method.STRING: _by_string,
}
