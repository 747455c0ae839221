"""Hornbeam finds the most probable explanation of evidence in a Bayesian network, and says how good it is."""

from hornbeam.errors import HornbeamError, ImpossibleEvidenceError, InputError, ModelError, NoAnswerError
from hornbeam.formats import load
from hornbeam.formats.evidence import load_evidence
from hornbeam.model.network import Network
from hornbeam.model.node import Node
from hornbeam.queries.explain import explain
from hornbeam.queries.info import info
from hornbeam.results.explanations import ExplainResult, Explanation, Progress
from hornbeam.results.summary import Summary
from hornbeam.warming import warm

__all__ = [
    "ExplainResult",
    "Explanation",
    "HornbeamError",
    "ImpossibleEvidenceError",
    "InputError",
    "ModelError",
    "Network",
    "NoAnswerError",
    "Node",
    "Progress",
    "Summary",
    "explain",
    "info",
    "load",
    "load_evidence",
    "warm",
]
