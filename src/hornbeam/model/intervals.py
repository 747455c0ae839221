"""States that stand for ranges of numbers, known from a list of edges or from labels such as `(2.5,6]`."""

import math
import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints

NO_STATE, SEVERAL_STATES = -1, -2


class Claim(IntEnum):
    """How firmly an interval holds one of its ends. Of the intervals that meet at a number, the firmest takes it."""

    OPEN = 0
    UPPER = 1  # as in "120 to 130", which says nothing of its ends
    LOWER = 2
    CLOSED = 3
    POINT = 4


class Interval(NamedTuple):
    low: float
    high: float
    low_claim: Claim = Claim.LOWER
    high_claim: Claim = Claim.UPPER


# Compiled on first use, since every command imports this.
_NUMBER = r"\s*([-+]?(?:(?:\d++\.(?!\.)\d*+|\.?\d++)(?:e[-+]?\d++)?|inf(?:inity)?))\s*"
_BRACKETED = rf"([\[(\]]){_NUMBER}(?:[,;-]|to){_NUMBER}([\])\[])"
_RANGE = rf"{_NUMBER}(?:to|-|\.\.){_NUMBER}"
_BOUND = rf"([<>])(=?){_NUMBER}"
_AND_MORE = rf"{_NUMBER}\+"
_TYPESET = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "≤": "<=", "≥": ">=", "∞": "inf"})
_LONGEST_LABEL = 100


def interval_in(label: str) -> Interval | None:
    """A plain number is an interval of one point."""
    text = label.translate(_TYPESET).strip().lower() if len(label) <= _LONGEST_LABEL else ""
    interval = None
    if found := re.fullmatch(_NUMBER, text):
        interval = Interval(float(found[1]), float(found[1]))
    elif found := re.fullmatch(_BRACKETED, text):
        interval = Interval(float(found[2]), float(found[3]), _claim(found[1] == "["), _claim(found[4] == "]"))
    elif found := re.fullmatch(_RANGE, text):
        interval = Interval(float(found[1]), float(found[2]))
    elif (found := re.fullmatch(_BOUND, text)) and found[1] == "<":
        interval = Interval(-math.inf, float(found[3]), high_claim=_claim(bool(found[2])))
    elif found:
        interval = Interval(float(found[3]), math.inf, low_claim=_claim(bool(found[2])))
    elif found := re.fullmatch(_AND_MORE, text):
        interval = Interval(float(found[1]), math.inf)
    return interval if interval and interval.low <= interval.high else None


def bound_in(text: str) -> tuple[str, str] | None:
    """The sign and the rest of a text such as `<5 mg` or `≥0,5`. `90+` is `>=90`."""
    text = text.strip()
    if text.startswith(("<", ">", "≤", "≥")):
        text = text[0].translate(_TYPESET) + text[1:]
        rest = text[1:].removeprefix("=")
        return text.removesuffix(rest), rest.lstrip()
    return (">=", text[:-1].rstrip()) if text.endswith("+") else None


def _claim(closed: bool) -> Claim:
    return Claim.CLOSED if closed else Claim.OPEN


def intervals_of(labels: Sequence[str], edges: Sequence[float]) -> list[Interval | None] | None:
    """Each state's interval, if any has one. Labels that agree with the edges still decide who takes each edge."""
    labelled = list(map(interval_in, labels))
    if not edges:
        return labelled if any(interval and interval.low < interval.high for interval in labelled) else None
    ends = [tuple(sorted(pair)) for pair in pairwise(edges)]
    return [own if own and own[:2] == pair else Interval(*pair) for own, pair in zip(labelled, ends, strict=True)]  # type: ignore[arg-type]


class Ruler:
    """Finds the states of numbers. Place 2i + 1 is the i-th of the sorted ends, and place 2i is the gap below it."""

    def __init__(self, intervals: Sequence[Interval | None]) -> None:
        states = np.array([state for state, interval in enumerate(intervals) if interval])
        lows, highs, low_claims, high_claims = np.array([interval for interval in intervals if interval]).T
        self._ends = np.unique(np.append(lows, highs))
        firsts, lasts = self._places(lows), self._places(highs)
        wide = firsts < lasts
        # For each claim and place: how many intervals make it there, and the sum of their states.
        counts, sums = tallies = np.zeros((2, len(Claim), 2 * len(self._ends) + 1), np.int64)
        for tally, amounts in zip(tallies, (np.ones_like(states), states), strict=True):
            np.add.at(tally[Claim.CLOSED], firsts[wide] + 1, amounts[wide])
            np.subtract.at(tally[Claim.CLOSED], lasts[wide], amounts[wide])
            tally[Claim.CLOSED] = tally[Claim.CLOSED].cumsum()
            np.add.at(tally, (np.where(wide, low_claims, Claim.POINT).astype(int), firsts), amounts)
            np.add.at(tally, (np.where(wide, high_claims, Claim.OPEN).astype(int), lasts), amounts)
        self._state_at = np.full(counts.shape[1], NO_STATE)
        for claim in list(Claim)[1:]:
            self._state_at[counts[claim] > 0] = np.where(counts[claim] == 1, sums[claim], SEVERAL_STATES)[
                counts[claim] > 0
            ]

    def _places(self, numbers: Floats) -> Ints:
        below = np.searchsorted(self._ends, numbers)
        return np.asarray(2 * below + (self._ends.take(below, mode="clip") == numbers))

    def states(self, numbers: Floats) -> Ints:
        """For each number its state, NO_STATE or SEVERAL_STATES."""
        return self._state_at[self._places(numbers)]
