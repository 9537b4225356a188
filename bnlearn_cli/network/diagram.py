"""The decisions and additive utilities that extend a network to an influence diagram."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bnlearn_cli.graph.dag import Dag, find_ancestors


@dataclass(frozen=True)
class Decision:
    """The choice of a node's state.

    Attributes:
        informational_parents: Its observations, excluding earlier decisions and their
            observations, which are implied (no-forgetting).
        is_variable: Whether the node has a CPT, which the choice overrides as an intervention.
            Otherwise its CPT is uniform, and its parents are its informational parents.
    """

    informational_parents: tuple[str, ...]
    is_variable: bool = False


@dataclass(frozen=True, eq=False)
class Utility:
    parents: tuple[str, ...]
    values: np.ndarray  # by [parent configuration], the first parent varying slowest


@dataclass(frozen=True, eq=False)
class InfluenceDiagram:
    decisions: Mapping[str, Decision] = field(default_factory=dict)
    utilities: Mapping[str, Utility] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.decisions or self.utilities)

    @property
    def pure_decisions(self) -> list[str]:
        """The pure decision nodes, which are not chance variables and have no CPT."""
        return [name for name, decision in self.decisions.items() if not decision.is_variable]

    @property
    def utility_parents(self) -> list[str]:
        """The distinct parents of the utility nodes."""
        parents = (name for utility in self.utilities.values() for name in utility.parents)
        return list(dict.fromkeys(parents))

    def rename_nodes(self, names: Mapping[str, str]) -> InfluenceDiagram:
        def map_names(old_names: Sequence[str]) -> tuple[str, ...]:
            return tuple(names[name] for name in old_names)

        return InfluenceDiagram(
            {
                names[name]: replace(
                    decision, informational_parents=map_names(decision.informational_parents)
                )
                for name, decision in self.decisions.items()
            },
            {
                names[name]: replace(utility, parents=map_names(utility.parents))
                for name, utility in self.utilities.items()
            },
        )

    def add_information_edges(self, dag: Dag[str]) -> dict[str, tuple[str, ...]]:
        """Return `dag` with each decision's parents replaced by its informational parents."""
        informational_parents = {
            name: decision.informational_parents for name, decision in self.decisions.items()
        }
        return {name: tuple(parents) for name, parents in dag.items()} | informational_parents

    def sort_decisions(self, dag: Dag[str]) -> Sequence[str]:
        """Sort the decisions topologically, breaking ties by declaration order."""
        diagram_dag = self.add_information_edges(dag)
        ancestors = {
            name: find_ancestors(diagram_dag, diagram_dag[name]) for name in self.decisions
        }
        pending = list(self.decisions)
        order = []
        while pending:
            ready = next(name for name in pending if ancestors[name].isdisjoint(pending))
            pending.remove(ready)
            order.append(ready)
        return order
