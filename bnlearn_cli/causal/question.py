"""The specification of an effect query."""

from dataclasses import dataclass
from typing import Literal

from bnlearn_cli.errors import UsageError

Estimand = Literal["all", "treated", "overlap"]


POPULATION_LABELS = {
    "all": "everyone",
    "treated": "the treated",
    "overlap": "those for whom the arms overlap",
    "compliers": "those whom the instrument moves",
}


@dataclass(frozen=True)
class EffectQuery:
    """The arguments of `effect`: `estimand` is `among`, `subgroup_variable` is `by`, and `mediator`
    is `through`."""

    x: str
    y: str
    estimand: Estimand | None = None
    subgroup_variable: str | None = None
    mediator: str | None = None
    instrument: str | None = None
    baseline: object = None
    level: float = 0.95
    seed: int = 0

    def __post_init__(self) -> None:
        if len(self.auxiliary_variables) > 1:
            raise UsageError("`by`, `through` and `instrument` are mutually exclusive")
        if self.instrument and self.baseline is not None:
            raise UsageError("`instrument` gives a slope, so it takes no `baseline`")
        if self.instrument and self.estimand:
            raise UsageError(
                "`instrument` estimates the effect among compliers (LATE), so it takes no `among`"
            )

    @property
    def auxiliary_variables(self) -> list[str]:
        return [
            name
            for name in (self.subgroup_variable, self.mediator, self.instrument)
            if name is not None
        ]

    @property
    def needs_data(self) -> bool:
        return bool(self.auxiliary_variables) or self.estimand not in (None, "all")
