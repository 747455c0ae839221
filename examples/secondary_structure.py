"""Predicts protein secondary structure from single sequences: a bidirectional chain against a sliding window.

The data is CB513 (Cuff and Barton, 1999), or any sheet with the columns `sequence`, `dssp3` (H, E or C for each
residue) and `scored` (1 where a residue counts). The chain's outputs then become findings in a transition model, whose
most probable explanation is a structure that can exist. Needs the `neural` extra.
"""

import argparse
import re
import sys
from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np
from cross_validation import assign_folds, on_all_cores, read_columns, take
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster.hierarchy import DisjointSet

import hornbeam as hb
from hornbeam import neural

RESIDUES, CLASSES = list("ACDEFGHIKLMNPQRSTVWY"), ["H", "E", "C"]
PHASES = ["H1", "H2", "H3", "E", "C"]  # a helix has a first, a second and further residues
SHARED_STRETCH = 20  # residues, which make two chains relatives
WINDOW = 17
CHAIN_SETTINGS = {"design": neural.Design("gated", 64, [128]), "weight_decay": 0.7, "dropout": 0.3}
WINDOW_SETTINGS = {"design": neural.Design("plain", 1, [256]), "weight_decay": 1.7}
COMMON_SETTINGS = {"classes": CLASSES, "batch_size": 8, "learning_rate": 0.01, "progress": False}


def parse_row(sequence, structure, scored):
    if not (sequence.isalpha() and set(structure) <= set(CLASSES) and set(scored) <= set("01")):
        raise ValueError("expected letters in sequence, H, E or C in dssp3, and 0 or 1 in scored")
    if not len(sequence) == len(structure) == len(scored):
        raise ValueError("sequence, dssp3 and scored differ in length")
    return sequence.upper(), np.where(np.array(list(scored)) == "1", list(structure), "")


def read_chains(path):
    """Sequences and their labels, "" where unscored. CB513 lists a chain once for each domain; these are merged."""
    chains = {}
    for sequence, labels in read_columns(path, ["sequence", "dssp3", "scored"], parse_row):
        chains[sequence] = np.where(labels != "", labels, chains.get(sequence, ""))
    sequences = sorted(sequence for sequence, labels in chains.items() if any(labels))
    return sequences, [chains[sequence] for sequence in sequences]


def families(sequences):
    """A key that relatives share."""
    relatives, first_holder = DisjointSet(range(len(sequences))), {}
    for place, sequence in enumerate(sequences):
        for start in range(len(sequence) - SHARED_STRETCH + 1):
            relatives.merge(first_holder.setdefault(sequence[start : start + SHARED_STRETCH], place), place)
    return [relatives[place] for place in range(len(sequences))]


def one_hot(sequence, letters):
    return np.array(list(sequence))[:, None] == letters


def chain_of(sequence):
    return neural.chain(one_hot(sequence, RESIDUES), bidirectional=True)


def windows_of(sequence):
    """Without arcs, the output network is an ordinary one over each window. A dash is a place beyond the ends."""
    codes = one_hot(sequence.center(len(sequence) + WINDOW - 1, "-"), [*RESIDUES, "-"])
    return neural.dag(sliding_window_view(codes, WINDOW, axis=0).reshape(len(sequence), -1), [[]] * len(sequence))


def transition_model(structures):
    """A Markov chain of phases, counted from these structures, in which a helix has at least three residues."""
    counts = Counter()
    for labels in structures:
        phases, run = [], 0
        for label in labels:
            run = run + 1 if label == "H" else 0
            phases.append(f"H{min(run, 3)}" if run else label)
        counts.update(pairwise(phases))
    allowed = np.array([[0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 1, 1, 1], [1, 0, 0, 1, 1], [1, 0, 0, 1, 1]])
    table = allowed * np.array([[1 + counts[before, after] for after in PHASES] for before in PHASES])
    shown = [[float(phase[0] == label) for label in CLASSES] for phase in PHASES]
    return hb.DynamicNetwork(
        first=[hb.Node("Phase", PHASES, [1 / 3, 0, 0, 1 / 3, 1 / 3]), hb.Node("Class", CLASSES, shown, ["Phase"])],
        later=[hb.Node("Phase", PHASES, table / table.sum(axis=1, keepdims=True), [hb.previous("Phase")])],
    )


def explained(model, transitions, graph):
    length = graph.output_count
    findings = neural.as_findings(model, graph, "Class", scaled=False) | {f"Phase@{length - 1}": ["H3", "E", "C"]}
    best = hb.explain(transitions.unroll(length), findings, threads=1).assignment
    return [best[f"Class@{place}"] for place in range(length)]


def predict_fold(sequences, structures, options, tested):
    """Each method's structures for the tested chains. Early stopping uses a tenth of the other chains."""

    def trained(graph_of, settings):
        graphs = list(map(graph_of, sequences))
        taught = take(graphs, ~tested), take(structures, ~tested)
        training = neural.fit(*taught, epochs=options.epochs, seed=options.seed, **COMMON_SETTINGS, **settings)
        return training.model, take(graphs, tested)

    window, frames = trained(windows_of, WINDOW_SETTINGS)
    model, chains = trained(chain_of, CHAIN_SETTINGS)
    transitions = transition_model(take(structures, ~tested))
    found = {
        "sliding window": window.classify(frames),
        "bidirectional chain": model.classify(chains),
        "chain and explain": [explained(model, transitions, graph) for graph in chains],
    }
    return {method: list(map("".join, predictions)) for method, predictions in found.items()}


def q3(predictions, structures):
    """The percentage of scored residues that are right."""
    truth = np.concatenate(structures)
    return 100 * np.mean((np.array(list("".join(predictions))) == truth)[truth != ""])


def cross_validate(options):
    sequences, structures = read_chains(options.file)
    folds = assign_folds(families(sequences), options.folds, options.seed)
    tests, truth, found = [folds == fold for fold in range(options.folds)], [], {}
    print(f"{len(sequences):,} chains, {sum(np.count_nonzero(each) for each in structures):,} scored residues")
    for fold, predicted in enumerate(on_all_cores(partial(predict_fold, sequences, structures, options), tests)):
        truth += (tested := take(structures, tests[fold]))
        found = {method: found.get(method, []) + predicted[method] for method in predicted}
        scores = ", ".join(f"{method} {q3(predicted[method], tested):.2f}" for method in predicted)
        print(f"fold {fold + 1}: {scores}", flush=True)
    print(f"\n{'':20} {'Q3':>6} {'short helices':>14}  the start of one chain")
    print(f"{'measured':44}{''.join(label or '.' for label in truth[0][:60])}")
    for method, predictions in found.items():
        short = sum(len(helix) < 3 for each in predictions for helix in re.findall("H+", each))
        print(f"{method:20} {q3(predictions, truth):6.2f} {short:14,}  {predictions[0][:60]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--folds", type=int, default=5, help="of the cross-validation")
    parser.add_argument("--epochs", type=int, default=20, help="at most, for each network")
    parser.add_argument("--seed", type=int, default=0, help="of the folds and the networks")
    try:
        cross_validate(parser.parse_args())
    except hb.HornbeamError as error:
        sys.exit(str(error))
