"""The tables and the plot of docs/benchmarks.md."""

import statistics
from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from bench.peers.contest import CALLERS, PER_MESSAGE, Figures, medians
from bench.serving import markdown_table

BEDSIDE = "Bedside"


class Column(NamedTuple):
    title: str
    style: str
    lower_is_better: bool = False


SPEEDS = {
    "bulk": Column(f"{PER_MESSAGE} a message, /s", ",.0f"),
    "stream": Column("stream of single messages, /s", ",.0f"),
    "callers": Column(f"{CALLERS} callers, /s", ",.0f"),
    "p50": Column("p50 alone, ms", ".2f", True),
    "p99": Column(f"p99 of {CALLERS} callers, ms", ".0f", True),
}
COSTS = {"ready": Column("ready, s", ".1f"), "megabytes": Column("resident, MB", ".0f")}
CHECKS = {
    "server_busy": Column("server's core busy, at least", ".0%"),
    "generator_busy": Column("generator's core busy, at most", ".0%"),
    "agreement": Column("same first department as Bedside's encoder", ".1%"),
}
_TARGETS = {"bulk": 2, "stream": 2, "callers": 1.5, "p50": 0.5, "p99": 0.5}
_ENGINE_SHARE, _OVER_BERT = 0.8, 30

type Rounds = Mapping[str, Sequence[Figures]]
"""By server."""


def table(rounds: Rounds, columns: Mapping[str, Column]) -> str:
    def cells(figures: Figures) -> list[str]:
        return [format(figures[key], each.style) if key in figures else "" for key, each in columns.items()]

    rows = ([name, *cells(medians(each))] for name, each in rounds.items())
    return markdown_table(["server", *(column.title for column in columns.values())], rows)


def ratios(rounds: Rounds, bare: Sequence[Figures], bert_per_second: float) -> str:
    peers = {name: medians(each) for name, each in rounds.items()}
    ours, rows = peers.pop(BEDSIDE), []

    def add(
        measure: str, rival: str, theirs: list[float], key: str, target: float, lower: bool = False
    ) -> None:
        ratio = ours[key] / statistics.median(theirs)
        each = [figures[key] / other for figures, other in zip(rounds[BEDSIDE], cycle(theirs), strict=False)]
        verdict = "met" if (ratio <= target if lower else ratio >= target) else "missed"
        aim = f"{'≤' if lower else '≥'} {target:g}×"
        rows.append(
            [measure, rival, f"**{ratio:.2f}×**", f"{min(each):.2f} to {max(each):.2f}", aim, verdict]
        )

    for key, column in SPEEDS.items():
        reached = {name: figures[key] for name, figures in peers.items() if key in figures}
        best = (min if column.lower_is_better else max)(reached, key=reached.__getitem__)
        add(
            column.title,
            best,
            [each[key] for each in rounds[best]],
            key,
            _TARGETS[key],
            column.lower_is_better,
        )
    bulk = SPEEDS["bulk"].title
    add(bulk, "Bedside's bare engine", [each["engine"] for each in bare], "bulk", _ENGINE_SHARE)
    add(
        bulk,
        f"BERT-base in fp32 behind Triton, {bert_per_second:.0f}/s",
        [bert_per_second],
        "bulk",
        _OVER_BERT,
    )
    return markdown_table(["measure", "against", "Bedside's ratio", "by round", "target", ""], rows)


def profile(rounds: Rounds, bare: Sequence[Figures]) -> str:
    ours, rates = medians(rounds[BEDSIDE]), medians(bare)
    steps = {
        "the peers' model code with no server": rates["stock"],
        "Bedside's bare engine: tokenising and the graph": rates["engine"],
        "with red flags, age, n-grams, calibration and named labels": rates["question"],
        "with identity, audit and a gRPC stream": ours["bulk"],
        f"as single calls from {CALLERS} callers instead": ours["callers"],
    }
    return markdown_table(
        ["work", "µs a complaint"], ([k, f"{1e6 / rate:,.0f}"] for k, rate in steps.items())
    )


def plot(rounds: Rounds, out: Path) -> None:
    pyplot: Any = import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, panels = pyplot.subplots(1, len(SPEEDS), figsize=(12, 2.3), sharey=True, layout="constrained")
    colours = ["#0b6e99" if name == BEDSIDE else "#a9b1b8" for name in rounds]
    for panel, (key, column) in zip(panels, SPEEDS.items(), strict=True):
        values = [medians(each).get(key, 0) for each in rounds.values()]
        bars = panel.barh(list(rounds), values, color=colours)
        panel.bar_label(bars, [format(value, column.style) if value else "" for value in values], padding=3)
        panel.set(xticks=[], xlim=(0, 1.3 * max(values)))
        panel.set_title(
            f"{column.title}\n{'lower' if column.lower_is_better else 'higher'} is better", size=9
        )
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(out, metadata={"Date": None, "Creator": None})
