"""Voice prints: making them of speech, and how alike two of them are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from lapel.models.voice import HOP, RUN, SAMPLE_RATE, Floats, VoiceEncoder, load_voice_encoder, unit
from lapel.models.wespeaker import load_wespeaker

SAME = 0.84
"""The likeness from which two prints are surely of one voice."""
DIFFERENT = 0.76
"""The likeness below which they are surely of two. Between the two bounds, nobody knows."""

_BLUR_SECONDS = 0.5
_STEADY_SECONDS = 2.0
_STRANGERS, _WESPEAKER_SCALE = 0.67, 0.37
"""They put the cosines of WeSpeaker's models, which are near 0 for strangers, on GE2E's scale."""


_FRAMES_A_SECOND = SAMPLE_RATE / HOP
_STRIDE = 130  # frames, at most; the cost of a second of speech is inverse to it
_RUNS_AT_ONCE = 16
_POWER = 1.4  # of a frame at about -24 dBFS: the encoder is not indifferent to loudness
_PAUSE_BELOW = 1e-3  # of a loud frame's power
_MARGIN = 10  # frames


@dataclass(frozen=True, eq=False)
class VoicePrint:
    vector: Floats = field(repr=False)
    seconds: float
    """The length of the speech that it was made from, without its pauses."""

    def likeness(self, other: "VoicePrint") -> float:
        """About the cosine that the two voices would have, had each been heard for long."""
        return float(np.sum(self.scaled * other.scaled))

    @cached_property
    def scaled(self) -> Floats:
        """A vector whose product with another's is their `likeness`."""
        vector = self.vector / np.float32(self._sharpness)
        if self.vector.min() >= 0:  # only GE2E's prints have no negative numbers
            return np.append(vector, np.float32(0))
        return np.append(vector * _WESPEAKER_SCALE**0.5, np.float32(_STRANGERS**0.5))

    @property
    def _sharpness(self) -> float:
        # A short print is noisy, which lowers its cosine with every voice. This corrects for that,
        # but no further below `_STEADY_SECONDS`, since the shortest also stray more.
        seconds = max(self.seconds, _STEADY_SECONDS)
        return float(np.sqrt(seconds / (seconds + _BLUR_SECONDS)))


@dataclass(frozen=True, slots=True)
class VoiceFrames:
    """The prints of a piece of speech, one for each run of the encoder."""

    runs: tuple[VoicePrint, ...]
    """In order. Their seconds add up to those of the speech."""

    @property
    def print(self) -> VoicePrint:
        return pooled(self.runs)

    def stretches(self) -> list[VoicePrint]:
        """A print of every two runs in a row, which is about the least that identifies a voice."""
        return [pooled(self.runs[at : at + 2]) for at in range(max(len(self.runs) - 1, 1))]


def pooled(prints: Sequence[VoicePrint]) -> VoicePrint:
    total = np.sum([each.vector * each.seconds for each in prints], axis=0)
    return VoicePrint(unit(total), sum(each.seconds for each in prints))


def main_voice(prints: Sequence[VoicePrint]) -> list[VoicePrint]:
    """The prints of the voice that speaks longest."""
    groups = ([other for other in prints if one.likeness(other) >= DIFFERENT] for one in prints)
    return max(groups, key=lambda group: sum(each.seconds for each in group), default=[])


def encoder_for(model: str | None) -> VoiceEncoder:
    """`model` is the setting `models.voice`."""
    return load_wespeaker(model) if model else load_voice_encoder()


def encode_voices(speech: Sequence[Floats], model: str | None = None) -> list[VoiceFrames]:
    """Encode each piece of speech. Pass all that is at hand: batching halves the encoder's time."""
    encoder = encoder_for(model)
    spectra = [_voiced(encoder.spectrum(samples)) for samples in speech]
    cut = [_runs(frames) for frames in spectra]
    runs = [run for each in cut for run in each]
    vectors = (
        vector
        for start in range(0, len(runs), _RUNS_AT_ONCE)
        for vector in encoder.encode(np.stack(runs[start : start + _RUNS_AT_ONCE]))
    )
    sounds = []
    for frames, own in zip(spectra, cut, strict=True):
        seconds = len(frames) / _FRAMES_A_SECOND / len(own)
        sounds.append(
            VoiceFrames(tuple(VoicePrint(each, seconds) for each in islice(vectors, len(own))))
        )
    return sounds


def _voiced(frames: Floats) -> Floats:
    """The spectrum without its pauses, at one loudness. It has at least one frame."""
    power = frames.sum(axis=1)
    loud = power > _PAUSE_BELOW * np.percentile(power, 90)
    if not loud.any():
        return frames[:1]
    near_loud = np.convolve(loud, np.ones(2 * _MARGIN + 1))[_MARGIN:-_MARGIN] > 0
    voiced: Floats = frames[near_loud] * (_POWER / power[near_loud].mean())
    return voiced


def _runs(frames: Floats) -> list[Floats]:
    """Cut the frames into overlapping runs. Speech that is too short for one run is repeated."""
    if len(frames) <= RUN:
        return [np.resize(frames, (RUN, frames.shape[1]))]
    spare = len(frames) - RUN
    starts = np.linspace(0, spare, 1 + -(-spare // _STRIDE)).astype(int)
    return [frames[start : start + RUN] for start in starts]
