"""Follows each speaker through a batch of speech, by joining the segmentation's windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from lapel.models.segmentation import FRAME, WINDOW, Segmentation
from lapel.models.voice import SAMPLE_RATE, Floats

FRAMES_A_SECOND = SAMPLE_RATE / FRAME
ACTIVE = 0.5
"""The chance from which a speaker counts as speaking."""

_STRIDE = 0.75  # of a window
_LEAST_ACTIVE, _LEAST_SHARED = 6, 20  # frames
_SAME_SHARE = 0.6


@dataclass(frozen=True, slots=True)
class Tracks:
    """A track is one speaker, for as long as they are not silent for a whole window's overlap."""

    activity: list[Floats]
    """For each piece of speech, the chance in each frame (rows) that each track speaks."""
    apart: frozenset[tuple[int, int]]
    """The pairs of tracks that one window took for two people."""


def tracks_in(speech: Sequence[Floats], model: Segmentation) -> Tracks:
    """The pieces are put end to end, so that a short one is heard beside its neighbours."""
    whole = [np.pad(each, (0, FRAME - len(each) % FRAME)) for each in speech]
    samples, ends = np.concatenate(whole), np.cumsum([len(each) // FRAME for each in whole])
    frames = int(ends[-1])
    count = 1 + int(np.ceil(max(frames - WINDOW, 0) / (_STRIDE * WINDOW)))
    total, weights = np.zeros((frames, 0), np.float32), np.zeros((frames, 1), np.float32)
    apart: set[tuple[int, int]] = set()
    for start in np.linspace(0, max(frames - WINDOW, 0), count).astype(int):
        local = model.speakers(samples[start * FRAME : (start + WINDOW) * FRAME])
        local = local[:, (local > ACTIVE).sum(axis=0) >= _LEAST_ACTIVE]
        span = slice(start, start + len(local))
        heard = weights[span, 0] > 0
        tracks = _continued(total[span][heard] / weights[span][heard], local[heard])
        total = np.pad(total, ((0, 0), (0, max([0, *(t + 1 - total.shape[1] for t in tracks)]))))
        weight = np.hamming(len(local)).astype(np.float32)[:, np.newaxis]  # edges are less sure
        total[span, tracks] += weight * local
        weights[span] += weight
        apart.update(permutations(tracks, 2))
    activity = total / weights if total.size else np.zeros((frames, 1), np.float32)
    return Tracks(np.split(activity, ends[:-1]), frozenset(apart))


def _continued(earlier: Floats, local: Floats) -> list[int]:
    """The track of each local speaker: the one that spoke at the same times, or else a new one."""
    shared = local.T @ earlier
    tracks: dict[int, int] = {}
    while shared.size and shared.max() >= _LEAST_SHARED:
        speaker, track = map(int, np.unravel_index(shared.argmax(), shared.shape))
        either = np.maximum(local[:, speaker], earlier[:, track]).sum()
        if shared[speaker, track] >= _SAME_SHARE * either:
            tracks[speaker] = track
        shared[speaker] = shared[:, track] = 0
    new = iter(range(earlier.shape[1], earlier.shape[1] + local.shape[1]))
    return [tracks[each] if each in tracks else next(new) for each in range(local.shape[1])]
