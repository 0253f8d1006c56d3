"""One lane of the spool on its way into memory. A segment is removed once all of it is stored.

A stream that has raised is thrown away. The next one starts from the checkpoints, as after a crash.
A person who was forgotten while their capture was in the spool is erased as it is stored.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from lapel import Document, InputError, Memory
from lapel.memory import IntervalKind
from lapel.memory.erasures import ForgottenPerson, PendingErasure
from lapel.privacy.masks import mask_ref
from lapel.types.inputs import ME
from lapel_bridge import Frame
from lapel_edge.ingest.importer import take_document
from lapel_edge.intake import Intake, Progress
from lapel_edge.media.files import printable
from lapel_edge.spool.clock_correction import RECORDED
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.queue import CHECKPOINTS, Lane
from lapel_edge.spool.recorder import delivery
from lapel_edge.spool.segments import BYTES_A_SECOND, Medium, Segment
from lapel_edge.spool.spans import Span
from lapel_edge.voices.print_store import VoiceBook
from lapel_edge.voices.prints import VoicePrint, pooled

FRAMES_WAIT = 60.0

_IDLE = 10.0  # seconds with nothing new, after which a live lane is taken to have ended
_IDLE_RECORDED = 2.0


class OvertakenError(Exception):
    """What a stream holds was muted, forgotten or dated anew after it was read."""


@dataclass(frozen=True, slots=True)
class SegmentPart:
    """Part of a segment that has been read, with its time and its cuts as they were then."""

    segment: Segment
    start: int
    end: int
    dated: Span
    cuts: list[Span]
    at: float
    """The time that the intake was given for it, which runs on from the previous part."""


class SpoolStream(Progress, ABC):
    def __init__(self, context: HubContext, lane: Lane) -> None:
        self.lane = lane
        self.last_read = context.clock_corrector.clock.uptime()
        self.has_stored = False
        self._context = context
        self._memory = context.memory
        self._channel = lane[1]
        self._ref = self._channel.ref or self._channel.source
        self._device = self._channel.source if self._channel.recorded else None
        self._held: deque[SegmentPart] = deque()

    @property
    def holds(self) -> bool:
        return bool(self._held)

    @property
    def in_hand(self) -> int:
        """How many segments it has read from and not finished."""
        return len({part.segment for part in self._held})

    @abstractmethod
    def unread(self) -> Segment | None:
        """The segment that `read` would read from."""

    @abstractmethod
    def read(self, segment: Segment) -> None:
        """Take in a second of audio, a frame or a document."""

    def is_due(self) -> bool:
        """Whether what it holds has waited long enough."""
        return self.holds and self._idle() >= self._idle_timeout()

    def release(self) -> None:
        """Store what has waited long enough."""
        self.finish()

    def finish(self) -> None:
        """Store all that it holds."""

    def _idle(self) -> float:
        return self._context.clock_corrector.clock.uptime() - self.last_read

    def _idle_timeout(self) -> float:
        return _IDLE_RECORDED if self._channel.recorded else _IDLE

    def _checkpoint(self, segment: Segment) -> int:
        return int(self._memory.checkpoints.get(CHECKPOINTS + segment.name))

    def _dated(self, segment: Segment, start: int, end: int) -> tuple[Span, list[Span]]:
        """When those bytes were captured, and what of that time is excluded."""
        clock_state = self._context.clock_corrector.clock_state
        span = clock_state.span(segment)
        if segment.medium is Medium.AUDIO:
            span = Span.of_audio(span.start + start / BYTES_A_SECOND, end - start)
        return span, self._context.excluded.cuts(span, clock_state.arrival(segment.header))

    def _datetime(self, segment: Segment, at: float) -> datetime:
        zone = segment.header.at.tzinfo if self._channel.recorded else None
        return datetime.fromtimestamp(at, zone or self._context.memory.settings.zone)

    def _check_unchanged(self, part: SegmentPart) -> None:
        if self._dated(part.segment, part.start, part.end) != (part.dated, part.cuts):
            raise OvertakenError

    def _note_provisional_times(self, ids: Sequence[str | None]) -> None:
        if (
            self._held
            and self._held[-1].segment.header.boot == self._context.clock_corrector.clock.boot
        ):
            self._context.clock_corrector.note(ids)

    def _erase_forgotten(self, parts: Collection[SegmentPart], ids: Sequence[str | None]) -> None:
        """Erase from the new records `ids` anyone who was forgotten while these parts waited."""
        files = {part.segment.path.name for part in parts}
        for erasure in self._memory.erasures.pending(files, self._device):
            ends = {each: _bytes_covered(erasure, each) for each in {p.segment for p in parts}}
            covered = [p.at + p.dated.seconds for p in parts if p.end <= ends[p.segment]]
            if self._device and erasure.covers_recording(files, self._device):
                covered.append(erasure.before)
            records = self._memory.get_all(filter(None, ids))
            earlier = {r.id for r in records if r.at.timestamp() < max(covered, default=0)}
            erase_from(self._context.memory, erasure.person, earlier)

    def _remove(self, segments: Sequence[Segment]) -> None:
        """Note the delivery, delete the files, then drop the checkpoints.

        In that order, a crash between two steps neither loses capture nor stores it twice.
        """
        if not segments:
            return
        medium, recorded = self.lane[0], self._channel.recorded
        if medium is Medium.AUDIO or (medium is Medium.FRAME and recorded):
            source = delivery(*self.lane, self._context.spool.folder.delivery_key)
            with self._memory.transaction():
                for span in map(self._context.clock_corrector.clock_state.span, segments):
                    delivered = span.interval(source, RECORDED if recorded else "")
                    self._memory.coverage.add(IntervalKind.DELIVERED, delivered)
        self._context.spool.remove(segments)
        self.has_stored = True
        with self._memory.transaction():
            for segment in segments:
                self._memory.checkpoints.drop(CHECKPOINTS + segment.name)
        self._memory.erasures.drop_finished()


class FrameStream(SpoolStream):
    def __init__(self, context: HubContext, lane: Lane) -> None:
        super().__init__(context, lane)
        self._intake = Intake(context.memory, ref=self._ref, progress=self)
        self._done: list[Segment] = []
        self._holding_from = 0.0

    def unread(self) -> Segment | None:
        return self._context.spool.after(self.lane, self._held[-1].segment if self._held else None)

    def read(self, segment: Segment) -> None:
        dated, cuts = self._dated(segment, 0, segment.size)
        jpeg = None if cuts or self._checkpoint(segment) else segment.content()
        if jpeg is None:
            self._done.append(segment)
        else:
            if not self._held:
                self._holding_from = self._context.clock_corrector.clock.uptime()
            self._held.append(SegmentPart(segment, 0, segment.size, dated, cuts, dated.start))
            damaged, at = self._intake.tally.frames_damaged, self._datetime(segment, dated.start)
            self._intake.take(Frame(at, jpeg, segment.header.quarter_turns))
            if self._intake.tally.frames_damaged > damaged:
                self._done.append(self._held.pop().segment)
        self._remove_finished()
        self.last_read = self._context.clock_corrector.clock.uptime()

    def is_due(self) -> bool:
        waited = self._context.clock_corrector.clock.uptime() - self._holding_from
        return super().is_due() or (self.holds and waited >= FRAMES_WAIT)

    def finish(self) -> None:
        self._intake.finish()
        self._remove_finished()

    def seen(self, frames: int, ids: Sequence[str | None]) -> None:
        self._note_provisional_times(ids)
        parts = [self._held.popleft() for _ in range(frames)]
        for part in parts:
            self._check_unchanged(part)
            self._memory.checkpoints.set(CHECKPOINTS + part.segment.name, part.end)
            self._done.append(part.segment)
        self._erase_forgotten(parts, ids)
        self._holding_from = self._context.clock_corrector.clock.uptime()

    def _remove_finished(self) -> None:
        self._remove(self._done)
        self._done = []


class DocumentStream(SpoolStream):
    def unread(self) -> Segment | None:
        return self._context.spool.after(self.lane, None)

    def read(self, segment: Segment) -> None:
        """A replay gives the same ids, so the checkpoint only tells an erasure where to start."""
        header, text = segment.header, segment.content()
        if text is None:
            raise InputError("A file of the spool is damaged")
        speaker = self._channel.speaker
        document = Document(text.decode(), header.title, speaker, header.at, self._ref)
        memory, checkpoint = self._memory, CHECKPOINTS + segment.name
        first = memory.filing.next_row()
        began, first_tried = memory.now().timestamp(), self._checkpoint(segment)
        if not first_tried and self._erasures(segment):
            memory.checkpoints.set(checkpoint, first)
        take_document(self._context.memory, document)
        for erasure in self._erasures(segment):
            written = memory.filing.written_since(first, began)
            if first_tried:  # other capture has been stored since that attempt broke off
                refs = {mask_ref(each) for each in (self._ref, printable(Path(self._ref).name))}
                earlier = memory.filing.written_since(first_tried, erasure.before)
                written += [r for r in earlier if r.ref in refs]
            memory.erasures.forget_among(
                erasure.person, {r.id for r in written if not r.sources}, ()
            )
            memory.catch_up()
        self._remove([segment])

    def _erasures(self, segment: Segment) -> list[PendingErasure]:
        name, at = segment.path.name, segment.header.at.timestamp()
        found = self._memory.erasures.pending([name], self._device)
        return [each for each in found if name in each.files or at < each.before]


def _bytes_covered(erasure: PendingErasure, segment: Segment) -> int:
    """The bytes of the segment that were in the spool when the erasure was asked for."""
    size = erasure.files.get(segment.path.name, 0)
    return max((each.end for each in segment.chunks() if each.next_offset <= size), default=0)


def erase_from(memory: Memory, person: ForgottenPerson, ids: Collection[str]) -> None:
    """Call it in the transaction that stores these records, so that no reader sees the erased."""
    if ids:
        memory.filing.file_waiting()  # their facts show whom "she" or "my sister" stands for
        memory.erasures.forget_among(person, ids, _spoken_by(memory, person, ids))


def _spoken_by(memory: Memory, person: ForgottenPerson, ids: Collection[str]) -> list[str]:
    """Find their turns by the erasure's voice prints: the hub no longer knows their voice."""
    if not person.voice:
        return []
    book = VoiceBook(memory)
    prints = [
        VoicePrint(np.frombuffer(bytes.fromhex(vector), "<f2").astype(np.float32), seconds)
        for vector, seconds in person.voice
    ]
    known, voices = book.known(), book.named() | {person.name: pooled(prints)}
    turns = (turn for turn in book.of(ids) if turn.speaker != ME)
    return [turn.id for turn in turns if known.one_of(turn.print, voices) == person.name]
