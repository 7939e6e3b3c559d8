"""The range of each dense layer's inputs, for rounding them on one fixed scale."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from bedside_export.text_network import TextNetwork
from bedside_runtime.tensors import Tensors

# Not the layer after the GELU: a few tokens' inputs to it are ten times the others'.
_STEADY = ("attention.self.query", "attention.output.dense", "intermediate.dense")


class Range(NamedTuple):
    low: float = 0
    high: float = 1e-6


@torch.no_grad()
def input_ranges(network: TextNetwork, rows: Sequence[Tensors]) -> dict[str, Range]:
    """By layer name."""
    ranges: dict[str, Range] = {}

    def widen(name: str, _: object, inputs: tuple[Tensor]) -> None:
        low, high = ranges.get(name, Range())
        ranges[name] = Range(min(low, float(inputs[0].min())), max(high, float(inputs[0].max())))

    hooks = [
        layer.register_forward_pre_hook(partial(widen, name))
        for name, layer in network.named_modules()
        if name.endswith(_STEADY)
    ]
    for row in rows:  # One at a time, since padding would count.
        network.bert(torch.from_numpy(row["ids"])[None].to(network.bert.device))
    for hook in hooks:
        hook.remove()
    return ranges
