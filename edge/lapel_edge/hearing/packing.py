"""Transcribes several utterances in one of Whisper's windows, and gives each its own words back.

A window costs the same however little it holds, so packing is most of the speed. An utterance whose
share of the words is in doubt is transcribed again by itself.
"""

import zlib
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import numpy as np

from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.transcriber import WINDOW, Transcriber, Word
from lapel_edge.hearing.utterances import Utterance

_SPACER = 0.6
"""Seconds of silence between utterances, which keep a word's time clear of its neighbours'."""
_CONFIDENT = -0.7  # mean log probability of the words
_GUESSING = -2.0  # what Whisper invents for noise scores near -3, and unclear speech near -1
_LIKELY_SILENT = 0.6
_LOOPING = 2.4  # text that compresses better than this repeats itself; OpenAI's threshold
_FEWEST_BYTES_A_SECOND = 5  # speech gives about 15 bytes of text; fewer, and some was skipped


def fits(utterances: list[Utterance]) -> bool:
    return sum(each.seconds + _SPACER for each in utterances) <= WINDOW


def transcribe_packed(transcriber: Transcriber, utterances: list[Utterance]) -> list[list[Word]]:
    """The words of each utterance, timed from its start; none for one that turns out not to be speech."""
    if len(utterances) == 1:
        return [_alone(transcriber, utterances[0])]
    spacer = np.zeros(round(_SPACER * SAMPLE_RATE), np.float32)
    window = np.concatenate([part for each in utterances for part in (each.samples, spacer)])
    shares = _share_out(transcriber.transcribe(window).words, utterances)
    doubted = {index for index, each in enumerate(utterances) if _is_poor(shares[index], each)}
    for index, (before, after) in enumerate(pairwise(shares)):
        if _may_be_fused(before, after):
            doubted |= {index, index + 1}
    return [
        _alone(transcriber, each) if index in doubted else shares[index]
        for index, each in enumerate(utterances)
    ]


def _share_out(words: list[Word], utterances: list[Utterance]) -> list[list[Word]]:
    ends = np.cumsum([each.seconds + _SPACER for each in utterances]) - _SPACER
    starts = ends - [each.seconds for each in utterances]
    shares: list[list[Word]] = [[] for _ in utterances]
    for word in words:
        # Negative for an utterance that the word does not touch, so the nearest one wins.
        overlaps = np.minimum(ends, word.end) - np.maximum(starts, word.start)
        index = int(overlaps.argmax())
        start, end = np.clip([word.start, word.end], starts[index], ends[index]) - starts[index]
        shares[index].append(replace(word, start=float(start), end=float(end)))
    return shares


def _is_poor(words: list[Word], utterance: Utterance) -> bool:
    text = _text(words)
    return (
        len(text.encode()) < _FEWEST_BYTES_A_SECOND * utterance.seconds
        or _loops(text)
        or _confidence(words) < _CONFIDENT
    )


def _may_be_fused(before: list[Word], after: list[Word]) -> bool:
    """Whisper runs digits together across a pause, and may credit them all to either side."""
    return any(character.isdigit() for character in _text(before[-1:] + after[:1]))


def _alone(transcriber: Transcriber, utterance: Utterance) -> list[Word]:
    transcript = transcriber.transcribe(utterance.samples)
    if _loops(_text(transcript.words)):
        transcript = transcriber.transcribe(utterance.samples, forbid_repeats=True)
    text = _text(transcript.words)
    if not any(character.isalnum() for character in text):
        return []
    floor = _CONFIDENT if transcript.no_speech > _LIKELY_SILENT else _GUESSING
    return transcript.words if _confidence(transcript.words) >= floor else []


def _text(words: list[Word]) -> str:
    return "".join(word.text for word in words).strip()


def _confidence(words: list[Word]) -> float:
    return fmean(word.log_probability for word in words)


def _loops(text: str) -> bool:
    return len(text.encode()) > _LOOPING * len(zlib.compress(text.encode()))
