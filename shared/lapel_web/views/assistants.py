"""What /mcp and the Settings page need of OAuth. Only the cloud has it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from fastapi import Request

from lapel_web.logins import Account


@dataclass(frozen=True, slots=True)
class AssistantInfo:
    id: str
    """Its grant's."""
    name: str
    """The one that it gave itself."""
    host: str
    """Where the browser took its authorization code."""
    may_write: bool
    granted: datetime


class Assistants(Protocol):
    """Called from worker threads, with whatever text a client sent."""

    def resource(self, request: Request) -> str:
        """The address of /mcp that assistants are given."""

    def challenge(self, request: Request) -> str:
        """The `WWW-Authenticate` that tells a client where to ask for access."""

    def by_access_token(self, request: Request, token: str) -> Account | None: ...

    def of(self, account: Account) -> list[AssistantInfo]: ...


def assistants_of(request: Request) -> Assistants | None:
    assistants: Assistants | None = request.app.state.assistants
    return assistants
