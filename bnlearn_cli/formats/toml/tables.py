"""Expands TOML rows, rules with a default, and noisy-OR or noisy-MAX parameters into tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, build_unknown_name_error
from bnlearn_cli.formats.assemble import ROW_SUM_TOLERANCE
from bnlearn_cli.formats.toml import schema
from bnlearn_cli.network.dirichlet import DirichletTable
from bnlearn_cli.network.noisy_max import build_noisy_max_table
from bnlearn_cli.network.tables import FixedTable, ProbabilityTable


@dataclass(frozen=True)
class TableSpecification:
    """The parents of one CPT or utility table. `location` prefixes error messages."""

    location: str
    parents: Mapping[str, Variable]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(parent.states) for parent in self.parents.values())

    def match_rules(self, rules: Sequence[schema.TomlRule], has_default: bool) -> np.ndarray:
        """Return the first matching rule's index per parent configuration; `len(rules)` is the
        default."""
        rule_indices = np.full(self.shape, len(rules))
        for rule_index, rule in enumerate(rules):
            location = f"{self.location}, row {rule_index + 1}"
            cells = np.ix_(*self._resolve_allowed_states(location, rule))
            is_unmatched = rule_indices[cells] == len(rules)
            if not np.any(is_unmatched):
                raise BnlearnError(
                    f"{location}: earlier rows cover all its parent configurations, "
                    "so it is unreachable"
                )
            rule_indices[cells] = np.where(is_unmatched, rule_index, rule_indices[cells])
        if not has_default and len(unmatched := np.argwhere(rule_indices == len(rules))):
            states = zip(self.parents.values(), unmatched[0], strict=True)
            configuration = ", ".join(
                f"{parent.name} = {parent.states[state_index]}" for parent, state_index in states
            )
            raise BnlearnError(
                f"{self.location}: no row for {configuration or 'it'}; add one, or a default"
            )
        return rule_indices.ravel()

    def get_parent(self, location: str, name: str) -> Variable:
        if name not in self.parents:
            raise BnlearnError(
                f"{location}: {build_unknown_name_error('parent', name, self.parents)}"
            )
        return self.parents[name]

    def _resolve_allowed_states(
        self, location: str, rule: schema.TomlRule
    ) -> Iterable[Sequence[int]]:
        allowed: dict[str, Sequence[int]] = {
            name: range(len(parent.states)) for name, parent in self.parents.items()
        }
        for name, condition in rule.when.items():
            parent = self.get_parent(location, name)
            states = condition if isinstance(condition, list) else [condition]
            if not states:
                raise BnlearnError(f"{location}: 'when' allows no state of {name}")
            allowed[name] = [
                _get_state_index(location, parent, schema.format_state(state)) for state in states
            ]
        return allowed.values()


def build_utility_values(
    table: TableSpecification, rows: Sequence[schema.TomlUtilityRow], default: float | None
) -> np.ndarray:
    values = np.array([*(row.value for row in rows), default or 0.0])
    return values[table.match_rules(rows, default is not None)]


def build_probability_table(
    table: TableSpecification,
    variable: Variable,
    entry: schema.TomlVariable,
    rows: Sequence[schema.TomlTableRow],
) -> ProbabilityTable:
    location = table.location
    is_noisy = entry.noisy_or is not None or entry.noisy_max is not None
    rule_definition = rows or entry.default
    definitions = [entry.probabilities, rule_definition, entry.noisy_or, entry.noisy_max]
    if sum(definition is not None for definition in definitions) > 1:
        raise BnlearnError(
            f"{location}: specify only one of probabilities, rows, noisy_or and noisy_max"
        )
    if entry.leak is not None and not is_noisy:
        raise BnlearnError(f"{location}: a leak needs noisy_or or noisy_max")
    if entry.probabilities is not None and table.parents:
        raise BnlearnError(f"{location}: it has parents, so give its probabilities in rows")
    default = entry.probabilities or entry.default
    rule_indices = np.zeros(prod(table.shape), int)
    if is_noisy:
        cpt = _build_noisy_cpt(table, variable, entry)
    elif rows or default:
        rule_indices = table.match_rules(rows, bool(default))
        distributions = [
            _parse_distribution(f"{location}, row {row_number}", variable, row.probabilities)
            for row_number, row in enumerate(rows, 1)
        ]
        distributions += [_parse_distribution(location, variable, default)] if default else []
        cpt = np.array(distributions)[rule_indices]
    elif entry.worth == 0:
        cpt = np.full((len(rule_indices), len(variable.states)), 1 / len(variable.states))
    else:
        raise BnlearnError(
            f"{location}: it has no table; specify one, or worth = 0 to estimate it from data"
        )
    prior_sample_sizes = _resolve_sample_sizes(
        location, "worth", [row.worth for row in rows], entry.worth, rule_indices
    )
    case_counts = _resolve_sample_sizes(
        location, "cases", [row.cases for row in rows], entry.cases, rule_indices
    )
    zero_counts = np.zeros(cpt.shape)
    empty_table = DirichletTable(
        cpt, zero_counts, zero_counts[:1], table.shape, is_identified=entry.identified
    )
    if prior_sample_sizes is not None and case_counts is not None:
        raise BnlearnError(
            f"{location}: specify worth (expert prior) or cases (observed counts), but not both"
        )
    if case_counts is not None:
        return replace(empty_table, counts=case_counts * cpt, is_tuned=entry.tuned)
    if prior_sample_sizes is not None:
        return replace(
            empty_table,
            pseudo_counts=prior_sample_sizes * cpt,
            is_expert_prior=bool(prior_sample_sizes.any()),
        )
    return FixedTable(cpt, is_expert_prior=True)


def _resolve_sample_sizes(
    location: str,
    key: str,
    row_sizes: Sequence[float | None],
    default_size: float | None,
    rule_indices: np.ndarray,
) -> np.ndarray | None:
    """Return each CPT row's sample size, or else `default_size`, with shape [row, 1].

    Return None if no sample size is specified at all.
    """
    sizes = np.array(
        [default_size if size is None else size for size in (*row_sizes, default_size)], float
    )[rule_indices]
    if np.isnan(sizes).all():
        return None
    if np.isnan(sizes).any():
        raise BnlearnError(f"{location}: only some rows have {key}; specify a table-level default")
    return sizes[:, None]


def _build_noisy_cpt(
    table: TableSpecification, variable: Variable, entry: schema.TomlVariable
) -> np.ndarray:
    location = table.location
    state_count = len(variable.states)
    if entry.noisy_or is not None and state_count != 2:
        raise BnlearnError(
            f"{location}: noisy_or needs two states, got {state_count}; use noisy_max"
        )
    if not variable.order_sign:
        raise BnlearnError(
            f"{location}: its state labels do not say which is absent; list them from absent "
            "to most severe, and set ordered = true"
        )
    ascending_order = np.arange(state_count)[:: variable.order_sign]

    def parse_cause_distribution(
        location: str, probabilities: float | schema.Probabilities
    ) -> np.ndarray:
        if not isinstance(probabilities, int | float):
            return _parse_distribution(location, variable, probabilities)[ascending_order]
        if state_count != 2:
            raise BnlearnError(f"{location}: specify a probability for each state")
        return np.array([1 - probabilities, probabilities])

    absent = np.eye(state_count)[0]
    causes = {
        name: np.tile(absent, (len(parent.states), 1)) for name, parent in table.parents.items()
    }
    for name, by_state in (entry.noisy_or or entry.noisy_max or {}).items():
        parent = table.get_parent(location, name)
        if not isinstance(by_state, dict):
            example = f"{name}.{parent.states[parent.event_index]} = {by_state}"
            raise BnlearnError(f"{location}: specify the active state of {name}, as in {example}")
        for state, probabilities in by_state.items():
            row_location = f"{location}, row {name}.{state}"
            causes[name][_get_state_index(row_location, parent, state)] = parse_cause_distribution(
                row_location, probabilities
            )
    leak = (
        absent if entry.leak is None else parse_cause_distribution(f"{location}, leak", entry.leak)
    )
    return build_noisy_max_table(list(causes.values()), leak)[:, ascending_order]


def _parse_distribution(
    location: str, variable: Variable, specified: schema.Probabilities
) -> np.ndarray:
    """Parse probabilities given as a list or by state. A single omitted state gets the
    remainder."""
    state_count = len(variable.states)
    if isinstance(specified, list):
        probabilities = np.array(specified, float)
    else:
        probabilities = np.full(state_count, np.nan)
        for state, probability in specified.items():
            probabilities[_get_state_index(location, variable, state)] = probability
        remainder = max(1 - np.nansum(probabilities), 0) if len(specified) == state_count - 1 else 0
        probabilities = np.nan_to_num(probabilities, nan=remainder)
    if len(probabilities) != state_count:
        raise BnlearnError(
            f"{location}: it has {len(probabilities)} probabilities for {state_count} states"
        )
    total = probabilities.sum()
    if abs(total - 1) > ROW_SUM_TOLERANCE:
        raise BnlearnError(f"{location}: its probabilities sum to {total:g}, and not to 1")
    return probabilities if abs(total - 1) < 1e-12 else probabilities / total


def _get_state_index(location: str, variable: Variable, state: str) -> int:
    if state not in variable.states:
        error = build_unknown_name_error(f"state of {variable.name}", state, variable.states)
        raise BnlearnError(f"{location}: {error}")
    return variable.states.index(state)
