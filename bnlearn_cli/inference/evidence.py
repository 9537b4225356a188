"""Query evidence: a state, a set of states or a range."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from bnlearn_cli.data import numbers
from bnlearn_cli.data.options import PreprocessingOptions
from bnlearn_cli.data.state_order import parse_range
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, UsageError
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable
from bnlearn_cli.notes import Note, NoteKind

Given = Mapping[str, object]
"""Maps names to a state, a bound like `>=50`, or a list: states unite, and bounds intersect."""

_BOUND_PATTERN = re.compile(r"\s*(<=|>=|<|>)\s*(.+)")


@dataclass(frozen=True)
class Evidence:
    """Evidence in which a set of states is encoded by an observed auxiliary indicator child."""

    network: Network  # including the auxiliary children
    observed: dict[str, int]
    allowed_states: dict[str, list[str]]  # by variable
    notes: list[Note]


@dataclass(frozen=True)
class _Threshold:
    """The point at which a bound divides a variable's values."""

    position: tuple[float, bool]  # a value or a rank, and whether the threshold is just above it
    proportions_below: np.ndarray  # by [state]; NaN for a state outside the order


def enter_evidence(network: Network, given: Given) -> Evidence:
    nodes, observed, allowed_states, notes = dict(network.nodes), {}, {}, []
    for name, value in given.items():
        variable = network.nodes[name].variable
        proportions = _compute_allowed_proportions(variable, value, network.cleaning)
        allowed = np.flatnonzero(proportions)
        if not len(allowed):
            raise BnlearnError(f"the evidence is impossible: it excludes every state of {name}")
        allowed_states[name] = [variable.states[state_index] for state_index in allowed]
        notes += [
            NoteKind.SPLIT_BIN(
                state=variable.states[state_index], name=name, share=proportions[state_index]
            )
            for state_index in allowed
            if proportions[state_index] < 1
        ]
        if len(allowed) == 1:
            observed[name] = int(allowed[0])
            continue
        child = name
        while child in nodes:
            child += "?"
        table = FixedTable(np.column_stack([1 - proportions, proportions]))
        nodes[child], observed[child] = Node(Variable(child, ("no", "yes")), (name,), table), 1
    return Evidence(replace(network, nodes=nodes), observed, allowed_states, notes)


def _compute_allowed_proportions(
    variable: Variable, value: object, preprocessing: PreprocessingOptions
) -> np.ndarray:
    """Return the proportion of each state that the evidence `value` allows."""
    if isinstance(value, Mapping):
        raise UsageError(
            f"`given` takes a state, a bound or a list of those for {variable.name}, got "
            f"{value!r}; a likelihood for each state (virtual evidence) is not supported"
        )
    is_collection = isinstance(value, Collection) and not isinstance(value, str)
    listed_states = np.zeros(len(variable.states))
    lower_bounds: list[_Threshold] = []
    upper_bounds: list[_Threshold] = []
    for text in map(str, value if is_collection else [value]):  # type: ignore[call-overload]
        bound, state = (
            _BOUND_PATTERN.fullmatch(text),
            variable.find_state_index(text, preprocessing),
        )
        if not bound or (state is not None and not variable.is_bin(state)):  # `<LOD` is a state.
            listed_states[variable.get_state_index(text, preprocessing)] = 1
            continue
        threshold = _compute_threshold(variable, bound[1] in ("<=", ">"), bound[2], preprocessing)
        (upper_bounds if "<" in bound[1] else lower_bounds).append(threshold)
    if not lower_bounds and not upper_bounds:
        return listed_states
    low = max(lower_bounds, key=attrgetter("position"), default=None)
    high = min(upper_bounds, key=attrgetter("position"), default=None)
    in_range = (high.proportions_below if high else 1) - (low.proportions_below if low else 0)
    if low and high and low.position >= high.position:  # Disjoint bounds mean either tail.
        in_range += 1
    return np.maximum(np.nan_to_num(in_range), listed_states)


def _compute_threshold(
    variable: Variable, inclusive: bool, text: str, preprocessing: PreprocessingOptions
) -> _Threshold:
    """Locate the bound `text`, which counts as below the threshold if `inclusive`.

    Values are assumed uniform within a bin or a range. An open-ended one is assumed as wide as the
    widest other, and a bound beyond that width leaves 1% of it.
    """
    bound_value, ranges = (
        numbers.parse_number(text, "."),
        [parse_range(state) for state in variable.states],
    )
    is_by_rank = (
        variable.ordered and not variable.bins and not all(ranges[: variable.ordinal_state_count])
    )
    if is_by_rank and (state := variable.find_state_index(text, preprocessing)) is not None:
        ranks = np.arange(len(ranges))
        proportions = np.where(
            ranks < variable.ordinal_state_count, ranks < state + inclusive, np.nan
        )
        return _Threshold((state, inclusive), proportions)
    non_numeric_labels = [
        label
        for state_index, label in enumerate(variable.states)
        if not ranges[state_index] and label != variable.gap_state
    ]
    if math.isnan(bound_value) or (non_numeric_labels and not variable.bins):
        invalid_value = (
            repr(text) if math.isnan(bound_value) else f"its state {non_numeric_labels[0]!r}"
        )
        raise UsageError(
            f"a range of {variable.name} needs numbers, and {invalid_value} is not numeric; "
            f"list the states instead, as in {variable.name}=a,{variable.name}=b"
        )
    proportions, finite_edges = (
        np.full(len(ranges), np.nan),
        sorted(
            {
                end
                for state_range in ranges
                if state_range
                for end in state_range
                if math.isfinite(end)
            }
        ),
    )
    open_range_width = max(np.diff(finite_edges), default=0) or abs(finite_edges[0]) or 1
    for state_index, (low, high) in (
        (state_index, state_range) for state_index, state_range in enumerate(ranges) if state_range
    ):
        if high < bound_value or (inclusive and high == bound_value):
            proportions[state_index] = 1
        elif low >= bound_value:
            proportions[state_index] = 0
        else:
            start, end = (
                (high - open_range_width if low == -math.inf else low),
                (low + open_range_width if high == math.inf else high),
            )
            proportions[state_index] = np.clip((bound_value - start) / (end - start), 0.01, 0.99)
    return _Threshold((bound_value, inclusive), proportions)
