"""The thumbnails and image vectors of sightings. A replica has thumbnails at most."""

import json
from collections.abc import Iterable
from functools import cached_property

from lapel.store.database import LISTED, Database, is_hub
from lapel.store.sketches import signs
from lapel.types.inputs import ImageVector
from lapel.types.vectors import Vector, quantise, restore

_NUMBER = "(SELECT n FROM records WHERE id = ?)"


class Pictures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, id: str, thumbnail: bytes | None, vector: ImageVector | None) -> None:
        if thumbnail:
            sql = f"INSERT INTO thumbnails (n, image) VALUES ({_NUMBER}, ?)"
            self._database.run(sql, id, thumbnail)
        if vector:
            self._database.run(
                f"INSERT INTO picture_vectors VALUES ({_NUMBER}, ?, ?, ?)",
                *(id, vector.model, signs(vector.values), quantise(vector.values)),
            )

    def thumbnail(self, id: str) -> bytes | None:
        sql = f"SELECT image FROM thumbnails WHERE n = {_NUMBER}"
        image: bytes | None = self._database.value(sql, id)
        return image

    def signs_after(self, n: int, model: str, limit: int) -> list[tuple[int, bytes]]:
        """Row numbers, in order, each with the signs of its vector."""
        sql = (
            "SELECT n, signs FROM picture_vectors INDEXED BY picture_signs "
            "WHERE model = ? AND n > ? ORDER BY n LIMIT ?"
        )
        return self._database.rows(sql, model, n, limit) if self._has_vectors else []

    def vector_width(self, model: str) -> int | None:
        sql = "SELECT length(vector) FROM picture_vectors WHERE model = ? LIMIT 1"
        width: int | None = self._database.value(sql, model)
        return width

    def vectors(self, numbers: Iterable[int]) -> dict[int, Vector]:
        sql = f"SELECT n, vector FROM picture_vectors WHERE n {LISTED}"
        rows = self._database.rows(sql, json.dumps(list(numbers)))
        return {n: restore(vector) for n, vector in rows}

    @cached_property
    def _has_vectors(self) -> bool:
        return is_hub(self._database)
