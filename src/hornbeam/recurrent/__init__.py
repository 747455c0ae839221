"""High-order recurrent networks: build one or encode a Bayesian network as one, then run it or export it."""

from typing import TYPE_CHECKING, Any

from hornbeam.recurrent.encoding import Decoded, Encoding, encode
from hornbeam.recurrent.network import Hidden, HighOrderNetwork, Run, k_out_of_n
from hornbeam.recurrent.qubo import Qubo, load_qubo, to_qubo
from hornbeam.results.trace import Trace

if TYPE_CHECKING:
    from hornbeam.recurrent.sampler import HornbeamSampler as HornbeamSampler

__all__ = [
    "Decoded",
    "Encoding",
    "Hidden",
    "HighOrderNetwork",
    "Qubo",
    "Run",
    "Trace",
    "encode",
    "k_out_of_n",
    "load_qubo",
    "to_qubo",
]


def __getattr__(name: str) -> Any:
    if name != "HornbeamSampler":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from hornbeam.recurrent.sampler import HornbeamSampler  # it needs dimod, which is optional and slow to import

    return HornbeamSampler
