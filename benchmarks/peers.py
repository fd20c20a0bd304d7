"""The tasks that have a speed target against scikit-learn, YDF or Weka."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import dtree_core as dt

from . import baselines, tables
from .comparison import Baseline, Benchmark, make_grow_function
from .measurement import Measurement, Settings, Timer, make_timer

_grow_cart = make_grow_function("cart", criterion="entropy")
_WARM_BUILDS = 4


def run(settings: Settings) -> Iterator[Measurement]:
    for benchmark in _build_benchmarks(settings):
        yield from benchmark.measure(settings)


def _build_benchmarks(settings: Settings) -> Iterator[Benchmark[Any]]:
    for rows, n_classes, ydf_speedup, sklearn_speedup in [
        (100_000, 2, 2, 6),
        (100_000, 7, 2, 4),
        (5_000, 3, 1, 2),
    ]:
        yield Benchmark(
            f"CART, entropy, {rows:,} × 20, {n_classes} classes",
            partial(tables.make_classification, rows, n_classes),
            _grow_cart,
            [
                Baseline("YDF", baselines.prepare_ydf_tree, ydf_speedup),
                Baseline("scikit-learn", partial(baselines.prepare_sklearn_tree, criterion="entropy"), sklearn_speedup),
            ],
        )
    weka: list[Baseline[pd.DataFrame]] = [
        Baseline("Weka, first build", partial(baselines.prepare_weka_tree, jar=settings.weka_jar, builds=1), 2),
        Baseline(
            "Weka, warmed up", partial(baselines.prepare_weka_tree, jar=settings.weka_jar, builds=_WARM_BUILDS), 2
        ),
    ]
    yield Benchmark("Full C4.5 with pruning, Adult", partial(_read_adult, settings.adult_path), _grow_pruned_j48, weka)
    yield Benchmark(
        "Full C4.5 with pruning, 30,000 × 20", partial(tables.make_classification, 30_000), _grow_pruned_j48, weka
    )
    yield Benchmark(
        "Growth and the whole α path, 100,000 × 20",
        partial(tables.make_classification, 100_000),
        lambda frame: dt.pruning_path(_grow_cart(frame)).costs,
        [Baseline("scikit-learn", baselines.prepare_sklearn_path, 5)],
    )
    yield Benchmark(
        "Test error at every α, 70,000 + 30,000 × 20",
        _make_tree_and_test_set,
        lambda task_input: dt.error_curve(dt.pruning_path(task_input[0]), task_input[1]),
        [Baseline("our path and one prediction", _prepare_path_and_prediction, 0.5)],
    )
    yield Benchmark(
        "Forest of 100 trees, 5,000 × 20, 3 classes",
        partial(tables.make_classification, 5_000, 3),
        lambda frame: dt.grow_forest(dt.Dataset.from_frame(frame), 100),
        [Baseline("scikit-learn", baselines.prepare_sklearn_forest, 2)],
    )


def _read_adult(path: Path | None) -> pd.DataFrame:
    if path is None:
        raise baselines.MissingDependencyError("it needs --adult")
    return pd.read_csv(path, na_values="?", skipinitialspace=True)


def _grow_pruned_j48(frame: pd.DataFrame) -> dt.Tree:
    return dt.prune_error_based(make_grow_function("j48")(frame))


def _make_tree_and_test_set() -> tuple[dt.Tree, pd.DataFrame]:
    frame = tables.make_classification(100_000)
    return _grow_cart(frame[:70_000]), frame[70_000:]


def _prepare_path_and_prediction(task_input: tuple[dt.Tree, pd.DataFrame]) -> Timer:
    tree, held_out = task_input
    return make_timer(lambda: (dt.pruning_path(tree), dt.predict(tree, held_out)))
