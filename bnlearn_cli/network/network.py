"""The network: an immutable structure with a CPT at each node."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
lazy import networkx as nx
lazy import pandas as pd

from bnlearn_cli.data.options import PreprocessingOptions
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, UsageError, check_names, format_list
from bnlearn_cli.graph.structure import Edge, Structure
from bnlearn_cli.network.bin_moments import BinMoments
from bnlearn_cli.network.diagram import InfluenceDiagram
from bnlearn_cli.network.dirichlet import Prior
from bnlearn_cli.network.fit_metadata import FitMetadata
from bnlearn_cli.network.tables import ProbabilityTable
from bnlearn_cli.notes import Note
from bnlearn_cli.preprocessing.dynamics import TemporalSpec
lazy from bnlearn_cli.network.equation import Equation
lazy from bnlearn_cli.network.regressor import BoostedRegressor

# Aliases are evaluated lazily, so the dataclass fields below trigger no import.
type Equations = Mapping[str, Equation]
type OptionalRegressor = BoostedRegressor | None


@dataclass(frozen=True, eq=False)
class Node:
    variable: Variable
    parents: tuple[str, ...]
    table: ProbabilityTable
    moments: BinMoments | None = None  # within-bin moments, if the variable is continuous

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def states(self) -> tuple[str, ...]:
        return self.variable.states

    @property
    def family(self) -> tuple[str, ...]:
        return *self.parents, self.name

    @property
    def cpt(self) -> np.ndarray:
        return self.table.probabilities

    @property
    def counts(self) -> np.ndarray | None:
        return self.table.counts


@dataclass(frozen=True, eq=False)
class Network:
    """A discrete Bayesian network.

    Attributes:
        nodes: Each variable with its parents and its CPT, by name.
        structure: The graph, with the marks and statistics of its edges.
        prior: The requested parameter prior.
        cleaning: The preprocessing options that encode new data.
        origin: The fit metadata; None for an imported network.
        dynamics: The lags, time index and seasons of a dynamic network.
        equations: The forecasting equation of each continuous variable of a dynamic network.
        regressor: The predictor of the target's numeric value, if the target is continuous.
        diagram: The decisions and utilities, if any.
    """

    nodes: Mapping[str, Node]
    structure: Structure
    prior: Prior = field(default_factory=Prior)
    cleaning: PreprocessingOptions = field(default_factory=PreprocessingOptions)
    origin: FitMetadata | None = None
    dynamics: TemporalSpec | None = None
    equations: Equations = field(default_factory=dict)
    regressor: OptionalRegressor = None
    diagram: InfluenceDiagram = field(default_factory=InfluenceDiagram)

    @classmethod
    def of(cls, nodes: Sequence[Node]) -> Network:
        """Build a network from `nodes` alone, without metadata."""
        dag = {node.name: node.parents for node in nodes}
        return cls({node.name: node for node in nodes}, Structure.from_dag(dag))

    def __repr__(self) -> str:
        return f"<Network of {len(self.nodes)} variables and {len(self.edges)} edges>"

    @cached_property
    def dag(self) -> dict[str, tuple[str, ...]]:
        return {name: node.parents for name, node in self.nodes.items()}

    @property
    def edges(self) -> Sequence[Edge]:
        return self.structure.edges

    @property
    def rival_edges(self) -> Sequence[Edge]:
        return self.structure.rival_edges

    @property
    def variables(self) -> list[Variable]:
        return [node.variable for node in self.nodes.values()]

    @property
    def latent(self) -> Sequence[str]:
        """The latent variables, which have no column in the data."""
        return self.structure.unobserved

    @property
    def notes(self) -> Sequence[Note]:
        """The notes on preprocessing and fitting."""
        return self.origin.notes if self.origin else ()

    def node(self, name: str) -> Node:
        check_variables(self, node=[name])
        return self.nodes[name]

    def has_intervals(self, names: Iterable[str]) -> bool:
        """Return whether a result from these CPTs has intervals. Fixed CPTs count as exact."""
        tables = [self.nodes[name].table for name in names if self.nodes[name].counts is not None]
        return bool(tables) and all(table.has_intervals for table in tables)

    def shape(self, names: Sequence[str]) -> tuple[int, ...]:
        return tuple(len(self.nodes[name].states) for name in names)

    def combinations(self, names: Sequence[str]) -> product[tuple[str, ...]]:
        """Iterate over the state configurations of `names`, in CPT row order."""
        return product(*(self.nodes[name].states for name in names))

    def cpt(self, name: str) -> pd.DataFrame:
        """Return a node's CPT, with a row per parent configuration and a column per state."""
        node = self.node(name)
        levels = [self.nodes[parent].states for parent in node.parents]
        index: pd.Index[str] | None = None
        if levels:
            index = pd.MultiIndex.from_product(levels, names=node.parents)
            index = index.get_level_values(0) if len(levels) == 1 else index
        return pd.DataFrame(node.cpt, index, pd.Index(node.states, name=name), copy=True)

    def to_networkx(self) -> nx.DiGraph[str]:
        """Return the DAG, with `states` as a node attribute and statistics as edge attributes."""
        graph = self.structure.to_networkx()
        graph.add_nodes_from((name, {"states": node.states}) for name, node in self.nodes.items())
        return graph


