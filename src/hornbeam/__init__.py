"""Hornbeam finds the most probable explanation of evidence in a Bayesian network, and says how good it is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hornbeam import recurrent
from hornbeam.errors import HornbeamError, ImpossibleEvidenceError, InputError, ModelError, NoAnswerError
from hornbeam.formats import load, save
from hornbeam.formats.evidence import load_evidence
from hornbeam.formats.interop import from_pgmpy, from_pyagrum, to_networkx, to_pgmpy, to_pyagrum
from hornbeam.model.dynamic import DynamicNetwork, previous
from hornbeam.model.gates import Deterministic, NoisyMax, NoisyOr
from hornbeam.model.network import Network
from hornbeam.model.node import Node
from hornbeam.model.plates import expand_plates
from hornbeam.queries.beliefs import beliefs
from hornbeam.queries.cases import beliefs_cases, explain_cases
from hornbeam.queries.explain import explain
from hornbeam.queries.filtering import filter_beliefs
from hornbeam.queries.fit import fit
from hornbeam.queries.independence import d_separated, markov_blanket
from hornbeam.queries.info import info
from hornbeam.queries.sample import sample
from hornbeam.queries.suggest import suggest
from hornbeam.report.page import draw_network
from hornbeam.report.query import report
from hornbeam.report.result import Report
from hornbeam.results.beliefs import BeliefsResult
from hornbeam.results.cases import CasesProgress, CasesResult
from hornbeam.results.explanations import ExplainResult, Explanation, Progress
from hornbeam.results.fit import FitProgress, FitResult
from hornbeam.results.samples import Samples
from hornbeam.results.suggestions import Suggestion, SuggestResult
from hornbeam.results.summary import Summary
from hornbeam.warming import warm

Network._repr_html_ = draw_network  # set here, since the model imports nothing from above

if TYPE_CHECKING:
    from hornbeam import functions
    from hornbeam import neural as neural
    from hornbeam.functions import propagate
else:

    def __getattr__(name: str) -> Any:
        """These are imported on first use. `neural` needs an extra, so `__all__` leaves it out."""
        if name == "neural":
            return import_module("hornbeam.neural")
        if name not in ("functions", "propagate"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        functions = import_module("hornbeam.functions")
        return functions if name == "functions" else functions.propagate


__all__ = [
    "BeliefsResult",
    "CasesProgress",
    "CasesResult",
    "Deterministic",
    "DynamicNetwork",
    "ExplainResult",
    "Explanation",
    "FitProgress",
    "FitResult",
    "HornbeamError",
    "ImpossibleEvidenceError",
    "InputError",
    "ModelError",
    "Network",
    "NoAnswerError",
    "Node",
    "NoisyMax",
    "NoisyOr",
    "Progress",
    "Report",
    "Samples",
    "SuggestResult",
    "Suggestion",
    "Summary",
    "beliefs",
    "beliefs_cases",
    "d_separated",
    "expand_plates",
    "explain",
    "explain_cases",
    "filter_beliefs",
    "fit",
    "from_pgmpy",
    "from_pyagrum",
    "functions",
    "info",
    "load",
    "load_evidence",
    "markov_blanket",
    "previous",
    "propagate",
    "recurrent",
    "report",
    "sample",
    "save",
    "suggest",
    "to_networkx",
    "to_pgmpy",
    "to_pyagrum",
    "warm",
]
