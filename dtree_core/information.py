"""Entropy and its relatives, in bits.

Every function takes counts or probabilities: weights are divided by their sum. A joint table has a row for each value
of the condition (X, or the feature A) and a column for each value of the outcome (Y, or the class).
"""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import TIE_TOLERANCE, Floats, divide_or_zero
from .errors import DataError

_MIN_POSITIVE_FLOAT = np.finfo(float).tiny


def compute_x_log_x(values: Floats) -> Floats:
    """Compute x·log₂x for each element, with 0·log 0 = 0."""
    result: Floats = np.log2(values.clip(_MIN_POSITIVE_FLOAT, np.inf))
    result *= values
    return result


def normalize_weights(weights: Floats) -> Floats:
    """Divide `weights` by their sum along the last axis. An all-zero distribution stays zero."""
    return divide_or_zero(weights, weights.sum(axis=-1, keepdims=True))


def compute_entropies(weights: Floats) -> Floats:
    """Compute the entropy in bits of each distribution along the last axis; 0 for an all-zero one."""
    result: Floats = 0.0 - compute_x_log_x(normalize_weights(weights)).sum(axis=-1)
    return result


def entropy(weights: ArrayLike) -> float:
    """Compute the entropy H = −Σ p·log₂p.

    Parameters
    ----------
    weights : array
        Counts or probabilities. Of a joint table, the result is the joint entropy H(X,Y).

    Returns
    -------
    float
        In bits.

    Examples
    --------
    >>> round(dt.entropy([9, 6]), 3)
    0.971
    """
    return float(compute_entropies(validate_weights(weights).ravel()))


def conditional_entropy(table: ArrayLike) -> float:
    """Compute H(Y|X): the entropy of each row of a table, weighted by the row's share.

    Parameters
    ----------
    table : array of shape (values, classes)
        Counts or probabilities, with a row for each value of the feature.

    Returns
    -------
    float
        In bits.

    Examples
    --------
    >>> round(dt.conditional_entropy([[2, 3], [3, 2], [4, 1]]), 3)
    0.888
    """
    joint = validate_table(table)
    return float(normalize_weights(joint.sum(axis=1)) @ compute_entropies(joint))


def information_gain(table: ArrayLike) -> float:
    """Compute g(D,A) = H(D) − H(D|A), which is also the mutual information I(X;Y).

    Parameters
    ----------
    table : array of shape (values, classes)
        Counts or probabilities, with a row for each value of the feature.

    Returns
    -------
    float
        In bits.

    Examples
    --------
    >>> round(dt.information_gain([[2, 3], [3, 2], [4, 1]]), 3)
    0.083
    """
    gain = entropy(validate_table(table).sum(axis=0)) - conditional_entropy(table)
    return gain if gain > TIE_TOLERANCE else 0.0


def split_information(table: ArrayLike) -> float:
    """Compute H_A(D), the entropy in bits of the row totals of `table`, shape (values, classes)."""
    return entropy(validate_table(table).sum(axis=1))


def gain_ratio(table: ArrayLike) -> float:
    """Compute g_R(D,A) = g(D,A) / H_A(D).

    Parameters
    ----------
    table : array of shape (values, classes)
        Counts or probabilities, with a row for each value of the feature.

    Returns
    -------
    float
        0 for a feature with one value.

    Examples
    --------
    >>> round(dt.gain_ratio([[2, 3], [3, 2], [4, 1]]), 3)
    0.052
    """
    split = split_information(table)
    return information_gain(table) / split if split > 0 else 0.0


def compute_surprisals(weights: ArrayLike) -> Floats:
    """Compute log₂(1/p) for each outcome, which is infinite where p = 0."""
    with np.errstate(divide="ignore"):
        return 0.0 - np.log2(normalize_weights(validate_weights(weights).ravel()))


def cross_entropy(weights: ArrayLike, model: ArrayLike) -> float:
    """Compute H(P,Q) = Σ p·log₂(1/q) for P = `weights` and Q = `model`. It is infinite if any q = 0 where p > 0."""
    p, information = normalize_weights(validate_weights(weights).ravel()), compute_surprisals(model)
    if p.shape != information.shape:
        raise DataError("unequal_lengths")
    return float((p[p > 0] * information[p > 0]).sum())


def relative_entropy(weights: ArrayLike, model: ArrayLike) -> float:
    """Compute the Kullback–Leibler divergence D(P‖Q) = H(P,Q) − H(P) for P = `weights` and Q = `model`."""
    divergence = cross_entropy(weights, model) - entropy(weights)
    return divergence if divergence > TIE_TOLERANCE else 0.0


def compute_independent_joint(table: ArrayLike) -> Floats:
    """Compute p(x)·p(y): the joint distribution with the marginals of `table` in which X and Y are independent."""
    joint = validate_table(table)
    return np.outer(normalize_weights(joint.sum(axis=1)), normalize_weights(joint.sum(axis=0)))


def gini(weights: ArrayLike) -> float:
    """Compute the Gini index 1 − Σ p² of one distribution."""
    return float(compute_gini_indices(validate_weights(weights).ravel()))


def compute_gini_indices(weights: Floats) -> Floats:
    """Compute the Gini index 1 − Σ p² of each distribution along the last axis."""
    p = normalize_weights(weights)
    result: Floats = (p * (1 - p)).sum(axis=-1)
    return result


def compute_error_rates(weights: Floats) -> Floats:
    """Compute the misclassification rate 1 − max p of each distribution along the last axis."""
    total = weights.sum(axis=-1)
    return divide_or_zero(total - weights.max(axis=-1), total)


def validate_weights(weights: ArrayLike) -> Floats:
    """Return `weights` as floats. Raise DataError unless they are finite, non-negative and not all zero."""
    try:
        values = np.asarray(weights, dtype=float)
    except TypeError, ValueError:
        raise DataError("bad_weights") from None
    with np.errstate(over="ignore", invalid="ignore"):
        total = values.sum()
    if not np.isfinite(total) or (values < 0).any():
        raise DataError("bad_weights")
    if total == 0:
        raise DataError("zero_weights")
    return values


def validate_table(table: ArrayLike) -> Floats:
    """Apply `validate_weights`, and raise DataError unless `table` is two-dimensional."""
    joint = validate_weights(table)
    if joint.ndim != 2:
        raise DataError("not_a_table")
    return joint
