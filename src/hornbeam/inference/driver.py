"""Runs a method to its end or its limit, and shares a run's threads among engines."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, Generic, Protocol, Self, TypeVar

from hornbeam.runtime.run import LimitReachedError, Run
from hornbeam.runtime.work import close

_WATCH_SECONDS = 0.05
_WAITING_SECONDS = 0.001


class _Outcome(Protocol):
    @property
    def usable(self) -> bool: ...
    def _replace(self, *, limit: Any) -> Self: ...


class _Board(Protocol):
    @property
    def finished(self) -> bool: ...
    @property
    def cost(self) -> float: ...


AnyOutcome = TypeVar("AnyOutcome", bound=_Outcome)
AnyBoard = TypeVar("AnyBoard", bound=_Board)


def drive(
    method: Callable[[Run, Callable[[AnyOutcome], None]], None],
    run: Run,
    outcome: AnyOutcome,
    listener: Callable[[AnyOutcome], None] | None = None,
    *,
    interruptible: bool = False,
) -> AnyOutcome:
    """The last outcome that the method published, or the one given, with the limit that stopped it.

    A query is `interruptible`: Ctrl-C ends it with what it has. A stage within it is not, and lets Ctrl-C pass.
    """

    def publish(news: AnyOutcome) -> None:
        nonlocal outcome
        outcome = news
        if listener:
            listener(news)

    try:
        with run.memory.scope():
            method(run, publish)
    except LimitReachedError as reached:
        return outcome._replace(limit=reached.limit)
    except KeyboardInterrupt:
        if not (interruptible and outcome.usable):
            raise
        return outcome._replace(limit="interrupt")
    return outcome


class Engine(ABC, Generic[AnyBoard]):
    """One method at work on a board. Whichever engine is furthest behind its share of the work runs next."""

    name: str

    def __init__(self, board: AnyBoard) -> None:
        self.board = board
        self.share = 1.0  # what it deserves now, beside the others
        self.upcoming = 0.0  # work that it must be owed before it starts on something that pays only when finished
        self.takes_all_threads = False  # for its own turns, so that the others' turns come between and not beside them
        self.ended = False
        self.spent = 0

    @property
    def waiting(self) -> bool:
        """Whether it has nothing to do until another engine has got further. It then runs only if all are waiting."""
        return False

    def wait(self) -> Iterator[int]:
        while self.waiting:
            time.sleep(_WAITING_SECONDS)
            yield 0

    @abstractmethod
    def run(self) -> Iterator[int]:
        """Work in slices, yielding the work of each. Ends when it has nothing more to offer."""


class Scheduler:
    """Hands out the idle engine that is furthest behind its share."""

    def __init__(self, engines: Sequence[Engine[Any]]) -> None:
        self._idle = {engine: engine.run() for engine in engines}
        self._served = dict.fromkeys(engines, 0.0)
        self._lock = threading.Lock()

    def _place_in_line(self, engine: Engine[Any]) -> tuple[bool, float]:
        return engine.waiting, self._served[engine] + engine.upcoming / engine.share

    def close(self) -> None:
        """Engines give back what they have borrowed now, and not when they are collected, out of a later stage's."""
        for task in self._idle.values():
            close(task)

    def turns(self, board: _Board, *, only_in_single_file: bool = False) -> Iterator[int]:
        while not board.finished:
            with self._lock:
                if not self._idle or (only_in_single_file and not any(each.takes_all_threads for each in self._idle)):
                    return
                engine = min(self._idle, key=self._place_in_line)
                task = self._idle.pop(engine)
            work = next(task, None)
            engine.ended = work is None
            if work is not None:
                engine.spent += work
                self._served[engine] += work / engine.share
                with self._lock:
                    self._idle[engine] = task
                if not board.finished:
                    yield work


def run_engines(board: _Board, engines: Sequence[Engine[Any]], run: Run, watch: Callable[[], None]) -> None:
    """Until the board is finished, no engine has more to offer, or a limit raises. `watch` runs on this thread."""
    with closing(Scheduler(engines)) as scheduler:
        run.finish(scheduler.turns(board, only_in_single_file=run.threads > 1), watch)
        if run.threads > 1 and not board.finished:
            _run_on_threads(board, scheduler, run, watch)


def _run_on_threads(board: _Board, scheduler: Scheduler, run: Run, watch: Callable[[], None]) -> None:
    from concurrent.futures import ThreadPoolExecutor

    threads = run.threads
    news, stopping = threading.Event(), threading.Event()

    def work() -> None:
        cost = board.cost
        try:
            for done in scheduler.turns(board):
                run.spent += done
                run.check()
                if stopping.is_set():
                    return
                if board.cost < cost:
                    cost = board.cost
                    news.set()
        except BaseException:
            stopping.set()
            raise

    with ThreadPoolExecutor(threads, "hornbeam") as pool:
        try:
            workers = [pool.submit(work) for _ in range(threads)]
            for worker in workers:
                worker.add_done_callback(lambda _: news.set())
            while not all(worker.done() for worker in workers):
                news.wait(_WATCH_SECONDS)
                news.clear()
                watch()
        finally:
            stopping.set()
    try:
        for worker in workers:
            worker.result()
    finally:  # an error refers to this frame, and a cycle would keep every engine's tables through the next stage
        del worker, workers
