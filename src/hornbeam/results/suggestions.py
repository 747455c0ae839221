"""Observations ranked by what they would tell."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from hornbeam.results.tabular import Tabular, bar


@dataclass(frozen=True)
class Suggestion:
    variable: str
    mutual_information: float  # in nats


@dataclass(frozen=True, repr=False)
class SuggestResult(Tabular):
    status: Literal["exact", "approximate"]
    target: str
    entropy: float  # of the target given the findings, which no mutual information exceeds
    suggestions: tuple[Suggestion, ...]
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON."""
        return asdict(self)

    def headline(self) -> str:
        return f"entropy of {self.target} = {self.entropy:.6f} nats\n{self.status}: in {self.seconds:.3f} s"

    def rows(self) -> Iterator[Sequence[str]]:
        yield "variable", "mutual information", "of the entropy", ""
        for suggestion in self.suggestions:
            share = min(suggestion.mutual_information / self.entropy, 1) if self.entropy > 1e-12 else 0
            yield suggestion.variable, f"{suggestion.mutual_information:.6f}", f"{share:.1%}", bar(share)
