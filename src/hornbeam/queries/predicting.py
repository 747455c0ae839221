"""Each row's posterior of a target whose own cell is hidden."""

from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats
from hornbeam._kernels.exact.small import UNOBSERVED
from hornbeam.data import Dataset
from hornbeam.data.column_states import states_in
from hornbeam.errors import InputError, NoAnswerError
from hornbeam.inference.exact.batch import distinct_rows
from hornbeam.model.labels import listed
from hornbeam.model.network import Network
from hornbeam.queries.answering import BeliefsAnswerer
from hornbeam.results.cases import IMPOSSIBLE
from hornbeam.runtime.options import Options


class Predictions(NamedTuple):
    chances: Floats  # by row and state; all 0 for a row that the network rules out
    unknown: dict[str, int]  # by column: the cells that mean no state, and count as gaps


def columns_for(network: Network, data: Dataset) -> dict[int, int]:
    """The place of the column of each variable that has one. An exact name wins."""
    found: dict[int, int] = {}
    exact = {network.variables.exact_variable(name) for name in data.names}
    for place, name in enumerate(data.names):
        meant = network.variables.meant(name)
        if len(meant) == 1 and (meant[0] not in exact or name == network.names[meant[0]]):
            if meant[0] in found:
                both = listed([data.names[found[meant[0]]], name])
                raise InputError(f"{data.name}: the columns {both} both mean the variable {network.names[meant[0]]!r}")
            found[meant[0]] = place
    return found


def predict(network: Network, data: Dataset, target: int, options: Options, *, nearest: bool = False) -> Predictions:
    """`nearest` is for a network whose states were taken from other rows, which may have lacked some count."""
    columns = {variable: place for variable, place in columns_for(network, data).items() if variable != target}
    states = np.full((len(data), len(columns) + 1), UNOBSERVED, np.int32)
    unknown = {}
    for at, (variable, place) in enumerate(columns.items()):
        found, unknown[data.names[place]] = states_in(data.columns[place], network.variables, variable, nearest=nearest)
        states[:, at] = np.where(found < 0, UNOBSERVED, found)
    answerer = BeliefsAnswerer(network, None, [network.names[target]], options, "auto")
    chances = np.zeros((len(data), network.variables.sizes[target]))
    step = options.settings.sheets.rows_for(len(network))
    for start in range(0, len(data), step):
        first, inverse = distinct_rows(page := states[start : start + step])
        answers = answerer.solve([*columns, target], page[first])
        if not np.isin(answers.statuses, ["exact", IMPOSSIBLE]).all():
            raise NoAnswerError(f"{network.name} is too wide for the exact posterior of some rows within the limits")
        possible = answers.logs[:, :1] > -np.inf
        chances[start : start + step] = np.where(possible, answers.values[:, 0, : chances.shape[1]], 0)[inverse]
    return Predictions(chances, {name: count for name, count in unknown.items() if count})
