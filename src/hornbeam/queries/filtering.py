"""Beliefs about the present step of a dynamic network, given the findings so far.

All that the past says about the future is in the joint distribution of the carried variables. Each step takes that as
one more table, and hands on its own.
"""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam._kernels.graph import FactorGraph
from hornbeam._kernels.jit import clock
from hornbeam.errors import ImpossibleEvidenceError, InputError, NoAnswerError
from hornbeam.model.dynamic import DynamicNetwork
from hornbeam.model.factors import with_factors
from hornbeam.model.findings import Evidence, Findings
from hornbeam.model.limits import MAX_ENTRIES
from hornbeam.model.tables import factor_scope
from hornbeam.results.beliefs import BeliefsResult
from hornbeam.solvers.elimination import Elimination
from hornbeam.solvers.junction_tree import JunctionTree
from hornbeam.solvers.memory import Memory
from hornbeam.solvers.options import Options
from hornbeam.structure.ordering import exact_order
from hornbeam.work import finish


def filter_beliefs(
    network: DynamicNetwork, steps: Iterable[Findings], *, memory: int | str | None = None
) -> Iterator[BeliefsResult]:
    """Exact beliefs after each step's findings, which use plain names. Memory does not grow with the steps.

    `steps` is read one item at a time, so it may be endless; `log_evidence` is that of all findings so far.

    Raises `ImpossibleEvidenceError` at a step that cannot follow those before it, and `NoAnswerError` if one step does
    not fit in `memory`.
    """
    if not isinstance(network, DynamicNetwork):
        raise InputError(f"filtering needs a DynamicNetwork that is not unrolled, not {type(network).__name__}")
    if isinstance(steps, str | Mapping) or not isinstance(steps, Iterable):
        raise InputError("filtering takes a list with the findings of each step, such as [{'Alarm': 'on'}, None]")
    room, sizes = Options(memory=memory).new_memory(), network.graph.sizes
    carried = [variable for variable in network.carried if sizes[variable] > 1]
    if (joint := math.prod(sizes[carried].tolist())) > MAX_ENTRIES:
        raise NoAnswerError(f"one step hands on {len(carried):,} variables, too many to filter exactly")
    room.require(64 * joint)
    static = set(network.static)
    past = [variable if variable in static else len(network) + variable for variable in carried]
    first = _Step(network.graph, len(network), [], carried, room)
    return _filter(network, steps, first, _Step(network.later.graph, len(network), past, carried, room))


def _filter(
    network: DynamicNetwork, steps: Iterable[Findings], first: "_Step", later: "_Step"
) -> Iterator[BeliefsResult]:
    variables, past, log_evidence = network.variables, np.zeros(1), 0.0
    lasting, state_start = sorted({*network.repeated, *network.carried}), variables.state_start.tolist()
    at_first, afterwards = set(range(len(network))).difference(network.terminal), set(lasting)
    for number, findings in enumerate(steps):
        started = clock()
        try:
            evidence = Evidence.of(variables, findings)
        except InputError as error:
            raise InputError(f"step {number}: {error}") from None
        for variable in set(evidence.given) - (afterwards if number else at_first):
            reason = "belongs to the first step" if variable in at_first else "depends on the last step, so unroll"
            raise InputError(f"step {number}: there can be no finding on {variables.names[variable]!r}: it {reason}")
        step = later if number else first
        step.load(_costs_by_state(evidence), past)
        log_total, marginals = step.marginals()
        if log_total == -math.inf:
            raise ImpossibleEvidenceError(f"step {number}: the findings are impossible after those before them")
        past, log_evidence = step.joint() + log_total, log_evidence + log_total
        beliefs = {
            variables.names[v]: dict(
                zip(variables.states(v), marginals[state_start[v] : state_start[v + 1]], strict=True)
            )
            for v in lasting
        }
        yield BeliefsResult("exact", beliefs, log_evidence, "filtering", clock() - started, (), None)


def _costs_by_state(evidence: Evidence) -> Floats:
    costs, state_start = np.where(evidence.allowed_states(), 0, np.inf), evidence.variables.state_start
    for variable, weights in evidence.weighted.items():
        costs[state_start[variable] : state_start[variable + 1]] += weights
    return costs


class _Step:
    """One step's tables, then one for the findings on each of its `count` variables, then the joint of the `past`."""

    def __init__(self, tables: FactorGraph, count: int, past: list[int], carried: list[int], memory: Memory) -> None:
        sizes, self.carried, self.given = tables.sizes, carried, len(tables.costs)
        scopes = [*([variable] for variable in range(count)), past]
        self.graph = with_factors(tables, scopes, [np.zeros(sizes[scope].prod()) for scope in scopes])
        self.log_uniform = -float(np.log(sizes[past]).sum())  # the template's stand-in for the past
        self.order = self._order([], memory)
        self.order_of_rest = self._order(carried, memory)

    def _order(self, kept: list[int], memory: Memory) -> Ints:
        last = np.isin(np.arange(self.graph.variable_count), kept)
        order = finish(exact_order(self.graph, last=last))
        if order is None:
            raise NoAnswerError("one step of this network is too wide to filter exactly")
        memory.require(JunctionTree(self.graph, order.variables).bytes)
        return order.variables[: len(last) - len(kept)]

    def load(self, findings: Floats, past: Floats) -> None:
        self.graph.costs[self.given :] = np.concatenate([findings, past + self.log_uniform])

    def marginals(self) -> tuple[float, list[float]]:
        """ln P(these findings | earlier ones), and an item for each state of each variable."""
        tree, marginals = JunctionTree(self.graph, self.order), np.empty(self.graph.sizes.sum())
        log_total = finish(tree.propagate(np.zeros(self.graph.variable_count, np.int64)))
        marginals[tree.step_states] = tree.marginals
        return log_total, marginals.tolist()

    def joint(self) -> Floats:
        """The costs of the carried variables together with these findings."""
        elimination, sizes = Elimination(self.graph, self.order_of_rest), self.graph.sizes
        finish(elimination.run(summed=len(self.order_of_rest)))
        tables, joint, kept = elimination.all_tables(), np.zeros(sizes[self.carried]), set(self.carried)
        for table in range(tables.factor_count):
            scope = factor_scope(tables, table)
            if kept.issuperset(scope):
                costs = tables.costs[tables.table_start[table] : tables.table_start[table + 1]].reshape(sizes[scope])
                joint += costs.transpose(np.argsort(scope)).reshape(
                    [sizes[v] if v in scope else 1 for v in self.carried]
                )
        return joint.ravel()
