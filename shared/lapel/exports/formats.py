"""The formats that a memory can be exported in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lapel.errors import InputError
from lapel.exports.ical import calendar
from lapel.exports.jsonl import json_lines
from lapel.exports.markdown import zipped_notes
from lapel.exports.source import ExportSource


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    title: str
    media_type: str
    file_name: str
    write: Callable[[ExportSource], Iterator[bytes]]


JSONL = Format("jsonl", "JSON Lines", "application/jsonl", "lapel.jsonl", json_lines)
MARKDOWN = Format("markdown", "Markdown", "application/zip", "lapel-notes.zip", zipped_notes)
ICAL = Format("ical", "iCalendar", "text/calendar", "lapel-commitments.ics", calendar)
FORMATS = {each.name: each for each in (JSONL, MARKDOWN, ICAL)}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f"Unknown format {name!r}: use one of {', '.join(FORMATS)}")
    return FORMATS[name]
