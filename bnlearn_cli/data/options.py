"""Read and preprocessing options, which override the reader's inferences."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from bnlearn_cli import limits
from bnlearn_cli.data.schema import ColumnRule, read_schema
from bnlearn_cli.errors import UsageError, check_integer
from bnlearn_cli.graph.exogeneity import is_exogenous_name

COLUMN_OPTIONS = "missing_as_state", "verbatim", "categorical", "numeric", "bins"
"""The options that determine a variable's states, which are fixed in a fitted model."""


@dataclass(frozen=True)
class PreprocessingOptions:
    """Options that map cells to states. A model stores them and applies them to later files."""

    missing: Sequence[str] = ()
    missing_as_state: bool = False
    verbatim: bool = False
    not_missing: Sequence[str] = field(default=(), kw_only=True)

    def add_missing_tokens(self, tokens: Sequence[str]) -> PreprocessingOptions:
        return PreprocessingOptions(
            (*self.missing, *tokens),
            self.missing_as_state,
            self.verbatim,
            not_missing=self.not_missing,
        )


@dataclass(frozen=True)
class ReadOptions(PreprocessingOptions):
    """Options for reading data, named as on the command line. None means to infer the value.

    Attributes:
        missing: Missing-value tokens, besides empty cells and the defaults. Numbers match by value.
        not_missing: Default missing-value tokens that are states, such as `NA` for North America.
        missing_as_state: Treat missing values as an additional state.
        verbatim: Do not merge label variants.
        encoding: The character encoding of a text file.
        delimiter: The field delimiter of a text file.
        decimal: The decimal mark, `.` or `,`.
        header: Whether the first row holds column names.
        header_rows: The number of rows that hold names, units or captions.
        sheet: The name of the workbook sheet to read.
        weight: A column of frequency weights.
        sampling_weight: A column of survey weights.
        columns: The only columns to use.
        exclude: Columns to exclude.
        categorical: Columns to treat as categorical, regardless of their values.
        numeric: Columns to treat as continuous, regardless of their values.
        bins: The number of equal-frequency bins for every continuous column. By default, `fit`
            chooses the bin edges that are most informative about a variable's neighbors.
        schema: Per-column rules: the path of a TOML file, or the content of its `columns` table.
        intervened: A column that names each row's intervened variables, separated by `;`.
        group: A column of cluster labels, such as patient IDs.
        time: A column of timestamps or step numbers.
        independent_rows: Infer neither `group` nor `time`.
    """

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    weight: str | None = None
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    bins: int | None = None
    numeric: Sequence[str] = ()
    header_rows: int | None = None
    sampling_weight: str | None = None
    schema: str | os.PathLike[str] | Mapping[str, Any] | None = None
    intervened: str | None = None
    group: str | None = None
    time: str | None = None
    independent_rows: bool = False
    rules: Mapping[str, ColumnRule] = field(init=False, repr=False)  # the validated schema

    def __post_init__(self) -> None:
        if self.bins is not None:
            check_integer("bins", self.bins, 2, limits.MAX_STATES)
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise UsageError(
                "`delimiter` must be one character other than a quote or a line break, "
                f"got {self.delimiter!r}"
            )
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"`decimal` must be . or , but got {self.decimal!r}")
        if self.header_rows is not None:
            check_integer("header_rows", self.header_rows, 1, 10)
            if self.header is False:
                raise UsageError("`header_rows` needs a header, so it takes no `header=False`")
        if self.weight and self.sampling_weight:
            raise UsageError("`weight` and `sampling_weight` both weight the rows; give one")
        if self.independent_rows and (self.group or self.time):
            raise UsageError(
                "`independent_rows` rules out `group` and `time`; give one or the other"
            )
        if self.group and self.group == self.time:
            raise UsageError(
                f"`group` and `time` must be different columns, got {self.time!r} for both"
            )
        try:
            "a".encode(self.encoding or "ascii")
        except LookupError, UnicodeError:
            raise UsageError(f"unknown encoding {self.encoding!r}; try utf-8 or cp1252") from None
        for key in ("missing", "not_missing", "columns", "exclude", "categorical", "numeric"):
            value = getattr(self, key)
            object.__setattr__(
                self, key, (value,) if isinstance(value, str) else tuple(map(str, value))
            )
        rules = read_schema(self.schema)
        object.__setattr__(self, "rules", rules)
        # Replace a schema path by its content, so that a model stores no path.
        object.__setattr__(self, "schema", {name: rules[name].to_dict() for name in rules} or None)

    def get_explicit_options(self) -> set[str]:
        """Return the names of the options that differ from their defaults."""
        options = (option for option in fields(self) if option.init)
        return {option.name for option in options if getattr(self, option.name) != option.default}

    def reject_options(self, reason: str, *options: str) -> None:
        """Raise UsageError if any of `options` is set. With no `options`, check all of them."""
        for option in sorted(
            self.get_explicit_options().intersection(options or self.get_explicit_options())
        ):
            raise UsageError(f"`{option}` {reason}")

    def merge_with_defaults(self, defaults: ReadOptions) -> ReadOptions:
        """Return these options, with the column options and rules of `defaults` as fallbacks."""
        explicit = {option: getattr(self, option) for option in self.get_explicit_options()}
        inherited = {option: getattr(defaults, option) for option in COLUMN_OPTIONS}
        schema = {**defaults.rules, **self.rules}
        missing_tokens = {
            "missing": (*defaults.missing, *self.missing),
            "not_missing": (*defaults.not_missing, *self.not_missing),
        }
        merged: dict[str, Any] = inherited | explicit | missing_tokens | {"schema": schema}
        return ReadOptions(**merged)

    def is_exogenous(self, name: str) -> bool:
        """Test whether a column is exogenous, according to the schema or else its name."""
        caused = self.rules[name].caused if name in self.rules else None
        return is_exogenous_name(name) if caused is None else not caused

    def filter_auto_binned(self, names: Iterable[str]) -> list[str]:
        """Return the continuous variables in `names` whose bins the user has not specified."""
        manually_binned = {name for name, rule in self.rules.items() if rule.cuts}
        return [] if self.bins else sorted(set(names) - manually_binned)

    def set_bin_edges(self, edges_by_name: Mapping[str, Sequence[float]]) -> ReadOptions:
        """Return a copy with the bin edges of `--bins NAME=...` added to the schema."""
        rules = dict(self.rules)
        for name, bin_edges in edges_by_name.items():
            rules[name] = replace(
                rules.get(name, ColumnRule()), type="number", cuts=list(bin_edges), states=None
            )
        return replace(self, schema=rules)
