"""The `--json` output of query and influence."""

from collections.abc import Mapping

from bnlearn_cli.cli.json_output.base import Arcs, Bounds, JsonObject, format_notes
lazy from bnlearn_cli.inference.influence import InfluenceResult
lazy from bnlearn_cli.inference.query_result import QueryEstimate, QueryResult


class ProbabilityJson(JsonObject, kw_only=True):
    states: Mapping[str, str]
    probability: float
    interval: list[float] | None = None
    standard_error: float | None = None


class QueryAlternativeJson(JsonObject, kw_only=True):
    arcs: Arcs
    weight: float
    distribution: list[ProbabilityJson]
    mean: float | None = None
    mean_interval: Bounds | None = None


class QueryJson(JsonObject, kw_only=True):
    distribution: list[ProbabilityJson]
    mean: float | None = None
    mean_interval: Bounds | None = None
    method: str
    notes: list[str]
    given: Mapping[str, list[str]]
    do: Mapping[str, str]
    alternatives: list[QueryAlternativeJson]


class VariableInfluenceJson(JsonObject, kw_only=True):
    name: str
    information: float
    sign: str | None
    range: Bounds
    lowest: str
    highest: str
    probabilities: Mapping[str, float]
    means: Mapping[str, float] | None


class InfluenceJson(JsonObject, kw_only=True):
    target: str
    state: str
    probability: float
    entropy: float
    influences: list[VariableInfluenceJson]
    given: Mapping[str, list[str]]
    notes: list[str]
    mean: float | None


def build_query_json(result: QueryResult) -> QueryJson:
    return QueryJson(
        distribution=_build_distribution_json(result, result),
        mean=result.mean,
        mean_interval=result.mean_interval,
        method=result.method,
        notes=format_notes(result.notes),
        given=result.given,
        do=result.do,
        alternatives=[
            QueryAlternativeJson(
                arcs=alternative.arcs,
                weight=alternative.weight,
                distribution=_build_distribution_json(result, alternative),
                mean=alternative.mean,
                mean_interval=alternative.mean_interval,
            )
            for alternative in result.alternatives
        ],
    )


def _build_distribution_json(result: QueryResult, estimate: QueryEstimate) -> list[ProbabilityJson]:
    intervals, standard_errors = estimate.intervals, result.standard_errors
    return [
        ProbabilityJson(
            states=states,
            probability=float(estimate.probabilities[index]),
            interval=None if intervals is None else intervals[index].tolist(),
            standard_error=None if standard_errors is None else float(standard_errors[index]),
        )
        for index, states in enumerate(result.states)
    ]


def build_influence_json(result: InfluenceResult) -> InfluenceJson:
    return InfluenceJson(
        target=result.target,
        state=result.state,
        probability=result.probability,
        entropy=result.entropy,
        influences=[
            VariableInfluenceJson(
                name=influence.name,
                information=influence.information,
                sign=influence.sign,
                range=influence.range,
                lowest=influence.lowest,
                highest=influence.highest,
                probabilities=influence.probabilities,
                means=influence.means,
            )
            for influence in result.influences
        ],
        given=result.given,
        notes=format_notes(result.notes),
        mean=result.mean,
    )
