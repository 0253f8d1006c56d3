"""Answers about what is still to come: to-dos, promises, the agenda, and a brief on a person."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

from lapel.recall.answers.questions import content
from lapel.recall.answers.record.conversations import occasion_name
from lapel.recall.answers.record.diary import Plan, plans_for
from lapel.recall.answers.record.events import event_line, events_in
from lapel.recall.answers.record.meetings import Meetings, meetings, others_in
from lapel.recall.answers.record.periods import Period, day_name, days
from lapel.recall.answers.record.query import Query
from lapel.recall.answers.record.router import Intent
from lapel.recall.answers.record.wording import (
    MOST_WORDS,
    joined,
    listed,
    phrase,
    shortened,
    time_name,
    unquoted,
    yours,
)
from lapel.recall.brief import brief, concerned
from lapel.store import Selection
from lapel.store.people import Identity
from lapel.types.calendar import Event
from lapel.types.display import listed_text
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import EventType
from lapel.types.records import Answer, Record
from lapel.types.references import owners_of

_SOON = timedelta(days=14)
_LONGEST_LINE = 30  # words
_IN_A_BRIEF = 2
_IN_FULL = 6  # events; more are listed without their places and people
_AGENDA_WORDS = 300
_WHEN_MADE = re.compile(
    r"promis\w+|agreed?|commit(?:ted)?|ask(?:ed)?|assign(?:ed)?|offer|volunteer|delegate|sign"
    r"|say|said|tell|told|from|came|given|got|take"
)
_ANY_TASK = re.compile(r"dos?|be|work|follow|take|get|sort|deal|remember|know")


def about_to_dos(query: Query) -> Answer | None:
    slots, period = query.slots, query.period
    is_of_the_finished = slots.says("done") and not slots.says("t", "get", "be")
    if is_of_the_finished or (slots.says("t") and not slots.says("done")):
        return None
    if slots.says("when", "where", "much") and query.intent is not Intent.AGENDA:
        return None
    if period is None:
        is_due = query.intent is Intent.AGENDA and not slots.says("overdue")
    else:
        is_of_making = slots.occasion or any(map(_WHEN_MADE.fullmatch, slots.words))
        is_ahead = period.since is None or period.since > query.now
        is_due = query.intent is Intent.AGENDA or is_ahead or not is_of_making
    if not is_due:
        return _made(query)
    period = period or days(query.now.date(), query.now.date() + _SOON, query.now)
    if query.intent in (Intent.AGENDA, Intent.MINE) and not query.people:
        return _agenda(query, period)
    if query.intent is Intent.AGENDA:
        return None  # "What is Ana doing tomorrow?"
    due = [each for each in _open(query, query.within) if each.due and period.has_day(each.due)]
    return _to_dos(query, due, f"due {period.name}", slots.label)


def _made(query: Query) -> Answer | None:
    """The to-dos that were taken on in the query's conversation or period, if it has one."""
    slots, period = query.slots, query.period
    found = _open(query, query.during(period))
    if slots.says("overdue", "late", "behind"):
        found = [each for each in found if each.due and each.due < query.now.date()]
        return _to_dos(query, found, "past their day", slots.label)
    if not slots.occasion:
        answer = _to_dos(query, found, f"noted {period.name}" if period else "")
        is_empty = answer and not answer.found and query.intent is Intent.MINE and query.people
        return (_made_in_their_company(query, found) if is_empty else None) or answer
    # In "my to-dos from the call with Ana", she tells which call, and not which to-dos.
    return _made_in(query, found, meetings(replace(query, slots=replace(slots, topic=()))))


def _made_in_their_company(query: Query, found: Sequence[Record]) -> Answer | None:
    """What the wearer took on when the two were alone, though it names nobody."""
    mine = {each.conversation for each in found if each.owner == ME}
    met = meetings(query)
    alone = [each for each in met.found if each.id in mine and len(others_in(each)) == 1]
    return _made_in(query, found, replace(met, found=alone))


def _made_in(query: Query, found: Sequence[Record], met: Meetings) -> Answer | None:
    if not met.found:
        return None
    ids = {each.id for each in met.found}
    where = f"from {occasion_name(query, met.found).split(' ', 1)[1]}"
    found = [each for each in found if each.conversation in ids]
    return _to_dos(query, found, where, evidence=met.evidence(query))


def _to_dos(
    query: Query,
    found: Sequence[Record],
    scope: str,
    label: Sequence[str] = (),
    evidence: Sequence[Record] = (),
) -> Answer | None:
    words = (*label, *_subject(query))
    chosen = [e for e in found if _has(e, words) and _is_asked_for(query, e, bool(evidence))]
    heading = phrase(_whose(query, bool(evidence)), scope)
    if not chosen:
        return (
            None
            if words
            else query.answer(f"{heading}: none that I know of.", evidence, found=False)
        )
    today = query.now.date()
    chosen.sort(key=lambda e: (e.due if e.due and e.due >= today else date.max, query.now - e.at))
    has_one_owner = query.intent is Intent.MINE or (
        query.intent is Intent.THEIRS and len(query.people) == 1
    )
    lines = [_line(query, each, with_owner=not has_one_owner) for each in chosen]
    text, shown = listed(heading, lines)
    unshown = [each for each in chosen[shown:] if each.private]
    return query.answer(text, [*chosen[:shown], *unshown[:1], *evidence])


def _open(query: Query, selection: Selection) -> list[Record]:
    return query.store.select(replace(selection, event_type=EventType.COMMITMENT, done=False))


