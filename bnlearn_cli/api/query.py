from collections.abc import Mapping, Sequence
from math import prod

from bnlearn_cli import limits
from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.errors import (
    BnlearnError,
    Names,
    UsageError,
    build_argument_error,
    format_list,
    split_names,
)
from bnlearn_cli.graph.dag import find_ancestors
from bnlearn_cli.inference.answering import answer_query
from bnlearn_cli.inference.evidence import Given
from bnlearn_cli.inference.query_result import QueryResult
from bnlearn_cli.network.network import (
    Model,
    Network,
    check_causal,
    check_variables,
    require_network,
)


@validate_arguments
def query(
    network: Model,
    targets: Names,
    given: Given | None = None,
    do: Mapping[str, object] | None = None,
    *,
    level: float = 0.95,
    seed: int = 0,
) -> QueryResult:
    """Compute the targets' joint distribution under the intervention `do` and evidence `given`.

    Where posterior DAG samples disagree on an intervention, the result is the weighted mean of
    their distributions, and its interval spans all of theirs.

    Args:
        network: The network to query.
        targets: A variable's name, or several.
        given: The evidence. For each name a state, a bound like `">=50"`, or a list of those.
            A numeric variable also takes a number.
        do: The intervention: one state for each name.
        level: The probability mass of the credible intervals.
        seed: The random seed of the posterior samples for the intervals.
    """
    network, given, do = require_network(network), given or {}, do or {}
    targets = _validate_targets(network, targets, given, do)
    if do:
        check_causal(network)
    _check_decisions_fixed(network, [*targets, *given], {*given, *do})
    return answer_query(network, targets, given, do, level, seed)


def _validate_targets(network: Network, targets: Names, given: Given, do: Given) -> list[str]:
    targets = split_names(targets, network.nodes)
    check_variables(network, target=targets, given=given, do=do)
    if not targets:
        raise build_argument_error("targets", "the name of at least one variable", targets)
    if (cell_count := prod(network.shape(targets))) > limits.MAX_QUERY_CELLS:
        raise BnlearnError(
            f"{format_list(targets)} have {cell_count:,} combinations, "
            f"exceeding the limit of {limits.MAX_QUERY_CELLS:,}"
        )
    return targets


def _check_decisions_fixed(
    network: Network, query_variables: Sequence[str], fixed_variables: set[str]
) -> None:
    """Require a state for each decision that affects the result, since a decision has no CPT."""
    decisions = network.diagram.pure_decisions
    ancestors = find_ancestors({**network.dag, **dict.fromkeys(decisions, ())}, query_variables)
    if open_decisions := [name for name in decisions if name in ancestors - fixed_variables]:
        raise UsageError(
            f"the answer depends on the decision {format_list(open_decisions)}; "
            "choose by `do`, or use bnlearn decide"
        )
