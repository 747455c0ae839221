"""`hb.explore`, from Python and in real Jupyter."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest
from browsing import PATIENCE, cards_on, settle, state

import hornbeam as hb
from hornbeam.page.labels import percent

pytest.importorskip("anywidget")

GREENHOUSE = hb.load("greenhouse")
# Jupyter drops a cell that is run before the page, and not just the server, has heard from the kernel.
IS_READY = """() => {
  const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
  return context?.isReady && context.kernelDisplayStatus === "idle";
}"""
CELLS = [
    "import hornbeam as hb\nexplorer = hb.explore(hb.load('greenhouse'), target='Pump', time_limit=1000)\nexplorer",
    "print('clicked:', dict(explorer.findings))\nexplorer.findings = ['Alarm=ringing', 'Weather!=cool']",
]


def test_python_reads_sets_and_observes():
    with closing(hb.explore(GREENHOUSE, ["leaves=Wilting"], target="Pump=blocked")) as explorer:
        assert (explorer.findings, explorer.do, explorer.target) == ({"Leaves": "wilting"}, {}, ("Pump", "blocked"))
        heard = []
        explorer.observe(lambda change: heard.append(change.new), "findings")
        explorer.findings |= {"Weather": ["mild", "hot"]}
        explorer.do = ["Soil=dry"]
        with pytest.raises(hb.InputError, match="no state 'blue'"):
            explorer.findings = {"Leaves": "blue"}
        assert heard == [explorer.findings] == [{"Leaves": "wilting", "Weather": ["mild", "hot"]}]
        assert explorer.do == {"Soil": "dry"}
        with pytest.raises(TypeError):
            explorer.findings["Air"] = "fresh"


@pytest.fixture
def notebook_address(tmp_path):
    pytest.importorskip("notebook")
    import nbformat

    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = list(map(nbformat.v4.new_code_cell, CELLS))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "n.ipynb")
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | dict.fromkeys(folders, str(tmp_path / "own")) | {"JUPYTER_TOKEN": secrets.token_hex()}
    command = [sys.executable, "-m", "notebook", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly", "--LanguageServerManager.autodetect=False"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--JupyterNotebookApp.expose_app_in_browser=True"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            record = tmp_path / "own" / f"jpserver-{server.pid}.json"
            deadline = time.monotonic() + PATIENCE
            while not (record.exists() and record.read_text().endswith("}")):
                assert server.poll() is None
                assert time.monotonic() < deadline, "Jupyter did not start"
                time.sleep(0.1)
            found = json.loads(record.read_text())
            yield f"http://127.0.0.1:{found['port']}/notebooks/n.ipynb?token={found['token']}"
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(60)
            server.kill()


def test_clicks_and_python_meet_in_real_jupyter(browser, notebook_address):
    def check(findings):
        settle(page)
        beliefs = hb.beliefs(GREENHOUSE, findings).beliefs
        shown = {name: [row["text"] for row in drawn["rows"]] for name, drawn in cards_on(page).items()}
        assert shown == {name: list(map(percent, belief.values())) for name, belief in beliefs.items()}

    def run_cell(place):
        page.wait_for_function(IS_READY)
        page.locator(".jp-CodeCell .cm-content").nth(place).click()
        page.locator(f".jp-CodeCell.jp-mod-active[data-windowed-list-index='{place}']").wait_for()
        page.keyboard.press("Control+Enter")

    with closing(browser.new_page(viewport={"width": 1300, "height": 1100})) as page:
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(notebook_address)
        run_cell(0)
        check({})
        state(page, GREENHOUSE, "Leaves", "wilting").click()
        check({"Leaves": "wilting"})
        page.get_by_placeholder("Find a variable").press_sequentially("dd")  # Jupyter's keys for deleting a cell
        run_cell(1)
        page.get_by_text("clicked: {'Leaves': 'wilting'}").wait_for()
        page.locator(".finding", has_text="ringing").wait_for()
        check(["Alarm=ringing", "Weather!=cool"])
