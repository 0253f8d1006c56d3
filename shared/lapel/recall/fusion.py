"""The default ranking: meaning and keywords, then who spoke, when, and what was said around it.

Every signal is on the scale of a cosine, and none is scaled by the best match. So a weak keyword
match stays weak, and does not hide an answer that shares no words with its question.
"""

import re
from dataclasses import dataclass

import numpy as np

from lapel.recall.arrays import Mask, Scores, best, held, union
from lapel.recall.entities import Entities, named_in
from lapel.recall.keywords import Keywords
from lapel.recall.query import Period, Query
from lapel.recall.ranking import Ranking, SearchContext, Signal
from lapel.recall.vector_index import VectorIndex
from lapel.store.rows import micros
from lapel.store.sketches import Numbers, code, name_code
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import Kind

_NO_OTHERS: Numbers = np.zeros(0, np.int64)
_BY_MEANING = 100
_BY_KEYWORDS = 20
_IN_FOCUS = 25
_ABOUT = 20
_NAMINGS = 1000
_TRACED = 50
_WITH_NEIGHBOURS = 20
_BACKGROUND = 60  # the candidate at this rank stands for those that are beside the point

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
_WORDS_NEARBY = {-2: 0.35, -1: 0.65, 1: 0.5, 2: 0.35}
_SCORE_NEARBY = {-2: 0.0, -1: 0.0, 1: 0.2, 2: 0.15}
_MONOLOGUE = 0.2
_DAY = 86_400e6
_TOLD_AFTER, _TOLD_BEFORE = 7 * _DAY, 3 * _DAY
_BEFORE_NAME = re.compile(r"\b(?:with|to|for|from|about|and|is|met) $")
_AFTER_NAME = re.compile(r"['’]s| [^\W\d]|[\u3040-\ud7af]")


@dataclass(frozen=True, slots=True)
class _Neighbour:
    step: int
    numbers: Numbers
    tie: Scores
    """From 0 to 1: how likely it is to be about the same thing."""


def fuse(view: SearchContext, query: Query, k: int, also: Numbers = _NO_OTHERS) -> Ranking:
    """`also` are candidates that were found some other way."""
    entities = named_in(view.store, query)
    spellings = ((word, entities.other_names.get(word, word)) for word in query.words)
    keywords = Keywords(view.store, view.catalogue, spellings)
    meaning, about = _candidates(view, query, keywords, entities, k, also)
    if not len(meaning.numbers):
        return meaning
    rough = meaning.scores + _KEYWORDS * keywords.share(meaning.numbers)
    rough += sum(_boosts(view.catalogue, query, meaning.numbers, about).values())
    leading = best(meaning.numbers, rough, _TRACED + k)
    stated = view.store.derivations.sources_of(leading.tolist())
    meaning = _widened(view, query, meaning, leading[:_WITH_NEIGHBOURS], stated)

    numbers, cosines = meaning.numbers, meaning.scores
    neighbours = _neighbours(view.catalogue, numbers)
    nearby = [(each.numbers, each.tie * _WORDS_NEARBY[each.step]) for each in neighbours]
    lend = _Lender(numbers, stated)
    parts = {
        Signal.MEANING: cosines + _FROM_FACT * (lend(cosines) - cosines),
        Signal.KEYWORDS: _KEYWORDS * keywords.share(numbers, nearby) * keywords.brevity(numbers),
    }
    parts[Signal.NEIGHBOURS] = _from_neighbours(view, Ranking(numbers, parts), neighbours)
    whole = (keywords.share(numbers) > 0.999) & (not keywords.missing)
    parts[Signal.EXACT] = whole * np.float32(_EXACT * keywords.rarity)
    named, asked = (held(union(each), numbers) for each in (entities.facts, entities.triples))
    parts[Signal.GRAPH] = lend((_ENTITY * named + _TRIPLE * asked).astype(np.float32))
    return Ranking(numbers, parts | _boosts(view.catalogue, query, numbers, about), shared=True)


