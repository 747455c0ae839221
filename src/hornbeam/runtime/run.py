"""One query's clock, counted work, memory ledger, threads, seed and workers."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from threading import Event
from typing import Any, Literal, TypeVar, overload

from hornbeam._kernels.jit import clock
from hornbeam.errors import NoAnswerError
from hornbeam.runtime.machine import available_cores
from hornbeam.runtime.memory import Memory
from hornbeam.runtime.options import Options
from hornbeam.runtime.work import close

Limit = Literal["time", "work", "restarts", "interrupt"]
Result = TypeVar("Result")
DEFAULT_SECONDS = 10.0
_PROGRESS_SECONDS = 0.1
_LEAST_LENT_SECONDS = 0.001  # a time limit must be positive
_RETRY_GROWTH = 8
_STOP: ContextVar[Event | None] = ContextVar("stop", default=None)


@contextmanager
def stopping_on(event: Event) -> Iterator[None]:
    """Once another thread sets the event, every query started in here behaves as if its time had run out."""
    token = _STOP.set(event)
    try:
        yield
    finally:
        _STOP.reset(token)


class LimitReachedError(NoAnswerError):
    """Reaches the user only from a query that has no answer before it is finished."""

    def __init__(self, limit: Limit) -> None:
        super().__init__(f"the answer was not finished within the limit of {limit}")
        self.limit = limit


class Run:
    """Starts when it is made. Every stage of a query draws on the same memory, and on a part of its time and work."""

    def __init__(self, options: Options, workers: Any = None, memory: Memory | None = None) -> None:
        self.options = options
        self.settings = options.settings
        self.workers = workers  # those of an executor, or None
        self.memory = memory or Memory(options.memory)
        self.seconds = options.time_limit or (math.inf if options.work else DEFAULT_SECONDS)
        self.work = options.work or math.inf
        self.spent = 0
        self._started = clock()
        self._reported_at = 0.0
        self._stop = _STOP.get()
        self.planned = min(self.work, self.seconds * self.settings.prices.work_per_second)
        self._closing_seconds = 0.0  # kept back for what has to follow the last slice

    @property
    def seed(self) -> int:
        return int(self.options.seed)

    @property
    def threads(self) -> int:
        """A budget of work repeats exactly only on one thread, so that is its default."""
        return self.options.threads or (1 if self.options.work else available_cores())

    @property
    def elapsed(self) -> float:
        return clock() - self._started

    @property
    def seconds_left(self) -> float:
        return self.seconds - self._closing_seconds - self.elapsed

    @property
    def allowance(self) -> float:
        """The work that is left, reckoned without the clock so that choices made from it repeat."""
        return max(self.planned - self.spent, 0)

    @property
    def exhausted(self) -> bool:
        if self._stop and self._stop.is_set():
            return True
        return self.spent >= self.work or self.seconds_left <= 0

    def progress_is_due(self) -> bool:
        """True ten times a second."""
        if due := self.elapsed >= self._reported_at + _PROGRESS_SECONDS:
            self._reported_at = self.elapsed
        return due

    def check(self) -> None:
        if self.exhausted:
            raise LimitReachedError("work" if self.spent >= self.work else "time")

    @contextmanager
    def keeping(self, work: float = 0, *, seconds: float = 0) -> Iterator[None]:
        """Stop early enough to leave this much work, and these seconds, before the deadline."""
        before = self._closing_seconds
        self._closing_seconds += seconds + work / self.settings.prices.work_per_second
        try:
            yield
        finally:
            self._closing_seconds = before

    @contextmanager
    def giving_way(self, share: float) -> Iterator[None]:
        """Leave the block quietly once only this share of the time that is left remains, for another method."""
        try:
            with self.keeping(seconds=share * self.seconds_left if self.seconds < math.inf else 0):
                yield
        except LimitReachedError:
            self.check()

    @contextmanager
    def part(self, share: float, *, workers: bool = True, **options: Any) -> Iterator["Run"]:
        """A stage, with this share of the time and work that are left. The memory that it takes is freed after it."""
        stage = Run(replace(self.options, **options), self.workers if workers else None, self.memory)
        stage.seconds = share * self.seconds_left
        stage.work = share * (self.work - self.spent)
        stage.planned = share * self.allowance
        stage._stop = self._stop
        try:
            with self.memory.scope():
                yield stage
        finally:
            self.spent += stage.spent

    def borrowing(self, query: Callable[["Run"], Result], share: float) -> Result:
        """One stage of a series. If its share is too little for any answer, it borrows from those to come."""
        while True:
            try:
                with self.part(share) as stage:
                    return query(stage)
            except NoAnswerError:
                if share >= 1 or self.exhausted:
                    raise
                share = min(_RETRY_GROWTH * share, 1)

    def lend(self, share: float) -> dict[str, Any]:
        """The keywords that give another query this share of what is left. Its work counts as spent."""
        limits = self.options.keywords()
        if self.seconds < math.inf:
            limits["time_limit"] = max(share * self.seconds_left, _LEAST_LENT_SECONDS)
        if self.work < math.inf:
            limits["work"] = max(int(share * (self.work - self.spent)), 1)
            self.spent += limits["work"]
        return limits

    @overload
    def finish(self, task: Generator[int, None, Result], after_slice: Callable[[], None] | None = None) -> Result: ...
    @overload
    def finish(self, task: Iterator[int], after_slice: Callable[[], None] | None = None) -> object: ...
    def finish(self, task: Iterator[int], after_slice: Callable[[], None] | None = None) -> object:
        """Run a task to its end and return its result, unless a limit comes first.

        A task that is cut short is closed, or its threads would last for as long as anything holds the error.
        """
        try:
            while True:
                try:
                    self.spent += next(task)
                except StopIteration as done:
                    return done.value
                if after_slice:
                    after_slice()
                self.check()
        except BaseException:
            close(task)
            raise
