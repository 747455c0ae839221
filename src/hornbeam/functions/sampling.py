"""Sampling in rounds that grow until the errors are small: quasi-Monte Carlo, or with findings, weighted samples."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hornbeam.functions.findings import Situation
from hornbeam.functions.nodes import Function
from hornbeam.functions.rounds import GROWTH, Round, Rounds, Sample, relative_errors, worst_error
from hornbeam.functions.simulation import Simulation
from hornbeam.functions.sobol import REPLICATES, SobolScores
from hornbeam.functions.summaries import Answer, Request
from hornbeam.functions.tails.completing import completed
from hornbeam.functions.values import Array
from hornbeam.model.variables import listed
from hornbeam.results.propagation import Marginal
from hornbeam.runtime.run import Run

_FIRST_ROUND = 2**16
_UNSETTLED = 0.05
_KEPT_BYTES = 2**24


@dataclass
class Sampler:
    """Takes `samples`, or else more and more until all standard errors are within `precision` standard deviations."""

    request: Request
    samples: int | None
    precision: float
    run: Run

    def answer(self, situation: Situation, *, independent_parents: bool = False) -> Answer:
        simulation = Simulation(situation, () if independent_parents else situation.network.noisy)
        np.empty(_KEPT_BYTES, np.uint8)  # after freeing so much at once, glibc keeps each batch's memory: 1.4x
        rounds = Rounds(simulation, self.request, self.samples, self.precision, self.run)
        if situation.findings:
            from hornbeam.functions.posterior.refining import given_findings

            answer = completed(rounds, given_findings(rounds))
        elif independent_parents:
            answer = _from_priors(rounds, shuffles=True).answer
        else:
            answer = completed(rounds, _from_priors(rounds, shuffles=False))
        errors = relative_errors(answer)
        # An exact finding may well leave a node one value.
        fixed = situation.network.up_to(situation.by_node).nodes if situation.findings else ()
        if stuck := [name for name in _stuck(answer, simulation) if name not in fixed]:
            answer.notes.append(f"every sample of {listed(stuck)} is the same, but rarer values may have been missed")
            for name, parts in answer.marginals.items():
                for part in parts.keys() & stuck:
                    parts[part] = _with_one_missed(parts[part], situation.network.nodes[name], answer)
        if unsettled := [name for name, error in errors.items() if error > _UNSETTLED]:
            answer.notes.append(
                f"the mean and std of {listed(unsettled)} have not settled: rare values rule them, or they do not exist"
            )
        elif (error := max(errors.values(), default=0.0)) > self.precision and not self.samples:
            answer.notes.append(f"sampling stopped with standard errors of up to {error:.2g} standard deviations")
        return answer


def _from_priors(rounds: Rounds, *, shuffles: bool) -> Round:
    """If it `shuffles`, a node's parents are independent."""
    run = rounds.run
    simulation = rounds.simulation
    held = simulation.most_live + len(rounds.request.joint) + len(simulation.evened_freely)
    most = rounds.most(held)
    count = most if rounds.samples else min(most, _FIRST_ROUND)
    method = "quasi-monte-carlo"
    while True:
        with run.memory.scope():
            run.memory.require(8 * count * (held + 8))
        started = run.elapsed
        sample = Sample(SobolScores(simulation.axis_count, count, run.seed), count)
        if shuffles:
            shuffle = partial(_shuffled, np.random.default_rng([run.seed, count]))
            found = rounds.of_sweep(method, sample, simulation.sweep(sample.scores, count, receive=shuffle))
        else:
            found = rounds.of(method, sample)
        work = int(run.settings.propagation.value_work * count * (simulation.size + simulation.axis_count))
        run.spent += work
        if worst_error(found.answer) <= rounds.precision and not _stuck(found.answer, simulation):
            return found
        fits = 8 * min(count * GROWTH, most) * (held + 8) <= run.memory.left
        if count >= most or not fits or not rounds.has_room(GROWTH, run.elapsed - started, work):
            return found
        count = min(count * GROWTH, most)


def _stuck(answer: Answer, simulation: Simulation) -> list[str]:
    varying = [parts for name, parts in answer.marginals.items() if name in simulation.network.uncertain]
    return [name for parts in varying for name, found in parts.items() if found.std == 0]


def _with_one_missed(found: Marginal, node: Function, answer: Answer) -> Marginal:
    """The errors that one sample of another value would make. With no domain, it is taken to be 1 away, as in logic."""
    chance = 1 / (answer.effective_samples or answer.samples or 1)
    jump = 1.0 if node.domain is None else float(np.ptp(node.domain))
    errors = dict.fromkeys(found.probabilities or (), chance)
    mean_error = max(jump * chance, found.mean_error or 0)
    std_error = max(jump * chance**0.5, found.std_error or 0)
    return replace(found, mean_error=mean_error, std_error=std_error, probability_errors=errors)


def _shuffled(rng: np.random.Generator, _: str, values: Array) -> Array:
    """Within each replicate, so that they stay independent."""
    return values[rng.permuted(np.arange(len(values)).reshape(REPLICATES, -1), axis=1).ravel()]
