"""Converts SigLIP's two towers into int8 ONNX models, without PyTorch and a tensor at a time."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import SafetensorError

from lapel.errors import ModelError
from lapel.models.bert import Graph
from lapel.models.cache import fetch

_FUSED = "com.microsoft"
_BLOCK = 128
_PAGE = 4096
_Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class _Shape:
    """A published config leaves out whatever is at these defaults."""

    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    layer_norm_eps: float = 1e-6


class _Tower(Graph):
    """Each matrix is quantised and written out as it is read, so none stays in memory."""

    def __init__(self, checkpoint: Path, folder: Path, name: str, config: dict[str, Any]) -> None:
        super().__init__(checkpoint, folder)
        self.name = name
        self.shape = _Shape(**{k: v for k, v in config.items() if k in _Shape.__match_args__})

    def filed(self, values: NDArray[Any]) -> str:
        sort = helper.np_dtype_to_tensor_dtype(values.dtype)
        table = TensorProto(name=f"matrix{len(self.tables)}", data_type=sort, dims=values.shape)
        table.data_location = TensorProto.EXTERNAL
        with (self._folder / f"{self.name}.weights").open("ab") as file:
            file.write(bytes(-file.tell() % _PAGE))
            place = {"location": Path(file.name).name, "offset": file.tell()}
            place["length"] = file.write(values.tobytes())
        for key, value in place.items():
            table.external_data.add(key=key, value=str(value))
        self.tables.append(table)
        return table.name

    def linear(self, value: str, name: str) -> str:
        return self.product(value, self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias"))

    def product(self, value: str, weight: _Floats, bias: _Floats) -> str:
        # Seven bits, since eight overflow on x86 processors without VNNI.
        scales = np.abs(weight).max(axis=1) / 63 + 1e-12
        matrix = self.filed(np.rint(weight / scales[:, None]).astype(np.int8).T)
        given = value, matrix, self.constant(scales), "", self.constant(bias)
        return self.node("DynamicQuantizeMatMul", *given, domain=_FUSED)

    def blockwise(self, value: str, name: str) -> str:
        """A linear layer quantised in blocks, for inputs with outliers that ruin one scale."""
        weight = self.tensor(f"{name}.weight")
        rows, columns = weight.shape
        blocks = np.pad(weight, [(0, 0), (0, -columns % _BLOCK)]).reshape(rows, -1, _BLOCK)
        scales = np.abs(blocks).max(axis=2) / 127 + 1e-12
        matrix = self.filed((np.rint(blocks / scales[..., None]) + 128).astype(np.uint8))
        layout = {"K": columns, "N": rows, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        product = self.node(
            "MatMulNBits", value, matrix, self.constant(scales), domain=_FUSED, **layout
        )
        return self.node("Add", product, self.constant(self.tensor(f"{name}.bias")))

    def norm(self, value: str, name: str) -> str:
        return self.normalised(value, name, self.shape.layer_norm_eps)

    def attended(self, query: str, key: str, value: str) -> str:
        heads = self.shape.num_attention_heads
        return self.node("MultiHeadAttention", query, key, value, domain=_FUSED, num_heads=heads)

    def fed_forward(self, states: str, norm: str, name: str) -> str:
        wide = self.linear(self.norm(states, norm), f"{name}.fc1")
        narrow = self.blockwise(self.node("FastGelu", wide, domain=_FUSED), f"{name}.fc2")
        return self.node("Add", states, narrow)

    def encoded(self, embedded: str) -> str:
        positions = self.tensor(f"{self.name}.embeddings.position_embedding.weight")
        states = self.node("Add", embedded, self.constant(positions))
        for number in range(self.shape.num_hidden_layers):
            layer = f"{self.name}.encoder.layers.{number}"
            normal = self.norm(states, f"{layer}.layer_norm1")
            parts = [self.linear(normal, f"{layer}.self_attn.{each}_proj") for each in "qkv"]
            mixed = self.linear(self.attended(*parts), f"{layer}.self_attn.out_proj")
            states = self.node("Add", states, mixed)
            states = self.fed_forward(states, f"{layer}.layer_norm2", f"{layer}.mlp")
        return states

    def save(self, given: onnx.ValueInfoProto, output: str) -> None:
        made = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        constants = [*self.constants, *self.tables]
        body = helper.make_graph(self.nodes, self.name, [given], [made], constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        whole = helper.make_model(body, opset_imports=versions, ir_version=8)
        (self._folder / f"{self.name}.onnx").write_bytes(whole.SerializeToString())


def convert(model: str, folder: Path) -> None:
    """Writes `text_model.onnx`, `vision_model.onnx` and the tokenizer into `folder`."""
    try:
        config = json.loads(fetch(model, "config.json").read_text("utf-8"))
        if config.get("model_type") != "siglip":
            raise ModelError(f"The image model {model} is not a SigLIP; change models.image")
        shutil.copyfile(fetch(model, "tokenizer.json"), folder / "tokenizer.json")
        checkpoint = fetch(model, "model.safetensors")
        builders: dict[str, Callable[[_Tower], None]] = {"text": _text, "vision": _vision}
        for side, build in builders.items():
            build(_Tower(checkpoint, folder, f"{side}_model", config.get(f"{side}_config", {})))
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise ModelError(f"The image model {model} could not be converted ({error})") from error


def _text(tower: _Tower) -> None:
    length = len(tower.tensor("text_model.embeddings.position_embedding.weight"))
    states = tower.encoded(tower.looked_up("ids", "text_model.embeddings.token_embedding.weight"))
    last = tower.node("Gather", states, tower.constant(np.array([length - 1], np.int64)), axis=1)
    pooled = tower.blockwise(tower.norm(last, "text_model.final_layer_norm"), "text_model.head")
    tower.save(helper.make_tensor_value_info("ids", TensorProto.INT64, [1, length]), pooled)


def _vision(tower: _Tower) -> None:
    embedding, head = "vision_model.embeddings", "vision_model.head"
    kernel, bias = (tower.tensor(f"{embedding}.patch_embedding.{p}") for p in ("weight", "bias"))
    width, patch = len(kernel), kernel.shape[-1]
    side = patch * round(len(tower.tensor(f"{embedding}.position_embedding.weight")) ** 0.5)
    given = "pixels", tower.filed(kernel), tower.constant(bias)
    patches = tower.node("Conv", *given, strides=[patch, patch])
    flat = tower.node("Reshape", patches, tower.constant(np.array([1, width, -1], np.int64)))
    states = tower.encoded(tower.node("Transpose", flat, perm=[0, 2, 1]))
    states = tower.norm(states, "vision_model.post_layernorm")

    # The head is one learned query that attends to all the patches.
    weights, biases = (
        np.split(tower.tensor(f"{head}.attention.in_proj_{p}"), 3) for p in ("weight", "bias")
    )
    query = tower.constant(tower.tensor(f"{head}.probe") @ weights[0].T + biases[0])
    key, value = (tower.product(states, weights[each], biases[each]) for each in (1, 2))
    pooled = tower.blockwise(tower.attended(query, key, value), f"{head}.attention.out_proj")
    pooled = tower.fed_forward(pooled, f"{head}.layernorm", f"{head}.mlp")
    shape = [1, 3, side, side]
    tower.save(helper.make_tensor_value_info("pixels", TensorProto.FLOAT, shape), pooled)
