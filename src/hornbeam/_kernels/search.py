"""Depth-first branch and bound that shifts costs at every node and solves independent parts apart.

A part is a list of separators, kept on a stack after its length. There is no recursion: a frame on a second stack is
a CHOICE whose other branch is still to come, a PROBE that fixes a whole part greedily, or a GOAL, which is a part
that is being solved by itself.
"""

from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam._kernels.graph import Incidence
from hornbeam._kernels.jit import inlined, kernel
from hornbeam._kernels.separators import Separators
from hornbeam._kernels.shift import (
    BACKWARD,
    ENTRY_TOP,
    FORWARD,
    LOWER,
    NEVER,
    NODE,
    NOTICE,
    OVERFLOW,
    PENDING,
    SHIFT_REGISTERS,
    TRAIL_TOP,
    UPPER,
    WORK,
    Lists,
    decide,
    gather,
    shift_pass,
    undo,
)

PAUSED, SOLUTION, EXHAUSTED, OUT_OF_ROOM = range(4)
PHASE, DEPTH, PART, PART_TOP, GOAL_FRAME, NODES, PASSES, SLACK, SCALE, STAMP, LAST_FAILED, MARK, REGISTERS = range(SHIFT_REGISTERS, SHIFT_REGISTERS + 13)
SHIFTING, SPLITTING, BRANCHING, BACKTRACKING, NEXT_GOAL = range(5)
CHOICE, PROBE, GOAL = range(3)
# A frame: its kind, the registers to restore, and what it decided.
KIND, _LOWER, _NODE, _ENTRY_TOP, _TRAIL_TOP, _PART, _PART_TOP, _SEPARATOR, _STATE, _UPPER, _OUTER_GOAL, _LARGEST, SOLVED, FRAME = range(14)


class Tree(NamedTuple):
    frames: Ints
    parts: Ints  # a goal's best states are kept here too, one for each of its separators, at its frame's _PART_TOP
    separator_seen: Ints
    factor_seen: Ints
    label: Ints  # per separator, its component in the last split
    queue: Ints
    component_top: Ints
    prior: Floats  # per variable


@inlined
def _push(lists: Lists, tree: Tree, kind: int) -> int:
    registers, frames = lists.registers, tree.frames
    frame = registers[DEPTH] * FRAME
    frames[frame + KIND], frames[frame + _LOWER], frames[frame + _UPPER] = kind, registers[LOWER], registers[UPPER]
    frames[frame + _NODE], frames[frame + _PART], frames[frame + _PART_TOP] = registers[NODE], registers[PART], registers[PART_TOP]
    frames[frame + _ENTRY_TOP], frames[frame + _TRAIL_TOP] = registers[ENTRY_TOP], registers[TRAIL_TOP]
    registers[DEPTH] += 1
    registers[NODES] += 1
    registers[NODE] = registers[NODES]
    return frame


@kernel
def pop(lists: Lists, tree: Tree) -> int:
    registers, frames = lists.registers, tree.frames
    registers[DEPTH] -= 1
    frame = registers[DEPTH] * FRAME
    undo(lists, frames[frame + _TRAIL_TOP])
    registers[LOWER], registers[NODE], registers[ENTRY_TOP] = frames[frame + _LOWER], frames[frame + _NODE], frames[frame + _ENTRY_TOP]
    registers[PART], registers[PART_TOP] = frames[frame + _PART], frames[frame + _PART_TOP]
    return frame


@kernel
def open_goal(lists: Lists, tree: Tree, largest: int) -> None:
    """Solve the current part by itself, within what the bound leaves. `largest` is the last part of its split."""
    registers = lists.registers
    frame = _push(lists, tree, GOAL)
    tree.frames[frame + _OUTER_GOAL], tree.frames[frame + _LARGEST], tree.frames[frame + SOLVED] = registers[GOAL_FRAME], largest, 0
    registers[PART_TOP] += tree.parts[registers[PART]]
    registers[GOAL_FRAME], registers[LOWER], registers[UPPER] = frame, 0, registers[UPPER] - registers[LOWER]


@inlined
def _exchange_states(found: Separators, lists: Lists, tree: Tree, frame: int, save: bool) -> None:
    part, kept = tree.frames[frame + _PART], tree.parts[tree.frames[frame + _PART_TOP] :]
    for place in range(tree.parts[part]):
        variable = found.variable[tree.parts[part + 1 + place]]
        if variable >= 0 and save:
            kept[place] = lists.states[variable]
        elif variable >= 0:
            lists.states[variable] = kept[place]


