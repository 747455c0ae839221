"""Posterior probabilities."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from hornbeam.results.tabular import Tabular, bar, between, finite, with_error


@dataclass(frozen=True)
class BeliefsProgress:
    """How far a sum has got. A bound that is not known yet is infinite."""

    seconds: float
    log_evidence_bounds: tuple[float, float]
    largest_error: float

    def describe(self) -> list[str]:
        lower, upper = self.log_evidence_bounds
        found = [f"ln P(evidence) from {lower:.3f} to {upper:.3f}", f"largest error {self.largest_error:.3f}"]
        return [f"{self.seconds:.1f} s", *(found if math.isfinite(upper) else ["working"])]


class _NoErrors(Mapping[str, float]):
    """Zero for each variable, which costs nothing however many there are."""

    def __init__(self, beliefs: Mapping[str, object]) -> None:
        self._beliefs = beliefs

    def __getitem__(self, name: str) -> float:
        if name not in self._beliefs:
            raise KeyError(name)
        return 0.0

    def __iter__(self) -> Iterator[str]:
        return iter(self._beliefs)

    def __len__(self) -> int:
        return len(self._beliefs)

    def __repr__(self) -> str:
        return repr(dict(self))


class LaidOutBeliefs(Mapping[str, Mapping[str, float]]):
    """Beliefs in one list, which are named when they are read. `layout` has each variable's labels and places."""

    __slots__ = ("_layout", "_values")

    def __init__(self, layout: Mapping[str, tuple[Sequence[str], slice]], values: list[float]) -> None:
        self._layout = layout
        self._values = values

    def __getitem__(self, name: str) -> dict[str, float]:
        labels, places = self._layout[name]
        return dict(zip(labels, self._values[places], strict=True))

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout)

    def __len__(self) -> int:
        return len(self._layout)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(frozen=True)
class Inexactness:
    errors: Mapping[str, float]
    joint_error: float
    log_evidence_bounds: tuple[float, float]
    interrupted: bool = False


@dataclass(frozen=True, repr=False)
class BeliefsResult(Tabular):
    """Each variable's posterior and ln P(evidence): exact, or with true errors. `result[name]` is one posterior."""

    status: Literal["exact", "approximate"]
    beliefs: Mapping[str, Mapping[str, float]]
    log_evidence: float  # for a product of factors, ln of its sum over the states that the findings leave
    method: str
    seconds: float
    joint_of: tuple[str, ...]
    joint: Mapping[tuple[str, ...], float] | None  # by the states of `joint_of`
    inexactness: Inexactness | None = None

    @property
    def errors(self) -> Mapping[str, float]:
        """For each variable, how far any of its probabilities may be off, with 95% confidence. 0 when exact."""
        return self.inexactness.errors if self.inexactness else _NoErrors(self.beliefs)

    @property
    def joint_error(self) -> float:
        return self.inexactness.joint_error if self.inexactness else 0.0

    @property
    def log_evidence_bounds(self) -> tuple[float, float]:
        """They fail less than once in a million runs. When exact, both are `log_evidence`."""
        return self.inexactness.log_evidence_bounds if self.inexactness else (self.log_evidence, self.log_evidence)

    def __getitem__(self, name: str) -> Mapping[str, float]:
        return self.beliefs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.beliefs)

    def columns(self) -> dict[str, list[Any]]:
        """A row for each state of each variable, as a data frame's constructor takes them."""
        pairs = [(name, state) for name, belief in self.beliefs.items() for state in belief]
        errors = self.errors
        return {
            "variable": [name for name, _ in pairs],
            "state": [state for _, state in pairs],
            "probability": [self.beliefs[name][state] for name, state in pairs],
            "error": [errors[name] for name, _ in pairs],
        }

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON."""
        content: dict[str, Any] = {
            "status": self.status,
            "beliefs": dict(self.beliefs),
            "errors": dict(self.errors) if self.inexactness else dict.fromkeys(self.beliefs, 0.0),
            "log_evidence": self.log_evidence,
            "log_evidence_bounds": list(map(finite, self.log_evidence_bounds)),
            "method": self.method,
            "seconds": self.seconds,
        }
        if self.joint is not None:
            content["joint_error"] = self.joint_error
            content["joint"] = [
                {"assignment": dict(zip(self.joint_of, states, strict=True)), "probability": value}
                for states, value in self.joint.items()
            ]
        return content

    def headline(self) -> str:
        ending = f"{self.status}: by {self.method} in {self.seconds:.3f} s"
        if not self.inexactness:
            return f"ln P(evidence) = {self.log_evidence:z.6f}\n{ending}"
        total = between(self.log_evidence, *self.log_evidence_bounds)
        return f"ln P(evidence) {total}\n{ending}; each error holds with 95% confidence"

    def rows(self) -> Iterator[Sequence[str]]:
        yield "variable", "state", "probability", ""
        errors = self.errors
        for name, belief in self.beliefs.items():
            yield from _rows(name, belief, errors[name])
        joint = {", ".join(states): value for states, value in (self.joint or {}).items()}
        yield from _rows(", ".join(self.joint_of), joint, self.joint_error)


def _rows(name: str, belief: Mapping[str, float], error: float) -> Iterator[Sequence[str]]:
    for place, (state, value) in enumerate(belief.items()):
        yield "" if place else name, state, with_error(value, error), bar(value)
