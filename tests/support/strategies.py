"""Hypothesis strategies for tables with every column type, in any order, sign and scale."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

import pandas as pd
from hypothesis import strategies as st

import dtree_core as dt

CATEGORY_SETS = [
    ["north", "south"],
    ["红", "绿", "蓝"],
    ["<=30", "31…40", ">40"],
    ["a, b", 'say "no"', "'90s", "=1+1", "back\\slash"],
    [True, False],
]
SCALES = [1e-30, 1e-7, 0.01, 1.0, 0.37, 1_000.0, 1e9, 1e30]
TRAINING_OPTIONS = [
    ("id3", {}),
    ("id3", {"empty_branches": True, "fractional_rows": "textbook"}),
    ("c45", {}),
    ("j48", {}),
    ("cart", {}),
    ("cart", {"categories": "subset"}),
    ("cart", {"splitter": "random", "max_features": "sqrt"}),
    ("cart", {"max_leaf_nodes": 4, "min_samples_leaf": 2}),
]


@st.composite
def draw_number_values(draw):
    scale, offset = draw(st.sampled_from(SCALES)), draw(st.sampled_from([-1_000, -20, 0, 20]))
    return st.integers(-15, 15).map(lambda number: (number + offset) * scale)


def draw_column_values():
    """Return a strategy that picks a column type, and gives the strategy for one of its cells."""
    days = st.integers(-30_000, 30_000).map(lambda day: datetime(1970, 1, 1) + timedelta(days=day))
    moments = st.integers(-100, 100).map(lambda hour: datetime(2024, 3, 1) + timedelta(hours=hour, seconds=hour))
    times = st.builds(time, st.integers(0, 23), st.integers(0, 59))
    categories = st.sampled_from(CATEGORY_SETS).map(st.sampled_from)
    return st.one_of(draw_number_values(), categories, st.sampled_from([days, moments, times, st.just(7.0)]))


@dataclass(frozen=True)
class Problem:
    """A training table with the target `y`, the arguments of `grow`, and new cases of the same column types."""

    frame: pd.DataFrame
    cases: pd.DataFrame
    is_regression: bool
    algorithm: str
    options: dict

    def load_dataset(self):
        features, task = list(self.frame.columns.drop("y")), "numbers" if self.is_regression else "classes"
        return dt.load(dt.to_csv(self.frame), target="y", features=features, task=task, header=True)

    def grow_tree(self):
        return dt.grow(self.load_dataset(), self.algorithm, **self.options)


@st.composite
def draw_problem(draw):
    row_count, case_count, is_regression = draw(st.integers(4, 30)), 6, draw(st.integers(0, 3)) == 3
    columns = {}
    for index in range(draw(st.integers(1, 4))):
        values = draw(draw_column_values())
        cells = st.one_of(values, values, st.none()) if draw(st.booleans()) else values
        count = row_count + case_count - 1
        columns[f"x{index}"] = [draw(values), *draw(st.lists(cells, min_size=count, max_size=count))]
    labels = draw(draw_number_values()) if is_regression else st.sampled_from(["yes", "no", "maybe"])
    columns["y"] = draw(st.lists(labels, min_size=row_count + case_count, max_size=row_count + case_count))
    table = pd.DataFrame({name: columns[name] for name in draw(st.permutations(list(columns)))})
    algorithm, options = draw(st.sampled_from(TRAINING_OPTIONS[4:] if is_regression else TRAINING_OPTIONS))
    if scale := draw(st.sampled_from([None, None, 1, 1 / row_count, 1e-9, 1e6])):
        weights = draw(st.lists(st.sampled_from([1, 1, 2, 0.5, 10, 0]), min_size=row_count - 1, max_size=row_count - 1))
        options = options | {"sample_weight": [weight * scale for weight in [1, *weights]]}
    cases = table[row_count:].reset_index(drop=True)
    for name in cases.columns.drop("y"):
        if isinstance(columns[name][0], str):
            cases.loc[0, name] = "unseen"
    return Problem(table[:row_count], cases, is_regression, algorithm, options)
