"""Sensitivity where the sums cannot be exact.

Samples choose the parameters. A second, ordinary query then measures those alone, so that the luck that brought one to
the top is no part of its numbers. For each, that query has one more variable, whose state tells the target's and which
part of the table is used. Every error here holds whenever that query's do.
"""

import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.analysis.entries import BESIDE, ELSEWHERE, OWN
from hornbeam._kernels.arrays import Floats, Ints, starts
from hornbeam.analysis.counts import Counts, Question
from hornbeam.analysis.parameters import Free, Line, Parameters, line_of, nearer, overtaking
from hornbeam.analysis.parts import with_only
from hornbeam.analysis.sensitivity import Swings, ends_of
from hornbeam.analysis.series import within_share
from hornbeam.errors import NoAnswerError
from hornbeam.inference.sums.outcome import Posterior
from hornbeam.inference.sums.posterior import pruned_posterior
from hornbeam.inference.sums.sampling import from_posterior
from hornbeam.model.factors import with_factors
from hornbeam.model.tables import factor_scope
from hornbeam.runtime.run import Run

UNKNOWN = 1.0  # as the error of a flip: it may be anywhere, or nowhere
_PARTS = 3  # of a table
_SAMPLED_STATE_BYTES = 32  # with the copies that drawing and counting make
_LEAST_CHANCE = 1e-9  # that is assumed of a side of the target which no draw has met


def first_look(question: Question, run: Run) -> Floats | None:
    """A rough posterior of the target, or None if the findings are impossible."""
    graph, allowed = with_only(question.graph, question.factors, question.allowed)
    needed = np.arange(graph.variable_count) == question.target
    query = partial(pruned_posterior, graph, allowed, needed, "auto")
    found = within_share(query, run, run.settings.analysis.first_look_share)
    return None if found.log_total == -math.inf else found.marginals[needed.repeat(graph.sizes)]


