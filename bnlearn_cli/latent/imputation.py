"""Selects the states of each latent variable, and imputes its initial value in each row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.recoding import recode_states
from bnlearn_cli.data.sampling_design import SamplingDesign
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.graph.dag import Dag, build_child_map, sort_topologically
from bnlearn_cli.inference.planning_kernels import SCOPE_ALL_VARIABLES
from bnlearn_cli.latent.class_model import IndicatorView, LatentClassFit, LatentClassModel
from bnlearn_cli.network.network import Network
from bnlearn_cli.parameters.e_step import MissingValuePosterior, build_engine
from bnlearn_cli.structure.given_graph import GivenGraph

LATENT_STATE_NAMES = {
    2: ("low", "high"),
    3: ("low", "middle", "high"),
    4: ("lowest", "low", "high", "highest"),
    5: ("lowest", "low", "middle", "high", "highest"),
}
_MAX_SUBSAMPLE_ROWS = 5000  # for multi-start EM
_MIN_RELATIVE_LOADING = 0.25  # relative to the largest; smaller loadings do not affect the sign
_GIBBS_SWEEPS = 4


def impute_latent_variables(
    given_graph: GivenGraph, dataset: Dataset, rng: np.random.Generator
) -> Dataset:
    """Impute each latent variable of `given_graph`.

    A variable whose children have CPTs is sampled under those CPTs, so its states keep their
    meaning.
    """
    dataset = dataset.split_frequency_rows(only_incomplete=False)
    network = given_graph.network
    if network is None:
        return _add_latent_columns(
            dataset, given_graph.dag, dict.fromkeys(given_graph.latent), rng
        ).sort_columns()
    unfitted = find_unfitted_latent_variables(network).intersection(given_graph.latent)
    dataset = sample_latent_values(network, dataset, rng).select_columns(
        [name for name in dataset.names if name not in unfitted]
    )
    variables = {name: network.nodes[name].variable for name in unfitted}
    return _add_latent_columns(dataset, given_graph.dag, variables, rng).sort_columns()


def find_unfitted_latent_variables(network: Network) -> set[str]:
    """Return the latent variables on which no CPT depends yet."""
    informative = (node for node in network.nodes.values() if np.ptp(node.cpt, axis=0).any())
    return set(network.latent).difference(*(node.parents for node in informative))


def _add_latent_columns(
    dataset: Dataset,
    dag: Dag[str],
    latent: Mapping[str, Variable | None],
    rng: np.random.Generator,
) -> Dataset:
    """Add a column for each `latent` variable, with its declared states or a count chosen by BIC.

    Children are processed first, so that one latent variable can be an indicator of another.
    """
    children = build_child_map(dag)
    for name in reversed(sort_topologically(dag)):
        if name in latent:
            indicators = [
                child for child in sorted(children[name]) if child in dataset.column_index
            ]
            views = [
                IndicatorView(
                    [child], [parent for parent in dag[child] if parent in dataset.column_index]
                )
                for child in indicators
            ]
            parents = [parent for parent in dag[name] if parent in dataset.column_index]
            views += [IndicatorView(parents)] if parents else []
            declared = latent[name]
            states = declared.states if declared else None
            if views:
                class_fit = select_latent_classes(
                    subsample_rows(dataset, rng), views, rng, len(states) if states else None
                )
                posterior = LatentClassModel(dataset, views).compute_posterior(class_fit)
            else:
                posterior = np.ones((dataset.row_count, len(states or LATENT_STATE_NAMES[2])))
            if indicators:
                posterior = sort_classes(posterior, dataset.select_columns(indicators))
            if declared and declared.order_sign < 0:
                posterior = posterior[:, ::-1]
            codes = sample_classes(posterior, dataset.compute_hash_order(), rng)
            dataset = append_column(
                dataset, name, states or LATENT_STATE_NAMES[posterior.shape[1]], codes
            )
    return dataset


def subsample_rows(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    return dataset.sort_rows_by_hash(rng, _MAX_SUBSAMPLE_ROWS)


def select_latent_classes(
    dataset: Dataset,
    views: Sequence[IndicatorView],
    rng: np.random.Generator,
    class_count: int | None = None,
) -> LatentClassFit:
    model = LatentClassModel(dataset, views)
    best_fit = model.fit_classes(class_count or min(LATENT_STATE_NAMES), rng)
    while not class_count and best_fit.class_count < max(LATENT_STATE_NAMES):
        larger_fit = model.fit_classes(best_fit.class_count + 1, rng)
        if model.compute_bic(larger_fit) <= model.compute_bic(best_fit):
            break
        best_fit = larger_fit
    return best_fit


def append_column(dataset: Dataset, name: str, states: Sequence[str], codes: np.ndarray) -> Dataset:
    variable = Variable(name, tuple(states), ordered=True)
    stacked = np.vstack([dataset.codes, codes.astype(dataset.codes.dtype)])
    return replace(dataset, variables=[*dataset.variables, variable], codes=stacked)


def sample_classes(
    posterior: np.ndarray, row_order: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Sample a class per row from `posterior`, assigning the random numbers in `row_order`."""
    uniforms = np.empty(len(row_order))
    uniforms[row_order] = rng.random(len(row_order))
    cumulative = posterior.cumsum(axis=1)
    return (cumulative[:, :-1] < (uniforms * cumulative[:, -1])[:, None]).sum(axis=1)


