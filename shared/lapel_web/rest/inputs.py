"""Request bodies, parsed only after the token is checked, and parameters that routes share."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import PydanticCustomError

from lapel.memory import MAX_RESULTS
from lapel.privacy.drafts import MAX_NAME_LENGTH, MAX_TURN_LENGTH
from lapel.types.inputs import CAPTURE_YEARS
from lapel.types.kinds import Kind
from lapel_web.logins import Bearer
from lapel_web.server.middleware import whole_body

# An offset's plus sign arrives in a query as a space, unless the client escaped it.
_LOST_PLUS = re.compile(r"(:[\d.]+) (\d\d:\d\d)$")
_NOT_BLANK = {"pattern": r"[^\s\x00\x1c-\x1f\x85]"}


class RequestModel(BaseModel):
    """A JSON body. A misspelt field is refused, since ignoring it would change the meaning."""

    model_config = ConfigDict(extra="forbid", strict=True)


@dataclass(frozen=True)
class JsonBody:
    """A dependency that parses the body once the token is checked. FastAPI's own would not wait."""

    model: type[BaseModel]

    async def __call__(self, request: Request, _: Bearer) -> BaseModel:
        try:
            return self.model.model_validate_json(await whole_body(request) or b"{}")
        except ValidationError as error:
            problems = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
            raise RequestValidationError(problems) from None


def body(model: type[BaseModel]) -> Any:
    """Declares a route's body: `change: Annotated[Change, body(Change)]`."""
    return Depends(JsonBody(model))


def raw_body(media_type: str) -> dict[str, Any]:
    """Arguments for the decorator of a route that reads its own body, to document it."""
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    return {"openapi_extra": {"requestBody": {"required": True, "content": content}}}


def _moment(given: object) -> datetime:
    try:
        moment = datetime.fromisoformat(_LOST_PLUS.sub(r"\1+\2", str(given).upper()))
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise PydanticCustomError("time", "write it as 2026-03-14T09:30:00+01:00, with its offset")
    return moment


def _day(given: object) -> date:
    try:
        day = date.fromisoformat(str(given))
    except ValueError:
        raise PydanticCustomError("day", "write it as 2026-03-14") from None
    if day.year not in CAPTURE_YEARS:
        raise PydanticCustomError("day", "use a year from 1900 to 2200")
    return day


def _at_most(count: int) -> int:
    return min(count, MAX_RESULTS)


# Pydantic's own `datetime` and `date` would take any number as seconds since 1970.
Moment = Annotated[
    datetime, PlainValidator(_moment), WithJsonSchema({"type": "string", "format": "date-time"})
]
Day = Annotated[date, PlainValidator(_day), WithJsonSchema({"type": "string", "format": "date"})]
# `_NOT_BLANK` is only documented here: the engine refuses blank text with a clearer message.
Text = Annotated[str, Field(max_length=MAX_TURN_LENGTH, json_schema_extra=dict(_NOT_BLANK))]
Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH, json_schema_extra=dict(_NOT_BLANK))]
KeepInCloud = Annotated[
    bool,
    Field(
        description="Store it in the cloud although it seems to be about your health or identity. "
        "Without this the cloud answers 409. A hub keeps such text private, and ignores this."
    ),
]

Count = Annotated[
    int,
    Query(ge=1, description=f"More than {MAX_RESULTS:,} counts as {MAX_RESULTS:,}."),
    AfterValidator(_at_most),
]
Cursor = Annotated[str, Query(description="The `next` of the page before.")]
KindName = Annotated[
    str, Query(description="Without it, all kinds.", json_schema_extra={"enum": ["", *Kind]})
]
Speaker = Annotated[Name | None, Query(description="A name, `me` for the wearer, or `unknown`.")]
Since = Annotated[Moment | None, Query(description="Only what was captured from then on.")]
Until = Annotated[Moment | None, Query(description="Only what was captured before then.")]
Private = Annotated[
    bool, Query(description="With core and private records, if the token gets them.")
]
