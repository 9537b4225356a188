"""XMLBIF 0.3, which allows arbitrary names. The reader also accepts version 0.2."""

from typing import Any

from lxml import etree

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, escape_control_characters
from bnlearn_cli.formats.assemble import NetworkBuilder, format_numbers, parse_numbers
from bnlearn_cli.formats.xml import parse_xml, serialize_xml
from bnlearn_cli.network.network import Model, Network, require_chance_network


def write_xmlbif(model: Model) -> str:
    network = require_chance_network(model, "XMLBIF")
    root = etree.Element("BIF", VERSION="0.3")
    body = _add_element(root, "NETWORK", [("NAME", "unknown")])
    for node in network.nodes.values():
        outcomes = [("OUTCOME", state) for state in node.states]
        _add_element(
            body, "VARIABLE", [("NAME", node.name), *outcomes, ("PROPERTY", "position = (0, 0)")]
        ).set("TYPE", "nature")
    for node in network.nodes.values():
        parent_fields = [("GIVEN", parent) for parent in node.parents]
        _add_element(
            body,
            "DEFINITION",
            [("FOR", node.name), *parent_fields, ("TABLE", format_numbers(node.cpt.ravel(), " "))],
        )
    return serialize_xml(root)


def read_xmlbif(content: bytes) -> Network:
    root, builder = parse_xml(content), NetworkBuilder()
    for element in root.iter("VARIABLE"):
        location = f"line {element.sourceline}"
        if element.get("TYPE", "nature").lower() not in ("nature", "discrete"):
            raise BnlearnError(
                f"{location}: only chance variables are supported in XMLBIF, "
                f"got TYPE={element.get('TYPE')!r}"
            )
        builder.declare_variable(
            location,
            Variable(
                _get_child_text(element, "NAME"),
                tuple(_get_child_texts(element, "OUTCOME", "VALUE")),
            ),
        )
    for element in root.iter("DEFINITION", "PROBABILITY"):
        location = f"line {element.sourceline}"
        values = parse_numbers(location, _get_child_text(element, "TABLE"))
        name, parents = _get_child_text(element, "FOR"), _get_child_texts(element, "GIVEN")
        state_count = builder.get_table_shape(location, name, parents)[-1]
        is_legacy_version = element.tag == "PROBABILITY" and root.get("VERSION", "0.2") < "0.3"
        if is_legacy_version and len(values) % state_count == 0:  # In 0.2 the child varies slowest.
            values = values.reshape(state_count, -1).T
        builder.define_table(location, name, parents, values)
    return Network.of(builder.build_nodes())


def _add_element(parent: Any, tag: str, fields: list[tuple[str, str]]) -> Any:
    element = etree.SubElement(parent, tag)
    for name, text in fields:
        etree.SubElement(element, name).text = escape_control_characters(text)
    return element


def _get_child_texts(element: Any, *tags: str) -> list[str]:
    return [(child.text or "").strip() for child in element.iterchildren(*tags)]


def _get_child_text(element: Any, tag: str) -> str:
    if len(texts := _get_child_texts(element, tag)) != 1:
        raise BnlearnError(
            f"line {element.sourceline}: {element.tag} needs one {tag}, got {len(texts)}"
        )
    return texts[0]
