"""Ranks undirected edges by how many edges their orientation would determine."""

from dataclasses import dataclass

from bnlearn_cli.graph.pdag import Pdag
from bnlearn_cli.graph.structure import Edge, Structure, build_pdag

_MAX_CANDIDATE_EDGES = 20  # undirected edges evaluated, in descending order of magnitude


@dataclass(frozen=True)
class OrientationQuestion:
    edge: Edge
    expected_oriented_count: float  # expected number of edges oriented, including this one


def rank_orientation_questions(graph: Structure, max_count: int = 3) -> list[OrientationQuestion]:
    """Select up to `max_count` questions greedily, discounting edges that earlier ones orient."""
    pdag = build_pdag(graph.dag, graph.edges)
    pdag.apply_meek_rules()
    undirected = [edge for edge in graph.edges if not edge.directed]
    undirected = [edge for edge in undirected if not graph.knowledge.is_exogenous_pair(*edge.pair)]
    undirected.sort(key=lambda edge: -edge.magnitude)
    implied_pairs = {
        edge: _find_implied_orientations(pdag, edge) for edge in undirected[:_MAX_CANDIDATE_EDGES]
    }
    oriented_pairs: set[frozenset[str]] = set()
    questions: list[OrientationQuestion] = []

    def compute_expected_count(edge: Edge) -> float:
        return 1 + sum(len(pairs - oriented_pairs) for pairs in implied_pairs[edge]) / 2

    while len(questions) < max_count and (
        remaining := [edge for edge in implied_pairs if edge.pair not in oriented_pairs]
    ):
        best_edge = max(remaining, key=compute_expected_count)
        questions.append(OrientationQuestion(best_edge, compute_expected_count(best_edge)))
        oriented_pairs.update(*implied_pairs[best_edge], [best_edge.pair])
    return questions


def _find_implied_orientations(pdag: Pdag[str], edge: Edge) -> list[set[frozenset[str]]]:
    """Return, for each feasible orientation of `edge`, the other pairs that Meek's rules orient."""
    implied_pairs = []
    for a, b in ((edge.source, edge.target), (edge.target, edge.source)):
        if b in pdag.undirected[a] and pdag.can_orient(a, b):
            oriented = pdag.copy()
            oriented.orient_edge(a, b)
            implied_pairs.append(
                set(
                    map(
                        frozenset,
                        oriented.apply_meek_rules(pdag.adjacent[a] | pdag.adjacent[b]),
                    )
                )
            )
    return implied_pairs
