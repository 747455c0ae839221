"""The best strategy when each decision sees only its parents.

A decision whose best policy depends on no other's is settled at once (Lauritzen and Nilsson, 2001). For the rest,
updating one policy at a time gives a good strategy, and a search proves or improves it. Its bounds come from letting
the decisions see more; it branches on a situation in which that made one choose in several ways.
"""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.analysis.decisions.diagram import Diagram, Sight
from hornbeam.analysis.decisions.solver import Solver, Tables, strong_ranks
from hornbeam.analysis.decisions.strategy import TOO_WIDE, Policy, Strategy, cut_down
from hornbeam.errors import NoAnswerError
from hornbeam.model.limits import MAX_IMPLIED_ENTRIES
from hornbeam.runtime.run import LimitReachedError, Run
from hornbeam.runtime.work import finish

Choices = dict[int, Ints]  # for some decisions, the choice in each situation, with the last parent fastest

_TIE = 1e-10  # the share by which a strategy must be better to count
_NODE_BYTES = 400


class _Constraint(NamedTuple):
    decision: int
    situation: int
    choice: int
    earlier: "_Constraint | None"


class _Relaxed(NamedTuple):
    utility: float
    choices: Choices  # the commonest in each situation
    split: tuple[int, int] | None  # the decision and situation where that is furthest from being the only one


def best_with_limited_memory(
    diagram: Diagram, sight: Sight, run: Run, forced: Mapping[int, int] | None = None
) -> Strategy:
    """The decisions in `forced` make that choice whatever they see. At a limit, the bound is above the utility."""
    forced = forced or {}
    sight = {decision: () if decision in forced else seen for decision, seen in sight.items()}
    search = _Search(diagram, sight, {decision: np.array([choice]) for decision, choice in forced.items()}, run)
    try:
        search.run()
    except (LimitReachedError, KeyboardInterrupt):
        if search.utility == -math.inf:
            raise
    return Strategy(search.utility, max(search.bound, search.utility), {}, search.policies)


