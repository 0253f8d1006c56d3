"""Which records a listing or a search is about."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from string import ascii_lowercase, ascii_uppercase

from lapel.kinds import EventType, Kind
from lapel.records import WEARER_SCOPE
from lapel.store.rows import micros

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
    outdated: bool = False
    """Whether retired facts are included."""
    private: bool = True
    """Whether private records are included."""
    scope: str = WEARER_SCOPE

    def sql(self) -> tuple[str, list[object]]:
        """A condition on `records`, and its parameters."""
        tests = {
            "scope = ?": self.scope,
            "event_type = ?": self.event_type,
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
        if not self.outdated:
            conditions.append("valid_until IS NULL")
        return " AND ".join(conditions), parameters
