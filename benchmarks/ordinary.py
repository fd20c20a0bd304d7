"""Typical coursework compared with scikit-learn: missing values, size limits, forests and realistic tables."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

import dtree_core as dt

from . import baselines, tables
from .comparison import Baseline, Benchmark, make_grow_function
from .measurement import Measurement, Settings, Timer, make_timer


def _make_tree_benchmark(
    label: str, make_table: Callable[[], pd.DataFrame], algorithm: str, target_speedup: float, **options: Any
) -> Benchmark[Any]:
    sklearn_options = options | {"criterion": "entropy"} if algorithm == "id3" else options
    baseline = Baseline[pd.DataFrame](
        "scikit-learn",
        lambda frame: baselines.prepare_sklearn_tree(_encode_as_numbers(frame), **sklearn_options),
        target_speedup,
    )
    return Benchmark(label, make_table, make_grow_function(algorithm, **options), [baseline])


def _make_forest_benchmark(
    label: str, make_table: Callable[[], pd.DataFrame], size: int, target_speedup: float
) -> Benchmark[Any]:
    baseline = Baseline("scikit-learn", partial(baselines.prepare_sklearn_forest, size=size), target_speedup)
    return Benchmark(label, make_table, lambda frame: dt.grow_forest(dt.Dataset.from_frame(frame), size), [baseline])


def _encode_as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace categories and dates with integer codes, scikit-learn's cheapest encoding. This is not timed."""
    categorical, dates = (frame.drop(columns="y").select_dtypes(kind) for kind in ("category", "datetime"))
    return frame.assign(
        **{str(name): categorical[name].cat.codes for name in categorical},
        **{str(name): dates[name].astype("int64") for name in dates},
    )


def _train_forest() -> tuple[pd.DataFrame, dt.Forest, pd.DataFrame]:
    """Return the training rows, a forest grown on them, and the features of the test rows."""
    frame = tables.make_classification(25_000, 3)
    return frame[:5_000], dt.grow_forest(dt.Dataset.from_frame(frame[:5_000])), frame[5_000:].drop(columns="y")


def _prepare_sklearn_prediction(task_input: tuple[pd.DataFrame, dt.Forest, pd.DataFrame]) -> Timer:
    forest = baselines.fit_sklearn_forest(task_input[0])
    return make_timer(lambda: forest.predict(task_input[2]))


def _make_loadable_table(make_table: Callable[[int], pd.DataFrame], rows: int) -> pd.DataFrame:
    """Return `make_table(rows)` without the columns that `load` excludes."""
    frame = make_table(rows)
    with warnings.catch_warnings(action="ignore", category=dt.DataWarning):
        return frame[[*dt.load(frame, target="y").features, "y"]]


BENCHMARKS: list[Benchmark[Any]] = [
    _make_tree_benchmark(
        "ID3, 100,000 x 20, 30% missing",
        lambda: tables.with_missing_values(tables.make_classification(100_000), 0.3),
        "id3",
        0.7,
    ),
    _make_tree_benchmark(
        "CART, 100,000 x 20, usual missing values",
        lambda: tables.with_typical_missing_values(tables.make_classification(100_000)),
        "cart",
        2,
    ),
    _make_forest_benchmark(
        "forest of 20 trees, 20,000 such rows",
        lambda: tables.with_typical_missing_values(tables.make_classification(20_000)),
        20,
        1.5,
    ),
    Benchmark(
        "a forest of 100 trees predicts 20,000 rows",
        _train_forest,
        lambda task_input: dt.predict(*task_input[1:]),
        [Baseline("scikit-learn", _prepare_sklearn_prediction, 1)],
    ),
    _make_forest_benchmark(
        "forest of 100 trees, make_classification, 5,000 x 20",
        partial(baselines.make_sklearn_classification, 5_000),
        100,
        2,
    ),
    _make_tree_benchmark(
        "max_leaf_nodes=8, 100,000 x 20", partial(tables.make_classification, 100_000), "cart", 4, max_leaf_nodes=8
    ),
    _make_tree_benchmark("regression, 50,000 x 20", partial(tables.make_regression, 50_000), "cart", 3),
    *(
        _make_tree_benchmark(
            f"CART, {make_table.__name__.removeprefix('make_')}, {rows:,} rows",
            partial(_make_loadable_table, make_table, rows),
            "cart",
            1,
        )
        for make_table, typical_rows in tables.REALISTIC_TABLES
        for rows in (typical_rows, 10 * typical_rows)
    ),
]


def run(settings: Settings) -> Iterator[Measurement]:
    for benchmark in BENCHMARKS:
        yield from benchmark.measure(settings)
