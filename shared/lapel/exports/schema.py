"""The lines of the JSON Lines format, and reading them. Any change needs a new `VERSION`."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import to_json

from lapel.errors import InputError, NewerVersionError
from lapel.privacy.drafts import MAX_THUMBNAIL_BYTES
from lapel.privacy.secrets import Label
from lapel.store.intervals import IntervalKind
from lapel.store.rows import fields_adapter
from lapel.types.inputs import CAPTURE_YEARS, UNKNOWN
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Author, Operation, Record, Role, Source
from lapel.types.scopes import WEARER, Scope

NAME: Literal["lapel-export"] = "lapel-export"
VERSION = 2
MAX_LINE_LENGTH = 16 * 2**20
LATEST_POSITION = 1e10  # seconds, since some bookmarks are read as times
_HASH = "[0-9a-f]{16}"
BOOKMARK = rf"^(file|import)/{_HASH}/(-?[0-9.]+|{_HASH}|[0-9]+(/{_HASH}){{2}}/(heard|seen|kept))$"
"""The names of those bookmarks by which `lapel ingest` knows a file again."""

_OPENING = re.compile(
    rb'(?s).{0,200}?(?:"format"\s*:\s*"%b"|\{"type":"record","id")' % NAME.encode()
)
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")  # which JSON allows, and some readers split at
_YEARS = range(2, 9999)


_NOTHING_IMPORTED = "Nothing was imported"
_CUT = f"The export is cut short. {_NOTHING_IMPORTED}: copy the file again, or make a new export"
_FIELD = re.compile(r"[a-z_]{1,20}|\d+")


def _time(given: object) -> datetime:
    try:
        time = datetime.fromisoformat(given) if isinstance(given, str) else given
    except ValueError:
        time = None
    if not isinstance(time, datetime) or time.utcoffset() is None or time.year not in _YEARS:
        raise ValueError("it must be a time with its offset, such as 2026-03-14T09:30:00+01:00")
    return time


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


Id = Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{1,64}$")]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Text = Annotated[str, AfterValidator(_without_nul)]
Name = Annotated[str, Field(max_length=2000), AfterValidator(_without_nul)]
Moment = Annotated[datetime, PlainValidator(_time), PlainSerializer(datetime.isoformat)]


class StrictModel(BaseModel):
    """An unknown field is refused, since dropping it would be a loss that nobody is told of."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )

    def encode(self) -> bytes:
        text = self.model_dump_json(exclude_defaults=True)
        return _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode() + b"\n"


class HeaderLine(StrictModel):
    format: Literal["lapel-export"]
    version: Annotated[int, Field(ge=1)]


class SourceSpan(StrictModel):
    id: Id
    start: Count
    end: Count
    role: Role = Role.STATES

    @classmethod
    def of(cls, source: Source) -> Self:
        return cls(id=source.id, start=source.start, end=source.end, role=source.role)


class HistoryStep(StrictModel):
    operation: Operation
    at: Moment
    reason: Name
    author: Author
    source: Id | None = None
    text_before: Text | None = None


class PictureVector(StrictModel):
    model: Name
    values: Annotated[bytes, Field(max_length=8192)]


class Annotation(StrictModel):
    batch: Name
    metadata: dict[str, JsonValue]


