"""What a device has to do, and what the hub does for it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Protocol

from lapel import Document, InputError, LapelError
from lapel_bridge import Audio, Frame


class DeviceError(LapelError):
    """A device cannot be reached or used. `status` shows the message, so it quotes no memory."""


class Feed(Protocol):
    """One device's way into the hub. Any thread may call it.

    The hub drops whatever falls in muted time, so a device needs no check of its own.
    """

    def now(self) -> datetime:
        """The hub's clock. Date all live capture by it, so that the hub can correct it later."""

    @property
    def clock_is_set(self) -> bool:
        """Whether `now` can be trusted enough to set a device's clock by it."""

    @property
    def muted(self) -> bool: ...

    def is_muted_within(self, since: datetime, until: datetime) -> bool:
        """Whether any of that time is muted or forgotten. Ask it for capture of unknown time."""

    @property
    def takes_recordings(self) -> bool:
        """False if it only listens, as for an enrolment. Then leave the device's storage alone."""

    @property
    def stopping(self) -> bool: ...

    def wait(self, seconds: float) -> bool:
        """Sleep. Returns False, at once, when the device should stop."""

    def put(self, event: Audio | Frame) -> None:
        """Hand over live capture, in order. It never blocks, and is durable within two seconds.

        If the spool is full, the hub drops the event and records a gap.
        """

    def put_recorded(
        self,
        event: Audio | Frame | Document,
        ref: str | None = None,
        *,
        recording: str | None = None,
    ) -> None:
        """Hand over what was captured earlier, in order: a device's storage, or the file `ref`.

        The hub takes no second copy of a time that it has had from this device and `ref`, live or
        recorded, so a transfer that broke off can simply be repeated. While the spool is full this
        blocks, and raises `DeviceError` if the hub stops meanwhile.

        Name the `recording` if its times may be wrong. It is then compared only with itself.
        """

    def commit(self) -> None:
        """Return once all that was handed over is durable. Only then release it at its source."""

    def recovered(self, since: datetime, until: datetime) -> None:
        """All that the device recorded by itself in this time is committed, so it is no gap."""

    def collected(self, until: datetime) -> None:
        """All that the device captured before `until` is committed. See `stores_capture`."""

    def connected(self) -> None:
        """Capture is under way. The hub records the time from a failure until now as a gap."""

    def missed(self, since: datetime, until: datetime, reason: str) -> None:
        """Record a gap that the hub cannot see for itself, such as lost packets."""

    def report(self, *, battery: int | None = None, warning: str | None = None) -> None:
        """For `status`. An empty warning clears the last one."""

    def mark(self, at: datetime) -> None:
        """The wearer marked this moment."""

    def toggle_mute(self) -> bool:
        """Returns whether the hub is muted now."""

    def recall(self, key: str) -> Any:
        """What this device last saved under `key`, or None."""

    def save(self, key: str, value: Any) -> None:
        """Keep a JSON value across restarts, encrypted and durable on return. None removes it."""


@dataclass(frozen=True, slots=True)
class Found:
    address: str
    description: str


class Device(ABC):
    """A kind of source. The hub gives each one a thread, and starts it again if it fails."""

    captures_live: ClassVar[bool] = True
    """False if nothing is missed while the device is down, as with a folder."""
    stores_capture: ClassVar[bool] = False
    """If True, whoever is forgotten is also erased from what it hands over, until `collected`."""
    notice: ClassVar[str] = ""
    """What its owner should know, which `lapel devices add` prints."""

    def __init__(self, address: str, options: Mapping[str, str]) -> None:
        """Check the address and the options, raising `InputError`. Open nothing yet."""
        self.address = address
        self.options = options

    @classmethod
    def scan(cls, seconds: float) -> list[Found]:
        """The devices of this kind that are within reach, if that can be told."""
        return []

    @abstractmethod
    def run(self, feed: Feed) -> None:
        """Capture until `feed.stopping`, and notice that within two seconds.

        On a failure, raise `DeviceError`: the hub calls `run` again, with a growing delay.
        """


def allow_options(options: Mapping[str, str], *names: str) -> None:
    """Reject any `--option NAME=VALUE` with another name."""
    for name in options:
        if name not in names:
            raise InputError(f"Unknown option {name!r}: this kind has {', '.join(names) or 'none'}")


def number_option(
    options: Mapping[str, str], name: str, default: float, low: float, high: float
) -> float:
    with suppress(ValueError):
        if low <= (value := float(options.get(name, default))) <= high:
            return value
    raise InputError(f"The option {name} is a number from {low:g} to {high:g}")
