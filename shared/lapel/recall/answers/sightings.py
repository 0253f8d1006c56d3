"""Answers "Where did I last see my bicycle?" with the time and the picture of a sighting."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from lapel.recall.answers.outcome import UNKNOWN_ANSWER, AnswerOutcome
from lapel.recall.answers.questions import Form, content, names_in, parse
from lapel.recall.image_ranking import CLEARLY
from lapel.recall.query import Query
from lapel.store import Selection
from lapel.types.kinds import EventType
from lapel.types.records import Answer, Hit
from lapel.types.sightings import labels_in

LastSeen = Callable[[str, Selection], list[Hit]]
"""`Searcher.last_seen`."""

_THING = (
    r"(?:(?:my|our|the|an?|any|that|those|some) )?(?P<thing>[^\W\d_][\w'’ -]{1,50}?)"
    r"(?= (?:last|yesterday|today|this|on|in|at|recently|lately|before|anywhere|again|now"
    r"|for the|\w+ \w+ ago)\b| ?[?.!,]|$)"
)
_SEEN = [
    rf"\b(?:i|we|you)(?: last| ever)? (?:see|seen|saw) {_THING}",
    rf"\b(?:where|when) (?:was|were) {_THING} last seen",
]
_PICTURED = [rf"\b(?:photo(?:graph)?|picture|image|shot)s? of {_THING}"]
_MISLAID = [
    rf"\bwhere(?: is| are| was| were|['’]s) (?=my|our|the|that){_THING}",
    rf"\bwhere (?:did|have) (?:i|we)(?: last)? (?:leave|left|put|park|parked) {_THING}",
]
_TOPIC = [rf"^(?:.*\babout |(?:please )?(?:show|find)(?: me)? )?{_THING}"]
_OF_PLACE_OR_TIME = re.compile(r"\b(?:where|when|last time)\b|^\W*(?:did|have)\b", re.IGNORECASE)
# A picture can show a woman, but not that she is the wearer's sister.
_SOMEONE = re.compile(
    r"\b(?:you|him|her|them|it|(?:any|some)(?:one|body|thing)|family|parents?|mum|mom|mother|dad"
    r"|father|sisters?|brothers?|wife|husband|partner|sons?|daughters?|kids|children|aunt|uncle"
    r"|cousins?|niece|nephew|grand\w+|\w*friends?|boss|manager|colleagues?|neighbou?rs?|teacher"
    r"|landlord|lawyer|doctor|gp|nurse|vet|physio|\w{3,}(?:ist|ician))$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class _Sought:
    thing: str
    seen: bool
    """The question is about seeing it, rather than about where it is."""


def with_sighting(
    question: str, told: AnswerOutcome, last_seen: LastSeen, now: datetime
) -> AnswerOutcome:
    """Answers from a sighting if the spoken answer is unknown, or older than the picture."""
    sought = _sought(question)
    if sought is None or (told.answer.found and not (sought.seen and "last" in question.lower())):
        return told
    period = next(iter(Query.read(question, now, (), ()).periods), None)
    since, until = (period.since, period.until) if period else (None, None)
    selection = Selection(event_type=EventType.SIGHTING, since=since, until=until)
    hits = [h for h in last_seen(sought.thing, selection) if sought.seen or h.score >= CLEARLY]
    if hits and not any(source.at > hits[0].at for source in told.answer.sources):
        return AnswerOutcome(Answer(True, _worded(sought.thing, hits), hits))
    if told.answer.found or not sought.seen:
        return told
    unseen = f'{UNKNOWN_ANSWER} I have no picture of "{sought.thing}"{" from then" * bool(period)}.'
    return AnswerOutcome(Answer(False, unseen, []))


def _sought(question: str) -> _Sought | None:
    patterns = [*_PICTURED, *(*_SEEN, *_MISLAID) * bool(_OF_PLACE_OR_TIME.search(question))]
    if parse(question, ()).form is Form.ABOUT or question.lower().startswith("show"):
        patterns += _TOPIC
    for pattern in patterns:
        if match := re.search(pattern, question.strip(), re.IGNORECASE):
            thing = match["thing"]
            named = any(name in thing for name in names_in(question))
            fit = content(thing) and not named and not _SOMEONE.search(thing)
            return _Sought(thing, pattern in (*_SEEN, *_PICTURED)) if fit else None
    return None


def _worded(thing: str, hits: Sequence[Hit]) -> str:
    latest, *clearer = hits
    others = [label for label in labels_in(latest.text) if content(label) != content(thing)]
    text = f"{'Last' if latest.score >= CLEARLY else 'Probably last'} seen on {_time(latest.at)}."
    text += f" Also in view: {', '.join(others)}." if others else ""
    return text + "".join(f" Last seen clearly on {_time(hit.at)}." for hit in clearer)


def _time(at: datetime) -> str:
    return f"{at:%A} {at.day} {at:%B %Y} at {at:%H:%M}"
