from dataclasses import replace

from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import Names
from bnlearn_cli.loading.named_columns import read_named_columns
from bnlearn_cli.readers.sources import DataSource
from bnlearn_cli.scores.entropy import Entropy, compute_entropy


@validate_arguments
def entropy(
    data: DataSource, x: Names, given: Names = (), *, reading: ReadOptions | None = None
) -> Entropy:
    """Compute the joint entropy of x in nats, conditional on `given`.

    Args:
        data: A path, a DataFrame, or what `read` returned.
        x: A column's name, or several.
        given: The columns to condition on.
        reading: Options for reading the data.
    """
    if reading:
        reading.reject_options(
            "does not affect an entropy estimate", "group", "time", "independent_rows"
        )
    reading = replace(reading or ReadOptions(), independent_rows=True)
    dataset, (x, given) = read_named_columns(data, reading, x, given)
    nats, effective_sample_size = compute_entropy(dataset, x, given)
    result = Entropy(nats)
    result.rows, result.notes = effective_sample_size, dataset.notes
    return result
