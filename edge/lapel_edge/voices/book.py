"""The voice prints in the hub's store. They never sync."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from lapel.maintenance.backup.ledger import DeletedPrints
from lapel.privacy.gate import SILENCE
from lapel.privacy.names import mask_names, wearer_names
from lapel.store import Store
from lapel.store.rows import micros
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.records import Record
from lapel_edge.voices.known import Known
from lapel_edge.voices.prints import Print, pooled

KEPT_FOR = timedelta(days=14)
"""How long a turn's print lasts, unless a named voice is recognised by it."""

_LABEL = re.compile(r"voice-\d+", re.IGNORECASE)
_LAST_LABEL = "last_voice_label"
_WEARER_PRINTS = 20
_PRINTS_A_NAME = 10
_NUMBERS = "n IN (SELECT n FROM records WHERE id IN (SELECT value FROM json_each(?)))"


def is_unnamed(speaker: str) -> bool:
    return speaker == UNKNOWN or bool(_LABEL.fullmatch(speaker))


@dataclass(frozen=True, slots=True)
class TurnPrint:
    id: str
    speaker: str
    print: Print


class VoiceBook:
    """Holds nothing itself, so it shows at once what another process has changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def known(self) -> Known:
        return Known(self.wearer(), self.named())

    def wearer(self) -> list[Print]:
        return [_print(*r) for r in self._database.rows("SELECT print, seconds FROM wearer_prints")]

    def named(self) -> dict[str, Print]:
        taught = self._turns("expires IS NULL")
        return self._voices(t for t in taught if t.speaker != ME and not is_unnamed(t.speaker))

    def present_at(self, turn: Record) -> dict[str, Print]:
        """The other voices of a turn's conversation. A very long one is stored as several."""
        turns = self._turns(
            "n IN (SELECT n FROM records WHERE conversation = ? "
            "UNION SELECT n FROM records WHERE at BETWEEN ? AND ?)",
            *(turn.conversation, micros(turn.at - SILENCE), micros(turn.at)),
        )
        return self._voices(each for each in turns if each.speaker not in (ME, UNKNOWN))

    def of(self, ids: Iterable[str]) -> list[TurnPrint]:
        return self._turns(_NUMBERS, json.dumps(list(ids)))

    def unnamed(self, conversation: str | None = None) -> list[TurnPrint]:
        found = self._turns("conversation = ?", conversation) if conversation else self._turns("1")
        return [each for each in found if is_unnamed(each.speaker)]

    def heard_by(self, ref: str, since: datetime, until: datetime) -> list[TurnPrint]:
        return self._turns("ref = ? AND at BETWEEN ? AND ?", ref, micros(since), micros(until))

    def speakers(self) -> list[tuple[str, int, str]]:
        """Each whose turns have prints, with their number and the last one's id; latest first."""
        rows = self._database.rows(
            "SELECT speaker, count(*), id, max(at) FROM turn_prints CROSS JOIN records USING (n) "
            "WHERE scope = '' GROUP BY speaker ORDER BY 4 DESC"
        )
        return [(speaker, turns, last) for speaker, turns, last, _ in rows]

    def add_wearer(self, prints: Sequence[Print]) -> None:
        with self._store.transaction():
            self._database.run_many("INSERT INTO wearer_prints VALUES (?, ?)", map(_row, prints))
            self._database.run(
                "DELETE FROM wearer_prints WHERE rowid NOT IN "
                "(SELECT rowid FROM wearer_prints ORDER BY rowid DESC LIMIT ?)",
                _WEARER_PRINTS,
            )

    def add_turn(self, id: str, heard: Print) -> None:
        self._database.run(
            "INSERT OR REPLACE INTO turn_prints SELECT n, ?, ?, ? FROM records WHERE id = ?",
            *(*_row(heard), self._expiry(), id),
        )

    def recognise_by(self, turns: Sequence[TurnPrint]) -> None:
        """Keep the prints of the longest of these turns for good."""
        longest = sorted(turns, key=lambda turn: -turn.print.seconds)[:_PRINTS_A_NAME]
        ids = json.dumps([turn.id for turn in longest])
        self._database.run(f"UPDATE turn_prints SET expires = NULL WHERE {_NUMBERS}", ids)

    def let_expire(self, ids: Iterable[str]) -> None:
        sql = f"UPDATE turn_prints SET expires = ? WHERE expires IS NULL AND {_NUMBERS}"
        self._database.run(sql, self._expiry(), json.dumps(list(ids)))

    def drop_expired(self) -> None:
        self._database.run("DELETE FROM turn_prints WHERE expires < ?", micros(self._store.clock()))

    def drop(self, ids: Iterable[str] | None, *, wearer: bool) -> int:
        """Erase the prints of some turns or of all, and perhaps the wearer's. Returns how many."""
        condition, values = ("1", []) if ids is None else (_NUMBERS, [json.dumps(list(ids))])
        with self._store.transaction():
            turns = f"SELECT id FROM turn_prints JOIN records USING (n) WHERE {condition}"
            DeletedPrints.note(self._store, self._database.column(turns, *values), wearer)
            sql = f"DELETE FROM turn_prints WHERE {condition} RETURNING 1"
            gone = self._database.rows(sql, *values)
            gone += self._database.rows("DELETE FROM wearer_prints WHERE ? RETURNING 1", wearer)
        self._database.empty_log()
        return len(gone)

    def new_label(self) -> str:
        """No number is given twice, or the facts of two strangers would pass for one person's."""
        number = int(self._store.meta(_LAST_LABEL) or 0) + 1
        self._store.set_meta(_LAST_LABEL, str(number))
        return f"voice-{number}"

    def as_speaker(self, name: str) -> str:
        """A relative's surname may be the wearer's, which no turn that syncs may hold."""
        return mask_names(name, wearer_names(self._store))

    def _voices(self, turns: Iterable[TurnPrint]) -> dict[str, Print]:
        spoken: dict[str, list[Print]] = defaultdict(list)
        voices: dict[str, list[Print]] = defaultdict(list)
        for turn in turns:
            spoken[turn.speaker].append(turn.print)
        for speaker, prints in spoken.items():
            voices[self.as_speaker(speaker)] += prints
        return {name: pooled(prints) for name, prints in voices.items()}

    def _turns(self, condition: str, *parameters: object) -> list[TurnPrint]:
        rows = self._database.rows(
            "SELECT id, speaker, print, seconds FROM turn_prints JOIN records USING (n) "
            f"WHERE +scope = '' AND {condition}",  # a hidden turn names nobody
            *parameters,
        )
        return [TurnPrint(id, speaker, _print(*rest)) for id, speaker, *rest in rows]

    def _expiry(self) -> int:
        return micros(self._store.clock() + KEPT_FOR)


def _row(heard: Print) -> tuple[bytes, float]:
    return heard.vector.astype("<f2").tobytes(), heard.seconds


def _print(blob: bytes, seconds: float) -> Print:
    return Print(np.frombuffer(blob, "<f2").astype(np.float32), seconds)
