"""Equal-frequency binning of a numeric or date column."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.arrays import Floats
from dtree_core.errors import DataError, check_number

MAX_BINS = 100
_MIN_DIGITS, _MAX_DIGITS = 3, 17


@dataclass(frozen=True)
class Bins:
    """A column's bins. A value equal to an edge is in the lower bin. Each edge is exactly the value in its label."""

    edges: tuple[float, ...]
    labels: tuple[str, ...]
    is_date: bool

    @classmethod
    def from_column(cls, column: pd.Series, count: int) -> Self:
        """Divide `column` into `count` bins, or fewer, since equal values stay in one bin.

        Raise DataError unless `count` is from 2 to `MAX_BINS` and `column` has at least two distinct numbers or dates.
        """
        count = int(check_number("bins", count, 2, MAX_BINS, is_integer=True))
        if column.dtype.kind not in "fM":
            raise DataError("not_numeric", column=column.name)
        is_date = column.dtype.kind == "M"
        values, row_counts = np.unique(to_floats(column.dropna()), return_counts=True)
        if len(values) < 2:
            raise DataError("cannot_bin", column=column.name)
        rows_below_gap = np.cumsum(row_counts)[:-1]
        ideal_rows_below = (row_counts.sum() * cut / count for cut in range(1, count))
        gaps = sorted({int(np.abs(rows_below_gap - ideal).argmin()) for ideal in ideal_rows_below})
        edge_labels = list(dict.fromkeys(_format_edge(values[gap], values[gap + 1], is_date) for gap in gaps))
        labels = (
            f"≤ {edge_labels[0]}",
            *(f"({low}, {high}]" for low, high in pairwise(edge_labels)),
            f"> {edge_labels[-1]}",
        )
        edges = (
            to_floats(pd.to_datetime(pd.Series(edge_labels), format="ISO8601")).tolist()
            if is_date
            else map(float, edge_labels)
        )
        return cls(tuple(edges), labels, is_date)

    def label_values(self, column: pd.Series) -> pd.Series:
        """Replace each number or date in `column` with the label of its bin. Missing values stay missing."""
        values = to_floats(column)
        labels = np.array(self.labels, dtype=object)[np.searchsorted(self.edges, values)]
        return pd.Series(labels, column.index, dtype=object).mask(np.isnan(values))


def to_naive_utc(timestamps: pd.Series) -> pd.Series:
    """Return `timestamps` without a time zone, converting those that have one to UTC."""
    return timestamps if timestamps.dt.tz is None else pd.Series(timestamps.dt.tz_convert(None))


def to_floats(column: pd.Series) -> Floats:
    """Convert `column` to floats. Dates become days since 1970-01-01, and missing values NaN."""
    if column.dtype.kind == "M":
        column = (to_naive_utc(column) - pd.Timestamp(0, unit="s")) / pd.Timedelta(days=1)
    return column.to_numpy(dtype=float, na_value=np.nan)


def _format_edge(below: float, above: float, is_date: bool) -> str:
    """Format an edge in [`below`, `above`) near their midpoint, with the fewest digits, at least 3, that fit.

    With `is_date`, both are days since 1970, and the edge is the midpoint's midnight if that is not before `below`.
    """
    midpoint = below / 2 + above / 2
    if is_date:
        return numbers.format_date(np.floor(midpoint) if below <= np.floor(midpoint) else midpoint)
    texts = (numbers.format_significant(midpoint, digits) for digits in range(_MIN_DIGITS, _MAX_DIGITS + 1))
    return next((text for text in texts if below <= float(text) < above), numbers.format_exact(below))
