"""Audio that the Omi app relays. It has no time or number, and may begin with what came before.

After a timeout the app sends the same frames again, with newer ones behind them and, if its buffer
is full, without the oldest. It decodes them anew, so the first half second differs.

A receipt gives each part of an upload its time before any of it is spooled. A resend adds those
parts again at those times, and the recorder keeps only what a crash or a full spool left out.
"""

import math
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np
from pydantic import BaseModel, TypeAdapter

from lapel import StoreError
from lapel_bridge import Audio
from lapel_edge.capture.receipts import Receipts
from lapel_edge.capture.source import SHORTEST_GAP, CaptureSource
from lapel_edge.spool.arrivals import MAYBE_MUTED, RETRIES, place
from lapel_edge.spool.clock_correction import ClockState
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.queue import SpoolFullError
from lapel_edge.spool.segments import BYTES_A_SECOND
from lapel_edge.spool.spans import Span

_BLOCK = BYTES_A_SECOND // 2
_AT_ONCE = 60 * _BLOCK
_SETTLING = 3 * BYTES_A_SECOND
_SILENT = 8
"""The widest range of samples that is silence. Opus does not decode it to zeros."""
_LANDMARK_BYTES = 16
_MOST_SHIFTS = 8
_RECEIPTS_KEPT = 8
_LONGEST_LIVE = 15.0
"""Seconds. A longer piece is a backlog, which may have waited on the phone for any time."""


class Pcm(Protocol):
    """16 kHz samples, which may be too many to hold in memory."""

    @property
    def size(self) -> int: ...

    def read_at(self, offset: int, size: int) -> bytes: ...


class _Part(NamedTuple):
    """Bytes of an upload that are to be kept, and the time of the first."""

    start: int
    end: int
    at: float

    def within(self, start: int, end: int) -> "_Part":
        first = max(self.start, start)
        at = self.at + (first - self.start) / BYTES_A_SECOND
        return _Part(first, min(self.end, end), at)


class _Receipt(BaseModel):
    size: int
    ended: float
    parts: list[_Part]
    checksums: list[int]
    """Of each block, or 0 if it is silent."""
    landmark: str
    """A few loud samples near the end, in hex, by which to align a resend that lost its start."""
    landmark_offset: int
    boot: str = ""
    booted: float = 0.0
    """When that boot began, by the clock that gave the times."""

    def corrected(self, clock: ClockState) -> "_Receipt":
        """With its times moved as the spool's were, if the clock has been set since."""
        booted = clock.booted.get(self.boot, self.booted)
        shift = booted - self.booted
        parts = [each._replace(at=each.at + shift) for each in self.parts]
        moved = {"parts": parts, "ended": self.ended + shift, "booted": booted}
        return self.model_copy(update=moved)


RECEIPTS = TypeAdapter(list[_Receipt])


@dataclass(frozen=True, slots=True)
class Relay:
    """One phone. The caller must not let two of its uploads overlap."""

    context: HubContext
    source: CaptureSource
    receipts: Receipts[_Receipt]

    def add(self, pcm: Pcm, arrived: float) -> None:
        """Durable on return. After `SpoolFullError`, a resend adds what is missing."""
        clock = self.context.clock_corrector.clock_state
        receipts = [each.corrected(clock) for each in self.receipts.load()]
        known, resent = max((_resent(pcm, each) for each in receipts), default=(0, []))
        new: list[_Part] = []
        if known < pcm.size:
            previous_end = receipts[-1].ended if receipts else None
            new, ended = self._date(known, pcm.size, arrived, previous_end)
            receipt = _receipt(pcm, [*resent, *new], ended, clock)
            self.receipts.save([*receipts, receipt][-_RECEIPTS_KEPT:])
        self._spool(pcm, resent, new)

    def _date(
        self, start: int, end: int, arrived: float, previous_end: float | None
    ) -> tuple[list[_Part], float]:
        latest = Span(arrived - (end - start) / BYTES_A_SECOND, arrived)
        most_late = RETRIES if not start and latest.seconds <= _LONGEST_LIVE else math.inf
        placed = place(latest, previous_end, self.context.excluded, most_late)
        for each in placed.doubtful:
            if each.seconds >= SHORTEST_GAP:
                self.source.gaps.note(each, MAYBE_MUTED)
        kept = ((placed.span.bytes_of(each), each) for each in placed.span.without(placed.cuts))
        parts = [_Part(start + at.start, start + at.stop, span.start) for at, span in kept]
        return parts, placed.span.end

    def _spool(self, pcm: Pcm, resent: list[_Part], new: list[_Part]) -> None:
        refused = [_span(each) for each in new]
        try:
            for part in resent:
                for audio in self._audio(pcm, part):
                    self.source.add_recorded([audio])
                with suppress(StoreError):
                    self.source.gaps.remove(_span(part))
            for part in new:
                for audio in self._audio(pcm, part):
                    self.source.add_live([audio])
                    refused[0] = Span(audio.at.timestamp() + audio.seconds, refused[0].end)
                del refused[0]
        except SpoolFullError as error:
            for each in refused:  # older versions of the app do not resend what was refused
                self.source.gaps.note(each, str(error).partition(";")[0])
            raise
        finally:
            with suppress(StoreError):  # the disk may be full; a later upload writes them
                self.source.gaps.write()

    def _audio(self, pcm: Pcm, part: _Part) -> Iterator[Audio]:
        for start in range(part.start, part.end, _AT_ONCE):
            piece = part.within(start, start + _AT_ONCE)
            at = datetime.fromtimestamp(piece.at, self.context.memory.settings.zone)
            yield Audio(at, pcm.read_at(piece.start, piece.end - piece.start))


