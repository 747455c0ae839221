"""Counted work, by which solvers adapt and share time. A unit takes very roughly a nanosecond.

A long computation is a generator that yields the work it has done since it last yielded. Whoever runs it can then keep
a deadline, switch to another, or stop.
"""

from collections.abc import Generator, Iterator
from typing import TypeVar, overload

Result = TypeVar("Result")

SLICE = 2_000_000


@overload
def finish(task: Generator[int, None, Result]) -> Result: ...
@overload
def finish(task: Iterator[int]) -> object: ...
def finish(task: Iterator[int]) -> object:
    """Run a task to its end."""
    while True:
        try:
            next(task)
        except StopIteration as done:
            return done.value
