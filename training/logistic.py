"""Logistic regression by Newton's method, for a few hundred features."""

import numpy as np

from lapel.types.vectors import Vector

_STEPS = 12


def fitted(features: Vector, answers: Vector, weights: Vector, decay: float) -> Vector:
    learned = np.zeros(features.shape[1], np.float32)
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-features @ learned))
        slope = features.T @ ((chances - answers) * weights) + decay * learned
        bend = (features.T * (chances * (1 - chances) * weights)) @ features
        learned -= np.linalg.solve(bend + decay * np.eye(len(learned)), slope)
    return learned
