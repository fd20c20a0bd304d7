"""A model's scores as blocks: the summary, the confusion matrix and the feature importances."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.evaluation.scores import Scores
from dtree_core.render.blocks import Block, Cell, Heading, TableBlock, Text
from dtree_core.render.catalogue import t
from dtree_core.render.documents.splitting import build_class_cells

_MAX_UNSEEN_CLASS_COUNT = 10
_MAX_FEATURE_COUNT = 30


def _format_percent(fraction: float) -> str:
    return "–" if np.isnan(fraction) else f"{fraction:.1%}"


def build_score_table(results: Mapping[str, Sequence[Scores]]) -> TableBlock:
    """Tabulate accuracy, or RMSE and R², beside the baseline's score for each row set.

    `results` maps a row set's name to (model scores, baseline scores), and must include "training".
    """
    is_regression = results["training"][0].schema.is_regression
    rows = []
    for name, (model, baseline) in results.items():
        if is_regression:
            cells = [numbers.format_significant(scores.rmse, 4) for scores in (model, baseline)]
            cells.insert(1, "–" if np.isnan(model.r2) else f"{model.r2 + 0.0:.3f}".replace("-0.000", "0.000"))
        else:
            cells = [_format_percent(model.accuracy), _format_percent(baseline.accuracy)]
        rows.append([t(f"rows.{name}"), str(len(model)), *cells])
    names = ["RMSE", "R²", t("score.mean_baseline")] if is_regression else [t("score.accuracy"), t("score.baseline")]
    return TableBlock(["", t("rule.rows"), *names], rows)


def build_confusion_table(scores: Scores, target_index: int) -> TableBlock:
    """Return one target's confusion matrix, with recall, precision and F1."""
    target, classes = (
        scores.schema.targets[target_index],
        build_class_cells(scores.schema)[scores.schema.class_slices[target_index]],
    )
    table, rates = scores.confusion(target), scores.by_class(target)
    counts, unseen = table.to_numpy(), list(table.index[len(classes) :])
    if len(unseen) > _MAX_UNSEEN_CLASS_COUNT:
        last = len(classes) + _MAX_UNSEEN_CLASS_COUNT
        counts = np.vstack([counts[:last], counts[last:].sum(axis=0)])
        unseen[_MAX_UNSEEN_CLASS_COUNT:] = ["…"]
    names = [*classes, *(Cell(label, note=t("score.new_class")) for label in unseen)]
    recalls = [*map(_format_percent, rates["recall"]), *[_format_percent(0)] * len(unseen)]
    rows: list[list[str | Cell]] = [
        [name, *(Cell(str(count), bar_fraction=count / counts.max()) for count in row_counts), recall]
        for name, row_counts, recall in zip(names, counts, recalls, strict=True)
    ]
    rows.append([t("score.precision"), *map(_format_percent, rates["precision"]), ""])
    rows.append(["F1", *map(_format_percent, rates["f1"]), ""])
    return TableBlock([t("score.actual_by_predicted"), *classes, t("score.recall")], rows)


def build_baseline_warning(model: Scores, baseline: Scores) -> list[Text]:
    """Return a warning if `model` is no better than the single-leaf `baseline`, else an empty list."""
    if model.error < baseline.error:
        return []
    if model.schema.is_regression:
        return [Text("score.no_better_than_mean")]
    baseline_outcome = ", ".join(model.schema.classes[class_index] for class_index in baseline.predicted[:, 0])
    return [
        Text(
            "score.no_better",
            own=_format_percent(model.accuracy),
            baseline=_format_percent(baseline.accuracy),
            outcome=baseline_outcome,
        )
    ]


def build_importance_table(feature_importances: pd.Series[float]) -> list[Block]:
    """Return a heading and a table of the `_MAX_FEATURE_COUNT` largest importances, as percentages with bars."""
    largest = feature_importances.nlargest(_MAX_FEATURE_COUNT)
    rows: list[list[str | Cell]] = [
        [str(name), Cell(_format_percent(importance), bar_fraction=importance / (largest.max() or 1))]
        for name, importance in largest.items()
    ]
    return [Heading(Text("score.importance")), TableBlock([t("data.features"), t("score.importance_share")], rows)]
