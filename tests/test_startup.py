"""What a process loads and compiles, and where it keeps the result."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hornbeam as hb
from hornbeam._kernels import jit

SOURCE = Path(hb.__file__).parent
NOTICE = "happens once"


def command(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hornbeam", *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )


@pytest.mark.parametrize(
    "arguments", [["--help"], ["explain", "greenhouse"], ["beliefs", "greenhouse"], ["explain", "adder"]]
)
def test_small_jobs_load_nothing_heavy(arguments):
    loaded = {line.rpartition("|")[2].strip() for line in command(*arguments).stderr.splitlines()}
    assert "hornbeam" in loaded
    assert not loaded & {"dask", "hornbeam.cluster", "bs4"}
    assert not loaded & {"numba", "scipy", "jax", "dimod", "lark", "matplotlib", "pandas", "polars", "pyarrow"}


def test_explain_starts_without_the_other_queries():
    loaded = {line.rpartition("|")[2].strip() for line in command("explain", "greenhouse").stderr.splitlines()}
    assert "hornbeam.queries.explain" in loaded
    unused = "queries.beliefs queries.cases inference.sums.approximate learning page functions recurrent.runner"
    assert not loaded & {f"hornbeam.{name}" for name in unused.split()}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_the_process_decodes_files_without_a_warning(encoding, write):
    model = write("own.cfn", "{{own <9} {Caf\u00e9 2} []}".encode(encoding))
    printed = command("explain", model, "--json", PYTHONWARNINGS="error", PYTHONUTF8="1")
    assert list(json.loads(printed.stdout)["explanations"][0]["assignment"]) == ["Caf\u00e9"]
    assert "Warning" not in printed.stderr


def test_every_public_name_loads_on_demand_in_any_order():
    code = """
import hornbeam as hb, hornbeam.page.query, sys
assert "hornbeam.queries.fit" not in sys.modules
assert callable(hb.report) and all(hasattr(hb, name) for name in hb.__all__) and set(hb.__all__) <= set(dir(hb))
print(sorted({*hb._MODULE_OF, *hb._PACKAGES, "Network"}) == sorted([*hb.__all__, "neural", "Classifier"]))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "True"


def test_warm_reaches_every_kernel_that_python_calls_and_a_second_process_compiles_nothing():
    code = """
import hornbeam
from hornbeam._kernels import jit
hornbeam.warm()
print(*(function.__name__ for function in jit.process.twins))"""
    reached = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    sources = "".join(path.read_text() for path in SOURCE.rglob("*.py") if path.name != "jit.py")
    called = set(re.findall(r"\b(?<!def )(?:compiled|sized)\(\s*(?:\w+\.)?(\w+)", sources))
    assert len(called) > 20
    assert called <= reached
    assert NOTICE not in command("warm", "--no-portable").stderr


def test_the_build_reaches_the_main_job_with_only_the_libraries_that_it_lists():
    code = """
import math, sys, hornbeam as hb
from hornbeam._kernels import jit
from hornbeam.warming.explaining import warm_explaining
jit.plan(math.inf)
warm_explaining()
print(*sys.modules)
built = set(jit.process.twins)
for threads in (1, 2):
    hb.explain(hb.load("thicket"), work=3e8, threads=threads).log_evidence
assert set(jit.process.twins) == built, set(jit.process.twins) - built"""
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"polars", "lark", "jinja2", "rich", "click", "openpyxl", "defusedxml", "pygraphviz"}


def test_the_first_compilation_is_announced_and_cached(tmp_path, write):
    model = write("padded.uai", "MARKOV 1 2 1 1 0 2 1 3" + " " * 2 * jit.INTERPRETED_STEPS)
    arguments = "convert", model, tmp_path / "out.uai"
    first, second = (command(*arguments, HORNBEAM_CACHE_DIR=str(tmp_path)).stderr for _ in range(2))
    assert NOTICE in first
    assert NOTICE not in second
    assert "llvmlite" in second
    assert "numba" not in second


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.usefixtures("interruptible")
def test_a_terminal_shows_progress_and_ctrl_c_prints_the_best(threads):
    import pty

    reader, terminal = pty.openpty()
    arguments = [sys.executable, "-m", "hornbeam", "explain", "thicket", "--time", "300", "--threads", threads]
    with subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=terminal,
        text=True,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(terminal)
        shown = b""
        while b"gap" not in shown:
            shown += os.read(reader, 4096)
        process.send_signal(signal.SIGINT)
        assert "it was interrupted" in process.communicate()[0]
    os.close(reader)
    assert process.returncode == 0
