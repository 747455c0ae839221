"""Means, standard deviations and shortest coverage intervals, from values with weights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from hornbeam.functions.simulation import Cases
from hornbeam.functions.values import Array, has_labels, label_of, states_among
from hornbeam.results.propagation import PERCENTS, Cuts, Histogram, Joint, Marginal, Shares

FEW_VALUES = 64
_MOST_LISTED = 4096
_BINS = 60
_LEAST_TO_SMOOTH = 20
_TAIL_TERMS = 64
_HEAVIEST_SHAPE = 0.75
_SHARES = np.array(PERCENTS) / 100
_LOG_ODDS = np.linspace(-2.25, 2.25, 1001)
_SHIFTS = np.outer([-1, 1], np.geomspace(1e-3, 1, 40)).ravel()  # of an interval, as shares of the samples outside it
_POWERS = np.vander(_LOG_ODDS, 4)
_FIT = np.linalg.pinv(_POWERS)


@dataclass(frozen=True)
class Request:
    shown: frozenset[str]  # nodes
    joint: tuple[str, ...]
    coverage: float


@dataclass
class Answer:
    """What a method finds. `marginals` has an entry for each component of each node that is shown."""

    method: str
    exact: bool
    marginals: dict[str, dict[str, Marginal]]
    joint: Joint | None = None
    samples: int | None = None
    effective_samples: float | None = None
    notes: list[str] = field(default_factory=list)
    contributions: Shares | None = None
    tilted_cases: Cases | None = None  # where cases from the priors would miss what rules a variance
    log_evidence: float | None = 0.0  # of the situation's findings
    log_evidence_error: float = 0.0


def of_states(domain: Array, probabilities: Array, coverage: float) -> Marginal:
    listed = None
    probabilities = probabilities / probabilities.sum()
    if len(domain) <= _MOST_LISTED or has_labels(domain):
        listed = dict(zip(map(label_of, domain.tolist()), probabilities.tolist(), strict=True))
    if has_labels(domain):
        return Marginal(None, None, None, listed)
    if len(domain) == 1:
        return Marginal(domain.item(), 0.0, (domain.item(), domain.item()), listed)
    mean = float(domain @ probabilities)
    order = np.argsort(domain)
    values = domain[order]
    below = np.append(0, np.cumsum(probabilities[order]))
    stops = np.searchsorted(below, below[:-1] + coverage * below[-1] * (1 - 1e-12))
    firsts = np.flatnonzero(stops < len(below))
    lasts = np.maximum(stops[firsts] - 1, firsts)
    best = np.lexsort((below[firsts] - below[lasts + 1], values[lasts] - values[firsts]))[0]
    interval = values.item(firsts[best]), values.item(lasts[best])
    histogram = (
        None if listed else Histogram(values[0], values[-1], np.histogram(domain, _BINS, weights=probabilities)[0])
    )
    cuts = Cuts(values[np.searchsorted(below[1:], _SHARES * below[-1] * (1 - 1e-12))])
    std = math.sqrt((domain - mean) ** 2 @ probabilities)
    return Marginal(mean, std, interval, listed, histogram=histogram, cuts=cuts)


def of_cases(values: Array, weights: Array, coverage: float, domain: Array | None = None) -> Marginal:
    """Weights sum to 1. Values of the domain that never occur are listed too."""
    if len(values) == 1 and domain is None:
        return of_states(values, weights, coverage)
    if domain is not None:
        values, weights = np.append(values, domain), np.append(weights, np.zeros(len(domain)))
    found, places = states_among(values)
    return of_states(found, np.bincount(places, weights), coverage)


def standard_error(misses: Array, groups: int = 1) -> Array:
    """Of a sum over replicates, from a row for each of how far it is off its share.

    Replicates in one of several `groups` may all be off alike. So few groups may also agree by chance, so the error is
    the greater of what the groups and the replicates give.
    """
    levels = [misses] if groups == 1 else [misses, misses.reshape(groups, -1, *misses.shape[1:]).sum(axis=1)]
    errors = [np.hypot.reduce(rows, axis=0) * math.sqrt(len(rows) / (len(rows) - 1)) for rows in levels]
    return np.asarray(np.max(errors, axis=0))


def tail_allowance(terms: Array) -> float:
    """What a sum of these sizes most likely lacks, since terms larger than any drawn are rare but count in its mean.

    Under heavy importance weights most runs fall short together, so the differences between replicates do not show it.
    The largest terms are taken to have a Pareto tail. Its shape is Hill's estimate plus a standard error, since the
    runs that fall short are those whose tails look light.
    """
    count = min(_TAIL_TERMS, len(terms) // 16)
    least, *largest = np.partition(terms, -count - 1)[-count - 1 :].tolist()
    if not least > 0:
        return 0.0
    shape = min((float(np.log(largest).mean()) - math.log(least)) * (1 + 1 / math.sqrt(count)), _HEAVIEST_SHAPE)
    return float(least * count**shape * shape / (1 - shape))


def of_samples(
    values: Array, weights: Array | None, replicates: int, coverage: float, *, jumps: bool = False, groups: int = 1
) -> Marginal:
    """The samples are `replicates` independent runs, one after another, whose differences give the errors.

    Where the value `jumps`, evenly spread runs can all put the same whole number of samples on each side, and agree
    though they are off. So the errors then allow for one sample more or less.
    """
    count = len(values)
    if has_labels(values):
        return _of_few_values(values, weights, replicates, coverage, groups)
    if weights is None:
        ordered = np.sort(values)
    else:
        order = np.argsort(values)
        below = np.cumsum(weights[order])
        ordered = values[order[np.searchsorted(below, (np.arange(count) + 0.5) * (below[-1] / count))]]
    middle = ordered.item(count // 2)
    unit = max(ordered.item(-1) - middle, middle - ordered.item(0)) or 1.0  # squares of the values might overflow
    offsets = ((values - middle) / unit).reshape(replicates, -1)
    weighted = offsets / count if weights is None else offsets * weights.reshape(replicates, -1)
    masses = 1 / replicates if weights is None else weights.reshape(replicates, -1).sum(axis=1)
    firsts, seconds = weighted.sum(axis=1), np.vecdot(weighted, offsets)
    shift = float(firsts.sum())
    seconds += shift * (shift * masses - 2 * firsts)
    variance = max(float(seconds.sum()), 0.0)
    std = math.sqrt(variance)
    mean_error = unit * float(standard_error(firsts - shift * masses, groups))
    std_error = unit * float(standard_error(seconds - variance * masses, groups)) / (2 * std or 1)
    if weights is not None and groups > 1:
        mean_error = math.hypot(mean_error, unit * tail_allowance(np.abs(weighted).ravel()))
        std_error = math.hypot(std_error, unit * tail_allowance((weighted * offsets).ravel()) / (2 * std or 1))
    looks_finite = np.count_nonzero(ordered[1:] != ordered[:-1]) < min(FEW_VALUES, count // 16)
    if jumps or looks_finite:
        mean_error = math.hypot(mean_error, unit * np.abs(weighted).max())
        std_error = math.hypot(std_error, unit * (weighted * offsets).max() / (2 * std or 1))
    effective = count if weights is None else effective_count(weights)
    effective = max(min(effective, (unit * std / mean_error) ** 2) if mean_error else effective, 1)
    if looks_finite and (weights is None or not (values % 1).any() or len(np.unique(values)) <= FEW_VALUES):
        found = _of_few_values(values, weights, replicates, coverage, groups)
    else:
        interval = _shortest_interval(ordered, coverage)
        found = Marginal(middle + unit * shift, unit * std, interval, histogram=_histogram(ordered))
    ends_errors = found.interval and _interval_errors(ordered, found.interval, coverage, effective)
    cuts = _cuts(ordered, effective)
    return replace(found, mean_error=mean_error, std_error=std_error, interval_errors=ends_errors, cuts=cuts)


def _cuts(ordered: Array, effective: float) -> Cuts:
    """Their errors are those of so many independent samples, which evenly spread ones beat."""
    shares = _SHARES + np.outer([-2, 0, 2], np.sqrt(_SHARES * (1 - _SHARES) / effective))
    low, values, high = ordered[(shares * len(ordered)).astype(np.int64).clip(0, len(ordered) - 1)]
    return Cuts(values, np.maximum(values - low, high - values) / 2)


def _of_few_values(values: Array, weights: Array | None, replicates: int, coverage: float, groups: int) -> Marginal:
    count = len(values)
    weights = np.full(count, 1 / count) if weights is None else weights
    kept = np.flatnonzero(weights)
    domain, places = states_among(values[kept])
    cells = kept // (count // replicates) * len(domain) + places
    masses = np.bincount(cells, weights[kept], replicates * len(domain)).reshape(replicates, -1)
    found = of_states(domain, masses.sum(axis=0), coverage)
    if found.probabilities is None:
        return found
    misses = masses - np.outer(masses.sum(axis=1), masses.sum(axis=0))
    errors = standard_error(misses, groups)
    errors = np.hypot(errors, masses.sum(axis=0) / np.bincount(places) * (len(domain) > 1))  # one sample more or less
    return replace(found, probability_errors=dict(zip(found.probabilities, errors.tolist(), strict=True)))


def with_error(found: Marginal, domain: Array, error: float) -> Marginal:
    """Where each probability has this standard error, however they are correlated."""
    found = replace(found, probability_errors=found.probabilities and dict.fromkeys(found.probabilities, error))
    if found.mean is None or found.std is None:
        return found
    squares = (domain - found.mean) ** 2
    variance_error = error * float(np.abs(squares - np.median(squares)).sum())
    std_error = min(math.sqrt(variance_error), variance_error / found.std if found.std else math.inf)
    cuts = found.cuts and found.cuts._replace(errors=np.full(len(PERCENTS), np.ptp(domain) / 2))
    if cuts and found.probabilities:
        order = np.argsort(domain)
        below = np.cumsum(np.array(list(found.probabilities.values()))[order])
        reach = error * len(domain)  # two errors of a sum of half the probabilities
        ends = domain[order][np.searchsorted(below, [_SHARES - reach, _SHARES + reach]).clip(max=len(domain) - 1)]
        cuts = cuts._replace(errors=np.abs(ends - cuts.values).max(axis=0) / 2)
    mean_error = error * float(np.abs(domain - np.median(domain)).sum())
    ends_errors = (float(np.ptp(domain)) / 2,) * 2  # a slight change can move the shortest interval anywhere
    return replace(found, mean_error=mean_error, std_error=std_error, interval_errors=ends_errors, cuts=cuts)


def _shortest_interval(ordered: Array, coverage: float) -> tuple[float, float]:
    """The width hardly changes near its least, so noise would decide the place. A cubic fit finds it instead."""
    span = min(math.ceil(coverage * len(ordered)), len(ordered) - 1)
    widths = ordered[span:] - ordered[: len(ordered) - span]
    best = int(widths.argmin())
    if min(best, len(widths) - 1 - best) >= _LEAST_TO_SMOOTH:
        # Against the log odds of the share left out below, the width is close to a parabola over a wide range.
        odds = best / (len(widths) - best) * np.exp(_LOG_ODDS)
        places = (len(widths) * odds / (1 + odds)).astype(np.int64)
        smooth = int(places[(_POWERS @ (_FIT @ (widths[places] - widths[best]))).argmin()])
        if widths[smooth] <= widths[best] * (1 + 2 * len(ordered) ** -0.5):
            best = smooth
    return ordered.item(best), ordered.item(best + span)


def _interval_errors(
    ordered: Array, interval: tuple[float, float], coverage: float, effective: float
) -> tuple[float, float]:
    """Half of how far each end is from those of any interval that so many independent samples might find as short."""
    count = len(ordered)
    span = min(math.ceil(coverage * count), count - 1)
    held = int(ordered.searchsorted(interval[0]) + ordered.searchsorted(interval[1], "right")) - 1
    best = min(max((held - span) // 2, 0), count - 1 - span)
    firsts = (best + (_SHIFTS * (count - span)).astype(np.int64)).clip(0, count - 1 - span)
    lows, highs = ordered[firsts] - interval[0], ordered[firsts + span] - interval[1]
    # Each end moves by a sum of gaps between neighbours, whose relative noise falls with the root of their number.
    noise = np.hypot(lows, highs) * np.sqrt(count / effective / np.maximum(np.abs(firsts - best), 1))
    rivals = np.append(firsts[highs - lows <= noise], best)
    slack = math.ceil(2 * count * math.sqrt(coverage * (1 - coverage) / effective))
    extremes = np.array([rivals.min() - slack, rivals.max() + slack])
    low, high = (
        np.abs(ordered[(extremes + own).clip(0, count - 1)] - end).max()
        for own, end in zip((0, span), interval, strict=True)
    )
    return float(low) / 2, float(high) / 2


def _histogram(ordered: Array) -> Histogram:
    low, high = ordered.item(len(ordered) // 1000), ordered.item(-1 - len(ordered) // 1000)
    below = np.searchsorted(ordered, low + (high - low) / _BINS * np.arange(_BINS + 1))
    return Histogram(low, high, (below[1:] - below[:-1]) / len(ordered))


def normalised(log_weights: Array) -> Array:
    """Weights that sum to 1, or all zeros."""
    if log_weights.max() == -np.inf:
        return np.zeros(len(log_weights))
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def effective_count(weights: Array) -> float:
    """Kish's effective sample size, of weights that sum to 1."""
    return 1 / float(weights @ weights) if weights.any() else 0.0


def log_total(log_weights: Array) -> float:
    top = float(log_weights.max())
    return top if top == -math.inf else top + math.log(np.exp(log_weights - top).sum())


def largest_first(shares: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(((name, share) for name, share in shares.items() if share > 1e-12), key=lambda pair: -pair[1]))
