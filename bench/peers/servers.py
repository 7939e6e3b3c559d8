"""Starting each peer on the server's core: loopback only, with no metrics, tracing, access log or cache."""

import json
import os
import shutil
import socket
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click
import grpc

from bench.peers.protocols import MODEL, OpenInference
from bench.peers.served.classifier import COLUMNS
from bench.peers.workshop import PYTHON, Workshop
from bench.serving import Server, on_server_core

START_SECONDS = 120
_ROOT = Path(__file__).parents[2]
_TRITON_CONFIG = """
backend: "python"
max_batch_size: {batch}
input {{ name: "text" data_type: TYPE_STRING dims: 1 }}
output {{ name: "labels" data_type: TYPE_FP32 dims: {columns} }}
dynamic_batching {{ max_queue_delay_microseconds: {delay} }}
instance_group {{ kind: KIND_CPU count: {instances} }}
"""

type Launch = tuple[list[object], dict[str, str]]
"""A command, and what it adds to the environment."""


class Peer(NamedTuple):
    name: str
    batch: int
    """The most texts in a batch. For MLServer, 0 turns batching off."""
    delay_ms: float = 0
    instances: int = 1
    """For MLServer, its worker processes; with 0 the model runs in the server's own."""
    tokens: int = 128
    """The most padded tokens in one run of the model."""

    def __str__(self) -> str:
        return (
            f"{self.name} (batch {self.batch}, {self.delay_ms:g} ms, {self.instances}×, {self.tokens} tokens)"
        )


@contextmanager
def peer_server(peer: Peer, model: Path, workshop: Workshop, protocol: OpenInference) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        port = _free_port()
        launch = {"Triton": _triton, "PyTriton": _pytriton, "MLServer": _mlserver}[peer.name]
        command, added = launch(peer, workshop, Path(folder), port)
        environment = os.environ | {
            "PYTHONPATH": str(_ROOT),
            # Triton's Python backend links the interpreter's shared library.
            "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
            "ORT_DISABLE_TELEMETRY": "1",
            "OTEL_SDK_DISABLED": "true",
            "PEER_MODEL": str(model),
            "PEER_TOKENS": str(peer.tokens),
            **added,
        }
        address, started = f"127.0.0.1:{port}", time.perf_counter()
        with on_server_core(
            command, env=environment, cwd=folder, stdout=log, stderr=subprocess.STDOUT
        ) as process:
            while not protocol.is_ready(address):
                if process.poll() is not None or time.perf_counter() > started + START_SECONDS:
                    log.seek(0)
                    raise click.ClickException(f"{peer.name} did not start:\n{log.read()[-3000:]}")
                time.sleep(0.02)
            try:
                yield Server(address, process, time.perf_counter() - started)
            except grpc.RpcError as error:
                log.seek(0)
                raise click.ClickException(f"{peer} failed: {error}\n{log.read()[-3000:]}") from None


def _triton(peer: Peer, workshop: Workshop, folder: Path, port: int) -> Launch:
    """The server from PyTriton's wheel with the model in its Python backend, and so without PyTriton's proxy."""
    environment = workshop.environment("triton")
    home, model = environment / f"lib/python{PYTHON}/site-packages/pytriton/tritonserver", folder / MODEL
    (model / "1").mkdir(parents=True)
    shutil.copyfile(Path(__file__).with_name("served") / "triton_model.py", model / "1/model.py")
    (model / "1/bench").symlink_to(_ROOT / "bench")
    stubs = home / "python_backend_stubs" / PYTHON
    shutil.copytree(stubs, home / "backends/python", dirs_exist_ok=True)
    (model / "config.pbtxt").write_text(
        _TRITON_CONFIG.format(**peer._asdict(), columns=COLUMNS, delay=int(peer.delay_ms * 1000))
    )
    command = [
        home / "bin/tritonserver",
        "--model-repository",
        folder,
        "--backend-directory",
        home / "backends",
    ]
    command += [
        "--grpc-address=127.0.0.1",
        f"--grpc-port={port}",
        "--allow-http=0",
        "--allow-metrics=0",
        "--log-info=0",
    ]
    # With a pool smaller than the requests in flight, a stream often crashes the server.
    command += ["--grpc-infer-allocation-pool-size=1024"]
    # The backend takes its packages from the first Python on the path.
    return [*command], {"PATH": f"{environment / 'bin'}:{os.environ['PATH']}"}


def _pytriton(peer: Peer, workshop: Workshop, folder: Path, port: int) -> Launch:
    command = [workshop.environment("triton") / "bin/python", "-m", "bench.peers.served.pytriton_server"]
    settings = [port, peer.batch, int(peer.delay_ms * 1000), peer.instances]
    return [*command, *settings], {"PYTRITON_HOME": str(folder)}


def _mlserver(peer: Peer, workshop: Workshop, folder: Path, port: int) -> Launch:
    server = {"host": "127.0.0.1", "grpc_port": port, "http_port": _free_port(), "metrics_endpoint": None}
    model = {"name": MODEL, "implementation": "bench.peers.served.mlserver_model.Runtime"}
    batching = {"max_batch_size": peer.batch, "max_batch_time": peer.delay_ms / 1000}
    (folder / "settings.json").write_text(
        json.dumps(server | {"debug": False, "parallel_workers": peer.instances})
    )
    (folder / "model-settings.json").write_text(json.dumps(model | batching))
    return [workshop.environment("mlserver") / "bin/mlserver", "start", folder], {}


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
