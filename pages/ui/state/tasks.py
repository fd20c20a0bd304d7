"""Where each computation runs, its progress label and its memory estimate; and the pages' own heavy computations.

Workers import this module, so it must not import Streamlit. A function that a page module defines runs in the server.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import pandas as pd

import dtree_core as dt
from dtree_core.course.lessons import build_site_zip
from dtree_core.criteria import ENTROPY
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM, list_applicable_algorithms
from dtree_core.practice.homework import Homework
from dtree_core.pruning.methods import METHODS
from dtree_core.pruning.path import PathMethod
from dtree_core.render.blocks import Formula
from dtree_core.render.catalogue import t
from dtree_core.render.documents import homework, renderers, report, solution
from dtree_core.render.drawing.export import to_bitmap_svg
from dtree_core.render.markup import to_html
from dtree_core.render.progress import Progress

from . import case_files, memory
from .memory import MemoryEstimate
from .result_cache import RESULTS, SMALL_JOB_BYTES

MAX_SMALL_CELL_COUNT = 30_000
"""A table of up to this many cells is small."""
_MAX_PAGE_CELL_COUNT = 400_000
"""The largest product of a small table's cells and a number of trees that is in `Queue.PAGE`."""
_MAX_SHORT_JOB_BYTES = 64 * memory.MEGABYTE
"""Reading a table or growing one tree is a long job if its memory estimate is larger."""
_SEARCH_TREES_PER_ALGORITHM, _CHECK_TREE_COUNT = 11, 20
_TREE_COUNT_SAFETY_FACTOR = 0.9
"""Another seed may give a larger trial tree, and the suggested maximum tree count must still fit."""
_MAX_PREVIEW_LINE_COUNT = 200


class Queue(Enum):
    """Each queue has its own workers, so a job never waits for one in another queue."""

    PAGE = auto()  # a small table's trees and pictures; they run in the server unless it is running another
    SMALL_TABLE = auto()  # many trees on a small table
    DOCUMENT = auto()  # homework, the course, and a small table's reports and saved pages
    LARGE_TABLE = auto()  # one step of a page on a large table
    LONG = auto()  # many trees or a document on a large table, and reading or growing with much memory


@dataclass(frozen=True)
class JobPlan:
    label: str  # a catalogue key
    queue: Queue | None  # None for a quick call, which the requesting thread runs at once
    memory_bytes: int = 0


@dataclass(frozen=True)
class _Cost:
    label: str = "frame.working"
    estimate: MemoryEstimate | None = None
    tree_count: int = 1
    is_document: bool = False


def plan_job(function: Callable[..., Any], arguments: Any, options: Mapping[str, Any], cell_count: int) -> JobPlan:
    """Plan `function(*arguments, **options)`, whose largest input table has `cell_count` cells.

    Raise `DataError` if its memory estimate exceeds the limit for one job.
    """
    if function in _COST_ESTIMATORS:
        cost = _COST_ESTIMATORS[function](*arguments, **options)
    elif function.__module__.startswith(("dtree_core.", __name__)) and function not in _SERVER_FUNCTIONS:
        cost = _Cost(tree_count=sum(len(value.trees) for value in arguments if isinstance(value, dt.Forest)) or 1)
    else:
        return JobPlan(_Cost.label, None)
    if cost.estimate:
        RESULTS.check_estimate(cost.estimate)
    memory_bytes = cost.estimate.bytes if cost.estimate else 0
    if cell_count > MAX_SMALL_CELL_COUNT:
        is_long = cost.is_document or cost.tree_count > 1 or memory_bytes > _MAX_SHORT_JOB_BYTES
        queue = Queue.LONG if is_long else Queue.LARGE_TABLE
    elif cost.is_document:
        queue = Queue.DOCUMENT
    elif cell_count * cost.tree_count > _MAX_PAGE_CELL_COUNT or memory_bytes > SMALL_JOB_BYTES:
        queue = Queue.SMALL_TABLE
    elif cost.estimate or function in _SLOW_FUNCTIONS or function.__module__.startswith("dtree_core.render.viewer."):
        queue = Queue.PAGE
    else:
        queue = None
    return JobPlan(cost.label, queue, memory_bytes)


