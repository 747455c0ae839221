"""A policy for each decision, cut down to the situations that arise and to what changes the choice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Flags, Ints
from hornbeam.analysis.decisions.diagram import Diagram, Sight
from hornbeam.analysis.decisions.solver import Solver, with_recall
from hornbeam.errors import NoAnswerError
from hornbeam.runtime.run import Run
from hornbeam.runtime.work import finish

NEVER = -1
TOO_WIDE = "this diagram is too wide to solve within the limits of time and memory"


class Policy(NamedTuple):
    given: list[int]
    choices: Ints  # with an axis for each of those; NEVER in a situation that does not arise


class Strategy(NamedTuple):
    utility: float  # NaN if the findings are impossible
    bound: float  # above which no strategy is
    options: Mapping[int, float]  # by the first decision's state
    policies: Callable[[], dict[int, Policy]]  # cutting them down takes longer than finding them

    @property
    def proved(self) -> bool:
        return not self.bound > self.utility


def best_with_recall(diagram: Diagram, sight: Sight, run: Run, *, options: bool) -> Strategy:
    solver = with_recall(diagram, sight, run, run.allowance)
    if not solver:
        from hornbeam.analysis.decisions.summary import summarised

        sight = diagram.recalled(sight)
        if summary := summarised(diagram, sight, run):
            solver = with_recall(summary, sight, run, run.allowance)
    if not solver:
        raise NoAnswerError(TOO_WIDE + "; with --limited-memory each decision sees only its parents" * (len(sight) > 1))
    *each, utility = run.finish(solver.solve(next(iter(sight), None) if options else None))
    return Strategy(utility, utility, dict(enumerate(each)), lambda: dict(_policies(solver, sight)))


def _policies(solver: Solver, sight: Sight) -> Iterator[tuple[int, Policy]]:
    uses = finish(solver.uses())
    known = list(dict.fromkeys(variable for decision, seen in sight.items() for variable in (*seen, decision)))
    places = {variable: place for place, variable in enumerate(known)}
    for decision in sight:
        scope, choices = solver.choices(decision)
        arises = uses[solver.situations(decision)].reshape(choices.shape) > 0
        axes = sorted(range(len(scope)), key=lambda axis: places[scope[axis]])
        given = [scope[axis] for axis in axes]
        yield decision, cut_down(given, choices.transpose(axes), arises.transpose(axes), sight)


def cut_down(given: Sequence[int], choices: Ints, arises: Flags, decisions: Sight) -> Policy:
    """Where either of two variables would do, an observation is kept before a choice, and a later before an earlier."""
    kept, choices = list(given), np.where(arises, choices, NEVER)
    for variable in sorted(given, key=lambda variable: variable not in decisions):
        merged = choices.max(axis=(axis := kept.index(variable)), keepdims=True)
        if ((choices == merged) | (choices == NEVER)).all():
            choices = merged.squeeze(axis)
            del kept[axis]
    return Policy(kept, choices)
