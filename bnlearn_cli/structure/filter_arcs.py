"""Prevents a conditionally applicable variable from acting as a proxy for its filter variable."""

from bnlearn_cli.graph.dag import Arc, find_ancestors
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.pruning import is_within_cpt_limit


def find_filter_arcs(models: LocalModels, constraints: ArcConstraints) -> list[Arc[int]]:
    """Return an arc from each filter to the variable whose applicability it determines.

    Cigarettes per day reveal who smokes, and so could take every edge of the smoking variable.
    The search therefore takes these arcs as required, where `constraints` allow them.
    """
    dataset, arcs = models.data, []
    for child, variable in enumerate(dataset.variables):
        rule = variable.applicability
        if rule is None or (parent := dataset.column_index.get(rule.variable)) is None:
            continue
        parents = constraints.required[child]
        is_addable = constraints.allowed[parent, child] and parent not in parents
        is_acyclic = child not in find_ancestors(constraints.required, [parent])
        if (
            is_addable
            and is_acyclic
            and is_within_cpt_limit(models.test, child, [*parents, parent])
        ):
            arcs.append((parent, child))
            constraints = constraints.require_arcs(arcs[-1:])
    return arcs
