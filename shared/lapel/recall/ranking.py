"""The default ranking: meaning and keywords, then who spoke, when, and what was said around it.

Every signal is on the scale of a cosine, and none is scaled by the best match. So a weak keyword
match stays weak, and does not hide an answer that shares no words with its question.
"""

import re
from dataclasses import dataclass

import numpy as np

from lapel.recall.arrays import Mask, Scores, best, is_in, union
from lapel.recall.entities import Entities, named_in
from lapel.recall.keywords import Keywords
from lapel.recall.query import Period, Query
from lapel.recall.scores import Ranking, SearchContext, Signal
from lapel.recall.vector_index import VectorIndex
from lapel.store.rows import micros
from lapel.store.sketches import Numbers, code, name_code
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import Kind

_NO_OTHERS: Numbers = np.zeros(0, np.int64)
_BY_MEANING = 100  # candidates taken by vector
_BY_KEYWORDS = 20  # candidates taken by keyword
_IN_FOCUS = 25  # candidates taken for each speaker or period that the query names
_ABOUT = 20  # candidates in which others talk about a named speaker
_NAME_LOOKUPS = 1000  # latest records in which that speaker's name is looked for
_TRACED = 50  # leading candidates whose source turns are added
_WITH_NEIGHBOURS = 20  # leading candidates whose neighbouring turns are added
_BACKGROUND = 60  # the score at this rank is taken as that of an irrelevant record

_KEYWORDS = 0.3
_EXACT = 0.15
_FROM_FACT = 0.5
_SPEAKER = 0.25
_WEARER = 0.08
_DATE = 0.3
_ENTITY = 0.03
_TRIPLE = 0.08
_STEPS = 0.3
_DIGEST = -0.2
_QUESTION = -0.04
_ANSWER = 0.5
_NEARBY = np.array([[-2], [-1], [1], [2]])  # distances in turns
_WORDS_NEARBY = np.array([[0.35], [0.65], [0.5], [0.35]], np.float32)
_SCORE_NEARBY = np.array([[0.0], [0.0], [0.2], [0.15]])
_MONOLOGUE = 0.2
_DAY = 86_400e6
_TOLD_AFTER, _TOLD_BEFORE = 7 * _DAY, 3 * _DAY
_BEFORE_NAME = re.compile(r"\b(?:with|to|for|from|about|and|is|met) $")
_AFTER_NAME = re.compile(r"['’]s| [^\W\d]|[\u3040-\ud7af]")


@dataclass(frozen=True, slots=True)
class _Neighbours:
    """Its arrays have a row for each of `_NEARBY`, and a column for each candidate."""

    numbers: Numbers
    affinity: Scores
    """From 0 to 1: how likely each neighbour is to be about the same thing as its candidate."""


def fuse(context: SearchContext, query: Query, k: int, also: Numbers = _NO_OTHERS) -> Ranking:
    """Gathers candidates and scores them on every signal. `also` adds rows found some other way."""
    entities = named_in(context.store, query)
    spellings = ((word, entities.other_names.get(word, word)) for word in query.words)
    keywords = Keywords(context.store, context.index, spellings)
    meaning, about = _candidates(context, query, keywords, entities, k, also)
    if not len(meaning.numbers):
        return meaning
    rough = meaning.scores + _KEYWORDS * keywords.share(meaning.numbers)
    rough += sum(_boosts(context.index, query, meaning.numbers, about).values())
    leading = best(meaning.numbers, rough, _TRACED + k)
    stated = context.store.derivations.sources_of(leading.tolist())
    meaning = _widened(context, query, meaning, leading[:_WITH_NEIGHBOURS], stated)

    numbers, cosines = meaning.numbers, meaning.scores
    neighbours = _neighbours(context.index, numbers)
    words = keywords.share_nearby(numbers, neighbours.numbers, neighbours.affinity * _WORDS_NEARBY)
    with_facts = _FactScores(numbers, stated)
    parts = {
        Signal.MEANING: cosines + _FROM_FACT * (with_facts(cosines) - cosines),
        Signal.KEYWORDS: _KEYWORDS * words * keywords.brevity(numbers),
    }
    parts[Signal.NEIGHBOURS] = _from_neighbours(context, Ranking(numbers, parts), neighbours)
    whole = (keywords.share(numbers) > 0.999) & (not keywords.missing)
    parts[Signal.EXACT] = whole * np.float32(_EXACT * keywords.rarity)
    named, asked = (is_in(union(each), numbers) for each in (entities.facts, entities.triples))
    parts[Signal.GRAPH] = with_facts((_ENTITY * named + _TRIPLE * asked).astype(np.float32))
    return Ranking(numbers, parts | _boosts(context.index, query, numbers, about), shared=True)


