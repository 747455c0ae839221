"""Hornbeam finds the most probable explanation of evidence in a Bayesian network, and says how good it is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hornbeam.model import hooks as _hooks

# Each name is imported on first use, so that a process pays for what it needs alone.
_PACKAGES = ("functions", "neural", "recurrent")
_NAMES_BY_MODULE = {
    "errors": "FirstStepWarning HornbeamError ImpossibleEvidenceError InputError ModelError NoAnswerError "
    "UnorientedArcWarning",
    "formats": "save",
    "formats.evidence": "load_evidence",
    "formats.interop": "from_pgmpy from_pyagrum to_networkx to_pgmpy to_pyagrum",
    "functions": "propagate",
    "loading": "load",
    "model.decisions": "Decision Utility",
    "model.dynamic": "DynamicNetwork previous",
    "model.factor_network": "Factor FactorNetwork",
    "model.gates": "Deterministic NoisyMax NoisyOr",
    "model.network": "Network",
    "model.node": "Node",
    "model.notes": "Notes",
    "model.plates": "expand_plates",
    "queries.beliefs": "beliefs",
    "queries.cases": "beliefs_cases explain_cases why_cases",
    "queries.decide": "decide",
    "queries.classifier": "Classifier",
    "queries.evaluate": "evaluate",
    "queries.explain": "explain",
    "queries.filtering": "filter_beliefs",
    "queries.fit": "fit",
    "queries.independence": "d_separated markov_blanket",
    "queries.info": "info table",
    "queries.intervene": "intervene unoriented_arcs",
    "queries.learn": "learn",
    "queries.sample": "sample",
    "queries.sensitivity": "sensitivity",
    "queries.sequences": "filter_steps viterbi",
    "queries.suggest": "suggest",
    "queries.why": "why",
    "page.curves": "plot_evaluation",
    "page.live.notebook": "explore",
    "page.query": "report",
    "page.result": "Report",
    "page.tornado": "tornado",
    "results.beliefs": "BeliefsProgress BeliefsResult",
    "results.cases": "CasesProgress CasesResult",
    "results.decisions": "DecideResult",
    "results.evaluation": "Evaluation",
    "results.explanations": "ExplainResult Explanation Progress",
    "results.fit": "FitProgress FitResult",
    "results.learn": "LearnProgress LearnResult",
    "results.reasons": "WhyResult",
    "results.samples": "Samples",
    "results.sensitivity": "RobustnessResult SensitivityResult",
    "results.suggestions": "Suggestion SuggestResult",
    "results.summary": "Summary",
    "results.table": "Table",
    "warming.everything": "warm",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if TYPE_CHECKING:
    from hornbeam import functions, recurrent
    from hornbeam import neural as neural  # it needs an extra, so `__all__` leaves it out
    from hornbeam.errors import (
        FirstStepWarning,
        HornbeamError,
        ImpossibleEvidenceError,
        InputError,
        ModelError,
        NoAnswerError,
        UnorientedArcWarning,
    )
    from hornbeam.formats import save
    from hornbeam.formats.evidence import load_evidence
    from hornbeam.formats.interop import from_pgmpy, from_pyagrum, to_networkx, to_pgmpy, to_pyagrum
    from hornbeam.functions import propagate
    from hornbeam.loading import load
    from hornbeam.model.decisions import Decision, Utility
    from hornbeam.model.dynamic import DynamicNetwork, previous
    from hornbeam.model.factor_network import Factor, FactorNetwork
    from hornbeam.model.gates import Deterministic, NoisyMax, NoisyOr
    from hornbeam.model.network import Network
    from hornbeam.model.node import Node
    from hornbeam.model.notes import Notes
    from hornbeam.model.plates import expand_plates
    from hornbeam.page.curves import plot_evaluation
    from hornbeam.page.live.notebook import explore
    from hornbeam.page.query import report
    from hornbeam.page.result import Report
    from hornbeam.page.tornado import tornado
    from hornbeam.queries.beliefs import beliefs
    from hornbeam.queries.cases import beliefs_cases, explain_cases, why_cases
    from hornbeam.queries.classifier import Classifier as Classifier  # it needs an extra too
    from hornbeam.queries.decide import decide
    from hornbeam.queries.evaluate import evaluate
    from hornbeam.queries.explain import explain
    from hornbeam.queries.filtering import filter_beliefs
    from hornbeam.queries.fit import fit
    from hornbeam.queries.independence import d_separated, markov_blanket
    from hornbeam.queries.info import info, table
    from hornbeam.queries.intervene import intervene, unoriented_arcs
    from hornbeam.queries.learn import learn
    from hornbeam.queries.sample import sample
    from hornbeam.queries.sensitivity import sensitivity
    from hornbeam.queries.sequences import filter_steps, viterbi
    from hornbeam.queries.suggest import suggest
    from hornbeam.queries.why import why
    from hornbeam.results.beliefs import BeliefsProgress, BeliefsResult
    from hornbeam.results.cases import CasesProgress, CasesResult
    from hornbeam.results.decisions import DecideResult
    from hornbeam.results.evaluation import Evaluation
    from hornbeam.results.explanations import ExplainResult, Explanation, Progress
    from hornbeam.results.fit import FitProgress, FitResult
    from hornbeam.results.learn import LearnProgress, LearnResult
    from hornbeam.results.reasons import WhyResult
    from hornbeam.results.samples import Samples
    from hornbeam.results.sensitivity import RobustnessResult, SensitivityResult
    from hornbeam.results.suggestions import Suggestion, SuggestResult
    from hornbeam.results.summary import Summary
    from hornbeam.results.table import Table
    from hornbeam.warming.everything import warm
else:

    def __getattr__(name: str) -> Any:
        if name in _PACKAGES:
            return import_module(f"{__name__}.{name}")
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


def _draw(network: "Network") -> str:
    from hornbeam.page.page import draw_network

    return draw_network(network)


def _follow_policy(network: "Network") -> Any:
    from hornbeam.analysis.decisions.following import graph_without_findings

    return graph_without_findings(network)


# Set here, since the model imports nothing from above.
_hooks.draw = _draw
_hooks.under_best_policy = _follow_policy

__all__ = [
    "BeliefsProgress",
    "BeliefsResult",
    "CasesProgress",
    "CasesResult",
    "DecideResult",
    "Decision",
    "Deterministic",
    "DynamicNetwork",
    "Evaluation",
    "ExplainResult",
    "Explanation",
    "Factor",
    "FactorNetwork",
    "FirstStepWarning",
    "FitProgress",
    "FitResult",
    "HornbeamError",
    "ImpossibleEvidenceError",
    "InputError",
    "LearnProgress",
    "LearnResult",
    "ModelError",
    "Network",
    "NoAnswerError",
    "Node",
    "NoisyMax",
    "NoisyOr",
    "Notes",
    "Progress",
    "Report",
    "RobustnessResult",
    "Samples",
    "SensitivityResult",
    "SuggestResult",
    "Suggestion",
    "Summary",
    "Table",
    "UnorientedArcWarning",
    "Utility",
    "WhyResult",
    "beliefs",
    "beliefs_cases",
    "d_separated",
    "decide",
    "evaluate",
    "expand_plates",
    "explain",
    "explain_cases",
    "explore",
    "filter_beliefs",
    "filter_steps",
    "fit",
    "from_pgmpy",
    "from_pyagrum",
    "functions",
    "info",
    "intervene",
    "learn",
    "load",
    "load_evidence",
    "markov_blanket",
    "plot_evaluation",
    "previous",
    "propagate",
    "recurrent",
    "report",
    "sample",
    "save",
    "sensitivity",
    "suggest",
    "table",
    "to_networkx",
    "to_pgmpy",
    "to_pyagrum",
    "tornado",
    "unoriented_arcs",
    "viterbi",
    "warm",
    "why",
    "why_cases",
]
