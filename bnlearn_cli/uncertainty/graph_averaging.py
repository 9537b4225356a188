"""Model averaging over the plausible orientations of a graph's undetermined edges.

The point estimate is the posterior-weighted mean. The interval is the hull of the graphs'
intervals, so that it keeps its coverage under any one of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bnlearn_cli.graph.dag import Arc
from bnlearn_cli.uncertainty.intervals import Interval


@dataclass(frozen=True, kw_only=True)
class GraphAlternative:
    """One orientation of the undetermined edges. Subclasses add what is computed under it."""

    arcs: list[Arc[str]]
    weight: float  # posterior probability


def average_over_graphs(graphs: Sequence[GraphAlternative], estimates: ArrayLike) -> np.ndarray:
    """Return the weighted mean of `estimates`, which have shape [graph, ...]."""
    return np.average(np.asarray(estimates), axis=0, weights=[graph.weight for graph in graphs])


def span_intervals(intervals: ArrayLike) -> np.ndarray:
    """Return the hull over the first axis of `intervals`, with shape [graph, ..., 2]."""
    lower, upper = np.moveaxis(np.asarray(intervals, float), -1, 0)
    return np.stack([lower.min(axis=0), upper.max(axis=0)], axis=-1)


def average_scalar_estimates(
    graphs: Sequence[GraphAlternative],
    estimates: Sequence[float],
    intervals: Sequence[Interval | None],
) -> tuple[float, Interval | None]:
    """Return the weighted mean, and the hull of the `intervals` that are not None."""
    mean = float(average_over_graphs(graphs, estimates))
    if not any(intervals):
        return mean, None
    lower, upper = span_intervals(list(filter(None, intervals))).tolist()
    return mean, (lower, upper)
