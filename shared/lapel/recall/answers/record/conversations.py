"""Answers about conversations: who, when, whether, how many, how long, and what came of them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from lapel.reasoning.talk.summary import to_do_sentence
from lapel.recall.answers.questions import content
from lapel.recall.answers.record import wording
from lapel.recall.answers.record.diary import told_of
from lapel.recall.answers.record.meetings import (
    Meetings,
    attended_by,
    in_period,
    is_named,
    is_note,
    likely_of,
    meetings,
    others_in,
)
from lapel.recall.answers.record.periods import day_name
from lapel.recall.answers.record.query import Query
from lapel.recall.answers.record.router import Intent
from lapel.recall.answers.record.wording import counted, joined, listed, phrase, time_name
from lapel.store.conversations import Outline, longest_turns, outlines, records_in
from lapel.types.calendar import Event
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Answer, Author, Record
from lapel.types.references import speaker_reference

_MOST_LISTED = 12
_MOST_RETOLD = 3
_MOST_NAMES = 5
_MOST_PEOPLE = 30
_QUOTED_TURNS = 3
_LEAST_GIST = 12  # words
_A_SEASON = timedelta(days=32)
_WITHIN_ONE = re.compile(r"(?:spoke|talked) (?:the )?(?:most|first|last) (?:in|at|during)\b")
_AHEAD = ("will", "ll", "next", "should", "shall")
_PRESENT = ("is", "am", "are", "do", "does")


def about_conversations(query: Query) -> Answer | None:
    if not _is_understood(query):
        return None
    if query.intent is Intent.DAY and not (query.people or query.slots.label):
        return _day(query)
    met = meetings(query)
    return _ANSWERS[query.intent](query, met) if met.found else _none_found(query)


def _is_understood(query: Query) -> bool:
    slots, period = query.slots, query.period
    is_bounded = period and period.name.startswith(("before", "after"))
    if slots.rest or slots.says("t", *_AHEAD) or (slots.says("before", "after") and not is_bounded):
        return False
    if (period and period.since and period.since > query.now) or _asks_for_more(query):
        return False
    is_narrowed = period or query.people or slots.label or slots.topic or slots.occasion
    return bool(is_narrowed or slots.place is not None or slots.says("most"))


def _asks_for_more(query: Query) -> bool:
    """Whether it asks what the times, speakers and summaries of conversations do not tell."""
    slots, intent = query.slots, query.intent
    is_of_presence = intent is Intent.WHETHER and len(query.people) == 1
    if query.people and not (slots.is_first_person or slots.occasion or is_of_presence):
        return True  # "Who did Ana meet?"
    if intent in (Intent.ABOUT, Intent.DAY, Intent.DECIDED):
        return bool(slots.topic) or (intent is Intent.DECIDED and slots.says("about"))
    if intent is Intent.WHEN:
        is_how_they_met = slots.place == 0 and slots.says("meet", "met") and not query.period
        if is_how_they_met or (slots.says(*_PRESENT) and slots.place is None):
            return True
    return slots.says("where") or bool(slots.occasion and _WITHIN_ONE.search(" ".join(slots.words)))


def _none_found(query: Query) -> Answer | None:
    """None if a note may tell of a meeting that was not recorded, or the words found nothing."""
    slots, period = query.slots, query.period
    if query.intent is Intent.WHETHER and query.people and (denial := _not_there(query)):
        return denial
    if slots.label or slots.topic or period is None or told_of(query, period):
        return None
    if query.intent is Intent.ABOUT and not (query.people or slots.occasion):
        return _day(query)
    if not all(_has_spoken(query)):
        return None
    text = phrase("I have no record of a conversation", _with_whom(query), period.name)
    return query.answer(f"{text}.", [], found=False)


def _has_spoken(query: Query) -> list[bool]:
    """For each of its people, whether their voice is known at all."""
    everything = outlines(query.store, query.within) if query.people else []
    return [any(attended_by(query, who, everything)) for who in query.people]


def _not_there(query: Query) -> Answer | None:
    """A "no" needs conversations in which every voice has a name."""
    met = meetings(query, with_people=False)
    voices = {speaker for each in met.found for speaker in others_in(each)}
    if not (voices and all(map(speaker_reference, voices)) and all(_has_spoken(query))):
        return None
    if query.period is None and not query.slots.occasion:
        return None
    if query.slots.topic or (query.period and told_of(query, query.period)):
        return None
    return query.answer(f"No, not in what I recorded. {_people(query, met)}", met.evidence(query))


# Who, when and how much.


def _who(query: Query, met: Meetings) -> Answer:
    times = Counter(name for each in met.found for name in others_in(each) if is_named(name))
    if query.slots.says("most") and query.slots.place is None and times:
        ranks = (f"{name} ({counted(n, 'conversation')})" for name, n in times.most_common(3))
        text = phrase("You talked most often", _scope(query), "to", joined(ranks)) + "."
    else:
        text = _people(query, met)
    if (event := _with_unheard_people(query, met)) is not None:
        text += f" It was likely “{event.title}”, with {_names(event.people)}."
        return query.answer(text, [event.record, *met.evidence(query)])
    return query.answer(text, met.evidence(query), found=bool(times))


def _with_unheard_people(query: Query, met: Meetings) -> Event | None:
    """The event behind a single conversation, if it may tell who an unnamed voice was."""
    if len(met.found) != 1 or all(map(speaker_reference, others_in(met.found[0]) or [UNKNOWN])):
        return None
    event = likely_of(query, met.found[0])
    return event if event and event.people else None


def _people(query: Query, met: Meetings) -> str:
    speakers = list(dict.fromkeys(name for each in met.found for name in others_in(each)))
    if len(met.found) == 1:
        when = f"on {time_name(met.found[0].start, query.now)}"
    else:
        when = phrase(_scope(query), f"in {counted(len(met.found), 'conversation')}")
    if not speakers:
        return f"I heard only you {when}."
    names = _names(speakers, _MOST_PEOPLE)
    if query.slots.says("many") and all(map(is_named, speakers)):
        noun = "people" if speakers[1:] else "person"
        return f"You talked to {len(speakers)} {noun} {when}: {names}."
    return f"You talked to {names} {when}."


def _when(query: Query, met: Meetings) -> Answer:
    if len(met.found) > 1:
        return _count(query, met)
    (only,) = met.found
    when = f"{time_name(only.start, query.now)}, {wording.days_ago(only.start, query.now)}"
    text = f"On {when}, {_company(only)}."
    if query.slots.says("end"):
        text += f" It ended at {only.end.astimezone(query.now.tzinfo):%H:%M}."
    return query.answer(text, met.evidence(query))


def _whether(query: Query, met: Meetings) -> Answer:
    when = _when(query, met)
    return replace(when, text=f"Yes. {when.text}")


def _count(query: Query, met: Meetings) -> Answer:
    heading = phrase(counted(len(met.found), "conversation"), _with_whom(query), _scope(query))
    lines = [_entry(query, each) for each in met.found[::-1][:_MOST_LISTED]]
    return query.answer(listed(heading, lines, len(met.found))[0], met.evidence(query))


def _length(query: Query, met: Meetings) -> Answer | None:
    length = wording.length_name(sum((each.end - each.start for each in met.found), timedelta()))
    if not length:
        return None  # as when a transcript came without times
    if len(met.found) == 1:
        which = f"on {_headline(query, met.found[0])}"
    else:
        which = phrase(f"in {len(met.found)} conversations", _with_whom(query), _scope(query))
    return query.answer(f"About {length}, {which}.", met.evidence(query))


# What was talked about.


def _about(query: Query, met: Meetings) -> Answer:
    if len(met.found) == 1:
        return _in_full(query, met)
    shown = met.found[-_MOST_LISTED:] if query.period else met.found[::-1][:_MOST_RETOLD]
    heading = phrase(counted(len(met.found), "conversation"), _with_whom(query), _scope(query))
    lines, records = _retold(query, shown, wording.MOST_WORDS - len(heading.split()))
    text, _ = listed(heading, lines, len(met.found))
    return query.answer(text, [*records, *met.evidence(query)])


def _in_full(query: Query, met: Meetings) -> Answer:
    """One conversation's summary, and then as much as fits of what else was filed from it."""
    (only,) = met.found
    title, gist, cited = _contents(query, only)
    text = wording.shortened(phrase(f"{_headline(query, only)}:", title, gist), wording.MOST_WORDS)
    for record in _filed_from(query, only):
        said = to_do_sentence(record.text, record.owner) if record.owner else record.text
        said = f"{said.rstrip('.')}."
        is_new = not content(record.text) <= content(text)
        if is_new and len(f"{text} {said}".split()) <= wording.MOST_WORDS:
            text = f"{text} {said}"
            cited.append(record)
    return query.answer(text, [*cited, *met.evidence(query)])


