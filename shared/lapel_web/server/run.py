"""Running the app: taking its port first, so that a busy one is a clear error, then serving it."""

import asyncio
import errno
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from lapel import InputError, LapelError
from lapel_web.server.allowed_hosts import KnownHosts
from lapel_web.server.middleware import MAX_BODY
from lapel_web.server.tls import Tls

LOOPBACK = ("127.0.0.1", "::1")

_STOP_SECONDS = 5


def listen(
    host: str, port: int, option: str, *, allow_plain_text: bool, tls: Tls | None = None
) -> socket.socket:
    """Bind a socket, on any free port if `port` is 0. Errors name the command-line `option`."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (tls or allow_plain_text or ip_address(address[0]).is_loopback):
            raise InputError(
                f"On {host}, tokens, keys and memories would cross the network in plain text: "
                "use TLS, or add --allow-plain-text if a VPN or a TLS proxy protects it"
            )
        listener = socket.create_server(address, family=family)
    except UnicodeError:
        raise InputError(f"{host!r} is not a host name") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use: choose another with {option}") from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def local_address(listener: socket.socket) -> tuple[str, int]:
    """Where this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port


def http_url(listener: socket.socket, tls: Tls | None = None) -> str:
    host, port = local_address(listener)
    scheme, host = ("https", tls.host or host) if tls else ("http", host)
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


class _Server(uvicorn.Server):
    """uvicorn's own loop wakes ten times a second, which was a quarter of an idle hub's work."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stop = threading.Event()

    async def main_loop(self) -> None:
        while not await self.on_tick(0) and not await asyncio.to_thread(self.stop.wait, 1):
            pass


@contextmanager
def serving(
    listener: socket.socket,
    app: ASGIApp,
    tls: Tls | None = None,
    *,
    proxies: Sequence[str] = LOOPBACK,
    websockets: bool = False,
    hosts: Sequence[str] = (),
) -> Iterator[None]:
    """Serve `app` in a thread for the length of the block.

    Forwarded headers are trusted only from `proxies`, which are addresses or networks. The Host
    header must be an IP address, a name of loopback or of the certificate, or one of `hosts`.
    """
    # An access log would hold login links and searches, and so would WebSocket refusals.
    config = uvicorn.Config(
        KnownHosts(app, [*hosts, *(tls.names if tls else ())]),
        access_log=False,
        log_config=None,
        log_level="warning",
        ws="auto" if websockets else "none",
        ws_max_size=MAX_BODY,
        ws_per_message_deflate=False,
        ws_ping_interval=None,  # a pong may queue behind a long batch, and MQTT has pings
        proxy_headers=bool(proxies),
        forwarded_allow_ips=list(proxies),
        server_header=False,
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    config.load()
    config.ssl = tls.context if tls else None
    server = _Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="lapel-web", daemon=True)
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise LapelError("The web server did not start")
            time.sleep(0.01)
        yield
    finally:
        server.stop.set()
        thread.join()
