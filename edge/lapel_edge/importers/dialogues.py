"""`Name: text` transcripts, which have to be told from notes, forms and settings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import groupby

from lapel.types.inputs import CAPTURE_YEARS
from lapel_edge.importers.heading_dates import has_ambiguous_date, has_date, time_in_heading
from lapel_edge.importers.items import (
    ImportedConversation,
    ImportedLine,
    Item,
    Skipped,
    speaker_named,
)
from lapel_edge.importers.labels import is_field, is_name
from lapel_edge.media.capture_time import time_in_name

_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,6})?(?: ?[APap][Mm])?"
_STAMP = rf"(?P<stamp>(?:\d{{4}}-\d\d-\d\d(?:T|,? ))?{_CLOCK}(?:Z|[+-]\d\d:\d\d(?![:\d]))?)"
_TIME = rf"[\[(]?{_STAMP}(?: ?(?:-->|[-–]) ?{_CLOCK})?[\])]?"
_NAME = r"(?P<name>[^\W\d_][^:：\[\]]{0,59}?)"
_WORDS = r"(?::(?: |$|(?=[A-Z]))|：)(?P<text>.*)"
_FORMS = [
    re.compile(form)
    for form in (
        rf"{_TIME}(?: [-–|])? {_NAME}{_WORDS}",
        rf"{_NAME}(?: [-–|])? {_TIME}(?::? |:?$)(?P<text>(?<=[:\])] ).*|$)",
        rf"\[{_NAME}\] {_TIME}(?P<text>)",
        rf"{_NAME}: [\[(]{_STAMP}[\])](?P<text>.*)",
        rf"{_NAME}{_WORDS}",
    )
]
_LONE_TIME = re.compile(_TIME)
_BOLD = re.compile(r"\*\*([^*]{1,100})\*\*")
_STRUCTURE = re.compile(r"[-*#|>`{}] |#{2,} |\d{1,2}[.)] |```|---$")
_MAIL = re.compile(r"^(?:From|To): .*@", re.MULTILINE)
_PERSONAL = re.compile(
    r"[?？!！]|\b(?:I|(?i:me|my|we|our|us|you|your|yes|yeah|ok|okay|hi|hello|thanks|let['’]s))\b"
)
_SENTENCE = re.compile(r"\w[^\w\s]*[.。…][\"'”’)]*$")
_NO_STATEMENT = re.compile(r"(?:An?|To) |\S+ (?:the|an?) |[a-z\d]|[!-~]+(?: \S+)?$")
"""Text that reads as a list's entry, not speech: "A red fruit.", "Mow the lawn.", "200 g."."""
_MOST_SPEAKERS = 6  # in a dialogue in which nobody speaks twice
LONGEST_HEADING = 500  # characters
_LATEST_OFFSET = 5
"""A first stamp from 5:00 on is a time of day, as a recording begins near zero."""
_DAY = 86_400


@dataclass(slots=True)
class Entry:
    name: str | None
    stamp: str | None
    rows: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(self.rows).strip()


def read_dialogue(text: str, zone: tzinfo) -> Iterator[Item] | None:
    """The transcript's items, or None if it does not read as people talking."""
    heading, entries = _entries(text)
    above = "\n".join(heading)
    if len(above) > LONGEST_HEADING or _MAIL.search(above) or not is_talk(entries):
        return None
    start = time_in_heading(heading, zone)
    return iter([*left_out(heading, start), conversation_of(entries, start, zone)])


def left_out(heading: Sequence[str], start: datetime | None) -> list[Item]:
    unread = start is None and has_ambiguous_date(heading)
    return [*[Skipped("heading line")] * len(heading), *[Skipped("ambiguous date")] * unread]


def _entries(text: str) -> tuple[list[str], list[Entry]]:
    """The lines above the first speaker's, and then what each one says."""
    heading: list[str] = []
    entries: list[Entry] = []
    stamp = None
    for written in text.split("\n"):
        line = " ".join(_BOLD.sub(r"\1", written).split())
        if lone := _LONE_TIME.fullmatch(line):
            stamp = lone["stamp"]
        elif (said := _said(line)) and not has_date(said["name"]):
            entries.append(Entry(said["name"], said.groupdict().get("stamp") or stamp))
            entries[-1].rows.append(said["text"].strip())
            stamp = None
        elif line:
            (entries[-1].rows if entries else heading).append(line)
    return heading, entries


def _said(line: str) -> re.Match[str] | None:
    matches = (form.fullmatch(line) for form in _FORMS)
    return next((match for match in matches if match and is_name(match["name"])), None)


