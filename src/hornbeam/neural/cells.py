"""What a hidden node computes. These take NumPy's arrays or JAX's, with a batch on the first axis.

A cell is a layer of tanh units over the node's input and its parents' summed states, and then a blend of those units
with the parents' mean state. The engine owns the layer, so that its backward sweep needs no tanh of its own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class Cell(NamedTuple):
    units: int  # for each number of the state
    blend: Callable[[list[Any], Any], Any]


def _plain(units: list[Any], _mean_parent: Any) -> Any:
    return units[0]


def _gated(units: list[Any], mean_parent: Any) -> Any:
    """A gate chooses between a new value and the parents' mean. Their sum would grow with the number of paths."""
    new, gate = units
    return new + 0.5 * (1 + gate) * (mean_parent - new)


def split(values: Any, size: int) -> list[Any]:
    return [values[:, start : start + size] for start in range(0, values.shape[1], size)]


CELLS = {"plain": Cell(1, _plain), "gated": Cell(2, _gated)}
