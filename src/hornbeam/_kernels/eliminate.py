"""Bucket elimination, for exact answers, for mini-bucket bounds and for the annealer's block moves.

A plan is made from scopes alone. Each of its steps adds some tables and minimises one variable out of the sum. The
inputs are views, an offset and a stride per axis, so clamping a variable copies nothing.
"""

from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints, Offsets
from hornbeam._kernels.graph import FactorGraph, add_axis
from hornbeam._kernels.jit import inlined, kernel

CLAMPED = -1
TILE_ROWS = 512
INPUTS, STEPS, STEP, TILE, MATCHED = range(5)  # registers: the plan's size, then how far it has been run
_IMPOSSIBLE = 1e12  # stands for `inf` when decoding, so that fewer zeros beat more


class Plan(NamedTuple):
    """Tables are numbered inputs first, and then one message for each step."""

    sizes: Ints
    position: Ints  # per variable: CLAMPED, or its place in the order; those past the buckets are kept
    offset: Ints  # per table, into the values
    axis_start: Ints
    axis_variable: Ints  # slowest first
    axis_stride: Ints
    next_table: Ints  # links the tables of one bucket, and later those of one step
    bucket: Ints  # per position, its first table or -1
    step_variable: Ints
    step_input: Ints  # the first table
    bias_start: Ints  # per step, into `Scratch.bias`
    stamp: Ints  # per variable, the last step that took it as an axis; -1 between plans
    registers: Ints


class Scratch(NamedTuple):
    bias: Floats  # per step, a cost for each state of its variable: noise, or what moment matching moves
    offsets: Offsets  # per input of a step, its offset for each row of a tile
    base: Ints  # per input, its offset for the first row
    stride: Ints  # per input, along the step's variable
    sums: Floats  # per row of a tile
    per_state: Floats


@inlined
def _file(plan: Plan, table: int, position: int, buckets: int) -> None:
    if position < buckets:
        plan.next_table[table], plan.bucket[position] = plan.bucket[position], table


@inlined
def _stride(plan: Plan, table: int, variable: int) -> int:
    stride = 0
    for axis in range(plan.axis_start[table], plan.axis_start[table + 1]):
        if plan.axis_variable[axis] == variable:
            stride = plan.axis_stride[axis]
    return stride


@inlined
def _joined_size(plan: Plan, table: int, step: int, size: float) -> float:
    for variable in plan.axis_variable[plan.axis_start[table] : plan.axis_start[table + 1]]:
        if plan.stamp[variable] != step:
            size *= plan.sizes[variable]
    return size


@inlined
def _largest_first(plan: Plan, position: int) -> None:
    largest, before_largest, largest_size = plan.bucket[position], -1, 0.0
    table, previous = largest, -1
    while table >= 0:
        size = _joined_size(plan, table, -2, 1.0)
        if size > largest_size:
            largest, before_largest, largest_size = table, previous, size
        previous, table = table, plan.next_table[table]
    if before_largest >= 0:
        plan.next_table[before_largest] = plan.next_table[largest]
        plan.next_table[largest], plan.bucket[position] = plan.bucket[position], largest


