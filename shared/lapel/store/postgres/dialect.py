"""The portable SQL of `Database`, and its values, as PostgreSQL takes and gives them."""

import json
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
from psycopg import Connection
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.pq import Format
from psycopg.types.numeric import Int8BinaryDumper

from lapel.store.database import LIST, LISTED, Quantised, Row

_PARTS = re.compile(
    rf"""'[^']*'
    | (?P<listed>(?P<negated>NOT\ )?{re.escape(LISTED)})
    | (?P<list>{re.escape(LIST)})
    | (?P<slot>\?(?P<number>\d*)(?P<untyped>(?=\ IS\ (?:NOT\ )?NULL))?)
    | (?P<blob>\bAS\ BLOB\b)
    | (?P<conflict>ON\ CONFLICT\ ?\()
    | (?P<hint>\bCROSS\ (?=JOIN)|\ INDEXED\ BY\ \w+|(?<=[\s(])\+(?=[a-z(]))""",
    re.VERBOSE,
)
_WRITES = re.compile(r"\b(?:INSERT INTO|UPDATE \w+|DELETE FROM)\b")

# PostgreSQL's text cannot hold NUL or half a surrogate pair. A noncharacter escapes them.
_ESCAPE = "\ufdd0"
_UNSTORABLE = re.compile(f"[\0\ud800-\udfff{_ESCAPE}]")
_ESCAPED = re.compile(f"{_ESCAPE}([0-9a-f]{{4}})")
_HALFVEC_HEAD = struct.Struct(">HH")


class Array(str):
    """A parameter that is an array's literal."""

    @classmethod
    def of(cls, values: Sequence[object]) -> "Array":
        return cls(f"{{{','.join(map(_element, values))}}}")


@dataclass(frozen=True, slots=True)
class SqlStatement:
    sql: bytes
    writes: bool
    lists: frozenset[int]
    """Which parameters are JSON arrays."""

    def bind(self, parameters: Sequence[object]) -> list[object]:
        return [
            Array.of(json.loads(str(each))) if at in self.lists else _parameter(each)
            for at, each in enumerate(parameters)
        ]


@lru_cache(maxsize=1024)
def translate(sql: str, shared: bool) -> SqlStatement:
    """Rewrite portable SQL for PostgreSQL. With `shared`, conflict keys also get the tenant."""
    slots, lists = 0, set[int]()

    def rewritten(part: re.Match[str]) -> str:
        nonlocal slots
        if part["listed"] or part["list"]:
            lists.add(slots)
            slots += 1
            if part["list"]:
                return f'unnest(${slots}::text[] COLLATE "C") AS list (value)'
            return f"!= ALL(${slots})" if part["negated"] else f"= ANY(${slots})"
        if part["slot"]:
            number = int(part["number"] or slots + 1)
            slots = max(slots, number)
            return f"${number}" if part["untyped"] is None else f"${number}::text"
        if part["blob"]:
            return "AS bytea"
        if part["conflict"] and shared:
            return "ON CONFLICT (tenant, "
        return "" if part["hint"] else part[0]

    text = _PARTS.sub(rewritten, sql)
    return SqlStatement(text.encode(), bool(_WRITES.search(sql)), frozenset(lists))


def escaped(text: str) -> str:
    return _UNSTORABLE.sub(lambda found: f"{_ESCAPE}{ord(found[0]):04x}", text)


def as_stored(rows: list[Row]) -> list[Row]:
    """The rows with their values converted to what SQLite would return."""
    return [tuple(map(_value, row)) for row in rows]


def adapt(connection: Connection[Any], halfvec: int) -> None:
    connection.adapters.register_dumper(int, Int8BinaryDumper)  # one plan for numbers of any size
    connection.adapters.register_dumper(Quantised, _HalfvecDumper)
    connection.adapters.register_loader(halfvec, _HalfvecLoader)


def _parameter(value: object) -> object:
    if isinstance(value, str):
        return str(escaped(value))
    return int(value) if isinstance(value, int) else value


def _value(value: object) -> object:
    if type(value) is str and _ESCAPE in value:
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value)
    if type(value) is Decimal:  # a sum or a mean
        return int(value) if value == int(value) else float(value)
    return value


def _element(value: object) -> str:
    if isinstance(value, str):
        return '"' + escaped(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
    return "NULL" if value is None else str(value)


class _HalfvecDumper(Dumper):
    """Every int8 is exactly a half-precision float, so both databases hold the same vector."""

    format = Format.BINARY

    def dump(self, obj: Quantised) -> bytes:
        return _HALFVEC_HEAD.pack(len(obj), 0) + np.frombuffer(obj, np.int8).astype(">f2").tobytes()


class _HalfvecLoader(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> bytes:
        return np.frombuffer(data, ">f2", offset=_HALFVEC_HEAD.size).astype(np.int8).tobytes()
