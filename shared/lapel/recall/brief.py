"""A brief on one person: when the wearer last met them, what is open, and what is known."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import Any

from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.store import Selection, Store
from lapel.store.people import Directory, Identity, Person
from lapel.store.turns import speakers_of
from lapel.types.inputs import ME
from lapel.types.kinds import EventType, Fact
from lapel.types.records import Record, Role
from lapel.types.references import owners_of, speaker_reference

_CONVERSATIONS = 5
_DECISIONS = 10
_YOU = re.compile(r"\byou(?:rs?)?\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Brief:
    person: Person
    last_met: datetime | None
    """The time of the first of `conversations`, in the wearer's time zone."""
    conversations: list[Record]
    """The latest in which they spoke, newest first: each one's summary, or else a turn."""
    their_commitments: list[Record]
    """The open ones that they are to do, the soonest due first."""
    my_commitments: list[Record]
    """The wearer's open ones that concern them, the soonest due first."""
    overdue: list[str]
    """The ids of those commitments whose day has passed."""
    decisions: list[Record]
    """The latest from conversations with them, newest first."""
    facts: list[Record]
    """The current ones, newest first."""

    def to_json(self) -> dict[str, Any]:
        return {
            "person": self.person.to_json(),
            "last_met": self.last_met and self.last_met.isoformat(),
            "conversations": [each.to_json() for each in self.conversations],
            "their_commitments": [each.to_json() for each in self.their_commitments],
            "my_commitments": [each.to_json() for each in self.my_commitments],
            "overdue": self.overdue,
            "decisions": [each.to_json() for each in self.decisions],
            "facts": [each.to_json() for each in self.facts],
        }


def brief(store: Store, zone: tzinfo, name: str) -> Brief:
    name = checked_text(name, "name", MAX_NAME_LENGTH).strip()
    people = Directory.of(store)
    who = people.find(name)
    if who.could_be:
        raise people.ambiguity(name, who.could_be)
    records = people.records(who)[::-1]
    summaries = [each for each in records if each.event_type is EventType.CONVERSATION]
    conversations = _conversations(store, people, who, summaries)
    shared = {each.conversation for each in conversations}
    decisions = store.select(Selection(event_type=EventType.DECISION))[::-1]
    theirs, mine = _commitments(store, people, who)
    today = store.clock().astimezone(zone).date()
    return Brief(
        person=people.person(who),
        last_met=conversations[0].at.astimezone(zone) if conversations else None,
        conversations=conversations[:_CONVERSATIONS],
        their_commitments=theirs,
        my_commitments=mine,
        overdue=[each.id for each in (*theirs, *mine) if each.due and each.due < today],
        decisions=[each for each in decisions if each.conversation in shared][:_DECISIONS],
        facts=[each for each in records if isinstance(each.fields, Fact) and not each.outdated],
    )


def _conversations(
    store: Store, people: Directory, who: Identity, summaries: list[Record]
) -> list[Record]:
    """Newest first. The last meeting counts even if it was too short or private for a summary."""
    found = {each.conversation: each for each in summaries if not each.outdated}
    since = max((each.at for each in found.values()), default=None)
    for name in (*people.names(who), *people.roles(who)):
        spoken = Selection(event_type=EventType.UTTERANCE, speaker=name, since=since)
        for turn in store.page(spoken, 1).items:
            if people.is_about(who, turn):
                found.setdefault(turn.conversation, turn)
    return sorted(found.values(), key=lambda each: each.at, reverse=True)


def _commitments(
    store: Store, people: Directory, who: Identity
) -> tuple[list[Record], list[Record]]:
    """The open ones that are theirs, and the wearer's that concern them."""
    theirs, mine = list[Record](), list[Record]()
    to_dos = store.select(Selection(event_type=EventType.COMMITMENT, done=False))
    for to_do in sorted(to_dos, key=lambda each: each.due or date.max):
        if any(people.meant(owner, to_do) is who for owner in owners_of(to_do)):
            theirs.append(to_do)
        elif to_do.owner == ME and who in concerned(store, people, to_do):
            mine.append(to_do)
    return theirs, mine


def concerned(store: Store, people: Directory, to_do: Record) -> Iterator[Identity | None]:
    """Those whom the wearer's to-do names, who asked for it, and the "you" of a talk of two."""
    yield from people.referred_to(to_do)
    yield people.meant(speaker_reference(to_do.speaker), to_do)
    if to_do.conversation and any(map(_YOU.search, _stated(store, to_do))):
        speakers = {*speakers_of(store, to_do.conversation)} - {ME}
        others = {people.meant(speaker_reference(each), to_do) for each in speakers}
        if len(others) == 1:
            yield from others


def _stated(store: Store, to_do: Record) -> Iterator[str]:
    for source in to_do.sources:
        if source.role is Role.STATES and (turn := store.get(source.id)):
            yield turn.text[source.start : source.end]
