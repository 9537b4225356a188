from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.causal.analysis import analyze_effect
from bnlearn_cli.causal.question import EffectQuery, Estimand
from bnlearn_cli.causal.result import Effect
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import Names, UsageError, check_names, split_names
from bnlearn_cli.network.network import (
    Model,
    Network,
    check_causal,
    check_variables,
    get_fit_metadata,
    list_excluded_columns,
    require_chance_network,
)
lazy from bnlearn_cli.readers import sources
lazy from bnlearn_cli.readers.sources import read_table

type Source = sources.DataSource  # An alias is evaluated lazily, so the signature loads no reader.


@validate_arguments
def effect(
    network: Model | None,
    x: str,
    y: str,
    data: Source | None = None,
    *,
    adjust: Names | None = None,
    unobserved: Names = (),
    among: Estimand | None = None,
    by: str | None = None,
    through: str | None = None,
    instrument: str | None = None,
    baseline: object = None,
    level: float = 0.95,
    seed: int = 0,
    reading: ReadOptions | None = None,
) -> Effect:
    """Identify and estimate the causal effect of x on y.

    Args:
        network: A network, or a bare graph. It may be None if there are `data` and `adjust`.
        x: The treatment.
        y: The outcome.
        data: A path, a DataFrame, or what `read` returned. The effect is then estimated from these
            rows instead of the network's CPTs. Variables that they lack count as unobserved.
        adjust: The adjustment set, which may be empty. It is validated against the graph.
        unobserved: Variables of the graph that cannot be adjusted for.
        among: The estimand: `all` (ATE), `treated` (ATT) or `overlap` (ATO). By default the ATE,
            with an additional overlap-restricted estimate if overlap is poor.
        by: Also estimate the effect in each state or bin of this column, and test homogeneity.
        through: Also estimate the direct effect, and the indirect effect through this mediator.
        instrument: An instrumental variable, which affects y only through x.
        baseline: The reference state of x. By default one with a name like `placebo`, or else the
            first.
        level: The confidence or credible level of the intervals.
        seed: The random seed of the posterior samples and of multiple imputation.
        reading: Options for reading the data. Left at their defaults, the network's own are used.
    """
    query = EffectQuery(x, y, among, by, through, instrument, baseline, level, seed)
    if network is None and (data is None or (adjust is None and instrument is None)):
        raise UsageError("an effect needs a graph, or both `data` and `adjust`")
    if query.needs_data and data is None:
        raise UsageError("`among`, `by`, `through` and `instrument` need `data`")
    if network:
        check_causal(network)
    if isinstance(network, Network) and data is None:
        require_chance_network(network, "an effect from the tables")
    reading = reading or ReadOptions()
    if network is None and unobserved:
        raise UsageError("`unobserved` needs a graph")
    table = None
    if data is None:
        reading.reject_options("is a read option, and requires `data`")
    else:
        table = read_table(data, reading)
    known_names = network.nodes if network else table.display_names if table else ()
    adjustment_set = (
        None if adjust is None else sorted(filter(None, split_names(adjust, known_names)))
    )
    unobserved_names = split_names(unobserved, known_names)
    metadata = get_fit_metadata(network) if network and table else None
    cluster_columns = {reading.group, metadata.reading.group if metadata else None}.difference(
        known_names
    )
    covariates = [
        name for name in adjustment_set or () if name not in cluster_columns and name != by
    ]
    auxiliary_variables = query.auxiliary_variables
    roles = {
        "x": [x],
        "y": [y],
        "adjust": covariates,
        "unobserved": unobserved_names,
        "question": auxiliary_variables,
    }
    excluded = (
        list_excluded_columns(network).keys() & {x, y, *covariates, *auxiliary_variables}
        if network
        else ()
    )
    if excluded and metadata and adjustment_set is not None:  # These columns are not in the graph.
        network, reading = None, reading.merge_with_defaults(metadata.reading)
    elif network:
        check_variables(network, **roles)
    else:
        check_names(known_names, **roles)
    return analyze_effect(network, query, table, reading, adjustment_set, unobserved_names)
