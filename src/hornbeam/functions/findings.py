"""Findings on a network of functions: values, readings with an uncertainty, ranges, and the usual ones on states."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hornbeam.errors import ImpossibleEvidenceError, InputError
from hornbeam.functions.evaluation import evaluate
from hornbeam.functions.network import FunctionNetwork
from hornbeam.functions.nodes import Function, Input
from hornbeam.functions.values import Array, has_labels, label_of, numbers, positions_in
from hornbeam.model.findings import Evidence, Findings
from hornbeam.model.variables import Variables, listed
from hornbeam.runtime.options import check_number

_TEXT = re.compile(r"(.+?)(<=|>=|!=|=|<|>|~)(.*)", re.DOTALL)
_PART = re.compile(r"(.+)\[(\d{1,9})\]\s*")
_PLUS_MINUS = re.compile(r"\+/?-|±")
_FORMS = "'x=1.5', 'x=1.5+-0.1', 'x=1..2', 'x>1' or 'v=[1,2]'"
_ROUNDING = 5e-15  # numbers this close, as a share of their size, are one value


class Condition:
    """What a finding says about one number or label."""

    def log_likelihood(self, values: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class Exactly(Condition):
    value: float | str

    def log_likelihood(self, values: Array) -> Array:
        if isinstance(self.value, str):
            return np.where(values == self.value, 0.0, -np.inf)
        return np.where(np.abs(values - self.value) <= _ROUNDING * abs(self.value), 0.0, -np.inf)


@dataclass(frozen=True)
class Reading(Condition):
    """A measurement whose error is normal."""

    value: float
    sigma: float

    def __post_init__(self) -> None:
        numbers(self.value, "a reading", 0)
        check_number("a reading's uncertainty", self.sigma, 1e-150, most=1e150)

    def log_likelihood(self, values: Array) -> Array:
        return np.asarray(-0.5 * ((values - self.value) / self.sigma) ** 2 - math.log(self.sigma * math.sqrt(math.tau)))


@dataclass(frozen=True)
class Between(Condition):
    """The value lies in this range, ends included."""

    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        check_number("the lower end of a range", self.low, -math.inf)
        check_number("the upper end of a range", self.high, self.low)

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest value that count as in the range."""
        low = self.low * (1 - math.copysign(_ROUNDING, self.low))
        return low, self.high * (1 + math.copysign(_ROUNDING, self.high))

    def log_likelihood(self, values: Array) -> Array:
        low, high = self.ends
        return np.where((low <= values) & (values <= high), 0.0, -np.inf)


@dataclass(frozen=True)
class _Weighted(Condition):
    domain: Array
    logs: Array

    def log_likelihood(self, values: Array) -> Array:
        return np.append(self.logs, -np.inf)[positions_in(self.domain, values)]


class Finding(NamedTuple):
    name: str
    part: int | None  # of a vector
    condition: Condition

    def select(self, values: Array) -> Array:
        """From its node's batch, what it is about."""
        if (self.part is None) != (values.ndim == 1) or (self.part or 0) >= values[0].size:
            form = "one number" if values.ndim == 1 else f"a vector of {values.shape[1]}, numbered from 0"
            raise InputError(f"the finding on {self.name!r} does not fit its value, which is {form}")
        if has_labels(values) and isinstance(self.condition, Reading | Between):
            raise InputError(f"{self.name!r} holds labels, so a finding on it cannot be a reading or a range")
        return values if self.part is None else values[:, self.part]

    def log_likelihood(self, values: Array) -> Array:
        condition = self.condition
        values = self.select(values)
        if isinstance(condition, Exactly) and has_labels(values) != isinstance(condition.value, str):
            if not has_labels(values):
                raise _not_understood(self.name, condition.value)
            condition = Exactly(label_of(condition.value))
        return condition.log_likelihood(values)


