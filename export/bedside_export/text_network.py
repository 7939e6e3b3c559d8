"""The one shape of text model: a BERT encoder, a mean over tokens, and linear heads."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from transformers import BertModel

from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import SALIENCE

_PREDICT_TOKENS = {"cpu": 4096, "cuda": 32_768}


class TextNetwork(nn.Module):
    def __init__(self, bert: BertModel, head_sizes: Mapping[str, int], focused: bool = False) -> None:
        """If `focused`, it learns how much each token counts in the mean, and also outputs SALIENCE."""
        super().__init__()
        self.bert = bert
        self.heads = nn.ModuleDict({n: nn.Linear(bert.config.hidden_size, s) for n, s in head_sizes.items()})
        self.focus = nn.Linear(bert.config.hidden_size, 1) if focused else None

    def forward(self, rows: Sequence[Tensors]) -> dict[str, Tensor]:
        """Each head's outputs for token rows, as `TextReader` makes them."""
        ids, mask = padded(rows, self.bert.device)
        hidden = self.bert(input_ids=ids, attention_mask=mask).last_hidden_state
        scores = self.focus(hidden)[..., 0].float() if self.focus else hidden.new_zeros(mask.shape)
        scores = scores.masked_fill(~mask, -torch.inf)
        mean = (hidden * scores.softmax(1)[..., None]).sum(1)
        outputs = {name: head(mean).float() for name, head in self.heads.items()}
        return outputs | ({SALIENCE: scores.logsumexp(1, keepdim=True)} if self.focus else {})

    @torch.no_grad()
    def predict(self, rows: Sequence[Tensors]) -> list[Tensors]:
        """The same form as the exported graph gives."""
        self.eval()
        order = sorted(range(len(rows)), key=lambda index: -len(rows[index]["ids"]))
        results: list[Tensors] = [{}] * len(rows)
        start, budget = 0, _PREDICT_TOKENS[self.bert.device.type]
        while start < len(order):
            batch = order[start : start + budget // len(rows[order[start]]["ids"])]
            outputs = {name: values.cpu().numpy() for name, values in self([rows[i] for i in batch]).items()}
            for place, index in enumerate(batch):
                results[index] = {name: values[place] for name, values in outputs.items()}
            start += len(batch)
        return results


def padded(rows: Sequence[Tensors], device: torch.device) -> tuple[Tensor, Tensor]:
    """Token ids and their mask. Few distinct widths let torch reuse its compiled kernels."""
    lengths = np.array([len(row["ids"]) for row in rows])
    mask = np.arange(-(-lengths.max() // 4) * 4) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate([row["ids"] for row in rows])
    return torch.from_numpy(ids).to(device), torch.from_numpy(mask).to(device)
