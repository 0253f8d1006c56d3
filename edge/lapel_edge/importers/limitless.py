"""Limitless's lifelogs: the Markdown of its export, the JSON of its API, and Obsidian's notes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby, product
from pathlib import Path
from typing import Annotated, Any, TextIO

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from lapel.types.inputs import ME
from lapel_edge.importers.items import (
    ImportedConversation,
    ImportedLine,
    Item,
    Problem,
    Skipped,
    speaker_named,
)
from lapel_edge.importers.json_items import EACH, Moment, invalid, items_at, text_or_nothing

_TURN = re.compile(r">\s*\[([^\]]{0,200})\]\(#startMs=(\d{1,13})(?:&[^)]{0,60})?\):?(.*)")
_NOTED_TURN = re.compile(
    r"[-*] (?P<name>[^:]{1,100}?) (?:\((?P<at>\d\d?/\d\d?/\d{2,4},?\s\d\d?:\d\d[^()]{0,7})\))?:"
    r"(?P<text>.*)"
)
_TITLE = re.compile(r"\s*# (.*)")
_LISTS = (("data", "lifelogs", EACH), ("data", "lifelog"), ("lifelogs", EACH), (EACH,))
_OTHER_FOLDERS = ("audio", "chats", "meetings", "pendants", "persons", "reminders", "user")
_LIFELOG_NAME = re.compile(r"\d{4}-\d\d-\d\d_\d\dh\d\dm\d\ds.*\.md")


class _Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class _Node(_Shape):
    type: str | None = None
    content: str | None = None
    start_time: Moment = None
    start_offset_ms: Annotated[float, Field(ge=0, lt=1e10)] | None = None
    speaker_name: str | None = None
    speaker_identifier: str | None = None
    children: list[Any] | None = None


class _Lifelog(_Shape):
    title: Any = None
    start_time: Moment = None
    contents: list[Any] | None = None


@dataclass(frozen=True, slots=True)
class _Said:
    at: datetime | None
    speaker: str
    text: str


def is_lifelog(text: str) -> bool:
    """Whether at least half of the lines, headings aside, are turns. A note may quote a few."""
    lines = [line for line in map(str.strip, text.split("\n")) if line and line[0] != "#"]
    turns = sum(bool(_TURN.match(line)) for line in lines)
    return turns > 0 and 2 * turns >= len(lines)


def is_obsidian_note(text: str) -> bool:
    """Whether at least half of the lines, headings aside, are turns, and some have a time."""
    lines = [line for line in map(str.strip, text.split("\n")) if line and line[0] != "#"]
    turns = list(filter(None, map(_NOTED_TURN.match, lines)))
    return any(turn["at"] for turn in turns) and 2 * len(turns) >= len(lines)


def is_lifelog_json(keys: set[str]) -> bool:
    return "lifelogs" in keys or {"startTime", "contents"} <= keys


def beside_lifelogs(top: Path, files: Sequence[Path]) -> set[Path]:
    """The folders to skip in an unpacked export, whose audio would repeat every conversation."""
    lifelogs = {
        folder
        for file in files
        if _LIFELOG_NAME.fullmatch(file.name)
        for folder in file.parents
        if folder.name == "lifelogs" and top in folder.parents
    }
    others = {folder.with_name(name) for folder in lifelogs for name in _OTHER_FOLDERS}
    return {folder for folder in others if folder.is_dir()}


def read_lifelog(text: str) -> Iterator[Item]:
    turns: list[tuple[datetime, str, list[str]]] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if turn := _TURN.match(line):
            at = datetime.fromtimestamp(int(turn[2]) / 1000, UTC)
            turns.append((at, _speaker(turn[1]), [turn[3]]))
        elif "startMs" in line:
            yield Problem(f"line {number}: the turn's time is not valid")
        elif turns and line and line[0] != "#":
            turns[-1][2].append(line.lstrip("> "))
    said, heading = [_Said(at, who, " ".join(rows)) for at, who, rows in turns], _TITLE.match(text)
    yield _conversation(said, None, heading[1] if heading else "")


def read_obsidian_note(text: str, zone: tzinfo) -> Iterator[Item]:
    """A day's lifelogs, each under its title, as the Obsidian plugin and the API write them."""
    logs: list[tuple[str, list[_Said]]] = [("", [])]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if title := _TITLE.match(line):
            logs.append((title[1], []))
        elif turn := _NOTED_TURN.match(line):
            if (at := _noted_time(turn["at"] or "", zone)) or not turn["at"]:
                logs[-1][1].append(_Said(at, _speaker(turn["name"]), turn["text"].strip()))
            else:
                yield Problem(f"line {number}: the turn's time is not month/day/year and a time")
        elif line and line[0] != "#":
            yield Skipped("other line")
    starts = Counter[str]()
    for heading, said in (log for log in logs if log[1]):
        talk = _conversation(list(_spread(said)), None, heading)
        if talk.start is None:
            yield Problem("a lifelog has no time")
            continue
        starts[minute := f"{talk.start:%Y-%m-%d %H:%M}"] += 1
        yield replace(talk, key=f"limitless/note/{minute}/{starts[minute]}")