def is_talk(entries: Sequence[Entry]) -> bool:
    said = [entry for entry in entries if entry.text]
    more = [row for entry in entries for row in entry.rows[1:]]
    formal = sum(bool(_STRUCTURE.match(row)) or _is_field_row(row) for row in more)
    if len(said) < 2 or 4 * formal > len(said) or len(more) > 8 * len(said):
        return False
    personal = sum(bool(_PERSONAL.search(each.text)) for each in said) / len(said)
    spoken = sum(is_speech(each.text) for each in said) / len(said)
    names = [each.name or "" for each in said]
    order = [name for name, _ in groupby(name.casefold() for name in names)]
    stated = sum(not _NO_STATEMENT.match(each.text) for each in said) / len(said)
    if len(order) > len(set(order)):  # somebody speaks again, after another
        as_keys = all(name.islower() and "speaker" not in name for name in names)
        wordy = 2 * sum(_is_wordy(each.text) for each in said) >= len(said)
        return personal >= 0.25 or (not as_keys and (spoken >= 0.5 or wordy))
    if all(each.stamp for each in said):
        return spoken >= 0.5 and (personal > 0 or len(order) < len(said))
    if spoken < 1 or len(order) > _MOST_SPEAKERS or len(more) > len(said):
        return False
    return personal >= 0.5 or (stated == 1 and not more)


def _is_field_row(row: str) -> bool:
    label, colon, _ = row.partition(":")
    return bool(colon) and len(label.split()) <= 3 and is_field(label)


def is_speech(text: str) -> bool:
    return bool(_PERSONAL.search(text) or _SENTENCE.search(text[-20:]))


def _is_wordy(text: str) -> bool:
    """Whether it has four words or more, as unpunctuated speech does and a setting does not."""
    return sum(word.isalpha() for word in text.split(maxsplit=20)) >= 4


def conversation_of(
    entries: Sequence[Entry], start: datetime | None, zone: tzinfo, *, elapsed: bool = False
) -> ImportedConversation:
    """With `elapsed`, the stamps are known to count from the start."""
    moments = [_moment(each.stamp, zone) for each in entries]
    from_midnight = may_be_elapsed = False
    if first := min(filter(None, moments), default=None):
        start, offsets = (
            first,
            [at.timestamp() - first.timestamp() if at else None for at in moments],
        )
    else:
        stamps = [each.stamp if each.stamp and "-" not in each.stamp else None for each in entries]
        from_midnight = not elapsed and _are_times_of_day([stamp for stamp in stamps if stamp])
        offsets = list(_offsets(stamps, from_midnight))
        short = all(each.count(":") == 1 and each[-1].isdigit() for each in filter(None, stamps))
        may_be_elapsed = from_midnight and short and max(filter(None, offsets)) < _DAY
    lines = [
        ImportedLine(each.text, each.name and speaker_named(each.name), offset)
        for each, offset in zip(entries, offsets, strict=True)
    ]
    key = f"dialogue/{first.timestamp()}/{entries[0].text}" if first else None
    return ImportedConversation(
        lines, key, start, from_midnight=from_midnight, may_be_elapsed=may_be_elapsed, member=""
    )


def _moment(stamp: str | None, zone: tzinfo) -> datetime | None:
    """The time of a stamp that includes a date, or else None."""
    try:
        at = datetime.fromisoformat(stamp or "")
    except ValueError:
        return time_in_name((stamp or "").replace(", ", " "), zone)
    return at.replace(tzinfo=at.tzinfo or zone) if at.year in CAPTURE_YEARS else None


def _are_times_of_day(stamps: Sequence[str]) -> bool:
    leading = [int(stamp.partition(":")[0]) for stamp in stamps]
    if any(stamp[-1] in "Mm" for stamp in stamps):
        return True
    return bool(leading) and leading[0] >= _LATEST_OFFSET and max(leading) < 24


def _offsets(stamps: Sequence[str | None], of_day: bool) -> Iterator[float | None]:
    latest = 0.0
    for stamp in stamps:
        if stamp is None:
            yield None
            continue
        digits = re.split(r"[^\d:.]", stamp.replace(",", "."))[0]
        parts = [float(part) for part in digits.split(":")]
        hours, minutes, seconds = [*parts, 0][:3] if of_day else [0, *parts][-3:]
        if stamp[-1] in "Mm":
            hours = hours % 12 + 12 * (stamp[-2] in "Pp")
        offset = hours * 3600 + minutes * 60 + seconds
        while of_day and offset < latest - _DAY / 2:  # past midnight
            offset += _DAY
        latest = offset
        yield offset
