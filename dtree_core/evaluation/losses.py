"""Prediction losses by case, by node, and along a sequence of subtrees or forest sizes.

A loss is 1 for a wrong class, or the squared error, averaged over the targets.
"""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtree_core.arrays import Floats, Ints, Segments, divide_or_zero, sum_by_index
from dtree_core.data.dataset import Dataset
from dtree_core.data.schema import Schema
from dtree_core.errors import DataError, check_type
from dtree_core.model.prediction import Cases, add_estimates, convert_cases_to_frame
from dtree_core.model.subtrees import Subtrees
from dtree_core.model.traversal import Visits, has_missing, iter_batch_visits, iter_level_visits
from dtree_core.model.tree import Forest, Tree, argmax_classes

_ROUNDING_TOLERANCE = 1e-14


def encode_labelled_cases(schema: Schema, cases: Cases) -> tuple[Floats, NDArray[Any]]:
    """Encode the cases that have a target, as features (features, cases) and outcomes (targets, cases).

    A class is its index in `schema.classes`, or −1 if the training table lacks it. Raise DataError if no case has all
    its targets.
    """
    if isinstance(cases, Dataset) and cases.schema is schema:
        return cases.matrix, cases.outcomes
    frame = convert_cases_to_frame(cases)
    matrix, outcomes = schema.encode(frame, schema.features), schema.encode(frame, schema.targets)
    is_labelled = ~has_missing(outcomes)
    if not is_labelled.any():
        raise DataError("empty_target", column=", ".join(schema.targets))
    if not is_labelled.all():
        matrix, outcomes = matrix.compress(is_labelled, axis=1), outcomes[:, is_labelled]
    if schema.is_regression:
        return matrix, outcomes
    first_class = np.array([[class_slice.start] for class_slice in schema.class_slices])
    return matrix, np.where(outcomes < 0, -1, outcomes + first_class).astype(np.int64)


def compute_predictions(schema: Schema, estimates: Floats) -> NDArray[Any]:
    """Convert `estimates` (cases, classes or targets) to numbers or class indices of shape (targets, cases)."""
    return (estimates if schema.is_regression else argmax_classes(schema, estimates)).T


def compute_losses(schema: Schema, predicted: NDArray[Any], outcomes: NDArray[Any]) -> Floats:
    """Return each case's loss, shape (cases,). `predicted` and `outcomes` have shape (targets, cases)."""
    target_losses = _compute_squared_errors(predicted, outcomes) if schema.is_regression else predicted != outcomes
    mean: Floats = target_losses.mean(axis=0) if len(target_losses) > 1 else target_losses[0].astype(float, copy=False)
    return mean


def _compute_squared_errors(predicted: Floats, outcomes: Floats) -> Floats:
    """Return squared errors, with 0 for the rounding error that a mixture of exactly correct leaves can have."""
    absolute_errors = np.abs(predicted - outcomes)
    return np.where(absolute_errors > _ROUNDING_TOLERANCE * np.abs(outcomes), absolute_errors**2, 0.0)


def compute_node_losses(tree: Tree, matrix: Floats, outcomes: NDArray[Any], cases: Ints) -> tuple[Floats, Floats]:
    """Return two arrays of shape (nodes,), summed over the columns `cases` of `matrix` and `outcomes`.

    The first is each node's loss as a leaf on the cases that reach it. The second is each inner node's loss on the
    cases that stop there because no branch matches.
    """
    node_count, is_incomplete = len(tree.parent), has_missing(matrix)[cases]
    predicted = np.ascontiguousarray(compute_predictions(tree.schema, tree.estimate))
    leaf_loss, terminal_loss = np.zeros(node_count), np.zeros(node_count)
    for visits in chain(
        iter_level_visits(tree, matrix, cases[~is_incomplete]), iter_batch_visits(tree, matrix, cases[is_incomplete])
    ):
        loss = (
            compute_losses(tree.schema, predicted.take(visits.node, axis=1), outcomes.take(visits.case, axis=1))
            * visits.part
        )
        leaf_loss += sum_by_index(visits.node, loss, node_count)
        terminal_loss += sum_by_index(visits.node[visits.ends], loss[visits.ends], node_count)
    return leaf_loss, terminal_loss * tree.is_inner


