"""`lapel run` from start to stop: the port, the unlock page if it is needed, then the hub."""

import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lapel import InputError, Memory
from lapel.keys import KeyFile
from lapel.settings import default_home
from lapel_edge.cli.options import is_locked, open_memory
from lapel_edge.devices import registry
from lapel_edge.service.hub import running_hub
from lapel_edge.service.lock import sole_hub
from lapel_edge.web.lan import UNLOCK_NAME, lan_tls, own_names, unlock_tls
from lapel_edge.web.unlocking import Latch, unlock_app
from lapel_web.hosts import allowed_hosts
from lapel_web.serving import http_url, listen, serving
from lapel_web.tls import Tls

_STOPS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True, slots=True)
class Door:
    """Where and how the hub is served."""

    host: str
    port: int
    hosts: list[str]
    tls: Tls | None
    """The user's own certificate."""
    lan_names: list[str]
    """For a certificate that the hub makes. Empty if it makes none."""
    allow_plain_text: bool

    @classmethod
    def of(
        cls,
        host: str | None,
        port: int,
        lan: bool,
        allowed: list[str],
        cert: Path | None,
        key: Path | None,
        *,
        allow_plain_text: bool,
    ) -> Self:
        """From the command's options."""
        if lan and allow_plain_text:
            raise InputError("--lan always uses TLS: for plain text, use --host in its place")
        tls, hosts = Tls.load(cert, key), allowed_hosts(allowed)
        names = list(dict.fromkeys([*own_names(host), *hosts])) if lan and not tls else []
        host = host or ("0.0.0.0" if lan else "127.0.0.1")
        return cls(host, port, [*hosts, host], tls, names, allow_plain_text)

    def listen(self) -> socket.socket:
        # With `lan_names` it will have TLS, though the certificate cannot be read yet.
        allowed = self.allow_plain_text or bool(self.lan_names)
        return listen(self.host, self.port, "--port", allow_plain_text=allowed, tls=self.tls)


def serve(door: Door) -> None:
    """Returns when it is interrupted."""
    home = default_home()
    with ExitStack() as stack:
        # Before the signals are caught, so that Ctrl-C ends a prompt for the passphrase.
        memory = None if is_locked() else stack.enter_context(open_memory())
        stopping = _catch_signals()
        with sole_hub(home):  # a second hub is told so, rather than that its port is in use
            listener = stack.enter_context(door.listen())
        if memory is None and (passphrase := _await_passphrase(door, listener, home, stopping)):
            memory = stack.enter_context(open_memory(passphrase))
        if memory:
            _run(door, listener, memory, stopping)


def _await_passphrase(
    door: Door, listener: socket.socket, home: Path, stopping: Callable[[], bool]
) -> str | None:
    latch = Latch(KeyFile.for_home(home))
    tls = unlock_tls(home, door.lan_names) if door.lan_names else door.tls
    # The server closes its copy. The port stays open, so a request waits for the hub to start.
    with listener.dup() as copy, serving(copy, unlock_app(latch), tls, hosts=door.hosts):
        _tell(f"The hub is locked, and captures nothing. Open {http_url(listener, tls)}/unlock")
        if tls and door.lan_names:
            _tell(
                f"That page has a certificate of its own, since its key must be readable before "
                f"the store is: it is in {home / UNLOCK_NAME}. {_fingerprint(tls)}"
            )
        _wait(lambda: stopping() or latch.passphrase is not None)
    return None if stopping() else latch.passphrase


def _run(door: Door, listener: socket.socket, memory: Memory, stopping: Callable[[], bool]) -> None:
    tls = lan_tls(memory, door.lan_names) if door.lan_names else door.tls
    with running_hub(memory, listener=listener, tls=tls, hosts=door.hosts) as hub:
        _tell(f"The hub is at {hub.url}. `lapel login-link` opens its pages.")
        if tls and door.lan_names:
            _tell(f"It signed its own certificate, so a browser will warn. {_fingerprint(tls)}")
        if not registry.added(memory.store):
            _tell("It has no devices yet: see `lapel devices add --help`.")
        _wait(stopping)
        for number in _STOPS:  # a second one ends it at once, which the spool can bear
            signal.signal(number, signal.SIG_DFL)


def _catch_signals() -> Callable[[], bool]:
    stops: list[int] = []  # a signal handler may take no lock, so this is not an Event
    for number in _STOPS:
        signal.signal(number, lambda caught, _: stops.append(caught))
    return lambda: bool(stops)


def _wait(until: Callable[[], bool]) -> None:
    while not until():
        time.sleep(0.25)


def _fingerprint(tls: Tls) -> str:
    return f"Check that it shows this SHA-256 fingerprint:\n{tls.fingerprint}"


def _tell(line: str) -> None:
    print(line, flush=True)
