"""The thumbnails and image vectors of sightings. A replica has none, nor any table for them."""

import json
from collections.abc import Iterable
from functools import cached_property

from lapel.inputs import ImageVector
from lapel.models.embedder import Vector
from lapel.store.database import Database
from lapel.store.sketches import signs
from lapel.store.vectors import quantise, restore

_NUMBER = "(SELECT n FROM records WHERE id = ?)"


class Pictures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, id: str, thumbnail: bytes | None, vector: ImageVector | None) -> None:
        if thumbnail:
            self._database.run(f"INSERT INTO thumbnails VALUES ({_NUMBER}, ?)", id, thumbnail)
        if vector:
            self._database.run(
                f"INSERT INTO picture_vectors VALUES ({_NUMBER}, ?, ?, ?)",
                *(id, vector.model, signs(vector.values), quantise(vector.values)),
            )

    def thumbnail(self, id: str) -> bytes | None:
        sql = f"SELECT image FROM thumbnails WHERE n = {_NUMBER}"
        image: bytes | None = self._database.value(sql, id) if self._kept_here else None
        return image

    def signs_after(self, n: int, model: str, limit: int) -> list[tuple[int, bytes]]:
        """Row numbers, in order, each with the signs of its vector."""
        sql = (
            "SELECT n, signs FROM picture_vectors INDEXED BY picture_signs "
            "WHERE model = ? AND n > ? ORDER BY n LIMIT ?"
        )
        return self._database.rows(sql, model, n, limit) if self._kept_here else []

    def vectors(self, numbers: Iterable[int]) -> dict[int, Vector]:
        sql = "SELECT n, vector FROM picture_vectors WHERE n IN (SELECT value FROM json_each(?))"
        rows = self._database.rows(sql, json.dumps(list(numbers)))
        return {n: restore(vector) for n, vector in rows}

    @cached_property
    def _kept_here(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM sqlite_schema WHERE name = 'thumbnails'"))
