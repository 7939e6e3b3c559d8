"""Linear and boosted-tree models of several independent outcomes, over one row of features a case.

Each exports as a graph from {"features": [rows, features]} to {"logits": [rows, outcomes]}.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from scipy.sparse import csr_array
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from bedside_export.tensors import OPSET, add_onnx_graph
from bedside_export.writer import BundleWriter
from bedside_runtime.graphs import Graph
from bedside_runtime.tensors import Tensors
from bedside_training.evaluation.predictions import Floats

type Matrix = NDArray[np.float32]

_OPSETS = {"": OPSET, "ai.onnx.ml": 3}

TREE_SETTINGS = {
    "max_iter": 150,
    "learning_rate": 0.04,
    "max_leaf_nodes": 8,
    "min_samples_leaf": 40,
    "max_features": 0.3,
    "l2_regularization": 10.0,
    "early_stopping": False,  # scikit-learn's would split one patient's cases.
}


def base_logits(observed: NDArray[np.bool_], weight: Floats) -> Floats:
    """Each outcome's rate, kept finite by half a case on either side."""
    cases, others = ((weight * side).sum(0) + 0.5 for side in (observed, ~observed))
    logits: Floats = np.log(cases / others)
    return logits


def indicator_matrix(rows: Sequence[Collection[int]], width: int) -> csr_array:
    """Ones in each row's columns, which must be distinct."""
    columns = np.array([column for row in rows for column in row], int)
    return csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])), (len(rows), width))


class Table(NamedTuple):
    features: Matrix
    """[cases, features], with no NaN: mark a missing value in a column of its own."""
    observed: NDArray[np.bool_]
    """[cases, outcomes]"""
    weight: Floats
    """[cases, outcomes]; zero where a case says nothing of an outcome."""

    def base_logits(self) -> Floats:
        return base_logits(self.observed, self.weight)

    def learnable(self) -> list[tuple[int, NDArray[np.bool_]]]:
        """The outcomes seen both ways, with the rows that count for each. Others keep their base rate."""
        counted = enumerate(self.weight.T > 0)
        return [(k, rows) for k, rows in counted if len(np.unique(self.observed[rows, k])) == 2]


@dataclass(frozen=True)
class Linear:
    weights: Matrix
    """[features, outcomes]"""
    bias: Matrix

    @classmethod
    def base_rate(cls, table: Table) -> Self:
        shape = (table.features.shape[1], table.observed.shape[1])
        return cls(np.zeros(shape, np.float32), table.base_logits().astype(np.float32))

    @classmethod
    def fit(cls, table: Table, penalty: float = 10.0) -> Self:
        """Ridge logistic regression. Features are not rescaled, so give them like ranges."""
        model, features = cls.base_rate(table), csr_array(table.features, dtype=float)
        for k, rows in table.learnable():
            fitted = LogisticRegression(alpha=penalty, max_iter=1000)
            fitted.fit(features[rows], table.observed[rows, k], table.weight[rows, k])
            model.weights[:, k], model.bias[k] = fitted.coef_[0], fitted.intercept_[0]
        return model

    def logits(self, features: Matrix) -> Matrix:
        return np.asarray(features @ self.weights + self.bias)

    def export(self, writer: BundleWriter, name: str) -> Graph:
        node = helper.make_node("Gemm", ["features", "weights", "bias"], ["logits"])
        stored = [
            numpy_helper.from_array(self.weights, "weights"),
            numpy_helper.from_array(self.bias, "bias"),
        ]
        model = _model([node], len(self.weights), len(self.bias), stored)
        return add_onnx_graph(writer, name, model, *_references(self, len(self.weights)))


