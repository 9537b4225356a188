from bnlearn_cli import limits
from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.loading.samples import read_series
from bnlearn_cli.network.network import Model, require_network
from bnlearn_cli.readers.sources import DataSource
from bnlearn_cli.timeseries.forecasting import DEFAULT_STEPS, forecast_series
from bnlearn_cli.timeseries.result import Forecast


@validate_arguments
def forecast(
    network: Model,
    data: DataSource,
    steps: int | None = None,
    *,
    level: float = 0.95,
    seed: int = 0,
    reading: ReadOptions | None = None,
) -> Forecast:
    """Forecast the time steps that follow `data`.

    Args:
        network: A dynamic network, as `fit` learns with `lags`.
        data: A path, a DataFrame, or what `read` returned. The forecast starts after the last row
            that has every series. Any values in later rows are treated as evidence.
        steps: The forecast horizon. By default the number of those later rows, or else 10.
        level: The probability mass of the prediction intervals.
        seed: The random seed of the particles.
        reading: Options for reading the data. Left at their defaults, the network's own are used.
    """
    network = require_network(network)
    if network.dynamics is None:
        raise BnlearnError("a forecast needs a dynamic network; fit one with `time` and `lags`")
    dataset, cluster_labels = read_series(network, data, reading)
    if len(cluster_labels) * (steps or DEFAULT_STEPS) * len(dataset.names) > limits.MAX_FORECASTS:
        raise BnlearnError(
            f"clusters × `steps` × series exceeds the limit of {limits.MAX_FORECASTS:,} forecasts"
        )
    return forecast_series(network, dataset, cluster_labels, steps, level, seed)
