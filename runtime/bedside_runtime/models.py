"""Bundles loaded on an engine and ready to answer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bedside import v1
from bedside.errors import BedsideError, NotReady
from bedside_runtime import questions
from bedside_runtime.bundle import MODEL_CARD, STARTERS, Bundle, GraphSpec, damaged, find_bundles
from bedside_runtime.engines import Engine
from bedside_runtime.engines.cpu import CpuEngine
from bedside_runtime.graphs import Graph
from bedside_runtime.references import largest_gap, load_references
from bedside_runtime.steps import Steps


class Model:
    def __init__(self, bundle: Bundle, engine: Engine | None = None) -> None:
        manifest = bundle.manifest
        if manifest.question not in questions.NAMES:
            raise damaged(bundle.folder, "it answers a question that this Bedside does not know")
        if engine is None or not any(spec.gpu for spec in manifest.graphs.values()):
            engine = CpuEngine()
        try:
            self.graphs = {name: _load_graph(bundle, spec, engine) for name, spec in manifest.graphs.items()}
            self.question = questions.question_class(manifest.question)(bundle, self.graphs)
        except BedsideError:
            raise
        except Exception as error:
            raise damaged(bundle.folder, f"it does not load ({type(error).__name__})") from error
        self.bundle = bundle
        self.description = v1.Model(
            question=manifest.question,
            model=v1.ModelRef(name=manifest.name, digest=bundle.digest, synthetic=manifest.synthetic),
            engine=engine.name,
            labels=[v1.LabelSet(name=name, ids=ids) for name, ids in self.question.labels.items()],
            card=bundle.file(MODEL_CARD).read_text(encoding="utf-8"),
            cpu_only_graphs=[name for name, spec in manifest.graphs.items() if spec.gpu is None],
        )

    def answer(self, request: Any) -> Steps[Any]:
        response = yield from self.question.answer(request)
        response.model.CopyFrom(self.description.model)
        response.input_report.SetInParent()
        return response


type Models = Mapping[str, Model]
"""By question."""


def _load_graph(bundle: Bundle, spec: GraphSpec, engine: Engine) -> Graph:
    engine = engine if spec.gpu else CpuEngine()
    inputs, outputs = load_references(bundle.file(spec.references))
    try:
        graph = engine.load(bundle, spec)
        gap = largest_gap(graph.run(inputs), outputs)
    except NotReady:
        raise
    except BedsideError as error:
        raise NotReady(f"{bundle.folder}: on {engine.name}, {error}", reason=error.reason) from None
    if gap > spec.tolerance:
        raise NotReady(
            f"{bundle.folder}: on {engine.name} the model is {gap:.3g} from its reference outputs, past its "
            f"tolerance of {spec.tolerance:.3g}; use another engine or machine",
            reason="REFERENCE_MISMATCH",
        )
    return graph


def choose_bundles(folder: Path | None = None, demo: bool = False) -> dict[str, Bundle]:
    """The bundles in `folder`, and starters for the other questions.

    A starter fitted to synthetic patients is chosen only with `demo`, and then over a real one.
    """
    starters = sorted(find_bundles(STARTERS), key=lambda bundle: bundle.manifest.synthetic)
    chosen = {b.manifest.question: b for b in starters if demo or not b.manifest.synthetic}
    given: dict[str, Bundle] = {}
    for bundle in find_bundles(folder) if folder else ():
        question = bundle.manifest.question
        if bundle.manifest.synthetic and not demo:
            raise NotReady(f"{bundle.folder}: fitted to synthetic patients; it loads only with --demo")
        if given.setdefault(question, bundle) is not bundle:
            raise NotReady(f"{folder}: more than one bundle answers {question}; keep one here")
    return chosen | given


def load_models(folder: Path | None = None, demo: bool = False, engine: Engine | None = None) -> Models:
    return {question: Model(bundle, engine) for question, bundle in choose_bundles(folder, demo).items()}
