"""A round of samples, its summary, and the sizes that a round may have."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hornbeam.functions.joints import joint_of_samples
from hornbeam.functions.nodes import Function
from hornbeam.functions.simulation import Pinned, Scores, Simulation
from hornbeam.functions.sobol import REPLICATES
from hornbeam.functions.summaries import Answer, Request, effective_count, normalised, of_samples
from hornbeam.functions.tails.reaches import Reach
from hornbeam.functions.values import Array, has_labels, parts_of
from hornbeam.results.propagation import Marginal
from hornbeam.runtime.run import Run

LEAST_SAMPLES = 2**8
MOST_SAMPLES = 2**26
DEFAULT_PRECISION = 0.002
GROWTH = 4
_LAST_ROUND = 2**20
_MOST_VALUES = 2**27  # computed in one round
_MOST_HELD = 2**24  # in memory at one time
_NEGLIGIBLE = 1e-6  # of the posterior: sampling without findings would not meet a failure this rare either


class Sample(NamedTuple):
    """The replicates lie one after another. The weights leave out the evening of nodes that bear on no finding."""

    scores: Scores
    size: int
    weights: Array | None = None  # that sum to 1
    pinned: Pinned | None = None
    groups: int = 1
    log_posterior: Callable[[Array], Array] | None = None  # up to a constant, unless a finding is exact

    @property
    def shares(self) -> Array:
        return np.full(self.size, 1 / self.size) if self.weights is None else self.weights


class Round(NamedTuple):
    answer: Answer
    sample: Sample
    reaches: list[Reach]  # of the components that vary and bear on no finding


def power_of_two_below(count: float) -> int:
    return 1 << (max(int(count), 1).bit_length() - 1)


@dataclass
class Rounds:
    """Of `samples`, or else of more and more until all standard errors are within `precision` standard deviations."""

    simulation: Simulation
    request: Request
    samples: int | None
    precision: float
    run: Run

    def most(self, held: int) -> int:
        """Samples, where each holds so many numbers at one time."""
        if self.samples:
            return power_of_two_below(2 * self.samples - 1)
        most = min(_MOST_VALUES / self.simulation.size, _MOST_HELD / held, _LAST_ROUND)
        return max(power_of_two_below(most), LEAST_SAMPLES)

    def has_room(self, growth: float, seconds: float, work: float) -> bool:
        """Within the limits that were asked for, for a round so many times the size of one that took these."""
        run = self.run
        late = run.options.time_limit is not None and run.elapsed + growth * seconds > run.seconds
        return not late and run.spent + growth * work <= run.work

    def of(self, method: str, sample: Sample) -> Round:
        """A function may fail on weighted samples of next to no weight."""
        simulation = self.simulation
        scores, count, weights, pinned, *_ = sample
        if logs := simulation.log_weights(scores, count, pinned):
            weights = normalised(sum(logs.values(), np.zeros(count) if weights is None else np.log(weights)))
        if weights is None:
            return self.of_sweep(method, sample, simulation.sweep(scores, count))
        undefined = simulation.undefined(count)
        sweep = simulation.sweep(scores, count, receive=pinned, undefined=undefined)
        batches = ((node, pinned(node.name, values)) for node, values in sweep) if pinned else sweep
        found = self.of_sweep(method, sample, batches, weights)
        if weights @ undefined.cases > _NEGLIGIBLE:
            worst = (weights * undefined.cases).argmax()
            case = np.array([scores[axis : axis + 1][:, worst] for axis in range(simulation.axis_count)])
            deque(simulation.sweep(case, 1, receive=pinned), maxlen=0)  # raises the failure
        if sample.weights is not None:
            found.answer.effective_samples = effective_count(weights)
        return found

    def of_sweep(
        self, method: str, sample: Sample, sweep: Iterable[tuple[Function, Array]], weights: Array | None = None
    ) -> Round:
        jumping: set[str] = set()
        unobserved = self.simulation.network.uncertain - self.simulation.bearing
        request = self.request
        answer = Answer(method, False, {}, samples=sample.size)
        reaches = []
        cluster = {}
        for node, values in sweep:
            if (node.noise and node.noise.is_discrete) or not jumping.isdisjoint(node.parents):
                jumping.add(node.name)
            if node.name not in request.shown and node.name not in request.joint:
                continue
            parts = parts_of(node.name, values)
            if node.name in request.shown:
                jumps = node.name in jumping
                answer.marginals[node.name] = {
                    name: of_samples(part, weights, REPLICATES, request.coverage, jumps=jumps, groups=sample.groups)
                    for name, part in parts.items()
                }
            if node.name in request.joint:
                cluster[node.name] = parts
            # The errors of a node that lists two values already allow for the other.
            if node.name in unobserved and not has_labels(values) and (node.domain is None or len(node.domain) > 2):
                reaches += [Reach.of(node.name, name, part, weights) for name, part in parts.items()]
        if request.joint:
            columns = {name: part for node in request.joint for name, part in cluster[node].items()}
            shares = sample.shares if weights is None else weights
            answer.joint = joint_of_samples(columns, shares, REPLICATES, sample.groups)
        return Round(answer, sample, reaches)


def relative_errors(answer: Answer) -> dict[str, float]:
    return {name: _relative_error(found) for parts in answer.marginals.values() for name, found in parts.items()}


def _relative_error(found: Marginal) -> float:
    """A spread that is only the rounding of a fixed value has none."""
    if found.std is None:
        return 2 * max((found.probability_errors or {}).values(), default=0.0)  # a yes or no varies by at most a half
    if not found.std or found.std < 1e-9 * abs(found.mean or 0):
        return 0.0
    return max(found.mean_error or 0, found.std_error or 0) / found.std


def worst_error(answer: Answer) -> float:
    return max(relative_errors(answer).values(), default=0.0)
