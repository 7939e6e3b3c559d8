"""What a GPU is given, checked on the CPU."""

from collections import defaultdict

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from bedside.errors import BedsideError
from bedside_runtime.engines.buckets import BUCKETS, ROWS, BucketGraph
from bedside_runtime.engines.cpu import as_session, cpu_session, session_options
from bedside_runtime.engines.float16 import to_float16
from bedside_runtime.engines.gpu_form import MOST_ROWS, MOST_SEQUENCES, gpu_form
from bedside_runtime.graphs import TokenGraph
from bedside_runtime.questions.comorbidity import sequence
from bedside_runtime.questions.complications.features import MAX_DESCRIPTORS
from bedside_runtime.references import largest_gap, load_references
from bedside_runtime.tokens import WINDOW
from gpu.starters import BUNDLES, each_graph, token_rows


class MatMul(OpRun):
    """As tensor cores do it, and far sooner than numpy's own float16 product."""

    def _run(self, left, right):
        return ((left.astype(np.float32) @ right.astype(np.float32)).astype(left.dtype),)


def in_true_float16(model):
    """ONNX Runtime's CPU provider would widen float16 to float32, and hide its rounding."""
    evaluator = ReferenceEvaluator(model, new_ops=[MatMul])
    return lambda inputs: dict(zip(evaluator.output_names, evaluator.run(None, inputs), strict=True))


def launching(session):
    return lambda inputs: lambda: session(inputs)


@each_graph("tokens")
def test_float16_passes_the_reference_check_and_errs_far_less_than_int8(bundle, spec):
    inputs, stored = load_references(bundle.file(spec.references))
    half = TokenGraph(in_true_float16(gpu_form(bundle, spec).model)).run(inputs)
    full = TokenGraph(cpu_session(bundle.file(spec.gpu))).run(inputs)
    assert largest_gap(half, stored) <= spec.tolerance
    assert 0 < largest_gap(half, full) < largest_gap(stored, full) / 4


@each_graph("tokens")
def test_products_are_float16_and_norms_softmax_and_masks_are_not(bundle, spec):
    model = onnx.shape_inference.infer_shapes(gpu_form(bundle, spec).model, check_type=True, strict_mode=True)
    types = {value.name: value.type.tensor_type.elem_type for value in model.graph.value_info}
    by_operator = defaultdict(set)
    for node in model.graph.node:
        by_operator[node.op_type].add(types.get(node.output[0]))
    assert by_operator["MatMul"] == by_operator["Gelu"] == {TensorProto.FLOAT16}
    pooling = ["ReduceLogSumExp"] if "ReduceLogSumExp" in by_operator else ["Div", "ReduceSum"]
    for operator in ("LayerNormalization", "Softmax", "Sub", *pooling):
        assert by_operator[operator] - {TensorProto.INT64} == {TensorProto.FLOAT}


def test_a_constant_past_float16s_range_stays_float32():
    constants = {"weights": np.eye(2, dtype=np.float32), "mask": np.array([0, -3.4e38], np.float32)}
    nodes = [
        helper.make_node("MatMul", ["x", "weights"], ["scores"]),
        helper.make_node("Add", ["scores", "mask"], ["masked"]),
        helper.make_node("Identity", ["masked"], ["y"]),
    ]
    x, y = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 2])] for name in "xy")
    stored = [numpy_helper.from_array(values, name) for name, values in constants.items()]
    model = to_float16(helper.make_model(helper.make_graph(nodes, "masked", x, y, stored)))
    outputs = in_true_float16(model)({"x": np.ones((1, 2), np.float32)})
    assert outputs["y"].tolist() == [[1, np.float32(-3.4e38)]]


@each_graph("tokens")
def test_buckets_and_their_padding_leave_answers_unchanged(bundle, spec):
    rows = token_rows([1, 2, 15, 16, 17, 32, 33, 64, 65, WINDOW, *[5] * ROWS[-1]])
    # Int8 could turn one rounding's difference in attention into a whole step, so compare in float32.
    session = cpu_session(bundle.file(spec.gpu))
    assert largest_gap(BucketGraph(launching(session)).run(rows), TokenGraph(session).run(rows)) < 1e-4


def test_every_batch_has_a_captured_shape_inside_the_profile():
    bundle = BUNDLES["triage"]
    profile = gpu_form(bundle, bundle.manifest.graphs["encoder"]).profile
    captured = [{name: values.shape for name, values in bucket.filled().items()} for bucket in BUCKETS]
    for shapes in captured:
        for name, shape in shapes.items():
            assert (np.array(profile[name].least) <= shape).all()
            assert (np.array(profile[name].most) >= shape).all()

    def first_ids(inputs):
        assert {name: values.shape for name, values in inputs.items()} in captured
        return {"id": inputs["ids"][inputs["to_grid"][:, 0]]}

    graph = BucketGraph(launching(first_ids))
    batches = [[7] * count for count in range(2 * ROWS[-1] + 2)] + [range(1, WINDOW + 1)]
    for rows in map(token_rows, batches):
        assert [output["id"] for output in graph.run(rows)] == [row["ids"][0] for row in rows]


def test_a_value_that_is_not_a_number_is_an_error():
    graph = BucketGraph(launching(lambda _: {"logits": np.full((1, 2), np.nan)}))
    with pytest.raises(BedsideError, match="not a number"):
        graph.run(token_rows([3]))


def test_the_questions_own_limits_are_inside_the_profiles():
    assert MAX_DESCRIPTORS <= MOST_ROWS
    for length in range(sequence.MAX_CODES + 1):
        tokens = [sequence.Token(code, 1, 0, None) for code in range(length)]
        assert len(sequence.most_salient(tokens, [0] * length)) <= MOST_SEQUENCES


@each_graph("tensors")
def test_a_history_graph_keeps_float32_and_runs_at_both_ends_of_its_profile(bundle, spec):
    form = gpu_form(bundle, spec)
    session = as_session(onnxruntime.InferenceSession(form.model, session_options()))
    inputs, stored = load_references(bundle.file(spec.references))
    assert largest_gap([session(row) for row in inputs], stored) <= spec.tolerance
    for end in ("least", "most"):
        row = {name: np.resize(v, getattr(form.profile[name], end)) for name, v in inputs[-1].items()}
        assert all(np.isfinite(values).all() for values in session(row).values())
