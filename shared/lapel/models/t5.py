"""FLAN-T5 with an adapter merged in, on CTranslate2, converted without PyTorch."""

import hashlib
import json
import re
import shutil
import unicodedata
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapel.errors import ModelError
from lapel.models.cache import converted, fetch
from lapel.models.residency import resident, unload_others
from lapel.models.whisper import quantise

T5_MODEL = "google/flan-t5-base"
READER_ADAPTER = Path(__file__).with_name("reader_adapter.npz")
WRITER_ADAPTER = Path(__file__).with_name("writer_adapter.npz")

_WORD = re.compile(r"\w+")
_LONGEST_PROMPT = 320  # word pieces
LONGEST_ANSWER = 48


class T5:
    """Uses one core, so that hearing keeps the others. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        from ctranslate2 import Translator
        from tokenizers import Tokenizer

        try:
            self.model = Translator(str(folder), compute_type="int8", intra_threads=1)
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"Could not load the model in {folder}: {error}") from error
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def first_piece(self, word: str) -> int:
        piece: int = self._tokenizer.encode(word).ids[0]
        return piece

    def pieces(self, prompts: Sequence[str]) -> list[list[str]]:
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

    def respelled(self, answer: str, prompt: str) -> str:
        said = {self._spellable(word): word for word in _WORD.findall(prompt)}
        return _WORD.sub(lambda word: said.get(word[0], word[0]), answer)

    def text(self, pieces: Sequence[str], start: int = 0) -> str:
        """Empty if it was cut off, or has a character that the vocabulary lacks."""
        if len(pieces) >= LONGEST_ANSWER or "<unk>" in pieces:
            return ""
        return "".join(pieces[start:]).replace("▁", " ").strip()


@resident
def load_t5(adapter: Path) -> T5:
    """Each adapter makes a model of 250 MB, so only the last that was asked for stays loaded."""
    unload_others(load_t5)
    return T5(folder_for(adapter))


def folder_for(adapter: Path) -> Path:
    """The writer and the reader share a download of 990 MB, so the first use converts both."""
    try:
        both = {_form(each): partial(_convert, each) for each in (READER_ADAPTER, WRITER_ADAPTER)}
        return converted(T5_MODEL, _form(adapter), partial(_convert, adapter), siblings=both)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"Could not prepare {T5_MODEL}: {error!r}") from error


@cache
def _form(adapter: Path) -> str:
    return f"ct2-int8-{hashlib.sha256(adapter.read_bytes()).hexdigest()[:8]}"


def _convert(adapter: Path, folder: Path) -> None:
    from ctranslate2.specs import Activation, TransformerSpec
    from safetensors import SafetensorError

    config = json.loads(fetch(T5_MODEL, "config.json").read_bytes())
    tokenizer = fetch(T5_MODEL, "tokenizer.json")
    spec = TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        activation=Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    try:
        with np.load(adapter) as arrays:
            weights = _Weights(fetch(T5_MODEL, "model.safetensors"), dict(arrays))
        weights.fill(spec, config["relative_attention_max_distance"])
    except SafetensorError as error:
        raise ModelError(f"The weights of {T5_MODEL} cannot be read: {error}") from error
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
