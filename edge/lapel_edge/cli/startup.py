"""`lapel run` from start to stop: the port, then the hub, locked or unlocked."""

import logging
import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lapel import InputError, LapelError, LockedError, Memory
from lapel.settings import default_home
from lapel.store.keys import KeyFile
from lapel_edge.capture.locked import LockedCapture
from lapel_edge.cli.options import is_locked, key_file, open_memory
from lapel_edge.cli.socket_server import answering_commands
from lapel_edge.devices import registry
from lapel_edge.service.hub import locked_hub, running_hub
from lapel_edge.spool.lock import confirm_locked, is_asked_to_lock, sole_hub
from lapel_edge.web.lan import changes_at_unlock, lan_tls, own_names, unlock_tls
from lapel_edge.web.unlock import Unlocker, unlock_app
from lapel_web.server.allowed_hosts import allowed_hosts
from lapel_web.server.run import http_url, listen, serving
from lapel_web.server.tls import Tls

_log = logging.getLogger(__name__)

_STOPS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True, slots=True)
class ServerOptions:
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


def serve(server: ServerOptions) -> None:
    """Returns when it is interrupted. Until then it goes between locked and unlocked."""
    home = default_home()
    _drop_stale_credential()
    with ExitStack() as stack:
        # Before the signals are caught, so that Ctrl-C ends a prompt for the passphrase.
        unlocked = stack.enter_context(ExitStack())
        memory = None if is_locked() else unlocked.enter_context(open_memory())
        stopping = _catch_signals()
        with sole_hub(home):  # a second hub is told so, rather than that its port is in use
            confirm_locked(home)  # answers a request to lock that an earlier hub never saw
            listener = stack.enter_context(server.listen())
        if memory:
            _run(server, listener, memory, stopping)
            unlocked.close()
        while not stopping():
            os.environ.pop("LAPEL_PASSPHRASE", None)
            _run_from_locked(server, listener, home, stopping)


def _drop_stale_credential() -> None:
    """Ignore systemd's passphrase if it is out of date, so that the hub starts locked and captures.

    It would otherwise fail at each start.
    """
    given, key = os.environ.get("LAPEL_PASSPHRASE"), key_file()
    if given and os.environ.get("CREDENTIALS_DIRECTORY") and key.has_passphrase:
        try:
            key.load(given)
        except LockedError:
            del os.environ["LAPEL_PASSPHRASE"]
            _log.warning("The service's passphrase is wrong: run `lapel service install` again")


def _run_from_locked(
    server: ServerOptions, listener: socket.socket, home: Path, stopping: Callable[[], bool]
) -> None:
    with ExitStack() as stack:
        capture, activity = _start_locked(stack, home)
        passphrase = _await_unlock(server, listener, home, capture, activity, stopping)
        if not stopping():
            with open_memory(passphrase) as memory:
                _run(server, listener, memory, stopping, capture)


def _start_locked(stack: ExitStack, home: Path) -> tuple[LockedCapture | None, str]:
    """Start locked capture.

    Returns it, or None, with a phrase that says what it captures. A failure is not raised, so that
    the hub can still be unlocked.
    """
    if (public_key := KeyFile.for_home(home).public_key) is None:
        return None, "captures nothing, as its key file gets a public key only at the next unlock"
    try:
        capture = stack.enter_context(locked_hub(home, public_key))
    except LapelError as error:
        return None, f"captures nothing ({error})"
    names = ", ".join(feed.name for feed in capture.supervisor.feeds)
    return capture, f"seals what it gets from {names}" if names else "seals what is pushed to it"


def _await_unlock(
    server: ServerOptions,
    listener: socket.socket,
    home: Path,
    capture: LockedCapture | None,
    activity: str,
    stopping: Callable[[], bool],
) -> str | None:
    """Returns the passphrase, if it came by the page and not by `lapel unlock`."""
    key = KeyFile.for_home(home)
    latch = Unlocker(key)
    tls = unlock_tls(home, server.lan_names) if server.lan_names else server.tls
    if capture and server.lan_names:
        capture.has_other_certificate = changes_at_unlock(home)

    def is_over() -> bool:
        confirm_locked(home)
        with suppress(LockedError):  # the key's medium may be out for a moment
            return stopping() or latch.passphrase is not None or not key.is_locked
        return stopping()

    # The server closes its copy. The port stays open, so a request waits for the hub to start.
    with listener.dup() as copy, serving(copy, unlock_app(latch, capture), tls, hosts=server.hosts):
        url = http_url(listener, tls)
        _tell(f"The hub is locked, and {activity}. Run `lapel unlock`, or open {url}/unlock")
        if tls and server.lan_names:
            _tell(_self_signed(tls))
        _wait(is_over)
    if latch.passphrase:
        key.unlock(latch.passphrase)
    return latch.passphrase


def _run(
    server: ServerOptions,
    listener: socket.socket,
    memory: Memory,
    stopping: Callable[[], bool],
    locked: LockedCapture | None = None,
) -> None:
    """Run the unlocked hub until it is interrupted, or asked to lock."""
    tls = lan_tls(memory, server.lan_names) if server.lan_names else server.tls
    with (
        listener.dup() as copy,
        running_hub(memory, listener=copy, tls=tls, hosts=server.hosts, locked=locked) as hub,
        answering_commands(memory),
    ):
        _tell(f"The hub is at {hub.url}. `lapel login-link` opens its pages.")
        if tls and server.lan_names:
            _tell(_self_signed(tls))
        if not registry.added(memory):
            _tell("It has no devices yet: see `lapel devices add --help`.")
        _wait(lambda: stopping() or is_asked_to_lock(memory.home))
        if stopping():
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


def _self_signed(tls: Tls) -> str:
    return (
        "It signed its own certificate, so a browser will warn. "
        f"Check that it shows this SHA-256 fingerprint:\n{tls.fingerprint}"
    )


def _tell(line: str) -> None:
    print(line, flush=True)
