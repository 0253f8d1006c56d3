"""Stored text as people read it. Programs get it as it is stored."""

import re
from contextlib import suppress
from datetime import date

from lapel.text.dates import spelled_range
from lapel.types.inputs import readable_voices
from lapel.types.kinds import Kind
from lapel.types.records import Record

_RAW_RANGE = re.compile(r"\((\d{4}-\d\d-\d\d) to (\d{4}-\d\d-\d\d)\)")


def readable(text: str) -> str:
    """Text that Lapel wrote, without speaker ids, or the date ranges of the first release."""
    return _RAW_RANGE.sub(_spelled, readable_voices(text))


def shown(record: Record, text: str | None = None) -> str:
    """Its text, or an earlier one. What was said, seen or read stays word for word."""
    text = record.text if text is None else text
    return readable(text) if record.sources and record.kind is not Kind.RESOURCE else text


def _spelled(match: re.Match[str]) -> str:
    with suppress(ValueError):
        return f"({spelled_range(*map(date.fromisoformat, match.groups()))})"
    return match[0]
