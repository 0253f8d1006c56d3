"""Transcribes several utterances in one of Whisper's windows, and gives each its own words back.

Even a window that holds one word is expensive, so packing gives most of the speed. An utterance
whose share of the words is in doubt is transcribed again by itself.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing import hallucinations
from lapel_edge.hearing.speech import timed_within
from lapel_edge.hearing.transcriber import (
    AT_ONCE,
    ENDING,
    DecodeOptions,
    Transcriber,
    Word,
    text_of,
)
from lapel_edge.hearing.utterances import Utterance
from lapel_edge.hearing.vad import Samples

_FILL_SECONDS = 20.0
"""Seconds to fill a window to. Encoding this many costs about a third as much as encoding 30."""
_SPACER = 0.6
"""Seconds of silence between utterances, which keep a word's time clear of its neighbours'."""
_FEWEST_BYTES_A_SECOND = 6  # speech gives about 16 bytes of text; fewer, and some was skipped
_SPARSE_BYTES_A_SECOND = 13
_UNRELATED = 5.0  # seconds of pause that no sentence reaches across, as between two files
_LONGEST_WORD = 1.0  # seconds
_SENTENCE_ENDS = tuple('.!?。！？"”؟।')


def fits(utterances: Sequence[Utterance]) -> bool:
    """Whether Whisper can take them all at once."""
    return len(_windows(utterances)) <= AT_ONCE


def transcribe_packed(
    transcriber: Transcriber, utterances: Sequence[Utterance], options: DecodeOptions
) -> list[list[Word]]:
    """The words of each utterance, timed from its start; none for one that is not speech."""
    # Among speech, or given hints, Whisper finds words in any sound.
    doubted = [each for each in utterances if hallucinations.may_be_noise(each)]
    windows = _windows([each for each in utterances if each not in doubted])
    transcripts = transcriber.transcribe([_samples_of(window) for window in windows], options)
    words: dict[Utterance, list[Word]] = {}
    for window, transcript in zip(windows, transcripts, strict=True):
        shares = _share_out(transcript.words, window)
        if (
            len(window) == 1
            and not options.hints
            and not hallucinations.loops(window[0], shares[0])
        ):
            words[window[0]] = hallucinations.believed(window[0], transcript)
        else:
            words.update(zip(window, shares, strict=True))
            doubted += _doubted(window, shares)
    words |= _alone(transcriber, doubted, replace(options, hints=()))
    return [hallucinations.without_loops(each, words[each]) for each in utterances]


def _windows(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """Pack the utterances into windows. None is cut: one that is too long gets a longer window."""
    windows: list[list[Utterance]] = []
    room = 0.0
    for utterance in utterances:
        if utterance.seconds > room:
            windows.append([])
            room = _FILL_SECONDS - ENDING
        windows[-1].append(utterance)
        room -= utterance.seconds + _SPACER
    return windows


def _samples_of(window: list[Utterance]) -> Samples:
    spacer = np.zeros(round(_SPACER * SAMPLE_RATE), np.float32)
    return np.concatenate([part for each in window for part in (spacer, each.samples)][1:])


def _share_out(words: list[Word], window: list[Utterance]) -> list[list[Word]]:
    """Give each word to the utterance that it overlaps most."""
    ends = np.cumsum([each.seconds + _SPACER for each in window]) - _SPACER
    starts = ends - [each.seconds for each in window]
    shares: list[list[Word]] = [[] for _ in window]
    for word in words:
        # Negative for an utterance that the word does not touch, so the nearest one wins.
        overlaps = np.minimum(ends, word.end) - np.maximum(starts, word.start)
        shares[int(overlaps.argmax())].append(word)
    return [
        timed_within(share, float(start), each.seconds)
        for share, start, each in zip(shares, starts, window, strict=True)
    ]


def _doubted(window: list[Utterance], shares: list[list[Word]]) -> list[Utterance]:
    doubted = {index for index, each in enumerate(window) if _is_poor(each, shares[index])}
    for index, (before, after) in enumerate(pairwise(shares)):
        pair = window[index], window[index + 1]
        if _may_be_fused(before, after) or _may_be_shared(*pair, before, after):
            doubted |= {index, index + 1}
    return [window[index] for index in sorted(doubted)]


def _is_poor(utterance: Utterance, words: list[Word]) -> bool:
    return (
        _is_sparse(utterance, words, _FEWEST_BYTES_A_SECOND)
        or hallucinations.loops(utterance, words)
        or not hallucinations.is_confident(words)
    )


def _is_sparse(utterance: Utterance, words: list[Word], bytes_a_second: int) -> bool:
    return len(text_of(words).encode()) < bytes_a_second * utterance.voiced_seconds


def _may_be_fused(before: list[Word], after: list[Word]) -> bool:
    """Whether a digit lies at the boundary between two utterances' words.

    Whisper runs digits together across a pause, and may credit them all to either side.
    """
    return any(character.isdigit() for character in text_of(before[-1:] + after[:1]))


def _may_be_shared(
    first: Utterance, second: Utterance, before: list[Word], after: list[Word]
) -> bool:
    """Whether the words of one utterance seem to be spread over two.

    Whisper skips speech that repeats what came before, and stretches other words over its time.
    """
    if second.at.timestamp() - first.end.timestamp() < _UNRELATED:
        return False
    is_unfinished = bool(before and after) and not text_of(before).endswith(_SENTENCE_ENDS)
    return is_unfinished or _is_stretched(first, before) or _is_stretched(second, after)


def _is_stretched(utterance: Utterance, words: list[Word]) -> bool:
    return _is_sparse(utterance, words, _SPARSE_BYTES_A_SECOND) and any(
        word.end - earlier.end > _LONGEST_WORD for earlier, word in pairwise(words)
    )


def _alone(
    transcriber: Transcriber, utterances: list[Utterance], options: DecodeOptions
) -> dict[Utterance, list[Word]]:
    """Transcribe each utterance in a window of its own."""
    transcripts = transcriber.transcribe([each.samples for each in utterances], options)
    words = {}
    for utterance, transcript in zip(utterances, transcripts, strict=True):
        if hallucinations.loops(utterance, transcript.words):
            unlooped = replace(options, forbid_repeats=True)
            (transcript,) = transcriber.transcribe([utterance.samples], unlooped)
        words[utterance] = hallucinations.believed(utterance, transcript)
    return words
