"""The log of what the user has said about who spoke, from which a naming is undone. Hub only."""

import json
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from lapel.store.database import LISTED, Database, is_hub
from lapel.store.rows import micros
from lapel.types.inputs import ME, UNKNOWN


class NamedTurn(NamedTuple):
    id: str
    old_speaker: str
    new_speaker: str
    old_voice: str | None
    was_lasting: bool


class LoggedNaming(NamedTuple):
    id: int
    micros: int
    name: str
    was: str
    """Whose most of its turns were before. Empty if it has none."""
    turns: int


class Namings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, ids: Iterable[str], speaker: str, at: datetime) -> int:
        """Note the turns as they are, before they are given to `speaker`. Returns the number."""
        with self._database.transaction():
            naming: int = self._database.value(
                "INSERT INTO namings (at, last_turn) SELECT ?, coalesce(max(n), 0) FROM records "
                "RETURNING id",
                micros(at),
            )
            self._database.run(
                "INSERT INTO named_turns "
                "SELECT ?, n, speaker, ?, voice, print IS NOT NULL AND expires IS NULL "
                f"FROM records LEFT JOIN turn_prints USING (n) WHERE id {LISTED}",
                *(naming, speaker, json.dumps(list(ids))),
            )
        return naming

    def latest(self, limit: int = -1) -> list[LoggedNaming]:
        """Newest first, without those whose turns and prints have all been erased."""
        turns = "FROM named_turns JOIN records USING (n) WHERE naming = namings.id AND +scope = ''"
        was = f"iif(old_speaker = '{UNKNOWN}', coalesce(old_voice, old_speaker), old_speaker)"
        rows = self._database.rows(
            f"SELECT id, at, coalesce((SELECT new_speaker {turns}), '{ME}'), "
            f"coalesce((SELECT {was} {turns} GROUP BY 1 ORDER BY count(*) DESC, 1), ''), "
            f"(SELECT count(*) {turns}) AS turns FROM namings "
            "WHERE turns OR id IN (SELECT naming FROM wearer_prints) ORDER BY id DESC LIMIT ?",
            limit,
        )
        return list(map(LoggedNaming._make, rows))

    def turns(self, naming: int) -> list[NamedTurn]:
        """Its turns, less those of which the user has spoken again since."""
        rows = self._database.rows(
            "SELECT id, old_speaker, new_speaker, old_voice, was_lasting "
            "FROM named_turns AS own JOIN records USING (n) WHERE naming = ? AND NOT EXISTS "
            "(SELECT 1 FROM named_turns WHERE n = own.n AND naming > own.naming)",
            naming,
        )
        return list(map(NamedTurn._make, rows))

    def heard_since(self, naming: int) -> list[str]:
        """The ids of the turns with prints that were stored after it, and that nobody has named."""
        return self._database.column(
            "SELECT id FROM turn_prints JOIN records USING (n) "
            "WHERE n > (SELECT last_turn FROM namings WHERE id = ?) "
            "AND n NOT IN (SELECT n FROM named_turns)",
            naming,
        )

    def remove(self, naming: int) -> None:
        """Remove it, with the prints that it added to the wearer's enrolment."""
        with self._database.transaction():
            self._database.run("DELETE FROM wearer_prints WHERE naming = ?", naming)
            self._database.run("DELETE FROM namings WHERE id = ?", naming)


def forget_speakers(database: Database, is_forgotten: Callable[[str], object]) -> bool:
    """Take names out of the log, so that no undoing brings them back. Returns if it had any."""
    if not is_hub(database):
        return False
    sql = "SELECT old_speaker FROM named_turns UNION SELECT new_speaker FROM named_turns"
    names = [name for name in database.column(sql) if is_forgotten(name)]
    for name in names:
        database.run("DELETE FROM named_turns WHERE new_speaker = ?", name)
        database.run("UPDATE named_turns SET old_speaker = ? WHERE old_speaker = ?", UNKNOWN, name)
    return bool(names)