def _noted_time(written: str, zone: tzinfo) -> datetime | None:
    """The plugin writes the American order, wherever its user lives."""
    written = " ".join(written.replace(",", " ").split())
    for year, clock in product("yY", ("%I:%M %p", "%I:%M:%S %p", "%H:%M")):
        with suppress(ValueError):
            return datetime.strptime(written, f"%m/%d/%{year} {clock}").replace(tzinfo=zone)
    return None


def _spread(said: Sequence[_Said]) -> Iterator[_Said]:
    """Only the first turn of a minute keeps its time, so that the others follow it in order."""
    for _, (first, *others) in groupby(said, key=lambda each: each.at):
        yield first
        yield from (replace(each, at=None) for each in others)


def read_lifelog_json(open_text: Callable[[], TextIO], *, alone: bool) -> Iterator[Item]:
    """With `alone`, the file is one lifelog rather than a list."""
    with open_text() as text:
        for number, (_, value) in enumerate(items_at(text, [()] if alone else _LISTS), 1):
            yield from _lifelog(value, f"lifelog {number}")


def _lifelog(value: Any, what: str) -> Iterator[Item]:
    try:
        lifelog = _Lifelog.model_validate(value)
    except ValidationError as error:
        yield invalid(what, error)
        return
    parts = list(_parts(lifelog.contents or (), lifelog.start_time, what))
    yield from (part for part in parts if isinstance(part, Problem))
    said = [part for part in parts if isinstance(part, _Said)]
    if lifelog.start_time or any(each.at for each in said):
        yield _conversation(said, lifelog.start_time, text_or_nothing(lifelog.title))
    else:
        yield Problem(f"{what}: `startTime` is missing")


def _parts(nodes: Sequence[Any], start: datetime | None, what: str) -> Iterator[_Said | Problem]:
    for value in nodes:
        try:
            node = _Node.model_validate(value)
        except ValidationError as error:
            yield invalid(f"a part of {what}", error)
            continue
        if node.content and (node.type == "blockquote" or node.speaker_name):
            at = node.start_time
            if at is None and start and node.start_offset_ms is not None:
                at = start + timedelta(milliseconds=node.start_offset_ms)
            speaker = ME if node.speaker_identifier == "user" else _speaker(node.speaker_name)
            yield _Said(at, speaker, node.content)
        yield from _parts(node.children or (), start, what)


def _speaker(label: str | None) -> str:
    return ME if label == "You" else speaker_named(label if label and label != "Speaker" else "")


def _conversation(
    said: Sequence[_Said], start: datetime | None, title: str
) -> ImportedConversation:
    """Build a conversation whose key is the second of its first turn.

    That is the same in the Markdown and the JSON, and does not change with the title.
    """
    start = min((each.at for each in said if each.at), default=start)
    if start is None:
        return ImportedConversation(())
    lines = [
        ImportedLine(
            each.text, each.speaker, (each.at - start).total_seconds() if each.at else None
        )
        for each in said
    ]
    return ImportedConversation(lines, f"limitless/{int(start.timestamp())}", start, title=title)
