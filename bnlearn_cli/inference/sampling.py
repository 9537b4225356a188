"""Ancestral sampling from a network."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
lazy import pandas as pd

from bnlearn_cli.data.dataset import get_code_dtype
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.graph.dag import find_ancestors, sort_topologically
from bnlearn_cli.network.network import Network
from bnlearn_cli.network.tables import compute_cell_indices
lazy from bnlearn_cli.inference.engine import InferenceEngine
lazy from bnlearn_cli.inference.planning_kernels import SCOPE_ALL_VARIABLES
lazy from bnlearn_cli.inference.solving_kernels import IMPOSSIBLE, TOO_LARGE

_BLOCK_CELLS = 1 << 21

SampleBlock = dict[str, np.ndarray]
"""A block of sampled rows: state codes by variable name."""


def sample_blocks(
    network: Network,
    row_count: int,
    seed: int,
    start_block: Callable[[int, int], SampleBlock] | None = None,
) -> Iterator[SampleBlock]:
    """Yield blocks of sampled rows. For a given `seed`, a smaller sample is a prefix of a larger.

    `start_block` takes a block's start row and size, and returns the codes of clamped variables.
    """
    order = sort_topologically(network.dag)
    rngs = dict(zip(order, np.random.default_rng(seed).spawn(len(order)), strict=True))
    thresholds = {name: _compute_cdf_thresholds(network.nodes[name].cpt) for name in order}
    block_size = max(_BLOCK_CELLS // len(order), 4096)
    for start in range(0, row_count, block_size):
        size = min(block_size, row_count - start)
        codes = start_block(start, size) if start_block else {}
        for name in (name for name in order if name not in codes):
            codes[name] = np.zeros(size, get_code_dtype(len(thresholds[name]) + 1))
            cpt_rows, uniforms = (
                compute_cpt_rows(network, name, codes).astype(np.intp),
                rngs[name].random(size),
            )
            for threshold in thresholds[name]:
                codes[name] += uniforms >= threshold.take(cpt_rows)
        yield codes


def sample_conditional_blocks(
    network: Network, row_count: int, seed: int, observed: Mapping[str, int]
) -> Iterator[SampleBlock]:
    """Sample rows given `observed`, drawing its ancestors from their exact posterior."""
    nodes = {name: network.nodes[name] for name in find_ancestors(network.dag, observed)}
    engine = InferenceEngine(
        {name: nodes[name].parents for name in nodes},
        {name: len(nodes[name].states) for name in nodes},
    )
    cells, case = (
        engine.pack_tables({name: nodes[name].cpt[None] for name in nodes}),
        engine.encode_case(observed),
    )
    base_seed = int(np.random.default_rng(seed).integers(2**62))

    def sample_ancestors(start: int, size: int) -> SampleBlock:
        result = engine.sample_unobserved(cells, case, SCOPE_ALL_VARIABLES, size, base_seed + start)
        if result.status[0] == IMPOSSIBLE:
            raise BnlearnError("the evidence is impossible: the model gives it probability 0")
        if result.status[0] == TOO_LARGE:
            raise BnlearnError(
                "the evidence exceeds the limits of exact inference; specify less in `given`"
            )
        return dict(zip(engine.names, result.samples[..., 0].T, strict=True))

    sample_ancestors(0, 0)  # Raise any error before the first output.
    return sample_blocks(network, row_count, seed, sample_ancestors)


def build_data_frame(
    network: Network, stream: Iterable[SampleBlock], use_bin_means: bool
) -> pd.DataFrame:
    """Concatenate sampled blocks into categorical columns, or numeric ones for `use_bin_means`."""
    blocks, columns = list(stream), {}
    for name, node in network.nodes.items():
        codes = np.concatenate([np.empty(0, np.int16), *(block[name] for block in blocks)])
        is_numeric = use_bin_means and len(node.variable.means) == len(node.states)
        labels = pd.Index(node.variable.get_labels(use_bin_means))
        columns[name] = (
            node.variable.state_values[codes]
            if is_numeric
            else pd.Categorical.from_codes(codes, labels)
        )
    return pd.DataFrame(columns)


def _compute_cdf_thresholds(cpt: np.ndarray) -> np.ndarray:
    """Return the CDF by [state, row], without the last state, for inverse transform sampling."""
    cdf = cpt.cumsum(axis=1)
    return np.ascontiguousarray((cdf / cdf[:, -1:]).T[:-1])


def compute_cpt_rows(network: Network, name: str, codes: SampleBlock) -> np.ndarray:
    """Return, for each sampled row, the index of its parent configuration in the CPT of `name`."""
    parents = network.nodes[name].parents
    return compute_cell_indices(
        [codes[parent] for parent in parents], network.shape(parents), len(codes[name])
    )
