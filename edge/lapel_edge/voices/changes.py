"""Cuts speech where the speaker changes, since people answer each other with hardly a pause."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lapel.models.segmentation import FRAME
from lapel.models.voice import Floats
from lapel.types.inputs import after
from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.commands import read_command
from lapel_edge.hearing.speech import Speech
from lapel_edge.hearing.transcriber import Word, text_of
from lapel_edge.voices.tracks import ACTIVE, FRAMES_A_SECOND

_SENTENCE_END = re.compile(r"""[.?!…。？！]["'”’»)]*$""")
_CLAUSE_END = re.compile(r"[,;:，、-]$")
_PAUSE = 0.4
_SHORTEST = 0.9  # seconds; less tells nothing of a voice
_AFTER_A_SENTENCE, _AFTER_A_CLAUSE, _WITHIN_A_CLAUSE = 0.1, 0.3, 0.6
"""The seconds of evidence that a change of speaker needs."""
_PER_SECOND_OFF = 0.4
_HANDOVER = 0.25  # seconds
_SLACK = 0.4  # seconds by which a word's time may be off


@dataclass(frozen=True, slots=True)
class Cut:
    word: int
    seconds: float


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """A sentence or a few, or a part of one, that the segmentation gives to one speaker."""

    speech: Speech
    """That of which it is a piece."""
    activity: Floats
    start: Cut
    end: Cut
    track: int

    @property
    def seconds(self) -> float:
        return self.end.seconds - self.start.seconds

    @property
    def own_samples(self) -> Floats:
        """Less those in which somebody else speaks."""
        span = _frames(self.start.seconds, self.end.seconds)
        samples = self.speech.samples[span.start * FRAME : span.stop * FRAME]
        return samples[np.repeat(~self._by_others(span), FRAME)[: len(samples)]]

    @property
    def overlap(self) -> float:
        """The seconds for which somebody else speaks, other than in taking or handing over."""
        inner = _frames(self.start.seconds + _HANDOVER, max(self.end.seconds - _HANDOVER, 0))
        return int(self._by_others(inner).sum()) / FRAMES_A_SECOND

    def _by_others(self, span: slice) -> NDArray[np.bool_]:
        others: Floats = np.delete(self.activity[span], self.track, axis=1).sum(axis=1)
        return others > ACTIVE

    def halves(self, share: float) -> list["Piece"]:
        """Cut at the likeliest place near that share of its length. Empty if there is none."""
        near, words = self.start.seconds + share * self.seconds, self.speech.words
        costs = {}
        for index in range(self.start.word + 1, self.end.word):
            word, following = words[index - 1 : index + 1]
            at = (word.end + following.start) / 2
            if self.start.seconds + _SHORTEST <= at <= self.end.seconds - _SHORTEST:
                costs[Cut(index, at)] = _cost(word, following) + _PER_SECOND_OFF * abs(at - near)
        cut = min(costs, key=costs.__getitem__, default=None)
        return [replace(self, end=cut), replace(self, start=cut)] if cut else []


def pieces_of(speech: Speech, activity: Floats) -> list[Piece]:
    """Sentences are cut apart even within one track, which may yet prove to be two voices."""
    words = speech.words
    if not words:
        whole = Cut(0, 0.0), Cut(0, speech.seconds)
        return [Piece(speech, activity, *whole, int(activity.sum(axis=0).argmax()))]
    tracks = _tracks_of(words, activity)
    cuts = [Cut(0, 0.0)]
    for index, (word, following) in enumerate(pairwise(words), 1):
        at, last = (word.end + following.start) / 2, cuts[-1].seconds
        if tracks[index - 1] != tracks[index]:
            ahead = activity[:, tracks[index - 1]] - activity[:, tracks[index]]
            cuts.append(Cut(index, _handover(ahead, at, last, speech.seconds)))
        elif _cost(word, following) == _AFTER_A_SENTENCE and (
            last + _SHORTEST <= at <= speech.seconds - _SHORTEST
        ):
            cuts.append(Cut(index, at))
    spans = pairwise([*cuts, Cut(len(words), speech.seconds)])
    return [Piece(speech, activity, start, end, tracks[start.word]) for start, end in spans]


def _tracks_of(words: Sequence[Word], activity: Floats) -> list[int]:
    """The likeliest track for each word, by Viterbi's algorithm."""
    heard = [activity[_frames(e.start, e.end)].sum(axis=0) / FRAMES_A_SECOND for e in words]
    scores, steps = heard[0], []
    for (word, following), evidence in zip(pairwise(words), heard[1:], strict=True):
        changed = scores.max() - _cost(word, following)
        steps.append(np.where(scores >= changed, np.arange(len(scores)), scores.argmax()))
        scores = np.maximum(scores, changed) + evidence
    tracks = [int(scores.argmax())]
    for earlier in steps[::-1]:
        tracks.append(int(earlier[tracks[-1]]))
    return tracks[::-1]


def _cost(word: Word, following: Word) -> float:
    if _SENTENCE_END.search(word.text) or following.start - word.end >= _PAUSE:
        return _AFTER_A_SENTENCE
    return _AFTER_A_CLAUSE if _CLAUSE_END.search(word.text) else _WITHIN_A_CLAUSE


def _handover(ahead: Floats, near: float, earliest: float, latest: float) -> float:
    """The moment up to which the first speaker is most `ahead` of the second."""
    least = 1 / FRAMES_A_SECOND  # so that no two turns begin together
    span = _frames(max(near - _SLACK, earliest + least), min(near + _SLACK, latest - least))
    lead = np.cumsum(ahead[span])
    if not len(lead):
        return min(max(near, earliest + least), latest)
    best = np.flatnonzero(lead >= lead.max() - ACTIVE)  # in a pause, that is all of the pause
    return float(span.start + best.mean()) / FRAMES_A_SECOND


def _frames(start: float, end: float) -> slice:
    return slice(int(start * FRAMES_A_SECOND), int(end * FRAMES_A_SECOND))


def between(speech: Speech, start: Cut, end: Cut) -> Speech:
    if (start.word, end.word) == (0, len(speech.words)):
        return speech
    words = tuple(
        replace(word, start=max(word.start - start.seconds, 0), end=word.end - start.seconds)
        for word in speech.words[start.word : end.word]
    )
    # The wearer did not ask to remember what another went on to say.
    found = read_command(text_of(words)) if speech.command and start.word == 0 else None
    return replace(
        speech,
        at=after(speech.at, start.seconds),
        text=text_of(words),
        samples=speech.samples[
            round(start.seconds * SAMPLE_RATE) : round(end.seconds * SAMPLE_RATE)
        ],
        words=words,
        command=found[0] if found else None,
    )
