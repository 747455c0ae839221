"""The names of variables and states, and how what a user typed is matched to them."""

import copy
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, overload

import numpy as np

from hornbeam._kernels.arrays import Ints, starts
from hornbeam.errors import InputError, ModelError
from hornbeam.model.labels import listed, nearest
from hornbeam.model.matching import StateMatcher, number_in
from hornbeam.model.notes import NO_NOTES, Notes

__all__ = ["NumberedVariables", "Numerals", "Variables", "listed", "loose_matches", "nearest", "number_in", "numeral"]

_SECOND_FINDING = re.compile(r"[,;] *\w[\w ]*=")
_FEW_STATES = 16  # among which a search needs no index: 1.2x on a small first query


class Numerals(Sequence[str]):
    """The labels "0", "1", ..., without a string for each."""

    def __init__(self, count: int, first: int = 0) -> None:
        self._numbers = range(first, first + count)

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return list(map(str, self._numbers[index])) if isinstance(index, slice) else str(self._numbers[index])

    def __iter__(self) -> Iterator[str]:
        return map(str, self._numbers)


def numeral(label: str, count: int) -> int | None:
    try:
        number = int(label)
    except ValueError:
        return None
    return number if 0 <= number < count and str(number) == label else None


def loose_matches(typed: str, labels: Sequence[str]) -> list[int]:
    """The labels that differ from `typed` in outer spaces, else in letter case, else in how a number is written."""
    if matches := [place for place, label in enumerate(labels) if label.strip() == typed.strip()]:
        return matches
    folded = typed.strip().casefold()
    if matches := [place for place, label in enumerate(labels) if label.strip().casefold() == folded]:
        return matches
    number = number_in(folded)
    return [] if math.isnan(number) else [place for place, label in enumerate(labels) if number_in(label) == number]


