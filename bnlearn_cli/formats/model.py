"""The native, lossless JSON model format. `schema` defines its fields."""

from dataclasses import replace
from typing import Any, cast

import msgspec
import numpy as np

from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats import records, schema
from bnlearn_cli.formats.assemble import NetworkBuilder, validate_cells
from bnlearn_cli.formats.continuous_records import (
    restore_equation,
    restore_moments,
    restore_regressor,
    store_equation,
    store_moments,
    store_regressor,
)
from bnlearn_cli.formats.records import CORRUPT_MODEL_MESSAGE
from bnlearn_cli.graph.dag import list_arcs
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.structure import PAG_TYPES, Edge, Structure
from bnlearn_cli.network.dirichlet import IMPUTATION_COUNT, DirichletTable, Prior
from bnlearn_cli.network.network import Model, Network, Node, require_network
from bnlearn_cli.network.tables import FixedTable
from bnlearn_cli.preprocessing.dynamics import TemporalSpec


def write_model_json(model: Model) -> str:
    """Serialize with one line per node and edge, so that files are readable and easy to diff."""
    network = require_network(model)
    pag = network.structure.pag
    record = schema.ModelRecord(
        schema.FORMAT,
        schema.VERSION,
        [_store_node(node, network) for node in network.nodes.values()],
        [records.store_edge(edge, network.structure) for edge in network.edges],
        [records.store_edge(edge, network.structure) for edge in network.rival_edges],
        dict(network.structure.orientations),
        None
        if pag is None
        else [
            schema.PagEdgeRecord(edge.source, edge.target, cast(schema.PagEdgeType, edge.type))
            for edge in pag
        ],
        records.store_prior(network.prior),
        records.store_preprocessing(network.cleaning),
        records.store_fit_metadata(network.origin) if network.origin else None,
        records.store_dynamics(network.dynamics) if network.dynamics else None,
        [store_equation(name, equation) for name, equation in network.equations.items()],
        store_regressor(network.regressor) if network.regressor else None,
        [
            schema.DecisionRecord(name, decision.informational_parents, decision.is_variable)
            for name, decision in network.diagram.decisions.items()
        ],
        [
            schema.UtilityRecord(name, utility.parents, utility.values.tolist())
            for name, utility in network.diagram.utilities.items()
        ],
    )
    members = []
    for key, value in msgspec.structs.asdict(record).items():
        if isinstance(value, list) and value:
            members.append(
                f'  "{key}": [\n    ' + ",\n    ".join(map(_encode_single_line, value)) + "\n  ]"
            )
        elif value or key == "edges" or (key == "pag" and value is not None):
            members.append(f'  "{key}": {_encode_single_line(value)}')
    return "{\n" + ",\n".join(members) + "\n}\n"


def read_model(content: bytes) -> Network:
    record = _decode_record(content)
    prior = records.restore_prior(record.prior)
    fit_metadata = records.restore_fit_metadata(record.origin) if record.origin else None
    builder = _create_builder(record)
    nodes = {
        node.name: _restore_posterior(
            node, node_record, prior, builder.get_cardinalities(CORRUPT_MODEL_MESSAGE, node.family)
        )
        for node, node_record in zip(builder.build_nodes(), record.nodes, strict=True)
    }
    nodes = {
        node_record.name: restore_moments(nodes[node_record.name], node_record.moments, nodes)
        for node_record in record.nodes
    }
    edges = [records.restore_edge(edge) for edge in record.edges]
    non_selected_edges = [records.restore_edge(edge) for edge in record.rival_edges]
    knowledge = fit_metadata.settings.knowledge if fit_metadata else Knowledge()
    pag = [
        Edge(pag_edge.source, pag_edge.target, PAG_TYPES[pag_edge.type])
        for pag_edge in record.pag or ()
    ]
    structure = Structure(
        list(nodes),
        edges,
        knowledge,
        non_selected_edges,
        None if record.pag is None else pag,
        [node_record.name for node_record in record.nodes if node_record.latent],
        record.orientations,
    )
    dynamics = _restore_dynamics(record.dynamics, nodes) if record.dynamics else None
    equations = {
        equation_record.name: restore_equation(equation_record, nodes)
        for equation_record in record.equations
    }
    preprocessing = records.restore_preprocessing(record.cleaning)
    regressor = restore_regressor(record.regressor) if record.regressor else None
    network = Network(
        nodes,
        structure,
        prior,
        preprocessing,
        fit_metadata,
        dynamics,
        equations,
        regressor,
        builder.diagram,
    )
    if sorted((edge.source, edge.target) for edge in edges) != sorted(list_arcs(network.dag)):
        raise BnlearnError(f"{CORRUPT_MODEL_MESSAGE}: its edges do not match its nodes' parents")
    if any(
        name not in nodes for edge in (*edges, *pag) for name in (*edge.pair, *(edge.given or ()))
    ):
        raise BnlearnError(f"{CORRUPT_MODEL_MESSAGE}: an edge references an undeclared variable")
    tied_edge_count = sum(edge.tied for edge in edges)
    if any(
        len(orientation) != tied_edge_count or probability <= 0
        for orientation, probability in record.orientations.items()
    ):
        raise BnlearnError(f"{CORRUPT_MODEL_MESSAGE}: its orientations do not match its edges")
    return network


def _decode_record(content: bytes) -> schema.ModelRecord:
    try:
        header = msgspec.json.decode(content, type=schema.HeaderRecord)
        if header.format != schema.FORMAT or header.version < 1:
            raise BnlearnError(
                f'no model in this JSON: "format" must be "{schema.FORMAT}" and "version" 1 or '
                f"more, got {header.format!r} and {header.version}"
            )
        if header.version > schema.VERSION:
            raise BnlearnError(
                f"the model has format version {header.version}, "
                f"newer than this program's {schema.VERSION}; upgrade bnlearn"
            )
        return msgspec.json.decode(content, type=schema.ModelRecord)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise BnlearnError(
            f"{CORRUPT_MODEL_MESSAGE}{_format_error_location(error, content)}: {error}"
        ) from None


