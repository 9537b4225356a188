"""The `--json` output of check."""

from collections.abc import Mapping, Sequence

from bnlearn_cli.cli.json_output.base import JsonObject, format_notes
lazy from bnlearn_cli.diagnostics.checkup import CheckResult
lazy from bnlearn_cli.diagnostics.i_map import IndependenceFinding


class FindingJson(JsonObject, kw_only=True):
    x: str
    y: str
    given: Sequence[str]
    cmi: float
    epsilon: float
    p_value: float


class ContradictionJson(JsonObject, kw_only=True):
    name: str
    given: Mapping[str, str]
    state: str
    stated: float
    observed: float
    rows: float
    p_value: float


class CheckJson(JsonObject, kw_only=True):
    i_map: bool
    minimal: bool
    rows: int
    tests: int
    undecided: int
    violations: list[FindingJson]
    removable: list[FindingJson]
    contradictions: list[ContradictionJson]
    notes: list[str]
    log_likelihood: float | None
    max_log_likelihood: float
    parameters: int
    bic: float
    log_marginal_likelihood: float | None


def build_check_json(result: CheckResult) -> CheckJson:
    return CheckJson(
        i_map=result.i_map,
        minimal=result.minimal,
        rows=result.rows,
        tests=result.tests,
        undecided=result.undecided,
        violations=list(map(_build_finding_json, result.violations)),
        removable=list(map(_build_finding_json, result.removable)),
        contradictions=[
            ContradictionJson(
                name=contradiction.name,
                given=contradiction.given,
                state=contradiction.state,
                stated=contradiction.stated,
                observed=contradiction.observed,
                rows=contradiction.rows,
                p_value=contradiction.p_value,
            )
            for contradiction in result.contradictions
        ],
        notes=format_notes(result.notes),
        log_likelihood=result.scores.log_likelihood,
        max_log_likelihood=result.scores.max_log_likelihood,
        parameters=result.scores.parameters,
        bic=result.scores.bic,
        log_marginal_likelihood=result.scores.log_marginal_likelihood,
    )


def _build_finding_json(finding: IndependenceFinding) -> FindingJson:
    return FindingJson(
        x=finding.x,
        y=finding.y,
        given=finding.given,
        cmi=finding.cmi,
        epsilon=finding.epsilon,
        p_value=finding.p_value,
    )
