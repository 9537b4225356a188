"""Content and navigation of the HTML report."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.notes import NoteKind
from tests.measurements import simulate_questionnaire
from tests.report.browser import (
    PHONE,
    get_node_selector,
    read_probabilities,
    require_chromium,
    select_state,
)
from tests.support import (
    ROOT,
    SAMPLES,
    SPECIAL_CHARACTER_NAMES,
    build_frequency_frame,
    generate_random_network,
    simulate_chain,
)


@pytest.fixture(scope="module")
def shop():
    tiers = [["Fragile"], ["Packaging"], ["Damaged"]]
    return bn.fit(SAMPLES / "export.csv", tiers=tiers, reading=bn.ReadOptions(exclude=["Region"]))


def test_names_are_escaped_and_execute_no_script(visit):
    page = visit(bn.fit(simulate_chain(SPECIAL_CHARACTER_NAMES)))
    for index, (name, states) in enumerate(SPECIAL_CHARACTER_NAMES.items()):
        page.press(f"#n{index}", "Enter")
        assert page.inner_text(".shown h2") == name
        assert name in page.locator(f"#n{index}").text_content().replace("\n", " ")
        assert set(page.locator(".shown .chances th").all_inner_texts()) == set(states)
        page.press(".shown button", "Enter")
        assert f"Observed: {name} is " in page.inner_text("#scenario")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_report_starts_with_findings_and_ends_with_methods(visit, shop):
    page = visit(shop)
    headings = page.locator(".shown h2, #overview h3").all_inner_texts()
    assert headings == [
        "Findings",
        "Causes whose direction is known",
        "Causes that the data suggest",
        "Links of unknown direction",
        "What was done to the data",
        "Methods",
    ]
    findings = page.locator(".findings li")
    assert findings.count() == page.locator(".findings li .verdict").count() > 10
    page.get_by_role("link", name="Fragile affects Packaging").first.click()
    rows = pd.read_csv(SAMPLES / "deliveries.csv")[:4000]
    for state, group in rows.groupby("Fragile"):
        assert f"is {state} ({len(group):,} rows)" in page.inner_text(".shown")
        assert f"{(group.Packaging == 'envelope').mean():.0%}" in page.inner_text(".shown")
    page.click(".shown summary")
    edge = shop.structure.find_edge("Fragile", "Packaging")
    assert f"{edge.cmi:.4g} nats" in page.inner_text(".shown")


def test_report_contains_no_cli_options_or_jargon(visit, shop):
    text_fields = ["names", "name", "encoding", "sheet", "stem", "steps", "unit"]
    note_fields = dict.fromkeys(text_fields, "x") | dict.fromkeys(
        ["rows", "row", "units", "worth"], 1
    )
    kinds = list(NoteKind)[: list(NoteKind).index(NoteKind.EM_NOT_CONVERGED)]
    unstored = NoteKind.LAGS_NOT_GIVEN, NoteKind.UNLIKELY_FUTURE, NoteKind.SEASON
    notes = [kind(**note_fields) for kind in kinds if kind not in unstored]
    with_notes = replace(shop, origin=replace(shop.origin, notes=notes))
    for network in (with_notes, bn.load(ROOT / "tests/formats/version-1.json")):
        text = visit(network).locator("#panel").text_content()
        assert not re.findall(r"--[a-z]+|bnlearn \w+|CMI|ε|I-map|collider|Markov", text)
    changes = visit(shop).inner_text("#data")
    assert "Left out Region, since the analyst chose to" in changes
    assert "(no, yes). They differ only in capitals" in changes


def test_effect_size_conditions_on_cause_and_has_minimum_support(visit):
    rng = np.random.default_rng(0)
    age = rng.uniform(0, 70, 900).round(1)
    relatives = np.append(rng.binomial(2, 0.8 - age[:-5] / 100), [6] * 5)
    age[-5:] = 69  # The five rows with the most relatives contradict the trend.
    rows = pd.DataFrame({"age": age, "relatives": relatives})
    for options in ({}, {"structure": [("relatives", "age")]}):
        finding = visit(bn.fit(rows, **options)).inner_text(".findings li")
        cause = "relatives" if options else "age"
        assert f"Where {cause} is" in finding
        assert min(map(int, re.findall(r"\((\d+) rows", finding))) >= 30
        low, high = map(float, re.findall(r"(?:averages|that is)(?: about)? (\d+\.?\d*)", finding))
        assert low > high


def test_simpsons_paradox_is_reported_within_strata(visit):
    mild = {"myy": 270, "mny": 30, "myn": 1440, "mnn": 360}
    severe = {"syy": 900, "sny": 900, "syn": 75, "snn": 225}
    rows = build_frequency_frame(["Illness", "Cured", "Drug"], mild | severe)
    arcs = [("Illness", "Drug"), ("Illness", "Cured"), ("Drug", "Cured")]
    finding = visit(bn.fit(rows, structure=arcs)).locator(".findings li", has_text="Drug affects")
    assert re.search("alike in Illness, .* points higher where Drug is y", finding.inner_text())


@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_large_graph_opens_legibly_on_dense_region(visit, device):
    network = generate_random_network(np.random.default_rng(1), 60, 0.04)
    page = visit(network, **PHONE if device == "phone" else {})
    frame = page.locator("#graph").bounding_box()
    titles = page.eval_on_selector_all(
        ".node text:first-of-type",
        "elements => elements.map(element => element.getBoundingClientRect().toJSON())",
    )
    assert min(title["height"] for title in titles) > 11
    visible_names = [
        name
        for name, title in zip(network.nodes, titles, strict=True)
        if 0 < title["x"] - frame["x"] < frame["width"]
        and 0 < title["y"] - frame["y"] < frame["height"]
    ]
    assert len(visible_names) >= (2 if device == "phone" else 8)
    page.click("#whole")
    assert page.locator("#graph svg > g").bounding_box()["width"] <= frame["width"] + 1


def test_search_lists_matches_and_excluded_columns(visit, shop):
    page = visit(shop)
    page.fill("#search", "re")
    results = page.locator("#results li:visible").all_inner_texts()
    assert results[:-1] == [name for name in shop.nodes if "re" in name.lower()]
    assert results[-1] == "Region was left out, since the analyst chose to."
    assert page.inner_text("#matches") == f"{len(results)} found"
    page.locator("#results").get_by_role("link", name="Refund").click()
    assert page.inner_text(".shown h2") == "Refund"
    page.fill("#search", "zebra")
    assert page.inner_text("#matches") == "Nothing matches"
    page.fill("#search", "late")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.firstElementChild.textContent") == "Late"


def test_enter_moves_the_focus_to_the_panel_and_escape_moves_it_back(visit):
    network = bn.fit(simulate_chain("ABC"))
    page = visit(network)
    page.focus("#whole")
    reached = set()
    for _ in range(len(network.nodes) + len(network.edges)):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        reached.add(page.evaluate("document.activeElement.id"))
        page.keyboard.press("Escape")
    assert reached == {"about-n0", "about-n1", "about-n2", "about-e0", "about-e1"}
    page.press("#n1", "Enter")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == "Observe"
    assert f"n = {network.nodes['B'].counts[0, 0]:.0f}" in page.inner_text(".shown")


def test_pan_and_zoom(visit, deliveries):
    page = visit(deliveries)
    start = page.locator("#n0").bounding_box()
    page.mouse.move(700, 300)
    page.mouse.down()
    page.mouse.move(800, 300)
    page.mouse.up()
    assert page.locator("#n0").bounding_box()["x"] == pytest.approx(start["x"] + 100, abs=1)
    page.click("#zoom-in")
    assert page.locator("#n0").bounding_box()["width"] > 1.3 * start["width"]


@pytest.mark.parametrize(("width", "height"), [(320, 568), (568, 320)])
def test_layout_fits_small_screen_and_supports_pinch_zoom(visit, deliveries, width, height):
    page = visit(deliveries, viewport={"width": width, "height": height}, has_touch=True)
    select_state(page, deliveries, "Late", "yes")
    assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [
        width,
        height,
    ]
    assert page.evaluate("panel.scrollWidth <= panel.clientWidth")
    graph, panel = (page.locator(selector).bounding_box() for selector in ("#graph", "#panel"))
    assert min(graph["height"], panel["height"], graph["width"]) > 200
    require_chromium(page.context.browser)
    before, touch = page.locator("#n0").bounding_box()["width"], page.context.new_cdp_session(page)
    for kind, offset in (("touchStart", 20), ("touchMove", 40), ("touchMove", 60)):
        points = [
            {"x": graph["x"] + 130 + side * offset, "y": graph["y"] + 80, "id": 1 + side}
            for side in (-1, 1)
        ]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"() => n0.getBoundingClientRect().width > {2.5 * before}", timeout=3000)


@pytest.mark.parametrize("mode", ["printed", "without scripts"])
def test_static_document_contains_all_sections_in_order(visit, browser, shop, mode):
    require_chromium(browser)
    page = visit(shop, java_script_enabled=mode == "printed")
    if mode == "printed":
        page.emulate_media(media="print")
    text = page.inner_text("body")
    assert page.title() == "Bayesian network of the shop"
    parts = ("#overview", "#graph svg", ".links", ".variables", "#data", "#methods")
    tops = [page.locator(part).bounding_box()["y"] for part in parts]
    assert tops == sorted(tops)
    assert page.locator(".links section:visible").count() == len(shop.edges)
    assert all(f"each value of {name}" in text for name in shop.nodes if shop.dag[name])
    assert all(
        fragment in page.inner_text("#methods")
        for fragment in ("of Distance", "missing values", "prior")
    )


def test_print_layout_fits_page_width_and_page_limit(visit, browser):
    require_chromium(browser)
    paper = {"viewport": {"width": 700, "height": 1000}}
    long_labels = {
        f"{name} " + "of a very long name " * 4: [f"{'wordy' * 6}{index}" for index in range(9)]
        for name in "ab"
    }
    codes = np.random.default_rng(0).integers(9, size=500)
    page = visit(
        bn.fit(
            pd.DataFrame({name: np.array(states)[codes] for name, states in long_labels.items()})
        ),
        **paper,
    )
    page.emulate_media(media="print")
    right_edges = page.eval_on_selector_all(
        ".cpt th, .cpt td",
        "elements => elements.map(element => element.getBoundingClientRect().right)",
    )
    assert 600 < max(right_edges) <= 700
    large = visit(generate_random_network(np.random.default_rng(0), 60, 0.08), **paper)
    assert len(re.findall(rb"/Type\s*/Page\b", large.pdf())) <= 20


def test_pag_headline_graph_and_panels_agree(visit):
    network = bn.fit(simulate_chain("ABCD"), hidden_causes=True)
    pag = [replace(edge, marks=(">", ">")) for edge in network.structure.pag[1:]]
    page = visit(replace(network, structure=replace(network.structure, pag=pag)))
    assert " 2 links," in page.inner_text("#headline")
    assert page.locator("#graph .edge").count() == page.locator(".findings li").count() == 2
    assert "Links through a hidden cause" in page.inner_text("#overview")
    page.press("#n0", "Enter")
    assert "Its links\nNone" in page.inner_text(".shown")


def test_lags_factors_and_decisions_are_displayed(visit):
    page = visit(bn.fit(SAMPLES / "kiosk.csv", lags=2))
    assert "step earlier affects" in page.locator("#overview").text_content()
    assert "[t-" not in page.locator("#panel").text_content()
    page.get_by_role("link", name="earlier affects").first.click()
    assert "comes earlier in time" in page.inner_text(".shown")
    answers, _ = simulate_questionnaire(np.random.default_rng(0), 500, [4, 5])
    page = visit(bn.fit(answers, factors=True))
    assert (
        page.locator("#graph .cluster").count()
        == page.inner_text("#overview").count("shows in")
        == 2
    )
    oil = bn.load(SAMPLES / "oil.toml")
    page = visit(oil)
    assert "Result is diffuse, choose Drill = no" in page.inner_text("#overview")
    assert read_probabilities(page, oil)["Drill"] == pytest.approx([0.59, 0.41])
    select_state(page, oil, "Test", "no", "Set")
    assert read_probabilities(page, oil)["Drill"] == pytest.approx([1, 0])
    page.click("#u1")
    assert "200" in page.inner_text(".shown")
    assert page.locator(f"{get_node_selector(oil, 'Test')}.set").count()
