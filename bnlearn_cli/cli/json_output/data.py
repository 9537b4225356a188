"""The `--json` output of inspect, test and entropy."""

from collections.abc import Mapping, Sequence

from bnlearn_cli.cli.json_output.base import JsonObject, format_notes
lazy from bnlearn_cli.api.inspect import Inspection
lazy from bnlearn_cli.scores.independence_result import IndependenceTestResult


class ColumnJson(JsonObject, kw_only=True):
    name: str
    type: str
    reason: str
    gaps: Mapping[str, int]
    merged: Sequence[str]
    states: Sequence[str]
    cuts: Sequence[float]
    caused: bool


class InspectJson(JsonObject, kw_only=True):
    rows: int
    group: str | None
    time: str | None
    columns: list[ColumnJson]
    notes: list[str]


class IndependenceTestJson(JsonObject, kw_only=True):
    cmi: float
    epsilon: float
    verdict: str
    g2: float
    df: int
    p_value: float
    rows: int
    form: str
    notes: list[str]


class EntropyJson(JsonObject, kw_only=True):
    entropy: float
    rows: int


def build_inspect_json(inspection: Inspection) -> InspectJson:
    columns = []
    for column in inspection.columns:
        variable = None if column.name in inspection.free else column.variable
        columns.append(
            ColumnJson(
                name=column.name,
                type=column.type,
                reason=column.reason,
                gaps=column.gaps,
                merged=column.merged,
                states=variable.states if variable else (),
                cuts=variable.bins if variable else (),
                caused=column.name not in inspection.uncaused,
            )
        )
    return InspectJson(
        rows=inspection.rows,
        group=inspection.group,
        time=inspection.time,
        columns=columns,
        notes=format_notes(inspection.notes),
    )


def build_test_json(result: IndependenceTestResult) -> IndependenceTestJson:
    return IndependenceTestJson(
        cmi=result.cmi,
        epsilon=result.epsilon,
        verdict=result.verdict,
        g2=result.g2,
        df=result.df,
        p_value=result.p_value,
        rows=result.rows,
        form=result.form,
        notes=format_notes(result.notes),
    )
