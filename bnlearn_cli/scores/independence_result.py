"""The result of a conditional independence test. This module imports no kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["dependent", "independent", "undecided"]


@dataclass(frozen=True)
class IndependenceTestResult:
    """The statistics of one test. The verdict is `dependent` only if CMI exceeds ε."""

    cmi: float
    epsilon: float
    verdict: Verdict
    g2: float
    df: int
    p_value: float
    rows: int  # the number of complete cases; if they are weighted, the effective sample size
    form: str = "table"  # the local model family under which CMI was estimated
    notes: Sequence[str] = ()
