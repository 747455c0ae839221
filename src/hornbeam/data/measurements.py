"""Measurements in a column of text: their unit, their flags, and the words among them."""

from collections import defaultdict
from itertools import chain

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.data.censoring import without_signs
from hornbeam.model.quantities import quantity_in, singular, unflagged

_MULTIPLIERS = ("%", "k", "m", "bn")  # beside which a bare number may be on another scale
_UNRECORDED = (
    "missing",
    "unknown",
    "unk",
    "n.a.",
    "not available",
    "not done",
    "not measured",
    "not recorded",
    "not tested",
)


def says_something(text: str, share: float) -> bool:
    """Such as `ND` or `trace`, which is not missing at random. A dash in most cells may be an account's zero."""
    if any(map(str.isdigit, text)) or text.casefold() in _UNRECORDED:
        return False
    return any(map(str.isalpha, text)) or share > 1 / 2


def without_flags(labels: list[str], counts: Ints) -> list[str]:
    """The labels as they are where a flag is rather a unit: the column's litres, or one beside another unit."""
    plain = list(map(unflagged, labels))
    if plain == labels or ((own := in_one_unit(without_signs(labels)[0], counts, 0)) and own[1] == "L"):
        return labels
    units = [found.unit if (found := quantity_in(text)) else None for text in plain]
    lack_one = any(unit == "" and label[-1] in "LH" for unit, label in zip(units, labels, strict=True))
    return labels if lack_one and any(units) else plain


def in_one_unit(labels: list[str], counts: Ints, stray_share: float) -> tuple[Floats, str] | None:
    """Each label's number or NaN, if most cells have one unit and few have another, or some are negative."""
    numbers = np.full(len(labels), np.nan)
    places: dict[str, list[int]] = defaultdict(list)  # by unit
    spellings = {}  # of each unit
    spare = np.count_nonzero(counts) / 2  # labels without a number, past which the rest need not be read
    few, unread = stray_share * counts.sum(), 0  # cells that only start as a number does
    for place in np.flatnonzero(counts).tolist():
        if found := quantity_in(labels[place]):
            numbers[place] = found.number
            if found.unit or found.number:
                places[singular(found.unit)].append(place)
                spellings[singular(found.unit)] = found.unit
        else:
            unread += counts[place] * labels[place].lstrip("-$€£¥₹ ")[:1].isdigit()
            if (spare := spare - 1) < 0 or unread > few:
                return None
    bare = counts[places.pop("", [])].sum()
    if not places:
        return (numbers, "") if not unread and (numbers < 0).any() else None
    unit = max(places, key=lambda unit: counts[places[unit]].sum())
    own = counts[places.pop(unit)].sum()
    others = list(chain.from_iterable(places.values()))
    if unread + counts[others].sum() > few or bare > (0 if unit.lower() in _MULTIPLIERS else own):
        return None
    numbers[others] = np.nan
    return numbers, spellings[unit]
