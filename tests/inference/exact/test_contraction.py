import math
import statistics
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, islice, zip_longest

import numpy as np
import pytest
from models import factors_of, from_tables, log_joint, random_factors, random_grid
from scipy.special import logsumexp
from tracing import with_peak_bytes

import hornbeam as hb
from hornbeam._kernels.exact.contract import advance
from hornbeam._kernels.jit import compiled
from hornbeam.graphs.greedy import greedy_order
from hornbeam.graphs.ordering import exact_order, starting_order
from hornbeam.graphs.trees import rooted_in_the_middle, search_from, tree_of
from hornbeam.inference.exact import stepping
from hornbeam.inference.exact.contraction import Contraction, paired
from hornbeam.inference.exact.elimination import EliminationPlan, summation
from hornbeam.inference.planner.contracting import Polisher, contraction_plan
from hornbeam.inference.sums.slices import WorkerSlices
from hornbeam.runtime.crew import Crew
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import DEFAULTS
from hornbeam.runtime.work import finish


def random_tree(rng, leaves):
    tops, pairs = list(range(leaves)), []
    for node in range(leaves, 2 * leaves - 1):
        pairs.append([tops.pop(rng.integers(len(tops))) for _ in range(2)])
        tops.append(node)
    return np.array(pairs)


def with_costs(network, costs):
    return hb.Network.from_graph("other", network.variables, network.graph._replace(costs=costs), directed=False)


def log_derivatives(network, allowed):
    """Of each entry: the sum of all the other tables' product, over the states that use it."""
    graph, found = network.graph, []
    for factor, (scope, _) in enumerate(factors_of(network)):
        costs = graph.costs.copy()
        costs[graph.table_start[factor] : graph.table_start[factor + 1]] = 0
        rest = np.where(allowed, log_joint(with_costs(network, costs)), -np.inf)
        rest = np.moveaxis(rest, scope, range(len(scope)))
        found.append(logsumexp(rest.reshape(int(graph.sizes[scope].prod()), -1), axis=1))
    return np.concatenate([[], *found])


def check_any_tree(network, seed, threads=1):
    rng, graph = np.random.default_rng(seed), network.graph
    role, states = rng.choice(3, graph.variable_count, p=[0.8, 0.1, 0.1]), rng.integers(graph.sizes)
    allowed = np.ones(graph.sizes, bool)
    for variable in np.flatnonzero(role == 1):
        allowed &= np.indices(graph.sizes, sparse=True)[variable] == states[variable]
    joint = np.where(allowed, log_joint(network), -np.inf)
    plan = graph, random_tree(rng, paired(graph).factor_count), role == 1, np.flatnonzero(role == 2)
    total = logsumexp(joint)

    def contracted(**question):
        whole = Contraction(*plan, threads=threads, **question)
        plan_of_threads = whole.forked() if seed % 3 else whole.abreast()
        return finish((plan_of_threads if threads > 1 else whole).run(states))

    assert contracted().log_total == pytest.approx(total)
    found = contracted(backwards=True)
    assert found.log_total == pytest.approx(total)
    np.testing.assert_allclose(found.log_derivatives, log_derivatives(network, allowed), atol=1e-9)
    if total > -math.inf:
        axes = np.arange(joint.ndim)
        expected = np.concatenate([np.exp(logsumexp(joint, tuple(axes[axes != v])) - total) for v in axes])
        read = (rng.random(len(axes)) < 0.7) & np.isin(axes, graph.scopes)
        by_states = contracted(read=read).of_log_total()
        shown = read.repeat(graph.sizes)
        np.testing.assert_allclose(by_states[shown], expected[shown], 1e-8, 1e-300)


def test_any_tree_gives_the_sum_and_its_gradient(both_modes):
    for seed in range(25):
        check_any_tree(random_factors(seed, variables=(1, 6)), seed)


@pytest.mark.parametrize("shape", [{"variables": (12, 13), "states": (2, 2)}, {"variables": (4, 4), "states": (2, 19)}])
def test_tables_of_many_chunks(shape):
    for seed in range(12):
        check_any_tree(random_factors(seed, density=(0.6, 1.5), arity=(1, 9), **shape), seed)


@pytest.mark.parametrize("spread", [60, 150, 1e4])
def test_weights_beyond_the_range_of_a_float(spread):
    for seed in range(25):
        network = random_factors(seed, variables=(5, 8), states=(2, 3))
        check_any_tree(with_costs(network, spread * network.graph.costs), seed)


