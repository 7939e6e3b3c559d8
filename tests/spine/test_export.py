import numpy as np
import onnx
import pytest
import torch
from transformers import AutoModel

from bedside import BedsideError
from bedside_export import text
from bedside_export.tensors import add_torch_graph
from bedside_export.text_network import TextNetwork
from bedside_export.text_weights import quantised, restore_encoder
from bedside_export.writer import BundleWriter, new_bundle
from bedside_runtime.engines.cpu import cpu_session
from bedside_runtime.graphs import TokenGraph
from bedside_runtime.references import largest_gap, load_references
from bedside_runtime.tokens import WINDOW
from bedside_training.text.encoders import load_encoder
from support.tiny import write_encoder

ROWS = [{"ids": np.random.default_rng(n).integers(5, 90, size=n)} for n in (1, 2, 9, 40, WINDOW)]


@pytest.fixture
def encoder(tiny_encoder):
    return load_encoder(str(tiny_encoder))


@pytest.fixture(params=[False, True], ids=["mean", "focused"])
def network(request, encoder):
    torch.manual_seed(0)
    return TextNetwork(encoder.bert, {"label": 6}, focused=request.param)


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta"])
def test_each_family_of_encoder_keeps_its_own_outputs(tmp_path, family):
    folder = write_encoder(tmp_path, family, layers=2)
    ids = torch.from_numpy(ROWS[-1]["ids"])[None]
    theirs = AutoModel.from_pretrained(folder).eval()(ids).last_hidden_state
    torch.testing.assert_close(load_encoder(str(folder)).bert.eval()(ids).last_hidden_state, theirs)


def test_both_graphs_match_torch_and_share_one_copy_of_the_weights(tmp_path, network, encoder):
    writer = BundleWriter(tmp_path)
    int8 = text.add_text_graph(writer, "g", network, encoder.reader)
    plain_file = tmp_path / writer.graphs["g"].gpu
    for graph in (int8, TokenGraph(cpu_session(plain_file))):
        assert largest_gap(graph.run(ROWS), network.predict(ROWS)) < 0.03
    assert len(list(tmp_path.glob("*.weights"))) == 1
    plain = onnx.load(plain_file)
    onnx.checker.check_model(plain, full_check=True)
    assert {node.domain for node in plain.graph.node} == {""}
    assert not [node for node in plain.graph.node if "Quantize" in node.op_type or "Integer" in node.op_type]


@pytest.mark.parametrize("outlier", [0, 300])
def test_scales_are_fixed_only_where_that_costs_little(tmp_path, network, encoder, outlier):
    with torch.no_grad():  # One token's inputs to the first layer become far larger than any other's.
        embeddings = network.bert.embeddings
        for weights in (
            encoder.words,
            embeddings.position_embeddings.weight,
            embeddings.token_type_embeddings.weight,
        ):
            weights[:, 0] = 0
            weights[:, 1:] -= weights[:, 1:].mean(1, keepdim=True)
        encoder.words[5, 0] = 1
        embeddings.LayerNorm.weight[0] += outlier
        for weights in network.bert.encoder.layer[0].attention.self.parameters():
            weights *= 10 if weights.ndim == 2 else 1
            weights[..., 0] = 0
    rows = [{"ids": np.random.default_rng(n).integers(5, 90, size=6)} for n in range(400)]
    assert bool(text._fixed_ranges(network, quantised(network), rows)) == (not outlier)


def test_a_graph_is_checked_on_rows_that_start_and_end_as_real_ones_do(tmp_path, network, encoder):
    writer = BundleWriter(tmp_path)
    text.add_text_graph(writer, "g", network, encoder.reader)
    rows = [row["ids"] for row in load_references(tmp_path / writer.graphs["g"].references)[0]]
    assert {(ids[0], ids[-1]) for ids in rows} == {tuple(encoder.reader.row([])["ids"])}
    assert {2, WINDOW} <= set(map(len, rows))


def test_training_can_start_from_an_exported_graph(tmp_path, network, encoder):
    text.add_text_graph(BundleWriter(tmp_path), "g", network, encoder.reader)
    expected = network.predict(ROWS)
    network.bert = restore_encoder(tmp_path / "g.int8.onnx")
    assert largest_gap(network.predict(ROWS), expected) < 0.03


def test_a_graph_that_disagrees_with_torch_leaves_no_bundle(tmp_path, network, encoder):
    network.heads["label"].register_forward_hook(lambda _module, _inputs, output: output + 1)
    with pytest.raises(BedsideError, match="from the fitted model"), new_bundle(tmp_path / "out") as writer:
        text.add_text_graph(writer, "g", network, encoder.reader)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("network", [False], indirect=True)
def test_a_graph_that_loses_accuracy_is_refused(tmp_path, network, encoder):
    with torch.no_grad():  # Labels so alike that rounding decides between them.
        head = network.heads["label"]
        head.weight.copy_(head.weight[0] + 1e-4 * torch.randn_like(head.weight))
        head.bias.zero_()
    rows = [{"ids": np.random.default_rng(n).integers(5, 90, size=6)} for n in range(200)]
    right = [output["label"].argmax() for output in network.predict(rows)]

    def hits(outputs):
        return {"label": [output["label"].argmax() for output in outputs] == np.array(right)}

    with pytest.raises(BedsideError, match="points of top-1"):
        text.add_text_graph(BundleWriter(tmp_path), "g", network, encoder.reader, rows, hits)


def test_a_torch_graph_that_was_traced_at_one_length_is_refused(tmp_path):
    class Looping(torch.nn.Module):
        def forward(self, values):
            return {"mean": values.sum(0, keepdim=True) / len(values)}

    rows = [{"values": np.ones(n, np.float32)} for n in (1, 2, 8)]
    with pytest.raises(BedsideError, match="from the fitted model"):
        add_torch_graph(BundleWriter(tmp_path), "g", Looping(), rows, {"values": {0: "n"}})
