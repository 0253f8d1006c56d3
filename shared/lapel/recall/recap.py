"""A recap of one day: its conversations, notes, people, decisions, commitments and facts."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from lapel.errors import InputError
from lapel.store import Selection, Store
from lapel.store.facts import commitments_due
from lapel.store.people import Directory
from lapel.text.dates import find_dates
from lapel.types.duplicates import is_twin
from lapel.types.inputs import ME
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Record


@dataclass(frozen=True, slots=True)
class Recap:
    day: date
    conversations: list[Record]
    """Each one's summary, or its first turn if it was too short or too private to get one."""
    people: list[str]
    """Those who spoke, then those who were spoken of."""
    commitments: list[Record]
    """Those that were made on the day, or fall due on it."""
    facts: list[Record]
    """First stated on the day. Those that were replaced since are `outdated`."""
    decisions: list[Record] = field(default_factory=list)
    notes: list[Record] = field(default_factory=list)
    """What the wearer typed or told Lapel outside any conversation."""

    def to_json(self) -> dict[str, Any]:
        return {
            "day": self.day.isoformat(),
            "conversations": [each.to_json() for each in self.conversations],
            "notes": [each.to_json() for each in self.notes],
            "people": self.people,
            "commitments": [each.to_json() for each in self.commitments],
            "decisions": [each.to_json() for each in self.decisions],
            "facts": [each.to_json() for each in self.facts],
        }


def recap(store: Store, zone: tzinfo, named: date | str | None) -> Recap:
    day = named_day(named, store.clock().astimezone(zone).date(), zone)
    since = datetime.combine(day, time(), zone)
    until = since + timedelta(days=1)
    turns = store.select(Selection(event_type=EventType.UTTERANCE, since=since, until=until))
    facts = store.select(
        Selection(kinds=(Kind.CORE, Kind.SEMANTIC), since=since, until=until, outdated=True)
    )
    facts = [fact for fact in facts if not is_twin(fact)]
    commitments = _commitments(store, day, since, until)
    decisions = store.select(Selection(event_type=EventType.DECISION, since=since, until=until))
    conversations, notes = _conversations_and_notes(store, turns)
    people = _people(store, [*turns, *facts])
    return Recap(day, conversations, people, commitments, facts, decisions, notes)


def named_day(named: date | str | None, today: date, zone: tzinfo) -> date:
    if isinstance(named, datetime):
        named = named.astimezone(zone).date() if named.tzinfo else named.date()
    if isinstance(named, str):
        days = [(each.first, each.last) for each in find_dates(named, today)]
        if len(days) == 1 and days[0][0] == days[0][1]:
            return days[0][0]
    elif named is None or (isinstance(named, date) and date.min < named < date.max):
        return named or today
    raise InputError(f"{named!r} is not one day: try 2026-03-14, yesterday or 'last Friday'")


def _commitments(store: Store, day: date, since: datetime, until: datetime) -> list[Record]:
    """Those made on the day, and those due on it."""
    made = store.select(Selection(event_type=EventType.COMMITMENT, since=since, until=until))
    falling = commitments_due(store, day)
    return sorted({each.id: each for each in (*made, *falling)}.values(), key=lambda each: each.at)


def _conversations_and_notes(
    store: Store, turns: list[Record]
) -> tuple[list[Record], list[Record]]:
    groups: dict[str | None, list[Record]] = {}
    for turn in turns:
        groups.setdefault(turn.conversation, []).append(turn)
    conversations, notes = list[Record](), list[Record]()
    for id, group in groups.items():
        summaries = store.select(Selection(event_type=EventType.CONVERSATION, conversation=id))
        if summaries or any(turn.speaker != ME for turn in group):
            conversations.append((summaries or group)[0])
        else:
            notes += group
    return conversations, notes


def _people(store: Store, records: list[Record]) -> list[str]:
    people = Directory.of(store)
    found = [
        each
        for record in records
        for each in sorted(people.referred_to(record), key=lambda each: each.name)
    ]
    certain = [each for each in found if not each.could_be]
    listed = [each for each in found if not {*each.could_be} & {*certain}]
    return list(dict.fromkeys(map(people.label, listed)))
