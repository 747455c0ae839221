"""Predicts the aqueous solubility of molecules from their graphs, and cross-validates the predictions.

The data is that of J. S. Delaney, "ESOL" (2004), or any sheet with a column of SMILES and one of measurements.
The network follows Lusci, Pollastri and Baldi (2013). Needs the `neural` extra and RDKit.
"""

import argparse
import math
import re
import sys
from functools import partial
from itertools import chain

import numpy as np
from cross_validation import assign_folds, on_all_cores, read_columns, take
from rdkit import Chem, rdBase
from rdkit.Chem import EState, Lipinski, rdMolDescriptors, rdPartialCharges

from hornbeam import HornbeamError, neural

MEASURED = "measured log solubility in mols per litre"
ELEMENTS = ["C", "N", "O", "S", "P", "F", "Cl", "Br", "I"]
BONDS = [Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE, Chem.BondType.AROMATIC]
HYBRIDS = [Chem.HybridizationType.SP, Chem.HybridizationType.SP2, Chem.HybridizationType.SP3]
DESIGN = neural.Design("gated", state=64, hidden=[128])
SETTINGS = {"learning_rate": 0.004, "weight_decay": 0.1, "dropout": 0.15, "validation": 0, "progress": False}


def one_hot(value, choices):
    return [value == choice for choice in choices]


def atom_features(molecule):
    """Each atom's kind and surroundings, its place in the molecule, and its shares of log P, surface and charge."""
    rdPartialCharges.ComputeGasteigerCharges(molecule)
    with_hydrogens = Chem.AddHs(molecule)
    crippen = np.array(rdMolDescriptors._CalcCrippenContribs(with_hydrogens))
    for atom in list(with_hydrogens.GetAtoms())[molecule.GetNumAtoms() :]:
        crippen[atom.GetNeighbors()[0].GetIdx()] += crippen[atom.GetIdx()]
    polar_areas = rdMolDescriptors._CalcTPSAContribs(molecule)
    areas = list(rdMolDescriptors._CalcLabuteASAContribs(molecule)[0])
    rings, reach = molecule.GetRingInfo(), Chem.GetDistanceMatrix(molecule)
    reach = np.where(reach < len(reach), reach, 0).max(axis=1)  # within the atom's own fragment
    twins = np.array(Chem.CanonicalRankAtoms(molecule, breakTies=False))
    patterns = Lipinski.HDonorSmarts, Lipinski.HAcceptorSmarts, Lipinski.RotatableBondSmarts
    matches = [list(chain(*molecule.GetSubstructMatches(pattern))) for pattern in patterns]
    electron_states = EState.EStateIndices(molecule)
    rows = [
        [
            *one_hot(atom.GetSymbol(), ELEMENTS),
            *one_hot(atom.GetDegree(), [1, 2, 3, 4]),
            *one_hot(atom.GetTotalNumHs(), [0, 1, 2, 3]),
            *one_hot(atom.GetHybridization(), HYBRIDS),
            *(rings.IsAtomInRingOfSize(place, size) for size in (5, 6)),
            atom.IsInRing(),
            rings.NumAtomRings(place) > 1,
            atom.GetIsAromatic(),
            atom.GetFormalCharge() > 0,
            atom.GetFormalCharge() < 0,
            atom.GetMass(),
            atom.GetDoubleProp("_GasteigerCharge"),
            atom.GetDoubleProp("_GasteigerHCharge"),
            *crippen[place],
            polar_areas[place],
            areas[place],
            electron_states[place],
            *(matched.count(place) for matched in matches),
            np.count_nonzero(twins == twins[place]) > 1,
            np.log1p(reach[place]),
            1 / len(reach),  # lets a sum over the roots act as a mean
        ]
        for place, atom in enumerate(molecule.GetAtoms())
    ]
    return np.nan_to_num(np.array(rows, float), posinf=0, neginf=0)  # some elements have no Gasteiger charge


def graph_of(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    bonds = list(molecule.GetBonds())
    features = [[*one_hot(bond.GetBondType(), BONDS), bond.IsInRing(), bond.GetIsConjugated()] for bond in bonds]
    return neural.undirected(
        atom_features(molecule),
        [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds],
        np.reshape(features, (len(bonds), len(BONDS) + 2)),
    )


def parse_row(smiles, measured):
    """Canonical SMILES, so that neither the spelling of a molecule nor the order of rows changes the result."""
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles) if re.fullmatch("[!-~]+", smiles) else None  # RDKit stops at a space
        if molecule is None or Chem.MolFromSmiles(canonical := Chem.MolToSmiles(molecule)) is None:
            raise ValueError(f"{smiles!r:.80} is not valid SMILES")
    try:
        value = float(measured.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"the measurement {measured!r:.80} is not a number")
    return canonical, value


def predict_fold(graphs, measured, options, tested):
    """The mean of several networks. Only the other folds' measurements reach them."""
    taught = take(graphs, ~tested), measured[~tested]
    seeds = range(options.seed, options.seed + options.networks)
    models = [neural.fit(*taught, DESIGN, epochs=options.epochs, seed=seed, **SETTINGS).model for seed in seeds]
    return np.mean([model.predict(take(graphs, tested)) for model in models], axis=0)


def root_mean_square(errors):
    return np.sqrt(np.mean(np.square(errors)))


def cross_validate(options):
    rows = sorted(read_columns(options.file, [options.smiles, options.measured], parse_row))
    smiles, measured = [row[0] for row in rows], np.array([row[1] for row in rows])
    folds = assign_folds([Chem.CanonSmiles(each, useChiral=0) for each in smiles], options.folds, options.seed)
    graphs, errors = list(map(graph_of, smiles)), np.zeros(len(rows))
    print(f"{len(rows):,} molecules; predicting their mean would be out by {measured.std():.3f}", flush=True)
    tests = [folds == fold for fold in range(options.folds)]
    for fold, predicted in enumerate(on_all_cores(partial(predict_fold, graphs, measured, options), tests)):
        errors[tests[fold]] = predicted - measured[tests[fold]]
        print(
            f"fold {fold + 1}: {len(predicted)} molecules, error {root_mean_square(errors[tests[fold]]):.3f}",
            flush=True,
        )
    print(f"RMSE {root_mean_square(errors):.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--smiles", default="smiles", help="the column of molecules")
    parser.add_argument("--measured", default=MEASURED, help="the column of measurements")
    parser.add_argument("--folds", type=int, default=10, help="of the cross-validation")
    parser.add_argument("--networks", type=int, default=4, help="that are averaged in each fold")
    parser.add_argument("--epochs", type=int, default=60, help="for each network")
    parser.add_argument("--seed", type=int, default=0, help="of the folds and the networks")
    try:
        cross_validate(parser.parse_args())
    except HornbeamError as error:
        sys.exit(str(error))
