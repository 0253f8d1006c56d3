"""Greedy passes of Whisper over windows of sound, with a time for each word."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapel.errors import ModelError, SettingsError
from lapel.models.cache import converted
from lapel.models.residency import resident, return_free_memory
from lapel.models.whisper import whisper_folder
from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.vad import Samples

WINDOW = 30.0
"""The most seconds that Whisper takes in."""
ENDING = 1.0
"""Seconds of silence after the last word, where a window has room for them."""
AT_ONCE = 3
"""Windows that share each step of the decoder. Each takes 37 MB in whisper-base."""

_SHORTEST_WINDOW = 15.0  # with fewer seconds, Whisper makes more mistakes
_POSITIONS_A_SECOND = 50
_FEATURES_A_POSITION = 2
_MOST_TOKENS = 224
_MOST_TOKENS_A_SECOND = 15  # English has about 4, and scripts that are spelt in bytes far more
_MOST_HINT_TOKENS = 100
_GLIMPSE_TOKENS = 4

_Encoding = NDArray[np.float32]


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


@dataclass(frozen=True, slots=True)
class DecodeOptions:
    """How to transcribe."""

    language: str | None = None
    """By default, the one that the transcriber was loaded with."""
    hints: Sequence[str] = field(default=(), repr=False)
    """Names that may be said, likeliest first."""
    forbid_repeats: bool = False


def text_of(words: Sequence[Word]) -> str:
    return "".join(word.text for word in words).strip()


class Transcriber:
    def __init__(self, model: str, language: str) -> None:
        from ctranslate2.models import Whisper
        from faster_whisper.feature_extractor import FeatureExtractor
        from threadpoolctl import ThreadpoolController
        from tokenizers import Tokenizer as Vocabulary

        folder = whisper_folder(model)
        try:
            self._model = Whisper(str(folder), compute_type="int8", intra_threads=_threads())
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"Could not load the speech model in {folder}: {error}") from error
        self._vocabulary = Vocabulary.from_file(str(folder / "tokenizer.json"))
        known = self._vocabulary.token_to_id(f"<|{language}|>")
        if not (known if self._model.is_multilingual else language == "en"):
            raise SettingsError(
                f"{model} does not know the language {language!r}; set a code such as en or de"
            )
        self._language = language
        self._features = FeatureExtractor(feature_size=self._model.n_mels)
        self._pools = ThreadpoolController()
        self._silence = self._encoded_silence(model)

    def transcribe(self, windows: Sequence[Samples], options: DecodeOptions) -> list[Transcript]:
        transcripts = []
        for first in range(0, len(windows), AT_ONCE):
            transcripts += self._transcribe_batch(windows[first : first + AT_ONCE], options)
        return transcripts

    def glimpse(self, samples: Samples, options: DecodeOptions) -> str:
        """A rough guess at the first word or two of a short sound, for a tenth of the cost."""
        encoding = self._encode(samples, len(samples) / SAMPLE_RATE + ENDING)
        (result,) = self._generate(encoding[np.newaxis], options, _GLIMPSE_TOKENS)
        return str(self._tokenizer(options).decode(result.sequences_ids[0]))

    def language_of(self, samples: Samples) -> tuple[str, float]:
        """The likeliest language of a few seconds of speech, and its probability."""
        if not self._model.is_multilingual:
            return self._language, 1.0
        encoding = self._encode(samples, len(samples) / SAMPLE_RATE + ENDING)
        token, chance = self._model.detect_language(_view(encoding[np.newaxis]))[0][0]
        return token.strip("<|>"), chance

    def _transcribe_batch(
        self, windows: Sequence[Samples], options: DecodeOptions
    ) -> list[Transcript]:
        """Transcribe the windows as one batch.

        A decoder step mostly reads the weights, and a batch reads them once for all windows.
        """
        lengths = [len(window) / SAMPLE_RATE for window in windows]
        # The decoder loops unless it is given all 30 s, so each encoding is padded with that of
        # silence, which is computed only once.
        encodings = np.stack([self._silence] * len(windows))
        for encoding, window, seconds in zip(encodings, windows, lengths, strict=True):
            own = self._encode(window, min(WINDOW, max(_SHORTEST_WINDOW, seconds + ENDING)))
            encoding[: len(own)] = own
        most = min(_MOST_TOKENS, math.ceil(_MOST_TOKENS_A_SECOND * (max(lengths) + ENDING)))
        return_free_memory()  # or the decoder's peak comes on top of what the encoder has freed
        results = self._generate(encodings, options, most)
        transcripts = []
        for result, encoding, seconds in zip(results, encodings, lengths, strict=True):
            words = self._timed_words(result.sequences_ids[0], encoding, seconds, options)
            transcripts.append(Transcript(words, result.no_speech_prob))
        return transcripts

    def _encode(self, samples: Samples, seconds: float) -> _Encoding:
        size = math.ceil(seconds * _POSITIONS_A_SECOND) * SAMPLE_RATE // _POSITIONS_A_SECOND
        # BLAS threads would go on spinning for longer than the whole product takes.
        with self._pools.limit(limits=1, user_api="blas"):
            features = self._features(np.pad(samples, (0, size - len(samples))), padding=0)
        encoded = self._model.encode(_view(np.ascontiguousarray(features[np.newaxis])))
        encoding: _Encoding = np.array(encoded)[0]
        return encoding

    def _encoded_silence(self, model: str) -> _Encoding:
        nothing, name = np.zeros(0, np.float32), "silence.npy"
        folder = converted(
            model, "silence", lambda to: np.save(to / name, self._encode(nothing, WINDOW))
        )
        try:
            silence: _Encoding = np.load(folder / name)
        except (OSError, ValueError, EOFError) as error:
            raise ModelError(f"{folder} is damaged; delete it, and it is made anew") from error
        return silence

    def _generate(self, encodings: _Encoding, options: DecodeOptions, most_tokens: int) -> Any:
        tokenizer = self._tokenizer(options)
        prompt = [*self._hint_tokens(options), *tokenizer.sot_sequence, tokenizer.no_timestamps]
        return self._model.generate(
            _view(encodings),
            [prompt] * len(encodings),
            beam_size=1,
            # CTranslate2 writes at most half of this, and counts the prompt as well.
            max_length=most_tokens + max(most_tokens, len(prompt) - 1),
            return_no_speech_prob=True,
            no_repeat_ngram_size=4 if options.forbid_repeats else 0,
        )

    def _hint_tokens(self, options: DecodeOptions) -> list[int]:
        """The hints as prompt tokens, placed where Whisper expects the previous window's text."""
        tokenizer = self._tokenizer(options)
        tokens: list[int] = []
        for hint in options.hints:
            own = tokenizer.encode(f" {hint},")
            if len(tokens) + len(own) <= _MOST_HINT_TOKENS:
                tokens += own
        return [tokenizer.sot_prev, *tokens[:-1], *tokenizer.encode(".")] if tokens else []

    def _tokenizer(self, options: DecodeOptions) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        language = options.language or self._language
        return Tokenizer(self._vocabulary, self._model.is_multilingual, "transcribe", language)

    def _timed_words(
        self, written: list[int], encoding: _Encoding, seconds: float, options: DecodeOptions
    ) -> list[Word]:
        tokenizer = self._tokenizer(options)
        tokens = [token for token in written if token < tokenizer.eot]
        if not tokens:
            return []
        features = max(1, round(seconds * _POSITIONS_A_SECOND)) * _FEATURES_A_POSITION
        (aligned,) = self._model.align(
            _view(encoding[np.newaxis]), tokenizer.sot_sequence, [tokens], features
        )
        starts = [seconds] * (len(tokens) + 1)
        for index, position in reversed(aligned.alignments):
            starts[index] = position / _POSITIONS_A_SECOND
        certainty = np.log(np.maximum(aligned.text_token_probs, 1e-9))
        words: list[Word] = []
        first = 0
        for text, own in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
            after = first + len(own)
            score = float(certainty[first:after].mean())
            if words and _is_trailing_punctuation(text):
                # Punctuation is timed in the pause after its word, so the word keeps its own times.
                last = words.pop()
                words.append(Word(last.text + text, last.start, last.end, last.log_probability))
            else:
                words.append(Word(text, starts[first], starts[after], score))
            first = after
        return words


def _is_trailing_punctuation(text: str) -> bool:
    return not text.startswith(" ") and not any(character.isalnum() for character in text)


def _view(array: NDArray[np.float32]) -> Any:
    from ctranslate2 import StorageView

    return StorageView.from_array(array)


def _threads() -> int:
    """Half of the cores. Threads spin while they wait for one that has to share its core."""
    return max(1, min(4, (os.cpu_count() or 1) // 2))


@resident
def load_transcriber(model: str, language: str) -> Transcriber:
    return Transcriber(model, language)
