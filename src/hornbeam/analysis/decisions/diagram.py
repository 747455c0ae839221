"""An influence diagram's arcs and findings: the order of its decisions, and what each of them needs to know."""

import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from hornbeam.model.dag import Dag
from hornbeam.model.findings import Evidence
from hornbeam.model.network import Network

Sight = Mapping[int, Sequence[int]]  # for each decision, what is seen before it


class Bearing(NamedTuple):
    """On the best choice of one decision."""

    seen: set[int]  # of what is known then
    tables: set[int]  # the variables whose tables, or policies, it depends on


class Diagram:
    def __init__(self, network: Network, evidence: Evidence) -> None:
        self.graph = network.compiled.graph
        self.utilities = network.utilities
        self.evidence = evidence
        self.sizes: list[int] = self.graph.sizes.tolist()
        self.parents = list(Dag.of_tables(self.graph).parents)
        for decision, seen in network.decisions.items():
            self.parents[decision] = seen
        self.order: list[int] = []  # of all variables
        self.stage = [0] * len(self.sizes)  # how many decisions come before each variable, itself included
        self.sight: dict[int, Sequence[int]] = {}  # in the order of the decisions, and without what is observed
        self._arrange(network.decisions)

    def _arrange(self, decisions: Sight) -> None:
        """Each chance variable comes as early as it can, and each decision when no earlier one of the file can."""
        children, waiting = Dag(self.parents).children, list(map(len, self.parents))
        ready, choosable = [variable for variable, count in enumerate(waiting) if not count], list[int]()
        while ready or choosable:
            if not ready:
                variable = heapq.heappop(choosable)
                self.sight[variable] = [seen for seen in decisions[variable] if seen not in self.evidence.observed]
            elif (variable := ready.pop()) in decisions:
                heapq.heappush(choosable, variable)
                continue
            self.order.append(variable)
            self.stage[variable] = len(self.sight)
            for child in children[variable]:
                waiting[child] -= 1
                if not waiting[child]:
                    ready.append(child)

    def needed(self, sight: Sight) -> list[int]:
        """The decisions, the findings, the utilities' parents and all above them, children first."""
        wanted = {*sight, *self.evidence.observed, *self.evidence.weighted}
        for utility in self.utilities:
            wanted.update(utility.parents)
        above = Dag(self._parents_with(sight)).with_ancestors(wanted)
        return [variable for variable in reversed(self.order) if variable in above]

    def new_causes(self, sight: Sight, decisions: Sequence[int]) -> list[list[int]]:
        """For each of these, its ancestors that are not those of an earlier one."""
        parents, met, causes = self._parents_with(sight), set(decisions), []
        for decision in decisions:
            found = [decision]
            for variable in found:
                found += (new := [parent for parent in parents[variable] if parent not in met])
                met.update(new)
            causes.append(found[1:])
        return causes

    def _parents_with(self, sight: Sight) -> list[Sequence[int]]:
        parents = self.parents.copy()
        for decision, seen in sight.items():
            parents[decision] = seen
        return parents

    def arcs(self, sight: Sight) -> "Arcs":
        leaves = [
            *(utility.parents for utility in self.utilities),
            *([variable] for variable in self.evidence.weighted),
        ]
        return Arcs([*self._parents_with(sight), *leaves], len(self.sizes), len(self.utilities), self.evidence.observed)

    def recalled(self, sight: Sight) -> dict[int, Sequence[int]]:
        """What each decision needs of all that it and the earlier ones saw and chose (Shachter, 1998)."""
        arcs, needs = self.arcs(sight), dict(sight)
        first_known = {seen: decision for decision in reversed(list(sight)) for seen in sight[decision]}
        known = {*first_known, *sight}
        for decision in reversed(list(sight)):
            needs[decision] = sorted(arcs.bearing(decision, known).seen)
            arcs.redirect(decision, needs[decision])
            known -= {
                decision,
                *(seen for seen in sight[decision] if first_known[seen] == decision and seen not in sight),
            }
        return needs


class Arcs:
    """The variables, then a node for each utility, then an observed child for each likelihood."""

    def __init__(self, parents: list[Sequence[int]], variables: int, utilities: int, observed: Iterable[int]) -> None:
        self._dag = Dag(parents)
        self._parents = parents
        self._utilities = range(variables, variables + utilities)
        self._observed = {*observed, *range(variables + utilities, len(parents))}

    def redirect(self, decision: int, seen: Sequence[int]) -> None:
        children = self._dag.children
        for parent in self._parents[decision]:
            children[parent].remove(decision)
        for parent in seen:
            children[parent].append(decision)
        self._parents[decision] = seen

    def bearing(self, decision: int, known: Collection[int]) -> Bearing:
        """Shachter's Bayes ball, thrown from the utilities that the decision can change. `known` includes it."""
        parents, children, observed = self._parents, self._dag.children, self._observed
        rising = [node for node in self._dag.with_descendants([decision]) if node in self._utilities]
        falling, tables, passed, seen = list[int](), set[int](), set[int](), set[int]()
        while rising or falling:
            from_child = bool(rising)
            node = rising.pop() if from_child else falling.pop()
            if blocks := node in known or node in observed:
                seen.add(node)
            elif node not in passed:
                passed.add(node)
                falling += children[node]
            if from_child != blocks and node not in tables:
                tables.add(node)
                rising += parents[node] if node != decision else ()
        return Bearing(seen - observed - {decision}, tables - {decision})
