"""Forward propagation over a schedule of steps, and back-propagation through structure.

The backward sweep is written out because automatic differentiation would keep a copy of the buffer for each step, and
cannot reverse a loop whose length is data. In reverse order of steps, with g the gradient of the loss,

    g[parent] += (d state / d parent)' g[node]        g[weights of the role] += (d state / d weights)' g[node]
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from hornbeam.neural.cells import Cell, split
from hornbeam.neural.packing import Schedule


class Affine(NamedTuple):
    """For cells, one map for each role, of a node's input, its context and its slots in that order."""

    matrix: Array
    bias: Array


def _at(table: Any, index: Array) -> Array:
    return lax.dynamic_index_in_dim(table, index, keepdims=False, allow_negative_indices=False)


def _put(table: Array, index: Array, block: Array) -> Array:
    return lax.dynamic_update_index_in_dim(table, block, index, 0, allow_negative_indices=False)


def _rows(table: Array, rows: Array) -> Array:
    return table.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _add_rows(table: Array, rows: Array, values: Array) -> Array:
    return table.at[rows].add(values, mode="promise_in_bounds", wrap_negative_indices=False)


def _forward(cell: Cell, weights: Affine, inputs: Array, schedule: Schedule) -> tuple[Array, Any]:
    (steps, width), dtype = schedule.sites.shape, weights.matrix.dtype
    _, seen_size, unit_count = weights.matrix.shape
    size = unit_count // cell.units

    def run_step(step: Array, carried: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        states, all_seen, all_units = carried
        slots = lax.fori_loop(
            _at(schedule.first_rounds, step),
            _at(schedule.first_rounds, step + 1),
            lambda turn, total: total + _rows(states, _at(schedule.parents, turn)),
            jnp.zeros((schedule.parents.shape[1], size), dtype),
        ).reshape(width, -1)
        seen = jnp.concatenate([_rows(inputs, _at(schedule.sites, step)), _at(schedule.context, step), slots], axis=1)
        role = _at(schedule.roles, step)
        units = jnp.tanh(seen @ _at(weights.matrix, role) + _at(weights.bias, role))
        block = cell.blend(split(units, size), _at(schedule.shares, step) * sum(split(slots, size)))
        states = lax.dynamic_update_slice_in_dim(states, block, (step + 1) * width, 0, allow_negative_indices=False)
        return states, _put(all_seen, step, seen), _put(all_units, step, units)

    shapes = ((steps + 1) * width, size), (steps, width, seen_size), (steps, width, unit_count)
    states, all_seen, all_units = lax.fori_loop(0, schedule.count, run_step, tuple(jnp.zeros(s, dtype) for s in shapes))
    return states, (weights, inputs, schedule, all_seen, all_units)


def _backward(cell: Cell, kept: Any, direct: Array) -> tuple[Affine, Array, None]:
    weights, inputs, schedule, all_seen, all_units = kept
    width, features, size = schedule.sites.shape[1], inputs.shape[1], direct.shape[1]
    first_slot = features + schedule.context.shape[2]
    transposed = weights.matrix.swapaxes(1, 2)
    to_inputs, to_slots = transposed[:, :, :features], transposed[:, :, first_slot:]

    def undo_step(done: Array, carried: tuple[Array, Affine, Array]) -> tuple[Array, Affine, Array]:
        d_states, d_weights, d_inputs = carried
        step = schedule.count - 1 - done
        role, seen, units = _at(schedule.roles, step), _at(all_seen, step), split(_at(all_units, step), size)
        shares = _at(schedule.shares, step)
        d_block = lax.dynamic_slice_in_dim(d_states, (step + 1) * width, width, allow_negative_indices=False)
        d_units, d_mean = jax.vjp(cell.blend, units, shares * sum(split(seen[:, first_slot:], size)))[1](d_block)
        d_drive = jnp.concatenate([d * (1 - unit * unit) for d, unit in zip(d_units, units, strict=True)], axis=1)
        d_slots = (d_drive @ _at(to_slots, role)).reshape(width, -1, size) + (shares * d_mean)[:, None]
        d_states = lax.fori_loop(
            _at(schedule.first_rounds, step),
            _at(schedule.first_rounds, step + 1),
            lambda turn, total: _add_rows(total, _at(schedule.parents, turn), d_slots.reshape(-1, size)),
            d_states,
        )
        changes = Affine(seen.T @ d_drive, d_drive.sum(axis=0))
        d_weights = jax.tree.map(lambda total, more: _put(total, role, _at(total, role) + more), d_weights, changes)
        return d_states, d_weights, _add_rows(d_inputs, _at(schedule.sites, step), d_drive @ _at(to_inputs, role))

    start = direct, jax.tree.map(jnp.zeros_like, weights), jnp.zeros_like(inputs)
    _, d_weights, d_inputs = lax.fori_loop(0, schedule.count, undo_step, start)
    return d_weights, d_inputs, None


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def states_of(cell: Cell, weights: Affine, inputs: Array, schedule: Schedule) -> Array:
    """The buffer of all nodes' states."""
    return _forward(cell, weights, inputs, schedule)[0]


states_of.defvjp(_forward, _backward)
