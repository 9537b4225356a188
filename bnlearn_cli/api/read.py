from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.readers.sources import DataSource, read_table


@validate_arguments
def read(data: DataSource, *, reading: ReadOptions | None = None) -> DataTable:
    """Read a file once, to pass to any number of functions in place of its path.

    Args:
        data: A path, `-` for standard input, or a DataFrame.
        reading: Only the file options apply here: encoding, delimiter, header and sheet. Nothing
            is binned or excluded yet, so pass the other options to the function that uses it.
    """
    return read_table(data, reading or ReadOptions())
