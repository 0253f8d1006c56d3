"""Tells what was said from what Whisper made up: guesses, loops and stock phrases."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from lapel.privacy.secrets.words.numbers import NUMBER_WORDS
from lapel_edge.hearing.speech import WordedUtterance
from lapel_edge.hearing.transcriber import Transcript, Word, text_of
from lapel_edge.hearing.utterances import Utterance

_CLEAR = 0.9  # noise that passes the voice detector seldom scores this high
# Mean log probabilities of the words. Unclear speech scores near -1, and noise near -3.
_CONFIDENT, _UNSURE, _GUESSING = -0.7, -1.0, -2.0
_MAYBE_SILENT, _LIKELY_SILENT = 0.4, 0.6
_LOOPING = 2.4  # text that compresses better than this repeats itself; OpenAI's threshold
_MOST_DIGITS_A_SECOND = 5
_MOST_REPEATS_OF_A_WORD, _MOST_REPEATS_OF_A_PHRASE = 5, 3
_LOOP_IN_A_WORD = re.compile(r"(.{1,12}?)\1{7,}")
_NUMBER_WORDS = frozenset(
    word for words in NUMBER_WORDS.values() for word in re.findall(r"\w+", words)
) - {"o", "oh", "um"}
_NEARBY_SECONDS = 30.0  # seconds within which other speech counts as nearby

# Whisper learned from subtitles, and writes their sign-offs and credits for any sound.
_CREDITS = re.compile(
    r"for watching|subscribe|subtitle|captions by|transcri(?:bed|ption) by|amara org|next video"
    r"|untertitel|sous titr|subtítulos|legendas|субтитры|字幕|ご視聴|시청해"
)
_SMALL_WORDS = re.compile(
    r"(?:(?:you|thanks?|very|so|much|(?:good)?bye|yes|yeah|no|okay|hello|hey|the|end|music"
    r"|[aeou]+h+|u+m+|h*m+|(?:h[aeu])+h?|wow|who+a?|wo+f?)(?: |$))+"
)


def may_be_noise(utterance: Utterance) -> bool:
    return utterance.clarity < _CLEAR


def is_confident(words: Sequence[Word]) -> bool:
    return bool(words) and _confidence(words) >= _CONFIDENT


def loops(utterance: Utterance, words: Sequence[Word]) -> bool:
    """Whether Whisper got stuck repeating itself.

    A number may repeat its digits, as long as there was time to say them.
    """
    if _has_too_many_digits(utterance, words):
        return True
    spelt = [word for word in words if _plain(word.text) not in _NUMBER_WORDS]
    others = re.sub(r"\d\W*", "", text_of(spelt)).encode()
    return len(others) > _LOOPING * len(zlib.compress(others))


def without_loops(utterance: Utterance, words: Sequence[Word]) -> list[Word]:
    """The words, with one copy of whatever is repeated more often than people do."""
    spare_numbers = not _has_too_many_digits(utterance, words)

    def once(loop: re.Match[str]) -> str:
        return loop[0] if spare_numbers and _is_number(_plain(loop[1])) else loop[1]

    kept = [replace(word, text=_LOOP_IN_A_WORD.sub(once, word.text)) for word in words]
    plain = [_plain(word.text) for word in kept]
    start = 0
    while start < len(kept):
        size, end = _loop_at(plain, start)
        if size and not (spare_numbers and _is_number(" ".join(plain[start : start + size]))):
            last = start + size - 1
            ending = kept[end - 1].text[len(_without_ending(kept[end - 1].text)) :]
            kept[last] = replace(kept[last], text=_without_ending(kept[last].text) + ending)
            del kept[last + 1 : end], plain[last + 1 : end]
        start += 1
    return kept


def _loop_at(plain: list[str], start: int) -> tuple[int, int]:
    """The length of the shortest phrase that loops from `start`, or 0, and where the loop ends."""
    for size in range(1, (len(plain) - start) // (_MOST_REPEATS_OF_A_PHRASE + 1) + 1):
        phrase, end = plain[start : start + size], start + size
        while plain[end : end + size] == phrase:
            end += size
        most = _MOST_REPEATS_OF_A_WORD if size == 1 else _MOST_REPEATS_OF_A_PHRASE
        if end - start > most * size:
            return size, end
    return 0, start


def _without_ending(text: str) -> str:
    return re.sub(r"(?<=\w)\W+$", "", text)


def _is_number(plain: str) -> bool:
    return bool(plain) and all(word.isnumeric() or word in _NUMBER_WORDS for word in plain.split())


def _has_too_many_digits(utterance: Utterance, words: Sequence[Word]) -> bool:
    digits = sum(map(str.isdigit, text_of(words)))
    digits += sum(_plain(word.text) in _NUMBER_WORDS for word in words)
    return digits > _MOST_DIGITS_A_SECOND * (utterance.seconds + 1)


def believed(utterance: Utterance, transcript: Transcript) -> list[Word]:
    """The words of an utterance that had a window to itself; none if Whisper only guessed."""
    text = _plain(text_of(transcript.words))
    if not text:
        return []
    if may_be_noise(utterance):
        slight = len(set(text.split())) < 3 and not any(map(str.isdigit, text))
        if slight and transcript.no_speech > _MAYBE_SILENT:
            return []
    floor = _UNSURE if may_be_noise(utterance) else _GUESSING
    if transcript.no_speech > _LIKELY_SILENT:
        floor = _CONFIDENT
    return transcript.words if _confidence(transcript.words) >= floor else []


class FillerFilter:
    """Drops a "Thank you" that was barely heard and that nobody speaks around."""

    def __init__(self) -> None:
        self._last_talk: list[tuple[float, float]] = []

    def sift(self, batch: list[WordedUtterance]) -> list[WordedUtterance]:
        talk = self._last_talk + [_span(said) for said in batch if _is_credible(said)]
        self._last_talk = talk[-1:]
        return [said for said in batch if _is_credible(said) or _has_speech_nearby(said, talk)]


def _is_credible(said: WordedUtterance) -> bool:
    """Whether it is kept even with no speech nearby: it is no filler, or was heard clearly."""
    text = _plain(said.text)
    if len(text) > 80 or not (_SMALL_WORDS.fullmatch(text) or _CREDITS.search(text)):
        return True
    return not may_be_noise(said.utterance) and is_confident(said.words)


def _has_speech_nearby(said: WordedUtterance, talk: list[tuple[float, float]]) -> bool:
    if _CREDITS.search(_plain(said.text)) and may_be_noise(said.utterance):
        return False
    start, end = _span(said)
    return any(max(start - until, since - end) <= _NEARBY_SECONDS for since, until in talk)


def _span(said: WordedUtterance) -> tuple[float, float]:
    return said.utterance.at.timestamp(), said.utterance.end.timestamp()


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def _confidence(words: Sequence[Word]) -> float:
    return fmean(word.log_probability for word in words)
