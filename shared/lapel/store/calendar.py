"""Queries on calendar events."""

from dataclasses import replace
from datetime import datetime, timedelta, tzinfo

from lapel.store.rows import micros
from lapel.store.selection import Selection
from lapel.store.store import Store
from lapel.types.calendar import Event, overlapping
from lapel.types.kinds import EventType, Schedule
from lapel.types.records import Record

SUBSCRIPTIONS = "calendar/subscriptions"
"""In `meta`: the calendars that a hub follows, as a JSON list. Each has an `id`."""
EVENTS = Selection(event_type=EventType.EVENT)
_LONGEST_MEETING = timedelta(hours=8)
_LEAST_SHARE = 0.5


def event_records(
    store: Store, since: datetime, until: datetime, within: Selection = EVENTS
) -> list[Record]:
    """Those that may have an occurrence between the two times."""
    selection = replace(within, event_type=EventType.EVENT, since=None, until=until)
    condition, parameters = selection.sql()
    earliest = micros(since) - Schedule.COMPACT // timedelta(microseconds=1)
    return store.where(
        f"{condition} AND (at >= ? OR fields LIKE ?)", *parameters, earliest, '%"spread":true%'
    )


def events_between(
    store: Store, since: datetime, until: datetime, zone: tzinfo, within: Selection = EVENTS
) -> list[Event]:
    """The occurrences that overlap the time, soonest first."""
    since, until = max(since, within.since or since), min(until, within.until or until)
    found = (
        Event.of(record, time, zone)
        for record in event_records(store, since, until, within)
        for time in overlapping(record, since.timestamp(), until.timestamp())
    )
    return sorted(found, key=lambda each: (each.start.timestamp(), not each.all_day, each.title))


def likely_event(
    store: Store, start: datetime, end: datetime, zone: tzinfo, within: Selection = EVENTS
) -> Event | None:
    """The event that a conversation most likely was. None if two fit equally well.

    It is worked out on each read and never stored, so a private event lends nothing to what syncs.
    """
    began, ended = start.timestamp(), max(end.timestamp(), start.timestamp() + 1)
    fitting: dict[str, tuple[tuple[bool, float], Event]] = {}
    for event in events_between(store, start, end + timedelta(seconds=1), zone, within):
        opens, closes = event.start.timestamp(), event.end.timestamp()
        shared = min(ended, closes) - max(began, opens)
        if event.all_day or not 0 < closes - opens < _LONGEST_MEETING.total_seconds():
            continue
        is_most_of_talk = shared >= _LEAST_SHARE * (ended - began)
        overlap = shared / (max(ended, closes) - min(began, opens))
        if is_most_of_talk or overlap >= _LEAST_SHARE / 2 <= shared / (closes - opens) / 2:
            # A meeting with people beats a block of "focus time" around it.
            fitting[event.title] = (bool(event.people), overlap), event
    best = sorted(fitting.values(), key=lambda each: each[0], reverse=True)[:2]
    is_clear = len(best) == 1 or (best and best[0][0] != best[1][0])
    return best[0][1] if is_clear else None
