"""The models that the peers serve, exported with stock tools."""

import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from transformers import AutoTokenizer, BertModel

from bedside_export.tensors import OPSET
from bedside_export.text_weights import restore_encoder
from bedside_runtime.bundle import Bundle
from bedside_runtime.questions.triage.config import ENCODER
from bedside_runtime.tokens import TOKENIZER
from bench.peers.served.classifier import SHOWN

BERT_BASE = "google-bert/bert-base-chinese"


class _Padded(nn.Module):
    def __init__(
        self, bert: BertModel, heads: Mapping[str, nn.Linear], focus: nn.Linear | None = None
    ) -> None:
        super().__init__()
        bert.set_attn_implementation("eager")
        self.bert, self.heads = bert, nn.ModuleList(heads[name] for name in SHOWN)
        self.focus = focus

    def forward(self, ids: Tensor, mask: Tensor) -> list[Tensor]:
        bias = (1 - mask[:, None].float()) * -1e4
        hidden = self.bert.encoder(self.bert.embeddings(ids), bias[:, None]).last_hidden_state
        scores = bias + self.focus(hidden).transpose(1, 2) if self.focus else bias
        mean = (scores.softmax(-1) @ hidden)[:, 0]
        return [head(mean).softmax(-1) for head in self.heads]


def export_int8(bundle: Bundle, out: Path) -> None:
    """The bundle's own weights, through ONNX Runtime's dynamic quantisation."""
    graph = bundle.file(bundle.manifest.graphs[ENCODER].cpu)
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in onnx.load(graph).graph.initializer}

    def linear(name: str) -> nn.Linear:
        weight = stored[f"{name}.weight"] * stored[f"{name}.weight.scale"]
        layer = nn.Linear(*weight.shape)
        layer.load_state_dict(
            {"weight": torch.tensor(weight.T), "bias": torch.tensor(stored[f"{name}.bias"])}
        )
        return layer

    heads = {name: linear(f"heads.{name}") for name in SHOWN}
    network = _Padded(restore_encoder(graph), heads, linear("focus") if "focus.bias" in stored else None)
    _export(network, fp32 := out.with_name("fp32.onnx"))
    shutil.copyfile(bundle.file(TOKENIZER), out.with_name(TOKENIZER))
    quantize_dynamic(fp32, out, per_channel=True)
    fp32.unlink()


def export_bert_base(bundle: Bundle, out: Path) -> None:
    """Pretrained weights under untrained heads of the bundle's sizes: good for timing only."""
    bert = BertModel.from_pretrained(BERT_BASE, add_pooling_layer=False)
    sizes = {name: len(head["labels"]) for name, head in bundle.manifest.config["heads"].items()}
    AutoTokenizer.from_pretrained(BERT_BASE).backend_tokenizer.save(str(out.with_name(TOKENIZER)))
    _export(_Padded(bert, {name: nn.Linear(bert.config.hidden_size, sizes[name]) for name in SHOWN}), out)


def _export(network: _Padded, out: Path) -> None:
    example = torch.ones(2, 5, dtype=torch.int64)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example, example.clone()),
            out,
            input_names=["ids", "mask"],
            output_names=list(SHOWN),
            dynamic_axes={name: {0: "rows", 1: "width"} for name in ("ids", "mask")}
            | {name: {0: "rows"} for name in SHOWN},
            opset_version=OPSET,
            dynamo=False,
        )
