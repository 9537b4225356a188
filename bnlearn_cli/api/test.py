from dataclasses import replace

from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import Names
from bnlearn_cli.loading.named_columns import read_named_columns
from bnlearn_cli.readers.sources import DataSource
from bnlearn_cli.scores.epsilon import Epsilon
from bnlearn_cli.scores.independence_result import IndependenceTestResult
from bnlearn_cli.scores.independence_testing import run_independence_test


@validate_arguments
def test(
    data: DataSource,
    x: Names,
    y: Names,
    given: Names = (),
    *,
    epsilon: Epsilon = "auto",
    reading: ReadOptions | None = None,
) -> IndependenceTestResult:
    """Test the conditional mutual information of x and y against the threshold ε.

    Args:
        data: A path, a DataFrame, or what `read` returned.
        x: A column's name, or several.
        y: The other column or set.
        given: The columns to condition on.
        epsilon: The threshold in nats, or `auto` to set it from the contingency table.
        reading: Options for reading the data.
    """
    dataset, (x, y, given) = read_named_columns(data, reading, x, y, given)
    result = run_independence_test(dataset, x, y, given, epsilon)
    return replace(result, notes=[*dataset.notes, *result.notes])
