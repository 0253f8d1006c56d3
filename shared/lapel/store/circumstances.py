"""What a hub knows of a record beyond its words: how it came, and what the user has said of it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import cached_property

from lapel.store.database import LISTED, Database
from lapel.store.pictures import is_hub


@dataclass(frozen=True, slots=True)
class Circumstance:
    overheard: bool | None = None
    """It was not addressed to Lapel. None for an import, and from before hub store 4."""
    maybe_wearer: bool = False
    """Its speaker has another name, and may be the wearer all the same."""
    not_private: bool = False
    """The user has overruled the gate."""
    from_another_hub: bool = False
    """That hub has judged it, and would lose it if this one made it private."""


class Circumstances:
    """A replica keeps none, and so gives the defaults."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, ids: Iterable[str]) -> defaultdict[str, Circumstance]:
        found = defaultdict[str, Circumstance](Circumstance)
        sql = (
            "SELECT id, overheard, maybe_wearer, not_private, from_another_hub "
            f"FROM circumstances JOIN records USING (n) WHERE id {LISTED}"
        )
        rows = self._database.rows(sql, json.dumps(list(ids))) if self._kept else []
        for id, overheard, *flags in rows:
            found[id] = Circumstance(
                None if overheard is None else bool(overheard), *map(bool, flags)
            )
        return found

    def put(self, id: str, circumstance: Circumstance) -> None:
        if self._kept:
            self._database.run(
                "INSERT OR REPLACE INTO circumstances "
                "SELECT n, ?, ?, ?, ? FROM records WHERE id = ?",
                *(*astuple(circumstance), id),
            )

    @cached_property
    def _kept(self) -> bool:
        return is_hub(self._database)
