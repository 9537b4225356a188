"""The model file's schema, described in docs/model-format.md.

These records define the format. They are independent of the domain classes, so refactoring those
cannot change the file. Files of earlier versions lack the newer fields, whose defaults here
reproduce the semantics of those versions.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

FORMAT, VERSION = "bnlearn-network", 4

TableRows = list[list[float]]
Arcs = list[tuple[str, str]]
PagEdgeType = Literal["-->", "<->", "o->", "o-o"]


class HeaderRecord(Struct):
    format: str
    version: int


class ApplicabilityRecord(Struct, omit_defaults=True):
    variable: str
    excluded_states: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None


class VariableRecord(Struct, omit_defaults=True, kw_only=True):
    name: str
    states: tuple[str, ...]
    bins: tuple[float, ...] = ()
    gap_state: str | None = None
    means: tuple[float, ...] = ()
    ordered: bool = False
    indicators: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    applicability: ApplicabilityRecord | None = None


class MomentsRecord(Struct):
    beside: tuple[str, ...]
    counts: list[float]
    sums: list[float]
    squares: list[float]


class NodeRecord(VariableRecord, omit_defaults=True, kw_only=True):
    parents: tuple[str, ...]
    counts: TableRows | None = None
    cpt: TableRows
    pseudo_counts: TableRows | None = None
    effective_counts: list[TableRows] | None = None
    tuned: bool = False
    moments: MomentsRecord | None = None
    stated: bool = False
    latent: bool = False
    identified: bool = True


class DecisionRecord(Struct):
    name: str
    knows: tuple[str, ...] = ()
    is_variable: bool = False


class UtilityRecord(Struct):
    name: str
    parents: tuple[str, ...]
    values: list[float]


class EdgeRecord(Struct, omit_defaults=True, rename={"source": "from", "target": "to"}):
    source: str
    target: str
    directed: bool
    cmi: float | None = None
    epsilon: float | None = None
    size: float | None = None
    probability: float | None = None
    direction: float | None = None
    strength: float | None = None
    forward: float | None = None
    backward: float | None = None
    form: str = "table"
    sign: Literal["+", "-"] | None = None
    tied: bool = False
    given: tuple[str, ...] | None = None
    experimental: bool = False
    shown_by_noise: bool = False
    fixed_by: str | None = None  # Derived from other fields; ignored on load.


class PagEdgeRecord(Struct, rename={"source": "from", "target": "to"}):
    source: str
    target: str
    type: PagEdgeType


class PriorRecord(Struct):
    pseudo_count: float | None = 1.0
    ess: float | None = None
    estimate: Literal["mean", "mode"] = "mean"


class PreprocessingRecord(Struct):
    missing: tuple[str, ...] = ()
    missing_as_state: bool = False
    verbatim: bool = False
    not_missing: tuple[str, ...] = ()


class ReadOptionsRecord(PreprocessingRecord):
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    weight: str | None = None
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    bins: int | None = 4
    numeric: tuple[str, ...] = ()
    header_rows: int | None = None
    sampling_weight: str | None = None
    schema: dict[str, dict[str, Any]] | None = None
    intervened: str | None = None
    group: str | None = None
    time: str | None = None
    independent_rows: bool = False


class KnowledgeRecord(Struct):
    required: Arcs = []
    forbidden: Arcs = []
    tiers: list[list[str]] = []
    forbidden_within: list[int] = []
    first: list[str] = []
    past: list[str] = []


class SettingsRecord(Struct):
    epsilon: float | None = None
    refine: bool = True
    effort: float = 1.0
    seed: int = 0
    bootstrap: int = 0
    knowledge: KnowledgeRecord = field(default_factory=KnowledgeRecord)
    hidden_causes: bool = False
    target: str | None = None
    factors: bool = False


class FitMetadataRecord(Struct):
    rows: int
    sha256: tuple[str, ...] = ()
    columns: int = 0
    left_out: dict[str, str] = {}
    notes: tuple[str, ...] = ()
    note_kinds: tuple[str | None, ...] = ()
    reading: ReadOptionsRecord = field(default_factory=ReadOptionsRecord)
    settings: SettingsRecord = field(default_factory=SettingsRecord)
    searched: bool = True
    learned_with: str = "0.1.0"  # the only release that wrote version 1
    copies: list[list[str]] = []


class TimeIndexRecord(Struct):
    unit: Literal["numbers", "days", "weekdays", "year_weeks", "months"]
    step: Annotated[float, Meta(gt=0)]
    start: float
    is_local: bool = False


class CalendarColumnRecord(Struct, omit_defaults=True):
    name: str
    field: Literal[
        "day_of_week", "quarter", "month", "hour", "minute", "day", "week", "day_of_year", "year"
    ]
    values: Annotated[dict[int, str | float], Meta(min_length=1)]
    offset: int | None = None
    states: tuple[str, ...] = ()


class DynamicsRecord(Struct):
    lags: Annotated[int, Meta(ge=1)]
    clock: TimeIndexRecord
    seasons: tuple[Annotated[float, Meta(gt=1)], ...] = ()
    calendar_columns: tuple[CalendarColumnRecord, ...] = ()


class TermRecord(Struct, omit_defaults=True):
    parent: str
    knot: float | None = None
    state: int | None = None
    is_log: bool = False


class EquationRecord(Struct):
    name: str
    terms: list[TermRecord]
    is_log: bool
    of_changes: bool
    coefficients: list[float]
    factor: TableRows
    noise: list[float]
    degrees_of_freedom: Annotated[float, Meta(gt=0)]
    least: float | None = None


class RegressorRecord(Struct):
    variables: list[VariableRecord]
    start: float
    terms: TableRows
    questions: list[list[tuple[int, int, int]]]
    values: TableRows
    centres: list[float]
    errors: TableRows


class ModelRecord(HeaderRecord, omit_defaults=True):
    nodes: list[NodeRecord]
    edges: list[EdgeRecord]
    rival_edges: list[EdgeRecord] = []
    orientations: dict[str, float] = {}
    pag: list[PagEdgeRecord] | None = None
    prior: PriorRecord = field(default_factory=PriorRecord)
    cleaning: PreprocessingRecord = field(default_factory=PreprocessingRecord)
    origin: FitMetadataRecord | None = None
    dynamics: DynamicsRecord | None = None
    equations: list[EquationRecord] = []
    regressor: RegressorRecord | None = None
    decisions: list[DecisionRecord] = []
    utilities: list[UtilityRecord] = []
