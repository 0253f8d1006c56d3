"""Audio in, what was said out, a window at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from lapel_bridge import Audio
from lapel_edge.hearing.packing import fits, transcribe_packed
from lapel_edge.hearing.transcriber import Transcriber
from lapel_edge.hearing.utterances import Segmenter, Utterance

CONVERSATION_GAP = 300.0
"""Seconds between two utterances that put them in different conversations."""


@dataclass(frozen=True, slots=True)
class Speech:
    at: datetime
    text: str = field(repr=False)


class Listener:
    """Gives speech in batches. No batch is empty, and none reaches across two conversations.

    `transcriber` is not called until there is speech, so silence never loads Whisper.
    """

    def __init__(self, transcriber: Callable[[], Transcriber]) -> None:
        self._transcriber = transcriber
        self._segmenter = Segmenter()
        self._waiting: list[Utterance] = []
        self._latest: datetime | None = None

    def hear(self, audio: Audio) -> list[list[Speech]]:
        batches = self.wait_until(audio.at)
        self._latest = audio.at
        batches += self._queue(self._segmenter.feed(audio))
        if self._waiting and _apart(self._waiting[-1].at, audio.at):
            batches += self._transcribe()
        return batches

    def wait_until(self, now: datetime) -> list[list[Speech]]:
        """Time passed without audio. Once the conversation is over, nothing is held back."""
        return self.flush() if self._latest and _apart(self._latest, now) else []

    def flush(self) -> list[list[Speech]]:
        return self._queue(self._segmenter.flush()) + self._transcribe()

    def _queue(self, utterances: list[Utterance]) -> list[list[Speech]]:
        batches = []
        for utterance in utterances:
            if self._waiting and (
                _apart(self._waiting[-1].at, utterance.at) or not fits([*self._waiting, utterance])
            ):
                batches += self._transcribe()
            self._waiting.append(utterance)
        return batches

    def _transcribe(self) -> list[list[Speech]]:
        if not self._waiting:
            return []
        texts = transcribe_packed(self._transcriber(), self._waiting)
        batch = [
            Speech(each.at, text) for each, text in zip(self._waiting, texts, strict=True) if text
        ]
        self._waiting = []
        return [batch] if batch else []


def _apart(one: datetime, other: datetime) -> bool:
    return abs(other.timestamp() - one.timestamp()) >= CONVERSATION_GAP