@kernel
def _label_components(found: Separators, lists: Lists, tree: Tree, part: Ints) -> tuple[int, int]:
    """Returns the numbers of components and of open separators. `component_top` gets each component's size."""
    lists.registers[STAMP] += 1
    stamp, components, tail = lists.registers[STAMP], 0, 0
    for root in part:
        if lists.closed[root] or tree.separator_seen[root] == stamp:
            continue
        head = start = tail
        tree.queue[tail], tree.separator_seen[root] = root, stamp
        tail += 1
        while head < tail:
            separator = tree.queue[head]
            tree.label[separator] = components
            head += 1
            for factor in found.link_factor[found.link_start[separator] : found.link_start[separator + 1]]:
                link = found.first_link[factor] if tree.factor_seen[factor] != stamp else -1
                tree.factor_seen[factor] = stamp
                while link >= 0:
                    other = found.link_separator[link]
                    if tree.separator_seen[other] != stamp and not lists.closed[other]:
                        tree.queue[tail], tree.separator_seen[other] = other, stamp
                        tail += 1
                    link = found.next_link[link]
        tree.component_top[components] = tail - start
        components += 1
    lists.registers[WORK] += 15 * tail
    return components, tail


@kernel
def _write_components(lists: Lists, tree: Tree, part: Ints, components: int) -> int:
    """Put the components on the stack, from the current part on. Returns the place of the largest, which is last."""
    registers, largest = lists.registers, 0
    for component in range(components):
        largest = component if tree.component_top[component] > tree.component_top[largest] else largest
    top = last = registers[PART] = registers[PART_TOP]
    for turn in range(1, components + 1):
        component = (largest + turn) % components
        tree.parts[top], last = tree.component_top[component], top
        tree.component_top[component] = top + 1
        top += tree.parts[top] + 1
    for separator in part:
        if not lists.closed[separator]:
            tree.parts[tree.component_top[tree.label[separator]]] = separator
            tree.component_top[tree.label[separator]] += 1
    registers[PART_TOP] = top
    return last


@kernel
def _choose(found: Separators, incidence: Incidence, lists: Lists, tree: Tree, part: Ints) -> tuple[int, int, int]:
    """The separator to branch on, its best state, and how much more its second best costs."""
    registers = lists.registers
    chosen, chosen_state, chosen_regret, chosen_score = -1, 0, 0, -1.0
    floor = (registers[UPPER] - registers[LOWER]) * lists.params[1] + 1.0
    floor = min(floor, registers[SCALE] * lists.params[6] + 1.0)
    for separator in part:
        variable = found.variable[separator]
        if variable < 0 or lists.closed[separator]:
            continue
        weight = 0.0
        for factor in incidence.factors[incidence.start[variable] : incidence.start[variable + 1]]:
            if lists.count[factor] > 1:
                weight += lists.activity[factor]
        weight *= tree.prior[variable]
        if separator == registers[LAST_FAILED]:
            weight = weight * lists.params[7]
        registers[WORK] += 8
        if weight / floor <= chosen_score:
            continue
        best, second, left = gather(found, lists, separator), NEVER, 0
        for state in range(found.size[separator]):
            if state != best and lists.total[state] < NEVER:
                second = min(second, lists.total[state])
                left += 1
        regret = second - lists.total[best]
        score = weight / (floor + regret) / max(left, 1) ** lists.params[8]
        if score > chosen_score:
            chosen, chosen_state, chosen_regret, chosen_score = separator, best, regret, score
    return chosen, chosen_state, chosen_regret


