import numpy as np
import pytest

import hornbeam as hb
from hornbeam.data.cells import read_cell


def states_of(network, cells):
    return [read_cell(network.variables, 0, cell) for cell in cells]


@pytest.mark.parametrize(
    "cells",
    [
        ("A/A", "A/G", "G/A", "G/G", "./."),
        ("CC", "CT", "TC", "TT", "--"),
        ("0/0", "0/1", "1|0", "1|1", ".|."),
        ("0", "1", "1.0", "2", "."),
    ],
)
@pytest.mark.parametrize("target", [None, "x"])
def test_a_marker_has_three_states_and_no_calls_are_gaps(cells, target):
    learnt = hb.learn({"x": list(cells) * 20, "y": ["a", "b"] * 50}, target=target)
    assert learnt.network.states("x") == (cells[0], cells[1], cells[3])
    assert states_of(learnt.network, cells) == [0, 1, 1, 2, -1]
    assert f"{cells[4]!r} as a gap" in str(learnt.remarks)


def test_no_calls_take_no_share_and_many_markers_one_remark():
    cells = ["AA", "AG", "GA", "GG", "NN"] * 20
    random = np.random.default_rng(0)
    learnt = hb.learn({f"rs{place}": random.permutation(cells).tolist() for place in range(3)}, prior=0, max_parents=0)
    assert list(hb.beliefs(learnt.network).beliefs["rs0"].values()) == pytest.approx([0.25, 0.5, 0.25], abs=1e-3)
    assert learnt.remarks[0] == "the columns 'rs0', 'rs1', 'rs2' are read with 'GA' as 'AG', 'NN' as a gap"


@pytest.mark.parametrize(
    "labels",
    [("0|0", "0|1", "1|0", "1|1"), ("A/G", "G/A"), ("AA", "AC", "CA", "GT", "TG"), ("+", "++", "-", "--")],
)
def test_order_stays_where_it_may_matter(labels):
    network = hb.learn({"x": list(labels) * 10}).network
    assert states_of(network, labels) == list(range(len(labels)))


def test_any_model_takes_a_genotype_in_either_order_unless_it_has_both():
    network = hb.Network([hb.Node("x", ["AA", "AG", "GG"], [0.25, 0.5, 0.25])])
    assert hb.explain(network, ["x=G|A"]).assignment["x"] == "AG"
    assert states_of(network, ["GA", "--", "./."]) == [1, -1, -1]
    phased = hb.Network([hb.Node("x", ["0|0", "0|1", "1|0", "."], [0.25] * 4)])
    assert states_of(phased, ["1|0", "."]) == [2, 3]
    with pytest.raises(hb.InputError):
        hb.beliefs(phased, {"x": "0/1"})
