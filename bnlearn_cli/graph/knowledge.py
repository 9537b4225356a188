"""Background knowledge: the user's constraints on the edges."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from bnlearn_cli.errors import BnlearnError, check_names, format_list
from bnlearn_cli.graph.dag import Arc, Dag, find_cycle, from_arcs, list_arcs


@dataclass(frozen=True)
class Knowledge:
    """Background knowledge: constraints on the edges that do not come from the data.

    Attributes:
        required: Pairs (A, B) for which the edge A → B must be present.
        forbidden: Pairs (A, B) for which the edge A → B must be absent.
        tiers: Groups of names in temporal order. No edge points to an earlier tier.
        forbidden_within: The 1-based numbers of the tiers that have no internal edges.
        first: Exogenous variables, which precede every tier.
        past: Lagged variables of a dynamic network, which are conditioned on and have no parents.
    """

    required: Sequence[tuple[str, str]] = ()
    forbidden: Sequence[tuple[str, str]] = ()
    tiers: Sequence[Sequence[str]] = ()
    forbidden_within: Sequence[int] = ()
    first: Sequence[str] = ()
    past: Sequence[str] = ()

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Knowledge:
        """Read a TOML file whose keys are these attributes, or a Tetrad knowledge file."""
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
            fields = (
                _parse_tetrad_knowledge(text)
                if re.search(r"(?im)^\s*/knowledge\s*$", text)
                else msgspec.toml.decode(text)
            )
            for key in fields.keys() - cls.__dataclass_fields__:
                raise ValueError(
                    f"unknown key {key!r}; use {format_list(cls.__dataclass_fields__)}"
                )
            return msgspec.convert(fields, cls)
        except (ValueError, msgspec.MsgspecError) as error:
            raise BnlearnError(f"{path}: {error}") from None

    def add_constraints(
        self, required: Iterable[Arc[str]], forbidden: Iterable[Arc[str]]
    ) -> Knowledge:
        return Knowledge(
            [(a, b) for a, b in (*self.required, *required)],
            [(a, b) for a, b in (*self.forbidden, *forbidden)],
            [list(tier) for tier in self.tiers],
            list(self.forbidden_within),
            list(self.first),
            list(self.past),
        )

    @property
    def names(self) -> list[str]:
        return [name for group in (*self.required, *self.forbidden, *self.tiers) for name in group]

    def is_forbidden(self, a: str, b: str) -> bool:
        if (a, b) in self._forbidden or self.is_exogenous_relative_to(b, a) or self.is_lagged(b):
            return True
        if a not in self.tier_index or b not in self.tier_index:
            return False
        if self.tier_index[a] == self.tier_index[b]:
            return self.tier_index[a] + 1 in self.forbidden_within
        return self.tier_index[a] > self.tier_index[b]

    def is_exogenous_relative_to(self, a: str, b: str) -> bool:
        """Return whether `a` is exogenous and `b` is not."""
        return a in self.first and b not in self.first

    def is_lagged(self, name: str) -> bool:
        return name in self._lagged_variables

    def is_exogenous_pair(self, a: str, b: str) -> bool:
        return a in self.first and b in self.first

    def list_oriented_arcs(self, dag: Dag[str]) -> list[Arc[str]]:
        """Return the arcs of `dag` whose orientation this knowledge determines."""
        required = set(self.required)
        return [(a, b) for a, b in list_arcs(dag) if (a, b) in required or self.is_forbidden(b, a)]

    def check_consistency(self, names: Collection[str]) -> None:
        """Raise an error for variables that are not in `names` and for contradictory
        constraints."""
        check_names(names, knowledge=[*self.names, *self.first])
        for tier_index, tier in enumerate(self.tiers):
            if duplicates := [name for name in tier if self.tier_index[name] != tier_index]:
                raise BnlearnError(f"{duplicates[0]!r} is in two tiers")
        for tier_number in set(self.forbidden_within).difference(range(1, len(self.tiers) + 1)):
            raise BnlearnError(
                f"forbidden_within must contain tier numbers from 1 to {len(self.tiers)}, "
                f"got {tier_number}"
            )
        for a, b in self.required:
            if self.is_forbidden(a, b):
                violates_tiers = (a, b) not in self._forbidden and self.tier_index.get(
                    a
                ) != self.tier_index.get(b)
                conflict = "runs back to an earlier tier" if violates_tiers else "forbidden"
                conflict = "runs into the past" if self.is_lagged(b) else conflict
                raise BnlearnError(f"the edge {a} → {b} is required and also {conflict}")
        if cycle := find_cycle(from_arcs(self.required)):
            raise BnlearnError(f"the required edges form a cycle: {' → '.join(cycle)}")

    @cached_property
    def tier_index(self) -> dict[str, int]:
        return {name: index for index, tier in enumerate(self.tiers) for name in tier}

    @cached_property
    def _lagged_variables(self) -> set[str]:
        return set(self.past)

    @cached_property
    def _forbidden(self) -> set[Arc[str]]:
        return set(self.forbidden)


def _expand_group_edges(lines: Sequence[list[str]]) -> list[list[str]]:
    """Expand pairs of lines into edges. The first line lists the sources, the second the
    targets."""
    if len(lines) % 2:
        raise ValueError(f"each group needs two lines of names, got {len(lines)} in total")
    pairs = zip(lines[::2], lines[1::2], strict=True)
    return [[a, b] for sources, targets in pairs for a in sources for b in targets if a != b]


def _parse_tetrad_knowledge(text: str) -> dict[str, list[Any]]:
    """Parse Tetrad's knowledge format into the fields of `Knowledge`.

    A tier number may end in `*` (no edges within the tier) and `-` (edges to the next tier only).
    """
    sections: dict[str, list[list[str]]] = {
        "addtemporal": [],
        "forbiddirect": [],
        "requiredirect": [],
        "forbiddengroup": [],
        "requiredgroup": [],
    }
    section = None
    for line_number, line in enumerate(text.splitlines(), 1):
        tokens = line.replace(",", " ").split()
        if not tokens or tokens[0].startswith("/"):
            continue
        if line.strip().lower() in sections:
            section = line.strip().lower()
        elif section and (
            re.fullmatch(r"\d+[*-]*", tokens[0])
            if section == "addtemporal"
            else len(tokens) == 2 or section.endswith("group")
        ):
            sections[section].append(tokens)
        else:
            raise ValueError(f"line {line_number} is neither a tier nor a pair of names")
    tiers = sorted(sections["addtemporal"], key=lambda tokens: int(tokens[0].rstrip("*-")))
    forbidden_tier_pairs = (
        (tier, later_tier)
        for index, tier in enumerate(tiers)
        if "-" in tier[0]
        for later_tier in tiers[index + 2 :]
    )
    return {
        "required": sections["requiredirect"] + _expand_group_edges(sections["requiredgroup"]),
        "forbidden": sections["forbiddirect"]
        + _expand_group_edges(sections["forbiddengroup"])
        + [
            [a, b]
            for source_tier, target_tier in forbidden_tier_pairs
            for a in source_tier[1:]
            for b in target_tier[1:]
        ],
        "tiers": [tier[1:] for tier in tiers],
        "forbidden_within": [
            tier_number for tier_number, tier in enumerate(tiers, 1) if "*" in tier[0]
        ],
    }
