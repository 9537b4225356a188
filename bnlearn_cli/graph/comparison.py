"""The structural Hamming distance between two graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

from bnlearn_cli.graph.dag import Arc
from bnlearn_cli.graph.structure import Edge, collect_edge_marks


@dataclass(frozen=True)
class GraphComparison:
    """The differences between a graph and a reference graph.

    An edge is `turned` if it is in both, with a different mark at either end.
    """

    missing: list[Arc[str]]
    extra: list[Arc[str]]
    turned: list[Arc[str]]

    @property
    def shd(self) -> int:
        """The structural Hamming distance."""
        return len(self.missing) + len(self.extra) + len(self.turned)


def compare_edges(edges: Sequence[Edge], reference: Sequence[Edge]) -> GraphComparison:
    marks, reference_marks = collect_edge_marks(edges), collect_edge_marks(reference)
    arcs = sorted((edge.source, edge.target) for edge in edges)
    return GraphComparison(
        missing=sorted(
            (edge.source, edge.target)
            for edge in reference
            if (edge.source, edge.target) not in marks
        ),
        extra=[arc for arc in arcs if arc not in reference_marks],
        turned=[
            (a, b)
            for a, b in arcs
            if (a, b) in reference_marks
            and (marks[a, b], marks[b, a]) != (reference_marks[a, b], reference_marks[b, a])
        ],
    )
