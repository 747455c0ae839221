"""A Bayesian network and findings as a high-order network, and the way back from its states to names."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Flags, Floats, Ints, lengths
from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import ImpossibleEvidenceError, InputError
from hornbeam.inference.best.feasibility import impossible
from hornbeam.inference.reduce.lookups import Lookups
from hornbeam.inference.reduce.reduction import Reduction
from hornbeam.model.factors import cost_at
from hornbeam.model.findings import Evidence, Findings, evidence_for
from hornbeam.model.network import Network
from hornbeam.model.variables import listed
from hornbeam.recurrent.network import HighOrderNetwork, Outputs
from hornbeam.recurrent.translation import Conditioned, Recipe, Scale, translate
from hornbeam.results.explanations import Assignment, Explanation
from hornbeam.runtime.memory import Memory
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import Run
from hornbeam.runtime.work import finish

_ROW_LIMITS = (1, 4, 16, 64)
_REDUCTION_BYTES = 2**31  # fixed, so that a reduction comes out the same on every machine


@dataclass(frozen=True)
class Decoded:
    """What a state of the network means: an explanation, or else the `fault` that keeps it from being one."""

    explanation: Explanation | None
    fault: str | None = None

    @property
    def valid(self) -> bool:
        return self.explanation is not None

    def to_dict(self) -> dict[str, Any]:
        if self.explanation is None:
            return {"valid": False, "fault": self.fault}
        found = self.explanation
        return {"valid": True, "assignment": dict(found.assignment), "log_probability": found.log_probability}


class Reduced(NamedTuple):
    """What a reduction left, and the way back from it."""

    graph: FactorGraph
    lookups: Lookups

    def lift(self, states: Ints) -> Ints:
        return self.lookups.lift(states)


def _estimated_units(source: Conditioned | Reduction) -> int:
    """One for each state, and a hidden one for each entry of high order that costs more than its table's least."""
    graph = source.graph
    entries = lengths(graph.table_start)
    costly = graph.costs > Scale.of(graph).least.repeat(entries) + 1e-9
    return int(graph.sizes.sum() + (costly & (lengths(graph.scope_start) > 2).repeat(entries)).sum())


def _smallest_reduction(graph: FactorGraph, allowed: Flags) -> Conditioned | Reduced:
    """Eliminating variables raises the order, which costs hidden units later: stop where units are fewest in all."""
    best: Conditioned | Reduction = Conditioned(graph, allowed)
    for row_limit in _ROW_LIMITS:
        reduction = Reduction(graph, allowed)
        finish(reduction.simplify(row_limit, Memory(_REDUCTION_BYTES)))
        if reduction.settled:
            best = reduction
            break
        best = min(best, reduction, key=_estimated_units)
    return best if isinstance(best, Conditioned) else Reduced(best.graph, best.lookups())


def units_of(model: Network, source: Conditioned | Reduced) -> list[Hashable]:
    """(name, state) pairs; after a reduction, which makes new variables, pairs of numbers."""
    if isinstance(source, Conditioned):
        return [(model.names[v], model.variables.states(v)[state]) for v, state in source.originals()]
    return [(v, state) for v, size in enumerate(source.graph.sizes) for state in range(size)]


class Encoding:
    """What `encode` returns. Where each variable has one unit on, the energy is -ln P(explanation, evidence)."""

    def __init__(self, model: Network, evidence: Evidence, recipe: Recipe, reduce: bool | Reduced) -> None:
        """`reduce` may be a reduction that was stored."""
        self.model = model = model.tabulated()
        self.evidence = evidence = replace(evidence, variables=model.variables)
        self.reduced = bool(reduce)
        self._scored = evidence.with_likelihoods(model.graph)
        allowed = evidence.allowed_states()
        try:
            make = _smallest_reduction if reduce else Conditioned
            self.source = reduce if isinstance(reduce, Reduced) else make(self._scored, allowed)
            self.translation = finish(translate(self.source.graph, recipe))
        except ImpossibleEvidenceError:
            raise impossible(model, evidence, Run(Options())) from None

    @cached_property
    def network(self) -> HighOrderNetwork:
        units = units_of(self.model, self.source)
        return HighOrderNetwork.from_graph(units, self.translation.graph, self.translation.suited)

    @cached_property
    def variables(self) -> list[Any]:
        """The first part of the units' labels: the variables that the findings leave open."""
        units: Any = self.network.units
        return [units[first][0] for first in self.translation.state_start[:-1]]

    @property
    def penalties(self) -> dict[Any, float]:
        return dict(zip(self.variables, self.translation.penalties.tolist(), strict=True))

    @property
    def zero_cost(self) -> float:
        """The cost that stands for a table entry of zero."""
        return self.translation.zero_cost

    def decode(self, state: Outputs) -> Decoded:
        """Name a 0/1 state, and score it on the model's own tables. Hidden units in a mapping are ignored."""
        outputs: Floats = self.network.output_array(state)
        if not np.isin(outputs, (0, 1)).all():
            raise InputError("only outputs of 0 or 1 can be decoded")
        if len(broken := self.translation.broken_variables(outputs)):
            names = listed([str(self.variables[variable]) for variable in broken])
            kind = "reduced variables" if isinstance(self.source, Reduced) else "variables"
            return Decoded(None, f"not exactly one state for the {kind} {names}")
        states = self.translation.states(outputs)
        if cost_at(self.source.graph, states) == math.inf:
            return Decoded(None, "probability zero")
        states = self.source.lift(states)
        return Decoded(Explanation(Assignment(self.model.variables, states), 0.0 - cost_at(self._scored, states)))

    def __repr__(self) -> str:
        return f"<Encoding of {self.model.name!r} as {self.network!r}>"


def encode(
    network: Network,
    findings: Findings = None,
    *,
    encoding: str = "softmax",
    penalty: float | None = None,
    zero_cost: float | None = None,
    shift: bool = True,
    reduce: bool = False,
) -> Encoding:
    """The high-order network whose states of least energy are the most probable explanations.

    One unit of each variable is kept on by a "softmax" group or by a "penalty". A `penalty` or `zero_cost` that is set
    by hand may be too small for that promise. `shift` moves each table's least cost into the constant. `reduce` first
    prunes and eliminates what can be done exactly, which may drop some of several equally good explanations.
    """
    recipe = Recipe(encoding, penalty, zero_cost, shift)
    return Encoding(network, evidence_for(network, findings), recipe, bool(reduce))
