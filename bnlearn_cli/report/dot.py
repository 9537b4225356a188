"""The Graphviz DOT writer. Every graph image is rendered from its output."""

import html
import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from bnlearn_cli.errors import escape_control_characters
from bnlearn_cli.formats.registry import RenderOptions
from bnlearn_cli.graph.dag import Arc, find_markov_blanket, find_reachable, sort_topologically
from bnlearn_cli.graph.pag import ARROW, CIRCLE
from bnlearn_cli.graph.structure import UNDIRECTED, Edge, Structure
from bnlearn_cli.network.diagram import InfluenceDiagram
from bnlearn_cli.network.network import (
    Model,
    check_variables,
    get_diagram,
    get_structure,
    get_target,
    require_network,
)
from bnlearn_cli.preprocessing.dynamics import parse_lagged_name
from bnlearn_cli.report.edge_descriptions import PAG_EDGE_DESCRIPTIONS, get_orientation_basis
from bnlearn_cli.report.text_formatting import format_percent, truncate_text
lazy from bnlearn_cli.inference.marginals import MarginalSolver
lazy from bnlearn_cli.report.decision_policy import PolicySummary

MAX_BAR_STATES = 12  # A variable with more states is drawn without bars.
_MIN_SOLID_PROBABILITY = 0.5  # An edge with a lower probability is dashed.
_MIN_UNLABELLED_PROBABILITY = 0.95  # A bootstrap strength is labelled regardless.
_MAX_SPLINE_EDGES = 500  # A larger graph gets a fast layout with straight edges.
_MIN_GRID_COLUMNS = 5  # of the grid of isolated nodes
_MAX_STRING_LENGTH = 2000  # characters, so that a token fits the 16 KiB of Graphviz's scanner
_ARROW_SHAPES = {ARROW: "normal", CIRCLE: "odot"}
_FONT = 'fontname="Helvetica"'
_BAR_TEMPLATE = (
    '<TR><TD ALIGN="RIGHT"><FONT POINT-SIZE="10">{label}  </FONT></TD>'
    '<TD WIDTH="56" HEIGHT="11" FIXEDSIZE="TRUE" '
    'BGCOLOR="#3d6fa8;{fill_fraction:.3f}:#ffffff"></TD>'
    '<TD WIDTH="40" ALIGN="LEFT"><FONT POINT-SIZE="10">{percentage}</FONT></TD></TR>'
)
_DECISION_STYLE = ', style=filled, fillcolor="#dff0d8", color="#4f8a3d", penwidth=2'
_UTILITY_STYLE = ', class=stake, shape=hexagon, style=filled, fillcolor="#fdf0d0", color="#b58a1e"'
_INFORMATION_ARC_STYLE = ", style=dotted"
_CLUSTER_STYLE = 'graph [label="", style="rounded,filled", color="#f1f3f6"]'
_DEFAULT_STYLES = (
    f'  graph [pad=0.3, ranksep=0.45, {_FONT}, fontsize=10, fontcolor="#5b6675"];',
    '  node [shape=box, style="rounded,filled", fillcolor="#e8f0fa", color="#5580b0"];',
    f"  node [height=0.4, {_FONT}, fontsize=14];",
    f'  edge [color="#44546a", {_FONT}, fontsize=11, fontcolor="#44546a"];',
)


def write(network: Model, view: RenderOptions) -> str:
    marginals: Mapping[str, np.ndarray] = {}
    if view.bars:
        marginals = MarginalSolver(
            PolicySummary.from_network(require_network(network)).network
        ).compute_marginals()[0]
    return _format_graph(network, get_structure(network), view, marginals, has_legend=True)


def format_report_graph(
    network: Model, graph: Structure, marginals: Mapping[str, np.ndarray]
) -> str:
    """Format the report's graph, with the ids n0, n1..., e0, e1... and u0, u1... in model order."""
    return _format_graph(network, graph, RenderOptions(), marginals, has_legend=False)