Model = Network | Structure
"""What a model file holds. Both kinds have `nodes`, `edges` and `dag`."""


def get_structure(model: Model) -> Structure:
    return model.structure if isinstance(model, Network) else model


def get_intended_structure(model: Model) -> Structure:
    """Return the structure, treating every edge of an imported network as causally directed."""
    is_imported = isinstance(model, Network) and model.origin is None
    return Structure.from_causal_dag(model.dag) if is_imported else get_structure(model)


def get_fit_metadata(model: Model) -> FitMetadata | None:
    return model.origin if isinstance(model, Network) else None


def check_variables(model: Model, **roles: Iterable[str]) -> None:
    """Validate like `check_names`, but give the reason if the fit excluded a named column."""
    roles = {role: list(names) for role, names in roles.items()}
    for name in (name for names in roles.values() for name in names if name not in model.nodes):
        if reason := list_excluded_columns(model).get(name):
            raise UsageError(
                f"column {name!r} was excluded from this model ({reason}); to use it, fit again "
                "and name it in `categorical` or `numeric`"
            )
    check_names(model.nodes, **roles)


def list_excluded_columns(model: Model) -> dict[str, str]:
    """Return the reason for each column of the training data that is not a variable."""
    if not isinstance(model, Network) or model.origin is None:
        return {}
    merged = {
        column: f"merged into {variable.name}"
        for variable in model.variables
        for column in variable.indicators
    }
    excluded = {**model.origin.left_out, **merged}
    return {name: reason for name, reason in excluded.items() if name not in model.nodes}


def get_target(model: Model) -> str | None:
    """Return the prediction target that the model was fitted for, if any."""
    metadata = get_fit_metadata(model)
    return metadata.settings.target if metadata else None


def check_causal(model: Model) -> None:
    if target := get_target(model):
        raise BnlearnError(
            f"this model's edges were chosen to predict {target}, and say "
            "nothing of causes; learn new edges, without `target` or this model as `structure`"
        )


def require_chance_network(model: Model, operation: str) -> Network:
    """Return the network, or raise an error naming `operation` if a node has no CPT."""
    network = require_network(model)
    if decisions := network.diagram.pure_decisions:
        raise BnlearnError(
            f"{operation} needs probabilities for every node, and these are decisions: "
            f"{format_list(decisions)}; use bnlearn decide, or set them by `do` in a query"
        )
    return network


def get_diagram(model: Model) -> InfluenceDiagram:
    return model.diagram if isinstance(model, Network) else InfluenceDiagram()


def require_network(model: Model) -> Network:
    if not isinstance(model, Network):
        raise BnlearnError(
            "a bare graph has no probabilities; add them with the option `structure` of fit"
        )
    return model
