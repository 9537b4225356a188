"""The schema: user-defined rules for reading individual columns."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal
lazy import tomllib

lazy import msgspec

from bnlearn_cli import limits
from bnlearn_cli.errors import BnlearnError

ColumnType = Literal["category", "ordered", "number", "skip"]


@dataclass(frozen=True)
class ColumnRule:
    type: ColumnType | None = None
    cuts: Sequence[float] | None = None  # the lower edge of each bin after the first
    states: Sequence[str] | None = None  # all states, in order
    missing: Sequence[str] | None = None  # additional missing-value tokens
    caused: bool | None = None  # False if exogenous; None infers that from the column's name

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


def read_schema(source: str | os.PathLike[str] | Mapping[str, Any] | None) -> dict[str, ColumnRule]:
    if source is None or isinstance(source, Mapping):
        return {name: _parse_rule(name, table) for name, table in (source or {}).items()}

    try:
        content = tomllib.loads(Path(source).read_text(encoding="utf-8-sig"))
        if content.keys() - {"columns"} or not isinstance(content.get("columns", {}), dict):
            raise BnlearnError("a schema holds only tables like [columns.Age]")
        return read_schema(content.get("columns"))
    except (ValueError, OSError) as error:
        raise BnlearnError(f"{source}: {getattr(error, 'strerror', None) or error}") from None


def _parse_rule(name: str, table: Any) -> ColumnRule:
    try:
        table = table.to_dict() if isinstance(table, ColumnRule) else dict(table)
        for key in table.keys() - {field.name for field in fields(ColumnRule)}:
            raise ValueError(f"unknown key {key!r}; use type, cuts, states, missing and caused")
        for key in ("states", "missing"):  # Numbers need no quotes.
            if isinstance(table.get(key), list | tuple):
                table[key] = list(map(str, table[key]))
        if "cuts" in table:
            table.setdefault("type", "number")
        rule = msgspec.convert(table, ColumnRule)
        _check_rule(rule)
    except (ValueError, TypeError, msgspec.MsgspecError) as error:
        raise BnlearnError(f"in the schema of column {name!r}: {error}") from None
    return rule


def _check_rule(rule: ColumnRule) -> None:
    if rule.cuts is not None:
        if rule.type not in ("number", "skip"):
            raise ValueError('cuts need type = "number"; remove them, or change the type')
        bounds = pairwise([-math.inf, *rule.cuts, math.inf])
        if not 0 < len(rule.cuts) < limits.MAX_STATES or not all(
            lower < upper for lower, upper in bounds
        ):
            raise ValueError(
                f"the cuts must be 1 to {limits.MAX_STATES - 1} finite numbers that rise strictly, "
                f"got {list(rule.cuts)}"
            )
    if rule.states is not None:
        if rule.type == "number":
            raise ValueError("a number has cuts, not states; remove them, or change the type")
        if not 0 < len(set(rule.states)) == len(rule.states) <= limits.MAX_STATES:
            raise ValueError(
                f"the states must be 1 to {limits.MAX_STATES:,} different labels, "
                f"got {len(rule.states):,} with {len(set(rule.states)):,} distinct"
            )
