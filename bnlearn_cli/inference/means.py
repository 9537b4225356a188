"""Encode a numeric variable's mean as a probability, so that the inference engine computes it.

An auxiliary *mean node* is added as a child of the variable and its neighbors. P(`high`) is linear
in the mean of their cell, and the state is `word` where the variable has a non-numeric label.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.graph.separation import find_open_path
from bnlearn_cli.network.bin_moments import BinMoments, compute_bin_origins
from bnlearn_cli.network.network import Network, Node

MEAN_NODE_NAME = "\0mean"


@dataclass(frozen=True, eq=False)
class MeanNodeTable:
    """The `ProbabilityTable` of the mean node."""

    bin_origins: np.ndarray  # [numeric state]; the moments are of offsets from these
    moments: BinMoments | None
    error_inflation: float  # of the standard errors: the square root of the design effect
    state_count: int  # of the variable
    counts: None = None
    has_raw_counts: bool = False
    is_expert_prior: bool = False
    has_intervals: bool = True
    design_effect: float = 1.0

    @classmethod
    def from_node(cls, node: Node, given: Sequence[str] | None = None) -> MeanNodeTable:
        """Build the table conditional on the neighbors `given`, by default all that have
        moments."""
        if node.moments is None:
            state_values = node.variable.state_values[np.isfinite(node.variable.state_values)]
            return cls(state_values, None, 1.0, len(node.states))
        moments = node.moments if given is None else node.moments.marginalize_to(given)

        bin_origins = compute_bin_origins(node.variable.bins)
        bin_origins = np.where(
            moments.marginalize_to(()).counts > 0,
            bin_origins,
            node.variable.state_values[: len(bin_origins)],
        )
        error_inflation = math.sqrt(node.table.design_effect)
        return cls(bin_origins, moments, error_inflation, len(node.states))

    @classmethod
    def from_query(
        cls, network: Network, name: str, observed: Collection[str], excluded: Collection[str] = ()
    ) -> MeanNodeTable:
        """Build the table conditional on the neighbors that are in `observed`, or d-connected to it
        given `name`, except for those in `excluded`."""
        node = network.nodes[name]
        other_observed = sorted(set(observed) - {name})
        informative = [
            neighbor
            for neighbor in (
                node.moments.conditioning_variables if node.moments and other_observed else ()
            )
            if neighbor in observed
            or find_open_path(network.dag, [neighbor], other_observed, [name])
        ]
        informative.sort(key=lambda neighbor: neighbor not in observed)
        return cls.from_node(
            node, [neighbor for neighbor in informative if neighbor not in excluded]
        )

    @property
    def conditioning_variables(self) -> tuple[str, ...]:
        return self.moments.conditioning_variables if self.moments else ()

    @cached_property
    def means(self) -> np.ndarray:
        """The means by [neighbor configuration, numeric state]."""
        offsets = self.moments.compute_means() if self.moments else 0 * self.bin_origins
        return self.bin_origins + offsets.reshape(-1, len(self.bin_origins))

    def attach_node(self, network: Network, name: str) -> Network:
        child = Node(
            Variable(MEAN_NODE_NAME, ("low", "high", "word")),
            (*self.conditioning_variables, name),
            self,
        )
        return replace(network, nodes={**network.nodes, MEAN_NODE_NAME: child})

    def compute_scaled_mean(self, probabilities: np.ndarray, axis: int = -1) -> np.ndarray:
        """Return the mean scaled to [0, 1], from the mean node's `probabilities` along `axis`."""
        low, high = np.moveaxis(probabilities, axis, 0)[:2]
        return high / (low + high).clip(1e-300)

    def unscale_mean(self, scaled_mean: np.ndarray) -> np.ndarray:
        offset, scale = self._offset_and_scale
        return offset + scale * scaled_mean

    @property
    def probabilities(self) -> np.ndarray:
        return self._build_tables(self.means[None])[0]

    @property
    def sampling_cost(self) -> int:
        return self.means.size

    def compute_intervals(self, level: float, row_count: int | None = None) -> np.ndarray:
        return np.stack([self.probabilities[:row_count]] * 2, axis=-1)

    def sample_parameters(self, rng: np.random.Generator, mixing_weights: np.ndarray) -> np.ndarray:
        if self.moments is None:
            return self.probabilities[None]
        offsets = self.moments.sample_means(len(mixing_weights), self.error_inflation, rng)
        return self._build_tables(self.bin_origins + offsets.reshape(-1, *self.means.shape))

    @property
    def _offset_and_scale(self) -> tuple[float, float]:
        """The affine map from [0, 1] to means, with a margin for their posterior draws."""
        scale = float(np.ptp(self.means)) or 1.0
        margin = 2 * scale if self.moments else 0.0
        return float(self.means.min()) - margin, scale + 2 * margin

    def _build_tables(self, means: np.ndarray) -> np.ndarray:
        offset, scale = self._offset_and_scale
        table = np.zeros((*means.shape[:2], self.state_count, 3))
        numeric_state_count = means.shape[2]
        table[:, :, :numeric_state_count, 1] = ((means - offset) / scale).clip(0, 1)
        table[:, :, :numeric_state_count, 0] = 1 - table[:, :, :numeric_state_count, 1]
        table[:, :, numeric_state_count:, 2] = 1
        return table.reshape(len(table), -1, 3)
