"""Signals that need a record's text, and so are computed only for the best results."""

from dataclasses import replace

import numpy as np

from lapel.models.reranker import load_reranker
from lapel.recall.query import Query
from lapel.recall.ranking import date_weight
from lapel.recall.results import Result, in_order
from lapel.recall.scores import SearchContext, Signal
from lapel.text.dates import Prefer, find_dates
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.records import Record

_READ_FOR_DATES = 1000  # characters
_LEAD_IN = 200  # characters
_RERANKER = 0.02
_LOWEST_LOGIT = -11.5


def boost_dates(query: Query, results: list[Result]) -> list[Result]:
    """Gives the date boost to results whose text refers to the query's period.

    "Tomorrow", said on a Monday, is about Tuesday as much as what was said on that day.
    """
    for result in results if query.periods else ():
        text, at = result.record.text[:_READ_FOR_DATES], result.record.at
        if result.why.get(Signal.DATE, 0.0) < date_weight(query) - 1e-3 and any(
            period.since.date() <= each.last and each.first < period.until.date()
            for period in query.periods
            for each in find_dates(text, at, Prefer.PAST if period.since < at else Prefer.FUTURE)
            if (each.last - each.first).days <= 7 + (period.until - period.since).days
        ):
            result.why[Signal.DATE] = date_weight(query)
    return in_order(results)


def rerank(context: SearchContext, query: Query, results: list[Result], count: int) -> list[Result]:
    """Adds the reranker's score to the first `count`, each read after the turn that it replies to.

    It is never negative, so the rest stay behind.
    """
    reranker, best = load_reranker(), results[:count]
    before = context.index.beside(np.array([each.n for each in best], np.int64), -1).tolist()
    earlier = context.load([n for n in before if n and context.allows(n)])
    for result, n in zip(best, before, strict=True):
        text = _passage(result.record)
        if (turn := earlier.get(n)) and turn.speaker != result.record.speaker:
            text = f"{_passage(replace(turn, text=turn.text[-_LEAD_IN:]))} {text}"
        logit = reranker.score(query.text, text)
        result.why[Signal.RERANKER] = _RERANKER * max(logit - _LOWEST_LOGIT, 0.0)
    return in_order(results)


def _passage(record: Record) -> str:
    return record.text if record.speaker in (ME, UNKNOWN) else f"{record.speaker}: {record.text}"
