"""Detects conflicts between specified CPTs and the data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import gammaln

from bnlearn_cli.network.dirichlet import DirichletTable, normalize_rows
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.notes import Note, NoteKind

_MAX_TESTED_COUNT = 2000  # A CPT row's counts are scaled down to this, which is conservative.
_CONFLICT_ALPHA = 0.05  # significance level of the note on prior-data conflicts


@dataclass(frozen=True)
class Contradiction:
    """A specified probability, and the observed proportion in the same parent configuration."""

    name: str
    given: Mapping[str, str]
    state: str
    stated: float
    observed: float
    rows: float
    p_value: float


def list_specified_nodes(network: Network) -> list[Node]:
    """Return the nodes whose CPTs were specified or imported rather than learned."""
    is_learned = bool(network.origin and network.origin.rows)
    nodes = (node for name, node in network.nodes.items() if name not in network.diagram.decisions)
    return [node for node in nodes if node.table.is_expert_prior or not is_learned]


def find_contradictions(
    network: Network, fitted: Mapping[str, Node], alpha: float
) -> list[Contradiction]:
    """Test each specified CPT against the `fitted` counts by a prior predictive check (Box 1980).

    The family-wise error rate is at most `alpha`.
    """
    candidates = []
    test_count = 0
    for node in list_specified_nodes(network):
        row_tests = list(_iter_most_extreme_cells(network, node, fitted))
        test_count += len(row_tests) * (1 if len(node.states) == 2 else len(node.states))
        candidates += row_tests
    significant = (
        contradiction for contradiction in candidates if contradiction.p_value * test_count < alpha
    )
    return sorted(significant, key=lambda contradiction: contradiction.p_value)


def describe_contradictions(network: Network, fitted: Mapping[str, Node]) -> list[Note]:
    expert_nodes = {
        name: node for name, node in network.nodes.items() if node.table.is_expert_prior
    }
    contradictions = find_contradictions(network, fitted, _CONFLICT_ALPHA) if expert_nodes else []
    return NoteKind.PRIOR_DATA_CONFLICT.build_notes(
        dict.fromkeys(
            contradiction.name
            for contradiction in contradictions
            if contradiction.name in expert_nodes
        )
    )


def _iter_most_extreme_cells(
    network: Network, node: Node, fitted: Mapping[str, Node]
) -> Iterator[Contradiction]:
    """Yield the cell with the smallest p-value in each CPT row that has data."""
    table = fitted[node.name].table
    assert isinstance(table, DirichletTable)
    state_indices = [
        list(map(fitted[name].states.index, network.nodes[name].states)) for name in node.family
    ]
    shape = [len(fitted[name].states) for name in node.family]
    counts = (
        table.compute_equivalent_counts()
        .reshape(shape)[np.ix_(*state_indices)]
        .reshape(node.cpt.shape)
    )
    concentrations = None
    if isinstance(node.table, DirichletTable):
        concentrations = node.table.pseudo_counts + node.table.counts * (
            not node.table.is_expert_prior
        )
    prior_means = node.cpt if concentrations is None else normalize_rows(concentrations)
    for row, given in enumerate(network.combinations(node.parents)):
        total_count = counts[row].sum()
        equivalent_sample_size = np.inf if concentrations is None else concentrations[row].sum()
        if total_count >= 1 and equivalent_sample_size:
            p_values = _compute_p_values(
                counts[row] * min(_MAX_TESTED_COUNT / total_count, 1),
                prior_means[row],
                equivalent_sample_size,
            )
            state_index = int(p_values.argmin()) if len(p_values) > 2 else node.variable.event_index
            yield Contradiction(
                node.name,
                dict(zip(node.parents, given, strict=True)),
                node.states[state_index],
                float(prior_means[row, state_index]),
                float(counts[row, state_index] / total_count),
                float(total_count),
                float(p_values[state_index]),
            )


def _compute_p_values(
    counts: np.ndarray, prior_means: np.ndarray, equivalent_sample_size: float
) -> np.ndarray:
    """Return each count's two-sided beta-binomial p-value, which is binomial if
    `equivalent_sample_size` is infinite."""
    total_count = round(counts.sum())
    outcomes = np.arange(total_count + 1)

    def compute_log_weights(state_probabilities: np.ndarray) -> np.ndarray:
        """Return unnormalized Pólya urn log-probabilities, by [state, outcome]."""
        log_increments = np.log(
            state_probabilities[:, None].clip(1e-300) + outcomes[:-1] / equivalent_sample_size
        )
        return np.pad(log_increments.cumsum(axis=1), ((0, 0), (1, 0))) - gammaln(outcomes + 1)

    log_probabilities = (
        compute_log_weights(prior_means) + compute_log_weights(1 - prior_means)[:, ::-1]
    )
    probabilities = normalize_rows(
        np.exp(log_probabilities - log_probabilities.max(axis=1, keepdims=True))
    )
    observed = counts.round()[:, None].clip(max=total_count)
    lower_tail = (probabilities * (outcomes <= observed)).sum(axis=1)
    upper_tail = (probabilities * (outcomes >= observed)).sum(axis=1)
    return (2 * np.minimum(lower_tail, upper_tail)).clip(max=1)
