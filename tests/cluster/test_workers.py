"""Sheets and searches on threads, on a pool of processes, and on a Dask cluster of processes on this machine."""

import io
import math
import multiprocessing
import pickle
import socket
import sys
import tempfile
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import cluster_spies
import numpy as np
import pytest
from cluster_spies import logged
from distributed import Client, LocalCluster
from models import log_joint, log_probability, random_factors, random_network

import hornbeam as hb
from hornbeam.cluster import dask_workers, parcels, store, workers
from hornbeam.examples import thicket
from hornbeam.inference.best import minimiser, on_workers
from hornbeam.inference.best.search.branch_and_bound import Search
from hornbeam.inference.best.search.rounds import Round
from hornbeam.model.learnt import POOLED, UNIT
from hornbeam.queries import spreading
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import DEFAULTS
from tests.inference.best.test_engines import for_engines

WIDE, GREENHOUSE = thicket(300), hb.load("greenhouse")
KINDS = ["threads", "processes", "dask"]


def local_cluster(count):
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(n_workers=count, threads_per_worker=1, processes=True, memory_limit=0, **settings)


def process_pool(folder):
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), cluster_spies.install, (folder,))


@pytest.fixture(scope="module")
def dask():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    with process_pool(tmp_path_factory.mktemp("pool")) as pool:
        yield pool


@pytest.fixture
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


