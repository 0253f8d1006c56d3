"""One greedy pass of Whisper over one window, with a time for each word."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from lapel.errors import ModelError, SettingsError
from lapel.models.whisper import whisper_folder
from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.vad import Samples

WINDOW = 30.0
"""Seconds that Whisper's encoder takes in, and charges for, however few it is given."""

_FEATURES_A_SECOND = 100
_POSITIONS_A_SECOND = 50


@dataclass(frozen=True, slots=True)
class Word:
    text: str = field(repr=False)
    """With its leading space and its punctuation, so that words join with nothing between."""
    start: float
    end: float
    log_probability: float


@dataclass(frozen=True, slots=True)
class Transcript:
    words: list[Word]
    no_speech: float
    """Whisper's own estimate that nobody speaks in the window."""


class Transcriber:
    def __init__(self, model: str, language: str) -> None:
        from ctranslate2.models import Whisper
        from faster_whisper.feature_extractor import FeatureExtractor
        from faster_whisper.tokenizer import Tokenizer
        from tokenizers import Tokenizer as Vocabulary

        folder = whisper_folder(model)
        try:
            self._model = Whisper(str(folder), device="cpu", compute_type="int8")
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"Could not load the speech model in {folder}: {error}") from error
        vocabulary = Vocabulary.from_file(str(folder / "tokenizer.json"))
        multilingual = self._model.is_multilingual
        if not (vocabulary.token_to_id(f"<|{language}|>") if multilingual else language == "en"):
            raise SettingsError(
                f"{model} does not know the language {language!r}; set a code such as en or de"
            )
        self._tokenizer = Tokenizer(vocabulary, multilingual, "transcribe", language)
        self._features = FeatureExtractor(feature_size=self._model.n_mels)

    def transcribe(self, samples: Samples, *, forbid_repeats: bool = False) -> Transcript:
        from ctranslate2 import StorageView

        window = np.pad(samples, (0, round(WINDOW * SAMPLE_RATE) - len(samples)))
        features = np.ascontiguousarray(self._features(window, padding=0)[np.newaxis])
        encoded = self._model.encode(StorageView.from_array(features))
        prompt = [*self._tokenizer.sot_sequence, self._tokenizer.no_timestamps]
        (result,) = self._model.generate(
            encoded,
            [prompt],
            beam_size=1,
            return_no_speech_prob=True,
            no_repeat_ngram_size=4 if forbid_repeats else 0,
        )
        tokens = [token for token in result.sequences_ids[0] if token < self._tokenizer.eot]
        words = self._timed(tokens, encoded, len(samples) / SAMPLE_RATE) if tokens else []
        return Transcript(words, result.no_speech_prob)

    def _timed(self, tokens: list[int], encoded: Any, seconds: float) -> list[Word]:
        (aligned,) = self._model.align(
            encoded, self._tokenizer.sot_sequence, [tokens], round(seconds * _FEATURES_A_SECOND)
        )
        starts = [seconds] * (len(tokens) + 1)
        for index, position in reversed(aligned.alignments):
            starts[index] = position / _POSITIONS_A_SECOND
        certainty = np.log(np.maximum(aligned.text_token_probs, 1e-9))
        words: list[Word] = []
        first = 0
        for text, own in zip(*self._tokenizer.split_to_word_tokens(tokens), strict=True):
            after = first + len(own)
            score = float(certainty[first:after].mean())
            if words and _is_trailing_mark(text):
                # A mark's time is the pause after its word, so the word keeps its own.
                last = words.pop()
                words.append(Word(last.text + text, last.start, last.end, last.log_probability))
            else:
                words.append(Word(text, starts[first], starts[after], score))
            first = after
        return words


def _is_trailing_mark(text: str) -> bool:
    return not text.startswith(" ") and not any(character.isalnum() for character in text)


@cache
def load_transcriber(model: str, language: str) -> Transcriber:
    return Transcriber(model, language)
