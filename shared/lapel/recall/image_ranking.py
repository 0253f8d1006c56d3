"""Ranks sightings by their pictures, and finds the latest one that shows a thing.

A sighting ranks by its picture, unless the query matches text that was read in it. A day brings
hundreds of sightings with the same few labels, which must not bury what was said.
"""

import re

import numpy as np

from lapel.models.siglip_labels import IN_VIEW, prompt
from lapel.reasoning.local.terms import terms
from lapel.recall.arrays import Scores, best
from lapel.recall.image_index import ImageIndex, Matches
from lapel.recall.query import Query, keywords
from lapel.recall.ranking import fuse
from lapel.recall.scores import Ranking, SearchContext, Signal
from lapel.types.records import Hit, Reason
from lapel.types.sightings import labels_in, words_read

_CANDIDATES = 20
_UNRELATED = 0.03  # SigLIP's cosine; a caption and its own photo have about 0.11
_TO_TEXT_SCALE = 5.0
_FOR_A_QUESTION = 0.5
_LABELS_ALONE = 0.7
_LABELS_WITH_PICTURE = 0.15
_UNCROWDED = 3
_CROWDING, _MOST_CROWDING = 0.04, 0.3
_OF_TEXT = (Signal.MEANING, Signal.KEYWORDS, Signal.EXACT)
_ASKS = re.compile(r"[?？]\s*$|^\W*(?:wh(?:at|ere|om?|en|y|ich)|how)\b", re.IGNORECASE)
_OF_SIGHT = re.compile(r"\b(?:see|seen|saw|look\w*|photos?|pictures?)\b", re.IGNORECASE)


CLEARLY = 3.5  # the prominence from which a picture clearly shows a thing
_LABELLED = 500  # the latest records with the thing's name, among which its label is sought


def fuse_with_sightings(
    context: SearchContext, query: Query, k: int, images: ImageIndex
) -> Ranking:
    if not context.index.has_sightings:
        return fuse(context, query, k)
    matches = images.resembling(query.text, context.allowed & (not query.only_time))
    ranking = fuse(context, query, k, best(matches.numbers, matches.scores, _CANDIDATES + k))
    numbers = ranking.numbers
    sightings = context.index.sightings[numbers]
    if not sightings.any():
        return ranking
    texts = context.store.texts(numbers[sightings].tolist())
    by_sight = np.array([n in texts and not _by_words(texts[n], query) for n in numbers.tolist()])

    for_labels = _LABELS_WITH_PICTURE if len(matches.numbers) else _LABELS_ALONE
    weights = np.where(images.holds(numbers), for_labels, _LABELS_ALONE).astype(np.float32)
    text = sum(ranking.parts[each] for each in _OF_TEXT)
    picture = _points(matches, query, ranking)
    # Where the words count in full, the picture adds only what it has beyond them.
    beyond = np.maximum(picture - (1 - weights) * text, 0) * (picture > 0)
    parts = ranking.parts | {Signal.PICTURE: np.where(by_sight, picture, beyond)}
    parts |= {each: parts[each] * np.where(by_sight, weights, np.float32(1)) for each in _OF_TEXT}

    crowd = np.flatnonzero(by_sight)
    crowd = crowd[np.argsort(-Ranking(numbers, parts).scores[crowd], kind="stable")][_UNCROWDED:]
    parts[Signal.KIND][crowd] -= np.minimum(_CROWDING * (np.arange(len(crowd)) + 1), _MOST_CROWDING)
    return Ranking(numbers, parts, shared=True)


def last_seen(context: SearchContext, images: ImageIndex, thing: str) -> list[Hit]:
    """The latest sighting with a thing's picture or label, and the latest clear one."""
    if not context.allowed.any():
        return []
    matches = images.showing(prompt(thing), context.allowed)
    shown = matches.scores >= IN_VIEW
    found = dict.fromkeys(_labelled(context, thing), IN_VIEW)
    found |= zip(matches.numbers[shown].tolist(), matches.scores[shown].tolist(), strict=True)
    times = context.index.traits["at"]
    ordered = sorted(found, key=lambda n: (times[n], n), reverse=True)
    clear = [n for n in ordered if found[n] >= CLEARLY]
    records = reversed(context.load([*{*ordered[:1], *clear[:1]}]).items())
    return [Hit.of(record, found[n], (Reason(Signal.PICTURE, found[n]),)) for n, record in records]


def _by_words(text: str, query: Query) -> bool:
    """Whether a sighting should rank by the text read in its frame, rather than by its labels."""
    read = words_read(text)
    return len(read) > len(", ".join(labels_in(text))) or not {*keywords(read)}.isdisjoint(
        query.words
    )


def _points(matches: Matches, query: Query, ranking: Ranking) -> Scores:
    """The pictures' cosines, scaled like the other signals.

    They count less for a question, since pictures answer few of those.
    """
    if not len(matches.numbers):
        return np.zeros(len(ranking.numbers), np.float32)
    cosines = Ranking(matches.numbers).of(ranking.numbers, matches.scores)
    asks = _ASKS.search(query.text) and not _OF_SIGHT.search(query.text)
    scale = np.float32(_TO_TEXT_SCALE * (_FOR_A_QUESTION if asks else 1))
    points: Scores = scale * np.maximum(cosines - _UNRELATED, 0)
    return points


def _labelled(context: SearchContext, thing: str) -> list[int]:
    """Rows of the sightings that have the thing as a label. A replica has no pictures to go by."""
    allowed = context.allowed.nonzero()[0]
    holders = context.among(
        context.store.keywords.holders([thing], int(allowed.max()) + 1, _LABELLED)
    )
    wanted, texts = terms(thing), context.store.texts(holders.tolist())
    return [n for n, text in texts.items() if wanted in map(terms, labels_in(text))]
