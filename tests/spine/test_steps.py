"""Merging many requests' runs, and keeping them apart."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside import BedsideError
from bedside_runtime.bundle import STARTERS, Bundle
from bedside_runtime.cores import has_vnni, usable_cores
from bedside_runtime.graphs import TensorGraph
from bedside_runtime.models import Model
from bedside_runtime.references import largest_gap
from bedside_runtime.steps import run, run_together
from bedside_runtime.tokens import WINDOW


class CountingGraph(TensorGraph):
    def __init__(self):
        super().__init__(lambda row: {"y": np.where(row["x"] < 0, np.nan, row["x"] * 2)})
        self.batches = []

    def run(self, rows):
        self.batches.append(len(rows))
        return super().run(rows)


def doubling(graph, values, times=1):
    for _ in range(times):
        values = [row["y"].item() for row in (yield from run(graph, [{"x": np.array(v)} for v in values]))]
    return values


def test_requests_share_runs_and_get_their_own_rows():
    graph, other = CountingGraph(), CountingGraph()
    tasks = [
        doubling(graph, [1, 2], times=2),
        doubling(other, [5]),
        doubling(graph, []),
        doubling(graph, [3]),
    ]
    assert run_together(tasks) == [[4, 8], [10], [], [6]]
    assert (graph.batches, other.batches) == ([3, 2], [1])


def test_nan_is_an_error_for_its_request_alone():
    graph = CountingGraph()
    before, failed, after = run_together([doubling(graph, [1]), doubling(graph, [-1]), doubling(graph, [2])])
    assert (before, after) == ([2], [4])
    assert isinstance(failed, BedsideError)
    assert failed.reason == "ENGINE_FAILED"


@pytest.fixture(scope="module")
def encoder():
    return Model(Bundle.open(STARTERS / "triage")).graphs["encoder"]


@given(st.lists(st.integers(1, 20) | st.integers(1, WINDOW), min_size=2, max_size=12), st.integers(0, 99))
def test_int8_outputs_never_depend_on_neighbours(encoder, lengths, seed):
    generator = np.random.default_rng(seed)
    rows = [{"ids": generator.integers(10_000, size=length)} for length in lengths]
    assert largest_gap(encoder.run(rows), [encoder.run([row])[0] for row in rows]) == 0


def test_a_container_quota_limits_the_threads(tmp_path):
    quota = tmp_path / "cpu.max"
    quota.write_text("50000 100000\n")
    assert usable_cores(quota) == 1
    quota.write_text("max 100000\n")
    assert usable_cores(quota) == usable_cores(tmp_path / "absent")


def test_the_fast_int8_kernel_needs_vnni(tmp_path):
    cpu = tmp_path / "cpuinfo"
    assert not has_vnni(cpu)
    cpu.write_text("processor : 0\nflags : avx2 avx512f avx512bw\n")
    assert not has_vnni(cpu)
    cpu.write_text("processor : 0\nflags : avx2 avx_vnni\n")
    assert has_vnni(cpu)


def test_both_int8_kernels_give_the_same_outputs(encoder, monkeypatch):
    monkeypatch.setattr("bedside_runtime.engines.cpu.has_vnni", lambda: False)
    exact = Model(Bundle.open(STARTERS / "triage")).graphs["encoder"]
    rows = [{"ids": np.random.default_rng(length).integers(10_000, size=length)} for length in (1, 9, 128)]
    assert largest_gap(encoder.run(rows), exact.run(rows)) == 0
