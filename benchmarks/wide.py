"""Growing and reading on other kinds of table."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

import dtree_core as dt

from . import baselines, tables
from .comparison import Baseline, Benchmark, make_grow_function
from .measurement import Measurement, Settings, format_duration, make_timer, measure_best_times

_ROOT = Path(__file__).resolve().parents[1]
_ROWS = 50_000


def run(settings: Settings) -> Iterator[Measurement]:
    for benchmark in (*_build_growth_benchmarks(), *_build_reading_benchmarks()):
        yield from benchmark.measure(settings)
    if settings.is_selected(label := "Cold start: import, read Titanic, grow"):
        yield Measurement(label, format_duration(*measure_best_times([_measure_cold_start], settings.repeats)))


def _build_growth_benchmarks() -> Iterator[Benchmark[Any]]:
    make_default_table = partial(tables.make_classification, _ROWS)
    sklearn_tasks: dict[str, tuple[Callable[[], pd.DataFrame], dict[str, Any]]] = {
        f"Gini, {_ROWS:,} × 20": (make_default_table, {}),
        f"regression, {_ROWS:,} × 20": (partial(tables.make_regression, _ROWS), {}),
        f"class weights, {_ROWS:,} × 20": (make_default_table, {"class_weight": "balanced"}),
        f"leaves of 20 rows, {_ROWS:,} × 20": (make_default_table, {"min_samples_leaf": 20}),
        "100 classes, 20,000 × 20": (partial(tables.make_classification, 20_000, 100), {}),
        "2,000 × 1,000": (partial(tables.make_classification, 2_000, columns=1_000), {}),
        "a chain 1,200 deep": (partial(tables.make_chain, 1_200), {}),
    }
    for name, (make_table, options) in sklearn_tasks.items():
        baseline: Baseline[pd.DataFrame] = Baseline("scikit-learn", partial(baselines.prepare_sklearn_tree, **options))
        yield Benchmark(f"CART, {name}", make_table, make_grow_function("cart", **options), [baseline])
    for algorithm, name in [("id3", "ID3"), ("cart", "CART")]:
        for n_values in (8, 5_000):
            label = f"{name}, 20,000 × 20 of {n_values:,} categories"
            yield Benchmark(label, partial(tables.make_categorical, 20_000, n_values), make_grow_function(algorithm))
    yield Benchmark(
        f"CART, {_ROWS:,} × 20 and an id column",
        lambda: tables.with_id(make_default_table()),
        make_grow_function("cart"),
    )
    yield Benchmark("Forest of 100 trees, Titanic", _load_titanic, dt.grow_forest)


def _build_reading_benchmarks() -> Iterator[Benchmark[Any]]:
    make_long_table = partial(tables.make_classification, 100_000)
    files: dict[str, Callable[[], str]] = {
        "100,000 × 20, 4 decimals": lambda: make_long_table().round(4).to_csv(index=False),
        "100,000 × 20, 17 digits": lambda: make_long_table().to_csv(index=False),
        "100,000 × 20, 30% NA": lambda: tables.with_missing_values(make_long_table().round(4), 0.3).to_csv(
            index=False, na_rep="NA"
        ),
        "100,000 × 20 and an id column": lambda: tables.with_id(make_long_table().round(4)).to_csv(index=False),
        "100,000 × 20 of words": lambda: ("v" + tables.make_categorical(100_000, 8).astype(str)).to_csv(index=False),
        "2,000 × 1,000": lambda: tables.make_classification(2_000, columns=999).round(4).to_csv(index=False),
    }
    pandas: Baseline[bytes] = Baseline("pandas", lambda content: make_timer(lambda: pd.read_csv(BytesIO(content))))
    for name, make_text in files.items():
        yield Benchmark(f"Read {name}", partial(_make_bytes, make_text), dt.load, [pandas])


def _make_bytes(make_text: Callable[[], str]) -> bytes:
    return make_text().encode()


def _load_titanic() -> dt.Dataset:
    return dt.load(_ROOT / "datasets" / "titanic-en.csv")


def _measure_cold_start() -> float:
    """Return the wall-clock seconds for a new process to import the library, read a table and grow a tree."""
    script = "import dtree_core as dt; dt.grow(dt.load('datasets/titanic-en.csv'), 'cart')"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], cwd=_ROOT, check=True)
    return time.perf_counter() - start
