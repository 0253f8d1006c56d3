"""Follows the language that is being spoken."""

from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.transcriber import Transcriber
from lapel_edge.hearing.utterances import Utterance

_SAMPLE = 5.0  # seconds that are listened to at a time
_FEWEST_VOICED_SECONDS = 1.0
_SURE = 0.8
_FAIRLY_SURE = 0.4  # enough to go back to a language that has been spoken here


class Languages:
    """Speech that is too short or unclear to tell is taken to be in the language before it."""

    def __init__(self, usual: str) -> None:
        self._current = usual
        self._heard = {usual}

    def follow(self, transcriber: Transcriber, utterance: Utterance) -> list[tuple[Utterance, str]]:
        """The utterance with its language, in parts if it ends in another than it began in."""
        if utterance.voiced_seconds < _FEWEST_VOICED_SECONDS:
            return [(utterance, self._current)]
        size = round(_SAMPLE * SAMPLE_RATE)
        self._current = self._believed(*transcriber.language_of(utterance.samples[:size]))
        if utterance.seconds < 1.5 * _SAMPLE or self._current == self._believed(
            *transcriber.language_of(utterance.samples[-size:])
        ):
            return [(utterance, self._current)]
        parts = utterance.split(utterance.longest_breath(2, utterance.seconds - 2))
        return [each for part in parts for each in self.follow(transcriber, part)]

    def _believed(self, language: str, chance: float) -> str:
        if chance >= _SURE:
            self._heard.add(language)
        return language if language in self._heard and chance >= _FAIRLY_SURE else self._current
