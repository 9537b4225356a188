"""Identifies missing-value tokens. Every command uses `find_missing_tokens`."""

import re
from collections.abc import Collection

from bnlearn_cli.data import numbers
from bnlearn_cli.data.labels import normalize_label
from bnlearn_cli.data.options import PreprocessingOptions

_NA_TOKENS = ("NA", "N/A", "NaN", "NULL", "#N/A", "<NA>")
_SPREADSHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
_PUNCTUATION = re.compile(r"[-*.?_/\\,;:!#–—…·•'\"]+")
_DEFAULT_TOKENS = frozenset(
    ("?", *_NA_TOKENS, *map(str.lower, _NA_TOKENS), "Null", *_SPREADSHEET_ERRORS)
)


def find_missing_tokens(
    labels: Collection[str],
    preprocessing: PreprocessingOptions,
    decimal: str | None = ".",
    states: Collection[str] = (),
) -> set[str]:
    """Return the `labels` that denote a missing value.

    `states` are the column's known states. Only `preprocessing.missing` overrides them.
    """
    if (
        not preprocessing.missing
    ):  # No default token ends in a digit, so "0" can replace all numbers.
        labels = {"0" if label[:1].isdigit() and label[-1].isdigit() else label for label in labels}
    texts = {label: normalize_label(label) for label in labels}
    numeric_tokens = {
        numbers.parse_number(token, ".")
        for token in preprocessing.missing
        if numbers.NUMBER_PATTERN.fullmatch(token)
    }
    explicit_tokens = {
        label
        for label, text in texts.items()
        if not text
        or text in preprocessing.missing
        or (numeric_tokens and numbers.parse_number(label, decimal) in numeric_tokens)
    }
    default_tokens = _DEFAULT_TOKENS | _find_punctuation_tokens(
        {*texts.values(), *states} - _DEFAULT_TOKENS - {""}
    )
    default_tokens = default_tokens.difference(states, preprocessing.not_missing)
    return explicit_tokens | {label for label, text in texts.items() if text in default_tokens}


def _find_punctuation_tokens(texts: set[str]) -> set[str]:
    """Return punctuation-only labels such as `*` or `-` that occur among words or numbers.

    Grades, such as `-` and `+` or `*` and `**`, are not tokens.
    """
    symbols = {text for text in texts if not any(map(str.isalnum, text))}
    is_graded = {"*", "**"} <= symbols or any(re.fullmatch(r"\+.*|[1-4]\+", text) for text in texts)
    return (
        set()
        if symbols == texts or is_graded
        else {symbol for symbol in symbols if _PUNCTUATION.fullmatch(symbol)}
    )
