"""Routines: what the wearer reports doing at about the same time on several days."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from lapel.store import Selection
from lapel.store.keywords import terms
from lapel.text.stopwords import STOPWORDS
from lapel.types.duplicates import is_twin
from lapel.types.inputs import ME
from lapel.types.kinds import EventType, Kind, Procedure
from lapel.types.records import Operation, Record, Source
from lapel.write.managers.record_builder import RecordBuilder

ROUTINE = "routine"

_DAYS = 3
_WITHIN = timedelta(days=45)
_SAME_HOUR = 90  # minutes
_ALIKE = 0.62
_LONGEST = 160
_CANDIDATES = 30
_ACTIVITY = re.compile(
    r"^\W*(?:(?:ok(?:ay)?|so|right|alright|well|and|now|um|uh)\W+)*"
    r"(?:(?:i|we)(?:['’]m|['’]re|['’]ve| am| are| have)?\s+)?(?:just\s+|now\s+)?"
    r"(?:(?!(?:morn|even|noth|someth|anyth|everyth|amaz|interest|feel|kidd|look|think))\w{2,}ing"
    r"|(?!(?:need|tired|excited|agreed|indeed|loved|liked))\w{2,}ed"
    r"|off (?:to|for)|time (?:to|for)|back from|on (?:my|our) way|about to|out for"
    r"|went|took|did|ran|swam|fed|ate|drank|made|got|drove|rode|left|met|read|had)\b[^?]*$",
    re.IGNORECASE,
)


def notice_routine(builder: RecordBuilder, turn: Record) -> None:
    if not _is_activity(turn):
        return
    occasions = _occasions(builder, turn)
    if len({each.at.date() for each in occasions}) < _DAYS:
        return
    builder.turns.update({each.id: each for each in occasions})
    known = [
        record
        for record in builder.store.dependents(*(each.id for each in occasions))
        if isinstance(record.fields, Procedure)
        and record.fields.entry_type == ROUTINE
        and not is_twin(record)
    ]
    description = f"{occasions[0].text.strip().rstrip('.!')} (a routine, {_when(occasions)})"
    sources = [Source(each.id, 0, len(each.text)) for each in occasions]
    new = builder.draft(Kind.PROCEDURAL, description, Procedure(ROUTINE, description), sources)
    if known:
        builder.repeat(known[0], new)
    else:
        builder.put(new, Operation.ADD, "it happened on several days", sources[-1])


def _is_activity(turn: Record) -> bool:
    spoken = turn.speaker == ME and turn.event_type is EventType.UTTERANCE
    return spoken and len(turn.text) <= _LONGEST and bool(_ACTIVITY.match(turn.text))


def _occasions(builder: RecordBuilder, turn: Record) -> list[Record]:
    """The turns like this one, itself included. Private and public ones are never mixed."""
    store, vector = builder.store, builder.store.vectors.of([turn.id]).get(turn.id)
    if vector is None:
        return []
    nearby = Selection(
        event_type=EventType.UTTERANCE,
        speaker=ME,
        since=turn.at - _WITHIN,
        until=turn.at + _WITHIN,
        scope=turn.scope,
    )
    words = [word for word in terms(turn.text) if word not in STOPWORDS]
    similarity = store.vectors.similarity(vector, store.keywords.best(words, nearby, _CANDIDATES))
    alike = store.numbered(n for n, score in similarity.items() if score >= _ALIKE).values()
    return [
        other
        for other in alike
        if other.private == turn.private
        and abs(_minute(other.at) - _minute(turn.at)) <= _SAME_HOUR
        and _is_activity(other)
    ]


def _minute(at: datetime) -> int:
    return at.hour * 60 + at.minute


def _when(occasions: Sequence[Record]) -> str:
    middle = sorted(_minute(each.at) for each in occasions)[len(occasions) // 2]
    weekdays = {f"{each.at:%A}" for each in occasions}
    days = f"on {weekdays.pop()}s " if len(weekdays) == 1 else ""
    return f"{days}around {middle // 60:02}:{middle % 60 // 15 * 15:02}"
