"""Prevents one series from acting as a proxy for a trend or seasonality shared with another."""

from bnlearn_cli.graph.dag import Arc
from bnlearn_cli.preprocessing.dynamics import parse_lagged_name
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.pruning import is_within_cpt_limit


def find_calendar_arcs(models: LocalModels, constraints: ArcConstraints) -> list[Arc[int]]:
    """Return arcs from calendar variables to each series that depends on them given its first lag.

    The search treats these arcs as required, so every other parent is tested conditional on them.
    """
    dataset = models.data
    lagged_names = sorted(dataset.design.lagged_variables)
    calendar = [
        dataset.column_index[name] for name in lagged_names if parse_lagged_name(name)[0] == name
    ]
    first_lag_indices = {
        parse_lagged_name(name)[0]: dataset.column_index[name]
        for name in lagged_names
        if name.endswith("[t-1]")
    }
    parents: dict[int, list[int]] = {}
    for name in (
        name for name in dataset.names if calendar and name not in dataset.design.lagged_variables
    ):
        y = dataset.column_index[name]
        first_lag = [first_lag_indices[name]] if name in first_lag_indices else []
        allowed_parents = [
            x for x in calendar if constraints.allowed[x, y] and x not in constraints.required[y]
        ]
        results = models.test(
            pack_families(
                [(x, y, *first_lag, *sorted(set(calendar) - {x})) for x in allowed_parents]
            )
        )
        parents[y] = [x for x, gain in zip(allowed_parents, results.gain, strict=True) if gain > 0]
        # Redundant variables, such as weekday and weekend, have no gain given each other.
        while candidates := [x for x in allowed_parents if x not in parents[y]]:
            gains = models.test(
                pack_families([(x, y, *first_lag, *parents[y]) for x in candidates])
            ).gain
            if gains.max() <= 0:
                break
            parents[y].append(candidates[gains.argmax()])
        if not is_within_cpt_limit(
            models.test, y, [*parents[y], *first_lag, *constraints.required[y]]
        ):
            parents[y] = []
    return [(x, y) for y in parents for x in parents[y]]