def _format_graph(
    network: Model,
    graph: Structure,
    view: RenderOptions,
    marginals: Mapping[str, np.ndarray],
    has_legend: bool,
) -> str:
    names = list(network.nodes)
    if view.focus is not None:
        check_variables(network, focus=[view.focus])
        neighborhood = {
            view.focus,
            *find_markov_blanket(network.dag, view.focus),
            *(endpoint for edge in graph.incident_edges[view.focus] for endpoint in edge.pair),
        }
        neighborhood |= {parse_lagged_name(name)[0] for name in neighborhood}
        names = [name for name in names if name in neighborhood]
    ids = {name: _format_id(name) for name in names}
    diagram = get_diagram(network)
    edges = [edge for edge in graph.display_edges if edge.pair <= ids.keys()]
    series = map_lags_to_series(graph)
    ids |= {name: _format_id(series[name]) for name in names if name in series}
    layout = (
        "nslimit=1, nslimit1=1, mclimit=0.2, splines=line"
        if len(edges) > _MAX_SPLINE_EDGES
        else "nslimit=10"
    )
    # Indicators are laid out in columns. Without newrank, Graphviz drops a tier's nodes from their
    # cluster.
    layout += ", rankdir=LR, newrank=true" * bool(graph.latent_indicators)
    lines = [
        "digraph network {",
        f"  graph [{layout}, label={_quote_string(_format_legend(network, edges) * has_legend)}];",
        *_DEFAULT_STYLES,
    ]
    for node_index, name in enumerate(names):
        if name in series or (graph.knowledge.is_lagged(name) and not graph.incident_edges[name]):
            continue
        label = _quote_string(_wrap_label(name))
        if name in marginals and len(marginals[name]) <= MAX_BAR_STATES:
            label = _format_bar_label(
                name, require_network(network).nodes[name].states, marginals[name].tolist()
            )
        attributes = _DECISION_STYLE * (name in diagram.decisions)
        attributes += ', fillcolor="#ffd666"' * (name == view.focus)
        attributes += ', class=latent, style="rounded,dashed"' * (name in graph.unobserved)
        attributes += ", selected=yes, peripheries=2" * (name in graph.selected)
        lines.append(f"  {ids[name]} [id=n{node_index}, label={label}{attributes}];")

    lags = _merge_lagged_edges(edges, series)
    arcs = []
    for index, edge in enumerate(edges):
        if edge.source in series and edge not in lags:
            continue
        attributes = _format_edge_attributes(
            edge, get_orientation_basis(network, edge), lags.get(edge, ())
        )
        attributes += _INFORMATION_ARC_STYLE * (edge.target in diagram.pure_decisions)
        arcs.append((ids[edge.source], ids[edge.target], f"id=e{index}, {attributes}"))
    for name, decision in diagram.decisions.items():
        for informational_parent in decision.informational_parents if decision.is_variable else ():
            if informational_parent in ids and name in ids:
                arcs.append(
                    (ids[informational_parent], ids[name], f"class=stake{_INFORMATION_ARC_STYLE}")
                )
    pairs = [(source, target) for source, target, _ in arcs if source != target]
    rows = _split_tiers(graph, ids, pairs)
    backward_arcs = _find_backward_arcs(rows, pairs)
    for source, target, attributes in arcs:
        attributes += ", constraint=false" * ((source, target) in backward_arcs)
        lines.append(f"  {source} -> {target} [{attributes}];")
    lines += _format_latent_clusters(graph, ids)
    lines += _format_utilities(diagram, ids)
    connected = {series.get(name, name) for edge in graph.display_edges for name in edge.pair}
    positioned = {
        *connected,
        *graph.knowledge.tier_index,
        *graph.knowledge.past,
        *diagram.decisions,
    }
    isolated = [ids[name] for name in names if name not in positioned]
    return "\n".join([*lines, *_format_ranks(rows), *_format_isolated_grid(isolated), "}"]) + "\n"


def map_lags_to_series(graph: Structure) -> dict[str, str]:
    """Map each lagged variable of a dynamic network to the series that represents it when drawn."""
    series_by_name = {name: parse_lagged_name(name)[0] for name in graph.knowledge.past}
    return {name: series for name, series in series_by_name.items() if series != name}


def _merge_lagged_edges(edges: Sequence[Edge], series: Mapping[str, str]) -> dict[Edge, list[int]]:
    """Map the strongest lagged edge between each pair of series to all the lags of that pair."""
    edges_by_pair = defaultdict(list)
    for edge in edges:
        if edge.source in series:
            edges_by_pair[series[edge.source], edge.target].append(edge)
    return {
        max(parallel_edges, key=lambda edge: edge.magnitude): sorted(
            parse_lagged_name(edge.source)[1] for edge in parallel_edges
        )
        for parallel_edges in edges_by_pair.values()
    }


