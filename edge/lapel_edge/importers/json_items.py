"""The items of a JSON file's lists, one at a time, so that its size does not matter."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, TextIO

import ijson
from pydantic import AfterValidator, BeforeValidator, ValidationError

from lapel.errors import InputError
from lapel.types.inputs import CAPTURE_YEARS
from lapel_edge.importers.items import Problem, tidied

MAX_ITEM_BYTES = 16 * 2**20
_MOST_VALUES = 1_000_000  # in one item: built, a value takes many times its bytes
_DEEPEST = 64

Place = tuple[str, ...]
"""The keys that lead to a value, with `EACH` for the items of a list."""
EACH = "[]"


def _capture_time(at: datetime) -> datetime:
    if at.year not in CAPTURE_YEARS:
        raise ValueError("not a capture time")
    return at if at.tzinfo else at.replace(tzinfo=UTC)


Moment = Annotated[
    Annotated[datetime, AfterValidator(_capture_time)] | None,
    BeforeValidator(lambda given: None if given == "" else given),
]
"""A time from a server, read as UTC unless it has an offset. None if it is null or empty."""


class _LimitedReader:
    """Gives the parser UTF-8, and raises once one item has taken more than `MAX_ITEM_BYTES`."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self.spent = 0
        self.pending = 0
        """What was read since the parser last gave a value."""
        self.line = 1

    def read(self, size: int) -> bytes:
        # The parser begins an unfinished value anew with each piece, so the pieces have to grow.
        data = self._text.read(size and max(size, self.pending // 4)).encode()
        self.spent += len(data)
        self.pending += len(data)
        self.line += data.count(b"\n")
        if self.spent > MAX_ITEM_BYTES:
            raise InputError(f"an item is over the {MAX_ITEM_BYTES >> 20} MB allowed for one")
        return data


def items_at(text: TextIO, places: Collection[Place]) -> Iterator[tuple[Place, Any]]:
    """Yield each value at one of `places`.

    Where the JSON breaks, it raises `InputError` after yielding all that came before.
    """
    source, path = _LimitedReader(text), list[str]()
    builder, depth, values = None, 0, 0
    for event, value in _events(source):
        source.pending, values = 0, values + 1
        if values > _MOST_VALUES:
            raise InputError(f"an item has more than the {_MOST_VALUES:,} values allowed for one")
        if builder is None:
            source.spent = values = 0
            if event not in ("map_key", "end_map", "end_array") and tuple(path) in places:
                builder, depth = ijson.ObjectBuilder(), len(path)
        _follow(path, event, value)
        if builder is not None:
            builder.event(event, tidied(value).strip() if event == "string" else value)
            if len(path) == depth:
                yield tuple(path), builder.value
                builder = None


def invalid(what: str, error: ValidationError) -> Problem:
    """Describe a validation error without the value, which Pydantic's own message would quote."""
    first = error.errors()[0]
    if not first["loc"]:
        return Problem(f"{what} is not an object")
    state = "missing" if first["type"] == "missing" else "not valid"
    return Problem(f"{what}: `{first['loc'][0]}` is {state}")


def _events(source: _LimitedReader) -> Iterator[tuple[str, Any]]:
    try:
        # Without `use_float`, an integer of thousands of digits crashes ijson's C parser.
        yield from ijson.basic_parse(source, buf_size=4096, multiple_values=True, use_float=True)
    except InputError:
        raise
    except (ijson.JSONError, ValueError, ArithmeticError):
        where = f"at or before line {source.line:,}"
        raise InputError(f"the JSON is damaged or cut short {where}; export it again") from None


def _follow(path: list[str], event: str, value: Any) -> None:
    if event in ("start_map", "start_array"):
        path.append(EACH if event == "start_array" else "")
        if len(path) > _DEEPEST:
            raise InputError(f"the JSON is nested more than {_DEEPEST} deep")
    elif event == "map_key":
        path[-1] = value
    elif event in ("end_map", "end_array"):
        path.pop()


def text_or_nothing(value: object) -> str:
    """For a field that is no reason to refuse its item, whatever it holds."""
    return value if isinstance(value, str) else ""
