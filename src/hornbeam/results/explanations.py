"""Explanations, and how good they are known to be."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from hornbeam._kernels.arrays import Ints
from hornbeam.model.variables import Variables
from hornbeam.results.tabular import MOST_ROWS, Tabular


class Assignment(Mapping[str, str]):
    """Variable name to state. Labels are looked up on demand, so a large one costs nothing until it is read."""

    def __init__(self, variables: Variables, states: Ints) -> None:
        self._variables, self._states = variables, states

    def __getitem__(self, name: str) -> str:
        variable = self._variables.exact_variable(name) if isinstance(name, str) else None
        if variable is None:
            raise KeyError(name)
        return self._variables.label(variable, self._states.item(variable))

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables.names)

    def __len__(self) -> int:
        return len(self._states)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name!r}: {state!r}" for name, state in islice(self.items(), MOST_ROWS))
        return f"{{{shown}{', ...' * (len(self) > MOST_ROWS)}}}"


@dataclass(frozen=True)
class Explanation:
    """A state for every variable. `log_probability` is ln P(assignment, evidence)."""

    assignment: Mapping[str, str]
    log_probability: float


@dataclass(frozen=True)
class Progress:
    """How far a query has got. A value that is not known yet is infinite."""

    seconds: float
    log_probability: float
    log_upper_bound: float


@dataclass(frozen=True, repr=False)
class ExplainResult(Tabular):
    status: Literal["optimal", "best-found"]
    explanations: tuple[Explanation, ...]
    log_upper_bound: float
    method: str
    seconds: float
    stopped_by: Literal["proof", "gap", "time", "work", "memory", "interrupt"]
    given: frozenset[str]  # the variables that have a finding

    @property
    def assignment(self) -> Mapping[str, str]:
        return self.explanations[0].assignment

    @property
    def log_probability(self) -> float:
        return self.explanations[0].log_probability

    @property
    def gap(self) -> float:
        """No explanation is more than exp(gap) times as probable as this one."""
        return self.log_upper_bound - self.log_probability

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON."""
        return {
            "status": self.status,
            "explanations": [
                {"assignment": dict(found.assignment), "log_probability": found.log_probability}
                for found in self.explanations
            ],
            "log_upper_bound": self.log_upper_bound,
            "gap": self.gap,
            "method": self.method,
            "stopped_by": self.stopped_by,
            "seconds": self.seconds,
        }

    def headline(self) -> str:
        value = f"ln P(explanation, evidence) = {self.log_probability:.6f}"
        if self.status == "optimal":
            return f"{value}\noptimal: proved by {self.method} in {self.seconds:.3f} s"
        return (
            f"{value}\nbest-found: by {self.method}, stopped by {self.stopped_by} after {self.seconds:.3f} s\n"
            f"no explanation is above {self.log_upper_bound:.6f} (gap {self.gap:.6f})"
        )

    def rows(self) -> Iterator[Sequence[str]]:
        yield "variable", "state", ""
        for name, state in self.assignment.items():
            yield name, state, "(given)" if name in self.given else ""
