"""A lane of audio. Its checkpoints are exact to the sample, so a replay repeats no word."""

from collections.abc import Sequence
from datetime import datetime

from lapel import InputError
from lapel.memory import IntervalKind
from lapel_bridge import Audio
from lapel_edge.intake import Intake
from lapel_edge.pipeline.streams import SegmentPart, SpoolStream
from lapel_edge.pipeline.voice_commands import CommandIntake
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.queue import CHECKPOINTS, Lane
from lapel_edge.spool.segments import BYTES_A_SECOND, Segment
from lapel_edge.spool.spans import silenced

SPEECH_WAITS = 30.0
"""Seconds that live speech may wait for Whisper's window to fill."""

_JITTER = 0.05
_OVERLAP = 0.5
_DAMAGED = "the spool was damaged"


class SpooledAudioStream(SpoolStream):
    def __init__(self, context: HubContext, lane: Lane) -> None:
        super().__init__(context, lane)
        # A file may be anybody's, from any time, so nothing in it is a command.
        self._intake = (
            Intake(context.memory, self._channel.speaker, self._ref, progress=self, a_file=True)
            if self._channel.ref
            else CommandIntake(context.memory, self._channel, self, self._arrival)
        )
        self._reading: Segment | None = None
        self._position = 0
        self._done: dict[Segment, int] = {}
        self._end: float | None = None
        self._burst = 0.0
        """Seconds of audio that came at once. A client that posts long pieces pauses as long."""
        self._waiting: tuple[datetime, float] | None = None
        """The time of the oldest waiting speech, and the uptime at which it began to wait."""

    @property
    def holds(self) -> bool:
        return self._reading is not None

    @property
    def awaits_burst(self) -> bool:
        following = self._context.spool.after(self.lane, self._reading)
        return following is not None and following.header.gathering

    def unread(self) -> Segment | None:
        # Asked first, since a segment has stopped growing once there is one after it.
        following = self._context.spool.after(self.lane, self._reading)
        if self._reading and self._position < self._reading.size:
            return self._reading
        return None if following and following.header.gathering else following

    def read(self, segment: Segment) -> None:
        if segment is not self._reading:
            self._reading, self._position = segment, self._checkpoint(segment)
            self._done[segment] = self._position
        # `_burst` decays faster than sound plays, so that it stays near zero for a steady stream.
        self._burst = max(0.0, min(self._burst, SPEECH_WAITS) - 2 * self._idle())
        if chunk := next((each for each in segment.chunks() if each.end > self._position), None):
            start, self._position = max(self._position, chunk.start), chunk.end
            self._burst += (chunk.end - start) / BYTES_A_SECOND
            pcm = segment.read(chunk)
            self._hear(segment, start, chunk.end, pcm and pcm[start - chunk.start :])
        elif self._position < segment.size:
            raise InputError("A file of the spool has been cut short")
        self._remove_finished()
        self.last_read = self._context.clock_corrector.clock.uptime()

    def is_due(self) -> bool:
        return super().is_due() or self._has_waited()

    def release(self) -> None:
        if super().is_due():
            self.finish()
        else:
            self._intake.store_speech(self._intake.listener.release())
            self._remove_finished()
            self._waiting = None  # what it still holds is waiting for more audio, not for time

    def finish(self) -> None:
        self._context.spool.close(self._channel)
        self._intake.store_speech(self._intake.listener.flush())
        self._end = None
        self._remove_finished()

    def heard(self, through: datetime, ids: Sequence[str | None]) -> None:
        for part in self._held:
            if part.at < through.timestamp():
                self._check_unchanged(part)
        self._note_provisional_times(ids)
        self._erase_forgotten(self._held, ids)
        self._advance(through.timestamp())
        for segment, position in self._done.items():
            self._memory.checkpoints.set(CHECKPOINTS + segment.name, position)

    def _arrival(self, moment: datetime) -> datetime:
        """When the audio from `moment` on arrived, if that was earlier than it is dated.

        Audio dated in the future is muted by its arrival time, so a spoken mute begins by then.
        """
        clock_state, at = self._context.clock_corrector.clock_state, moment.timestamp()
        rest = (s for s in self._context.spool.waiting(self.lane) if clock_state.span(s).end >= at)
        arrivals = filter(None, (clock_state.arrival(each.header) for each in rest))
        return datetime.fromtimestamp(min([at, *arrivals]), moment.tzinfo)

    def _idle_timeout(self) -> float:
        pause = 0 if self._channel.recorded else min(1.2 * self._burst, SPEECH_WAITS + 5)
        return max(super()._idle_timeout(), pause)

    def _has_waited(self) -> bool:
        if self._waiting is None or self._channel.recorded:
            return False
        # By capture time or by uptime, since audio pushed faster than it plays is dated ahead.
        clock_corrector, (since, began) = self._context.clock_corrector, self._waiting
        waited = (
            clock_corrector.seconds() - since.timestamp(),
            clock_corrector.clock.uptime() - began,
        )
        return max(waited) >= SPEECH_WAITS

    def _hear(self, segment: Segment, start: int, end: int, pcm: bytes | None) -> None:
        dated, cuts = self._dated(segment, start, end)
        if pcm is None:
            self._memory.coverage.add(
                IntervalKind.MISSED, dated.interval(self._channel.source, _DAMAGED)
            )
        at = dated.start
        if self._end is not None and -_OVERLAP < at - self._end < _JITTER:
            at = self._end
        elif self._end is not None and at < self._end:
            # Progress is reported as a time, which must not go back while any part is held.
            self._intake.store_speech(self._intake.listener.flush())
            self._advance(float("inf"))
        self._held.append(SegmentPart(segment, start, end, dated, cuts, at))
        self._end = at + dated.seconds
        pcm = silenced(pcm or bytes(end - start), dated, cuts)
        self._intake.take(Audio(self._datetime(segment, at), pcm))

    def _advance(self, through: float) -> None:
        while self._held and (part := self._held[0]).at < through:
            done = part.start + 2 * round(min(through - part.at, 60) * BYTES_A_SECOND / 2)
            self._done[part.segment] = max(self._done[part.segment], min(done, part.end))
            if done < part.end:
                return
            self._held.popleft()

    def _remove_finished(self) -> None:
        listener, spool = self._intake.listener, self._context.spool
        self._advance(listener.held_since.timestamp() if listener.held_since else float("inf"))
        if (since := listener.waiting_since) != (self._waiting and self._waiting[0]):
            self._waiting = (since, self._context.clock_corrector.clock.uptime()) if since else None
        finished = [s for s, done in self._done.items() if not spool.is_open(s) and done >= s.size]
        self._remove(finished)
        for segment in finished:
            del self._done[segment]
        if self._reading in finished:
            self._reading = None
