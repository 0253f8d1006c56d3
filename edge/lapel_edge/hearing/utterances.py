"""Cuts a stream of audio into utterances: stretches of speech between pauses."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.hearing.vad import STEP, Samples, VoiceDetector

PAUSE = 0.6
"""Seconds without speech that end an utterance."""
LONGEST = 28.0
"""Seconds. An utterance must fit one of Whisper's windows."""

_STARTS = 0.5
_CONTINUES = 0.35
_STEPS_A_SECOND = SAMPLE_RATE / STEP
_PAUSE_STEPS = round(PAUSE * _STEPS_A_SECOND)
_LONGEST_STEPS = round(LONGEST * _STEPS_A_SECOND)
_MARGIN_STEPS = 8  # the detector is late for soft first sounds, and early for last ones
_FEWEST_VOICED_STEPS = 5
_BATCH_BYTES = 16 * STEP * 2  # one call of the detector for each half second
_ROUNDING = 0.005  # seconds by which the times of adjoining audio may disagree


@dataclass(frozen=True, slots=True)
class Utterance:
    at: datetime
    samples: Samples = field(repr=False)

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


class Segmenter:
    """Holds at most one utterance, however long the stream is."""

    def __init__(self) -> None:
        self._run: _Run | None = None

    @property
    def held_since(self) -> datetime | None:
        return self._run.held_since if self._run else None

    def feed(self, audio: Audio) -> list[Utterance]:
        found = []
        if self._run is not None:
            hole = audio.at.timestamp() - self._run.end
            if abs(hole) >= PAUSE:
                found += self.flush()
            elif hole > _ROUNDING:
                # Lost packets become silence, so that what follows keeps its time.
                found += self._run.feed(bytes(2 * round(hole * SAMPLE_RATE)))
        if self._run is None:
            self._run = _Run(audio.at)
        return found + self._run.feed(audio.pcm)

    def flush(self) -> list[Utterance]:
        run, self._run = self._run, None
        return run.close() if run else []


class _Run:
    """Audio with no break in its timeline."""

    def __init__(self, began: datetime) -> None:
        self._began = began
        self._detector = VoiceDetector()
        self._unread = bytearray()
        self._steps_read = 0
        self._held: list[Samples] = []
        self._chances: list[float] = []
        self._speaking = False
        self._quiet_steps = 0

    @property
    def end(self) -> float:
        samples = self._steps_read * STEP + len(self._unread) // 2
        return self._began.timestamp() + samples / SAMPLE_RATE

    @property
    def held_since(self) -> datetime:
        offset = (self._steps_read - len(self._held)) / _STEPS_A_SECOND
        return datetime.fromtimestamp(self._began.timestamp() + offset, self._began.tzinfo)

    def feed(self, pcm: bytes) -> list[Utterance]:
        self._unread += pcm
        found = []
        while len(self._unread) >= _BATCH_BYTES:
            found += self._read(_BATCH_BYTES)
        return found

    def close(self) -> list[Utterance]:
        self._unread += bytes(-len(self._unread) % (2 * STEP))
        found = self._read(len(self._unread)) if self._unread else []
        return found + (self._end_utterance() if self._speaking else [])

    def _read(self, size: int) -> list[Utterance]:
        steps = np.frombuffer(self._unread[:size], "<i2").astype(np.float32).reshape(-1, STEP)
        steps /= 32768
        del self._unread[:size]
        found = []
        for step, chance in zip(steps, self._detector.probabilities(steps), strict=True):
            found += self._advance(step, chance)
        return found

    def _advance(self, step: Samples, chance: float) -> list[Utterance]:
        self._steps_read += 1
        self._held.append(step)
        self._chances.append(chance)
        voiced = chance >= (_CONTINUES if self._speaking else _STARTS)
        self._quiet_steps = 0 if voiced else self._quiet_steps + 1
        self._speaking = self._speaking or voiced
        if not self._speaking:
            del self._held[:-_MARGIN_STEPS], self._chances[:-_MARGIN_STEPS]
        elif self._quiet_steps >= _PAUSE_STEPS:
            return self._end_utterance()
        elif len(self._held) >= _LONGEST_STEPS:
            return self._cut(self._best_breath())
        return []

    def _end_utterance(self) -> list[Utterance]:
        self._speaking = False
        return self._cut(len(self._held) - max(0, self._quiet_steps - _MARGIN_STEPS))

    def _best_breath(self) -> int:
        """Where speech that never pauses is least likely to be in the middle of a word."""
        half = len(self._chances) // 2
        smoothed = np.convolve(self._chances[half:], np.ones(5), "valid")
        return half + int(smoothed.argmin()) + 2

    def _cut(self, steps: int) -> list[Utterance]:
        at = self.held_since
        taken, chances = self._held[: max(steps, 0)], self._chances[: max(steps, 0)]
        del self._held[: len(taken)], self._chances[: len(taken)]
        if sum(chance >= _STARTS for chance in chances) < _FEWEST_VOICED_STEPS:
            return []
        return [Utterance(at, np.concatenate(taken))]
