"""The queries behind `memory.agents`."""

import json
from collections.abc import Iterable

from lapel.store.database import LISTED, Database
from lapel.store.rows import fields_adapter
from lapel.store.selection import Selection
from lapel.types.inputs import ASSISTANT
from lapel.types.kinds import Fields, Kind

_STATED = "kind IN ('core', 'semantic', 'procedural') OR event_type = 'commitment'"
_ANSWERED = f"scope != '' AND event_type = 'utterance' AND speaker = '{ASSISTANT}'"


def stated_rows(database: Database, selection: Selection, but: Fields) -> list[int]:
    """Row numbers of the selected facts, how-tos and commitments, newest first.

    Facts whose fields equal `but` are left out.
    """
    fields = fields_adapter(Kind.SEMANTIC).dump_json(but, exclude_defaults=True).decode()
    return _rows(database, selection, f"({_STATED}) AND fields != '{fields}'")


def findable_rows(database: Database, selection: Selection) -> list[int]:
    """Row numbers of facts, how-tos, commitments and an assistant's turns, newest first."""
    return _rows(database, selection, f"{_STATED} OR ({_ANSWERED})")


def ids_in_scopes(database: Database, keys: Iterable[str]) -> list[str]:
    """The ids of all records in these agents' scopes. The wearer's scope never matches."""
    sql = f"SELECT id FROM records WHERE scope != '' AND scope {LISTED}"
    return database.column(sql, json.dumps(list(keys)))


def last_changed(database: Database, ids: Iterable[str]) -> dict[str, int]:
    """When each was last updated or retired, in microseconds, if it ever was."""
    rows = database.rows(
        "SELECT id, max(history.at) FROM records JOIN history USING (n) "
        f"WHERE id {LISTED} AND operation IN ('UPDATE', 'DELETE') GROUP BY id",
        json.dumps(list(ids)),
    )
    return dict(rows)


def _rows(database: Database, selection: Selection, test: str) -> list[int]:
    condition, parameters = selection.sql()
    sql = f"SELECT n FROM records WHERE {condition} AND ({test}) ORDER BY at DESC, n DESC"
    return database.column(sql, *parameters)
