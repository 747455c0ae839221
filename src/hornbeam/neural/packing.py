"""Lays many graphs out as a run of steps of one width, in arrays of a few shapes.

A step holds nodes of one layer and one role, from any of the graphs. Its states are one block of rows in a buffer,
whose block 0 stays zero and stands for missing parents. A step gathers its parents in rounds: round k takes the kth
parent of each slot. Nodes are sorted by the rounds they need, so few rounds are wasted.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hornbeam.functions.values import Array
from hornbeam.neural.graph import Graph, Links, Signature

_WIDTHS = (4, 8, 16, 32, 64, 128, 256)
_STEP_COST = 24  # the fixed cost of a step, in rows


class Room(NamedTuple):
    """How many of each thing a batch's arrays hold. Each new value compiles the engine again."""

    steps: int
    rounds: int
    sites: int
    reads: int
    outputs: int


class Schedule(NamedTuple):
    """The steps. The engine stops after `count`, so spare ones cost no arithmetic."""

    count: Array
    roles: Array  # (steps,)
    first_rounds: Array  # (steps + 1,)
    parents: Array  # (rounds, width * slots), rows of the buffer
    sites: Array  # (steps, width)
    shares: Array  # (steps, width, 1), one over the number of parents
    context: Array  # (steps, width, context)


class Batch(NamedTuple):
    schedule: Schedule
    inputs: Array
    read_rows: Array
    read_slots: Array  # counted through all outputs
    output_sites: Array


def best_width(graphs: Sequence[Graph], signature: Signature) -> int:
    """The width at which a batch like this one runs fastest: narrow steps are many, and wide ones are half empty."""
    sizes = np.bincount(np.concatenate([g.wiring.heights * signature.roles + g.wiring.roles for g in graphs]))
    return min(_WIDTHS, key=lambda width: int((-(-sizes // width)).sum()) * (width + _STEP_COST))


def pack(graphs: Sequence[Graph], signature: Signature, width: int, room_for: Callable[[Room], Room]) -> Batch:
    """`room_for` is told what these graphs need, and says what to pad them to."""
    wirings = [graph.wiring for graph in graphs]
    node_counts = [len(wiring.sites) for wiring in wirings]
    node_starts, site_starts = _starts(node_counts), _starts([len(graph.inputs) for graph in graphs])
    output_starts = _starts([graph.output_count for graph in graphs])
    arcs = _joined([wiring.arcs for wiring in wirings], node_starts, node_starts)
    reads = _joined([wiring.reads for wiring in wirings], output_starts, node_starts)
    roles = np.concatenate([wiring.roles for wiring in wirings])
    groups = np.concatenate([wiring.heights for wiring in wirings]).astype(np.int64) * signature.roles + roles
    rounds = np.concatenate([wiring.fullest_slots for wiring in wirings])
    places, leaders = _places(groups, rounds, width)
    first_rounds = _starts(rounds[leaders])
    room = room_for(Room(len(leaders), first_rounds[-1], site_starts[-1], len(reads.slot), output_starts[-1]))

    def by_step(values: Array) -> Array:
        table = np.zeros((room.steps * width, *values.shape[1:]), values.dtype)
        table[places] = values
        return table.reshape(room.steps, width, *values.shape[1:])

    parents = np.zeros((room.rounds, width * signature.slots), np.int32)
    steps, lanes = np.divmod(places[arcs.target], width)
    parents[first_rounds[steps] + arcs.rank, lanes * signature.slots + arcs.slot] = places[arcs.source] + width
    parent_counts = np.maximum(np.bincount(arcs.target, minlength=len(places)), 1).astype(np.float32)
    schedule = Schedule(
        np.array(len(leaders), np.int32),
        padded(roles[leaders], room.steps),
        padded(first_rounds, room.steps + 1),
        parents,
        by_step(_shifted([wiring.sites for wiring in wirings], site_starts)),
        by_step(1 / parent_counts[:, None]),
        by_step(np.concatenate([wiring.context for wiring in wirings])),
    )
    return Batch(
        schedule,
        padded(np.concatenate([graph.inputs for graph in graphs]), room.sites),
        padded(places[reads.source] + width, room.reads),
        padded(reads.target * signature.output_slots + reads.slot, room.reads),
        padded(_shifted([wiring.output_sites for wiring in wirings], site_starts), room.outputs),
    )


def padded(values: Array, length: int) -> Array:
    longer = np.zeros((length, *values.shape[1:]), values.dtype)
    longer[: len(values)] = values
    return longer


def _starts(counts: Sequence[int] | Array) -> Array:
    starts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    return starts


def _shifted(parts: Sequence[Array], starts: Array) -> Array:
    shifted: Array = np.concatenate(parts) + starts[:-1].repeat(list(map(len, parts)))
    return shifted


def _joined(parts: Sequence[Links], target_starts: Array, source_starts: Array) -> Links:
    targets, sources, slots, ranks = zip(*parts, strict=True)
    shifted = _shifted(targets, target_starts), _shifted(sources, source_starts)
    return Links(*shifted, np.concatenate(slots), np.concatenate(ranks))


def _places(groups: Array, rounds: Array, width: int) -> tuple[Array, Array]:
    """Each node's place in the run of steps, and the first node of each step, which needs the most rounds."""
    most = int(rounds.max())
    keys = groups * (most + 1) + (most - rounds)
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")  # small keys get a radix sort
    sizes = np.bincount(groups)
    gaps = _starts(-sizes % width)[:-1]
    in_order = np.arange(len(groups), dtype=np.int32) + gaps.repeat(sizes)
    places = np.empty_like(in_order)
    places[order] = in_order
    return places, order[in_order % width == 0]
