"""Tests an explanation's independence claims on data."""

from dataclasses import replace

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.diagnostics.data import apply_test_bins
from bnlearn_cli.diagnostics.explanation import Explanation
from bnlearn_cli.network.network import Model, get_fit_metadata
from bnlearn_cli.scores.independence_testing import run_independence_test


def run_claim_tests(
    explanation: Explanation, network: Model, dataset: Dataset, x: str, y: str
) -> Explanation:
    """Attach to each claim the test of `x` and `y`, with the bins and ε of the network's fit."""
    dataset, metadata = apply_test_bins(network, dataset), get_fit_metadata(network)
    epsilon = metadata.settings.epsilon if metadata else None
    claims = [
        replace(claim, test=run_independence_test(dataset, [x], [y], claim.given, epsilon))
        for claim in explanation.claims
    ]
    notes = [*dataset.notes, *(note for claim in claims if claim.test for note in claim.test.notes)]
    return replace(explanation, claims=claims, notes=list(dict.fromkeys(notes)))
