"""Small jobs that together reach every kernel. Each can run in a process of its own."""

from hornbeam.data import Dataset
from hornbeam.examples import adder, greenhouse, thicket, turbine
from hornbeam.model.dynamic import DynamicNetwork
from hornbeam.model.findings import evidence_for
from hornbeam.model.gates import NoisyOr
from hornbeam.model.network import Network
from hornbeam.model.node import Node
from hornbeam.queries.beliefs import beliefs
from hornbeam.queries.cases import beliefs_cases, explain_cases
from hornbeam.queries.decide import decide
from hornbeam.queries.explain import explain
from hornbeam.queries.fit import fit
from hornbeam.queries.learn import learn
from hornbeam.queries.sample import sample
from hornbeam.queries.sensitivity import sensitivity
from hornbeam.queries.sequences import filter_steps, viterbi
from hornbeam.recurrent.warming import warm_recurrent
from hornbeam.runtime.settings import DEFAULTS
from hornbeam.warming.explaining import warm_explaining


def _warm_sums() -> None:
    wide = thicket()
    narrow = thicket(size=28)
    beliefs(wide, dict.fromkeys(wide.names[::2], "low"), work=5e8, method="join-graph")
    explain(narrow, over=narrow.names[::2], work=2e8, settings=DEFAULTS.changed(prices={"left_over_entry": 1e18}))
    explain(narrow, top=2, over=narrow.names[:2])
    for prices in ({}, {"contraction_start": 0, "contraction_factor": 0}):
        sample(narrow, dict.fromkeys(narrow.names[-5:], "low"), settings=DEFAULTS.changed(prices=prices))
    for trees in ({}, {"shared_from": 1e18}):  # threads take whole slices, or parts of each large step
        beliefs(thicket(size=48), threads=2, method="contraction", settings=DEFAULTS.changed(trees=trees))
    beliefs(adder(bits=200), settings=DEFAULTS.changed(sums={"probed_from": 0, "pruning_work": 0, "small_graph": 0}))
    causes = [Node(f"C{cause}", ["yes", "no"], [0.1, 0.9]) for cause in range(30)]
    sign = NoisyOr("S", ["yes", "no"], {cause.name: {"yes": 0.5} for cause in causes})
    beliefs(Network([*causes, sign]), {"S": "yes"}, method="low-rank")


def _warm_sheets() -> None:
    for query in (explain_cases, beliefs_cases):
        query(greenhouse(), {"Leaves": ["wilting"]})
    Dataset.read("pumps")


def _warm_learning() -> None:
    fit(greenhouse(), {"Leaves": ["wilting"]}, iterations=1)
    columns = dict.fromkeys("ABCD", (0, 1))
    learn(columns, settings=DEFAULTS.changed(structure={"first_families": 2, "exact_after": 0}), threads=1)
    learn(columns, work=1e6, settings=DEFAULTS.changed(structure={"exact_variables": 0}))
    learn(columns, target="A")
    rows = dict.fromkeys("ABCD", (0, 1) * 20) | {"E": (0, 1, 1, None) * 10, "F": (0, 1, 1, 0, 0, 1, 1, 1) * 5}
    learn(rows, work=1e7, settings=DEFAULTS.changed(structure={"first_families": 16, "exact_variables": 0}))
    learn(rows | {"G": (0, 1, 1, 0) * 10}, target="A")


def _warm_analysis() -> None:
    for target in ("Pump", None):
        sensitivity(greenhouse(), target=target)
    decide(turbine(), {"Alarm": "on"}).to_dict()


def _warm_sequences() -> None:
    coin = Node("Coin", ["a", "b"], [0.5, 0.5])
    for sequence in (filter_steps, viterbi):
        sequence(DynamicNetwork([coin], []), {"Coin": ["a", "b"]})
    evidence_for(DynamicNetwork([coin], []).unroll(1000), {f"Coin@{step}": "a" for step in range(1000)})


JOBS = (warm_explaining, _warm_sums, _warm_sheets, _warm_learning, _warm_analysis, _warm_sequences, warm_recurrent)
