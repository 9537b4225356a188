"""The result of `decide`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bnlearn_cli.uncertainty.graph_averaging import GraphAlternative
from bnlearn_cli.uncertainty.intervals import Interval


@dataclass(frozen=True)
class DecisionRule:
    """The optimal choice in one parent configuration, given the other decisions' policies."""

    given: Mapping[str, str]
    probability: float  # of the configuration `given`
    choice: str
    expected_utilities: Mapping[str, float]
    intervals: Mapping[str, Interval] | None = None
    probability_best: float | None = None  # over the posterior of the CPTs and the DAGs


@dataclass(frozen=True)
class PolicyAlternative(GraphAlternative):
    """The optimal policy under one orientation of the undetermined edges."""

    expected_utility: float
    policy: Mapping[str, Sequence[DecisionRule]]


@dataclass(frozen=True)
class DecisionResult:
    expected_utility: float
    interval: Interval | None
    policy: Mapping[str, Sequence[DecisionRule]]  # of each open decision, from first to last
    value_of_information: Mapping[str, float]  # in descending order
    observed_before: Mapping[str, str]  # the decision before which each of those would be observed
    alternatives: Sequence[PolicyAlternative]
    given: Mapping[str, list[str]]
    notes: Sequence[str]
