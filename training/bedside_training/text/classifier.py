"""Fine-tuning a text network on any heads, from labels, a teacher's opinions, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bedside_export.text_network import TextNetwork
from bedside_runtime.tensors import Tensors
from bedside_training.fitting import Schedule, Stage, batches_by_length, fit

type Targets = Mapping[str, NDArray[np.float32]]
"""By head, [rows, labels]: each row's weight on each label; all zero where it has no label."""

TOKEN_DROPOUT = 0.1
LABEL_SMOOTHING = 0.03
# New heads start from nothing, and a word's embedding moves only when the word occurs.
_RATE_FACTORS = {"heads.": 10.0, "focus.": 10.0, "bert.embeddings.word_embeddings.": 5.0}


@dataclass(frozen=True)
class Labelled:
    rows: Sequence[Tensors]
    targets: Targets
    token_dropout: float = TOKEN_DROPOUT

    def hits(self, outputs: Sequence[Tensors]) -> dict[str, list[bool]]:
        """Top-1 by head, over the rows that have a label for it."""
        return {
            head: [bool(target[i, outputs[i][head].argmax()] > 0) for i in labelled.tolist()]
            for head, target in self.targets.items()
            if len(labelled := np.flatnonzero(target.any(1)))
        }


def fine_tune(
    network: TextNetwork, train: Labelled, valid: Labelled, batch_size: int, schedule: Schedule, stage: Stage
) -> None:
    def score() -> float:
        return float(np.mean([np.mean(each) for each in valid.hits(network.predict(valid.rows)).values()]))

    batches = batches_by_length([len(row["ids"]) for row in train.rows], batch_size)
    fit(network, batches, partial(_loss, train, batch_size), schedule, stage, score, _rate_factor)


def _rate_factor(name: str) -> float:
    return next((factor for prefix, factor in _RATE_FACTORS.items() if name.startswith(prefix)), 1.0)


def _loss(train: Labelled, batch_size: int, network: nn.Module, batch: NDArray[np.intp]) -> Tensor:
    logits = network([_with_tokens_dropped(train.rows[index], train.token_dropout) for index in batch])
    losses = []
    for head, targets in train.targets.items():
        target = torch.from_numpy(targets[batch]).to(logits[head].device)
        smoothed = target + LABEL_SMOOTHING * target.mean(1, keepdim=True)
        losses.append(nn.functional.cross_entropy(logits[head], smoothed, reduction="sum"))
    return torch.stack(losses).sum() / batch_size


def _with_tokens_dropped(row: Tensors, share: float) -> Tensors:
    """In a short text every word may be the one that matters."""
    ids = row["ids"]
    if len(ids) < 10:
        return row
    keep = torch.rand(len(ids)).numpy() >= share
    keep[0] = keep[-1] = True
    return {"ids": ids[keep]}
