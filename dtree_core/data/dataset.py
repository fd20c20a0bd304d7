"""`Dataset`: a typed table with its features and targets chosen, built from a DataFrame or from X and y."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from dtree_core.arrays import Bools, Floats, Ints, cached_read_only
from dtree_core.errors import DataError, check_type

from .binning import to_floats, to_naive_utc
from .cells import to_hours
from .notes import Note
from .ranks import Ranks
from .schema import Schema

MAX_CLASSES = 100
_PREFIX_ROW_COUNT = 1_000
_BYTES_PER_VALUE = 16


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset(Schema):
    """A table with its features and targets chosen. `load` and `Dataset.from_frame` make one.

    Attributes
    ----------
    frame : DataFrame
        The rows that have a target. The index is each row's position in the original table.
    features, targets : tuple of str
    unlabelled : DataFrame
        The rows that were left out because their target is missing.
    notes : tuple of Note
        What was decided while the table was read.
    """

    unlabelled: pd.DataFrame
    notes: tuple[Note, ...] = ()

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, target: str | Sequence[str] | None = None, features: Sequence[str] | None = None
    ) -> Self:
        """Build a Dataset from the dtypes of `frame`: numbers and dates are numeric, and all else is categorical.

        The target defaults to the last column and the features to all the others. A numeric target means regression.
        Rows with a missing target are moved to `unlabelled`.
        """
        frame = validate_frame(frame)
        targets = resolve_column_names(frame, frame.columns[-1] if target is None else target)
        if not targets:
            raise DataError("no_target")
        feature_names = set(frame.columns if features is None else resolve_column_names(frame, features)) - set(targets)

        is_labelled = np.logical_and.reduce([frame[name].notna().to_numpy() for name in targets])
        if not is_labelled.any():
            raise DataError("empty_target", column=", ".join(targets))
        rows = frame if is_labelled.all() else frame[is_labelled]
        columns = {str(name): _normalize_values(column) for name, column in rows.items()}
        data = cls(
            frame=pd.DataFrame(columns, rows.index, copy=False),
            incomplete_columns=frozenset(
                name
                for name, values in columns.items()
                if isinstance(values, pd.Categorical) and values.codes.min() < 0
            ),
            features=tuple(name for name in frame.columns if name in feature_names),
            targets=targets,
            unlabelled=frame.iloc[:0].copy() if is_labelled.all() else frame[~is_labelled],
            notes=() if is_labelled.all() else (Note("unlabelled", {"count": int((~is_labelled).sum())}),),
        )
        data._check_targets()
        return data

    def _check_targets(self) -> None:
        """Raise DataError if the targets mix classes and numbers, or one has dates or over `MAX_CLASSES` classes."""
        if len({self.is_numeric(name) for name in self.targets}) > 1:
            raise DataError("mixed_targets")
        for name in self.targets:
            if name in self.date_columns:
                raise DataError("date_target", column=name)
            if (class_count := len(self.categories.get(name, ()))) > MAX_CLASSES:
                raise DataError("too_many_classes", column=name, count=class_count, limit=MAX_CLASSES)

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Ints | Bools) -> Self:
        """Return the subset that `rows`, indices or a mask, selects. Categories and classes keep their codes."""
        subset = replace(self, frame=self.frame.iloc[rows])
        vars(subset)["schema"] = self.schema
        return subset

    def with_classes(self, classes: Sequence[Hashable]) -> Self:
        """Return the dataset with its one target's classes in the order of `classes`. The first wins a tie."""
        (target,) = self.targets
        return replace(
            self, frame=self.frame.assign(**{target: pd.Categorical(self.frame[target], pd.Index(list(classes)))})
        )

    def __repr__(self) -> str:
        return f"<Dataset: {len(self)} rows, {len(self.features)} features, predicts {', '.join(self.targets)}>"

    def _repr_html_(self) -> str:
        from dtree_core.render.notebook import render_dataset

        return render_dataset(self)

    @cached_property
    def schema(self) -> Schema:
        """The columns without rows. The subsets from `take` share this object."""
        shared = {field.name: getattr(self, field.name) for field in fields(Schema)}
        return replace(Schema(**shared), frame=self.frame.iloc[:0].copy())

    @property
    def nbytes(self) -> int:
        """The estimated size in bytes, including `matrix` and `ranks`, which are computed on first use."""
        return _BYTES_PER_VALUE * len(self) * len(self.features) + int(self.frame.memory_usage().sum())

    @cached_read_only
    def matrix(self) -> Floats:
        """(features, rows): numbers, days or category codes, and NaN where missing."""
        return self._encode_own_columns(self.features)

    @cached_read_only
    def outcomes(self) -> NDArray[Any]:
        """(targets, rows): the numbers to predict, or indices in `classes`."""
        values = self._encode_own_columns(self.targets)
        if self.is_regression:
            return values
        starts: Ints = np.array([[class_slice.start] for class_slice in self.class_slices])
        classes: Ints = values.astype(np.int64) + starts
        return classes

    def _encode_own_columns(self, names: Sequence[str]) -> Floats:
        """Return what `encode` would for the columns `names` of `frame`, which need no matching."""
        matrix = np.empty((len(names), len(self.frame)))
        for encoded, name in zip(matrix, names, strict=True):
            column = self.frame[name]
            if isinstance(values := column.array, pd.Categorical):
                encoded[:] = values.codes
                encoded[encoded < 0] = np.nan
            else:
                encoded[:] = to_floats(column)
        return matrix

    @cached_read_only
    def outcome_codes(self) -> Ints:
        """(rows,): the same number for rows that agree on every target."""
        codes: Ints = np.unique(self.outcomes, axis=1, return_inverse=True)[1]
        return codes

    @cached_read_only
    def row_numbers(self) -> Ints:
        """(rows,): positions in the original table."""
        return self.frame.index.to_numpy(dtype=np.int64)

    @cached_property
    def ranks(self) -> Ranks:
        return Ranks.from_matrix(self.matrix, np.array([self.is_numeric(name) for name in self.features]))


