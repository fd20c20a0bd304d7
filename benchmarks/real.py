"""Real tables, from the directory that `--tables` names, compared with scikit-learn as a course uses it."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import dtree_core as dt

from . import baselines
from .comparison import Baseline, Benchmark, make_grow_function
from .measurement import Measurement, Settings

_FOREST_SIZE = 50


def run(settings: Settings) -> Iterator[Measurement]:
    if settings.table_directory is None:
        yield Measurement("Real tables", "skipped: it needs --tables")
        return
    for path in sorted(settings.table_directory.glob("*.csv")):
        for benchmark in _build_benchmarks(path.stem, _read_table(path)):
            yield from benchmark.measure(settings)


def _read_table(path: Path) -> pd.DataFrame:
    """Read the CSV file with pandas. Keep the features that `dt.load` would use, and name the last column `y`."""
    frame = pd.read_csv(path)
    frame = frame.rename(columns={"y": "y′", frame.columns[-1]: "y"}).dropna(subset="y")
    with warnings.catch_warnings(action="ignore", category=dt.DataWarning):
        data = dt.load(frame, target="y")
    return frame[[*data.features, "y"]].astype({"y": float if data.is_regression else str})


def _build_benchmarks(name: str, frame: pd.DataFrame) -> Iterator[Benchmark[pd.DataFrame]]:
    label = f"{name}, {len(frame):,} × {frame.shape[1] - 1}"
    yield Benchmark(
        f"{label}: CART, one core",
        frame.copy,
        make_grow_function("cart"),
        [Baseline("scikit-learn", baselines.prepare_one_hot_tree, 1)],
    )
    yield Benchmark(
        f"{label}: forest of {_FOREST_SIZE} trees, all cores",
        frame.copy,
        lambda table: dt.grow_forest(dt.Dataset.from_frame(table), _FOREST_SIZE),
        [Baseline("scikit-learn", partial(baselines.prepare_one_hot_forest, size=_FOREST_SIZE), 0.4)],
        uses_all_cores=True,
    )
    yield Benchmark(
        f"{label}: find_good_tree, all cores",
        frame.copy,
        lambda table: dt.find_good_tree(dt.Dataset.from_frame(table)),
        [Baseline("grid search", baselines.prepare_one_hot_grid_search, 2)],
        uses_all_cores=True,
    )
