"""Describes an edge's type, statistics and orientation. `findings` has the text for lay readers."""

from collections.abc import Iterator, Sequence

from bnlearn_cli.errors import format_list
from bnlearn_cli.graph.equivalence import A_PRIORI_BASES, OrientationBasis
from bnlearn_cli.graph.structure import Edge
from bnlearn_cli.network.network import (
    Model,
    Network,
    get_fit_metadata,
    get_structure,
    get_target,
)

MODEL_FAMILY_LABELS = {
    "table": "from the contingency table",
    "linear": "by linear regression, with selected basis functions and interactions",
    "probit": "by probit regression, with selected basis functions and interactions",
}
PAG_EDGE_DESCRIPTIONS = {
    "-->": "{a} causes {b}, perhaps through other variables",
    "<->": "neither causes the other, and a hidden variable causes both",
    "o->": "{a} causes {b}, or a hidden variable causes both; {b} does not cause {a}",
    "o-o": "either may cause the other, or a hidden variable may cause both",
}
"""The meaning of each edge type in a partial ancestral graph (PAG)."""


def format_conditioning_set(names: Sequence[str]) -> str:
    return f"given {format_list(names, 20)}" if names else "given the empty set"


def describe_pag_edge(network: Model, x: str, y: str) -> Iterator[str]:
    """Describe the PAG's edge between `x` and `y`. Yield nothing if the model has no PAG."""
    if get_structure(network).pag is None:
        return
    if (edge := get_structure(network).find_edge(x, y, in_pag=True)) is None:
        yield "In the PAG they are not adjacent: a separating set exists."
        return
    meaning = PAG_EDGE_DESCRIPTIONS[edge.type].format(a=edge.source, b=edge.target)
    yield f"In the PAG, {edge}: {meaning}."
    if not get_structure(network).find_edge(x, y):
        yield "The DAG lacks this edge: its CMI is below ε, but a latent confounder implies it."


def describe_edge_evidence(network: Model, edge: Edge) -> Iterator[str]:
    """Describe the evidence for the edge's presence and orientation, and its probability."""
    if edge.cmi is not None and edge.epsilon is not None:
        relation = "above" if edge.cmi > edge.epsilon else "not above"
        conditioning_set = format_conditioning_set(edge.get_conditioning_set(network.dag))
        yield f"CMI is {edge.cmi:.4g} nats {conditioning_set}, {relation} ε = {edge.epsilon:.4g}."
        yield f"The effect size is equivalent to a partial correlation of {edge.magnitude:.2f}."
        method = MODEL_FAMILY_LABELS.get(edge.form, f"with the model family {edge.form}")
        yield f"It was estimated {method}."
    if edge.sign and isinstance(network, Network):
        source, target = (network.nodes[name].variable for name in (edge.source, edge.target))
        effect = target.describe_shift(edge.sign == "+")
        yield f"Sign {edge.sign}: {source.describe_shift(True)} is associated with {effect}."
    orientation = get_structure(network).explain_orientation(edge)
    metadata = get_fit_metadata(network)
    if prediction_target := get_target(network):
        yield f"It was selected to predict {prediction_target}, not by ε, and is not causal."
        return
    basis_phrase = {
        OrientationBasis.COLLIDER: "fixed by a collider",
        OrientationBasis.KNOWLEDGE: "fixed by background knowledge"
        if metadata and metadata.searched
        else "as specified",
        OrientationBasis.EXPERIMENT: "fixed by experiment",
        OrientationBasis.EXOGENEITY: "fixed by name-based exogeneity",
        OrientationBasis.TIME: "fixed by temporal order",
        OrientationBasis.MEASUREMENT: "fixed by the measurement model",
        OrientationBasis.NOISE: "identified by non-Gaussian noise",
        OrientationBasis.POSTERIOR: "fixed by the posterior graph samples",
        OrientationBasis.PROPAGATION: "propagated from other directed edges",
        OrientationBasis.NONE: "undetermined",
    }[orientation.cause]
    pag_caveat = "" if get_structure(network).pag is None else ", assuming no latent confounders,"
    yield f"Direction{pag_caveat} {basis_phrase}: {orientation.reason}."
    if edge.adjacency_probability is not None:
        yield describe_edge_probability(edge)


def get_orientation_basis(network: Model, edge: Edge) -> str:
    """Return the a priori source of the orientation, "data", or "" if none applies."""
    if not edge.directed or edge.direction is None:
        return ""
    orientation_source = get_structure(network).get_orientation_basis(edge)
    return orientation_source if orientation_source in A_PRIORI_BASES else "data"


def describe_edge_probability(edge: Edge) -> str:
    if edge.strength is not None:
        return _describe_bootstrap_strength(edge)
    arrow = f"{edge.source} → {edge.target}"
    return (
        f"Of the posterior graph samples, {edge.probability:.0%} have the edge. Given the edge, "
        f"{arrow} has a probability of {edge.direction:.0%}."
    )


def _describe_bootstrap_strength(edge: Edge) -> str:
    """Describe the bootstrap frequencies, rounded cumulatively so that they sum to the total."""
    source, target, forward, backward = (
        edge.source,
        edge.target,
        edge.forward or 0,
        edge.backward or 0,
    )
    forward_percent, directed_percent, total_percent = (
        round(100 * proportion) for proportion in (forward, forward + backward, edge.strength or 0)
    )
    return (
        f"Bootstrap strength {total_percent}%: "
        f"{source} → {target} in {forward_percent}% of replicates, "
        f"{target} → {source} in {directed_percent - forward_percent}%, "
        f"undirected in {max(total_percent - directed_percent, 0)}%."
    )
