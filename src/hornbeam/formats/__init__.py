"""Reads and writes models: one module for each format, behind one registry."""

import math
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from types import ModuleType

from hornbeam.errors import InputError
from hornbeam.formats.source import format_suffix, packed
from hornbeam.model.dynamic import DynamicNetwork
from hornbeam.model.network import Network
from hornbeam.model.notes import NO_NOTES
from hornbeam.model.variables import NumberedVariables

# Each module has `read_model`, and `write_model` if it writes. It is imported when it is used.
FORMATS: dict[str, str] = {
    ".bif": ".bif",
    ".uai": ".uai",
    **dict.fromkeys([".xml", ".xmlbif", ".bifxml"], ".xmlbif"),
    **dict.fromkeys([".net", ".oobn"], ".net"),
    ".xdsl": ".xdsl",
    **dict.fromkeys([".dne", ".dnet"], ".dne"),
    ".dsc": ".dsc",
    ".wcsp": ".wcsp",
    ".cfn": ".cfn",
    **dict.fromkeys([".wcnf", ".cnf"], ".clauses"),
    ".lg": ".lg",
}
WRITTEN = (".bif", ".uai", ".xml", ".xmlbif", ".bifxml", ".net", ".oobn", ".xdsl", ".dne", ".dnet", ".lg")
_PIECES_AT_ONCE = 4096


@cache
def format_module(suffix: str) -> ModuleType:
    return import_module(FORMATS[suffix], __name__)


def check_model_name(path: str | PathLike[str]) -> str:
    """The suffix, if a model can be written under this name."""
    if (suffix := format_suffix(Path(path))) not in WRITTEN:
        raise InputError(f"{path}: the name must end in {', '.join(WRITTEN)}, perhaps followed by .gz or .xz")
    return suffix


def save(network: Network, path: str | PathLike[str]) -> list[str]:
    """Write a model in the format that the file's name implies. Returns remarks on what is changed or left out."""
    if not isinstance(network, Network) or not isinstance(path, str | PathLike):
        raise InputError(f"save takes a Network and a path, not {type(network).__name__} and {type(path).__name__}")
    path = Path(path)
    suffix = check_model_name(path)
    if isinstance(network, DynamicNetwork) and suffix != ".xdsl":
        raise InputError(f"{path}: only XDSL holds a dynamic network; for this format, unroll it (convert --steps N)")
    if (network.decisions or network.utilities) and suffix in (".bif", ".uai", ".lg"):
        raise InputError(f"{path}: this format has no decisions or utilities; XDSL, NET, DNE and XMLBIF do")
    if suffix in (".uai", ".lg"):
        tabulated = network.tabulated()
        _write(format_module(".uai").with_comments(network, format_module(suffix).write_model(tabulated)), path)
        remarks = [] if suffix == ".lg" else _underflows(tabulated)
        if not isinstance(network.variables, NumberedVariables):
            remarks.append("UAI has no labels, so variables and states are numbered from 0 in their order")
        if network.variables.notes or network.notes() != NO_NOTES or network.gates:
            remarks.append("UAI holds full tables alone, so titles, layout, other notes and gates are left out")
        if (objective := network.compiled.objective) and objective.ceiling < math.inf:
            remarks.append("UAI has no bound on the total cost, so only what single tables forbid stays forbidden")
        return remarks
    if not len(network):
        raise InputError(f"{path}: a network without variables cannot be written in this format")
    from hornbeam.formats.outline import GATES, Outline

    network = network.as_directed()
    module = format_module(suffix)
    is_xdsl = suffix == ".xdsl"
    outline = Outline(network if is_xdsl else network.tabulated(), module.NAME, module.ALPHABET, sums=is_xdsl)
    if network.gates and not is_xdsl:
        outline.missed[GATES] = None
    _write(module.write_class(outline) if suffix == ".oobn" else module.write_model(outline), path)
    return outline.remarks() + ([] if is_xdsl else _underflows(outline.network))


def _underflows(network: Network) -> list[str]:
    """A gate's full table can hold products that only their logarithms can express."""
    costs = network.compiled.graph.costs
    count = int(((costs > -math.log(math.ulp(0))) & (costs < math.inf)).sum())
    return [f"{count:,} entries are too small for a float and are written as 0; .LG keeps them"] if count else []


def _write(pieces: Iterator[str], path: Path) -> None:
    from hornbeam.formats.output import atomic_write

    with atomic_write(path) as file, packed(file, path) as stream:
        while some := list(islice(pieces, _PIECES_AT_ONCE)):
            stream.write("".join(some).encode(errors="replace"))
