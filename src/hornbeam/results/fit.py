"""A network fitted to cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from hornbeam.model.network import Network
from hornbeam.results.tabular import Tabular, counted


@dataclass(frozen=True)
class FitProgress:
    """How far a fit has got."""

    rows: int
    iteration: int  # 0 while the cases are read
    log_likelihood: float


@dataclass(frozen=True, repr=False, eq=False)
class FitResult(Tabular):
    """A network with tables fitted to cases, and how the fit ended."""

    network: Network
    status: Literal["converged", "unfinished"]
    method: Literal["counts", "em"]
    log_likelihood: float  # of the cases used, under `network`
    history: tuple[float, ...]  # the same after each round
    used: int  # rows
    invalid: int
    impossible: int  # under the tables or zeros that were kept
    faults: tuple[str, ...]  # the messages of the first few invalid rows
    remarks: tuple[str, ...]
    seconds: float

    @property
    def iterations(self) -> int:
        return len(self.history)

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON."""
        names = ("status", "method", "log_likelihood", "iterations", "used", "invalid", "impossible", "seconds")
        return {name: getattr(self, name) for name in names}

    def headline(self) -> str:
        how = "counting" if self.method == "counts" else f"{counted(self.iterations, 'round')} of EM"
        return f"ln L = {self.log_likelihood:z.6f}\n{self.status}: by {how} in {self.seconds:.3f} s"

    def rows(self) -> Iterator[Sequence[str]]:
        yield "rows", ""
        yield from ((name, f"{getattr(self, name):,}") for name in ("used", "invalid", "impossible"))
