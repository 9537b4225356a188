"""The schema of the TOML network format."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats.schema import ApplicabilityRecord
from bnlearn_cli.network.dirichlet import MAX_PRIOR_COUNT

State = str | bool | int | float
Probability = Annotated[float, Meta(ge=0, le=1)]
Probabilities = list[Probability] | dict[str, Probability]
SampleSize = Annotated[float, Meta(ge=0, le=MAX_PRIOR_COUNT)]


class TomlFile(Struct, forbid_unknown_fields=True):
    base: str | None = None
    variables: dict[str, Any] = {}
    decisions: dict[str, Any] = {}
    utilities: dict[str, Any] = {}


class TomlVariable(Struct, forbid_unknown_fields=True):
    states: list[State] | None = None
    parents: list[str] | None = None
    undirected: list[str] = []
    probabilities: Probabilities | None = None
    rows: list[Any] = []
    default: Probabilities | None = None
    noisy_or: dict[str, dict[str, Probability] | Probability] | None = None
    noisy_max: dict[str, dict[str, Probabilities] | list[Probability]] | None = None
    leak: Probability | Probabilities | None = None
    worth: SampleSize | None = None
    cases: SampleSize | None = None
    latent: bool = False
    identified: bool = True
    tuned: bool = False
    ordered: bool = False
    bins: tuple[float, ...] = ()
    means: tuple[float, ...] = ()
    gap_state: str | None = None
    missing: tuple[str, ...] = ()
    indicators: tuple[str, ...] = ()
    applicability: ApplicabilityRecord | None = None


class TomlRule(Struct, forbid_unknown_fields=True):
    when: dict[str, State | list[State]]


class TomlTableRow(TomlRule, forbid_unknown_fields=True):
    probabilities: Probabilities
    worth: SampleSize | None = None
    cases: SampleSize | None = None


class TomlDecision(Struct, forbid_unknown_fields=True):
    states: list[State] | None = None
    knows: list[str] = []


class TomlUtility(Struct, forbid_unknown_fields=True):
    parents: list[str] | None = None
    rows: list[Any] = []
    default: float | None = None


class TomlUtilityRow(TomlRule, forbid_unknown_fields=True):
    value: float


def validate_entry[Entry](location: str, entry: object, entry_type: type[Entry]) -> Entry:
    try:
        return msgspec.convert(entry, entry_type)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "").replace("Object ", "it ").replace("`", "")
        raise BnlearnError(f"{location}: {cause}") from None


def format_state(state: State) -> str:
    """Convert a state to its label; in TOML, numbers and booleans may be unquoted."""
    return str(state).lower() if isinstance(state, bool) else str(state)