class RecordLine(StrictModel):
    type: Literal["record"]
    id: Id
    kind: Kind
    at: Moment
    speaker: Name = UNKNOWN
    text: Text
    fields: dict[str, JsonValue]
    author: Author
    private: bool = False
    scope: Scope = WEARER
    conversation: Id | None = None
    ref: Name | None = None
    sources: tuple[SourceSpan, ...] = ()
    valid_from: Moment | None = None
    valid_until: Moment | None = None
    replaced_by: Id | None = None
    version: Annotated[int, Field(ge=1, lt=2**30)] = 1
    redactions: Annotated[int, Field(ge=0, lt=2**30)] = 0
    marks: tuple[Annotated[str, Field(pattern=r"^[0-9]{1,16}-[0-9a-f]{8}$")], ...] = ()
    history: tuple[HistoryStep, ...] = ()
    echoes: tuple[SourceSpan, ...] = ()
    """Where this private turn repeats the record `id`."""
    annotation: Annotation | None = None
    unread: bool = False
    thumbnail: Annotated[bytes, Field(max_length=MAX_THUMBNAIL_BYTES)] | None = None
    picture_vector: PictureVector | None = None
    value: Annotated[Text, Field(min_length=1)] | None = Field(default=None, repr=False)

    @field_validator("fields")
    @classmethod
    def _check_fields(cls, fields: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if "kind" in info.data:
            own = fields_adapter(info.data["kind"]).validate_json(to_json(fields), extra="forbid")
            for value in astuple(own):
                if isinstance(value, datetime):
                    _time(value)
                for each in value if isinstance(value, tuple) else [value]:
                    _without_nul(str(each))
        return fields

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        event = self.fields.get("event_type")
        if self.at.year not in CAPTURE_YEARS:
            raise ValueError("`at` must be in a year from 1900 to 2200")
        if (self.kind is Kind.VAULT) != (self.value is not None):
            raise ValueError("a vault entry has a `value`, and no other record has")
        if self.kind is Kind.VAULT and self.text not in tuple(Label):
            raise ValueError("a vault entry's text must be a label, such as password or PIN")
        if (self.thumbnail or self.picture_vector) and event != EventType.SIGHTING:
            raise ValueError("only a sighting has a picture")
        if self.thumbnail and self.thumbnail[8:12] != b"WEBP":
            raise ValueError("a thumbnail must be WebP")
        is_part = event == EventType.UTTERANCE or (self.kind is Kind.RESOURCE and not self.sources)
        if is_part and self.conversation is None:
            raise ValueError("a turn or a passage must have a `conversation`")
        if any(span.id == self.id or span.start > span.end for span in self.sources):
            raise ValueError("a source must be a span of another record")
        return self

    def record(self) -> Record:
        return Record(
            id=self.id,
            kind=self.kind,
            text=self.text,
            fields=fields_adapter(self.kind).validate_json(to_json(self.fields)),
            at=self.at,
            speaker=self.speaker,
            private=self.private or self.kind in (Kind.CORE, Kind.VAULT),
            conversation=self.conversation,
            ref=self.ref,
            sources=tuple(Source(s.id, s.start, s.end, s.role) for s in self.sources),
            valid_from=self.valid_from,
            valid_until=self.valid_until,
            replaced_by=self.replaced_by,
            version=self.version,
            redactions=self.redactions,
            author=self.author,
            scope=self.scope.key,
        )

    @classmethod
    def of(cls, record: Record, **rest: Any) -> Self:
        """A record's line. It is not validated, so that whatever a store holds can be exported."""
        adapter = fields_adapter(record.kind)
        own = {name: value for name, value in vars(record).items() if name != "refs"} | {
            "fields": adapter.dump_python(record.fields, mode="json", exclude_defaults=True),
            "scope": Scope.keyed(record.scope),
            "sources": tuple(map(SourceSpan.of, record.sources)),
        }
        values: dict[str, Any] = {"type": "record", **own, **rest}
        return cls.model_construct(**values)


class Tombstone(StrictModel):
    type: Literal["tombstone"]
    id: Id


class IntervalLine(StrictModel):
    type: Literal["stretch"]
    kind: Literal[IntervalKind.MISSED, IntervalKind.MUTED, IntervalKind.FORGOTTEN]
    since: Moment
    until: Moment
    source: Name = ""
    reason: Name = ""


class CheckpointLine(StrictModel):
    type: Literal["bookmark"]
    name: Annotated[str, Field(pattern=BOOKMARK, max_length=200)]
    position: Annotated[float, Field(gt=-LATEST_POSITION, lt=LATEST_POSITION)]


class PhraseLine(StrictModel):
    type: Literal["phrase"]
    salt: Annotated[str, Field(pattern=f"^{_HASH}$")]
    hash: Annotated[str, Field(pattern=f"^{_HASH}$")]
    length: Annotated[int, Field(ge=1, lt=2**31)]


class PersonLine(StrictModel):
    """A merge, split or rename. `Choice` explains the fields."""

    type: Literal["person"]
    references: Annotated[tuple[tuple[Name, Name], ...], Field(max_length=1000)] = ()
    name: Name = ""
    private: bool = False
    shared: Annotated[tuple[tuple[Name, Name], ...], Field(max_length=1000)] = ()
    places: tuple[Id, ...] = ()
    since: Moment | None = None


class End(StrictModel):
    type: Literal["end"]
    lines: Annotated[int, Field(ge=0)]
    """How many stand between the header and this one."""


Line = RecordLine | Tombstone | IntervalLine | CheckpointLine | PhraseLine | PersonLine | End
LINE: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="type")])


