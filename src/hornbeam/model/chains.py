"""A gate as a chain: a running value that takes in one parent at a time. Its size is linear in the parents."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.errors import ModelError
from hornbeam.model.limits import MAX_IMPLIED_ENTRIES
from hornbeam.model.tables import ROW_SUM_TOLERANCE, Family
from hornbeam.model.variables import Variables

_SMALL_TABLE = 1024  # up to this many entries, the full table is the faster form


class GateChain(NamedTuple):
    """`links[p][before, s, after]` is the probability of a step of the running value, given state s of parent p.

    The value begins as a draw from `start`, and the last link's result is the gate's state.
    """

    parents: Sequence[int]
    start: Floats
    links: Sequence[Floats]
    noisy: bool

    @property
    def entries(self) -> int:
        """Of the full table."""
        return math.prod(link.shape[1] for link in self.links) * int(self.links[-1].shape[2])

    def as_table(self, name: str) -> Family:
        if self.entries > MAX_IMPLIED_ENTRIES:
            limit = f"the limit of {MAX_IMPLIED_ENTRIES:,} entries"
            raise ModelError(f"this needs the full table of the gate {name!r}, which is past {limit}", name)
        rows = self.start[np.newaxis]
        for link in self.links:
            rows = np.tensordot(rows, link, 1).reshape(-1, link.shape[2])
        return Family(self.parents, rows.ravel())

    def simplest(self, name: str) -> "Family | GateChain":
        return self.as_table(name) if self.entries <= _SMALL_TABLE or len(self.links) == 1 else self

    def cost(self, child: int, states: Ints) -> Floats:
        """For each row of states, -ln P(the gate's state | its parents')."""
        with np.errstate(divide="ignore"):  # in logarithms, since a product over many parents can underflow
            running = np.log(self.start)[np.newaxis]
            for parent, link in zip(self.parents, self.links, strict=True):
                running = np.logaddexp.reduce(
                    running[:, np.newaxis] + np.log(link)[:, states[:, parent]].transpose(1, 2, 0), axis=2
                )
        return -running[np.arange(len(states)), states[:, child]]


def noisy_max_chain(name: str, parents: Sequence[int], effects: Sequence[Floats], leak: Floats) -> Family | GateChain:
    """`effects[p][s]` and `leak` are distributions over the gate's states, which go from strongest to weakest."""
    if sum(map(len, effects)) * len(leak) ** 2 > MAX_IMPLIED_ENTRIES:
        raise ModelError(f"the gate {name!r} is past the limit of {MAX_IMPLIED_ENTRIES:,} entries", name)
    start, links = _distributions(name, leak[np.newaxis]), []
    stays = np.eye(len(leak), dtype=bool)[:, np.newaxis]
    rises = np.tri(len(leak), k=-1, dtype=bool)[:, np.newaxis]
    for effect in effects:
        drawn = _distributions(name, effect)
        # Sums alone: differences of cumulative products would round small probabilities away.
        no_stronger = np.cumsum(drawn[:, ::-1], axis=1)[:, ::-1]
        links.append(stays * no_stronger + rises * drawn)
    if not links:
        return Family([], start.ravel())
    return GateChain(parents, start[0], links, noisy=True).simplest(name)


def _distributions(name: str, rows: Floats) -> Floats:
    with np.errstate(all="ignore"):
        sums: Floats = rows.sum(axis=1, keepdims=True)
    if not (rows >= 0).all() or not (np.abs(sums - 1) <= ROW_SUM_TOLERANCE).all():
        raise ModelError(f"each distribution of the gate {name!r} must sum to 1, with no negative entry", name)
    return rows / sums


def with_helpers(variables: Variables, families: Sequence[Family | GateChain]) -> tuple[Variables, list[Family], Ints]:
    """An ordinary network with a variable for each running value, after the named ones; and each variable's gate."""
    names, states = list(variables.names), [labels for _, labels in variables.labelled]
    own, helpers, gate_of = [], [], list(range(len(names)))
    for child, family in enumerate(families):
        if isinstance(family, GateChain):
            before: list[int] = []
            for parent, link in zip(family.parents[:-1], family.links, strict=False):
                table = link if before else np.tensordot(family.start, link, 1)
                helpers.append(Family([*before, parent], table.ravel()))
                before = [len(names)]
                names.append(f"\0{len(names)}")
                states.append(list(map(str, range(link.shape[2]))))
                gate_of.append(child)
            family = Family([*before, family.parents[-1]], family.links[-1].ravel())
        own.append(family)
    return Variables(names, states), [*own, *helpers], np.array(gate_of)
