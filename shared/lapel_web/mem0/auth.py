"""Checking tokens and bodies. Mem0 names its scheme `Token`, and reads by POST."""

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from pydantic import BaseModel, ValidationError

from lapel.errors import InputError
from lapel_web.logins import Account, logins_of
from lapel_web.server.middleware import whole_body

_MOST_QUOTED = 40  # characters of a name that the client made up


def _reader(request: Request) -> Account:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    has_token = scheme.lower() in ("token", "bearer") and token.strip()
    account = logins_of(request).by_token(token.strip()) if has_token else None
    if account is None:
        raise HTTPException(
            401, "Send a valid token as `Authorization: Token KEY`", {"WWW-Authenticate": "Token"}
        )
    request.state.reader = account.reader
    limit = request.app.state.rate_limit
    if limit and request.method != "DELETE":  # erasing is never rate limited
        limit.spend(account.name, account.memory)
    return account


Reader = Annotated[Account, Depends(_reader)]


def _writer(account: Reader) -> Account:
    if not account.may_write:
        raise HTTPException(403, "This token only reads: use one with the scope `write`")
    return account


Writer = Annotated[Account, Depends(_writer)]


def body(model: type[BaseModel]) -> Any:
    """A dependency that parses the body once the token is checked. FastAPI's own would not wait."""

    async def parsed(request: Request, _: Reader) -> BaseModel:
        try:
            return model.model_validate_json(await whole_body(request) or b"{}")
        except ValidationError as error:
            problem = error.errors()[0]
            name = quotable(next((p for p in problem["loc"][::-1] if isinstance(p, str)), "body"))
            if problem["type"] == "extra_forbidden":
                raise unsupported("option", name) from None
            raise InputError(f"{name}: {problem['msg']}") from None

    return Depends(parsed)


def unsupported(what: str, name: object) -> InputError:
    return InputError(f"Lapel does not support the {what} `{quotable(name)}`: leave it out")


def quotable(name: object) -> str:
    """A name from the client, shortened and escaped so that an error can quote it."""
    return ascii(str(name)[:_MOST_QUOTED])[1:-1]
