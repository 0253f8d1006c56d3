"""What the wearer told of a day on another day: plans for it, and what they did on it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from lapel.reasoning.local.rewrite import PAST
from lapel.recall.answers.questions import content
from lapel.recall.answers.record.periods import Period
from lapel.recall.answers.record.query import Query
from lapel.store.conversations import latest_notes
from lapel.store.facts import facts_with
from lapel.text.dates import SPELLED_OUT, DateMention, Prefer, find_dates
from lapel.types.inputs import ME
from lapel.types.kinds import Fact
from lapel.types.records import Author, Record

_PLANS = ("scheduled", "plans")
_PLANNED_AHEAD = timedelta(days=366)
_NEAR = timedelta(days=14)
"""How far from a day notes are read. Plans from further back are found if they were filed."""
_MOST = 500
_LONGEST_NOTE = 200  # characters
_LOOKS_BACK = re.compile(rf"\b(?:{PAST})\b", re.IGNORECASE)


class Plan(NamedTuple):
    first: date
    last: date
    record: Record


def plans_for(query: Query, period: Period) -> list[Plan]:
    """The wearer's plans and appointments that fall in it, less those that were called off."""
    period = replace(period, since=period.since or query.now)
    told = (*_filed_plans(query, period), *_unfiled_plans(query, period))
    found: list[Plan] = []
    for record in sorted(told, key=lambda each: each.at):
        fact, when = record.fields, _date_in(record, Prefer.FUTURE)
        if when is None or not _falls_in(when, period):
            continue
        if isinstance(fact, Fact) and (fact.ended or fact.negated):
            off = content(fact.object if fact.subject == ME else fact.subject)
            found = [e for e in found if e.first != when.first or not off <= content(e.record.text)]
        else:
            found.append(Plan(when.first, when.last, record))
    return found


def told_of(query: Query, period: Period) -> list[Record]:
    """The notes that look back on it: "I saw Tom yesterday"."""
    if period.since is None or period.moment:
        return []
    later = query.during(replace(period, until=period.until and period.until + _NEAR))
    return [
        each
        for each in latest_notes(query.store, later, _MOST)
        if _LOOKS_BACK.search(each.text)
        and (when := _date_in(each, Prefer.PAST))
        and when.last <= each.at.date()
        and _falls_in(when, period)
        and not any(filed.owner for filed in query.store.dependents(each.id))  # "I said I'd…"
    ]


def _filed_plans(query: Query, period: Period) -> Iterator[Record]:
    for each in facts_with(query.store, _PLANS, query.during(period, _PLANNED_AHEAD), _MOST):
        if each.speaker == ME and (each.subject == ME or each.predicate == "scheduled"):
            yield each


def _unfiled_plans(query: Query, period: Period) -> Iterator[Record]:
    """Notes such as "Lunch with Priya on Friday", unless what was filed from them says better."""
    for note in latest_notes(query.store, query.during(period, _NEAR), _MOST):
        text, when = note.text, _date_in(note, Prefer.FUTURE)
        if when is None or len(text) > _LONGEST_NOTE or "?" in text or _LOOKS_BACK.search(text):
            continue
        is_ahead = when.first > note.at.date() or re.search(r"\d", text)  # not "I'm tired today"
        if is_ahead and not any(map(_stands_for_its_note, query.store.dependents(note.id))):
            yield note


def _stands_for_its_note(filed: Record) -> bool:
    fact = filed.fields
    is_a_plan = isinstance(fact, Fact) and (fact.predicate in _PLANS or fact.ended or fact.negated)
    return is_a_plan or bool(filed.owner) or filed.outdated or filed.author is Author.USER


def _date_in(record: Record, prefer: Prefer) -> DateMention | None:
    """The last one: in "moved from Monday to Friday", it is the one that holds."""
    return next(reversed(find_dates(SPELLED_OUT.sub("", record.text), record.at, prefer)), None)


def _falls_in(when: DateMention, period: Period) -> bool:
    """A plan for "next month" is not one for each of its days, but one for "the weekend" is."""
    ends = period.has_day(when.first), period.has_day(when.last)
    return any(ends) if when.last - when.first <= timedelta(days=1) else all(ends)
