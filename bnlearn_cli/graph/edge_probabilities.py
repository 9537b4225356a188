"""Estimates edge probabilities, orientation probabilities and edge marks from CPDAG samples."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bnlearn_cli.graph.dag import Arc, Dag, list_arcs
from bnlearn_cli.graph.equivalence import A_PRIORI_BASES, OrientationBasis, find_compelled_arcs
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.structure import (
    ABSENT,
    BACKWARD,
    DIRECTED,
    FORWARD,
    UNDIRECTED,
    UNORIENTED,
    Edge,
    Structure,
)

MIN_ORIENTATION_PROBABILITY = 0.8  # minimum `direction` for an arrowhead inferred from data
MIN_RIVAL_EDGE_PROBABILITY = 0.1  # minimum probability for reporting a non-selected edge
# An undirected edge is `tied` if its orientation probability is further than this from 0.5.
_MIN_ORIENTATION_MARGIN = 0.1
_CERTAIN_BASES = (*A_PRIORI_BASES, OrientationBasis.NOISE)


@dataclass(frozen=True)
class CpdagSample:
    """One sampled Markov equivalence class.

    Attributes:
        arcs: The arcs of one member DAG, each mapped to whether it is compelled.
        weight: The sample's weight in orientation probabilities.
        is_copula_sample: Whether it comes from the Gaussian-copula model, which contributes only to
            orientation probabilities.
    """

    arcs: Mapping[Arc[str], bool]
    weight: float
    is_copula_sample: bool

    @classmethod
    def from_dag(
        cls,
        dag: Dag[str],
        knowledge: Knowledge,
        identified_arcs: Sequence[Arc[str]],
        weight: float = 1.0,
        is_copula_sample: bool = False,
    ) -> CpdagSample:
        """Build the CPDAG of `dag`.

        `identified_arcs` are oriented by an experiment or by non-Gaussian noise.
        """
        present_arcs = [(a, b) for a, b in identified_arcs if a in dag[b]]
        compelled = find_compelled_arcs(dag, knowledge.list_oriented_arcs(dag), present_arcs)
        return cls({arc: arc in compelled for arc in list_arcs(dag)}, weight, is_copula_sample)

    def get_orientation(self, a: str, b: str) -> str:
        """Return the code for the edge a - b. A copula sample that lacks it gives `UNORIENTED`."""
        forward = self.arcs.get((a, b))
        backward = self.arcs.get((b, a))
        if forward or backward:
            return FORWARD if forward else BACKWARD
        is_absent = forward is None and backward is None
        return ABSENT if is_absent and not self.is_copula_sample else UNORIENTED


def compute_edge_probabilities(samples: Sequence[CpdagSample]) -> dict[frozenset[str], float]:
    """Return the proportion of samples in which each pair is adjacent, ignoring copula samples."""
    primary_samples = [sample for sample in samples if not sample.is_copula_sample]
    arc_counts = Counter(arc for sample in primary_samples for arc in sample.arcs)
    return {
        frozenset((a, b)): round((arc_counts[a, b] + arc_counts[b, a]) / len(primary_samples), 3)
        for a, b in arc_counts
    }


def compute_orientation_probability(samples: Sequence[CpdagSample], a: str, b: str) -> float:
    """Return P(a → b) given that a and b are adjacent. An undirected edge counts as one half."""
    weights = dict.fromkeys((FORWARD, BACKWARD, UNORIENTED, ABSENT), 0.0)
    for sample in samples:
        weights[sample.get_orientation(a, b)] += sample.weight
    adjacent_weight = weights[FORWARD] + weights[BACKWARD] + weights[UNORIENTED]
    return (
        round((weights[FORWARD] + weights[UNORIENTED] / 2) / adjacent_weight, 3)
        if adjacent_weight
        else 0.5
    )


def annotate_edge_probabilities(structure: Structure, samples: Sequence[CpdagSample]) -> Structure:
    """Return `structure` with probabilities and non-selected edges.

    An edge is directed only if its orientation probability reaches `MIN_ORIENTATION_PROBABILITY`.
    """
    edge_probabilities = compute_edge_probabilities(samples)
    edges = []
    for edge in structure.edges:
        a = edge.source
        b = edge.target
        basis = structure.get_orientation_basis(edge)
        orientation_probability = (
            1.0 if basis in _CERTAIN_BASES else compute_orientation_probability(samples, a, b)
        )
        if structure.knowledge.is_exogenous_pair(a, b) and basis not in _CERTAIN_BASES:
            orientation_probability = 0.5  # Neither causes the other.
        is_directed = orientation_probability >= MIN_ORIENTATION_PROBABILITY
        edges.append(
            replace(
                edge,
                marks=DIRECTED if is_directed else UNDIRECTED,
                tied=not is_directed
                and (
                    basis != OrientationBasis.NONE
                    or edge.tied
                    or abs(orientation_probability - 0.5) > _MIN_ORIENTATION_MARGIN
                ),
                probability=edge_probabilities.get(edge.pair, 0.0),
                direction=orientation_probability,
            )
        )
    non_selected_edges = []
    for pair, probability in edge_probabilities.items():
        a, b = sorted(pair)
        if probability >= MIN_RIVAL_EDGE_PROBABILITY and not structure.find_edge(a, b):
            orientation_probability = compute_orientation_probability(samples, a, b)
            if orientation_probability < 0.5:
                a, b = b, a
                orientation_probability = compute_orientation_probability(samples, a, b)
            non_selected_edges.append(
                Edge(a, b, UNDIRECTED, probability=probability, direction=orientation_probability)
            )
    non_selected_edges.sort(key=lambda edge: (-(edge.probability or 0), edge.source, edge.target))
    orientations = _compute_joint_orientations([edge for edge in edges if edge.tied], samples)
    return replace(
        structure, edges=edges, rival_edges=non_selected_edges, orientations=orientations
    )


def _compute_joint_orientations(
    edges: Sequence[Edge], samples: Sequence[CpdagSample]
) -> dict[str, float]:
    """Return the weighted proportion of samples with each joint orientation of `edges`."""
    proportions: defaultdict[str, float] = defaultdict(float)
    total_weight = sum(sample.weight for sample in samples)
    for sample in samples if edges else ():
        marks = "".join(sample.get_orientation(edge.source, edge.target) for edge in edges)
        proportions[marks.replace(ABSENT, UNORIENTED)] += sample.weight / total_weight
    return {marks: float(f"{proportions[marks]:.3g}") for marks in sorted(proportions)}
