"""Fit metadata: the settings and provenance needed to assess or reproduce a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bnlearn_cli import __version__
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import check_integer, check_number
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.notes import Note


@dataclass(frozen=True)
class SearchSettings:
    """The structure search's settings. With `epsilon=None`, ε is chosen for each test."""

    epsilon: float | None = None
    refine: bool = True
    effort: float = 1.0
    seed: int = 0
    bootstrap: int = 0
    knowledge: Knowledge = field(default_factory=Knowledge)
    hidden_causes: bool = False
    target: str | None = None  # the prediction target that the graph was selected for
    factors: bool = False

    def __post_init__(self) -> None:
        check_effort(self.effort)
        check_seed(self.seed)
        check_integer("bootstrap", self.bootstrap, 0)


def check_effort(effort: float) -> float:
    return check_number("effort", effort, 0, 1000, "(]")


def check_seed(seed: int) -> int:
    return check_integer("seed", seed, 0)


@dataclass(frozen=True)
class FitMetadata:
    rows: int  # 0 for a hand-written model
    sha256: Sequence[str] = ()  # of the training data, and of each update's data
    columns: int = 0  # the number of candidate variables for each parent
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[Note] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    settings: SearchSettings = field(default_factory=SearchSettings)
    searched: bool = True  # False if the user supplied the graph
    learned_with: str = __version__
    copies: Sequence[Sequence[str]] = ()  # groups of duplicate columns; the first has the edges
