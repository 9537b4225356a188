"""Generates candidate parents that single-step changes to the current parent sets cannot reach."""

from collections.abc import Iterable
from math import prod

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.graph.dag import Arc, Dag, list_arcs, sort_topologically
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.search.order.parent_sets import ParentSetCache, ScoredDag
from bnlearn_cli.search.ranking import select_top_indices

Family = tuple[int, ...]
"""A child, followed by its sorted parents."""

ScreeningTargets = dict[Family, np.ndarray | None]
"""Maps each family to screen to the variables to test, or to None for all variables."""

_BATCH_SIZE = 1 << 17
_MAX_TRIPLES = 30_000
_MAX_SCREENING_CELLS = 2000  # in a contingency table that is screened against every variable
_BEAM_WIDTH = 50  # variables screened for larger tables
_MAX_NEW_CANDIDATES = 4  # per variable and round
_MIN_SCORE_RATIO = 0.7  # minimum score of a substitute family, relative to the original

_LOOKAHEAD_DEPTH = 3  # additions to a family


def select_candidate_arcs(
    pairwise_gains: np.ndarray, allowed: np.ndarray, max_count: int
) -> list[Arc[int]]:
    """Return arcs in both directions between each variable and its top `max_count` candidates by
    pairwise gain, in order of rank."""
    gains = (
        np.where(allowed[y] | allowed[:, y], row, -np.inf) for y, row in enumerate(pairwise_gains)
    )
    return _sort_arcs_by_rank(
        [(y, select_top_indices(row, max_count).tolist()) for y, row in enumerate(gains)]
    )


