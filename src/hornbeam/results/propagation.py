"""What is known about the nodes of a network of functions."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from hornbeam._kernels.arrays import Floats
from hornbeam.results.tabular import Tabular, probability

PROPAGATION_METHODS = ("auto", "linear-gaussian", "conditioning", "junction-tree", "sampling", "feed-forward")
Shares = Mapping[str, Mapping[str, float]]
PERCENTS = (0.5, 1, 2.5, 5, 10, 25, 50, 75, 90, 95, 97.5, 99, 99.5)
_MOST_SHOWN = 3
_LARGEST_LOG = 700


class Histogram(NamedTuple):
    low: float
    high: float
    shares: Floats  # the probability in each of some equal bins


class Cuts(NamedTuple):
    values: Floats  # at each of `PERCENTS`
    errors: Floats | None = None


@dataclass(frozen=True)
class Marginal:
    """One number's distribution. A node that holds labels has only `probabilities`."""

    mean: float | None
    std: float | None
    interval: tuple[float, float] | None  # the shortest that has the probability asked for
    probabilities: Mapping[str, float] | None = None  # where there are few values
    mean_error: float | None = None  # standard errors of sampling
    std_error: float | None = None
    histogram: Histogram | None = field(default=None, repr=False, compare=False)
    probability_errors: Mapping[str, float] | None = None
    cuts: Cuts | None = field(default=None, repr=False, compare=False)  # None for a normal distribution or a constant
    interval_errors: tuple[float, float] | None = None  # of its ends

    @property
    def percentiles(self) -> dict[float, float] | None:
        """The least value that has each of some percentages, from 0.5 to 99.5, at or below it."""
        if self.cuts:
            return dict(zip(PERCENTS, self.cuts.values.tolist(), strict=True))
        if self.mean is None or self.std is None:
            return None
        from statistics import NormalDist

        return {percent: self.mean + self.std * NormalDist().inv_cdf(percent / 100) for percent in PERCENTS}

    @property
    def percentile_errors(self) -> dict[float, float] | None:
        """Their standard errors, where they are sampled."""
        if self.cuts is None or self.cuts.errors is None:
            return None
        return dict(zip(PERCENTS, self.cuts.errors.tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        content = {"mean": self.mean, "std": self.std, "interval": self.interval and list(self.interval)}
        extras = {
            name: getattr(self, name) for name in ("probabilities", "probability_errors", "mean_error", "std_error")
        }
        extras["interval_errors"] = self.interval_errors and list(self.interval_errors)
        return content | {name: value for name, value in extras.items() if value is not None}


@dataclass(frozen=True, eq=False)
class Joint:
    """A cluster of nodes together. Without `probabilities` or `samples`, it is normal."""

    names: tuple[str, ...]
    covariance: Floats | None  # unless some hold labels
    probabilities: Mapping[tuple[str, ...], float] | None = None  # of the combinations that can occur
    samples: Mapping[str, Any] | None = field(default=None, repr=False)
    weights: Floats | None = field(default=None, repr=False)  # of the samples
    covariance_errors: Floats | None = None  # standard errors, unless exact
    probability_errors: Mapping[tuple[str, ...], float] | None = None

    def to_dict(self) -> dict[str, Any]:
        covariance = None if self.covariance is None else self.covariance.tolist()
        content: dict[str, Any] = {"names": list(self.names), "covariance": covariance}
        if self.covariance_errors is not None:
            content["covariance_errors"] = self.covariance_errors.tolist()
        if self.probabilities is not None:
            errors = self.probability_errors
            content["probabilities"] = [
                {"assignment": dict(zip(self.names, states, strict=True)), "probability": value}
                | ({"error": errors[states]} if errors else {})
                for states, value in self.probabilities.items()
            ]
        return content

    def lines(self) -> Iterator[str]:
        if self.probabilities is not None:
            for states, value in self.probabilities.items():
                error = f" +- {_error(self.probability_errors[states])}" if self.probability_errors else ""
                yield f"P({', '.join(map('{}={}'.format, self.names, states))}) = {probability(value)}{error}"
            return
        for title, matrix, digits in ("covariance:", self.covariance, 6), ("its errors:", self.covariance_errors, 1):
            if matrix is not None:
                yield title
                for name, row in zip(self.names, matrix, strict=True):
                    yield f"  {name:{max(map(len, self.names))}}{''.join(f'{value:z14.{digits}g}' for value in row)}"


def _number(value: float, std: float) -> str:
    """With enough digits to show a spread that is small beside the value."""
    digits = 6 if std else 12
    while digits < 15 and abs(value) > std * 10 ** (digits - 3) > 0:
        digits += 1
    return f"{value:z.{digits}g}"


def _error(error: float | None) -> str:
    return f"{float(f'{error or 0:.1g}'):g}"


def _with_error(text: str, value: float, error: float | None, *, sampled: bool) -> list[str]:
    """The error is no less than what the text rounds away."""
    return [text, _error(error and max(error, abs(float(text) - value)))] if sampled else [text]


def _exponential(log: float, error: float) -> str:
    """With the digits that the error of the log leaves."""
    if not error:
        return f"{math.exp(log):.6g}"
    digits = min(max(1 - math.floor(math.log10(error)), 1), 6)
    return f"{math.exp(log):.{digits}g} +- {_error(math.exp(log) * max(error, 1e-5))}"


def _likeliest(probabilities: Mapping[str, float]) -> str:
    likely = sorted(probabilities.items(), key=lambda pair: -pair[1])[:_MOST_SHOWN]
    return ", ".join(f"{label}: {chance:.4g}" for label, chance in likely)


@dataclass(frozen=True, repr=False)
class PropagateResult(Tabular):
    """The distribution of each node of a network of functions, with its errors."""

    status: Literal["exact", "approximate"]
    nodes: Mapping[str, Marginal]  # a vector's components are "name[0]", "name[1]", ...
    coverage: float
    method: str
    seconds: float
    joint: Joint | None
    samples: int | None
    effective_samples: float | None  # where findings weight the samples
    log_evidence: float | None  # ln of the findings' probability or density, if they have one
    log_evidence_error: float  # its standard error
    notes: tuple[str, ...]
    _find_contributions: Callable[[], Shares] = field(compare=False)

    def __getitem__(self, name: str) -> Marginal:
        return self.nodes[name]

    @cached_property
    def contributions(self) -> Shares:
        """For each output, the share of its variance that involves each source, largest first. Found on first use."""
        return self._find_contributions()

    def __getstate__(self) -> dict[str, Any]:
        """The shares go in place of the way to find them, which holds the user's functions."""
        return {**vars(self), "contributions": self.contributions, "_find_contributions": dict}

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON."""
        nodes = {name: marginal.to_dict() for name, marginal in self.nodes.items()}
        for name, shares in self.contributions.items():
            nodes[name]["contributions"] = shares
        rest = (
            "log_evidence",
            "log_evidence_error",
            "coverage",
            "method",
            "samples",
            "effective_samples",
            "notes",
            "seconds",
        )
        content = {"status": self.status, "nodes": nodes} | {name: getattr(self, name) for name in rest}
        return content if self.joint is None else content | {"joint": self.joint.to_dict()}

    def headline(self) -> str:
        how = f" with {self.samples:,} samples" if self.samples else ""
        how += f" (effectively {self.effective_samples:,.0f})" if self.effective_samples else ""
        summary = f"{self.status}: by {self.method}{how} in {self.seconds:.3f} s"
        lines = list(self.joint.lines() if self.joint else ())
        if self.log_evidence and self.log_evidence_error:
            digits = min(max(-math.floor(math.log10(self.log_evidence_error)), 0), 6)
            error = max(self.log_evidence_error, 1e-6)
            lines.append(f"ln P(evidence) = {self.log_evidence:z.{digits}f} +- {error:.{digits}f}")
        elif self.log_evidence:
            lines.append(f"ln P(evidence) = {self.log_evidence:z.6f}")
        if self.log_evidence and abs(self.log_evidence) < _LARGEST_LOG:
            lines[-1] += f"   P(evidence) = {_exponential(self.log_evidence, self.log_evidence_error)}"
        return "\n".join([*lines, summary, *self.notes])

    def rows(self) -> Iterator[Sequence[str]]:
        sampled = bool(self.samples) or any(found.probability_errors for found in self.nodes.values())
        error = ["error"] * sampled
        yield "node", "mean", *error, "std", *error, f"shortest {100 * self.coverage:g}%", *error, "mostly from"
        for name, found in self.nodes.items():
            chance_error = [_error(max((found.probability_errors or {}).values(), default=0))] * sampled
            if found.mean is None or found.std is None or found.interval is None:
                yield name, *[""] * (2 + 2 * sampled), _likeliest(found.probabilities or {}), *chance_error, ""
                continue
            if found.probabilities and len(found.probabilities) == 2:
                spread = [_likeliest(found.probabilities), *chance_error]
            else:
                ends = ", ".join(_number(end, found.std) for end in found.interval)
                spread = [f"[{ends}]", *[_error(max(found.interval_errors or [0]))] * sampled]
            shares = list(self.contributions.get(name, {}).items())[:_MOST_SHOWN]
            yield (
                name,
                *_with_error(_number(found.mean, found.std), found.mean, found.mean_error, sampled=sampled),
                *_with_error(f"{found.std:.6g}", found.std, found.std_error, sampled=sampled),
                *spread,
                ", ".join(f"{source} {share:.0%}" for source, share in shares if share >= 0.005),
            )


@dataclass(frozen=True, repr=False)
class Percentiles(Tabular):
    """Another view of a result."""

    result: PropagateResult

    def to_dict(self) -> dict[str, Any]:
        content = self.result.to_dict()
        for name, found in self.result.nodes.items():
            content["nodes"][name] |= {"percentiles": found.percentiles, "percentile_errors": found.percentile_errors}
        return content

    def headline(self) -> str:
        return self.result.headline()

    def rows(self) -> Iterator[Sequence[str]]:
        sampled = any(found.percentile_errors for found in self.result.nodes.values())
        yield "node", "percentile", "value", *["error"] * sampled
        for name, found in self.result.nodes.items():
            errors = found.percentile_errors or {}
            for place, (percent, value) in enumerate((found.percentiles or {}).items()):
                cells = _with_error(_number(value, found.std or 0), value, errors.get(percent), sampled=sampled)
                yield "" if place else name, f"{percent:g}%", *cells


@dataclass(frozen=True, repr=False)
class Setting(Tabular):
    """The most probable values of all nodes together."""

    status: Literal["optimal", "best-found"]
    values: Mapping[str, float | str]
    method: str
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON."""
        return {name: getattr(self, name) for name in ("status", "values", "method", "seconds")}

    def headline(self) -> str:
        return f"{self.status}: by {self.method} in {self.seconds:.3f} s"

    def rows(self) -> Iterator[Sequence[str]]:
        yield "node", "value"
        for name, value in self.values.items():
            yield name, value if isinstance(value, str) else f"{value:z.9g}"
