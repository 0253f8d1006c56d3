"""Runs a search: ranks the candidates, reranks the best, and makes hits of them."""

from datetime import datetime

from lapel.models.embedder import Embedder, load_embedder
from lapel.privacy.names import wearer_names
from lapel.recall import chains, rerank, results, stretches
from lapel.recall.chains import with_related
from lapel.recall.image_index import ImageIndex
from lapel.recall.image_ranking import fuse_with_sightings, last_seen
from lapel.recall.query import Query, keywords
from lapel.recall.ranking import breadth, fuse
from lapel.recall.scores import Ranking, SearchContext, Signal, ranked_by
from lapel.recall.vector_index import VectorIndexLoader
from lapel.store import Selection, Store
from lapel.store.keywords import terms
from lapel.types.choices import NamedChoice
from lapel.types.records import Hit, Record

_SPARE = 5  # results beyond those asked for, since later steps change the order
_RERANKED = 30


class Method(NamedChoice):
    FUSED = "fused"
    EMBEDDING = "embedding"
    BM25 = "bm25"
    STRING = "string"


class Searcher:
    def __init__(self, store: Store, embedder: Embedder, image_model: str | None = None) -> None:
        self._store = store
        self._embedder = embedder
        self._index_loader = VectorIndexLoader(store)
        self._images = ImageIndex(store, image_model)

    @property
    def embedder(self) -> Embedder:
        """The embedder of the store's vectors. Another process may have changed their model."""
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
        context = self._context(selection)
        if not text.strip() or not context.allowed.any():
            return []
        query = self._query(context, text, now)
        if method is Method.FUSED:
            ranking = fuse_with_sightings(context, query, k, self._images)
        else:
            ranking = _RANKERS[method](context, query, k)
        if thorough and method is Method.FUSED and query.first_person:
            ranking = with_related(context, ranking)
        found = results.top_results(context, query, ranking, max(k + _SPARE, _RERANKED * thorough))
        if method is Method.FUSED:
            found = rerank.boost_dates(query, found)
        if thorough:
            found = rerank.rerank(context, query, found, _RERANKED)
        if method is Method.FUSED:
            found = chains.follow_chains(context, query, found, *((4, 3) if thorough else (2, 1)))
        found = results.mark_outdated(
            context, query, found, promote_successors=method is Method.FUSED
        )
        return results.hits(context, found[:k])

    def stretches(self, text: str, selection: Selection, k: int, now: datetime) -> list[Hit]:
        """The middle turn of each of the `k` stretches of talk that have most of the words."""
        context = self._context(selection)
        return _best_rows(
            context, stretches.densest(context, self._query(context, text, now), k), k
        )

    def filed(self, text: str, selection: Selection, k: int, now: datetime) -> list[Hit]:
        """The best records themselves, where `search` gives the turns that stated them."""
        context = self._context(selection)
        if not context.allowed.any():
            return []
        return _best_rows(context, fuse(context, self._query(context, text, now), k), k)

    def chain(self, text: str, selection: Selection, first: Record, now: datetime) -> list[Hit]:
        """The statements that lead on from `first`, each from the one before."""
        context = self._context(selection)
        start = results.Result(self._store.derivations.number(first.id), first, {})
        links = chains.strongest_chain(context, self._query(context, text, now), start)
        return [Hit.of(each.record, each.score) for each in links]

    def last_seen(self, thing: str, selection: Selection) -> list[Hit]:
        """The latest sightings that show the thing. Their scores say how clearly."""
        return last_seen(self._context(selection), self._images, thing)

    def rest(self) -> None:
        """Drops the vector index to free memory. A running search keeps its own reference."""
        self._index_loader = VectorIndexLoader(self._store)

    def _query(self, context: SearchContext, text: str, now: datetime) -> Query:
        return Query.read(text, now, context.index.speakers.values(), wearer_names(self._store))

    def _context(self, selection: Selection) -> SearchContext:
        embedder = self.embedder
        index = self._index_loader.current(embedder.model)
        return SearchContext(self._store, embedder, index, selection, index.allowed(selection))


def nearest(context: SearchContext, text: str, k: int) -> Ranking:
    """The candidates by meaning, as many as a fused search takes."""
    vector = context.embedder.embed(text)
    numbers = context.index.nearest(vector, [(context.allowed, breadth(context, k))])
    return Ranking(numbers, {Signal.MEANING: context.similarity(vector, numbers)})


def _best_rows(context: SearchContext, ranking: Ranking, k: int) -> list[Hit]:
    scores = dict(zip(ranking.numbers.tolist(), ranking.scores.tolist(), strict=True))
    records = context.load(sorted(scores, key=scores.__getitem__, reverse=True)[:k])
    return sorted((Hit.of(e, scores[n]) for n, e in records.items()), key=lambda hit: -hit.score)


def _by_embedding(context: SearchContext, query: Query, k: int) -> Ranking:
    return nearest(context, query.text, k)


def _by_bm25(context: SearchContext, query: Query, k: int) -> Ranking:
    words = [*(keywords(query.text) or terms(query.text)), *query.names]
    scores = context.store.keywords.best(words, context.selection, 4 * (k + _SPARE))
    # In a small store BM25 gives a word next to no weight, and a fixed penalty would swamp it.
    highest = max(scores.values(), default=1.0)
    return ranked_by(Signal.KEYWORDS, {n: score / highest for n, score in scores.items()})


def _by_string(context: SearchContext, query: Query, k: int) -> Ranking:
    spellings = {query.text.strip(), query.given.strip()}
    numbers = context.store.keywords.containing(spellings, context.selection, 4 * (k + _SPARE))
    return ranked_by(Signal.EXACT, dict.fromkeys(numbers, 1.0))


_RANKERS = {
    Method.EMBEDDING: _by_embedding,
    Method.BM25: _by_bm25,
    Method.STRING: _by_string,
}
