"""One example: a directed acyclic graph of hidden nodes, the inputs they see, and the outputs that read them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from hornbeam.errors import InputError
from hornbeam.functions.layers import layers_of
from hornbeam.functions.values import Array

Link = tuple[int, int]  # a hidden node, and the slot in which its state is summed


class Signature(NamedTuple):
    """What the shapes of a model's weights depend on."""

    kind: str
    features: int
    context: int
    roles: int
    slots: int
    output_slots: int
    output_features: int

    def check(self, graphs: Iterable["Graph"]) -> None:
        for place, graph in enumerate(graphs):
            if mismatch := self._mismatch(graph.signature):
                raise InputError(f"graph {place} does not suit the model: {mismatch}")

    def _mismatch(self, other: "Signature") -> str:
        if other.kind != self.kind:
            return f"its kind is {other.kind!r}, not {self.kind!r}"
        if other.features != self.features:
            return f"it has {other.features} features at each site, not {self.features}"
        if other.context != self.context:
            return f"it has {other.context} features at each edge, not {self.context}"
        if other.roles > self.roles:
            return f"it has the role {other.roles - 1}, but the last role in training was {self.roles - 1}"
        if other.slots > self.slots:
            return f"a node has {other.slots} ordered neighbours, but the most in training was {self.slots}"
        return ""


class Links(NamedTuple):
    """Each link adds the state of the node `source` to one slot of `target`. It is the `rank`th to do so."""

    target: Array
    source: Array
    slot: Array
    rank: Array

    @classmethod
    def of(cls, incoming: Sequence[Sequence[Link]]) -> "Links":
        rows = []
        for target, links in enumerate(incoming):
            ranks: dict[int, int] = {}
            for source, slot in links:
                ranks[slot] = ranks.get(slot, -1) + 1
                rows.append((target, source, slot, ranks[slot]))
        return cls(*np.array(rows, np.int32).reshape(-1, 4).T.copy())

    def incoming(self, targets: int) -> list[list[Link]]:
        found: list[list[Link]] = [[] for _ in range(targets)]
        for target, source, slot in zip(self.target.tolist(), self.source.tolist(), self.slot.tolist(), strict=True):
            found[target].append((source, slot))
        return found


class Wiring:
    """A graph without its inputs, which examples of one shape can share.

    Node i has the weights of `roles[i]`. It sees row `sites[i]` of the inputs, the constants `context[i]`, and its
    parents' states. Output j sees the states `reads[j]`, and row `output_sites[j]` if that is given.
    """

    def __init__(
        self,
        kind: str,
        parents: Sequence[Sequence[Link]],
        reads: Sequence[Sequence[Link]],
        output_shape: tuple[int, ...],
        *,
        sites: Sequence[int] | Array,
        roles: Sequence[int] | Array | None = None,
        output_sites: Sequence[int] | Array | None = None,
        context: Array | None = None,
    ) -> None:
        count = len(parents)
        self.kind, self.output_shape = kind, output_shape
        self.arcs, self.reads = Links.of(parents), Links.of(reads)
        self.sites = np.array(sites, np.int32)
        self.roles = np.zeros(count, np.int32) if roles is None else np.array(roles, np.int32)
        self.output_sites = np.array([] if output_sites is None else output_sites, np.int32)
        self.context = np.zeros((count, 0), np.float32) if context is None else context.astype(np.float32)
        self.layers = layers_of({node: [source for source, _ in links] for node, links in enumerate(parents)})
        self.heights = np.zeros(count, np.int32)
        self.heights[np.concatenate(self.layers)] = np.repeat(range(len(self.layers)), list(map(len, self.layers)))
        self.fullest_slots = np.zeros(count, np.int32)
        np.maximum.at(self.fullest_slots, self.arcs.target, self.arcs.rank + 1)


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """One example, as made by `chain`, `tree`, `lattice`, `undirected` or `dag`. `inputs` has a row for each site."""

    wiring: Wiring
    inputs: Array

    @property
    def node_count(self) -> int:
        return len(self.wiring.sites)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.wiring.output_shape

    @property
    def output_count(self) -> int:
        return prod(self.output_shape)

    @cached_property
    def signature(self) -> Signature:
        wiring, features = self.wiring, self.inputs.shape[1]
        roles, slots, reads = (
            int(used.max(initial=0)) + 1 for used in (wiring.roles, wiring.arcs.slot, wiring.reads.slot)
        )
        seen = features if len(wiring.output_sites) else 0
        return Signature(wiring.kind, features, wiring.context.shape[1], roles, slots, reads, seen)

    def __repr__(self) -> str:
        return f"<Graph ({self.wiring.kind}): {self.node_count:,} nodes in {len(self.wiring.layers):,} layers>"


def graph_list(graphs: Iterable[Graph]) -> list[Graph]:
    if not isinstance(graphs, Iterable):
        raise InputError(f"expected a list of graphs, not {type(graphs).__name__}")
    listed = list(graphs)
    for place, graph in enumerate(listed):
        if not isinstance(graph, Graph):
            makers = "chain, tree, lattice, undirected or dag"
            raise InputError(f"graph {place} must be made by {makers}, but its type is {type(graph).__name__}")
    return listed


def common_signature(graphs: Sequence[Graph]) -> Signature:
    """That of the first graph, with room for the roles and slots of all."""
    signatures = [graph.signature for graph in graphs]
    return signatures[0]._replace(roles=max(s.roles for s in signatures), slots=max(s.slots for s in signatures))