class Variables:
    """Named variables with named states. Solvers know them by position alone."""

    declared: Sequence[Sequence[object]] | None = None  # of a network built in code: its states before they became text
    notes: Mapping[str, Notes] = {}  # by name, for those that have any; utilities' too

    def __init__(self, names: Sequence[str], states: Sequence[Sequence[str]]) -> None:
        self.names = names
        self.sizes: Ints = np.array([len(labels) for labels in states], np.int64)
        self._states = states
        self._positions = {name: position for position, name in enumerate(names)}
        if len(self._positions) < len(names):
            name = next(name for position, name in enumerate(names) if self._positions[name] != position)
            raise ModelError(f"variable {name!r} is declared twice", name)
        for name, labels in zip(names, states, strict=True):
            if not labels:
                raise ModelError(f"variable {name!r} has no states", name)
            if len(set(labels)) < len(labels):
                ordered = sorted(labels)
                label = next(first for first, second in pairwise(ordered) if first == second)
                raise ModelError(f"variable {name!r} has the state {label!r} twice", name)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def state_start(self) -> Ints:
        """Where each variable's states begin in an array with one item for each state of each variable."""
        return starts(self.sizes)

    @cached_property
    def graph_state_start(self) -> Ints:
        """The same for the network's graph, in which unnamed variables may follow these."""
        return self.state_start

    def within(self, graph_sizes: Ints) -> Self:
        """A copy for a graph whose first variables are these."""
        variables = copy.copy(self)
        variables.graph_state_start = starts(graph_sizes)
        return variables

    def states(self, variable: int) -> Sequence[str]:
        return self._states[variable]

    def values(self, variable: int) -> Sequence[object]:
        """The states as a user's function should get them."""
        return self.declared[variable] if self.declared else self.states(variable)

    @cached_property
    def labelled(self) -> list[tuple[str, Sequence[str]]]:
        """Each variable's name and states."""
        return list(zip(self.names, map(self.states, range(len(self))), strict=True))

    def assignment(self, states: list[int], shown: list[int] | None = None) -> dict[str, str]:
        """Name to label, for the variables shown or else for all."""
        if shown is not None:
            return {self.names[variable]: self.states(variable)[states[variable]] for variable in shown}
        return {name: labels[state] for (name, labels), state in zip(self.labelled, states, strict=True)}

    def exact_variable(self, name: str) -> int | None:
        return self._positions.get(name)

    def exact_state(self, variable: int, label: str) -> int | None:
        labels = self._states[variable]
        if len(labels) <= _FEW_STATES:
            return labels.index(label) if label in labels else None
        if variable not in self._state_places:
            self._state_places[variable] = {label: state for state, label in enumerate(labels)}
        return self._state_places[variable].get(label)

    def exact_findings(self, findings: Mapping[str, object]) -> dict[int, int] | None:
        """Each variable's state, if all names and labels are exact."""
        places: list[Any] = list(map(self.exact_variable, findings))
        if None in places:
            return None
        states: list[Any] = list(map(self.exact_state, places, map(str, findings.values())))
        return None if None in states else dict(zip(places, states, strict=True))

    def names_of(self, variables: Collection[int]) -> Iterator[str]:
        return map(self.names.__getitem__, variables)

    @cached_property
    def _state_places(self) -> dict[int, dict[str, int]]:
        return {}

    def notes_of(self, variable: int) -> Notes:
        return self.notes.get(self.names[variable], NO_NOTES)

    def with_notes(self, notes: Mapping[str, Notes]) -> Self:
        variables = copy.copy(self)
        variables.notes = notes
        variables._matchers = {}
        return variables

    def matcher(self, variable: int) -> StateMatcher:
        if variable not in self._matchers:
            self._matchers[variable] = StateMatcher(self.states(variable), self.notes_of(variable))
        return self._matchers[variable]

    @cached_property
    def _matchers(self) -> dict[int, StateMatcher]:
        return {}

    def meant(self, name: str) -> list[int]:
        """The variables that a name could mean: an exact name wins, then a loose one, then a title."""
        if (exact := self.exact_variable(name)) is not None:
            return [exact]
        if (matches := loose_matches(name, self.names)) or not self.notes or not name.strip():
            return matches
        return loose_matches(
            " ".join(name.split()), [" ".join(self.notes_of(v).title.split()) for v in range(len(self))]
        )

    def find_variable(self, name: str) -> int:
        """The position of the variable that `name` means; an exact name wins."""
        matches = self.meant(name)
        if len(matches) > 1:
            raise InputError(f"{name!r} could mean any of the variables {listed([self.names[m] for m in matches])}")
        if not matches and self.exact_variable(name.rpartition("@")[0]) is not None:
            raise InputError(f"there is no variable {name!r}; a dynamic network has steps after --steps N or unroll(N)")
        if not matches:
            raise InputError(f"there is no variable {name!r}; {nearest(name, self.names, 'variables')}")
        return matches[0]

    def find_state(self, variable: int, value: object) -> int:
        """The position of the state that a value means, by the rule of `StateMatcher`. A number is never a position."""
        label = str(value)
        if (exact := self.exact_state(variable, label)) is not None:
            return exact
        name, labels = self.names[variable], self.states(variable)
        matches = self.matcher(variable).matches(label)
        if len(matches) > 1:
            raise InputError(
                f"{label!r} could mean any of the states {listed([labels[m] for m in matches])} of {name!r}"
            )
        if not matches and _SECOND_FINDING.search(label):
            raise InputError(f"variable {name!r} has no state {label!r}; give each finding apart, with its own -e")
        if not matches:
            advice = self.matcher(variable).advice_on(label)
            raise InputError(f"variable {name!r} has no state {label!r}; its states are {listed(labels)}{advice}")
        return matches[0]


class NumberedFromOne(Variables):
    """Variables named "1", "2", ..., with the states "0" and "1", as in a file of clauses."""

    def __init__(self, sizes: Ints) -> None:
        self.names = Numerals(len(sizes), 1)
        self.sizes = sizes
        self._states = [("0", "1")] * len(sizes)

    def exact_variable(self, name: str) -> int | None:
        number = numeral(name, len(self.sizes) + 1)
        return number - 1 if number else None


class NumberedVariables(Variables):
    """Variables and states named "0", "1", ..., as in a UAI file."""

    def __init__(self, sizes: Ints) -> None:
        self.names = Numerals(len(sizes))
        self.sizes = sizes

    def states(self, variable: int) -> Sequence[str]:
        return Numerals(self.sizes[variable])

    def assignment(self, states: list[int], shown: list[int] | None = None) -> dict[str, str]:
        """Spelling the numbers is 1.7x as fast as looking them up."""
        return super().assignment(states, shown) if shown else dict(zip(self.names, map(str, states), strict=True))

    def exact_variable(self, name: str) -> int | None:
        return numeral(name, len(self.sizes))

    def exact_state(self, variable: int, label: str) -> int | None:
        return numeral(label, self.sizes.item(variable))
