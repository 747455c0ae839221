"""Files of findings: a JSON object, or UAI evidence."""

from os import PathLike
from pathlib import Path
from typing import Any

from hornbeam.errors import InputError
from hornbeam.formats import uai
from hornbeam.formats.source import Source, format_suffix
from hornbeam.model.findings import evidence_for
from hornbeam.model.network import Network


class _Object(dict[str, Any]):
    """A JSON object that keeps repeated names, since several findings on one variable all count."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def load_evidence(path: str | PathLike[str], network: Network) -> list[tuple[str, Any]]:
    """The findings in a UAI evidence file, or in a JSON object of name to state. `null` is no finding."""
    source = Source.read(Path(path)).with_plain_spaces()
    if format_suffix(source.path) != ".json" and not source.text.lstrip().startswith(b"{"):
        return uai.read_evidence(source, network.variables)
    findings = read_json_findings(source)
    try:
        evidence_for(network, findings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return findings


def read_json_findings(source: Source) -> list[tuple[str, Any]]:
    # Numbers stay as they are written, because a number is a label.
    content = source.json(object_pairs_hook=_Object, parse_float=str, parse_int=str)
    if not isinstance(content, _Object):
        raise InputError(f'{source.path}: JSON evidence is an object of name to state, such as {{"Rain": "yes"}}')
    return [(name, value) for name, value in content.pairs if value is not None]


def load_query(path: str | PathLike[str], network: Network) -> list[str]:
    """The names of the variables in a UAI query file."""
    return uai.read_query(Source.read(Path(path)), network.variables)
