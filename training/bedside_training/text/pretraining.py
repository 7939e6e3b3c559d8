"""Continued masked-language pre-training on a hospital's own notes, with whole words masked."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bedside_export.text_network import padded
from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import WINDOW, TextReader
from bedside_training.fitting import Schedule, Stage, batches_by_length, fit
from bedside_training.text.encoders import Encoder

MASKED_SHARE = 0.15


class Passage(NamedTuple):
    row: Tensors
    words: NDArray[np.intp]
    """The word that each token between the row's start and end belongs to, from zero."""


class MaskedModel(nn.Module):
    """The output layer is tied to the word embeddings, so any encoder will do, with or without its head."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.bert = encoder.bert
        width = self.bert.config.hidden_size
        self.transform = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))
        self.bias = nn.Parameter(torch.zeros(len(encoder.words)))
        self.mask = nn.Parameter(encoder.words.detach().mean(0))

    def forward(self, shown: Tensor, present: Tensor, hidden: Tensor, asked: Tensor) -> Tensor:
        words = self.bert.get_input_embeddings()
        inputs = torch.where(hidden[..., None], self.mask, words(shown))
        states = self.bert(inputs_embeds=inputs, attention_mask=present).last_hidden_state[asked]
        return nn.functional.linear(self.transform(states), words.get_parameter("weight"), self.bias)


def pretrain(
    encoder: Encoder, texts: Iterable[str], batch_size: int, schedule: Schedule, stage: Stage
) -> None:
    segment = word_finder()
    passages = [passage for text in texts for passage in passages_of(text, encoder.reader, segment)]
    batches = batches_by_length([len(passage.words) for passage in passages], batch_size)
    loss = partial(_loss, passages, encoder)
    fit(MaskedModel(encoder), batches, loss, schedule, stage, rate_factor=lambda n: 1 if "bert" in n else 10)


def word_finder() -> Callable[[str], Sequence[int]]:
    """Where each word starts. Chinese has no spaces, so it takes a segmenter."""
    import rjieba

    return lambda text: [start for word, start, _ in rjieba.tokenize(text) if not word.isspace()]


def passages_of(text: str, reader: TextReader, word_starts: Callable[[str], Sequence[int]]) -> list[Passage]:
    encoding = reader.tokenizer.encode(text, add_special_tokens=False)
    words = np.searchsorted(
        word_starts(text), [max(start, end - 1) for start, end in encoding.offsets], "right"
    )
    size = WINDOW - 2
    return [
        Passage(
            reader.row(encoding.ids[at : at + size]), np.unique(words[at : at + size], return_inverse=True)[1]
        )
        for at in range(0, len(words), size)
    ]


def choose_words(passage: Passage) -> NDArray[np.bool_]:
    """Which of the row's tokens to ask for: all of a word or none of it, and at least one word."""
    draws = torch.rand(int(passage.words.max()) + 1).numpy()
    return np.pad((draws <= max(MASKED_SHARE, draws.min()))[passage.words], 1)


def _loss(passages: Sequence[Passage], encoder: Encoder, model: nn.Module, batch: NDArray[np.intp]) -> Tensor:
    ids, present = padded([passages[index].row for index in batch], encoder.bert.device)
    asked = torch.zeros_like(present)
    asked[present] = torch.from_numpy(np.concatenate([choose_words(passages[i]) for i in batch])).to(
        ids.device
    )
    # As in BERT: of the asked tokens, 80% are hidden, 10% replaced and 10% left.
    draw = torch.rand(ids.shape, device=ids.device)
    shown = torch.where(asked & (draw > 0.9), torch.randint_like(ids, encoder.reader.vocabulary_size), ids)
    return nn.functional.cross_entropy(model(shown, present, asked & (draw < 0.8), asked).float(), ids[asked])
