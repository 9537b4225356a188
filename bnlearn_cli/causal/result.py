"""The result of an effect query, and its caveats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bnlearn_cli.causal.contrasts import Contrast, DoseResponsePoint, EffectComponent
from bnlearn_cli.causal.identification import MAX_ADJUSTMENT_SETS, OrientationCase
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.uncertainty.graph_averaging import GraphAlternative, average_scalar_estimates
from bnlearn_cli.uncertainty.intervals import Interval

_MIN_REPORTED_POOR_OVERLAP = 0.02  # as a fraction of the rows


@dataclass(frozen=True)
class Subgroup:
    state: str
    effects: Sequence[Contrast]


@dataclass(frozen=True, kw_only=True)
class EffectEstimate:
    effects: Sequence[Contrast] = ()
    adjusted_for: Sequence[str] | None = None  # None if nothing was estimated
    poor_overlap: float | None = None  # the fraction of rows in which some state of x is very rare
    rows: int | None = None  # the number of rows used, if estimated from data
    among: str = "all"  # the estimand: "all" (ATE), "treated" (ATT), "overlap" (ATO), "compliers"
    better_founded: EffectEstimate | None = None  # the overlap-restricted estimate, if needed
    slope: float | None = None  # for each unit of a numeric treatment, or by an instrument
    slope_interval: Interval | None = None
    curve: Sequence[DoseResponsePoint] = ()
    by: str | None = None  # the variable whose states are the subgroups
    groups: Sequence[Subgroup] = ()
    groups_p_value: float | None = None  # of the test for equal effects in all subgroups
    direct: EffectComponent | None = None  # the direct effect, not through the mediator
    indirect: EffectComponent | None = None
    first_stage_f: float | None = None  # of an instrument


@dataclass(frozen=True, kw_only=True)
class EffectAlternative(GraphAlternative, EffectEstimate):
    """The estimate under one orientation of the undetermined edges."""

    adjustment_sets: list[list[str]]


@dataclass(frozen=True, kw_only=True)
class Effect(EffectEstimate):
    x: str
    y: str
    summary: str = ""  # the answer in one sentence
    level: float = 0.95  # of the intervals
    identified: bool  # whether the graph determines a unique estimand
    adjustment_sets: Sequence[list[str]] = ()  # the minimal ones, smallest first
    efficient_set: Sequence[str] | None = None
    mediators: Sequence[str] = ()
    colliders: Sequence[str] = ()
    consequences: Sequence[str] = ()  # the other descendants of the mediators and of y
    instruments: Sequence[str] = ()  # the graph's instruments, if no adjustment set is valid
    alternatives: Sequence[EffectAlternative] = ()  # where posterior DAG samples disagree
    notes: Sequence[str] = ()


def average_effects(alternatives: Sequence[EffectAlternative]) -> EffectEstimate:
    """Average the contrasts and slopes over graphs. A graph with no slope contributes 0."""
    if not all(alternative.effects for alternative in alternatives):
        return EffectEstimate()
    effects = [
        _average_contrasts(alternatives, contrasts)
        for contrasts in zip(*(alternative.effects for alternative in alternatives), strict=True)
    ]
    estimate = EffectEstimate(effects=effects, among=alternatives[0].among)
    if all(alternative.slope is None for alternative in alternatives):
        return estimate
    slope, slope_interval = average_scalar_estimates(
        alternatives,
        [alternative.slope or 0 for alternative in alternatives],
        [alternative.slope_interval or (0, 0) for alternative in alternatives],
    )
    return replace(estimate, slope=slope, slope_interval=slope_interval)


def _average_contrasts(
    graphs: Sequence[GraphAlternative], contrasts: Sequence[Contrast]
) -> Contrast:
    """Average one contrast over `graphs`. The interval covers every graph's point estimate."""
    differences = [contrast.difference for contrast in contrasts]
    intervals = [
        contrast.interval or (contrast.difference, contrast.difference) for contrast in contrasts
    ]
    difference, interval = average_scalar_estimates(graphs, differences, intervals)
    return Contrast(
        x=contrasts[0].x,
        baseline=contrasts[0].baseline,
        y=contrasts[0].y,
        difference=difference,
        interval=interval if any(contrast.interval for contrast in contrasts) else None,
        range=(min(differences), max(differences)),
    )


def iter_effect_caveats(
    effect: Effect, cases: Sequence[OrientationCase], has_rows: bool
) -> Iterator[Note]:
    x, y = effect.x, effect.y
    if effect.alternatives:
        yield NoteKind.UNDETERMINED_ORIENTATIONS(names=[f"{a} — {b}" for a, b in cases[0].arcs])
    elif cases and not cases[0].adjustment.has_causal_path:
        reverse_clause = f", but one from {y} to {x}" if cases[0].adjustment.is_reversed else ""
        is_estimated = has_rows and effect.adjusted_for is not None
        kind = NoteKind.WEAK_EFFECT_ALLOWED if is_estimated else NoteKind.NO_EFFECT_ASSUMED
        yield kind(x=x, y=y, reverse=reverse_clause)
    if any(len(case.minimal_sets) == MAX_ADJUSTMENT_SETS for case in cases):
        yield NoteKind.MORE_SETS(count=MAX_ADJUSTMENT_SETS)
    poor_overlap_fraction = max(
        estimate.poor_overlap or 0 for estimate in (effect, *effect.alternatives)
    )
    if poor_overlap_fraction >= _MIN_REPORTED_POOR_OVERLAP:
        yield NoteKind.POOR_OVERLAP(share=poor_overlap_fraction, x=x)
