"""The `--json` output of decide."""

from collections.abc import Mapping, Sequence

from bnlearn_cli.cli.json_output.base import Arcs, Bounds, JsonObject, format_notes
lazy from bnlearn_cli.decision.result import DecisionResult, DecisionRule


class RuleJson(JsonObject, kw_only=True):
    given: Mapping[str, str]
    probability: float
    choice: str
    expected_utilities: Mapping[str, float]
    intervals: Mapping[str, Bounds] | None
    probability_best: float | None


class DecideAlternativeJson(JsonObject, kw_only=True):
    arcs: Arcs
    weight: float
    expected_utility: float
    policy: dict[str, list[RuleJson]]


class DecideJson(JsonObject, kw_only=True):
    expected_utility: float
    interval: Bounds | None
    policy: dict[str, list[RuleJson]]
    value_of_information: Mapping[str, float]
    observed_before: Mapping[str, str]
    alternatives: list[DecideAlternativeJson]
    given: Mapping[str, list[str]]
    notes: list[str]


def build_decide_json(result: DecisionResult) -> DecideJson:
    return DecideJson(
        expected_utility=result.expected_utility,
        interval=result.interval,
        policy=_build_policy_json(result.policy),
        value_of_information=result.value_of_information,
        observed_before=result.observed_before,
        alternatives=[
            DecideAlternativeJson(
                arcs=alternative.arcs,
                weight=alternative.weight,
                expected_utility=alternative.expected_utility,
                policy=_build_policy_json(alternative.policy),
            )
            for alternative in result.alternatives
        ],
        given=result.given,
        notes=format_notes(result.notes),
    )


def _build_policy_json(policy: Mapping[str, Sequence[DecisionRule]]) -> dict[str, list[RuleJson]]:
    return {
        decision: [
            RuleJson(
                given=rule.given,
                probability=rule.probability,
                choice=rule.choice,
                expected_utilities=rule.expected_utilities,
                intervals=rule.intervals,
                probability_best=rule.probability_best,
            )
            for rule in rules
        ]
        for decision, rules in policy.items()
    }
