"""Reads a TOML network, which is either standalone or extends its `base` model."""

import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats.assemble import NetworkBuilder
from bnlearn_cli.formats.records import restore_applicability
from bnlearn_cli.formats.toml import schema
from bnlearn_cli.formats.toml.schema import format_state, validate_entry
from bnlearn_cli.formats.toml.tables import (
    TableSpecification,
    build_probability_table,
    build_utility_values,
)
from bnlearn_cli.graph.dag import Arc, list_arcs
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.structure import DIRECTED, UNDIRECTED, Structure
from bnlearn_cli.network.fit_metadata import FitMetadata
from bnlearn_cli.network.network import (
    Model,
    Network,
    Node,
    get_intended_structure,
    require_network,
)
from bnlearn_cli.network.tables import check_table_size
from bnlearn_cli.notes import NoteKind

_EMPTY_NETWORK = Network.of([])


def read_toml(content: bytes, load_base: Callable[[str], Model]) -> Network:
    try:
        file = validate_entry("the file", tomllib.loads(content.decode()), schema.TomlFile)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BnlearnError(f"the file contains no valid TOML: {error}") from None
    base = _EMPTY_NETWORK if file.base is None else require_network(load_base(file.base))
    variables = _validate_entries("variable", file.variables, schema.TomlVariable)
    decisions = _validate_entries("decision", file.decisions, schema.TomlDecision)
    builder = NetworkBuilder()
    builder.inherit_base(base, redefined=variables)
    for name, entry in variables.items():
        _declare_variable(builder, name, entry)
    for name, decision in decisions.items():
        if decision.states is not None:
            states = tuple(map(format_state, decision.states))
            builder.declare_variable(f"decision {name!r}", Variable(name, states))
    for name, entry in variables.items():
        _define_node(builder, name, entry)
    for name, decision in decisions.items():
        builder.add_decision(f"decision {name!r}", name, decision.knows, decision.states is None)
    for name, utility in _validate_entries("utility", file.utilities, schema.TomlUtility).items():
        location = f"utility {name!r}"
        rows = _validate_rows(location, utility.rows, schema.TomlUtilityRow)
        table = _build_table_specification(
            builder, location, name, utility.parents, (row.when for row in rows)
        )
        builder.add_utility(
            location, name, list(table.parents), build_utility_values(table, rows, utility.default)
        )
    nodes = {node.name: node for node in builder.build_nodes()}
    structure = _build_structure(base, nodes, variables)
    fit_metadata = base.origin or FitMetadata(rows=0, columns=len(nodes), searched=False)
    expert_prior_names = [
        name for name in variables if nodes[name].table.is_expert_prior and fit_metadata.rows
    ]
    fit_metadata = replace(
        fit_metadata,
        settings=replace(fit_metadata.settings, knowledge=structure.knowledge),
        notes=(*fit_metadata.notes, *NoteKind.EXPERT_CPTS.build_notes(expert_prior_names)),
    )
    return replace(
        base, nodes=nodes, structure=structure, origin=fit_metadata, diagram=builder.diagram
    )


def _validate_entries[Entry](
    kind: str, entries: Mapping[str, object], entry_type: type[Entry]
) -> dict[str, Entry]:
    return {
        name: validate_entry(f"{kind} {name!r}", entry, entry_type)
        for name, entry in entries.items()
    }


def _validate_rows[Entry](
    location: str, rows: Sequence[object], entry_type: type[Entry]
) -> list[Entry]:
    return [
        validate_entry(f"{location}, row {row_number}", row, entry_type)
        for row_number, row in enumerate(rows, 1)
    ]


def _declare_variable(builder: NetworkBuilder, name: str, entry: schema.TomlVariable) -> None:
    """Declare a variable. One inherited from the base keeps its states, and only gets a new CPT."""
    location = f"variable {name!r}"
    inherited = builder.variables.get(name)
    states = tuple(map(format_state, entry.states or ()))
    if inherited is None:
        variable = Variable(
            name=name,
            states=states,
            bins=entry.bins,
            gap_state=entry.gap_state,
            means=entry.means,
            ordered=entry.ordered,
            indicators=entry.indicators,
            missing=entry.missing,
            applicability=restore_applicability(entry.applicability),
        )
        builder.declare_variable(location, variable)
    elif states not in ((), inherited.states):
        raise BnlearnError(
            f"{location}: the base model declares other states; omit the key 'states'"
        )


def _define_node(builder: NetworkBuilder, name: str, entry: schema.TomlVariable) -> None:
    location = f"variable {name!r}"
    rows = _validate_rows(location, entry.rows, schema.TomlTableRow)
    referenced_names = [*(row.when for row in rows), entry.noisy_or or entry.noisy_max or ()]
    specification = _build_table_specification(
        builder, location, name, entry.parents, referenced_names
    )
    parents = tuple(specification.parents)
    builder.get_table_shape(location, name, parents)
    for parent in entry.undirected:
        specification.get_parent(location, parent)
    variable = builder.variables[name]
    builder.add_node(
        location,
        Node(variable, parents, build_probability_table(specification, variable, entry, rows)),
    )


def _build_table_specification(
    builder: NetworkBuilder,
    location: str,
    name: str,
    parents: Sequence[str] | None,
    referenced_names: Iterable[Collection[str]],
) -> TableSpecification:
    """Build a table's specification. If `parents` is None, infer them from `referenced_names`."""
    if parents is None:
        parents = list(dict.fromkeys(parent for names in referenced_names for parent in names))
    check_table_size(name, [*builder.get_cardinalities(location, parents), 1])
    return TableSpecification(location, {parent: builder.variables[parent] for parent in parents})


def _build_structure(
    base: Network, nodes: Mapping[str, Node], entries: Mapping[str, schema.TomlVariable]
) -> Structure:
    """Merge the file's edges with the base's edges into variables that are not redefined.

    The file's edges are required, except those listed under `undirected`.
    """
    graph = get_intended_structure(base)
    dag = {name: node.parents for name, node in nodes.items()}
    is_new = {name: name in entries or name not in base.nodes for name in nodes}
    undirected_arcs = {
        (parent, name) for name, entry in entries.items() for parent in entry.undirected
    }
    directed_arcs: list[Arc[str]] = [
        arc for arc in list_arcs(dag) if is_new[arc[1]] and arc not in undirected_arcs
    ]
    inherited_required = [
        (source, target) for source, target in graph.knowledge.required if not is_new.get(target)
    ]
    knowledge = (
        replace(graph.knowledge, required=[*inherited_required, *directed_arcs])
        if base.nodes
        else Knowledge(directed_arcs)
    )
    edges = [edge for edge in graph.edges if not is_new[edge.target]]
    keeps_tied_edges = sum(edge.tied for edge in edges) == sum(edge.tied for edge in graph.edges)
    for edge in Structure.from_dag(dag, knowledge).edges:
        if is_new[edge.target]:
            is_undirected = (edge.source, edge.target) in undirected_arcs
            marks = UNDIRECTED if is_undirected else DIRECTED
            edges.append(replace(edge, marks=marks, tied=is_undirected and edge.directed))
    return replace(
        graph,
        nodes=list(nodes),
        edges=edges,
        knowledge=knowledge,
        orientations=graph.orientations if keeps_tied_edges and not undirected_arcs else {},
        unobserved=[*graph.unobserved, *(name for name in entries if entries[name].latent)],
    )