def _format_latent_clusters(graph: Structure, ids: Mapping[str, str]) -> Iterator[str]:
    """Yield a shaded Graphviz cluster for each latent variable and its indicators."""
    for index, (name, indicators) in enumerate(graph.latent_indicators.items()):
        members = "; ".join(ids[member] for member in (name, *indicators) if member in ids)
        yield f"  subgraph cluster_{index} {{{_CLUSTER_STYLE}; {members}}}"


def _format_utilities(diagram: InfluenceDiagram, ids: Mapping[str, str]) -> Iterator[str]:
    for index, (name, utility) in enumerate(diagram.utilities.items()):
        if parents := [ids[parent] for parent in utility.parents if parent in ids]:
            node_id = _format_id(name)
            label = _quote_string(_wrap_label(name))
            yield f"  {node_id} [id=u{index}, label={label}{_UTILITY_STYLE}];"
            yield from (f"  {parent} -> {node_id} [class=stake];" for parent in parents)


def _split_tiers(
    graph: Structure, ids: Mapping[str, str], arcs: Sequence[Arc[str]]
) -> list[list[str]]:
    """Split the tiers into rows of node ids, with at most one of the `arcs` within any row.

    Graphviz overprints several edges within a rank, and can abort when it orders their labels. A
    tier with several edges therefore gets a row for each generation of its nodes.
    """
    order = [ids[name] for name in sort_topologically(graph.dag) if name in ids]
    rows: list[list[str]] = []
    for tier in graph.knowledge.tiers:
        members = dict.fromkeys(ids[name] for name in tier if name in ids)
        inner_arcs = [arc for arc in arcs if arc[0] in members and arc[1] in members]
        neighbors = defaultdict(list)
        for source, target in inner_arcs if len(inner_arcs) > 1 else ():
            neighbors[source].append(target)
            neighbors[target].append(source)
        depths: dict[str, int] = {}
        for node in filter(members.__contains__, order):
            if node not in depths:
                depths[node] = 1 + max(
                    (depths.get(neighbor, -1) for neighbor in neighbors[node]), default=-1
                )
        for depth in sorted(set(depths.values())):
            rows.append([node for node in members if depths[node] == depth])
    return rows


def _find_backward_arcs(rows: Sequence[Sequence[str]], arcs: Sequence[Arc[str]]) -> set[Arc[str]]:
    """Find the arcs that would close a cycle through the `rows`, as a lagged edge can.

    They must not constrain the ranking, or Graphviz may break the cycle by swapping two tiers.
    """
    leaders = {node: row[0] for row in rows for node in row}
    successors = defaultdict(set, {row[0]: {next_row[0]} for row, next_row in pairwise(rows)})
    backward = set()
    for arc in arcs if rows else ():
        source, target = (leaders.get(node, node) for node in arc)
        if source == target or target in successors[source]:
            continue
        if source in find_reachable([target], successors.__getitem__):
            backward.add(arc)
        else:
            successors[source].add(target)
    return backward


