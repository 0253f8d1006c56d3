"""A form that is sent twice acts once, and both requests get the first answer.

Each rendered form has a random field, so two requests with the same body are one submission. The
first claims a receipt and runs; the second waits for the answer to be put in it. An answer may hold
a secret or a session, so it is sealed with a key that only the request's body gives.
"""

import asyncio
import hashlib
import hmac
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lapel.errors import StoreError
from lapel_web.auth.form_receipts import Receipts
from lapel_web.errors import failure_response
from lapel_web.pages.csrf import cookie, cookie_name

_POLL_SECONDS = 0.1
_NONCE_BYTES = 12
_FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
_ONCE_FIELD = re.compile(rb'(?:(?:^|&)once=|; name="once"\r\n\r\n)[0-9a-f]{32}')
_COOKIES = ("session", "form")


@dataclass(frozen=True, slots=True)
class _Answer:
    status: int
    headers: list[tuple[str, str]]
    cookies: list[str]
    """Those of the browser that it is for, from before the answer and after it."""
    body: bytes

    def seal(self, key: bytes) -> bytes:
        head = json.dumps([self.status, self.headers, self.cookies]).encode()
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + AESGCM(key).encrypt(nonce, head + b"\n" + self.body, None)

    @classmethod
    def unseal(cls, key: bytes, sealed: bytes) -> Self:
        opened = AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        head, _, body = opened.partition(b"\n")
        status, headers, cookies = json.loads(head)
        return cls(status, headers, cookies, body)

    def response(self, id: str) -> Response:
        """A page gets a picture whose loading says that it was shown: a reload is then no tap."""
        beacon = f'<img src="/shown/{id}" alt="" hidden></body>'.encode()
        response = Response(self.body.replace(b"</body>", beacon), self.status)
        for name, value in self.headers:
            if name != "content-length":
                response.headers.append(name, value)
        return response


def receipts_router(receipts: Receipts) -> APIRouter:
    router = APIRouter()

    @router.get("/shown/{id}", status_code=204, include_in_schema=False)
    def shown(id: str) -> None:
        if id.isalnum():
            receipts.drop(id)

    return router


@dataclass(frozen=True)
class SubmitOnce:
    app: ASGIApp
    receipts: Receipts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _is_browsers_form(request := Request(scope, receive)):
            return await self.app(scope, receive, send)
        try:
            body = await request.body()
            receive = _receive_again(body, receive)
            answer = await self._answer(request, body, receive, send)
        except ClientDisconnect:
            return None
        except (HTTPException, StoreError) as error:  # the app's own handlers lie further in
            answer = failure_response(request, error)
        if answer:
            await answer(scope, receive, send)

    async def _answer(
        self, request: Request, body: bytes, receive: Receive, send: Send
    ) -> ASGIApp | None:
        """What is left to send."""
        if not _ONCE_FIELD.search(body):
            return self.app
        id, key = _id_and_key(request, body)
        while (sealed := await run_in_threadpool(self.receipts.claim, id)) == b"":
            await asyncio.sleep(_POLL_SECONDS)
        if sealed:
            first = _Answer.unseal(key, sealed)
            return first.response(id) if set(first.cookies) & set(_cookies(request)) else self.app
        answer = None
        try:
            answer = await self._run(request, receive, send)
        finally:
            await run_in_threadpool(self._settle, id, answer.seal(key) if answer else None)
        return answer.response(id) if answer else None

    def _settle(self, id: str, sealed: bytes | None) -> None:
        # The form has acted, so its sender must get the answer even if it cannot be kept.
        with suppress(StoreError):
            if sealed:
                self.receipts.keep(id, sealed)
            else:
                self.receipts.drop(id)

    async def _run(self, request: Request, receive: Receive, send: Send) -> _Answer | None:
        """None for a download, which may be of any size, and is sent as it is made."""
        messages: list[Message] = []

        async def hold(message: Message) -> None:
            if b"content-disposition" in dict((messages or [message])[0]["headers"]):
                messages[:] = messages or [message]
                await send(message)
            else:
                messages.append(message)

        await self.app(request.scope, receive, hold)
        start, *parts = messages
        if not parts:
            return None
        headers = [(name.decode(), value.decode("latin-1")) for name, value in start["headers"]]
        cookies = [*_cookies(request), *_new_sessions(request, headers)]
        return _Answer(start["status"], headers, cookies, b"".join(e["body"] for e in parts))


def _is_browsers_form(request: Request) -> bool:
    is_form = request.headers.get("content-type", "").startswith(_FORM_TYPES)
    same_origin = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    return request.method == "POST" and is_form and same_origin and bool(_cookies(request))


def _cookies(request: Request) -> list[str]:
    return [value for purpose in _COOKIES if (value := cookie(request, purpose))]


def _new_sessions(request: Request, headers: Iterable[tuple[str, str]]) -> list[str]:
    """A second tap may come after a redirect has set a cookie, and before its page has loaded."""
    pattern = re.compile(rf"{cookie_name(request, 'session')}=([\w-]+)")
    cookies = (pattern.match(value) for name, value in headers if name == "set-cookie")
    return [found[1] for found in cookies if found]


def _id_and_key(request: Request, body: bytes) -> tuple[str, bytes]:
    # A browser chooses a new boundary each time that it sends a form with a file.
    if boundary := request.headers["content-type"].partition("boundary=")[2]:
        body = body.replace(boundary.encode("latin-1"), b"")
    address = request.scope["raw_path"] + b"?" + request.scope["query_string"]
    secret = hashlib.sha256(address + b"\n" + body).digest()
    return hmac.digest(secret, b"id", "sha256").hex(), hmac.digest(secret, b"key", "sha256")


def _receive_again(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again
