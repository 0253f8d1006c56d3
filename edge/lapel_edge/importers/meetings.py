"""The transcripts that Teams, Otter, Google Meet and Plaud write, as text or in a DOCX.

Their layouts say where a turn begins, so any name and any words are taken as they stand.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time, tzinfo
from itertools import pairwise

from lapel.text.word_lists import word_lists
from lapel_edge.importers.dialogues import (
    LONGEST_HEADING,
    Entry,
    conversation_of,
    is_speech,
    is_talk,
    left_out,
)
from lapel_edge.importers.heading_dates import has_date, time_in_heading
from lapel_edge.importers.items import Item, is_numbered
from lapel_edge.importers.labels import is_field, is_name
from lapel_edge.media.capture_time import time_in_name

_TRANSCRIPT = "|".join(word_lists(__file__, "labels")["transcript"].split())
_STAMP = r"(?P<stamp>\d{1,3}:[0-5]\d(?::[0-5]\d)?)"
_LONG_STAMP = r"(?P<stamp>\d\d:[0-5]\d:[0-5]\d)"
_NAME = r"(?P<name>[^\s:：][^:：]{0,79}?)"
_MARKDOWN = re.compile(r"^#{1,6} |\*\*|\\(?=[-_.!#+()\[\]])| \{#[\d:]{1,9}\}")

_NAME_THEN_STAMP = re.compile(rf"(?:{_NAME}(?P<gap>\s{{1,9}}))?{_STAMP}")
_TEAMS_RUN_ON = re.compile(rf"{_NAME} {{3}}{_STAMP} ?(?P<text>[^\d\s:].*)")
_STAMP_THEN_NAME = re.compile(rf"\[?{_LONG_STAMP}(?: ?[-–] ?[\d:]{{8}})?\]?(?:\s{{1,9}}{_NAME})?")
_CUE = re.compile(r"(?P<stamp>\d\d?:\d\d?:\d\d?\.\d{1,3}) --> \d\d?:\d\d?:\d\d?\.\d{1,3}")
_NAME_AND_WORDS = re.compile(rf"{_NAME}(?:: |:$|：)(?P<text>.*)")

_TEAMS_TITLE = re.compile(r"-(?P<stamp>\d{8}_\d{6})(?P<utc>UTC)?-")
_TEAMS_LENGTH = re.compile(r"\d+h \d+m(?: \d+s)?|\d+m \d+s")
_TEAMS_EVENT = re.compile(
    r".{1,80} (?:(?:started|stopped) transcription|(?:joined|left) the meeting)"
)
_OTTER_FOOTER = re.compile(r"Transcribed by \[?(?:https?://)?otter\.ai\S*", re.IGNORECASE)
_MEET_TITLE = re.compile(rf"[-–—] ?(?:{_TRANSCRIPT})\w*$", re.IGNORECASE)
_MEET_END = re.compile(r"[^:：]{0,60}(?<![\d:])\d\d:\d\d:\d\d[^:：]{0,40}")
_MEET_NOTICE = re.compile(r"[*_]?This editable transcript was computer generated")
_ABOUT_TRANSCRIPT = re.compile(_TRANSCRIPT, re.IGNORECASE)
_ENDS_A_SENTENCE = tuple(".?!…。？！,")
_LONGEST_LABEL = 120  # characters, in a line that is not speech
_MOST_WORDS = 7  # in a display name
_LEAST_OFFSET = 25 * 60  # seconds; a smaller difference is no time zone's

Header = Callable[[str], Entry | None]
"""Gives the turn that a line begins."""


@dataclass(slots=True)
class _Meeting:
    heading: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    notes: str = ""
    """What Gemini wrote above the transcript."""


def read_meeting(text: str, zone: tzinfo) -> Iterator[Item] | None:
    """The transcript's items, or None if it has none of these layouts."""
    lines = [line for row in text.split("\n") if (line := _MARKDOWN.sub("", row).strip())]
    for layout in (_teams, _teams_cues, _meet, _otter, _plaud, _names_alone):
        meeting = layout(lines) if lines else None
        if meeting and any(each.text for each in meeting.entries) and _is_heading(meeting.heading):
            start = _start(meeting.heading, zone)
            talk = conversation_of(meeting.entries, start, zone, elapsed=True)
            return iter([*left_out(meeting.heading, start), replace(talk, summary=meeting.notes)])
    return None


def _split(lines: Sequence[str], header: Header) -> _Meeting:
    meeting = _Meeting()
    for line in lines:
        if entry := header(line):
            meeting.entries.append(entry)
        else:
            (meeting.entries[-1].rows if meeting.entries else meeting.heading).append(line)
    return meeting


