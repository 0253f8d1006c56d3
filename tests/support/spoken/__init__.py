"""Short lines in synthetic voices, which `make.py` speaks."""

from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
from faster_whisper import decode_audio

from lapel_bridge import SAMPLE_RATE, Audio

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)


@cache
def line(name):
    return decode_audio(str(Path(__file__).with_name(f"{name}.opus")))


def talk(*parts):
    """Names of lines and seconds of pause, in a quiet room."""
    samples = np.concatenate(
        [line(p) if isinstance(p, str) else np.zeros(round(p * SAMPLE_RATE)) for p in parts]
    )
    return (samples + np.random.default_rng(0).normal(0, 0.001, len(samples))).astype(np.float32)


def audio(samples, seconds=0.0):
    return Audio(T0 + timedelta(seconds=seconds), (samples * 32767).astype("<i2").tobytes())


def pieces(samples, first=0, size=SAMPLE_RATE):
    return [audio(samples[n : n + size], n / SAMPLE_RATE) for n in range(first, len(samples), size)]


def offset(moment):
    return (moment - T0).total_seconds()
