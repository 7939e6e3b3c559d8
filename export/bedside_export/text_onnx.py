"""A text network as ONNX over packed tokens: int8 for CPUs, standard float operators for GPUs."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from bedside_export.tensors import OPSET
from bedside_export.text_network import TextNetwork
from bedside_export.text_ranges import Range
from bedside_export.text_weights import POSITIONS, SHAPE_KEY, WORDS, Weights, shape_of
from bedside_runtime.tokens import SALIENCE

IR_VERSION = 10
_MASKED = -1e4
"""Enough to make a weight exactly zero, and still finite in float16."""

_INPUTS = {
    "ids": (TensorProto.INT64, ["tokens"]),
    "positions": (TensorProto.INT64, ["tokens"]),
    "to_grid": (TensorProto.INT64, ["rows", "width"]),
    "from_grid": (TensorProto.INT64, ["tokens"]),
    "mask": (TensorProto.FLOAT, ["rows", "width"]),
}


class _Grid(NamedTuple):
    """How attention finds each head's slice of each token, as rows of a matrix one head wide."""

    query: str
    key: str
    value: str
    back: str
    bias: str


class TextGraphBuilder:
    def __init__(
        self, network: TextNetwork, weights: Weights, ranges: Mapping[str, Range], int8: bool
    ) -> None:
        self._network, self._ranges, self._int8 = network, ranges, int8
        self._config = network.bert.config
        self._nodes: list[onnx.NodeProto] = []
        self._constants = [numpy_helper.from_array(values, name) for name, values in weights.items()]

    def build(self) -> onnx.ModelProto:
        words = self._op("Cast", self._op("Gather", WORDS, "ids"), to=TensorProto.FLOAT)
        words = self._op("Mul", words, self._op("Gather", f"{WORDS}.scale", "ids"))
        hidden = self._norm("bert.embeddings", words, self._op("Gather", POSITIONS, "positions"))
        bias = self._op("Mul", self._op("Sub", self._constant(1.0), "mask"), self._constant(_MASKED))
        grid = self._grid(bias)
        for layer in range(self._config.num_hidden_layers):
            hidden = self._layer(f"bert.encoder.layer.{layer}", hidden, grid)
        outputs = []
        for name, (values, size) in self._heads(hidden, bias).items():
            self._nodes.append(helper.make_node("Identity", [values], [name]))
            outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", size]))
        inputs = [helper.make_tensor_value_info(name, *spec) for name, spec in _INPUTS.items()]
        domains = [("", OPSET), ("com.microsoft", 1)] if self._int8 else [("", OPSET)]
        model = helper.make_model(
            helper.make_graph(self._nodes, "text", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid(*domain) for domain in domains],
            ir_version=IR_VERSION,
        )
        helper.set_model_props(model, {SHAPE_KEY: shape_of(self._network)})
        return model

    def _grid(self, bias: str) -> _Grid:
        """One gather then does what would be a gather and two transposes."""
        heads = self._config.num_attention_heads
        width = self._op("Gather", self._op("Shape", "mask"), self._constant([1]))
        firsts = self._op("Mul", self._axes("Unsqueeze", "to_grid", 1), self._constant(3 * heads))
        query, key, value = (
            self._op("Add", firsts, self._constant(part)) for part in np.arange(3 * heads).reshape(3, -1, 1)
        )
        row_starts = self._op("Mul", self._op("Sub", "from_grid", "positions"), self._constant(heads))
        cells = self._axes("Unsqueeze", self._op("Add", row_starts, "positions"), 1)
        back = self._op("Add", cells, self._op("Mul", self._constant(np.arange(heads)), width))
        # A square adds quicker than a row does.
        square = self._op(
            "Expand", self._axes("Unsqueeze", bias, 1, 2), self._op("Concat", width, width, axis=0)
        )
        return _Grid(query, key, value, back, square)

    def _layer(self, name: str, hidden: str, grid: _Grid) -> str:
        attended = self._attention(f"{name}.attention.self", hidden, grid)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        hidden = self._norm(f"{name}.attention.output", attended, hidden)
        wide = self._op("Gelu", self._dense(hidden, f"{name}.intermediate.dense"))
        return self._norm(f"{name}.output", self._dense(wide, f"{name}.output.dense"), hidden)

    def _attention(self, name: str, hidden: str, grid: _Grid) -> str:
        size = self._config.hidden_size // self._config.num_attention_heads
        by_head = self._constant([-1, size])
        slices = self._op("Reshape", self._dense(hidden, *(f"{name}.{p}" for p in grid._fields[:3])), by_head)
        query, key, value = (self._op("Gather", slices, places) for places in grid[:3])
        scores = self._op("MatMul", query, self._op("Transpose", key, perm=[0, 1, 3, 2]))
        scores = self._op("Add", self._op("Mul", scores, self._constant(size**-0.5)), grid.bias)
        mixed = self._op("MatMul", self._op("Softmax", scores, axis=-1), value)
        tokens = self._op("Gather", self._op("Reshape", mixed, by_head), grid.back)
        return self._op("Reshape", tokens, self._constant([-1, self._config.hidden_size]))

    def _heads(self, hidden: str, bias: str) -> dict[str, tuple[str, int]]:
        """Each output with its size."""
        outputs = {}
        if self._network.focus is None:
            shares = self._op("Div", "mask", self._axes("ReduceSum", "mask", 1))
        else:
            scores = self._op("Gather", self._axes("Squeeze", self._dense(hidden, "focus"), 1), "to_grid")
            scores = self._op("Add", scores, bias)
            shares = self._op("Softmax", scores, axis=-1)
            outputs[SALIENCE] = self._axes("ReduceLogSumExp", scores, 1), 1
        mean = self._op("MatMul", self._axes("Unsqueeze", shares, 1), self._op("Gather", hidden, "to_grid"))
        mean = self._axes("Squeeze", mean, 1)
        for name in self._network.heads:
            size = len(self._network.get_parameter(f"heads.{name}.bias"))
            outputs[name] = self._dense(mean, f"heads.{name}"), size
        return outputs

    def _dense(self, values: str, *names: str) -> str:
        """Layers that share an input run as one. No scale depends on the batch, or patients would move each other."""
        weight, scale, bias = (
            self._op("Concat", *(f"{name}.{part}" for name in names), axis=-1)
            if names[1:]
            else f"{names[0]}.{part}"
            for part in ("weight", "weight.scale", "bias")
        )
        if not self._int8:
            matrix = self._op("Mul", self._op("Cast", weight, to=TensorProto.FLOAT), scale)
            return self._op("Add", self._op("MatMul", values, matrix), bias)
        product = partial(self._op, "MatMulIntegerToFloat", domain="com.microsoft")
        if steady := self._ranges.get(names[0]):
            size = (steady.high - steady.low) / 255
            step, zero = self._constant(size), self._constant(np.uint8(round(-steady.low / size)))
            return product(
                self._op("QuantizeLinear", values, step, zero), weight, step, scale, zero, "", bias
            )
        steps, zero = self._token_steps(values), self._constant(np.uint8(128))
        flat = self._axes("Squeeze", steps, 1)
        rounded = self._op(
            "QuantizeLinear", values, flat, self._op("Expand", zero, self._op("Shape", flat)), axis=0
        )
        return self._op(
            "Add", self._op("Mul", product(rounded, weight, self._constant(1.0), scale, zero), steps), bias
        )

    def _token_steps(self, values: str) -> str:
        low = self._op("Neg", self._axes("ReduceMin", values, 1))
        peak = self._op("Max", self._axes("ReduceMax", values, 1), low, self._constant(1e-6))
        return self._op("Div", peak, self._constant(127.0))

    def _norm(self, name: str, values: str, residual: str) -> str:
        inputs = (self._op("Add", values, residual), f"{name}.LayerNorm.weight", f"{name}.LayerNorm.bias")
        return self._op("LayerNormalization", *inputs, epsilon=self._config.layer_norm_eps)

    def _axes(self, kind: str, values: str, *axes: int) -> str:
        return self._op(kind, values, self._constant(axes))

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}.{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _constant(self, value: ArrayLike) -> str:
        name = f"constant.{len(self._constants)}"
        array = np.array(value, np.float32 if isinstance(value, float) else None)
        self._constants.append(numpy_helper.from_array(array, name))
        return name
