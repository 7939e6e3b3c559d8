"""A text network's weights as a bundle stores them: int8 matrices with a scale for each row."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from transformers import BertConfig, BertModel

from bedside_export.text_network import TextNetwork

type Weights = Mapping[str, NDArray[Any]]

SHAPE_KEY = "bert"
_SHAPE = ("hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size", "layer_norm_eps")
WORDS = "bert.embeddings.word_embeddings.weight"
POSITIONS = "bert.embeddings.position_embeddings.weight"
_TYPES = "bert.embeddings.token_type_embeddings.weight"


def shape_of(network: TextNetwork) -> str:
    return json.dumps({key: getattr(network.bert.config, key) for key in _SHAPE})


def quantised(network: TextNetwork) -> Weights:
    """Dense matrices are stored [inputs, outputs], as MatMul takes them."""
    weights = {name: values.detach().cpu().numpy() for name, values in network.state_dict().items()}
    weights[POSITIONS] = weights[POSITIONS] + weights.pop(_TYPES)[0]
    for name, matrix in list(weights.items()):
        if matrix.ndim == 2 and name != POSITIONS:
            scale = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-8)) / 127
            rounded = np.rint(matrix / scale[:, None]).astype(np.int8)
            weights[name] = rounded if name == WORDS else np.ascontiguousarray(rounded.T)
            weights[f"{name}.scale"] = scale[:, None] if name == WORDS else scale
    return weights


def restore_encoder(graph_file: Path) -> BertModel:
    """The encoder inside an exported text graph, so that training can start from a bundle."""
    model = onnx.load(graph_file)
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    config = BertConfig(**json.loads({p.key: p.value for p in model.metadata_props}[SHAPE_KEY]))
    config.vocab_size, config.max_position_embeddings = len(stored[WORDS]), len(stored[POSITIONS])
    config.type_vocab_size = 1
    bert = BertModel(config, add_pooling_layer=False)
    stored[_TYPES] = np.zeros((1, config.hidden_size), np.float32)

    def restored(name: str) -> torch.Tensor:
        values = stored[name] * stored.get(f"{name}.scale", np.float32(1))
        return torch.from_numpy(values.T if stored[name].dtype == np.int8 and name != WORDS else values)

    bert.load_state_dict({name: restored(f"bert.{name}") for name in bert.state_dict()})
    return bert
