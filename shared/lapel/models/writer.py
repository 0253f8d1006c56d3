"""The writer: FLAN-T5 with Lapel's adapter merged in, on CTranslate2, converted without PyTorch."""

import hashlib
import json
import math
import re
import shutil
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lapel.errors import ModelError
from lapel.models.cache import converted, fetch
from lapel.models.residency import resident
from lapel.models.whisper import quantise

WRITER_MODEL = "google/flan-t5-base"
ADAPTER = Path(__file__).with_name("writer_adapter.npz")

_AT_ONCE, _SCORED_AT_ONCE, _ANSWERS = 6, 48, 3
_WORD = re.compile(r"\w+")
_LONGEST_PROMPT, _LONGEST_ANSWER = 320, 48  # word pieces


class Answer(NamedTuple):
    text: str
    confidence: float
    """The geometric mean of its pieces' chances."""


class Writer:
    """Uses one core, so that hearing keeps the others. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        from ctranslate2 import Translator
        from tokenizers import Tokenizer

        try:
            self._model = Translator(str(folder), compute_type="int8", intra_threads=1)
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"Could not load the writer in {folder}: {error}") from error
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def chances_of(self, words: Sequence[str], prompts: Sequence[str]) -> NDArray[np.float32]:
        """A row for each prompt: the chance that its answer begins with each word, of these."""
        pieces = [self._tokenizer.encode(word).ids[0] for word in words]
        scores = np.zeros((len(prompts), len(words)), np.float32)
        for start in range(0, len(prompts), _SCORED_AT_ONCE):
            results = self._model.translate_batch(
                self._pieces(prompts[start : start + _SCORED_AT_ONCE]),
                max_batch_size=_AT_ONCE,
                beam_size=1,
                max_decoding_length=1,
                return_logits_vocab=True,
            )
            for row, each in enumerate(results, start):
                scores[row] = np.asarray(each.logits[0][0]).ravel()[pieces]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances: NDArray[np.float32] = odds / odds.sum(axis=1, keepdims=True)
        return chances

    def write(self, prompts: Sequence[str], openings: Sequence[str]) -> list[list[Answer]]:
        """A few answers to each prompt, best first. Each goes on from the prompt's opening."""
        prefixes = [pieces[:-1] for pieces in self._pieces(openings)]
        results = self._model.translate_batch(
            self._pieces(prompts),
            prefixes,
            max_batch_size=_AT_ONCE,
            beam_size=_ANSWERS,
            num_hypotheses=_ANSWERS,
            max_decoding_length=_LONGEST_ANSWER,
            return_scores=True,
        )
        return [
            [
                Answer(self._respelled(text, prompt), math.exp(score))
                for pieces, score in zip(result.hypotheses, result.scores, strict=True)
                if (text := self._text(pieces, len(prefix)))
            ]
            for result, prefix, prompt in zip(results, prefixes, prompts, strict=True)
        ]

    def _pieces(self, prompts: Sequence[str]) -> list[list[str]]:
        spelled = (_WORD.sub(lambda word: self._spellable(word[0]), each) for each in prompts)
        encoded = (self._tokenizer.encode(each).ids[-_LONGEST_PROMPT:] for each in spelled)
        return [[self._tokenizer.id_to_token(each) or "<unk>" for each in ids] for ids in encoded]

    def _spellable(self, word: str) -> str:
        """The vocabulary lacks letters such as "ø", so "Søren" is shown without."""
        if word.isascii() or "<unk>" not in map(
            self._tokenizer.id_to_token, self._tokenizer.encode(word).ids
        ):
            return word
        plain = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
        return (plain.capitalize() if word[0].isupper() else plain) or word

    def _respelled(self, answer: str, prompt: str) -> str:
        said = {self._spellable(word): word for word in _WORD.findall(prompt)}
        return _WORD.sub(lambda word: said.get(word[0], word[0]), answer)

    def _text(self, pieces: Sequence[str], start: int) -> str:
        """Empty if it was cut off, or has a character that the vocabulary lacks."""
        if len(pieces) >= _LONGEST_ANSWER or "<unk>" in pieces:
            return ""
        return "".join(pieces[start:]).replace("▁", " ").strip()


