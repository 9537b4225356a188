"""A particle filter that simulates a dynamic network forward.

Each particle has its own posterior draw of the equations' parameters. A known value weights the
particles by its likelihood, and they are then resampled systematically.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from bnlearn_cli.graph.dag import sort_topologically
from bnlearn_cli.inference.likelihood_weighting import ImportanceWeights
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.preprocessing.dynamics import parse_lagged_name

_LIKELIHOOD_DEGREES_OF_FREEDOM = 5  # of the Student's t likelihood of a known numeric value

ParticleValues = dict[str, np.ndarray]
"""For each series, by [particle]: numeric values, or state indices if categorical."""


class ParticleFilter:
    def __init__(
        self,
        network: Network,
        history: Sequence[Mapping[str, float]],
        particle_count: int,
        rng: np.random.Generator,
    ) -> None:
        """Initialize from `history`, which has every series at each recent step, oldest first."""
        self._network = network
        self._particle_count = particle_count
        self._rng = rng
        self._history = [self._broadcast_values(step) for step in history]
        self._order = [name for name in sort_topologically(network.dag) if name in history[-1]]
        self._parameter_samples = {
            name: equation.sample_parameters(particle_count, rng)
            for name, equation in network.equations.items()
        }
        self._parameter_indices = np.arange(particle_count)

    def advance_step(self, known: Mapping[str, float]) -> tuple[ParticleValues, float]:
        """Return the next step's values, and the relative effective sample size given `known`."""
        current_values = self._broadcast_values(known)
        self._history = [*self._history[1:], current_values]
        log_weights = np.zeros(self._particle_count)
        for name in self._order:
            has_equation = name in self._network.equations
            propagate = self._propagate_equation if has_equation else self._propagate_table
            current_values[name], log_likelihoods = propagate(
                self._network.nodes[name], current_values.get(name)
            )
            log_weights += log_likelihoods
        if np.ptp(log_weights) < 1e-9:
            return current_values, 1.0
        importance = ImportanceWeights()
        weights = importance.add_batch(log_weights)[0] / importance.total
        positions = (np.arange(self._particle_count) + self._rng.random()) / self._particle_count
        ancestor_indices = np.searchsorted(np.cumsum(weights), positions).clip(
            max=self._particle_count - 1
        )
        self._history = [
            {name: step[name][ancestor_indices] for name in step} for step in self._history
        ]
        self._parameter_indices = self._parameter_indices[ancestor_indices]
        return self._history[-1], importance.effective_sample_size / self._particle_count

    def _propagate_equation(
        self, node: Node, known: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | float]:
        equation = self._network.equations[node.name]
        coefficients, scales = (
            draws[self._parameter_indices] for draws in self._parameter_samples[node.name]
        )
        expected = (
            equation.form.build_design_matrix(self._get_lagged_values, self._particle_count)
            * coefficients
        ).sum(axis=1)
        previous_values = self._get_lagged_values(node.name, 1)
        if known is None:
            noise = scales * equation.sample_noise(self._particle_count, self._rng)
            values = equation.form.invert_response(expected + noise, previous_values)
            return values.clip(equation.lower_bound, np.inf), 0.0
        if not self._has_uncertain_parents(node):
            return known, 0.0
        standardized_residuals = (
            equation.form.compute_response(known, previous_values) - expected
        ) / max(equation.noise_std, 1e-300)
        return known, -(_LIKELIHOOD_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(
            standardized_residuals.clip(-1e9, 1e9) ** 2 / _LIKELIHOOD_DEGREES_OF_FREEDOM
        )

    def _propagate_table(
        self, node: Node, known: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | float]:
        if known is not None and not self._has_uncertain_parents(node):
            return known, 0.0
        cpt_rows = np.zeros(self._particle_count, int)
        for parent in map(self._network.nodes.__getitem__, node.parents):
            values = self._get_lagged_values(parent.name, 0)
            bins = parent.variable.bins
            states = np.searchsorted(bins, values, "right") if bins else values.astype(int)
            cpt_rows = cpt_rows * len(parent.states) + states
        if known is not None:
            return known, np.log(node.cpt[cpt_rows, known.astype(int)].clip(1e-12))
        cdf = node.cpt.cumsum(axis=1)[cpt_rows, :-1]
        return 1.0 * (cdf < self._rng.random((self._particle_count, 1))).sum(axis=1), 0.0

    def _has_uncertain_parents(self, node: Node) -> bool:
        """Return whether a parent varies across particles. If not, `node` cannot reweight them."""
        return any(
            np.ptp(values)
            for values in map(partial(self._get_lagged_values, extra_lag=0), node.parents)
        )

    def _get_lagged_values(self, name: str, extra_lag: int) -> np.ndarray:
        series, lag = (name, 0) if name in self._history[0] else parse_lagged_name(name)
        return self._history[-1 - lag - extra_lag][series]

    def _broadcast_values(self, values: Mapping[str, float]) -> ParticleValues:
        return {name: np.full(self._particle_count, value, float) for name, value in values.items()}
