"""The result of `query`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bnlearn_cli.uncertainty.graph_averaging import GraphAlternative


@dataclass(frozen=True, kw_only=True)
class QueryEstimate:
    """One entry per configuration of the targets' states, the first target varying slowest."""

    probabilities: np.ndarray
    intervals: np.ndarray | None = None  # [entry, (low, high)], if the model has counts
    mean: float | None = None  # of a single numeric target, excluding its non-numeric labels
    mean_interval: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class QueryAlternative(GraphAlternative, QueryEstimate):
    """The answer under one orientation of the undetermined edges."""


@dataclass(frozen=True, kw_only=True)
class QueryResult(QueryEstimate):
    states: list[dict[str, str]]
    method: str  # "exact" or "likelihood weighting"
    standard_errors: np.ndarray | None = None  # Monte Carlo error only
    notes: Sequence[str] = ()
    alternatives: Sequence[QueryAlternative] = ()  # if the graphs disagree on an intervention
    given: Mapping[str, list[str]] = field(default_factory=dict)  # the states that were allowed
    do: Mapping[str, str] = field(default_factory=dict)
