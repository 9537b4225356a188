"""Reconcile read options with those that a network was fitted with."""

from dataclasses import replace

from bnlearn_cli.data.options import COLUMN_OPTIONS, ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import UsageError
from bnlearn_cli.network.network import Network


def check_variable_options(network: Network, options: ReadOptions) -> None:
    """Reject options that would change the model's variables. Repeating the fit's is allowed."""
    fit_options = network.origin.reading if network.origin else ReadOptions()
    changed = [
        option_name
        for option_name in (*COLUMN_OPTIONS, "columns", "exclude")
        if getattr(options, option_name) != getattr(fit_options, option_name)
    ]
    if changed:
        options.reject_options("would change the model's variables, which are fixed", *changed)
    for name in options.rules.keys() & network.nodes.keys():
        rule = options.rules[name]
        bins = network.nodes[name].variable.bins
        if rule.cuts and tuple(rule.cuts) != bins:
            raise UsageError(f"`schema` changes the bin edges of {name!r}, but a model's are fixed")
        if rule.type not in (None, "skip") and (rule.type == "number") != bool(bins):
            raise UsageError(f"`schema` changes the type of {name!r}, but a model's is fixed")


def inherit_design_options(
    options: ReadOptions, fit_options: ReadOptions, table: DataTable
) -> ReadOptions:
    """Default the weight, intervention, group and time columns to those in `fit_options`, where
    `table` has them."""
    if (
        not (options.weight or options.sampling_weight)
        and (fit_options.weight or fit_options.sampling_weight) in table.names
    ):
        options = replace(
            options, weight=fit_options.weight, sampling_weight=fit_options.sampling_weight
        )
    if fit_options.intervened in table.names:
        options = replace(options, intervened=options.intervened or fit_options.intervened)
    if options.independent_rows:
        return options
    group = options.group or (
        fit_options.group if fit_options.group in table.display_names else None
    )
    time = options.time or (fit_options.time if fit_options.time in table.display_names else None)
    is_independent = fit_options.independent_rows and not (group or time)
    return replace(options, group=group, time=time, independent_rows=is_independent)
