"""Sanitizes names for other tools' parsers, and restores the originals from comments."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.formats.assemble import NetworkBuilder
from bnlearn_cli.network.network import Model, Network, Node, require_network

_KEYWORDS = (
    "network|variable|probability|property|type|discrete|table|default|net|node|potential|data"
    "|states|label|position|continuous|decision|utility|function|class|instance"
)
_RESERVED_PATTERN = re.compile(rf"(?i)^({_KEYWORDS})$|(table|default)(?=[\de])|node$")
_SPELLING_COMMENT = re.compile(
    r"^(?://|%| *<!--) spelling (\w+)((?: (?:[0-9a-f]{2})*)+?)(?: -->)?\r?$", re.MULTILINE
)


def sanitize_names(
    model: Model, comment_prefix: str, allow_integers: bool = True
) -> tuple[Network, list[str]]:
    """Return the network with sanitized names, and a comment line per renamed variable.

    With `allow_integers`, a state may be an integer literal.
    """
    network = require_network(model)
    names = [*network.nodes, *network.diagram.utilities]
    identifiers = dict(
        zip(names, _make_unique_identifiers(names, allow_integers=False), strict=True)
    )
    nodes, comments = [], []
    for name, node in network.nodes.items():
        variable = Variable(
            identifiers[name], tuple(_make_unique_identifiers(node.states, allow_integers))
        )
        nodes.append(
            Node(variable, tuple(identifiers[parent] for parent in node.parents), node.table)
        )
        if (variable.name, variable.states) != (name, node.states):
            comments.append(_format_comment(comment_prefix, variable.name, name, *node.states))
    for name in network.diagram.utilities:
        if identifiers[name] != name:
            comments.append(_format_comment(comment_prefix, identifiers[name], name))
    diagram = network.diagram.rename_nodes(identifiers)
    return replace(network, nodes={node.name: node for node in nodes}, diagram=diagram), comments


def _format_comment(prefix: str, identifier: str, *original_names: str) -> str:
    """Hex-encode the names, as some parsers match keywords and brackets even in comments."""
    return f"{prefix} spelling {identifier} " + " ".join(
        text.encode().hex() for text in original_names
    )


def list_renamed_identifiers(model: Model, allow_integers: bool) -> list[str]:
    """List each name and state that `sanitize_names` changes, with its replacement."""
    pairs = zip(
        require_network(model).variables,
        sanitize_names(model, "", allow_integers)[0].variables,
        strict=True,
    )
    name_pairs = (
        zip((original.name, *original.states), (sanitized.name, *sanitized.states), strict=True)
        for original, sanitized in pairs
    )
    return list(
        dict.fromkeys(
            f"{old_name} as {new_name}"
            for group in name_pairs
            for old_name, new_name in group
            if old_name != new_name
        )
    )


def format_quoted_label(name: str) -> str:
    """Quote `name` as a label, removing text that some parsers treat as syntax even in strings."""
    words = re.findall(r"[^\s\"\\;%(){}=|\x00-\x1f\x7f-\x9f]+", name)
    return '"' + " ".join(_RESERVED_PATTERN.sub(r"\g<0>_", word) for word in words) + '"'


def restore_names(builder: NetworkBuilder, text: str) -> Network:
    """Build the network, restoring the original names from the comments in `text`."""
    nodes = builder.build_nodes()
    original_names = {
        name: [bytes.fromhex(word).decode() for word in words[1:].split(" ")]
        for name, words in _SPELLING_COMMENT.findall(text)
    }
    variables = {node.name: node.variable for node in nodes}
    for name, variable in variables.items():
        original_name, *states = original_names.get(name, [""])
        if original_name and len(set(states)) == len(states) == len(variable.states):
            variables[name] = Variable(original_name, tuple(states))
    names = {name: variable.name for name, variable in variables.items()}
    names |= {name: original_names.get(name, [""])[0] or name for name in builder.diagram.utilities}
    if len(set(names.values())) < len(names):
        return replace(Network.of(nodes), diagram=builder.diagram)
    renamed = [
        Node(variables[node.name], tuple(map(names.__getitem__, node.parents)), node.table)
        for node in nodes
    ]
    return replace(Network.of(renamed), diagram=builder.diagram.rename_nodes(names))


def _make_unique_identifiers(names: Iterable[str], allow_integers: bool) -> list[str]:
    """Convert `names` to identifiers that are unique case-insensitively."""
    identifiers_by_lowercase: dict[str, str] = {}
    for name in names:
        stem = candidate = _make_identifier(name, allow_integers)
        while candidate.lower() in identifiers_by_lowercase:
            candidate = (
                f"{stem}_{len(identifiers_by_lowercase) + 1}"
                if candidate == stem
                else f"{candidate}_"
            )
            candidate = _make_identifier(candidate, allow_integers)
        identifiers_by_lowercase[candidate.lower()] = candidate
    return list(identifiers_by_lowercase.values())


def _make_identifier(name: str, allow_integers: bool) -> str:
    if allow_integers and re.fullmatch("0|[1-9][0-9]{0,8}", name):
        return name
    for operator, mnemonic in (("<=", " le "), (">=", " ge "), ("<", " lt "), (">", " gt ")):
        name = name.replace(operator, mnemonic)
    unaccented = "".join(
        character
        for character in unicodedata.normalize("NFKD", name)
        if not unicodedata.combining(character)
    )
    text = "_".join(re.findall(r"\w+", unaccented, re.ASCII)) or "x"
    return _RESERVED_PATTERN.sub(r"\g<0>_", f"x{text}" if text[0].isdigit() else text)
