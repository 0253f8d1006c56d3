"""A model's vector, and the int8 form in which it is stored and sent."""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]


def quantise(vector: Vector) -> bytes:
    """Only the direction matters, so each vector is scaled to fill the whole int8 range."""
    return bytes(np.round(vector * (127 / np.abs(vector).max())).astype(np.int8))


def restore(quantised: bytes) -> Vector:
    vector = np.frombuffer(quantised, dtype=np.int8).astype(np.float32)
    unit: Vector = vector / np.linalg.norm(vector)
    return unit
