"""A lane of audio. Its bookmarks are exact to the sample, so a replay repeats no word."""

from collections.abc import Sequence
from datetime import datetime

from lapel import InputError
from lapel.memory import IntervalKind
from lapel_bridge import Audio
from lapel_edge.intake import Intake
from lapel_edge.pipeline.streams import SegmentPart, SpoolStream
from lapel_edge.pipeline.voice_commands import CommandIntake
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.queue import BOOKMARKS, Lane
from lapel_edge.spool.segments import BYTES_A_SECOND, Segment
from lapel_edge.spool.spans import silenced

SPEECH_WAITS = 30.0
"""Seconds that live speech may wait for Whisper's window to fill."""

_JITTER = 0.05
_OVERLAP = 0.5
_DAMAGED = "the spool was damaged"


class SpooledAudioStream(SpoolStream):
    def __init__(self, parts: HubContext, lane: Lane) -> None:
        super().__init__(parts, lane)
        # A file may be anybody's, from any time, so nothing in it is a command.
        self._intake = (
            Intake(parts.memory, self._channel.speaker, self._ref, progress=self, a_file=True)
            if self._channel.ref
            else CommandIntake(parts.memory, self._channel, self, self._arrival)
        )
        self._reading: Segment | None = None
        self._position = 0
        self._done: dict[Segment, int] = {}
        self._end: float | None = None
        self._burst = 0.0
        """Seconds that came together. A client that posts in long pieces is silent between them."""
        self._waiting: tuple[datetime, float] | None = None
        """The oldest speech that waits, and the uptime at which it began to."""

    @property
    def holds(self) -> bool:
        return self._reading is not None

    def unread(self) -> Segment | None:
        # Asked first, since a segment has stopped growing once there is one after it.
        following = self._parts.spool.after(self.lane, self._reading)
        if self._reading and self._position < self._reading.size:
            return self._reading
        return following

    def read(self, segment: Segment) -> None:
        if segment is not self._reading:
            self._reading, self._position = segment, self._bookmark(segment)
            self._done[segment] = self._position
        # It drains faster than sound plays, so that a steady stream builds up none.
        self._burst = max(0.0, min(self._burst, SPEECH_WAITS) - 2 * self._idle())
        if chunk := next((each for each in segment.chunks() if each.end > self._position), None):
            start, self._position = max(self._position, chunk.start), chunk.end
            self._burst += (chunk.end - start) / BYTES_A_SECOND
            pcm = segment.read(chunk)
            self._hear(segment, start, chunk.end, pcm and pcm[start - chunk.start :])
        elif self._position < segment.size:
            raise InputError("A file of the spool has been cut short")
        self._tidy()
        self.last_read = self._parts.dating.clock.uptime()

    def is_due(self) -> bool:
        return super().is_due() or self._has_waited()

    def release(self) -> None:
        if super().is_due():
            self.finish()
        else:
            self._intake.store_speech(self._intake.listener.release())
            self._tidy()
            self._waiting = None  # what it still holds is waiting for more audio, not for time

    def finish(self) -> None:
        self._parts.spool.close(self._channel)
        self._intake.store_speech(self._intake.listener.flush())
        self._end = None
        self._tidy()

    def heard(self, through: datetime, ids: Sequence[str | None]) -> None:
        for piece in self._held:
            if piece.at < through.timestamp():
                self._confirm(piece)
        self._note(ids)
        self._erase_forgotten(self._held, ids)
        self._advance(through.timestamp())
        for segment, position in self._done.items():
            self._memory.checkpoints.set(BOOKMARKS + segment.name, position)

    def _arrival(self, moment: datetime) -> datetime:
        """What is dated ahead is muted by when it came, so a spoken mute has to begin by then."""
        reckoning, at = self._parts.dating.reckoning, moment.timestamp()
        rest = (s for s in self._parts.spool.waiting(self.lane) if reckoning.span(s).end >= at)
        arrivals = filter(None, (reckoning.arrival(each.label) for each in rest))
        return datetime.fromtimestamp(min([at, *arrivals]), moment.tzinfo)

    def _patience(self) -> float:
        pause = 0 if self._channel.recorded else min(1.2 * self._burst, SPEECH_WAITS + 5)
        return max(super()._patience(), pause)

    def _has_waited(self) -> bool:
        if self._waiting is None or self._channel.recorded:
            return False
        # By either measure, since audio that is pushed faster than it plays is dated ahead.
        dating, (since, began) = self._parts.dating, self._waiting
        waited = dating.seconds() - since.timestamp(), dating.clock.uptime() - began
        return max(waited) >= SPEECH_WAITS

    def _hear(self, segment: Segment, start: int, end: int, pcm: bytes | None) -> None:
        dated, cuts = self._dated(segment, start, end)
        if pcm is None:
            self._memory.coverage.add(
                IntervalKind.MISSED, dated.stretch(self._channel.source, _DAMAGED)
            )
        at = dated.start
        if self._end is not None and -_OVERLAP < at - self._end < _JITTER:
            at = self._end
        elif self._end is not None and at < self._end:
            # Progress is told by time, so time must not go back while anything is held.
            self._intake.store_speech(self._intake.listener.flush())
            self._advance(float("inf"))
        self._held.append(SegmentPart(segment, start, end, dated, cuts, at))
        self._end = at + dated.seconds
        pcm = silenced(pcm or bytes(end - start), dated, cuts)
        self._intake.take(Audio(self._moment(segment, at), pcm))

    def _advance(self, through: float) -> None:
        while self._held and (piece := self._held[0]).at < through:
            done = piece.start + 2 * round(min(through - piece.at, 60) * BYTES_A_SECOND / 2)
            self._done[piece.segment] = max(self._done[piece.segment], min(done, piece.end))
            if done < piece.end:
                return
            self._held.popleft()

    def _tidy(self) -> None:
        listener, spool = self._intake.listener, self._parts.spool
        self._advance(listener.held_since.timestamp() if listener.held_since else float("inf"))
        if (since := listener.waiting_since) != (self._waiting and self._waiting[0]):
            self._waiting = (since, self._parts.dating.clock.uptime()) if since else None
        finished = [s for s, done in self._done.items() if not spool.is_open(s) and done >= s.size]
        self._remove(finished)
        for segment in finished:
            del self._done[segment]
        if self._reading in finished:
            self._reading = None
