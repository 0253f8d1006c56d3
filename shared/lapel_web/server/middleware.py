"""What holds for every request and response, whichever router serves it."""

from collections.abc import Mapping
from dataclasses import dataclass

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lapel.errors import InputError

MAX_BODY = 1024 * 1024

SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; "
        "media-src 'self' data:; "  # audio that says a secret is in its page, and has no address
        "manifest-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass(frozen=True)
class SafeHeaders:
    """Keeps memories out of caches, frames and referrers, and scripts out of the pages."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFE_HEADERS)
            await send(message)

        await self.app(scope, receive, send_safely)


@dataclass(frozen=True)
class BodyLimit:
    """Counts the bytes as a route reads them, since a chunked body declares no length."""

    app: ASGIApp
    limits: Mapping[str, int]
    """For the paths that take more than `MAX_BODY`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        declared = Headers(scope=scope).get("content-length", "")
        limit, received = self.limits.get(scope["path"], MAX_BODY), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared.isdecimal():
                _check_size(int(declared), limit)
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, limit)
            return message

        await self.app(scope, receive_within_limit, send)


async def whole_body(request: Request) -> bytes:
    """Read the body, for routes that do so only after the token has been checked."""
    try:
        return await request.body()
    except ClientDisconnect:
        raise InputError("The body broke off: send it again") from None


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"Send a body of at most {limit} bytes")