def breadth(context: SearchContext, k: int) -> int:
    """How many candidates to take by vector.

    A larger store has more false matches, so needs more.
    """
    return _BY_MEANING + 3 * k + int(len(context.index) ** 0.5 / 3)


def date_weight(query: Query) -> float:
    return _DATE * (1 + query.only_time)


def _candidates(
    context: SearchContext,
    query: Query,
    keywords: Keywords,
    entities: Entities,
    k: int,
    also: Numbers,
) -> tuple[Ranking, Numbers]:
    """The candidates with their cosines, and those of them that talk about a named speaker."""
    focus = [(mask, _IN_FOCUS + k) for mask in _in_focus(context, query)]
    vector = context.embedder.embed(query.voiced)
    near = context.index.nearest(vector, [(context.allowed, breadth(context, k)), *focus])
    matching = keywords.best([(context.allowed, _BY_KEYWORDS + 2 * k), *focus])
    related = context.among([*entities.facts, *entities.triples])
    about = _about_speakers(context, query, keywords, near)
    numbers = union(near, matching, related, about, also)
    cosines = context.similarity(vector, numbers)
    if len(about):
        as_asked = context.embedder.embed(query.text)
        cosines[np.searchsorted(numbers, about)] = context.similarity(as_asked, about)
    return Ranking(numbers, {Signal.MEANING: cosines}), about


def _in_focus(context: SearchContext, query: Query) -> list[Mask]:
    """Masks for the speakers and periods that the query names, each to get its own candidates.

    Their boost could not otherwise help a record that missed the general shortlist.
    """
    traits, masks = context.index.traits, []
    for speaker in query.speakers[:2]:
        masks.append(context.allowed & (traits["speaker"] == name_code(speaker)))
    for period in query.periods[:2]:
        since, until = micros(period.since), micros(period.until)
        for end in (until, until + int(_TOLD_AFTER)):
            masks.append(context.allowed & (traits["at"] >= since) & (traits["at"] < end))
    if context.index.has_sightings:  # keep sightings' labels from filling the whole shortlist
        masks.append(context.allowed & ~context.index.sightings)
    return masks


def _about_speakers(
    context: SearchContext, query: Query, keywords: Keywords, near: Numbers
) -> Numbers:
    if not query.names:
        return near[:0]
    holders = context.among(
        context.store.keywords.holders(query.names, len(context.allowed), _NAME_LOOKUPS)
    )
    holders = holders[~context.index.said_by(query.speakers, holders)]
    holders = best(holders, keywords.share(holders) + is_in(near, holders), _ABOUT)
    texts = context.store.texts(holders.tolist())
    return context.among([n for n, text in texts.items() if _talks_about(text, query.names)])


def _talks_about(text: str, names: tuple[str, ...]) -> bool:
    """Whether a name is talked about ("Ana moved"), and not just addressed ("Thanks, Ana!")."""
    for name in names:
        before, *after = text.casefold().split(name.casefold())
        if after and (_BEFORE_NAME.search(before[-8:]) or any(map(_AFTER_NAME.match, after))):
            return True
    return False


def _widened(
    context: SearchContext,
    query: Query,
    meaning: Ranking,
    leading: Numbers,
    stated: list[tuple[int, int]],
) -> Ranking:
    """Adds the turns that state the facts, and the turns around the leading candidates."""
    around = context.index.beside(leading, _NEARBY[:3]).ravel()
    more = context.among(union(around, [turn for _, turn in stated]))
    more = more[~is_in(meaning.numbers, more)]
    numbers = np.concatenate([meaning.numbers, more])
    cosines = context.similarity(context.embedder.embed(query.voiced), more)
    order = np.argsort(numbers)
    return Ranking(numbers[order], {Signal.MEANING: np.append(meaning.scores, cosines)[order]})


