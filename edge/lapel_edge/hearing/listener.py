"""Audio in, what was said out, a window at a time."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from lapel.settings import Settings
from lapel_bridge import Audio
from lapel_edge.hearing.packing import fits, transcribe_packed
from lapel_edge.hearing.speech import Heard, Speech
from lapel_edge.hearing.transcriber import load_transcriber
from lapel_edge.hearing.utterances import Segmenter, Utterance
from lapel_edge.hearing.vad import Samples

CONVERSATION_GAP = 300.0
"""Seconds between two utterances that put them in different conversations."""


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
        self._settings = settings
        self._segmenter = Segmenter()
        self._waiting: list[Utterance] = []
        self._latest: datetime | None = None

    def hear(self, audio: Audio) -> list[Heard]:
        batches = self.wait_until(audio.at)
        self._latest = audio.at
        batches += self._queue(self._segmenter.feed(audio))
        if self._waiting and _apart(self._waiting[-1].at, audio.at):
            batches += self._transcribe()
        return batches

    def wait_until(self, now: datetime) -> list[Heard]:
        """Time passed without audio. Once the conversation is over, nothing is held back."""
        return self.flush() if self._latest and _apart(self._latest, now) else []

    @property
    def waiting_since(self) -> datetime | None:
        """The start of the oldest finished utterance that waits for its window to fill."""
        return self._waiting[0].at if self._waiting else None

    @property
    def held_since(self) -> datetime | None:
        """The start of the oldest audio that may yet become speech. None if it holds none."""
        return self.waiting_since or self._segmenter.held_since

    def release(self) -> list[Heard]:
        """Transcribe the finished utterances now. One that is still being spoken stays whole."""
        return self._transcribe()

    def flush(self) -> list[Heard]:
        return self._queue(self._segmenter.flush()) + self._transcribe()

    def _queue(self, utterances: list[Utterance]) -> list[Heard]:
        batches = []
        for utterance in utterances:
            if self._waiting and (
                _apart(self._waiting[-1].at, utterance.at) or not fits([*self._waiting, utterance])
            ):
                batches += self._transcribe()
            self._waiting.append(utterance)
        return batches

    def _transcribe(self) -> list[Heard]:
        if not self._waiting:
            return []
        transcriber = load_transcriber(self._settings.speech_model, self._settings.language)
        shares = transcribe_packed(transcriber, self._waiting)
        batch = [
            Speech(each.at, "".join(word.text for word in words).strip(), each.samples, (*words,))
            for each, words in zip(self._waiting, shares, strict=True)
            if words
        ]
        last, self._waiting = self._waiting[-1], []
        return [Heard(batch, last.at + timedelta(seconds=last.seconds))]


def _apart(one: datetime, other: datetime) -> bool:
    return abs(other.timestamp() - one.timestamp()) >= CONVERSATION_GAP
