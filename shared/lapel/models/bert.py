"""Converts a BERT that is published only as safetensors into an int8 ONNX model, without PyTorch.

The encoder is the same for every task. A `Head` adds what a task puts on top of it, such as a
reranker's score, and is all that another kind of BERT needs to supply.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from lapel.errors import ModelError
from lapel.models.cache import fetch

FILE_NAME = "model.onnx"
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_FUSED = "com.microsoft"
_ROWS_AT_ONCE = 8192
_LEVELS = 64  # seven bits, since eight overflow on x86 processors without VNNI

Adapter = Mapping[str, NDArray[np.floating[Any]]]
"""`NAME.up @ NAME.down` is added to the publisher's tensor `NAME`. Other tensors are a head's."""


class Graph:
    """An ONNX graph in the making. Its methods take and return the names of values."""

    def __init__(self, checkpoint: Path, folder: Path, adapter: Adapter | None = None) -> None:
        self._checkpoint, self._folder, self._adapter = checkpoint, folder, adapter or {}
        self.tables: list[TensorProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        with self._open() as tensors:
            # A checkpoint with a head keeps its encoder under "bert.".
            self._names = {e.removeprefix("bert."): e for e in tensors.keys()}  # noqa: SIM118

    def _open(self) -> Any:
        # Opened anew for each read, so that the pages of a large file do not stay mapped.
        return safe_open(self._checkpoint, "numpy")

    def tensor(self, name: str, rows: slice = slice(None)) -> NDArray[np.float32]:
        if name in self._adapter:
            return self._adapter[name][rows].astype(np.float32)
        with self._open() as tensors:
            values = np.asarray(tensors.get_slice(self._names[name])[rows], dtype=np.float32)
        if f"{name}.up" in self._adapter:
            values = values + self.tensor(f"{name}.up", rows) @ self.tensor(f"{name}.down")
        return values

    def constant(self, values: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def linear(self, value: str, name: str) -> str:
        matrix, scales = self.quantised(self.tensor(f"{name}.weight"))
        bias = self.constant(self.tensor(f"{name}.bias"))
        return self.node("DynamicQuantizeMatMul", value, matrix, scales, "", bias, domain=_FUSED)

    def attention(self, value: str, mask: str, name: str, heads: int) -> str:
        weight, bias = (
            np.concatenate([self.tensor(f"{name}.{of}.{part}") for of in ("query", "key", "value")])
            for part in ("weight", "bias")
        )
        matrix, scales = self.quantised(weight)
        levels, scale, zero = (f"value{len(self.nodes)}_{part}" for part in ("q", "scale", "zero"))
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [value], [levels, scale, zero]))
        given = levels, matrix, self.constant(bias), scale, scales, mask, zero
        return self.node("QAttention", *given, domain=_FUSED, num_heads=heads)

    def quantised(self, weight: NDArray[np.float32]) -> tuple[str, str]:
        """A matrix and a scale for each of its outputs. Only one is ever in memory as floats."""
        scales = np.abs(weight).max(axis=1) / _LEVELS
        scales[scales < np.finfo(np.float32).tiny] = 1
        matrix = np.rint(weight / scales[:, None]).astype(np.int8).T
        return self.constant(matrix), self.constant(scales)

    def normalised(self, value: str, name: str, epsilon: float) -> str:
        scale, bias = (self.constant(self.tensor(f"{name}.{each}")) for each in ("weight", "bias"))
        return self.node("LayerNormalization", value, scale, bias, epsilon=epsilon)

    def looked_up(self, ids: str, name: str) -> str:
        """Rows of a table that is stored as int8 in a file of its own, with a scale for each row.

        A multilingual vocabulary is most of its model. This way it is never in memory whole: not
        here, and not in ONNX Runtime, which maps the file.
        """
        with self._open() as tensors:
            count, width = tensors.get_slice(self._names[name]).get_shape()
        scales = np.empty((count, 1), np.float32)
        with (self._folder / name).open("wb") as file:
            for start in range(0, count, _ROWS_AT_ONCE):
                rows = slice(start, min(start + _ROWS_AT_ONCE, count))
                values = self.tensor(name, rows)
                scales[rows] = np.abs(values).max(axis=1, keepdims=True) / 127 + 1e-12
                file.write(np.rint(values / scales[rows]).astype(np.int8).tobytes())
        table = TensorProto(name=name, data_type=TensorProto.INT8, dims=[count, width])
        table.data_location = TensorProto.EXTERNAL
        table.external_data.add(key="location", value=name)
        self.tables.append(table)
        found = self.node("Gather", name, ids)
        cast = self.node("Cast", found, to=TensorProto.FLOAT)
        return self.node("Mul", cast, self.node("Gather", self.constant(scales), ids))


Head = Callable[[Graph, str], Sequence[str]]
"""Given the encoder's states, adds a task's layers and returns the model's outputs."""


def states_only(graph: Graph, states: str) -> Sequence[str]:
    return [states]


def convert(
    model: str, folder: Path, head: Head = states_only, adapter: Adapter | None = None
) -> None:
    """Writes `FILE_NAME` into `folder`. Pass it to `cache.converted`, which calls it once."""
    config = json.loads(fetch(model, "config.json").read_text("utf-8"))
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise ModelError(f"The model {model} is not a plain BERT; name one that comes as ONNX")
    graph = Graph(fetch(model, "model.safetensors"), folder, adapter)
    outputs = head(graph, _encoder(graph, config))
    given = [helper.make_tensor_value_info(n, TensorProto.INT64, ["texts", "n"]) for n in _INPUTS]
    body = helper.make_graph(
        graph.nodes,
        "bert",
        given,
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        graph.tables,
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    whole = helper.make_model(body, opset_imports=versions, ir_version=8)
    while graph.constants:
        whole.graph.initializer.append(graph.constants.pop())
    (folder / FILE_NAME).write_bytes(whole.SerializeToString())


def _encoder(graph: Graph, config: dict[str, Any]) -> str:
    ids, mask, types = _INPUTS
    epsilon = config["layer_norm_eps"]
    zero, one = (graph.constant(np.array(each, np.int64)) for each in (0, 1))
    positions = graph.node("Range", zero, graph.node("Gather", graph.node("Shape", ids), one), one)
    embeddings = [
        graph.looked_up(ids, "embeddings.word_embeddings.weight"),
        graph.looked_up(positions, "embeddings.position_embeddings.weight"),
        graph.looked_up(types, "embeddings.token_type_embeddings.weight"),
    ]
    states = graph.node("Sum", *embeddings)
    states = graph.normalised(states, "embeddings.LayerNorm", epsilon)
    mask = graph.node("Cast", mask, to=TensorProto.INT32)
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        heads = config["num_attention_heads"]
        attended = graph.attention(states, mask, f"{layer}.attention.self", heads)
        added = graph.node("Add", states, graph.linear(attended, f"{layer}.attention.output.dense"))
        states = graph.normalised(added, f"{layer}.attention.output.LayerNorm", epsilon)
        wide = graph.node(
            "Gelu", graph.linear(states, f"{layer}.intermediate.dense"), domain=_FUSED
        )
        added = graph.node("Add", states, graph.linear(wide, f"{layer}.output.dense"))
        states = graph.normalised(added, f"{layer}.output.LayerNorm", epsilon)
    return states