@pytest.mark.parametrize("spread", [1, 300])
def test_threads_share_the_large_steps(spread):
    rng, sizes, scopes = np.random.default_rng(0), [300, 70, 50], [[0, 1, 2], [2, 0], [1, 2, 0], [1], [0, 1]]
    network = from_tables(sizes, scopes, [rng.lognormal(size=[sizes[v] for v in scope]) for scope in scopes])
    check_any_tree(with_costs(network, spread * network.graph.costs), 2, threads=3)


def test_the_lanes_of_any_tree_may_run_in_any_interleaving(monkeypatch):
    def in_turns(_, tasks):
        return (work for turn in zip_longest(*reversed(tasks), fillvalue=0) for work in turn)

    def one_step(*given):
        return compiled(advance)(*given[:-1], 0)

    monkeypatch.setattr(Crew, "side_by_side", in_turns)
    monkeypatch.setattr(stepping, "sized", lambda *_: one_step)
    for seed in range(40):
        check_any_tree(random_factors(seed, variables=(1, 8)), seed, threads=2)


@pytest.mark.parametrize("of", [None, [], ["7"]])
def test_threads_that_share_the_planning_and_the_tree_give_the_same_beliefs(of):
    settings = DEFAULTS.changed(trees={"shared_cycles_from": 0})
    alone, shared = (
        hb.beliefs(random_grid(5, 18), of=of, time_limit=1000, threads=threads, settings=settings) for threads in (1, 3)
    )
    assert shared.log_evidence == pytest.approx(alone.log_evidence)
    assert shared.beliefs == {name: pytest.approx(belief) for name, belief in alone.beliefs.items()}


def test_a_tree_is_hung_from_its_middle():
    chain = np.array([[0, 1], *([10 + step, 2 + step] for step in range(8))])
    pairs = rooted_in_the_middle(chain, np.ones(19, np.int64))

    def leaves(node):
        return [node] if node < 10 else [leaf for child in pairs[node - 10] for leaf in leaves(child)]

    assert sorted(sorted(leaves(branch)) for branch in pairs[-1]) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]


def by_elimination(graph):
    plan = summation(graph, np.arange(graph.variable_count))
    finish(plan.run())
    return -plan.least_cost()


def test_annealing_finds_a_cheaper_tree_and_order():
    graph, run = random_grid(0, 16).graph, Run(Options(work=1e10))
    greedy = finish(greedy_order(graph, 2**30, complete=True))
    plan = finish(contraction_plan(graph, run, math.inf, repeats=30))
    plain = Contraction(graph, tree_of(graph, greedy.variables), plan.clamped, plan.sliced, backwards=False)
    assert plan.work < plain.work / 1.5
    assert finish(plan.run()).log_total == pytest.approx(by_elimination(graph))
    order = finish(exact_order(graph))
    assert EliminationPlan(graph, order.variables).cells == order.cells(graph) < greedy.cells(graph)


def random_dense(seed, count, share):
    rng = np.random.default_rng(seed)
    scopes = [pair for pair in combinations(range(count), 2) if rng.random() < share]
    return from_tables([2] * count, scopes, rng.random((len(scopes), 2, 2))).graph


def annealed(graph, cycles, threads=1, **changes):
    order = finish(starting_order(graph, None, DEFAULTS.ordering))
    search = search_from(graph, *order, 16, DEFAULTS.trees._replace(**changes))
    for _ in range(cycles):
        finish(search.improve(threads))
    return search


def test_threads_find_cheaper_trees_and_the_same_ones_each_time():
    graphs = [random_dense(seed, 48, 0.3) for seed in range(4)]
    alone, shared, again = ([annealed(graph, 4, threads).cost for graph in graphs] for threads in (1, 3, 3))
    assert shared == again
    assert statistics.geometric_mean(shared) < statistics.geometric_mean(alone)


def test_fresh_trees_beat_rotations_on_dense_graphs():
    graphs = [random_dense(seed, 48, 0.3) for seed in range(4)]
    gains = [annealed(graph, 8, stalling=math.inf).cost / annealed(graph, 8).cost for graph in graphs]
    assert statistics.geometric_mean(gains) > 2


@pytest.mark.parametrize("seed", range(4))
def test_a_fresh_tree_gives_the_same_sum_after_slicing(seed):
    graph = random_dense(seed, 26, 0.35)
    search = annealed(graph, 8, stalling=0)
    sliced = search.order[-1:]
    search.clamp(int(sliced[0]))
    search._keep(finish(search._fresh_tree(0)))  # even if it is no cheaper
    plan = Contraction(graph, search.pairs, graph.sizes == 1, sliced)
    assert finish(plan.run()).log_total == pytest.approx(by_elimination(graph))


