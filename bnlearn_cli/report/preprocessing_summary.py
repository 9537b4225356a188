"""The preprocessing steps and their reasons, described for lay readers."""

from collections.abc import Collection

from bnlearn_cli.data.column_reason import ColumnReason
from bnlearn_cli.network.fit_metadata import FitMetadata
from bnlearn_cli.notes import Note, NoteKind

_NOT_DATA_REASON = "They are not cases."
_OUTLIER_REASON = (
    "They are far from the rest in many columns, and one mistaken row could otherwise make a link."
)
_NOTE_REASONS = {
    NoteKind.ENCODING: "Its letters make sense only that way.",
    NoteKind.LARGEST_SHEET: "It seemed to hold the data.",
    NoteKind.LINES_ABOVE_TABLE: "It is no part of the table.",
    NoteKind.TITLES: _NOT_DATA_REASON,
    NoteKind.CAPTIONS: _NOT_DATA_REASON,
    NoteKind.TWO_HEADER_ROWS: "Neither row names them all.",
    NoteKind.EMPTY_ROWS: "There is nothing in them.",
    NoteKind.REPEATED_HEADER: _NOT_DATA_REASON,
    NoteKind.LABEL_VARIANTS: (
        "They differ only in capitals, spaces or the like, and so mean the same."
    ),
    NoteKind.INDICATORS: (
        "No row has more than one of them, so they are the answers to one question."
    ),
    NoteKind.BINS: (
        "That is, their numbers were grouped into these ranges, since a table of chances needs "
        "few values. The links were tested on the numbers themselves."
    ),
    NoteKind.POOLED: "They could identify a person.",
    NoteKind.CONSTANTS: "What never varies can tell nothing.",
    NoteKind.MISSING_VALUES: "Those rows were kept, since their other values still tell something.",
    NoteKind.MISSING_TOKENS: "Such marks commonly stand for a missing answer.",
    NoteKind.MISSING_AS_STATE: "There, being missing is an answer of its own.",
    NoteKind.NOT_APPLICABLE: "For those cases the question does not arise.",
    NoteKind.SURVEY_WEIGHTS: "Unequal weights make a sample less precise.",
    NoteKind.INTERVENTIONS: "A value that was forced says nothing of its usual causes.",
    NoteKind.CLUSTERED: "Such rows are alike, and so tell less than as many separate cases would.",
    NoteKind.SERIALLY_CORRELATED: (
        "Neighbouring rows are alike, and so tell less than separate cases would."
    ),
    NoteKind.DUPLICATE_COLUMNS: "They carry the same information.",
    NoteKind.OUTLIER_ROWS: _OUTLIER_REASON,
    NoteKind.OUTLIER_STEPS: _OUTLIER_REASON,
    NoteKind.EXOGENOUS_BY_NAME: (
        "That is, nothing else here can be a cause, since such things are settled before "
        "anything else that is recorded."
    ),
}
_EXCLUSION_REASONS: dict[str, str] = {
    ColumnReason.REQUESTED: "the analyst chose to",
    ColumnReason.WEIGHTS: "it says how much each row counts",
    ColumnReason.INTERVENTIONS: "it says what an experiment set in each row",
    ColumnReason.GROUP: "it says which rows belong together",
    ColumnReason.TIME: "it puts the rows in order of time",
    ColumnReason.EMPTY: "it is empty",
    ColumnReason.PERSONAL: "it could identify people",
    ColumnReason.TIMESTAMPS: "it holds dates or times, of which few recur",
    ColumnReason.NOT_IN_NETWORK: "the given network has no such variable",
}


def describe_excluded_columns(metadata: FitMetadata, variables: Collection[str]) -> dict[str, str]:
    """Map each excluded column to the reason for its exclusion.

    Columns in `variables`, such as the time column of a dynamic network, are omitted.
    """
    return {
        name: _EXCLUSION_REASONS.get(
            reason, f"too few rows share a value to show any pattern ({reason})"
        )
        for name, reason in metadata.left_out.items()
        if name not in variables
    }


def describe_preprocessing(metadata: FitMetadata) -> list[str]:
    return [
        _append_reason(note)
        for note in metadata.notes
        if note.kind is not NoteKind.EXCLUDED_COLUMNS
    ]


def _append_reason(note: Note) -> str:
    if note.kind in _NOTE_REASONS:
        return f"{note.statement} {_NOTE_REASONS[note.kind]}"
    return note.statement
