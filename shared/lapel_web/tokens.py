"""What an API token may do, as a hub and a cloud both tell it."""

from dataclasses import dataclass
from enum import StrEnum


class Scope(StrEnum):
    READ = "read"
    WRITE = "write"
    PUSH = "push"
    """On a hub: it sends audio and frames, and reads nothing."""


POWERS = {
    Scope.READ: "only reads memories",
    Scope.WRITE: "reads, adds, edits and erases memories",
    Scope.PUSH: "only sends audio and frames",
}


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    scope: Scope
    private: bool = False
    """Whether MCP gives it private records."""

    @property
    def power(self) -> str:
        return POWERS[self.scope] + ", and gets private ones over MCP" * self.private
