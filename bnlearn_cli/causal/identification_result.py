"""Identifies one effect from a graph: its adjustment sets, or the reason that none is valid."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from bnlearn_cli.causal.identification import (
    OrientationCase,
    compute_ancestor_probabilities,
    find_identification_failure,
    find_instruments,
    find_known_predecessors,
    find_orientation_cases,
    is_known_to_precede,
    select_adjustment_sets,
)
from bnlearn_cli.causal.question import EffectQuery
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.graph.dag import find_ancestors
from bnlearn_cli.graph.exogeneity import make_outcome_endogenous
from bnlearn_cli.inference.interventions import is_exogenous_by_name
from bnlearn_cli.network.network import Model, Network, get_fit_metadata, get_structure
from bnlearn_cli.notes import Note, NoteKind

AdjustmentSet = tuple[str, ...] | None
"""The covariates of an estimate. None means that the graph rules out an effect."""


@dataclass(frozen=True)
class IdentificationResult:
    adjustment_sets: Sequence[AdjustmentSet]  # one per case, one for all, or none if not identified
    cases: Sequence[OrientationCase] = ()
    invalidity_reason: Note | None = None
    instruments: Sequence[str] = ()
    notes: list[Note] = field(default_factory=list)
    known_predecessors: Collection[str] | None = None  # of x, if the graph was learned


def identify_effect(
    model: Model,
    query: EffectQuery,
    user_set: Sequence[str] | None,
    unobserved: Collection[str],
    has_rows: bool,
) -> IdentificationResult:
    """Identify the effect, or validate `user_set`, which may include the cluster column."""
    metadata = get_fit_metadata(model)
    is_learned = bool(metadata and metadata.searched)
    x, y, duplicates = _resolve_duplicate_columns(model, query)
    notes = []
    is_made_endogenous = False
    if isinstance(model, Network) and (is_made_endogenous := is_exogenous_by_name(model, y, x)):
        model = replace(model, structure=make_outcome_endogenous(model.structure, x, y))
        notes.append(NoteKind.OUTCOME_NOT_EXOGENOUS(x=query.x, y=query.y))
    # A learned orientation is not sufficient evidence for a null effect.
    x_precedes_y = (
        is_learned and (has_rows or is_made_endogenous) and not is_known_to_precede(model, y, x)
    )
    cases = find_orientation_cases(
        model, x, y, {*unobserved, *duplicates, *get_structure(model).unobserved}, x_precedes_y
    )
    user_set_in_graph = (
        None
        if user_set is None
        else [name for name in user_set if name in model.nodes and name not in duplicates]
    )
    if query.instrument:
        return _identify_by_instrument(query.instrument, cases, user_set, is_learned)
    if x_precedes_y and not (is_made_endogenous or is_known_to_precede(model, x, y)):
        forward, backward = compute_ancestor_probabilities(model, x, y)
        notes.append(
            NoteKind.ORDER_ASSUMED(x=query.x, y=query.y, forward=forward, backward=backward)
        )
    notes += NoteKind.SELECTED_POPULATION.build_notes(get_structure(model).selected)
    if query.subgroup_variable and any(
        x in find_ancestors(case.adjustment.dag, [query.subgroup_variable]) for case in cases
    ):
        notes.append(NoteKind.POST_TREATMENT_SUBGROUPS(name=query.subgroup_variable, x=query.x))
    predecessors = find_known_predecessors(model, x) if is_learned else None
    invalidity_reason = find_identification_failure(cases, user_set_in_graph)
    if user_set is not None:
        return IdentificationResult(
            [tuple(user_set)],
            cases,
            invalidity_reason,
            notes=notes,
            known_predecessors=predecessors,
        )
    if invalidity_reason:
        instruments = find_instruments(cases)
        return IdentificationResult([], cases, invalidity_reason, instruments, notes)
    sets = select_adjustment_sets(cases, has_rows, predecessors)
    if query.mediator:
        sets = [
            _add_mediator_parents(names, query.mediator, cases[0], predecessors) for names in sets
        ]
    return IdentificationResult(sets, cases, notes=notes, known_predecessors=predecessors)


def _resolve_duplicate_columns(model: Model, query: EffectQuery) -> tuple[str, str, set[str]]:
    """Return the representatives of x and y, and their other duplicate columns.

    In a group of duplicate columns, the representative has all the edges.
    """
    metadata = get_fit_metadata(model)
    groups = {name: group for group in (metadata.copies if metadata else ()) for name in group}
    x_group, y_group = (groups.get(name, [name]) for name in (query.x, query.y))
    if x_group == y_group:
        raise BnlearnError(f"{query.x} and {query.y} are duplicate columns")
    x, y = (
        max(group, key=lambda name: len(get_structure(model).incident_edges[name]))
        for group in (x_group, y_group)
    )
    return x, y, {*x_group, *y_group} - {x, y}


def _identify_by_instrument(
    instrument: str,
    cases: Sequence[OrientationCase],
    user_set: Sequence[str] | None,
    is_learned: bool,
) -> IdentificationResult:
    """Find the covariates for `instrument`.

    A learned graph has no latent confounders, so it cannot validate an instrument. It only supplies
    the instrument's parents.
    """
    covariates: Sequence[str] | None = []
    if cases and is_learned:
        adjustment = cases[0].adjustment
        covariates = sorted(
            set(adjustment.dag[instrument]) - adjustment.forbidden - adjustment.latent
        )
    elif cases:
        covariates = cases[0].adjustment.find_instrument_covariates(instrument)
    invalidity_reason = NoteKind.NO_INSTRUMENT(name=instrument) if covariates is None else None
    return IdentificationResult(
        [tuple(covariates or () if user_set is None else user_set)],
        invalidity_reason=invalidity_reason,
    )


def _add_mediator_parents(
    names: AdjustmentSet, mediator: str, case: OrientationCase, predecessors: Collection[str] | None
) -> AdjustmentSet:
    """Add the mediator's parents to `names`, except those that may be post-treatment."""
    if names is None:
        return None
    adjustment = case.adjustment
    mediator_parents = {
        name
        for name in adjustment.dag[mediator]
        if adjustment.x not in find_ancestors(adjustment.dag, [name])
    }
    if predecessors is not None:
        mediator_parents &= {*predecessors, *find_ancestors(adjustment.dag, [adjustment.x])}
    return tuple(
        sorted(mediator_parents.union(names) - adjustment.latent - {adjustment.y, mediator})
    )
