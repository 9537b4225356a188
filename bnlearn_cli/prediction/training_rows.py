"""Selects the rows on which a classifier is trained."""

from dataclasses import replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.errors import BnlearnError, format_count
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.duplicate_rows import cluster_duplicate_rows
from bnlearn_cli.preprocessing.notes import strip_missing_value_advice


def select_labeled_rows(dataset: Dataset, target: str) -> Dataset:
    """Select the rows with an observed target, in an order independent of the file's. Other missing
    values become states, since missingness is often predictive."""
    is_labeled = dataset.select_columns([target]).get_complete_mask()
    labeled = (
        dataset.sort_columns()
        .take_rows(np.flatnonzero(is_labeled))
        .sort_rows_by_hash()
        .select_columns(dataset.names)
    )
    if len(dataset.names) < 2:
        raise BnlearnError(f"no column is left to predict {target} from")
    notes = strip_missing_value_advice(dataset.notes)
    if unlabeled_count := dataset.effective_sample_size - labeled.effective_sample_size:
        notes.append(
            NoteKind.NO_TARGET_VALUE(rows=format_count(unlabeled_count, "row"), target=target)
        )
    if incomplete_columns := [
        name
        for name, has_missing in zip(labeled.names, labeled.has_missing_by_column, strict=True)
        if has_missing
    ]:
        notes.append(NoteKind.MISSINGNESS_AS_PREDICTOR(target=target, names=incomplete_columns))
    return cluster_duplicate_rows(replace(labeled.add_missing_states(), notes=notes))
