"""Expected counts by expectation maximization (EM), and multiple imputation for their uncertainty.

EM is consistent if values are missing at random (MAR). It runs on several parameter replicates at
once: the first on the original rows, and each other on a Bayesian bootstrap. The missing values are
then imputed once under each bootstrap's CPTs, as in Honaker and King (2010).
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.inference.engine import InferenceEngine
from bnlearn_cli.inference.planning_kernels import SCOPE_ALL_VARIABLES, SCOPE_EVIDENCE
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.parameters.counts import FamilyCounts, PseudoCountFunction, count_families
from bnlearn_cli.parameters.e_step import MissingValuePosterior, build_engine
from bnlearn_cli.scores.experiments import add_intervention_indicators

_OPERATION_BUDGET = 1e8  # for all passes over the rows, subject to the minimum cycle count
_LATENT_OPERATION_BUDGET = 5e8  # EM converges more slowly with a latent variable.
_CYCLE_COUNT_BOUNDS = 2, 40
_TOLERANCE = 0.02  # in standard errors of a count
_NONCONVERGENCE_THRESHOLD = 1.0  # same unit; a final change above this gets a note
_IMPUTATION_OPERATION_BUDGET = 5e6
_GIBBS_SWEEPS = 4


def impute_counts(
    data: Dataset,
    dag: Dag[str],
    get_pseudo_counts: PseudoCountFunction,
    latent: Collection[str],
    imputation_count: int,
    rng: np.random.Generator,
    workers: WorkerPool,
) -> tuple[FamilyCounts, FamilyCounts, list[Note]]:
    """Return the expected counts over all rows, each `DirichletTable.effective_counts`, and a note
    if EM did not converge. The values of the `latent` variables only initialize EM."""
    data = data.aggregate_rows()
    initial_counts = count_families(data, dag)
    if latent:
        data = data.mask_columns(latent).aggregate_rows()
    engine = build_engine(data, dag, workers)
    assert data.weights is not None
    replicate_count = 1 + imputation_count
    posterior = MissingValuePosterior(data, engine, SCOPE_EVIDENCE, replicate_count, rng)
    weights = rng.standard_gamma(data.weights[:, None], (data.row_count, replicate_count))
    weights[:, 0] = data.weights
    # Complete-case counts start EM near convergence. Where they are sparse, the replicates start
    # overdispersed.
    initial_cells = engine.pack_tables(
        {name: table[None] for name, table in initial_counts.items()}
    )
    counts = _append_bootstrap_replicates(initial_cells, imputation_count, rng)
    noise_seed = rng.integers(2**32)
    operation_budget = _LATENT_OPERATION_BUDGET if latent else _OPERATION_BUDGET
    max_cycles = int(
        np.clip(operation_budget // (3 * (posterior.cost + counts.size)), *_CYCLE_COUNT_BOUNDS)
    )
    for cycle in range(max_cycles):
        if cycle < 3:
            tables = engine.unpack_tables(counts[:, :1])
            prior = engine.pack_tables(
                {
                    name: np.broadcast_to(get_pseudo_counts(name, table[0]), table.shape)
                    for name, table in tables.items()
                }
            )
            prior = (
                _append_bootstrap_replicates(
                    prior, imputation_count, np.random.default_rng(noise_seed)
                )
                + prior / 100
                + 1e-9
            )

        def run_em_step(counts: np.ndarray, prior: np.ndarray = prior) -> np.ndarray:
            cells = _normalize_cells(engine, counts + prior)
            return posterior.compute_expected_counts(cells, weights)

        counts, change = _run_squarem_cycle(run_em_step, counts)
        if change < _TOLERANCE and cycle:
            break
    cells = _normalize_cells(engine, counts + prior)
    imputed = posterior.sample_imputed_counts(cells, data.weights) if imputation_count else counts
    # With Gibbs sampling replicate 0 is random too, so the mean over replicates is the better
    # estimate.
    imputed[:, 0] = counts[:, 0] if posterior.is_exact else imputed.mean(axis=1)
    full_posterior = MissingValuePosterior(data, engine, SCOPE_ALL_VARIABLES, 1, rng)
    for _ in range(1 if full_posterior.is_exact else _GIBBS_SWEEPS):
        full_counts = full_posterior.compute_expected_counts(cells[:, :1], weights[:, :1].copy())
    effective_counts = {
        name: table if imputation_count and np.ptp(table[1:], axis=0).max() > 1e-6 else table[:1]
        for name, table in engine.unpack_tables(imputed).items()
    }
    notes = []
    if posterior.is_exact and change > _NONCONVERGENCE_THRESHOLD:
        notes.append(NoteKind.EM_NOT_CONVERGED(cycles=max_cycles, change=change))
    return (
        {name: table[0] for name, table in engine.unpack_tables(full_counts).items()},
        effective_counts,
        notes,
    )


def impute_missing_values(
    data: Dataset, imputed: Dataset, dag: Dag[str], rng: np.random.Generator, workers: WorkerPool
) -> Dataset:
    """Impute the missing values of `data` under `dag`, by a few iterations of stochastic EM.

    EM starts from the counts of `imputed`, which is an earlier result or `data` itself.
    """
    if data.design.intervened:
        augmented_data, augmented_dag = add_intervention_indicators(data, dag)
        imputed = impute_missing_values(
            augmented_data,
            add_intervention_indicators(imputed, dag)[0],
            augmented_dag,
            rng,
            workers,
        )
        intervention_masks = imputed.codes[len(data.names) :] > 0
        intervened = dict(zip(data.design.intervened, intervention_masks, strict=True))
        return replace(
            imputed.select_columns(data.names),
            design=replace(imputed.design, intervened=intervened),
        )
    engine = build_engine(data, dag, workers)
    posterior = MissingValuePosterior(data, engine, SCOPE_ALL_VARIABLES, 1, rng)
    for _ in range(
        int(
            np.clip(
                _IMPUTATION_OPERATION_BUDGET // posterior.cost,
                1 if posterior.is_exact else _GIBBS_SWEEPS,
                10,
            )
        )
    ):
        counts: Mapping[str, np.ndarray] = count_families(imputed, dag)
        cells = engine.pack_tables(
            {name: table[None] + 1 / table.shape[1] for name, table in counts.items()}
        )
        imputed = posterior.impute_dataset(_normalize_cells(engine, cells))
    return imputed


def _run_squarem_cycle(
    em_step: Callable[[np.ndarray], np.ndarray], counts: np.ndarray
) -> tuple[np.ndarray, float]:
    """Run one SQUAREM cycle (Varadhan and Roland 2008): two EM steps, an extrapolation, a third.

    It operates on 2√counts, whose standard error is 1. Returns the counts and the largest change.
    """
    first_counts = em_step(counts)
    start, first, second = (
        2 * np.sqrt(iterate) for iterate in (counts, first_counts, em_step(first_counts))
    )
    first_difference, second_difference = first - start, second - 2 * first + start
    step_length = np.sqrt(
        (first_difference**2).sum(axis=0) / ((second_difference**2).sum(axis=0) + 1e-300)
    ).clip(1, 50)
    end = em_step(
        (start + 2 * step_length * first_difference + step_length**2 * second_difference).clip(0)
        ** 2
        / 4
    )
    return end, float(np.abs(2 * np.sqrt(end) - start).max())


def _append_bootstrap_replicates(
    counts: np.ndarray, imputation_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return `counts` as replicate 0, followed by `imputation_count` Bayesian bootstraps."""
    return np.hstack([counts, rng.standard_gamma(counts, (len(counts), imputation_count))])


def _normalize_cells(engine: InferenceEngine, weights: np.ndarray) -> np.ndarray:
    """Scale each row of each packed CPT to sum to 1."""
    cardinalities = engine.graph.cardinalities
    row_widths = np.repeat(cardinalities, np.diff(engine.graph.cell_offsets) // cardinalities)
    return weights / np.add.reduceat(weights, np.cumsum(row_widths) - row_widths).repeat(
        row_widths, axis=0
    )