def _restore_dynamics(record: schema.DynamicsRecord, nodes: dict[str, Node]) -> TemporalSpec:
    dynamics = records.restore_dynamics(record)
    for column in dynamics.calendar_columns:
        node = nodes.get(column.name)
        if (
            node is None
            or record.clock.unit == "numbers"
            or not column.matches_variable(node.variable)
        ):
            raise BnlearnError(
                f"{CORRUPT_MODEL_MESSAGE}: calendar column {column.name!r} matches no node"
            )
    return dynamics


def _store_node(node: Node, network: Network) -> schema.NodeRecord:
    table = node.table if isinstance(node.table, DirichletTable) else None
    prior = network.prior
    pseudo_counts = None
    if table and (
        prior.is_learned
        or not np.array_equal(
            table.pseudo_counts,
            prior.compute_pseudo_counts(table.counts, table.parent_cardinalities),
        )
    ):
        pseudo_counts = table.pseudo_counts.tolist()
    return schema.NodeRecord(
        **msgspec.structs.asdict(records.store_variable(node.variable)),
        parents=node.parents,
        counts=serialize_counts(node.counts),
        cpt=node.cpt.tolist(),
        pseudo_counts=pseudo_counts,
        effective_counts=serialize_counts(table.effective_counts) if table else None,
        tuned=bool(table and table.is_tuned),
        stated=node.table.is_expert_prior,
        latent=node.name in network.latent,
        identified=not table or table.is_identified,
        moments=store_moments(node.moments) if node.moments else None,
    )


def _create_builder(record: schema.ModelRecord) -> NetworkBuilder:
    builder = NetworkBuilder()
    for node_record in record.nodes:
        builder.declare_variable(CORRUPT_MODEL_MESSAGE, records.restore_variable(node_record))
    decision_only_names = {
        decision.name for decision in record.decisions if not decision.is_variable
    }
    for node_record in record.nodes:
        if node_record.name not in decision_only_names:
            builder.define_table(
                CORRUPT_MODEL_MESSAGE,
                node_record.name,
                node_record.parents,
                _convert_rows(node_record, node_record.cpt),
            )
    for decision in record.decisions:
        builder.add_decision(
            CORRUPT_MODEL_MESSAGE, decision.name, decision.knows, decision.is_variable
        )
    for utility in record.utilities:
        builder.add_utility(
            CORRUPT_MODEL_MESSAGE, utility.name, utility.parents, np.array(utility.values)
        )
    return builder


def _restore_posterior(
    node: Node, node_record: schema.NodeRecord, prior: Prior, shape: tuple[int, ...]
) -> Node:
    def parse_cells(rows: schema.TableRows, shape: tuple[int, ...] = shape) -> np.ndarray:
        return validate_cells(
            CORRUPT_MODEL_MESSAGE, node.name, _convert_rows(node_record, rows), shape
        )

    if node_record.counts is None:
        return replace(node, table=FixedTable(node.cpt, node_record.stated))
    counts, imputed_counts, pseudo_count_rows = (
        parse_cells(node_record.counts),
        node_record.effective_counts,
        node_record.pseudo_counts,
    )
    if imputed_counts is not None and len(imputed_counts) not in (1, 1 + IMPUTATION_COUNT):
        raise BnlearnError(
            f"{CORRUPT_MODEL_MESSAGE}: {node.name!r} has {len(imputed_counts)} imputations, "
            f"expected 1 or {1 + IMPUTATION_COUNT}"
        )
    if prior.is_learned and not pseudo_count_rows:
        raise BnlearnError(f"{CORRUPT_MODEL_MESSAGE}: {node.name!r} has no pseudo-counts")
    if pseudo_count_rows:
        pseudo_counts = parse_cells(
            pseudo_count_rows, shape if pseudo_count_rows[1:] else shape[-1:]
        )
    else:
        pseudo_counts = prior.compute_pseudo_counts(counts, shape[:-1])
    table = DirichletTable(
        node.cpt,
        counts,
        pseudo_counts,
        shape[:-1],
        prior.is_learned and not node_record.stated and bool(pseudo_counts.any()),
        np.array([parse_cells(rows) for rows in imputed_counts]) if imputed_counts else None,
        node_record.tuned,
        node_record.stated,
        node_record.identified,
    )
    return replace(node, table=table)


def _convert_rows(node_record: schema.NodeRecord, rows: schema.TableRows) -> np.ndarray:
    if any(len(row) != len(node_record.states) for row in rows):
        raise BnlearnError(
            f"{CORRUPT_MODEL_MESSAGE}: a row in the table of {node_record.name!r} has the wrong "
            f"length, expected {len(node_record.states)}"
        )
    return np.array(rows)


def serialize_counts(counts: np.ndarray | None) -> list[Any] | None:
    """Convert `counts` to nested lists, of integers if all values are integral."""
    if counts is None:
        return None
    return (counts if (counts % 1).any() else counts.astype(int)).tolist()


def _encode_single_line(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _format_error_location(error: Exception, content: bytes) -> str:
    """Format the line number of a syntax error, from the byte offset in msgspec's message."""
    if isinstance(error, msgspec.ValidationError):
        return ""
    _, separator, byte_offset = str(error).removesuffix(")").rpartition("(byte ")
    return " in line " + str(
        content[: int(byte_offset) if separator else None].rstrip().count(b"\n") + 1
    )
