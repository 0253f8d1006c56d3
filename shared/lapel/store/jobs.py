"""The durable queue of records that the gate or a reasoner has yet to read."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from lapel.store.database import LISTED, Database
from lapel.store.rows import HIDDEN, micros

_FIRST_RETRY = timedelta(seconds=30)
_MOST_DOUBLINGS = 7
LONGEST_WAIT = _FIRST_RETRY * 2**_MOST_DOUBLINGS
_CAPPED = f"CASE WHEN attempts < {_MOST_DOUBLINGS} THEN attempts ELSE {_MOST_DOUBLINGS} END"
_NUMBERS = f"SELECT n FROM records WHERE id {LISTED}"
# The records that a replica files itself: an agent's, and turns that were added in the cloud and
# that no hub has changed since.
_OWN = (
    """(scope != '' OR (fields = '{"event_type":"utterance","via_cloud":true}' """
    "AND EXISTS (SELECT 1 FROM changes WHERE changes.id = records.id AND origin IS NULL)))"
)


class Stage(StrEnum):
    GATE = "gate"
    LOCAL = "local"
    CONVERSATION = "conversation"
    """The turn is talk, and waits to be read with the rest of its conversation."""
    LLM = "llm"
    LLM_CONVERSATION = "llm_conversation"
    """Its conversation has been consolidated, and waits for the LLM to read it as a whole."""


@dataclass(frozen=True, slots=True)
class JobBacklog:
    waiting: int
    failing: int
    error: str | None


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, ids: Iterable[str], stage: Stage = Stage.LOCAL) -> None:
        self._database.run(
            f"INSERT INTO jobs (stage, n) SELECT ?, n FROM records WHERE id {LISTED} "
            f"AND substr(scope, 1, {len(HIDDEN)}) != '{HIDDEN}' "
            "ON CONFLICT (n, stage) DO UPDATE SET attempts = 0, not_before = 0, error = NULL",
            *(stage, json.dumps(list(ids))),
        )

    def due(self, stage: Stage, now: datetime, limit: int, *, own: bool = False) -> list[int]:
        """Row numbers of waiting records, all of one conversation, in the order of capture.

        With `own`, only those that a replica does not leave to a hub.
        """
        # Also ready: a retry that is further off than the longest back-off, since a clock that ran
        # ahead must have set it.
        ready = "stage = ? AND not_before NOT BETWEEN ? AND ?" + f" AND {_OWN}" * own
        when = (stage, micros(now) + 1, micros(now + LONGEST_WAIT))
        tables = "jobs CROSS JOIN records USING (n)"
        first = self._database.rows(
            f"SELECT conversation, scope FROM {tables} WHERE {ready} ORDER BY n LIMIT 1", *when
        )
        if not first:
            return []
        return self._database.column(
            f"SELECT n FROM {tables} WHERE {ready} AND conversation IS NOT DISTINCT FROM ? "
            "AND scope = ? ORDER BY at, n LIMIT ?",
            *(*when, *first[0], limit),
        )

    def await_end(
        self, ids: Iterable[str], not_before: datetime, stage: Stage = Stage.CONVERSATION
    ) -> None:
        """Queue turns that are not to be read before their conversation may have ended."""
        listed = list(ids)
        self.add(listed, stage)
        sql = f"UPDATE jobs SET not_before = ? WHERE stage = ? AND n IN ({_NUMBERS})"
        self._database.run(sql, micros(not_before), stage, json.dumps(listed))

    def conversations(
        self, due_at: datetime | None = None, stage: Stage = Stage.CONVERSATION
    ) -> list[str]:
        """Those that wait to be consolidated, oldest first; or those of them that are due."""
        sql = "SELECT conversation FROM jobs CROSS JOIN records USING (n) WHERE stage = ? "
        sql += "GROUP BY conversation"
        if due_at is None:
            return self._database.column(f"{sql} ORDER BY min(at)", stage)
        return self._database.column(
            f"{sql} HAVING max(not_before) NOT BETWEEN ? AND ? ORDER BY min(at)",
            *(stage, micros(due_at) + 1, micros(due_at + LONGEST_WAIT)),
        )

    def waiting_in(self, conversation: str, stage: Stage = Stage.CONVERSATION) -> list[str]:
        """The ids of its turns that wait for that stage."""
        sql = (
            "SELECT id FROM records CROSS JOIN jobs USING (n) WHERE conversation = ? AND stage = ?"
        )
        return self._database.column(sql, conversation, stage)

    def finish(self, ids: Iterable[str], stage: Stage) -> int:
        """Delete these jobs, and return how many there were: another process may have done some."""
        sql = f"DELETE FROM jobs WHERE stage = ? AND n IN ({_NUMBERS}) RETURNING n"
        return len(self._database.rows(sql, stage, json.dumps(list(ids))))

    def postpone(self, ids: Iterable[str], stage: Stage, now: datetime, error: str) -> None:
        self._database.run(
            f"UPDATE jobs SET not_before = ? + (? << CAST({_CAPPED} AS INTEGER)), "
            f"attempts = attempts + 1, error = ? WHERE stage = ? AND n IN ({_NUMBERS})",
            *(micros(now), _FIRST_RETRY // timedelta(microseconds=1)),
            *(error, stage, json.dumps(list(ids))),
        )

    def postpone_all(self, stage: Stage, now: datetime, error: str) -> None:
        sql = "SELECT id FROM jobs JOIN records USING (n) WHERE stage = ? AND not_before <= ?"
        self.postpone(self._database.column(sql, stage, micros(now)), stage, now, error)

    def hold_off(self, stage: Stage, now: datetime, pause: timedelta) -> None:
        """None of a stage's jobs is due for so long, which is at most `LONGEST_WAIT`."""
        until = micros(now + pause)
        sql = "UPDATE jobs SET not_before = ? WHERE stage = ? AND not_before < ?"
        self._database.run(sql, until, stage, until)

    def hasten(self) -> None:
        """Make every postponed job due."""
        self._database.run("UPDATE jobs SET not_before = 0")

    def drop(self, stage: Stage) -> None:
        """Delete a stage's jobs, except to file a replica's own records, which no hub does."""
        spared = f" AND NOT EXISTS (SELECT 1 FROM records WHERE n = jobs.n AND {_OWN})"
        sql = "DELETE FROM jobs WHERE stage = ?" + spared * (stage is Stage.LOCAL)
        self._database.run(sql, stage)

    def backlog(self) -> JobBacklog:
        """In records, and without those that wait to be consolidated."""
        sql = "SELECT count(DISTINCT n), count(error), max(error) FROM jobs WHERE stage != ?"
        return JobBacklog(*self._database.rows(sql, Stage.CONVERSATION)[0])

    def talk_backlog(self) -> JobBacklog:
        """In conversations that wait to be consolidated."""
        sql = (
            "SELECT count(DISTINCT conversation), "
            "count(DISTINCT CASE WHEN error IS NOT NULL THEN conversation END), max(error) "
            "FROM jobs CROSS JOIN records USING (n) WHERE stage = ?"
        )
        return JobBacklog(*self._database.rows(sql, Stage.CONVERSATION)[0])