@kernel
def make_plan(graph: FactorGraph, factors: Ints, states: Ints, order: Ints, row_limit: float, plan: Plan) -> bool:
    """Plan to eliminate `order` from these factors, with clamped variables at `states`. False if there is no room.

    A bucket whose message would pass `row_limit` is split into mini-buckets, which are consecutive steps.
    """
    for position in range(len(order)):
        plan.bucket[position] = -1
    axis = plan.axis_start[0] = 0
    for table in range(len(factors)):
        factor = factors[table]
        offset, earliest = graph.table_start[factor], len(order)
        for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
            variable, stride = graph.scopes[slot], 1
            for later in graph.scopes[slot + 1 : graph.scope_start[factor + 1]]:
                stride *= graph.sizes[later]
            if plan.position[variable] == CLAMPED:
                offset += states[variable] * stride
            else:
                plan.axis_variable[axis], plan.axis_stride[axis] = variable, stride
                earliest = min(earliest, plan.position[variable])
                axis += 1
        plan.offset[table], plan.axis_start[table + 1] = offset, axis
        _file(plan, table, earliest, len(order))
    step = plan.bias_start[0] = 0
    plan.offset[len(factors)] = graph.table_start[-1]
    for position in range(len(order)):
        while True:
            if step == len(plan.step_variable) or axis + 64 > len(plan.axis_variable):
                return False
            if row_limit < np.inf:
                _largest_first(plan, position)
            message, first_axis, rows = len(factors) + step, axis, 1.0
            plan.step_variable[step], plan.step_input[step], plan.stamp[order[position]] = order[position], -1, step
            table, plan.bucket[position] = plan.bucket[position], -1
            while table >= 0:
                following, joined = plan.next_table[table], _joined_size(plan, table, step, rows)
                if plan.step_input[step] >= 0 and joined > max(row_limit, rows):
                    _file(plan, table, position, len(order))
                else:
                    plan.next_table[table], plan.step_input[step], rows = plan.step_input[step], table, joined
                    for variable in plan.axis_variable[plan.axis_start[table] : plan.axis_start[table + 1]]:
                        if plan.stamp[variable] != step:
                            plan.stamp[variable], place = step, axis
                            while (
                                place > first_axis
                                and plan.position[plan.axis_variable[place - 1]] < plan.position[variable]
                            ):
                                plan.axis_variable[place] = plan.axis_variable[place - 1]
                                place -= 1
                            plan.axis_variable[place] = variable
                            axis += 1
                table = following
            stride = 1
            for place in range(axis - 1, first_axis - 1, -1):
                plan.axis_stride[place] = stride
                stride *= plan.sizes[plan.axis_variable[place]]
            plan.axis_start[message + 1], plan.offset[message + 1] = axis, plan.offset[message] + stride
            plan.bias_start[step + 1] = plan.bias_start[step] + plan.sizes[order[position]]
            if axis > first_axis:
                _file(plan, message, plan.position[plan.axis_variable[axis - 1]], len(order))
            step += 1
            if plan.bucket[position] < 0:
                break
        plan.stamp[order[position]] = -1
    registers = plan.registers
    registers[INPUTS], registers[STEPS] = len(factors), step
    registers[STEP] = registers[TILE] = registers[MATCHED] = 0
    return True


@kernel
def _run_step(plan: Plan, scratch: Scratch, values: Floats, step: int, marginal_only: bool, work_limit: int) -> int:
    """Compute tiles of the step's message from register TILE on, which is 0 again when it is whole. Returns the work.

    With `marginal_only`, the step's bias becomes the least sum for each state of its variable.
    """
    message, variable = plan.registers[INPUTS] + step, plan.step_variable[step]
    first_axis, last_axis = plan.axis_start[message], plan.axis_start[message + 1]
    inputs, table = 0, plan.step_input[step]
    while table >= 0:
        inputs, table = inputs + 1, plan.next_table[table]
    rows, tile_axis = 1, last_axis
    while tile_axis > first_axis:
        wider = rows * plan.sizes[plan.axis_variable[tile_axis - 1]]
        if wider > TILE_ROWS or wider * inputs > len(scratch.offsets):
            break
        rows, tile_axis = wider, tile_axis - 1
    table = plan.step_input[step]
    for place in range(inputs):
        index, length = scratch.offsets[place * rows :], 1
        index[0], scratch.stride[place] = 0, _stride(plan, table, variable)
        for axis in range(last_axis - 1, tile_axis - 1, -1):
            axis_variable = plan.axis_variable[axis]
            add_axis(index, length, plan.sizes[axis_variable], _stride(plan, table, axis_variable))
            length *= plan.sizes[axis_variable]
        table = plan.next_table[table]
    bias, sums = scratch.bias[plan.bias_start[step] : plan.bias_start[step + 1]], scratch.sums
    tile, work = plan.registers[TILE], 0
    if marginal_only and tile == 0:
        for state in range(len(bias)):
            bias[state] = np.inf
    while True:
        table = plan.step_input[step]
        for place in range(inputs):
            base, digits = plan.offset[table], tile
            for axis in range(tile_axis - 1, first_axis - 1, -1):
                axis_variable = plan.axis_variable[axis]
                base += digits % plan.sizes[axis_variable] * _stride(plan, table, axis_variable)
                digits //= plan.sizes[axis_variable]
            scratch.base[place], table = base, plan.next_table[table]
        out = values[plan.offset[message] + tile * rows :]
        for row in range(rows):
            out[row] = np.inf
        for state in range(len(bias)):
            start = 0.0 if marginal_only else bias[state]
            for row in range(rows):
                sums[row] = start
            for place in range(inputs):
                source, index = (
                    values[scratch.base[place] + state * scratch.stride[place] :],
                    scratch.offsets[place * rows :],
                )
                for row in range(rows):
                    sums[row] += source[index[row]]
            if marginal_only:
                least = bias[state]
                for row in range(rows):
                    least = sums[row] if sums[row] < least else least
                bias[state] = least
            else:
                for row in range(rows):
                    out[row] = sums[row] if sums[row] < out[row] else out[row]
        work += (rows + 24) * len(bias) * (inputs + 1) // 2
        tile += 1
        if plan.offset[message] + tile * rows == plan.offset[message + 1]:
            tile = 0
        if tile == 0 or work > work_limit:
            plan.registers[TILE] = tile
            return work


