import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

lazy import networkx as nx

from bnlearn_cli._runtime.preload import preload_module
from bnlearn_cli._runtime.progress import ProgressCallback, ignore_progress
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import BnlearnError, Names, UsageError, split_names
from bnlearn_cli.fitting.preparation import prepare_fit
from bnlearn_cli.graph.dag import Arc
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.network.decision_nodes import restore_decisions
from bnlearn_cli.network.dirichlet import Prior
from bnlearn_cli.network.fit_metadata import SearchSettings
from bnlearn_cli.network.network import Model, Network, get_target
from bnlearn_cli.readers.sources import DataSource
from bnlearn_cli.scores.epsilon import Epsilon, parse_epsilon
from bnlearn_cli.structure.given_graph import GivenGraph
lazy from bnlearn_cli.api.load import load
lazy from bnlearn_cli.fitting.pipeline import learn_network
lazy from bnlearn_cli.fitting.precompilation import precompile_in_parallel
lazy from bnlearn_cli.prediction.fitting import learn_classifier
lazy from bnlearn_cli.structure.bootstrap import annotate_bootstrap_strengths

type NetworkxGraph = nx.Graph[Any]

# For each option: what it does, and the options that conflict with it.
_CONFLICTS = {
    "target": (
        "chooses the graph and the priors itself",
        "structure knowledge epsilon refine=False pseudo_count ess estimate hidden_causes factors "
        "intervened lags bootstrap",
    ),
    "structure": ("fixes the graph", "hidden_causes factors bootstrap refine=False effort"),
    "factors": ("imputes latent variables", "hidden_causes intervened lags bootstrap"),
    "lags": ("assumes no latent confounders", "hidden_causes"),
    "intervened": (
        "needs the refinement, and assumes no latent confounders",
        "hidden_causes refine=False",
    ),
    "refine=False": ("stops before the refinement", "effort"),
    "pseudo_count": ("sets the prior", "ess"),
}


