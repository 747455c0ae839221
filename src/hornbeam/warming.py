"""Compiles every kernel ahead of time."""

import math
import tempfile
from pathlib import Path

import numpy as np

from hornbeam._kernels import jit
from hornbeam.examples import adder, greenhouse, thicket
from hornbeam.formats import load
from hornbeam.queries.beliefs import beliefs
from hornbeam.queries.cases import beliefs_cases, explain_cases
from hornbeam.queries.explain import explain
from hornbeam.queries.sample import sample
from hornbeam.recurrent.warming import warm_recurrent
from hornbeam.solvers.reduction import Reduction

_MODEL_FILES = {
    "model.uai": "MARKOV 1 2 1 1 0 2 0.5 0.5",
    "model.bif": """
        variable A { type discrete [2] { a, b }; } probability (A) { table 0.5, 0.5; }
        variable B { type discrete [1] { c }; } probability (B | A) { (a) 1; (b) 1; }""",
}


def warm() -> None:
    """Compile and cache every kernel now, so that no later process has to."""
    jit.plan(math.inf)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in _MODEL_FILES.items():
            Path(folder, name).write_text(text)
            explain(load(Path(folder, name)))
    wide, narrow = thicket(), thicket(size=28)
    explain(wide, work=1e8)
    everything = np.ones(wide.graph.sizes.sum(), np.bool_)
    Reduction(wide.graph, everything).lower(np.zeros(len(wide), np.int64))  # which only huge models reach
    sample(wide, dict.fromkeys(wide.names[::2], "low"), work=1e8)
    explain(narrow, top=2, over=narrow.names[:2])
    sample(narrow, {"N1": "low"})
    gates = adder(bits=200)
    for _ in range(2):  # a query that comes again gets a compressed tree
        beliefs(gates)
    for query in (explain_cases, beliefs_cases):
        query(greenhouse(), {"Leaves": ["wilting"]})
    warm_recurrent()