def error_curve(subtrees: Subtrees, cases: Cases) -> Floats:
    """Compute the error of every subtree on a pruning path.

    Parameters
    ----------
    subtrees : PruningPath
    cases : DataFrame or Dataset
        Rows with their targets.

    Returns
    -------
    ndarray
        The error rate, or the mean squared error, of each subtree.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.error_curve(dt.pruning_path(tree), tree.data).tolist()
    [0.0, 0.4]
    """
    check_type("subtrees", subtrees, Subtrees)
    return compute_error_curve(subtrees, *encode_labelled_cases(subtrees.tree.schema, cases))


def compute_error_curve(subtrees: Subtrees, matrix: Floats, outcomes: NDArray[Any]) -> Floats:
    """Return the mean loss of each of `subtrees` on cases that `encode_labelled_cases` has encoded."""
    tree = subtrees.tree
    is_incomplete = has_missing(matrix)
    leaf_loss, terminal_loss = compute_node_losses(tree, matrix, outcomes, np.flatnonzero(~is_incomplete))
    start_steps = np.zeros(len(terminal_loss), dtype=np.int64)
    total_loss = subtrees.sum_over_leaves(leaf_loss) + subtrees.sum_over_step_ranges(
        start_steps, subtrees.collapse_step, terminal_loss
    )
    for visits in iter_batch_visits(tree, matrix, np.flatnonzero(is_incomplete)):
        total_loss += _sum_fractional_losses(subtrees, visits, outcomes)
    return np.maximum(total_loss, 0) / len(is_incomplete)


def _sum_fractional_losses(subtrees: Subtrees, visits: Visits, outcomes: NDArray[Any]) -> Floats:
    """Return each subtree's total loss on the cases that missing values divide among leaves, shape (subtrees,).

    Such a case is predicted by a mixture of leaves. An event is a (case, step) pair at which a node enters or leaves
    the mixture, and the loss is computed once for each event.
    """
    tree, step_stride = subtrees.tree, len(subtrees) + 1
    start = np.where(visits.ends, 0, subtrees.collapse_step[visits.node])
    is_active = start < subtrees.removal_step[visits.node]
    visits, start = visits.take(is_active), start[is_active]
    event_keys = np.concatenate(
        [visits.case * step_stride + start, visits.case * step_stride + subtrees.removal_step[visits.node]]
    )
    event_keys, event_index = np.unique(event_keys, return_inverse=True)
    case, step = np.divmod(event_keys, step_stride)
    case_segments = Segments.from_sorted_keys(case)
    contributions = (visits.part * estimate[visits.node] for estimate in tree.estimate.T)
    mixture = np.column_stack(
        [
            case_segments.compute_running_sums(
                sum_by_index(event_index, np.append(contribution, -contribution), len(event_keys))
            )
            for contribution in contributions
        ]
    )
    loss = compute_losses(tree.schema, compute_predictions(tree.schema, mixture), outcomes[:, case])
    stop_step = np.append(step[1:], 0)
    stop_step[case_segments.last_indices] = 0
    return subtrees.sum_over_step_ranges(step, stop_step, loss)


def forest_curve(forest: Forest, cases: Cases | None = None) -> Floats:
    """Compute the error of the first 1, 2, … trees of a forest.

    Parameters
    ----------
    forest : Forest
    cases : DataFrame or Dataset, optional
        Without them the error is out of bag: each training row is predicted by the trees that did not draw it, and
        counts once there is such a tree.

    Returns
    -------
    ndarray
        The error rate, or the mean squared error, for each number of trees.

    Examples
    --------
    >>> len(dt.forest_curve(dt.grow_forest(dt.make_points(), 5)))
    5
    """
    check_type("forest", forest, Forest)
    schema = forest.schema
    matrix, outcomes = encode_labelled_cases(schema, forest.data if cases is None else cases)
    is_incomplete = has_missing(matrix)
    estimate_sum, vote_count = (
        np.zeros((len(is_incomplete), schema.estimate_width)),
        np.zeros(len(is_incomplete)),
    )
    errors = []
    for tree in forest.trees:
        is_predicted = np.ones(len(is_incomplete), dtype=bool)
        if cases is None:
            is_predicted[tree.config.root_rows] = False
        add_estimates(
            estimate_sum,
            tree,
            matrix,
            np.flatnonzero(is_predicted & ~is_incomplete),
            np.flatnonzero(is_predicted & is_incomplete),
        )
        vote_count += is_predicted
        loss = compute_losses(
            schema, compute_predictions(schema, divide_or_zero(estimate_sum, vote_count[:, None])), outcomes
        )[vote_count > 0]
        errors.append(loss.mean() if len(loss) else np.nan)
    return np.array(errors)
