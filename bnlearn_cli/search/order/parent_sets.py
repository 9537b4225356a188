"""The parent set cache: each variable's scored parent sets, in descending order of score.

Given an order, a variable takes its first set whose members all precede it, so moving a variable
requires no counting. The cache grows on demand: a *requested* set is scored with each candidate
added and each member removed, for all variables in one batch.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from bnlearn_cli.graph.dag import Arc
from bnlearn_cli.limits import MAX_PARENTS
from bnlearn_cli.scores.independence import IndependenceQuery, IndependenceTest
from bnlearn_cli.scores.score import FamilyScore, pack_families
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.order.kernels import (
    MAX_CANDIDATES,
    CandidateLinks,
    OrderChain,
    ParentSetArrays,
    draw_parents,
    insert_parent_sets,
    propose_families,
    sweep_order,
)
from bnlearn_cli.search.pruning import get_max_cpt_cells, is_within_cpt_limit

_ENTRY_COUNT_BOUNDS = 1024, 4096  # minimum and maximum per variable
_MAX_TOTAL_ENTRIES = 1 << 22
_BATCH_SIZE = 1 << 16
_INFEASIBLE_SCORE = -1e12  # the score of an order that puts a variable before a required parent
_NO_MOVES = np.empty((0, 1, 2))


class ScoredDag(NamedTuple):
    dag: dict[int, list[int]]
    scores: list[float]  # of each variable's family


class ParentSetCache:
    """Each variable has one *slot* per candidate parent, and a parent set is a bit mask over slots.

    With a `screening_test`, a parent is added to a set only if it passes that faster test. The
    cache stops growing when the operation `budget` is exhausted.
    """

    def __init__(
        self,
        score: FamilyScore,
        screening_test: IndependenceTest | None,
        constraints: ArcConstraints,
        budget: float,
    ) -> None:
        variable_count = len(score.state_counts)
        entry_capacity = int(np.clip(_MAX_TOTAL_ENTRIES // variable_count, *_ENTRY_COUNT_BOUNDS))
        self.score = score
        self._screening_test = screening_test
        self.set_budget(budget)
        self._constraints = constraints
        # [child, candidate]
        self._slot_index = np.full((variable_count, variable_count), -1, np.int8)
        self._families = np.empty((_BATCH_SIZE, 1 + MAX_PARENTS), np.int32)
        self._steps = np.empty((_BATCH_SIZE, 2), np.int64)
        self._arrays = ParentSetArrays(
            sets=np.zeros((variable_count, entry_capacity), np.uint64),
            scores=np.zeros((variable_count, entry_capacity)),
            tried_slot_count=np.zeros((variable_count, entry_capacity), np.uint8),
            is_requested=np.zeros((variable_count, entry_capacity), bool),
            entry_count=np.ones(variable_count, np.int64),
            candidates=np.zeros((variable_count, MAX_CANDIDATES), np.int64),
            slot_count=np.zeros(variable_count, np.int64),
            required_count=np.array([len(constraints.required[y]) for y in range(variable_count)]),
        )
        self.add_candidates((x, y) for y in range(variable_count) for x in constraints.required[y])
        self._initialize_required_sets()

    def add_candidates(self, arcs: Iterable[Arc[int]]) -> None:
        """Add x as a candidate parent of y for each (x, y), if allowed and y has a free slot."""
        arrays = self._arrays
        for parent, child in arcs:
            slot = arrays.slot_count.item(child)
            is_new = self._slot_index.item(child, parent) < 0
            if is_new and slot < MAX_CANDIDATES and self._constraints.allowed.item(parent, child):
                self._slot_index[child, parent] = slot
                arrays.candidates[child, slot] = parent
                arrays.slot_count[child] += 1
        self._links = self._build_links()

    def get_addable_mask(self, family: IndependenceQuery, subset: np.ndarray | None) -> np.ndarray:
        """Return a mask of the variables that can be added to `family`, within `subset` if
        given."""
        y = family[0]
        has_slot = (self._slot_index[y] >= 0) | (self._arrays.slot_count[y] < MAX_CANDIDATES)
        is_addable = self._constraints.allowed[:, y] & has_slot
        is_addable[list(family)] = False
        if subset is not None:
            is_addable &= np.bincount(subset, minlength=len(is_addable)) > 0
        return is_addable

    def limit_requested_size(self, max_size: int) -> None:
        """Cancel the requests for sets with more than `max_size` members."""
        max_entry_count = self._arrays.entry_count.max()
        self._arrays.is_requested[:, :max_entry_count] &= (
            np.bitwise_count(self._arrays.sets[:, :max_entry_count]) <= max_size
        )

    def get_non_candidate_mask(self, children: list[int]) -> np.ndarray:
        """Return a mask of shape [child, variable] of the variables that are not yet candidates."""
        return self._slot_index[children] < 0

    def add_sets(self, families: Iterable[tuple[int, Collection[int]]]) -> np.ndarray:
        """Cache these parent sets, even if greedy steps cannot reach them, and return their
        scores."""
        valid_families = []
        sets = []
        is_valid = []
        for y, proposed_parents in families:
            get_slot = self._slot_index[y].item
            parents = sorted(
                {x for x in (*self._constraints.required[y], *proposed_parents) if get_slot(x) >= 0}
            )
            is_valid.append(bool(parents) and is_within_cpt_limit(self.score, y, parents))
            if is_valid[-1]:
                valid_families.append((y, *parents))
                sets.append(sum(1 << get_slot(x) for x in parents))
        packed = pack_families(valid_families)
        valid_scores = self.score(packed)
        children = packed[:, 0].astype(np.int64)
        is_improvement = valid_scores > self._baseline_scores[children]
        insert_parent_sets(
            self._arrays,
            children[is_improvement],
            np.array(sets, np.uint64)[is_improvement],
            valid_scores[is_improvement],
        )
        scores = np.full(len(is_valid), -np.inf)
        scores[is_valid] = valid_scores
        return scores

    def expand_requested(self) -> bool:
        """Score the neighbors of the requested sets, and return whether there were any."""
        if self.score.operation_count > self._operation_limit:
            return False
        arrays = self._arrays
        max_cells = get_max_cpt_cells(self.score)
        family_count, width = propose_families(
            arrays, self.score.state_counts, max_cells, self._families, self._steps
        )
        if not family_count:
            return False
        families = self._families[:family_count, :width]
        children = families[:, 0].astype(np.int64)
        entries, slots = self._steps[:family_count].T
        sets = arrays.sets[children, entries] ^ _to_bit_masks(slots)
        is_addition = sets & _to_bit_masks(slots) != 0
        is_scored = np.ones(family_count, bool)
        if self._screening_test:
            queries = families[is_addition][:, [1, 0, *range(2, width)]]
            is_scored[is_addition] = self._screening_test(queries).passes_screening
        scores = np.full(family_count, -np.inf)
        scores[is_scored] = self.score(families[is_scored])
        # Also retain an addition that nearly offsets its penalty: a posterior sample may use it.
        is_retained = scores > np.where(
            is_addition,
            arrays.scores[children, entries] - self.score.parent_penalty,
            _INFEASIBLE_SCORE,
        )
        insert_parent_sets(arrays, children[is_retained], sets[is_retained], scores[is_retained])
        return True

    def create_chain(self, order: Iterable[int]) -> OrderChain:
        variable_count = len(self._slot_index)
        return OrderChain(
            position=np.argsort(list(order)).astype(float),
            predecessor_mask=np.empty(variable_count, np.uint64),
            best_entry=np.empty(variable_count, np.int64),
            links=np.empty(variable_count, np.int64),
            step_entries=np.empty((variable_count, 3), np.int64),
            step_scores=np.empty(variable_count),
        )

    def move_chain(self, chain: OrderChain, temperature: float, uniforms: np.ndarray) -> None:
        """Resample each variable's position at `temperature`, once per row of `uniforms`."""
        chain.position[np.argsort(chain.position, kind="stable")] = np.arange(len(chain.position))
        sweep_order(self._arrays, self._links, chain, temperature, temperature, uniforms)

    def expand_fully(self, chains: list[OrderChain]) -> None:
        """Expand until no single addition or removal improves any set that these chains use."""
        while True:
            for chain in chains:
                sweep_order(self._arrays, self._links, chain, 1.0, 0.0, _NO_MOVES)
            if not self.expand_requested():
                return

    def sample_dag(
        self, chain: OrderChain, discount: float, uniforms: np.ndarray
    ) -> dict[int, list[int]]:
        """Sample a DAG consistent with the order of `chain`. Call `move_chain` first."""
        draw_parents(self._arrays, chain, discount, uniforms)
        return self.extract_dag(chain).dag

    def extract_dag(self, chain: OrderChain) -> ScoredDag:
        """Return the chain's DAG and its family scores. Call `expand_fully` first."""
        nodes = np.arange(len(self._slot_index))
        sets = self._arrays.sets[nodes, chain.best_entry]
        children, slots = np.nonzero(sets[:, None] & _to_bit_masks(np.arange(MAX_CANDIDATES)))
        parents = self._arrays.candidates[children, slots]
        dag: dict[int, list[int]] = {node: [] for node in range(len(nodes))}
        for child, parent in zip(children.tolist(), parents.tolist(), strict=True):
            dag[child].append(parent)
        return ScoredDag(dag, self._arrays.scores[nodes, chain.best_entry].tolist())

    def set_budget(self, operation_count: float) -> None:
        """Allow the cache to grow for `operation_count` more operations."""
        self._operation_limit = self.score.operation_count + operation_count

    def _initialize_required_sets(self) -> None:
        """Cache each variable's required parents as its minimal set, followed by the empty set."""
        arrays = self._arrays
        constrained = np.flatnonzero(arrays.required_count)
        scores = self.score(
            pack_families([(y, *self._constraints.required[y]) for y in constrained.tolist()])
        )
        arrays.sets[constrained, 0] = (1 << arrays.required_count[constrained]) - 1
        arrays.scores[constrained, 0] = np.nan_to_num(scores, neginf=0)
        arrays.scores[constrained, 1] = _INFEASIBLE_SCORE
        arrays.tried_slot_count[constrained, 1] = MAX_CANDIDATES
        arrays.entry_count[constrained] = 2
        self._baseline_scores = arrays.scores[:, 0].copy()

    def _build_links(self) -> CandidateLinks:
        variable_count = len(self._slot_index)
        children, slots = np.nonzero(np.arange(MAX_CANDIDATES) < self._arrays.slot_count[:, None])
        parents = self._arrays.candidates[children, slots]
        is_one_way = self._slot_index[parents, children] < 0
        pairs = np.concatenate(
            [children * variable_count + parents, (parents * variable_count + children)[is_one_way]]
        )
        nodes, neighbors = np.divmod(np.sort(pairs), variable_count)
        offsets = np.searchsorted(nodes, np.arange(variable_count + 1))
        return CandidateLinks(
            offsets,
            neighbors,
            _to_bit_masks(self._slot_index[nodes, neighbors]),
            _to_bit_masks(self._slot_index[neighbors, nodes]),
        )


def _to_bit_masks(slots: np.ndarray) -> np.ndarray:
    """Return each slot's bit, or 0 for slot -1."""
    return (slots >= 0).astype(np.uint64) << np.maximum(slots, 0).astype(np.uint64)
