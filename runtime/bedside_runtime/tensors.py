"""What goes into a graph and comes out of it, on any engine."""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

type Tensors = Mapping[str, NDArray[Any]]
type Session = Callable[[Tensors], Tensors]
"""Named inputs to named outputs. Several threads may call it at once."""
