"""How well a network predicts a column."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.results.tabular import Tabular, finite

_CALIBRATION_BINS = 10
_MOST_SPELT = 4  # states, above whose columns there is room for a word
_NORMAL_95 = 1.959964
_TIED_DIGITS = 12  # posteriors that differ only by rounding are ranked alike


class CalibrationBin(NamedTuple):
    predicted: float  # the mean probability
    observed: float  # the share that were in the state
    cases: float


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Tabular):
    """How well a model predicts one column."""

    target: str
    states: tuple[str, ...]
    probabilities: Floats  # by scored row and state; all 0 where the network rules the row out
    actual: Ints  # each scored row's state
    places: Ints  # of those rows in the sheet, from 0
    weights: Floats
    individuals: Ints  # a number for each scored row, shared by such rows as one patient's visits
    folds: int | None
    refitted: str | None  # in each fold: "everything" or "tables"
    faults: tuple[str, ...]
    remarks: tuple[str, ...]
    seconds: float

    @cached_property
    def cases(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def confusion(self) -> dict[str, dict[str, float]]:
        """The cases, by actual and then by predicted state. One that is ruled out has no prediction."""
        size = len(self.states)
        cells = self.actual * size + self.probabilities.round(_TIED_DIGITS).argmax(axis=1)
        counts = np.bincount(cells, self.weights * self.probabilities.any(axis=1), size * size).reshape(size, size)
        rows = (dict(zip(self.states, map(_plain, row), strict=True)) for row in counts.tolist())
        return dict(zip(self.states, rows, strict=True))

    @property
    def accuracy(self) -> float:
        return sum(self.confusion[state][state] for state in self.states) / self.cases

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """Wilson's, at 95%, for the accuracy on further cases like these. No individual counts as more than one."""
        totals = np.bincount(self.individuals, self.weights)
        count = min(self.cases, self.cases**2 / float(totals @ totals))
        pull = _NORMAL_95**2 / count
        middle = (self.accuracy + pull / 2) / (1 + pull)
        half = math.sqrt(pull * max(self.accuracy * (1 - self.accuracy), 0) + pull**2 / 4) / (1 + pull)
        return max(middle - half, 0.0), min(middle + half, 1.0)

    @cached_property
    def log_loss(self) -> float:
        """The mean of -ln P(the actual state)."""
        own = self.probabilities[np.arange(len(self.actual)), self.actual]
        return 0.0 - float(self.weights @ np.log(own)) / self.cases if own.all() else math.inf

    @cached_property
    def brier(self) -> float:
        """The mean of the squared errors, summed over the states."""
        errors = self.probabilities - (self.actual[:, None] == np.arange(len(self.states)))
        return float(self.weights @ (errors**2).sum(axis=1)) / self.cases

    @cached_property
    def _shares(self) -> Floats:
        return np.bincount(self.actual, self.weights, len(self.states)).astype(np.float64) / self.cases

    @property
    def base_rate(self) -> dict[str, float]:
        """The scores of giving every row the states' shares among these rows."""
        shares = self._shares[self._shares > 0]
        loss = 0.0 - float(shares @ np.log(shares))
        return {"accuracy": float(shares.max()), "log_loss": loss, "brier": 1 - float(shares @ shares)}

    @property
    def curve_states(self) -> list[str]:
        """Those that have curves: of two the rarer, and otherwise all that occur."""
        seen = np.flatnonzero(self._shares).tolist()
        if len(seen) < 2:
            return []
        return [self.states[state] for state in ([1 - self._shares.argmax()] if len(self.states) == 2 else seen)]

    def roc(self, state: str) -> tuple[Floats, Floats]:
        """The false and the true positive rates, of this state against the rest, as the threshold falls."""
        place = self.states.index(state)
        levels = np.unique(-self.probabilities[:, place].round(_TIED_DIGITS), return_inverse=True)[1]
        sides = (np.bincount(levels, self.weights * flags) for flags in (self.actual != place, self.actual == place))
        false, true = (np.append(0.0, side.cumsum()) / side.sum() for side in sides)
        return false, true

    def auc_of(self, state: str) -> float:
        false, true = self.roc(state)
        return float(np.trapezoid(true, false))

    @cached_property
    def auc(self) -> float | None:
        """The mean over the states, each against the rest. None if the rows are all of one."""
        return float(np.mean(list(map(self.auc_of, self.curve_states)))) if self.curve_states else None

    @cached_property
    def calibration(self) -> dict[str, list[CalibrationBin]]:
        """For each state, the rows by tenths of its probability."""
        found = {}
        for place, state in enumerate(self.states):
            chances = self.probabilities[:, place]
            bins = (chances * _CALIBRATION_BINS).astype(np.intp).clip(max=_CALIBRATION_BINS - 1)
            sums = (np.bincount(bins, self.weights * own).tolist() for own in (chances, self.actual == place, 1))
            found[state] = [CalibrationBin(p / n, o / n, _plain(n)) for p, o, n in zip(*sums, strict=True) if n]
        return found

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON."""
        names = "target accuracy accuracy_interval auc brier base_rate confusion folds refitted seconds"
        return {name: getattr(self, name) for name in names.split()} | {
            "log_loss": finite(self.log_loss),
            "cases": _plain(self.cases),
            "calibration": {state: [own._asdict() for own in bins] for state, bins in self.calibration.items()},
        }

    def headline(self) -> str:
        base = self.base_rate
        low, high = self.accuracy_interval
        how = f"over {self.folds} folds, with {self.refitted} refitted," if self.folds else "with the model as it is,"
        unseen = "" if self.folds else ", if the model was made without these rows"
        return "\n".join(
            [
                *self.remarks,
                f"accuracy  {self.accuracy:.3f}   base rate {base['accuracy']:.3f}",
                f"log loss  {self.log_loss:.3f}   base rate {base['log_loss']:.3f}",
                *([] if self.auc is None else [f"AUC       {self.auc:.3f}   base rate 0.500"]),
                f"the accuracy's 95% interval is {low:.3f} to {high:.3f}" + unseen,
                f"{self.cases:,.10g} cases {how} in {self.seconds:.3f} s",
            ]
        )

    def rows(self) -> Iterator[Sequence[str]]:
        yield (
            f"actual {self.target}",
            *(f"predicted {state}" if len(self.states) <= _MOST_SPELT else state for state in self.states),
        )
        for state, counts in self.confusion.items():
            yield state, *(f"{count:,.10g}" for count in counts.values())


def _plain(number: float) -> float:
    return int(number) if float(number).is_integer() else number
