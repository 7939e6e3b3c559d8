"""What the benchmarks of the trained models share."""

import runpy
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

FOLDS = 5
SCRIPT = "baselines.py"
"""It lies beside the data folder, and defines the benchmarks and their reference models."""

data_argument = click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))


def load_script(data: Path) -> dict[str, Any]:
    """The script's functions, by name."""
    return runpy.run_path(str(data.parent / SCRIPT))


def script_model(counts: Any, outcomes: NDArray[np.bool_]) -> LogisticRegression:
    """The script's reference model of one outcome."""
    return LogisticRegression(alpha=10, max_iter=1000).fit(counts, outcomes)


def held_out_patients(patients: int, repeats: int) -> Iterator[NDArray[np.bool_]]:
    """For each fold of each repeat, which patients it holds out."""
    for repeat in range(repeats):
        places = np.random.default_rng(repeat).permutation(patients) % FOLDS
        yield from (places == fold for fold in range(FOLDS))


def milliseconds(
    call: Callable[[], object], repeats: int, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Of each call in turn."""
    return [1000 * seconds for seconds in timeit.repeat(call, timer=clock, number=1, repeat=repeats)]
