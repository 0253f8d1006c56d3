"""What the Devices and Settings pages, and their REST routes, need of a hub or a cloud."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Protocol

from fastapi import Depends, Request

from lapel_web.auth.api_tokens import TokenInfo, TokenScope
from lapel_web.logins import Account


@dataclass(frozen=True, slots=True)
class DeviceStatus:
    name: str
    state: str
    battery: int | None
    """In percent."""
    last_seen: datetime | None
    kind: str | None = None
    """None in the cloud, as is `problem`: only the hub knows them."""
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class HubStatus:
    id: str | None
    """Its id in the cloud. None on a hub that is not paired."""
    state: str
    """`running`, `muted` or `stopped`. In the cloud also `waiting` at first, or `silent`."""
    last_seen: datetime | None
    sync_lag_seconds: float | None
    """How far the cloud's copy is behind."""
    pending: int
    """The changes that the hub still has to send."""
    backlog_seconds: float
    """The length of the audio that is not yet in memory."""
    devices: list[DeviceStatus]
    cloud: str | None = None
    """On a hub, the address of the cloud that it is paired with."""
    problem: str | None = None
    link: str | None = None
    """On a hub that has been paired: `paired`, `ended` by the cloud, or `unpaired`."""
    name: str | None = None
    """On a hub, the one that it was paired under: it is not told when it is renamed."""
    copy_of: str | None = None
    """In the cloud, the id of the hub whose card it was copied from, until that is confirmed."""


@dataclass(frozen=True, slots=True)
class UsageLine:
    """One line of limits and usage."""

    label: str
    value: str


class Backend(Protocol):
    """Called from worker threads, with whatever text a client sent."""

    @property
    def scopes(self) -> Sequence[TokenScope]: ...

    def tokens(self, account: Account) -> list[TokenInfo]: ...

    def add_token(
        self,
        account: Account,
        name: str | None,
        scope: TokenScope,
        *,
        private: bool,
        maker: str | None = None,
    ) -> tuple[TokenInfo, str]:
        """Returns the new token and its secret, which cannot be shown again."""

    def revoke_token(self, account: Account, name: str) -> None: ...

    def hubs(self, account: Account) -> list[HubStatus]:
        """A hub gives only itself."""

    def usage(self, account: Account) -> list[UsageLine]: ...


def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


CurrentBackend = Annotated[Backend, Depends(_backend)]


def size_in_words(size: int) -> str:
    for unit, length in (("GB", 10**9), ("MB", 10**6)):
        if size >= length:
            return f"{size / length:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size / 1000:.0f} kB"
