"""Finds numeric missing-value codes, such as −999, that cannot be values of their column."""

import re
from collections.abc import Collection

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.preprocessing.profile import ColumnProfile

_CODE = re.compile(r"-9|-?(9+[6-9]|77+|88+)")
_END_COUNT = 4  # values at each end of a column that may be codes, as 96 to 99 are
_CONTINUOUS_VALUE_COUNT = 10
_MAX_RATING = 10
_POINT_MASS_ROW_COUNT = 5
_MIN_ISOLATION_RATIO = (
    10  # times the largest step between other values; half of that for a point mass
)
_OUTLIER_DISTANCE = 10  # times the range of the other values


def find_missing_codes(profile: ColumnProfile) -> list[str]:
    """Return the conventional codes that lie outside the domain of a column.

    The domain is known only if the other values fill it: they are consecutive integers or a
    continuum. A few scattered values, such as a price list, could include any number.
    """
    distinct, name_hints = profile.distinct_values, profile.name_hints
    ends = np.unique([*distinct[:_END_COUNT], *distinct[-_END_COUNT:]]).tolist()
    candidates = [end for end in ends if _CODE.fullmatch(f"{end:.15g}")]
    if not candidates or len(other_values := distinct[~np.isin(distinct, candidates)]) < 2:
        return []
    steps = np.diff(other_values)
    is_filled = len(other_values) > _CONTINUOUS_VALUE_COUNT or (
        profile.is_integer and np.mean(steps == 1) >= 0.8
    )
    is_rating = other_values[0] in (0, 1) and other_values[-1] <= _MAX_RATING
    spans_century = other_values[0] == 0 and not is_rating and {98, 99}.issubset(candidates)
    ends_in_nine = np.mean([f"{value:.15g}".endswith("9") for value in other_values[:100]]) > 0.5

    def is_impossible(code: float) -> bool:
        distance = max(code - other_values[-1], other_values[0] - code)
        is_point_mass = np.count_nonzero(profile.numeric_values == code) >= _POINT_MASS_ROW_COUNT
        is_isolated = (
            is_filled and distance >= _MIN_ISOLATION_RATIO / (1 + is_point_mass) * steps.max()
        )
        is_distant = is_isolated and distance > np.ptp(other_values)
        if code == -9:
            is_suspect = is_rating or (is_point_mass and is_isolated)
            return bool(other_values[0] >= 0 and is_suspect and not name_hints.is_temperature)
        if code < 0:
            is_suspect = is_point_mass or f"{code:.0f}".startswith("-9")
            return bool((other_values[0] >= 0 and is_suspect) or is_distant)
        may_be_year = code < 100 and (name_hints.is_year or spans_century)
        return bool(is_distant and not (ends_in_nine or may_be_year))

    return [f"{code:.15g}" for code in candidates if is_impossible(code)]


def check_new_codes(variable: Variable, values: np.ndarray, allowed: Collection[str]) -> None:
    """Refuse a conventional code that the fit never saw, far outside the range of `variable`.

    Counting it would corrupt the CPTs, and dropping it would be a new guess.
    """
    for value in np.unique(find_extreme_values(variable.state_values, values)).tolist():
        if _CODE.fullmatch(code := f"{value:.15g}") and code not in allowed:
            raise BnlearnError(
                f"column {variable.name!r} has {code}, far outside the model's range; if that is a "
                "missing value give it to `missing`, and otherwise to `not_missing`"
            )


def find_extreme_values(reference: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the `values` that lie far outside the range of the `reference` values."""
    low, high = np.nanmin(reference), np.nanmax(reference)
    margin = _OUTLIER_DISTANCE * (high - low) or np.inf
    return values[(values < low - margin) | (values > high + margin)]