def _filed_from(query: Query, outline: Outline) -> Iterator[Record]:
    """Its decisions, to-dos and facts, if it has a summary for them to follow."""
    within = query.within
    parts = [replace(within, event_type=e) for e in (EventType.DECISION, EventType.COMMITMENT)]
    if within.kinds is None or Kind.SEMANTIC in within.kinds:
        parts.append(replace(within, kinds=(Kind.SEMANTIC,)))
    for part in parts if outline.is_summarised else ():
        yield from records_in(query.store, [outline.id], part)


def _day(query: Query) -> Answer | None:
    if (period := query.period) is None:
        return None
    found = in_period(query)
    met = Meetings([each for each in found if not is_note(each)], {})
    notes = query.rows([each.number for each in found if is_note(each)][-_MOST_LISTED:])
    noted = {each.conversation for each in notes}
    notes += [each for each in told_of(query, period) if each.conversation not in noted]
    if query.slots.occasion and met.found:
        notes = []
    if not (met.found or notes):
        if (period.until or query.now) - (period.since or query.now) > _A_SEASON:
            return None  # "last summer" may have been told of at any time since
        return query.answer(f"I have no conversation or note {period.name}.", [], found=False)
    counts = (len(met.found), "conversation"), (len(notes), "note")
    heading = phrase(joined(counted(*each) for each in counts if each[0]), period.name)
    longest = 20 if met.found else max(20, wording.MOST_WORDS // (len(notes) + 1))
    told = [f"Note: {wording.shortened(each.text, longest)}" for each in notes]
    for_notes = min(sum(len(each.split()) + 1 for each in told), wording.MOST_WORDS // 3)
    room = wording.MOST_WORDS - len(heading.split()) - for_notes
    lines, records = _retold(query, met.found[-_MOST_LISTED:], room)
    text, _ = listed(heading, [*lines, *told], len(met.found) + len(notes))
    return query.answer(text, [*records, *notes, *met.evidence(query)])


def _retold(query: Query, shown: Sequence[Outline], room: int) -> tuple[list[str], list[Record]]:
    """A line for each, with as much of its summary as an equal share of the words allows."""
    lines, records = list[str](), list[Record]()
    for outline in shown:
        headline = _entry(query, outline)
        title, gist, cited = _contents(query, outline)
        spare = room // len(shown) - len(f"- {headline} {title}".split())
        if spare >= _LEAST_GIST or not title:
            title = phrase(title, wording.shortened(gist, max(spare, _LEAST_GIST)))
        lines.append(f"{headline}: {title}")
        records += cited
    return lines, records


def _contents(query: Query, outline: Outline) -> tuple[str, str, list[Record]]:
    """Its title and its summary, or else its longest turns, and the records that they are from."""
    for summary in query.rows([outline.number]) if outline.is_summarised else ():
        title = "" if summary.title.rstrip("…") in summary.text else summary.title
        title, cited = title and f"{title.rstrip('.')}.", [summary]
        if summary.author is not Author.USER and (event := likely_of(query, outline)):
            people = f", with {_names(event.people)}" if event.people else ""
            title, cited = f"Likely “{event.title}”{people}.", [summary, event.record]
        return title, wording.unquoted(summary.text), cited
    turns = longest_turns(query.store, outline.id, query.within, _QUOTED_TURNS)
    said = (f"{'You' if e.speaker == ME else _names([e.speaker])}: “{e.text}”" for e in turns)
    return "", " ".join(said), turns


def _decided(query: Query, met: Meetings) -> Answer:
    recent = met.found[-_MOST_LISTED:]
    of_decisions = replace(query.within, event_type=EventType.DECISION)
    decisions = records_in(query.store, (each.id for each in recent), of_decisions)
    where = occasion_name(query, recent)
    if not decisions:
        return query.answer(f"I noted no decision {where}.", met.evidence(query), found=False)
    # What was settled last often overrules what came before, so it is the last to be cut.
    _, fitting = listed(f"Decided {where}", [each.text for each in decisions[::-1]])
    shown = decisions[-fitting:]
    text, _ = listed(f"Decided {where}", [each.text for each in shown], len(decisions))
    return query.answer(text, [*shown, *met.evidence(query, recent)])


# Words for conversations.


def occasion_name(query: Query, found: Sequence[Outline]) -> str:
    """As in "on Monday 2 March at 10:00, with Ana"."""
    if len(found) == 1:
        return f"on {_headline(query, found[0])}"
    since = query.period.name if query.period else f"since {time_name(found[0].start, query.now)}"
    return phrase(f"in {len(found)} conversations", _with_whom(query), since)


def _headline(query: Query, outline: Outline) -> str:
    return f"{time_name(outline.start, query.now)}, {_company(outline)}"


def _entry(query: Query, outline: Outline) -> str:
    """Its headline in a list, less the day if the list's heading names that."""
    day = day_name(outline.start.astimezone(query.now.tzinfo).date(), query.now)
    is_named_above = query.period is not None and query.period.name.startswith(f"on {day}")
    return _headline(query, outline).removeprefix(f"{day} at " if is_named_above else "")


def _company(outline: Outline) -> str:
    others = others_in(outline)
    return f"with {_names(others)}" if others else "with nobody else heard"


def _names(speakers: Sequence[str], most: int = _MOST_NAMES) -> str:
    named = [each for each in speakers if is_named(each)]
    more = [counted(len(named) - most, "other")] if named[most:] else []
    unnamed = ["someone unnamed"] if len(named) < len(speakers) else []
    return joined([*named[:most], *more, *unnamed])


def _with_whom(query: Query) -> str:
    return f"with {joined(map(wording.yours, query.people.values()))}" if query.people else ""


def _scope(query: Query) -> str:
    words = " ".join((*query.slots.label, *query.slots.topic))
    return phrase(
        words and f"with a mention of “{words}”", query.period.name if query.period else ""
    )


_ANSWERS: dict[Intent, Callable[[Query, Meetings], Answer | None]] = {
    Intent.WHO: _who,
    Intent.WHEN: _when,
    Intent.WHETHER: _whether,
    Intent.COUNT: _count,
    Intent.LENGTH: _length,
    Intent.DECIDED: _decided,
    Intent.DAY: _about,
    Intent.ABOUT: _about,
}
