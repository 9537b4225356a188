"""ATT, ATO, subgroup effects, slopes, mediation and instrumental variables."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bnlearn_cli as bn
from bnlearn_cli.errors import format_number
from tests.api.test_effect import build_causal_graph
from tests.studies import (
    STUDIES,
    estimate_study_coverage,
    simulate_heterogeneous_effect,
    simulate_instrument,
    simulate_mediation,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("name", STUDIES)
def test_each_estimand_has_nominal_coverage(name):
    assert estimate_study_coverage(name, 200, 500) == pytest.approx(0.95, abs=0.04)


def test_ate_att_and_ato_match_weighted_true_effects(rng):
    data = simulate_heterogeneous_effect(rng, 30_000)
    results = {
        among: bn.effect(None, "x", "y", data, adjust="a,b", among=among)
        for among in ("all", "treated", "overlap")
    }
    weights = {
        "all": np.ones(len(data)),
        "treated": data.x,
        "overlap": data.chance * (1 - data.chance),
    }
    for among, effect in results.items():
        assert effect.among == among
        truth = np.average(data.gain, weights=weights[among])
        assert effect.effects[0].difference == pytest.approx(truth, abs=0.06)
    assert results["treated"].summary.startswith("Among the treated, setting x to 1 rather than 0")


def test_poor_overlap_adds_overlap_restricted_estimate(rng):
    z = rng.normal(size=6000)
    x = rng.random(6000) < 0.5 * expit(4 * z - 5)
    data = pd.DataFrame({"z": z, "x": x, "y": z + x * z + rng.normal(size=6000)})
    restricted = bn.effect(None, "x", "y", data, adjust="z").better_founded
    assert restricted.among == "treated"
    assert restricted.effects[0].difference == pytest.approx(z[x].mean(), abs=0.2)
    assert (
        bn.effect(
            None, "x", "y", simulate_heterogeneous_effect(rng, 2000), adjust="b"
        ).better_founded
        is None
    )


def test_heterogeneity_test_has_power_and_controls_type_i_error(rng):
    def compute_p_value(by):
        data = simulate_heterogeneous_effect(rng, 600).assign(coin=rng.choice([*"abc"], 600))
        return bn.effect(None, "x", "y", data, adjust="a,b", by=by).groups_p_value

    assert compute_p_value("b") < 0.01
    assert np.mean([compute_p_value("coin") < 0.05 for _ in range(40)]) <= 0.15


def test_iv_estimate_matches_2sls_and_reports_weak_instrument(rng):
    data = simulate_instrument(rng, 2000)
    result = bn.effect(None, "x", "y", data, instrument="z")
    assert result.slope == pytest.approx(data.z.cov(data.y) / data.z.cov(data.x), abs=0.005)
    assert not any("weak" in note for note in result.notes)
    permuted = data.assign(z=rng.permutation(data.z))
    assert any("weak" in note for note in bn.effect(None, "x", "y", permuted, instrument="z").notes)


def test_instruments_are_found_and_validated_from_graph(rng):
    data = simulate_instrument(rng, 1000)
    graph = build_causal_graph("zx", "ux", "uy", "xy", "az", "ay")
    assert bn.effect(graph, "x", "y", data).instruments == ["z"]
    result = bn.effect(graph, "x", "y", data, instrument="z")
    assert (result.identified, result.adjusted_for) == (True, ["a"])
    assert not bn.effect(
        build_causal_graph("zx", "ux", "uy", "xy", "zy"), "x", "y", data, instrument="z"
    ).identified


def test_mediation_effects_sum_to_total_and_adjust_for_mediator_confounders(rng):
    result = bn.effect(
        build_causal_graph("xm", "my", "xy", "am", "ay"),
        "x",
        "y",
        simulate_mediation(rng, 3000),
        through="m",
    )
    assert result.adjusted_for == ["a"]
    total = result.direct.difference + result.indirect.difference
    assert total == pytest.approx(result.effects[0].difference)


def test_post_treatment_variable_without_edge_is_not_adjusted_for(rng):
    x = rng.integers(2, size=400)
    m = 0.05 * x + rng.normal(size=400)
    data = pd.DataFrame({"x": x, "m": m, "y": 2 * m + rng.normal(size=400)}).round(3)
    result = bn.effect(bn.fit(data, tiers=["x", "m", "y"]), "x", "y", data)
    assert result.adjusted_for == result.efficient_set == []
    assert bn.effect(bn.fit(data, tiers=["m", "x", "y"]), "x", "y", data).adjusted_for == ["m"]


def test_duplicate_of_treatment_is_not_adjusted_for(rng):
    data = simulate_heterogeneous_effect(rng, 2000)[["a", "b", "x", "y"]]
    data["code"] = np.where(data.x, "A", "B")
    expected = bn.effect(None, "x", "y", data, adjust="a,b").effects[0].difference
    network = bn.fit(data, tiers=["a,b", "code,x", "y"])
    for result in (
        bn.effect(None, "x", "y", data, adjust="a,b,code"),
        bn.effect(network, "x", "y", data),
    ):
        assert result.adjusted_for == ["a", "b"]
        assert result.effects[0].difference == pytest.approx(expected)


def test_rows_with_missing_confounders_are_retained(rng):
    data = simulate_heterogeneous_effect(rng, 1500)
    data[["a", "b"]] = data[["a", "b"]].mask(rng.random((1500, 2)) < 0.3)
    result = bn.effect(None, "x", "y", data, adjust="a,b")
    assert result.rows == 1500
    assert result.effects[0].difference == pytest.approx(data.gain.mean(), abs=0.25)


def test_effect_command_writes_json_and_charts(run, rng):
    simulate_mediation(rng, 400).assign(dose=rng.integers(15, size=400)).to_csv(
        "rows.csv", index=False
    )
    command = "effect --data rows.csv --y y --adjust a"
    slope = json.loads(run(f"{command} --x dose --json -o curve.svg").stdout)
    assert slope["slope_interval"][0] < slope["slope"] < slope["slope_interval"][1]
    assert len(slope["curve"]) == 5
    groups = json.loads(run(f"{command} --x x --by a --json -o groups.svg").stdout)["groups"]
    assert [sorted(group) for group in groups] == [["effects", "state"]] * 4
    assert run(f"{command} --x x --through m -o parts.svg").stdout.startswith(
        "Among everyone, setting"
    )
    run(f"{command} --x x --through m --by a", status=2)
    run("effect model.json --x A --y B --among treated", status=2)


@pytest.mark.parametrize(
    ("number", "text"),
    [(3975.2, "3,975"), (0.20349, "0.203"), (-12.04, "-12"), (0, "0"), (2e-9, "2e-09")],
)
def test_format_number_rounds_and_groups_digits(number, text):
    assert format_number(number) == text
