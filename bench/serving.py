"""Triage through a real server on one core, with the load on another: `make bench [DATA=folder]`.

The other speed benchmarks start their servers and take their times with this module.
"""

import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import Any, NamedTuple

import click
import psutil

from bedside import Client, triage_request
from bedside.cli.options import EXISTING_PATH, models_option
from bedside.requests import Request
from bedside.tables import open_table

MANUAL = Path(__file__).parents[1] / "docs/benchmarks.md"
WORDINGS = Path(__file__).parents[1] / "training/bedside_training/starters/triage/wordings"
REAL_COMPLAINTS = {"zh-iflytek-triage": "diseaseName", "en-ktas-emergency": "Chief_complain"}
SHORT_BYTES = 90
"""30 Chinese characters, or about 15 English words."""
RUNS = 3
STOP_SECONDS = 10
BEDSIDE = [sys.executable, "-m", "bedside"]
LOAD_CORE, SERVER_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


class Server(NamedTuple):
    address: str
    process: psutil.Process
    seconds_to_ready: float
    key: str = ""
    url: str = ""

    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def megabytes(self) -> float:
        return sum(process.memory_info().rss for process in self.processes()) / 1e6

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())


def real_texts(data: Path, name: str, column: str) -> list[str]:
    table = open_table(data / "text" / name / "data.csv.gz", ["text"], renamed={"text": column})
    return [row.cells["text"] for row in table.rows()]


def short_complaints(data: Path | None) -> list[str]:
    """Distinct, in a fixed random order. Real ones from `data`, or else the model-written ones."""
    if data:
        texts = [text for source in REAL_COMPLAINTS.items() for text in real_texts(data, *source)]
    else:
        texts = [
            line for path in WORDINGS.iterdir() for line in path.read_text(encoding="utf-8").splitlines()
        ]
    short = sorted({text for text in texts if text and text[0] != "#" and len(text.encode()) <= SHORT_BYTES})
    return random.Random(0).sample(short, len(short))


def take_load_core() -> None:
    os.sched_setaffinity(0, {LOAD_CORE})
    for name in [name for name in os.environ if name.startswith("BEDSIDE_")]:
        del os.environ[name]  # A real server's settings would put these rows in its trail.


@contextmanager
def on_cores(*cores: int) -> Iterator[None]:
    """For this thread, and the threads and processes that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def on_server_core(command: Sequence[object], **options: Any) -> Iterator[psutil.Popen]:
    with psutil.Popen(["taskset", "-c", str(SERVER_CORE), *map(str, command)], **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                children = process.children(recursive=True)
                process.send_signal(signal.SIGINT)
                psutil.wait_procs([process], STOP_SECONDS)
                for straggler in (process, *children):
                    with suppress(psutil.NoSuchProcess):
                        straggler.kill()


@contextmanager
def bedside_server(*flags: str) -> Iterator[Server]:
    """With the starters, an API key and the audit trail."""
    with tempfile.TemporaryDirectory() as folder:
        create = [*BEDSIDE, "keys", "create", "bench", "--data-dir", folder]
        key = subprocess.check_output(create, text=True, stderr=subprocess.DEVNULL).strip()
        serve = [*BEDSIDE, "serve", "--listen", "127.0.0.1:0", "--data-dir", folder, "--require-keys"]
        started = time.perf_counter()
        with on_server_core([*serve, "--log-level", "error", *flags], stdout=PIPE, text=True) as process:
            lines = [process.stdout.readline() for _ in range(1 + ("--http" in flags))]
            if not all(lines):
                raise click.ClickException("the server did not start")
            address, *url = (line.split()[-1] for line in lines)
            yield Server(address, process, time.perf_counter() - started, key, *url)


def models_flags(models: Path | None) -> list[str]:
    return ["--models", str(models)] if models else []


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_ms[T](ask: Callable[[T], object], requests: Iterable[T]) -> float:
    return 1000 * statistics.median(seconds_of(partial(ask, request)) for request in requests)


def streamed_per_second(client: Client, requests: Sequence[Request]) -> float:
    started = time.perf_counter()
    if failed := sum(result.HasField("error") for result in client.stream(requests)):
        raise click.ClickException(f"{failed} requests failed")
    return len(requests) / (time.perf_counter() - started)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def publish(name: str, table: str) -> None:
    """Print a table, and put it between its marks in the manual."""
    click.echo(f"{table}\n")
    start, end = f"<!-- {name} -->\n", f"\n<!-- end of {name} -->"
    before, _, rest = MANUAL.read_text(encoding="utf-8").partition(start)
    MANUAL.write_text(before + start + table + rest[rest.index(end) :], encoding="utf-8")


@click.command()
@click.option("--data", type=EXISTING_PATH, help="The public data sets, for real complaints.")
@models_option
def main(data: Path | None, models: Path | None) -> None:
    requests = [triage_request(text) for text in short_complaints(data)]
    take_load_core()
    runs = []
    for _ in range(RUNS):
        with (
            bedside_server(*models_flags(models)) as server,
            Client(server.address, api_key=server.key) as client,
        ):
            unary = median_ms(client.ask, requests[:500])
            streamed = streamed_per_second(client, requests[500:6500])
            runs.append((streamed, unary, server.seconds_to_ready, server.megabytes()))
    streamed, unary, ready, resident = map(statistics.median, zip(*runs, strict=True))
    print(f"Medians of {RUNS} runs on {'real' if data else 'model-written'} complaints, server on one core")
    print(f"stream      {streamed:8,.0f} complaints/s")
    print(f"unary p50   {unary:8.2f} ms")
    print(f"ready       {ready:8.2f} s")
    print(f"resident    {resident:8.0f} MB")


if __name__ == "__main__":
    main()
