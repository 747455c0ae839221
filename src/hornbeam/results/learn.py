"""A network learnt from a sheet."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from hornbeam.model.network import Network
from hornbeam.results.tabular import Tabular, counted

Arc = tuple[str, str]  # parent and child

_SCORE_NAMES = {"bic": "BIC", "bdeu": "BDeu", "conditional": "ln P(target | the rest)"}


@dataclass(frozen=True)
class LearnProgress:
    """The best graph so far."""

    seconds: float
    score: float  # -inf until there is one
    replicates: int  # of the bootstrap, that are done
    _arcs: Callable[[], list[Arc]] = field(repr=False)

    @cached_property
    def arcs(self) -> list[Arc]:
        return self._arcs()


class ArcStrength(NamedTuple):
    parent: str
    child: str
    strength: float  # the share of the replicates that join the two
    direction: float | None  # of those, the share that point this way; one that cannot say counts as half


@dataclass(frozen=True, repr=False, eq=False)
class LearnResult(Tabular):
    """A network learnt from a sheet, its score, and what was set aside."""

    network: Network
    score: float
    score_name: str
    status: Literal["optimal", "best-found", "fitted"]
    stopped_by: str | None
    arcs: list[Arc]
    unoriented: list[Arc]  # those of the arcs whose direction the data cannot tell
    used: int  # rows
    set_aside: dict[str, str]  # columns, and why
    faults: tuple[str, ...]  # of the broken rows, which are left out
    remarks: tuple[str, ...]
    seconds: float
    replicates: int = 0
    strengths: tuple[ArcStrength, ...] = ()  # of the arcs, then of the other pairs that any replicate joins

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON."""
        names = ("status", "score", "score_name", "stopped_by", "arcs", "unoriented", "used", "set_aside", "seconds")
        content = {name: getattr(self, name) for name in names}
        if self.replicates:
            content |= {"replicates": self.replicates, "strengths": [arc._asdict() for arc in self.strengths]}
        return content

    def headline(self) -> str:
        size = ", ".join(map(counted, (len(self.network), len(self.arcs), self.used), ("variable", "arc", "row")))
        how = {
            "optimal": "no graph scores higher; proved",
            "best-found": f"stopped by {self.stopped_by}" if self.stopped_by else "the search settled",
            "fitted": "to predict the target",
        }[self.status]
        lines = [*self.remarks, f"{_SCORE_NAMES[self.score_name]} = {self.score:z.3f}   {size}"]
        if self.status == "fitted":
            lines.append("the arcs are no claim about causes; `evaluate` scores it, and `suggest` ranks the columns")
        elif self.unoriented:
            lines.append("-- is an arc whose direction the data cannot tell")
        if self.replicates:
            error = 1 / math.sqrt(self.replicates)
            lines.append(f"strengths are shares of {self.replicates:,} replicates, each within {error:.2f} (95%)")
        return "\n".join([*lines, f"{self.status}: {how} in {self.seconds:.3f} s"])

    def rows(self) -> Iterator[Sequence[str]]:
        loose = set(self.unoriented) if self.status != "fitted" else set()
        marks = {arc: "--" if arc in loose else "->" for arc in self.arcs}
        if not self.replicates:
            yield "parent", "", "child"
            yield from ((parent, mark, child) for (parent, child), mark in marks.items())
            return
        yield "parent", "", "child", "strength", "direction", ""
        for parent, child, strength, direction in self.strengths:
            mark = marks.get((parent, child), "")
            if mark or strength >= 0.5:
                way = "" if direction is None else f"{direction:.2f}"
                yield parent, mark, child, f"{strength:.2f}", way, "" if mark else "(not in the model)"
