"""Cuts a stream of audio into utterances: stretches of speech between pauses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import fmean

import numpy as np

from lapel.types.inputs import after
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
_JITTER = 0.1  # seconds by which audio may come early before the timeline is shifted
_SHORTEST_PIECE = 12.0  # seconds, of speech that has to be cut


@dataclass(frozen=True, slots=True, eq=False)
class Utterance:
    at: datetime
    samples: Samples = field(repr=False)
    chances: Sequence[float] = field(repr=False)
    """The chance of speech in each step."""
    cut_short: bool = False
    """The speaker had not paused, and the next utterance begins where this one ends."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @property
    def end(self) -> datetime:
        return after(self.at, self.seconds)

    @property
    def voiced_seconds(self) -> float:
        return _voiced_steps(self.chances) / _STEPS_A_SECOND

    @property
    def clarity(self) -> float:
        """The mean of the detector's highest probabilities.

        Speech gives nearly 1, even in noise.
        """
        return fmean(sorted(self.chances)[-_FEWEST_VOICED_STEPS:])

    def split(self, seconds: float) -> tuple["Utterance", "Utterance"]:
        step = min(max(1, round(seconds * _STEPS_A_SECOND)), len(self.chances) - 1)
        head = Utterance(self.at, self.samples[: step * STEP], self.chances[:step])
        rest = self.samples[step * STEP :]
        return head, Utterance(head.end, rest, self.chances[step:], self.cut_short)

    def joined(self, later: "Utterance") -> "Utterance":
        """Both as one, with the pause filled with silence so that every word keeps its time."""
        pause = max(0, round((later.at.timestamp() - self.end.timestamp()) * SAMPLE_RATE))
        samples = np.concatenate([self.samples, np.zeros(pause, np.float32), later.samples])
        chances = [*self.chances, *[0.0] * (pause // STEP), *later.chances]
        return Utterance(self.at, samples, chances, later.cut_short)

    def longest_breath(self, earliest: float, latest: float) -> float:
        """The time of the longest and quietest pause in a range: most often a sentence's end."""
        steps = self.samples[: len(self.samples) // STEP * STEP].reshape(-1, STEP)
        level = np.sqrt(np.square(steps).mean(axis=1))
        # The detector rides over short pauses, and the level alone is misled by noise.
        loudness = np.minimum(1, level / (0.3 * level.mean() + 1e-9))
        busy = np.add(self.chances[: len(steps)], loudness)
        around = np.convolve(busy, np.hanning(min(len(busy), _PAUSE_STEPS + 2)), "same")
        first = min(max(0, round(earliest * _STEPS_A_SECOND)), len(around) - 1)
        last = max(first + 1, round(latest * _STEPS_A_SECOND))
        return (first + int(around[first:last].argmin())) / _STEPS_A_SECOND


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
            elif hole < -_JITTER:
                self._run.shift(hole)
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
        self._was_cut_short = False

    @property
    def end(self) -> float:
        samples = self._steps_read * STEP + len(self._unread) // 2
        return self._began.timestamp() + samples / SAMPLE_RATE

    @property
    def held_since(self) -> datetime:
        return after(self._began, (self._steps_read - len(self._held)) / _STEPS_A_SECOND)

    def shift(self, seconds: float) -> None:
        self._began = after(self._began, seconds)

    def feed(self, pcm: bytes) -> list[Utterance]:
        self._unread += pcm
        found = []
        while len(self._unread) >= _BATCH_BYTES:
            found += self._read(_BATCH_BYTES)
        return found

    def close(self) -> list[Utterance]:
        end = self.end
        self._unread += bytes(-len(self._unread) % (2 * STEP))
        found = self._read(len(self._unread)) if self._unread else []
        found += self._end_utterance() if self._speaking else []
        # The last step was padded. Trim that, so that no utterance overlaps audio yet to come.
        return [
            replace(each, samples=each.samples[: round((end - each.at.timestamp()) * SAMPLE_RATE)])
            for each in found
        ]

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
            held = Utterance(self.held_since, np.concatenate(self._held), self._chances)
            breath = held.longest_breath(_SHORTEST_PIECE, LONGEST - PAUSE)
            return self._cut(round(breath * _STEPS_A_SECOND))
        return []

    def _end_utterance(self) -> list[Utterance]:
        self._speaking = False
        return self._cut(len(self._held) - max(0, self._quiet_steps - _MARGIN_STEPS))

    def _cut(self, steps: int) -> list[Utterance]:
        at = self.held_since
        taken, chances = self._held[: max(steps, 0)], self._chances[: max(steps, 0)]
        del self._held[: len(taken)], self._chances[: len(taken)]
        if _voiced_steps(chances) < _FEWEST_VOICED_STEPS and not self._was_cut_short:
            return []
        self._was_cut_short = self._speaking
        return [Utterance(at, np.concatenate(taken), chances, cut_short=self._speaking)]


def _voiced_steps(chances: Sequence[float]) -> int:
    return sum(chance >= _STARTS for chance in chances)
