"""The `--json` output of show, explain, dsep, cutset and compare."""

from collections.abc import Sequence

from bnlearn_cli.cli.json_output.base import Arcs, JsonObject, format_notes
from bnlearn_cli.cli.json_output.data import IndependenceTestJson, build_test_json
from bnlearn_cli.formats.model import serialize_counts
from bnlearn_cli.graph.dag import build_child_map, find_markov_blanket
from bnlearn_cli.graph.structure import Edge
from bnlearn_cli.network.network import Model, Network, get_fit_metadata, get_structure
lazy from bnlearn_cli.diagnostics.explanation import Explanation


class EndpointsJson(JsonObject, kw_only=True, rename={"source": "from", "target": "to"}):
    source: str
    target: str


class EdgeJson(EndpointsJson, kw_only=True):
    directed: bool
    cmi: float | None = None
    epsilon: float | None = None
    size: float | None = None
    probability: float | None = None
    direction: float | None = None
    strength: float | None = None
    forward: float | None = None
    backward: float | None = None
    sign: str | None = None
    fixed_by: str | None = None


class PagEdgeJson(EndpointsJson, kw_only=True):
    type: str


class ShowJson(JsonObject, kw_only=True):
    nodes: list[str]
    edges: list[EdgeJson]
    rival_edges: list[EdgeJson]
    pag: list[PagEdgeJson] | None = None
    rows: int | None
    notes: list[str]


class NodeJson(JsonObject, kw_only=True):
    name: str
    states: Sequence[str]
    parents: Sequence[str]
    children: Sequence[str]
    markov_blanket: Sequence[str]
    cpt: list[list[float]]
    counts: list[list[float]] | None
    intervals: list[list[list[float]]] | None


class ClaimJson(JsonObject, kw_only=True):
    given: Sequence[str]
    dependent: bool
    test: IndependenceTestJson | None
    support: str | None


class DirectionJson(JsonObject, kw_only=True):
    cause: str
    reason: str


class ExplainJson(JsonObject, kw_only=True):
    kind: str
    claims: list[ClaimJson]
    edge: EdgeJson | None
    direction: DirectionJson | None
    cutset: Sequence[str] | None
    rival: EdgeJson | None
    knowledge: Sequence[str]
    notes: list[str]
    pag_edge: PagEdgeJson | None


class PathNodeJson(JsonObject, kw_only=True):
    node: str
    kind: str
    reason: str


class DsepJson(JsonObject, kw_only=True):
    separated: bool
    path: Sequence[str] | None
    reasons: list[PathNodeJson]


class CutsetJson(JsonObject, kw_only=True):
    cutset: Sequence[str] | None


class CompareJson(JsonObject, kw_only=True):
    shd: int
    missing: Arcs
    extra: Arcs
    turned: Arcs


def build_show_json(model: Model) -> ShowJson:
    fit_metadata, graph = get_fit_metadata(model), get_structure(model)
    return ShowJson(
        nodes=list(model.nodes),
        edges=[
            _build_edge_json(edge, graph.get_orientation_basis(edge) if edge.directed else None)
            for edge in model.edges
        ],
        rival_edges=[_build_edge_json(edge) for edge in model.rival_edges],
        pag=None if graph.pag is None else [_build_pag_edge_json(edge) for edge in graph.pag],
        rows=fit_metadata.rows if fit_metadata else None,
        notes=format_notes(fit_metadata.notes if fit_metadata else ()),
    )


def build_node_json(model: Model, name: str, level: float) -> NodeJson:
    node = model.nodes[name] if isinstance(model, Network) else None
    return NodeJson(
        name=name,
        states=node.states if node else (),
        parents=model.dag[name],
        children=build_child_map(model.dag)[name],
        markov_blanket=find_markov_blanket(model.dag, name),
        cpt=node.cpt.tolist() if node else [],
        counts=serialize_counts(node.counts) if node else None,
        intervals=(
            node.table.compute_intervals(level).tolist()
            if node and node.table.has_intervals
            else None
        ),
    )


def build_explain_json(explanation: Explanation) -> ExplainJson:
    direction, pag_edge = explanation.direction, explanation.pag_edge
    return ExplainJson(
        kind=explanation.kind,
        claims=[
            ClaimJson(
                given=claim.given,
                dependent=claim.dependent,
                test=None if claim.test is None else build_test_json(claim.test),
                support=claim.support,
            )
            for claim in explanation.claims
        ],
        edge=_build_edge_json(explanation.edge) if explanation.edge else None,
        direction=(
            DirectionJson(cause=direction.cause, reason=direction.reason) if direction else None
        ),
        cutset=explanation.cutset,
        rival=_build_edge_json(explanation.rival) if explanation.rival else None,
        knowledge=explanation.knowledge,
        notes=format_notes(explanation.notes),
        pag_edge=_build_pag_edge_json(pag_edge) if pag_edge else None,
    )


def _build_edge_json(edge: Edge, fixed_by: str | None = None) -> EdgeJson:
    return EdgeJson(
        source=edge.source,
        target=edge.target,
        directed=edge.directed,
        cmi=edge.cmi,
        epsilon=edge.epsilon,
        size=edge.size,
        probability=edge.probability,
        direction=edge.direction,
        strength=edge.strength,
        forward=edge.forward,
        backward=edge.backward,
        sign=edge.sign,
        fixed_by=fixed_by,
    )


def _build_pag_edge_json(edge: Edge) -> PagEdgeJson:
    return PagEdgeJson(source=edge.source, target=edge.target, type=edge.type)
