"""Builds the notes that describe how columns were preprocessed."""

from collections.abc import Iterable, Mapping, Sequence

from bnlearn_cli.data.column_reason import ColumnReason
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import format_list
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.preprocessing.columns import ColumnInterpretation
from bnlearn_cli.preprocessing.privacy import POOLED_STATE

# Reasons for exclusion that need no note.
_REQUESTED_REASONS = ColumnReason.REQUESTED, ColumnReason.WEIGHTS, ColumnReason.INTERVENTIONS


def describe_columns(interpretations: Sequence[ColumnInterpretation]) -> list[Note]:
    excluded = [
        column
        for column in interpretations
        if not column.variable and column.reason not in _REQUESTED_REASONS
    ]
    included = [column for column in interpretations if column.variable]
    variables = [column.variable for column in included if column.variable]
    merged = [
        f"{column.name} ({format_list(column.merged, 4)})" for column in included if column.merged
    ]
    missing_states = {
        variable.name: variable.gap_state for variable in variables if variable.gap_state
    }
    return [
        *NoteKind.EXCLUDED_COLUMNS.build_notes(
            f"{column.name} ({column.reason})" for column in excluded
        ),
        *NoteKind.LABEL_VARIANTS.build_notes(merged),
        *NoteKind.POOLED.build_notes(
            variable.name for variable in variables if POOLED_STATE in variable.states
        ),
        *NoteKind.UNIVARIATE_OUTLIERS.build_notes(
            column.name for column in included if column.has_far_value
        ),
        *describe_missing_values(
            [column for column in included if column.name not in missing_states]
        ),
        *NoteKind.MISSING_AS_STATE.build_notes(
            f"{name} (as {state})" for name, state in missing_states.items()
        ),
        *NoteKind.CONSTANTS.build_notes(
            variable.name for variable in variables if len(variable.states) == 1
        ),
    ]


def describe_bins(variables: Iterable[Variable]) -> list[Note]:
    binned = [variable for variable in variables if variable.bins]
    return NoteKind.BINS.build_notes(
        f"{variable.name} ({', '.join(variable.states)})" for variable in binned
    )


def describe_missing_values(interpretations: Sequence[ColumnInterpretation]) -> list[Note]:
    incomplete = [column for column in interpretations if column.gaps]
    counts = [f"{column.name} {sum(column.gaps.values()):,}" for column in incomplete]
    token_descriptions = [
        f"{format_missing_tokens(column.gaps)} in {column.name}"
        for column in incomplete
        if any(column.gaps)
    ]
    return [
        *NoteKind.MISSING_VALUES.build_notes(counts),
        *NoteKind.MISSING_TOKENS.build_notes(token_descriptions),
    ]


def strip_missing_value_advice(notes: Iterable[Note]) -> list[Note]:
    """Return `notes` without the advice on missing values, which states that no row is dropped."""
    return [note.strip_advice() if note.kind is NoteKind.MISSING_VALUES else note for note in notes]


def format_missing_tokens(token_counts: Mapping[str, int]) -> str:
    return " and ".join(repr(token) for token in token_counts if token)
