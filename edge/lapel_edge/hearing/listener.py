"""Audio in, what was said out, a few windows at a time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from lapel.settings import Settings
from lapel_bridge import SAMPLE_RATE, Audio
from lapel_edge.hearing import wake_word
from lapel_edge.hearing.commands import is_unfinished
from lapel_edge.hearing.hallucinations import FillerFilter
from lapel_edge.hearing.speech import SpeechBatch, WordedUtterance
from lapel_edge.hearing.transcriber import DecodeOptions, Transcriber, Word, load_transcriber
from lapel_edge.hearing.utterances import LONGEST, PAUSE, Segmenter, Utterance
from lapel_edge.hearing.vad import Samples
from lapel_edge.hearing.windows import fits, transcribe_packed

CONVERSATION_GAP = 300.0
"""Seconds between two utterances that put them in different conversations."""

_SHORTEST_COMMAND = 0.6  # voiced seconds
_LONGEST_CALL = 1.6  # voiced seconds of "Hey Lapel, remember that"

_LANGUAGE_SAMPLE = 5.0  # seconds that are listened to at a time
_FEWEST_VOICED_SECONDS = 1.0
_SURE = 0.8
_FAIRLY_SURE = 0.4  # enough to go back to a language that has been spoken here

_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\b[A-Z])[.!?。！？][\"”']?$")
_ADJOINING = 0.2  # seconds


class Listener:
    """Turns audio into batches of speech.

    No batch reaches across two conversations, and silence does not load Whisper.

    `hints` gives names that may be said. With `is_wearer`, which is for live audio, the wearer's
    commands are given at once, without waiting for a full window.
    """

    def __init__(
        self,
        settings: Settings,
        hints: Callable[[], Sequence[str]] = tuple,
        is_wearer: Callable[[Samples], bool] | None = None,
    ) -> None:
        self._settings, self._hints, self._is_wearer = settings, hints, is_wearer
        self._segmenter = Segmenter()
        self._languages = LanguageTracker(settings.language)
        self._filler_filter = FillerFilter()
        self._sentences = SentenceJoiner()
        self._waiting: list[Utterance] = []
        self._heard_until: float | None = None

    def hear(self, audio: Audio) -> list[SpeechBatch]:
        start = audio.at.timestamp()
        set_back = self._heard_until is not None and start <= self._heard_until - PAUSE
        batches = self.flush() if set_back else self.wait_until(audio.at)
        self._heard_until = start + audio.seconds
        for utterance in self._segmenter.feed(audio):
            batches += self._queue(utterance)
            if self._may_be_command():
                batches += self.release()
        if self._waiting and _apart(self._waiting[-1].at.timestamp(), audio.at):
            batches += self._transcribe()
        return batches

    def wait_until(self, now: datetime) -> list[SpeechBatch]:
        """Note that time passed without audio. If the conversation is over, flush what is held."""
        return self.flush() if self._heard_until and _apart(self._heard_until, now) else []

    @property
    def waiting_since(self) -> datetime | None:
        """The start of the oldest finished utterance that waits for its window to fill."""
        return self._waiting[0].at if self._waiting else None

    @property
    def held_since(self) -> datetime | None:
        """The start of the oldest audio that may yet become speech. None if it holds none."""
        return self._sentences.held_since or self.waiting_since or self._segmenter.held_since

    def release(self) -> list[SpeechBatch]:
        """Transcribe the finished utterances now.

        One that is still being spoken is held back, and so is a command whose speaker has just
        paused after the wake word.
        """
        return self._transcribe(more_may_follow=self._is_wearer is not None)

    def flush(self) -> list[SpeechBatch]:
        batches = [batch for last in self._segmenter.flush() for batch in self._queue(last)]
        return batches + self._transcribe()

    def _queue(self, utterance: Utterance) -> list[SpeechBatch]:
        apart = self._waiting and _apart(self._waiting[-1].at.timestamp(), utterance.at)
        batches = self._transcribe() if apart or not fits([*self._waiting, utterance]) else []
        self._waiting.append(utterance)
        return batches

    def _may_be_command(self) -> bool:
        """Whether the newest utterance is the wearer's command, or ends one."""
        if self._is_wearer is None:
            return False
        *earlier, newest = self._waiting
        candidates = [newest] + [
            call.joined(newest)
            for call in earlier[-1:]
            if call.voiced_seconds <= _LONGEST_CALL and wake_word.may_continue(call, newest)
        ]
        return any(
            each.voiced_seconds >= _SHORTEST_COMMAND
            and self._is_wearer(each.samples)
            and wake_word.sounds_like_call(self._transcriber(), each)
            for each in candidates
        )

    def _transcribe(self, *, more_may_follow: bool = False) -> list[SpeechBatch]:
        if not self._waiting:
            return []
        transcriber = self._transcriber()
        batch = self._filler_filter.sift(self._with_words(transcriber))
        batch = wake_word.with_commands(transcriber, batch)
        newest, self._waiting = self._waiting[-1], []
        batch = self._sentences.mend(batch, still_speaking=newest.cut_short)
        if more_may_follow and batch and self._awaits_command(batch[-1], newest):
            self._waiting.append(batch.pop().utterance)
        through = self._sentences.held_since or self.waiting_since or newest.end
        return [SpeechBatch([said.as_speech() for said in batch], through)]

    def _with_words(self, transcriber: Transcriber) -> list[WordedUtterance]:
        """What the waiting utterances say, in order. A window holds one language."""
        if self._settings.hearing.detect_language:
            parts = [p for each in self._waiting for p in self._languages.follow(transcriber, each)]
        else:
            parts = [(each, self._settings.language) for each in self._waiting]
        hints = self._hints()
        words: dict[Utterance, list[Word]] = {}
        for language in {language for _, language in parts}:
            own = [part for part, spoken in parts if spoken == language]
            shares = transcribe_packed(transcriber, own, DecodeOptions(language, hints))
            words.update(zip(own, shares, strict=True))
        return [
            WordedUtterance(part, words[part], language) for part, language in parts if words[part]
        ]

    def _awaits_command(self, said: WordedUtterance, newest: Utterance) -> bool:
        """Whether `said` is a wake word so recent that the rest of the command may still come."""
        now = self._segmenter.held_since
        return (
            said.utterance is newest
            and not newest.cut_short
            and is_unfinished(said.text)
            and now is not None
            and now.timestamp() - newest.end.timestamp() <= wake_word.LONGEST_PAUSE
        )

    def _transcriber(self) -> Transcriber:
        return load_transcriber(self._settings.speech_model, self._settings.language)


