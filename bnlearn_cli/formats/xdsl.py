"""GeNIe's XDSL: CPT, noisy-MAX and deterministic nodes, decisions, and additive utilities."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from lxml import etree

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, escape_control_characters
from bnlearn_cli.formats.assemble import (
    NetworkBuilder,
    check_acyclic,
    format_numbers,
    parse_numbers,
    validate_cells,
)
from bnlearn_cli.formats.identifiers import restore_names, sanitize_names
from bnlearn_cli.formats.xml import parse_xml, serialize_xml
from bnlearn_cli.graph.dag import find_ancestors, sort_topologically
from bnlearn_cli.network.network import Model, Network, require_network
from bnlearn_cli.network.noisy_max import build_noisy_max_table

_TAGS_WITH_STATES = "cpt", "deterministic", "noisymax", "decision"
_MAX_TESTED_AGRUM_VERSION = 3, 3


def write_xdsl(model: Model) -> str:
    """Serialize in topological order, as GeNIe requires, with the original names as labels."""
    network, comments = sanitize_names(model, "", allow_integers=False)
    diagram = network.diagram
    original_names = [*model.nodes, *require_network(model).diagram.utilities]
    display_names = dict(zip([*network.nodes, *diagram.utilities], original_names, strict=True))
    dag = diagram.add_information_edges(network.dag)
    dag |= {name: utility.parents for name, utility in diagram.utilities.items()}
    check_acyclic(dag)
    for earlier, later in pairwise(diagram.sort_decisions(network.dag)):
        if earlier not in find_ancestors(dag, [later]):  # XDSL orders decisions only by paths.
            dag[later] += (earlier,)
    root = etree.Element("smile", version="1.0", id="network", numsamples="10000")
    root.extend(etree.Comment(f"{comment} ") for comment in comments)
    nodes = etree.SubElement(root, "nodes")
    layout = etree.SubElement(
        etree.SubElement(root, "extensions"),
        "genie",
        version="1.0",
        app="bnlearn-cli",
        name="network",
    )
    depth: dict[str, int] = {}
    node_count_by_row = Counter[int]()
    for name in sort_topologically(dag):
        nodes.append(_build_node_element(network, name, dag[name]))
        row = depth[name] = max((depth[parent] + 1 for parent in dag[name]), default=0)
        left = 20 + 140 * node_count_by_row[row]
        top = 20 + 100 * row
        node_count_by_row[row] += 1
        node_layout = etree.SubElement(layout, "node", id=name)
        etree.SubElement(node_layout, "name").text = escape_control_characters(display_names[name])
        etree.SubElement(node_layout, "interior", color="e8f0fa")
        etree.SubElement(node_layout, "outline", color="5580b0")
        etree.SubElement(node_layout, "font", color="000000", name="Arial", size="8")
        etree.SubElement(node_layout, "position").text = f"{left} {top} {left + 120} {top + 50}"
    return serialize_xml(root)


def _build_node_element(network: Network, name: str, parents: Sequence[str]) -> Any:
    utility = network.diagram.utilities.get(name)
    kind = "utility" if utility else "decision" if name in network.diagram.decisions else "cpt"
    element = etree.Element(kind, id=name)
    for state in () if utility else network.nodes[name].states:
        etree.SubElement(element, "state", id=state)
    if parents:
        etree.SubElement(element, "parents").text = " ".join(parents)
    if utility:
        etree.SubElement(element, "utilities").text = format_numbers(utility.values, " ")
    elif kind == "cpt":
        cells = network.nodes[name].cpt.ravel()
        etree.SubElement(element, "probabilities").text = format_numbers(cells, " ")
    return element


def read_xdsl(content: bytes) -> Network:
    """Parse XDSL. Variables are named by identifier, as in GeNIe's data files."""
    root = parse_xml(content)
    builder = NetworkBuilder()
    for element in root.xpath("dynamic | nodes/*[@dynamic]"):
        raise BnlearnError(
            f"{_format_element_location(element)}: dynamic Bayesian networks in XDSL are not "
            "supported; unroll the network in GeNIe, and save the result"
        )
    elements = root.xpath("nodes/*")
    for element in elements:
        if element.tag in _TAGS_WITH_STATES:
            states = tuple(state.get("id", "") for state in element.iterfind("state"))
            builder.declare_variable(
                _format_element_location(element), Variable(element.get("id", ""), states)
            )
        elif element.tag not in ("utility", "mau"):
            raise BnlearnError(
                f"{_format_element_location(element)}: <{element.tag}> is not supported; in GeNIe, "
                "make each node a general chance node"
            )
    weights = _compute_utility_weights(elements)
    for element in elements:
        location = _format_element_location(element)
        name = element.get("id", "")
        parents = _parse_parents(element)
        if len(parents) > 1 and _has_reversed_parent_order(root):
            parents = parents[::-1]
        if element.tag == "decision":
            builder.add_decision(location, name, parents, is_variable=False)
        elif element.tag == "utility":
            builder.add_utility(
                location, name, parents, weights[name] * _parse_child_numbers(element, "utilities")
            )
        elif element.tag != "mau":
            builder.define_table(
                location,
                name,
                parents,
                _parse_cpt(element, builder.get_table_shape(location, name, parents)),
            )
    return restore_names(builder, content.decode(errors="replace"))


