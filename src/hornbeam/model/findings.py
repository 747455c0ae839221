"""Findings as users give them, and the evidence that they add up to."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from hornbeam._kernels.arrays import Flags, Floats, ranges
from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import InputError
from hornbeam.model.factors import with_factors
from hornbeam.model.matching import is_gap, number_in
from hornbeam.model.network import Network, check_network
from hornbeam.model.tables import costs_of
from hornbeam.model.variables import Variables, nearest

# A mapping from name to value, or a list of (name, value) pairs and texts such as "Rain!=yes". A value is a state,
# a list or set of states, or a mapping from state to likelihood.
Findings = Mapping[Any, Any] | Iterable[str | tuple[Any, Any]] | None

_MANY = 32  # findings, which are quicker to look up together: 1.5x on 500
_MOST_PIECES = 8
_NOT_ZERO = re.compile(r"[^eE]*[1-9]")
_OPERATOR = re.compile(r"!=|=|~")
_COMPARISON = re.compile(r"([^=~]+?)([<>]=?)([^<>=]+)")
_LIKELIHOOD = re.compile(r"(.+?):\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:,|$)", re.DOTALL)


@dataclass
class Evidence:
    """What is known about each variable: its state, or else a cost (-ln likelihood) for each of its states."""

    variables: Variables
    observed: dict[int, int] = field(default_factory=dict)
    weighted: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, variables: Variables, findings: Findings) -> "Evidence":
        if isinstance(findings, dict) and len(findings) >= _MANY and (observed := _spelt_exactly(variables, findings)):
            return cls(variables, observed)
        if hasattr(findings, "dropna"):
            _refuse_other_columns(variables, findings)
        evidence = cls(variables)
        for finding in findings.items() if isinstance(findings, dict) else _listed(findings):
            if isinstance(finding, tuple) and len(finding) == 2:
                evidence._add(variables.find_variable(str(finding[0])), finding[1])
            elif isinstance(finding, str):
                evidence._add_text(finding)
            else:
                raise InputError(f"a finding is a (name, state) pair or a text such as 'Name=state', not {finding!r}")
        return evidence

    @property
    def given(self) -> list[int]:
        """The variables that have a finding."""
        return sorted({*self.observed, *self.weighted})

    def given_names(self) -> Iterator[str]:
        return self.variables.names_of(self.given)

    @property
    def is_soft(self) -> bool:
        """Whether some likelihood does more than allow or forbid."""
        return any(((costs != 0) & (costs < np.inf)).any() for costs in self.weighted.values())

    @property
    def settled(self) -> list[int]:
        """The variables that their findings leave one state."""
        return [*self.observed, *(v for v, costs in self.weighted.items() if np.count_nonzero(costs < np.inf) == 1)]

    def log_ceiling(self, network: Network) -> float:
        """What no log probability with this evidence can pass. Factors and likelihoods may be above 1."""
        return 0.0 if network.directed and not self.weighted else math.inf

    def allowed_states(self) -> Flags:
        """One flag for each state of each variable of the graph."""
        state_start = self.variables.graph_state_start
        allowed = np.ones(state_start[-1], np.bool_)
        if self.observed:
            seen = np.fromiter(self.observed, np.int64)
            allowed[ranges(state_start[seen], self.variables.sizes[seen])] = False
            allowed[state_start[seen] + np.fromiter(self.observed.values(), np.int64)] = True
        for variable, costs in self.weighted.items():
            allowed[state_start[variable] : state_start[variable + 1]] &= costs < np.inf
        return allowed

    def with_likelihoods(self, graph: FactorGraph) -> FactorGraph:
        """The graph with one more factor for each weighted variable."""
        if not self.weighted:
            return graph
        return with_factors(graph, [[variable] for variable in self.weighted], list(self.weighted.values()))

    def only(self, kept: Iterable[int]) -> "Evidence":
        """The findings on these variables."""
        kept = set(kept)
        observed = {variable: state for variable, state in self.observed.items() if variable in kept}
        weighted = {variable: costs for variable, costs in self.weighted.items() if variable in kept}
        return Evidence(self.variables, observed, weighted)

    def supposing(self, variable: int, state: int) -> "Evidence":
        """With one more finding, as a likelihood, so that the same variables count as observed."""
        evidence = Evidence(self.variables, self.observed, dict(self.weighted))
        evidence._allow(variable, [state])
        return evidence

    def _add(self, variable: int, value: object) -> None:
        if isinstance(value, (str, int)):
            self._observe(variable, self.variables.find_state(variable, value))
        elif isinstance(value, Mapping):
            self._weigh(variable, value.items())
        elif isinstance(value, list | tuple | set | frozenset):
            states = [self.variables.find_state(variable, str(label)) for label in value]
            if len(set(states)) < len(states):
                raise InputError(
                    f"a list of states means one of them, but that for {self.variables.names[variable]!r} repeats one; "
                    "for a state in each step, use viterbi, filter_steps or an unrolled network"
                )
            self._allow(variable, states)
        elif not is_gap(value) or (value is None and self.variables.exact_state(variable, "None") is not None):
            self._add(variable, str(value))

    def _observe(self, variable: int, state: int) -> None:
        if self.observed.setdefault(variable, state) != state:
            self._allow(variable, [state])

    def _allow(self, variable: int, states: Iterable[int]) -> None:
        likelihoods = np.zeros(self.variables.sizes[variable])
        likelihoods[list(states)] = 1
        self._multiply(variable, likelihoods)

    def _weigh(self, variable: int, pairs: Iterable[tuple[Any, Any]]) -> None:
        name, by_state = self.variables.names[variable], {}
        for label, value in pairs:
            state = self.variables.find_state(variable, str(label))
            if state in by_state:
                raise InputError(f"the likelihood of {name}={label} is given twice")
            try:
                by_state[state] = float(value)
            except (TypeError, ValueError, OverflowError):
                by_state[state] = math.nan
            if by_state[state] == 0 and isinstance(value, str) and _NOT_ZERO.match(value):
                raise InputError(f"the likelihood of {name}={label} is too small for a float: {value}")
            if not 0 <= by_state[state] < math.inf:
                raise InputError(f"the likelihood of {name}={label} must be a number of at least 0, not {value!r}")
        likelihoods = np.zeros(self.variables.sizes[variable])
        likelihoods[list(by_state)] = list(by_state.values())
        self._multiply(variable, likelihoods)

    def _multiply(self, variable: int, likelihoods: Floats) -> None:
        self.weighted[variable] = self.weighted.get(variable, 0.0) + costs_of(likelihoods)

    def _add_text(self, text: str) -> None:
        compared = _COMPARISON.fullmatch(text)
        if compared and self.variables.meant(compared[1]) and not self.variables.meant(text.partition("=")[0]):
            self._compare(self.variables.find_variable(compared[1]), compared[2], compared[3])
            return
        variable, operator, value = self._split(text)
        if operator == "~":
            if _LIKELIHOOD.sub("", value).strip() or not value.strip():
                raise InputError(f"likelihoods are written 'Name~a:0.8,b:0.2', not {text!r}")
            pairs = list(self._likelihoods_in(variable, value))
            self._weigh(variable, pairs)
            if len(pairs) == 1 < self.variables.sizes[variable] and 0 < float(pairs[0][1]) < 1:
                raise InputError(
                    f"likelihoods count only against each other, so {text!r} would make that state certain; "
                    "give them for the other states too, even if they are 0"
                )
            return
        states = self._states_in(variable, value)
        if operator == "!=":
            self._allow(variable, set(range(self.variables.sizes[variable])).difference(states))
        elif len(states) == 1:
            self._observe(variable, states[0])
        else:
            self._allow(variable, states)

    def _compare(self, variable: int, operator: str, bound: str) -> None:
        name, labels = self.variables.names[variable], self.variables.states(variable)
        if math.isnan(number := number_in(bound)) or not (sides := self.variables.matcher(variable).sides_of(number)):
            raise InputError(f"{name}{operator}{bound} needs a number, and states that are numbers or intervals")
        wanted = set(operator)
        for label, own in zip(labels, sides, strict=True):
            if own & wanted and own - wanted:
                raise InputError(f"{name}{operator}{bound} holds for only part of the state {label!r}; name the states")
        self._allow(variable, [state for state, own in enumerate(sides) if own & wanted])

    def _split(self, text: str) -> tuple[int, str, str]:
        """Names may hold the operators too, so prefer the first split that leaves an exact name."""
        splits = [(text[: found.start()], found[0], text[found.end() :]) for found in _OPERATOR.finditer(text)]
        if not splits:
            raise InputError(f"a finding is written 'Name=state', 'Name!=state' or 'Name~a:0.8,b:0.2', not {text!r}")
        exact = (split for split in splits if self.variables.exact_variable(split[0].strip()) is not None)
        known = (split for split in splits if self.variables.meant(split[0]))
        name, operator, value = next(chain(exact, known), splits[0])
        return self.variables.find_variable(name), operator, value

    def _likelihoods_in(self, variable: int, value: str) -> Iterator[tuple[str, str]]:
        """A label may itself look like `a:1,b`, so the longest exact one wins."""
        pieces = list(_LIKELIHOOD.finditer(value))
        while pieces:
            labels = [value[pieces[0].start() : piece.end(1)].strip() for piece in pieces[:_MOST_PIECES]]
            exact = [
                place for place, label in enumerate(labels) if self.variables.exact_state(variable, label) is not None
            ]
            last = max(exact, default=0)
            yield labels[last], pieces[last][2]
            del pieces[: last + 1]

    def _states_in(self, variable: int, value: str) -> list[int]:
        is_one_label = "|" not in value or self.variables.matcher(variable).matches(value)
        return [self.variables.find_state(variable, label) for label in ([value] if is_one_label else value.split("|"))]


def _refuse_other_columns(variables: Variables, row: Any) -> None:
    """To pass over them would hide a misspelt heading, since a single query has no remarks."""
    for name, _ in _listed(row):
        if not variables.meant(str(name)):
            hint = nearest(str(name), variables.names, "variables")
            raise InputError(f"there is no variable {name!r}; row.filter(network.names) drops such columns; {hint}")


def _spelt_exactly(variables: Variables, findings: dict[Any, Any]) -> dict[int, int] | None:
    """Each variable's state, if every finding is an exact name with an exact label, as a program would write them."""
    kinds = set(map(type, findings.values()))
    if set(map(type, findings)) != {str} or not all(issubclass(kind, str | int | np.integer) for kind in kinds):
        return None
    if bool in kinds and not kinds <= {bool, str}:  # True and 1 are one key, but two labels
        return None
    observed = variables.exact_findings(findings)
    return observed if observed and len(observed) == len(findings) else None


def listed_findings(findings: Findings) -> list[Any]:
    """In a form that can be used again, and added to."""
    return list(_listed(findings))


def _listed(findings: Any) -> Iterable[Any]:
    if findings is None or isinstance(findings, str):
        return [] if findings is None else [findings]
    if getattr(findings, "ndim", 1) > 1 or hasattr(findings, "columns"):
        raise InputError("findings are one case, such as a frame's row; explain_cases and beliefs_cases take a table")
    if not isinstance(findings, Iterable):
        raise InputError(f"findings must be a mapping from name to state, not {findings!r}")
    if hasattr(findings, "dropna"):  # in a row of pandas None is a gap, and `items` would widen single precision
        row = findings.dropna()
        return zip(row.index, row.array, strict=True)
    return findings.items() if hasattr(findings, "items") else findings


def evidence_for(network: Network, findings: Findings) -> Evidence:
    check_network(network)
    return Evidence.of(network.variables, findings)