@dataclass(frozen=True)
class Trees:
    boosters: dict[int, HistGradientBoostingClassifier]
    """By outcome."""
    base: Floats
    width: int
    columns: NDArray[np.intp]
    """The features that the boosters read. The rest are too seldom set to fill a leaf, and only cost time."""

    @classmethod
    def fit(cls, table: Table, seed: int = 0, **settings: Any) -> Self:
        """`settings` are those of scikit-learn's HistGradientBoostingClassifier."""
        settings, boosters = TREE_SETTINGS | settings, {}
        columns = np.flatnonzero(np.count_nonzero(table.features, axis=0) >= settings["min_samples_leaf"])
        features = table.features[:, columns]
        for k, rows in table.learnable() if len(columns) else ():
            booster = HistGradientBoostingClassifier(random_state=seed, **settings)
            weight = table.weight[rows, k]
            # Binning by weighted quantiles is many times slower.
            boosters[k] = booster.fit(
                features[rows], table.observed[rows, k], None if (weight == 1).all() else weight
            )
        return cls(boosters, table.base_logits(), table.features.shape[1], columns)

    def logits(self, features: Matrix) -> Matrix:
        logits = np.tile(self.base.astype(np.float32), (len(features), 1))
        for k, booster in self.boosters.items() if len(features) else ():
            logits[:, k] = booster.decision_function(features[:, self.columns])
        return logits

    def export(self, writer: BundleWriter, name: str) -> Graph:
        """As ONNX-ML, which has no GPU form."""
        if not self.boosters:
            constant = Linear(
                np.zeros((self.width, len(self.base)), np.float32), self.base.astype(np.float32)
            )
            return constant.export(writer, name)
        base = self.base.astype(np.float32)
        for k, booster in self.boosters.items():
            base[k] = booster._baseline_prediction.item()
        # Added apart, since ONNX Runtime leaves the base value out for an outcome with no tree.
        nodes = [self._ensemble(), helper.make_node("Add", ["sums", "base"], ["logits"])]
        model = _model(nodes, self.width, len(base), [numpy_helper.from_array(base, "base")])
        return add_onnx_graph(writer, name, model, *_references(self, self.width), cpu_only=True)

    def _ensemble(self) -> onnx.NodeProto:
        # scikit-learn shows these trees only privately. The export's check holds us to its predictions.
        grown = [(k, tree.nodes) for k, booster in self.boosters.items() for [tree] in booster._predictors]
        sizes = [len(nodes) for _, nodes in grown]
        nodes = np.concatenate([nodes for _, nodes in grown])
        trees, outcomes = np.repeat(range(len(grown)), sizes), np.repeat([k for k, _ in grown], sizes)
        ids, leaf = np.concatenate([np.arange(size) for size in sizes]), nodes["is_leaf"] > 0
        # Rounded down, a threshold parts 32-bit features exactly as it did in 64 bits.
        nearest = nodes["num_threshold"].astype(np.float32)
        thresholds = np.where(nearest > nodes["num_threshold"], np.nextafter(nearest, -np.inf), nearest)
        return helper.make_node(
            "TreeEnsembleRegressor",
            ["features"],
            ["sums"],
            domain="ai.onnx.ml",
            n_targets=len(self.base),
            nodes_treeids=trees.tolist(),
            nodes_nodeids=ids.tolist(),
            nodes_modes=np.where(leaf, "LEAF", "BRANCH_LEQ").tolist(),
            nodes_featureids=self.columns[nodes["feature_idx"]].tolist(),
            nodes_values=thresholds.tolist(),
            nodes_truenodeids=nodes["left"].tolist(),
            nodes_falsenodeids=nodes["right"].tolist(),
            target_treeids=trees[leaf].tolist(),
            target_nodeids=ids[leaf].tolist(),
            target_ids=outcomes[leaf].tolist(),
            target_weights=nodes["value"][leaf].tolist(),
        )


def _model(
    nodes: Sequence[onnx.NodeProto], width: int, outcomes: int, stored: Sequence[onnx.TensorProto]
) -> onnx.ModelProto:
    features, logits = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["rows", size])
        for name, size in (("features", width), ("logits", outcomes))
    )
    opsets = [helper.make_opsetid(domain, _OPSETS[domain]) for domain in sorted({n.domain for n in nodes})]
    graph = helper.make_graph(nodes, "tabular", [features], [logits], stored)
    return helper.make_model_gen_version(graph, opset_imports=opsets)


def _references(model: Linear | Trees, width: int) -> tuple[list[Tensors], list[Tensors]]:
    """Generated rows, from empty to full, and the fitted model's logits for them."""
    generator = np.random.default_rng(0)
    rows = [
        (generator.integers(-4, 9, (count, width)) / 4 * (generator.random((count, width)) < filled))
        for count, filled in ((1, 0), (2, 0.05), (8, 0.3), (4, 1))
    ]
    inputs = [row.astype(np.float32) for row in rows]
    return [{"features": row} for row in inputs], [{"logits": model.logits(row)} for row in inputs]
