"""Limits, callbacks, interrupts and memory, on models too wide to be proved at once."""

import itertools
import math

import numpy as np
import pytest
from models import from_tables, log_probability, random_grid
from tracing import with_peak_bytes

import hornbeam as hb
from hornbeam.examples import thicket
from hornbeam.runtime.machine import container_headroom
from hornbeam.runtime.memory import Memory, parse_size
from hornbeam.runtime.run import Run

WIDE = thicket(300)


def test_work_repeats_exactly_and_each_improvement_is_true():
    runs = [[], []]
    for seen in runs:
        found = hb.explain(WIDE, work=1e8, seed=3, on_improve=seen.append)
        assert (found.status, found.stopped_by) == ("best-found", "work")
        assert seen[-1].log_probability == pytest.approx(found.log_probability)
        assert found.gap > 0
    assert runs[0] == runs[1]
    assert all(a.log_probability < b.log_probability for a, b in itertools.pairwise(runs[0]))
    assert all(e.log_probability == pytest.approx(log_probability(WIDE, e.assignment)) for e in runs[0])


def test_the_clock_only_cuts_the_sequence_short(monkeypatch):
    whole, cut = [], []
    hb.explain(WIDE, work=2e8, on_improve=whole.append)
    ticks = itertools.count()
    monkeypatch.setattr(Run, "elapsed", property(lambda _: next(ticks) / 10))
    assert hb.explain(WIDE, time_limit=8, threads=1, on_improve=cut.append).stopped_by == "time"
    assert cut == whole[: len(cut)]


def test_the_least_work_still_gives_an_answer_and_a_bound():
    found = hb.explain(WIDE, work=1)
    assert found.log_probability == pytest.approx(log_probability(WIDE, found.assignment))
    assert found.log_probability < hb.explain(WIDE, work=1e8).log_probability < found.log_upper_bound < math.inf


def test_the_bound_tightens_and_a_gap_stops_early():
    early, late = (hb.explain(WIDE, work=work) for work in (1e7, 3e8))
    assert late.log_probability <= late.log_upper_bound < early.log_upper_bound
    found = hb.explain(WIDE, gap=early.gap, work=1e10)
    assert found.stopped_by == "gap"
    assert found.gap <= early.gap


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("more", [{}, {"top": 3}])
def test_an_interrupt_returns_the_best_so_far(threads, more):
    seen = []

    def interrupt(explanation):
        seen.append(explanation)
        if len(seen) == 1:
            raise KeyboardInterrupt

    found = hb.explain(WIDE, threads=threads, work=1e11, on_improve=interrupt, **more)
    assert found.stopped_by == "interrupt"
    assert found.log_probability >= seen[0].log_probability


def pigeons(count, holes):
    pairs = list(itertools.combinations(range(count), 2))
    return from_tables([holes] * count, pairs, [1 - np.eye(holes)] * len(pairs))


def test_impossible_is_proved_on_a_wide_model_and_told_from_not_found():
    with pytest.raises(hb.ImpossibleEvidenceError):
        hb.explain(pigeons(8, 7), method="search", work=1e11)
    for query in (hb.explain, hb.beliefs):
        with pytest.raises(hb.NoAnswerError, match="not proved impossible"):
            query(pigeons(20, 19), work=2e7)


def test_a_conflict_on_a_wide_model():
    findings = {str(pigeon): ["0", "1"] for pigeon in (2, 5, 9)} | {"0": "7", "11": ["3", "4"]}
    with pytest.raises(hb.ImpossibleEvidenceError) as caught:
        hb.explain(pigeons(14, 16), findings)
    assert caught.value.conflict == ("2", "5", "9")


@pytest.mark.parametrize("megabytes", [3, 8, 30])
@pytest.mark.parametrize("query", [hb.explain, hb.beliefs])
def test_memory_stays_within_its_cap(query, megabytes):
    found, peak = with_peak_bytes(lambda: query(WIDE, work=5e8, memory=megabytes << 20))
    assert peak < megabytes << 20
    assert found.status in ("best-found", "approximate")


def test_what_cannot_fit_is_refused():
    with pytest.raises(hb.NoAnswerError, match="past the cap"):
        hb.explain(WIDE, memory="10k")
    with pytest.raises(hb.NoAnswerError, match="too wide"):
        hb.explain(WIDE, method="elimination")


def test_conditioning_keeps_beliefs_exact_under_a_cap():
    grid = random_grid(0, 13)
    free, capped = hb.beliefs(grid), hb.beliefs(random_grid(0, 13), memory="1M")
    assert (capped.status, capped.method) == ("exact", "contraction")
    assert capped.log_evidence == pytest.approx(free.log_evidence)
    assert capped.beliefs == {name: pytest.approx(belief) for name, belief in free.beliefs.items()}


