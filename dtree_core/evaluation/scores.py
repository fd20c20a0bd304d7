"""Score a model on test cases or by cross-validation, and compute the importance of its features."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dtree_core import numbers
from dtree_core.arrays import Floats, sum_by_index
from dtree_core.data.cells import normalize_whitespace
from dtree_core.data.schema import UNSEEN_CODE, Schema, match_column_names
from dtree_core.errors import DataError, check_choice, check_type
from dtree_core.information import normalize_weights
from dtree_core.model.prediction import Cases, compute_estimates, convert_cases_to_frame
from dtree_core.model.traversal import has_missing
from dtree_core.model.tree import Model, Tree, get_trees

from .folds import grow_fold_trees
from .losses import compute_losses, compute_predictions, encode_labelled_cases


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """The scores of a model on some cases. Every case counts once, whatever its weight in training."""

    schema: Schema
    actual: NDArray[Any]  # (targets, cases): numbers, or indices in `schema.classes`; −1 for an unseen class
    estimates: Floats  # (cases, classes) of probabilities, or (cases, targets) of numbers
    unseen_labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by target: the label at each −1

    @cached_property
    def predicted(self) -> NDArray[Any]:
        """(targets, cases): the predicted numbers or class indices."""
        return compute_predictions(self.schema, self.estimates)

    def __repr__(self) -> str:
        return f"<Scores on {len(self)} cases: error {self.error:.4g}>"

    def _repr_html_(self) -> str:
        from dtree_core.render.notebook import render_scores

        return render_scores(self)

    def __len__(self) -> int:
        return int(self.actual.shape[1])

    @property
    def error(self) -> float:
        """The error rate, or the mean squared error."""
        return float(compute_losses(self.schema, self.predicted, self.actual).mean())

    @property
    def accuracy(self) -> float:
        self._require_task(regression=False)
        return 1 - self.error

    @property
    def rmse(self) -> float:
        self._require_task(regression=True)
        return float(np.sqrt(self.error))

    @property
    def r2(self) -> float:
        """R², averaged over the targets; NaN if a target is constant."""
        self._require_task(regression=True)
        variance = self.actual.var(axis=1)
        mean_squared_error = ((self.predicted - self.actual) ** 2).mean(axis=1)
        return float(np.mean(1 - mean_squared_error / np.where(variance, variance, np.nan)))

    def confusion(self, target: str | None = None) -> pd.DataFrame:
        """Return the confusion matrix: actual classes by predicted classes. Unseen classes have the last rows.

        `target` defaults to the first target. Raise DataError for regression.
        """
        self._require_task(regression=False)
        schema = self.schema
        target_index = schema.targets.index(check_choice("target", target or schema.targets[0], schema.targets))
        class_slice = schema.class_slices[target_index]
        classes, class_count = list(schema.classes[class_slice]), class_slice.stop - class_slice.start
        codes, unseen = pd.factorize(np.array(self.unseen_labels.get(schema.targets[target_index], ()), dtype=object))
        actual, row_labels = self.actual[target_index] - class_slice.start, [*classes, *unseen]
        actual[actual < 0] = class_count + codes
        counts = np.bincount(
            actual * class_count + self.predicted[target_index] - class_slice.start,
            minlength=len(row_labels) * class_count,
        )
        return pd.DataFrame(counts.reshape(-1, class_count), pd.Index(row_labels, dtype=object), classes)

    def by_class(self, target: str | None = None) -> pd.DataFrame:
        """Return each class's precision, recall and F1; NaN where the denominator is 0.

        `target` names one of several target columns; the default is the first.
        """
        table = self.confusion(target)
        counts = table.to_numpy()
        true_positives = pd.Series(counts.diagonal(), table.columns)
        predicted, actual = counts.sum(axis=0), counts.sum(axis=1)[: len(true_positives)]
        return pd.DataFrame(
            {
                "precision": true_positives / predicted,
                "recall": true_positives / actual,
                "f1": 2 * true_positives / (predicted + actual),
            }
        )

    @property
    def has_roc(self) -> bool:
        """Whether there is one target with two classes, and both occur among the cases."""
        return (
            len(self.schema.classes) == 2 and len(self.schema.targets) == 1 and {0, 1} <= set(self.actual[0].tolist())
        )

    @property
    def positive_class(self) -> int:
        """The index of the ROC curve's positive class: the class named like "yes", or else the rarer one."""
        named_class = self.schema.positive_class
        return int(np.bincount(self.actual[0][self.actual[0] >= 0]).argmin()) if named_class is None else named_class

    def roc(self) -> pd.DataFrame:
        """Return the false and true positive rates at each probability threshold, descending from infinity.

        Raise DataError unless `has_roc`.
        """
        if not self.has_roc:
            raise DataError("needs_two_classes")
        scores, threshold_index = np.unique(-self.estimates[:, self.positive_class], return_inverse=True)
        is_positive = self.actual[0] == self.positive_class
        rates = {
            name: np.append(0, np.bincount(threshold_index, mask).cumsum() / mask.sum())
            for name, mask in (("false_positive_rate", ~is_positive), ("true_positive_rate", is_positive))
        }
        return pd.DataFrame({"threshold": np.append(np.inf, -scores), **rates})

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        curve = self.roc()
        return float(np.trapezoid(curve["true_positive_rate"].to_numpy(), curve["false_positive_rate"].to_numpy()))

    def _require_task(self, regression: bool) -> None:
        """Raise `DataError` unless `regression` matches the type of the target."""
        if self.schema.is_regression != regression:
            raise DataError(
                "classification_scores" if regression else "regression_scores", column=self.schema.targets[0]
            )


