"""The `--json` output of effect."""

from collections.abc import Sequence

from msgspec.structs import asdict

from bnlearn_cli.cli.json_output.base import Arcs, Bounds, JsonObject, format_notes
lazy from bnlearn_cli.causal.contrasts import Contrast, EffectComponent
lazy from bnlearn_cli.causal.result import Effect, EffectEstimate


class ContrastJson(JsonObject, kw_only=True):
    x: str
    baseline: str
    y: str | None
    difference: float
    interval: Bounds | None
    value: float | None
    baseline_value: float | None
    ratio: float | None
    ratio_interval: Bounds | None
    e_value: float | None
    e_value_of_interval: float | None
    range: Bounds | None


class MediationEffectJson(JsonObject, kw_only=True):
    difference: float
    interval: Bounds


class DoseResponseJson(JsonObject, kw_only=True):
    state: str
    dose: float
    value: float
    interval: Bounds | None


class SubgroupJson(JsonObject, kw_only=True):
    state: str
    effects: list[ContrastJson]


class EstimateJson(JsonObject, kw_only=True):
    effects: list[ContrastJson]
    adjusted_for: Sequence[str] | None
    poor_overlap: float | None
    rows: int | None
    among: str
    better_founded: EstimateJson | None
    slope: float | None
    slope_interval: Bounds | None
    curve: list[DoseResponseJson]
    by: str | None
    groups: list[SubgroupJson]
    groups_p_value: float | None
    direct: MediationEffectJson | None
    indirect: MediationEffectJson | None
    first_stage_f: float | None


class EffectAlternativeJson(EstimateJson, kw_only=True):
    arcs: Arcs
    weight: float
    adjustment_sets: Sequence[list[str]]


class EffectJson(EstimateJson, kw_only=True):
    x: str
    y: str
    summary: str
    level: float
    identified: bool
    adjustment_sets: Sequence[list[str]]
    efficient_set: Sequence[str] | None
    mediators: Sequence[str]
    colliders: Sequence[str]
    consequences: Sequence[str]
    instruments: Sequence[str]
    alternatives: list[EffectAlternativeJson]
    notes: list[str]


def build_effect_json(effect: Effect) -> EffectJson:
    return EffectJson(
        **asdict(_build_estimate_json(effect)),
        x=effect.x,
        y=effect.y,
        summary=effect.summary,
        level=effect.level,
        identified=effect.identified,
        adjustment_sets=effect.adjustment_sets,
        efficient_set=effect.efficient_set,
        mediators=effect.mediators,
        colliders=effect.colliders,
        consequences=effect.consequences,
        instruments=effect.instruments,
        alternatives=[
            EffectAlternativeJson(
                **asdict(_build_estimate_json(alternative)),
                arcs=alternative.arcs,
                weight=alternative.weight,
                adjustment_sets=alternative.adjustment_sets,
            )
            for alternative in effect.alternatives
        ],
        notes=format_notes(effect.notes),
    )


def _build_estimate_json(estimate: EffectEstimate) -> EstimateJson:
    overlap_estimate = estimate.better_founded
    return EstimateJson(
        effects=list(map(_build_contrast_json, estimate.effects)),
        adjusted_for=estimate.adjusted_for,
        poor_overlap=estimate.poor_overlap,
        rows=estimate.rows,
        among=estimate.among,
        better_founded=_build_estimate_json(overlap_estimate) if overlap_estimate else None,
        slope=estimate.slope,
        slope_interval=estimate.slope_interval,
        curve=[
            DoseResponseJson(
                state=point.state,
                dose=point.dose,
                value=point.value,
                interval=point.interval,
            )
            for point in estimate.curve
        ],
        by=estimate.by,
        groups=[
            SubgroupJson(
                state=group.state,
                effects=list(map(_build_contrast_json, group.effects)),
            )
            for group in estimate.groups
        ],
        groups_p_value=estimate.groups_p_value,
        direct=_build_mediation_json(estimate.direct),
        indirect=_build_mediation_json(estimate.indirect),
        first_stage_f=estimate.first_stage_f,
    )


def _build_contrast_json(contrast: Contrast) -> ContrastJson:
    return ContrastJson(
        x=contrast.x,
        baseline=contrast.baseline,
        y=contrast.y,
        difference=contrast.difference,
        interval=contrast.interval,
        value=contrast.value,
        baseline_value=contrast.baseline_value,
        ratio=contrast.ratio,
        ratio_interval=contrast.ratio_interval,
        e_value=contrast.e_value,
        e_value_of_interval=contrast.e_value_of_interval,
        range=contrast.range,
    )


def _build_mediation_json(effect: EffectComponent | None) -> MediationEffectJson | None:
    if effect is None:
        return None
    return MediationEffectJson(difference=effect.difference, interval=effect.interval)
