"""Pretrained encoders from Hugging Face, a folder or a bundle, all in the form of one BERT."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel

from bedside.errors import InvalidInput
from bedside_export.text_weights import restore_encoder
from bedside_runtime.bundle import MANIFEST, STARTERS, Bundle
from bedside_runtime.tokens import TOKENIZER, WINDOW, TextReader

STARTER = "starter"

_POSITIONS = "embeddings.position_embeddings.weight"
_TYPES = "embeddings.token_type_embeddings.weight"
_WORDS = "embeddings.word_embeddings.weight"
_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
_FAMILIES = ("bert", "distilbert", *_ROBERTAS)
_DISTILBERT_NAMES = {
    "transformer.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


@dataclass
class Encoder:
    bert: BertModel
    reader: TextReader

    def set_words(self, embeddings: torch.Tensor) -> None:
        self.bert.set_input_embeddings(torch.nn.Embedding.from_pretrained(embeddings.detach(), freeze=False))
        self.bert.config.vocab_size = len(embeddings)

    @property
    def words(self) -> torch.Tensor:
        return self.bert.get_parameter(_WORDS)

    def reserve_marks(self, count: int) -> None:
        """Make room past the vocabulary for a question's extra tokens, keeping any that are there."""
        words = self.words[: self.reader.vocabulary_size + count]
        missing = self.reader.vocabulary_size + count - len(words)
        self.set_words(torch.cat([words, self.new_words(missing)]))

    def new_words(self, count: int) -> torch.Tensor:
        return self.words.mean(0) + self.words.std(0) * torch.randn(count, self.words.shape[1])


def load_encoder(source: str, layers: int | None = None, positions: int = WINDOW) -> Encoder:
    """`source` is "starter", a bundle, a Hugging Face folder or a model's name. Keeps the first `layers`.

    An encoder with fewer than `positions` repeats those that it has, as Longformer began.
    """
    folder = STARTERS / "triage" if source == STARTER else Path(source)
    if (folder / MANIFEST).exists():
        encoder = _from_bundle(Bundle.open(folder))
        if positions != WINDOW:
            encoder.bert = _as_bert(encoder.bert.config, encoder.bert.state_dict(), positions)
    else:
        encoder = _from_hugging_face(source, positions)
    if layers:
        del encoder.bert.encoder.layer[layers:]
        encoder.bert.config.num_hidden_layers = len(encoder.bert.encoder.layer)
    if not torch.cuda.is_available():  # On short rows, the fused kernel takes a CPU twice as long.
        encoder.bert.set_attn_implementation("eager")
    # Dropout costs a CPU a third of its time; training drops whole tokens instead.
    for module in encoder.bert.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
    return encoder


def _from_bundle(bundle: Bundle) -> Encoder:
    for spec in bundle.manifest.graphs.values():
        if spec.layout == "tokens":
            return Encoder(restore_encoder(bundle.file(spec.cpu)), TextReader.load(bundle.file(TOKENIZER)))
    raise InvalidInput(f"--encoder: the bundle {bundle.folder} has no text encoder")


def _from_hugging_face(source: str, positions: int) -> Encoder:
    try:
        model = AutoModel.from_pretrained(source, dtype=torch.float32)
        folder_tokenizer = AutoTokenizer.from_pretrained(source)
    except OSError, ValueError:
        raise InvalidInput(
            f"--encoder: cannot load {source!r}; give a Hugging Face model's name, its folder or a bundle"
        ) from None
    config = model.config
    activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
    if config.model_type not in _FAMILIES or activation != "gelu":
        raise InvalidInput(
            f"--encoder: {source!r} is a {config.model_type} model; use one of {', '.join(_FAMILIES)} with GELU"
        )
    tokenizer = Tokenizer.from_str(folder_tokenizer.backend_tokenizer.to_str())
    return Encoder(_as_bert(config, model.state_dict(), positions), TextReader(tokenizer))


def _as_bert(config: Any, weights: dict[str, torch.Tensor], positions: int) -> BertModel:
    if config.model_type == "distilbert":
        for theirs, ours in _DISTILBERT_NAMES.items():
            weights = {name.replace(theirs, ours): values for name, values in weights.items()}
    # RoBERTa counts positions from just past its padding id.
    first = config.pad_token_id + 1 if config.model_type in _ROBERTAS else 0
    own = weights[_POSITIONS][first:]
    if len(own) < WINDOW:
        raise InvalidInput(f"--encoder: it reads fewer than {WINDOW} tokens; choose another")
    weights[_POSITIONS] = own[torch.arange(positions) % len(own)]
    weights[_TYPES] = weights.get(_TYPES, torch.zeros(1, config.hidden_size))[:1]
    shape: dict[str, Any] = {
        "vocab_size": len(weights[_WORDS]),
        "hidden_size": config.hidden_size,
        "num_hidden_layers": config.num_hidden_layers,
        "num_attention_heads": config.num_attention_heads,
        "intermediate_size": len(weights["encoder.layer.0.intermediate.dense.bias"]),
        "layer_norm_eps": getattr(config, "layer_norm_eps", 1e-12),
        "max_position_embeddings": positions,
        "type_vocab_size": 1,
    }
    bert = BertModel(BertConfig(**shape), add_pooling_layer=False)
    bert.load_state_dict({name: weights[name] for name in bert.state_dict()})
    return bert
