"""Hugin's NET format, restricted to discrete chance nodes."""

import re
from typing import Any

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats.assemble import NetworkBuilder, format_numbers, parse_numbers
from bnlearn_cli.formats.grammar import decode_text, format_location, parse_statements, strip_quotes
from bnlearn_cli.formats.identifiers import format_quoted_label, restore_names, sanitize_names
from bnlearn_cli.network.network import Model, Network, require_chance_network

_GRAMMAR = r"""
start: (net | node | potential)* | "class" _NAME "{" (field | node | potential)* "}"
net: "net" "{" field* "}"
node: "discrete"? "node" WORD "{" field* "}"
potential: "potential" "(" WORD "|"? parents ")" "{" field* "}"
parents: WORD*
field: WORD "=" VALUE ";"

WORD: /[^\s(){}|=;%"]+/
_NAME: /\w+/
VALUE: /(?=[^\s%])(?:"(?:[^"\\]|\\.)*+"|%[^\n]*|[^;"%{}=]++)++/
%ignore /\s+/
%ignore /%[^\n]*/
"""
_VALUE_TOKEN = re.compile(r'%.*|("(?:[^"\\]|\\.)*"|[^\s()"%]+)')
_UNSUPPORTED_NODE = re.compile(  # It matches comments and strings too, to skip them.
    r'%.*|"(?:[^"\\]|\\.)*+"'
    r"|\b(?P<kind>decision|utility|function|continuous|temporal|instance)\s+\w[^{}=;%]{0,999}\{"
)


def write_net(model: Model) -> str:
    network, comments = sanitize_names(require_chance_network(model, "NET"), "%")
    lines = ["net", "{", "}", *comments]
    for name, node in zip(model.nodes, network.nodes.values(), strict=True):
        states = " ".join(f'"{state}"' for state in node.states)
        label = [f"  label = {format_quoted_label(name)};"] * (name != node.name)
        lines += [f"node {node.name}", "{", *label, f"  states = ( {states} );", "}"]
    for node in network.nodes.values():
        parent_clause = f" | {' '.join(node.parents)}" if node.parents else ""
        data = _format_nested_array(node.cpt.reshape(network.shape(node.family)))
        lines += [f"potential ( {node.name}{parent_clause} )", "{", f"  data = {data};", "}"]
    return "\n".join(lines) + "\n"


def read_net(content: bytes) -> Network:
    text, builder = decode_text(content), NetworkBuilder()
    _check_node_kinds(text)
    statements = parse_statements(_GRAMMAR, text)
    for name, *fields in (
        statement.children for statement in statements if statement.data == "node"
    ):
        states = (
            re.sub(r"\\(.)", lambda match: match[1].replace("n", "\n"), strip_quotes(token))
            for token in _get_field_tokens(name, fields, "states")
        )
        builder.declare_variable(format_location(name), Variable(str(name), tuple(states)))
    for name, parents, *fields in (
        statement.children for statement in statements if statement.data == "potential"
    ):
        values = parse_numbers(
            format_location(name), " ".join(_get_field_tokens(name, fields, "data"))
        )
        builder.define_table(
            format_location(name),
            str(name),
            list(map(str, parents.children)),
            values,
            is_normalized=False,
        )
    return restore_names(builder, text)


def _check_node_kinds(text: str) -> None:
    """Reject node declarations that the grammar does not support, naming their kind."""
    for match in _UNSUPPORTED_NODE.finditer(text):
        if kind := match["kind"]:
            line_number = text.count("\n", 0, match.start()) + 1
            advice = "; save an influence diagram as XDSL" * (kind in ("decision", "utility"))
            raise BnlearnError(
                f"line {line_number}: {kind} nodes are not supported in NET, only discrete chance "
                f"nodes{advice}"
            )


def _get_field_tokens(name: Any, fields: list[Any], key: str) -> list[str]:
    for field_name, value in (field.children for field in fields):
        if field_name == key:
            return [token for token in _VALUE_TOKEN.findall(value) if token]
    raise BnlearnError(f"{format_location(name)}: {name} has no {key}")


def _format_nested_array(table: np.ndarray) -> str:
    return (
        f"({''.join(map(_format_nested_array, table))})"
        if table.ndim > 1
        else f"({format_numbers(table, ' ')})"
    )
