"""Audio in, what was said out, a few windows at a time."""

from collections.abc import Callable, Sequence
from datetime import datetime

from lapel.settings import Settings
from lapel_bridge import Audio
from lapel_edge.hearing import wake_word
from lapel_edge.hearing.commands import is_unfinished
from lapel_edge.hearing.hallucinations import StockPhrases
from lapel_edge.hearing.languages import Languages
from lapel_edge.hearing.sentences import Sentences
from lapel_edge.hearing.speech import Heard
from lapel_edge.hearing.transcriber import Manner, Transcriber, Word, load_transcriber
from lapel_edge.hearing.utterances import PAUSE, Segmenter, Utterance
from lapel_edge.hearing.vad import Samples
from lapel_edge.hearing.windows import fits, transcribe_packed
from lapel_edge.hearing.worded_utterance import Said

CONVERSATION_GAP = 300.0
"""Seconds between two utterances that put them in different conversations."""

_SHORTEST_COMMAND = 0.6  # voiced seconds
_LONGEST_CALL = 1.6  # voiced seconds of "Hey Lapel, remember that"


class Listener:
    """Gives speech in batches. None reaches across two conversations, and silence loads no Whisper.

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
        self._languages = Languages(settings.language)
        self._stock_phrases = StockPhrases()
        self._sentences = Sentences()
        self._waiting: list[Utterance] = []
        self._heard_until: float | None = None

    def hear(self, audio: Audio) -> list[Heard]:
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

    def wait_until(self, now: datetime) -> list[Heard]:
        """Time passed without audio. Once the conversation is over, nothing is held back."""
        return self.flush() if self._heard_until and _apart(self._heard_until, now) else []

    @property
    def waiting_since(self) -> datetime | None:
        """The start of the oldest finished utterance that waits for its window to fill."""
        return self._waiting[0].at if self._waiting else None

    @property
    def held_since(self) -> datetime | None:
        """The start of the oldest audio that may yet become speech. None if it holds none."""
        return self._sentences.held_since or self.waiting_since or self._segmenter.held_since

    def release(self) -> list[Heard]:
        """Transcribe the finished utterances now. One that is still being spoken stays whole.

        So does a command whose speaker has just paused after the name.
        """
        return self._transcribe(more_may_follow=self._is_wearer is not None)

    def flush(self) -> list[Heard]:
        batches = [batch for last in self._segmenter.flush() for batch in self._queue(last)]
        return batches + self._transcribe()

    def _queue(self, utterance: Utterance) -> list[Heard]:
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

    def _transcribe(self, *, more_may_follow: bool = False) -> list[Heard]:
        if not self._waiting:
            return []
        transcriber = self._transcriber()
        batch = self._stock_phrases.sift(self._with_words(transcriber))
        batch = wake_word.with_commands(transcriber, batch)
        newest, self._waiting = self._waiting[-1], []
        batch = self._sentences.mend(batch, still_speaking=newest.cut_short)
        if more_may_follow and batch and self._awaits_its_order(batch[-1], newest):
            self._waiting.append(batch.pop().utterance)
        through = self._sentences.held_since or self.waiting_since or newest.end
        return [Heard([said.as_speech() for said in batch], through)]

    def _with_words(self, transcriber: Transcriber) -> list[Said]:
        """What the waiting utterances say, in order. A window holds one language."""
        if self._settings.hearing.detect_language:
            parts = [p for each in self._waiting for p in self._languages.follow(transcriber, each)]
        else:
            parts = [(each, self._settings.language) for each in self._waiting]
        hints = self._hints()
        words: dict[Utterance, list[Word]] = {}
        for language in {language for _, language in parts}:
            own = [part for part, spoken in parts if spoken == language]
            shares = transcribe_packed(transcriber, own, Manner(language, hints))
            words.update(zip(own, shares, strict=True))
        return [Said(part, words[part], language) for part, language in parts if words[part]]

    def _awaits_its_order(self, said: Said, newest: Utterance) -> bool:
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


def _apart(timestamp: float, other: datetime) -> bool:
    return abs(other.timestamp() - timestamp) >= CONVERSATION_GAP
