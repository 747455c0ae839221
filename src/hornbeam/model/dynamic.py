"""Dynamic networks: a first step, and a template for each step after it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from numbers import Integral
from typing import overload

import numpy as np

from hornbeam._kernels.arrays import Ints, lengths, ranges, starts
from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import InputError, ModelError
from hornbeam.model.chains import GateChain
from hornbeam.model.conditionals import as_directed
from hornbeam.model.limits import MAX_ENTRIES, MAX_UNROLLED_VARIABLES
from hornbeam.model.network import Network
from hornbeam.model.node import BaseNode
from hornbeam.model.tables import Family, factor_at, factor_graph, factor_scope
from hornbeam.model.variables import Variables, nearest, numeral

_STEPPED = re.compile(r"(.*)@(0|[1-9][0-9]{0,17})", re.DOTALL)


def previous(name: str) -> str:
    """The name, as a parent, of a variable one step earlier."""
    return f"{name}@-1"


class DynamicNetwork(Network):
    """A network that repeats in time. As it stands it is the first step; `unroll` gives more.

    `later` holds the nodes whose tables differ after the first step; their parents may include `previous(name)`. The
    variables named in `static` exist once, not once for each step. A static variable may be a parent in any step, or
    else depend on the last step.
    """

    later: Network  # any step but the first: these n variables, then each one's previous self as variable n + v
    repeated: list[int]
    static: list[int]
    changed: list[int]  # those with a table of their own for later steps
    terminal: list[int]  # the static variables that depend on the last step
    carried: list[int]  # those through which a step depends on the past

    def __init__(
        self,
        first: Network | Iterable[BaseNode],
        later: Iterable[BaseNode],
        static: Iterable[str] = (),
        name: str | None = None,
    ) -> None:
        start = as_directed(first) if isinstance(first, Network) else Network(first)
        self.name, self.variables, self.graph, self.directed = name or start.name, start.variables, start.graph, True
        if isinstance(static, str):
            raise ModelError(f"the static variables must be a list of names, not {static!r}")
        once = {self._declared(name) for name in static}
        self.static, self.repeated = sorted(once), [v for v in range(len(self)) if v not in once]
        if not self.repeated:
            raise ModelError("a dynamic network needs a variable that is not static")
        self._make_later(later, once)
        self._find_dependence(once)

    def _declared(self, name: str) -> int:
        variable = self.variables.exact_variable(name)
        if variable is None:
            hint = nearest(str(name), self.names, "variables")
            raise ModelError(f"{name!r} is not a variable of the first step; {hint}", name)
        return variable

    def _make_later(self, nodes: Iterable[BaseNode], static: set[int]) -> None:
        states = [self.variables.states(variable) for variable in range(len(self))]
        both = Variables([*self.names, *map(previous, self.names)], 2 * states)
        both.declared = 2 * [self.variables.values(variable) for variable in range(len(self))]
        changed: dict[int, Family] = {}
        for node in nodes:
            if not isinstance(node, BaseNode):
                raise ModelError(f"a network is made of Node objects, not of {node!r}")
            child = self._declared(node.name)
            if child in static or child in changed:
                fault = "is static, so it can have no table" if child in static else "has two tables"
                raise ModelError(f"variable {node.name!r} {fault} for later steps", node.name)
            if tuple(node.states) != tuple(states[child]):
                raise ModelError(f"variable {node.name!r} must have the same states in every step", node.name)
            family = node.family(both, child)
            changed[child] = family.as_table(node.name) if isinstance(family, GateChain) else family
        families = []
        for child, size in enumerate(both.sizes):
            if child >= len(self) or child in static:  # given, as far as a later step is concerned
                families.append(Family([], np.full(size, 1 / size)))
            elif child in changed:
                families.append(changed[child])
            else:
                scope, rows = factor_at(self.graph, child)
                families.append(Family(scope[:-1], rows.ravel()))
        self.later = Network.from_graph(self.name, both, factor_graph(both, families), directed=True)
        self.changed = sorted(changed)

    def _find_dependence(self, static: set[int]) -> None:
        parents = {child: factor_scope(self.graph, child)[:-1] for child in range(len(self))}
        terminal: set[int] = set()
        for child in TopologicalSorter(parents).static_order():
            if child in static and any(parent in terminal or parent not in static for parent in parents[child]):
                terminal.add(child)
        carried: set[int] = set()
        for child in self.repeated:
            name, later_parents = self.names[child], factor_scope(self.later.graph, child)[:-1]
            for parent in (*parents[child], *later_parents):
                if parent in terminal or parent - len(self) in static:
                    fault = "depends on the last step" if parent in terminal else "has no previous self"
                    culprit = self.names[parent % len(self)]
                    raise ModelError(f"{culprit!r}, a parent of {name!r}, is static and {fault}", name)
            carried.update(parent % len(self) for parent in later_parents if parent >= len(self) or parent in static)
        for variable in self.static:
            stepped = _STEPPED.fullmatch(name := self.names[variable])
            if stepped and self.variables.exact_variable(stepped[1]) not in (None, *static):
                raise ModelError(f"the static variable {name!r} has the name of a step of {stepped[1]!r}", name)
        self.terminal, self.carried = sorted(terminal), sorted(carried)

    def unroll(self, steps: int) -> Network:
        """The network of this many steps, whose variables are `Name@0`, `Name@1`, ... and the static ones."""
        if not isinstance(steps, Integral) or isinstance(steps, bool) or steps < 1:
            raise InputError(f"the number of steps must be a whole number of at least 1, not {steps!r}")
        first, later, repeated = self.graph, self.later.graph, np.array(self.repeated)
        arities, table_sizes = lengths(later.scope_start)[repeated], lengths(later.table_start)[repeated]
        more, width = int(steps) - 1, len(repeated)
        most = 1 + min(
            (MAX_UNROLLED_VARIABLES - len(self)) // width, (MAX_ENTRIES - len(first.costs)) // int(table_sizes.sum())
        )
        if steps > most:
            raise InputError(f"{steps:,} steps are past the limit of {most:,} for this network; filtering has none")
        places = self.places(more + 1)
        first_scopes = first.scopes.copy()
        at_end = np.repeat(np.isin(np.arange(len(self)), self.terminal), lengths(first.scope_start))
        first_scopes[at_end] = places[-1, first_scopes[at_end]]
        scopes = np.hstack([places[1:], places[:-1]])[:, later.scopes[ranges(later.scope_start[repeated], arities)]]
        costs = np.empty(len(first.costs) + more * table_sizes.sum())
        costs[: len(first.costs)] = first.costs
        step_costs = later.costs[ranges(later.table_start[repeated], table_sizes)]
        costs[len(first.costs) :].reshape(more, len(step_costs))[:] = step_costs
        variables = UnrolledVariables(self, more + 1)
        graph = FactorGraph(
            sizes=variables.sizes,
            scope_start=starts(np.concatenate([lengths(first.scope_start), np.tile(arities, more)])),
            scopes=np.concatenate([first_scopes, scopes.ravel()]),
            table_start=starts(np.concatenate([lengths(first.table_start), np.tile(table_sizes, more)])),
            costs=costs,
        )
        return Network.from_graph(self.name, variables, graph, directed=True)

    def places(self, steps: int) -> Ints:
        """Where each variable stands in the unrolled network, by step."""
        places, width = np.tile(np.arange(len(self)), (steps, 1)), len(self.repeated)
        places[1:, self.repeated] = len(self) + np.arange((steps - 1) * width).reshape(steps - 1, width)
        return places

    def __repr__(self) -> str:
        return f"<DynamicNetwork {self.name!r}: {len(self.repeated):,} variables a step, {len(self.static):,} static>"


class _UnrolledNames(Sequence[str]):
    """The whole first step, then the repeated variables of each later one, without a string for each."""

    def __init__(self, template: DynamicNetwork, steps: int) -> None:
        self.plain, self.repeated, self.steps = template.names, template.repeated, steps
        self.rank = {variable: rank for rank, variable in enumerate(self.repeated)}
        self.first, self.width = len(self.plain), len(self.repeated)
        self.places = range(self.first + (steps - 1) * self.width)

    def origin(self, place: int) -> tuple[int, int]:
        """The template's variable, and the step."""
        if place < self.first:
            return place, 0
        step, rank = divmod(place - self.first, self.width)
        return self.repeated[rank], step + 1

    def place(self, variable: int, step: int) -> int:
        return self.first + (step - 1) * self.width + self.rank[variable] if step else variable

    def _name(self, place: int) -> str:
        variable, step = self.origin(place)
        return f"{self.plain[variable]}@{step}" if variable in self.rank else self.plain[variable]

    def __len__(self) -> int:
        return len(self.places)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return list(map(self._name, self.places[index])) if isinstance(index, slice) else self._name(self.places[index])

    def __iter__(self) -> Iterator[str]:
        yield from self[: len(self.plain)]
        stems = [f"{self.plain[variable]}@" for variable in self.repeated]
        yield from (stem + step for step in map(str, range(1, self.steps)) for stem in stems)


