"""How far each parameter can move before the best explanation changes (Chan and Darwiche, 2006).

Moving one entry scales all explanations that use the same entry of its table alike. So the best explanation that uses
each entry is all that is needed, and one walk back over the elimination finds those.
"""

from functools import partial

import numpy as np

from hornbeam._kernels.arrays import Floats
from hornbeam.analysis.parameters import LEAK, Free, Line, Parameters, line_of, nearer, overtaking
from hornbeam.analysis.parts import Part, Tracing
from hornbeam.analysis.uses import uses_of
from hornbeam.errors import NoAnswerError
from hornbeam.inference.exact.elimination import Elimination
from hornbeam.inference.planner.eliminating import exact_plan
from hornbeam.model.findings import Evidence
from hornbeam.model.network import Network
from hornbeam.model.tables import factor_scope
from hornbeam.runtime.run import Run

_PASSES = 5  # what both ways may cost, in eliminations
_TOO_WIDE = (
    "without a target, sensitivity needs exact elimination, and this model is too wide for it within the limits of "
    "time and memory"
)


class Rivals:
    """The network's gates must be tables. `states` is the best explanation, unless `cost` is infinite."""

    def __init__(self, network: Network, evidence: Evidence, run: Run) -> None:
        self.parameters = parameters = Parameters(network)
        self._graph = network.graph
        self._run = run
        self.cost = np.inf
        graph = evidence.with_likelihoods(network.graph)
        tracked = parameters.movable[: parameters.own_count] | parameters.owned_by_gates
        tracing = Tracing(graph, np.arange(graph.factor_count), tracked, evidence.allowed_states(), [], run)
        routes = tracing.routes(summed=False)
        if routes and not any(self._solve(route.parts[0]()) for route in routes):
            raise NoAnswerError(_TOO_WIDE)

    def _solve(self, part: Part) -> bool:
        """False if it is too wide."""
        run, elimination = self._run, partial(Elimination, clamp_rest=True)
        plan = run.finish(exact_plan(elimination, part.graph, run, run.allowance / _PASSES, clamped=part.clamped))
        if not plan or not run.memory.reserve(plan.bytes):
            return False
        run.finish(plan.run())
        self.cost = plan.least_cost()
        if self.cost < np.inf:
            self.states = part.renaming.lift(plan.complete(np.zeros_like(part.graph.sizes)))
            self._best = self.parameters.cells(self.states[np.newaxis])[0]
            self._plan = plan
            self._entries = part.entries[: part.entries.searchsorted(len(self._graph.costs))]
        return True

    def changes(self, top: int | None) -> Floats:
        """For each free parameter, the least change that alters the explanation, or NaN. The `top` least are right.

        Rivals that are far behind are left out, unless they could be among those.
        """
        free = self.parameters.free
        if top is not None and top < len(free.entries):
            ceiling = self._run.settings.analysis.first_regret
            regrets = self._regrets(ceiling)
            least = self._changes(free, np.minimum(regrets, ceiling))
            # Those that are first if every unknown rival is at the ceiling remain so, if none of them rests on one.
            first = np.flatnonzero(least <= np.nan_to_num(np.partition(least, top - 1)[top - 1], nan=1))
            if np.array_equal(self._changes(free.only(first), regrets), least[first]):
                return least
        return self._changes(free, self._regrets(np.inf))

    def _regrets(self, ceiling: float) -> Floats:
        return self._run.finish(uses_of(self._plan, ceiling=ceiling))[: len(self._entries)]

    def _changes(self, free: Free, regrets: Floats) -> Floats:
        self._strengths = np.zeros(len(self._graph.costs))  # of the best explanation with each entry, over the best's
        near = np.flatnonzero(regrets + self._graph.costs[self._entries] < np.inf)
        self._strengths[self._entries[near]] = np.exp(-np.maximum(regrets[near], 0))
        plain = free.only(slice(free.entries.searchsorted(len(self._strengths))))
        of_gates = [self.flip(entry)[0] for entry in free.entries[len(plain.entries) :].tolist()]
        changes: Floats = np.abs(np.append(self._flips(plain), of_gates) - free.values)
        return changes.round(13)

    def _flips(self, free: Free) -> Floats:
        """For each of these entries, the nearest value at which another explanation is best, or NaN."""
        leading, zeros = np.zeros(len(self._strengths)), np.zeros(len(free.entries))
        leading[self._best] = 1
        leader = line_of(free, *self.parameters.split(leading, free.entries))
        own, beside, elsewhere = self.parameters.split(self._strengths, free.entries, largest=True)
        found = overtaking(leader, Line(zeros, own / free.values))
        for rival in Line(beside / free.rests, zeros), Line(elsewhere, elsewhere):
            found = nearer(free.values, found, overtaking(leader, rival))
        return found

    def flip(self, entry: int) -> tuple[float, dict[int, int]]:
        """The same for one parameter, with the states that the new explanation changes in the table's variables."""
        table, scales = self._scales(entry)
        first, last = self._graph.table_start[table : table + 2]
        self._run.spent += self._run.settings.analysis.call_work + 50 * (last - first)
        self._run.check()
        leader = Line(*(ends[self._best[table] - first] for ends in scales))
        places = overtaking(leader, scales.times(self._strengths[first:last]))
        if np.isnan(places).all():
            return np.nan, {}
        cell = np.nanargmin(np.abs(places - np.exp(-self.parameters.graph.costs[entry])))
        scope = factor_scope(self._graph, table)
        states = zip(scope, np.unravel_index(cell, self._graph.sizes[scope]), strict=True)
        return places.item(cell), {variable: int(state) for variable, state in states if state != self.states[variable]}

    def _scales(self, entry: int) -> tuple[int, Line]:
        """The network's table that a parameter changes, and by what factor it scales each entry."""
        parameters = self.parameters
        table = int(parameters.tables_of(np.array(entry)))
        first, last = parameters.graph.table_start[table : table + 2]
        now = np.exp(-parameters.graph.costs[first:last]).reshape(-1, parameters.graph.sizes[table])
        row, state = divmod(entry - first, now.shape[1])
        ends = np.array([now, now])
        ends[0, row] /= parameters.free.rests[parameters.free.entries.searchsorted(entry)]
        ends[1, row] = 0
        ends[:, row, state] = 0, 1
        if table >= parameters.own_count:
            table, place = parameters.draws[table - parameters.own_count]
            now, *moved = (self._gate_table(table, place, drawn) for drawn in (now, *ends))
            ends = np.array(moved)
        return table, Line(*np.divide(ends, now, out=np.zeros_like(ends), where=now > 0).reshape(2, -1))

    def _gate_table(self, child: int, place: int, drawn: Floats) -> Floats:
        gate = self.parameters.gates[child]
        effects = [drawn if at == place else effect for at, effect in enumerate(gate.effects)]
        return gate._replace(effects=effects, leak=drawn[0] if place == LEAK else gate.leak).as_table("").table
