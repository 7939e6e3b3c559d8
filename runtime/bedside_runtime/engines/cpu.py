"""`--engine cpu`, the default: ONNX Runtime on the caller's thread."""

from pathlib import Path

import onnxruntime

from bedside_runtime.bundle import Bundle, GraphSpec
from bedside_runtime.cores import has_vnni
from bedside_runtime.graphs import LAYOUTS, Graph
from bedside_runtime.tensors import Session

# On a CPU these fused operators take several times as long as their parts.
_SLOW_FUSIONS = ["BiasGeluFusion", "SkipLayerNormFusion"]


class CpuEngine:
    name = "onnxruntime-cpu"

    def load(self, bundle: Bundle, spec: GraphSpec) -> Graph:
        return LAYOUTS[spec.layout](cpu_session(bundle.file(spec.cpu)))


def cpu_session(model: Path | bytes) -> Session:
    session = onnxruntime.InferenceSession(
        model, session_options(), providers=["CPUExecutionProvider"], disabled_optimizers=_SLOW_FUSIONS
    )
    return as_session(session)


def session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # A graph runs on its caller's thread, so the batcher's workers are the only pool for all models.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Shapes change with every batch, and ONNX Runtime would keep a memory plan for each.
    options.enable_mem_pattern = False
    # Without VNNI the fast int8 kernel overflows. This picks an exact one, which cannot use VNNI.
    options.add_session_config_entry("session.x64quantprecision", "0" if has_vnni() else "1")
    # Its messages can quote inputs.
    options.log_severity_level = 4
    return options


def as_session(session: onnxruntime.InferenceSession) -> Session:
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))
