"""Parses XML safely, for XMLBIF and XDSL."""

from typing import Any

from lxml import etree

from bnlearn_cli.errors import BnlearnError


def parse_xml(content: bytes) -> Any:
    """Return the root element, with namespaces stripped from tags. Entities are never expanded."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, huge_tree=True
    )
    try:
        root: Any = etree.fromstring(content.lstrip(b" \t"), parser)
    except etree.XMLSyntaxError as error:
        raise BnlearnError(f"line {error.lineno}: {error.msg}") from None
    for entity in root.iter(etree.Entity):
        raise BnlearnError(f"line {entity.getparent().sourceline}: XML entities are not expanded")
    for element in root.iter("{*}*"):
        element.tag = etree.QName(element).localname
    return root


def serialize_xml(root: Any) -> str:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True).decode()