def is_export(head: bytes) -> bool:
    """Whether a file that begins like this, in UTF-8, is meant as a JSON Lines export.

    One that was rewrapped or has lost its header counts, or it would be kept as a document.
    """
    return bool(_OPENING.match(head))


def read_lines(given: Iterable[str | bytes]) -> Iterator[tuple[int, Line]]:
    """Each line between the header and the end, with its number in the file.

    The file may be cut, damaged or forged. No error message quotes it.
    """
    numbered = _nonblank_lines(given)
    _check_header(next(numbered, (0, ""))[1])
    for count, (number, text) in enumerate(numbered):
        try:
            line = LINE.validate_json(text)
        except ValidationError as error:
            if error.errors()[0]["type"] == "json_invalid" and next(numbered, None) is None:
                break
            raise bad_line(number, _reason(error)) from None
        if not isinstance(line, End):
            yield number, line
        elif line.lines != count:
            raise bad_line(number, f"it counts {line.lines:,} lines, but there are {count:,}")
        elif after := next(numbered, None):
            raise bad_line(after[0], "it follows the export's end; give each export its own file")
        else:
            return
    raise InputError(_CUT)


def bad_line(number: int, reason: str) -> InputError:
    return InputError(f"Line {number:,} cannot be used: {reason}. {_NOTHING_IMPORTED}")


def _nonblank_lines(given: Iterable[str | bytes]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(given, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise bad_line(number, f"it is longer than {MAX_LINE_LENGTH:,} characters")
        try:
            text = (line.encode() if isinstance(line, str) else line).decode("utf-8-sig").strip()
        except UnicodeError:
            raise bad_line(number, "it is not UTF-8") from None
        if text:
            yield number, text


def _check_header(text: str) -> None:
    try:
        header = json.loads(text)
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("format") != NAME:
        raise InputError(
            "The first line is not the header of a Lapel export, which has one JSON object "
            "on each line: make one with `lapel export`"
        )
    version = header.get("version")
    if type(version) is not int or version < 1:
        raise bad_line(1, "its `version` must be a whole number from 1")
    if version > VERSION:
        raise NewerVersionError(
            f"The export has format {version}, and this Lapel reads up to {VERSION}: upgrade Lapel"
        )


def _reason(error: ValidationError) -> str:
    first = error.errors(include_input=False)[0]
    if first["type"] == "json_invalid":
        return "it is not valid JSON"
    if first["type"].startswith("union_tag"):
        return "its `type` must be record, tombstone, stretch, bookmark, phrase, person or end"
    path = ".".join(part for part in map(str, first["loc"][1:]) if _FIELD.fullmatch(part))
    message = first["msg"].removeprefix("Value error, ")
    return (f"in `{path}`, " if path else "") + message[:1].lower() + message[1:]
