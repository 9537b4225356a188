"""The file formats and their readers, imported on first use. `report.writers` has the writers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bnlearn_cli.errors import BnlearnError, UsageError
from bnlearn_cli.formats.features import ModelFeature, find_features
from bnlearn_cli.notes import NoteKind
lazy from bnlearn_cli.formats import bif, dagitty, dot, edge_list, net, tetrad, xdsl, xmlbif
lazy from bnlearn_cli.formats import model as model_file
lazy from bnlearn_cli.formats.identifiers import list_renamed_identifiers
lazy from bnlearn_cli.formats.toml import reading as toml_reading
lazy from bnlearn_cli.network.network import Model


@dataclass(frozen=True)
class FileFormat:
    extensions: tuple[str, ...] = ()  # Empty if the format is not writable.
    signature_pattern: bytes | None = None  # Matches the file's start; None if not readable.
    is_visual: bool = False  # Whether its writer takes `RenderOptions`.
    # The features that survive a write-read round trip.
    stored_features: frozenset[ModelFeature] = frozenset()


_CPT_FEATURES = frozenset({ModelFeature.PROBABILITIES, ModelFeature.EXACT_NAMES})
_GRAPH_FEATURES = frozenset(
    {ModelFeature.UNDIRECTED_EDGES, ModelFeature.PAG, ModelFeature.LATENT, ModelFeature.SELECTION}
)
_TOML_FEATURES = _CPT_FEATURES | {
    ModelFeature.DIAGRAM,
    ModelFeature.DECISION_TABLES,
    ModelFeature.LATENT,
    ModelFeature.UNDIRECTED_EDGES,
    ModelFeature.SAMPLE_SIZES,
    ModelFeature.EXPERT_PRIORS,
    ModelFeature.ENCODING,
}
# The export note omits a lost feature if its parent feature is lost too.
_PARENT_FEATURES = {
    ModelFeature.COUNTS: ModelFeature.SAMPLE_SIZES,
    ModelFeature.BIN_MOMENTS: ModelFeature.ENCODING,
    ModelFeature.DECISION_TABLES: ModelFeature.DIAGRAM,
    ModelFeature.SAMPLE_SIZES: ModelFeature.PROBABILITIES,
    ModelFeature.EXPERT_PRIORS: ModelFeature.PROBABILITIES,
    ModelFeature.ENCODING: ModelFeature.PROBABILITIES,
}

_C_COMMENTS = rb"(\s|//.*|/\*(?s:.*?)\*/|#.*)*+"
FORMATS = {
    "json": FileFormat(
        ("json",), signature_pattern=rb"\s*\{", stored_features=frozenset(ModelFeature)
    ),
    "toml": FileFormat(
        ("toml",),
        signature_pattern=rb"(\s|#.*)*+(\[+\s*[a-z\x22']|[\w.]+\s*=)",
        stored_features=_TOML_FEATURES,
    ),
    "dot": FileFormat(
        ("dot", "gv"),
        signature_pattern=_C_COMMENTS
        + rb"(strict\s+)?(di)?graph\b(\x22[^\x22]*\x22|[^{\n:])*\s*\{",
        is_visual=True,
        stored_features=_GRAPH_FEATURES,
    ),
    "svg": FileFormat(("svg",), is_visual=True),
    "png": FileFormat(("png",), is_visual=True),
    "pdf": FileFormat(("pdf",), is_visual=True),
    "html": FileFormat(("html", "htm"), is_visual=True),
    "xdsl": FileFormat(
        ("xdsl",),
        signature_pattern=rb"(\s|<[?!](?s:.*?)>)*+<smile\b",
        stored_features=_CPT_FEATURES | {ModelFeature.DIAGRAM},
    ),
    "xmlbif": FileFormat(
        ("xmlbif", "xml", "bifxml"),
        signature_pattern=rb"\s*<(?!!doctype html|svg)",
        stored_features=_CPT_FEATURES - {ModelFeature.EXACT_NAMES},
    ),
    "net": FileFormat(
        ("net",),
        signature_pattern=rb"(\s|%.*)*+(net\s*\{|class\s+\w+\s*\{|(discrete\s+)?node\b"
        rb"|((discrete|continuous)\s+)?(node|decision|utility|function)\s+\w+\s*\{)",
        stored_features=_CPT_FEATURES,
    ),
    "edges": FileFormat(
        ("csv",),
        signature_pattern=rb"\s*\"?from\"?\s*[,;\t]\s*\"?to\b",
        stored_features=_GRAPH_FEATURES,
    ),
    "dagitty": FileFormat(
        ("dagitty",),
        signature_pattern=rb"\s*(p?dag|[mp]ag)\b(\x22[^\x22]*\x22|[^{\n,])*\s*\{",
        stored_features=_GRAPH_FEATURES,
    ),
    "tetrad": FileFormat(signature_pattern=rb"\s*Graph Nodes:"),
    "bif": FileFormat(
        ("bif",),
        signature_pattern=_C_COMMENTS
        + rb"(network|variable)\b(?!,)|[^{]{0,100000}\b(network|variable)\b[^{\n]*\s*\{",
        stored_features=_CPT_FEATURES,
    ),
}
_NETICA_SIGNATURE = rb"\s*//\s*~->\[DNET|" + _C_COMMENTS + rb"bnet\s+\w+\s*\{"
WRITABLE_FORMATS = [name for name, format in FORMATS.items() if format.extensions]


@dataclass(frozen=True)
class RenderOptions:
    """Options for rendering a graph image or the report."""

    focus: str | None = None  # Draw only this variable and its Markov blanket.
    bars: bool = False  # Draw marginal distributions; the report always does.
    title: str | None = None  # The report's title.

    def check_formats(self, *formats: str) -> None:
        """Reject `focus` and `bars` unless one of the `formats` uses them."""
        visual_formats = {format for format in formats if FORMATS[format].is_visual}
        if (self.focus and not visual_formats - {"html"}) or (self.bars and not visual_formats):
            raise UsageError(
                "`focus` and `bars` apply only to the image formats dot, svg, png and pdf"
            )


def choose_format(format: str | None, path: str | Path | None) -> str:
    """Return `format` if given, else the format of the extension of `path`, else JSON."""
    if format is None:
        extension = get_extension(path) or "json"
        for name in WRITABLE_FORMATS:
            if extension in FORMATS[name].extensions:
                return name
        raise UsageError(
            f"the extension of {path} names no format; use one of {', '.join(WRITABLE_FORMATS)}, "
            "or specify `format`"
        )
    if format not in WRITABLE_FORMATS:
        raise UsageError(f"unknown format {format!r}; choose from {', '.join(WRITABLE_FORMATS)}")
    return format


def get_chart_format(path: str | Path) -> str:
    if (extension := get_extension(path)) not in ("svg", "png", "pdf"):
        raise UsageError(f"a chart's file must end in .svg, .png or .pdf, got {path}")
    return extension


def get_extension(path: str | Path | None) -> str:
    return Path(str(path or "").lower().removesuffix(".gz")).suffix.removeprefix(".")


def detect_format(content: bytes) -> str | None:
    content = content.removeprefix(b"\xef\xbb\xbf")
    signatures = (
        (name, file_format.signature_pattern)
        for name, file_format in FORMATS.items()
        if file_format.signature_pattern
    )
    return next(
        (name for name, pattern in signatures if re.match(pattern, content, re.IGNORECASE)), None
    )


def describe_losses(model: Model, format: str) -> list[str]:
    """Return notes on what the format does not store of `model`. An image is never read back."""
    file_format = FORMATS[format]
    if not file_format.signature_pattern:
        return []
    notes: list[str] = []
    if format in ("bif", "net", "xdsl"):
        notes += NoteKind.NAMES_SANITIZED.build_notes(
            list_renamed_identifiers(model, allow_integers=format != "xdsl")
        )
    lost_features = [
        feature for feature in find_features(model) if feature not in file_format.stored_features
    ]
    if names := [
        feature for feature in lost_features if _PARENT_FEATURES.get(feature) not in lost_features
    ]:
        notes.append(NoteKind.LOST_ON_EXPORT(format=format.upper(), names="; ".join(names)))
    if ModelFeature.TARGET in lost_features or ModelFeature.PAG in lost_features:
        notes.append(NoteKind.ONLY_THE_DAG(format=format.upper()))
    if format == "xdsl" and any(len(parents) > 1 for parents in model.dag.values()):
        notes.append(NoteKind.XDSL_ROW_ORDER())
    return notes


def parse_model(content: bytes, load_base: Callable[[str], Model]) -> Model:
    """Detect the format and parse `content`. `load_base` loads the base model of a TOML file."""
    content = content.removeprefix(b"\xef\xbb\xbf")
    if not content.strip():
        raise BnlearnError("expected a model, but the input is empty")
    if re.match(_NETICA_SIGNATURE, content):
        raise BnlearnError(
            "Netica's DNE format is not supported; convert the network to XDSL, NET or BIF"
        )
    match detect_format(content):
        case "json":
            return model_file.read_model(content)
        case "toml":
            return toml_reading.read_toml(content, load_base)
        case "dot":
            return dot.read_dot(content)
        case "xdsl":
            return xdsl.read_xdsl(content)
        case "xmlbif":
            return xmlbif.read_xmlbif(content)
        case "net":
            return net.read_net(content)
        case "edges":
            return edge_list.read_edge_list(content)
        case "dagitty":
            return dagitty.read_dagitty(content)
        case "tetrad":
            return tetrad.read_tetrad(content)
        case "bif":
            return bif.read_bif(content)
    raise BnlearnError(
        "line 1: found no model (JSON, TOML, BIF, XMLBIF, NET or XDSL) and no graph (a from,to "
        "edge list, DOT, dagitty or Tetrad); to learn one from data, use bnlearn fit"
    )
