"""Reaches every kernel of the recurrent networks."""

from hornbeam.examples import greenhouse
from hornbeam.recurrent.encoding import encode
from hornbeam.recurrent.translation import ENCODINGS


def warm_recurrent() -> None:
    for encoding in ENCODINGS:
        network = encode(greenhouse(), {"Leaves": "wilting"}, encoding=encoding).network
        network.fields(network.run("mean-field", restarts=1, sweeps=2).state)
