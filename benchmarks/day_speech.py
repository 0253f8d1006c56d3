"""Sentences that each occur once, so that a stored turn tells which moment it came from."""

import itertools
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from piper import SynthesisConfig

from lapel_bridge import SAMPLE_RATE
from lapel_sim.generate import load_voice
from lapel_sim.playback import Sound

# Speaking each phrase once, and joining them, costs seconds where an hour of speech takes minutes.
_WHO = "doctor teacher farmer captain student painter driver soldier pilot lawyer dentist manager"
_WHAT = "basket camera bicycle blanket umbrella guitar hammer newspaper bottle jacket pencil candle"
_WHERE = "kitchen garden station office library market airport hospital village museum church hotel"
_SLOTS = ((_WHO, "The {} carried"), (_WHAT, "a small {}"), (_WHERE, "into the {}."))
KEYWORDS = [frozenset(words.split()) for words, _ in _SLOTS]
_PAUSE = 1.5


@dataclass(frozen=True, slots=True)
class Line:
    keywords: tuple[str, ...]
    start: float
    end: float


def keywords_in(text: str) -> tuple[str, ...]:
    return tuple(w for w in re.findall(r"\w+", text.lower()) if any(w in each for each in KEYWORDS))


class Speaker:
    def __init__(self, seed: int) -> None:
        voice = load_voice("en_US-ljspeech-medium")
        manner = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.7)
        self._phrases = {}
        for words, form in _SLOTS:
            for word in words.split():
                spoken = next(iter(voice.synthesize(form.format(word), manner))).audio_float_array
                self._phrases[word] = _pcm(spoken, voice.config.sample_rate)
        self._unsaid = list(itertools.product(*map(sorted, KEYWORDS)))
        random.Random(seed).shuffle(self._unsaid)

    def talk(self, start: float, seconds: float) -> list[Line]:
        """Lines with `seconds` of speech in all, and pauses between them."""
        lines = []
        while seconds > 0:
            keywords = self._unsaid.pop()
            length = sum(len(self._phrases[word]) for word in keywords) / 2 / SAMPLE_RATE
            lines.append(Line(keywords, start, start + length))
            start, seconds = start + length + _PAUSE, seconds - length
        return lines

    def sounds(self, lines: list[Line]) -> Iterator[Sound]:
        for line in lines:
            yield Sound(line.start, b"".join(self._phrases[word] for word in line.keywords))


def _pcm(samples: np.ndarray, rate: int) -> bytes:
    loud = np.flatnonzero(np.abs(samples) > 0.01)
    places = np.arange(loud[0], loud[-1] + rate // 20, rate / SAMPLE_RATE)
    return (np.interp(places, np.arange(len(samples)), samples) * 32767).astype("<i2").tobytes()