def evaluate(model: Model, cases: Cases) -> Scores:
    """Score a model. Cases with no target are left out.

    Parameters
    ----------
    model : Tree or Forest
    cases : DataFrame or Dataset
        Rows with their targets.

    Returns
    -------
    Scores
        `accuracy`, `confusion()` and `by_class()` for classes; `rmse` and `r2` for numbers.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.evaluate(tree, tree.data).accuracy
    1.0
    """
    matrix, outcomes = encode_labelled_cases(get_trees(model)[0].schema, cases)
    return Scores(
        model.schema, outcomes, compute_estimates(model, matrix), _list_unseen_labels(model.schema, cases, outcomes)
    )


def _list_unseen_labels(schema: Schema, cases: Cases, outcomes: NDArray[Any]) -> dict[str, list[str]]:
    """Return, for each target, the label of each case whose class in `outcomes` is −1."""
    if schema.is_regression or outcomes.min() >= 0:
        return {}
    frame = convert_cases_to_frame(cases)
    positions = match_column_names(list(frame.columns), list(schema.frame.columns))
    columns = {name: frame.iloc[:, positions[name]] for name in schema.targets}
    codes = np.array([schema.encode_column(column, name)[0] for name, column in columns.items()])
    is_unseen = (codes == UNSEEN_CODE) & ~has_missing(codes)
    return {
        name: [normalize_whitespace(numbers.format_label(value)) for value in column[mask]]
        for (name, column), mask in zip(columns.items(), is_unseen, strict=True)
    }


def baseline(tree: Tree) -> Tree:
    """Give the root alone, which always predicts the majority class or the mean.

    Parameters
    ----------
    tree : Tree

    Returns
    -------
    Tree

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.evaluate(dt.baseline(tree), tree.data).accuracy
    0.6
    """
    check_type("tree", tree, Tree)
    return tree.collapse_nodes(np.zeros(1, dtype=np.int64))


def cross_validate(
    tree: Tree,
    folds: int = 10,
    seed: int = 0,
    prune: Callable[[Tree], Tree] | None = None,
    progress: Callable[[float], object] | None = None,
) -> Scores:
    """Predict each training row by a tree that was grown with the same settings, but without the row's fold.

    Parameters
    ----------
    tree : Tree
    folds : int
    seed : int
    prune : callable, optional
        It takes each fold's tree and returns the pruned one.
    progress : callable, optional
        It is called with the share of the work that is done.

    Returns
    -------
    Scores

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> len(dt.cross_validate(tree, folds=5))
    15
    """
    check_type("tree", tree, Tree)
    data = tree.data
    predicted = np.empty((len(data), data.estimate_width))
    for fold_tree, is_held_out in grow_fold_trees(tree, folds, seed, progress):
        matrix = data.matrix.compress(is_held_out, axis=1)
        predicted[is_held_out] = compute_estimates(prune(fold_tree) if prune else fold_tree, matrix)
    return Scores(data, data.outcomes, predicted)


def importance(model: Model) -> pd.Series:
    """Compute each feature's share of the decrease in impurity over all splits.

    Parameters
    ----------
    model : Tree or Forest
        For a forest, the result is the mean over its trees.

    Returns
    -------
    Series
        By feature. The shares add up to 1, unless there is no split.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.importance(tree).idxmax()
    'has_job'
    """
    trees = get_trees(model)
    return pd.Series(
        normalize_weights(np.sum([normalize_weights(_sum_decreases_by_feature(tree)) for tree in trees], axis=0)),
        model.schema.features,
    )


def _sum_decreases_by_feature(tree: Tree) -> Floats:
    """Return the total decrease in N_t·H_t over each feature's splits, shape (features,)."""
    decrease = tree.compute_cost_decrease(tree.statistics.weight * tree.statistics.impurity)
    return sum_by_index(tree.splits.by_node.feature[tree.is_inner], decrease[tree.is_inner], len(tree.schema.features))
