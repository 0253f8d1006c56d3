"""Reading an export, which may be cut, damaged or made up. No message quotes it."""

import json
import re
from collections.abc import Iterable, Iterator

from pydantic import ValidationError

from lapel.errors import InputError, NewerVersionError
from lapel.exports.lines import LINE, MAX_LINE_LENGTH, NAME, VERSION, End, Line

_UNTOUCHED = "Nothing was imported"
_CUT = f"The export is cut short. {_UNTOUCHED}: copy the file again, or make a new export"
_FIELD = re.compile(r"[a-z_]{1,20}|\d+")


def read_lines(given: Iterable[str | bytes]) -> Iterator[tuple[int, Line]]:
    """Each line between the header and the end, with its number in the file."""
    numbered = _filled(given)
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
    return InputError(f"Line {number:,} cannot be used: {reason}. {_UNTOUCHED}")


def _filled(given: Iterable[str | bytes]) -> Iterator[tuple[int, str]]:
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
        return "its `type` must be record, tombstone, stretch, bookmark or end"
    path = ".".join(part for part in map(str, first["loc"][1:]) if _FIELD.fullmatch(part))
    message = first["msg"].removeprefix("Value error, ")
    return (f"in `{path}`, " if path else "") + message[:1].lower() + message[1:]