def resolve_column_names(frame: pd.DataFrame, names: str | Sequence[str]) -> tuple[str, ...]:
    """Return `names`, one or several, as distinct strings. Raise DataError if one is not a column of `frame`."""
    if isinstance(names, pd.Series | pd.DataFrame):
        raise DataError("bad_argument", argument="target", expected="str, a column's name", given=type(names).__name__)
    unique_names = tuple(dict.fromkeys(map(str, names if pd.api.types.is_list_like(names) else [names])))
    for name in unique_names:
        if name not in frame.columns:
            raise DataError("unknown_column", column=name)
    return unique_names


def validate_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with string column names and an index from 0. Reject an empty frame or duplicate names."""
    check_type("frame", frame, pd.DataFrame)
    frame = frame.rename(columns=str).reset_index(drop=True)
    if frame.empty:
        raise DataError("no_rows")
    if frame.columns.has_duplicates:
        raise DataError("duplicate_column", column=frame.columns[frame.columns.duplicated()][0])
    return frame


def normalize_column_dtype(column: pd.Series) -> pd.Series:
    """Convert `column` to floats, dates, or categories in order of first appearance. Times become hours.

    Dates with a time zone become naive UTC. Raise DataError at an infinite number.
    """
    return pd.Series(_normalize_values(column), column.index, name=column.name, copy=False)


def _normalize_values(column: pd.Series) -> Any:
    """Return the values of `normalize_column_dtype(column)` as a Series or, where that is faster, as an array."""
    kind = column.dtype.kind
    if kind == "m" or (column.dtype == object and infer_dtype(column) in ("time", "timedelta")):
        return column.astype(object).map(to_hours, na_action="ignore").where(column.notna(), np.nan).astype(float)
    if kind == "M":
        return to_naive_utc(column)
    if kind in "iuf":
        values = to_floats(column)
        if (is_infinite := np.isinf(values)).any():
            raise DataError("infinite", column=column.name, row=int(column.index[int(is_infinite.argmax())]) + 1)
        return column if column.dtype == float else values.copy()
    if isinstance(column.array, pd.Categorical) and _is_in_order_of_appearance(column.array):
        return column.array.copy()
    codes, categories = pd.factorize(column.array)
    dtype = pd.CategoricalDtype(pd.Index(categories if column.dtype == "str" else categories.tolist()))
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def _is_in_order_of_appearance(values: Any) -> bool:
    """Return whether the Categorical `values` is unordered and lists its categories in order of first appearance."""
    expected_codes = np.arange(len(values.categories))
    # The first rows nearly always contain every category, which avoids scanning the rest.
    orders = (pd.unique(codes) for codes in (values.codes[:_PREFIX_ROW_COUNT], values.codes))
    return not values.ordered and any(np.array_equal(order[order >= 0], expected_codes) for order in orders)


_NUMERIC_TYPES = ("integer", "floating", "mixed-integer-float", "decimal")


def to_feature_frame(features: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Convert X to a DataFrame. An array's columns are named x0, x1 and so on, as in scikit-learn.

    Numbers that NumPy stored as objects or as text, because other columns hold text or None, become numbers again.
    """
    frame = pd.DataFrame(features).reset_index(drop=True)
    is_text_array = isinstance(features, np.ndarray) and features.dtype.kind == "U"
    for index, (_, column) in enumerate(frame.items()):
        if is_text_array or (column.dtype == object and infer_dtype(column) in _NUMERIC_TYPES):
            with suppress(ValueError):  # A text column is left unchanged.
                frame.isetitem(index, pd.to_numeric(column).to_numpy())
    frame = frame.infer_objects()
    if names is None and not isinstance(features, pd.DataFrame):
        names = [f"x{index}" for index in range(frame.shape[1])]
    return frame.rename(columns=str) if names is None else frame.set_axis(list(names), axis=1)


def build_xy_dataset(features: pd.DataFrame, y: Any, classes: Sequence[Hashable] | None) -> Dataset:
    """Combine `features` and `y` into a Dataset. `classes` gives the class order, or is None for regression.

    The target is named `y.name` or "y", with primes appended until it is unique. Raise DataError if the lengths differ.
    """
    name = str(getattr(y, "name", None) or "y")
    while name in features:
        name += "′"
    values = np.ravel(y)
    if len(values) != len(features):
        raise DataError("other_rows")
    target = values.astype(float) if classes is None else pd.Categorical(values)
    data = Dataset.from_frame(features.assign(**{name: target}), name)
    return data if classes is None else data.with_classes(classes)
