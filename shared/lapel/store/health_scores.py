"""Whose health each turn is about, kept so that a conversation can be judged as it grows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lapel.store.database import Database
from lapel.types.kinds import EventType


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
    """Of the speaker's, the listener's and somebody else's health. None if it has no topic."""


class HealthScores:
    """Hub only."""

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
