"""Interval coverage for each estimand, and estimates compared with DoubleML and statsmodels."""

import time

import doubleml
import numpy as np
import statsmodels.formula.api as smf
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import bnlearn_cli as bn
from tests.benchmarks.harness import SEED, format_markdown_table
from tests.studies import (
    STUDIES,
    estimate_study_coverage,
    simulate_continuous_treatment,
    simulate_heterogeneous_effect,
    simulate_instrument,
    simulate_mediation,
)

ROW_COUNT = 10_000


def run_benchmark():
    coverage_rows = ([name, f"{estimate_study_coverage(name, 400, 1000):.1%}"] for name in STUDIES)
    header = ["Question", "bnlearn-cli", "Peer", "Its answer"]
    coverage_table = format_markdown_table(["Interval", "Covers"], coverage_rows)
    return f"{coverage_table}\n\n{format_markdown_table(header, compare_with_peers())}"


def compare_with_peers():
    rng = np.random.default_rng(SEED)
    tree_options = {"max_depth": 3, "min_samples_leaf": 100, "max_iter": 60, "random_state": SEED}
    regressor = HistGradientBoostingRegressor(**tree_options)
    classifier = HistGradientBoostingClassifier(**tree_options)
    cases = [
        (
            "Among everyone",
            simulate_heterogeneous_effect,
            {},
            "DoubleML IRM",
            lambda data: doubleml.DoubleMLIRM(data, regressor, classifier),
        ),
        (
            "Among the treated",
            simulate_heterogeneous_effect,
            {"among": "treated"},
            "DoubleML IRM",
            lambda data: doubleml.DoubleMLIRM(data, regressor, classifier, score="ATTE"),
        ),
        (
            "Slope",
            simulate_continuous_treatment,
            {},
            "DoubleML PLR",
            lambda data: doubleml.DoubleMLPLR(data, regressor, regressor),
        ),
        (
            "By an instrument",
            simulate_instrument,
            {"instrument": "z"},
            "DoubleML PLIV",
            lambda data: doubleml.DoubleMLPLIV(data, regressor, regressor, regressor),
        ),
        ("Not through a mediator", simulate_mediation, {"through": "m"}, "statsmodels OLS", None),
    ]
    for name, simulate_study, options, peer, build_model in cases:
        frame = simulate_study(rng, ROW_COUNT)
        if "b" in frame:
            frame["b"] = 1 * (frame.b == "urban")
        covariates = list(frame.columns.intersection(["a", "b"]))
        peer_result = (
            time_estimator(estimate_with_doubleml, build_model, frame, covariates)
            if build_model
            else time_estimator(estimate_with_ols, frame)
        )
        yield [name, time_estimator(estimate_effect, frame, covariates, options), peer, peer_result]


def estimate_effect(frame, covariates, options):
    result = bn.effect(None, "x", "y", frame, adjust=covariates, **options)
    if result.slope is not None:
        return result.slope, *result.slope_interval
    contrast = result.direct or result.effects[0]
    return contrast.difference, *contrast.interval


def estimate_with_doubleml(build_model, frame, covariates):
    np.random.seed(SEED)
    fitted = build_model(
        doubleml.DoubleMLData(frame, "y", "x", covariates, z_cols="z" if "z" in frame else None)
    ).fit()
    return fitted.coef[0], *fitted.confint().iloc[0]


def estimate_with_ols(frame):
    fitted = smf.ols("y ~ x + m + a", frame).fit(cov_type="HC3")
    return fitted.params["x"], *fitted.conf_int().loc["x"]


def time_estimator(estimator, *arguments):
    start = time.perf_counter()
    value, low, high = estimator(*arguments)
    return f"{value:.3f} ({low:.3f} to {high:.3f}) in {time.perf_counter() - start:.2f} s"
