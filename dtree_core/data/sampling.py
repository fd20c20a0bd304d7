"""Seeded hold-outs and folds that keep the proportions of the classes."""

import numpy as np

from dtree_core.arrays import Ints, Segments
from dtree_core.errors import DataError, check_number, check_type

from .dataset import Dataset


def hold_out(data: Dataset, share: float = 0.3, seed: int = 0) -> tuple[Dataset, Dataset]:
    """Divide a table at random into a training set and a test set, keeping the classes' proportions.

    Parameters
    ----------
    data : Dataset
    share : float
        The share of the rows in the test set. Every class keeps at least one row for training.
    seed : int

    Returns
    -------
    tuple of two Datasets
        The training set and the test set.

    Examples
    --------
    >>> loan = dt.load("datasets/loan-en.csv")
    >>> [len(part) for part in dt.hold_out(loan, 0.2)]
    [12, 3]
    """
    check_type("data", data, Dataset)
    check_number("share", share, minimum=0.01, maximum=0.9)
    order, strata = _shuffle_within_classes(data, seed)
    # Systematic sampling along the class-sorted order rounds both each class's count and the total.
    is_held_out = np.diff(np.floor(np.arange(len(data) + 1) * share + 0.5)) > 0
    is_held_out[strata.first_indices[strata.sum(~is_held_out) == 0]] = False
    if not is_held_out.any():
        raise DataError("too_few_rows", least=max(len(data) + 1, int(np.ceil(0.5 / share))), count=len(data))
    return data.take(np.sort(order[~is_held_out])), data.take(np.sort(order[is_held_out]))


def assign_folds(data: Dataset, folds: int, seed: int = 0) -> Ints:
    """Return each row's fold index, stratified by class. With fewer rows than `folds`, each row is a fold.

    Raise DataError if `folds` or the row count is below 2.
    """
    check_number("folds", folds, minimum=2, is_integer=True)
    if len(data) < 2:
        raise DataError("too_few_rows", least=2, count=len(data))
    fold = np.empty(len(data), dtype=np.int64)
    fold[_shuffle_within_classes(data, seed)[0]] = np.arange(len(data)) % folds
    return fold


def _shuffle_within_classes(data: Dataset, seed: int) -> tuple[Ints, Segments]:
    """Return row indices sorted by class and shuffled within each class, and one segment for each class.

    The classes are those of the first target. In regression, all rows form one segment.
    """
    order = np.random.default_rng(int(check_number("seed", seed, minimum=0, is_integer=True))).permutation(len(data))
    stratum = np.zeros(len(data), dtype=np.int64) if data.is_regression else data.outcomes[0]
    order = order[stratum[order].argsort(kind="stable")]
    return order, Segments.from_sorted_keys(stratum[order])
