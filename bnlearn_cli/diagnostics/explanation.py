"""Derives from the graph why two variables are or are not adjacent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bnlearn_cli.graph.equivalence import OrientationReason
from bnlearn_cli.graph.separation import find_connecting_set, find_open_path, find_separating_set
from bnlearn_cli.graph.structure import Edge
from bnlearn_cli.network.network import Model, get_fit_metadata, get_structure
from bnlearn_cli.scores.independence_result import IndependenceTestResult


@dataclass(frozen=True)
class IndependenceClaim:
    """A dependence or independence that the graph implies, and its test on data."""

    given: Sequence[str]
    dependent: bool
    test: IndependenceTestResult | None = None

    @property
    def support(self) -> str | None:
        """`agree`, `contradict` or `too few`."""
        if self.test is None:
            return None
        if self.test.verdict == "undecided":
            return "too few"
        return "agree" if (self.test.verdict == "dependent") == self.dependent else "contradict"


@dataclass(frozen=True)
class Explanation:
    kind: str  # absolutely or conditionally, dependent or independent
    claims: Sequence[IndependenceClaim]
    edge: Edge | None = None
    direction: OrientationReason | None = None
    cutset: Sequence[str] | None = None
    rival: Edge | None = None  # a non-selected edge that is frequent in the posterior DAG samples
    knowledge: Sequence[str] = ()  # what the user required or forbade between the two
    notes: Sequence[str] = ()
    pag_edge: Edge | None = None  # the edge in the partial ancestral graph, if there are both


def explain_pair(network: Model, x: str, y: str) -> Explanation:
    """Classify the dependence of `x` and `y`, leaving the claims untested."""
    edge, non_selected_edge = (
        next((edge for edge in edges if edge.pair == {x, y}), None)
        for edges in (network.edges, network.rival_edges)
    )
    explanation = (
        _explain_adjacent_pair(network, edge) if edge else _explain_nonadjacent_pair(network, x, y)
    )
    knowledge, metadata = get_structure(network).knowledge, get_fit_metadata(network)
    constraints = [
        f"{a} → {b} was required" for a, b in ((x, y), (y, x)) if (a, b) in knowledge.required
    ]
    constraints += [
        f"{a} → {b} was forbidden" for a, b in ((x, y), (y, x)) if knowledge.is_forbidden(a, b)
    ]
    pag_edge = get_structure(network).find_edge(x, y, in_pag=True)
    return replace(
        explanation,
        rival=non_selected_edge,
        pag_edge=pag_edge,
        knowledge=constraints if metadata and metadata.searched else [],
    )


def _explain_adjacent_pair(network: Model, edge: Edge) -> Explanation:
    return Explanation(
        "absolutely dependent",
        [IndependenceClaim(edge.get_conditioning_set(network.dag), True)],
        edge,
        get_structure(network).explain_orientation(edge),
    )


def _explain_nonadjacent_pair(network: Model, x: str, y: str) -> Explanation:
    if find_open_path(network.dag, [x], [y]):
        separating_set = find_separating_set(network.dag, [x], [y]) or []
        return Explanation(
            "conditionally independent",
            [IndependenceClaim([], True), IndependenceClaim(separating_set, False)],
            cutset=separating_set,
        )
    if connecting_set := find_connecting_set(network.dag, x, y):
        return Explanation(
            "conditionally dependent",
            [IndependenceClaim([], False), IndependenceClaim(connecting_set, True)],
            cutset=[],
        )
    return Explanation("absolutely independent", [IndependenceClaim([], False)], cutset=[])
