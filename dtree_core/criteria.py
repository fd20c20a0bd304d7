"""Impurity criteria, which score splits during growth and cost leaves during pruning."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, NumericArray
from .data.dataset import MAX_CLASSES
from .information import compute_entropies, compute_error_rates, compute_gini_indices, compute_x_log_x


@dataclass(frozen=True)
class Criterion:
    """A named measure of impurity."""

    name: str
    compute_impurity: Callable[[Floats], Floats] | None
    """Maps class weights of shape (..., classes) to impurities of shape (...). None for a regression criterion."""

    @property
    def is_for_regression(self) -> bool:
        return self.compute_impurity is None


@dataclass(frozen=True)
class SplitCriterion(Criterion):
    """A criterion that the split search can optimise.

    A node has a weight and a vector of sums: a weight for each class, or the weighted sum of each target. Its impurity
    must be a function of the weight and of Σ compute_term(sum). The search can then update it as single rows change
    sides, at a cost that does not depend on the number of classes.
    """

    compute_term: Callable[[NumericArray], NumericArray]
    """Maps each of a node's sums to its term."""
    compute_weight_term: Callable[[NumericArray], NumericArray]
    """Maps a node's weight to the part of its purity that depends only on that weight."""
    compute_term_bound: Callable[[Floats], Floats]
    """Maps a node's weight to an upper bound on |Σ terms| over its classes."""
    is_additive: bool = False
    """Whether the weight term is added to Σ terms. Otherwise it divides Σ terms."""

    def compute_purity(self, term_sum: NumericArray, weight_term: NumericArray) -> Floats:
        """Return −weight × impurity, up to a constant that no split changes. It may overwrite `term_sum`.

        `term_sum` is Σ compute_term(sum), and `weight_term` is compute_weight_term(weight).
        """
        out = term_sum if term_sum.dtype.kind == "f" else None
        purity: Floats = (np.add if self.is_additive else np.divide)(term_sum, weight_term, out=out)
        return purity


def _compute_entropy_term_bound(weight: Floats) -> Floats:
    """Bound |Σ w·log w| = |W·(log W − H)|, where H is at most the log of the class count of both sides."""
    bound: Floats = np.abs(compute_x_log_x(weight)) + weight * np.log2(2 * MAX_CLASSES)
    return bound


def _compute_negative_x_log_x(weight: Floats) -> Floats:
    return -compute_x_log_x(weight)


def _replace_zero_weight(weight: NumericArray) -> NumericArray:
    """Return `weight`, a whole number of units, as a divisor: 0 becomes 1, so that an empty side has the purity 0."""
    return np.maximum(weight, 1)


GINI = SplitCriterion("gini", compute_gini_indices, np.square, _replace_zero_weight, np.square)
ENTROPY = SplitCriterion(
    "entropy",
    compute_entropies,
    compute_x_log_x,
    _compute_negative_x_log_x,
    _compute_entropy_term_bound,
    is_additive=True,
)
ERROR_RATE = Criterion("error", compute_error_rates)
SQUARED_ERROR = SplitCriterion("squared_error", None, np.square, _replace_zero_weight, np.square)

CRITERIA = {criterion.name: criterion for criterion in (GINI, ENTROPY, ERROR_RATE, SQUARED_ERROR)}


def get_split_criteria(for_regression: bool) -> dict[str, SplitCriterion]:
    """Return the split criteria for regression or for classification, by name. The first is CART's default."""
    return {
        name: criterion
        for name, criterion in CRITERIA.items()
        if isinstance(criterion, SplitCriterion) and criterion.is_for_regression == for_regression
    }
