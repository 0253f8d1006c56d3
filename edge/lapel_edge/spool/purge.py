"""Takes out of the spool what has been muted or forgotten. Any process may, at any time."""

from contextlib import suppress

from lapel import Memory
from lapel_edge.spool.clock_correction import ClockState
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.spool.queue import CHECKPOINTS, SpoolFolder
from lapel_edge.spool.segments import BYTES_A_SECOND, Medium, Segment
from lapel_edge.spool.spans import Span, silenced


def purge(memory: Memory) -> None:
    """It also blanks audio that is in memory already, whose turn may be what was forgotten."""
    folder = SpoolFolder.of(memory)
    excluded, clock_state = ExcludedTime(memory.coverage, memory.settings), ClockState.load(memory)
    checkpoints = memory.checkpoints.under(CHECKPOINTS)
    for each in (folder, folder.aside):
        for segment in each.segments(Medium.AUDIO, Medium.FRAME):
            if segment.header.boot not in (None, *clock_state.booted):
                continue  # a locked session's, whose true time the hub learns when it starts
            span = clock_state.span(segment)
            cuts = excluded.cuts(span, clock_state.arrival(segment.header))
            if done := checkpoints.get(CHECKPOINTS + segment.name):
                cuts.append(Span.of_audio(span.start, int(done)))
            if cuts:
                with suppress(FileNotFoundError):  # the hub has finished with it meanwhile
                    blank(segment, span.start, cuts)


def blank(segment: Segment, at: float, cuts: list[Span]) -> None:
    """Overwrite with zeros the `cuts` of audio that begins `at`, or the whole of a frame."""
    for chunk in segment.chunks():
        content = segment.read(chunk)
        left = bytes(chunk.size)
        if segment.medium is Medium.AUDIO:
            span = Span.of_audio(at + chunk.start / BYTES_A_SECOND, chunk.size)
            left = silenced(content or b"\xff" * chunk.size, span, cuts)
        # A damaged chunk that is cut whole goes too: a power cut may have torn its blanking.
        if left != content and (content or not any(left)):
            segment.overwrite(chunk, left)
