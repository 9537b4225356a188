from bnlearn_cli._runtime.preload import preload_module
from bnlearn_cli._runtime.progress import ProgressCallback, ignore_progress
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import UsageError
from bnlearn_cli.network.fit_metadata import SearchSettings
from bnlearn_cli.prediction.metrics import Evaluation
from bnlearn_cli.preprocessing.encoder import encode_table
from bnlearn_cli.readers.sources import DataSource, read_table
lazy from bnlearn_cli.prediction.cross_validation import cross_validate
lazy from bnlearn_cli.prediction.training_rows import select_labeled_rows


@validate_arguments
def evaluate(
    data: DataSource,
    target: str,
    *,
    folds: int = 10,
    effort: float = 1.0,
    seed: int = 0,
    jobs: int | None = None,
    reading: ReadOptions | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Evaluation:
    """Cross-validate the classifier that `fit` learns for `target`.

    Each fold is predicted by a network whose graph, bin edges and CPTs are fitted only to the
    other folds.

    Args:
        data: A path, a DataFrame, or what `read` returned.
        target: The column to predict.
        folds: The number of stratified folds. A cluster's rows stay in one fold, and a time series
            is predicted from earlier rows.
        effort: As for `fit`.
        seed: The random seed.
        jobs: The cores to use; by default, or with -1, all. The result does not depend on it.
        reading: Options for reading the data.
        progress: Called with a stage's name, the completed step count and the total.
    """
    reading = reading or ReadOptions()
    settings = SearchSettings(effort=effort, seed=seed)
    with preload_module("numba"):
        dataset = encode_table(read_table(data, reading), reading, required_columns=[target])

    labeled = select_labeled_rows(dataset, target).sort_columns()
    case_count = labeled.design.case_count
    if folds > case_count:
        raise UsageError(f"`folds` must be at most the {case_count:,} rows, got {folds}")
    if labeled.design.is_dependent and folds > (
        cluster_count := labeled.design.compute_cluster_ids(2 * folds).max() + 1
    ):
        raise UsageError(f"`folds` must be at most the {cluster_count:,} clusters, got {folds}")
    return cross_validate(labeled, target, folds, reading, settings, WorkerPool(jobs), progress)
