"""Samples: ancestral from a network's prior, exact from a posterior where its sum is, else by weighted draws."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hornbeam._kernels.arrays import Flags, Ints
from hornbeam._kernels.chance import random_state
from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import NoAnswerError
from hornbeam.inference.exact.levelling import levelled, require_precision
from hornbeam.inference.sums.descent import Descender
from hornbeam.inference.sums.outcome import Posterior, PublishSum
from hornbeam.model.dag import Dag
from hornbeam.runtime.run import Run

if TYPE_CHECKING:
    from hornbeam.inference.sums.board import SumBoard


def ancestral(graph: FactorGraph, samples: Ints, generator: "np.random.Generator") -> Iterator[int]:
    """Factor v must be the table of variable v."""
    order = np.array(Dag.of_tables(graph).order, np.int64)
    return Descender(graph, np.column_stack([order, order])).fill(samples, random_state(generator))


def from_posterior(graph: FactorGraph, allowed: Flags, samples: Ints, run: Run) -> Posterior:
    """Fill in the samples, unless nothing is possible. The errors are those of the distribution that they follow."""
    from hornbeam.inference.reduce.reduction import Reduction
    from hornbeam.inference.sums.board import SumBoard
    from hornbeam.inference.sums.exact_samples import draw_exactly

    run.memory.require(Reduction.bytes_needed(graph) + 2 * samples.nbytes)
    graph, paid = levelled(graph, allowed)
    answer = None
    spare = run.settings.sums.late_samples_share
    with run.giving_way(spare):
        answer = run.finish(draw_exactly(graph, allowed, samples, run))
    if answer:
        require_precision(answer.log_total)
        return Posterior(np.zeros(0), answer.log_total - paid, True, answer.method)
    reduction = Reduction(graph, allowed, settings=run.settings)
    run.finish(reduction.prune_fully())
    return _approximately(SumBoard(graph, allowed, None, reduction, run), samples).with_cost(paid)


def _approximately(board: "SumBoard", samples: Ints) -> Posterior:
    from hornbeam.inference.driver import drive, run_engines
    from hornbeam.inference.sums.approximate.engines import approximate_engines
    from hornbeam.inference.sums.approximate.estimator import Estimator

    estimator = Estimator(board, samples)

    def estimate(run: Run, publish: PublishSum) -> None:
        try:
            run_engines(board, approximate_engines(board, (), estimator), run, lambda: None)
        finally:
            publish(board.outcome())

    found = drive(estimate, board.run, Posterior(), interruptible=True)
    if not found.usable:
        raise NoAnswerError.before_any(found.limit or "memory")
    if found.errors is not None:
        if found.errors.max(initial=0) > estimator.tuning.most_sample_error:
            raise NoAnswerError(
                f"no samples can be trusted within the limit of {found.limit or 'memory'}: "
                f"a state's share could be off by {found.errors.max():.2f}; allow more time or memory"
            )
        samples[:] = estimator.reservoirs[found.method].rows
    return found
