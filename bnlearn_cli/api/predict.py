from typing import Literal, overload

from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import (
    Names,
    UsageError,
    split_names,
)
from bnlearn_cli.network.network import (
    Model,
    check_variables,
    get_target,
    require_chance_network,
)
from bnlearn_cli.prediction.frames import DataFrame, build_frame
from bnlearn_cli.prediction.predictions import predict_table
from bnlearn_cli.prediction.result import Predictions
from bnlearn_cli.readers.sources import DataSource, read_table


@overload
def predict(
    network: Model,
    data: DataSource,
    target: Names = (),
    *,
    keep: bool = False,
    fill: bool = False,
    log_probability: bool = False,
    level: float = 0.95,
    reading: ReadOptions | None = None,
) -> DataFrame: ...
@overload
def predict(
    network: Model,
    data: DataSource,
    target: Names = (),
    *,
    keep: bool = False,
    fill: bool = False,
    log_probability: bool = False,
    level: float = 0.95,
    reading: ReadOptions | None = None,
    as_frame: Literal[False],
) -> Predictions: ...
@validate_arguments
def predict(
    network: Model,
    data: DataSource,
    target: Names = (),
    *,
    keep: bool = False,
    fill: bool = False,
    log_probability: bool = False,
    level: float = 0.95,
    reading: ReadOptions | None = None,
    as_frame: bool = True,
) -> DataFrame | Predictions:
    """Predict each row's most probable state of each target, and the probability of every state.
    A numeric target also gets its mean and a prediction interval.

    Args:
        network: The network to predict with.
        data: A path, a DataFrame, or what `read` returned. Missing values, absent columns and
            unknown states are marginalized. The target columns are used only for scoring.
        target: The variables to predict. By default, the one that the network was fitted for, or
            else its latent variables.
        keep: Start with the input columns. A prediction is then named `predicted NAME`.
        fill: Like `keep`, and impute each missing value by its most probable state or bin mean.
        log_probability: Add each row's log-probability. Outliers have the lowest.
        level: The probability mass of the prediction intervals.
        reading: Options for reading the data. Left at their defaults, the network's own are used.
        as_frame: If true, return a DataFrame with the notes and scores in its `attrs`. If false,
            plain arrays.
    """
    network, reading = require_chance_network(network, "predict"), reading or ReadOptions()
    targets = split_names(target, network.nodes)
    if not (targets or fill or log_probability):
        fitted_target = get_target(network)
        targets = [fitted_target] if fitted_target else list(network.latent)
        if not targets:
            raise UsageError("name a `target`, or ask for `fill` or `log_probability`")
    check_variables(network, target=targets)
    table = read_table(data, reading)
    result = predict_table(
        network,
        table,
        reading,
        targets,
        keep=keep,
        fill=fill,
        log_probability=log_probability,
        level=level,
    )
    return build_frame(result, data) if as_frame else result
