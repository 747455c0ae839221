"""The explorer in a real browser, whose numbers are compared with Python's."""

import json
import math
import threading

import pytest
from browsing import (
    ODD,
    PATIENCE,
    PHONE,
    card,
    cards_on,
    chain,
    check_tidy,
    odd_network,
    served,
    settle,
    state,
    umbrella,
    until,
)
from bs4 import BeautifulSoup

import hornbeam as hb
from hornbeam.page import inquiry
from hornbeam.page.labels import percent

GREENHOUSE = hb.load("greenhouse")
WILTING = {"Leaves": "wilting"}


def click(target, **keywords):
    target.click(**keywords)
    settle(target.page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def check_answers(page, network, findings, do=None):
    """Every bar, prior and mark."""
    asked = hb.intervene(network, do)
    now, before = hb.beliefs(asked, findings).beliefs, hb.beliefs(network).beliefs
    best, cards = hb.explain(asked, findings, top=5).assignment, cards_on(page)
    assert cards
    for name, drawn in cards.items():
        for row in drawn["rows"]:
            belief = now[name][row["label"]]
            assert row["text"] == percent(belief)
            assert float(row["tip"].split(": ")[1].split()[0]) == pytest.approx(belief, rel=1e-5, abs=1e-12)
            assert row["bar"] == pytest.approx(belief, abs=1e-3)
            prior = before[name][row["label"]] if findings or do else math.nan
            assert row["prior"] == pytest.approx(prior, abs=1e-3, nan_ok=True)
            assert row["explained"] == (best[name] == row["label"])


def test_a_click_observes_and_another_takes_it_back(explore):
    page = explore(GREENHOUSE)
    check_answers(page, GREENHOUSE, {})
    click(state(page, GREENHOUSE, "Leaves", "wilting"))
    check_answers(page, GREENHOUSE, WILTING)
    assert texts(page, ".shift")[0].startswith("Soil is dry: ")
    click(state(page, GREENHOUSE, "Leaves", "spotted"))
    check_answers(page, GREENHOUSE, {"Leaves": "spotted"})
    click(state(page, GREENHOUSE, "Leaves", "spotted"))
    check_answers(page, GREENHOUSE, {})


def test_not_this_likelihoods_do_and_the_table(explore):
    page = explore(GREENHOUSE)
    click(state(page, GREENHOUSE, "Weather", "cool"), modifiers=["Shift"])
    click(card(page, GREENHOUSE, "Soil").locator(".heading"))
    click(button(page, "Set").first)
    check_answers(page, GREENHOUSE, ["Weather!=cool"], {"Soil": "dry"})
    assert page.locator(".arc.cut").count() == 2
    page.locator(".numbers summary").click()
    shown = list(map(float, texts(page, ".numbers td.number")))
    assert shown == pytest.approx(GREENHOUSE.table("Soil").ravel().tolist())

    click(card(page, GREENHOUSE, "Leaves").locator(".heading"))
    page.locator(".likelihoods summary").click()
    for label, value in [("healthy", "0.1"), ("wilting", "0.8"), ("spotted", "0")]:
        page.locator(".likelihoods").get_by_label(label).fill(value)
    click(button(page, "Apply"))
    check_answers(page, GREENHOUSE, ["Weather!=cool", "Leaves~healthy:0.1,wilting:0.8"], {"Soil": "dry"})
    chips = ["Soil set to dry", "Weather ≠ cool", "Leaves ~ healthy: 0.1, wilting: 0.8"]
    assert [text[:-1] for text in texts(page, ".finding")] == chips


def test_setting_an_end_of_an_unoriented_arc_brings_a_caution(explore, write):
    network = hb.learn(write("cases.csv", "Smoke,Cough\n" + "yes,yes\nno,no\n" * 40 + "yes,no\nno,yes\n")).network
    page = explore(network, {"Cough": "yes"})
    assert not texts(page, ".caution")
    state(page, network, "Cough", "no").click(modifiers=["Alt"])
    settle(page)
    assert "which the data could not tell" in texts(page, ".conclusion .caution")[0]
    click(button(page, "Undo"))
    assert not texts(page, ".caution")


def test_a_measured_number_falls_in_its_interval(explore):
    heat = hb.Node("Heat", ["<20", "20 to 30", ">30"], [0.2, 0.5, 0.3])
    network = hb.Network([heat, hb.Node("Fan", ["on", "off"], [[0.1, 0.9], [0.6, 0.4], [0.9, 0.1]], ["Heat"])])
    page = explore(network)
    click(card(page, network, "Heat").locator(".heading"))
    page.get_by_label("Measured value").fill("24.5")
    press(page, "Enter")
    check_answers(page, network, {"Heat": 24.5})
    assert texts(page, ".finding")[0].startswith("Heat = 24.5, in 20 to 30")
    page.get_by_label("Measured value").fill("warm")
    press(page, "Enter")
    assert "has no state 'warm'" in texts(page, ".notice")[0]
    check_answers(page, network, {"Heat": 24.5})


def test_impossible_findings_point_at_their_conflict(explore):
    page = explore(GREENHOUSE, {"Weather": "cool", "Alarm": "silent"})
    click(state(page, GREENHOUSE, "Air", "baking"))
    cards = cards_on(page)
    assert {name for name in cards if "conflict" in cards[name]["kinds"]} == {"Weather", "Air"}
    assert not page.locator(".belief, .explained.state, .panel").count()
    click(page.locator(".impossible li", has_text="Weather").get_by_text("Take back"))
    check_answers(page, GREENHOUSE, {"Air": "baking", "Alarm": "silent"})


def test_a_target_brings_reasons_suggestions_and_the_tornado(explore):
    findings, target = {**WILTING, "Alarm": "silent"}, "Pump=blocked"
    page = explore(GREENHOUSE, findings)
    click(card(page, GREENHOUSE, "Pump").locator(".heading"))
    click(button(page, "Make it the target"))
    assert texts(page, ".lead") == ["Pump is most likely working."]
    click(page.locator(".choices button", has_text="blocked"))
    why = hb.why(GREENHOUSE, findings, target=target)
    after, before = percent(why.target.posterior), percent(why.target.prior)
    assert texts(page, ".lead") == [f"The chance that Pump is blocked is {after}, up from {before} beforehand."]
    assert texts(page, ".why td:not(:has(.meter))") == [
        text
        for one in why.findings
        for text in (one.finding.replace("=", " = "), "for" if one.weight > 0 else "against", percent(one.without))
    ]
    told = hb.suggest(GREENHOUSE, findings, target="Pump")
    assert texts(page, ".suggest td:not(:has(.meter))") == [
        text for one in told.suggestions for text in (one.variable, percent(one.mutual_information / told.entropy))
    ]
    swings = hb.sensitivity(GREENHOUSE, findings, target=target, top=6).parameters
    assert texts(page, ".swing") == [f"{percent(swing.low)} to {percent(swing.high)}" for swing in swings]


def test_runners_up_are_marked_in_turn(explore):
    page, best = explore(GREENHOUSE, WILTING), hb.explain(GREENHOUSE, WILTING, top=5)
    assert texts(page, ".ranking td.number") == list(map(percent, best.probabilities))
    for rank in (2, 4):
        click(button(page, f"#{rank + 1}"))
        marked = {name: row["label"] for name, one in cards_on(page).items() for row in one["rows"] if row["explained"]}
        assert marked == dict(best.explanations[rank].assignment)


def test_a_diagram_shows_the_best_decision(explore):
    network = umbrella()
    page = explore(network)
    assert texts(page, ".rules li") == ["leave if Forecast = fine", "take if Forecast = rain"]
    click(state(page, network, "Forecast", "rain"))
    decided = hb.decide(network, {"Forecast": "rain"})
    assert texts(page, ".lead")[0] == "The best choice for Umbrella is take."
    assert list(map(float, texts(page, ".options td.number"))) == pytest.approx([*decided.options.values()], rel=1e-5)
    click(state(page, network, "Umbrella", "leave"))
    assert float(texts(page, ".utility-value")[0]) == pytest.approx(decided.options["leave"], rel=1e-5)
    click(page.locator(".utility"))
    assert texts(page, ".numbers td.number") == ["20", "100", "70", "0"]


def test_cases_are_stepped_through_with_the_target_hidden(explore, write):
    rows = "Site;leaves;Alarm;Pump\nNorth;Wilting;;blocked\nSouth;healthy;silent;working\nEast;purple;silent;\n"
    page = explore(GREENHOUSE, target="Pump", cases=write("beds.csv", rows))
    click(button(page, "Next case"))
    check_answers(page, GREENHOUSE, WILTING)
    assert texts(page, ".cases .note") == ["Site: North", "The sheet has Pump = blocked, which is not used"]
    click(button(page, "Next case"))
    check_answers(page, GREENHOUSE, {"Leaves": "healthy", "Alarm": "silent"})
    page.locator(".cases input").fill("3")
    press(page, "Enter")
    assert "line 4" in texts(page, ".cases .caution")[0]
    click(button(page, "Undo"))
    assert page.locator(".cases input").input_value() == "2"


def test_undo_the_address_and_saving(explore):
    page = explore(GREENHOUSE, ["Weather!=cool"], target="Pump")
    findings = ["Weather!=cool", "Leaves=wilting"]
    click(state(page, GREENHOUSE, "Leaves", "wilting"))
    click(button(page, "Clear all 2"))
    click(button(page, "Undo"))
    click(button(page, "Undo"))
    check_answers(page, GREENHOUSE, findings[:1])
    click(button(page, "Redo"))
    page.reload()
    settle(page)
    check_answers(page, GREENHOUSE, findings)
    with page.expect_download() as saved:
        click(button(page, "Save findings"))
    check_answers(page, GREENHOUSE, hb.load_evidence(saved.value.path(), GREENHOUSE))
    with page.expect_download() as saved:
        click(button(page, "Save report"))
    frozen = BeautifulSoup(saved.value.path().read_text("utf-8"), "html.parser")
    assert [belief.text for belief in frozen.select(".belief")] == texts(page, ".belief")
    assert [frozen.select_one(".lead").text] == texts(page, ".lead")
    assert not frozen.select("script, button")


def test_the_keyboard_alone_will_do(explore):
    page = explore(GREENHOUSE)
    press(page, "/", "l", "e", "a", "Enter", "ArrowDown", "ArrowDown", "Enter")
    check_answers(page, GREENHOUSE, WILTING)
    press(page, "/", "w", "e", "Enter", "ArrowDown", "n", "ArrowRight", "ArrowDown", "ArrowDown", "d")
    check_answers(page, GREENHOUSE, ["Leaves=wilting", "Weather!=cool"], {"Vent": "stuck"})
    press(page, "Control+z", "t")
    assert texts(page, ".lead")[0].startswith("The chance that Vent is stuck")
    press(page, "i", "Tab", "Tab", "Enter")
    assert not page.locator(".card.target").count()


def test_own_positions_and_titles_with_panning_zooming_and_the_dark(explore):
    network = chain(3)
    for name, position in zip(network.names, [(300, 200), (160, 100), (20, 200)], strict=True):
        network = network.annotate(name, position=position, title=f"Valve {name}", state_titles=["Open", "Shut"])
    page = explore(network)
    first, second, third = (drawn["box"] for drawn in cards_on(page).values())
    assert first["x"] > second["x"] > third["x"]
    assert first["y"] == third["y"] > second["y"]
    assert texts(page, ".name, .label")[:3] == ["Valve X0", "Open", "Shut"]

    def box():
        return cards_on(page)["X0: Valve X0"]["box"]

    page.mouse.move(first["x"] + 20, first["y"] + 45)
    page.mouse.down()
    page.mouse.move(first["x"] - 40, first["y"] + 45)
    page.mouse.up()
    assert box()["x"] == pytest.approx(first["x"] - 60, abs=1)
    page.mouse.wheel(0, -300)
    until(page, lambda: box()["width"] > first["width"] + 1)
    assert box()["width"] > 1.2 * first["width"]
    click(button(page, "Fit"))
    assert box() == pytest.approx(first, abs=1)
    assert not page.locator(".finding").count()  # a drag is no click
    page.emulate_media(color_scheme="dark")
    page.locator(".explorer.dark").wait_for()
    assert page.locator(".explorer").evaluate("root => getComputedStyle(root).colorScheme") == "dark"


def test_ten_thousand_variables_open_on_what_matters_and_are_searched(explore):
    network, findings = chain(10_000), {"X5000": "b", "X5015": "b"}
    page = explore(network, findings, target="X5005")
    assert {f"X{n}" for n in range(5000, 5016)} <= set(cards_on(page))
    page.get_by_role("searchbox").fill("x987")
    settle(page)
    assert texts(page, ".matches button") == ["X987", *(f"X987{n}" for n in range(10))]
    click(page.locator(".matches button", has_text="X9876"))
    click(state(page, network, "X9876", "a"))
    check_answers(page, network, {**findings, "X9876": "a"})
    click(page.locator("[data-act=refocus]"))
    assert {"X5005", "X5000", "X9876"} <= set(cards_on(page))


def test_a_wide_network_improves_live_and_a_newer_click_cancels(explore, monkeypatch):
    network = hb.load("thicket")
    searching, stopped = threading.Event(), threading.Event()

    def explain(*arguments, time_limit, **keywords):
        """The long search would not end within the test, unless it is stopped."""
        if time_limit > 100:
            searching.set()
        try:
            return hb.explain(*arguments, time_limit=time_limit, **keywords)
        finally:
            if time_limit > 100:
                stopped.set()

    monkeypatch.setattr(inquiry, "explain", explain)
    page = explore(network, {"N599": "low"}, time_limit=1000, wait=False)
    assert searching.wait(PATIENCE)
    page.get_by_text("best found so far").wait_for()
    seen = texts(page, ".gap, .energy")
    until(page, lambda: texts(page, ".gap, .energy") != seen)
    assert all(float(now) <= float(was) for now, was in zip(texts(page, ".gap, .energy"), seen, strict=True))
    cards = cards_on(page)
    check_tidy(cards)
    rough = hb.beliefs(network, {"N599": "low"}, of=list(cards), work=2e8)
    for name in set(cards) - {"N599"}:
        for row, belief in zip(cards[name]["rows"], rough.beliefs[name].values(), strict=True):
            value, _, error = row["text"].removesuffix("%").partition(" ± ")
            assert abs(float(value) / 100 - belief) <= 2 * (float(error or 0.05) / 100 + rough.errors[name])
    assert any(row["doubt"] > 0 and "±" in row["text"] for drawn in cards.values() for row in drawn["rows"])
    assert not stopped.is_set()
    state(page, network, "N599", "high").click()
    page.locator(".finding", has_text="high").wait_for()
    assert stopped.wait(PATIENCE)


def test_labels_stay_text(explore):
    network = odd_network().annotate(ODD[2], comment="<img src=x>")
    page = explore(network, {'"': '"', ODD[2]: ODD[2]}, target=ODD[0], cases={ODD[0]: [ODD[2]], "<i>": ["<u>"]})
    click(card(page, network, ODD[2]).locator(".heading"))
    click(button(page, "Next case"))
    page.get_by_role("searchbox").fill("<")
    settle(page)
    assert texts(page, ".matches button")[0] == "<b>"
    assert texts(page, ".comment") == ["<img src=x>"]
    page.reload()
    settle(page)
    assert texts(page, ".name")[:2] == ["<b>", '"']
    assert not page.locator(".explorer :is(b, u, img, script)").count()
    assert page.title() == f"{ODD[2]}: Hornbeam"
    check_tidy(cards_on(page))


@pytest.mark.parametrize("name", ["alarm", "andes", "munin"])
def test_public_networks_open_legibly_on_a_laptop_and_a_phone(explore, data, name):
    network = hb.load(data / "data" / "networks" / f"{name}.bif.xz")
    leaf = network.names[-1]
    findings, target = {leaf: hb.explain(network).assignment[leaf]}, network.parents(leaf)[0]
    page = explore(network, findings, target=target)
    for _ in range(2):
        cards, room = cards_on(page), page.locator(".canvas").bounding_box()
        check_tidy(cards)
        assert min(text["height"] for drawn in cards.values() for text in drawn["texts"]) >= 7.5
        assert room["x"] <= cards[target]["box"]["left"] < cards[target]["box"]["right"] <= room["x"] + room["width"]
        assert page.locator(".explorer").evaluate("root => root.scrollWidth <= innerWidth")
        page.set_viewport_size(PHONE)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    beliefs = hb.beliefs(network, findings, of=list(cards)).beliefs
    for drawn in cards.values():
        assert [row["text"] for row in drawn["rows"]] == [
            percent(beliefs[drawn["name"]][row["tip"].split(": ")[0]]) for row in drawn["rows"]
        ]


def test_the_page_says_when_the_server_has_gone(tab):
    with served(GREENHOUSE) as address:
        tab.goto(address + "#" + json.dumps({"findings": {"Leafs": "wilting"}}))
        settle(tab)
        assert "do not fit the model" in texts(tab, ".notice")[0]
    tab.get_by_text("The explorer has stopped").wait_for()
