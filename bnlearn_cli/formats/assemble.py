"""Validates parsed variables and CPTs, and builds nodes. All network readers use it."""

from collections.abc import Collection, Sequence
from math import prod

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, suggest_name
from bnlearn_cli.graph.dag import Dag, find_cycle
from bnlearn_cli.network.diagram import Decision, InfluenceDiagram, Utility
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable, check_table_size

ROW_SUM_TOLERANCE = 0.02  # Maximum deviation from 1 of the sum of a rounded CPT row.


class NetworkBuilder:
    """Collects variables and then their CPTs. Each `location` argument prefixes error messages."""

    def __init__(self) -> None:
        self.variables: dict[str, Variable] = {}
        self._source_locations: dict[str, str] = {}
        self._nodes: dict[str, Node] = {}
        self._decisions: dict[str, Decision] = {}
        self._utilities: dict[str, Utility] = {}

    @property
    def diagram(self) -> InfluenceDiagram:
        return InfluenceDiagram(self._decisions, self._utilities)

    def inherit_base(self, base: Network, redefined: Collection[str]) -> None:
        """Copy all definitions of `base`, except the CPTs of the `redefined` variables."""
        self.variables |= {name: node.variable for name, node in base.nodes.items()}
        self._nodes |= {name: node for name, node in base.nodes.items() if name not in redefined}
        self._decisions |= base.diagram.decisions
        self._utilities |= base.diagram.utilities

    def declare_variable(self, location: str, variable: Variable) -> None:
        name, states = variable.name, variable.states
        if name in self.variables:
            raise BnlearnError(f"{location}: the variable {name!r} is declared twice")
        if not name or not states or len(set(states)) < len(states):
            raise BnlearnError(
                f"{location}: the variable {name!r} needs a name and distinct states"
            )
        if len(states) > limits.MAX_STATES or len(self.variables) >= limits.MAX_COLUMNS:
            limit_text = f"{limits.MAX_STATES:,} states or {limits.MAX_COLUMNS:,} variables"
            raise BnlearnError(f"{location}: {name!r} exceeds the limit of {limit_text}")
        bin_edges = variable.bins
        has_sorted_bins = len(bin_edges) < len(states) and list(bin_edges) == sorted(set(bin_edges))
        has_mean_per_bin = len(variable.means) in (0, len(bin_edges) + bool(bin_edges))
        if not (has_sorted_bins and has_mean_per_bin and variable.gap_state in (None, *states)):
            raise BnlearnError(
                f"{location}: the bins, means or gap_state of {name!r} do not match its states"
            )
        self.variables[name] = variable
        self._source_locations[name] = location

    def get_cardinalities(self, location: str, names: Sequence[str]) -> tuple[int, ...]:
        """Return the state count of each variable in `names`."""
        for name in names:
            if name not in self.variables:
                hint = suggest_name(name, self.variables)
                raise BnlearnError(f"{location}: the variable {name!r} is not declared; {hint}")
        if len(set(names)) < len(names):
            raise BnlearnError(f"{location}: its table names a variable twice")
        return tuple(len(self.variables[name].states) for name in names)

    def get_table_shape(self, location: str, name: str, parents: Sequence[str]) -> tuple[int, ...]:
        shape = self.get_cardinalities(location, [*parents, name])
        check_table_size(name, shape)
        return shape

    def define_table(
        self,
        location: str,
        name: str,
        parents: Sequence[str],
        values: np.ndarray,
        is_normalized: bool = True,
    ) -> None:
        """Validate and add the CPT of `name`.

        In `values`, the first parent varies slowest and the node's state fastest. If
        `is_normalized` is false, a row may have any positive sum.
        """
        shape = self.get_table_shape(location, name, parents)
        cpt = validate_cells(location, name, values, shape)
        row_sums = cpt.sum(axis=1, keepdims=True)
        if (abs(row_sums - 1) > ROW_SUM_TOLERANCE if is_normalized else row_sums == 0).any():
            raise BnlearnError(f"{location}: a row in the table of {name!r} does not sum to 1")
        cpt = np.where(abs(row_sums - 1) < 1e-12, cpt, cpt / row_sums)
        self.add_node(location, Node(self.variables[name], tuple(parents), FixedTable(cpt)))

    def add_node(self, location: str, node: Node) -> None:
        if node.name in self._nodes:
            raise BnlearnError(f"{location}: {node.name!r} has two CPTs")
        self._nodes[node.name] = node

    def add_decision(
        self, location: str, name: str, knows: Sequence[str], is_variable: bool
    ) -> None:
        """Add a decision with informational parents `knows`, and a uniform CPT unless
        `is_variable`."""
        shape = self.get_table_shape(location, name, knows)
        if not is_variable:
            self.define_table(location, name, knows, np.ones(shape), is_normalized=False)
        elif name in self._decisions and not self._decisions[name].is_variable:
            raise BnlearnError(f"{location}: {name!r} is already declared as a decision")
        self._decisions[name] = Decision(tuple(knows), is_variable)

    def add_utility(
        self, location: str, name: str, parents: Sequence[str], values: np.ndarray
    ) -> None:
        size = prod(self.get_cardinalities(location, parents))
        if name in self.variables or name in self._utilities:
            raise BnlearnError(f"{location}: the name {name!r} is already in use")
        if values.size != size or not (abs(values) < 1e300).all():
            raise BnlearnError(f"{location}: the utility {name!r} needs {size} finite numbers")
        self._utilities[name] = Utility(tuple(parents), values)

    def build_nodes(self) -> list[Node]:
        if not self.variables:
            raise BnlearnError("line 1: the network has no variables")
        for name in self.variables:
            if name not in self._nodes:
                raise BnlearnError(f"{self._source_locations[name]}: {name!r} has no table")
        dag = {name: node.parents for name, node in self._nodes.items()}
        check_acyclic(dag)
        return [self._nodes[name] for name in self.variables]


def validate_cells(
    location: str, name: str, values: np.ndarray, shape: Sequence[int]
) -> np.ndarray:
    """Validate probabilities or counts, and reshape them to one row per parent configuration."""
    if values.size != prod(shape):
        raise BnlearnError(
            f"{location}: the table of {name!r} has {values.size} numbers, not {prod(shape)}"
        )
    if not ((values >= 0) & (values < 1e15)).all():
        raise BnlearnError(f"{location}: the table of {name!r} has a missing or impossible number")
    return values.reshape(-1, shape[-1])


def check_acyclic(dag: Dag[str]) -> None:
    if cycle := find_cycle(dag):
        raise BnlearnError(f"the edges form a cycle: {' → '.join(cycle)}")


def parse_numbers(location: str, text: str) -> np.ndarray:
    try:
        return np.array(text.replace(",", " ").split(), float)
    except ValueError as error:
        raise BnlearnError(f"{location}: {error}") from None


def format_numbers(row: np.ndarray, separator: str) -> str:
    return separator.join(map(repr, row.tolist()))
