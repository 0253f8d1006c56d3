"""A request's body, for routes that read it only once the token has been checked."""

from fastapi import Request
from starlette.requests import ClientDisconnect

from lapel.errors import InputError


async def whole_body(request: Request) -> bytes:
    try:
        return await request.body()
    except ClientDisconnect:
        raise InputError("The body broke off: send it again") from None
