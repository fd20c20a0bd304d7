"""Every feature of the library on realistic tables, at a typical size and at ten times that."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd

import dtree_core as dt

from . import tables
from .measurement import Measurement, Settings, format_duration, make_timer


@dataclass(frozen=True)
class Workload:
    """A CSV file, the tree that the app grows from it by default, and the test set."""

    content: bytes
    tree: dt.Tree
    test: dt.Dataset

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Workload:
        content = frame.to_csv(index=False).encode()
        training, test = dt.hold_out(dt.load(content, target="y"), 0.3)
        return cls(content, _grow_default_tree(training), test)


def _grow_default_tree(data: dt.Dataset) -> dt.Tree:
    return dt.grow(data, "cart" if data.is_regression else "id3")


_FEATURES: dict[str, Callable[[Workload], object]] = {
    "read the file": lambda workload: dt.load(workload.content, target="y"),
    "grow": lambda workload: _grow_default_tree(workload.tree.data),
    "explain the root": lambda workload: dt.explain(workload.tree).candidates,
    "predict the test set": lambda workload: dt.predict(workload.tree, workload.test),
    "the α path and its test errors": lambda workload: dt.error_curve(dt.pruning_path(workload.tree), workload.test),
    "reduced-error pruning": lambda workload: dt.prune_by_validation(workload.tree, workload.test),
    "choose α by 10 folds": lambda workload: dt.cross_validate_alpha(dt.pruning_path(workload.tree)),
    "find a good tree": lambda workload: dt.find_good_tree(workload.tree.data),
    "forest of 10 trees": lambda workload: dt.grow_forest(workload.tree.data, 10),
    "rules": lambda workload: dt.to_rules(workload.tree),
    "text and Python": lambda workload: (dt.to_text(workload.tree), dt.to_python(workload.tree)),
    "SVG": lambda workload: dt.to_svg(workload.tree),
    "interactive page of the growth": lambda workload: dt.to_html(workload.tree),
    "interactive page of the pruning": lambda workload: dt.to_html(dt.pruning_path(workload.tree)),
}


def run(settings: Settings) -> Iterator[Measurement]:
    """Time each feature once, since the slowest take almost a minute."""
    with warnings.catch_warnings(action="ignore", category=dt.DataWarning):
        workloads = [
            [Workload.from_frame(make_table(rows)) for rows in (typical_rows, 10 * typical_rows)]
            for make_table, typical_rows in tables.REALISTIC_TABLES
        ]
        for label, task in _FEATURES.items():
            if settings.is_selected(label):
                times = (
                    "; ".join(format_duration(make_timer(partial(task, workload))()) for workload in sizes)
                    for sizes in workloads
                )
                yield Measurement(label, " / ".join(times))
