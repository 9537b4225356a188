"""The report's methods paragraph, which describes how the network was fitted."""

from collections.abc import Iterator

from bnlearn_cli.errors import format_count, format_list
from bnlearn_cli.graph.edge_probabilities import MIN_ORIENTATION_PROBABILITY
from bnlearn_cli.network.dirichlet import DirichletTable
from bnlearn_cli.network.fit_metadata import FitMetadata
from bnlearn_cli.network.network import Model, Network
from bnlearn_cli.notes import NoteKind


def describe_methods(network: Model) -> str:
    if not isinstance(network, Network) or (metadata := network.origin) is None:
        return "This network came from elsewhere, so nothing is known of its data or method."
    if not metadata.rows:
        return "The graph and its probabilities were written by their author, and not learned here."
    has_edge_probabilities = any(edge.probability is not None for edge in network.edges)
    parts = (
        _describe_structure_learning(metadata, has_edge_probabilities),
        _describe_data(network, metadata),
        _describe_parameter_learning(network, metadata),
    )
    return " ".join(sentence for part in parts for sentence in part)


def _describe_structure_learning(
    metadata: FitMetadata, has_edge_probabilities: bool
) -> Iterator[str]:
    settings = metadata.settings
    effort = f"search effort {settings.effort:g}, random seed {settings.seed}"
    tool = f"bnlearn-cli {metadata.learned_with} ({effort})"
    yield (
        "The model is a Bayesian network: a graph, with a table of probabilities for each variable "
        "given those that point to it."
    )
    if not metadata.searched:
        yield "The graph was given, not learned."
    elif settings.target:
        yield (
            f"It was chosen with {tool} to predict {settings.target}, by gradient boosting, which "
            "adds up many small corrections, and was checked on rows that were held out."
        )
    else:
        threshold = "set for each test" if settings.epsilon is None else f"of {settings.epsilon:g}"
        yield (
            f"The graph was learned with {tool}. Two variables were joined if what one tells about "
            "the other given their neighbours (their conditional mutual information) passed a "
            f"threshold {threshold}."
        )
        if settings.refine:
            yield "A search over orders of the variables then sought the simplest graph that fits."
        yield from _describe_knowledge(metadata)
    if has_edge_probabilities and not settings.bootstrap:
        yield (
            "A link's probability is its share among graphs that were drawn by how well they fit. "
            f"An arrow that rests on the data alone needed a probability of "
            f"{MIN_ORIENTATION_PROBABILITY:g} for its direction."
        )
    if settings.bootstrap:
        yield (
            f"A link's probability is the share of {settings.bootstrap:,} searches, each on a "
            "random half of the rows, that found it."
        )
    if settings.target:
        yield "The links are not causes."
    elif settings.hidden_causes:
        yield "The graph that is shown allows for hidden common causes (a partial ancestral graph)."
    else:
        yield "An arrow is a cause only if the data leave out no common cause."


def _describe_knowledge(metadata: FitMetadata) -> Iterator[str]:
    knowledge = metadata.settings.knowledge
    for label, arcs in (("Required", knowledge.required), ("Forbidden", knowledge.forbidden)):
        if arcs:
            arrows = (f"{source} → {target}" for source, target in arcs)
            yield f"{label} links: {format_list(arrows, 30)}."
    if tiers := "; ".join(format_list(tier, 30) for tier in knowledge.tiers):
        yield f"No arrow could run back through these groups, which are in order of time: {tiers}."
    if knowledge.first:
        yield f"No other variable could cause {format_list(knowledge.first, 30)}."
    if knowledge.forbidden_within:
        yield f"None could run within group {' or '.join(map(str, knowledge.forbidden_within))}."


def _describe_data(network: Network, metadata: FitMetadata) -> Iterator[str]:
    read_options = metadata.reading
    is_lagged = network.structure.knowledge.is_lagged
    binned = [
        variable.name
        for variable in network.variables
        if variable.bins and not is_lagged(variable.name)
    ]
    auto_binned = read_options.filter_auto_binned(binned)
    if auto_binned:
        names = format_list(auto_binned, 30)
        yield f"The ranges of {names} were cut at points chosen from the data."
    if fixed_binned := [name for name in binned if name not in auto_binned]:
        names = format_list(fixed_binned, 30)
        yield f"The ranges of {names} were of equal size, or at given points."
    if missing_as_state := [variable.name for variable in network.variables if variable.gap_state]:
        yield f"Being missing counted as a value of {format_list(missing_as_state, 30)}."
    if not metadata.settings.target and any(
        note.kind is NoteKind.MISSING_VALUES for note in metadata.notes
    ):
        yield (
            "Rows with missing values were kept. The tables were fitted by expectation "
            "maximisation, which fills them in from the rest of the row. That assumes that being "
            "missing depends only on what was observed."
        )
    if metadata.settings.factors and network.latent:
        yield "Factor analysis found the groups of items that one hidden trait explains."
    if network.latent:
        yield (
            f"The unmeasured variables ({format_list(network.latent, 30)}) were fitted by "
            "expectation maximisation, which takes turns in inferring their values and refitting "
            "the tables."
        )
    if read_options.sampling_weight:
        yield f"Rows had the survey weights {read_options.sampling_weight}, scaled to their worth."
    if read_options.group:
        yield f"Tests and intervals allowed for the rows of one {read_options.group} being alike."
    if network.dynamics:
        steps = format_count(network.dynamics.lags, "step")
        yield f"Each series could depend on the last {steps} of any, by {read_options.time}."
    elif read_options.time:
        yield (
            f"Tests and intervals allowed for rows that are near in {read_options.time} "
            "being alike."
        )
    if read_options.intervened:
        yield "Rows in which a variable was set by experiment did not count in its own table."


def _describe_parameter_learning(network: Network, metadata: FitMetadata) -> Iterator[str]:
    tables = [node.table for node in network.nodes.values()]
    if any(isinstance(table, DirichletTable) and table.is_tuned for table in tables):
        prior = "a prior that was tuned for prediction"
    else:
        prior = str(network.prior)
    yield (
        f"The tables blend the counts of {metadata.rows:,} rows with prior counts, which steady "
        f"rare cases (Dirichlet posterior {network.prior.estimate}s), with {prior}."
    )
    if with_expert_prior := [
        name for name, node in network.nodes.items() if node.table.is_expert_prior
    ]:
        yield f"For {format_list(with_expert_prior, 30)}, the prior was the author's own belief."