@pytest.mark.parametrize("count", [48, 200])
def test_a_stalled_cycle_keeps_near_its_stated_work(count):
    search = annealed(random_dense(0, count, 0.3), 1, stalling=0)
    for _ in range(5):
        stated = search.cycle_work
        assert sum(search.improve()) < 3.5 * stated


def test_a_polished_plan_stays_under_the_cap():
    graph = random_grid(1, 22).graph

    def polished(memory):
        search = annealed(graph, 0)
        plan = Contraction(graph, search.pairs, graph.sizes == 1, np.zeros(0, np.int64), search=search)
        return plan, finish(Polisher(math.inf).polished(plan, Run(Options(memory=memory))))

    first, second = polished("8G")
    assert second.work < first.work
    first, third = polished(int(second.bytes) - 1)
    assert third is first


def test_a_plan_is_made_again_if_its_memory_is_taken_meanwhile():
    graph, limits = random_grid(1, 16).graph, Options(work=1e10, memory="8M")
    undisturbed = Run(limits)
    pauses = len(list(contraction_plan(graph, undisturbed, 1e10, backwards=True)))
    for pause in range(pauses):
        run = Run(limits)
        planning = contraction_plan(graph, run, 1e10, backwards=True)
        assert len(list(islice(planning, pause + 1))) == pause + 1
        run.memory.require(undisturbed.memory.left + 1)
        assert finish(planning).bytes < run.memory.cap - undisturbed.memory.left


def test_no_more_threads_anneal_than_have_room_for_their_trees():
    graph = random_grid(0, 55).graph

    def peak(memory):
        return with_peak_bytes(lambda: finish(contraction_plan(graph, Run(Options(threads=4, memory=memory)), 1e10)))[1]

    assert peak("16M") < 16 << 20 < peak("1G")


def test_a_plan_is_sliced_to_fit_and_takes_other_tables():
    graph, run = random_grid(1, 16).graph, Run(Options(work=1e10, memory="2M"))
    plan = finish(contraction_plan(graph, run, 1e10, backwards=True))
    assert plan.slices > 1
    assert run.memory.left == 2**21 - plan.bytes >= 0
    other = random_grid(2, 16).graph
    found = finish(plan.run(costs=other.costs))
    assert found.log_total == pytest.approx(by_elimination(other))
    np.testing.assert_allclose(np.add.reduceat(found.usage(other), other.table_start[:-1]), 1)
    assert finish(contraction_plan(graph, Run(Options(work=1e10)), 1e4)) is None


@pytest.mark.parametrize("broken", [False, True])
def test_workers_take_slices_and_none_is_lost(broken, monkeypatch):
    grid, taken, work = random_grid(3, 17), [], WorkerSlices.__call__

    def spy(self, batch):
        taken.append(batch)
        if broken:
            raise OSError("the worker died")
        return work(self, batch)

    monkeypatch.setattr(WorkerSlices, "__call__", spy)
    alone, settings = hb.beliefs(grid, work=1e10), DEFAULTS.changed(trees={"least_slice_work": 1e5})
    with ThreadPoolExecutor(4) as pool:
        shared = hb.beliefs(grid, work=1e10, method="contraction", executor=pool, settings=settings)
    assert taken
    assert shared.log_evidence == pytest.approx(alone.log_evidence)
    assert shared.beliefs == {name: pytest.approx(belief) for name, belief in alone.beliefs.items()}


def test_one_large_table_leaves_nothing_to_anneal(interpreted):
    table = np.random.default_rng(0).random((3, 4, 5))
    graph = from_tables(table.shape, [[0, 1, 2], [0, 1]], [table, np.ones((3, 4))]).graph
    plan = finish(contraction_plan(graph, Run(Options()), 1e9, repeats=1e6))
    assert finish(plan.run()).log_total == pytest.approx(math.log(table.sum()))


def test_no_repeated_query_works_longer_than_the_first(monkeypatch):
    runs, begin = [], Run.__init__
    monkeypatch.setattr(Run, "__init__", lambda self, *given: runs.append(self) or begin(self, *given))
    grid = random_grid(4, 15)
    methods = {hb.beliefs(grid, {"0": turn % 2, "99": turn // 4}, work=1e10).method for turn in range(8)}
    assert methods == {"contraction"}
    assert max(run.spent for run in runs[1:]) < runs[0].spent
