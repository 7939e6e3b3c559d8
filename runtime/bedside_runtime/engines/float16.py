"""A float32 graph rewritten so that its matrix products run in float16, and what can overflow does not.

TensorRT has no precision flags: each operator runs in the type that the graph gives it.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_FULL, _HALF = TensorProto.FLOAT, TensorProto.FLOAT16
_FOLLOWERS = {"Add", "Gather", "Gelu", "Mul", "Reshape", "Squeeze", "Transpose"}
"""These stay in float16 when all that is computed for them already is. Any other operator runs in float32,
so LayerNorm and softmax do, and so does a sum with a residual or a mask."""

_Constants = dict[str, NDArray[Any]]


def to_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    """Inputs and outputs keep their types."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    nodes = _dequantised(list(model.graph.node), constants)
    inferred = onnx.shape_inference.infer_shapes(_rebuilt(model, nodes, constants), strict_mode=True).graph
    types: dict[str, int] = {
        name: helper.np_dtype_to_tensor_dtype(values.dtype) for name, values in constants.items()
    }
    for value in (*inferred.input, *inferred.value_info, *inferred.output):
        types[value.name] = value.type.tensor_type.elem_type
    rewriter = _Rewriter(types, constants, {output.name for output in model.graph.output})
    for node in nodes:
        rewriter.add(node)
    return _rebuilt(model, rewriter.nodes, constants)


class _Rewriter:
    def __init__(self, types: dict[str, int], constants: _Constants, outputs: set[str]) -> None:
        self._types, self._constants, self._outputs = types, constants, outputs
        self._halved: set[str] = set()
        self._casts: set[str] = set()
        self.nodes: list[onnx.NodeProto] = []

    def add(self, node: onnx.NodeProto) -> None:
        floats = {name for name in node.input if self._types.get(name) == _FULL}
        half = self._can_halve(node, floats)
        rewritten = onnx.NodeProto()
        rewritten.CopyFrom(node)
        rewritten.input[:] = [self._as(name, half) if name in floats else name for name in node.input]
        self.nodes.append(rewritten)
        if half:
            self._halved.update(node.output)

    def _can_halve(self, node: onnx.NodeProto, floats: set[str]) -> bool:
        computed = floats - self._constants.keys()
        follows = node.op_type in _FOLLOWERS and bool(computed) and computed <= self._halved
        largest = max((np.abs(self._constants[name]).max(initial=0) for name in floats - computed), default=0)
        fits = float(largest) <= float(np.finfo(np.float16).max)
        return (node.op_type == "MatMul" or follows) and fits and self._outputs.isdisjoint(node.output)

    def _as(self, name: str, half: bool) -> str:
        if half == (name in self._halved):
            return name
        cast = f"{name}.{'float16' if half else 'float32'}"
        if name in self._constants:
            self._constants[cast] = self._constants[name].astype(np.float16)
        elif cast not in self._casts:
            self._casts.add(cast)
            self.nodes.append(helper.make_node("Cast", [name], [cast], to=_HALF if half else _FULL))
        return cast


def _dequantised(nodes: list[onnx.NodeProto], constants: _Constants) -> list[onnx.NodeProto]:
    """Multiply stored int8 matrices by their scales now. TensorRT takes int8 only through Q/DQ operators."""
    constants |= {name: v.astype(np.float16) for name, v in constants.items() if v.dtype == np.int8}
    remaining = []
    for node in nodes:
        if node.op_type not in ("Cast", "Concat", "Mul") or not constants.keys() >= set(node.input):
            remaining.append(node)
        elif node.op_type == "Mul":
            constants[node.output[0]] = constants[node.input[0]] * constants[node.input[1]]
        elif node.op_type == "Concat":
            parts = [constants[name] for name in node.input]
            constants[node.output[0]] = np.concatenate(parts, helper.get_node_attr_value(node, "axis"))
        else:
            kind = helper.tensor_dtype_to_np_dtype(helper.get_node_attr_value(node, "to"))
            constants[node.output[0]] = constants[node.input[0]].astype(kind)
    return remaining


def _rebuilt(model: onnx.ModelProto, nodes: list[onnx.NodeProto], constants: _Constants) -> onnx.ModelProto:
    used = {name for node in nodes for name in node.input}
    stored = [numpy_helper.from_array(values, name) for name, values in constants.items() if name in used]
    graph = helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, stored)
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
