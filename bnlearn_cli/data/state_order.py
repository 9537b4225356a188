"""Infers the order of a variable's states from their labels."""

import math
import re
from collections.abc import Collection, Iterable

from bnlearn_cli.data import numbers

# Each scale runs from low to high. Synonyms for one level are joined by |.
_VERBAL_SCALES = (
    "none|no|absent, very low|vlow|minimal, low|lo, below average, medium|med|mid|middle|moderate"
    "|normal|average|intermediate, above average, high|hi, very high|vhigh, extreme|extremely high",
    "none|no|absent|normal, trace|minimal, mild|slight|light|minor, moderate, moderately severe,"
    " severe|heavy|major|marked, very severe|profound|extreme|critical",
    "strongly disagree, disagree, somewhat disagree|slightly disagree, neutral|undecided|neither"
    "|neither agree nor disagree, somewhat agree|slightly agree, agree, strongly agree",
    "very dissatisfied|very unsatisfied, dissatisfied|unsatisfied, somewhat dissatisfied, neutral"
    "|neither satisfied nor dissatisfied, somewhat satisfied, satisfied, very satisfied",
    "very unlikely, unlikely, somewhat unlikely, neutral, somewhat likely, likely, very likely",
    "never, almost never, rarely|seldom, occasionally, sometimes, often|frequently, usually"
    "|very often, almost always, always",
    "never, yearly, monthly, weekly, daily",
    "not at all, a little|slightly, somewhat, moderately, quite a bit|quite, very|a lot|very much,"
    " extremely",
    "terrible|very poor|very bad, poor|bad, fair|average|ok|okay|neutral, good, very good|great,"
    " excellent",
    "much worse, worse, same|no change|unchanged, better, much better",
    "very negative, negative, neutral, positive, very positive",
    "tiny|xs, small|s, medium|med|m, large|big|l, very large|huge|xl, xxl",
    "short, medium, long|tall",
    "cold, cool, mild, warm, hot",
    "child, young, adult|middle aged|middle, old|senior|elderly",
    "underweight, normal, overweight, obese",
    "primary, secondary|high school, some college, bachelor|bachelors, master|masters, "
    "phd|doctorate",
    "i, ii, iii, iv, v",
)
_SCALE_RANKS = [
    {word: rank for rank, level in enumerate(scale.split(", ")) for word in level.split("|")}
    for scale in _VERBAL_SCALES
]
NONRESPONSE_LABELS = {
    "don't know",
    "dont know",
    "do not know",
    "not sure",
    "unknown",
    "refused",
    "other",
    "not applicable",
    "prefer not to say",
    "unsure",
}
_NUMBER = r"[$€£]?(-?\d[\d,]*(?:\.\d+)?)"
_UPPER_BOUND = re.compile(rf"(?:(<=|≤)|<|under|less than) ?{_NUMBER}\D*")
_LOWER_BOUND = re.compile(
    rf"(?:>=|≥|(>|over|more than)) ?{_NUMBER}\D*|{_NUMBER} ?(?:\+|or more|or older|and over)\D*"
)
_RANGE = re.compile(rf"{_NUMBER} ?(?:[-–]|to) ?(<)?{_NUMBER}(?: \D*)?")


def sort_states(states: Iterable[str]) -> tuple[str, ...]:
    """Sort by verbal scale, or else numbers and ranges by value and then text alphabetically."""
    if has_version_labels(states := set(states)):
        return tuple(sorted(states, key=lambda state: list(map(int, state.split(".")))))
    rank_by_label = _find_verbal_scale(
        {_normalize_state(state) for state in states} - NONRESPONSE_LABELS
    )

    def get_sort_key(state: str) -> tuple[float, float, int, str, str]:
        low, high = parse_range(state) or (
            rank_by_label.get(_normalize_state(state), math.inf),
            math.inf,
        )
        return low, high, len(state) * (low == high < math.inf), state.casefold(), state

    return tuple(sorted(states, key=get_sort_key))


def has_order(states: Collection[str]) -> bool:
    """Test whether all states are levels of one verbal scale, or all are numbers and ranges."""
    return bool(_find_verbal_scale(set(map(_normalize_state, states)))) or all(
        map(parse_range, states)
    )


def parse_range(state: str) -> tuple[float, float] | None:
    """Return the minimum and maximum of a label such as `3`, `5+`, `<5` or `18-24`, or None."""
    if not any(map(str.isdigit, state)):
        return None
    if not math.isnan(value := numbers.parse_state_value(state)):
        return value, value
    text = state.strip().casefold()
    if match := _UPPER_BOUND.fullmatch(text):
        return -math.inf, _parse_bound(match[2], 0 if match[1] else -1)
    if match := _LOWER_BOUND.fullmatch(text):
        return _parse_bound(match[2] or match[3], 1 if match[1] else 0), math.inf
    if match := _RANGE.fullmatch(text):
        low, high = _parse_bound(match[1], 0), _parse_bound(match[3], -1 if match[2] else 0)
        return (low, high) if low < high else None
    return None


def has_version_labels(texts: Collection[str]) -> bool:
    """Test for version numbers: 3.10 occurs with 3.9 or 3.1, and no other label is zero-padded."""
    tenths = (text for text in texts if text.endswith(".10") and text[0] != "0")
    return any(text[:-1] in texts or f"{text[:-2]}9" in texts for text in tenths) and all(
        re.fullmatch(r"\d+(\.(0|[12]0|\d*[1-9]))*", text, re.ASCII) for text in texts
    )


def _parse_bound(text: str, direction: int) -> float:
    """Parse a bound. For a strict one, `direction` (1 or -1) selects the adjacent float."""
    value = numbers.parse_state_value(text)
    return math.nextafter(value, direction * math.inf) if direction else value


def _find_verbal_scale(words: set[str]) -> dict[str, int]:
    """Return the ranks of the first scale that has all `words` at distinct levels, or {}."""
    matching_scales = (ranks for ranks in _SCALE_RANKS if len(words) > 1 and words <= ranks.keys())
    return next(
        (ranks for ranks in matching_scales if len({ranks[word] for word in words}) == len(words)),
        {},
    )


def _normalize_state(state: str) -> str:
    return re.sub(r"[-_ ]+", " ", state.casefold().replace("’", "'")).strip()
