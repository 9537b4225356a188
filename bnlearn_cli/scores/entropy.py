"""Conditional entropy of named sets of variables."""

from collections.abc import Sequence
from dataclasses import replace

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.errors import check_names
from bnlearn_cli.scores.complete_cases import run_queries, select_complete_cases


class Entropy(float):
    """An entropy in nats, with the sample size and the notes of its estimate."""

    rows: int
    notes: Sequence[str]


def compute_entropy(
    dataset: Dataset, x: Sequence[str], given: Sequence[str] = ()
) -> tuple[float, int]:
    """Return H(x | given) in nats, computed as I(x; x | given), and the effective sample size."""
    check_names(dataset.names, x=x, given=given)
    complete_cases = select_complete_cases(dataset, x, given)
    x_indices, given_indices = (
        sorted(complete_cases.column_index[name] for name in group) for group in (x, given)
    )
    # I(x; x) has a table quadratic in the state count, so the largest variable goes first.
    x_indices.sort(key=lambda index: -complete_cases.state_counts[index])
    queries = [
        (x_index, x_index, *given_indices, *x_indices[:x_position])
        for x_position, x_index in enumerate(x_indices)
    ]
    categorical_dataset = replace(
        complete_cases, values={}, design=complete_cases.design.drop_dependence()
    )
    results = run_queries(categorical_dataset, queries, 0.0, len(dataset.names))
    return float(results.cmi.sum()), complete_cases.effective_sample_size
