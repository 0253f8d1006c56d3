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
    signs: list[bytes | None]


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
        sql = "SELECT seq, n, traits, signs FROM sketches WHERE seq > ? ORDER BY seq LIMIT ?"
        while rows := self._database.rows(sql, seq, _BATCH):
            seqs, numbers, traits, bits = zip(*rows, strict=True)
            seq = seqs[-1]
            yield SketchBatch(
                seq, np.array(numbers), np.frombuffer(b"".join(traits), TRAITS), [*bits]
            )
