"""Clustered, serially correlated and survey data: detection, edges, intervals and folds."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.data.sampling_design import SamplingDesign
from bnlearn_cli.scores.strata import ErrorStrata
from tests.dependent import (
    INDEPENDENT_SERIES,
    build_dated_frame,
    simulate_autoregressive,
    simulate_panel,
)
from tests.support import get_skeleton, simulate_chain


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def infer_group_and_time(data, **options):
    inspection = bn.inspect(data, reading=bn.ReadOptions(**options))
    return inspection.group, inspection.time


def test_numeric_column_is_group_only_with_intraclass_correlation_beyond_trend(rng):
    assert infer_group_and_time(simulate_panel(rng)) == ("ward", None)
    dose = rng.integers(60, size=1500)
    measured = pd.DataFrame(
        {"dose": dose, "y": (np.sin(dose / 9) + rng.normal(0, 0.3, 1500)).round(2)}
    )
    measured["z"] = rng.normal(size=1500).round(2)
    assert (
        infer_group_and_time(measured)
        == infer_group_and_time(measured.sort_values("dose"))
        == (None, None)
    )


def test_text_column_is_group_only_if_it_determines_another_column(rng):
    site = rng.integers(40, size=1200)
    data = pd.DataFrame({"site": [f"site {index}" for index in site]})
    data["y"] = (rng.normal(size=40)[site] + rng.normal(size=1200)).round(2)
    data["z"] = rng.normal(size=1200).round(2)
    assert infer_group_and_time(data) == (None, None)
    assert infer_group_and_time(data.assign(arm=site % 2)) == ("site", None)


def test_options_override_inferred_design(rng):
    data = simulate_panel(rng)
    assert (
        infer_group_and_time(data, exclude=["ward"])
        == infer_group_and_time(data, columns=["a", "b"])
        == ("ward", None)
    )
    assert (
        infer_group_and_time(data, independent_rows=True)
        == infer_group_and_time(data, numeric=["ward"])
        == (None, None)
    )
    assert infer_group_and_time(data, group="f") == ("f", None)
    with pytest.raises(bn.BnlearnError, match="rules out"):
        infer_group_and_time(data, group="f", independent_rows=True)
    with pytest.raises(bn.BnlearnError, match="needs dates or numbers"):
        infer_group_and_time(data, time="f")


def test_dates_are_time_index_only_with_serial_correlation(rng):
    assert infer_group_and_time(
        build_dated_frame(simulate_autoregressive(rng, 300, 0.6)).sample(frac=1, random_state=0)
    ) == (
        None,
        "date",
    )
    assert infer_group_and_time(build_dated_frame(simulate_autoregressive(rng, 300, 0))) == (
        None,
        None,
    )


@pytest.mark.parametrize("has_clusters", [False, True])
@pytest.mark.parametrize("has_times", [False, True])
def test_error_strata_partition_cross_products_and_degrees_of_freedom(rng, has_clusters, has_times):
    row_index = np.arange(600)
    times = (row_index % 20 if has_clusters else row_index) if has_times else None
    design = SamplingDesign(
        600, cluster_ids=row_index // 20 if has_clusters else None, time_steps=times
    )
    columns = rng.normal(size=(600, 3))
    strata = ErrorStrata(design, columns, False).decompose_columns(columns)
    assert sum(stratum.degrees_of_freedom for stratum in strata) == pytest.approx(599)
    products = sum(stratum.components.T @ stratum.components for stratum in strata)
    assert products == pytest.approx(599 * np.cov(columns.T))


def test_only_true_within_and_between_cluster_edges_are_found(rng):
    graphs = [get_skeleton(bn.fit(simulate_panel(rng))) for _ in range(4)]
    assert all({"ab", "cd"} <= graph for graph in graphs)
    assert sum(len(graph) - 2 for graph in graphs) <= 1
    assert len(bn.fit(simulate_panel(rng), reading=bn.ReadOptions(independent_rows=True)).edges) > 4


def test_clustered_fit_is_robust_to_missing_values_and_row_order(rng):
    data = simulate_panel(rng)
    data[[*"abcdef"]] = data[[*"abcdef"]].mask(rng.random((len(data), 6)) < 0.15)
    network = bn.fit(data)
    assert get_skeleton(network) == {"ab", "cd"}
    assert bn.fit(data.sample(frac=1, random_state=1)).edges == network.edges


def test_repeated_rows_of_categories_count_once(rng):
    people = simulate_chain("ABCD", 400).assign(
        E=rng.choice([*"xyz"], 400), F=rng.choice([*"xyz"], 400)
    )
    visits = people.loc[people.index.repeat(8)].rename_axis("person_id").reset_index()
    assert get_skeleton(bn.fit(visits)) == {"AB", "BC", "CD"}


@pytest.mark.parametrize("kind", INDEPENDENT_SERIES)
def test_series_are_adjacent_only_with_shared_innovations(rng, kind):
    values = INDEPENDENT_SERIES[kind](rng, 500)
    values[:, 1] += 0.6 * values[:, 0]
    assert get_skeleton(bn.fit(build_dated_frame(values))) == {"ab"}


def test_series_constant_within_days_are_tested_at_day_level(rng):
    days = build_dated_frame(simulate_autoregressive(rng, 60, 0.3))
    assert not bn.fit(days.loc[days.index.repeat(25)]).edges


@pytest.mark.parametrize("pair", ["ce", "ef", "ae"])
def test_p_values_are_calibrated_for_clustered_data(rng, pair):
    reading = bn.ReadOptions(group="ward")
    p_values = [bn.test(simulate_panel(rng, 40), *pair, reading=reading).p_value for _ in range(50)]
    assert np.mean(np.less(p_values, 0.05)) <= 0.12


def test_p_values_are_calibrated_for_time_series(rng):
    tables = (build_dated_frame(simulate_autoregressive(rng, 200, 0.95, 2)) for _ in range(50))
    assert np.mean([bn.test(data, "a", "b").p_value < 0.05 for data in tables]) <= 0.12


def test_probability_interval_coverage_for_clustered_data(rng):
    covered_count = 0
    for _ in range(60):
        probabilities = rng.beta(2, 2, 30).repeat(30)
        data = pd.DataFrame(
            {"class_id": np.arange(900) // 30, "y": rng.random(900) < probabilities}
        )
        lower, upper = bn.query(bn.fit(data, structure=[]), "y").intervals[0]
        covered_count += lower <= 0.5 <= upper
    assert covered_count >= 53


def simulate_cluster_trial(rng, school_count=24):
    """Simulate school-level treatment, confounded by wealth, with a true effect of 1."""
    school = np.repeat(np.arange(school_count), rng.integers(5, 40, school_count))
    wealth = rng.normal(size=school_count)
    treated = (wealth + rng.normal(0, 2, school_count) > 0)[school]
    score = (
        treated + (wealth + rng.normal(size=school_count))[school] + rng.normal(0, 2, len(school))
    )
    columns = {"school_id": school, "wealth": wealth[school], "x": treated, "y": score}
    return pd.DataFrame(columns).round(2)


def simulate_time_series_study(rng):
    """Simulate an autocorrelated treatment and outcome with a true effect of 1."""
    series = simulate_autoregressive(rng, 400, 0.9, 2)
    treated = series[:, 0] > 0
    return build_dated_frame(series[:, :0]).assign(
        wealth=rng.normal(size=400), x=treated, y=treated + series[:, 1]
    )


@cache
def compute_effect_coverage(study):
    """Return the fraction of 200 simulations whose 95% interval contains the true effect of 1."""
    rng = np.random.default_rng(0)
    results = (bn.effect(None, "x", "y", study(rng), adjust=["wealth"]) for _ in range(200))
    intervals = (result.effects[0].interval for result in results)
    return np.mean([lower <= 1 <= upper for lower, upper in intervals])


@pytest.mark.parametrize("study", [simulate_cluster_trial, simulate_time_series_study])
def test_effect_interval_coverage(study):
    assert compute_effect_coverage(study) >= 0.91


OVERCOVERS_WITH_FEW_CLUSTERS = pytest.mark.xfail(
    reason="coverage is 99% with 24 clusters: the standard error is calibrated, but the median "
    "of Welch's degrees of freedom is 3.4",
    raises=AssertionError,
    strict=True,
)


@pytest.mark.parametrize(
    "study",
    [
        pytest.param(simulate_cluster_trial, marks=OVERCOVERS_WITH_FEW_CLUSTERS),
        simulate_time_series_study,
    ],
)
def test_effect_interval_does_not_overcover(study):
    assert compute_effect_coverage(study) < 0.99


def test_adjusting_for_group_equals_fixed_effects_estimate(rng):
    shop = np.arange(1500) // 5
    size = rng.normal(size=300)[shop]
    data = pd.DataFrame({"shop": shop, "x": rng.normal(size=1500) < size})
    data["y"] = (2 * data.x + 5 * size + rng.normal(size=1500)).round(2)
    within = data[["x", "y"]] - data.groupby("shop")[["x", "y"]].transform("mean")
    fixed_effects = within.x @ within.y / (within.x @ within.x)
    for network in (None, bn.fit(data)):
        effect = bn.effect(network, "x", "y", data, adjust=["shop"]).effects[0]
        assert effect.difference == pytest.approx(fixed_effects)
    with pytest.raises(bn.BnlearnError, match="never varies within one school_id"):
        bn.effect(None, "x", "y", simulate_cluster_trial(rng), adjust=["school_id"])


def test_folds_keep_clusters_and_duplicate_rows_together(rng):
    people = pd.DataFrame(rng.normal(size=(200, 4)).round(2), columns=[*"abcd"])
    people["y"] = rng.choice(["no", "yes"], 200)
    duplicates = people.loc[people.index.repeat(4)]
    visits = (
        duplicates.assign(a=duplicates.a + rng.normal(0, 0.02, 800))
        .rename_axis("person_id")
        .reset_index()
    )
    assert max(bn.evaluate(data, "y", folds=4).auc for data in (duplicates, visits)) < 0.62
    assert not bn.evaluate(simulate_chain("ABCD"), "A", folds=2).notes


def test_time_series_splits_train_only_on_earlier_rows(rng):
    design = SamplingDesign(100, time_steps=rng.permutation(100))
    splits = list(design.iter_train_test_splits(5, np.zeros(100, int), rng))
    assert len(splits) == 5
    assert all(
        design.time_steps[train_weights > 0].max() < design.time_steps[test_weights > 0].min()
        for train_weights, test_weights in splits
    )


def test_survey_weights_cause_no_false_or_missed_edges(rng):
    reading = bn.ReadOptions(sampling_weight="w")
    false_edge_count = 0
    for _ in range(6):
        rows = pd.DataFrame(rng.random((6000, 8)) < 0.4, columns=[*"abcdefgh"])
        rows["a"] = rng.random(6000) < 0.15
        rows["b"] = rng.random(6000) < 0.2 + 0.5 * rows.a
        rows["w"] = np.where(rows.a, 15, 1)
        false_edge_count += len(
            get_skeleton(bn.fit(rows[rng.random(6000) < 1 / rows.w], reading=reading)) - {"ab"}
        )
    assert false_edge_count <= 1
    rare = rng.random(20_000) < 0.05
    rows = pd.DataFrame(
        {"a": rare, "b": rng.random(20_000) < 0.2 + 0.15 * rare, "w": np.where(rare, 1, 25)}
    )
    sample = rows[rng.random(20_000) < 1 / rows.w]
    (edge,) = bn.fit(sample, reading=reading).edges
    assert edge.epsilon == pytest.approx(bn.test(sample, "a", "b", reading=reading).epsilon)


def test_clusters_are_detected_in_survey_data(rng):
    data = simulate_panel(rng, 150)
    data["w"] = 1 + 4 * rng.random(len(data))
    assert get_skeleton(bn.fit(data, reading=bn.ReadOptions(sampling_weight="w"))) == {"ab", "cd"}


def test_model_stores_group_for_new_data(rng, tmp_path):
    bn.save(bn.fit(simulate_panel(rng)), tmp_path / "model.json")
    network = bn.load(tmp_path / "model.json")
    assert network.origin.reading.group == "ward"
    assert bn.check(network, simulate_panel(rng)).i_map


def test_numeric_column_shared_by_finer_clusters_stays_a_variable(rng):
    person = np.arange(3000) // 50
    years = rng.permutation(60) % 25 + 20
    rows = pd.DataFrame({"v": years[person], "mass": rng.normal(70, 9, 60).round(1)[person]})
    rows["pulse"] = rng.normal(size=60)[person] + rng.normal(size=3000)
    rows["pace"] = rng.normal(size=60)[person] + rng.normal(size=3000)
    model = bn.fit(rows)
    assert (model.origin.reading.group, "v" in model.nodes) == ("v", True)


def test_slope_heterogeneity_between_strata_orients_no_edge(rng):
    cluster_ids = np.arange(4000) // 20
    shared, latent = rng.normal(size=200)[cluster_ids], rng.normal(size=4000)
    x = 3 * shared + latent + rng.normal(size=4000) / 2
    y = rng.normal(size=200)[cluster_ids] / 4 + latent + rng.normal(size=4000)
    model = bn.fit(pd.DataFrame({"clinic_id": cluster_ids, "x": x, "y": y}))
    assert [edge.directed for edge in model.edges] == [False]
