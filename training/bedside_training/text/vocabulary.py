"""Fitting an encoder's vocabulary, which is most of a small multilingual model's size, to its texts."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from tokenizers import Tokenizer

from bedside_runtime.tokens import HAN, TextReader
from bedside_training.datasets import MIN_PATIENTS
from bedside_training.text.encoders import Encoder

# Lower-case English, Chinese, digits and punctuation, with either tokenizer's word marker.
_READABLE = re.compile(r"(##|▁)?[!-@\[-~°µ‘-”、-】\u4e00-\u9fff]*")
_SPELLING = re.compile(r"(##|▁)?[!-~]?|[°µ‘-”、-】]")
_EDITABLE = ("Unigram", "WordPiece")
"""Byte-pair vocabularies are left whole, since their merges depend on each other."""
_HAN = re.compile(rf"[{HAN}]")
_RAREST = -30.0
"""A log-probability below that of any pretrained token."""


def add_characters(encoder: Encoder, texts: Iterable[tuple[str, str]], min_patients: int) -> None:
    """Add the Chinese characters of `texts` (patient, text) that the encoder cannot read.

    General vocabularies lack many that only medicine uses, such as those for the patella and a boil.
    """
    spec = json.loads(encoder.reader.tokenizer.to_str())
    model, known = spec["model"], encoder.reader.tokenizer.get_vocab()
    seen = Counter(c for _, c in {(p, c) for p, text in texts for c in _HAN.findall(text) if c not in known})
    new = sorted(character for character, count in seen.items() if count >= min_patients)
    if not new or model["type"] not in _EDITABLE:
        return
    tokens = [*sorted(known, key=known.__getitem__), *new]
    if model["type"] == "Unigram":
        model["vocab"] += [[token, _RAREST] for token in tokens[len(model["vocab"]) :]]
    else:
        model["vocab"] = {token: index for index, token in enumerate(tokens)}
    words, marks = encoder.words[: len(known)], encoder.words[len(known) :]
    encoder.set_words(torch.cat([words, encoder.new_words(len(new)), marks]))
    encoder.reader = TextReader(Tokenizer.from_str(json.dumps(spec)))


def prune_vocabulary(
    encoder: Encoder, texts: Iterable[tuple[str, str]], size: int, min_patients: int = MIN_PATIENTS
) -> None:
    """Keep `size` tokens: those common in `texts` (patient, text), then the language's commonest.

    A token seen in fewer than `min_patients` counts as unseen, so the vocabulary betrays no rare word.
    """
    spec = json.loads(encoder.reader.tokenizer.to_str())
    if encoder.reader.vocabulary_size <= size or spec["model"]["type"] not in _EDITABLE:
        return
    tokens = sorted(vocabulary := encoder.reader.tokenizer.get_vocab(), key=vocabulary.__getitem__)
    seen = Counter(index for _, index in {(p, i) for p, text in texts for i in encoder.reader.ids(text)})
    chinese = any(_HAN.search(tokens[index]) for index, count in seen.items() if count >= min_patients)
    wanted = [
        *(added["id"] for added in spec["added_tokens"]),
        *(index for index, token in enumerate(tokens) if _SPELLING.fullmatch(token)),
        *(
            index
            for index, count in sorted(seen.items(), key=lambda s: (-s[1], s[0]))
            if count >= min_patients
        ),
        # So that a Chinese word which is dropped can still be spelled.
        *(
            index
            for index, token in enumerate(tokens)
            if chinese and _HAN.fullmatch(token) and token.encode("gb2312", "ignore")
        ),
        # Pretrained vocabularies list their commonest tokens first.
        *(index for index, token in enumerate(tokens) if _READABLE.fullmatch(token)),
    ]
    kept = sorted(list(dict.fromkeys(wanted))[:size])
    marks = range(encoder.reader.vocabulary_size, len(encoder.words))
    encoder.set_words(encoder.words[[*kept, *marks]])
    encoder.reader = TextReader(Tokenizer.from_str(json.dumps(_renumbered(spec, tokens, kept))))


def _renumbered(spec: dict[str, Any], tokens: Sequence[str], kept: Sequence[int]) -> dict[str, Any]:
    new_id = {old: new for new, old in enumerate(kept)}
    model = spec["model"]
    if model["type"] == "Unigram":
        model["vocab"] = [model["vocab"][old] for old in kept if old < len(model["vocab"])]
        model["unk_id"] = new_id[model["unk_id"]]
    else:
        model["vocab"] = {tokens[old]: new for old, new in new_id.items()}
    for added in spec["added_tokens"]:
        added["id"] = new_id[added["id"]]
    # TextReader adds the start and end tokens itself; this only tells it which they are.
    start, end = Tokenizer.from_str(json.dumps(spec | {"added_tokens": []})).encode("").ids
    ends = {"cls": [tokens[start], new_id[start]], "sep": [tokens[end], new_id[end]]}
    return spec | {"post_processor": {"type": "BertProcessing", **ends}}