# The pages' computations


def apply_default_pruning(tree: dt.Tree) -> dt.Tree:
    """Apply the pruning method that is part of the tree's algorithm, as in the full C4.5, if there is one."""
    return dt.prune(tree, tree.algorithm.pruning) if tree.algorithm.pruning else tree


def cross_validate_pruned(
    tree: dt.Tree,
    folds: int,
    seed: int,
    method_name: str,
    options: dict[str, Any],
    unpruned_tree: dt.Tree,
    validation: pd.DataFrame | None,
    progress: Progress = None,
) -> dt.Scores:
    """Cross-validate `tree`, pruning each fold's tree with `method_name` and `options` as `unpruned_tree` is pruned."""
    method = METHODS[method_name]

    def prune(fold_tree: dt.Tree) -> dt.Tree:
        if isinstance(method, PathMethod):
            alpha = method.rescale_alphas(options["alpha"], fold_tree.root.weight / unpruned_tree.root.weight)
            return method.prune(fold_tree, **options | {"alpha": alpha})
        lacks_rows = method.needs_validation and validation is None
        return fold_tree if lacks_rows else method.prune(fold_tree, validation=validation, **options)

    return dt.cross_validate(tree, folds, seed, prune, progress)


def measure_member_bytes(data: dt.Dataset, **options: Any) -> int:
    """Return the size of one trial member of the forest that `dt.grow_forest` would grow with `options`."""
    return dt.grow_forest(data, 1, **options).nbytes


def grow_forest(
    data: dt.Dataset, tree_count: int, member_bytes: int, progress: Progress = None, **options: Any
) -> dt.Forest:
    """Call `dt.grow_forest`. `member_bytes`, from `measure_member_bytes`, is for the job's memory estimate."""
    return dt.grow_forest(data, tree_count, progress=progress, **options)


def compute_root_scores(training: dt.Dataset, features: list[str]) -> pd.DataFrame:
    """Return the split scores at the root, with one row for each of `features`."""
    algorithm = list_applicable_algorithms(training)[0]
    criterion = ENTROPY.name if "criterion" in OPTIONS_BY_ALGORITHM[algorithm] and not training.is_regression else None
    root = dt.grow(replace(training, features=tuple(features)), algorithm, max_depth=0, criterion=criterion)
    return dt.explain(root).candidates


def build_png_source(tree: dt.Tree) -> str:
    """Return the SVG that is rasterized for the PNG download."""
    return to_bitmap_svg(tree, more=t("player.folded", count="{count}"))


def format_text_preview(tree: dt.Tree) -> str:
    """Return `to_text(tree)`, truncated with an ellipsis after `_MAX_PREVIEW_LINE_COUNT` lines."""
    lines = dt.to_text(tree, max_lines=_MAX_PREVIEW_LINE_COUNT + 1).splitlines()
    return "\n".join(lines[:_MAX_PREVIEW_LINE_COUNT] + ["…"] * (len(lines) > _MAX_PREVIEW_LINE_COUNT))


def render_report_figure(tree_report: report.Report, name: str) -> str:
    """Return the SVG of the figure `name` of `tree_report`."""
    return report.build_figure_renderers(tree_report)[name]()


def render_solution_html(*arguments: Any) -> str:
    return renderers.render_document(t("solution.title"), [solution.build_worked_solution(*arguments)])


def render_solution_markdown(*arguments: Any) -> str:
    return renderers.to_markdown(solution.build_worked_solution(*arguments))


def render_homework_preview(homework_set: Homework) -> str:
    """Return the HTML of variant 1's sheet, without its formula blocks."""
    return "".join(to_html(block) for block in homework.build_sheet(homework_set, 1) if not isinstance(block, Formula))


