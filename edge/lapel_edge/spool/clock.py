"""The machine's two clocks: the time of day, which may be wrong, and the time since it started."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

_TIME_ERROR = 5  # adjtimex(2): the clock is not synchronised
_TIMEX_BYTES = 256
_RECENT = 1_750_000_000  # June 2025


def is_synchronised() -> bool:
    """Whether a time service has set the clock. Only Linux tells; elsewhere it is assumed."""
    if sys.platform != "linux":
        return True
    # With its modes at zero, the call only reads.
    state: int = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
    return 0 <= state < _TIME_ERROR


def is_kept_by_battery() -> bool:
    """Whether a hardware clock agrees with the machine's. One that lost power is back in 1970."""
    try:
        kept = int(Path("/sys/class/rtc/rtc0/since_epoch").read_text())
    except (OSError, ValueError):
        return False
    return kept > _RECENT and abs(kept - time.time()) < 60


def _uptime() -> float:
    # Unlike the monotonic clock, this one runs on while a laptop sleeps.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def _boot() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return str(round((time.time() - _uptime()) / 60))


@dataclass(frozen=True, slots=True, kw_only=True)
class Clock:
    """The real ones by default. A simulation passes its own, and keeps `wall - uptime` steady."""

    wall: Callable[[], float] = time.time
    uptime: Callable[[], float] = _uptime
    synchronised: Callable[[], bool] = is_synchronised
    battery_backed: Callable[[], bool] = is_kept_by_battery
    boot: str = field(default_factory=_boot)
    """Changes when the machine restarts, and `uptime` with it."""
    wait: Callable[[threading.Event, float], bool] = threading.Event.wait
    """How devices sleep, also between retries."""