@resident
def load_writer() -> Writer:
    return Writer(writer_folder())


def writer_folder() -> Path:
    try:
        return converted(WRITER_MODEL, _form(), _convert)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"Could not prepare the writer {WRITER_MODEL}: {error!r}") from error


@cache
def _form() -> str:
    return f"ct2-int8-{hashlib.sha256(ADAPTER.read_bytes()).hexdigest()[:8]}"


def _convert(folder: Path) -> None:
    from ctranslate2.specs import Activation, TransformerSpec
    from safetensors import SafetensorError

    config = json.loads(fetch(WRITER_MODEL, "config.json").read_bytes())
    tokenizer = fetch(WRITER_MODEL, "tokenizer.json")
    spec = TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        activation=Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    try:
        with np.load(ADAPTER) as adapter:
            weights = _Weights(fetch(WRITER_MODEL, "model.safetensors"), dict(adapter))
        weights.fill(spec, config["relative_attention_max_distance"])
    except SafetensorError as error:
        raise ModelError(f"The weights of {WRITER_MODEL} cannot be read: {error}") from error
    spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
    vocabulary = [piece for piece, _ in json.loads(tokenizer.read_bytes())["model"]["vocab"]]
    vocabulary += [f"<unused_{each}>" for each in range(config["vocab_size"] - len(vocabulary))]
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    shutil.copyfile(tokenizer, folder / "tokenizer.json")


class _Weights:
    """Copies tensors into CTranslate2's untyped specification, quantising each as it is read."""

    def __init__(self, checkpoint: Path, adapter: dict[str, NDArray[np.float16]]) -> None:
        self._checkpoint = checkpoint
        self._adapter = adapter

    def fill(self, spec: Any, farthest: int) -> None:
        embeddings = spec.decoder.embeddings
        quantise(embeddings, self._get("shared"))
        spec.encoder.embeddings[0].weight = embeddings.weight
        spec.encoder.embeddings[0].weight_scale = embeddings.weight_scale
        quantise(spec.decoder.projection, self._get("lm_head"))  # FLAN does not tie it
        for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
            stack.scale_embeddings = False
            stack.layer_norm.gamma = self._get(f"{side}.final_layer_norm")
            bias = self._get(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias")
            for index, layer in enumerate(stack.layer):
                layer.self_attention.relative_attention_bias = bias
                layer.self_attention.relative_attention_max_distance = np.int32(farthest)
                self._layer(layer, f"{side}.block.{index}.layer", crosses=side == "decoder")

    def _layer(self, layer: Any, name: str, crosses: bool) -> None:
        self._attention(layer.self_attention, f"{name}.0", "SelfAttention", ("qkv", "o"))
        if crosses:
            self._attention(layer.attention, f"{name}.1", "EncDecAttention", ("q", "kv", "o"))
        ffn, last = layer.ffn, f"{name}.{1 + crosses}"
        ffn.layer_norm.gamma = self._get(f"{last}.layer_norm")
        for part, linear in (
            ("i_0", ffn.linear_0),
            ("i_1", ffn.linear_0_noact),
            ("o", ffn.linear_1),
        ):
            quantise(linear, self._get(f"{last}.DenseReluDense.w{part}"))

    def _attention(self, attention: Any, name: str, kind: str, fused: tuple[str, ...]) -> None:
        attention.queries_scale = 1.0
        attention.layer_norm.gamma = self._get(f"{name}.layer_norm")
        for linear, parts in zip(attention.linear, fused, strict=True):
            quantise(linear, np.concatenate([self._get(f"{name}.{kind}.{p}") for p in parts]))

    def _get(self, name: str) -> NDArray[np.float32]:
        from safetensors import safe_open

        # Opened anew each time, since the pages of a file that stays mapped stay resident.
        with safe_open(self._checkpoint, framework="numpy") as tensors:
            weight = np.asarray(tensors.get_tensor(f"{name}.weight"), dtype=np.float32)
        if (up := self._adapter.get(f"{name}.weight.up")) is not None:
            weight += up.astype(np.float32) @ self._adapter[f"{name}.weight.down"]
        return weight
