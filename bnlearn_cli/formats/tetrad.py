"""Tetrad's text graph format: a line of nodes, followed by numbered edges."""

import re

from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats.grammar import decode_text
from bnlearn_cli.formats.graphs import build_structure, parse_edge
from bnlearn_cli.graph.structure import Structure

_EDGE = re.compile(r"\d+\.\s+(.+?)\s+([-<o]-[->o])\s+(.+)")


def read_tetrad(content: bytes) -> Structure:
    """Parse a Tetrad graph.

    Parentheses mark a latent node, and square brackets a selection variable. Text after an edge's
    second node is ignored.
    """
    lines = [
        (line_number, line.strip())
        for line_number, line in enumerate(decode_text(content).splitlines(), 1)
        if line.strip()
    ]
    if len(lines) < 3 or lines[2][1].lower() != "graph edges:":
        raise BnlearnError(f"line {lines[:3][-1][0]}: expected the nodes, and then 'Graph Edges:'")
    node_tokens = [
        token.strip() for token in re.split(";" if ";" in lines[1][1] else ",", lines[1][1])
    ]
    latent = {token: token[1:-1] for token in node_tokens if re.fullmatch(r"\(.+\)", token)}
    selection_variables = {
        token: token[1:-1] for token in node_tokens if re.fullmatch(r"\[.+\]", token)
    }
    names = [(latent | selection_variables).get(token, token) for token in node_tokens]
    edges = []
    for line_number, line in lines[3:]:
        if line.endswith(":"):  # Sections of attributes and triples follow.
            break
        edge_match = _EDGE.fullmatch(line)
        target_candidates = [
            name for name in names if edge_match and f"{edge_match[3]} ".startswith(f"{name} ")
        ]
        if not edge_match or edge_match[1] not in names or not target_candidates:
            raise BnlearnError(f"line {line_number}: expected an edge between two declared nodes")
        edges.append(parse_edge(edge_match[1], edge_match[2], max(target_candidates, key=len)))
    return build_structure(
        names, edges, list(latent.values()), selection_variables=list(selection_variables.values())
    )
