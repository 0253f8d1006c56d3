"""Gives each line of an imported conversation a time of its own, in the order of speaking."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise

from lapel.errors import InputError
from lapel.types.inputs import CAPTURE_YEARS
from lapel_edge.importers.items import ImportedConversation, ImportedLine
from lapel_edge.media.capture_time import CaptureTime, TimeSource

_SECONDS_A_CHARACTER = 0.06
_TICK = 0.001


def start_of(talk: ImportedConversation, dated: CaptureTime) -> datetime:
    """The conversation's start, from its file's time. A modification time is taken as its end."""
    if dated.source is not TimeSource.MODIFIED:
        return dated.at
    last = max(_offsets(talk.lines, None))
    if talk.from_midnight:  # by the wall clock, as only the date is used
        return dated.at - timedelta(seconds=max(line.offset or 0.0 for line in talk.lines))
    return dated.counted_back(last + len(talk.lines[-1].text) * _SECONDS_A_CHARACTER).at


def counted_from(talk: ImportedConversation, given: datetime) -> ImportedConversation:
    """Read ambiguous stamps such as `05:10` as minutes and seconds from the `given` start.

    They stay times of day if `given` is midnight, as when only a date was given, or is the very
    time that the first stamp names.
    """
    first = next((line.offset for line in talk.lines if line.offset is not None), None)
    if not talk.may_be_elapsed or given.hour * 3600 + given.minute * 60 in (0, first):
        return talk
    lines = [replace(line, offset=line.offset and line.offset / 60) for line in talk.lines]
    return replace(talk, lines=lines, from_midnight=False, may_be_elapsed=False)


def times_of(talk: ImportedConversation, start: datetime, zone: tzinfo) -> list[datetime]:
    length = (talk.end - start).total_seconds() if talk.end and talk.end > start else None
    offsets = _offsets(talk.lines, length)
    if talk.from_midnight:
        midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
        times = [midnight + timedelta(seconds=offset) for offset in offsets]
    else:
        # UTC is only how a server keeps time; any other offset is where the wearer was.
        local = start.tzinfo if start.utcoffset() else zone
        times = [datetime.fromtimestamp(start.timestamp() + offset, local) for offset in offsets]
    if any(at.year not in CAPTURE_YEARS for at in times):
        raise InputError("a conversation's time is not from 1900 to 2200")
    return times


def _offsets(lines: Sequence[ImportedLine], length: float | None) -> list[float]:
    """Each line's seconds from the start.

    Lines with no time follow at the pace of speech, or faster if they must to fit.
    """
    timed = [index for index, line in enumerate(lines) if line.offset is not None]
    bounds = sorted({0, *timed, len(lines)})
    offsets: list[float] = []
    for first, stop in pairwise(bounds):
        offset = lines[first].offset or 0.0
        until = lines[stop].offset if stop < len(lines) else length
        needed = [len(line.text) * _SECONDS_A_CHARACTER for line in lines[first:stop]]
        pace = 1.0 if until is None else min(max(until - offset, 0) / sum(needed), 1.0)
        for seconds in needed:
            offsets.append(offset)
            offset += max(seconds * pace, _TICK)
    return offsets
