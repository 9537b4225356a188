"""Parsing of the CMI threshold ε."""

import math
from contextlib import suppress

from bnlearn_cli.errors import UsageError

Epsilon = float | str | None
"""A threshold in nats, or `auto`."""


def parse_epsilon(epsilon: Epsilon) -> float | None:
    """Return the threshold in nats, or None if each test sets its own ε."""
    if epsilon is None or epsilon == "auto":
        return None
    with suppress(ValueError):
        if 0 <= float(epsilon) < math.inf:
            return float(epsilon)
    raise UsageError(
        f"`epsilon` must be auto, or a finite non-negative number of nats, got {epsilon!r}"
    )
