"""An influence diagram as an ordinary network, whose decisions follow the best policy."""

import math

import numpy as np

from hornbeam._kernels.graph import FactorGraph
from hornbeam.analysis.decisions.diagram import Diagram
from hornbeam.analysis.decisions.strategy import best_with_recall
from hornbeam.model.findings import Evidence
from hornbeam.model.network import Network
from hornbeam.model.tables import Family
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import Run


def under_best_policy(network: Network, evidence: Evidence, run: Run) -> Network:
    """The policy is that which `decide` gives for the findings that can be known before the first decision."""
    early = evidence.only(set(evidence.given) - after_a_decision(network))
    diagram = Diagram(network, early)
    sizes = diagram.sizes
    tables = {decision: Family([], np.full(sizes[decision], 1 / sizes[decision])) for decision in diagram.sight}
    if network.utilities:  # without any, or with impossible findings, every policy is as good
        with run.memory.scope():
            best = best_with_recall(diagram, diagram.sight, run, options=False)
            for decision, (given, choices) in best.policies().items() if not math.isnan(best.utility) else ():
                tables[decision] = Family(given, np.eye(sizes[decision])[np.maximum(choices, 0)].ravel())
    return network.with_definitions(tables)


def graph_without_findings(network: Network) -> FactorGraph:
    return under_best_policy(network, Evidence(network.variables), Run(Options())).graph


def after_a_decision(network: Network) -> set[int]:
    """The decisions, and all that depends on one."""
    return network.dag.with_descendants(network.decisions)
