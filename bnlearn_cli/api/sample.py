from collections.abc import Iterator
from typing import Literal, overload

lazy import pandas as pd

from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.inference.evidence import Given, enter_evidence
from bnlearn_cli.inference.sampling import (
    SampleBlock,
    build_data_frame,
    sample_blocks,
    sample_conditional_blocks,
)
from bnlearn_cli.network.network import Model, check_variables, require_chance_network

type DataFrame = pd.DataFrame  # An alias is evaluated lazily, so the signature needs no pandas.
SampleBlocks = Iterator[SampleBlock]


@overload
def sample(
    network: Model, rows: int, *, given: Given | None = None, seed: int = 0, numbers: bool = False
) -> DataFrame: ...
@overload
def sample(
    network: Model,
    rows: int,
    *,
    given: Given | None = None,
    seed: int = 0,
    numbers: bool = False,
    as_frame: Literal[False],
) -> SampleBlocks: ...


@validate_arguments
def sample(
    network: Model,
    rows: int,
    *,
    given: Given | None = None,
    seed: int = 0,
    numbers: bool = False,
    as_frame: bool = True,
) -> DataFrame | SampleBlocks:
    """Sample rows from the network.

    Args:
        network: The network to sample from.
        rows: The number of rows. For a fixed seed, a smaller sample is a prefix of a larger one.
        given: The evidence to condition on, as for `query`.
        seed: The random seed.
        numbers: Return a binned variable's bin means instead of its bin labels.
        as_frame: If false, stream blocks of rows, each a mapping from a variable's name to its
            state indices in `Variable.labels`.
    """
    network = require_chance_network(network, "sample")
    check_variables(network, given=given or {})
    evidence = enter_evidence(network, given or {})
    stream = (
        sample_conditional_blocks(evidence.network, rows, seed, evidence.observed)
        if given
        else sample_blocks(network, rows, seed)
    )
    return build_data_frame(network, stream, numbers) if as_frame else stream
