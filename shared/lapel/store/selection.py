"""Which records a listing or a search is about."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from string import ascii_lowercase, ascii_uppercase

from lapel.store.database import LISTED
from lapel.store.rows import micros
from lapel.types.kinds import EventType, Kind
from lapel.types.records import WEARER_SCOPE

# Word for word as in the partial index `open_commitments`, or the planner would not use it.
_DONE = """event_type = 'commitment' AND substr(fields, length(fields) - 11) {} '"done":true}}'"""
_OWNED = (
    "event_type = 'commitment' "
    "AND (lower(fields) LIKE ? ESCAPE '!' OR (lower(speaker) = ? AND fields NOT LIKE ?))"
)
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    kinds: Collection[Kind] | None = None
    event_type: EventType | None = None
    conversation: str | None = None
    speaker: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """Exclusive."""
    done: bool | None = None
    """If given, only commitments: those that are ticked off, or those that are open."""
    owner: str | None = None
    """If given, only the commitments that this person is to do."""
    outdated: bool = False
    """Whether retired facts are included."""
    private: bool = True
    """Whether private records are included."""
    events: bool = True
    """Whether calendar events are included."""
    scope: str | tuple[str, ...] = WEARER_SCOPE
    """One, or any of several."""

    @property
    def scopes(self) -> tuple[str, ...]:
        return (self.scope,) if isinstance(self.scope, str) else self.scope

    def sql(self) -> tuple[str, list[object]]:
        """A condition on `records`, and its parameters."""
        tests = {
            **self._scope_test(),
            "event_type = ?": self.event_type,
            "event_type IS DISTINCT FROM ?": None if self.events else EventType.EVENT,
            "conversation = ?": self.conversation,
            "lower(speaker) = ?": self.speaker and self.speaker.translate(_ASCII_LOWER),
            "at >= ?": self.since and micros(self.since),
            "at < ?": self.until and micros(self.until),
            "private = ?": None if self.private else False,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        conditions: list[str] = list(given)
        parameters: list[object] = list(given.values())
        if self.kinds is not None:
            conditions.append(f"kind IN ({', '.join('?' * len(self.kinds)) or 'NULL'})")
            parameters.extend(self.kinds)
        if self.done is not None:
            conditions.append(_DONE.format("=" if self.done else "!="))
        if self.owner is not None:
            conditions.append(_OWNED)
            named = json.dumps(self.owner, ensure_ascii=False).translate(_ASCII_LOWER)
            escaped = re.sub(r"[!%_]", r"!\g<0>", named)
            parameters += [f'%"owner":{escaped}%', self.owner.translate(_ASCII_LOWER), '%"owner":%']
        if not self.outdated:
            conditions.append("valid_until IS NULL")
        return " AND ".join(conditions), parameters

    def _scope_test(self) -> dict[str, str]:
        # The index of scopes leaves out the wearer's, and serves only a query that says so.
        indexed = "" if WEARER_SCOPE in self.scopes or self.conversation else "scope != '' AND "
        if len(self.scopes) == 1:
            return {f"{indexed}scope = ?": self.scopes[0]}
        return {f"{indexed}scope {LISTED}": json.dumps(self.scopes)}
