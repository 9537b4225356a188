"""Parses `--given` and `--do`. Names and states may contain commas and operators."""

import re
from collections.abc import Collection, Iterable, Mapping

from bnlearn_cli.errors import UsageError

StatesByVariable = Mapping[str, Collection[str]]
_OPERATOR = re.compile(r"\s*(?:=|(?=[<>]))")


def parse_evidence(texts: Iterable[str], states: StatesByVariable) -> dict[str, list[str]]:
    """Parse `A=a,A=b,B>=5` into a list of states and bounds per variable."""
    values: dict[str, list[str]] = {}
    for text in texts:
        while text:
            prefix_names = (
                name
                for name in states
                if text.startswith(name) and _OPERATOR.match(text, len(name))
            )
            matched_name = max(prefix_names, key=len, default="")
            operator = _OPERATOR.search(text, len(matched_name))
            if not operator or text[: operator.start()].endswith("!"):
                raise UsageError(f"{text!r} needs a state, as in A=yes; list several as A=a,A=b")
            name = matched_name or text[: operator.start()].strip()
            remainder = text[operator.end() :]
            matched_states = [
                state
                for state in states.get(name, ())
                if remainder == state or remainder.startswith(f"{state},")
            ]
            first_field, _, later_fields = remainder.partition(",")
            value = (
                max(matched_states, key=len)
                if matched_states
                else first_field
                if _OPERATOR.search(later_fields)
                else remainder
            )
            # Accept `=>3` for `>=3`.
            is_transposed = (
                not matched_states and operator[0].endswith("=") and re.match("[<>][^=]", value)
            )
            values.setdefault(name, []).append(
                f"{value[0]}={value[1:]}" if is_transposed else value
            )
            text = remainder[len(value) + 1 :]
            if text.partition(",")[0] in states.get(name, ()):  # A=a,b
                text = f"{name}={text}"
    return values


def parse_interventions(texts: Iterable[str], states: StatesByVariable) -> dict[str, str]:
    """Parse `A=a,B=b` into one state per variable."""
    values = parse_evidence(texts, states)
    for name, (first_state, *other_states) in values.items():
        if set(other_states) - {first_state}:
            raise UsageError(
                f"{name!r} is set to two states, {first_state!r} and {other_states[-1]!r}"
            )
    return {name: value[0] for name, value in values.items()}
