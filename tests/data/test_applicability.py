"""Missingness that another variable determines is a state, and is not imputed."""

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.data.variable import NOT_APPLICABLE
from bnlearn_cli.formats.registry import parse_model
from bnlearn_cli.report.writers import render_model
from tests.support import get_skeleton


def simulate_survey(nonresponse_rate=0.0, row_count=2000):
    """Only smokers (S) have a brand (B), a rating (R) and an amount (A). Income (I) affects S."""
    rng = np.random.default_rng(0)
    income = rng.random(row_count) < 0.5
    smoker = rng.random(row_count) < np.where(income, 0.2, 0.5)
    answers = pd.DataFrame(
        {
            "B": rng.choice([*"xyz"], row_count),
            "R": rng.integers(1, 6, row_count),
            "A": rng.normal(15, 3, row_count).round(1),
        }
    )
    is_missing = ~smoker[:, None] | (rng.random(answers.shape) < nonresponse_rate)
    return answers.mask(is_missing).assign(S=np.where(smoker, "yes", "no"), I=income)


@pytest.mark.parametrize("nonresponse_rate", [0, 0.2])
def test_queries_match_empirical_distribution(nonresponse_rate):
    data = simulate_survey(nonresponse_rate)
    network = parse_model(render_model(bn.fit(data), "json"), bn.load)
    assert "IS" in get_skeleton(network)
    assert bn.query(network, "S", given={"B": "x"}).probabilities[1] > 0.98
    expected = [*data.B.value_counts(normalize=True).sort_index(), 0]
    assert bn.query(network, "B", given={"S": "yes"}).probabilities == pytest.approx(
        expected, abs=0.02
    )
    for name in "RA":
        assert bn.query(network, name).mean == pytest.approx(data[name].mean(), rel=0.02)


@pytest.mark.parametrize("nonresponse_rate", [0, 0.2])
def test_new_rows_use_the_stored_filter(nonresponse_rate):
    network = bn.fit(simulate_survey(nonresponse_rate))
    batch = pd.DataFrame({"S": ["no", "yes"], "I": True, "B": None, "R": None, "A": None})
    imputed = bn.predict(network, batch, fill=True)
    assert imputed[[*"BRA"]].isna().to_numpy().tolist() == [[True] * 3, [False] * 3]
    state = network.nodes["B"].states.index(NOT_APPLICABLE)
    before, after = (
        model.nodes["B"].counts[:, state].sum() for model in (network, bn.update(network, batch))
    )
    assert after - before == pytest.approx(1, abs=0.05)


def test_prediction_ignores_filter_variable_when_it_is_the_target():
    data = simulate_survey(0.2)
    network = bn.fit(data)
    with_target, without_target = (
        bn.predict(network, rows, "S") for rows in (data, data.drop(columns="S"))
    )
    pd.testing.assert_frame_equal(with_target, without_target)


def test_continuous_filter():
    rng = np.random.default_rng(0)
    years = rng.integers(80, size=1000)
    job = np.where(years < 16, None, rng.choice(["office", "field"], 1000))
    rule = bn.fit(pd.DataFrame({"years": years, "job": job})).nodes["job"].variable.applicability
    assert (rule.variable, rule.minimum, rule.maximum) == ("years", 16, None)


def test_effect_is_restricted_to_applicable_rows():
    data = simulate_survey()
    data["A"] += 2 * data.I
    expected = data.groupby("I").A.mean().diff().iloc[-1]
    for network in (None, bn.fit(data)):
        result = bn.effect(network, "I", "A", data, adjust=[])
        assert result.effects[0].difference == pytest.approx(expected, abs=0.01)
        assert result.rows == data.A.count()


@pytest.mark.parametrize("mechanism", ["completely at random", "mostly missing", "at random"])
def test_stochastic_missingness_gets_no_filter(mechanism):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"site": rng.choice([*"abcdefghijklmnop"], 300)})
        data[["x", "y"]] = rng.normal(size=(300, 2)).round(2)
        probability = {
            "completely at random": 0.3,
            "mostly missing": 0.9,
            "at random": 1 / (1 + np.exp(-1.5 * data.x)),
        }[mechanism]
        data["y"] = data.y.mask(rng.random(300) < probability)
        assert not any(column.variable.applicability for column in bn.inspect(data).columns)


def test_confounder_unrecorded_at_one_site_gives_no_spurious_effect():
    rng = np.random.default_rng(0)
    site, severity = rng.choice([*"ABC"], 1500), rng.normal(size=1500)
    data = pd.DataFrame({"site": site, "severity": np.where(site == "C", np.nan, severity)})
    data["drug"] = severity + rng.normal(size=1500) > 0
    data["stay"] = 3 * severity + rng.normal(size=1500)
    result = bn.effect(None, "drug", "stay", data, adjust=["site", "severity"])
    assert result.effects[0].difference == pytest.approx(0, abs=0.25)
    assert result.rows == data.severity.count()


def test_structurally_missing_confounder_keeps_all_rows():
    data = simulate_survey()
    data["Y"] = data.A.fillna(0) + np.random.default_rng(1).normal(size=len(data))
    assert bn.effect(None, "I", "Y", data, adjust=["A"]).rows == len(data)
    with pytest.raises(bn.BnlearnError, match="A is not applicable where S = no"):
        bn.effect(None, "S", "A", data, adjust=[])
