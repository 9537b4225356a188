"""A classifier for scikit-learn's pipelines. It needs the extra `sklearn`."""

from dataclasses import replace
from numbers import Number
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    check_non_negative,
    validate_data,
)

from bnlearn_cli.api.fit import fit
from bnlearn_cli.api.predict import predict
from bnlearn_cli.data.options import ReadOptions


class NetworkClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The network that `fit` learns with a target. Accepts numeric, text and missing values.

    Args:
        effort: As for `fit`.
        random_state: The source of the random seed.
        n_jobs: The cores to use: None for one, -1 for all, -2 for all but one.

    Attributes:
        network_: The fitted `Network`. Its target's states are the indices into `classes_`.
    """

    def __init__(
        self, effort: float = 1.0, random_state: Any = 0, n_jobs: int | None = None
    ) -> None:
        self.effort, self.random_state, self.n_jobs = effort, random_state, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        """Fit the network. Integer `sample_weight` values are frequencies; others, survey
        weights."""
        features = _convert_input(X)
        y = validate_data(
            self,
            _convert_for_validation(features),
            y,
            dtype=_choose_dtype(features),
            ensure_all_finite="allow-nan",
        )[1]
        check_classification_targets(y)
        frame, (self.classes_, codes) = (
            self._build_frame(features),
            np.unique(y, return_inverse=True),
        )
        self.target_ = next(
            name
            for name in (
                "class" + "_" * suffix_length for suffix_length in range(frame.shape[1] + 1)
            )
            if name not in frame
        )
        numeric_columns = [
            str(name) for name in frame.select_dtypes("number") if frame[name].notna().any()
        ]
        read_options = ReadOptions(
            numeric=numeric_columns,
            categorical=list(frame.columns.difference(numeric_columns)),
            independent_rows=True,
        )
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, dtype=float)
            check_consistent_length(weights, frame)
            check_non_negative(weights, "sample_weight")
            frame[name := f"{self.target_} weight"] = weights
            is_integral = not (weights % 1).any()
            read_options = (
                replace(read_options, weight=name)
                if is_integral
                else replace(read_options, sampling_weight=name)
            )
        frame[self.target_] = pd.Categorical.from_codes(
            codes, pd.Index(map(str, range(len(self.classes_))))
        )
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        jobs = effective_n_jobs(self.n_jobs or 1)
        self.network_ = fit(
            frame,
            target=self.target_,
            effort=self.effort,
            seed=seed,
            jobs=jobs,
            reading=read_options,
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        check_is_fitted(self)
        features = _convert_input(X)
        validate_data(
            self,
            _convert_for_validation(features),
            dtype=_choose_dtype(features),
            ensure_all_finite="allow-nan",
            reset=False,
        )
        predictions = predict(
            self.network_, self._build_frame(features), self.target_, as_frame=False
        )
        return predictions.targets[self.target_].probabilities

    def predict_log_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _build_frame(self, features: Any) -> pd.DataFrame:
        frame = (
            pd.DataFrame(features).reset_index(drop=True).infer_objects()
            if _choose_dtype(features) is None
            else pd.DataFrame(np.asarray(features, float))
        )
        names = getattr(
            self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)]
        )
        return frame.set_axis([" ".join(name.split()) for name in names], axis=1)


def _convert_input(features: Any) -> Any:
    """Convert an Arrow-compatible table to pandas, and None or NA among objects to NaN."""
    if isinstance(features, pd.DataFrame | pd.Series):
        return features
    if hasattr(features, "__arrow_c_stream__") and hasattr(features, "columns"):
        return pa.table(features).to_pandas()
    if isinstance(features, list | tuple):
        features = np.array(features, object)
    if isinstance(features, np.ndarray) and features.dtype == object:
        return np.where(pd.isna(features), np.nan, features)
    return features


def _convert_for_validation(features: Any) -> Any:
    """Cast a mixed DataFrame to objects: with a boolean column, scikit-learn would cast text to
    float."""
    if (
        not isinstance(features, pd.DataFrame)
        or features.select_dtypes(exclude="number").columns.empty
    ):
        return features
    return features.astype(object).where(features.notna(), np.nan)


def _choose_dtype(features: Any) -> type | None:
    """Return None for input that may hold text (a DataFrame, or an imputer's array), else float."""
    is_array = isinstance(features, np.ndarray) and features.dtype.kind in "OU"
    has_text = is_array and all(isinstance(value, str | Number) for value in features.flat)
    return None if has_text or isinstance(features, pd.DataFrame) else float