def sort_classes(posterior: np.ndarray, children: Dataset) -> np.ndarray:
    """Sort the classes of `posterior` along the first principal axis of the children's class means.

    The axis is oriented so that most children increase along it or, in a tie, the first child does.
    """
    weighted = posterior * children.design.effective_weights[:, None]
    class_sizes = weighted.sum(axis=0).clip(1e-12)[:, None]
    means = weighted.T @ compute_signed_ranks(children) / class_sizes
    loadings = np.linalg.svd(means * np.sqrt(class_sizes), full_matrices=False)[2][0]
    signs = np.sign(loadings[np.abs(loadings) >= _MIN_RELATIVE_LOADING * np.abs(loadings).max()])
    scores = means @ loadings * (np.sign(signs.sum()) or signs[0])
    return posterior[:, np.argsort(scores, kind="stable")]


def compute_signed_ranks(dataset: Dataset) -> np.ndarray:
    """Return standardized ranks in which the event state of each binary variable ranks higher."""
    ranks = dataset.compute_standardized_ranks()
    for index, variable in enumerate(dataset.variables):
        if len(variable.states) == 2:
            ranks[:, index] *= np.sign(
                ranks[dataset.codes[index] == variable.event_index, index].sum()
            )
    return ranks


def sample_latent_values(network: Network, dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Sample the missing values of the network's latent variables under its CPTs.

    A state that the network lacks is treated as missing.
    """
    if not network.latent:
        return dataset
    row_order = dataset.compute_hash_order()
    codes = recode_states(dataset, network.variables, dataset.codes.dtype).take(row_order, axis=1)
    recoded = Dataset(network.variables, codes, SamplingDesign(dataset.row_count))
    engine = build_engine(recoded, network.dag, WorkerPool())
    # Smooth the CPTs so that no row has zero probability.
    cells = engine.pack_tables(
        {name: node.cpt[None] + 1e-9 for name, node in network.nodes.items()}
    )
    posterior = MissingValuePosterior(recoded, engine, SCOPE_ALL_VARIABLES, 1, rng)
    for _ in range(1 if posterior.is_exact else _GIBBS_SWEEPS):
        imputed = posterior.impute_dataset(cells)
    sampled_codes = dataset.codes.copy()
    for name in network.latent:
        column_index = dataset.column_index[name]
        is_missing = sampled_codes[column_index, row_order] == dataset.state_counts[column_index]
        sampled_codes[column_index, row_order[is_missing]] = imputed.codes[
            imputed.column_index[name], is_missing
        ]
    return replace(dataset, codes=sampled_codes)
