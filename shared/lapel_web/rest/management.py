"""The REST routes for devices and tokens that a hub and a cloud both have."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request
from pydantic import Field

from lapel_web.auth.api_tokens import TokenInfo, TokenScope
from lapel_web.logins import Bearer, bearer_token
from lapel_web.rest.inputs import RequestModel, body
from lapel_web.views.backend import CurrentBackend, HubStatus

router = APIRouter(prefix="/api/v1")


@dataclass(frozen=True, slots=True)
class HubList:
    items: list[HubStatus]


@dataclass(frozen=True, slots=True)
class TokenList:
    items: list[TokenInfo]


class TokenWanted(RequestModel):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,40}$")] | None = None
    scope: TokenScope = TokenScope.READ
    private: bool = Field(False, description="On a hub: whether it gets private records.")


@dataclass(frozen=True, slots=True)
class TokenMade:
    name: str
    scope: TokenScope
    private: bool
    token: str


@router.get("/devices", tags=["devices"])
def list_devices(account: Bearer, backend: CurrentBackend) -> HubList:
    """Each hub, with its sync lag and its devices. A hub lists only itself."""
    return HubList(backend.hubs(account))


@router.get("/tokens", tags=["tokens"])
def list_tokens(account: Bearer, backend: CurrentBackend) -> TokenList:
    """The tokens by name, without their secrets."""
    return TokenList(backend.tokens(account))


@router.post("/tokens", tags=["tokens"], status_code=201)
def add_token(
    request: Request,
    account: Bearer,
    backend: CurrentBackend,
    wanted: Annotated[TokenWanted, body(TokenWanted)],
) -> TokenMade:
    """Make a token that is no stronger than this one. Its secret is not shown again."""
    # Only the scope `write` gets this far, and no scope is above it.
    if wanted.private and not account.private:
        raise HTTPException(403, "This token gets no private records, so it cannot pass that on")
    token, secret = backend.add_token(
        account, wanted.name, wanted.scope, private=wanted.private, maker=bearer_token(request)
    )
    return TokenMade(token.name, token.scope, token.private, secret)


@router.delete("/tokens/{name}", tags=["tokens"], status_code=204)
def revoke_token(account: Bearer, backend: CurrentBackend, name: str) -> None:
    """End a token at once, and those that it made."""
    backend.revoke_token(account, name)
