"""The voice encoder: a run of speech in, a unit vector out, which is alike for alike voices."""

from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lapel.models.cache import converted
from lapel.models.onnx_session import load_session
from lapel.models.residency import resident

Floats = NDArray[np.float32]

SAMPLE_RATE = 16_000
HOP = 160
"""Samples from one frame of a spectrum to the next: 10 ms."""
RUN = 160
"""The frames that the encoder was trained to take at once."""
PRINT_SIZE = 256

_MODEL = "resemblyzer-0.1.4"
_FILE_NAME = "model.onnx"
_WINDOW = 400
_BANDS = 40


class VoiceEncoder(Protocol):
    def spectrum(self, samples: Floats) -> Floats:
        """The power in each band of each frame. There is at least one frame."""

    def encode(self, runs: Floats) -> Floats:
        """A voice print for each of several spectra of equal length."""


class Ge2e:
    def __init__(self, path: Path) -> None:
        advice = f"The voice model is damaged: delete {path.parent}"
        self._session = load_session(path, advice, threads=1)  # its steps are too small to share

    def spectrum(self, samples: Floats) -> Floats:
        return spectrum(samples)

    def encode(self, runs: Floats) -> Floats:
        return unit(self._session.run(None, {"x0": np.ascontiguousarray(runs.swapaxes(0, 1))})[0])


@resident
def load_voice_encoder() -> Ge2e:
    return Ge2e(converted(_MODEL, "onnx", _convert) / _FILE_NAME)


def _convert(folder: Path) -> None:
    from lapel.models.voice_weights import convert

    convert(folder / _FILE_NAME)


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def spectrum(samples: Floats) -> Floats:
    """The power in each mel band of each frame. The encoder takes it with no logarithm."""
    padded = np.pad(samples, _WINDOW // 2)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW + 1)[:-1].astype(np.float32))) ** 2
    # Not `@`, whose BLAS threads would spin on after so small a product.
    bands: Floats = np.einsum("fk,bk->fb", power, _filters())
    return bands


@cache
def _filters() -> Floats:
    """Slaney's triangles, of equal area, on a scale that is linear up to 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, _BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))[:, np.newaxis]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE)
    slopes = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    filters: Floats = (np.maximum(slopes, 0) * 2 / (high - low)).astype(np.float32)
    return filters
