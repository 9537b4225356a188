"""SHD by sample size and missing rate, with and without refinement."""

import numpy as np

import bnlearn_cli as bn
from tests.benchmarks.harness import SEED, find_reference_network, format_markdown_table

CASES = [(10_000, 0), (100_000, 0), (1_000_000, 0), (10_000, 0.1), (10_000, 0.3)]


def run_benchmark():
    rows = []
    for name in ("alarm", "insurance", "hepar2"):
        truth, errors = bn.load(find_reference_network(name)), []
        for row_count, missing_rate in CASES:
            data = bn.sample(truth, row_count, seed=SEED)
            data = data.mask(np.random.default_rng(SEED).random(data.shape) < missing_rate)
            errors.append(
                [bn.compare(bn.fit(data, refine=refine), truth).shd for refine in (True, False)]
            )
        rows.append([name, *(f"{refined} ({unrefined})" for refined, unrefined in errors)])
    titles = (
        f"{row_count:,} rows" + f", {missing_rate:.0%} gaps" * bool(missing_rate)
        for row_count, missing_rate in CASES
    )
    return format_markdown_table(["SHD (with `--no-refine`)", *titles], rows)