def sampled_counts(parameters: Parameters, question: Question, state: int, chance: float, run: Run) -> Counts:
    """With the target in this state, and then in any other. They are fit only for choosing."""
    graph, allowed = with_only(question.graph, question.factors, question.allowed)
    tuning, count = run.settings.analysis, parameters.graph.factor_count
    tables = question.factors[question.factors < count]
    most_states = min(tuning.sampled_states, int(tuning.sampled_memory_share * run.memory.left / _SAMPLED_STATE_BYTES))
    samples = np.empty((min(tuning.samples, most_states // graph.variable_count + 1), graph.variable_count), np.int64)
    states = slice(*starts(graph.sizes)[question.target :][:2])
    holds = np.arange(graph.sizes[question.target]) == state
    log_totals = np.log(np.maximum([chance, 1 - chance], _LEAST_CHANCE))
    counts = np.zeros((2, len(parameters.graph.costs)))

    def draw(side: int, part: Run) -> Posterior:
        own = allowed.copy()
        own[states] &= ~holds if side else holds
        return from_posterior(graph, own, samples, part)

    def tally(side: int, stage: Run, share: float) -> None:
        if within_share(partial(draw, side), stage, share).log_total == -math.inf:
            log_totals[side] = -math.inf
        else:
            cells = parameters.cells(samples[:, :count].copy())[:, tables]
            counts[side] = np.bincount(cells.ravel(), minlength=counts.shape[1]) / len(samples)

    with run.part(tuning.sampling_share, settings=run.settings.changed(approximation={"most_sample_error": 1})) as both:
        likelier = int(log_totals.argmax())
        tally(likelier, both, 1 / 2)
        with suppress(NoAnswerError):  # the other side may be too rare to meet, and one is enough to choose by
            tally(1 - likelier, both, 1)
    used = np.flatnonzero(counts.any(axis=0))
    return Counts(log_totals, used, counts[:, used])


class Bounded(NamedTuple):
    least: Floats
    estimate: Floats
    most: Floats

    @classmethod
    def within(cls, estimate: Floats, errors: Floats) -> "Bounded":
        return cls(np.maximum(estimate - errors, 0), estimate, np.minimum(estimate + errors, 1))

    @property
    def error(self) -> Floats:
        return np.maximum(self.most - self.estimate, self.estimate - self.least)


class Measured:
    """The target's posterior, and how it depends on some parameters."""

    def __init__(self, parameters: Parameters, question: Question, free: Free, run: Run) -> None:
        graph, allowed = with_only(question.graph, question.factors, question.allowed)
        target, size = question.target, graph.sizes.item(question.target)
        sizes, scopes, tables, tellers = graph.sizes.tolist(), list[list[int]](), list[Floats](), []

        def add(parents: list[int], states: Ints, count: int) -> int:
            """A variable that is in these states, for each of its parents' joint states."""
            scopes.append([*parents, len(sizes)])
            tables.append(np.where(states.reshape(-1, 1) == np.arange(count), 0, np.inf).ravel())
            sizes.append(count)
            return len(sizes) - 1

        for entry, table in zip(free.entries.tolist(), parameters.tables_of(free.entries).tolist(), strict=True):
            scope = factor_scope(parameters.graph, table)
            cell = np.unravel_index(entry - parameters.graph.table_start[table], graph.sizes[scope])
            *in_row, is_own = (np.arange(sizes[variable]) == own for variable, own in zip(scope, cell, strict=True))
            part = add([table], np.where(is_own, OWN, BESIDE), _PARTS)
            for parent, agrees in zip(scope, in_row, strict=False):
                part = add([parent, part], np.where(agrees[:, np.newaxis], np.arange(_PARTS), ELSEWHERE), _PARTS)
            tellers.append(add([target, part], np.arange(size * _PARTS), size * _PARTS))
        if tellers:
            graph = with_factors(graph._replace(sizes=np.array(sizes)), scopes, tables)
        needed = np.bincount([target, *tellers], minlength=len(sizes)) > 0
        allowed = np.append(allowed, np.ones(sum(sizes) - len(allowed), np.bool_))
        found = within_share(partial(pruned_posterior, graph, allowed, needed, "auto"), run, 1)
        self.possible = found.log_total > -math.inf
        asked = needed.repeat(sizes)
        errors = np.zeros(len(asked)) if found.errors is None else found.errors
        every = Bounded.within(found.marginals[asked], errors[asked])
        self.posterior = Bounded._make(numbers[:size] for numbers in every)
        self._parts = np.array(every)[:, size:].reshape(3, len(tellers), size, _PARTS)
        self._free = free

    def _lines(self, states: Ints | list[int]) -> list[Line]:
        """Of P(any of these states, findings) over the present P(findings): the least, the estimate and the most."""
        return [line_of(self._free, *parts.T) for parts in self._parts[:, :, states].sum(axis=2)]

    def swings(self, state: int, spread: float) -> tuple[Swings, Swings]:
        """The estimates, and their errors."""
        others = np.delete(np.arange(self._parts.shape[2]), state)
        ends, chances = ends_of(self._free, spread), np.array(self.posterior)[:, state]
        holds, fails = self._at(ends, [state], chances), self._at(ends, others, 1 - chances[::-1])
        totals = holds + fails[::-1]
        ratios = np.divide(holds, totals, out=np.zeros_like(holds), where=totals > 0)
        ratios += (totals == 0) * np.array([0, chances[1], 1]).reshape(3, 1, 1)
        gain, loss = self._slopes([state]), self._slopes(others)[::-1]
        slopes = np.array([(1 - chance) * gain - chance * loss for chance in chances])
        found = (
            Bounded(slopes[:, 0].min(axis=0), slopes[1, 1], slopes[:, 2].max(axis=0)),
            Bounded(*ratios.min(axis=1)),
            Bounded(*ratios.max(axis=1)),
        )
        return Swings._make(one.estimate for one in found), Swings._make(one.error for one in found)

    def _at(self, ends: Floats, states: Ints | list[int], now: Floats) -> Floats:
        """The lines of these states at both ends. Near the present value, their total and slope bound them better."""
        least, estimate, most = (line.at(ends) for line in self._lines(states))
        moves = self._slopes(states)[:, np.newaxis] * (ends - self._free.values)
        least, most = np.maximum(least, now[0] + moves.min(axis=0)), np.minimum(most, now[2] + moves.max(axis=0))
        return np.array([np.minimum(least, estimate), estimate, np.maximum(most, estimate)])

    def _slopes(self, states: Ints | list[int]) -> Floats:
        parts = self._parts[:, :, states].sum(axis=2)
        slopes: Floats = parts[..., OWN] / self._free.values - parts[::-1, :, BESIDE] / self._free.rests
        return slopes

    def flips(self, leader: int) -> tuple[Floats, Floats]:
        """The nearest value at which another state passes this one, or NaN; and its error."""
        values, ahead = self._free.values, self._lines([leader])
        found, doubtful = np.nan * values, np.zeros(len(values), np.bool_)
        distances = np.full((3, 2, len(values)), np.inf)  # to a flip that is possible, expected or sure; down and up
        for state in np.delete(np.arange(self._parts.shape[2]), leader).tolist():
            rival = self._lines([state])[::-1]
            doubtful |= rival[0].at(values) >= ahead[0].at(values)
            places = np.array(list(map(overtaking, ahead, rival)))
            found = nearer(values, found, places[1])
            for side, steps in enumerate((values - places, places - values)):
                distances[:, side] = np.minimum(distances[:, side], np.where(steps >= 0, steps, np.inf))
        possible, expected, sure = np.where(found > values, distances[:, ::-1], distances)  # its own side first
        settled = ~doubtful & (sure[0] < possible[1])
        with np.errstate(invalid="ignore"):
            errors = np.where(settled, Bounded(possible[0], expected[0], sure[0]).error, UNKNOWN)
        return found, np.where(~doubtful & np.isinf(possible).all(axis=0), 0, errors)
