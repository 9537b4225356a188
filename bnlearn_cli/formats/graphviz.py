"""Runs Graphviz in a child process, so that a crash or hang in its native code is only an error."""

import json
import os
import subprocess
import sys

lazy import pygraphviz

from bnlearn_cli.errors import BnlearnError

BASE_TIMEOUT_SECONDS = 60.0
TIMEOUT_SECONDS_PER_LINE = 0.25

type Attributes = dict[str, str | None]
type ParsedGraph = tuple[bool, dict[str, Attributes], list[tuple[str, str, Attributes]]]


def render_dot(source: str, format: str) -> bytes:
    """Lay out the DOT `source`, and render it as `svg`, `png` or `pdf`."""
    try:
        return _run_child(source, format)
    except BnlearnError as error:
        raise BnlearnError(
            f"cannot draw the graph: {error}; draw a part of it with `focus`, or write DOT"
        ) from None


def parse_dot(source: str) -> ParsedGraph:
    """Return whether the graph is directed, its nodes and its edges, with their attributes."""
    try:
        return json.loads(_run_child(source, "parse"))
    except BnlearnError as error:
        raise BnlearnError(f"cannot read this DOT: {error}") from None


def _run_child(source: str, task: str) -> bytes:
    timeout = BASE_TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_LINE * source.count("\n")
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", __name__, task],
            input=source.encode(),
            capture_output=True,
            timeout=timeout,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    except subprocess.TimeoutExpired:
        raise BnlearnError(f"Graphviz timed out after {timeout:,.0f} seconds") from None
    except OSError as error:
        raise BnlearnError(f"Graphviz did not start ({error})") from None
    if process.returncode:
        last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        detail = f" ({last_line.replace('`', "'")})" if last_line else ""
        raise BnlearnError(f"Graphviz failed with exit status {process.returncode}{detail}")
    return process.stdout


def _run_task(source: str, task: str) -> bytes:
    try:
        graph = pygraphviz.AGraph(string=source)
    except pygraphviz.DotError:
        sys.exit(1)  # Graphviz has printed the cause.
    if task == "parse":
        # Iterating over an item's `attr` would skip the values that are the graph's defaults.
        nodes = {
            node: {key: node.attr.get(key) for key in graph.node_attr} for node in graph.nodes()
        }
        edges = [
            (*edge, {key: edge.attr.get(key) for key in graph.edge_attr}) for edge in graph.edges()
        ]
        return json.dumps([graph.is_directed(), nodes, edges]).encode()
    if task != "svg":  # Limit each dimension to 50 inches, or 7,200 pixels.
        graph.graph_attr.update(size="50,50", dpi=144 if task == "png" else 72)
    return bytes(graph.draw(format=task, prog="dot"))


if __name__ == "__main__":
    sys.stdout.buffer.write(_run_task(sys.stdin.buffer.read().decode(), sys.argv[1]))
