"""Threads that run a computation's tasks side by side, while it still yields its work to the driver."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

_MOST_AHEAD = 32  # slices, so that no thread runs on for long once the computation is dropped


class Crew:
    """So many threads, of which the caller's is one. No thread is started before it is needed."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool: ThreadPoolExecutor | None = None
        self._busy: set[Iterator[int]] = set()
        self._recalled: set[Iterator[int]] = set()
        self._over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._over = True
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    @property
    def has_idle(self) -> bool:
        return len(self._busy) + 1 < self.threads

    def side_by_side(self, tasks: Sequence[Iterator[int]]) -> Iterator[int]:
        """Run the first task here and the others as threads come free. A task may call this too.

        When its own task ends, the caller takes over the next, and so frees a thread to share what that one hands out.
        """
        done = deque[int]()
        lent = {task: self._lend(task, done) for task in tasks[1:]} if self.threads > 1 else {}
        for task in tasks:
            if (future := lent.pop(task, None)) and not future.cancel():
                self._recalled.add(task)
                future.result()
                self._recalled.remove(task)
            for work in task:
                yield work + _drained(done)
                for other, future in lent.items():
                    if future.done() and not future.result():
                        lent[other] = self._lend(other, done)
        if done:
            yield _drained(done)

    def _lend(self, task: Iterator[int], done: deque[int]) -> Future[bool]:
        self._pool = self._pool or ThreadPoolExecutor(self.threads - 1, "hornbeam")
        return self._pool.submit(self._follow, task, done)

    def _follow(self, task: Iterator[int], done: deque[int]) -> bool:
        """Returns whether the task has ended."""
        self._busy.add(task)
        try:
            for work in task:
                done.append(work)
                if self._over or task in self._recalled or len(done) > _MOST_AHEAD * self.threads:
                    return False
            return True
        finally:
            self._busy.remove(task)


def _drained(done: deque[int]) -> int:
    return sum(done.popleft() for _ in range(len(done)))
