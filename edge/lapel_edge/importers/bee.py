"""The Markdown files that `bee sync` writes."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo

from lapel.text.stopwords import STOPWORDS
from lapel.types.inputs import CAPTURE_YEARS
from lapel_edge.importers.items import (
    ImportedConversation,
    ImportedLine,
    ImportedNote,
    Item,
    Problem,
    Skipped,
    ToDo,
    speaker_named,
)

_PLACEHOLDERS = ("(none)", "(empty)", "(no utterances)")
_TITLE = re.compile(r"^# Conversation (\S+) *$", re.MULTILINE)
_SUMMARY = re.compile(
    r"^## (Short Summary|Summary) *\n((?s:.*?))(?=^## (?:Summary|Primary Location|Transcriptions))",
    re.MULTILINE,
)
_HEADING = re.compile(r"^#+ .*", re.MULTILINE)
_TIME = re.compile(r"^- (start_time|end_time|created_at): *(\S+)", re.MULTILINE)
_TRANSCRIPTION = re.compile(r"^### Transcription \S+ *$", re.MULTILINE)
_REALTIME = re.compile(r"^- realtime: *(\w+) *$", re.MULTILINE)
_DAILY = re.compile(r"# Daily Summary\b.*\n+- id: .*\n- date_time: ")
_UTTERANCE = re.compile(r"([^:]{1,100}):(.*)")
_SPAN = re.compile(r" \((\d{4}-\S{1,30}|n/a) - (?:\d{4}-\S{1,30}|n/a)\)$")
_FACT = re.compile(r"(?: \[[^\[\]]{0,500}\])? \((\d{4}-\S{1,30}|n/a), id ([\w-]{1,40})\) *$", re.M)
_TO_DO = re.compile(r" \(id ([\w-]{1,40}), created (\S{1,40}?)(?:, alarm (\S{1,40}))?\) *$", re.M)
_EMPTY_LIST = re.compile(r"# (?:Facts|Todos)(?:\s+## \w+\s+- \(none\))+")


def read_bee(text: str, zone: tzinfo) -> Iterator[Item] | None:
    """The file's items, or None if Bee did not write it."""
    text = text.lstrip()
    if _DAILY.match(text):
        return iter([Skipped("daily digest")])
    if _EMPTY_LIST.fullmatch(text.rstrip()):
        return iter([Skipped("empty list")])
    if not text.startswith(("#", "- ")):
        return None
    if "- start_time:" in text and (_TITLE.match(text) or _TRANSCRIPTION.search(text)):
        return _conversation(text)
    if _is_list_of(_TO_DO, text):
        return _to_dos(text, zone)
    return _facts(text) if _is_list_of(_FACT, text) else None


def _is_list_of(ending: re.Pattern[str], text: str) -> bool:
    """Whether at least half of the text's bullets end in the pattern."""
    found = len(ending.findall(text))
    return found > 0 and 2 * found >= sum(1 for _ in _bullets(text))


def _conversation(text: str) -> Iterator[Item]:
    heading, *transcriptions = _TRANSCRIPTION.split(text)
    times = {name: _time(value) for name, value in reversed(_TIME.findall(heading))}
    start = times.get("start_time") or times.get("created_at")
    parts = [
        (_is_live(each), list(_lines(_REALTIME.sub("", each, count=1), start)))
        for each in transcriptions
    ]
    final = {word for live, lines in parts if not live for word in _words(lines)}
    said = [
        line for live, lines in parts if not (live and _is_draft(lines, final)) for line in lines
    ]
    title = _TITLE.search(heading)
    name = title[1] if title else start and start.timestamp()
    sections = ((k, _HEADING.sub("", v).strip()) for k, v in reversed(_SUMMARY.findall(heading)))
    about = {section: body for section, body in sections if body and body not in _PLACEHOLDERS}
    yield ImportedConversation(
        said,
        f"bee/{name}" if name else None,
        start,
        times.get("end_time"),
        title=about.get("Short Summary", ""),
        summary=about.get("Summary", ""),
    )


def _is_live(transcription: str) -> bool:
    realtime = _REALTIME.search(transcription)
    return realtime is not None and realtime[1].lower() == "true"


def _is_draft(live: Sequence[ImportedLine], final: set[str]) -> bool:
    """Whether a live transcription is only a draft of the final one, and not other speech."""
    words = _words(live)
    words = words - STOPWORDS or words
    return 2 * len(words & final) >= len(words)


def _words(lines: Sequence[ImportedLine]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w+", line.text.casefold())}


def _lines(transcription: str, start: datetime | None) -> Iterator[ImportedLine]:
    for _, _, bullet in _bullets(transcription):
        said = _UTTERANCE.fullmatch(bullet)
        speaker, words = (speaker_named(said[1]), said[2].strip()) if said else (None, bullet)
        offset = None
        if span := _SPAN.search(words):
            words, at = words[: span.start()], _time(span[1])
            offset = (at - start).total_seconds() if at and start and at >= start else None
        if words not in _PLACEHOLDERS:
            yield ImportedLine(words, speaker, offset)


def _facts(text: str) -> Iterator[Item]:
    for number, section, bullet in _bullets(text):
        if end := _FACT.search(bullet):
            words = bullet[: end.start()]
            yield ImportedNote(f"bee/fact/{end[2]}", words, _time(end[1]), section != "pending")
        else:
            yield Problem(f"line {number}: the fact has no time and id")


def _to_dos(text: str, zone: tzinfo) -> Iterator[Item]:
    for number, section, bullet in _bullets(text):
        if end := _TO_DO.search(bullet):
            alarm, words = _time(end[3] or ""), bullet[: end.start()]
            due = alarm.astimezone(zone).date() if alarm else None
            yield ToDo(f"bee/to-do/{end[1]}", words, _time(end[2]), due, section == "completed")
        else:
            yield Problem(f"line {number}: the to-do has no id and time")


def _bullets(text: str) -> Iterator[tuple[int, str, str]]:
    """Each bullet's line number, section and words, which may run over several lines."""
    section, number = "", 1
    for block in re.split(r"\n(?=- |#)", text):
        if block.startswith("#"):
            section = block.partition("\n")[0].strip("# ").lower()
        elif block.startswith("- ") and (words := " ".join(block[2:].split())) not in _PLACEHOLDERS:
            yield number, section, words
        number += block.count("\n") + 1


def _time(text: str) -> datetime | None:
    try:
        at = datetime.fromisoformat(text)
    except ValueError:
        return None
    if at.year not in CAPTURE_YEARS:
        return None
    return at if at.tzinfo else at.replace(tzinfo=UTC)