def _subject(query: Query) -> tuple[str, ...]:
    """The words that a to-do must have: its topic, and the verb of "What do I need to check?"."""
    slots = query.slots
    verbs = (word for before, word in pairwise(slots.words) if before == "to" and word.isalpha())
    named = {said.casefold() for said in query.people.values()}
    telling = (e for e in verbs if content(e) and not _ANY_TASK.fullmatch(e) and e not in named)
    return *slots.topic, *slots.rest, *telling


def _has(record: Record, words: Sequence[str]) -> bool:
    return not words or content(" ".join(words)) <= content(record.text)


def _is_asked_for(query: Query, to_do: Record, is_of_a_meeting: bool) -> bool:
    people, is_mine = query.people.keys(), to_do.owner == ME
    if query.intent is Intent.THEIRS:
        return bool(people & _owners(query, to_do)) if people else not is_mine
    if query.intent is Intent.MINE and not is_mine:
        return False
    if is_of_a_meeting or not people:
        return True
    involved = concerned(query.store, query.directory, to_do) if is_mine else _owners(query, to_do)
    return bool(people & set(involved))


def _owners(query: Query, to_do: Record) -> set[Identity | None]:
    return {query.directory.meant(each, to_do) for each in owners_of(to_do)}


def _whose(query: Query, is_of_a_meeting: bool) -> str:
    names = joined(map(yours, query.people.values()))
    if query.intent is Intent.THEIRS:
        return f"Open to-dos of {names or 'other people'}"
    names = "" if is_of_a_meeting else names
    if query.intent is Intent.MINE:
        return phrase("Your open to-dos", names and f"for {names}")
    return phrase("Open to-dos", names and f"between you and {names}")


def _line(query: Query, to_do: Record, *, with_owner: bool) -> str:
    owner = {ME: "You", UNKNOWN: "Someone"}.get(to_do.owner, to_do.owner)
    line = phrase(f"{owner}:" * with_owner, _worded(to_do, dated=bool(to_do.due)))
    if to_do.due is None:
        return line
    is_late = to_do.due < query.now.date()
    guess = ", a guess" * to_do.due_guessed
    return f"{line} ({'was ' * is_late}due {day_name(to_do.due, query.now)}{guess})"


def _worded(record: Record, *, dated: bool) -> str:
    return shortened(listed_text(record, dated=dated), _LONGEST_LINE).rstrip(".")


def _agenda(query: Query, period: Period) -> Answer | None:
    """Plans and to-dos have a day and no hour, so a part of a day gets the whole of it."""
    now, words = query.now, (*query.slots.label, *_subject(query))
    asked, events = period, [e for e in _events(query, period) if _has(e.record, words)]
    if period.since and period.until and period.until - period.since < timedelta(hours=20):
        period = days(period.since.date(), period.since.date(), now)
    mine = (each for each in _open(query, query.within) if each.owner == ME)
    due = [each for each in mine if each.due and period.has_day(each.due)]
    stated = {each.sources[0].id for each in due if each.sources}
    items = [Plan(each.due, each.due, each) for each in due if each.due]
    items += [e for e in plans_for(query, period) if not stated & {s.id for s in e.record.sources}]
    items = [each for each in items if _has(each.record, words)]
    items.sort(key=lambda each: (each.last < now.date(), each.first))
    has_other_events = asked != period and _events(query, period) != events
    name = asked.name if has_other_events else period.name
    if not (items or events):
        nothing = f"I know of nothing that is planned or due {name}."
        return None if words else query.answer(nothing, [], found=False)
    lines = _event_lines(events, period, now)
    for first, last, record in items:
        when = days(first, last, now).name
        prefix = "" if when == period.name else f"{when.split(' ', 1)[1]}:"
        lines.append(phrase(prefix, _worded(record, dated=True)))
    text, _ = listed(f"Planned or due {name}", lines, room=_AGENDA_WORDS if events else MOST_WORDS)
    return query.answer(text, [*(each.record for each in events), *(each.record for each in items)])


def _events(query: Query, period: Period) -> list[Event]:
    """None are listed for a question about to-dos or deadlines."""
    if query.intent is not Intent.AGENDA or query.slots.says("due", "deadlines", "deadline"):
        return []
    return events_in(query.store, period, query.now, query.within)


def _event_lines(events: Sequence[Event], period: Period, now: datetime) -> list[str]:
    day = period.since.date() if period.since and period.name.startswith("on ") else None
    return [event_line(each, now, day=day, brief=len(events) > _IN_FULL) for each in events]


def briefing(query: Query) -> Answer | None:
    """`brief` takes no filter, so there is none for a part of the memory."""
    slots, is_whole = query.slots, replace(query.within, private=True) == Selection()
    if len(query.people) != 1 or slots.rest or slots.topic or slots.label or not is_whole:
        return None
    ((who, said),) = query.people.items()
    known = brief(query.store, query.now.tzinfo or UTC, query.directory.id_of(who))
    entries = [(_last_met(query, each), each) for each in known.conversations[:1]]
    for to_dos in (known.my_commitments, known.their_commitments):
        entries += [(_line(query, each, with_owner=True), each) for each in to_dos[:_IN_A_BRIEF]]
    entries += [(f"Decided: {_worded(each, dated=False)}", each) for each in known.decisions[:1]]
    entries += [(_worded(each, dated=False), each) for each in known.facts[: 2 * _IN_A_BRIEF]]
    if not entries:
        return None
    text, shown = listed(f"Before you meet {yours(said)}", [line for line, _ in entries])
    return query.answer(text, [record for _, record in entries[:shown]])


def _last_met(query: Query, record: Record) -> str:
    gist = phrase(
        record.title and f"{record.title.rstrip('.')}.", shortened(unquoted(record.text), 35)
    )
    return f"You last talked on {time_name(record.at, query.now)}: {gist}"
