"""Large tables: scaling of time and memory, the cost of missing values, and the latency of other threads."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

import dtree_core as dt
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM

from . import baselines, tables
from .comparison import make_grow_function
from .measurement import Measurement, Settings, format_duration, make_timer, measure_best_times, measure_peak_bytes

_SMALL_ROW_COUNT, _LARGE_ROW_COUNT = 100_000, 1_000_000
_TEST_ROWS = 10_000
_MEMORY_TARGET = 8
_SLEEP_SECONDS = 0.001
_grow_cart = make_grow_function("cart", criterion="entropy")


def run(settings: Settings) -> Iterator[Measurement]:
    measurements: dict[str, Callable[[str], Measurement]] = {
        f"Time, {_SMALL_ROW_COUNT:,} to {_LARGE_ROW_COUNT:,} × 20": partial(
            _measure_time_scaling, repeats=min(settings.repeats, 2)
        ),
        **{
            f"Peak memory, {rows:,} × 20": partial(_measure_memory, rows=rows)
            for rows in (_SMALL_ROW_COUNT, _LARGE_ROW_COUNT)
        },
        f"Another thread, during {_LARGE_ROW_COUNT:,} × 20": _measure_thread_latency,
        **{
            f"30% missing, {rows:,} × 20, {algorithm}": partial(_measure_missing_values, rows=rows, algorithm=algorithm)
            for rows in (2_000, _SMALL_ROW_COUNT)
            for algorithm in OPTIONS_BY_ALGORITHM
        },
        **{
            f"30% missing, {rows:,} × 20, scikit-learn": partial(_measure_sklearn_missing_values, rows=rows)
            for rows in (2_000, _SMALL_ROW_COUNT)
        },
    }
    return (measure(label) for label, measure in measurements.items() if settings.is_selected(label))


def _measure_time_scaling(label: str, repeats: int) -> Measurement:
    """Compare the time per level at both sizes. A larger tree is deeper, so time is divided by the mean row depth."""
    frames = [tables.make_classification(rows) for rows in (_SMALL_ROW_COUNT, _LARGE_ROW_COUNT)]
    small, large = measure_best_times([make_timer(partial(_grow_cart, frame)) for frame in frames], repeats)
    small_depth, large_depth = (_compute_mean_depth(_grow_cart(frame)) for frame in frames)
    factor = (large / large_depth) / (small / small_depth)
    allowed = _LARGE_ROW_COUNT * math.log(_LARGE_ROW_COUNT) / (_SMALL_ROW_COUNT * math.log(_SMALL_ROW_COUNT))
    result = (
        f"{format_duration(small)} to {format_duration(large)}, over {small_depth:.0f} and {large_depth:.0f} levels"
    )
    return Measurement(label, f"{result}: {factor:.1f}× a level", f"n log n, {allowed:.0f}×", factor <= allowed)


def _compute_mean_depth(tree: dt.Tree) -> float:
    return float(tree.statistics.count[tree.is_inner].sum() / len(tree.data))


def _measure_memory(label: str, rows: int) -> Measurement:
    frame = tables.make_classification(rows)
    peak = measure_peak_bytes(partial(_grow_cart, frame))
    factor = peak / frame.memory_usage().sum()
    return Measurement(
        label, f"{peak / 1e6:,.0f} MB: {factor:.1f}× the table", f"{_MEMORY_TARGET}×", factor <= _MEMORY_TARGET
    )


def _measure_thread_latency(label: str) -> Measurement:
    """Measure the wall-clock time of short sleeps and small trees while another thread grows a large tree."""
    large, small = tables.make_classification(_LARGE_ROW_COUNT), tables.make_classification(500)
    sleep_times, growth_times = (
        _time_during_growth(large, function)
        for function in (partial(time.sleep, _SLEEP_SECONDS), partial(_grow_cart, small))
    )
    (idle_seconds,) = measure_best_times([make_timer(partial(_grow_cart, small))], 1)
    waits = f"waits at most {format_duration(max(sleep_times) - _SLEEP_SECONDS)} for its turn"
    growth = f"grows 500 rows in at most {format_duration(max(growth_times))} ({format_duration(idle_seconds)} alone)"
    return Measurement(label, f"{waits}; {growth}")


def _time_during_growth(large: pd.DataFrame, function: Callable[[], object]) -> list[float]:
    """Call `function` repeatedly while another thread grows a tree on `large`; return each call's seconds."""
    times: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        start, growth = time.perf_counter(), pool.submit(_grow_cart, large)
        while not (times and growth.done()):
            function()
            now = time.perf_counter()
            times.append(now - start)
            start = now
        growth.result()
    return times


def _measure_missing_values(label: str, rows: int, algorithm: str) -> Measurement:
    """Measure time, memory and accuracy with 30% missing values. The test rows come from the same distribution."""
    frame = tables.with_missing_values(tables.make_classification(rows + _TEST_ROWS), 0.3)
    training, test, grow = frame[:rows], frame[rows:], make_grow_function(algorithm)
    (seconds,), tree = measure_best_times([make_timer(partial(grow, training))], 1), grow(training)
    megabytes = measure_peak_bytes(partial(grow, training)) / 1e6
    result = f"{format_duration(seconds)}, {megabytes:,.0f} MB, {tree.n_leaves:,} leaves"
    return Measurement(label, f"{result}, accuracy {dt.evaluate(tree, test).accuracy:.1%}")


def _measure_sklearn_missing_values(label: str, rows: int) -> Measurement:
    frame = tables.with_missing_values(tables.make_classification(rows + _TEST_ROWS), 0.3)
    try:
        seconds, accuracy = baselines.measure_sklearn_tree(frame[:rows], frame[rows:])
    except baselines.MissingDependencyError as error:
        return Measurement(label, f"skipped: {error}")
    return Measurement(label, f"{format_duration(seconds)}, accuracy {accuracy:.1%}")
