"""Ring records become audio with capture times, from stamps that are whole seconds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from lapel_bridge.clock import AwayPeriod
from lapel_bridge.codecs import Codec, Decoder
from lapel_bridge.events import SAMPLE_RATE, Audio
from lapel_bridge.ring import RECORD_SECONDS, RingRecord

_MAX_LAG = 0.7
"""Seconds by which counted samples may fall behind the stamps. More is a sleeping microphone."""
_STRETCH = 0.02
_LOOK_AHEAD = 30
"""Records, enough to hold a tick of the clock."""
_SHORTEST_RECORD = 0.07
"""Seconds that records last on average, at the least."""


class Undated(Audio):
    """Its stamp was of no use, so it is placed after the audio before it."""

    __slots__ = ()


class AfterJump(Audio):
    """Its stamp fits only the time after the clock jumped, so it has no `AwayPeriod.other_date`."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class _Block:
    second: float | None
    """It ended within a second from then, by the hub's clock."""
    pcm: bytes = field(repr=False)
    kind: type[Audio]

    @property
    def seconds(self) -> float:
        return len(self.pcm) / 2 / SAMPLE_RATE


class RecordedAudio:
    """The audio of one period away, from any record on.

    The record at which the stamp changes dates a run of audio to a tenth of a second, so a
    repeated transfer gives the same times. From there samples are counted. When the count drifts
    from the stamps, the sound is stretched a little, since a step back would look like a duplicate.
    """

    def __init__(self, period: AwayPeriod) -> None:
        self.period = period
        self._decoder = Decoder(Codec.OPUS_20MS)
        self._next = period.reached
        self._since = 0.0 if period.steady else period.since
        """No stamp from here on stands for an earlier time."""
        if period.reached:
            self._since = period.reached - 1

    def feed(self, records: Sequence[RingRecord], left: int = 0) -> list[Audio]:
        """Take the next records, whatever their stamps. `left` more of the period follow them."""
        blocks = [block for block in self._dated(records, left) if block.pcm]
        heard: list[Audio] = []
        for index, block in enumerate(blocks):
            start = self._start(blocks[index : index + _LOOK_AHEAD], left + len(blocks) - index)
            lead = _lead(start, block)
            pcm = _stretched(block.pcm, 1 - math.copysign(_STRETCH, lead)) if lead else block.pcm
            heard.append(block.kind(datetime.fromtimestamp(start, UTC), pcm))
            self._next = start + heard[-1].seconds
        return heard

    def skip(self, records: int) -> None:
        """At least that many are missing here. The stamps alone would not show so short a hole."""
        if self._next:
            self._next += records * RECORD_SECONDS

    def _dated(self, records: Sequence[RingRecord], left: int) -> Iterator[_Block]:
        sounds = [b"".join(map(self._decoder.decode, record.frames())) for record in records]
        following = sum(map(len, sounds)) / 2 / SAMPLE_RATE + left * _SHORTEST_RECORD
        for record, pcm in zip(records, sounds, strict=True):
            following -= len(pcm) / 2 / SAMPLE_RATE
            second = self.period.date(record.stamp, self._since, following)
            block = _Block(second, pcm, self._kind(record.stamp, second))
            self._since = block.second or self._since + block.seconds
            yield block

    def _kind(self, stamp: int, second: float | None) -> type[Audio]:
        if second is None:
            return Undated
        after = self.period.after
        return AfterJump if self.period.jump and after and second == stamp - after.ahead else Audio

    def _start(self, blocks: Sequence[_Block], left: int) -> float:
        if self._next is not None:
            paused = _lead(self._next, blocks[0]) < -_MAX_LAG
            return max(self._next, _beginning(blocks)) if paused else self._next
        if blocks[0].second is None:
            return self.period.since or self.period.until - left * RECORD_SECONDS
        return _beginning(blocks)


def _lead(start: float, block: _Block) -> float:
    """By how much a block that began at `start` would end after its second, or before it."""
    if block.second is None:
        return 0.0
    into = start + block.seconds - block.second
    return into - min(max(into, 0.0), 1.0)


def _beginning(blocks: Sequence[_Block]) -> float:
    """The middle of the times that suit the first block and those that follow without a pause."""
    earliest, latest, length = -math.inf, math.inf, 0.0
    for block in blocks:
        if block.second is None:
            break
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
