"""Posterior probabilities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from hornbeam.results.tabular import Tabular, bar, probability


@dataclass(frozen=True, repr=False)
class BeliefsResult(Tabular):
    status: Literal["exact", "approximate"]
    beliefs: Mapping[str, Mapping[str, float]]
    log_evidence: float  # for a product of factors, ln of its sum over the states that the findings leave
    method: str
    seconds: float
    joint_of: tuple[str, ...]
    joint: Mapping[tuple[str, ...], float] | None  # by the states of `joint_of`

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON."""
        content = {name: getattr(self, name) for name in ("status", "beliefs", "log_evidence", "method", "seconds")}
        if self.joint is not None:
            content["joint"] = [
                {"assignment": dict(zip(self.joint_of, states, strict=True)), "probability": value}
                for states, value in self.joint.items()
            ]
        return content

    def headline(self) -> str:
        return f"ln P(evidence) = {self.log_evidence:z.6f}\n{self.status}: by {self.method} in {self.seconds:.3f} s"

    def rows(self) -> Iterator[Sequence[str]]:
        yield "variable", "state", "probability", ""
        joint = {", ".join(states): value for states, value in (self.joint or {}).items()}
        for name, belief in (*self.beliefs.items(), (", ".join(self.joint_of), joint)):
            for place, (state, value) in enumerate(belief.items()):
                yield "" if place else name, state, probability(value), bar(value)
