"""The limits and choices that all queries share."""

import math
import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from hornbeam.errors import InputError
from hornbeam.runtime.settings import DEFAULTS, Settings

MAX_THREADS = 1024


def check_number(what: str, value: object, least: float, *, whole: bool = False, most: float = math.inf) -> None:
    if type(value) is int and least <= value <= most:  # the abstract classes make a tiny query 1.7x as slow
        return
    if (
        not isinstance(value, Integral if whole else Real)
        or isinstance(value, bool)
        or not least <= float(value) <= most
    ):
        limits = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{what} must be a {'whole ' * whole}number {limits}, not {value!r}")


def chosen_seed(seed: int | None) -> int:
    """The one given, or a fresh one for None."""
    if seed is None:
        return int.from_bytes(os.urandom(6))
    check_number("the seed", seed, 0, whole=True)
    return seed


@dataclass(slots=True)
class Options:
    time_limit: float | None = None
    work: float | None = None
    memory: int | str | None = None
    threads: int | None = None
    seed: Any = 0  # a whole number, or None until `__post_init__` has drawn one
    settings: Settings = DEFAULTS

    def __post_init__(self) -> None:
        if self.time_limit is not None:
            check_number("the time limit", self.time_limit, 0.001)
        if self.work is not None:
            check_number("the work limit", self.work, 1)
        if self.memory is not None and not isinstance(self.memory, str):
            check_number("the memory cap", self.memory, 1, most=2**63)
        if self.threads is not None:
            check_number("the number of threads", self.threads, 1, whole=True, most=MAX_THREADS)
        self.seed = chosen_seed(self.seed)

    def keywords(self) -> dict[str, Any]:
        """To pass on to another query."""
        return {name: getattr(self, name) for name in self.__slots__}