@inlined
def _match_moments(plan: Plan, bias: Floats, first: int, last: int) -> None:
    """Turn the marginals of one bucket's steps into biases, summing to zero, that make them all equal."""
    for state in range(plan.sizes[plan.step_variable[first]]):
        mean = 0.0
        for step in range(first, last):
            mean += bias[plan.bias_start[step] + state] / (last - first)
        for step in range(first, last):
            place = plan.bias_start[step] + state
            bias[place] = mean - bias[place] if mean < np.inf else np.inf


@kernel
def run_plan(plan: Plan, scratch: Scratch, values: Floats, work_limit: int) -> int:
    """Go on until register STEP reaches STEPS, or the work limit. Returns the work."""
    registers, work = plan.registers, 0
    while registers[STEP] < registers[STEPS] and work <= work_limit:
        step = registers[STEP]
        shares_with_next = step + 1 < registers[STEPS] and plan.step_variable[step + 1] == plan.step_variable[step]
        shares_with_last = step > 0 and plan.step_variable[step - 1] == plan.step_variable[step]
        matching = (shares_with_next or shares_with_last) and step >= registers[MATCHED]
        work += _run_step(plan, scratch, values, step, matching, work_limit - work)
        if registers[TILE]:
            break
        registers[STEP] = step + 1
        if matching and not shares_with_next:
            first = step
            while first > 0 and plan.step_variable[first - 1] == plan.step_variable[step]:
                first -= 1
            _match_moments(plan, scratch.bias, first, step + 1)
            registers[STEP], registers[MATCHED] = first, step + 1
    return work


@kernel
def decode(plan: Plan, scratch: Scratch, values: Floats, states: Ints) -> None:
    """Give each eliminated variable its best state, last first. Kept variables must have theirs."""
    costs, chosen = scratch.per_state, -1
    for step in range(plan.registers[STEPS] - 1, -1, -1):
        variable, table = plan.step_variable[step], plan.step_input[step]
        size = plan.sizes[variable]
        for state in range(size):
            bias = min(scratch.bias[plan.bias_start[step] + state], _IMPOSSIBLE)
            costs[state] = bias + costs[state] if chosen == variable else bias
        while table >= 0:
            cell, stride = plan.offset[table], 0
            for axis in range(plan.axis_start[table], plan.axis_start[table + 1]):
                if plan.axis_variable[axis] == variable:
                    stride = plan.axis_stride[axis]
                else:
                    cell += states[plan.axis_variable[axis]] * plan.axis_stride[axis]
            for state in range(size):
                costs[state] += min(values[cell + state * stride], _IMPOSSIBLE)
            table = plan.next_table[table]
        best = 0
        for state in range(1, size):
            if costs[state] < costs[best]:
                best = state
        states[variable], chosen = best, variable
