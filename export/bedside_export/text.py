"""Exporting a text network, and refusing the result if int8 has hurt it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import onnx

from bedside.errors import BedsideError
from bedside_export.text_network import TextNetwork
from bedside_export.text_onnx import TextGraphBuilder
from bedside_export.text_ranges import Range, input_ranges
from bedside_export.text_weights import Weights, quantised
from bedside_export.writer import BundleWriter, export_failed
from bedside_runtime.cores import on_all_cores
from bedside_runtime.engines.cpu import cpu_session
from bedside_runtime.graphs import Graph, TokenGraph
from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import TOKENIZER, WINDOW, TextReader

MAX_ACCURACY_LOSS = 0.005
MAX_RELATIVE_GAP = 0.1
"""Of the largest output. Rounding to int8 costs about a fifth of this; a wrong graph far more."""
MAX_ERROR_GROWTH = 1.5
"""How much further from the fitted model fixed scales may be than a scale per token is."""
_RANGE_ROWS = 400
_REFERENCE_LENGTHS = (2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 64, WINDOW - 1, WINDOW)


type Hits = Callable[[Sequence[Tensors]], Mapping[str, Sequence[bool]]]
"""From a graph's outputs to, by head, whether each labelled row's first label is right."""


def add_text_graph(
    writer: BundleWriter,
    name: str,
    network: TextNetwork,
    reader: TextReader,
    rows: Sequence[Tensors] = (),
    hits: Hits = lambda _: {},
) -> Graph:
    """Write the graphs and the tokenizer. `rows` are typical inputs, and `hits` scores their outputs."""
    reader.tokenizer.save(str(writer.folder / TOKENIZER), pretty=False)
    weights, fitted = quantised(network), hits(network.predict(rows))
    references = _references(reader, network.bert.config.vocab_size)

    def checked(ranges: Mapping[str, Range]) -> Graph:
        graph = _add_files(writer, name, network, weights, ranges, references)
        for head, exported in hits(list(on_all_cores(graph.run, rows))).items():
            lost = sum(fitted[head]) - sum(exported)
            # Among few rows, one changed answer is past the limit and proves nothing.
            if lost > 1 and (loss := lost / len(exported)) >= MAX_ACCURACY_LOSS:
                cause = f"int8 loses {100 * loss:.1f} points of top-1 on {head}"
                raise export_failed(name, f"{cause}, so train on more rows or for more epochs")
        return graph

    if ranges := _fixed_ranges(network, weights, rows[:: max(1, len(rows) // _RANGE_ROWS)]):
        with suppress(BedsideError):  # A scale per token is finer, and may yet pass.
            return checked(ranges)
    return checked({})


def _references(reader: TextReader, vocabulary: int) -> list[Tensors]:
    """Random tokens between the start and end ones. Without those two, a deep encoder magnifies any rounding."""
    generator = np.random.default_rng(0)
    return [reader.row(generator.integers(vocabulary, size=n - 2).tolist()) for n in _REFERENCE_LENGTHS]


def _add_files(
    writer: BundleWriter,
    name: str,
    network: TextNetwork,
    weights: Weights,
    ranges: Mapping[str, Range],
    references: Sequence[Tensors],
) -> Graph:
    files = {True: f"{name}.int8.onnx", False: f"{name}.onnx"}
    for int8, file in files.items():
        # Both graphs list the same weights in the same order, so they share one file of them.
        stored = writer.folder / f"{name}.weights"
        stored.unlink(missing_ok=True)
        model = TextGraphBuilder(network, weights, ranges, int8).build()
        onnx.save_model(model, writer.folder / file, save_as_external_data=True, location=stored.name)
        stored.chmod((writer.folder / file).stat().st_mode)
    expected = network.predict(references)
    largest = max(float(np.abs(values).max()) for row in expected for values in row.values())
    return writer.add_graph(
        name, "tokens", files[True], files[False], references, expected, MAX_RELATIVE_GAP * largest
    )


def _fixed_ranges(network: TextNetwork, weights: Weights, rows: Sequence[Tensors]) -> dict[str, Range]:
    """Fixed scales are quicker, but some encoders have outliers that make them too coarse; then none."""
    if len(rows) < _RANGE_ROWS:
        return {}
    trial = rows[1::2]
    expected = network.predict(trial)

    def error(ranges: dict[str, Range]) -> float:
        model = TextGraphBuilder(network, weights, ranges, int8=True).build()
        graph = TokenGraph(cpu_session(model.SerializeToString()))
        outputs = zip(on_all_cores(graph.run, trial), expected, strict=True)
        return float(
            np.linalg.norm(np.hstack([ours[k] - theirs[k] for ours, theirs in outputs for k in ours]))
        )

    is_close = error(input_ranges(network, rows[::2])) <= MAX_ERROR_GROWTH * error({})
    return input_ranges(network, rows) if is_close else {}