def _is_heading(lines: Sequence[str]) -> bool:
    """Whether little is lost by leaving it out. Lists of attendees or keywords may be long."""
    prose = (line for line in lines if 5 * line.count(",") < len(line.split()))
    return sum(map(len, prose)) <= LONGEST_HEADING


def _start(heading: Sequence[str], zone: tzinfo) -> datetime | None:
    """Teams stamps its title by the organiser's clock, and writes the date under it in UTC."""
    title = next(filter(None, map(_TEAMS_TITLE.search, heading)), None)
    stamped = title and time_in_name(title["stamp"], zone)
    if not (title and stamped):
        return time_in_heading(heading, zone)
    start = time_in_heading([line for line in heading if line != title.string], zone)
    if start is None or start.time() == time():
        start = stamped
    in_utc = title["utc"] or (
        start.tzinfo is zone and abs(start - stamped).total_seconds() > _LEAST_OFFSET
    )
    return start.replace(tzinfo=UTC) if in_utc else start


def _by_name_and_stamp(lines: Sequence[str]) -> _Meeting:
    """At each `Ana Silva  0:04`. Copying may leave one space, which speech has too: "At 5:30"."""
    gaps = {match["gap"] for match in map(_NAME_THEN_STAMP.fullmatch, lines) if match}
    is_copied = gaps <= {" ", None}

    def header(line: str) -> Entry | None:
        if run_on := _TEAMS_RUN_ON.fullmatch(line):
            return Entry(run_on["name"], run_on["stamp"], [run_on["text"]])
        match = _NAME_THEN_STAMP.fullmatch(line)
        if not match or (match["gap"] == " " and not (is_copied and is_name(match["name"]))):
            return None
        return None if has_date(match["name"] or "") else Entry(match["name"], match["stamp"])

    return _split(lines, header)


def _teams(lines: Sequence[str]) -> _Meeting | None:
    edges = [*lines[:8], lines[-1]]
    is_marked = any(_TEAMS_TITLE.search(line) or _TEAMS_EVENT.fullmatch(line) for line in edges)
    is_marked = is_marked or any(map(_TEAMS_LENGTH.fullmatch, lines[:4]))
    if not is_marked and not any(map(_is_notice, edges)):
        return None
    meeting = _by_name_and_stamp(lines)
    names = {each.name for each in meeting.entries if each.name}
    if not names or not (is_marked or any(_is_event(line, names) for line in edges)):
        return None
    for entry in meeting.entries:
        entry.rows[1:] = [row for row in entry.rows[1:] if not _is_event(row, names)]
    if len(last := meeting.entries[-1].rows) > 1 and _is_notice(last[-1]):
        last.pop()  # whoever stopped it need not have spoken
    return meeting


def _is_notice(line: str) -> bool:
    """Whether it reads as "Ana started transcription", in some language."""
    is_short = len(line) <= _LONGEST_LABEL and not line.endswith(_ENDS_A_SENTENCE)
    return is_short and " " in line and bool(_ABOUT_TRANSCRIPT.search(line))


def _is_event(line: str, names: set[str]) -> bool:
    is_notice = _is_notice(line.removesuffix("しました。")) and any(name in line for name in names)
    return is_notice or bool(_TEAMS_EVENT.fullmatch(line))


def _teams_cues(lines: Sequence[str]) -> _Meeting | None:
    """Teams' older layout: a cue's times, the speaker and the words, each on its own line."""
    if not _CUE.fullmatch(lines[0]):
        return None
    meeting = _split(lines, lambda line: (m := _CUE.fullmatch(line)) and Entry(None, m["stamp"]))
    named = [each for each in meeting.entries if len(each.rows) > 1]
    for entry in named:
        entry.name = entry.rows.pop(0)
    names = [each.name or "" for each in named]
    mostly = 2 * sum(map(_is_label, names)) > len(meeting.entries)
    return meeting if mostly and len(set(names)) < len(names) else None


def _meet(lines: Sequence[str]) -> _Meeting | None:
    ends = [n for n in range(max(len(lines) - 3, 1), len(lines)) if _is_meets_end(lines[n])]
    ends += [len(lines)] if _MEET_NOTICE.match(lines[-1]) else []
    titles = [n for n, line in enumerate(lines) if _is_meets_title(line)]
    if not ends and not titles:
        return None
    top = titles[0] + 1 if titles else 0
    body = [line for line in lines[top : min(ends, default=None)] if not _MEET_NOTICE.match(line)]
    meeting = _split(body, _meet_line)
    meeting.heading[:0] = lines[:top]
    if top > 2 and any("Gemini" in line for line in lines[: top - 2]):
        meeting.notes, meeting.heading = "\n".join(lines[: top - 2]), meeting.heading[top - 2 :]
    for mark, entry in pairwise(meeting.entries):
        if mark.name is None and not mark.rows:
            entry.stamp = entry.stamp or mark.stamp
    meeting.entries = [each for each in meeting.entries if each.rows]
    stamped = any(each.stamp for each in meeting.entries)
    is_meets = ends or (stamped and meeting.entries[0].name)
    return meeting if is_meets and any(each.name for each in meeting.entries) else None


