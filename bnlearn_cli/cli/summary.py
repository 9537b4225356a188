"""Human-readable summaries of a network or a single node."""

import shlex

from bnlearn_cli.cli import console
from bnlearn_cli.errors import format_count, format_list
from bnlearn_cli.graph.dag import find_markov_blanket
from bnlearn_cli.graph.orientation_questions import rank_orientation_questions
from bnlearn_cli.graph.structure import PAG_TYPES, Edge
from bnlearn_cli.network.network import (
    Model,
    Network,
    get_diagram,
    get_fit_metadata,
    get_structure,
    get_target,
)
from bnlearn_cli.report.cpt_formatting import format_cpt_rows
from bnlearn_cli.report.edge_descriptions import PAG_EDGE_DESCRIPTIONS, get_orientation_basis
from bnlearn_cli.report.text_formatting import format_headline

_RELATION_LABELS = {
    "parents": "Parents",
    "children": "Children",
    "neighbours": "Undirected neighbors",
}


def print_network(network: Model, max_edges: int | None = None) -> None:
    graph = get_structure(network)
    console.print_heading(format_headline(network, graph, "edge"))
    if graph.pag is not None:
        console.print_lines("This partial ancestral graph (PAG) allows for latent confounders.")
    edges = sorted(graph.display_edges, key=lambda edge: -edge.magnitude)
    columns: dict[str, list[str]] = {
        "Edge": [str(edge) for edge in edges],
        "Sign": [edge.sign or "" for edge in edges],
        "Size": [
            console.format_optional_number(edge.cmi and edge.magnitude, ".2f") for edge in edges
        ],
        "CMI": [console.format_optional_number(edge.cmi, ".4f") for edge in edges],
        "ε": [console.format_optional_number(edge.epsilon, ".4f") for edge in edges],
        "Probability": [
            console.format_optional_number(edge.adjacency_probability, ".0%") for edge in edges
        ],
        "Direction": [console.format_optional_number(edge.direction, ".0%") for edge in edges],
        "Oriented by": [get_orientation_basis(network, edge) for edge in edges],
    }
    columns = {name: cells[:max_edges] for name, cells in columns.items() if any(cells)}
    if columns:
        console.print_lines("")
        console.print_table(list(columns), zip(*columns.values(), strict=True), left_aligned=1)
    connected_names = {name for edge in edges for name in edge.pair}
    isolated_names = [
        name
        for name in network.dag
        if name not in connected_names and not graph.knowledge.is_lagged(name)
    ]
    edge_types = {edge.type for edge in edges}
    non_selected_edges = [
        f"{edge} ({edge.adjacency_probability or 0:.0%})" for edge in network.rival_edges
    ]
    target = get_target(network)
    diagram = get_diagram(network)
    remarks = {
        f"These are the {max_edges} strongest edges; bnlearn show lists all.": max_edges
        and len(edges) > max_edges,
        "A — B means that the data do not identify the direction.": "---" in edge_types
        and not target,
        "Size is the equivalent partial correlation, from 0 to 1.": "Size" in columns,
        "Direction is the probability that an edge runs from left to right.": "Direction"
        in columns,
        **{
            f"{Edge('A', 'B', PAG_TYPES[edge_type])}: {template.format(a='A', b='B')}.": graph.pag
            and edge_type in edge_types
            for edge_type, template in PAG_EDGE_DESCRIPTIONS.items()
        },
        f"Isolated: {format_list(isolated_names, 30)}": isolated_names,
        f"Latent: {format_list(graph.unobserved, 30)}": graph.unobserved,
        f"Decisions: {format_list(diagram.decisions, 30)}": diagram.decisions,
        f"Utilities: {format_list(diagram.utilities, 30)}": diagram.utilities,
        f"Probable unselected edges: {format_list(non_selected_edges)}": non_selected_edges,
    }
    if applicable_remarks := [remark for remark, applies in remarks.items() if applies]:
        console.print_lines("", *applicable_remarks)


def print_orientation_questions(network: Model) -> None:
    """Print the undirected edges whose orientation would orient the most other edges."""
    fit_metadata = get_fit_metadata(network)
    if not fit_metadata or not fit_metadata.searched or get_target(network):
        return
    if not (questions := rank_orientation_questions(get_structure(network))):
        return
    console.print_lines("", "Background knowledge could orient these edges:")
    for question in questions:
        implied_count = round(question.expected_oriented_count - 1)
        gain = (
            f" That would orient about {format_count(implied_count, 'more edge')}."
            if implied_count
            else ""
        )
        console.print_lines(f"  {question.edge.source} — {question.edge.target}.{gain}")
    earlier, later = (
        shlex.quote(name) for name in (questions[0].edge.source, questions[0].edge.target)
    )
    console.print_lines(
        f"Refit with the cause in the earlier tier: --tier {earlier} --tier {later}"
    )


def print_node(network: Model, name: str, level: float) -> None:
    console.print_heading(name)
    for kind, names in get_structure(network).group_neighbors(name).items():
        if names or kind != "neighbours":
            console.print_lines(f"{_RELATION_LABELS[kind]}: {', '.join(names) or 'none'}")
    console.print_lines(
        f"Markov blanket: {', '.join(find_markov_blanket(network.dag, name)) or 'none'}"
    )
    if pag_edges := [str(edge) for edge in get_structure(network).pag or () if name in edge.pair]:
        console.print_lines(f"PAG edges: {', '.join(pag_edges)}")
    if name in get_diagram(network).pure_decisions:
        return console.print_lines("A decision node has no CPT.")
    if not isinstance(network, Network):
        return
    node = network.nodes[name]
    header = [*node.family, "Probability"]
    header += ["Count"] * (node.counts is not None)
    header += [f"{100 * level:g}% interval"] * node.table.has_intervals
    rows = [
        [
            *(parent_states if state == node.states[0] else [""] * len(parent_states)),
            state,
            *filter(None, (cell.probability, cell.count, cell.interval)),
        ]
        for parent_states, cells in format_cpt_rows(network, node, level, len(node.cpt))
        for state, cell in zip(node.states, cells, strict=True)
    ]
    console.print_lines("")
    console.print_table(header, rows, left_aligned=len(node.family))
