"""Whisper in CTranslate2's format, converted from its publisher's weights without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapel.errors import ModelError
from lapel.models.cache import converted, fetch, find_first

_TIMESTAMP_STEP = 0.02


def whisper_folder(model: str) -> Path:
    """A folder that CTranslate2 can load, with `tokenizer.json`, for a repository or a folder."""
    try:
        config = json.loads(fetch(model, "config.json").read_bytes())
        if "model_type" not in config:  # only the Transformers layout has one
            return _ready(model)
        if config["model_type"] != "whisper":
            raise ModelError(f"{model} is not a Whisper model; change models.speech")
        return converted(model, "ct2-int8", lambda folder: _convert(model, config, folder))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"Could not prepare the speech model {model}: {error!r}") from error


def _ready(model: str) -> Path:
    tokenizer = fetch(model, "tokenizer.json")
    folder = fetch(model, "model.bin").parent
    either = find_first(model, ["vocabulary.txt", "vocabulary.json"])
    for file in (tokenizer, either or fetch(model, "vocabulary.json"), fetch(model, "config.json")):
        if not (folder / file.name).exists():  # it came with an earlier revision
            shutil.copyfile(file, folder / file.name)
    return folder


def _convert(model: str, config: dict[str, Any], folder: Path) -> None:
    from ctranslate2.specs import WhisperSpec
    from safetensors import SafetensorError

    tokenizer = fetch(model, "tokenizer.json")
    generation = json.loads(fetch(model, "generation_config.json").read_bytes())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    try:
        weights = _Weights(fetch(model, "model.safetensors"))
        weights.fill_encoder(spec.encoder)
        weights.fill_decoder(spec.decoder)
    except SafetensorError as error:
        raise ModelError(f"The weights of {model} cannot be read: {error}") from error
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads") or _upper_heads(config)
    spec.register_vocabulary(_vocabulary(tokenizer, config["vocab_size"]))
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    shutil.copyfile(tokenizer, folder / "tokenizer.json")


def _upper_heads(config: dict[str, Any]) -> list[tuple[int, int]]:
    """OpenAI's choice of heads for timing words, where a model names none."""
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    return [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]


def _vocabulary(tokenizer: Path, size: int) -> list[str]:
    from tokenizers import Tokenizer

    ids: dict[str, int] = Tokenizer.from_file(str(tokenizer)).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    # Some tokenizers leave out the timestamps, which are the last rows of the embedding.
    return tokens + [f"<|{step * _TIMESTAMP_STEP:.2f}|>" for step in range(size - len(tokens))]


class _Weights:
    """Copies tensors from their Transformers names into CTranslate2's untyped specification.

    Each is quantised as it is read: all the floats at once would not fit a small board.
    """

    def __init__(self, checkpoint: Path) -> None:
        self._checkpoint = checkpoint

    def fill_encoder(self, encoder: Any) -> None:
        self._affine(encoder.conv1, "encoder.conv1")
        self._affine(encoder.conv2, "encoder.conv2")
        self._stack(encoder, "encoder")

    def fill_decoder(self, decoder: Any) -> None:
        quantise(decoder.embeddings, self._get("decoder.embed_tokens.weight"))
        decoder.projection.weight = decoder.embeddings.weight
        self._stack(decoder, "decoder")
        for index, layer in enumerate(decoder.layer):
            name = f"decoder.layers.{index}.encoder_attn"
            self._attention(layer.attention, name, fused=("q", "kv"))

    def _stack(self, stack: Any, side: str) -> None:
        stack.position_encodings.encodings = self._get(f"{side}.embed_positions.weight")
        self._norm(stack.layer_norm, f"{side}.layer_norm")
        for index, layer in enumerate(stack.layer):
            name = f"{side}.layers.{index}"
            self._attention(layer.self_attention, f"{name}.self_attn", fused=("qkv",))
            self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            self._affine(layer.ffn.linear_0, f"{name}.fc1")
            self._affine(layer.ffn.linear_1, f"{name}.fc2")

    def _attention(self, attention: Any, name: str, fused: tuple[str, ...]) -> None:
        self._norm(attention.layer_norm, f"{name}_layer_norm")
        bias = {part: self._get(f"{name}.{part}_proj.bias") for part in "qv"}
        bias["k"] = np.zeros_like(bias["q"])  # Whisper's keys have none
        for linear, parts in zip(attention.linear, fused, strict=False):
            quantise(linear, np.concatenate([self._get(f"{name}.{p}_proj.weight") for p in parts]))
            linear.bias = np.concatenate([bias[part] for part in parts])
        self._affine(attention.linear[-1], f"{name}.out_proj")

    def _affine(self, layer: Any, name: str) -> None:
        quantise(layer, self._get(f"{name}.weight"))
        layer.bias = self._get(f"{name}.bias")

    def _norm(self, norm: Any, name: str) -> None:
        norm.gamma, norm.beta = self._get(f"{name}.weight"), self._get(f"{name}.bias")

    def _get(self, name: str) -> NDArray[np.float32]:
        from safetensors import safe_open

        # Opened anew each time, since the pages of a file that stays mapped stay resident.
        with safe_open(self._checkpoint, framework="numpy") as tensors:
            return np.asarray(tensors.get_tensor(f"model.{name}"), dtype=np.float32)


def quantise(layer: Any, weight: NDArray[np.float32]) -> None:
    """To int8 with a scale for each output, as CTranslate2 expects. It overwrites `weight`."""
    rows = weight.reshape(len(weight), -1)
    largest = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    layer.weight_scale = scales = np.float32(127) / np.where(largest > 1e-30, largest, 127)
    rows *= scales[:, np.newaxis]
    layer.weight = np.rint(rows, out=rows).astype(np.int8).reshape(weight.shape)
