"""Background knowledge in the form that the search uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_cli.graph.dag import Arc
from bnlearn_cli.graph.knowledge import Knowledge


@dataclass(frozen=True)
class ArcConstraints:
    """The allowed and the required arcs. Variables are identified by column index."""

    allowed: np.ndarray  # [parent, child]
    required: dict[int, list[int]]  # each variable's required parents

    @classmethod
    def from_knowledge(cls, knowledge: Knowledge, names: Sequence[str]) -> ArcConstraints:
        column_index = {name: index for index, name in enumerate(names)}
        allowed = ~np.eye(len(names), dtype=bool)
        constraints = cls(allowed, {node: [] for node in range(len(names))})
        if knowledge.tiers:
            tier = np.array([knowledge.tier_index.get(name, np.nan) for name in names])
            is_forbidden_within = np.isin(tier + 1, knowledge.forbidden_within)
            allowed[tier[:, None] > tier] = False
            allowed[(tier[:, None] == tier) & is_forbidden_within] = False
        is_exogenous = np.isin(names, list(knowledge.first))
        allowed[np.ix_(~is_exogenous, is_exogenous)] = False
        allowed[:, np.isin(names, list(knowledge.past))] = False
        for a, b in [*knowledge.forbidden, *((b, a) for a, b in knowledge.required)]:
            if a in column_index and b in column_index:
                constraints.allowed[column_index[a], column_index[b]] = False
        for parent, child in sorted(
            {(column_index[a], column_index[b]) for a, b in knowledge.required}
        ):
            constraints.required[child].append(parent)
        return constraints

    def require_arcs(self, arcs: Iterable[Arc[int]]) -> ArcConstraints:
        required = {child: list(parents) for child, parents in self.required.items()}
        for parent, child in arcs:
            required[child].append(parent)
        return ArcConstraints(self.allowed, required)

    def isolate_node(self, node: int) -> None:
        """Forbid every arc into and out of `node`."""
        self.allowed[node] = False
        self.allowed[:, node] = False

    def is_required(self, a: int, b: int) -> bool:
        """Return whether an arc between `a` and `b` is required, in either direction."""
        return a in self.required[b] or b in self.required[a]
