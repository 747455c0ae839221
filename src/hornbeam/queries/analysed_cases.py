"""Answers the cases of a sheet with their strongest reasons, or with what is unusual in their explanations."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Floats, Ints, ranges, starts
from hornbeam.analysis import weights
from hornbeam.analysis.reasons import PASSES, SharedPasses, finding_costs
from hornbeam.errors import NoAnswerError
from hornbeam.model.findings import evidence_for
from hornbeam.model.network import Network
from hornbeam.queries.answering import Answerer, ExplainAnswerer, Single
from hornbeam.queries.common import Target, find_target, uninterrupted
from hornbeam.queries.explain import explain
from hornbeam.queries.why import SHARED_METHODS, finding_text, why
from hornbeam.results.cases import Answers, Derived
from hornbeam.runtime.run import Run

_USUAL = -1
_SUMMARY = 5  # values before the reasons: the target's state, its posterior and error, the conflict and its error


def _state_texts(network: Network) -> list[str]:
    return [f"{name}={label}" for name, labels in network.variables.labelled for label in labels]


class BriefAnswerer(ExplainAnswerer):
    def __init__(self, *arguments: Any, usual: Ints | None = None, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self._usual = self._find_usual() if usual is None else usual
        self._keywords.update(usual=self._usual)

    def _find_usual(self) -> Ints:
        found = uninterrupted(explain(self.network, over=self.names, **self.options.keywords()))
        if found.status != "optimal":
            raise NoAnswerError("a brief sheet needs the best explanation of no findings, which was not proved in time")
        return np.array(self._states_of(found.assignment))

    def solve(self, columns: list[int], states: NDArray[Any], *others: Any, **named: Any) -> Answers:
        answers, seen = super().solve(columns, states, *others, **named), self._widened(columns, states) >= 0
        seen[:, self.evidence.settled] = True
        answers.values[(answers.values == self._usual) | seen[:, np.newaxis, self.shown]] = _USUAL
        return answers

    def derived(self, columns: list[int]) -> Derived:
        texts, firsts = np.array(_state_texts(self.network), object), self.network.variables.state_start[self.shown]

        def fill(values: Ints) -> Iterator[list[str | None]]:
            rows, places = np.nonzero(values.T != _USUAL)
            every = texts[firsts[places] + values[places, rows]].tolist()
            edges = rows.searchsorted(np.arange(values.shape[1] + 1)).tolist()
            yield [";".join(every[first:last]) or None for first, last in pairwise(edges)]

        return Derived(["unusual"], fill)


class WhyAnswerer(Answerer):
    """Each reason has a code, a weight and its error.

    The code is its state's place among all states, or else follows those, for a finding that holds in every case.
    """

    status = "exact"
    batch_methods = SHARED_METHODS
    blank = math.nan

    def __init__(self, *arguments: Any, target: Target, reasons: int, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self._target = target
        self._aim, self._state = find_target(self.network, target)
        self._reasons = min(reasons, len(self.network))
        self._given: list[int] = []  # the variables that may have a finding
        self.targets = [self._aim]
        self.width = _SUMMARY + 3 * self._reasons
        self._keywords.update(target=target, reasons=reasons)

    def _expect(self, columns: list[int]) -> None:
        self._given = sorted({*columns} - {self._aim} | {*self.evidence.given})
        self.batched = self.batched and self._passes is not None

    @cached_property
    def _passes(self) -> SharedPasses | None:
        """For as many cases at once as stay cheap."""
        run, tuning = Run(self.options), self.options.settings.analysis
        plan = partial(SharedPasses.planned, self.network, self._aim, self._given, run, run.allowance / PASSES)
        single = plan()
        cases = min(int(tuning.cases_work // single.work), tuning.most_cases) if single else 0
        return (cases > 1 and plan(cases)) or single

    def solve(self, columns: list[int], *others: Any, **named: Any) -> Answers:
        self._expect(columns)
        return super().solve(columns, *others, **named)

    def _codes(self, cases: Ints, variables: Ints) -> Ints:
        """`cases` holds those variables' states."""
        state_start = self.network.variables.state_start
        return np.where(cases >= 0, state_start[variables] + cases, state_start[-1] + variables)

    def _planned_run(self) -> Run:
        """The plan was chosen to fit the limits, and is not cut short."""
        return Run(replace(self.options, time_limit=None, work=math.inf))

    @cached_property
    def _prior(self) -> tuple[float, Floats]:
        assert self._passes
        return self._passes.prior(self._planned_run())

    def _in_batch(self, cases: Ints) -> tuple[Floats, Floats]:
        assert self._passes
        values, logs, count = self._no_values(len(cases)), np.empty((len(cases), 1)), self._passes.cases
        for first in range(0, len(cases), count):
            some = slice(first, first + count)
            logs[some, 0] = self._weigh(self._passes, cases[some, self._given].T, values[some, 0].T)
        return values, logs

    def _weigh(self, passes: SharedPasses, cases: Ints, values: Floats) -> Floats:
        """`cases` and `values` have a column for each case. Returns ln P of each."""
        given, run = np.array(self._given, np.int64), self._planned_run()
        sizes = self.network.variables.sizes[given]
        shared = np.concatenate([np.zeros(0), *map(partial(finding_costs, self.evidence), self._given)])
        cells = cases.repeat(sizes, axis=0)
        costs = np.where(
            (cells < 0) | (cells == ranges(0 * sizes, sizes)[:, np.newaxis]), shared[:, np.newaxis], np.inf
        )
        with np.errstate(invalid="ignore"):  # impossible cases give NaN, and are known by their ln P
            if self._state is None:
                joint = passes.joint(costs, run)
                states = np.argmax(joint >= joint.max(axis=0) - 1e-12, axis=0)
            else:
                states = np.full(cases.shape[1], self._state)
            sums = passes.without_each(costs, states, run)
            total, (log_prior, parts) = np.logaddexp(sums.holds[0], sums.fails[0]), self._prior
            conflict = (
                (np.logaddexp.reduceat(parts - costs, starts(sizes)[:-1]) - log_prior).sum(axis=0) + log_prior - total
            )
            values[:_SUMMARY] = np.broadcast_arrays(states, weights.posteriors(sums)[0], 0, conflict.round(11) + 0.0, 0)
            weight = weights.weights(sums)[0]
        order = weights.strongest_first(weight)[: self._reasons]
        weight = np.take_along_axis(weight, order, 0)
        codes = np.take_along_axis(self._codes(cases, given[:, np.newaxis]), order, 0)
        reasons = np.where(weight == 0, np.nan, [codes, weight, np.zeros_like(weight)])
        values[_SUMMARY : _SUMMARY + 3 * len(order)] = reasons.transpose(1, 0, 2).reshape(-1, cases.shape[1])
        return np.asarray(total)

    def _ask(self, findings: list[Any]) -> Single:
        result = why(self.network, findings, target=self._target, method=self.method, **self.options.keywords())
        variables, observed = self.network.variables, evidence_for(self.network, findings).observed
        target, values = result.target, self._no_values(1)[0, 0]
        state, doubt = variables.find_state(self._aim, target.state), _error(result.conflict, result.conflict_bounds)
        values[:_SUMMARY] = state, target.posterior, target.posterior_error, result.conflict, doubt
        for place, reason in enumerate(result.findings[: self._reasons]):
            if reason.weight_bounds != (0, 0):
                variable = variables.find_variable(reason.variable)
                code = self._codes(np.array(observed.get(variable, -1)), np.array(variable))
                values[_SUMMARY + 3 * place :][:3] = code, reason.weight, _error(reason.weight, reason.weight_bounds)
        return [values.tolist()], [result.log_evidence], result.status, None

    def derived(self, columns: list[int]) -> Derived:
        """Errors get columns wherever a case might need them."""
        self._expect(columns)
        shared = (finding_text(self.evidence, v) if v in self._given else None for v in range(len(self.network)))
        texts = np.array([*_state_texts(self.network), *shared, None], object)
        names = ["conclusion", "probability", "probability_error", "conflict", "conflict_error"]
        for rank in range(1, min(self._reasons, len(self._given)) + 1):
            names += f"reason_{rank}", f"weight_{rank}", f"weight_{rank}_error"
        places = [place for place, name in enumerate(names) if not (self.batched and name.endswith("_error"))]

        def fill(values: Floats) -> Iterator[list[str | None] | Floats]:
            values[0] += self.network.variables.state_start[self._aim]
            for place in places:
                is_text = not place or names[place].startswith("reason")
                yield texts[np.nan_to_num(values[place], nan=-1).astype(int)].tolist() if is_text else values[place]

        return Derived([names[place] for place in places], fill)


def _error(value: float, bounds: tuple[float, float]) -> float:
    return max(abs(bound - value) if bound != value else 0.0 for bound in bounds)