class _Search:
    def __init__(self, diagram: Diagram, sight: Sight, settled: Choices, run: Run) -> None:
        self._diagram = diagram
        self._sight = dict(sight)
        self._settled = settled
        self._run = run
        self._updaters: dict[int, Solver] = {}
        self._best: Choices = {}
        self.utility = -math.inf
        self.bound = sum(float(utility.values.max()) for utility in diagram.utilities)

    @property
    def _open(self) -> list[int]:
        return [decision for decision in self._sight if decision not in self._settled]

    def run(self) -> None:
        if self._lay_out() and self._solved_by_seeing_more():
            return
        self._drop_useless_arcs()
        if not (self._lay_out() or self._summarise()):
            raise NoAnswerError(TOO_WIDE)
        self._settle_independent()
        if self._open:
            self._improve({})
            self._branch()
        else:
            self._accept(self._solve(self._judge, self._settled), self._settled)

    def _lay_out(self) -> bool:
        sizes = self._diagram.sizes
        entries = sum(sizes[d] * math.prod(sizes[v] for v in seen) for d, seen in self._sight.items())
        if entries > MAX_IMPLIED_ENTRIES:
            return False
        self._tables = Tables(self._diagram, self._sight, self._sight)
        if judge := self._tables.solver({}, (), self._run, self._run.allowance):
            self._judge = judge
        return bool(judge)

    def _summarise(self) -> bool:
        from hornbeam.analysis.decisions.summary import summarised

        if summary := summarised(self._diagram, self._sight, self._run):
            self._diagram = summary
        return bool(summary) and self._lay_out()

    def _accept(self, utility: float, choices: Choices) -> None:
        """As proved, which a NaN for impossible findings is too."""
        self._best = choices
        self.utility = self.bound = utility

    def _solved_by_seeing_more(self) -> bool:
        """Tried only where it costs less than looking at the arcs does. It gains 29x on 66 stages with a seen state."""
        cheap = self._run.settings.analysis.recall_work * len(self._sight) * len(self._diagram.sizes)
        with self._run.memory.scope():
            if solver := self._bounder([next(self._relaxations())], cheap):
                found = self._relax(solver, None)
                if found and not found.split:
                    self._accept(found.utility, self._settled | found.choices)
                    return True
        return False

    def _impose(self, solver: Solver, choices: Choices) -> None:
        """A decision without choices is free where the solver chooses it, and otherwise uniform."""
        for decision in self._sight:
            rule = solver.rule(decision)
            rule[:] = np.inf if decision in choices else 0
            if decision in choices:
                rule[np.arange(len(rule)), choices[decision]] = 0

    def _solve(self, solver: Solver, choices: Choices, constraint: _Constraint | None = None) -> float:
        self._impose(solver, choices)
        while constraint:
            row = solver.rule(constraint.decision)[constraint.situation]
            row[:] = np.inf
            row[constraint.choice] = 0
            constraint = constraint.earlier
        self._run.spent += self._run.settings.analysis.call_work * (1 + len(self._sight) // 4)
        return self._run.finish(solver.solve())[0]

    def _drop_useless_arcs(self) -> None:
        arcs, changed = self._diagram.arcs(self._sight), True
        while changed:
            changed = False
            for decision in reversed(self._open):
                useful = arcs.bearing(decision, {decision, *self._sight[decision]}).seen
                if len(useful) < len(self._sight[decision]):
                    self._sight[decision] = [seen for seen in self._sight[decision] if seen in useful]
                    arcs.redirect(decision, self._sight[decision])
                    changed = True

    def _settle_independent(self) -> None:
        """The others are uniform meanwhile, so that every situation that could arise does."""
        arcs = self._diagram.arcs(self._sight)
        needs = {decision: arcs.bearing(decision, {decision, *self._sight[decision]}).tables for decision in self._open}
        while ready := [decision for decision in self._open if needs[decision].isdisjoint(self._open)]:
            for decision in ready:
                with self._run.memory.scope():
                    self._settled[decision] = self._update(self._updater(decision), decision, self._settled)[1]

    def _updater(self, decision: int) -> Solver:
        ranks = strong_ranks({decision: self._sight[decision]})
        if not (solver := self._tables.solver(ranks, [decision], self._run, self._run.allowance)):
            raise NoAnswerError(TOO_WIDE)
        return solver

    def _update(self, solver: Solver, decision: int, choices: Choices) -> tuple[float, Ints]:
        """Its best policy beside the others' choices, and the utility of all those."""
        utility = self._solve(solver, {other: made for other, made in choices.items() if other != decision})
        scope, best = solver.choices(decision)
        return utility, best.transpose([scope.index(seen) for seen in self._sight[decision] if seen in scope]).flatten()

    def _improve(self, start: Choices) -> None:
        """Update each policy in turn, from the last, until none changes the utility."""
        choices, before = self._settled | start, -math.inf
        while True:
            for decision in reversed(self._open):
                if decision not in self._updaters:
                    self._updaters[decision] = self._updater(decision)
                utility, choices[decision] = self._update(self._updaters[decision], decision, choices)
                if len(choices) == len(self._sight) and not utility <= self.utility:
                    self._best, self.utility = dict(choices), utility
            if not _above(utility, before):
                return
            before = utility

    def _relaxations(self) -> Iterator[Mapping[int, int]]:
        """Ranks by which the open decisions see more than their parents, from the tightest to the narrowest.

        First they remember everything. Then they also learn, some decisions late, all that led to each: that makes what
        came before useless. Last they see all that cannot depend on them.
        """
        diagram, decisions = self._diagram, self._open
        yield strong_ranks({decision: self._sight[decision] for decision in decisions})
        causes = diagram.new_causes(self._sight, decisions)
        for delay in self._run.settings.analysis.revealing_delays:
            if delay < len(decisions):
                late = zip(decisions, [*[()] * delay, *causes], strict=False)
                yield strong_ranks({decision: [*self._sight[decision], *learnt] for decision, learnt in late})
        yield {v: 2 * (len(diagram.sight) - diagram.stage[v]) + (v in self._sight) for v in self._tables.free}

    def _bounder(self, relaxations: Iterable[Mapping[int, int]], most_work: float) -> Solver | None:
        """Of the first that can be afforded."""
        solvers = (self._tables.solver(ranks, set(self._open), self._run, most_work) for ranks in relaxations)
        return next(filter(None, solvers), None)

    def _relax(self, solver: Solver, constraint: _Constraint | None) -> _Relaxed | None:
        """None if it cannot beat the best strategy."""
        utility = self._solve(solver, self._settled, constraint)
        if not _above(utility, self.utility):
            return None
        uses, choices, split, largest = self._run.finish(solver.uses()), {}, None, 0.0
        for decision in self._open:
            made: Floats = uses[self._tables.rules[decision]].reshape(-1, self._diagram.sizes[decision])
            choices[decision] = made.argmax(axis=1)
            others = np.sort(made, axis=1)[:, :-1].sum(axis=1)
            if others.max() > largest:
                split, largest = (decision, int(others.argmax())), others.max()
        return _Relaxed(utility, choices, split)

    def _branch(self) -> None:
        """The highest bound first."""
        budgets = (share * self._run.allowance for share in self._run.settings.analysis.bound_shares)
        solvers = (self._bounder(self._relaxations(), most_work) for most_work in budgets)
        if math.isnan(self.utility) or not (solver := next(filter(None, solvers), None)):
            return
        waiting: list[tuple[float, int, tuple[int, int], _Constraint | None]] = []
        children: list[_Constraint | None] = [None]
        turns = itertools.count(1)
        while self._run.memory.reserve(_NODE_BYTES * len(children)):
            for child in children:
                if not (found := self._relax(solver, child)):
                    continue
                if not found.split:
                    self._best, self.utility = self._settled | found.choices, found.utility
                    continue
                heapq.heappush(waiting, (-found.utility, -(turn := next(turns)), found.split, child))
                if turn.bit_count() == 1:
                    self._improve(found.choices)
            if not waiting or not _above(-waiting[0][0], self.utility):
                self.bound = self.utility
                return
            negated, _, (decision, situation), parent = heapq.heappop(waiting)
            self.bound = min(self.bound, -negated)
            children = [_Constraint(decision, situation, c, parent) for c in range(self._diagram.sizes[decision])]

    def policies(self) -> dict[int, Policy]:
        self._impose(self._judge, self._best)
        finish(self._judge.solve())
        uses, policies = finish(self._judge.uses()), {}
        for decision, seen in self._sight.items():
            shape = [self._diagram.sizes[variable] for variable in seen]
            arises = uses[self._tables.rules[decision]].reshape(*shape, -1).sum(axis=-1) > 0
            policies[decision] = cut_down(seen, self._best[decision].reshape(shape), arises, self._sight)
        return policies


def _above(utility: float, other: float) -> bool:
    return utility > other and not math.isclose(utility, other, rel_tol=_TIE)
