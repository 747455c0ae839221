"""Compiles every kernel ahead of time."""

import math
import tempfile
from pathlib import Path

from hornbeam._kernels import jit
from hornbeam.examples import thicket
from hornbeam.formats import load
from hornbeam.queries.explain import explain
from hornbeam.recurrent.warming import warm_recurrent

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
    explain(thicket(), work=1e8)
    warm_recurrent()
