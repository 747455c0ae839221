"""Reaches every kernel of the recurrent networks."""

from hornbeam.examples import greenhouse
from hornbeam.recurrent.encoding import encode
from hornbeam.recurrent.network import HighOrderNetwork
from hornbeam.recurrent.runner import METROPOLIS


def warm_recurrent() -> None:
    for encoding, dynamics in (("softmax", "mean-field"), ("penalty", "boltzmann")):
        network = encode(greenhouse(), {"Leaves": "wilting"}, encoding=encoding).network
        network.fields(network.run(dynamics, restarts=1, sweeps=2).state)
    HighOrderNetwork({(0, 1): 1.0}).run(METROPOLIS)
