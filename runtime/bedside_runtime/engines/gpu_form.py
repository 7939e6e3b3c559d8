"""What a GPU runs in place of a bundle's graph, and the shapes that it must accept."""

from collections.abc import Sequence
from typing import NamedTuple

import onnx

from bedside_runtime.bundle import Bundle, GraphSpec, damaged
from bedside_runtime.engines.buckets import BUCKETS, Bucket, BucketGraph, Launch
from bedside_runtime.engines.float16 import to_float16
from bedside_runtime.graphs import Graph, TensorGraph
from bedside_runtime.references import load_references
from bedside_runtime.tensors import Tensors

MOST_ROWS = 8192
"""Of a table, such as a history's descriptors."""
MOST_SEQUENCES = 32
"""In a stack of them, such as copies of a history with one code left out of each."""
_USUAL_BUCKET = Bucket(32, 32)

type Shape = tuple[int, ...]


class Range(NamedTuple):
    least: Shape
    usual: Shape
    most: Shape


class GpuForm(NamedTuple):
    model: bytes
    """ONNX, with its weights inside."""
    profile: dict[str, Range]
    """By input."""


def gpu_form(bundle: Bundle, spec: GraphSpec) -> GpuForm:
    """Text encoders become float16. Other graphs stay float32: their tolerance is finer than float16's step."""
    if spec.gpu is None:
        raise damaged(bundle.folder, f"{spec.cpu} has no GPU form")
    model = onnx.load(bundle.file(spec.gpu), load_external_data=False)
    for tensor in model.graph.initializer:
        if onnx.external_data_helper.uses_external_data(tensor):
            # Refuses a file of weights that the manifest does not vouch for.
            bundle.file(onnx.external_data_helper.ExternalDataInfo(tensor).location)
    onnx.load_external_data_for_model(model, str(bundle.folder))
    if spec.layout == "tokens":
        examples = [bucket.filled() for bucket in (BUCKETS[0], _USUAL_BUCKET, BUCKETS[-1])]
        profile = {name: Range(*(each[name].shape for each in examples)) for name in examples[0]}
        return GpuForm(to_float16(model).SerializeToString(), profile)
    references, _ = load_references(bundle.file(spec.references))
    return GpuForm(model.SerializeToString(), _tensor_profile(model.graph, references))


def laid_out(spec: GraphSpec, launch: Launch) -> Graph:
    """Only token rows are padded: a history's graph would count padding as history."""
    return BucketGraph(launch) if spec.layout == "tokens" else TensorGraph(lambda row: launch(row)())


def _tensor_profile(graph: onnx.GraphProto, references: Sequence[Tensors]) -> dict[str, Range]:
    """References reach the longest sequence, but hold only a few rows, so a first axis gets room of its own."""
    axes = {
        value.name: [axis.dim_param or axis.dim_value for axis in value.type.tensor_type.shape.dim]
        for value in graph.input
    }
    seen: dict[str | int, list[int]] = {}
    for row in references:
        for name, sizes in axes.items():
            for axis, size in zip(sizes, row[name].shape, strict=True):
                seen.setdefault(axis, []).append(size)
    most = {axis: max(sizes) for axis, sizes in seen.items()}
    for first, *others in axes.values():
        if isinstance(first, str):
            fixed = [axis for axis in others if isinstance(axis, int)]
            # A table can have a row for each of its columns, with that column left out.
            room = max([MOST_ROWS, *fixed]) if fixed == others else MOST_SEQUENCES
            most[first] = max(most[first], room)
    return {
        name: Range(
            tuple(1 if isinstance(axis, str) else axis for axis in sizes),
            references[-1][name].shape,
            tuple(most[axis] for axis in sizes),
        )
        for name, sizes in axes.items()
    }