def _format_ranks(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    yield from (f"  {{rank=same; {'; '.join(row)};}}" for row in rows)
    yield from (
        f"  {row[0]} -> {next_row[0]} [style=invis, weight=0];" for row, next_row in pairwise(rows)
    )


def _format_isolated_grid(isolated: Sequence[str]) -> Iterator[str]:
    """Yield invisible edges that arrange the `isolated` nodes in a grid."""
    column_count = max(math.ceil(math.sqrt(len(isolated))), _MIN_GRID_COLUMNS)
    yield from (
        f"  {upper} -> {lower} [style=invis];"
        for upper, lower in zip(isolated, isolated[column_count:], strict=False)
    )


def _format_bar_label(name: str, states: Sequence[str], probabilities: Sequence[float]) -> str:
    """Format an HTML-like label with the name, and a bar and a percentage for each state."""
    title = "<BR/>".join(map(html.escape, _wrap_label(name).splitlines())) or "?"
    rows = [f'<TR><TD COLSPAN="3">{title}</TD></TR>']
    for state, probability in zip(states, probabilities, strict=True):
        label = html.escape(truncate_text(state, 30).strip() or "?")
        fill_fraction = min(
            max(probability, 0.002), 0.998
        )  # At 0 or 1, Graphviz would blend the colours.
        rows.append(
            _BAR_TEMPLATE.format(
                label=label, fill_fraction=fill_fraction, percentage=format_percent(probability)
            )
        )
    return f'<<TABLE BORDER="0" CELLSPACING="2" CELLPADDING="1">{"".join(rows)}</TABLE>>'


def _format_edge_attributes(edge: Edge, basis: str, lags: Sequence[int]) -> str:
    width = 1.2 if edge.cmi is None else 0.6 + 4.4 * edge.magnitude
    arrow_size = 0.5 + 0.25 * width  # The outline would fill a smaller hollow arrowhead.
    attributes = [f"penwidth={width:.2f}", f"arrowsize={arrow_size:.2f}"]
    label_parts = [edge.sign.replace("-", "–")] if edge.sign else []
    if lags:
        label_parts.insert(0, "lag " + " & ".join(map(str, lags)))
    if edge.marks == UNDIRECTED:
        attributes.append("dir=none")
    elif not edge.directed:
        attributes.append(
            "dir=both, arrowtail={}, arrowhead={}".format(*map(_ARROW_SHAPES.get, edge.marks))
        )
    if basis == "data":
        attributes.append("arrowhead=empty")
    if edge.adjacency_probability is not None and _is_labelled(edge):
        attributes.append(
            f"style={'dashed' if edge.adjacency_probability < _MIN_SOLID_PROBABILITY else 'solid'}"
        )
        label_parts.append(f"{edge.adjacency_probability:.0%}")
    return ", ".join([*attributes, *[f'label=" {", ".join(label_parts)}"'] * bool(label_parts)])


def _is_labelled(edge: Edge) -> bool:
    return edge.strength is not None or (
        edge.probability is not None and edge.probability < _MIN_UNLABELLED_PROBABILITY
    )


def _format_legend(network: Model, edges: Sequence[Edge]) -> str:
    edge_types = {edge.type for edge in edges}
    target = get_target(network)
    target_label = escape_control_characters(target or "")
    graph = get_structure(network)
    has_pag = graph.pag is not None
    bases = {get_orientation_basis(network, edge) for edge in edges}
    entries = {
        f"Chosen to predict {target_label}: the edges are not causes": target,
        "Lag: after so many steps; with none, within the same step": graph.knowledge.past,
        "Dashed box: a latent variable, with its items in the shade": graph.unobserved,
        "Square box: a decision, which knows what the dotted lines bring. Hexagon: a utility": (
            get_diagram(network)
        ),
        "Width: the size of the link, like a partial correlation": any(edge.cmi for edge in edges),
        "No arrowhead: the direction is not settled": "---" in edge_types and not target,
        "Hollow arrowhead: the data suggest this direction": "data" in bases,
        "Solid arrowhead: known, or shown by experiment": bases - {"data", ""},
        **{
            f"A {edge_type} B: {description.format(a='A', b='B')}": has_pag
            and edge_type in edge_types
            for edge_type, description in PAG_EDGE_DESCRIPTIONS.items()
        },
        "+ or –: later states go with later, or with earlier ones": any(
            edge.sign for edge in edges
        ),
        "Percentage: the probability of the edge": any(map(_is_labelled, edges)),
    }
    lines = [line for line, is_shown in entries.items() if is_shown]
    return "\n".join([" ", *lines]) if lines else ""  # An empty line can crash Graphviz.


def _wrap_label(name: str) -> str:
    return textwrap.fill(
        escape_control_characters(name),
        32,
        break_long_words=len(name) > 200,
        break_on_hyphens=False,
    )


def _format_id(name: str) -> str:
    """Quote a node's name. Graphviz reserves the names that start with %."""
    return _quote_string(" " * name.startswith("%") + escape_control_characters(name))


def _quote_string(text: str) -> str:
    if len(text) > _MAX_STRING_LENGTH:
        starts = range(0, len(text), _MAX_STRING_LENGTH)
        return " + ".join(
            _quote_string(text[start : start + _MAX_STRING_LENGTH]) for start in starts
        )
    for character, escaped in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n")):
        text = text.replace(character, escaped)
    return f'"{text}"'