class CandidateGenerator:
    """Adds candidate parents and parent sets to a cache. No family is evaluated twice."""

    def __init__(
        self, test: IndependenceTest, cache: ParentSetCache, pairwise_gains: np.ndarray
    ) -> None:
        self._test = test
        self._cache = cache
        self._pairwise_gains = pairwise_gains
        self._screened: set[Family] = set()
        self._scored: set[Family] = set()

    def add_reversals(self, dag: Dag[int], adds_candidates: bool) -> None:
        """Add, for each arc, the two families that result from arc reversal (Shachter 1986).

        Unless `adds_candidates` is set, they include only parents that are already candidates.
        """
        families = []
        for x, y in list_arcs(dag):
            combined_parents = {*dag[x], *dag[y]} - {x}
            families += [(y, *sorted(combined_parents)), (x, *sorted([*combined_parents, y]))]
        self._add_families(families, adds_candidates)

    def expand_candidates(self, best_dag: ScoredDag) -> None:
        """Screen each variable against all others, given its parents and given likely substitutes.

        Some parents improve the score only jointly, so the best extension of a family is screened
        in turn, unless the evidence is clearly against it.
        """
        is_descendant = _build_descendant_matrix(best_dag.dag)
        current_targets = self._select_screening_targets(
            [(y, *sorted(parents)) for y, parents in best_dag.dag.items() if parents]
        )
        extended = self._screen_families(current_targets, is_descendant, is_current=True)
        extended = (
            self._screen_families(
                self._select_screening_targets(self._substitute_parents(best_dag)), is_descendant
            )
            | extended
        )
        for _ in range(_LOOKAHEAD_DEPTH):
            unscreened = {family: extended[family] for family in extended.keys() - self._screened}
            extended = self._screen_families(dict(sorted(unscreened.items())), is_descendant)

    def _add_families(
        self, families: Iterable[Family], adds_candidates: bool = True
    ) -> dict[Family, float]:
        """Cache the families that are not yet scored, and return their scores."""
        new_families = sorted(set(families) - self._scored)
        if not new_families:
            return {}
        self._scored.update(new_families)
        if adds_candidates:
            self._cache.add_candidates((x, y) for y, *parents in new_families for x in parents)
        scores = self._cache.add_sets((y, parents) for y, *parents in new_families)
        return dict(zip(new_families, scores.tolist(), strict=True))

    def _select_screening_targets(self, families: list[Family]) -> ScreeningTargets:
        """Select the unscreened families. A large one is tested only against its child's top
        candidates."""
        targets: ScreeningTargets = {}
        max_cells = _MAX_SCREENING_CELLS / self._test.state_counts.mean()
        for family in families:
            if family not in self._screened:
                is_small = prod(map(self._test.state_counts.item, family)) <= max_cells
                targets[family] = (
                    None
                    if is_small
                    else select_top_indices(self._pairwise_gains[family[0]], _BEAM_WIDTH)
                )
        self._screened.update(targets)
        return targets

    def _substitute_parents(self, best_dag: ScoredDag) -> list[Family]:
        """Replace each parent, which may be a proxy, by each of its own parents and by all of them.

        Return the enlarged families that retain most of the score.
        """
        dag = best_dag.dag
        substitutions = (
            (y, *sorted({*dag[y], *replacements} - {x}))
            for x, y in list_arcs(dag)
            for replacements in (dag[x], *([grandparent] for grandparent in dag[x]))
            if replacements
        )
        return [
            (y, *parents)
            for (y, *parents), score in self._add_families(substitutions).items()
            if score > _MIN_SCORE_RATIO * best_dag.scores[y] and len(parents) > len(dag[y])
        ]

    def _screen_families(
        self, targets: ScreeningTargets, is_descendant: np.ndarray, is_current: bool = False
    ) -> ScreeningTargets:
        """Screen `targets`, and return the promising extended families, which add no descendant.

        Only a family of the current DAG (`is_current`) adds other new candidates for its child, and
        is tested even if its contingency table is sparse.
        """
        families = [family for family in targets if len(family) <= limits.MAX_PARENTS]
        state_counts = self._test.state_counts
        ranked_candidates = []
        extended: ScreeningTargets = {}
        batch_size = max(_BATCH_SIZE // len(state_counts), 1)
        for start in range(0, len(families), batch_size):
            batch = families[start : start + batch_size]
            children = [family[0] for family in batch]
            cell_counts = np.array(
                [prod(map(state_counts.item, family)) for family in batch], float
            )
            is_addable = np.array(
                [self._cache.get_addable_mask(family, targets[family]) for family in batch]
            )
            is_new = is_addable & self._cache.get_non_candidate_mask(children) & is_current
            is_extension = (
                is_addable
                & ~is_descendant[children]
                & (np.outer(cell_counts, state_counts) * 2 <= self._test.effective_sample_size)
            )
            statistics, gains = self._compute_screening_statistics(batch, is_new | is_extension)
            for index, (y, *parents) in enumerate(batch):
                if is_current:
                    new_candidates = select_top_indices(
                        statistics[index] * is_new[index], _MAX_NEW_CANDIDATES, threshold=2
                    )
                    ranked_candidates.append((y, new_candidates.tolist()))
                beam = select_top_indices(
                    statistics[index] * is_extension[index], _BEAM_WIDTH, threshold=0
                )
                if len(beam) and gains[index, beam[0]] > -self._test.score.parent_penalty:
                    extended[y, *sorted([*parents, int(beam[0])])] = beam
        if ranked_candidates:
            self._cache.add_candidates(_sort_arcs_by_rank(ranked_candidates))
        self._add_families(extended)
        return extended

    def _compute_screening_statistics(
        self, families: list[Family], is_tested: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the screening statistics and the gains, both of shape [family, variable].

        The statistic is a z-score under independence. Gains favor variables with few states, so
        they rank only the dependent variables.
        """
        family_indices, x = np.nonzero(is_tested)
        queries = pack_families([(0, *family) for family in families])[family_indices]
        queries[:, 0] = x
        results = self._test(queries)
        z_scores = np.nan_to_num(2 * results.sample_sizes * results.cmi - results.df) / np.sqrt(
            2 * results.df + 1
        )
        statistics = np.zeros(is_tested.shape)
        gains = np.zeros(is_tested.shape)
        statistics[family_indices, x] = np.where(results.is_dependent, 1e6 + results.gain, z_scores)
        gains[family_indices, x] = results.gain
        return statistics, gains


def find_parity_triples(
    test: IndependenceTest, pairwise_gains: np.ndarray
) -> list[tuple[int, int, int]]:
    """Find triples that are pairwise independent but jointly dependent, such as a parity function.

    No pairwise test detects them, so up to `_MAX_TRIPLES` are tested exhaustively, starting from
    the variables with the fewest pairwise dependencies.
    """
    is_nonconstant = test.state_counts > 1
    is_independent = (
        (pairwise_gains <= 0)
        & (pairwise_gains > -np.inf)
        & is_nonconstant
        & is_nonconstant[:, None]
    )
    batches = []
    budget = _MAX_TRIPLES
    for y in select_top_indices(is_independent.sum(axis=1), len(is_independent)):
        independent_variables = np.flatnonzero(is_independent[y])
        if len(independent_variables) ** 2 > 2 * budget:
            break
        z, x = independent_variables[
            np.array(
                np.nonzero(
                    np.triu(is_independent[np.ix_(independent_variables, independent_variables)])
                )
            )
        ]
        batches.append(np.column_stack([x, np.full_like(x, y), z]).astype(np.int32))
        budget -= len(x)
        is_independent[y] = False
        is_independent[:, y] = False
    if not batches:
        return []
    queries = np.concatenate(batches)
    selection_penalty = 2 * np.log(len(is_independent))
    return [(a, b, c) for a, b, c in queries[test(queries).gain > selection_penalty].tolist()]


def _build_descendant_matrix(dag: Dag[int]) -> np.ndarray:
    """Return a matrix whose entry [i, j] is whether j equals i or is a descendant of i."""
    is_descendant = np.eye(len(dag), dtype=bool)
    for y in reversed(sort_topologically(dag)):
        for x in dag[y]:
            is_descendant[x] |= is_descendant[y]
    return is_descendant


def _sort_arcs_by_rank(ranked_candidates: list[tuple[int, list[int]]]) -> list[Arc[int]]:
    ranked = sorted((rank, x, y) for y, row in ranked_candidates for rank, x in enumerate(row))
    return [arc for _, x, y in ranked for arc in ((x, y), (y, x))]
