"""Counted work, by which solvers adapt and share time. A unit takes very roughly a nanosecond.

A long computation is a generator that yields the work it has done since it last yielded. Whoever runs it can then keep
a deadline, switch to another, or stop.
"""

from collections.abc import Generator, Iterator
from contextlib import closing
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


def close(task: Iterator[int]) -> None:
    """Have a task give back its threads and memory now, and not when it is collected."""
    if isinstance(task, Generator):
        task.close()


def counted(task: Generator[int, None, Result]) -> Generator[int, None, tuple[Result, int]]:
    """The task's result, and all the work that it took."""
    total = 0
    with closing(task):
        while True:
            try:
                work = next(task)
            except StopIteration as done:
                return done.value, total
            total += work
            yield work


def slices(count: int, work: int, each: int | None = None) -> list[tuple[int, int, int]]:
    """Cut so many items, which take so much work in all, into one range or more: first, last and work."""
    parts = min(-(-work // (each or SLICE)), count)
    if parts <= 1:
        return [(0, count, work)]
    return [(count * part // parts, count * (part + 1) // parts, work // parts) for part in range(parts)]
