"""What a device captured, in a form that no longer depends on the device."""

from dataclasses import dataclass, field
from datetime import datetime

SAMPLE_RATE = 16_000


@dataclass(frozen=True, slots=True)
class Audio:
    """Mono 16-bit little-endian samples at `SAMPLE_RATE`. The first was captured at `at`."""

    at: datetime
    pcm: bytes = field(repr=False)

    @property
    def seconds(self) -> float:
        return len(self.pcm) / 2 / SAMPLE_RATE


@dataclass(frozen=True, slots=True)
class Frame:
    """A photo, which is upright after `quarter_turns` clockwise."""

    at: datetime
    jpeg: bytes = field(repr=False)
    quarter_turns: int = 0


Event = Audio | Frame
