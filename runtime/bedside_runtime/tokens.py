"""Text to the rows of a token graph, for training and serving alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from tokenizers import Tokenizer

from bedside_runtime.tensors import Tensors

TOKENIZER = "tokenizer.json"
WINDOW = 128
"""The most tokens in a row, counting the special ones."""
HAN = "\u3400-\u9fff"
"""The Chinese characters, as a range for a regular expression."""
SALIENCE = "salience"
"""An output: the log of the total weight that a row's tokens have in its mean."""


class TextReader:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A typed "[SEP]" is text like any other.
        tokenizer.encode_special_tokens = True
        self.tokenizer = tokenizer
        self.vocabulary_size: int = tokenizer.get_vocab_size()
        self._start, self._end = tokenizer.encode("").ids

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(Tokenizer.from_file(str(path)))

    def ids(self, text: str) -> list[int]:
        ids: list[int] = self.tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def row(self, ids: Sequence[int], marks: Sequence[int] = ()) -> Tensors:
        """One row, cut to the window. Marks are extra tokens past the vocabulary, such as an age band."""
        lead = [self._start, *(self.vocabulary_size + mark for mark in marks)]
        return {"ids": np.array([*lead, *ids[: WINDOW - len(lead) - 1], self._end], np.int64)}

    def windows(self, ids: Sequence[int], marks: Sequence[int] = ()) -> list[Tensors]:
        """A text of any length, as the fewest rows of near-equal size."""
        count = max(1, -(-len(ids) // (WINDOW - len(marks) - 2)))
        return [
            self.row(ids[len(ids) * i // count : len(ids) * (i + 1) // count], marks) for i in range(count)
        ]
