"""Measuring each server in turn, from a fresh start each time."""

import statistics
from collections.abc import Iterable, Mapping
from pathlib import Path

import click

from bedside_runtime.models import Model, choose_bundles
from bench.peers import protocols
from bench.peers.engine import bare_rates, encode
from bench.peers.load import IN_FLIGHT, Load, Measured
from bench.peers.servers import Peer, peer_server
from bench.peers.workshop import Workshop
from bench.serving import Server, bedside_server, models_flags, short_complaints

CALLERS = 32
PER_MESSAGE = 128
"""As many as Bedside's own client packs."""
WARM_UP, ALONE, LOADED, BULK = 256, 400, 3072, 4096
"""How many complaints each measure takes."""
MIN_AGREEMENT = 0.9

type Figures = dict[str, float]


def medians(rounds: Iterable[Figures]) -> Figures:
    rounds = list(rounds)
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


class Contest:
    def __init__(self, data: Path, models: Path | None, folder: Path) -> None:
        self._texts, self._flags = short_complaints(data), models_flags(models)
        self._bundle = choose_bundles(models)["triage"]
        self._workshop = Workshop(folder, self._bundle)
        model = Model(self._bundle)
        departments = model.question.labels["department"]
        self._wire = protocols.OpenInference(self._workshop.protocol(), departments)
        outputs = encode(model, self._texts[: WARM_UP + ALONE])
        self._expected = [departments[int(output["department"].argmax())] for output in outputs]

    def prepare(self) -> None:
        self._workshop.environment("mlserver")
        self._workshop.model()
        self._workshop.model(bert_base=True)

    def bedside(self) -> Figures:
        with bedside_server(*self._flags) as server, protocols.open_channel(server.address) as channel:
            load = Load(server, channel, protocols.Bedside(), self._texts)
            runs = _unary(load) | {"stream": load.stream(LOADED, 1), "bulk": load.stream(BULK, PER_MESSAGE)}
            return _figures(server, runs)

    def peer(self, peer: Peer, brief: bool = False) -> Figures:
        with (
            peer_server(peer, self._workshop.model(), self._workshop, self._wire) as server,
            protocols.open_channel(server.address) as channel,
        ):
            load = Load(server, channel, self._wire, self._texts)
            runs = _unary(load, LOADED // 2 if brief else LOADED)
            # MLServer's streams bypass its batching.
            if peer.name != "MLServer" and not brief:
                runs["stream"] = load.stream(LOADED, 1)
            size = PER_MESSAGE if peer.name == "MLServer" else min(PER_MESSAGE, peer.batch)
            runs["bulk"] = load.calls(BULK // 2 if brief else BULK, IN_FLIGHT // size, size)
            agreement = statistics.mean(map(str.__eq__, load.departments, self._expected, strict=False))
            if agreement < MIN_AGREEMENT:
                raise click.ClickException(f"{peer} agrees with Bedside's encoder on only {agreement:.0%}")
            return _figures(server, runs) | {"agreement": agreement}

    def bert_base(self, peer: Peer) -> float:
        with (
            peer_server(peer, self._workshop.model(bert_base=True), self._workshop, self._wire) as server,
            protocols.open_channel(server.address) as channel,
        ):
            load = Load(server, channel, self._wire, self._texts)
            load.calls(8, 1, 8)
            return load.calls(2 * PER_MESSAGE, 2, PER_MESSAGE).per_second

    def bare(self, peer: Peer) -> Figures:
        return bare_rates(self._bundle, self._workshop.model(), peer.tokens, self._texts[: BULK // 2])


def _unary(load: Load, count: int = LOADED) -> dict[str, Measured]:
    load.calls(WARM_UP, CALLERS)
    return {"alone": load.calls(ALONE, 1), "callers": load.calls(count, CALLERS)}


def _figures(server: Server, runs: Mapping[str, Measured]) -> Figures:
    loaded = {name: run for name, run in runs.items() if name != "alone"}
    return {name: run.per_second for name, run in loaded.items()} | {
        "p50": runs["alone"].p50_ms,
        "p99": runs["callers"].p99_ms,
        "ready": server.seconds_to_ready,
        "megabytes": server.megabytes(),
        "server_busy": min(run.server_busy for run in loaded.values()),
        "generator_busy": max(run.generator_busy for run in loaded.values()),
    }