def _span(part: _Part) -> Span:
    return Span.of_audio(part.at, part.end - part.start)


def _receipt(pcm: Pcm, parts: list[_Part], ended: float, clock: ClockState) -> _Receipt:
    checksums = [_checksum(pcm, start) for start in range(0, pcm.size, _BLOCK)]
    tail = _BLOCK * max((index for index, each in enumerate(checksums) if each), default=0)
    loudest = int(np.frombuffer(pcm.read_at(tail, _BLOCK), "<i2").argmax())
    offset = max(0, min(tail + 2 * loudest, pcm.size - _LANDMARK_BYTES))
    return _Receipt(
        size=pcm.size,
        ended=ended,
        parts=parts,
        checksums=checksums,
        landmark=pcm.read_at(offset, _LANDMARK_BYTES).hex(),
        landmark_offset=offset,
        boot=clock.boot,
        booted=clock.booted[clock.boot],
    )


def _checksum(pcm: Pcm, start: int, size: int = _BLOCK) -> int:
    block = pcm.read_at(start, size)
    samples = np.frombuffer(block, "<i2")
    return zlib.crc32(block) if int(samples.max()) - int(samples.min()) > _SILENT else 0


def _resent(pcm: Pcm, receipt: _Receipt) -> tuple[int, list[_Part]]:
    """How many of the first bytes came in the receipt's upload, and their parts."""
    for shift in islice(_shifts(pcm, receipt), _MOST_SHIFTS):
        known = min(pcm.size, receipt.size - shift)
        if _matches(pcm, receipt, shift, known):
            parts = (each.within(shift, shift + known) for each in receipt.parts)
            return known, [
                _Part(start - shift, end - shift, at) for start, end, at in parts if start < end
            ]
    return 0, []


def _shifts(pcm: Pcm, receipt: _Receipt) -> Iterator[int]:
    """How many bytes the app may have dropped from the start of the receipt's upload."""
    yield 0
    landmark, offset = bytes.fromhex(receipt.landmark), receipt.landmark_offset
    for start in reversed(range(0, min(offset, pcm.size), _AT_ONCE)):
        window = pcm.read_at(start, min(_AT_ONCE, offset - start) + len(landmark) - 1)
        if (found := window.rfind(landmark)) >= 0 and found % 2 == 0:
            yield offset - start - found


def _matches(pcm: Pcm, receipt: _Receipt, shift: int, known: int) -> bool:
    """Whether every block is the same once the decoder has settled. Silence proves nothing."""
    has_sound = False
    for index in range(math.ceil(shift / _BLOCK), len(receipt.checksums)):
        start = index * _BLOCK - shift
        size = min(_BLOCK, receipt.size - index * _BLOCK)
        if start + size > known:
            break
        checksum = _checksum(pcm, start, size)
        if checksum == receipt.checksums[index]:
            has_sound = has_sound or bool(checksum)
        elif start >= _SETTLING:
            return False
    return has_sound