def breadth(view: SearchContext, k: int) -> int:
    """How many records to take by their signs. A larger store has more that pass for near."""
    return _BY_MEANING + 3 * k + int(len(view.catalogue) ** 0.5 / 3)


def date_weight(query: Query) -> float:
    return _DATE * (1 + query.only_time)


def _candidates(
    view: SearchContext, query: Query, keywords: Keywords, entities: Entities, k: int, also: Numbers
) -> tuple[Ranking, Numbers]:
    """Their cosines; and those of them in which someone talks about a speaker who is named."""
    focus = [(mask, _IN_FOCUS + k) for mask in _in_focus(view, query)]
    vector = view.embedder.embed(query.voiced)
    near = view.catalogue.nearest(vector, [(view.allowed, breadth(view, k)), *focus])
    matching = keywords.best([(view.allowed, _BY_KEYWORDS + 2 * k), *focus])
    related = view.among([*entities.facts, *entities.triples])
    about = _about_speakers(view, query, keywords, near)
    numbers = union(near, matching, related, about, also)
    cosines = view.similarity(vector, numbers)
    if len(about):
        as_asked = view.embedder.embed(query.text)
        cosines[np.searchsorted(numbers, about)] = view.similarity(as_asked, about)
    return Ranking(numbers, {Signal.MEANING: cosines}), about


def _in_focus(view: SearchContext, query: Query) -> list[Mask]:
    """A boost can lift only a candidate, so the named speakers and days get some of their own."""
    traits, masks = view.catalogue.traits, []
    for speaker in query.speakers[:2]:
        masks.append(view.allowed & (traits["speaker"] == name_code(speaker)))
    for period in query.periods[:2]:
        since, until = micros(period.since), micros(period.until)
        for end in (until, until + int(_TOLD_AFTER)):
            masks.append(view.allowed & (traits["at"] >= since) & (traits["at"] < end))
    if view.catalogue.has_sightings:  # whose labels could otherwise take every place
        masks.append(view.allowed & ~view.catalogue.sightings)
    return masks


def _about_speakers(
    view: SearchContext, query: Query, keywords: Keywords, near: Numbers
) -> Numbers:
    if not query.names:
        return near[:0]
    holders = view.among(view.store.words.holders(query.names, len(view.allowed), _NAMINGS))
    holders = holders[~view.catalogue.said_by(query.speakers, holders)]
    holders = best(holders, keywords.share(holders) + held(near, holders), _ABOUT)
    texts = view.store.texts(holders.tolist())
    return view.among([n for n, text in texts.items() if _talks_about(text, query.names)])


def _talks_about(text: str, names: tuple[str, ...]) -> bool:
    """A name as in "Ana moved" or "lunch with Ana". "Thanks, Ana!" is only said to her."""
    for name in names:
        before, *after = text.casefold().split(name.casefold())
        if after and (_BEFORE_NAME.search(before[-8:]) or any(map(_AFTER_NAME.match, after))):
            return True
    return False


def _widened(
    view: SearchContext,
    query: Query,
    meaning: Ranking,
    leading: Numbers,
    stated: list[tuple[int, int]],
) -> Ranking:
    """With the turns that state the facts, and the turns around the leading candidates."""
    around = (view.catalogue.beside(leading, step) for step in (-2, -1, 1))
    more = view.among(union(*around, [turn for _, turn in stated]))
    more = more[~held(meaning.numbers, more)]
    numbers = np.concatenate([meaning.numbers, more])
    cosines = view.similarity(view.embedder.embed(query.voiced), more)
    order = np.argsort(numbers)
    return Ranking(numbers[order], {Signal.MEANING: np.append(meaning.scores, cosines)[order]})


