"""Printing for people and for programs."""

import json
import sys
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.text import Text

from lapel import Answer, Kind, Memory, Record
from lapel.types.calendar import Event
from lapel.types.display import readable, shown, without_controls
from lapel.types.kinds import Episode, EventType, Resource, Secret

_NO_EVENTS: Mapping[str, Event] = {}
_COLOURS = {
    Kind.CORE: "magenta",
    Kind.VAULT: "red",
    Kind.EPISODIC: "blue",
    Kind.SEMANTIC: "green",
    Kind.PROCEDURAL: "yellow",
    Kind.RESOURCE: "cyan",
}
_redirection = ContextVar[tuple[Console, Console] | None]("redirection", default=None)


def plain(text: str, style: str = "") -> Text:
    return Text(without_controls(text), style)


def say(*parts: str | Text, err: bool = False) -> None:
    texts = (plain(part) if isinstance(part, str) else part for part in parts)
    console = consoles[err] if (consoles := _redirection.get()) else Console(stderr=err)
    console.print(*texts, highlight=False, soft_wrap=True)


@contextmanager
def redirected(out: Console, err: Console) -> Iterator[None]:
    """What this thread prints goes to these."""
    token = _redirection.set((out, err))
    try:
        yield
    finally:
        _redirection.reset(token)


def complain(message: str) -> None:
    say(f"lapel: {' '.join(message.splitlines())}", err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(plain("Warning:", "bold"), warning, err=True)


def print_json(value: object) -> None:
    file = consoles[0].file if (consoles := _redirection.get()) else sys.stdout
    json.dump(value, file, indent=2)
    print(file=file)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def kind_name(record: Record) -> Text:
    return Text(record.event_type or record.kind, _COLOURS[record.kind])


def show_record(record: Record, as_json: bool) -> None:
    if as_json:
        print_json(record.to_json())
    else:
        list_records([record])


def likely_events(memory: Memory, records: Iterable[Record]) -> dict[str, Event]:
    """By the id of a conversation's summary, the calendar event that it probably was."""
    return {each.id: event for each in records if (event := memory.calendar.likely(each))}


def show_records(
    records: Sequence[Record],
    as_json: bool,
    if_none: str = "Nothing.",
    likely: Mapping[str, Event] = _NO_EVENTS,
) -> None:
    if as_json:
        extra = {id: {"likely": event.to_json()} for id, event in likely.items()}
        print_json([record.to_json() | extra.get(record.id, {}) for record in records])
    elif records:
        list_records(records, likely=likely)
    else:
        say(if_none)


def list_records(
    records: Iterable[Record],
    *,
    err: bool = False,
    overdue: Container[str] = (),
    likely: Mapping[str, Event] = _NO_EVENTS,
) -> None:
    """`overdue` has the ids of the commitments that are to be marked so."""
    for record in records:
        late = [Text("overdue", "bold red")] * (record.id in overdue)
        about = f"{record.at:%Y-%m-%d %H:%M}  {readable(record.speaker)}  {_notes(record)}".rstrip()
        say(Text(record.id, "dim"), kind_name(record), plain(about, "dim"), *late, err=err)
        if event := likely.get(record.id):
            people = f", with {', '.join(event.people)}" if event.people else ""
            say(plain(f"  Likely “{event.title}”{people}", "dim"), err=err)
        for line in shown(record).splitlines():
            say(f"  {line}", err=err)


def show_answer(answer: Answer) -> None:
    say(plain(answer.text, "bold"))
    if answer.sources:
        say("")
        list_records(answer.sources)


def show_pairs(pairs: Sequence[tuple[str, str]]) -> None:
    width = max(len(name) for name, _ in pairs) + 1
    for name, value in pairs:
        say(plain(name.ljust(width), "bold"), value)


def _notes(record: Record) -> str:
    fields = record.fields
    notes = ["private"] * record.private + ["outdated"] * record.outdated
    notes += [f"from the pack “{record.pack}”"] * bool(record.pack)
    if isinstance(fields, Secret):
        notes += [f"{fields.sensitivity} sensitivity"] + ["unverified"] * (not fields.verified)
    if isinstance(fields, Episode | Resource) and fields.title:
        notes.append(fields.title)
    if isinstance(fields, Episode) and fields.event_type is EventType.COMMITMENT:
        notes += [f"to be done by {readable(fields.owner)}"] * bool(fields.owner)
        notes += [f"due {fields.due}{', a guess' * fields.due_guessed}"] * bool(fields.due)
        notes += ["done"] * fields.done
    if isinstance(fields, Episode) and fields.waiting:
        notes.append("waiting to be consolidated")
    return f"({'; '.join(notes)})" if notes else ""