class _FactScores:
    """Raises each turn's value to the highest of those of the facts that it states."""

    def __init__(self, numbers: Numbers, stated: list[tuple[int, int]]) -> None:
        pairs = np.array(stated, np.int64).reshape(-1, 2)
        self._facts, self._turns = np.searchsorted(numbers, pairs[is_in(numbers, pairs[:, 1])]).T

    def __call__(self, values: Scores) -> Scores:
        raised = values.copy()
        np.maximum.at(raised, self._turns, values[self._facts])
        return raised


def _neighbours(index: VectorIndex, numbers: Numbers) -> _Neighbours:
    """The turns up to two steps from each candidate, and how closely they belong to it.

    An exchange counts in full. One voice going on counts less: it may be unrelated notes.
    """
    rows = index.beside(numbers, _NEARBY)
    talk = np.vstack([rows[:2], numbers, rows[2:]])
    speakers, asks = index.traits["speaker"][talk], index.traits["asks"][talk]
    exchange = (speakers[:-1] != speakers[1:]) | asks[:-1]
    links = np.where(exchange, 1, _MONOLOGUE) * (talk[:-1] > 0) * (talk[1:] > 0)
    # A turn that is two steps away is linked through the one between.
    links[0] *= links[1]
    links[3] *= links[2]
    return _Neighbours(rows, links.astype(np.float32))


def _from_neighbours(context: SearchContext, own: Ranking, neighbours: _Neighbours) -> Scores:
    scores = own.scores
    background = np.sort(scores)[-min(_BACKGROUND, len(scores) // 2 + 1)]
    excess = np.maximum(scores - background, 0)
    answers = context.index.traits["asks"][neighbours.numbers] & (_NEARBY == -1)
    weights = np.where(answers, _ANSWER, _SCORE_NEARBY) * neighbours.affinity
    gained: Scores = (weights * own.of(neighbours.numbers, excess)).sum(axis=0).astype(np.float32)
    return gained


def _boosts(
    index: VectorIndex, query: Query, numbers: Numbers, about: Numbers
) -> dict[Signal, Scores]:
    named = index.said_by(query.speakers, numbers) | is_in(about, numbers)
    wearer = index.said_by((ME, UNKNOWN), numbers) & query.first_person
    # In "What did I promise Ana?" the wearer's words must keep up with Ana's.
    for_wearer = _SPEAKER - _WEARER if query.speakers else _WEARER
    closeness = _closeness(index.traits["at"][numbers], query.periods)
    return {
        Signal.SPEAKER: np.where(named, _SPEAKER, wearer * for_wearer).astype(np.float32),
        Signal.DATE: date_weight(query) * closeness,
        Signal.KIND: _for_kinds(index, query, numbers),
    }


def _closeness(times: Numbers, periods: tuple[Period, ...]) -> Scores:
    """From 0 to 1: how near each time is to one of the periods.

    Events are often told in the days after, and sometimes announced before.
    """
    closeness = np.zeros(len(times), np.float32)
    for period in periods:
        early, late = micros(period.since) - times, times - micros(period.until)
        before = 0.4 * np.exp(-np.maximum(early, 0) / _TOLD_BEFORE)
        after = 0.7 * np.exp(-np.maximum(late, 0) / _TOLD_AFTER)
        closeness = np.maximum(closeness, np.where(early > 0, before, np.where(late < 0, 1, after)))
    return closeness.astype(np.float32)


def _for_kinds(index: VectorIndex, query: Query, numbers: Numbers) -> Scores:
    """Penalises summaries, questions and how-tos, or favours how-tos if steps are wanted.

    Summaries and how-tos only repeat turns, which answer better.
    """
    traits = index.traits.take(numbers)
    steps = traits["kind"] == code(Kind.PROCEDURAL)
    summary = index.summaries(numbers)
    scores = steps * (_STEPS if query.wants_steps else _DIGEST / 4) + summary * _DIGEST
    return np.asarray(scores + traits["asks"] * _QUESTION, np.float32)
