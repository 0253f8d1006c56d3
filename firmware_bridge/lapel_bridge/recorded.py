"""Ring records become audio with capture times, from stamps that are whole seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from lapel_bridge.clock import Spell
from lapel_bridge.codecs import Codec, Decoder
from lapel_bridge.events import SAMPLE_RATE, Audio
from lapel_bridge.ring import Record

_MAX_LAG = 0.7
"""Seconds by which counted samples may fall behind the stamps. More is a sleeping microphone."""
_MAX_LEAD = 1.5
_STRETCH = 0.02
_LOOK_AHEAD = 30
"""Records, enough to hold a tick of the clock."""


@dataclass(frozen=True, slots=True)
class _Block:
    second: float
    """It ended within a second from then, by the hub's clock."""
    pcm: bytes = field(repr=False)

    @property
    def seconds(self) -> float:
        return len(self.pcm) / 2 / SAMPLE_RATE


class RecordedAudio:
    """The audio of one spell away, from any record on.

    Where the stamps tick shows when a stretch began, to a tenth of a second, so a transfer that
    is repeated gives the same times. From there samples are counted. When the count drifts from
    the stamps, the sound is stretched a little: a step back would look like a second copy.
    """

    def __init__(self, spell: Spell) -> None:
        self.spell = spell
        self.reached = spell.since
        """The time of the latest record."""
        self.undated = 0
        """How many records were left out, since nothing tells when they were made."""
        self._decoder = Decoder(Codec.OPUS_20MS)
        self._next: float | None = None

    def feed(self, records: Sequence[Record]) -> list[Audio]:
        """Take the records that follow on the previous ones."""
        blocks = [block for record in records if (block := self._dated(record))]
        heard = []
        for index, block in enumerate(blocks):
            start = self._next
            if start is None or not -_MAX_LAG <= _lead(start, block) <= _MAX_LEAD:
                start = _beginning(blocks[index : index + _LOOK_AHEAD])
            lead = _lead(start, block)
            pcm = _stretched(block.pcm, 1 - math.copysign(_STRETCH, lead)) if lead else block.pcm
            heard.append(Audio(datetime.fromtimestamp(start, UTC), pcm))
            self._next = start + heard[-1].seconds
        return heard

    def _dated(self, record: Record) -> _Block | None:
        second = self.spell.date(record.stamp, self.reached)
        if second is None:
            self.undated += 1
            return None
        self.reached = second
        pcm = b"".join(map(self._decoder.decode, record.frames()))
        return _Block(second, pcm) if pcm else None


def _lead(start: float, block: _Block) -> float:
    """By how much a block that began at `start` would end after its second, or before it."""
    into = start + block.seconds - block.second
    return into - min(max(into, 0.0), 1.0)


def _beginning(blocks: Sequence[_Block]) -> float:
    """The middle of the times that suit the first block and those that follow without a pause."""
    earliest, latest, length = -math.inf, math.inf, 0.0
    for block in blocks:
        length += block.seconds
        first = block.second - length
        if first > latest or first + 1 < earliest:
            break
        earliest, latest = max(earliest, first), min(latest, first + 1)
    return (earliest + latest) / 2


def _stretched(pcm: bytes, factor: float) -> bytes:
    samples = np.frombuffer(pcm, "<i2")
    places = np.linspace(0, len(samples) - 1, round(len(samples) * factor))
    return bytes(np.interp(places, np.arange(len(samples)), samples).round().astype("<i2").data)
