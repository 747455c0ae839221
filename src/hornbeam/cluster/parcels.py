"""Models as bytes: a line of JSON, and then its arrays. Reading a parcel runs no code from it."""

import hashlib
import io
import json
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import HornbeamError
from hornbeam.model.chains import GateChain, Undecided
from hornbeam.model.compiled import Compiled
from hornbeam.model.costs import Objective
from hornbeam.model.learnt import POOLED, UNIT
from hornbeam.model.network import Network
from hornbeam.model.notes import NO_NOTES, Notes
from hornbeam.model.utilities import UtilityTable
from hornbeam.model.variables import NumberedVariables, Variables


@cache
def _release() -> str:
    return version("hornbeam")


def digest_of(parcel: bytes) -> str:
    return hashlib.sha256(parcel).hexdigest()


def pack(data: object) -> bytes:
    """`data` is made of lists, tuples, text, numbers and arrays. Each array leaves an empty object in the JSON."""
    arrays = io.BytesIO()

    def set_aside(array: NDArray[Any] | np.generic) -> object:
        if isinstance(array, np.generic):
            return array.item()
        np.save(arrays, array, allow_pickle=False)
        return {}

    return b"\n".join([_release().encode(), json.dumps(data, default=set_aside).encode(), arrays.getbuffer()])


def unpack(parcel: bytes) -> Any:
    stream = io.BytesIO(parcel)
    if (sender := stream.readline().decode().strip()) != _release():
        raise HornbeamError(f"a worker has Hornbeam {_release()}, but the model comes from {sender}")
    return json.loads(stream.readline(), object_hook=lambda _: np.load(stream, allow_pickle=False))


def _matching_notes(notes: Notes) -> list[Any]:
    """Only those by which findings are matched."""
    learnt = [item for item in notes.properties.items() if item[0] in (POOLED, UNIT)]
    return [notes.title, learnt, notes.state_titles, notes.values, notes.edges]


def network_data(network: Network) -> list[Any]:
    """What `pack` takes, and `network_from` makes the same network of, to the last bit."""
    variables = network.variables
    numbered = isinstance(variables, NumberedVariables)
    labels = None if numbered else [list(variables.names), [list(states) for _, states in variables.labelled]]
    chains = [[child, list(chain.parents), *chain[1:]] for child, chain in network.compiled.chains.items()]
    noted = (
        ()
        if numbered and not variables.notes
        else zip(variables.names, map(variables.notes_of, range(len(network))), strict=True)
    )
    notes = [[name, *_matching_notes(own)] for name, own in noted if own is not NO_NOTES]
    own = network.compiled
    diagram = [[child, list(seen)] for child, seen in network.decisions.items()], own.utilities
    return [network.name, labels, network.directed, own.graph, chains, own.gate_of, notes, own.objective, diagram]


def network_from(data: list[Any]) -> Network:
    name, labels, directed, arrays, links, gate_of, notes, counted, (sight, utilities) = data
    graph = FactorGraph(*arrays)
    chains = {child: GateChain(*chain) for child, *chain in links}
    named = graph.variable_count - len(gate_of)
    variables = Variables(*labels) if labels else NumberedVariables(graph.sizes[:named])
    variables.notes = {
        owner: Notes(
            title, properties=dict(learnt), state_titles=tuple(titles), values=tuple(values), edges=tuple(edges)
        )
        for owner, title, learnt, titles, values, edges in notes
    }
    variables = variables.within(graph.sizes)
    objective = Objective(*counted) if counted else None
    decisions = {child: Undecided(seen) for child, seen in sight}
    payoffs = [UtilityTable(*utility) for utility in utilities]
    return Network(Compiled(variables, graph, directed, chains, chains, gate_of, decisions, payoffs, objective), name)
