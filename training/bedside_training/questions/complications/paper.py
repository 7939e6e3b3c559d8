"""The paper's two models, for comparison: a history as one text, of descriptors or of codes."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bedside_export.text_network import TextNetwork
from bedside_runtime.history import Timeline
from bedside_runtime.questions.complications.lexicon import Lexicon
from bedside_runtime.tensors import Tensors
from bedside_training.evaluation.predictions import Floats
from bedside_training.fitting import Schedule, Stage, batches_by_length, fit
from bedside_training.questions.complications.samples import Samples
from bedside_training.tabular import base_logits
from bedside_training.text.encoders import Encoder

type Source = Literal["text", "codes"]

SOURCES: tuple[Source, ...] = ("text", "codes")
TOKENS = 512
_BATCH = 16
_HEAD = "risks"
_MAX_CLASS_WEIGHT = 20


class PaperModel:
    """Its class weights inflate every probability, so calibrate its logits."""

    def __init__(self, encoder: Encoder, source: Source, lexicon: Lexicon) -> None:
        """The encoder must have TOKENS positions."""
        self._reader, self._source, self._lexicon = encoder.reader, source, lexicon
        cells = len(lexicon.config.outcomes) * len(lexicon.config.horizons)
        self._network = TextNetwork(encoder.bert, {_HEAD: cells})
        self._ids: dict[str, list[int]] = {}

    def row(self, past: Timeline) -> Tensors:
        """Events in order of time, cut from the left."""
        ids: list[int] = []
        for event in sorted(past.events, key=lambda event: event.day)[::-1]:
            text = self._lexicon.meaning(event).text if self._source == "text" else event.term.dotted
            if text not in self._ids:
                self._ids[text] = self._reader.ids(text)
            ids[:0] = self._ids[text]
            if len(ids) >= TOKENS:
                break
        start, end = self._reader.row([])["ids"]
        return {"ids": np.array([start, *ids[2 - TOKENS :], end], np.int64)}

    def fit(self, samples: Samples, epochs: int, stage: Stage) -> None:
        rows = [self.row(past) for past in samples.pasts]
        targets = samples.targets()
        observed, weight = (torch.tensor(each).float() for each in targets)
        balance = torch.tensor(np.exp(-base_logits(*targets))).float().clamp(max=_MAX_CLASS_WEIGHT)

        def loss(network: nn.Module, batch: NDArray[np.intp]) -> Tensor:
            logits = network([rows[index] for index in batch])[_HEAD].cpu()
            return nn.functional.binary_cross_entropy_with_logits(
                logits, observed[batch], weight[batch], pos_weight=balance
            )

        rate = 2e-4 if self._network.bert.config.num_hidden_layers <= 6 else 3e-5
        batches = batches_by_length([len(row["ids"]) for row in rows], _BATCH)
        schedule = Schedule(epochs, rate, half_precision=True)
        fit(
            self._network,
            batches,
            loss,
            schedule,
            stage,
            rate_factor=lambda name: 10 if "heads." in name else 1,
        )

    def logits(self, pasts: Sequence[Timeline]) -> Floats:
        return np.array([outputs[_HEAD] for outputs in self._network.predict([*map(self.row, pasts)])])