def test_approximate_beliefs_are_labelled_and_close():
    grid = random_grid(1, 14)
    exact, rough = hb.beliefs(grid), hb.beliefs(grid, method="join-graph", memory="800k", work=2e9)
    assert rough.status == "approximate"
    assert rough.log_evidence == pytest.approx(exact.log_evidence, abs=0.05)
    assert rough.beliefs == {name: pytest.approx(belief, abs=0.03) for name, belief in exact.beliefs.items()}


def test_pearl_refuses_loops():
    for query in (hb.explain, hb.beliefs):
        with pytest.raises(hb.InputError, match="polytree"):
            query(hb.load("greenhouse"), method="pearl")


@pytest.mark.parametrize(
    "option",
    [
        {"time_limit": 0},
        {"time_limit": math.nan},
        {"threads": 0},
        {"threads": 1.5},
        {"seed": -1},
        {"gap": -1},
        {"top": 0},
        {"memory": "lots"},
        {"method": "anneal"},
        {"over": []},
    ],
)
def test_bad_options(option):
    with pytest.raises(hb.InputError):
        hb.explain(hb.load("greenhouse"), **option)


def test_sizes():
    assert [parse_size(size) for size in ("512", "2k", "1.5 GB", "3MiB")] == [512, 2048, 3 << 29, 3 << 20]


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/pod/job", "pod", ("memory.max", "memory.current", "inactive_file")),
        ("0::/pod/job", "pod", ("memory.high", "memory.current", "inactive_file")),
        ("4:memory:/docker/abc", "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_container_limits(tmp_path, line, folder, names):
    group = tmp_path / "sys/fs/cgroup" / folder
    files = {tmp_path / "proc/self/cgroup": line, group / "job/memory.max": "max", group / names[0]: "1000"}
    for path, text in (files | {group / names[1]: "700", group / "memory.stat": f"{names[2]} 200"}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert list(container_headroom(tmp_path)) == [500]


@pytest.mark.parametrize("method", ["auto", "annealing", "search"])
def test_something_possible_is_found_among_tight_constraints(method):
    """A planted colouring, with costs that lead away from it."""
    rng = np.random.default_rng(0)
    edges = [(a, b) for a, b in itertools.combinations(range(120), 2) if (a - b) % 4 and rng.random() < 0.08]
    tables = [1 - np.eye(4)] * len(edges) + list(rng.random((120, 4)) + 0.1)
    found = hb.explain(from_tables([4] * 120, edges + [(v,) for v in range(120)], tables), method=method, work=3e8)
    assert all(found.assignment[str(a)] != found.assignment[str(b)] for a, b in edges)


def test_runners_up_name_the_limit_that_stopped_the_first():
    assert hb.explain(WIDE, top=2, work=3e8).stopped_by == "work"


def test_samples_with_next_to_no_work_are_refused_cleanly():
    with pytest.raises(hb.NoAnswerError):
        hb.sample(WIDE, {"N299": "low"}, count=5, work=1e6)


@pytest.mark.parametrize("more", [{"top": 3}, {"over": WIDE.names[::2]}])
def test_nested_methods_share_one_memory_ledger(more, monkeypatch):
    ledgers, begin = [], Memory.__init__
    monkeypatch.setattr(Memory, "__init__", lambda self, cap: ledgers.append(self) or begin(self, cap))
    hb.explain(WIDE, work=3e8, memory="30M", **more)
    assert ledgers[0].left == 30 << 20
    assert all(lent.cap < 15 << 20 for lent in ledgers[1:])


def test_printing_a_result_runs_no_inference(monkeypatch):
    found = hb.explain(hb.load("greenhouse"), {"Leaves": "wilting"})
    with monkeypatch.context() as patch:
        patch.delattr(Run, "finish")
        assert "| evidence" not in str(found) + repr(found) + found._repr_html_()
    assert found.probabilities[0] < 1
    assert "| evidence" in str(found)


def test_no_bound_on_a_probability_is_above_one():
    found = hb.explain(WIDE, {"N299": "low"}, over=["N1", "N7"], work=3e8)
    assert found.log_probability < found.log_upper_bound <= 0


def test_a_list_that_is_cut_short_keeps_what_was_found():
    assert 100 < len(hb.explain(WIDE, top=10_000, work=2e8).explanations) < 10_000


def test_no_seed_is_a_fresh_one():
    assert len({hb.explain(WIDE, work=1e7, seed=None).log_probability for _ in range(8)}) > 1
