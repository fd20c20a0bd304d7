"""Place a threshold between two values. It is short enough to print in full, so the printed number decides."""

from dataclasses import replace

import numpy as np

from dtree_core.arrays import Bools, Floats, Ints, find_indices
from dtree_core.model.splits import Splits
from dtree_core.model.training import TrainingConfig
from dtree_core.numbers import SECONDS_PER_DAY

_EXACT_DIGITS, _ROUNDED_DIGITS, _ALL_DIGITS = 10, 6, 15
_FLOAT_ERROR = 4 * np.finfo(float).eps
_UNIT_TOLERANCE = 1e-5
"""Keeps a midpoint that should be a whole second from falling just short of it."""
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])
"""The powers of ten that a float holds exactly."""


def place_thresholds(
    config: TrainingConfig,
    features: Ints,
    below: Floats,
    above: Floats,
    drawn: Floats | None = None,
    table_rows: Bools | None = None,
) -> Floats:
    """Return the algorithm's threshold between the adjacent values `below` and `above` of `features`.

    It is the rounded midpoint or, for the full C4.5, the last value of the whole table up to the midpoint. For the
    random splitter, it is the rounded point `drawn`, if that is given. The arrays have one shape, except for the mask
    `table_rows`, which limits the table to the training rows of a fold.
    """
    if config.algorithm.splitter == "random" and drawn is not None:
        return _round_thresholds(config, features, drawn, below, above)
    midpoints = below / 2 + above / 2
    midpoints = np.where(midpoints < above, midpoints, below)  # Adjacent floats have no number between them.
    if not config.algorithm.thresholds_from_data:
        return _round_thresholds(config, features, midpoints, below, above)
    limits = np.minimum(midpoints + config.algorithm.tolerance, np.nextafter(above, -np.inf))
    return config.data.ranks.find_floor_values(features, limits, table_rows)


def finalize_thresholds(
    config: TrainingConfig, splits: Splits, is_manual: Bools | np.bool_ = np.False_, table_rows: Bools | None = None
) -> Splits:
    """Replace the provisional thresholds of `splits`, except at the nodes where `is_manual`.

    A provisional threshold is the random splitter's point, or else any number that separates the same training rows.
    """
    by_node, thresholds = splits.by_node, splits.by_node.threshold.copy()
    nodes = find_indices(~np.isnan(thresholds) & ~is_manual)
    features, below, above = by_node.feature[nodes], by_node.below[nodes], by_node.above[nodes]
    thresholds[nodes] = place_thresholds(config, features, below, above, thresholds[nodes], table_rows)
    return Splits(replace(by_node, threshold=thresholds), splits.routes)


def _round_thresholds(
    config: TrainingConfig, features: Ints, thresholds: Floats, below: Floats, above: Floats
) -> Floats:
    """Round each of `thresholds` as a number or as a date, keeping it at least `below` and less than `above`."""
    data = config.data
    rounded = _round_number_thresholds(thresholds, below, above)
    if data.date_columns:
        is_date = np.array([name in data.date_columns for name in data.features])
        rounded = np.where(is_date[features], _round_date_thresholds(thresholds, below, above), rounded)
    return rounded


def _round_number_thresholds(thresholds: Floats, below: Floats, above: Floats) -> Floats:
    """Round each threshold to a short decimal that is still at least `below` and less than `above`.

    One of up to ten digits only loses its floating-point error. A longer one is rounded to six digits, or to as many
    as keep it within a twentieth of the distance between the two values.
    """
    with np.errstate(all="ignore"):
        size = np.maximum(np.abs(below), np.abs(above))
        decimals_of_first_digit = -np.floor(np.log10(size))
        exact = _round_to_decimals(thresholds, decimals_of_first_digit + _EXACT_DIGITS - 1)
        decimals = np.maximum(decimals_of_first_digit + _ROUNDED_DIGITS - 1, 1 - np.floor(np.log10(above - below)))
        rounded = _round_to_decimals(thresholds, np.minimum(decimals, decimals_of_first_digit + _ALL_DIGITS))
        short = np.where(abs(exact - thresholds) <= _FLOAT_ERROR * size, exact, rounded)
    return _select_first_between([short], thresholds, below, above)


def _round_date_thresholds(days: Floats, below: Floats, above: Floats) -> Floats:
    """Round each threshold down to the first of a day, a second and a millisecond that still separates the values."""
    with np.errstate(over="ignore"):  # The arrays also hold other features' thresholds, which may be huge.
        starts = [
            np.floor(days * unit + _UNIT_TOLERANCE) / unit for unit in (1, SECONDS_PER_DAY, SECONDS_PER_DAY * 1000)
        ]
    return _select_first_between(starts, below, below, above)


def _select_first_between(choices: list[Floats], default: Floats, below: Floats, above: Floats) -> Floats:
    """Return the first of `choices` in [`below`, `above`) at each position, or else `default`."""
    for choice in reversed(choices):
        default = np.where((below <= choice) & (choice < above), choice, default)
    return default


def _round_to_decimals(values: Floats, decimals: Floats) -> Floats:
    """Round as `round` does, with a separate number of `decimals` for each of `values`."""
    exponents = np.abs(decimals)
    scale = _EXACT_POWERS.take(exponents.astype(np.int64), mode="clip")
    rounded: Floats = np.where(decimals >= 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale)
    is_extreme = (exponents >= len(_EXACT_POWERS)) & (exponents < np.inf)
    if is_extreme.any():
        rounded[is_extreme] = list(
            map(round, values[is_extreme].tolist(), decimals[is_extreme].astype(int).tolist(), strict=True)
        )
    return rounded
