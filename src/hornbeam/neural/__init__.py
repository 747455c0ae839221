"""Trainable networks over graphs: nodes share small neural networks, fitted by back-propagation through structure."""

from hornbeam.errors import MissingExtraError

try:
    import equinox  # noqa: F401
    import optax  # noqa: F401
except ImportError as error:
    raise MissingExtraError.of("this needs JAX, Equinox and Optax", "neural") from error

from hornbeam.neural.bridge import as_findings, as_functions
from hornbeam.neural.graph import Graph
from hornbeam.neural.history import Training
from hornbeam.neural.model import Design, Model
from hornbeam.neural.rooted import undirected
from hornbeam.neural.storage import load, save
from hornbeam.neural.structures import chain, dag, lattice, tree
from hornbeam.neural.training import fit

__all__ = [
    "Design",
    "Graph",
    "Model",
    "Training",
    "as_findings",
    "as_functions",
    "chain",
    "dag",
    "fit",
    "lattice",
    "load",
    "save",
    "tree",
    "undirected",
]