class UnrolledVariables(Variables):
    def __init__(self, template: DynamicNetwork, steps: int) -> None:
        self.network, self.steps, self._template = template, steps, template.variables
        self._stepped = {template.names[variable]: variable for variable in template.repeated}
        self.names = self._layout = _UnrolledNames(template, steps)
        sizes = template.variables.sizes
        self.sizes = np.concatenate([sizes, np.tile(sizes[template.repeated], steps - 1)])

    def states(self, variable: int) -> Sequence[str]:
        return self._template.states(self._layout.origin(variable)[0])

    @cached_property
    def labelled(self) -> list[tuple[str, Sequence[str]]]:
        states = [labels for _, labels in self._template.labelled]
        states += [states[variable] for variable in self._layout.repeated] * (self._layout.steps - 1)
        return list(zip(self.names, states, strict=True))

    def exact_state(self, variable: int, label: str) -> int | None:
        return self._template.exact_state(self._layout.origin(variable)[0], label)

    def exact_variable(self, name: str) -> int | None:
        stem, _, suffix = name.rpartition("@")
        if stem in self._stepped and (step := numeral(suffix, self.steps)) is not None:
            return self._layout.place(self._stepped[stem], step)
        variable = self._template.exact_variable(name)
        return None if variable in self._layout.rank else variable

    def find_variable(self, name: str) -> int:
        """Loose matches are sought in the template, so their cost does not grow with the steps."""
        if (exact := self.exact_variable(name)) is not None:
            return exact
        stepped = re.fullmatch(r"(.*)@\s*([-+]?[0-9]{1,18})\s*", name, re.DOTALL)
        variable = self._template.find_variable(stepped[1] if stepped else name)
        plain = self._template.names[variable]
        if variable not in self._layout.rank:
            if stepped:
                raise InputError(f"{plain!r} is the same in every step, so it is named without '@'")
            return variable
        if not stepped or not 0 <= int(stepped[2]) < self._layout.steps:
            last = f"{plain}@{self._layout.steps - 1}"
            raise InputError(f"there is no variable {name!r}; its steps are {plain + '@0'!r} to {last!r}")
        return self._layout.place(variable, int(stepped[2]))
