"""`propagate` and `explain` for networks of functions, and how each picks its method."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from hornbeam.errors import InputError, NoAnswerError
from hornbeam.functions import discrete, gaussian
from hornbeam.functions.contributions import total_effects
from hornbeam.functions.feed_forward import feed_forward
from hornbeam.functions.findings import Situation
from hornbeam.functions.gaussian import LinearForm
from hornbeam.functions.network import FunctionNetwork, of_functions
from hornbeam.functions.rounds import DEFAULT_PRECISION, LEAST_SAMPLES, MOST_SAMPLES
from hornbeam.functions.sampling import Sampler
from hornbeam.functions.simulation import Simulation
from hornbeam.functions.summaries import Answer, Request
from hornbeam.functions.values import Array, parts_of
from hornbeam.model.findings import Findings
from hornbeam.model.network import Network
from hornbeam.model.variables import listed
from hornbeam.queries.common import Names, check_method
from hornbeam.results.propagation import PROPAGATION_METHODS, PropagateResult, Setting
from hornbeam.runtime.options import Options, check_number
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import DEFAULTS, Settings

_FEW_SETTINGS = 4096  # going through these is 19x as fast as tables where paths rejoin, and 0.6x on tiny ones


def propagate(
    network: Network,
    findings: Findings = None,
    *,
    of: Names | None = None,
    joint: Names | None = None,
    coverage: float = 0.95,
    method: str = "auto",
    condition_on: Names | None = None,
    samples: int | None = None,
    precision: float = DEFAULT_PRECISION,
    time_limit: float | None = None,
    work: float | None = None,
    memory: int | str | None = None,
    seed: int | None = 0,
    settings: Settings = DEFAULTS,
) -> PropagateResult:
    """Each node's mean, standard deviation and shortest interval of probability `coverage`, given the findings.

    `of` limits the answer to some nodes, and `joint` names a cluster whose joint distribution is wanted too. The
    answer is exact for linear-Gaussian networks, and for finite ones where that fits the limits. Otherwise it is
    sampled until its standard errors are within `precision` standard deviations, or with `samples` samples (rounded
    up to a power of two). `condition_on` is for the method "feed-forward".

    Raises `ImpossibleEvidenceError` if the findings are proved impossible, and `NoAnswerError` if there is no
    answer whose error can be trusted.
    """
    run = Run(Options(time_limit, work, memory, 1, seed, settings))
    network = of_functions(network)
    check_method(method, PROPAGATION_METHODS)
    check_number("the coverage", coverage, 0.01, most=0.999999)
    check_number("the precision", precision, 1e-12, most=1)
    if samples is not None:
        check_number("the number of samples", samples, LEAST_SAMPLES, whole=True, most=MOST_SAMPLES)
    shown = network.names if of is None else _find(network, of)
    cluster = _find(network, joint)
    cutset = _find(network, condition_on)
    if cutset and method != "feed-forward":
        raise InputError("only the method 'feed-forward' takes nodes to condition on")
    situation = Situation.of(network, findings, None if of is None else [*shown, *cluster, *cutset])
    request = Request(frozenset(shown), tuple(cluster), coverage)
    sampler = Sampler(request, samples, precision, run)
    explained = [] if situation.findings else network.outputs if of is None else shown
    with np.errstate(all="ignore"):
        if method == "feed-forward":
            answer = feed_forward(situation, request, cutset, sampler)
            explained = []
        else:
            answer = _answer(situation, request, method, sampler, explained)
    _refuse_overflow(network, answer)
    return PropagateResult(
        status="exact" if answer.exact else "approximate",
        nodes={part: found for name in shown for part, found in answer.marginals[name].items()},
        coverage=coverage,
        method=answer.method,
        seconds=run.elapsed,
        joint=answer.joint,
        samples=answer.samples,
        effective_samples=answer.effective_samples,
        log_evidence=None if answer.log_evidence is None else answer.log_evidence + situation.log_given,
        log_evidence_error=answer.log_evidence_error,
        notes=tuple(answer.notes),
        _find_contributions=lambda: (
            answer.contributions or total_effects(situation, explained, run.seed, answer.tilted_cases)
        ),
    )


def _refuse_overflow(network: FunctionNetwork, answer: Answer) -> None:
    for name, parts in answer.marginals.items():
        if not all(math.isfinite(found.std or 0) for found in parts.values()):
            raise network.nodes[name].error("its variance is too large to hold")
    if answer.joint and answer.joint.covariance is not None and not np.isfinite(answer.joint.covariance).all():
        raise InputError(f"the covariance of {listed(answer.joint.names)} is too large to hold")


def _find(network: FunctionNetwork, names: Names | None) -> list[str]:
    return [] if names is None else network.named(names)


def _linear_form(situation: Situation) -> LinearForm | None:
    return LinearForm.of(situation.network) if situation.network and gaussian.suits(situation.findings) else None


def _answer(situation: Situation, request: Request, method: str, sampler: Sampler, explained: Sequence[str]) -> Answer:
    network = situation.network
    limits = {name: getattr(sampler.run.options, name) for name in ("time_limit", "work", "memory", "seed", "settings")}
    if method == "conditioning" or not network.noisy:
        return discrete.by_conditioning(situation, request)
    if method == "junction-tree":
        return discrete.by_tables(situation, request, method, limits)
    if method == "auto" and network.is_finite:
        return _finite_answer(situation, request, sampler, limits)
    if method != "sampling" and (form := _linear_form(situation)):
        return gaussian.in_closed_form(form, situation, request, explained, sampler.run.settings.propagation.most_cells)
    if method == "linear-gaussian":
        raise InputError("that method needs affine functions, Gaussian noise, and findings that are values or readings")
    return sampler.answer(situation)


def _finite_answer(situation: Situation, request: Request, sampler: Sampler, limits: dict[str, Any]) -> Answer:
    settings = discrete.setting_count(situation.network)
    tabulated = settings > _FEW_SETTINGS and situation.network.has_tables
    if tabulated and not (request.joint and settings < math.inf):
        with suppress(NoAnswerError, InputError):  # too wide, or the cluster has too many states
            return discrete.by_tables(situation, request, "junction-tree", limits)
    if settings < math.inf:
        return discrete.by_conditioning(situation, request)
    try:
        return sampler.answer(situation)
    except NoAnswerError:
        if not tabulated:
            raise
    return discrete.by_tables(situation, request, "auto", limits)


def explain(
    network: Network,
    findings: Findings = None,
    *,
    time_limit: float | None = None,
    work: float | None = None,
    memory: int | str | None = None,
    seed: int | None = 0,
    settings: Settings = DEFAULTS,
) -> Setting:
    """The values of all nodes that together have the greatest probability or density, given the findings.

    The answer is proved for linear-Gaussian networks, and for finite ones as by `hornbeam.explain`. Otherwise it is
    the best of several local optimisations.
    """
    run = Run(Options(time_limit, work, memory, 1, seed, settings))
    situation = Situation.of(original := of_functions(network), findings)
    network = situation.network
    cases: dict[str, Array] = {}
    proved = True
    if discrete.setting_count(network) > _FEW_SETTINGS and network.has_tables:
        from hornbeam.queries import explain as ordinary

        given, _ = discrete.ordinary_findings(situation)
        limits: dict[str, Any] = run.options.keywords() | {"threads": None}
        best = ordinary.explain(network, given, **limits)
        method = best.method
        proved = best.status == "optimal"
        for name, state in best.assignment.items():
            cases[name] = network.tabulation.domains[name][[network.states(name).index(state)]]
    elif discrete.setting_count(network) < math.inf:
        method = "conditioning"
        every = discrete.Settings(situation)
        row = int(every.weights.argmax())
        cases = {node.name: values[[row]] for node, values in every.sweep()}
    elif form := _linear_form(situation):
        method = "linear-gaussian"
        means = gaussian.Posterior(form, situation.findings).means
        cases = {name: means[places].reshape(1, *form.shapes[name]) for name, places in form.places.items()}
    else:
        from hornbeam.functions.optimisation import densest_values

        method = "optimisation"
        proved = False
        with np.errstate(all="ignore"):
            cases = densest_values(Simulation(situation), run)
    values = {part: case.item() for name in original.names for part, case in parts_of(name, cases[name]).items()}
    return Setting("optimal" if proved else "best-found", values, method, run.elapsed)
