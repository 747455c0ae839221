import itertools
import threading

import pytest

from hornbeam.runtime.crew import Crew
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import LimitReachedError, Run
from hornbeam.runtime.work import finish


def counting(slices):
    yield from [1] * slices


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_all_the_work_of_nested_tasks_is_yielded(threads):
    with Crew(threads) as crew:
        tasks = [crew.side_by_side([counting(10 * outer + inner) for inner in range(3)]) for outer in (30, 0, 50)]
        assert sum(crew.side_by_side(tasks)) == 3 * 800 + 9


def test_tasks_run_at_the_same_time():
    both = threading.Barrier(2, timeout=60)

    def meet():
        yield 1 + both.wait()

    with Crew(2) as crew:
        assert sum(crew.side_by_side([meet(), meet()])) == 3


def test_an_error_on_another_thread_reaches_the_caller():
    failed = threading.Event()

    def wait():
        yield int(failed.wait(60))

    def fail():
        yield 1
        failed.set()
        raise MemoryError

    with pytest.raises(MemoryError), Crew(2) as crew:
        finish(crew.side_by_side([wait(), fail()]))


@pytest.mark.parametrize("error", [LimitReachedError, KeyboardInterrupt])
def test_no_thread_outlives_a_task_that_is_cut_short(error):
    def endless():
        with Crew(3) as crew:
            yield from crew.side_by_side([itertools.repeat(1) for _ in range(3)])

    def after_slice():
        started.update(set(threading.enumerate()) - before)
        if error is KeyboardInterrupt:
            raise error

    before, started = set(threading.enumerate()), set()
    task = endless()  # held, as by the traceback that a notebook keeps
    with pytest.raises(error):
        Run(Options(work=1000)).finish(task, after_slice)
    assert started
    assert not any(thread.is_alive() for thread in started)
