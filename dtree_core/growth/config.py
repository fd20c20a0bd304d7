"""Validate the options of `grow`, and convert them to a `TrainingConfig`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from dtree_core import numbers
from dtree_core.arrays import Floats, divide_or_zero, sum_by_index
from dtree_core.criteria import SplitCriterion, get_split_criteria
from dtree_core.data.dataset import Dataset, resolve_column_names
from dtree_core.data.schema import Schema
from dtree_core.errors import DataError, check_choice, check_number, check_options
from dtree_core.model.training import ALGORITHMS, Algorithm, StoppingCriteria, TrainingConfig, compute_row_unit

_LIMIT_OPTIONS = tuple(field.name for field in fields(StoppingCriteria))
_COMMON_OPTIONS = (*_LIMIT_OPTIONS, "prefer", "class_weight", "sample_weight", "splitter", "max_features", "seed")
OPTIONS_BY_ALGORITHM = {
    "id3": (*_COMMON_OPTIONS, "empty_branches", "fractional_rows"),
    "c45": (*_COMMON_OPTIONS, "empty_branches", "fractional_rows"),
    "j48": (*_COMMON_OPTIONS, "min_cases"),
    "cart": (*_COMMON_OPTIONS, "criterion", "categories", "fractional_rows"),
}
_LARGE_TABLE_ROW_COUNT, _MIN_DIVISIBLE_FRACTION = 1_000, 0.5
"""In a table with more rows than the first, a row fraction smaller than the second is not divided again."""
_MIN_MAGNITUDE, _MAX_MAGNITUDE = 1e-100, 1e100
"""The range of weights and weighted targets within which sums of squares neither overflow nor underflow."""


def list_applicable_algorithms(schema: Schema) -> list[str]:
    """List the algorithms that support the targets of `schema`. Only CART does regression or several targets."""
    return ["cart"] if schema.is_regression or len(schema.targets) > 1 else list(OPTIONS_BY_ALGORITHM)


def build_config(data: Dataset, algorithm_name: str, options: Mapping[str, Any]) -> TrainingConfig:
    """Validate `options` and build the training configuration. An option that is None keeps its default.

    A column that `sample_weight` names is removed from the features. Raise DataError for an unknown or invalid option,
    unsupported targets, all-zero weights, or no features.
    """
    algorithm = _select_algorithm(data, algorithm_name)
    specified = {option: value for option, value in options.items() if value is not None}
    check_options(algorithm_name, specified, OPTIONS_BY_ALGORITHM[algorithm_name])

    weight_column = specified.pop("sample_weight", None)
    row_weight = _compute_sample_weights(data, weight_column) * _compute_class_weights(
        data, specified.pop("class_weight", None)
    )
    if not row_weight.any():
        raise DataError("zero_weights")
    _check_magnitudes(data, row_weight)
    if algorithm.min_cases:  # The full C4.5 compares weights with numbers of rows.
        row_weight = row_weight / compute_row_unit(row_weight)
    if isinstance(weight_column, str):
        data = replace(data, features=tuple(feature for feature in data.features if feature != weight_column))
    if not data.features:
        raise DataError("one_column" if len(data.frame.columns) == 1 else "no_features")

    validated = {option: _OPTION_VALIDATORS[option](option, value, data) for option, value in specified.items()}
    limits = StoppingCriteria(**{option: validated.pop(option) for option in _LIMIT_OPTIONS if option in validated})
    return _bound_row_fractions(
        TrainingConfig(data, replace(algorithm, **validated), limits, row_weight, np.flatnonzero(row_weight))
    )


def _bound_row_fractions(config: TrainingConfig) -> TrainingConfig:
    """Return `config` with the settings that bound row fractions, if its data has missing values.

    A large table gets `min_divisible_fraction`, and regression gets `min_samples_leaf` = 1 unless that is set. With
    `fractional_rows` = "textbook", `config` is unchanged.
    """
    if not config.data.ranks.has_any_missing or config.algorithm.fractional_rows == "textbook":
        return config
    if len(config.data) > _LARGE_TABLE_ROW_COUNT:
        config = replace(config, algorithm=replace(config.algorithm, min_divisible_fraction=_MIN_DIVISIBLE_FRACTION))
    if config.data.is_regression and not config.limits.min_samples_leaf:
        # Nearly all targets are distinct, so the rule on differing rows alone allows many leaves of less than one row.
        config = replace(config, limits=replace(config.limits, min_samples_leaf=1))
    return config


def _check_magnitudes(data: Dataset, row_weight: Floats) -> None:
    """Raise DataError if the weights or the weighted regression targets are too large or too small to square."""
    max_weight, limits = float(row_weight.max()), {"least": f"{_MIN_MAGNITUDE:g}", "most": f"{_MAX_MAGNITUDE:g}"}
    if not _MIN_MAGNITUDE <= max_weight <= _MAX_MAGNITUDE:
        raise DataError("weight_magnitude", **limits)
    if not data.is_regression:
        return
    max_value, min_range = _MAX_MAGNITUDE / max(max_weight, 1), _MIN_MAGNITUDE / min(max_weight, 1)
    for name, values in zip(data.targets, data.outcomes, strict=True):
        if np.abs(values).max() > max_value or 0 < np.ptp(values) < min_range:
            raise DataError("target_magnitude", column=name, **limits)


def _select_algorithm(data: Dataset, name: str) -> Algorithm:
    """Return the algorithm `name` with its default criterion. Raise DataError if it does not support the targets."""
    algorithm = ALGORITHMS[check_choice("algorithm", name, list(ALGORITHMS))]
    if "criterion" in OPTIONS_BY_ALGORITHM[name]:
        return replace(algorithm, criterion=next(iter(get_split_criteria(data.is_regression).values())))
    if data.is_regression:
        raise DataError("needs_classes", column=data.targets[0])
    if len(data.targets) > 1:
        raise DataError("needs_one_target")
    return algorithm


def _compute_sample_weights(data: Dataset, sample_weight: str | Sequence[float] | None) -> Floats:
    """Return a weight for each row from `sample_weight`: a column name, a sequence, or None for all 1.

    Raise DataError unless there is one finite, non-negative number for each row.
    """
    if sample_weight is None:
        return np.ones(len(data))
    if isinstance(sample_weight, str) and not data.is_numeric(*resolve_column_names(data.frame, sample_weight)):
        raise DataError("not_numeric", column=sample_weight)
    try:
        weights = np.asarray(
            data.frame[sample_weight] if isinstance(sample_weight, str) else sample_weight, dtype=float
        )
    except TypeError, ValueError:
        raise DataError("bad_sample_weight") from None
    if weights.shape != (len(data),) or not np.isfinite(weights).all() or (weights < 0).any():
        raise DataError("bad_sample_weight")
    return weights


def _compute_class_weights(data: Dataset, class_weight: str | Mapping[object, float] | None) -> Floats:
    """Return the weight of each row's class, shape (rows,). With several targets, the weights are multiplied.

    `class_weight` is None for all 1, "balanced", or a mapping by label in which an omitted class has the weight 1.
    Raise DataError for any but None in regression.
    """
    if class_weight is None:
        return np.ones(len(data))
    if data.is_regression:
        raise DataError("needs_classes", column=data.targets[0])
    if isinstance(class_weight, Mapping):
        weight_by_label = {numbers.format_label(key): weight for key, weight in class_weight.items()}
        # As in scikit-learn, a key may name a class that these rows lack, provided that it cannot be a misspelling.
        if not weight_by_label.keys() >= set(data.classes):
            for label in weight_by_label:
                check_choice("class_weight", label, data.classes)
        weights = np.array(
            [check_number("class_weight", weight_by_label.get(label, 1), minimum=0) for label in data.classes]
        )
    else:
        check_choice("class_weight", class_weight, ["balanced"])
        counts = sum_by_index(data.outcomes.ravel(), None, len(data.classes))
        mean_counts = [len(data) / np.count_nonzero(counts[class_slice]) for class_slice in data.class_slices]
        weights = divide_or_zero(
            np.repeat(mean_counts, [class_slice.stop - class_slice.start for class_slice in data.class_slices]), counts
        )
    row_weight: Floats = weights[data.outcomes].prod(axis=0)
    return row_weight


def _is_fraction(value: object) -> bool:
    """Return whether `value` is a real number strictly between 0 and 1."""
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) < 1


def _make_row_count_validator(minimum: int) -> Callable[[str, Any, Dataset], float]:
    """Return a validator for a row count: an integer of at least `minimum`, or a fraction of the table's rows.

    The validator converts a fraction to a row count, rounding up.
    """

    def validate(option: str, value: Any, data: Dataset) -> float:
        # As in scikit-learn, the float 1.0 means all the rows where a count of 1 is not allowed.
        if _is_fraction(value) or (isinstance(value, float) and value == 1 < minimum):
            return math.ceil(float(value) * len(data))
        return check_number(option, value, minimum=minimum, is_integer=True)

    return validate


def _validate_max_features(option: str, value: Any, data: Dataset) -> int:
    """Convert `max_features`, which is a name, a fraction or a count, to a number of features."""
    feature_count = len(data.features)
    if isinstance(value, str):
        count_by_name = {"all": feature_count, "sqrt": math.sqrt(feature_count), "log2": math.log2(feature_count)}
        return max(1, int(count_by_name[check_choice(option, value, list(count_by_name))]))
    if _is_fraction(value) or (isinstance(value, float) and value == 1):
        return max(1, int(value * feature_count))
    return int(check_number(option, value, minimum=1, maximum=feature_count, is_integer=True))


def _make_number_validator(
    minimum: float, maximum: float = math.inf, is_integer: bool = False
) -> Callable[[str, Any, Dataset], float]:
    """Return a validator that accepts a number from `minimum` to `maximum`, both included."""
    return lambda option, value, _: check_number(option, value, minimum=minimum, maximum=maximum, is_integer=is_integer)


def _make_choice_validator(*choices: object) -> Callable[[str, Any, Dataset], object]:
    return lambda option, value, _: check_choice(option, value, choices)


def _validate_criterion(option: str, value: Any, data: Dataset) -> SplitCriterion:
    """Return the split criterion named `value`, which must suit the type of the target."""
    criteria = get_split_criteria(data.is_regression)
    name = "entropy" if isinstance(value, str) and value == "log_loss" else value  # scikit-learn has both names
    return criteria[check_choice(option, name, list(criteria))]


def _validate_preferred_features(option: str, value: Any, data: Dataset) -> tuple[str, ...]:
    """Convert the `prefer` option to a tuple of feature names."""
    return tuple(check_choice(option, name, data.features) for name in resolve_column_names(data.frame, value))


_OPTION_VALIDATORS: dict[str, Callable[[str, Any, Dataset], Any]] = {
    "epsilon": _make_number_validator(minimum=0),
    "max_depth": _make_number_validator(minimum=0, is_integer=True),
    "min_samples_split": _make_row_count_validator(minimum=2),
    "min_samples_leaf": _make_row_count_validator(minimum=1),
    "min_weight_fraction_leaf": _make_number_validator(minimum=0, maximum=0.5),
    "min_impurity_split": _make_number_validator(minimum=0),
    "min_impurity_decrease": _make_number_validator(minimum=0),
    "max_leaf_nodes": _make_number_validator(minimum=1, is_integer=True),
    "min_cases": _make_number_validator(minimum=1, is_integer=True),
    "seed": _make_number_validator(minimum=0, maximum=2**32 - 1, is_integer=True),
    "max_features": _validate_max_features,
    "criterion": _validate_criterion,
    "prefer": _validate_preferred_features,
    "categories": _make_choice_validator("one", "subset"),
    "splitter": _make_choice_validator("best", "random"),
    "empty_branches": _make_choice_validator(False, True),
    "fractional_rows": _make_choice_validator("bounded", "textbook"),
}
