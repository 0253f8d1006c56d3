"""The tables of voice prints, on a hub. A print is bytes here: the hub makes and compares them."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from lapel.store.database import LISTED, Database
from lapel.store.rows import micros
from lapel.types.records import Record

_OF_TURNS = f"n IN (SELECT n FROM records WHERE id {LISTED})"
_IS_UNNAMED = "(speaker = 'unknown' OR speaker GLOB 'voice-[0-9]*')"
_SPEAKER = f"iif({_IS_UNNAMED}, coalesce(voice, speaker), speaker)"

StoredPrint = tuple[bytes, float]
"""A vector, and the seconds of speech that it was made from."""


class PrintedTurn(NamedTuple):
    id: str
    speaker: str
    """Its speaker if that has a name, or else the voice that it is in."""
    vector: bytes
    seconds: float
    conversation: str | None
    is_detached: bool
    """The user has said that it is not in the voice that it sounds like."""


class VoicePrints:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def has_wearer(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM wearer_prints LIMIT 1"))

    def of_wearer(self, limit: int, *, without: int | None = None) -> list[StoredPrint]:
        """The latest prints, less those of the naming `without`."""
        return self._database.rows(
            "SELECT print, seconds FROM wearer_prints WHERE coalesce(naming != ?, 1) "
            "ORDER BY rowid DESC LIMIT ?",
            *(without, limit),
        )

    def enrolled_by(self, naming: int) -> list[StoredPrint]:
        sql = "SELECT print, seconds FROM wearer_prints WHERE naming = ?"
        return self._database.rows(sql, naming)

    def of_turns(self, ids: Iterable[str]) -> list[PrintedTurn]:
        return self._turns(_OF_TURNS, json.dumps(list(ids)))

    def lasting(self) -> list[PrintedTurn]:
        """The prints that never expire, by which speakers are recognised."""
        return self._turns("expires IS NULL")

    def exemplars(self, each: int) -> list[PrintedTurn]:
        """The longest few prints of each voice that has no name."""
        return self._turns(
            f"{_IS_UNNAMED} AND n IN (SELECT n FROM (SELECT n, row_number() OVER "
            "(PARTITION BY voice ORDER BY seconds DESC) AS place FROM turn_prints "
            "WHERE voice GLOB 'voice-*') WHERE place <= ?)",
            each,
        )

    def spoken_by(self, speaker: str) -> list[PrintedTurn]:
        return self._turns(f"{_SPEAKER} = ?", speaker)

    def of_conversation(self, conversation: str | None) -> list[PrintedTurn]:
        """The prints of a conversation's turns, or with None, of all turns."""
        return self._turns("conversation = ?", conversation) if conversation else self._turns("1")

    def around(self, turn: Record, since: datetime) -> list[PrintedTurn]:
        """Those of a turn's conversation, and of any turn between `since` and it."""
        return self._turns(
            "n IN (SELECT n FROM records WHERE conversation = ? "
            "UNION SELECT n FROM records WHERE at BETWEEN ? AND ?)",
            *(turn.conversation, micros(since), micros(turn.at)),
        )

    def heard_by(self, ref: str, since: datetime, until: datetime) -> list[PrintedTurn]:
        return self._turns("ref = ? AND at BETWEEN ? AND ?", ref, micros(since), micros(until))

    def speakers(self) -> list[tuple[str, int, str]]:
        """Each speaker who has prints, how many, and the id of their last turn. Latest first."""
        rows = self._database.rows(
            f"SELECT {_SPEAKER}, count(*), id, max(at) FROM turn_prints CROSS JOIN records "
            "USING (n) WHERE scope = '' GROUP BY 1 ORDER BY 4 DESC"
        )
        return [(speaker, turns, last) for speaker, turns, last, _ in rows]

    def best_first(self) -> list[tuple[str, str, float]]:
        """Each print's speaker, vector in hex and seconds: the lasting ones, then the longest."""
        return self._database.rows(
            "SELECT speaker, hex(print), seconds FROM turn_prints CROSS JOIN records USING (n) "
            "ORDER BY expires IS NOT NULL, seconds DESC"
        )

    def add_wearer(self, prints: Iterable[StoredPrint], keep: int, naming: int | None) -> None:
        """Add prints of the wearer's voice, and delete all but the latest `keep`."""
        with self._database.transaction():
            self._database.run_many(
                "INSERT INTO wearer_prints (print, seconds, naming) VALUES (?, ?, ?)",
                ((*each, naming) for each in prints),
            )
            self._database.run(
                "DELETE FROM wearer_prints WHERE rowid NOT IN "
                "(SELECT rowid FROM wearer_prints ORDER BY rowid DESC LIMIT ?)",
                keep,
            )

    def add_turn(self, id: str, heard: StoredPrint, expires: datetime) -> None:
        self._database.run(
            "INSERT OR REPLACE INTO turn_prints (n, print, seconds, expires) "
            "SELECT n, ?, ?, ? FROM records WHERE id = ?",
            *(*heard, micros(expires), id),
        )

    def set_voice(self, ids: Iterable[str], voice: str | None) -> None:
        sql = f"UPDATE turn_prints SET voice = ? WHERE {_OF_TURNS}"
        self._database.run(sql, voice, json.dumps(list(ids)))

    def merge_voice(self, voice: str, into: str) -> None:
        self._database.run("UPDATE turn_prints SET voice = ? WHERE voice = ?", into, voice)

    def make_lasting(self, ids: Iterable[str]) -> None:
        sql = f"UPDATE turn_prints SET expires = NULL WHERE {_OF_TURNS}"
        self._database.run(sql, json.dumps(list(ids)))

    def let_expire(self, ids: Iterable[str], at: datetime) -> None:
        sql = f"UPDATE turn_prints SET expires = ? WHERE expires IS NULL AND {_OF_TURNS}"
        self._database.run(sql, micros(at), json.dumps(list(ids)))

    def drop_expired(self, now: datetime) -> None:
        self._database.run("DELETE FROM turn_prints WHERE expires < ?", micros(now))

    def _turns(self, condition: str, *parameters: object) -> list[PrintedTurn]:
        rows = self._database.rows(
            f"SELECT id, {_SPEAKER}, print, seconds, conversation, voice IS 'unknown' "
            "FROM turn_prints JOIN records USING (n) "
            f"WHERE +scope = '' AND {condition} ORDER BY +n",  # a hidden turn names nobody
            *parameters,
        )
        return list(map(PrintedTurn._make, rows))


def delete_turn_prints(database: Database, ids: Iterable[str] | None) -> list[str]:
    """Delete the prints of these turns, or of all. Returns the ids of the turns that had one."""
    condition, values = ("1", []) if ids is None else (_OF_TURNS, [json.dumps(list(ids))])
    sql = f"SELECT id FROM turn_prints JOIN records USING (n) WHERE {condition}"
    turns = database.column(sql, *values)
    database.run(f"DELETE FROM turn_prints WHERE {condition}", *values)
    return turns


def delete_wearer_prints(database: Database) -> int:
    return len(database.rows("DELETE FROM wearer_prints RETURNING 1"))
