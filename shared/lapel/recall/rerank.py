"""Signals that need a record's text, and so are worked out for the best places alone."""

from lapel.models.reranker import load_reranker
from lapel.recall.fusion import date_weight
from lapel.recall.query import Query
from lapel.recall.ranking import Signal
from lapel.recall.results import Result, in_order
from lapel.text.dates import Prefer, find_dates
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.records import Record

_READ_FOR_DATES = 1000  # characters
_RERANKER = 0.02
_LOWEST_LOGIT = -11.5


def for_dates(query: Query, places: list[Result]) -> list[Result]:
    """ "Tomorrow", said on a Monday, is about Tuesday as much as what was said on that day."""
    for place in places if query.periods else ():
        text, at = place.record.text[:_READ_FOR_DATES], place.record.at
        if place.why.get(Signal.DATE, 0.0) < date_weight(query) - 1e-3 and any(
            period.since.date() <= each.last and each.first < period.until.date()
            for period in query.periods
            for each in find_dates(text, at, Prefer.PAST if period.since < at else Prefer.FUTURE)
            if (each.last - each.first).days <= 7 + (period.until - period.since).days
        ):
            place.why[Signal.DATE] = date_weight(query)
    return in_order(places)


def rerank(query: Query, places: list[Result], count: int) -> list[Result]:
    """It adds to the scores and never takes away, so the places that it skips stay behind."""
    reranker = load_reranker()
    for place in places[:count]:
        logit = reranker.score(query.text, _passage(place.record))
        place.why[Signal.RERANKER] = _RERANKER * max(logit - _LOWEST_LOGIT, 0.0)
    return in_order(places)


def _passage(record: Record) -> str:
    return record.text if record.speaker in (ME, UNKNOWN) else f"{record.speaker}: {record.text}"
