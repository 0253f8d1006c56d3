"""A few bytes for each record, which a search holds in memory so that it decrypts few pages."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lapel.store.database import Database
from lapel.store.rows import micros
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Record
from lapel.types.vectors import Vector

Numbers = NDArray[np.int64]
"""Row numbers of records."""

TRAITS = np.dtype(
    [
        ("at", "<i8"),
        ("conversation", "<u4"),
        ("speaker", "<u4"),
        ("scope", "<u4"),
        ("length", "<u2"),
        ("kind", "u1"),
        ("event_type", "u1"),
        ("private", "?"),
        ("outdated", "?"),
        ("derived", "?"),
        ("asks", "?"),
    ]
)
_PACKED = struct.Struct("<qIIIHBB????")
_CODES = {each: code for sort in (Kind, EventType) for code, each in enumerate(sort, 1)}
_ERASED = bytes(_PACKED.size)
_BATCH = 20_000
_PUT = (
    "INSERT INTO sketches (n, traits, signs) VALUES (?, ?, ?) "
    "ON CONFLICT (n) DO UPDATE SET seq = excluded.seq, {}"
)
# The database joins each column, since a Python object for each row would take most of the time.
_JOINED = """
SELECT string_agg(CAST(n AS TEXT), ','), CAST(string_agg(traits, ?1) AS BLOB),
    CAST(string_agg(CASE WHEN length(signs) = ?2 THEN signs ELSE ?3 END, ?1) AS BLOB)
FROM sketches WHERE seq > ?4 AND seq <= ?5
"""


def code(sort: Kind | EventType | None) -> int:
    return _CODES[sort] if sort else 0


def name_code(name: str | None) -> int:
    """A 32-bit hash of a name. A collision only wastes a candidate, since SQL filters again."""
    return zlib.crc32((name or "").casefold().encode(errors="replace"))


def signs(vector: Vector) -> bytes:
    """One bit for each dimension, filled up to whole 64-bit words."""
    return np.packbits(vector > 0).tobytes().ljust(-(-len(vector) // 64) * 8, b"\0")


def traits_of(record: Record) -> bytes:
    return _PACKED.pack(
        micros(record.at),
        *map(name_code, (record.conversation, record.speaker, record.scope)),
        min(len(record.text), 0xFFFF),
        *(code(record.kind), code(record.event_type)),
        *(record.private, record.outdated, bool(record.sources)),
        "?" in record.text or "？" in record.text,
    )


@dataclass(frozen=True, slots=True)
class SketchBatch:
    last_seq: int
    numbers: Numbers
    traits: NDArray[np.void]
    """All zero for an erased record."""
    signs: NDArray[np.uint64]
    """One row for each record, which is all zero if it has no vector."""


class Sketches:
    """Each change moves a sketch to the end of the table, so a reader loads only what is new."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, n: int, record: Record, vector: Vector | None) -> None:
        self._database.run(
            "INSERT INTO sketches (n, traits, signs) VALUES (?, ?, ?)",
            *(n, traits_of(record), None if vector is None else signs(vector)),
        )

    def describe(self, n: int, record: Record) -> None:
        """Update a record's traits, and keep its signs."""
        self._database.run(_PUT.format("traits = excluded.traits"), n, traits_of(record), None)

    def sign(self, n: int, vector: Vector | None) -> None:
        """Update the signs of a record that already has a sketch, and keep its traits."""
        bits = None if vector is None else signs(vector)
        self._database.run(_PUT.format("signs = excluded.signs"), n, _ERASED, bits)

    def erase(self, n: int) -> None:
        self._database.run(_PUT.format("traits = excluded.traits, signs = NULL"), n, _ERASED, None)

    def unsign_all(self) -> None:
        """Drop all signs. No `seq` changes: readers reload anyway when the vector model changes."""
        self._database.run("UPDATE sketches SET signs = NULL")

    def highest(self) -> int:
        """The highest row number that any record has had, erased ones included."""
        return int(self._database.value("SELECT max(n) FROM sketches") or 0)

    def after(self, seq: int) -> Iterator[SketchBatch]:
        last = self._database.value("SELECT max(seq) FROM sketches") or 0
        if seq >= last:
            return
        sql = "SELECT length(signs) FROM sketches WHERE signs IS NOT NULL LIMIT 1"
        width = self._database.value(sql) or 0
        for start in range(seq, last, _BATCH):
            end = min(start + _BATCH, last)
            ((numbers, traits, bits),) = self._database.rows(
                _JOINED, b"", width, bytes(width), start, end
            )
            if numbers:
                rows = np.fromstring(numbers, np.int64, sep=",")
                words = np.frombuffer(bits or b"", np.uint64).reshape(len(rows), width // 8)
                yield SketchBatch(end, rows, np.frombuffer(traits, TRAITS), words)