def _is_meets_title(line: str) -> bool:
    return bool(_MEET_TITLE.search(line[-40:])) and not line.endswith(_ENDS_A_SENTENCE)


def _is_meets_end(line: str) -> bool:
    """Whether it reads as "Transcription ended after 00:05:07", in some language."""
    if not _MEET_END.fullmatch(line):
        return False
    return bool(_ABOUT_TRANSCRIPT.search(line) or re.search(r"👋|ended after|終了", line))


def _meet_line(line: str) -> Entry | None:
    if mark := re.fullmatch(_LONG_STAMP, line):
        return Entry(None, mark["stamp"])
    said = _NAME_AND_WORDS.fullmatch(line)
    if not said or len(said["name"].split()) > _MOST_WORDS or has_date(said["name"]):
        return None
    is_a_field = " " not in said["name"] and is_field(said["name"])  # as "Attendees: …" is
    return None if is_a_field else Entry(said["name"], None, [said["text"]])


def _otter(lines: Sequence[str]) -> _Meeting | None:
    """Without its footer, which paying users switch off, it must read as a recording."""
    if not any(map(_OTTER_FOOTER.fullmatch, lines[-2:])):
        meeting = _by_name_and_stamp(lines)
        is_otters = "SUMMARY KEYWORDS" in meeting.heading or "SPEAKERS" in meeting.heading
        return meeting if is_otters or _is_recording(meeting.entries) else None
    lines = [line for line in lines if not _OTTER_FOOTER.fullmatch(line)]
    for meeting in (_by_name_and_stamp(lines), _split(lines, _name_alone)):
        if meeting.entries:
            return meeting
    return _split(lines, _paragraph)


def _paragraph(line: str) -> Entry:
    said = _NAME_AND_WORDS.fullmatch(line)
    if said and is_name(said["name"]):
        return Entry(said["name"], None, [said["text"]])
    return Entry(None, None, [line])


def _plaud(lines: Sequence[str]) -> _Meeting | None:
    def header(line: str) -> Entry | None:
        match = _STAMP_THEN_NAME.fullmatch(line)
        if not match or (match["name"] and not _is_label(match["name"])):
            return None
        return Entry(match["name"], match["stamp"])

    meeting = _split(lines, header)
    return meeting if _is_recording(meeting.entries) else None


def _names_alone(lines: Sequence[str]) -> _Meeting | None:
    """Plaud's or Otter's text with the times switched off."""
    if not is_numbered(lines[0]) and not (is_name(lines[0]) and any(map(is_numbered, lines))):
        return None
    meeting = _split(lines, _name_alone)
    said = [each.text for each in meeting.entries]
    return meeting if len(said) > 1 and all(map(is_speech, said)) else None


def _name_alone(line: str) -> Entry | None:
    is_header = not line.isdigit() and is_name(line) and _is_label(line)
    return Entry(line, None) if is_header or line == "Unknown Speaker" else None


def _is_label(text: str) -> bool:
    return (
        len(text) <= 80
        and len(text.split()) <= _MOST_WORDS
        and not text.endswith(tuple(".?!…。？！"))
    )


def _is_recording(entries: Sequence[Entry]) -> bool:
    """Whether the stamps count up from near zero over speech, unlike a timetable or chapters."""
    said = [each for each in entries if each.text]
    if not said or 2 * len(said) <= len(entries):
        return False
    first = [0, *map(int, (entries[0].stamp or "").split(":"))]
    names = [each.name for each in said]
    if first[-3] or (len(first) == 3 and first[-2] >= 5):
        return False
    if any(name and is_numbered(name) for name in names):
        return True
    if not any(names):  # or the stamps only head lines of `Name: text`
        labels = (_NAME_AND_WORDS.match(each.text) for each in said)
        if len(said) < 2 or 2 * sum(bool(m and is_name(m["name"])) for m in labels) >= len(said):
            return False
    spoken = 2 * sum(is_speech(each.text) for each in said) >= len(said)
    return (spoken and len(set(names)) < len(names)) or is_talk(said)
