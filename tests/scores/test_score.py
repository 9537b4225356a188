"""The family score is a pure function, and CMI and ε are differences of it."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import differential_entropy

import bnlearn_cli as bn
from bnlearn_cli.scores.score import pack_families
from tests.support import build_local_models, read_dataset

SCORES = ["table_score", "linear_gaussian_score", "additive_score", "full_score"]


def simulate_mixed_dataset(seed, missing_rate=0.0, row_count=600):
    """Simulate continuous, count, ordinal, and low- and high-cardinality categorical columns."""
    rng = np.random.default_rng(seed)
    z = (rng.exponential(size=(row_count, 7)) * rng.choice([-1, 1], 7)).cumsum(axis=1)
    z = (z - z.mean(axis=0)) / z.std(axis=0)
    data = pd.DataFrame(
        {
            "a": z[:, 0],
            "b": np.exp(z[:, 1]),
            "c": rng.poisson(np.exp(1 + z[:, 2].clip(-2, 2))),
            "d": np.digitize(z[:, 3], [-1, 0, 1]),
            "e": z[:, 4] > 0,
            "f": np.array([*"wxyz"])[np.digitize(z[:, 5], [-1, 0, 1])],
            "g": np.array([*"klmnopqrstuv"])[np.digitize(z[:, 6], np.linspace(-2, 2, 11))],
        }
    )
    return read_dataset(data.mask(rng.random(data.shape) < missing_rate), bn.ReadOptions())


def generate_families(rng, family_count):
    return [tuple(rng.permutation(7)[: rng.integers(1, 6)].tolist()) for _ in range(family_count)]


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("missing_rate", [0, 0.1])
def test_score_is_independent_of_batch_parent_order_and_cache(name, missing_rate, monkeypatch):
    rng = np.random.default_rng(0)
    data = simulate_mixed_dataset(0, missing_rate)
    families = generate_families(rng, 40)
    unbatched_scores = [
        getattr(build_local_models(data), name)(pack_families([family]))[0] for family in families
    ]
    assert np.isfinite(unbatched_scores).all()
    monkeypatch.setattr("bnlearn_cli.scores.score._CACHE_SLOTS", 16)  # Forces evictions.
    score = getattr(build_local_models(data, jobs=3), name)
    for _ in range(3):
        score(pack_families(generate_families(rng, 100)))
        order = rng.permutation(len(families))
        shuffled = [(families[index][0], *rng.permutation(families[index][1:])) for index in order]
        assert score(pack_families(shuffled)) == pytest.approx(
            np.array(unbatched_scores)[order], abs=1e-6
        )


@pytest.mark.parametrize("seed", range(3))
def test_gains_add_up_to_the_score_in_any_order(seed):
    models = build_local_models(simulate_mixed_dataset(seed))
    comparison_count = 0
    for y, x, z in permutations(range(7), 3):
        steps = models.test(pack_families([(x, y), (z, y, x)]))
        # ε is at least the parent penalty, and a family must also outscore the empty parent set.
        is_unbounded = (
            steps.sample_sizes * steps.epsilon > models.full_score.parent_penalty + 1e-9
        ).all()
        if is_unbounded and models.full_score(pack_families([(y, x)]))[0] > 0:
            total = (steps.sample_sizes * (steps.cmi - steps.epsilon)).sum()
            assert total == pytest.approx(
                models.full_score(pack_families([(y, z, x)]))[0], abs=1e-6
            )
            comparison_count += 1
    assert comparison_count > 120


def test_a_family_is_fitted_only_once():
    score = build_local_models(simulate_mixed_dataset(0)).full_score
    score(pack_families([(0, 1, 2)]))
    operation_count = score.operation_count
    score(pack_families([(0, 2, 1)]))
    assert score.operation_count == operation_count > 0


def test_frequency_weights_equal_repeated_rows():
    data = simulate_mixed_dataset(1)
    counts = np.random.default_rng(0).integers(1, 4, data.row_count)
    families = pack_families(generate_families(np.random.default_rng(1), 60))
    expanded_scores = build_local_models(
        data.take_rows(np.arange(data.row_count).repeat(counts))
    ).full_score(families)
    assert build_local_models(data.replace_weights(1.0 * counts)).full_score(
        families
    ) == pytest.approx(expanded_scores, abs=1e-3)


@pytest.mark.parametrize(
    ("sample_noise", "entropy"),
    [
        (lambda rng, row_count: rng.uniform(-1, 1, row_count), np.log(2)),
        (lambda rng, row_count: rng.laplace(size=row_count), 1 + np.log(2)),
        (lambda rng, row_count: rng.gumbel(size=row_count), 1 + np.euler_gamma),
    ],
)
def test_cmi_equals_mutual_information_for_non_gaussian_noise(sample_noise, entropy):
    """Allow for kernel smoothing; a Gaussian model would be too low by 0.18, 0.07 and 0.09."""

    rng = np.random.default_rng(0)
    x = rng.normal(size=40_000)
    y = 2 * x + sample_noise(rng, 40_000)
    edge = bn.fit(pd.DataFrame({"X": x, "Y": y}), structure=["XY"]).edges[0]
    assert edge.cmi == pytest.approx(differential_entropy(y) - entropy, abs=0.06)
