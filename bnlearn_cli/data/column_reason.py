"""Reasons for a column's exclusion or inferred type."""

from enum import StrEnum


class ColumnReason(StrEnum):
    """The reasons that code acts on. Model files store the values, so they must never change."""

    REQUESTED = "as asked"
    WEIGHTS = "the weights"
    INTERVENTIONS = "the interventions"
    GROUP = "the group"
    TIME = "the time"
    EMPTY = "empty"
    PERSONAL = "identifies people"
    TIMESTAMPS = "dates or times"
    UNNAMED_INDEX = "an unnamed index"
    IDENTIFIER = "an identifier"
    SERIAL_NUMBERS = "serial numbers, like an identifier"
    FREE_TEXT = "identifiers or free text"
    NOT_IN_NETWORK = "not in the given network"

    __repr__ = str.__repr__


def parse_column_reason(text: str) -> ColumnReason | str:
    """Return the member with the value `text`, or else `text`, such as an error message."""
    return ColumnReason(text) if text in ColumnReason else text
