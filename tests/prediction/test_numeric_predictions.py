"""Conditional means, numeric predictions and effect sizes of edges."""

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from tests.support import generate_random_network


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def simulate_costs(rng, row_count=3000):
    z = rng.normal(size=row_count)
    return pd.DataFrame(
        {"rich": z > 0.8, "cost": np.exp(z + 0.7 * rng.normal(size=row_count)).round(3)}
    )


@pytest.mark.parametrize("edge", [("rich", "cost"), ("cost", "rich")])
def test_conditional_mean_matches_data_for_either_orientation(rng, tmp_path, edge):
    rows = simulate_costs(rng)
    bn.save(bn.fit(rows, structure=[edge], reading=bn.ReadOptions(bins=3)), tmp_path / "model.json")
    network = bn.load(tmp_path / "model.json")
    poor, rich = rows.groupby("rich").cost.mean()
    result = bn.query(network, "cost", {"rich": True})
    assert result.mean == pytest.approx(rich, rel=0.02)
    margin = 1.96 * rows.cost[rows.rich].sem()
    assert np.ptp(result.mean_interval) == pytest.approx(2 * margin, rel=0.2)
    assert bn.influence(network, "cost").influences[0].range == pytest.approx(
        (poor, rich), rel=0.02
    )
    assert bn.update(network, rows).nodes["cost"].moments.counts.sum() == 6000
    interventional_mean = bn.query(network, "cost", do={"rich": True}).mean
    assert interventional_mean == pytest.approx(
        rich if edge[0] == "rich" else rows.cost.mean(), rel=0.02
    )
    if edge[0] == "rich":
        assert bn.effect(network, "rich", "cost").effects[0].difference == pytest.approx(
            rich - poor, rel=0.03
        )


def simulate_houses(rng, row_count):
    frame = pd.DataFrame(rng.normal(size=(row_count, 3)).round(2), columns=[*"abc"])
    frame["kind"] = rng.choice(["flat", "house"], row_count)
    mean = 10 * frame.a + 8 * abs(frame.b) * (frame.kind == "house")
    return frame.assign(y=(mean + rng.normal(0, 2, row_count)).round(2))


@pytest.mark.parametrize(("target", "max_rmse"), [("y", 2.6), (None, 6)])
def test_numeric_prediction_has_low_rmse_and_calibrated_interval(rng, tmp_path, target, max_rmse):
    bn.save(bn.fit(simulate_houses(rng, 1500), target=target), tmp_path / "model.json")
    test_data = simulate_houses(rng, 3000)
    test_data.loc[:9, "a"] = np.nan
    predictions = bn.predict(bn.load(tmp_path / "model.json"), test_data, "y")
    rmse = np.sqrt(((predictions["mean(y)"] - test_data.y) ** 2).mean(skipna=False))
    assert predictions.attrs["scores"]["y"].rmse == pytest.approx(rmse)
    assert rmse < max_rmse
    assert (
        0.92 < test_data.y.between(predictions["lower(y)"], predictions["upper(y)"]).mean() < 0.99
    )


def test_evaluate_reports_rmse(rng):
    rows = simulate_houses(rng, 600)
    result = bn.evaluate(rows, "y", folds=3)
    assert 2 < result.rmse < 3.2
    assert result.baseline.rmse == pytest.approx(rows.y.std(), rel=0.02)


def test_edge_size_approximates_partial_correlation_even_in_sparse_cpt(rng):
    a, b, noise = rng.normal(size=(3, 3000))
    (edge,) = bn.fit(pd.DataFrame({"a": a, "y": 0.6 * a + 0.8 * noise})).edges
    assert edge.size == pytest.approx(0.6, abs=0.03)
    rows = pd.DataFrame(rng.choice([*"abcdef"], (3000, 4)), columns=[*"pqry"]).assign(b=b)
    edges = bn.fit(rows, structure=[(parent, "y") for parent in "pqr"]).edges
    assert min(edge.cmi for edge in edges) > 0.1
    assert max(edge.size for edge in edges) < 0.07


def test_influence_falls_back_to_sampling(rng, monkeypatch):
    network = generate_random_network(rng, 12, 0.5)
    target, observed = list(network.nodes)[-2:]
    exact = {
        influence.name: influence
        for influence in bn.influence(network, target, {observed: "a"}).influences
    }
    monkeypatch.setattr("bnlearn_cli.limits.MAX_INFERENCE_CELLS", 4)
    monkeypatch.setattr("bnlearn_cli.inference.engine._MAX_PARALLEL_CASE_COST", 4)
    sampled = bn.influence(network, target, {observed: "a"})
    assert "Monte Carlo" in sampled.notes[0]
    assert len(sampled.influences) == len(exact)
    for influence in sampled.influences:
        assert influence.range == pytest.approx(exact[influence.name].range, abs=0.02)


def test_sampled_query_interval_matches_exact_interval(rng, monkeypatch):
    truth = generate_random_network(rng, 8, 0.4)
    network = bn.fit(bn.sample(truth, 500), structure=truth)
    target, observed = list(network.nodes)[-2:]
    exact = bn.query(network, target, {observed: "a"})
    monkeypatch.setattr("bnlearn_cli.limits.MAX_INFERENCE_OPERATIONS", 1)
    sampled = bn.query(network, target, {observed: "a"})
    assert sampled.method == "likelihood weighting"
    assert np.ptp(sampled.intervals[0]) == pytest.approx(np.ptp(exact.intervals[0]), rel=0.35)


def test_classifier_is_calibrated_on_noise_and_fits_oblique_boundary(rng):
    rows = pd.DataFrame(rng.normal(size=(1100, 30)).round(2)).add_prefix("v")
    noise = rows.assign(y=rng.choice([*"ab"], 1100))
    assert (
        bn.predict(bn.fit(noise[:100], target="y"), noise[100:]).attrs["scores"]["y"].log_loss
        < 0.73
    )
    smooth = rows.iloc[:, :6].assign(y=rows.iloc[:, :6].sum(axis=1) > 0)
    assert (
        bn.predict(bn.fit(smooth[:200], target="y"), smooth[200:]).attrs["scores"]["y"].accuracy
        > 0.93
    )
