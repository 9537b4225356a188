"""Detects seasonal periods of time series, such as a weekly cycle, from their periodograms."""

import math

import numpy as np

from bnlearn_cli.data.sampling_design import factorize_values, sum_by_group
from bnlearn_cli.regression.basis import build_fourier_basis, build_indicator_basis

MAX_SHORT_PERIOD = 31  # steps; an integer period up to this has one parameter per phase
HARMONIC_COUNT = 3  # Fourier harmonics for any other period
_MIN_CYCLES = 3
_MAX_SEASONS = 3
_MEDIAN_HALF_WIDTH = 15  # frequencies on each side in the running median that estimates noise
_FALSE_PEAK_PROBABILITY = 1e-5  # false-positive rate, if that median were exact
_PADDING_FACTOR = 16  # zero-padding factor, for locating a peak precisely
_MAX_STEPS = 1 << 20


def find_seasons(series: np.ndarray, times: np.ndarray) -> list[float]:
    """Return the seasonal periods, in steps, of any column of `series`, which is by [row,
    series]."""

    differences = np.diff(_resample_series(series, times), axis=0)
    if len(differences) < 2 * _MEDIAN_HALF_WIDTH:
        return []
    differences -= differences.mean(axis=0)
    power = np.abs(np.fft.rfft(differences, axis=0)) ** 2
    noise_power = np.transpose(
        [_compute_running_median(spectrum) for spectrum in power.T]
    ) / math.log(2)
    power_ratios = power / (noise_power + 1e-9 * power.max(axis=0) + 1e-300)
    power_ratios[:_MIN_CYCLES] = 0
    max_ratios = power_ratios.max(axis=1)
    is_peak = max_ratios > 1.5 * math.log(power.size / _FALSE_PEAK_PROBABILITY)
    is_peak &= max_ratios >= np.maximum(np.roll(max_ratios, 1), np.roll(max_ratios, -1))
    peaks = np.flatnonzero(is_peak)
    seasons: list[float] = []
    for peak in sorted(peaks[np.argsort(-max_ratios[peaks])][:20]):
        period = _estimate_period(differences[:, power_ratios[peak].argmax()], peak)
        if not any(_is_harmonic(period, season, len(differences)) for season in seasons):
            seasons.append(period)
    return seasons[:_MAX_SEASONS]


def is_short_period(period: float) -> bool:
    return period <= MAX_SHORT_PERIOD and period % 1 == 0


def build_seasonal_basis(times: np.ndarray, period: float) -> np.ndarray:
    """Return the seasonal basis functions for `period`, by [row, term]."""
    if is_short_period(period):
        return build_indicator_basis(times % period, np.arange(1, period))
    return build_fourier_basis(times, period, HARMONIC_COUNT)


def _resample_series(series: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Average the series at each time, and interpolate linearly over steps that have no row."""
    time_ids = factorize_values(times)
    means = sum_by_group(time_ids, series) / np.bincount(time_ids)[:, None]
    observed_times = np.unique(times)
    steps = np.arange(
        max(observed_times[0], observed_times[-1] - min(3 * len(observed_times), _MAX_STEPS)),
        observed_times[-1] + 1,
    )
    return np.transpose([np.interp(steps, observed_times, column) for column in means.T])


def _compute_running_median(power: np.ndarray) -> np.ndarray:
    padded = np.pad(power, _MEDIAN_HALF_WIDTH, "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * _MEDIAN_HALF_WIDTH + 1)
    return np.sort(windows, axis=1)[:, _MEDIAN_HALF_WIDTH]


def _estimate_period(differences: np.ndarray, peak: int) -> float:
    """Estimate the period at the frequency index `peak`, as an integer if within the resolution."""
    length = len(differences)
    power = np.abs(np.fft.rfft(differences, _PADDING_FACTOR * length))
    window_start = _PADDING_FACTOR * (peak - 1)
    cycle_count = (
        window_start + power[window_start : window_start + 2 * _PADDING_FACTOR].argmax()
    ) / _PADDING_FACTOR
    integer_period = round(length / cycle_count)
    return float(
        integer_period
        if abs(length / integer_period - cycle_count) < 0.25
        else round(length / cycle_count, 3)
    )


def _is_harmonic(period: float, season: float, length: int) -> bool:
    multiple = round(season / period)
    is_near = abs(length / period - multiple * length / season) < 1.5
    return is_near and (is_short_period(season) or multiple <= HARMONIC_COUNT)
