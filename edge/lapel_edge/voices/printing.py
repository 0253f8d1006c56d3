"""Makes prints of speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from lapel.models.voice import HOP, RUN, SAMPLE_RATE, Floats, load_voice_encoder, spectrum
from lapel_edge.voices.prints import Print, pooled

_FRAMES_A_SECOND = SAMPLE_RATE / HOP
_STRIDE = 130  # frames, at most; the cost of a second of speech is inverse to it
_RUNS_AT_ONCE = 16
_POWER = 1.4  # of a frame at about -24 dBFS: the encoder is not indifferent to loudness
_PAUSE_BELOW = 1e-3  # of a loud frame's power
_MARGIN = 10  # frames


@dataclass(frozen=True, slots=True)
class Sound:
    """How some speech sounds, from moment to moment."""

    runs: tuple[Print, ...]
    """In order. Their seconds add up to those of the speech."""

    @property
    def print(self) -> Print:
        return pooled(self.runs)

    def stretches(self) -> list[Print]:
        """Every two runs in a row, which is about the least that tells a voice."""
        return [pooled(self.runs[at : at + 2]) for at in range(max(len(self.runs) - 1, 1))]


def sounds_of(speech: Sequence[Floats]) -> list[Sound]:
    """Give it all that is at hand: the encoder takes half the time over several runs at once."""
    spectra = [_voiced(samples) for samples in speech]
    cut = [_runs(frames) for frames in spectra]
    runs = [run for each in cut for run in each]
    vectors = (
        vector
        for start in range(0, len(runs), _RUNS_AT_ONCE)
        for vector in load_voice_encoder().encode(np.stack(runs[start : start + _RUNS_AT_ONCE]))
    )
    sounds = []
    for frames, own in zip(spectra, cut, strict=True):
        seconds = len(frames) / _FRAMES_A_SECOND / len(own)
        sounds.append(Sound(tuple(Print(each, seconds) for each in islice(vectors, len(own)))))
    return sounds


def _voiced(samples: Floats) -> Floats:
    """The spectrum without its pauses, at one loudness. It has at least one frame."""
    frames = spectrum(samples)
    power = frames.sum(axis=1)
    loud = power > _PAUSE_BELOW * np.percentile(power, 90)
    if not loud.any():
        return frames[:1]
    near_loud = np.convolve(loud, np.ones(2 * _MARGIN + 1))[_MARGIN:-_MARGIN] > 0
    voiced: Floats = frames[near_loud] * (_POWER / power[near_loud].mean())
    return voiced


def _runs(frames: Floats) -> list[Floats]:
    """Speech that is too short for one run is repeated."""
    if len(frames) <= RUN:
        return [np.resize(frames, (RUN, frames.shape[1]))]
    spare = len(frames) - RUN
    starts = np.linspace(0, spare, 1 + -(-spare // _STRIDE)).astype(int)
    return [frames[start : start + RUN] for start in starts]