# Costs. Each estimator receives the arguments of its function.


def _estimate_reading(*arguments: object, **_: object) -> _Cost:
    """Estimate reading the file whose bytes are among `arguments`. A sample, which is a path, needs no estimate."""
    estimates = (memory.estimate_reading_memory(argument) for argument in arguments if isinstance(argument, bytes))
    return _Cost("frame.reading", next(estimates, None))


def _estimate_growth(data: dt.Dataset, algorithm: str = "id3", **options: Any) -> _Cost:
    return _Cost("frame.growing", memory.estimate_training_memory(data, algorithm, **options))


def _estimate_cross_validation(tree: dt.Tree, folds: int, *_: object) -> _Cost:
    estimate = memory.estimate_training_memory(tree.data, tree.algorithm.name, **vars(tree.limits))
    return _Cost("frame.cross_validating", estimate, folds)


def _estimate_forest(data: dt.Dataset, tree_count: int, member_bytes: int, **_: object) -> _Cost:
    growth_bytes = memory.estimate_training_memory(data, "cart").bytes
    max_tree_count = max(1, int(_TREE_COUNT_SAFETY_FACTOR * (RESULTS.max_job_bytes - growth_bytes) / member_bytes))
    params: dict[str, object] = {"count": tree_count, "most": max_tree_count}
    estimate = MemoryEstimate(growth_bytes + tree_count * member_bytes, "memory_for_trees", params)
    return _Cost("forest.growing", estimate, tree_count)


def _estimate_search(data: dt.Dataset, **_: object) -> _Cost:
    estimates = [memory.estimate_training_memory(data, name) for name in list_applicable_algorithms(data)]
    largest_estimate = max(estimates, key=lambda estimate: estimate.bytes)
    return _Cost("good.searching", largest_estimate, _SEARCH_TREES_PER_ALGORITHM * len(estimates))


def _estimate_document(*_: object, **__: object) -> _Cost:
    return _Cost("frame.writing", is_document=True)


_READERS = (dt.read_table, dt.read_cells, case_files.read_test_rows, case_files.read_in_any_language)
_DOCUMENT_WRITERS = (
    *(dt.to_html, report.render_report, render_solution_html, render_solution_markdown, build_site_zip),
    *(homework.render_sheets, homework.build_sheet_archive, homework.render_solutions, homework.write_answer_key_csv),
    homework.build_answers_workbook,
)
_COST_ESTIMATORS: dict[Callable[..., Any], Callable[..., _Cost]] = {
    **dict.fromkeys(_READERS, _estimate_reading),
    **dict.fromkeys(_DOCUMENT_WRITERS, _estimate_document),
    homework.mark_homework: lambda *_: _Cost(is_document=True),
    dt.grow: _estimate_growth,
    dt.check_tree: lambda *_, **__: _Cost(tree_count=_CHECK_TREE_COUNT),
    dt.cross_validate: _estimate_cross_validation,
    cross_validate_pruned: _estimate_cross_validation,
    dt.cross_validate_alpha: lambda path, folds, _: _estimate_cross_validation(path.tree, folds),
    measure_member_bytes: lambda data, **_: _estimate_growth(data, "cart"),
    grow_forest: _estimate_forest,
    dt.find_good_tree: _estimate_search,
}
_SLOW_FUNCTIONS = {
    *(dt.first_difference, dt.forest_curve, dt.practice.make_exercise, render_homework_preview),
    *(build_png_source, render_report_figure, solution.render_tree_svg),
}
"""These can take a tenth of a second on a small table, as can the viewer's scenes."""
_SERVER_FUNCTIONS = {dt.Table.dataset, dt.hold_out, dt.baseline, dt.PruningPath.build_subtree}
"""These are vectorised, and take less time than transferring their inputs and results would."""
