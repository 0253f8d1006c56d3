"""An agent's part of an account. It has no core, never syncs, and is apart from the wearer's."""

import json
from dataclasses import astuple, dataclass
from typing import Self

from lapel.errors import InputError
from lapel.types.inputs import ME
from lapel.types.records import WEARER_SCOPE

_LONGEST_ID = 200  # bytes, since PostgreSQL limits the size of an index's entry


@dataclass(frozen=True, slots=True)
class Scope:
    """Mem0's three ids. The user `me`, with no agent and no run, is the wearer."""

    user_id: str | None = None
    agent_id: str | None = None
    run_id: str | None = None

    def __post_init__(self) -> None:
        given = [id for id in astuple(self) if id is not None]
        if not given:
            raise InputError("Name a `user_id`, an `agent_id` or a `run_id`")
        for id in given:
            if not isinstance(id, str) or not id.isprintable() or id.strip() in ("", "*"):
                raise InputError("An id must be printable text, and neither empty nor `*`")
            if len(id.encode()) > _LONGEST_ID:
                raise InputError(f"An id may have at most {_LONGEST_ID} bytes")

    @property
    def key(self) -> str:
        """What its records have as their `scope`."""
        return WEARER_SCOPE if self == WEARER else json.dumps(astuple(self), ensure_ascii=False)

    @classmethod
    def keyed(cls, key: str) -> Self:
        return cls(ME) if key == WEARER_SCOPE else cls(*json.loads(key))


WEARER = Scope(ME)
