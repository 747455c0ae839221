"""Cells such as `<5`, `>60` or `90+` among numbers, which say only that a limit was passed."""

import math
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.model.intervals import bound_in


class Limits(NamedTuple):
    """Numbers are clipped to these before they are cut, so that each such cell lies within one interval."""

    low: float = -math.inf
    high: float = math.inf


def without_signs(labels: list[str]) -> tuple[list[str], dict[int, str]]:
    """The labels with `5` for `<5`, and the signs by place."""
    bounds = {place: bound for place, bound in enumerate(map(bound_in, labels)) if bound}
    bare = labels.copy()
    for place, (_, limit) in bounds.items():
        bare[place] = limit
    return bare, {place: sign for place, (sign, _) in bounds.items()}


def censor(numbers: Floats, signs: dict[int, str], counts: Ints) -> Limits | None:
    """Makes the number of each label with a sign infinite, or NaN if it would hide more measurements than it adds."""
    stated = {place: numbers.item(place) for place in signs if counts[place] and math.isfinite(numbers[place])}
    numbers[list(signs)] = np.nan
    inside = np.isfinite(numbers) & (counts > 0)
    if not 0 < len(stated) < np.count_nonzero(inside):
        return None
    are_whole = not (numbers[inside] % 1).any()
    low, high = Limits()
    outwards = {place: 1 if signs[place].startswith(">") else -1 for place in stated}
    for place in sorted(stated, key=lambda place: -outwards[place] * stated[place]):
        limit = stated[place]
        hidden = inside & (outwards[place] * numbers > outwards[place] * limit)
        rest = inside & ~hidden
        if counts[hidden].sum() > counts[place] or not (rest & (numbers != limit)).any():
            continue
        inside = rest
        numbers[place] = outwards[place] * math.inf
        if outwards[place] < 0:
            low = limit
        elif signs[place] == ">":  # an interval holds its upper edge, so the limit itself may be one
            high = min(high, limit + 1 if are_whole and limit.is_integer() else math.nextafter(limit, math.inf))
        else:
            high = limit
    return Limits(low, high) if (low, high) != Limits() else None