@validate_arguments
def fit(
    data: DataSource,
    *,
    target: str | None = None,
    epsilon: Epsilon = "auto",
    refine: bool = True,
    effort: float = 1.0,
    pseudo_count: float | None = None,
    ess: float | None = None,
    estimate: Literal["mean", "mode"] = "mean",
    structure: Model | str | os.PathLike[str] | NetworkxGraph | Iterable[Arc[str]] | None = None,
    require: Iterable[Arc[str]] = (),
    forbid: Iterable[Arc[str]] = (),
    tiers: Sequence[Names] = (),
    knowledge: Knowledge | str | os.PathLike[str] | None = None,
    hidden_causes: bool = False,
    factors: bool = False,
    intervened: str | None = None,
    lags: int = 0,
    bootstrap: int = 0,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    reading: ReadOptions | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Network:
    """Learn a network from samples.

    Args:
        data: A path, `-` for standard input, a DataFrame, or what `read` returned.
        target: Choose the graph, the bin edges and the priors for predicting this column. Of the
            other options, only `effort`, `seed`, `jobs` and `reading` then apply.
        epsilon: The CMI in nats above which variables count as dependent, or `auto` to set it for
            each test from its contingency table.
        refine: Whether order-based search follows the first four phases.
        effort: The multiplier of the search budget.
        pseudo_count: A Dirichlet prior with this count in each cell. With neither this nor `ess`,
            each CPT's prior is learned from the data.
        ess: A Dirichlet prior with this equivalent sample size per CPT (BDeu).
        estimate: The posterior point estimate that the CPTs hold.
        structure: A fixed graph, so that only the CPTs are fitted: a network, a bare graph, the
            path of either, a networkx graph, or pairs (parent, child). Knowledge adds, drops or
            reverses its edges. Its latent variables are fitted by EM, and user-specified CPTs are
            the prior.
        require: Pairs (A, B) for which the edge A → B is required.
        forbid: Pairs (A, B) for which the edge A → B is forbidden.
        tiers: Groups of names in temporal order, each a list or a comma-separated string. No edge
            points to an earlier tier.
        knowledge: Further edge constraints and tiers, or the path of a TOML file that holds them.
        hidden_causes: Also learn a partial ancestral graph, which allows for latent confounders.
            It is the result's `structure.pag`.
        factors: Add a latent variable for each group of items that one common factor explains.
        intervened: A column that lists each row's intervened variables, separated by `;`.
        lags: Learn a dynamic network with this maximum lag.
        bootstrap: Estimate edge strengths from this many further searches, each on half of the
            rows, instead of from the posterior DAG samples of one search.
        seed: The random seed.
        jobs: The cores to use; by default, or with -1, all. The result does not depend on it.
        scheduler: The address of a Dask scheduler to run the bootstrap on.
        reading: Options for reading the data.
        progress: Called with a stage's name, the completed step count and the total (0 if unknown).
    """
    constraints = _build_knowledge(knowledge, require, forbid, tiers)
    reading = reading or ReadOptions()
    reading = replace(reading, intervened=intervened or reading.intervened)
    if isinstance(structure, str | os.PathLike):
        structure = load(Path(structure))
    source_network = structure if isinstance(structure, Network) else None
    if source_network and source_network.dynamics:
        lags = lags or source_network.dynamics.lags
    _check_option_conflicts(
        {
            "target": target is not None,
            "structure": structure is not None,
            "knowledge": bool(constraints.names),
            "epsilon": parse_epsilon(epsilon) is not None,
            "refine=False": not refine,
            "effort": effort != 1,
            "pseudo_count": pseudo_count is not None,
            "ess": ess is not None,
            "estimate": estimate != "mean",
            "hidden_causes": hidden_causes,
            "factors": factors,
            "intervened": bool(reading.intervened),
            "lags": bool(lags),
            "bootstrap": bool(bootstrap),
        }
    )
    if scheduler and not bootstrap:
        raise UsageError("`scheduler` runs bootstrap replicates, so it needs `bootstrap`")
    given_graph = None if structure is None else GivenGraph.from_structure(structure, constraints)
    settings = SearchSettings(
        epsilon=parse_epsilon(epsilon),
        refine=refine,
        effort=effort,
        seed=seed,
        bootstrap=bootstrap,
        knowledge=given_graph.knowledge if given_graph else constraints,
        hidden_causes=hidden_causes,
        target=get_target(source_network) if source_network else target,
        factors=factors,
    )
    prior = Prior(pseudo_count, ess, estimate)
    workers = WorkerPool(jobs)

    progress("Reading", 0, 0)
    with preload_module("bnlearn_cli.fitting.pipeline" if target is None else "numba"):
        prepared = prepare_fit(data, reading, settings, given_graph, lags)
    if target is not None:
        progress("Boosting", 0, 0)
        dataset = prepared.data
        return learn_classifier(dataset.sort_columns(), dataset.names, prepared.metadata, workers)

    with precompile_in_parallel(prepared.data, workers.thread_count):
        network = learn_network(prepared, prior, workers, progress)
    if bootstrap:
        dataset = prepared.data.sort_columns()
        settings = prepared.metadata.settings
        annotated_structure = annotate_bootstrap_strengths(
            network.structure, dataset, settings, workers.thread_count, scheduler, progress
        )
        network = replace(network, structure=annotated_structure)
    return restore_decisions(source_network, network) if source_network else network


def _build_knowledge(
    knowledge: Knowledge | str | os.PathLike[str] | None,
    require: Iterable[Arc[str]],
    forbid: Iterable[Arc[str]],
    tiers: Sequence[Names],
) -> Knowledge:
    if not isinstance(knowledge, Knowledge):
        try:
            knowledge = Knowledge.from_file(knowledge) if knowledge else Knowledge()
        except OSError as error:
            raise BnlearnError(f"`knowledge` file {knowledge}: {error.strerror}") from None
    constraints = knowledge.add_constraints(require, forbid)
    if not tiers:
        return constraints
    if constraints.tiers:
        raise UsageError("`tiers` and `knowledge` both give tiers; use only one of them")
    groups = [split_names(tier, ()) if isinstance(tier, str) else list(tier) for tier in tiers]
    return replace(constraints, tiers=groups)


def _check_option_conflicts(is_given: Mapping[str, bool]) -> None:
    for option, (reason, conflicting_options) in _CONFLICTS.items():
        for conflicting_option in conflicting_options.split():
            if is_given[option] and is_given[conflicting_option]:
                raise UsageError(f"`{option}` {reason}, so it takes no `{conflicting_option}`")
