"""Evidence and interventions in the HTML report."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.network.tables import FixedTable
from tests.report.browser import (
    PHONE,
    get_node_selector,
    read_probabilities,
    require_chromium,
    select_state,
)
from tests.support import SAMPLES, generate_random_network, simulate_chain


@pytest.fixture(scope="module")
def line():
    return bn.fit(simulate_chain("ABCD", 400), tiers=[*"ABCD"])


def parse_percentages(text):
    return [float(percentage) / 100 for percentage in re.findall(r"([\d.]+)%", text)]


@pytest.mark.parametrize("kind", ["dense", "bins", "classifier"])
def test_page_probabilities_match_query(visit, kind):
    rng = np.random.default_rng(0)
    network = {
        "dense": lambda: generate_random_network(rng, 30, 0.08),
        "bins": lambda: bn.fit(SAMPLES / "export.csv"),
        "classifier": lambda: bn.fit(SAMPLES / "asia.csv", target="lung"),
    }[kind]()
    fixed = {
        name: replace(node, table=FixedTable(node.cpt)) for name, node in network.nodes.items()
    }
    page, given, do = visit(network), {}, {}
    row = bn.sample(network, 1).iloc[0]
    for name in rng.choice(list(network.nodes), 4, replace=False).tolist():
        can_set = page.locator(f"#about-n{list(network.nodes).index(name)} [data-set]").count()
        assignment, button = (do, "Set") if can_set and not do else (given, "Observe")
        select_state(page, network, name, row[name], button)
        assignment[name] = row[name]
        for target, actual in read_probabilities(page, network).items():
            if target not in {*given, *do}:
                expected = bn.query(replace(network, nodes=fixed), target, given, do).probabilities
                assert actual == pytest.approx(expected, abs=1e-6)
    assert bool(do) == (kind != "classifier")


@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_selecting_node_sets_no_evidence_and_observing_causes_no_layout_shift(visit, line, device):
    page = visit(line, **PHONE if device == "phone" else {})
    if device == "phone":
        require_chromium(page.context.browser)
    press = page.tap if device == "phone" else page.click
    page.click("#whole")
    before = read_probabilities(page, line)
    for selector in ("#n1", "#n1 text >> nth=1", "#n1 text >> nth=-1"):
        press(selector)
        assert page.inner_text(".shown h2") == "B"
    assert read_probabilities(page, line) == before
    button = ".shown .chances button >> nth=0"
    boxes = [page.locator(selector).bounding_box() for selector in ("#n1 text >> nth=0", button)]
    press(button)
    assert read_probabilities(page, line)["B"] == pytest.approx([1, 0])
    for selector, box in zip(("#n1 text >> nth=0", button), boxes, strict=True):
        assert page.locator(selector).bounding_box() == pytest.approx(box, abs=1.5)


def test_largest_changes_have_intervals_and_matching_row_count(visit, line):
    page = visit(line)
    select_state(page, line, "A", "y")
    page.wait_for_selector("body[aria-busy=false]")
    rows = page.locator("#changes .moves tr").all_inner_texts()[1:]
    assert [row.split()[0] for row in rows] == ["B", "C", "D"]
    before, after = (bn.query(line, "B", given) for given in ({}, {"A": "y"}))
    expected = [
        value
        for result in (before, after)
        for value in (result.probabilities[1], *result.intervals[1])
    ]
    assert parse_percentages(rows[0]) == pytest.approx(expected, abs=0.012)
    assert parse_percentages(page.inner_text("#status")) == pytest.approx(expected[::3], abs=0.001)
    assert "about 200 of the 400 rows" in page.inner_text("#changes")
    select_state(page, line, "B", "n")
    select_state(page, line, "C", "y")
    assert "That is few" in page.inner_text("#changes")


def test_interval_width_reflects_sample_size_under_strong_learned_prior(visit):
    causes = np.random.default_rng(0).integers(4, size=(5, 1000))
    rows = pd.DataFrame(dict(zip("abcd", causes, strict=False), y=causes[4] == 0))
    network = bn.fit(rows, structure=[(cause, "y") for cause in "abcd"])
    page = visit(network)
    page.press("#n4", "Enter")
    page.wait_for_selector("body[aria-busy=false]")
    lower, upper = parse_percentages(page.inner_text(".shown .chances small"))
    assert upper - lower == pytest.approx(2 * 1.96 * (0.25 * 0.75 / 1000) ** 0.5, rel=0.25)


def test_scenario_supports_comparison_undo_and_url_sharing(visit, line):
    page = visit(line)
    select_state(page, line, "A", "y")
    first = read_probabilities(page, line)
    page.get_by_role("button", name="Compare this").click()
    select_state(page, line, "A", "n")
    select_state(page, line, "C", "y", "Set")
    second, url = read_probabilities(page, line), page.url
    comparison = page.locator("#changes .moves").last.locator("tr", has_text="D is y")
    probabilities = parse_percentages(
        comparison.evaluate("row => [...row.cells].map(cell => cell.firstChild.textContent).join()")
    )
    assert probabilities == pytest.approx([first["D"][1], second["D"][1]], abs=0.001)
    page.get_by_role("button", name="Take back Observed: A is n").click()
    assert page.locator("#scenario .chip").all_inner_texts() == ["Set: C is y×"]
    page.evaluate("history.back()")
    page.wait_for_selector("#scenario .observed")
    assert read_probabilities(page, line) == second
    page.reload()
    copied = page.context.new_page()
    copied.goto(url)
    for opened in (page, copied):
        assert read_probabilities(opened, line) == second
        assert "A is “Observed: A is y”." in opened.inner_text("#changes")
    copied.evaluate("location.hash = 'if=o99.0_s0.7_x'")
    copied.wait_for_selector("#scenario:empty", state="attached")


def test_intervention_has_distinct_style_and_notes_lack_of_descendants(visit, line):
    page = visit(line)
    select_state(page, line, "A", "y")
    select_state(page, line, "D", "y", "Set")
    style_script = (
        "shape => [getComputedStyle(shape).fill, getComputedStyle(shape).strokeDasharray]"
    )
    observed_style, intervened_style = (
        page.locator(get_node_selector(line, name) + " > :first-child").evaluate(style_script)
        for name in "AD"
    )
    assert all(
        observed_value != intervened_value
        for observed_value, intervened_value in zip(observed_style, intervened_style, strict=True)
    )
    assert page.locator(".edge.cut").count() == 1
    assert "No path of arrows leads from D to anything else" in page.inner_text("#changes")
    assert "an assumption of the graph" in page.inner_text("#changes")
    page.click("#key summary")
    assert page.locator("#key .chip:visible").all_inner_texts() == ["Observed", "Set"]


def test_impossible_scenario_is_rejected(visit):
    network = bn.load(SAMPLES / "asia.bif")
    page = visit(network)
    select_state(page, network, "lung", "yes")
    assert "100.0%" in page.locator(get_node_selector(network, "either")).text_content()
    select_state(page, network, "either", "no")
    assert "impossible" in page.inner_text("#status")
    assert read_probabilities(page, network)["either"] == [1, 0]
    page.get_by_role("button", name="Clear").click()
    assert read_probabilities(page, network)["lung"] == pytest.approx([0.055, 0.945])


def test_inference_is_disabled_above_cell_limit(visit, deliveries, monkeypatch):
    monkeypatch.setattr("bnlearn_cli.limits.MAX_REPORT_CELLS", 10)
    page = visit(deliveries)
    page.press("#n0", "Enter")
    assert "too large to compute with" in page.inner_text("#panel")
    assert not page.locator(".chances button").count()
    assert read_probabilities(page, deliveries)["Late"] == pytest.approx(
        bn.query(deliveries, "Late").probabilities
    )
