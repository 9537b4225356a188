"""Markov equivalence: DAGs with the same skeleton and v-structures fit any data equally well."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from bnlearn_cli.graph.dag import Arc, Dag, build_neighbor_map, list_arcs
from bnlearn_cli.graph.pdag import Pdag


class OrientationBasis(StrEnum):
    """What oriented an edge. The values are written as `fixed_by`, so they must never change."""

    COLLIDER = "collider"
    KNOWLEDGE = "knowledge"
    EXOGENEITY = "common sense"
    TIME = "time"
    EXPERIMENT = "experiment"
    MEASUREMENT = "measurement"
    NOISE = "noise"
    PROPAGATION = "propagation"
    POSTERIOR = "plausible graphs"
    NONE = "nothing"

    __repr__ = str.__repr__


@dataclass(frozen=True)
class OrientationReason:
    """What oriented an edge, and an explanation for the user."""

    cause: OrientationBasis
    reason: str


# These bases do not depend on observed independencies.
A_PRIORI_BASES = (
    OrientationBasis.KNOWLEDGE,
    OrientationBasis.EXOGENEITY,
    OrientationBasis.TIME,
    OrientationBasis.EXPERIMENT,
    OrientationBasis.MEASUREMENT,
)
UNDETERMINED = OrientationReason(OrientationBasis.NONE, "both directions fit equally well")
POSTERIOR_CONSENSUS = OrientationReason(
    OrientationBasis.POSTERIOR, "nearly all of them run it this way"
)
UNSTABLE = OrientationReason(
    OrientationBasis.NONE, "other plausible graphs turn it, or leave it open"
)


def find_compelled_arcs(
    dag: Dag[str],
    by_knowledge: Iterable[Arc[str]] = (),
    by_experiment: Iterable[Arc[str]] = (),
    by_noise: Iterable[Arc[str]] = (),
) -> dict[Arc[str], OrientationReason]:
    """Return the compelled arcs of `dag`, each with the reason for its orientation.

    The arcs in `by_knowledge`, `by_experiment` and `by_noise` are oriented first; v-structures and
    Meek's rules orient the others.
    """
    pdag = Pdag(build_neighbor_map(dag))
    compelled = dict.fromkeys(
        by_knowledge, OrientationReason(OrientationBasis.KNOWLEDGE, "it rules out the reverse")
    )
    for a, b in by_experiment:
        compelled.setdefault(
            (a, b),
            OrientationReason(
                OrientationBasis.EXPERIMENT,
                f"the rows in which {a} or {b} was set fit only this way",
            ),
        )
    for a, b in by_noise:
        reason = f"only this way is the noise of {b} independent of its parents"
        compelled.setdefault((a, b), OrientationReason(OrientationBasis.NOISE, reason))
    for a, b in list_arcs(dag):
        nonadjacent_parents = {c for c in dag[b] if c != a and c not in pdag.adjacent[a]}
        if nonadjacent_parents:
            collider = f"{a} → {b} ← {min(nonadjacent_parents)} has no edge between its ends"
            compelled.setdefault((a, b), OrientationReason(OrientationBasis.COLLIDER, collider))
    for arc in compelled:
        pdag.orient_edge(*arc)
    propagated = pdag.apply_meek_rules().items()
    return compelled | {
        (a, b): OrientationReason(OrientationBasis.PROPAGATION, explanation)
        for (a, b), explanation in propagated
        if a in dag[b]
    }
