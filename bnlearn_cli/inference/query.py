"""Solve one query, under the network's point estimates or posterior draws of its CPTs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.graph.dag import Dag, find_ancestors
from bnlearn_cli.inference.engine import InferenceEngine
from bnlearn_cli.inference.likelihood_weighting import MIN_EFFECTIVE_SAMPLE_SIZE, estimate_posterior
from bnlearn_cli.inference.solving_kernels import IMPOSSIBLE, TOO_LARGE
from bnlearn_cli.network.cpt_notes import iter_table_caveats
from bnlearn_cli.network.dirichlet import IMPUTATION_COUNT, normalize_rows
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable
from bnlearn_cli.notes import Note
from bnlearn_cli.uncertainty.multiple_imputation import draw_mixing_weights

QUERY_SAMPLE_COUNT = 200_000
_MAX_DRAWS, _MIN_DRAWS = 2000, 32  # posterior CPT draws, for credible intervals
_DRAW_OPERATION_BUDGET, _MAX_DRAW_COST = 1e7, 3e8  # in cells drawn
_INFERENCE_COST_RATIO = 0.03  # the cost of one cell of inference, relative to drawing one
_BATCH_CELLS = 1 << 22


class TooLargeError(Exception):
    """The query exceeds the limits of exact inference."""


@dataclass(frozen=True)
class Policy:
    """A stochastic intervention: `table` holds probabilities by [`given` configuration, state]."""

    given: tuple[str, ...]
    table: np.ndarray


@dataclass(frozen=True)
class InferenceQuery:
    network: Network
    relevant_variables: Sequence[str]  # an ancestral set that suffices for the answer
    targets: Sequence[str]
    observed: Mapping[str, int]
    intervened: Mapping[str, int]
    # For each DAG, the parents of the intervened variables.
    parent_assignments: Sequence[Mapping[str, Sequence[str]]]
    policies: Mapping[str, Policy] = field(default_factory=dict)

    def iter_caveats(self) -> Iterator[Note]:
        intervened = {*self.intervened, *self.policies}
        return iter_table_caveats(
            self.network, [name for name in self.relevant_variables if name not in intervened]
        )

    def solve_exactly(self) -> tuple[np.ndarray, float]:
        """Return probabilities by [DAG, target configuration], and the operation count."""
        tables = {name: self.network.nodes[name].cpt[None] for name in self.relevant_variables}
        answers, operation_count = self._run_exact_inference(tables, check_evidence=True)
        return answers[..., 0], operation_count

    def sample_exact_answers(
        self, operation_count: float, rng: np.random.Generator
    ) -> np.ndarray | None:
        """Return answers under posterior draws, by [DAG, configuration, draw]; None if too
        costly."""
        posteriors = {name: self.network.nodes[name].table for name in self.relevant_variables}
        answer_size = prod(self.network.shape(self.targets)) * len(self.parent_assignments)
        cost = (
            sum(table.sampling_cost for table in posteriors.values())
            + _INFERENCE_COST_RATIO * operation_count
            + answer_size
        )
        if cost * _MIN_DRAWS > _MAX_DRAW_COST:
            return None
        draw_count = int(np.clip(_DRAW_OPERATION_BUDGET // cost, _MIN_DRAWS, _MAX_DRAWS))
        batches = []
        for mixing_weights in np.array_split(
            draw_mixing_weights(rng, draw_count, IMPUTATION_COUNT),
            min(int(draw_count * cost // _BATCH_CELLS) + 1, draw_count),
        ):
            tables = {
                name: table.sample_parameters(rng, mixing_weights)
                for name, table in posteriors.items()
            }
            batches.append(self._run_exact_inference(tables, check_evidence=False)[0])
        return np.concatenate(batches, axis=-1)

    def sample_approximate_answers(self, rng: np.random.Generator) -> np.ndarray | None:
        """Approximate `sample_exact_answers` by likelihood weighting.

        The draws are shrunk towards their mean to remove the Monte Carlo variance.
        """
        posteriors = {name: self.network.nodes[name].table for name in self.relevant_variables}
        if sum(table.sampling_cost for table in posteriors.values()) * _MIN_DRAWS > _MAX_DRAW_COST:
            return None
        estimates = []
        for mixing_weights in draw_mixing_weights(rng, _MIN_DRAWS, IMPUTATION_COUNT):
            tables = {
                name: table.sample_parameters(rng, mixing_weights[None])[0]
                for name, table in posteriors.items()
            }
            estimates.append(
                self._run_likelihood_weighting(
                    tables, QUERY_SAMPLE_COUNT // 8, int(rng.integers(2**32))
                )[:2]
            )
        probabilities, standard_errors = np.moveaxis(np.array(estimates), 0, -1)
        deviations = probabilities - probabilities.mean(axis=-1, keepdims=True)
        noise_fraction = (standard_errors**2).mean(axis=-1) / probabilities.var(
            axis=-1, ddof=1
        ).clip(1e-300)
        return (
            probabilities
            - deviations * (1 - np.sqrt(1 - noise_fraction.clip(max=7 / 8)))[..., None]
        )

    def solve_approximately(self, seed: int) -> tuple[np.ndarray, np.ndarray, float]:
        """Return probabilities and standard errors by [DAG, configuration], and the minimum
        effective sample size."""
        tables = {name: self.network.nodes[name].cpt for name in self.relevant_variables}
        probabilities, standard_errors, effective_sample_sizes = self._run_likelihood_weighting(
            tables, QUERY_SAMPLE_COUNT, seed
        )
        if effective_sample_sizes.min() < MIN_EFFECTIVE_SAMPLE_SIZE:
            raise BnlearnError(
                "the query is too large for exact inference, and its evidence too rare for "
                f"sampling: {QUERY_SAMPLE_COUNT:,} samples have an effective sample size of "
                f"{effective_sample_sizes.min():,.0f}; specify less evidence in `given`"
            )
        return probabilities, standard_errors, float(effective_sample_sizes.min())

    def _run_likelihood_weighting(
        self, tables: Mapping[str, np.ndarray], sample_count: int, seed: int
    ) -> list[np.ndarray]:
        estimates = []
        for parent_sets in self.parent_assignments:
            dag, modified_tables, observed = self._apply_interventions(tables, parent_sets)
            nodes = []
            for name, parents in dag.items():
                states = tuple(map(str, range(modified_tables[name].shape[-1])))
                table = FixedTable(modified_tables[name].reshape(-1, len(states)))
                nodes.append(Node(Variable(name, states), tuple(parents), table))
            posterior = estimate_posterior(
                Network.of(nodes), self.targets, observed, sample_count, seed
            )
            estimates.append(
                (
                    posterior.probabilities,
                    posterior.standard_errors,
                    posterior.effective_sample_size,
                )
            )
        return list(map(np.array, zip(*estimates, strict=True)))

    def _apply_interventions(
        self, tables: Mapping[str, np.ndarray], parent_sets: Mapping[str, Sequence[str]]
    ) -> tuple[dict[str, list[str]], dict[str, np.ndarray], dict[str, int]]:
        """Return the relevant subgraph, its CPTs and the evidence, after the interventions.

        do(x) divides the joint distribution by P(x | parents). If `parent_sets` agrees with the
        network, that removes the edges into x. Otherwise virtual evidence on an auxiliary child of
        the family does the division. A policy then multiplies by the probability of each choice.
        """
        nodes = self.network.nodes
        fitted_dag = {name: list(nodes[name].parents) for name in self.relevant_variables}
        shaped_tables = {
            name: tables[name].reshape(-1, *self.network.shape(nodes[name].family))
            for name in fitted_dag
        }
        dag = dict(fitted_dag)
        modified_tables = dict(shaped_tables)
        observed = {**self.observed, **self.intervened}

        def add_virtual_evidence(parents: list[str], weights: np.ndarray) -> None:
            evidence_child = f"\0{len(dag)}"
            dag[evidence_child] = parents
            modified_tables[evidence_child] = np.stack([1 - weights, weights], axis=-1)
            observed[evidence_child] = 1

        constant_policies = {
            name: Policy((), np.eye(len(nodes[name].states))[[state]])
            for name, state in self.intervened.items()
        }
        for name, policy in (constant_policies | dict(self.policies)).items():
            family = [*parent_sets[name], name]
            choices = policy.table.reshape(1, *self.network.shape([*policy.given, name]))
            if set(parent_sets[name]) == set(fitted_dag[name]) and name not in find_ancestors(
                dag, policy.given
            ):
                dag[name] = list(policy.given)
                modified_tables[name] = choices
            else:
                add_virtual_evidence(
                    family,
                    _compute_inverse_propensities(
                        fitted_dag, shaped_tables, family, np.max(policy.table, 0) > 0
                    ),
                )
                add_virtual_evidence([*policy.given, name], choices)
        ancestors = find_ancestors(dag, [*self.targets, *observed])
        return {name: dag[name] for name in sorted(ancestors)}, modified_tables, observed

    def _run_exact_inference(
        self, tables: Mapping[str, np.ndarray], check_evidence: bool
    ) -> tuple[np.ndarray, float]:
        answers = []
        operation_count = 0.0
        for parent_sets in self.parent_assignments:
            dag, shaped_tables, observed = self._apply_interventions(tables, parent_sets)
            engine = InferenceEngine(dag, {name: shaped_tables[name].shape[-1] for name in dag})
            case = engine.encode_case(observed)
            cells = engine.pack_tables(shaped_tables)
            result = engine.query_targets(
                cells, case, self.targets, check_evidence and not cells.all()
            )
            if result.status[0] == TOO_LARGE:
                raise TooLargeError
            if result.status[0] == IMPOSSIBLE and check_evidence:
                raise BnlearnError("the evidence is impossible: the model gives it probability 0")
            answers.append(result.posteriors[0])
            operation_count += result.costs[0]
        return np.array(np.broadcast_arrays(*answers)), operation_count


def _compute_inverse_propensities(
    dag: Dag[str], tables: Mapping[str, np.ndarray], family: Sequence[str], is_chosen: np.ndarray
) -> np.ndarray:
    """Return 1 / P(state | parents) by [replicate, *family], scaled to at most 1.

    The child is last in `family`. Its states outside the mask `is_chosen` get 0.
    """
    ancestral_dag = {name: dag[name] for name in sorted(find_ancestors(dag, family))}
    cardinalities = {name: tables[name].shape[-1] for name in ancestral_dag}
    engine = InferenceEngine(ancestral_dag, cardinalities)
    result = engine.query_targets(engine.pack_tables(tables), engine.encode_case({}), family, False)
    if result.status[0] == TOO_LARGE:
        raise BnlearnError(
            f"intervening on {family[-1]} exceeds the limits of exact inference while its parents "
            "are undetermined; specify known edge directions with fit's `tiers` or `require`"
        )
    joint = result.posteriors[0].T.reshape(-1, *(cardinalities[name] for name in family))
    propensities = normalize_rows(joint) * is_chosen
    inverse = np.divide(
        1, propensities, out=np.zeros(propensities.shape), where=propensities > 1e-300
    )
    largest = inverse.max(axis=tuple(range(1, inverse.ndim)), keepdims=True)
    return inverse / largest.clip(1)