class _Lender:
    """Gives each turn the best of its own value and those of the facts that it states."""

    def __init__(self, numbers: Numbers, stated: list[tuple[int, int]]) -> None:
        pairs = np.array(stated, np.int64).reshape(-1, 2)
        self._facts, self._turns = np.searchsorted(numbers, pairs[held(numbers, pairs[:, 1])]).T

    def __call__(self, values: Scores) -> Scores:
        lent = values.copy()
        np.maximum.at(lent, self._turns, values[self._facts])
        return lent


def _neighbours(catalogue: VectorIndex, numbers: Numbers) -> list[_Neighbour]:
    """Turns belong together in an exchange. One voice going on may be a list of unrelated notes."""
    row = {step: catalogue.beside(numbers, step) for step in _WORDS_NEARBY} | {0: numbers}
    speaker, asks = catalogue.traits["speaker"], catalogue.traits["asks"]
    link = {}
    for step in (-2, -1, 0, 1):
        first, second = row[step], row[step + 1]
        exchange = (speaker[first] != speaker[second]) | asks[first]
        link[step] = np.where(exchange, 1, _MONOLOGUE) * (first > 0) * (second > 0)
    ties = {-2: link[-2] * link[-1], -1: link[-1], 1: link[0], 2: link[0] * link[1]}
    return [_Neighbour(step, row[step], tie.astype(np.float32)) for step, tie in ties.items()]


def _from_neighbours(view: SearchContext, own: Ranking, neighbours: list[_Neighbour]) -> Scores:
    scores = own.scores
    background = np.sort(scores)[-min(_BACKGROUND, len(scores) // 2 + 1)]
    excess = np.maximum(scores - background, 0)
    gained: Scores = np.zeros_like(scores)
    for each in neighbours:
        answers = view.catalogue.traits["asks"][each.numbers] & (each.step == -1)
        weight = np.where(answers, _ANSWER, _SCORE_NEARBY[each.step])
        gained += weight * each.tie * own.of(each.numbers, excess)
    return gained


def _boosts(
    catalogue: VectorIndex, query: Query, numbers: Numbers, about: Numbers
) -> dict[Signal, Scores]:
    named = catalogue.said_by(query.speakers, numbers) | held(about, numbers)
    wearer = catalogue.said_by((ME, UNKNOWN), numbers) & query.first_person
    # In "What did I promise Ana?" the wearer's words must keep up with Ana's.
    for_wearer = _SPEAKER - _WEARER if query.speakers else _WEARER
    closeness = _closeness(catalogue.traits["at"][numbers], query.periods)
    return {
        Signal.SPEAKER: np.where(named, _SPEAKER, wearer * for_wearer).astype(np.float32),
        Signal.DATE: date_weight(query) * closeness,
        Signal.KIND: _for_kinds(catalogue, query, numbers),
    }


def _closeness(times: Numbers, periods: tuple[Period, ...]) -> Scores:
    """What happened is often told in the days after, and sometimes announced before."""
    closeness = np.zeros(len(times), np.float32)
    for period in periods:
        early, late = micros(period.since) - times, times - micros(period.until)
        before = 0.4 * np.exp(-np.maximum(early, 0) / _TOLD_BEFORE)
        after = 0.7 * np.exp(-np.maximum(late, 0) / _TOLD_AFTER)
        closeness = np.maximum(closeness, np.where(early > 0, before, np.where(late < 0, 1, after)))
    return closeness.astype(np.float32)


def _for_kinds(catalogue: VectorIndex, query: Query, numbers: Numbers) -> Scores:
    """Summaries and how-tos repeat several turns, which answer better unless steps are wanted."""
    traits = catalogue.traits[numbers]
    steps = traits["kind"] == code(Kind.PROCEDURAL)
    summary = catalogue.summaries(numbers)
    scores = steps * (_STEPS if query.wants_steps else _DIGEST / 4) + summary * _DIGEST
    return np.asarray(scores + traits["asks"] * _QUESTION, np.float32)
