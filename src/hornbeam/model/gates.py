"""Noisy gates, whose tables follow from a few numbers for each parent."""

import math
from collections.abc import Sequence

import numpy as np

from hornbeam._kernels.arrays import Floats
from hornbeam.errors import ModelError
from hornbeam.model.limits import MAX_IMPLIED_ENTRIES
from hornbeam.model.tables import ROW_SUM_TOLERANCE


def noisy_max_table(name: str, effects: Sequence[Floats], leak: Floats) -> Floats:
    """The rows of a noisy-MAX node, whose states are listed from the strongest to the weakest.

    `effects[p][s]` is a distribution over the node's states for state s of parent p. One state is drawn for each
    parent and one from the leak, and the node takes the strongest. Noisy-OR is the case of two states.
    """
    if math.prod(map(len, effects)) * len(leak) > MAX_IMPLIED_ENTRIES:
        raise ModelError(f"the table of the gate {name!r} is past the limit of {MAX_IMPLIED_ENTRIES:,} entries", name)
    rows = _distributions(name, leak[np.newaxis])
    for effect in effects:
        so_far, drawn = rows[:, np.newaxis], _distributions(name, effect)
        # Sums alone: differences of cumulative products would round small probabilities away.
        rows = (so_far * (drawn + _weaker(drawn)) + _weaker(so_far) * drawn).reshape(-1, len(leak))
    return rows


def _weaker(rows: Floats) -> Floats:
    """The probability of a state after each one."""
    tails = np.zeros_like(rows)
    tails[..., :-1] = np.cumsum(rows[..., :0:-1], axis=-1)[..., ::-1]
    return tails


def _distributions(name: str, rows: Floats) -> Floats:
    with np.errstate(all="ignore"):
        sums: Floats = rows.sum(axis=1, keepdims=True)
    if not (rows >= 0).all() or not (np.abs(sums - 1) <= ROW_SUM_TOLERANCE).all():
        raise ModelError(f"each distribution of the gate {name!r} must sum to 1, with no negative entry", name)
    return rows / sums
