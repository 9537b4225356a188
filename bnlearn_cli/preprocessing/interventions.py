"""Reads the column that names each row's intervened variables."""

from collections.abc import Collection
from dataclasses import replace

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.labels import normalize_label
from bnlearn_cli.data.missing_tokens import find_missing_tokens
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import BnlearnError, build_unknown_name_error, suggest_name
from bnlearn_cli.notes import NoteKind


def attach_interventions(dataset: Dataset, table: DataTable, options: ReadOptions) -> Dataset:
    """Add intervention masks to the design. `table` has the rows of `dataset`.

    A missing value or the label `none` denotes an observational row.
    """
    if (column_name := options.intervened) is None:
        return dataset
    if column_name not in table.display_names:
        raise build_unknown_name_error("column", column_name, table.display_names)
    column, rule = (
        table.columns[table.display_names.index(column_name)],
        options.rules.get(column_name),
    )
    missing_tokens = find_missing_tokens(
        column.label_counts, options.add_missing_tokens((rule and rule.missing) or ())
    )
    known_names = {*table.display_names, *dataset.names} - {column_name}
    names_by_label = {
        label: _parse_intervened_names(label, known_names, column_name)
        for label in column.label_counts
        if label not in missing_tokens
    }
    intervened = {
        name: column.match_predicate(lambda label, name=name: name in names_by_label.get(label, ()))  # type: ignore[misc]
        for name in sorted(set().union(*names_by_label.values()).intersection(dataset.names))
    }
    note = NoteKind.INTERVENTIONS(names=list(intervened) or "none was")
    design = replace(dataset.design, intervened=intervened)
    return replace(dataset, design=design, notes=[*dataset.notes, note])


def _parse_intervened_names(label: str, known_names: Collection[str], column_name: str) -> set[str]:
    names = (
        {normalize_label(label)}
        if normalize_label(label) in known_names
        else set(map(normalize_label, label.split(";"))) - {""}
    )
    for name in sorted(names.difference(known_names)):
        if name.casefold() != "none":
            raise BnlearnError(
                f"column {column_name!r} has an unknown variable {name!r}; "
                f"{suggest_name(name, sorted(known_names))} (separate several names by ; and leave "
                "the cell empty, or write none, where nothing was set)"
            )
    return names
