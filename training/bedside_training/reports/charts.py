"""The geometry of the report's charts. The template draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

type Point = tuple[float, float]

_TICKS = 5


class Axis(NamedTuple):
    title: str
    ticks: Sequence[float]
    percent: bool

    @classmethod
    def covering(cls, title: str, low: float, high: float, percent: bool = False) -> Self:
        """With round ticks."""
        least = (high - low) / _TICKS or 0.01
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls(title, [step * count for count in range(first, max(last, first + 1) + 1)], percent)

    def place(self, value: float) -> float:
        """From 0 at the first tick to 1 at the last."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def label(self, tick: float) -> str:
        return f"{tick * 100:g}%" if self.percent else f"{tick:g}"


class Line(NamedTuple):
    name: str
    style: Literal["model", "rival", "guide"]
    points: Sequence[Point]


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: list[Line]
    whiskers: list[tuple[float, float, float]] = field(default_factory=list)
    """Each is x, low and high."""
