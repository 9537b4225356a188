"""Calibration of bootstrap edge strength against the true network."""

from itertools import pairwise, product

import numpy as np
import pandas as pd

import bnlearn_cli as bn
from tests.benchmarks.harness import SEED, find_reference_network, format_markdown_table


def run_benchmark():
    labeled_strengths = []
    for name, row_count in product(("alarm", "insurance", "hepar2"), (1000, 10_000)):
        truth = bn.load(find_reference_network(name))
        network = bn.fit(bn.sample(truth, row_count, seed=SEED), bootstrap=100)
        for edge in (*network.edges, *network.rival_edges):
            a, b = edge.source, edge.target
            labeled_strengths.append((edge.strength, a in truth.dag[b] or b in truth.dag[a]))
    table_rows = []
    for high, low in pairwise((1.01, 0.9, 0.7, 0.5, 0.25, 0)):
        labels = [is_true for strength, is_true in labeled_strengths if low <= strength < high]
        bin_label = f"{low} or more" if high > 1 else f"{low} to under {high}"
        table_rows.append([bin_label, len(labels), f"{np.mean(labels):.0%}" if labels else "–"])
    null_network = bn.fit(
        pd.DataFrame(np.random.default_rng(SEED).integers(0, 2, (5000, 50))), bootstrap=100
    )
    max_strength = max(
        (edge.strength for edge in (*null_network.edges, *null_network.rival_edges)), default=None
    )
    verdict = (
        "no edge is reported" if max_strength is None else f"the highest strength is {max_strength}"
    )
    table = format_markdown_table(["Strength", "Edges", "True"], table_rows)
    return f"{table}\n\nOn 50 independent columns of 5,000 rows, {verdict}."
