import math
import os
import signal
from pathlib import Path

import pytest

# Out-of-range indices raise instead of corrupting memory. Checked kernels have a cache folder of their own.
os.environ["NUMBA_BOUNDSCHECK"] = "1"

from click.testing import CliRunner

from hornbeam._kernels import jit
from hornbeam.cli import main
from hornbeam.runtime.run import Run

jit.plan(math.inf)


@pytest.fixture
def interpreted(monkeypatch):
    """Small jobs run as they do in a fresh process: without Numba."""
    monkeypatch.setattr(jit.process, "planned_steps", -math.inf)


@pytest.fixture(params=["compiled", "interpreted"])
def both_modes(request):
    if request.param == "interpreted":
        request.getfixturevalue("interpreted")


@pytest.fixture
def pace(monkeypatch):
    """Calling it makes the clock follow the counted work, at so much a second, whatever this machine's speed."""
    return lambda rate: monkeypatch.setattr(Run, "elapsed", property(lambda run: run.spent / rate))


@pytest.fixture
def data():
    """The folder of public models and acceptance cases, which is not part of the project."""
    folder = Path(os.environ.get("HORNBEAM_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("no folder of public data")
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in an empty folder. Anything but a clean exit raises.

    It does not say when it compiles, since that depends on the cache and on the tests before.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(type(jit.process), "on_compile", property(lambda _: None, lambda *_: None))
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def interruptible():
    """A background job ignores Ctrl-C, and a child process would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write_file
