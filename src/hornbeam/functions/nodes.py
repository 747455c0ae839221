"""The nodes of a network of functions, as users write them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hornbeam.errors import InputError, ModelError
from hornbeam.functions.noise import Added, Categorical, Dirichlet, Gaussian, Noise, Rectangular
from hornbeam.functions.values import Array, distinct, numbers

_MOST_CHOICES = 4096  # a SciPy distribution on more integers than this is not tabulated


@dataclass(frozen=True)
class Choice:
    """The prior of an input with finitely many values, numbers or labels. They are equally likely by default."""

    values: ArrayLike
    probabilities: ArrayLike | None = None


class Function:
    """A node whose value is `function(*parents)`, a number, a vector or a label, perhaps with noise.

    Write the function for one case or for a batch, whose cases lie along the first axis. It is given whole batches
    if that works and agrees with a call on one case; `vectorised` skips the test. `domain` lists a finite node's
    values, which are otherwise worked out. `lipschitz` gives `error_bound` a constant for each parent. `origin`, such
    as a file and line, starts the node's error messages.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        parents: Sequence[str] = (),
        *,
        noise: Any = None,
        domain: ArrayLike | None = None,
        vectorised: bool | None = None,
        lipschitz: ArrayLike | None = None,
        origin: str = "",
    ) -> None:
        if not isinstance(name, str) or not name:
            raise ModelError(f"{origin and origin + ': '}a node's name must be text, not {name!r}")
        self.name, self.function, self.vectorised, self.origin = name, function, vectorised, origin
        if not callable(function):
            raise self.error(f"its function must be callable, not {function!r:.100}")
        if isinstance(parents, str | set | frozenset) or not hasattr(parents, "__iter__"):
            raise self.error(f"its parents must be a list of names, not {parents!r:.100}")
        self.parents = tuple(map(str, parents))
        if len(set(self.parents)) < len(self.parents):
            raise self.error("it has the same parent twice")
        with self.blamed():
            self.noise: Noise | None = noise if isinstance(noise, Noise | None) else Added(_frozen(noise))
            self.domain = None if domain is None else distinct(domain, "its domain")
            self.lipschitz = None if lipschitz is None else np.abs(numbers(lipschitz, "lipschitz"))
        if self.lipschitz is not None and self.lipschitz.shape not in ((), (len(self.parents),)):
            raise self.error("lipschitz needs one number, or one for each parent")
        if self.domain is not None and self.noise is not None:
            raise self.error("a node with noise takes no domain")
        if isinstance(self.noise, Categorical):
            self.domain = self.noise.values

    def error(self, cause: str) -> ModelError:
        return ModelError(f"{self.origin and self.origin + ': '}node {self.name!r}: {cause}", self.name)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.error(str(error)) from None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}{' of ' * bool(self.parents)}{', '.join(self.parents)}>"


class Input(Function):
    """A source. Its prior is a number, a vector, a label, a `Choice` or a frozen `scipy.stats` distribution.

    Without one, each run must give its value, which is a vector if `size` says so.
    """

    def __init__(
        self, name: str, prior: Any = None, *, noise: Any = None, size: int | None = None, origin: str = ""
    ) -> None:
        super().__init__(name, self._value, noise=noise, origin=origin)
        self.centre: Array | None = None
        self.shape: tuple[int, ...] = () if size is None else (size,)
        if prior is None:
            return
        with self.blamed():
            self.centre, spread = _split(prior)
            if spread and self.noise:
                raise InputError("an input takes either a distribution or noise")
            self.noise = spread or self.noise
            if self.noise:
                self.noise.check(self.centre[None])
        self.shape = self.centre.shape
        if isinstance(self.noise, Categorical):
            self.domain, self.shape = self.noise.values, ()

    def _value(self) -> Array:
        if self.centre is None:
            raise InputError("this input has no prior, so it needs a value")
        return self.centre


class Linear:
    """The function `intercept + sum(weight * parent)`. A weight that is a matrix multiplies a vector parent."""

    def __init__(self, weights: Sequence[ArrayLike], intercept: ArrayLike = 0.0) -> None:
        self.weights = [numbers(weight, "a weight", 2) for weight in weights]
        self.intercept = numbers(intercept, "an intercept")

    def __call__(self, *parents: Array) -> Any:
        pairs = zip(self.weights, parents, strict=True)
        return sum(
            (value @ weight.T if weight.ndim == 2 else value * weight for weight, value in pairs), self.intercept
        )


def _frozen(distribution: Any) -> Any:
    if callable(distribution) and hasattr(distribution, "freeze") and not getattr(distribution, "numargs", 1):
        return distribution.freeze()  # such as a histogram, which has no parameters to give
    if not hasattr(distribution, "dist") or not hasattr(distribution, "ppf"):
        raise InputError(f"expected a frozen SciPy distribution such as stats.norm(0, 1), not {distribution!r:.100}")
    return distribution


def _split(prior: Any) -> tuple[Array, Noise | None]:
    """A prior as a centre and noise."""
    if isinstance(prior, str):
        return np.array(prior), None
    if isinstance(prior, Choice):
        noise = Categorical(prior.values)
        even = np.full(len(noise.values), 1 / len(noise.values))
        return even if prior.probabilities is None else numbers(prior.probabilities, "probabilities"), noise
    if not hasattr(prior, "rvs"):
        return numbers(prior, "a value"), None
    if type(prior).__name__ == "multivariate_normal_frozen":
        return numbers(prior.mean, "a mean"), Gaussian(covariance=prior.cov)
    if type(prior).__name__ == "dirichlet_frozen":
        return numbers(prior.mean(), "a mean"), Dirichlet(np.sum(prior.alpha) ** -0.5)
    added = Added(prior := _frozen(prior))
    low, high = np.array(prior.support(), np.float64)
    if prior.dist.name == "norm":
        return numbers(prior.mean(), "a mean"), Gaussian(np.broadcast_to(prior.std(), low.shape))
    if prior.dist.name == "uniform":
        return numbers((low + high) / 2, "a mean"), Rectangular((high - low) / 2)
    if hasattr(prior.dist, "pmf") and not low.ndim and (hasattr(prior.dist, "xk") or high - low < _MOST_CHOICES):
        values = prior.dist.xk + (low - prior.dist.a) if hasattr(prior.dist, "xk") else np.arange(low, high + 1)
        return _split(Choice(values, prior.pmf(values)))
    return np.zeros(low.shape), added
