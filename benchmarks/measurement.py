"""Measure time and peak memory, and print the results as Markdown tables."""

import gc
import os
import platform
import re
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from dtree_core import use_cores


@dataclass(frozen=True)
class Settings:
    repeats: int
    label_filter: str
    adult_path: Path | None
    weka_jar: Path
    table_directory: Path | None

    def is_selected(self, label: str) -> bool:
        return self.label_filter.lower() in label.lower()


@dataclass(frozen=True)
class Measurement:
    """One row of a result table. `is_met` is None if there is no target to check."""

    label: str
    result: str
    target: str = ""
    is_met: bool | None = None


def format_duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.0f} ms"


def print_table(title: str, measurements: Iterable[Measurement]) -> None:
    print(f"\n## {title}\n\n| work | result | target |\n|---|---|---|", flush=True)
    for measurement in measurements:
        status = {None: "", True: ": met", False: ": **missed**"}[measurement.is_met]
        print(f"| {measurement.label} | {measurement.result} | {measurement.target}{status} |", flush=True)


def describe_machine() -> str:
    packages = ", ".join(f"{name} {_get_version(name)}" for name in ("numpy", "pandas", "scikit-learn", "ydf"))
    return f"{_read_processor_name()}, {os.cpu_count()} cores; Python {platform.python_version()}, {packages}"


def _get_version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "absent"


def _read_processor_name() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    return model[1] if model else platform.machine()


Timer = Callable[[], float]
"""Runs a task once and returns its duration in seconds."""

_MIN_ROUND_SECONDS = 0.5
"""Short tasks are noisier, so each timer repeats for at least this long in a round."""


def make_timer(function: Callable[[], object], uses_all_cores: bool = False) -> Timer:
    """Return a timer for `function`: by the clock if `uses_all_cores`, and otherwise for its CPU time on one core."""
    read_clock = time.perf_counter if uses_all_cores else time.process_time

    def measure() -> float:
        gc.collect()
        with nullcontext() if uses_all_cores else use_cores(1):
            start = read_clock()
            function()
            return read_clock() - start

    return measure


def measure_best_times(timers: Sequence[Timer], repeats: int) -> list[float]:
    """Return each timer's minimum time. The timers are interleaved, so that temporary load affects them all."""
    rounds = [[_measure_round(timer) for timer in timers] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def _measure_round(measure: Timer) -> float:
    end = time.perf_counter() + _MIN_ROUND_SECONDS
    best = measure()
    while time.perf_counter() < end:
        best = min(best, measure())
    return best


def measure_peak_bytes(function: Callable[[], object]) -> int:
    """Return the peak bytes that Python and NumPy allocate during `function()`, above their initial usage."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
