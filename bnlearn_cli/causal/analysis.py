"""Identify an effect, estimate it under each candidate DAG, and assemble the result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from bnlearn_cli.causal.estimator import EffectEstimator
from bnlearn_cli.causal.identification import find_bad_controls, find_common_adjustment_sets
from bnlearn_cli.causal.identification_result import IdentificationResult, identify_effect
from bnlearn_cli.causal.input_data import find_absent_variables, read_effect_data
from bnlearn_cli.causal.question import EffectQuery
from bnlearn_cli.causal.result import (
    Effect,
    EffectAlternative,
    EffectEstimate,
    average_effects,
    iter_effect_caveats,
)
from bnlearn_cli.causal.summary import summarize_effect
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.graph.dag import find_ancestors
from bnlearn_cli.network.cpt_notes import iter_table_caveats
from bnlearn_cli.network.network import Model, Network
from bnlearn_cli.notes import NoteKind
lazy from bnlearn_cli.data.table import DataTable


def analyze_effect(
    network: Model | None,
    query: EffectQuery,
    table: DataTable | None,
    read_options: ReadOptions,
    adjustment_set: list[str] | None,
    unobserved: Sequence[str],
) -> Effect:
    """Estimate from `table` if there is one, else from the CPTs. A bare graph only identifies.

    With `adjustment_set=None`, the graph determines the covariates.
    """
    x, y = query.x, query.y
    names = [x, y, *query.auxiliary_variables]
    absent_variables = []
    if network and table:
        absent_variables = find_absent_variables(
            network, table, read_options, [*names, *(adjustment_set or ())]
        )
    identification = IdentificationResult([tuple(adjustment_set or ())])
    if network:
        identification = identify_effect(
            network, query, adjustment_set, [*unobserved, *absent_variables], has_rows=bool(table)
        )

    covariates = list(
        dict.fromkeys(name for members in identification.adjustment_sets for name in members or ())
    )
    source = read_effect_data(network, table, names, covariates, read_options) if table else network
    estimates = [EffectEstimate()] * len(identification.adjustment_sets)
    variables = {}
    notes = []
    if isinstance(source, Dataset | Network):
        estimator = EffectEstimator(source, query)
        estimates = list(map(cache(estimator), identification.adjustment_sets))
        variables = {variable.name: variable for variable in source.variables}
        notes = estimator.notes
    if isinstance(source, Network):
        notes = [
            *notes,
            *iter_table_caveats(source, sorted(find_ancestors(source.dag, [x, y, *covariates]))),
        ]
    effect = _build_effect(
        query, identification, estimates, covariates if adjustment_set is None else ()
    )
    if not network:
        effect = replace(effect, adjustment_sets=[adjustment_set or []])
    notes += [
        *identification.notes,
        *NoteKind.UNOBSERVED.build_notes(absent_variables),
        *filter(None, [identification.invalidity_reason]),
        *NoteKind.INSTRUMENTS.build_notes(identification.instruments),
        *iter_effect_caveats(effect, identification.cases, bool(table)),
    ]
    summary = summarize_effect(effect, variables.get(x), variables.get(y))
    return replace(effect, summary=summary, notes=list(dict.fromkeys(notes)))


def _build_effect(
    query: EffectQuery,
    identification: IdentificationResult,
    estimates: Sequence[EffectEstimate],
    covariates: Sequence[str],
) -> Effect:
    """Combine `identification` with the single estimate, or with the average over graphs."""
    alternatives = [
        EffectAlternative(
            **vars(estimate),
            arcs=case.arcs,
            weight=case.weight,
            adjustment_sets=[] if case.has_no_effect else case.minimal_sets,
        )
        for case, estimate in zip(identification.cases, estimates, strict=False)
        if len(estimates) > 1
    ]
    estimate = (
        average_effects(alternatives) if alternatives else next(iter(estimates), EffectEstimate())
    )
    minimal_sets, efficient_set = find_common_adjustment_sets(
        identification.cases, identification.known_predecessors
    )
    return Effect(
        **vars(estimate),
        x=query.x,
        y=query.y,
        level=query.level,
        identified=not identification.invalidity_reason and not alternatives,
        adjustment_sets=minimal_sets,
        efficient_set=efficient_set,
        instruments=identification.instruments,
        alternatives=alternatives,
        **find_bad_controls(identification.cases, covariates),  # type: ignore[arg-type]
    )
