"""Sound in the lengths and at the rates that a device sends it."""

from collections.abc import Iterable, Iterator

from lapel_bridge import SAMPLE_RATE
from lapel_sim.playback import Cue, Sound

_SAME_TAKE = 0.1


def joined(played: Iterable[Cue], seconds: float, quiet: float = 0.0) -> Iterator[Cue]:
    """Adjoining sounds in pieces of about `seconds`. Up to `quiet` of a pause becomes silence."""
    start, pcm = 0.0, bytearray()
    for cue in played:
        if not isinstance(cue, Sound):
            yield cue
            continue
        length = len(pcm) / 2 / SAMPLE_RATE
        pause = cue.offset - start - length
        if pcm and pause > _SAME_TAKE:
            pcm += silence(min(pause, quiet))
        if pcm and (pause > _SAME_TAKE or length >= seconds):
            yield Sound(start, bytes(pcm))
            pcm.clear()
        start = start if pcm else cue.offset
        pcm += cue.pcm
    if pcm:
        yield Sound(start, bytes(pcm + silence(quiet)))


def silence(seconds: float) -> bytes:
    return bytes(2 * round(seconds * SAMPLE_RATE))
