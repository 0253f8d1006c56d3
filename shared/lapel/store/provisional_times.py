"""`memory.undated`: the records that were dated by a clock which may yet be corrected."""

from collections.abc import Iterable

from lapel.store.database import Database


class Undated:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, ids: Iterable[str]) -> None:
        self._database.run_many("INSERT OR IGNORE INTO undated VALUES (?)", zip(ids))

    def ids(self) -> list[str]:
        return self._database.column("SELECT id FROM undated")

    def clear(self) -> None:
        self._database.run("DELETE FROM undated")