@pytest.fixture(params=KINDS)
def executor(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def spied(request, tmp_path):
    """Fresh worker processes, or as good as fresh, that log to `tmp_path`."""
    if request.param == "dask":
        client = request.getfixturevalue("dask")
        client.wait_for_workers(2)
        client.run(cluster_spies.install, tmp_path)
    with nullcontext(client) if request.param == "dask" else process_pool(tmp_path) as executor:
        yield executor


class Inline(Executor):
    """Workers that each have a store of their own and take tasks in turn, at once, and only through a pickle."""

    def __init__(self, monkeypatch, count=2):
        self.num_workers, self._stores, self._patch = count, [store._Store() for _ in range(count)], monkeypatch
        self.sizes, self.replies, self._turn = [], [], 0

    def submit(self, task):
        self._patch.setattr(store, "_store", self._stores[self._turn % self.num_workers])
        sent, future = pickle.dumps(task), Future()
        self.sizes.append(len(sent))
        self.replies.append(pickle.loads(sent)())
        self._turn += 1
        future.set_result(self.replies[-1])
        return future


class Stuck(Executor):
    """Its tasks never end, or else they fail."""

    num_workers = 2

    def __init__(self, error=None):
        self._error, self.futures, self.asked = error, [], threading.Event()

    def submit(self, _):
        self.futures.append(Future())
        if self._error:
            self.futures[-1].set_exception(self._error)
        self.asked.set()
        return self.futures[-1]


def sheet(network, count, share=0.4):
    """Random findings, so that some rows are impossible. One is invalid."""
    rng, columns = np.random.default_rng(count), {"row": list(range(count))}
    for name in network.names[:40]:
        columns[name] = [str(rng.choice(network.states(name))) if rng.random() < share else None for _ in range(count)]
    columns[network.names[0]][count // 2] = "no such state"
    return columns


def in_pages_of(rows):
    return DEFAULTS.changed(sheets={"page_rows": rows})


def written(query, *arguments, **settings):
    out = io.BytesIO()
    result = query(*arguments, out=out, **settings)
    return out.getvalue(), result.counts, result.faults, result.remarks


def gated():
    causes = [hb.Node(f"C{place}", ["yes", "no"], [0.1, 0.9]) for place in range(12)]
    effects = {cause.name: {"yes": 0.6} for cause in causes}
    return hb.Network([*causes, hb.NoisyOr("Effect", ["yes", "no"], effects, leak=0.01)])


ZEROS = random_network(4, variables=(12, 12), states=(2, 3), zeros=[0.4])
SHEETS = {
    "batch": (hb.explain_cases, ZEROS, 300, {"top": 2}),
    "beliefs": (hb.beliefs_cases, GREENHOUSE, 200, {"findings": ["Weather!=hot"], "of": "Pump"}),
    "searched": (hb.explain_cases, WIDE, 8, {"work": 1e7, "seed": 5}),
    "summed singly": (hb.beliefs_cases, thicket(60), 30, {"work": 2e6}),
    "gates": (hb.explain_cases, gated(), 12, {"findings": {"Effect": "yes"}, "work": 1e8}),
    "factors": (hb.beliefs_cases, random_factors(3, variables=(8, 8), states=(2, 3)), 20, {"method": "conditioning"}),
}


@pytest.mark.parametrize("name", SHEETS)
def test_rows_are_those_of_one_machine(executor, name):
    query, network, count, settings = SHEETS[name]
    ask = partial(written, query, network, sheet(network, count), settings=in_pages_of(count // 3), **settings)
    alone = ask()
    assert ask(executor=executor) == alone
    assert alone[1]["invalid"] == 1
    assert name != "batch" or alone[1]["impossible"] > 10
    assert name != "searched" or alone[1]["best-found"] == 7
    assert name != "gates" or network.compiled.chains


def test_workers_read_findings_as_a_learnt_network_does(threads):
    nodes = [hb.Node("Town", ["Leeds", "other"], [0.7, 0.3]), hb.Node("Weight", ["<70", ">=70"], [0.4, 0.6])]
    network = hb.Network([*nodes, hb.Node("Pump", ["ok", "blocked"], [[0.9, 0.1], [0.2, 0.8]], ["Town"])])
    network = network.annotate("Town", properties={POOLED: '["Ripon"]'}).annotate("Weight", properties={UNIT: '"kg"'})
    ask = partial(written, hb.beliefs_cases, network, {"Pump": ["ok", "blocked"]}, {"Town": "Ripon", "Weight": "80 kg"})
    assert ask(executor=threads) == ask()


def test_a_case_does_not_depend_on_those_before_it(monkeypatch):
    """Otherwise the second case to observe the same variables would be answered from a kept tree."""
    singly = DEFAULTS.changed(sheets={"batch_entries": 0})
    network = thicket(30)
    ask = partial(
        written,
        hb.beliefs_cases,
        network,
        sheet(network, 8, share=0) | {"N9": ["low", "high"] * 4},
        work=1e9,
        settings=singly,
    )
    assert ask() == ask(executor=Inline(monkeypatch))


def test_slow_cases_are_handed_back_and_pages_are_read_only_as_needed(monkeypatch):
    monkeypatch.setattr(spreading.Spreader, "_accept", lambda self, *reply: self._enter(*reply[:3]))
    settings = in_pages_of(8).changed(workers={"task_seconds": -1, "first_task_cases": 4})
    pool, seen = Inline(monkeypatch), []
    ask = partial(written, hb.explain_cases, ZEROS, sheet(ZEROS, 80), method="search", work=1e8, settings=settings)
    assert ask(executor=pool, on_progress=lambda done: seen.append((done.rows, len(pool.replies)))) == ask()
    assert any(np.isnan(answers.logs).any() for answers, _ in pool.replies)
    assert seen == sorted(seen)
    assert seen[-1][0] == 80
    assert all(answered <= rows + 8 * (pool.num_workers + 1) for rows, answered in seen)


@pytest.mark.parametrize("spied", KINDS[1:], indirect=True)
def test_each_worker_gets_the_model_once_and_a_killed_one_loses_no_row(spied, tmp_path, monkeypatch):
    ask = partial(written, hb.explain_cases, WIDE, sheet(WIDE, 16), work=5e6, settings=in_pages_of(4))
    alone = ask()
    assert ask(executor=spied) == ask(executor=spied) == alone
    assert sorted(logged(tmp_path, "models")) == sorted(set(logged(tmp_path, "tasks")))
    assert len(logged(tmp_path, "tasks")) >= 8

    (tmp_path / "doom").touch()
    *rows, remarks = ask(executor=spied)
    assert not (tmp_path / "doom").exists()
    assert tuple(rows) == alone[:3]
    if isinstance(spied, Client):  # which runs the lost task again
        assert remarks == alone[3]
        assert not spied.run_on_scheduler(lambda dask_scheduler: [n for n in dask_scheduler.plugins if "hornbeam" in n])
    else:
        assert "BrokenProcessPool" in remarks[0]
        assert "this machine answered" in remarks[0]


@pytest.mark.parametrize("shared_folder", [True, False])
def test_tasks_carry_the_model_only_to_a_worker_that_cannot_fetch_it(shared_folder, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path if shared_folder else tmp_path / "absent"))
    pool, size = Inline(monkeypatch, 3), len(parcels.pack(parcels.network_data(WIDE)))
    ask = partial(written, hb.explain_cases, WIDE, sheet(WIDE, 8), work=1e6)
    assert ask(executor=pool) == ask()
    assert sum(sent > size / 10 for sent in pool.sizes) == (0 if shared_folder else 3)
    assert not list(tmp_path.iterdir())


def test_a_task_that_fails_is_done_here():
    ask = partial(written, hb.explain_cases, ZEROS, sheet(ZEROS, 50))
    failing, closed = Stuck(ModuleNotFoundError("No module named 'hornbeam'")), ThreadPoolExecutor(1)
    closed.shutdown()
    for executor, cause in [(failing, "No module named 'hornbeam'"), (closed, "after shutdown")]:
        *rows, remarks = ask(executor=executor)
        assert tuple(rows) == ask()[:3]
        assert cause in remarks[0]
    assert len(failing.futures) < 10


def test_a_cluster_without_workers_is_given_up():
    settings = DEFAULTS.changed(workers={"empty_seconds": 0.1})
    ask = partial(written, hb.explain_cases, ZEROS, sheet(ZEROS, 20), settings=settings)
    with local_cluster(0) as cluster, Client(cluster, set_as_default=False) as client:
        *rows, remarks = ask(executor=client)
    assert tuple(rows) == ask()[:3]
    assert "has had no worker" in remarks[0]


def test_the_scheduler_drops_the_model_of_a_client_that_has_gone(dask):
    def holds(name, dask_scheduler):
        return name in dask_scheduler.plugins

    with Client(dask.scheduler.address, set_as_default=False) as owner:
        depot = dask_workers._Depot(b"model", owner.id)
        owner.register_plugin(depot)
        Client(dask.scheduler.address, set_as_default=False).close()
        assert dask.run_on_scheduler(holds, depot.name)
    assert any(not dask.run_on_scheduler(holds, depot.name) for _ in range(2000))


def test_bad_input_is_refused_as_on_one_machine(threads):
    with pytest.raises(hb.InputError, match="polytree"):
        hb.explain_cases(GREENHOUSE, {"Alarm": [None]}, method="pearl", executor=threads)
    with pytest.raises(hb.InputError, match="but not by search"):
        hb.explain(WIDE, method="search", executor=threads)
    for wrong in ("tcp://127.0.0.1:8786", 4, ThreadPoolExecutor):
        with pytest.raises(hb.InputError, match="executor or a Dask client"):
            hb.explain(WIDE, executor=wrong)


def test_a_parcel_is_checked_and_holds_no_objects(monkeypatch):
    parcel = parcels.pack([np.arange(3), math.inf])
    with pytest.raises(ValueError, match="allow_pickle"):
        parcels.pack(np.array([print]))
    changed = store.Ticket("job", parcels.digest_of(parcel), lambda: parcel[:-1] + b"!", list)
    assert isinstance(store.run_task(changed), store.ModelMissing)
    monkeypatch.setattr(parcels, "_release", lambda: "99")
    with pytest.raises(hb.HornbeamError, match="a worker has Hornbeam 99"):
        parcels.unpack(parcel)


@pytest.fixture
def workers_only(monkeypatch):
    """This machine opens the rounds of the search but searches nothing, so all that is found comes from the workers."""
    take = Round.take
    monkeypatch.setattr(minimiser, "engines_for", lambda board, *_: [Search(board, 1)])
    monkeypatch.setattr(Round, "take", lambda self, who, *more: take(self, who, *more) if more else self.nap())


@pytest.mark.usefixtures("workers_only")
@pytest.mark.parametrize(("executor", "count"), [("threads", 60), ("processes", 8), ("dask", 8)], indirect=["executor"])
def test_what_workers_find_and_prove_agrees_with_brute_force(executor, count):
    provers = []
    for seed in range(count):
        network = random_factors(seed, (8, 10), (2, 3), density=(2, 3), arity=(2, 3), zeros=(0, 0.1, 0.25))
        best, gap = log_joint(network).max(), 2.0 * (seed % 4 == 3)
        ask = partial(
            hb.explain,
            network,
            gap=gap,
            threads=1 + seed % 2,
            time_limit=300,
            executor=executor,
            settings=for_engines(
                1, workers={"lend_after": 0, "annealing_share": 0, "first_work": 1e4}, clauses={"sampled_tables": 0}
            ),
        )
        if best == -math.inf:
            with pytest.raises(hb.ImpossibleEvidenceError):
                ask()
            continue
        found = ask()
        assert found.log_probability == pytest.approx(log_probability(network, found.assignment))
        assert best - 1e-6 <= found.log_upper_bound <= found.log_probability + gap + 1e-6
        assert gap or found.status == "optimal"
        assert not found.remarks
        provers.append(found.method)
    assert provers.count("search") > count / 3


@pytest.mark.usefixtures("workers_only")
def test_rounds_keep_their_engines_and_reach_on_improve_and_ctrl_c(monkeypatch):
    built, engines = [], on_workers.engines_for
    monkeypatch.setattr(on_workers, "engines_for", lambda *given: built.append(given[1:3]) or engines(*given))
    settings = for_engines(1, workers={"first_work": 1e6})
    pool, seen = Inline(monkeypatch, 3), []

    def interrupt(_):
        if len(pool.replies) > 12 and seen:
            raise KeyboardInterrupt

    def on_improve(found):
        seen.append((found.log_probability, threading.current_thread()))

    found = hb.explain(
        WIDE, time_limit=300, executor=pool, on_improve=on_improve, on_progress=interrupt, settings=settings
    )
    assert found.stopped_by == "interrupt"
    assert seen[-1] == (pytest.approx(found.log_probability), threading.current_thread())
    assert found.log_probability == pytest.approx(log_probability(WIDE, found.assignment))
    assert sorted(method for method, _ in built) == ["annealing"] * 3
    assert len({seed for _, seed in built}) == 3
    assert max(pool.sizes) < WIDE.graph.costs.nbytes / 10


@pytest.mark.parametrize("error", [None, OSError("the cable is cut")])
def test_stuck_or_dead_workers_change_nothing(error):
    pool, alone = Stuck(error), hb.explain(WIDE, work=2e8)

    def let_them_fail(found):
        if found.log_probability >= alone.log_probability:
            assert pool.asked.wait(60)
            for thread in threading.enumerate():
                if error and thread.name == "hornbeam-courier":
                    thread.join(60)

    found = hb.explain(WIDE, work=2e8, executor=pool, on_improve=let_them_fail)
    assert (found.explanations, found.log_upper_bound) == (alone.explanations, alone.log_upper_bound)
    assert ["the cable is cut" in remark for remark in found.remarks] == [True] * bool(error)


def test_the_deadline_holds_while_the_executor_blocks(monkeypatch):
    blocked, released = threading.Event(), threading.Event()
    monkeypatch.setattr(workers.Workers, "count", lambda _: blocked.set() or released.wait(60))
    monkeypatch.setattr(Run, "elapsed", property(lambda _: 2.0 * blocked.is_set()))
    assert hb.explain(WIDE, time_limit=1, executor=Stuck()).stopped_by == "time"
    assert "hornbeam-courier" in [thread.name for thread in threading.enumerate()]
    released.set()


def test_runners_up_and_marginal_map_take_an_executor(threads):
    found = hb.explain(WIDE, top=2, work=1e8, executor=threads)
    assert [each.log_probability for each in found.explanations] == pytest.approx(
        [log_probability(WIDE, each.assignment) for each in found.explanations]
    )
    assert hb.explain(GREENHOUSE, over="Pump", executor=threads).status == "optimal"


def test_the_command_takes_an_address(dask, run, write, tmp_path):
    dask.wait_for_workers(2)
    dask.run(cluster_spies.install, tmp_path)
    beds, address = write("beds.csv", "Leaves,Alarm\nwilting,ringing\nspotted,\n"), dask.scheduler.address
    for query in ("explain", "beliefs"):
        alone, shared = (run(query, "greenhouse", "--cases", beds, *more) for more in ([], ["--cluster", address]))
        assert (shared.exit_code, shared.output) == (0, alone.output)
    assert len(logged(tmp_path, "tasks")) == 4
    assert "best-found" in run("explain", "thicket", "--work", 1e8, "--cluster", address).stdout


def test_the_command_says_why_it_has_no_cluster(run, monkeypatch):
    def refusal(command, address):
        result = run(command, "greenhouse", "--cluster", address)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert f"no Dask scheduler can be reached at {address}" in refusal("explain", address)
        assert "unknown address scheme" in refusal("explain", f"pigeon://{address}")
        assert "is written like" in refusal("explain", "")
        assert "no Dask scheduler can be reached" in refusal("beliefs", address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install ".[cluster]"' in refusal("explain", address)
