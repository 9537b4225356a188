"""The Bayesian Interchange Format, BIF 0.15."""

from typing import Any

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats.assemble import NetworkBuilder, format_numbers, parse_numbers
from bnlearn_cli.formats.grammar import decode_text, format_location, parse_statements, strip_quotes
from bnlearn_cli.formats.identifiers import restore_names, sanitize_names
from bnlearn_cli.network.network import Model, Network, require_chance_network

_GRAMMAR = r"""
start: (_network | variable | probability | _TEXT)*
_network: _NETWORK _TITLE? "{" _PROPERTY* "}"
variable: _VARIABLE WORD "{" _PROPERTY* _type _PROPERTY* "}"
_type: "type" "discrete" "[" WORD "]" "{" words "}" ";"
probability: _PROBABILITY "(" WORD (("|" | ",")? words)? ")" "{" _entry* "}"
_entry: _PROPERTY | table | default | row
table: "table" NUMBERS+ ";"
default: "default" NUMBERS+ ";"
row: "(" words ")" "table"? NUMBERS+ ";"
words: WORD (COMMA? WORD)*

// Text between the blocks is a comment, even if it contains a block keyword.
_NETWORK.2: /network\b(?=[^{\n]*\s*\{)/
_VARIABLE.2: /variable(?=\s+("[^"\n]*"|[^\s{]+)\s*(\{|\/[\/*]))/
_PROBABILITY.2: /probability(?=\s*\()/
_TEXT: /(?!\/[\/*])[^\s{}]+/
COMMA: ","
WORD: /"[^"\n]*"|(?:[^\s,;(){}\[\]|"\/]|\/(?![\/*]))+/
NUMBERS: /[-+.\d][-+.\deE,\s]*/
_TITLE: /[^{\s][^{\n]*/
_PROPERTY: /property\b(?:"[^"\n]*"|[^;"])*;/
%ignore /\s+/
%ignore /\/\/[^\n]*/
%ignore /\/\*[\s\S]*?\*\//
"""


def write_bif(model: Model) -> str:
    network, comments = sanitize_names(require_chance_network(model, "BIF"), "//")
    lines = ["network unknown {", "}", *comments]
    for node in network.nodes.values():
        states = f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"
        lines += [f"variable {node.name} {{", states, "}"]
    for node in network.nodes.values():
        parent_clause = f" | {', '.join(node.parents)}" if node.parents else ""
        lines.append(f"probability ( {node.name}{parent_clause} ) {{")
        for labels, row in zip(network.combinations(node.parents), node.cpt, strict=True):
            row_prefix = f"({', '.join(labels)})" if labels else "table"
            lines.append(f"  {row_prefix} {format_numbers(row, ', ')};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def read_bif(content: bytes) -> Network:
    text, builder = decode_text(content), NetworkBuilder()
    statements = parse_statements(_GRAMMAR, text)
    for name, state_count, words in (
        statement.children for statement in statements if statement.data == "variable"
    ):
        states = _parse_names(
            words, int(state_count) if state_count.isdecimal() and len(state_count) < 9 else 0
        )
        if str(len(states)) != state_count:
            raise BnlearnError(
                f"{format_location(name)}: {name} has {len(states)} states, not {state_count}"
            )
        builder.declare_variable(format_location(name), Variable(strip_quotes(name), tuple(states)))
    for name, *entries in (
        statement.children for statement in statements if statement.data == "probability"
    ):
        has_parents = entries and entries[0].data == "words"
        parents = (
            [strip_quotes(word) for word in entries.pop(0).children if word != ","]
            if has_parents
            else []
        )
        table = _parse_cpt(builder, name, parents, entries)
        builder.define_table(format_location(name), strip_quotes(name), parents, table)
    return restore_names(builder, text)


def _parse_names(words: Any, expected_count: int) -> list[str]:
    """Split on commas and spaces, or only on commas if that does not give `expected_count`
    names."""
    names = [strip_quotes(word) for word in words.children if word != ","]
    return (
        names
        if len(names) == expected_count
        else " ".join(map(strip_quotes, words.children)).split(" , ")
    )


def _parse_cpt(
    builder: NetworkBuilder, name: Any, parents: list[str], entries: list[Any]
) -> np.ndarray:
    """Build a CPT from labeled rows or a flat `table`, in which the child varies slowest.

    A `default` entry applies to all unspecified rows.
    """
    shape = builder.get_table_shape(format_location(name), strip_quotes(name), parents)
    table = np.full(shape, np.nan)
    state_indices = [
        {state: index for index, state in enumerate(builder.variables[parent].states)}
        for parent in parents
    ]
    for entry in sorted(entries, key=lambda entry: entry.data != "default"):
        location = format_location(entry.children[-1])
        values = parse_numbers(
            location, " ".join(token for token in entry.children if isinstance(token, str))
        )
        if len(values) != (expected_count := table.size if entry.data == "table" else shape[-1]):
            raise BnlearnError(
                f"{location}: expected {expected_count} values for {name}, got {len(values)}"
            )
        if entry.data == "table":
            table[...] = values.reshape(shape[-1], -1).T.reshape(shape)
        elif entry.data == "default":
            table[...] = values
        else:
            labels = _parse_names(entry.children[0], len(parents))
            if len(labels) != len(parents) or not all(
                map(dict.__contains__, state_indices, labels, strict=True)
            ):
                raise BnlearnError(
                    f"{location}: ({', '.join(labels)}) are not states of {name}'s parents"
                )
            table[tuple(map(dict.__getitem__, state_indices, labels, strict=True))] = values
    return table
