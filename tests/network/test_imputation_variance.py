"""Rubin's rules: intervals and effective sample sizes include the between-imputation variance."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn

ROW_COUNT = 2000
OBSERVED_COUNT = 400


def fit_with_missing_parent():
    """Fit A → B, with A uniform, independent of B, and observed in `OBSERVED_COUNT` rows.

    The other rows are imputed but have no information on P(A), so its effective sample size is
    `OBSERVED_COUNT`. The within-imputation variance alone corresponds to `ROW_COUNT`.
    """
    row_index = np.arange(ROW_COUNT)
    states = np.array(["n", "y"])
    data = pd.DataFrame({"A": states[row_index % 2], "B": states[row_index // 2 % 2]})
    data["A"] = data.A.where(row_index < OBSERVED_COUNT)
    shuffled = data.sample(frac=1, random_state=0, ignore_index=True)
    return bn.fit(shuffled, structure=[("A", "B")], pseudo_count=1)


def test_query_interval_includes_between_imputation_variance():
    lower, upper = bn.query(fit_with_missing_parent(), "A").intervals[0]
    expected_width = 2 * 1.96 * np.sqrt(0.25 / OBSERVED_COUNT)
    assert upper - lower == pytest.approx(expected_width, rel=0.35)


def test_exported_sample_size_excludes_missing_information(tmp_path):
    model_path = tmp_path / "model.toml"
    bn.save(fit_with_missing_parent(), model_path)
    exported = tomllib.loads(model_path.read_text())
    assert OBSERVED_COUNT / 2 < exported["variables"]["A"]["cases"] < OBSERVED_COUNT * 2


def compute_effect_interval_width(data):
    lower, upper = bn.effect(None, "x", "y", data, adjust=["z"]).effects[0].interval
    return upper - lower


def test_effect_interval_includes_between_imputation_variance():
    """Compare with complete data, whose variance is about the within-imputation variance."""
    rng = np.random.default_rng(0)
    width_ratios = []
    for _ in range(4):
        covariate, noise = rng.normal(size=(2, 500))
        treatment = rng.integers(2, size=500)
        data = pd.DataFrame(
            {"z": covariate, "x": treatment, "y": treatment + 2 * covariate + noise}
        )
        incomplete = data.assign(z=data.z.mask(rng.random(500) < 0.7))
        width_ratios.append(
            compute_effect_interval_width(incomplete) / compute_effect_interval_width(data)
        )
    # Discarding the incomplete rows would give a ratio of 1 / sqrt(0.3) = 1.83.
    assert 1.25 < np.mean(width_ratios) < 2
