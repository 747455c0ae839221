"""Reads models: one module for each format, behind one registry."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from hornbeam.errors import InputError
from hornbeam.examples import EXAMPLES
from hornbeam.formats import bif, uai
from hornbeam.formats.source import Source, format_suffix
from hornbeam.model.network import Network

READERS: dict[str, Callable[[Source], Network]] = {".bif": bif.read_model, ".uai": uai.read_model}


def load(model: str | PathLike[str]) -> Network:
    """Read a model file, which may be packed as `.gz` or `.xz`, or build the bundled example of this name."""
    if not isinstance(model, str | PathLike):
        raise InputError(f"a model is loaded from a path or the name of an example, not from {type(model).__name__}")
    path = Path(model)
    if reader := READERS.get(format_suffix(path)):
        return reader(Source.read(path))
    if model in EXAMPLES:
        return EXAMPLES[str(model)]()
    if not path.suffix and not path.exists():
        raise InputError(f"{model}: there is no such file or example; the examples are {', '.join(EXAMPLES)}")
    raise InputError(f"{path}: a model's name must end in {', '.join(READERS)}, perhaps followed by .gz or .xz")
