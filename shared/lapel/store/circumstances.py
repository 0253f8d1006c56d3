"""What a hub knows of a record beyond its words: how it came, and how it has been judged."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

from lapel.store.database import LISTED, Database, is_hub
from lapel.types.kinds import EventType


@dataclass(frozen=True, slots=True)
class Circumstance:
    overheard: bool | None = None
    """It was not addressed to Lapel. None for an import, and from before hub store 4."""
    maybe_wearer: bool = False
    """Its speaker has another name, and may be the wearer all the same."""
    not_private: bool = False
    """The user has overruled the gate."""
    from_another_hub: bool = False
    """Another hub has judged its privacy. Making it private here would erase that hub's copy."""


class Circumstances:
    """Only a hub has the table. On a replica, reads give the defaults and writes do nothing."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, ids: Iterable[str]) -> defaultdict[str, Circumstance]:
        found = defaultdict[str, Circumstance](Circumstance)
        sql = (
            "SELECT id, overheard, maybe_wearer, not_private, from_another_hub "
            f"FROM circumstances JOIN records USING (n) WHERE id {LISTED}"
        )
        rows = self._database.rows(sql, json.dumps(list(ids))) if self._on_hub else []
        for id, overheard, *flags in rows:
            found[id] = Circumstance(
                None if overheard is None else bool(overheard), *map(bool, flags)
            )
        return found

    def put(self, id: str, circumstance: Circumstance) -> None:
        if self._on_hub:
            self._database.run(
                "INSERT OR REPLACE INTO circumstances "
                "SELECT n, ?, ?, ?, ? FROM records WHERE id = ?",
                *(*astuple(circumstance), id),
            )

    @cached_property
    def _on_hub(self) -> bool:
        return is_hub(self._database)


@dataclass(frozen=True, slots=True)
class ScoredTurn:
    id: str
    speaker: str
    private: bool
    overheard: bool
    maybe_wearer: bool
    not_private: bool
    from_another_hub: bool
    chances: tuple[float, float, float] | None
    """The chances that it is about the health of its speaker, its listener or somebody else.

    None if the turn mentions no health topic.
    """


class HealthScores:
    """Whose health each turn is about, so that a conversation is judged as it grows. Hub only."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, scores: Iterable[tuple[str, Sequence[float]]]) -> None:
        self._database.run_many(
            "INSERT OR REPLACE INTO health_scores SELECT n, ?, ?, ? FROM records WHERE id = ?",
            ((*chances, id) for id, chances in scores),
        )

    def of_conversation(self, conversation: str) -> list[ScoredTurn]:
        rows = self._database.rows(
            "SELECT id, records.speaker, private, overheard, maybe_wearer, not_private, "
            "from_another_hub, health_scores.speaker, listener, other FROM records "
            "LEFT JOIN circumstances USING (n) LEFT JOIN health_scores USING (n) "
            "WHERE conversation = ? AND +event_type = ? ORDER BY at, n",
            *(conversation, EventType.UTTERANCE),
        )
        return [
            ScoredTurn(
                *(id, speaker, bool(private), bool(heard), bool(maybe), bool(freed), bool(foreign)),
                None if chances[0] is None else (chances[0], chances[1], chances[2]),
            )
            for id, speaker, private, heard, maybe, freed, foreign, *chances in rows
        ]
