"""The templates' filters. Times stay in the UTC offset that they were captured in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from lapel.privacy.drafts import SIGHTING_PREFIX
from lapel.privacy.redaction import BLANK
from lapel.types.display import SPEAKER_NAMES, shown
from lapel.types.display import who as who
from lapel.types.inputs import ME, speaker_id
from lapel.types.kinds import Episode, EventType, Kind, Procedure, Resource
from lapel.types.records import Author, Operation, Record
from lapel_web.views.gaps import Uncaptured

_PLACEHOLDER = re.compile(r"(\[vault: [^\[\]\n]{1,40}\]|\[me\]|\[forgotten\])")


@dataclass(frozen=True, slots=True)
class KindSection:
    """A kind of memory, as the dashboard presents it."""

    name: str
    address: str
    holds: str
    when_empty: str
    command: str


KIND_SECTIONS = {
    Kind.EPISODIC: KindSection(
        "Timeline",
        "/timeline",
        "What was said, seen and promised",
        "Give your hub a recording, a video or a picture.",
        "lapel ingest recording.wav",
    ),
    Kind.SEMANTIC: KindSection(
        "Facts",
        "/knowledge",
        "People, places and preferences",
        "Tell your hub something worth knowing.",
        'lapel remember "Ana lives in Lisbon"',
    ),
    Kind.PROCEDURAL: KindSection(
        "How-tos",
        "/procedures",
        "Ways to do things, step by step",
        "Talk your hub through something that you do.",
        'lapel remember "To make tea, first boil the water. Then add the leaves."',
    ),
    Kind.RESOURCE: KindSection(
        "Resources",
        "/resources",
        "Documents, and text read from pictures",
        "Give your hub a text file, or a picture with writing in it.",
        "lapel ingest notes.txt",
    ),
}

OPERATIONS = {
    Operation.ADD: "Added",
    Operation.UPDATE: "Changed",
    Operation.DELETE: "Retired",
    Operation.NOOP: "Confirmed",
}
AUTHORS = {Author.USER: "you", Author.LOCAL: "Lapel", Author.LLM: "a language model"}


@dataclass(frozen=True, slots=True)
class Chip:
    """The badge that a page shows for a placeholder, such as `[vault: door code]`."""

    style: str
    label: str
    explanation: str


def pieces(text: str) -> Iterator[str | Chip]:
    """The text, cut at its placeholders. No piece is markup, so the template escapes them all."""
    for position, piece in enumerate(_PLACEHOLDER.split(text)):
        yield _chip(piece) if position % 2 else piece


def chips(text: str) -> list[Chip]:
    return list(dict.fromkeys(map(_chip, _PLACEHOLDER.findall(text))))


def _chip(placeholder: str) -> Chip:
    if placeholder == BLANK:
        return Chip("erased", "forgotten", "These words were erased for good.")
    if placeholder == f"[{ME}]":
        return Chip("name", "your name", "Your name stayed on your hub.")
    label = placeholder.removeprefix("[vault: ").removesuffix("]")
    return Chip("vault", label, f"The {label} stayed on your hub, in its vault.")


def headline(record: Record) -> str:
    match record.fields:
        case Episode(event_type=EventType.SIGHTING):
            return record.text.removeprefix(SIGHTING_PREFIX)
        case Episode(title=title) | Resource(title=title) | Procedure(description=title) if title:
            return title
        case Episode(event_type=EventType.EVENT):
            return record.text.partition("\n")[0]
        case _:
            return shown(record)


def lead(record: Record) -> str:
    """What a list shows under the headline, if the headline does not say it all."""
    match record.fields:
        case Procedure(steps=steps):
            return " → ".join(steps)
        case Episode(title=title) | Resource(title=title) if title:
            return "" if record.text == title else shown(record).removeprefix(f"{title}\n")
        case _:
            return ""


def one_line(text: str) -> str:
    return " · ".join(filter(str.strip, text.splitlines()))


def what(record: Record) -> str:
    if record.event_type:
        names = {EventType.UTTERANCE: "Said", EventType.COMMITMENT: "To-do"}
        return names.get(record.event_type, record.event_type.title())
    if isinstance(record.fields, Resource):
        return "Text in a picture" if record.fields.resource_type == "frame" else "Document"
    if isinstance(record.fields, Procedure):
        return record.fields.entry_type.capitalize()
    return {Kind.VAULT: "Vault entry", Kind.CORE: "Core fact"}.get(record.kind, "Fact")


def is_numbered(speaker: str) -> bool:
    """A voice that was told apart, and has no name yet."""
    return bool(re.fullmatch(r"voice-\d+", speaker))


def speaker_shown_as(name: str) -> str:
    """The inverse of `who`, since people type what they read."""
    matches = (each for each, said in SPEAKER_NAMES.items() if said.casefold() == name.casefold())
    return next(matches, speaker_id(name))


def long_day(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def short_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def utc_offset(at: datetime) -> str:
    offset = f"{at:%z}"
    return f"UTC{offset[:3]}:{offset[3:5]}" if at.utcoffset() else "UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(phrases: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def clock(at: datetime) -> str:
    return f"{at:%H:%M}"


def lasting(gap: Uncaptured) -> str:
    since, until = gap.since, gap.until
    if until is None:
        return "until you unmute"
    if (seconds := until.timestamp() - since.timestamp()) < 60:
        return f"for {max(1, round(seconds))} s"
    day = "" if until.date() == since.date() else f"{short_day(until)}, "
    return f"until {day}{clock(until)}"
