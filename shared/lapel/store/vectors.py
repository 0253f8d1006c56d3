"""The vector index: int8 vectors of one model, compared by sqlite-vec or pgvector."""

import json
from collections.abc import Iterable

from lapel.store.database import LISTED, Database, Quantised
from lapel.store.sketches import Sketches
from lapel.types.records import Record
from lapel.types.vectors import Vector, quantise, restore

VECTOR_MODEL = "vector_model"
"""Where `meta` names the model of the stored vectors."""

_OF_MODEL = f"(SELECT value FROM meta WHERE key = '{VECTOR_MODEL}') IS NOT DISTINCT FROM ?"


class Vectors:
    """Another process may change the store's model at any time, so each use checks it."""

    def __init__(self, database: Database, sketches: Sketches) -> None:
        self._database = database
        self._sketches = sketches
        self.model: str | None = None
        """The model of the vectors that this process hands in, unless it names another."""

    def add(self, n: int, record: Record, vector: Vector | None) -> None:
        """Store a new record's vector and sketch. `set` would take twice the statements."""
        vector = self._usable(vector, None)
        self._sketches.add(n, record, vector)
        self._insert(n, vector)

    def set(self, n: int, vector: Vector | None, model: str | None = None) -> None:
        """With None, or a vector of the wrong model, the record waits in `missing`."""
        vector = self._usable(vector, model)
        self._sketches.sign(n, vector)
        self._database.run("DELETE FROM vectors WHERE n = ?", n)
        self._database.run("DELETE FROM unembedded WHERE n = ?", n)
        self._insert(n, vector)

    def missing(self, limit: int) -> list[int]:
        return self._database.column("SELECT n FROM unembedded ORDER BY n DESC LIMIT ?", limit)

    def clear(self) -> None:
        self._database.run("DELETE FROM vectors")
        self._sketches.unsign_all()
        self._database.run("DELETE FROM unembedded")
        self._database.run("INSERT INTO unembedded (n) SELECT n FROM records")

    def of(self, ids: Iterable[str]) -> dict[str, Vector]:
        rows = self._database.rows(
            "SELECT id, vector FROM records JOIN vectors USING (n) "
            f"WHERE id {LISTED} AND {_OF_MODEL}",
            json.dumps(list(ids)),
            self.model,
        )
        return {id: restore(vector) for id, vector in rows}

    def quantised(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The int8 vectors as stored, by id, whichever model made them."""
        sql = f"SELECT id, vector FROM records JOIN vectors USING (n) WHERE id {LISTED}"
        return dict(self._database.rows(sql, json.dumps(list(ids))))

    def width(self) -> int | None:
        width: int | None = self._database.value("SELECT length(vector) FROM vectors LIMIT 1")
        return width

    def similarity(
        self, vector: Vector, numbers: Iterable[int], model: str | None = None
    ) -> dict[int, float]:
        """Cosines by row number. Empty if the stored vectors are of another model."""
        rows = self._database.rows(
            f"SELECT n, 1 - {self._database.cosine_distance} FROM vectors "
            f"WHERE n {LISTED} AND {_OF_MODEL}",
            *(Quantised(quantise(vector)), json.dumps(list(numbers)), model or self.model),
        )
        return dict(rows)

    def numbered(self, numbers: Iterable[int], model: str) -> dict[int, Vector]:
        rows = self._database.rows(
            f"SELECT n, vector FROM vectors WHERE n {LISTED} AND {_OF_MODEL}",
            *(json.dumps(list(numbers)), model),
        )
        return {n: restore(vector) for n, vector in rows}

    def _usable(self, vector: Vector | None, model: str | None) -> Vector | None:
        if vector is None or self._database.value(f"SELECT {_OF_MODEL}", model or self.model):
            return vector
        return None

    def _insert(self, n: int, vector: Vector | None) -> None:
        if vector is None:
            self._database.run("INSERT INTO unembedded (n) VALUES (?)", n)
        else:
            sql = "INSERT INTO vectors (n, vector) VALUES (?, ?)"
            self._database.run(sql, n, Quantised(quantise(vector)))
