"""Start-up time, scaling, deadlines and the memory cap.

python benchmarks/limits.py startup       a cold and a warm start, in fresh processes
python benchmarks/limits.py scale         generated networks of growing size, a star, one huge table and a gate
python benchmarks/limits.py memory        peak resident memory of a long run under a cap
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil

import hornbeam as hb
from hornbeam._kernels.arrays import starts
from hornbeam._kernels.graph import FactorGraph
from hornbeam.model.variables import NumberedVariables


def command_seconds(*arguments, cache):
    started = time.perf_counter()
    environment = os.environ | {"HORNBEAM_CACHE_DIR": cache}
    subprocess.run([sys.executable, "-m", "hornbeam", *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def startup(_):
    wide = "explain", "thicket", "--work", "1e8"
    with tempfile.TemporaryDirectory() as cache:
        cold = command_seconds(*wide, cache=cache)
        for name, arguments in {
            "--help": ["--help"],
            "small model": ["explain", "greenhouse"],
            "warm start": [*wide[:3], "1"],
        }.items():
            warm = statistics.median(command_seconds(*arguments, cache=cache) for _ in range(7))
            print(f"{name:14}{warm:7.2f} s")
        print(f"{'first compile':14}{cold:7.2f} s, {cold / warm:.0f} times a warm start")
        print(f"{'all the rest':14}{command_seconds('warm', cache=cache):7.2f} s")


def binary_model(count, scopes, generator):
    """Random tables over rows of variables, normalised over the last."""
    rows = generator.dirichlet([1, 1], len(scopes) * 2 ** (scopes.shape[1] - 1))
    sizes, each = np.full(count, 2), np.ones(len(scopes), np.int64)
    graph = FactorGraph(
        sizes,
        starts(each * scopes.shape[1]),
        scopes.ravel(),
        starts(each * 2 ** scopes.shape[1]),
        -np.log(rows.ravel()),
    )
    return hb.Network.from_graph("generated", NumberedVariables(sizes), graph, directed=False)


def three_parents(count, generator):
    children = np.arange(3, count)
    parents = np.sort((generator.random((len(children), 3)) * (children[:, None] - 2)).astype(np.int64), axis=1)
    return binary_model(count, np.column_stack([parents + np.arange(3), children]), generator)


def gate(count):
    causes = [hb.Node(f"C{place}", ["on", "off"], [1 / count / 2, 1 - 1 / count / 2]) for place in range(count)]
    effects = {cause.name: {"on": 0.5 + 0.4 * place / count} for place, cause in enumerate(causes)}
    return hb.Network([*causes, hb.NoisyOr("Alarm", ["on", "off"], effects, 1e-6)])


def scale(args):
    hb.warm()
    generator = np.random.default_rng(0)
    models = {
        f"{count:,} variables": lambda count=count: three_parents(count, generator) for count in (10**4, 10**5, 10**6)
    }
    models["star, 100,000"] = lambda: binary_model(
        100_001, np.column_stack([np.zeros(10**5, np.int64), np.arange(1, 100_001)]), generator
    )
    models["one table, 2^24"] = lambda: binary_model(24, np.arange(24)[None], generator)
    print(f"{'model':22}{'limit s':>8}{'took s':>8}{'-ln P / n':>11}{'peak MiB':>10}  status")
    for name, make in models.items():
        network, started = make(), time.perf_counter()
        found = hb.explain(network, time_limit=args.seconds)
        took, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        cost = -found.log_probability / len(network)
        print(
            f"{name:22}{args.seconds:8.1f}{took:8.2f}{cost:11.4f}{peak:10}  {found.status}",
            flush=True,
        )
    print(f"\n{'noisy-OR parents':22}{'build s':>8}{'beliefs':>9}{'explain':>9}  status")
    for count in (200, 2000, 20_000):
        started, network = time.perf_counter(), gate(count)
        built = time.perf_counter() - started
        seen, found = hb.beliefs(network, {"Alarm": "on"}), hb.explain(network, {"Alarm": "on"})
        print(f"{count:<22}{built:8.3f}{seen.seconds:9.3f}{found.seconds:9.3f}  {seen.status}, {found.status}")


def memory(args):
    hb.warm()
    network, process, peak = hb.load(args.model), psutil.Process(), 0
    before = process.memory_info().rss

    def watch(_):
        nonlocal peak
        peak = max(peak, process.memory_info().rss - before)

    found = hb.explain(network, time_limit=args.seconds, memory=args.cap, threads=args.threads, on_progress=watch)
    print(f"{found.seconds:.0f} s under a cap of {args.cap}: resident memory grew by at most {peak / 2**20:.0f} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["startup", "scale", "memory"])
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--model", default="thicket")
    parser.add_argument("--cap", default="200M")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    {"startup": startup, "scale": scale, "memory": memory}[arguments.what](arguments)
