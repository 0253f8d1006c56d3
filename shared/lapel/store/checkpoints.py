"""How far each long input has been read, so that it resumes with no turn lost or doubled."""

from collections.abc import Callable, Sequence

from lapel.store.database import Database

InTransaction = Callable[[Sequence[str | None]], None]
"""A callback inside the transaction that stores some inputs: its writes commit with theirs.

It gets the id of each input in order, or None for one that was already stored.
"""


class Checkpoints:
    """Positions by name. The table is called `bookmarks`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str) -> float:
        return self._database.value("SELECT position FROM bookmarks WHERE name = ?", name) or 0.0

    def set(self, name: str, position: float) -> None:
        self._database.run("INSERT OR REPLACE INTO bookmarks VALUES (?, ?)", name, position)

    def set_if_missing(self, name: str, position: float) -> None:
        sql = "INSERT INTO bookmarks (name, position) VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._database.run(sql, name, position)

    def under(self, prefix: str) -> dict[str, float]:
        sql = "SELECT name, position FROM bookmarks WHERE name > ? AND name < ?"
        return dict(self._database.rows(sql, prefix, f"{prefix}\U0010ffff"))

    def drop(self, name: str) -> None:
        self._database.run("DELETE FROM bookmarks WHERE name = ?", name)
