"""Compare this library's time for a task with the times of other libraries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

import dtree_core as dt

from .baselines import MissingDependencyError
from .measurement import Measurement, Settings, Timer, format_duration, make_timer, measure_best_times


@dataclass(frozen=True)
class Baseline[Input]:
    """Another implementation of a task. `prepare` does the untimed setup and returns its timer."""

    name: str
    prepare: Callable[[Input], Timer]
    target_speedup: float | None = None  # the baseline's time divided by this library's should be at least this


@dataclass(frozen=True)
class Benchmark[Input]:
    """A task, with this library's implementation and the baselines to compare it with."""

    label: str
    make_input: Callable[[], Input]  # not timed
    run_task: Callable[[Input], object]
    baselines: Sequence[Baseline[Input]] = ()
    uses_all_cores: bool = False

    def measure(self, settings: Settings) -> Iterator[Measurement]:
        """Yield one measurement for each baseline, or this library's time alone if none is available."""
        if not settings.is_selected(self.label):
            return
        try:
            task_input = self.make_input()
        except MissingDependencyError as error:
            yield Measurement(self.label, f"skipped: {error}")
            return
        available, timers = [], [make_timer(lambda: self.run_task(task_input), self.uses_all_cores)]
        for baseline in self.baselines:
            try:
                timers.append(baseline.prepare(task_input))
                available.append(baseline)
            except MissingDependencyError as error:
                yield Measurement(self.label, f"{baseline.name} skipped: {error}")
        library_seconds, *baseline_seconds = measure_best_times(timers, settings.repeats)
        if not available:
            yield Measurement(self.label, format_duration(library_seconds))
        for baseline, seconds in zip(available, baseline_seconds, strict=True):
            speedup = seconds / library_seconds
            result = f"{format_duration(library_seconds)}; {baseline.name} {format_duration(seconds)}: {speedup:.2f}×"
            if baseline.target_speedup is None:
                yield Measurement(self.label, result)
            else:
                yield Measurement(
                    self.label,
                    result,
                    f"{baseline.target_speedup:.2g}×",
                    speedup >= baseline.target_speedup,
                )


def make_grow_function(algorithm: str, **options: Any) -> Callable[[pd.DataFrame], dt.Tree]:
    """Return a function that grows a tree from a DataFrame, so that encoding and ranking are timed too."""
    return lambda frame: dt.grow(dt.Dataset.from_frame(frame), algorithm, **options)