@kernel
def search(found: Separators, incidence: Incidence, lists: Lists, tree: Tree, work_limit: int) -> int:
    """Go on until the work limit, a better SOLUTION in `lists.states`, or the end of the outermost goal."""
    registers, frames, parts, params = lists.registers, tree.frames, tree.parts, lists.params
    while registers[WORK] < work_limit:
        phase, part = registers[PHASE], parts[registers[PART] + 1 : registers[PART] + 1 + parts[registers[PART]]]
        registers[WORK] += 20
        if registers[OVERFLOW] or registers[PART_TOP] + 3 * len(lists.closed) + 2 > len(parts) or (registers[DEPTH] + 1) * FRAME > len(frames):
            return OUT_OF_ROOM
        if phase == SHIFTING:
            room = registers[UPPER] - registers[LOWER]
            registers[NOTICE] = int(min(room * params[2], registers[SCALE] * params[3]))
            registers[PENDING] = 0
            registers[PASSES] += 1
            direction = FORWARD if registers[PASSES] & 1 else BACKWARD
            if registers[PASSES] == 1:
                registers[MARK] = registers[LOWER]
            if room <= 0 or not shift_pass(found, lists, part, direction, registers[PASSES] <= params[4], np.bool_(False)):
                registers[PHASE] = BACKTRACKING
            elif not registers[PENDING]:
                registers[PHASE] = SPLITTING
            elif registers[PASSES] % params[5] == 0:
                if registers[LOWER] - registers[MARK] < room * params[9]:
                    registers[PHASE] = SPLITTING
                registers[MARK] = registers[LOWER]
        elif phase == SPLITTING:
            components, open_count = _label_components(found, lists, tree, part)
            registers[PHASE] = BRANCHING
            if components == 0:
                goal = registers[GOAL_FRAME]
                _exchange_states(found, lists, tree, goal, np.bool_(True))
                slack = registers[SLACK] if goal == 0 else registers[SLACK] // 32 * parts[frames[goal + _PART]] // len(lists.closed)
                registers[UPPER], frames[goal + SOLVED], registers[PHASE] = max(registers[LOWER] - slack, 0), 1, BACKTRACKING
                if goal == 0:
                    return SOLUTION
            elif components > 1 or 5 * open_count < 4 * len(part):
                largest = _write_components(lists, tree, part, components)
                if components > 1:
                    open_goal(lists, tree, largest)
        elif phase == BRANCHING or phase == NEXT_GOAL:
            separator, state, regret = _choose(found, incidence, lists, tree, part)
            registers[PHASE], registers[PASSES] = SHIFTING, 0
            if separator < 0:
                # Only joint separators are open, and their variables are fixed.
                if not shift_pass(found, lists, part, np.int64(FORWARD), np.bool_(False), np.bool_(True)):
                    registers[PHASE] = BACKTRACKING
            elif phase == BRANCHING and regret > registers[NOTICE] * params[10]:
                _push(lists, tree, PROBE)
                works = shift_pass(found, lists, part, np.int64(FORWARD), np.bool_(False), np.bool_(True))
                registers[PHASE] = SPLITTING if works else BACKTRACKING
            else:
                frame = _push(lists, tree, CHOICE)
                frames[frame + _SEPARATOR], frames[frame + _STATE] = separator, state
                if not decide(found, lists, separator, state, np.bool_(True)):
                    registers[PHASE] = BACKTRACKING
        else:
            for separator in part:
                lists.stale[separator] = False
            frame = pop(lists, tree)
            registers[PASSES] = 0
            if frames[frame + KIND] == GOAL:
                least, registers[UPPER] = registers[UPPER], frames[frame + _UPPER]
                registers[GOAL_FRAME] = frames[frame + _OUTER_GOAL]
                if frame == 0:
                    return EXHAUSTED
                if frames[frame + SOLVED]:
                    _exchange_states(found, lists, tree, frame, np.bool_(False))
                    registers[LOWER] += least
                    registers[PART] += parts[registers[PART]] + 1
                    registers[PHASE] = BRANCHING
                    if registers[PART] != frames[frame + _LARGEST]:
                        open_goal(lists, tree, frames[frame + _LARGEST])
            elif registers[LOWER] < registers[UPPER]:
                if registers[UPPER] < frames[frame + _UPPER]:
                    for separator in parts[registers[PART] + 1 : registers[PART] + 1 + parts[registers[PART]]]:
                        lists.stale[separator] = True
                registers[PHASE] = SHIFTING
                if frames[frame + KIND] == PROBE:
                    if registers[UPPER] == frames[frame + _UPPER]:
                        registers[PHASE] = NEXT_GOAL
                else:
                    registers[LAST_FAILED] = frames[frame + _SEPARATOR]
                    if not decide(found, lists, frames[frame + _SEPARATOR], frames[frame + _STATE], np.bool_(False)):
                        registers[PHASE] = BACKTRACKING
    return PAUSED
