"""A real browser, and an explorer for it to talk to on loopback."""

import asyncio
import os
import queue
import shutil
import threading
from contextlib import contextmanager, suppress
from itertools import combinations, starmap

import hornbeam as hb
from hornbeam.page.live.exhibit import exhibit_of
from hornbeam.page.live.server import serving

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
PATIENCE = 300  # seconds for any one step, in which kernels may have to compile
LAPTOP = {"width": 1440, "height": 900}
PHONE = {"width": 390, "height": 844}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET.split(), chromium_sandbox=not is_root)
        yield browser
        browser.close()


@contextmanager
def served(network, findings=None, **keywords):
    """The address of an explorer that runs on another thread."""
    exhibit, started = exhibit_of(network, findings, **keywords), queue.Queue()

    def announce(address):
        started.put((address, asyncio.get_running_loop(), asyncio.current_task()))

    def run():
        with suppress(asyncio.CancelledError):
            asyncio.run(serving(exhibit, 0, announce))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    address, loop, task = started.get(timeout=60)
    try:
        yield address
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()


def settle(page):
    page.locator(".explorer[aria-busy=false]").wait_for(state="attached")


def until(page, holds):
    for _ in range(10 * PATIENCE):
        if holds():
            return
        page.wait_for_timeout(100)
    raise TimeoutError("the page never changed")


_READ_CARDS = """cards => cards.map(card => ({
  name: card.querySelector("title").textContent,
  kinds: [...card.classList],
  box: card.querySelector(".body").getBoundingClientRect().toJSON(),
  rows: [...card.querySelectorAll(".state")].map(row => {
    const [track, bar, prior, doubt] = [".track", ".bar", ".prior", ".doubt"]
      .map(part => row.querySelector(part)?.width.baseVal.value);
    return {
      label: row.querySelector(".label").textContent, text: row.querySelector(".belief")?.textContent,
      tip: row.querySelector("title").textContent, explained: row.classList.contains("explained"),
      bar: bar / track, prior: prior / track, doubt: doubt / track,
    };
  }),
  texts: [...card.querySelectorAll(".name, .label, .belief")].map(text => text.getBoundingClientRect().toJSON()),
}))"""


def cards_on(page):
    """What the browser has drawn, by the card's title."""
    return {card["name"]: card for card in page.locator(".card").evaluate_all(_READ_CARDS)}


def card(page, network, name):
    return page.locator(f'.card[data-variable="{network.names.index(name)}"]')


def state(page, network, name, label):
    return card(page, network, name).locator(f'.state[data-state="{network.states(name).index(label)}"]')


def overlap(a, b):
    sides = [("left", "right"), ("top", "bottom")]
    return all(min(a[end], b[end]) - max(a[start], b[start]) > 1 for start, end in sides)


def check_tidy(cards):
    """No card lies on another, and each holds its texts apart."""
    assert not any(overlap(a["box"], b["box"]) for a, b in combinations(cards.values(), 2))
    for name, drawn in cards.items():
        assert not any(starmap(overlap, combinations(drawn["texts"], 2))), name
        assert max(text["right"] for text in drawn["texts"]) <= drawn["box"]["right"], name


ODD = ["<b>", '"', "</title></svg><script>document.title='run'</script>", "{{ 7 * 7 }} &amp;", "雨が降る", "W" * 300]


def odd_network():
    nodes = [hb.Node(ODD[0], ODD[:4], [0.4, 0.3, 0.2, 0.1])]
    nodes += [hb.Node(name, [name, "no"], [[0.6, 0.4], [0.3, 0.7]] * 2, [ODD[0]]) for name in ODD[1:]]
    return hb.Network(nodes, ODD[2])


def chain(length):
    links = (hb.Node(f"X{n}", ["a", "b"], [[0.9, 0.1], [0.2, 0.8]], [f"X{n - 1}"]) for n in range(1, length))
    return hb.Network([hb.Node("X0", ["a", "b"], [0.5, 0.5]), *links])


def umbrella():
    return hb.Network(
        [
            hb.Node("Weather", ["dry", "wet"], [0.7, 0.3]),
            hb.Node("Forecast", ["fine", "rain"], [[0.85, 0.15], [0.25, 0.75]], ["Weather"]),
            hb.Decision("Umbrella", ["take", "leave"], ["Forecast"]),
            hb.Utility("Comfort", [[20, 100], [70, 0]], ["Weather", "Umbrella"]),
        ]
    )
