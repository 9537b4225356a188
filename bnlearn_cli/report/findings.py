"""Findings for lay readers: each edge's effect size, orientation and level of confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from bnlearn_cli.errors import format_list
from bnlearn_cli.graph.equivalence import A_PRIORI_BASES, OrientationBasis
from bnlearn_cli.graph.structure import Edge
from bnlearn_cli.inference.marginals import MarginalSolver
from bnlearn_cli.network.network import (
    Model,
    Network,
    get_diagram,
    get_fit_metadata,
    get_intended_structure,
    get_target,
)
from bnlearn_cli.preprocessing.dynamics import format_season_name
from bnlearn_cli.report.effect_size_descriptions import describe_effect_size
from bnlearn_cli.report.text_formatting import format_lagged_names, get_series_name

_CERTAIN_THRESHOLD, _PROBABLE_THRESHOLD = 0.95, 0.7  # adjacency probabilities
_CLEAR_MARGIN_NATS = 5  # (CMI - epsilon) * rows, for an edge without an adjacency probability
_MODEL_FAMILY_DESCRIPTIONS = {
    "table": "from the full table",
    "linear": "by regression on the numbers, with curves and interactions where they fit",
    "probit": "by probit regression, with curves and interactions where they fit",
}
_ORIENTATION_REASONS: dict[str, str] = {
    OrientationBasis.KNOWLEDGE: "The order of the two was given beforehand.",
    OrientationBasis.EXOGENEITY: "Nothing else in the table can cause {a}.",
    OrientationBasis.TIME: "{a} comes earlier in time.",
    OrientationBasis.EXPERIMENT: "An experiment shows the direction.",
    OrientationBasis.MEASUREMENT: "{b} is one of the signs by which {a} is known.",
    OrientationBasis.COLLIDER: (
        "The direction comes from how {a} and another cause of {b} act together."
    ),
    OrientationBasis.PROPAGATION: "The direction follows from other arrows.",
    OrientationBasis.NOISE: (
        "The direction comes from the shape of what is left unexplained in {b}."
    ),
    OrientationBasis.POSTERIOR: "Nearly all the graphs that fit the data have this direction.",
}


class FindingKind(Enum):
    """The orientation status of an edge, with its heading and explanation in the report."""

    KNOWN = (
        "Causes whose direction is known",
        "The direction was given, or follows from time, an experiment, or common sense about such "
        "things as age and sex. Outside an experiment, something hidden could still drive both.",
    )
    SUGGESTED = (
        "Causes that the data suggest",
        "Only patterns in the data give these their direction. Check them against what you know.",
    )
    ONE_WAY = (
        "Links that can run only one way",
        "The data suggest that the second does not affect the first. Something hidden may drive "
        "both.",
    )
    CONFOUNDED = (
        "Links through a hidden cause",
        "The data suggest that neither causes the other, but that something hidden drives both.",
    )
    UNKNOWN = (
        "Links of unknown direction",
        "The two go together, but the data do not tell which causes which, or whether either does.",
    )
    PREDICTIVE = (
        "Links that help to predict",
        "They were chosen for that alone, and are not causes. The model predicts from all the "
        "other values of a row. With only a few observed, its chances are rough.",
    )
    INDICATOR = (
        "Hidden traits",
        "Nobody measured these. Each is inferred from the variables that show it. A reversed "
        "one falls as the trait rises.",
    )
    INFORMATION = ("What the decisions know", "This is no cause, but what a choice can depend on.")

    def __init__(self, heading: str, meaning: str) -> None:
        self.heading = heading
        self.meaning = meaning


@dataclass(frozen=True)
class EdgeFinding:
    edge: Edge  # the displayed edge
    kind: FindingKind
    title: str
    size: str | None
    verdict: str
    direction: str
    evidence: Sequence[str]  # test statistics and edge probabilities

    @property
    def sort_key(self) -> tuple[bool, bool, float]:
        """Sort by descending magnitude, with low-probability and autoregressive edges last."""
        is_autoregressive = get_series_name(self.edge.source) == self.edge.target
        return (
            (self.edge.adjacency_probability or 1) < _PROBABLE_THRESHOLD,
            is_autoregressive,
            -self.edge.magnitude,
        )


def build_findings(model: Model, solver: MarginalSolver | None) -> list[EdgeFinding]:
    """Build one finding per displayed edge, in order. `solver` is None for a model without CPTs."""
    graph = get_intended_structure(model)
    findings = []
    for edge in graph.display_edges:
        dag_edge = graph.find_edge(edge.source, edge.target)
        orientation_source = (
            graph.get_orientation_basis(dag_edge)
            if dag_edge and dag_edge.directed and dag_edge.source == edge.source
            else ""
        )
        kind = _classify_edge(model, edge, orientation_source)
        first, second = edge.source, edge.target
        is_backwards = not edge.directed and graph.knowledge.is_exogenous_relative_to(second, first)
        if is_backwards or first == get_target(model):
            first, second = second, first
        calendar_title = _format_calendar_title(model, edge)
        effect_size = None
        if dag_edge and solver and kind is not FindingKind.INFORMATION and not calendar_title:
            effect_size = describe_effect_size(solver, dag_edge, first) or _describe_sign(
                solver.network, edge
            )
        findings.append(
            EdgeFinding(
                edge,
                kind,
                calendar_title
                or _format_title(kind, format_lagged_names(first), format_lagged_names(second)),
                effect_size,
                _describe_confidence(model, edge) if kind is not FindingKind.INFORMATION else "",
                _describe_orientation(kind, edge, orientation_source),
                list(_describe_evidence(model, dag_edge)) if dag_edge else [],
            )
        )
    return findings


def _classify_edge(model: Model, edge: Edge, orientation_source: str) -> FindingKind:
    if get_target(model):
        return FindingKind.PREDICTIVE
    if edge.target in get_diagram(model).pure_decisions:
        return FindingKind.INFORMATION
    if not edge.directed:
        return {"<->": FindingKind.CONFOUNDED, "o->": FindingKind.ONE_WAY}.get(
            edge.type, FindingKind.UNKNOWN
        )
    if orientation_source == OrientationBasis.MEASUREMENT:
        return FindingKind.INDICATOR
    metadata = get_fit_metadata(model)
    return (
        FindingKind.KNOWN
        if orientation_source in A_PRIORI_BASES or not (metadata and metadata.rows)
        else FindingKind.SUGGESTED
    )


def _format_title(kind: FindingKind, source: str, target: str) -> str:
    return {
        FindingKind.KNOWN: f"{source} affects {target}",
        FindingKind.SUGGESTED: f"{source} may affect {target}",
        FindingKind.ONE_WAY: f"{source} may affect {target}",
        FindingKind.INDICATOR: f"{source} shows in {target}",
        FindingKind.INFORMATION: f"{source} is known when {target} is chosen",
    }.get(kind, f"{source} goes with {target}")


def _format_calendar_title(model: Model, edge: Edge) -> str | None:
    if not (isinstance(model, Network) and model.dynamics and model.origin):
        return None
    for period in model.dynamics.seasons:
        if edge.source == format_season_name(period):
            return f"{edge.target} follows a cycle of {period:g} steps"
    return f"{edge.target} drifts over time" if edge.source == model.origin.reading.time else None


def _describe_sign(model: Network, edge: Edge) -> str | None:
    if not edge.sign:
        return None
    source, target = (model.nodes[name].variable for name in (edge.source, edge.target))
    return (
        f"Cases with {format_lagged_names(source.describe_shift(True))} tend to have "
        f"{format_lagged_names(target.describe_shift(edge.sign == '+'))}. "
        "There is no fair way to say by how much."
    )


def _describe_confidence(model: Model, edge: Edge) -> str:
    metadata = get_fit_metadata(model)
    if edge.cmi is None or edge.epsilon is None or metadata is None:
        return "Not tested" if metadata and metadata.searched else "As the author gave it"
    if edge.cmi <= edge.epsilon:
        return "Could be chance"
    if edge.adjacency_probability is None:
        is_clear = (edge.cmi - edge.epsilon) * metadata.rows > _CLEAR_MARGIN_NATS
        return "Almost certainly a real link" if is_clear else "Probably a real link"
    if edge.adjacency_probability >= _CERTAIN_THRESHOLD:
        return "Almost certainly a real link"
    return (
        "Probably a real link"
        if edge.adjacency_probability >= _PROBABLE_THRESHOLD
        else "A doubtful link"
    )


def _describe_orientation(kind: FindingKind, edge: Edge, orientation_source: str) -> str:
    source, target = format_lagged_names(edge.source), format_lagged_names(edge.target)
    if kind in (FindingKind.KNOWN, FindingKind.SUGGESTED, FindingKind.INDICATOR):
        default_basis = (
            OrientationBasis.KNOWLEDGE if kind is FindingKind.KNOWN else OrientationBasis.POSTERIOR
        )
        return _ORIENTATION_REASONS.get(
            orientation_source, _ORIENTATION_REASONS[default_basis]
        ).format(a=source, b=target)
    return kind.meaning


def _describe_evidence(model: Model, edge: Edge) -> Iterator[str]:
    if edge.cmi is not None and edge.epsilon is not None:
        conditioning_set = format_list(
            map(format_lagged_names, edge.get_conditioning_set(model.dag)), 20
        )
        condition = f", once {conditioning_set} is known," if conditioning_set else ""
        yield (
            f"What one tells about the other{condition} is "
            f"{edge.cmi:.4g} nats. That is their conditional mutual information, in natural units. "
            f"Chance alone would seldom give more than {edge.epsilon:.4g}."
        )
        yield (
            f"It is as strong as a correlation of {edge.magnitude:.2f}, and was estimated "
            f"{_MODEL_FAMILY_DESCRIPTIONS.get(edge.form, _MODEL_FAMILY_DESCRIPTIONS['table'])}."
        )
    if edge.strength is not None:
        yield f"It was found in {edge.strength:.0%} of further searches, each on half of the rows."
    elif edge.probability is not None:
        yield f"Of the graphs that fit the data about as well, {edge.probability:.0%} have it."
