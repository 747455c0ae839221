from contextlib import ExitStack

import pytest
from browsing import CHROMIUM, LAPTOP, PATIENCE, chromium, served, settle


@pytest.fixture(scope="module")
def browser():
    """Playwright holds this thread's event loop, so it must be gone before other tests run."""
    pytest.importorskip("playwright")
    if not CHROMIUM:
        pytest.skip("no chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def shared_tab(browser):
    """Starting a tab costs more than most tests."""
    page = browser.new_page()
    page.set_default_timeout(1000 * PATIENCE)
    return page


@pytest.fixture
def tab(shared_tab):
    """Script errors fail the test, and so does a request to anywhere but this computer."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "request": lambda sent: sent.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or problems.append(sent),
    }
    for event, listener in listeners.items():
        shared_tab.on(event, listener)
    shared_tab.set_viewport_size(LAPTOP)
    shared_tab.emulate_media(color_scheme="light")
    yield shared_tab
    shared_tab.goto("about:blank")
    for event, listener in listeners.items():
        shared_tab.remove_listener(event, listener)
    assert not problems


@pytest.fixture
def explore(tab):
    """Serves a network, and gives the page."""
    with ExitStack() as stack:

        def open_page(network, findings=None, *, wait=True, **keywords):
            tab.goto(stack.enter_context(served(network, findings, threads=1, **keywords)))
            if wait:
                settle(tab)
            return tab

        yield open_page