def _has_reversed_parent_order(root: Any) -> bool:
    """Return whether the first parent varies fastest, as in pyAgrum so far, unlike in GeNIe."""
    writer = root.xpath("string(extensions/genie/@app)")
    if not (version_match := re.match(r"aGrUM (\d+)\.(\d+)", writer)):
        return False
    if (int(version_match[1]), int(version_match[2])) > _MAX_TESTED_AGRUM_VERSION:
        raise BnlearnError(
            f"the order of a table's rows in {writer}'s XDSL is unknown; save it as BIF"
        )
    return True


def _parse_cpt(element: Any, shape: Sequence[int]) -> np.ndarray:
    if element.tag == "cpt":
        return _parse_child_numbers(element, "probabilities")
    if element.tag == "noisymax":
        return _parse_noisy_max(element, shape)
    states = [state.get("id") for state in element.iterfind("state")]
    results = element.findtext("resultingstates", "").split()
    return np.array([[result == state for state in states] for result in results], float)


def _parse_noisy_max(element: Any, shape: Sequence[int]) -> np.ndarray:
    """Expand a noisy-MAX node into a CPT.

    `strengths` orders each parent's states, with the distinguished (no-effect) state last.
    `parameters` has a row for each of those, and then the leak. The node's states run from most
    severe to absent.
    """
    *parent_cardinalities, state_count = shape
    location = _format_element_location(element)
    name = element.get("id")
    rows = validate_cells(
        location,
        name,
        _parse_child_numbers(element, "parameters"),
        [sum(parent_cardinalities) + 1, state_count],
    )
    *blocks, leak = np.split(rows[:, ::-1], np.cumsum(parent_cardinalities, dtype=int))
    *orders, surplus = np.split(
        _parse_child_numbers(element, "strengths"), np.cumsum(parent_cardinalities, dtype=int)
    )
    causes = []
    for block, order in zip(blocks, orders, strict=True):
        if len(surplus) or sorted(order) != list(range(len(block))) or block[-1, 1:].any():
            raise BnlearnError(f"{location}: the strengths of {name!r} do not match its parameters")
        causes.append(block[np.argsort(order)])
    return build_noisy_max_table(causes, leak[0])[:, ::-1]


def _compute_utility_weights(elements: Sequence[Any]) -> dict[str, float]:
    """Return each utility's total weight in the `mau` (weighted sum) nodes, or 1 if it is in
    none."""
    weights: defaultdict[str, float] = defaultdict(float)
    for element in reversed(elements):
        weight = weights.setdefault(element.get("id", ""), 1.0)
        if element.tag == "mau":
            parents = _parse_parents(element)
            parent_weights = _parse_child_numbers(element, "weights")
            if len(parent_weights) != len(parents):
                raise BnlearnError(
                    f"{_format_element_location(element)}: only a weighted sum of utilities is "
                    "supported"
                )
            for parent, factor in zip(parents, parent_weights.tolist(), strict=True):
                weights[parent] += weight * factor
    return weights


def _format_element_location(element: Any) -> str:
    return f"line {element.sourceline}"


def _parse_parents(element: Any) -> list[str]:
    return element.findtext("parents", "").split()


def _parse_child_numbers(element: Any, tag: str) -> np.ndarray:
    return parse_numbers(_format_element_location(element), element.findtext(tag, ""))
