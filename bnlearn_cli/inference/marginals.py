"""Marginal distributions of all variables, alone or jointly with one target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.inference.engine import InferenceEngine
from bnlearn_cli.inference.likelihood_weighting import MIN_EFFECTIVE_SAMPLE_SIZE, estimate_posterior
from bnlearn_cli.inference.sampling import sample_blocks
from bnlearn_cli.inference.solving_kernels import IMPOSSIBLE, SOLVED
from bnlearn_cli.network.network import Network

MARGINAL_SAMPLE_COUNT = 100_000
_MAX_SAMPLE_COUNT = 1_000_000  # for evidence that reduces the effective sample size


@dataclass(frozen=True)
class PairwiseJoints:
    """A target's marginal distribution, and its joint distribution with each other variable."""

    target_marginal: np.ndarray
    tables: dict[str, np.ndarray]  # by [variable state, target state]
    sampled_variables: Sequence[str] = ()
    effective_sample_size: float = np.inf  # of the joints of `sampled_variables`


class MarginalSolver:
    """Computes marginals under a network's point-estimate CPTs."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.engine = InferenceEngine(
            network.dag, {name: len(node.states) for name, node in network.nodes.items()}
        )
        self.cells = self.engine.pack_tables(
            {name: node.cpt[None] for name, node in network.nodes.items()}
        )

    def compute_joint(
        self,
        names: Sequence[str],
        observed: Mapping[str, int],
        check_evidence: bool = False,
        limit_cost: bool = False,
    ) -> np.ndarray | None:
        """Return the joint with one axis per name, or None if too large for exact inference."""
        result = self.engine.query_targets(
            self.cells, self.engine.encode_case(observed), names, check_evidence, limit_cost
        )
        if result.status[0] == IMPOSSIBLE:
            raise BnlearnError("the evidence is impossible: the model gives it probability 0")
        return (
            result.posteriors.reshape(self.network.shape(names))
            if result.status[0] == SOLVED
            else None
        )

    def compute_exact_marginals(self, observed: Mapping[str, int]) -> dict[str, np.ndarray] | None:
        """Return all marginals from one pass, or None if the network is too large."""
        counts = self.engine.compute_posterior(self.cells, self.engine.encode_case(observed))
        return (
            None
            if counts is None
            else {
                name: table[0].sum(axis=0)
                for name, table in self.engine.unpack_tables(counts).items()
            }
        )

    def compute_marginals(self) -> tuple[dict[str, np.ndarray], bool]:
        """Return all marginals, and whether they are exact rather than sampled."""
        if marginals := self.compute_exact_marginals({}):
            return marginals, True
        counts = {name: np.zeros(len(node.states)) for name, node in self.network.nodes.items()}
        for block in sample_blocks(self.network, MARGINAL_SAMPLE_COUNT, seed=0):
            for name, marginal in counts.items():
                marginal += (
                    np.bincount(block[name], minlength=len(marginal)) / MARGINAL_SAMPLE_COUNT
                )
        return counts, False

    def compute_pairwise_joints(
        self, target: str, names: Sequence[str], observed: Mapping[str, int]
    ) -> PairwiseJoints:
        """Compute the joints with one exact pass per state of `target`.

        If the network is too large for that, query the cheap pairs individually and sample the
        rest.
        """
        target_marginal = self.compute_joint([target], observed, check_evidence=True)
        if (
            target_marginal is not None
            and (tables := self._compute_exact_joints(target, target_marginal, names, observed))
            is not None
        ):
            return PairwiseJoints(target_marginal, tables)
        exact_joints = {
            name: self.compute_joint([name, target], observed, limit_cost=True) for name in names
        }
        tables = {name: table for name, table in exact_joints.items() if table is not None}
        sampled_names = [name for name in names if name not in tables]
        posterior = estimate_posterior(
            self.network,
            [target],
            observed,
            _MAX_SAMPLE_COUNT,
            seed=0,
            paired_names=sampled_names,
            sufficient_sample_size=MARGINAL_SAMPLE_COUNT,
        )
        if posterior.effective_sample_size < MIN_EFFECTIVE_SAMPLE_SIZE:
            raise BnlearnError(
                f"{target} given this evidence is too large for exact inference, and the evidence "
                "too rare for sampling; specify less evidence in `given`"
            )
        target_marginal = posterior.probabilities if target_marginal is None else target_marginal
        return PairwiseJoints(
            target_marginal,
            tables | posterior.joints,
            sampled_names,
            posterior.effective_sample_size,
        )

    def _compute_exact_joints(
        self,
        target: str,
        target_marginal: np.ndarray,
        names: Sequence[str],
        observed: Mapping[str, int],
    ) -> dict[str, np.ndarray] | None:
        tables = {name: np.zeros(self.network.shape([name, target])) for name in names}
        for state in np.flatnonzero(target_marginal).tolist():
            if (conditionals := self.compute_exact_marginals({**observed, target: state})) is None:
                return None
            for name in names:
                tables[name][:, state] = target_marginal[state] * conditionals[name]
        return tables
