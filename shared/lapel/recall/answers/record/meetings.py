"""Finds the conversations that a query means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta

from lapel.recall.answers.questions import content
from lapel.recall.answers.record.query import Query
from lapel.recall.answers.record.router import Intent
from lapel.store.calendar import events_between, likely_event
from lapel.store.conversations import LONGEST, Outline, holding, outlines
from lapel.store.people import Identity
from lapel.types.calendar import Event
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN, is_numbered
from lapel.types.records import Record
from lapel.types.references import speaker_reference

_MOST_TITLED = 100
_PASSING = 5
"""A conversation with this many times fewer mentions than another only touched on the subject."""


@dataclass(frozen=True, slots=True)
class Meetings:
    """Conversations, oldest first."""

    found: list[Outline]
    mentions: dict[str, int]
    """If words picked them out, the row of a record in each that has those words."""

    def evidence(self, query: Query, outlines: Sequence[Outline] | None = None) -> list[Record]:
        """What shows that they took place, and who spoke. The newest comes first."""
        numbers: set[int] = set()
        for each in self.found if outlines is None else outlines:
            mention = self.mentions.get(each.id, each.number)
            numbers.update((each.number, mention, *each.speakers.values()))
        return query.rows(numbers)[::-1]


def in_period(query: Query) -> list[Outline]:
    """The conversations and the notes."""
    period, found = query.period, outlines(query.store, query.during(query.period, LONGEST))
    past = (each for each in found if each.start <= query.now)
    return [each for each in past if period is None or period.overlaps(each.start, each.end)]


def is_note(outline: Outline) -> bool:
    """What the wearer told Lapel, or an assistant."""
    speakers = outline.speakers.keys()
    return speakers <= {ME, ASSISTANT} and (ASSISTANT in speakers or not outline.is_summarised)


def others_in(outline: Outline) -> list[str]:
    return [each for each in outline.speakers if each not in (ME, ASSISTANT)]


def likely_of(query: Query, outline: Outline) -> Event | None:
    """The calendar event that the conversation probably was."""
    zone = query.now.tzinfo or UTC
    return likely_event(query.store, outline.start, outline.end, zone, query.within)


def is_named(speaker: str) -> bool:
    return speaker != UNKNOWN and not is_numbered(speaker)


def meetings(query: Query, *, with_people: bool = True) -> Meetings:
    """Those that fit the query's period, words, place in order and, by default, people."""
    slots = query.slots
    found = [each for each in in_period(query) if not is_note(each)]
    for who in query.people if with_people else ():
        found = list(attended_by(query, who, found))
    mentions: dict[str, int] = {}
    if words := (*slots.label, *slots.topic):
        mentions = _so_titled(query, found) or _mentions(query, words, found)
        found = [each for each in found if each.id in mentions]
    is_one_meeting = slots.occasion == "meeting" and not (with_people and query.people)
    if is_one_meeting or slots.says("team", "group"):
        found = [each for each in found if len(others_in(each)) > 1] or found
    return Meetings(_pointed_to(query, found), mentions)


def attended_by(query: Query, who: Identity, found: Sequence[Outline]) -> Iterator[Outline]:
    people = query.directory
    said = {speaker: speaker_reference(speaker) for each in found for speaker in each.speakers}
    alike = {who, *people.namesakes(who)}
    theirs = {name: e for name, e in said.items() if e and alike.intersection(people.candidates(e))}
    for outline in found:
        for speaker in theirs.keys() & outline.speakers.keys():
            # Only the record itself tells namesakes apart.
            records = query.rows([outline.speakers[speaker]]) if len(alike) > 1 else []
            if all(people.meant(theirs[speaker], each) is who for each in records):
                yield outline
                break


def _so_titled(query: Query, found: Sequence[Outline]) -> dict[str, int]:
    """Those that the calendar calls what the question does, though nobody may have said so."""
    label = content(" ".join(query.slots.label))
    if not (found and label) or query.slots.topic:
        return {}
    zone, end = query.now.tzinfo or UTC, max(each.end for each in found) + timedelta(seconds=1)
    every = events_between(query.store, found[0].start, end, zone, query.within)
    named = [each for each in every if label <= content(each.title)]
    near = [o for o in found if any(e.start <= o.end and o.start < e.end for e in named)]
    return {
        each.id: each.number for each in near[-_MOST_TITLED:] if likely_of(query, each) in named
    }


def _mentions(query: Query, words: Sequence[str], found: Sequence[Outline]) -> dict[str, int]:
    holders = holding(query.store, words, query.within)
    rows = {each.id: holders[each.id] for each in found if each.id in holders}
    is_a_name = query.slots.label and query.intent is not Intent.COUNT
    most = max(map(len, rows.values()), default=0) if is_a_name else 0
    return {id: numbers[0] for id, numbers in rows.items() if len(numbers) * _PASSING > most}


def _pointed_to(query: Query, found: list[Outline]) -> list[Outline]:
    slots, moment = query.slots, query.period and query.period.moment
    if slots.place is not None:
        return found[slots.place :][:1]
    if moment and found:
        return [min(found, key=lambda each: max(each.start - moment, moment - each.end))]
    is_the_meeting = slots.occasion and not slots.occasion.endswith("s") and slots.says("the")
    return (
        found[-1:]
        if is_the_meeting and not (query.period or query.people or slots.label)
        else found
    )
