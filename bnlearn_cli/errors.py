"""User-facing errors and message formatting. Each message is one line that names the cause.

A message names a setting by its Python keyword, in backticks: `pseudo_count`, or `header_rows=2`.
The command line rewrites those as its option names.
"""

import math
import re
import reprlib
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any, Literal

Names = str | Iterable[str]


class BnlearnError(ValueError):
    """Invalid data or an invalid model."""


class UsageError(BnlearnError):
    """An invalid query or setting."""


def escape_control_characters(text: str) -> str:
    """Escape the control characters in `text`, so that a terminal or viewer cannot interpret
    them."""
    return re.sub(
        "[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], text
    )


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_list(names: Iterable[str], max_count: int = 8) -> str:
    """Join up to `max_count` names for a message, followed by the count of the rest."""
    names = list(names)
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix


def suggest_name(name: str, known_names: Collection[str]) -> str:
    """Return a hint with the closest match for `name` in `known_names`, or else the valid
    choices."""
    folded = {candidate.casefold(): candidate for candidate in known_names}
    matches = get_close_matches(name.casefold(), folded, n=1)
    return (
        f"did you mean {folded[matches[0]]!r}?"
        if matches
        else f"choose from {format_list(known_names)}"
    )


def build_unknown_name_error(kind: str, name: str, known_names: Collection[str]) -> UsageError:
    """Build the error for a `name` that is not in `known_names`, with the closest match as a
    hint."""
    return UsageError(f"unknown {kind} {name!r}; {suggest_name(name, known_names)}")


def build_argument_error(name: str, expected: str, value: object) -> UsageError:
    """Build the error for the parameter `name`, which must be `expected` but is `value`."""
    value_text = " ".join(reprlib.Repr(maxstring=80, maxother=80).repr(value).split())
    return UsageError(f"`{name}` must be {expected}, got {value_text}")


def check_integer(name: str, value: Any, minimum: int, maximum: int = 2**63 - 1) -> int:
    """Return `value` as an int. An integral float, such as 1e6, is accepted."""
    is_number: bool = isinstance(value, Real)
    if not (is_number and minimum <= value <= maximum) or value % 1:
        raise build_argument_error(name, f"an integer from {minimum:,} to {maximum:,}", value)
    return int(value)


def check_number(
    name: str, value: Any, minimum: float, maximum: float, bounds: Literal["[]", "(]", "()"] = "[]"
) -> float:
    """Return `value` as a float. `bounds` marks the closed and open ends, as in an interval."""
    excluded = [
        bound for bound, bracket in zip((minimum, maximum), bounds, strict=True) if bracket in "()"
    ]
    is_number: bool = isinstance(value, Real)
    if not (is_number and minimum <= value <= maximum) or value in excluded:
        lower = "above" if minimum in excluded else "at least"
        upper = "below" if maximum in excluded else "at most"
        expected = f"a number {lower} {minimum:g} and {upper} {maximum:g}"
        raise build_argument_error(name, expected, value)
    return float(value)


def check_level(level: float) -> float:
    return check_number("level", level, 0, 1, "()")


def check_names(known_names: Collection[str], **roles: Iterable[str]) -> None:
    """Raise `UsageError` for a variable that is unknown or that has two roles in one query."""
    role_by_name: dict[str, str] = {}
    for role, names in roles.items():
        for name in names:
            if name not in known_names:
                raise build_unknown_name_error("variable", name, known_names)
            if role_by_name.setdefault(name, role) != role:
                raise UsageError(
                    f"{name!r} is in both {role_by_name[name]} and {role}; give it only once"
                )


def split_names(texts: Names, known_names: Collection[str]) -> list[str]:
    """Split each text at commas, unless it is itself in `known_names`, and drop duplicates."""
    texts = [texts] if isinstance(texts, str) else texts
    parts = ([text] if text in known_names else map(str.strip, text.split(",")) for text in texts)
    return list(dict.fromkeys(name for names in parts for name in names))


def format_number(number: float, digits: int = 3, signed: bool = False) -> str:
    """Format to `digits` significant digits, without rounding the integer part, as in 3,975."""
    sign = "+" * signed
    if not 1e-5 <= abs(number) < 1e15:
        return f"{number:{sign}.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(number))), 0)
    text = f"{number:{sign},.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if decimals else text


def format_interval(interval: tuple[float, float] | None, digits: int = 3) -> str:
    return (
        "" if interval is None else " to ".join(format_number(bound, digits) for bound in interval)
    )
