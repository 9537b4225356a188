"""One variable's posterior in each row of a dataset, given the rest of the row."""

from dataclasses import dataclass

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.errors import format_count
from bnlearn_cli.graph.dag import find_markov_blanket
from bnlearn_cli.inference.engine import InferenceEngine
from bnlearn_cli.inference.likelihood_weighting import MIN_EFFECTIVE_SAMPLE_SIZE, estimate_posterior
from bnlearn_cli.inference.solving_kernels import IMPOSSIBLE, SOLVED, TOO_LARGE
from bnlearn_cli.network.network import Network
from bnlearn_cli.network.tables import compute_cell_indices
from bnlearn_cli.notes import Note, NoteKind

_SAMPLE_COUNT = 20_000


@dataclass(frozen=True)
class StatePredictions:
    predicted_states: (
        np.ndarray
    )  # [row]: the most probable state, or -1 if the row has no prediction
    probabilities: np.ndarray  # [row, state]
    notes: list[Note]


def predict_rows(network: Network, data: Dataset, target: str) -> StatePredictions:
    """Predict `target` in each row, marginalizing missing values and ignoring its own column.

    `data` must have every other variable of the network.
    """
    notes = []
    has_zeros = not all(node.cpt.all() for node in network.nodes.values())
    dag = dict(network.dag)
    tables = {name: node.cpt[None] for name, node in network.nodes.items()}
    blanket = find_markov_blanket(dag, target)
    if not has_zeros and not any(
        data.has_missing_by_column[data.column_index[name]] for name in blanket
    ):
        # Only the CPTs that contain the target affect its posterior.
        dag = {
            name: dag[name] if target in (name, *dag[name]) else () for name in (target, *blanket)
        }
        tables |= {name: tables[name][:, 0] for name in dag if not dag[name]}
    engine = InferenceEngine(
        dag, {name: len(network.nodes[name].states) for name in dag}, WorkerPool()
    )
    codes = np.zeros((len(dag), data.row_count), data.codes.dtype)
    for name in dag.keys() - {target}:
        codes[engine.variable_index[name]] = data.codes[data.column_index[name]]
    result = engine.query_targets(
        engine.pack_tables(tables), codes, [target], check_evidence=has_zeros
    )
    probabilities = result.posteriors[..., 0]
    probabilities[result.status == IMPOSSIBLE] = np.nan
    if impossible_count := int((result.status == IMPOSSIBLE).sum()):
        notes.append(NoteKind.IMPOSSIBLE_ROWS(rows=format_count(impossible_count, "row")))
    if len(large_rows := np.flatnonzero(result.status == TOO_LARGE)):
        probabilities[large_rows] = [
            _estimate_row_posterior(network, data, target, row) for row in large_rows.tolist()
        ]
        notes.append(NoteKind.SAMPLED_ROWS(rows=format_count(len(large_rows), "row")))
        if failed_count := np.count_nonzero(np.isnan(probabilities[large_rows, 0])):
            notes.append(NoteKind.ROWS_TOO_RARE(count=int(failed_count)))
    predicted_states = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
    return StatePredictions(predicted_states, probabilities, notes)


def impute_most_probable_states(network: Network, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the imputed codes, and the log-probability of each row's observed values.

    Missing values are imputed greedily with their most probable state, given the row and the
    earlier imputations. Dividing the completed row's probability by the product of those
    conditionals gives that of the observed values. A row that is impossible (log-probability -inf)
    or too large (NaN) is not imputed.
    """
    engine = InferenceEngine(
        network.dag, dict(zip(data.names, data.state_counts.tolist(), strict=True)), WorkerPool()
    )
    cells = engine.pack_tables({name: node.cpt[None] for name, node in network.nodes.items()})
    codes, log_probabilities = data.select_columns(engine.names).codes, np.zeros(data.row_count)
    for variable_index, name in enumerate(engine.names):
        if len(
            missing_rows := np.flatnonzero(
                (codes[variable_index] == engine.graph.cardinalities[variable_index])
                & np.isfinite(log_probabilities)
            )
        ):
            result = engine.query_targets(
                cells, codes[:, missing_rows], [name], check_evidence=False
            )
            posteriors, is_solved = (
                np.nan_to_num(result.posteriors[..., 0]),
                result.status == SOLVED,
            )
            codes[variable_index, missing_rows[is_solved]] = posteriors[is_solved].argmax(axis=1)
            log_probabilities[missing_rows[is_solved]] -= np.log(posteriors[is_solved].max(axis=1))
            log_probabilities[missing_rows[~is_solved]] = np.where(
                result.status == IMPOSSIBLE, -np.inf, np.nan
            )[~is_solved]
    solved_rows = np.flatnonzero(np.isfinite(log_probabilities))
    for node in network.nodes.values():
        family = [codes[engine.variable_index[member], solved_rows] for member in node.family]
        with np.errstate(divide="ignore"):
            log_probabilities[solved_rows] += np.log(node.cpt).take(
                compute_cell_indices(family, network.shape(node.family), len(solved_rows))
            )
    imputed_codes = codes[[engine.variable_index[name] for name in data.names]]
    return np.where(np.isfinite(log_probabilities), imputed_codes, data.codes), log_probabilities


def _estimate_row_posterior(network: Network, data: Dataset, target: str, row: int) -> np.ndarray:
    cells = zip(data.names, data.codes[:, row].tolist(), data.state_counts, strict=True)
    observed = {
        name: code for name, code, missing_code in cells if code < missing_code and name != target
    }
    posterior = estimate_posterior(network, [target], observed, _SAMPLE_COUNT, seed=0)
    return (
        posterior.probabilities
        if posterior.effective_sample_size >= MIN_EFFECTIVE_SAMPLE_SIZE
        else posterior.probabilities * np.nan
    )