class LanguageTracker:
    """Tracks the spoken language.

    Speech that is too short or unclear to tell is taken to be in the language before it.
    """

    def __init__(self, usual: str) -> None:
        self._current = usual
        self._heard = {usual}

    def follow(self, transcriber: Transcriber, utterance: Utterance) -> list[tuple[Utterance, str]]:
        """The utterance with its language. It is split if the language changes within it."""
        if utterance.voiced_seconds < _FEWEST_VOICED_SECONDS:
            return [(utterance, self._current)]
        size = round(_LANGUAGE_SAMPLE * SAMPLE_RATE)
        self._current = self._accepted(*transcriber.language_of(utterance.samples[:size]))
        if utterance.seconds < 1.5 * _LANGUAGE_SAMPLE or self._current == self._accepted(
            *transcriber.language_of(utterance.samples[-size:])
        ):
            return [(utterance, self._current)]
        parts = utterance.split(utterance.longest_breath(2, utterance.seconds - 2))
        return [each for part in parts for each in self.follow(transcriber, part)]

    def _accepted(self, language: str, chance: float) -> str:
        """The detected language if `chance` is high enough, or else the current one."""
        if chance >= _SURE:
            self._heard.add(language)
        return language if language in self._heard and chance >= _FAIRLY_SURE else self._current


class SentenceJoiner:
    """Keeps a sentence in one turn, though its audio was cut to fit Whisper's window.

    Whisper ends every window with a full stop, so the last sentence of an utterance that was cut
    short is always held back and joined to the next.
    """

    def __init__(self) -> None:
        self._open: WordedUtterance | None = None

    @property
    def held_since(self) -> datetime | None:
        return self._open.utterance.at if self._open else None

    def mend(self, batch: list[WordedUtterance], *, still_speaking: bool) -> list[WordedUtterance]:
        whole: list[WordedUtterance] = []
        for said in batch:
            earlier, self._open = self._open, None
            if earlier and _goes_on(earlier, said):
                said = _without_false_stop(earlier, said).joined(said)
            elif earlier:
                whole.append(earlier)
            whole += self._hold_last_sentence(said)
        if self._open and not still_speaking:
            whole, self._open = [*whole, self._open], None
        return whole

    def _hold_last_sentence(self, said: WordedUtterance) -> list[WordedUtterance]:
        if not said.utterance.cut_short or said.command:
            return [said]
        ends = [n for n, word in enumerate(said.words[:-1], 1) if _SENTENCE_END.search(word.text)]
        *finished, last = said.split(ends[-1]) if ends else (said,)
        if last.utterance.seconds > LONGEST:  # Whisper writes no stops at all for some speech
            return [said]
        self._open = last
        return finished


def _apart(timestamp: float, other: datetime) -> bool:
    return abs(other.timestamp() - timestamp) >= CONVERSATION_GAP


def _goes_on(earlier: WordedUtterance, later: WordedUtterance) -> bool:
    pause = later.utterance.at.timestamp() - earlier.utterance.end.timestamp()
    return pause < _ADJOINING and not later.command and later.language == earlier.language


def _without_false_stop(earlier: WordedUtterance, later: WordedUtterance) -> WordedUtterance:
    if not later.text[0].islower():
        return earlier
    *words, last = earlier.words
    return replace(earlier, words=[*words, replace(last, text=last.text.rstrip("."))])
