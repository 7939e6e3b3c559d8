"""The peers' environments and models, made once and kept in a folder outside the repository."""

import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import click

from bedside_runtime.bundle import Bundle

REQUIREMENTS = {
    "triton": ["nvidia-pytriton==0.7.0"],
    "mlserver": [
        "mlserver==1.7.1",
        "uvloop==0.21.0",  # Its workers do not start on a newer one.
        # Without these two pins pip finds no set of versions that agree.
        "opentelemetry-instrumentation-fastapi==0.56b0",
        "opentelemetry-instrumentation-grpc==0.56b0",
    ],
}
SAME_AS_BEDSIDE = ("onnxruntime", "tokenizers")
PYTHON = "3.11"
"""The peers' own, since neither runs on Bedside's."""
_WRITE_PROTOCOL = """
import sys
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from tritonclient.grpc import model_config_pb2, service_pb2
files = FileDescriptorSet()
for module in model_config_pb2, service_pb2:
    module.DESCRIPTOR.CopyToProto(files.file.add())
sys.stdout.buffer.write(files.SerializeToString())
"""


class Workshop:
    def __init__(self, folder: Path, bundle: Bundle) -> None:
        self._folder, self._bundle = folder.resolve(), bundle

    def environment(self, peer: str) -> Path:
        home = self._folder / peer
        wanted = [*REQUIREMENTS[peer], *(f"{name}=={version(name)}" for name in SAME_AS_BEDSIDE)]
        stamp = home / "installed"
        if not stamp.exists() or stamp.read_text().split() != wanted:
            click.echo(f"Installing {peer} in {home}", err=True)
            subprocess.run([f"python{PYTHON}", "-m", "venv", home], check=True)
            subprocess.run([home / "bin/pip", "install", "--quiet", *wanted], check=True)
            stamp.write_text("\n".join(wanted))
        return home

    def protocol(self) -> bytes:
        """The Open Inference Protocol, which both peers speak, as a set of protobuf descriptors."""
        return subprocess.check_output([self.environment("triton") / "bin/python", "-c", _WRITE_PROTOCOL])

    def model(self, bert_base: bool = False) -> Path:
        folder = self._folder / ("bert-base" if bert_base else self._bundle.digest[:12])
        if not (model := folder / "model.onnx").exists():
            click.echo(f"Exporting {model}", err=True)
            folder.mkdir(parents=True, exist_ok=True)
            # In a process of its own, so that the load generator carries no torch.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(_export, self._bundle.folder, bert_base, folder / "partial.onnx").result()
            (folder / "partial.onnx").replace(model)
        return model


def _export(bundle: Path, bert_base: bool, out: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from bench.peers import stock

    export: Callable[[Bundle, Path], None] = stock.export_bert_base if bert_base else stock.export_int8
    export(Bundle.open(bundle), out)
