"""Writes a network as TOML, with one line per table row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

import msgspec
import numpy as np
import tomli_w

from bnlearn_cli.formats.records import store_applicability
from bnlearn_cli.graph.structure import Structure
from bnlearn_cli.network.dirichlet import DirichletTable
from bnlearn_cli.network.network import (
    Model,
    Network,
    Node,
    get_intended_structure,
    require_network,
)


def write_toml(model: Model) -> str:
    network = require_network(model)
    graph = get_intended_structure(network)
    diagram = network.diagram
    sections = [
        _format_section("variables", name, _format_variable(network, graph, node))
        for name, node in network.nodes.items()
        if name not in diagram.pure_decisions
    ]
    for name, decision in diagram.decisions.items():
        states = None if decision.is_variable else network.nodes[name].states
        lines = _format_fields({"states": states, "knows": decision.informational_parents})
        sections.append(_format_section("decisions", name, lines))
    for name, utility in diagram.utilities.items():
        values = [{"value": value} for value in utility.values.tolist()]
        lines = [
            *_format_fields({"parents": utility.parents}),
            *_format_rows(network, utility.parents, values),
        ]
        sections.append(_format_section("utilities", name, lines))
    return "\n".join(sections)


def _format_variable(network: Network, graph: Structure, node: Node) -> Iterator[str]:
    variable = node.variable
    undirected = [
        edge.source
        for parent in node.parents
        if (edge := graph.find_edge(parent, node.name)) and not edge.directed
    ]
    yield from _format_fields(
        {
            "states": node.states,
            "ordered": variable.ordered,
            "bins": variable.bins,
            "means": variable.means,
            "gap_state": variable.gap_state,
            "missing": variable.missing,
            "indicators": variable.indicators,
            "applicability": msgspec.to_builtins(store_applicability(variable.applicability)),
            "latent": node.name in graph.unobserved,
            "parents": node.parents,
            "undirected": undirected,
        }
    )
    rows: list[dict[str, object]] = [{"probabilities": row} for row in node.cpt.tolist()]
    if isinstance(table := node.table, DirichletTable):
        yield from ["identified = false"] * (not table.is_identified)
        yield from _format_fields({"tuned": table.is_tuned})
        key = "cases" if table.counts.any() else "worth"
        sample_sizes = [
            float(f"{size:.6g}")
            for size in np.sum(table.compute_equivalent_counts() + table.pseudo_counts, 1)
        ]
        if len(set(sample_sizes)) == 1:
            yield f"{key} = {sample_sizes[0]:g}"
        else:
            rows = [row | {key: size} for row, size in zip(rows, sample_sizes, strict=True)]
    yield from (
        _format_rows(network, node.parents, rows) if node.parents else _format_fields(rows[0])
    )


def _format_rows(
    network: Network, parents: Sequence[str], rows: Sequence[Mapping[str, object]]
) -> Iterator[str]:
    yield "rows = ["
    for states, row in zip(network.combinations(parents), rows, strict=True):
        condition = dict(zip(parents, states, strict=True))
        yield f"  {_format_value({'when': condition, **row})},"
    yield "]"


def _format_section(kind: str, name: str, lines: Iterable[str]) -> str:
    return "\n".join([f"[{kind}.{_format_key(name)}]", *lines, ""])


def _format_fields(fields: Mapping[str, object]) -> list[str]:
    return [f"{key} = {_format_value(value)}" for key, value in fields.items() if value]


def _format_value(value: object) -> str:
    """Format `value` inline; tomli-w would use multiple lines."""
    if isinstance(value, dict):
        return (
            "{ "
            + ", ".join(
                f"{_format_key(key)} = {_format_value(member)}" for key, member in value.items()
            )
            + " }"
        )
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_format_value, value)) + "]"
    return _format_string(value) if isinstance(value, str) else str(value).lower()


@cache
def _format_key(text: str) -> str:
    return tomli_w.dumps({text: 0}).removesuffix(" = 0\n")


@cache
def _format_string(text: str) -> str:
    return tomli_w.dumps({"key": text}).removeprefix("key = ").removesuffix("\n")
