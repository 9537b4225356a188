"""Regression-based local models, against reference implementations and by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bnlearn_cli as bn


def test_linear_cmi_matches_partial_correlation():
    rng = np.random.default_rng(0)
    z, x, y = rng.normal(size=(3, 5000))
    data = pd.DataFrame({"X": x + z, "Y": y + z + 0.3 * x, "Z": z})
    precision = np.linalg.inv(data.cov())
    result = bn.test(data, "X", "Y", "Z")
    expected = -np.log(1 - precision[0, 1] ** 2 / precision[0, 0] / precision[1, 1]) / 2
    assert (result.form, result.df, result.cmi) == ("linear", 1, pytest.approx(expected, rel=0.02))


def test_probit_cmi_matches_ordinal_regression():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 4000))
    y = np.digitize(0.5 * x + z + rng.normal(size=4000), [-1, 0, 1.5])

    def maximize_log_likelihood(*columns):
        def compute_loss(parameters):
            thresholds = np.r_[-np.inf, np.cumsum(parameters[:3]), np.inf]
            mean = parameters[3:] @ columns
            return -np.log(
                (
                    stats.norm.cdf(thresholds[y + 1] - mean) - stats.norm.cdf(thresholds[y] - mean)
                ).clip(1e-12)
            ).sum()

        return -optimize.minimize(compute_loss, [-1, 1, 1] + [0.5] * len(columns)).fun

    network = bn.fit(pd.DataFrame({"X": x, "Y": y, "Z": z}), structure=["XY", "ZY"])
    assert network.edges[0].cmi == pytest.approx(
        (maximize_log_likelihood(x, z) - maximize_log_likelihood(z)) / 4000, rel=0.03
    )
    assert network.edges[0].form == "probit"


@pytest.mark.parametrize("row_count", [3000, 200_000])
def test_binning_leaves_no_false_edge(row_count):
    rng = np.random.default_rng(row_count)
    age = rng.uniform(20, 80, row_count).round(1)
    drug, disease = rng.random((2, row_count)) < 1 / (1 + np.exp(([[55], [70]] - age) / 5))
    data = pd.DataFrame({"Age": age, "Drug": drug, "Disease": disease})
    network = bn.fit(data)
    assert bn.dsep(network, "Drug", "Disease", "Age")
    assert bn.test(data, "Drug", "Disease", "Age").verdict != "dependent"
    assert bn.check(network, data).minimal
    assert bn.explain(network, "Drug", "Disease", data).claims[1].support != "contradict"


@pytest.mark.parametrize("kind", ["normal", "heavy tails", "ratings"])
def test_p_values_are_calibrated_under_nonlinear_confounding(kind):
    rng, results = np.random.default_rng(0), []
    for _ in range(200):
        z = rng.normal(size=600)
        noise = rng.standard_t(3, (2, 600)) if kind == "heavy tails" else rng.normal(size=(2, 600))
        x, y = noise + np.array([np.abs(z), np.tanh(2 * z)])
        if kind == "ratings":
            x, y = np.digitize([x, y], [-1, 0, 0.7, 1.5])
        results.append(bn.test(pd.DataFrame({"X": x, "Y": y, "Z": z}), "X", "Y", "Z"))
    assert np.mean([result.p_value < 0.05 for result in results]) <= 0.1
    assert np.mean([result.verdict == "dependent" for result in results]) <= 0.04


def test_missing_values_use_available_case_analysis():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(3000, 3)).cumsum(axis=1), columns=[*"ABC"])
    data = data.mask(rng.random(data.shape) < 0.15)
    network = bn.fit(data)
    assert {edge.pair for edge in network.edges} == {frozenset("AB"), frozenset("BC")}
    for edge in network.edges:
        assert edge.cmi == pytest.approx(
            bn.test(data[[*edge.pair]].dropna(), *edge.pair).cmi, rel=0.03
        )
