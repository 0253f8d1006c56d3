"""The vector index: int8 vectors of one model, compared by sqlite-vec."""

import json
from collections.abc import Iterable

import numpy as np

from lapel.models.embedder import Vector
from lapel.store.database import Database
from lapel.store.selection import Selection

_SIMILARITY = "1 - vec_distance_cosine(vec_int8(vector), vec_int8(?))"


def quantise(vector: Vector) -> bytes:
    """Only the direction matters, so each vector is scaled to fill the whole int8 range."""
    return bytes(np.round(vector * (127 / np.abs(vector).max())).astype(np.int8))


def restore(quantised: bytes) -> Vector:
    vector = np.frombuffer(quantised, dtype=np.int8).astype(np.float32)
    unit: Vector = vector / np.linalg.norm(vector)
    return unit


class Vectors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def set(self, n: int, vector: Vector | None) -> None:
        """With None, the record waits in `missing` until it is given one."""
        self._database.run("DELETE FROM vectors WHERE n = ?", n)
        if vector is None:
            self._database.run("INSERT OR IGNORE INTO unembedded VALUES (?)", n)
        else:
            self._database.run("DELETE FROM unembedded WHERE n = ?", n)
            self._database.run("INSERT INTO vectors (n, vector) VALUES (?, ?)", n, quantise(vector))

    def missing(self, limit: int) -> list[int]:
        return self._database.column("SELECT n FROM unembedded ORDER BY n DESC LIMIT ?", limit)

    def clear(self) -> None:
        self._database.run("DELETE FROM vectors")
        self._database.run("INSERT OR IGNORE INTO unembedded SELECT n FROM records")

    def of(self, ids: Iterable[str]) -> dict[str, Vector]:
        rows = self._database.rows(
            "SELECT id, vector FROM records JOIN vectors USING (n) "
            "WHERE id IN (SELECT value FROM json_each(?))",
            json.dumps(list(ids)),
        )
        return {id: restore(vector) for id, vector in rows}

    def nearest(self, vector: Vector, selection: Selection, limit: int) -> dict[int, float]:
        """The cosines of the most similar records, by row number."""
        condition, parameters = selection.sql()
        rows = self._database.rows(
            f"SELECT n, {_SIMILARITY} AS score FROM records JOIN vectors USING (n) "
            f"WHERE {condition} ORDER BY score DESC LIMIT ?",
            quantise(vector),
            *parameters,
            limit,
        )
        return dict(rows)

    def similarity(self, vector: Vector, numbers: Iterable[int]) -> dict[int, float]:
        rows = self._database.rows(
            f"SELECT n, {_SIMILARITY} FROM vectors WHERE n IN (SELECT value FROM json_each(?))",
            quantise(vector),
            json.dumps(list(numbers)),
        )
        return dict(rows)
