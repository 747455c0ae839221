"""The search for the least cost on many machines.

The graph is reduced here, and shipped once. Workers then take tasks on it, each from the best solution known, while
the engines here go on. A task is a spell of annealing, or a branch of the search's present round.
"""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Ints
from hornbeam._kernels.graph import FactorGraph
from hornbeam.cluster.job import Job
from hornbeam.inference.best.board import Board
from hornbeam.inference.best.buckets import Buckets
from hornbeam.inference.best.engines import engines_for
from hornbeam.inference.best.search.lending import Borrower, Branch, Searched
from hornbeam.inference.best.search.rounds import Proof, Round
from hornbeam.inference.driver import Scheduler
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import LimitReachedError, Run


class Standing(NamedTuple):
    """What a board knows, as it travels."""

    states: NDArray[Any] | None
    finder: str
    bound: float
    bounder: str

    @classmethod
    def of(cls, board: Board) -> "Standing":
        # A search drops what cannot beat its best solution, so its bound holds only beside that one: read it second.
        bound, bounder, best = board.bound, board.bounder, board.best
        if not best:
            return cls(None, "", bound, bounder)
        states = best.states.astype(np.min_scalar_type(board.graph.sizes.max()))
        return cls(states, best.finder, min(bound, best.cost), bounder)

    def merge_into(self, board: Board) -> None:
        if self.states is not None:
            board.offer(self.states.astype(np.int64), self.finder)
        board.raise_bound(self.bound, self.bounder)


class Task(NamedTuple):
    standing: Standing
    work: float
    seconds: float
    seed: int  # for a worker that has no engines yet
    branch: Branch | None  # to search, instead of annealing


class Report(NamedTuple):
    standing: Standing
    exhausted: bool  # it has nothing more to offer for this kind of task
    searched: Searched | None = None


class WorkerEngines:
    """A worker's engines, on a graph that is already reduced. They take up each task where they left the last."""

    def __init__(self, options: Options, gap: float, arrays: list[Any]) -> None:
        self._options = options
        self._board = Board(FactorGraph(*arrays), Run(options).memory, gap, options.settings)
        self._borrower = Borrower(self._board)
        self._scheduler: Scheduler | None = None

    def __call__(self, task: Task) -> Report:
        board = self._board
        task.standing.merge_into(board)
        work = None if task.branch else task.work
        run = Run(replace(self._options, time_limit=max(task.seconds, 0.001), work=work))
        with suppress(LimitReachedError):
            if task.branch:
                searched = run.finish(self._borrower.search(task.branch, task.work))
                return Report(Standing.of(board), searched is None, searched)
            if self._scheduler is None:
                # Mini-buckets draw no random numbers, so they would only repeat the caller's.
                engines = engines_for(board, "annealing", task.seed, 1)
                self._scheduler = Scheduler([each for each in engines if not isinstance(each, Buckets)])
            run.finish(self._scheduler.turns(board))
            return Report(Standing.of(board), exhausted=True)
        return Report(Standing.of(board), exhausted=False)


@contextmanager
def joined_by_workers(board: Board, proof: Proof, run: Run, watch: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Gives a `watch` that first merges the workers' news into the board.

    A thread talks to the workers, so that none of them can hold up the answer. It offers the board no solution.
    """
    news, over = deque[Standing](), threading.Event()

    def merge() -> None:
        for _ in range(len(news)):
            news.popleft().merge_into(board)
            if run.exhausted:  # each merge is a pass over the graph
                return

    def merge_and_watch() -> None:
        merge()
        watch()

    run.workers.wake()
    send = _Courier(board, proof, run, news).send_until
    courier = threading.Thread(target=send, args=[over], name="hornbeam-courier", daemon=True)
    courier.start()
    try:
        yield merge_and_watch
    finally:
        over.set()
        merge()
        courier.join(min(run.settings.workers.parting_seconds, max(run.seconds - run.elapsed, 0)))


class _Loan(NamedTuple):
    round: Round
    path: Ints
    holder: object


class _Courier:
    """Keeps the workers busy. They split between searching and annealing as this machine's threads do."""

    def __init__(self, board: Board, proof: Proof, run: Run, news: deque[Standing]) -> None:
        self._board = board
        self._proof = proof
        self._run = run
        self._news = news
        self._tuning = run.settings.workers
        self._seeds = np.random.default_rng([run.seed, 1])
        self._annealing_work = self._tuning.first_work
        self._loans = 0
        self._retired = 0  # workers that can anneal no more
        self._refusals = 0  # of branches
        self._heard = False

    def send_until(self, over: threading.Event) -> None:
        board, proof = self._board, self._proof
        start = partial(WorkerEngines, self._run.options, board.enough)
        with Job[_Loan | None](self._run.workers, board.graph, start) as job:
            while not (over.is_set() or job.broken):
                proof.workers = self._searchers(job.slots)
                self._fill(job)
                if not len(job):
                    over.wait(self._tuning.idle_seconds)
                for loan, report in job.collect():
                    self._receive(loan, report)
            proof.workers = 0
            for loan, report in job.collect() if job.broken else ():
                self._receive(loan, report)

    def _searchers(self, slots: int) -> int:
        proof, tuning = self._proof, self._tuning
        if not self._heard or proof.ended or proof.work < tuning.lend_after or self._refusals >= slots:
            return 0
        return round(slots * proof.share / (proof.share + tuning.annealing_share))

    def _fill(self, job: Job[_Loan | None]) -> None:
        proof, tuning = self._proof, self._tuning
        # Unmerged news counts against the slots, or many workers could bury this machine in it.
        while len(job) < min(job.slots, 2 * job.slots - len(self._news)):
            current = proof.round
            if self._loans < proof.workers and current and current.root:
                work = min(max(current.work / (proof.workers + proof.threads), tuning.first_work), tuning.most_work)
                patience = tuning.patience_seconds + tuning.patience * work / self._run.settings.prices.work_per_second
                if (path := current.take(holder := object(), patience)) is not None:
                    self._loans += 1
                    job.submit(_Loan(current, path, holder), self._task(work, Branch.of(current, path)))
                    continue
            if len(job) - self._loans >= job.slots - max(proof.workers, self._retired):
                return
            job.submit(None, self._task(self._annealing_work, None))
            self._annealing_work = min(self._annealing_work * tuning.growth ** (1 / job.slots), tuning.most_work)

    def _task(self, work: float, branch: Branch | None) -> Task:
        run, board = self._run, self._board
        work = max(work, self._tuning.least_passes * board.graph.extent)
        return Task(Standing.of(board), work, run.seconds - run.elapsed, int(self._seeds.integers(2**63)), branch)

    def _receive(self, loan: _Loan | None, report: Report | None) -> None:
        exhausted = bool(report and report.exhausted)
        if report:
            self._heard = True
            self._news.append(report.standing)
        if not loan:
            self._retired += exhausted
            return
        self._loans -= 1
        self._refusals += exhausted
        searched = (report and report.searched) or Searched(math.inf, [loan.path], 0)
        loan.round.work += searched.work
        loan.round.hand_in(loan.holder, searched.bound, searched.unsearched)
