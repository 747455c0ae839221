"""Answers distinct cases: in the batch kernels where they fit, and otherwise by the ordinary queries.

Those are slow to import, and most sheets need neither.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam._kernels.exact.small import UNOBSERVED
from hornbeam._kernels.jit import clock
from hornbeam.errors import ImpossibleEvidenceError, NoAnswerError
from hornbeam.inference.exact.batch import MOST_RANKED, BatchElimination, BatchPropagation
from hornbeam.model.findings import Evidence, Findings, listed_findings
from hornbeam.model.network import Network
from hornbeam.queries.common import Names, evidence_of_query, find_variables, flags_of, uninterrupted
from hornbeam.results.cases import IMPOSSIBLE, NO_ANSWER, Answers, Derived
from hornbeam.results.tabular import between
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import Run

_WORK_PER_ENTRY = 20
_REMEMBERED_VALUES = 1 << 22
_MOST_BLAMED = 200  # searches for the findings at fault, each of which takes a millisecond or more

Single = tuple[list[list[Any]], list[float], str, str | None]  # values and logs by rank, the status, the message


class Answerer:
    """`findings` hold in every case. `names` are the variables to show, or None for all.

    Each subclass adds to `_keywords` what a worker needs to make a copy of it.
    """

    top = 1
    status = ""
    batch_methods: tuple[str, ...] = ()
    targets: Sequence[int] = ()  # which are predicted without their own columns
    errors = False  # whether the values go on with errors and bounds
    width: int  # values for each case and rank
    blank: float = 0.0  # the value where there is no answer, of the values' type

    def __init__(
        self, network: Network, findings: Findings, names: Names | None, options: Options, method: str
    ) -> None:
        self._findings = listed_findings(findings)
        self.evidence = evidence_of_query(network, self._findings)
        self.network = network
        self.options = options
        self.method = method
        self.shown = list(range(len(network))) if names is None else find_variables(network, names)
        self.names = None if names is None else [network.names[variable] for variable in self.shown]
        self.batched = method in self.batch_methods and not network.decisions  # each case has its own best policy
        self._keywords: dict[str, Any] = {
            "findings": self._findings,
            "names": self.names,
            "method": method,
        }
        self._conflicts: list[tuple[list[int], Ints, str]] = []
        self._searches = 0

    def _in_batch(self, cases: Ints) -> tuple[NDArray[Any], Floats]:
        raise NotImplementedError

    def _ask(self, findings: list[Any]) -> Single:
        raise NotImplementedError

    def _no_values(self, count: int) -> NDArray[Any]:
        return np.full((count, self.top, self.width), self.blank)

    def derived(self, columns: list[int]) -> Derived | None:
        """For a sheet with columns for these variables, unless the values are states or beliefs."""
        return None

    def _batch_arguments(self) -> tuple[Any, Any, float, Run]:
        """The shared findings become factors, so that a case which contradicts one is impossible."""
        evidence = self.evidence
        for variable, state in self.evidence.observed.items():
            evidence = evidence.supposing(variable, state)
        run = Run(self.options)
        entries = min(run.settings.sheets.batch_entries, run.allowance / _WORK_PER_ENTRY)
        observed = flags_of(self.network, evidence.observed)
        return evidence.with_likelihoods(self.network.graph), observed, entries, run

    def recipe(self) -> Callable[[Network], "Answerer"]:
        """Makes a worker's copy of this from its copy of the network. Workers are many, so each takes one thread."""
        options = replace(self.options, threads=self.options.threads or 1)
        return partial(type(self), options=options, **self._keywords)

    def unanswered(self, count: int) -> Answers:
        return self._answers(self._no_values(count), np.full((count, self.top), np.nan))

    def _answers(self, values: NDArray[Any], logs: Floats) -> Answers:
        return Answers(values, logs, np.full(len(logs), self.status, object), np.full(len(logs), None, object))

    def _widened(self, columns: list[int], states: NDArray[Any]) -> Ints:
        given = np.full((len(states), self.network.graph.variable_count), UNOBSERVED, np.int64)
        given[:, columns] = states
        return given

    def solve(
        self,
        columns: list[int],
        states: NDArray[Any],
        on_case: Callable[[float], None] = lambda _: None,
        until: float = math.inf,
    ) -> Answers:
        """`states` has a column for each of these variables. No case's answer depends on the others.

        `on_case` gets the share done, while they are slow. Once the clock has passed `until`, the rest get NaN.
        """
        given = self._widened(columns, states)
        if self.batched:
            cases = given.copy() if self.evidence.observed else given
            for variable, state in self.evidence.observed.items():
                cases[cases[:, variable] == UNOBSERVED, variable] = state
            answers = self._answers(*self._in_batch(cases))
        else:
            answers = self.unanswered(len(given))
        values, logs, statuses, messages = answers
        too_wide = np.flatnonzero(np.isnan(logs[:, 0]))
        for done, case in enumerate(too_wide, len(given) - len(too_wide)):
            on_case(done / len(given))
            found, found_logs, statuses[case], messages[case] = self._single(given[case].tobytes())
            logs[case] = -np.inf
            if found:
                values[case, : len(found)] = found
                logs[case, : len(found)] = found_logs
            if clock() > until:
                break
        return answers

    def _findings_of(self, case: Ints) -> list[Any]:
        names = self.network.names
        states = self.network.variables.states
        return [*self._findings, *((names[v], states(v)[case[v]]) for v in np.flatnonzero(case >= 0).tolist())]

    @cached_property
    def _single(self) -> Callable[[bytes], Single]:
        @lru_cache(_REMEMBERED_VALUES // (self.top * self.width + self.network.graph.variable_count + 100))
        def single(case: bytes) -> Single:
            try:
                return self._ask(self._findings_of(np.frombuffer(case, np.int64)))
            except ImpossibleEvidenceError as error:
                return [], [], IMPOSSIBLE, str(error)
            except NoAnswerError as error:
                return [], [], NO_ANSWER, str(error)

        return single

    def blame(self, columns: list[int], states: NDArray[Any], answers: Answers) -> None:
        """Name the findings at fault in the cases that the batch kernels found impossible.

        A conflict that is found in one case explains all later ones with the same findings on those variables.
        """
        cases = np.flatnonzero(answers.logs[:, 0] == -np.inf)
        cases = cases[answers.statuses[cases] == self.status]
        given = self._widened(columns, states[cases])
        answers.statuses[cases] = IMPOSSIBLE
        answers.messages[cases] = str(ImpossibleEvidenceError())
        known = 0
        while len(cases) and (known < len(self._conflicts) or self._searches < _MOST_BLAMED):
            if known == len(self._conflicts):
                self._conflicts.append(self._conflict_in(given[0]))
            variables, states, message = self._conflicts[known]
            same = (given[:, variables] == states).all(axis=1)
            answers.messages[cases[same]] = message
            cases = cases[~same]
            given = given[~same]
            known += 1

    def _conflict_in(self, case: Ints) -> tuple[list[int], Ints, str]:
        self._searches += 1
        evidence = Evidence.of(self.network.variables, self._findings_of(case))
        from hornbeam.inference.best.feasibility import impossible

        error = impossible(self.network, evidence, Run(self.options))
        variables = find_variables(self.network, error.conflict)
        return variables, case[variables], str(error)


class ExplainAnswerer(Answerer):
    status = "optimal"
    batch_methods = ("auto", "elimination")
    blank = 0

    def __init__(self, *arguments: Any, top: int, settings: Mapping[str, Any], **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.top = top
        self.width = len(self.shown)
        self._settings = settings
        self._keywords.update(top=top, settings=settings)
        self.batched &= top <= MOST_RANKED and not self.network.compiled.chains  # whose values must be summed out
        self.batched &= not self.network.compiled.objective  # whose totals must be exact, and within its bound

    @cached_property
    def _batch(self) -> BatchElimination:
        over = None if self.names is None else flags_of(self.network, self.shown)
        return BatchElimination(*self._batch_arguments(), self.top, over)

    def _in_batch(self, cases: Ints) -> tuple[Ints, Floats]:
        found, logs = self._batch.explain(cases)
        return found if self.names is None else found[:, :, self.shown], logs

    def _states_of(self, assignment: Mapping[str, str]) -> list[int]:
        variables = self.network.variables
        return [variables.find_state(v, assignment[variables.names[v]]) for v in self.shown]

    def _ask(self, findings: list[Any]) -> Single:
        from hornbeam.queries.explain import explain

        settings = self.options.keywords() | dict(self._settings)
        result = explain(self.network, findings, top=self.top, over=self.names, method=self.method, **settings)
        states = [self._states_of(found.assignment) for found in uninterrupted(result).explanations]
        doubt = f"no explanation has ln P above {result.log_upper_bound:z.6f}"
        doubts = [doubt] * (result.status != "optimal" and math.isfinite(result.log_upper_bound))
        for rank, found in enumerate(result.explanations if result.estimated else (), 1):
            doubts.append(f"ln P of #{rank} {between(found.log_probability, *found.log_probability_bounds)}")
        message = "; ".join(doubts) or None
        return states, [found.log_probability for found in result.explanations], result.status, message


class BeliefsAnswerer(Answerer):
    status = "exact"
    batch_methods = ("auto", "junction-tree")

    def __init__(self, *arguments: Any, errors: bool | None = None, **named: Any) -> None:
        """The columns are fixed before the first case is read, so errors get some wherever a case might need them."""
        super().__init__(*arguments, **named)
        self.targets = [] if self.names is None else self.shown
        self.errors = not (self.batched and self._batch.fits_every_case) if errors is None else errors
        shown = np.array(self.shown, np.int64)
        self.owners = shown.repeat(self.network.variables.sizes[shown])  # the variable of each value
        if self.errors:
            self.owners = np.concatenate([self.owners, shown, [-1, -1]])
        self.width = len(self.owners)
        self._keywords.update(errors=self.errors)

    @cached_property
    def _batch(self) -> BatchPropagation:
        return BatchPropagation(*self._batch_arguments())

    def _in_batch(self, cases: Ints) -> tuple[Floats, Floats]:
        posteriors, logs = self._batch.beliefs(cases, self.shown)
        if self.errors:
            posteriors = np.column_stack([posteriors, np.zeros((len(cases), len(self.shown))), logs, logs])
        return posteriors[:, None], logs[:, None]

    def _ask(self, findings: list[Any]) -> Single:
        from hornbeam.inference.sums.kept import forget_trees
        from hornbeam.queries.beliefs import beliefs

        if self.options.work:  # a kept tree would make this case's answer depend on those before it
            forget_trees(self.network)
        result = beliefs(self.network, findings, of=self.names, method=self.method, **self.options.keywords())
        if result.inexactness and result.inexactness.interrupted:
            raise KeyboardInterrupt
        values = [value for belief in result.beliefs.values() for value in belief.values()]
        errors = [result.errors[name] for name in result.beliefs]
        if self.errors:
            values += [*errors, *result.log_evidence_bounds]
        doubt = None if result.status == "exact" else f"a belief may be off by up to {max(errors, default=0):.3g}"
        return [values], [result.log_evidence], result.status, doubt
