"""How a posterior depends on every parameter, from one gradient for each state of the target.

P(target state, findings) is linear in any one entry, so the posterior is a ratio of two lines (Castillo, Gutiérrez and
Hadi, 1997; Coupé and van der Gaag, 2002). The entry's expected count, and those of its row and table, give their ends.
"""

from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.analysis.counts import Counts, Question
from hornbeam.analysis.parameters import Free, Line, Parameters, line_of, nearer, overtaking
from hornbeam.analysis.parts import ancestry
from hornbeam.model.findings import Evidence
from hornbeam.model.network import Network

_SAME = 1e-11  # within this ratio, two lines differ by rounding alone


def question_of(network: Network, parameters: Parameters, evidence: Evidence, target: int) -> Question:
    """About the ancestors of the target and the findings, with each noisy gate as its draws."""
    above = ancestry(network, [target, *evidence.given])
    gates = [child for child in above.tolist() if child in parameters.gates]
    graph = evidence.with_likelihoods(parameters.joined(gates))
    draws = (parameters.first_draw[g] + at for g in gates for at in range(len(parameters.gates[g].parents) + 1))
    added = np.arange(parameters.graph.factor_count, graph.factor_count)
    factors = np.concatenate([above[~parameters.owned_by_gates[above]], np.fromiter(draws, np.int64), added])
    allowed, own = graph.all_states(), evidence.allowed_states()
    allowed[: len(own)] = own
    return Question(graph, np.sort(factors), parameters.movable, allowed, target)


class Swings(NamedTuple):
    """For each of some entries."""

    derivative: Floats
    low: Floats  # the least and the greatest posterior within the spread
    high: Floats


def ends_of(free: Free, spread: float) -> Floats:
    ends: Floats = np.clip([free.values * (1 - spread), free.values * (1 + spread)], 0, 1)
    return ends


class Lines:
    """The findings must be possible."""

    def __init__(self, parameters: Parameters, counts: Counts) -> None:
        self._parameters = parameters
        self._counts = counts
        self._possible = counts.log_totals > -np.inf
        self._uses = np.zeros(len(parameters.graph.costs))
        self.posterior: Floats = np.exp(counts.log_totals - np.logaddexp.reduce(counts.log_totals))

    def swings(self, state: int, free: Free, spread: float) -> Swings:
        others = np.flatnonzero(self._possible & (np.arange(len(self.posterior)) != state))
        chance, against = self.posterior[state], self.posterior[others].sum()
        if not self._possible[state] or not len(others):  # no entry of zero moves, so it stays certain
            return Swings(np.zeros(len(free.entries)), *np.full((2, len(free.entries)), chance))
        holds, fails = self._line(np.array([state]), free), self._line(others, free)
        matters = np.any([np.abs(one - other) > _SAME * one for one, other in zip(holds, fails, strict=True)], axis=0)
        slope = (holds.at_one - holds.at_zero) - (fails.at_one - fails.at_zero)
        ends = ends_of(free, spread)
        share, rest = chance * holds.at(ends), against * fails.at(ends)
        # Where the findings become impossible, both lines end at zero, so their ratio never changed.
        less, more = np.divide(share, share + rest, out=np.full(ends.shape, chance), where=matters & (share + rest > 0))
        return Swings(np.where(matters, chance * against * slope, 0.0), np.minimum(less, more), np.maximum(less, more))

    def flips(self, leader: int, free: Free) -> Floats:
        """For each entry, the nearest value at which another state passes this one, or NaN."""
        ahead, found = self._line(np.array([leader]), free).times(self.posterior[leader]), np.nan * free.values
        for state in np.flatnonzero(self._possible).tolist():
            if state != leader:
                rival = self._line(np.array([state]), free).times(self.posterior[state])
                found = nearer(free.values, found, overtaking(ahead, rival))
        return found

    def _line(self, states: Ints, free: Free) -> Line:
        """Of P(any of these states, findings), over its present value."""
        log_totals, entries, by_state = self._counts
        shares = np.exp(log_totals[states] - np.logaddexp.reduce(log_totals[states]))
        self._uses[entries] = sum(share * by_state[state] for share, state in zip(shares, states, strict=True))
        own, beside, elsewhere = self._parameters.split(self._uses, free.entries)
        elsewhere[own + beside + elsewhere == 0] = 1  # a table that has no bearing
        return line_of(free, own, beside, elsewhere)
