"""Which turn states which fact, by row number, without loading either."""

import json
from dataclasses import dataclass

from lapel.store.database import LISTED, Database

# Facts, commitments, decisions and text read from frames restate a turn. Summaries, how-tos and
# vault entries rest on turns too, but are something else.
_RESTATES = (
    "role != 'explains' AND (fact.kind IN ('semantic', 'core') "
    "OR fact.event_type IN ('commitment', 'decision') "
    "OR (fact.kind = 'resource' AND turn.event_type = 'sighting'))"
)
_EDITED = (
    "(fact.author = 'user' AND fact.kind IN ('semantic', 'core') "
    """AND fact.fields NOT LIKE '%"verdict":"%')"""
)
_DISMISSED = """(fact.author = 'user' AND fact.fields LIKE '%"verdict":"dismissed"%')"""
_FIRST_SOURCES = 4  # a fact may have been repeated any number of times


@dataclass(frozen=True, slots=True)
class Derivation:
    turn: int
    fact: int
    length: int
    """The length of the span of the turn that states the fact."""
    superseded: bool
    """The fact has been retired, or the user has edited it."""


class Derivations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def sources_of(self, facts: list[int]) -> list[tuple[int, int]]:
        """Pairs of a fact and a turn that states it. A fact that the user edited has none."""
        return self._database.rows(
            "SELECT fact.n, turn.n FROM sources CROSS JOIN records AS fact USING (n) "
            f"CROSS JOIN records AS turn ON turn.id = source WHERE sources.n {LISTED} "
            f"AND position < {_FIRST_SOURCES} AND {_RESTATES} AND NOT {_EDITED} "
            "ORDER BY sources.n, position",
            json.dumps(facts),
        )

    def stated_in(self, turns: list[int]) -> list[Derivation]:
        rows = self._database.rows(
            "SELECT turn.n, fact.n, span_end - span_start, "
            f"fact.valid_until IS NOT NULL OR {_EDITED} "
            "FROM records AS turn CROSS JOIN sources ON source = turn.id "
            "CROSS JOIN records AS fact ON fact.n = sources.n "
            f"WHERE turn.n {LISTED} AND {_RESTATES} AND NOT {_DISMISSED}",
            json.dumps(turns),
        )
        return [Derivation(turn, fact, length, bool(gone)) for turn, fact, length, gone in rows]

    def number(self, id: str) -> int:
        """The row number of a record, or 0 if there is none with this id."""
        return int(self._database.value("SELECT n FROM records WHERE id = ?", id) or 0)
