"""`fit --lags` against tigramite's PCMCI+, forecast coverage, and a large fit."""

import json
import resource
import sys

import numpy as np
import pandas as pd

import bnlearn_cli as bn
from bnlearn_cli.preprocessing.dynamics import parse_lagged_name
from tests.benchmarks.harness import (
    BNLEARN,
    SCRATCH_DIRECTORY,
    SEED,
    format_markdown_table,
    time_fastest_run,
    time_process,
)
from tests.dependent import INDEPENDENT_SERIES, build_dated_frame

LAGS = 3
PCMCI_SCRIPT = f"""
import json, sys
import pandas as pd
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI
data = pd.read_csv(sys.argv[1]).drop(columns="step")
result = PCMCI(DataFrame(data.to_numpy()), ParCorr()).run_pcmciplus(tau_max={LAGS}, pc_alpha=0.01)
print(json.dumps([list(map(int, link)) for link in zip(*(result["graph"] != "").nonzero())]))
"""


def run_benchmark():
    header = ["Series × steps", "Links", "bnlearn-cli", "PCMCI+"]
    fits = [compare_with_pcmci(12, row_count) for row_count in (300, 1000, 5000)]
    fits.append(compare_with_pcmci(100, 10_000, with_peer=False))
    peak_memory_gib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    coverage_table = format_markdown_table(
        ["Unrelated series", "One step", "Ten steps", "False links"],
        map(evaluate_forecasts, INDEPENDENT_SERIES),
    )
    fit_table = format_markdown_table(header, fits)
    return f"{fit_table}\n\nThe largest fit took {peak_memory_gib:.1f} GB.\n\n{coverage_table}"


def simulate_var(series_count, row_count):
    """Write autoregressive series with two lagged parents each, of which 1 in 12 is a random walk
    instead. Return the path and the true edges."""
    rng = np.random.default_rng([SEED, series_count])
    random_walk_count = series_count // 12
    weights = np.zeros((LAGS + 1, series_count, series_count))
    weights[1] = np.diag(
        np.r_[np.ones(random_walk_count), rng.uniform(0.3, 0.7, series_count - random_walk_count)]
    )
    for child in [*range(random_walk_count, series_count)] * 2:
        weights[rng.integers(1, LAGS + 1), rng.integers(child), child] = rng.choice(
            [-1, 1]
        ) * rng.uniform(0.2, 0.5)
    values = rng.normal(size=(row_count, series_count))
    for step in range(LAGS, row_count):
        values[step] += sum(values[step - lag] @ weights[lag] for lag in range(1, LAGS + 1))
    path = SCRATCH_DIRECTORY / f"series-{series_count}-{row_count}.csv"
    SCRATCH_DIRECTORY.mkdir(exist_ok=True)
    pd.DataFrame(values.round(3)).add_prefix("s").rename_axis("step").to_csv(path)
    return path, select_cross_series_edges(
        (a, b, lag) for lag, a, b in zip(*weights.nonzero(), strict=True)
    )


def select_cross_series_edges(edges):
    return {(a, b, lag) if lag else (min(a, b), max(a, b), 0) for a, b, lag in edges if a != b}


def compare_with_pcmci(series_count, row_count, with_peer=True):
    path, true_edges = simulate_var(series_count, row_count)
    model, seconds = time_fastest_run([BNLEARN, "fit", path, "--time", "step", "--lags", LAGS])
    endpoints = (
        (*parse_lagged_name(edge["from"]), edge["to"]) for edge in json.loads(model)["edges"]
    )
    learned_edges = select_cross_series_edges(
        (int(a[1:]), int(b[1:]), lag) for a, lag, b in endpoints if a[1:].isdigit()
    )
    table_row = [
        f"{series_count} × {row_count:,}",
        len(true_edges),
        f"{len(learned_edges ^ true_edges)} in {seconds:.1f} s",
    ]
    if not with_peer:
        return [*table_row, "–"]
    edges, seconds = time_process([sys.executable, "-c", PCMCI_SCRIPT, path])
    return [
        *table_row,
        f"{len(select_cross_series_edges(json.loads(edges)) ^ true_edges)} in {seconds:.1f} s",
    ]


def evaluate_forecasts(kind, study_count=60, row_count=300):
    rng = np.random.default_rng(SEED)
    covered = {1: [], 10: []}
    false_edge_count = 0
    for _ in range(study_count):
        data = build_dated_frame(INDEPENDENT_SERIES[kind](rng, row_count + 10))
        network = bn.fit(data[:row_count], lags=2, reading=bn.ReadOptions(time="date"))
        sources = ((parse_lagged_name(edge.source)[0], edge.target) for edge in network.edges)
        false_edge_count += sum(len(a) == 1 and a != b for a, b in sources)
        for forecast in bn.forecast(network, data[:row_count], 10).forecasts:
            if forecast.step in covered:
                truth = data[forecast.name][row_count + forecast.step - 1]
                covered[forecast.step].append(forecast.interval[0] <= truth <= forecast.interval[1])
    return [
        kind.capitalize(),
        *(f"{np.mean(hits):.1%}" for hits in covered.values()),
        false_edge_count,
    ]
