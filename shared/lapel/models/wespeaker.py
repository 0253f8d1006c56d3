"""A voice encoder of the owner's choice, in the ONNX form that WeSpeaker publishes."""

import hashlib
from functools import cache

import numpy as np

from lapel.errors import ModelError
from lapel.models.cache import find_first
from lapel.models.onnx_session import load_session
from lapel.models.residency import resident
from lapel.models.voice import HOP, PRINT_SIZE, SAMPLE_RATE, Floats, unit

_FILES = ("model.onnx", "onnx/model.onnx")
_BANDS, _WINDOW, _FFT, _LOWEST_HERTZ, _PREEMPHASIS = 80, 400, 512, 20, 0.97
_FLOOR = 1e-12


class WeSpeaker:
    def __init__(self, model: str) -> None:
        path = find_first(model, _FILES)
        if path is None:
            raise ModelError(f"The voice model {model} has no file {_FILES[0]}")
        self._session = load_session(path, f"{path} is not an ONNX model", threads=1)
        given = self._session.get_inputs()
        if len(given) != 1 or given[0].shape[2:] != [_BANDS]:
            raise ModelError(f"The voice model {model} must take frames of {_BANDS} mel bands")
        self._input = given[0].name
        with path.open("rb") as file:
            self._checksum = hashlib.file_digest(file, "sha256").digest()

    def spectrum(self, samples: Floats) -> Floats:
        """The power in each of Kaldi's mel bands."""
        padded = np.pad(samples, (0, max(_WINDOW - len(samples), 0)))
        frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::HOP]
        frames = frames - frames.mean(axis=1, keepdims=True)
        frames -= _PREEMPHASIS * np.hstack([frames[:, :1], frames[:, :-1]])
        power = np.abs(np.fft.rfft(frames * np.hamming(_WINDOW), _FFT)) ** 2
        return np.asarray(np.einsum("fk,bk->fb", power, _filters()), np.float32)

    def encode(self, runs: Floats) -> Floats:
        """Each model's numbers get signs of their own, so that no two models' prints match."""
        levels = np.log(np.maximum(runs, _FLOOR))
        vectors = self._session.run(None, {self._input: levels - levels.mean(1, keepdims=True)})[-1]
        vectors = np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % PRINT_SIZE)))
        bits = np.frombuffer(hashlib.shake_256(self._checksum).digest(vectors.shape[1]), np.uint8)
        signed = np.where(bits % 2, vectors, -vectors)
        return unit(signed.reshape(len(runs), -1, PRINT_SIZE).sum(axis=1))


@resident
def load_wespeaker(model: str) -> WeSpeaker:
    return WeSpeaker(model)


@cache
def _filters() -> Floats:
    """Triangles of equal height, evenly spaced on HTK's mel scale."""
    mels = np.log1p(np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE) / 700)
    edges, step = np.linspace(np.log1p(_LOWEST_HERTZ / 700), mels[-1], _BANDS + 2, retstep=True)
    return np.asarray(np.maximum(1 - np.abs(mels - edges[1:-1, np.newaxis]) / step, 0), np.float32)
