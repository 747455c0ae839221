"""Plates: nodes that stand for one copy for each member of a set."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from numbers import Integral

import numpy as np

from hornbeam.errors import ModelError
from hornbeam.model.limits import MAX_ENTRIES, MAX_PLATE_COPIES
from hornbeam.model.node import BaseNode, Node
from hornbeam.model.variables import Numerals, listed

_INDEXED = re.compile(r"(.*)\[([^\[\]]*)\](@-1|)", re.DOTALL)  # perhaps of the previous step


def expand_plates(nodes: Iterable[BaseNode], /, **plates: int | Iterable[object]) -> list[BaseNode]:
    """The nodes, with one copy of `Name[plate]` for each member of the plate. A plate is a count or its members.

    `Name[a,b]` lies in two plates. A parent's index is that of its child's copy; where the child is outside that
    plate, it gets every copy of the parent, in order.
    """
    members = {plate: _members(plate, value) for plate, value in plates.items()}
    nodes = list(nodes)
    _check(nodes, members)
    expanded = []
    for node in nodes:
        for name, chosen in _copies(node.name, members, {}):
            parents = [copy for parent in node.parents for copy, _ in _copies(parent, members, chosen)]
            expanded.append(replace(node, name=name, parents=parents))  # type: ignore[type-var]
    return expanded


def _members(plate: str, value: object) -> Sequence[str]:
    if isinstance(value, Integral) and not isinstance(value, bool) and 0 <= int(value) <= MAX_PLATE_COPIES:
        return Numerals(int(value))
    if isinstance(value, Iterable) and not isinstance(value, str | set | frozenset):
        return list(map(str, islice(value, MAX_PLATE_COPIES + 1)))
    raise ModelError(f"the plate {plate!r} must be a list, or a count from 0 to {MAX_PLATE_COPIES:,}, not {value!r}")


def _split(name: str) -> tuple[str, list[str], str]:
    found = _INDEXED.fullmatch(name)
    return (found[1], [index.strip() for index in found[2].split(",")], found[3]) if found else (name, [], "")


def _copies(
    name: str, members: Mapping[str, Sequence[str]], chosen: Mapping[str, str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each copy's name and its member of each plate, among those that agree with `chosen`."""
    stem, indices, step = _split(name)
    if not any(index in members for index in indices):
        yield name, {}
        return
    free = [index for index in dict.fromkeys(indices) if index in members and index not in chosen]
    for picked in product(*(members[index] for index in free)):
        both = {**chosen, **dict(zip(free, picked, strict=True))}
        yield f"{stem}[{','.join(both.get(index, index) for index in indices)}]{step}", both


def _check(nodes: list[BaseNode], members: Mapping[str, Sequence[str]]) -> None:
    def count(*names: str) -> int:
        plates = {index for name in names for index in _split(name)[1] if index in members}
        used.update(plates)
        return math.prod(len(members[plate]) for plate in plates)

    used: set[str] = set()
    copies = arcs = entries = 0
    for node in nodes:
        if not isinstance(node, BaseNode):
            raise ModelError(f"a plate is made of Node objects, not of {node!r}")
        table = node.table if isinstance(node, Node) else ()
        size = len(table) * len(node.states) if isinstance(table, Mapping) else np.asarray(table, object).size
        copies, entries = copies + count(node.name), entries + count(node.name) * size
        arcs += sum(count(node.name, parent) for parent in node.parents)
        if copies > MAX_PLATE_COPIES or arcs > 10 * MAX_PLATE_COPIES or entries > MAX_ENTRIES:
            limits = f"{MAX_PLATE_COPIES:,} nodes, {10 * MAX_PLATE_COPIES:,} arcs and {MAX_ENTRIES:,} entries"
            raise ModelError(f"the copies of {node.name!r} take the network past the limit of {limits}", node.name)
    if unused := [plate for plate in members if plate not in used]:
        raise ModelError(f"no node lies in the plate {listed(unused)}; name one as in 'Name[{unused[0]}]'")
