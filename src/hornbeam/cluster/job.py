"""The caller's side of a job: tasks about one model go out, and each comes back with its reply or as failed."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, Generic, Self, TypeVar

from hornbeam.cluster.parcels import digest_of, pack
from hornbeam.cluster.store import ModelMissing, Session, Ticket, run_task
from hornbeam.cluster.workers import Workers

Tag = TypeVar("Tag")

_POLL_SECONDS = 0.05
_SPARE_FAILURES = 3  # in a row, beyond one for each task that can run at once


class Job(Generic[Tag]):
    """Nothing that the executor does raises here. Once the job is `broken`, every task comes back as failed.

    On a worker, `start` gets the model as it was packed, and gives the session that is called with tasks' arguments.
    """

    def __init__(self, workers: Workers, model: object, start: Callable[[Any], Session]) -> None:
        self._workers = workers
        self._start = start
        self._parcel = pack(model)
        self._running: dict[Future[Any], tuple[Tag, tuple[Any, ...], int]] = {}
        self._failed: list[Tag] = []
        self._deliveries: dict[str, int] = {}  # by worker: the number of the last task that took the model for it
        self._cleanup = ExitStack()
        self._sent = 0
        self._answered = 0
        self._failures = 0
        self.slots = 1
        self.broken = False

    def __enter__(self) -> Self:
        with self._guard():
            self.slots = self._workers.count()
            source = self._cleanup.enter_context(self._workers.published(self._parcel))
            self._ticket = Ticket(uuid.uuid4().hex, digest_of(self._parcel), source, self._start)
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._abandon()

    def __len__(self) -> int:
        """The number of tasks that have not come back."""
        return len(self._running) + len(self._failed)

    @property
    def capacity(self) -> int:
        """Tasks in a queue hide the way to the workers. But a model that is sent for one should find only it free."""
        return self.slots if self._deliveries or self._answered < self.slots else 2 * self.slots

    def submit(self, tag: Tag, *arguments: Any, with_model: bool = False) -> None:
        if not self.broken:
            with self._guard():
                ticket = self._ticket._replace(source=self._parcel) if with_model else self._ticket
                self._running[self._workers.submit(partial(run_task, ticket, *arguments))] = tag, arguments, self._sent
                self._sent += 1
        if self.broken:
            self._failed.append(tag)

    def collect(self) -> list[tuple[Tag, Any]]:
        """The tasks that end within a moment, each with its reply, or with None if it failed."""
        replies = []
        if not self.broken:
            with self._guard():
                self.slots = self._workers.count()
                wait(self._running, _POLL_SECONDS, FIRST_COMPLETED)
        for future in [future for future in self._running if future.done()]:
            tag, arguments, number = self._running.pop(future)
            if error := CancelledError() if future.cancelled() else future.exception():
                self._fail(tag, error)
            elif isinstance(reply := future.result(), ModelMissing):
                if needed := number > self._deliveries.get(reply.worker, -1):  # else the model is on its way
                    self._deliveries[reply.worker] = self._sent
                self.submit(tag, *arguments, with_model=needed)
            else:
                self._answered += 1
                self._failures = 0
                replies.append((tag, reply))
        if self.broken:
            self._abandon()
        failed = self._failed
        self._failed = []
        return replies + [(tag, None) for tag in failed]

    def _fail(self, tag: Tag, error: BaseException) -> None:
        self._workers.blame(error)
        self._failed.append(tag)
        self._failures += 1
        self.broken |= isinstance(error, BrokenExecutor) or self._failures >= self.slots + _SPARE_FAILURES

    def _abandon(self) -> None:
        while self._running:
            future, (tag, *_) = self._running.popitem()
            self._failed.append(tag)
            with suppress(Exception):  # cancelling may need a connection that is gone
                future.cancel()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Each kind of executor has errors of its own."""
        try:
            yield
        except Exception as error:
            self._workers.blame(error)
            self.broken = True
