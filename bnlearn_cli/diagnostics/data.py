"""Prepares the data on which a model's independencies are tested."""

from dataclasses import replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.graph.dag import build_child_map
from bnlearn_cli.loading.samples import read_samples
from bnlearn_cli.network.network import Model, Network, get_fit_metadata
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.discretization import discretize_by_quantiles
from bnlearn_cli.readers.sources import DataSource
lazy from bnlearn_cli.latent.imputation import find_unfitted_latent_variables, sample_latent_values


def read_imputed_samples(
    network: Model, source: DataSource, read_options: ReadOptions | None
) -> Dataset:
    """Read like `read_samples`, and sample any latent variables from the network's CPTs."""
    dataset = read_samples(network, source, read_options)
    if not (isinstance(network, Network) and network.latent):
        return dataset

    unobserved = [
        name for name in network.latent if dataset.has_missing_by_column[dataset.column_index[name]]
    ]
    for name in find_unfitted_latent_variables(network).intersection(unobserved):
        if build_child_map(network.dag)[name]:
            raise BnlearnError(
                f"no CPT depends on the latent variable {name} yet, so fit the model first"
            )
    notes = [*dataset.notes, *NoteKind.LATENT_IMPUTED.build_notes(unobserved)]
    return replace(sample_latent_values(network, dataset, np.random.default_rng(0)), notes=notes)


def apply_test_bins(network: Model, dataset: Dataset) -> Dataset:
    """Rebin `dataset` as in the fit's independence tests, whose bins differ from the CPTs'."""
    metadata = get_fit_metadata(network)
    return discretize_by_quantiles(
        dataset, metadata.reading.filter_auto_binned(dataset.values) if metadata else ()
    )
