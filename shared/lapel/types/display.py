"""Stored text as people read it. Programs get it as it is stored."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from enum import StrEnum

from lapel.text.dates import SPELLED_OUT, Prefer, find_dates, spelled_range
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN, readable_voices
from lapel.types.kinds import Kind
from lapel.types.records import Record

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_RAW_RANGE = re.compile(r"\((\d{4}-\d\d-\d\d) to (\d{4}-\d\d-\d\d)\)")
_BEFORE_A_DATE = re.compile(r"\s*\b(?:on|by|for)?\s*$", re.IGNORECASE)
_REMINDER = re.compile(r"^(?:please )?(?:remind me|remember|don't forget) to ", re.IGNORECASE)
_PART_OF_DAY = re.compile(r" (?:morning|afternoon|evening|night)\b", re.IGNORECASE)
_NEEDS_ITS_DAY = re.compile(r"\b(?:for|before|until|till|to|of|from|the) $")
"""As in "Book the table for tomorrow", which would lose its meaning with its day."""
SPEAKER_NAMES = {ME: "You", UNKNOWN: "Someone", ASSISTANT: "Assistant"}


class Due(StrEnum):
    """The headings of a to-do list, in their order."""

    OVERDUE = "Overdue"
    TODAY = "Today"
    LATER = "Coming up"
    UNDATED = "No date"
    DONE = "Done"

    @classmethod
    def of(cls, to_do: Record, today: date) -> "Due":
        if to_do.done or not to_do.due:
            return cls.DONE if to_do.done else cls.UNDATED
        return cls.OVERDUE if to_do.due < today else cls.TODAY if to_do.due == today else cls.LATER


def readable(text: str) -> str:
    """Text that Lapel wrote, without speaker ids, or the date ranges of the first release."""
    return _RAW_RANGE.sub(_spelled, readable_voices(text))


def without_controls(text: str) -> str:
    """Remembered text comes from strangers and signs too, and must not steer a terminal."""
    return _CONTROL.sub("", text)


def shown(record: Record, text: str | None = None) -> str:
    """Its text, or an earlier one. What was said, seen or read stays word for word."""
    text = record.text if text is None else text
    return readable(text) if record.sources and record.kind is not Kind.RESOURCE else text


def who(speaker: str) -> str:
    return SPEAKER_NAMES.get(speaker) or readable_voices(speaker)


def listed_text(record: Record, *, dated: bool) -> str:
    """If `dated`, the list gives its day, and a "tomorrow" of days ago would mislead."""
    text = _REMINDER.sub("", SPELLED_OUT.sub("", record.text) if dated else record.text)
    dates = find_dates(text, record.at) if dated else []
    if len(dates) == 1 and not text[dates[0].end :].startswith(("'", "’")):
        before = _BEFORE_A_DATE.sub("", text[: dates[0].start]).rstrip()
        text = (before + text[dates[0].end :]).strip(" ,")
    return text[:1].upper() + text[1:]


def task(to_do: Record) -> str:
    """A to-do's words, for a list that shows its due date beside them."""
    text = SPELLED_OUT.sub("", to_do.text)
    dates = find_dates(text, to_do.at, Prefer.FUTURE)
    is_the_due_date = len(dates) == 1 and dates[0].first == dates[0].last == to_do.due
    if is_the_due_date and (
        _NEEDS_ITS_DAY.search(text, 0, (day := dates[0]).start) or _PART_OF_DAY.match(text, day.end)
    ):
        named = f"{text[: day.start]}{day.last:%a} {day.last.day} {day.last:%b}{text[day.end :]}"
        to_do, is_the_due_date = replace(to_do, text=named if day.relative else text), False
    return readable(listed_text(to_do, dated=is_the_due_date)).rstrip(".") or shown(to_do)


def near_day(day: date, today: date) -> str:
    """ "yesterday", "today", "tomorrow", or else the date, with its year only if that is far."""
    if word := {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((day - today).days):
        return word
    is_near = day.year == today.year or abs((day - today).days) < 60
    return f"{day:%a} {day.day} {day:%b}" if is_near else f"{day.day} {day:%b %Y}"


def due_label(to_do: Record, today: date) -> str:
    """As in "was due yesterday" or "due Fri 20 Mar, a guess". Empty without a date."""
    if not to_do.due:
        return ""
    was = "was " if to_do.done or to_do.due < today else ""
    return f"{was}due {near_day(to_do.due, today)}{', a guess' * to_do.due_guessed}"


def _spelled(match: re.Match[str]) -> str:
    with suppress(ValueError):
        return f"({spelled_range(*map(date.fromisoformat, match.groups()))})"
    return match[0]
