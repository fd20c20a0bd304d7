"""The columns of a table without its rows, and the encoding of new cases with its codes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.arrays import Floats, Ints
from dtree_core.errors import DataError
from dtree_core.parallel import SharedWithWorkers

from .binning import Bins, to_floats
from .cells import Matcher, normalize_date, normalize_name, parse_numeric_cell
from .notes import Note, emit_warnings


@dataclass(frozen=True)
class ParseOptions:
    """How a file's cells are parsed. `decimal` and `day_first` resolve ambiguous cells such as 1,234 and 3/4/2024."""

    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    decimal: str = "."
    day_first: bool | None = None
    ambiguous_decimal_marks: str = ""
    """The marks, of "." and ",", for which `decimal` is only a guess."""
    merge_spellings: Mapping[str, bool] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    invalid_values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each numeric or date column, the unparsable values that were read as missing."""
    percentage_maxima: Mapping[str, float] = field(default_factory=dict)
    """For each column of percentages, the largest absolute value, as a fraction."""


UNSEEN_CODE = -1.0
"""The code of a category that the training table does not have."""
_MAX_SUGGESTION_CANDIDATES, _MAX_SUGGESTION_LENGTH = 100, 50
_PANDAS_MISSING_MARKERS = ("None", "NA", "N/A", "n/a", "null", "NULL")


def match_column_names(actual_names: Sequence[object], names: Sequence[str]) -> dict[str, int]:
    """Map each of `names` that occurs in `actual_names` to its index there.

    An exact match takes precedence over one that ignores case, spaces and underscores.
    """
    expected_names, exact_indices = set(names), {str(name): index for index, name in enumerate(actual_names)}
    unmatched_indices = {
        normalize_name(name): index for name, index in reversed(exact_indices.items()) if name not in expected_names
    }
    indices = {
        name: exact_indices[name] if name in exact_indices else unmatched_indices.pop(normalize_name(name), None)
        for name in names
    }
    return {name: index for name, index in indices.items() if index is not None}


def encode_column(
    values: pd.Series, training: pd.Series, get_matcher_arguments: Callable[[], dict[str, Any]], is_incomplete: bool
) -> tuple[Floats, list[Note]]:
    """Encode `values` like the column `training`, as numbers, days or category codes with NaN where missing.

    Return the codes and any warnings. `is_incomplete` says whether the training column has missing values. An unseen
    category gets `UNSEEN_CODE`. Raise DataError at an invalid value in a numeric or date column.
    """
    if isinstance(training.dtype, pd.CategoricalDtype):
        if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.categories.equals(training.dtype.categories):
            category_codes = values.cat.codes.to_numpy()
            return np.where(category_codes < 0, np.nan, category_codes), []
    elif values.dtype.kind in ("M" if training.dtype.kind == "M" else "iufb") and not _has_numeric_marker(
        get_matcher_arguments()
    ):
        return to_floats(values), []

    matcher, (positions, distinct) = Matcher(**get_matcher_arguments()), pd.factorize(values)
    matched = [_match_value(matcher, value, str(training.name)) for value in distinct.tolist()]
    if matcher.categories is None:
        return np.array([*matched, None], dtype=float)[positions], []
    code_by_label = {numbers.format_label(value): code for code, value in enumerate(training.cat.categories.tolist())}
    # `factorize` gives a missing value the position −1, which selects the appended None.
    distinct_codes = [
        np.nan if value is None else code_by_label.get(str(value), UNSEEN_CODE) for value in [*matched, None]
    ]
    codes = np.array(distinct_codes)[positions]
    notes = _report_unseen_values(values, codes, training)
    lost_category = next((marker for marker in _PANDAS_MISSING_MARKERS if marker in code_by_label), None)
    if lost_category and (positions < 0).any() and not (isinstance(values.dtype, pd.CategoricalDtype) or is_incomplete):
        notes.append(Note("lost_category", {"column": training.name, "value": lost_category}, warning=True))
    return codes, notes


def _has_numeric_marker(matcher_arguments: dict[str, Any]) -> bool:
    """Return whether a number or a date, such as -999, marks a missing value."""
    return any(parse_numeric_cell(marker) or normalize_date(marker) for marker in matcher_arguments.get("missing", ()))


def _match_value(matcher: Matcher, value: object, column: str) -> float | str | None:
    """Return `matcher.match(value)`, raising a `DataError` that names `column` if the value is invalid."""
    try:
        return matcher.match(value)
    except TypeError, ValueError, OverflowError:
        raise DataError("bad_value", column=column, value=value) from None


def _report_unscaled_percentages(column: str, fractions: Floats, training_maximum: float) -> list[Note]:
    """Return a warning if a value is so large that it probably lacks its percent sign, as 50 does for 50%."""
    outliers = fractions[np.abs(fractions) > 2 * max(1.0, training_maximum)]
    if not len(outliers):
        return []
    value, percent = numbers.format_significant(outliers[0]), numbers.format_significant(100 * outliers[0])
    return [Note("unscaled_percentage", {"column": column, "value": value, "percent": percent}, warning=True)]


def _report_unseen_values(values: pd.Series, codes: Floats, training: pd.Series) -> list[Note]:
    """Return a warning if the training table lacks any of the values, as when a file writes F for female."""
    is_unseen, non_missing_count = codes == UNSEEN_CODE, int((~np.isnan(codes)).sum())
    if not is_unseen.any():
        return []
    value = numbers.format_label(values.iloc[int(is_unseen.argmax())])
    candidates = map(numbers.format_label, training.cat.categories[:_MAX_SUGGESTION_CANDIDATES])
    similar = get_close_matches(value[:_MAX_SUGGESTION_LENGTH], list(candidates), n=1, cutoff=0)
    params = {"column": training.name, "count": int(is_unseen.sum()), "rows": non_missing_count}
    return [Note("unknown_values", params | {"value": value, "known": "".join(similar)}, warning=True)]


_POSITIVE_LABELS = {"yes", "y", "true", "t", "1", "+", "positive", "是", "有", "真", "正"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Schema(SharedWithWorkers):
    """The features and targets, with the type and the categories of every column.

    Each column of `frame` is float64, datetime64, or categorical with its values in order of first appearance. Only a
    `Dataset` has rows in it. A column named in `bins` holds the labels of its bins, in ascending order. `parse_options`
    describes the file's format, and `incomplete_columns` names the categorical columns that have missing values.
    """

    frame: pd.DataFrame
    features: tuple[str, ...]
    targets: tuple[str, ...]
    bins: Mapping[str, Bins] = field(default_factory=dict)
    parse_options: ParseOptions = field(default_factory=ParseOptions)
    incomplete_columns: frozenset[str] = frozenset()

    @cached_property
    def categories(self) -> Mapping[str, tuple[Hashable, ...]]:
        """The values of each categorical column, in the order of their codes."""
        return {
            str(name): tuple(dtype.categories.tolist())
            for name, dtype in self.frame.dtypes.items()
            if isinstance(dtype, pd.CategoricalDtype)
        }

    @cached_property
    def date_columns(self) -> frozenset[str]:
        return frozenset(str(name) for name, dtype in self.frame.dtypes.items() if dtype.kind == "M")

    def is_numeric(self, column: str) -> bool:
        """Return whether `column` is not categorical, so that a date column is numeric too."""
        return column not in self.categories

    @property
    def numeric_features(self) -> tuple[str, ...]:
        return tuple(name for name in self.features if self.is_numeric(name))

    @property
    def is_regression(self) -> bool:
        return self.is_numeric(self.targets[0])

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The class labels of all targets, concatenated. Arrays of class weights are in this order."""
        return tuple(numbers.format_label(value) for name in self.targets for value in self.categories.get(name, ()))

    @property
    def estimate_width(self) -> int:
        """The number of values in one prediction: a probability for each class, or a number for each target."""
        return len(self.classes) or len(self.targets)

    @cached_property
    def positive_class(self) -> int | None:
        """The index of a class of the first target that is named like "yes", if there is one."""
        names = self.classes[self.class_slices[0]]
        return next((index for index, name in enumerate(names) if name.casefold() in _POSITIVE_LABELS), None)

    @cached_property
    def class_slices(self) -> tuple[slice, ...]:
        """The slice of `classes` that belongs to each target."""
        ends = np.cumsum([0, *(len(self.categories.get(name, ())) for name in self.targets)]).tolist()
        return tuple(map(slice, ends, ends[1:], strict=False))

    @cached_property
    def n_categories(self) -> Ints:
        """(features,): the number of categories; 0 for a numeric feature."""
        return np.array([len(self.categories.get(name, ())) for name in self.features], dtype=np.int64)

    def encode(self, frame: pd.DataFrame, columns: Sequence[str]) -> Floats:
        """Encode `columns` of `frame` into an array of shape (columns, rows), and warn about unseen categories.

        The values are numbers, days since 1970 or category codes, with NaN where missing and `UNSEEN_CODE` for an
        unseen category. Raise DataError if a column is absent or has an invalid number or date.
        """
        matrix = np.empty((len(columns), len(frame)))
        column_indices = match_column_names(list(frame.columns), list(self.frame.columns))
        for encoded, name in zip(matrix, columns, strict=True):
            if name not in column_indices:
                raise DataError("unknown_column", column=name)
            encoded[:], notes = self.encode_column(frame.iloc[:, column_indices[name]], name)
            emit_warnings(notes)
        return matrix

    def encode_column(self, values: pd.Series, name: str) -> tuple[Floats, list[Note]]:
        """Encode `values` like the column `name`, as `encode` does, but return the warnings instead of issuing them."""
        codes, notes = encode_column(
            values, self.frame[name], partial(self.build_matcher_arguments, name), name in self.incomplete_columns
        )
        if name in self.parse_options.percentage_maxima and self.is_numeric(name):
            notes += _report_unscaled_percentages(name, codes, self.parse_options.percentage_maxima[name])
        return codes, notes

    def build_matcher_arguments(self, column: str) -> dict[str, Any]:
        """Return the non-default keyword arguments of the `Matcher` for new values of `column`."""
        bins, options = self.bins.get(column), self.parse_options
        is_date = column in self.date_columns or bool(bins and bins.is_date)
        arguments = {
            "categories": list(bins.labels if bins else map(numbers.format_label, self.categories.get(column, ()))),
            "edges": bins and list(bins.edges),
            "is_date": is_date,
            "unit": options.units.get(column),
            "decimal": options.decimal != "." and options.decimal,
            "day_first": is_date and options.day_first,
            "missing": [*options.missing, *options.invalid_values.get(column, ())],
        }
        return {
            name: value
            for name, value in arguments.items()
            if value or (name == "categories" and column in self.categories)
        }
