"""What the queries share: checking a method, naming variables, and blaming findings."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from hornbeam._kernels.arrays import Flags, Floats
from hornbeam.errors import FirstStepWarning, InputError
from hornbeam.model.dynamic import first_step_only
from hornbeam.model.findings import Evidence, Findings, evidence_for
from hornbeam.model.labels import is_glob, matching
from hornbeam.model.network import Network
from hornbeam.model.variables import Variables, nearest
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import Settings

if TYPE_CHECKING:
    from hornbeam.cluster.workers import Workers
    from hornbeam.results.explanations import ExplainResult
    from hornbeam.results.learn import LearnResult


class _Submits(Protocol):
    def submit(self, function: Any, /, *arguments: Any) -> Any: ...


_GROUPS = ("@roots", "@leaves")
_COMMA = re.compile(r",(?![^\[(]*[\])])")  # outside brackets, where plates put them

Names = str | Iterable[object]
Target = str | tuple[object, object]  # "Name", "Name=state", or that pair
AnyExecutor = _Submits | None  # of `concurrent.futures`, or a Dask client
Stoppable = TypeVar("Stoppable", "ExplainResult", "LearnResult")


def workers_behind(executor: AnyExecutor, settings: Settings) -> "Workers | None":
    if executor is None:
        return None
    from hornbeam.cluster.executors import workers_of

    return workers_of(executor, settings.workers)


def evidence_of_query(network: Network, findings: Findings) -> Evidence:
    """For a public query, whose caller is the one to be warned."""
    evidence = evidence_for(network, findings)
    if doubt := first_step_only(network):
        warnings.warn(doubt, FirstStepWarning, stacklevel=3)
    return evidence


def uninterrupted(result: Stoppable) -> Stoppable:
    """Ctrl-C ends a query with what it has. Where that query serves another, it must end that one too."""
    if result.stopped_by == "interrupt":
        raise KeyboardInterrupt
    return result


def check_method(method: str, methods: Sequence[str]) -> None:
    if method not in methods:
        raise InputError(f"there is no method {method!r}; {nearest(str(method), methods, 'methods')}")


def find_variables(network: Network, names: Names, index: Variables | None = None) -> list[int]:
    """Of one name or several, each once and in the order given. A name may be a glob, `@roots`, `@leaves` or `A,B`.

    An `index` of the names stands in for the variables of a network that may have no tables.
    """
    index = network.variables if index is None else index
    if isinstance(names, str) or not isinstance(names, Iterable):
        return _variables_meant(network, index, str(names))
    return list(dict.fromkeys(variable for name in names for variable in _variables_meant(network, index, str(name))))


def _variables_meant(network: Network, index: Variables, name: str) -> list[int]:
    """A variable's own name wins over any other reading."""
    try:
        return [index.find_variable(name)]
    except InputError:
        if len(parts := _COMMA.split(name)) > 1 and all(map(str.strip, parts)):
            return find_variables(network, parts, index)
        group = name.strip().casefold()
        if group not in _GROUPS and not is_glob(name):
            raise
    if group not in _GROUPS:
        return matching(name.strip(), network.names, "variable")
    if not network.directed:
        raise InputError(f"{network.name} is a product of factors, which has no arcs and so no {group}")
    return network.dag.roots if group == "@roots" else network.dag.leaves


def find_target(network: Network, target: Target) -> tuple[int, int | None]:
    """The variable, and its state if one is named."""
    variables = network.variables
    if isinstance(target, Mapping) and len(target) == 1:
        (target,) = target.items()
    if not isinstance(target, tuple) and ("=" not in str(target) or variables.meant(str(target))):
        if isinstance(target, Iterable) and not isinstance(target, str):
            raise InputError(f"the target is one variable, as Name or Name=state, not {target!r}")
        return variables.find_variable(str(target)), None
    for pair in Evidence.of(variables, [target]).observed.items():
        return pair
    raise InputError(f"the target is one state, as Name=state, or Name for its likeliest, not {target!r}")


def likeliest(posterior: Floats) -> int:
    """The first of those that differ by rounding alone."""
    return int(np.argmax(posterior >= posterior.max() - 1e-12))


def acting_on(network: Network, evidence: Evidence, run: Run) -> Network:
    """An influence diagram's decisions follow the best policy for these findings. Other networks stay as they are."""
    if not network.compiled.decisions or not evidence.given:
        return network
    from hornbeam.analysis.decisions.following import under_best_policy

    return under_best_policy(network, evidence, run)


def flags_of(network: Network, variables: Iterable[int]) -> Flags:
    flags = np.zeros(network.graph.variable_count, np.bool_)
    flags[list(variables)] = True
    return flags
