"""Continuous and ordinal data from known DAGs, with nonlinear or non-Gaussian mechanisms."""

import numpy as np
import pandas as pd

KINDS = ("heavy tails", "thresholds", "interactions", "rounding", "choices")

NOISES = {
    "normal": lambda rng, row_count: rng.normal(size=row_count),
    "log-normal": lambda rng, row_count: rng.lognormal(0, 0.7, row_count),
    "left-skewed": lambda rng, row_count: -rng.gamma(2, size=row_count),
    "U-shaped": lambda rng, row_count: rng.beta(0.6, 0.6, row_count),
    "Laplace": lambda rng, row_count: rng.laplace(size=row_count),
    "three humps": lambda rng, row_count: (
        rng.integers(3, size=row_count) + rng.normal(0, 0.25, row_count)
    ),
    "contaminated": lambda rng, row_count: rng.normal(
        0, np.where(rng.random(row_count) < 0.04, 5, 1)
    ),
}
MECHANISMS = ("straight", "saturating", "waves", "maximum", "spread", "multiplying", "warped")


def standardize_values(values):
    return (values - values.mean()) / values.std()


def simulate_measurements(kind, row_count, seed, size=20):
    """Return data and their DAG. Each column depends on the recorded values of up to 3 parents."""
    parameter_rng = np.random.default_rng([seed, KINDS.index(kind)])
    rng = np.random.default_rng([seed, row_count])
    dag = _generate_dag(parameter_rng, size)
    columns = {}
    for name, parents in dag:
        parent_values = [standardize_values(columns[parent]) for parent in parents]
        if kind == "thresholds":
            parent_values = [
                standardize_values(1.0 * (x >= np.quantile(x, parameter_rng.uniform(0.15, 0.85))))
                for x in parent_values
            ]
        mean = sum(
            parameter_rng.choice([-1, 1]) * parameter_rng.uniform(0.4, 1) * x for x in parent_values
        )
        if kind == "interactions" and len(parent_values) > 1:
            mean = mean + 0.7 * (parent_values[0] * parent_values[1]).clip(-3, 3)
        noise = (
            rng.standard_t(3, row_count) / 1.5
            if kind == "heavy tails"
            else rng.normal(size=row_count)
        )
        value = standardize_values(mean + noise)
        if kind == "rounding":
            value = np.rint(value * parameter_rng.choice([0.7, 1.5, 4, 10])).clip(-25, 25)
        elif kind == "choices" and parameter_rng.random() < 0.6:
            value = 1.0 * (
                standardize_values(mean + rng.logistic(size=row_count) * 0.7)
                > parameter_rng.uniform(-0.8, 0.8)
            )
        columns[name] = value.round(4)
    return pd.DataFrame(columns)[sorted(columns)], dict(dag)


def simulate_noise(mechanism, noise, row_count, seed, size=15):
    """Return data and their DAG for `mechanism` and `noise`; `noise=None` draws one per column."""
    rng = np.random.default_rng([seed, row_count, *f"{mechanism} {noise}".encode()])
    dag = _generate_dag(rng, size)
    columns = {}
    for name, parents in dag:
        parent_values = [rng.choice([-1, 1]) * columns[parent] for parent in parents]
        noise_values = standardize_values(NOISES[noise or rng.choice(list(NOISES))](rng, row_count))
        if mechanism == "saturating":
            parent_values = [
                standardize_values(np.tanh(1.5 * x + rng.uniform(-1, 1))) for x in parent_values
            ]
        elif mechanism == "waves":
            parent_values = [standardize_values(np.sin(2 * x) + 0.5 * x) for x in parent_values]
        elif mechanism == "maximum" and parent_values:
            parent_values = [1.5 * standardize_values(np.max(parent_values, axis=0))]
        elif mechanism == "spread" and parent_values:
            noise_values *= np.exp(0.4 * np.tanh(parent_values[0]))
        columns[name] = standardize_values(
            sum(rng.uniform(0.4, 1.1) * x for x in parent_values) + noise_values
        )
    if mechanism == "multiplying":
        columns = {name: 20 * np.exp(0.6 * z) for name, z in columns.items()}
    elif mechanism == "warped":
        transforms = [np.sinh, np.arctan, np.positive, lambda z: np.log1p(np.exp(2 * z))]
        columns = {
            name: transforms[rng.integers(len(transforms))](z) for name, z in columns.items()
        }
    return pd.DataFrame(columns)[sorted(columns)].round(4), dict(dag)


def _generate_dag(rng, size):
    """Return (name, parents) pairs in topological order."""
    names = [f"m{index:02}" for index in rng.permutation(size)]
    return [
        (name, sorted(rng.permutation(names[:index])[: rng.integers(4)].tolist()))
        for index, name in enumerate(names)
    ]


def simulate_questionnaire(rng, row_count, sizes, levels=5, correlation=0.3, missing_rate=0.05):
    """Simulate ratings of correlated traits, and return them with the true item groups.

    `sizes` gives the item count of each trait. Loadings range from 0.5 to 0.8, and 30% of the items
    are reverse-keyed. Item names do not reveal the groups.
    """
    general_factor = np.sqrt(correlation) * rng.normal(size=(row_count, 1))
    traits = general_factor + np.sqrt(1 - correlation) * rng.normal(size=(row_count, len(sizes)))
    names = iter(f"q{index}" for index in rng.permutation(sum(sizes)))
    groups = [[next(names) for _ in range(size)] for size in sizes]
    bin_edges = np.linspace(-2, 2, levels + 1)[1:-1]
    answers = {}
    for trait, group in zip(traits.T, groups, strict=True):
        for name in group:
            loading = rng.uniform(0.5, 0.8) * rng.choice([1, -1], p=[0.7, 0.3])
            latent_response = loading * trait + np.sqrt(1 - loading**2) * rng.normal(size=row_count)
            ratings = np.digitize(latent_response, bin_edges + rng.normal(0, 0.4)) + 1.0
            answers[name] = np.where(rng.random(row_count) < missing_rate, np.nan, ratings)
    return pd.DataFrame(answers), {frozenset(group) for group in groups}


def get_indicator_groups(network):
    return (
        {frozenset(items) for items in network.structure.latent_indicators.values()}
        if network.latent
        else set()
    )
