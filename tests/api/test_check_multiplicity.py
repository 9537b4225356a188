"""`check` controls the family-wise error rate with the Bonferroni correction."""

from collections import Counter
from itertools import product

import pytest

import bnlearn_cli as bn
from tests.support import build_binary_node, build_frequency_frame

EPSILON = 1e-5  # Below the CMI of each simulated dependence, so that only `alpha` decides.


def build_shuffled_table(columns, row_counts):
    return build_frequency_frame(columns, row_counts).sample(
        frac=1, random_state=0, ignore_index=True
    )


def build_complete_case():
    """Return an empty graph, and data in which only A and B are dependent."""
    row_counts = {row: 28 if row[0] == row[1] else 22 for row in product("ny", repeat=5)}
    return bn.Structure.from_dag(dict.fromkeys("ABCDE", ())), build_shuffled_table(
        "ABCDE", row_counts
    )


def build_missing_at_random_case():
    """Return A → C ← B, and data in which A is missing in half of the rows with C = n.

    Selection on C inflates the weak dependence of A and B in the complete cases, so the
    inverse-probability-weighted test decides the result.
    """
    row_counts = Counter()
    for a, b, c in product("ny", repeat=3):
        row_count = (53 if a == b else 47) * (8 if (c == "y") == (a == b) else 2)
        missing_count = row_count // 2 if c == "n" else 0
        row_counts[a, b, c] += row_count - missing_count
        row_counts[None, b, c] += missing_count
    graph = bn.Structure.from_dag({"A": (), "B": (), "C": ("A", "B")})
    return graph, build_shuffled_table("ABC", row_counts)


@pytest.mark.parametrize("build_case", [build_complete_case, build_missing_at_random_case])
def test_violation_requires_p_value_below_alpha_over_test_count(build_case):
    graph, data = build_case()
    result = bn.check(graph, data, epsilon=EPSILON, alpha=0.99)
    (violation,) = result.violations
    assert {violation.x, violation.y} == {"A", "B"}
    assert result.tests >= 2
    adjusted_p_value = violation.p_value * result.tests
    assert bn.check(graph, data, epsilon=EPSILON, alpha=1.05 * adjusted_p_value).violations
    assert not bn.check(graph, data, epsilon=EPSILON, alpha=0.95 * adjusted_p_value).violations


def test_contradiction_requires_p_value_below_alpha_over_test_count():
    """Each of the 4 binary root nodes is one test, and only P(A) differs from the stated 0.5."""
    network = bn.Network.of([build_binary_node(name, "", 0.5) for name in "ABCD"])
    row_counts = {row: 28 if row[0] == "y" else 22 for row in product("ny", repeat=4)}
    data = build_shuffled_table("ABCD", row_counts)
    (contradiction,) = bn.check(network, data, alpha=0.99).contradictions
    assert contradiction.name == "A"
    adjusted_p_value = contradiction.p_value * 4
    assert bn.check(network, data, alpha=1.05 * adjusted_p_value).contradictions
    assert not bn.check(network, data, alpha=0.95 * adjusted_p_value).contradictions