class Situation:
    """A network with its observed inputs made constants, and the findings that remain."""

    def __init__(self, network: FunctionNetwork, findings: list[Finding], log_given: float = 0.0) -> None:
        self.network = network
        self.findings = findings
        self.log_given = log_given  # ln of the probability or density of the findings on those inputs

    @classmethod
    def of(cls, network: FunctionNetwork, findings: Findings, wanted: Iterable[str] | None = None) -> "Situation":
        """With `wanted`, nodes that bear neither on those nor on a finding are dropped."""
        parsed = list(_parse(network, findings))
        if wanted is not None:
            network = network.up_to([*wanted, *(finding.name for finding in parsed)])
        constants = {}
        log_given = 0.0
        for name, group in cls(network, parsed).by_node.items():
            node = network.nodes[name]
            if not node.parents and (observed := _observed_input(node, group)) is not None:
                value, log_density = observed
                constants[name] = Input(name, value.tolist(), origin=node.origin)
                log_given += log_density
        remaining = [finding for finding in parsed if finding.name not in constants]
        return cls(network.replacing(constants.values()), remaining, log_given)

    @cached_property
    def by_node(self) -> dict[str, list[Finding]]:
        groups: dict[str, list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault(finding.name, []).append(finding)
        return groups


def impossible(names: Iterable[str]) -> ImpossibleEvidenceError:
    names = sorted(set(names))
    cause = "cannot hold" if len(names) == 1 else "cannot hold together"
    return ImpossibleEvidenceError(f"the evidence is impossible: the findings on {listed(names)} {cause}", names)


def whole_value(findings: list[Finding], shape: tuple[int, ...]) -> Array | None:
    """A node's value, if the findings give all of it."""
    known = {found.part: found.condition.value for found in findings if isinstance(found.condition, Exactly)}
    if set(known) != (set(range(shape[0])) if shape else {None}):
        return None
    return np.array([known[part] for part in range(shape[0])] if shape else known[None])


def _observed_input(node: Function, findings: list[Finding]) -> tuple[Array, float] | None:
    """Its value and the ln density of its findings, if they give all of it."""
    value = whole_value(findings, node.shape if isinstance(node, Input) else evaluate(node, [], 1).shape[1:])
    if value is None or (node.noise and not node.noise.has_density):
        return None
    logs = [finding.log_likelihood(value[None]) for finding in findings]
    if not isinstance(node, Input) or node.centre is not None:
        centre = evaluate(node, [], 1)
        if has_labels(value) and not has_labels(centre) and node.domain is None:
            raise _not_understood(node.name, value.tolist())
        logs += [node.noise.log_density(value[None], centre)] if node.noise else []
    if np.min(logs) == -np.inf:
        raise impossible([node.name])
    return value, float(np.sum(logs))


def _not_understood(name: str, value: object) -> InputError:
    if str(value).lower() in ("true", "false", "yes", "no"):
        return InputError(f"{value!r} is not a number; for {name!r} write 1 for true, or 0 for false")
    return InputError(f"{value!r:.100} is not a number (the decimal mark is a point); for {name!r} write {_FORMS}")


def _parse(network: FunctionNetwork, findings: Findings) -> Iterator[Finding]:
    if not isinstance(findings, Iterable | None):
        raise InputError(f"findings must be a mapping from name to value, not {findings!r}")
    several: Any = [findings] if isinstance(findings, str) else findings or ()
    for item in several.items() if isinstance(several, Mapping) else several:
        if isinstance(item, str) and (text := _TEXT.fullmatch(item)):
            name, operator, value = text[1].strip(), text[2], text[3].strip()
        elif isinstance(item, tuple) and len(item) == 2:
            name, operator, value = str(item[0]), "=", item[1]
        else:
            raise InputError(f"a finding is a (name, value) pair or a text such as {_FORMS}, not {item!r}")
        indexed = None if name in network.nodes else _PART.fullmatch(name)
        node = network.node(indexed[1] if indexed else name)
        conditions = _conditions(network, node, operator, value)
        if isinstance(conditions, list):
            yield from (Finding(node.name, part, condition) for part, condition in enumerate(conditions))
        else:
            yield Finding(node.name, int(indexed[2]) if indexed else None, conditions)


def _conditions(network: FunctionNetwork, node: Function, operator: str, value: Any) -> Condition | list[Condition]:
    """One condition, or one for each component of a vector."""
    if isinstance(value, Condition):
        return value
    is_text = isinstance(value, str)
    is_list = isinstance(value, list | tuple) or np.ndim(value) > 0
    holds_labels = node.domain is not None and has_labels(node.domain)
    if is_text and not holds_labels and (condition := _range_or_reading(node.name, operator, value)):
        return condition
    if operator not in ("=", "!=", "~"):
        raise InputError(f"{node.name!r} holds labels, so a finding on it cannot be a range")
    on_states = isinstance(value, Mapping | set | frozenset) or operator != "=" or (is_text and "|" in value)
    if on_states or node.domain is not None:
        domain = network.up_to([node.name]).tabulation.domains[node.name] if node.domain is None else node.domain
        return _on_states(domain, f"_{operator}{value}" if is_text else {"_": value}, node.name)
    if is_text and value.startswith("[") and value.endswith("]"):
        value = value[1:-1].split(",")
        is_list = True
    if is_list:
        return [item if isinstance(item, Condition) else Exactly(_number(node.name, item)) for item in value]
    try:
        return Exactly(_number(node.name, value))
    except InputError:
        if is_text:
            return Exactly(value)
        raise


def _number(name: str, text: Any) -> float:
    try:
        value = float(text.replace("\N{MINUS SIGN}", "-") if isinstance(text, str) else text)
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if not math.isfinite(value):
        raise _not_understood(name, text)
    return value


def _range_or_reading(name: str, operator: str, text: str) -> Condition | None:
    if operator[0] in "<>":
        end = _number(name, text)
        outwards = math.inf if operator[0] == ">" else -math.inf
        if "=" not in operator:  # leave out all that counts as the end itself
            end = math.nextafter(end + math.copysign(2.1 * _ROUNDING * end, outwards), outwards)
        return Between(*sorted([end, outwards]))
    for kind, pair in ((Reading, _PLUS_MINUS.split(text)), (Between, text.split(".."))):
        if operator == "=" and len(pair) == 2:
            first, second = _number(name, pair[0]), _number(name, pair[1])
            return Exactly(first) if second == (first if kind is Between else 0) else kind(first, second)
    return None


def _on_states(domain: Array, finding: Findings, name: str) -> Condition:
    """The finding calls its node "_", so that the node's own name cannot be taken for an operator."""
    try:
        evidence = Evidence.of(Variables(["_"], [list(map(label_of, domain.tolist()))]), finding)
    except InputError as error:
        raise InputError(str(error).replace("'_'", repr(name))) from None
    if evidence.observed:
        return Exactly(domain.item(evidence.observed[0]))
    return _Weighted(domain, -evidence.weighted[0])
