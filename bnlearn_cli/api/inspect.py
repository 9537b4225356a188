from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import tomli_w

from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.column_reason import ColumnReason
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.schema import ColumnRule
from bnlearn_cli.errors import escape_control_characters
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.applicability import mark_not_applicable
from bnlearn_cli.preprocessing.columns import ColumnInterpretation
from bnlearn_cli.preprocessing.encoder import encode_columns
from bnlearn_cli.readers.sources import DataSource, read_table


@dataclass(frozen=True)
class Inspection:
    rows: int
    columns: Sequence[ColumnInterpretation]
    notes: Sequence[str]  # on the file as a whole
    free: Collection[str]  # the continuous columns whose bin edges `fit` will optimize
    uncaused: Collection[str] = ()  # the columns that `fit` treats as exogenous
    group: str | None = None  # the cluster column
    time: str | None = None  # the time index column

    @property
    def schema(self) -> str:
        """An editable TOML schema that reproduces this interpretation of the data."""
        parts = [
            '# The types are "category", "ordered", "number" and "skip". Give this to --schema.\n'
        ]
        for column in (
            column for column in self.columns if column.reason is not ColumnReason.WEIGHTS
        ):
            rule = _build_column_rule(column, column.name in self.free).to_dict()
            # An explicit type would disable the detection of the cluster column.
            if column.name == self.group and column.variable:
                rule = {}
            if column.name in self.uncaused:
                rule["caused"] = False
            toml_text = (
                tomli_w.dumps({"columns": {column.name: rule}}, indent=1)
                .replace("\n ", " ")
                .replace(",\n]", " ]")
            )
            parts.append(f"# {escape_control_characters(column.reason)}\n{toml_text}")
        return "\n".join(parts)


@validate_arguments
def inspect(data: DataSource, *, reading: ReadOptions | None = None) -> Inspection:
    """Report how each column will be interpreted, and why.

    Args:
        data: A path, a DataFrame, or what `read` returned.
        reading: Options for reading the data.
    """
    options = reading or ReadOptions()
    _, columns, dataset = encode_columns(read_table(data, options), options, (), only_required=True)
    dataset = mark_not_applicable(dataset)
    variables = dict(zip(dataset.names, dataset.variables, strict=True))
    columns = [replace(column, variable=variables.get(column.name)) for column in columns]

    exogenous = [
        column.name for column in columns if column.variable and options.is_exogenous(column.name)
    ]
    return Inspection(
        dataset.design.case_count,
        columns,
        [*dataset.notes, *NoteKind.EXOGENOUS_BY_NAME.build_notes(exogenous)],
        options.filter_auto_binned(column.name for column in columns if column.type == "number"),
        exogenous,
        dataset.design.group_column,
        dataset.design.time_column,
    )


def _build_column_rule(column: ColumnInterpretation, is_auto_binned: bool) -> ColumnRule:
    if (variable := column.variable) is None:
        return ColumnRule("skip")
    bin_edges = [
        int(edge) if edge.is_integer() and abs(edge) < 2**53 else edge for edge in variable.bins
    ]
    states = None if bin_edges or variable.gap_state or variable.applicability else variable.states
    return ColumnRule(
        column.type, None if is_auto_binned else bin_edges or None, states, variable.missing or None
    )
