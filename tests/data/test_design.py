"""Half-samples, folds and sample sizes."""

from dataclasses import replace

import numpy as np
import pytest

from bnlearn_cli.data.sampling_design import SamplingDesign

COUNTS = np.arange(1.0, 41)
DESIGNS = [
    SamplingDesign(40),
    SamplingDesign.from_frequencies(COUNTS),
    SamplingDesign(40).apply_survey_weights(COUNTS),
]


def test_effective_sample_size_and_case_count():
    kish_sample_size = round(COUNTS.sum() ** 2 / (COUNTS**2).sum())
    assert [design.effective_sample_size for design in DESIGNS] == [40, 820, kish_sample_size]
    assert [design.case_count for design in DESIGNS] == [40, 820, 40]


@pytest.mark.parametrize("design", DESIGNS)
def test_folds_partition_rows_evenly_within_strata(design):
    strata = np.arange(40) % 2
    folds = design.split_folds(4, strata, np.random.default_rng(0))
    assert folds.sum(axis=0) == pytest.approx(design.effective_weights)
    case_counts = folds / design.case_weights
    assert case_counts == pytest.approx(case_counts.round())
    assert all(np.ptp(case_counts[:, strata == stratum].sum(axis=1)) < 1.001 for stratum in (0, 1))


@pytest.mark.parametrize("design", DESIGNS)
def test_half_sample_inclusion_probability_is_one_half(design):
    rng = np.random.default_rng(0)
    half_samples = np.array([design.sample_half(rng) for _ in range(1000)])
    assert (half_samples <= design.effective_weights).all()
    assert half_samples.mean(axis=0) / design.effective_weights == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("design", DESIGNS)
def test_fit_weights_are_zero_only_where_the_variable_was_intervened_on(design):
    is_intervened = np.arange(40) < 10
    design = replace(design, intervened={"x": is_intervened})
    assert design.get_fit_weights("x") == pytest.approx(design.effective_weights * ~is_intervened)
    assert design.get_fit_weights("y") == pytest.approx(design.effective_weights)
