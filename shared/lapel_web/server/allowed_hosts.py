"""Checking the Host header. Otherwise any site could point its own name at a server (DNS
rebinding), and have a visitor's browser read the answers.
"""

import re
from collections.abc import Iterable
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from lapel import InputError
from lapel.sync.pairing import PROVEN_PATHS
from lapel_web.server.middleware import SAFE_HEADERS

_UNCHECKED_PATHS = ("/healthz", "/metrics", *PROVEN_PATHS)
"""Paths with no Host check. Probes and paired hubs use names of their own.

None of these paths gives anything away without a secret.
"""
_NAME = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]{1,254}))(?::\d{0,5})?")


def allowed_hosts(names: Iterable[str]) -> list[str]:
    """The names from `--allow-host`, checked and spelt as browsers will send them."""
    return [_normalised(name) for name in names]


def _normalised(name: str) -> str:
    try:
        sent = name.strip().rstrip(".").encode("idna").decode().lower()
    except UnicodeError:
        sent = ""
    if not (_NAME.fullmatch(sent) or _is_address(sent)):
        raise InputError(
            "--allow-host takes a name such as hub.example or *.example, with no scheme or port"
        )
    return sent


class KnownHosts:
    """Middleware that answers 421 unless the Host header is one of `names`.

    Loopback's names and all IP addresses pass too, since no site can be rebound to them.
    """

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app = app
        self._names = {"localhost", *(name.lower().rstrip(".") for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _UNCHECKED_PATHS:
            return await self._app(scope, receive, send)
        match = _HEADER.fullmatch(Headers(scope=scope).get("host", "").lower())
        host = (match[1] or match[2]).rstrip(".") if match else ""
        if self._knows(host):
            return await self._app(scope, receive, send)
        detail = (
            f"This server does not answer to the name {host}: use its IP address, "
            f"or start it with --allow-host {host}"
            if host
            else "Send a Host header with this server's name or IP address"
        )
        await JSONResponse({"detail": detail}, 421, SAFE_HEADERS)(scope, receive, send)

    def _knows(self, host: str) -> bool:
        spellings = {host, f"*.{host.partition('.')[2]}"}
        return bool(spellings & self._names) or host.endswith(".localhost") or _is_address(host)


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
