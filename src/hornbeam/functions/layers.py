"""The layers of a directed acyclic graph."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from hornbeam.model.tables import cycle_error

Key = TypeVar("Key")


def layers_of(parents: Mapping[Key, Iterable[Key]]) -> list[list[Key]]:
    """Sources are in layer 0, and any other node is one above its highest parent. Each layer keeps the given order."""
    sorter, places = TopologicalSorter(parents), {node: place for place, node in enumerate(parents)}
    try:
        sorter.prepare()
    except CycleError as error:
        raise cycle_error(list(map(str, error.args[1]))) from None
    layers = []
    while layer := sorted(sorter.get_ready(), key=places.__getitem__):
        layers.append(layer)
        sorter.done(*layer)
    return layers
