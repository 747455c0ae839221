"""Exact answers where every source of uncertainty has finitely many values."""

import math
import operator
from collections import deque
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from hornbeam.errors import NoAnswerError
from hornbeam.functions.evaluation import Undefined
from hornbeam.functions.findings import Situation, impossible
from hornbeam.functions.joints import joint_of_cases
from hornbeam.functions.network import FunctionNetwork
from hornbeam.functions.nodes import Function
from hornbeam.functions.summaries import (
    Answer,
    Request,
    log_total,
    normalised,
    of_cases,
    of_states,
    with_error,
)
from hornbeam.functions.tables import require_finite
from hornbeam.functions.values import Array, label_of, parts_of, positions_in

MOST_SETTINGS = 2**20
_MOST_VALUES = 2**26
_ERRORS_IN_A_BOUND = 2  # beliefs give bounds that hold at least 95% of the time


def setting_count(network: FunctionNetwork) -> float:
    """Of the random nodes together; infinite if conditioning on them all would take too much."""
    count = 1
    for node in network.noisy:
        count *= MOST_SETTINGS + 1 if node.domain is None else len(node.domain)
        if count > MOST_SETTINGS or count * len(network) > _MOST_VALUES:
            return math.inf
    return count


class Settings:
    """Every setting of the random nodes, as one batch, with its probability given the findings."""

    def __init__(self, situation: Situation) -> None:
        self._network = situation.network
        require_finite(self._network.noisy)
        if (count := setting_count(self._network)) == math.inf:
            raise NoAnswerError("this model's sources have too many settings to go through; use the default method")
        self._count = int(count)
        self._rows = np.arange(self._count)
        sizes = {node.name: len(node.domain) for node in self._network.noisy if node.domain is not None}
        self._periods = dict(zip(sizes, accumulate(sizes.values(), operator.mul, initial=1), strict=False))
        self._log_prior = np.zeros(self._count)
        undefined = Undefined(self._count)
        logs = {
            node.name: np.sum([found.log_likelihood(values) for found in situation.by_node[node.name]], axis=0)
            for node, values in (self.sweep(undefined) if self._network.noisy or situation.findings else ())
            if node.name in situation.by_node
        }
        if logs and undefined.cases.any():  # a finding is not met where its node is undefined
            unmet = Undefined(self._count)
            deque(self.sweep(unmet, self._network.up_to(logs)), maxlen=0)
            logs = {name: np.where(unmet.cases, -np.inf, log) for name, log in logs.items()}
        joint = sum(logs.values(), self._log_prior)
        self.weights = normalised(joint)
        self.log_evidence = log_total(joint) if logs else 0.0
        if not self.weights.any():
            for name in list(logs):  # leave a minimal conflict
                if sum((logs[other] for other in logs if other != name), self._log_prior).max() == -np.inf:
                    del logs[name]
            raise impossible(logs)
        # A setting that fails, and is ruled out, gives way to one that is not.
        self._rows = np.where(undefined.cases & (joint == -np.inf), joint.argmax(), self._rows)

    def sweep(
        self, undefined: Undefined | None = None, part: FunctionNetwork | None = None
    ) -> Iterator[tuple[Function, Array]]:
        rows = np.arange(self._count)

        def choose(node: Function, chances: Array) -> Array:
            assert node.domain is not None
            states = self._rows // self._periods[node.name] % len(node.domain)
            chance = chances[rows, states] / chances.sum(axis=1)
            with np.errstate(divide="ignore"):
                self._log_prior += 0 if part else np.log(chance)
            # No function is asked about a value that cannot occur.
            return node.domain[np.where(chance > 0, states, chances.argmax(axis=1))]

        return (part or self._network).sweep(self._count, choose, undefined=undefined)


def by_conditioning(situation: Situation, request: Request) -> Answer:
    """One forward pass for each setting, mixed by the settings' probabilities."""
    settings = Settings(situation)
    cluster = {}
    answer = Answer(
        "conditioning" if situation.network.noisy else "forward", True, {}, log_evidence=settings.log_evidence
    )
    for node, values in settings.sweep():
        parts = parts_of(node.name, values)
        if node.name in request.shown:
            answer.marginals[node.name] = {
                name: of_cases(part, settings.weights, request.coverage, node.domain) for name, part in parts.items()
            }
        if node.name in request.joint:
            cluster[node.name] = parts
    if request.joint:
        columns = {name: part for node in request.joint for name, part in cluster[node].items()}
        answer.joint = joint_of_cases(columns, settings.weights)
    return answer


def ordinary_findings(situation: Situation) -> tuple[list[tuple[str, Any]], float]:
    """Each finding as a state or as likelihoods, and ln of the factor that scaling those took out."""
    findings: list[tuple[str, Any]] = []
    log_scale = 0.0
    for finding in situation.findings:
        domain = situation.network.tabulation.domains[finding.name]
        logs = finding.log_likelihood(domain)
        if logs.max() == -np.inf:
            raise impossible([finding.name])
        log_scale += float(logs.max())
        pairs = zip(domain.tolist(), np.exp(logs - logs.max()).tolist(), strict=True)
        likelihoods = {label_of(value): likelihood for value, likelihood in pairs if likelihood}
        findings.append((finding.name, likelihoods if len(likelihoods) > 1 else next(iter(likelihoods))))
    return findings, log_scale


def by_tables(situation: Situation, request: Request, method: str, limits: dict[str, Any]) -> Answer:
    """As an ordinary network."""
    network, domains = situation.network.tabulation
    findings, log_scale = ordinary_findings(situation)
    from hornbeam.queries.beliefs import beliefs

    found = beliefs(network, findings, joint=request.joint or None, method=method, **limits)
    answer = Answer(found.method, found.status == "exact", {}, log_evidence=found.log_evidence + log_scale)
    if not answer.exact:
        farthest = max(abs(bound - found.log_evidence) for bound in found.log_evidence_bounds)
        answer.log_evidence_error = farthest / _ERRORS_IN_A_BOUND
        if not math.isfinite(farthest):
            raise NoAnswerError("there is no answer whose error can be trusted: ln P(evidence) has no bound")
    for name in request.shown:
        chances = np.array(list(found.beliefs[name].values()))
        marginal = of_states(domains[name], chances, request.coverage)
        if not answer.exact:
            marginal = with_error(marginal, domains[name], found.errors[name] / _ERRORS_IN_A_BOUND)
        answer.marginals[name] = {name: marginal}
    if found.joint is not None:
        labelled = zip(request.joint, np.array(list(found.joint)).T, strict=True)
        columns = {name: domains[name][positions_in(domains[name], labels)] for name, labels in labelled}
        chances = np.array(list(found.joint.values()))
        answer.joint = joint_of_cases(columns, chances, found.joint_error / _ERRORS_IN_A_BOUND)
    return answer
