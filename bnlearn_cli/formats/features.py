"""The parts of a model that a file format may not store. `registry` lists what each one does."""

from collections.abc import Iterator
from enum import StrEnum

from bnlearn_cli.errors import escape_control_characters
lazy from bnlearn_cli.data.options import PreprocessingOptions
lazy from bnlearn_cli.data.variable import Variable
lazy from bnlearn_cli.network.network import Model, Network, get_intended_structure


class ModelFeature(StrEnum):
    """Each value is the feature's description in a note."""

    PROBABILITIES = "the probabilities"
    DYNAMICS = "the lags, time index and regressions of a dynamic network, which forecast needs"
    DIAGRAM = "decisions and utilities"
    DECISION_TABLES = "the tables of variables that are decisions"
    PAG = "the partial ancestral graph"
    LATENT = "which variables are latent"
    SELECTION = "which variables are selection variables"
    UNDIRECTED_EDGES = "which edges are undirected"
    LEARNED_GRAPH = "the uncertainty of the learned graph that effect and query use"
    KNOWLEDGE = "tiers and forbidden edges"
    TARGET = "the prediction target"
    REGRESSOR = "the regressor of the numeric target"
    SAMPLE_SIZES = "the sample sizes behind credible intervals"
    COUNTS = "the counts separately from the prior"
    EXPERT_PRIORS = "which tables are expert priors"
    ENCODING = "bin edges and other encodings of variables"
    BIN_MOMENTS = "the within-bin moments behind numeric means"
    READ_OPTIONS = "the read options of the fit"
    EXACT_NAMES = "control characters and extra whitespace in names"


def find_features(model: Model) -> list[ModelFeature]:
    """Return the features that `model` has, in the order of their definition."""
    graph = get_intended_structure(model)
    knowledge = graph.knowledge
    names = list(graph.nodes)
    is_present = {}
    if isinstance(model, Network):
        is_present = dict(_check_network_features(model))
        names += [state for node in model.nodes.values() for state in node.states]
    is_present |= {
        ModelFeature.PAG: graph.pag is not None,
        ModelFeature.LATENT: graph.unobserved,
        ModelFeature.SELECTION: graph.selected,
        ModelFeature.UNDIRECTED_EDGES: not all(edge.directed for edge in graph.edges),
        ModelFeature.KNOWLEDGE: knowledge.tiers or knowledge.forbidden or knowledge.first,
        ModelFeature.EXACT_NAMES: any(
            name != " ".join(escape_control_characters(name).split()) for name in names
        ),
    }
    return [feature for feature in ModelFeature if is_present.get(feature)]


def _check_network_features(network: Network) -> Iterator[tuple[ModelFeature, object]]:
    """Yield each feature that a bare graph lacks, with a value that is true if it is present."""
    nodes, fit_metadata, diagram = network.nodes.values(), network.origin, network.diagram
    counts = [node.counts for node in nodes if node.counts is not None]
    yield ModelFeature.PROBABILITIES, True
    yield ModelFeature.DYNAMICS, network.dynamics
    yield ModelFeature.DIAGRAM, diagram
    yield ModelFeature.DECISION_TABLES, len(diagram.pure_decisions) < len(diagram.decisions)
    yield ModelFeature.LEARNED_GRAPH, fit_metadata and fit_metadata.searched
    yield ModelFeature.TARGET, fit_metadata and fit_metadata.settings.target
    yield ModelFeature.REGRESSOR, network.regressor
    yield ModelFeature.SAMPLE_SIZES, counts
    yield ModelFeature.COUNTS, any(table.any() for table in counts)
    yield ModelFeature.EXPERT_PRIORS, any(node.table.is_expert_prior for node in nodes)
    yield (
        ModelFeature.ENCODING,
        any(node.variable != Variable(node.name, node.states) for node in nodes),
    )
    yield ModelFeature.BIN_MOMENTS, any(node.moments for node in nodes)
    yield (
        ModelFeature.READ_OPTIONS,
        network.cleaning != PreprocessingOptions()
        or (fit_metadata and fit_metadata.reading.get_explicit_options()),
    )
