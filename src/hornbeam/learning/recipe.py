"""The choices that decide what is learnt from a sheet. A learnt network keeps them, so that it can be learnt again."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from hornbeam.errors import InputError
from hornbeam.learning.structure.problem import MAX_PARENTS, SCORES
from hornbeam.model.labels import is_glob, matching, nearest
from hornbeam.runtime.options import check_number

if TYPE_CHECKING:
    from hornbeam.data import Dataset

MAX_BINS = 1000


@dataclass(frozen=True)
class Recipe:
    """A group of names, such as an arc or a tier, may be one text with commas."""

    target: str | None = None
    score: str = "bic"
    sample_size: float | None = None
    prior: float = 1.0
    require: Iterable[Any] = ()
    forbid: Iterable[Any] = ()
    tiers: Iterable[Any] = ()
    max_parents: int | None = None
    bins: int | None = None
    ignore: Iterable[Any] = ()
    weight: str | None = None

    def __post_init__(self) -> None:
        if self.score not in SCORES:
            raise InputError(f"there is no score {self.score!r}; {nearest(str(self.score), SCORES, 'scores')}")
        if self.sample_size is not None:
            check_number("the equivalent sample size", self.sample_size, 1e-6, most=1e6)
            if self.score != "bdeu":
                raise InputError("an equivalent sample size is for the score bdeu")
        check_number("the prior", self.prior, 0, most=1e15)
        if self.max_parents is not None:
            check_number("the most parents", self.max_parents, self.target is not None, whole=True, most=MAX_PARENTS)
        if self.bins is not None:
            check_number("the number of bins", self.bins, 2, whole=True, most=MAX_BINS)
        for name in ("require", "forbid", "tiers", "ignore"):
            object.__setattr__(self, name, _several(getattr(self, name)))
        if self.target is not None and (
            self.require or self.forbid or self.tiers or self.score != "bic" or self.prior != 1
        ):
            raise InputError(
                "a network for a target is fitted to predict it, so it takes no score, prior, tiers, or required or "
                "forbidden arcs"
            )

    @classmethod
    def stored(cls, options: dict[str, Any]) -> "Recipe":
        if unknown := options.keys() - {option.name for option in fields(cls)}:
            raise InputError(f"the model was learnt with the option {min(unknown)!r}, which this release does not have")
        return cls(**options)

    def as_json(self) -> str:
        chosen = {own.name: value for own in fields(self) if (value := getattr(self, own.name)) != own.default}
        return json.dumps(chosen, default=lambda number: number.item())

    def within(self, names: set[str]) -> "Recipe":
        """A resolved recipe, for a sheet that has only these columns and is to use them all."""
        return replace(
            self,
            require=[arc for arc in self.require if names.issuperset(_several(arc))],
            forbid=[arc for arc in self.forbid if names.issuperset(_several(arc))],
            tiers=[[name for name in _several(tier) if name in names] for tier in self.tiers],
            ignore=(),
        )

    def resolved(self, data: "Dataset") -> "Recipe":
        """With the exact names of the columns, and each group as a tuple."""
        names = data.names
        known = set(names)

        def name_of(given: object) -> str:
            return str(given) if str(given) in known else names[data.find(str(given))]

        def group(given: object) -> tuple[str, ...]:
            return tuple(map(name_of, _parts(given, known)))

        def meant(given: object) -> list[str]:
            try:
                return [name_of(given)]
            except InputError:
                if not is_glob(glob := str(given)):
                    raise
            return [names[place] for place in matching(glob, names, "column")]

        def globbed(given: object) -> tuple[str, ...]:
            return tuple(dict.fromkeys(name for part in _parts(given, known) for name in meant(part)))

        def arc(given: object) -> tuple[str, ...]:
            if len(ends := group(given)) != 2 or ends[0] == ends[1]:
                raise InputError(f"an arc is two different columns, as in Rain,Grass, not {given!r}")
            return ends

        def arcs(given: Iterable[Any]) -> tuple[tuple[str, ...], ...]:
            """One arc may stand alone."""
            is_arc = len(_several(given)) == 2 and all(isinstance(end, str) and len(group(end)) == 1 for end in given)
            return (arc(given),) if is_arc else tuple(map(arc, given))

        found = replace(
            self,
            target=None if self.target is None else name_of(self.target),
            weight=None if self.weight is None else name_of(self.weight),
            require=arcs(self.require),
            forbid=arcs(self.forbid),
            tiers=tuple(map(globbed, self.tiers)),
            ignore=tuple(name for given in self.ignore for name in globbed(given)),
        )
        if found.target is not None and found.target in (*found.ignore, found.weight):
            raise InputError(f"the target {found.target!r} cannot also be ignored, or be the weight")
        return found


def _several(given: object) -> tuple[Any, ...]:
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _parts(group: object, known: set[str]) -> Iterable[Any]:
    """A text is split at commas, but for those within a column's name."""
    if not isinstance(group, str):
        return _several(group)
    parts = group.split(",")
    found = []
    while parts:
        length = next((n for n in range(len(parts), 1, -1) if ",".join(parts[:n]).strip() in known), 1)
        found.append(",".join(parts[:length]).strip())
        del parts[:length]
    return found
