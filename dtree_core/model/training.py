"""What a tree records of its training: the algorithm, the stopping criteria, the row weights and the stop reasons.

The builder reads an algorithm's settings and never its name.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property
from typing import Literal, Self

import numpy as np

from dtree_core.arrays import TIE_TOLERANCE, Bools, Floats, Ints
from dtree_core.criteria import ENTROPY, GINI, SplitCriterion
from dtree_core.data.dataset import Dataset
from dtree_core.parallel import SharedWithWorkers

from .splits import Question


class StopReason(IntEnum):
    """Why a node is a leaf, or why a feature's split is excluded. A limit is named after the option that sets it."""

    NONE = 0

    # Reasons that exclude a feature at a node. They are checked in this order, so the greatest value is decisive.
    ONE_VALUE = auto()
    MIN_CASES = auto()
    MIN_SAMPLES_LEAF = auto()
    MIN_WEIGHT_FRACTION_LEAF = auto()
    CUT_PENALTY = auto()
    NOT_DRAWN = auto()
    MANY_VALUES = auto()
    BELOW_AVERAGE = auto()

    # Reasons that apply only to a node.
    EMPTY = auto()
    PURE = auto()
    ONE_ROW = auto()
    UNDER_ONE_ERROR = auto()
    FEW_CASES = auto()
    NO_GAIN = auto()
    EPSILON = auto()
    MAX_DEPTH = auto()
    MIN_SAMPLES_SPLIT = auto()
    MIN_IMPURITY_SPLIT = auto()
    MIN_IMPURITY_DECREASE = auto()
    MAX_LEAF_NODES = auto()
    PRUNED = auto()
    BY_HAND = auto()
    UNDECIDED = auto()

    @property
    def code(self) -> str:
        """The lower-case name, which the API and the message catalogues use."""
        return self.name.lower()


@dataclass(frozen=True)
class Algorithm:
    """The settings that distinguish ID3, C4.5, J48 and CART, and the options that modify them."""

    name: str
    criterion: SplitCriterion = ENTROPY
    categories: Literal["each", "one", "subset"] = "each"
    """The form of a categorical split: a branch for each value, one value against the rest, or the best two subsets."""
    uses_gain_ratio: bool = False
    splits_at_zero_gain: bool = False
    empty_branches: bool = False
    """Whether a value that no row at the node has still gets a branch."""
    prefer: tuple[str, ...] = ()
    """Features that win ties, in this order, ahead of the leftmost."""
    splitter: Literal["best", "random"] = "best"
    max_features: int | None = None
    seed: int = 0
    tolerance: float = TIE_TOLERANCE
    fractional_rows: Literal["bounded", "textbook"] = "bounded"
    """With "bounded", the rules in docs/algorithms.md limit the row fractions that missing values create."""
    min_divisible_fraction: float = 0.0
    """A smaller row fraction is not divided again, but takes one random branch. It is set for large tables."""

    # The refinements of the full C4.5; docs/algorithms.md states each rule.
    weight_tolerance: float = 0.0
    """Class weights that differ by less than this are equal."""
    splits_single_rows: bool = False
    """Whether a node whose row fractions sum to 1 or less may be split."""
    min_cases: float = 0
    """The minimum weight that at least two branches must have (Weka's -M)."""
    min_gap: float = 0.0
    """The minimum difference between two adjacent values for a threshold to be placed between them."""
    cut_penalty: bool = False
    """Whether a numeric feature's gain is reduced by log₂(candidate threshold count) / node weight."""
    needs_average_gain: bool = False
    """Whether a split must have at least the average gain of the node's valid splits."""
    thresholds_from_data: bool = False
    """Whether a threshold is a value that occurs in the training table, instead of a midpoint."""
    pruning: str | None = None
    """The pruning method that is part of the algorithm as it was published."""


ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm("id3"),
        Algorithm("c45", uses_gain_ratio=True),
        Algorithm(
            "j48",
            uses_gain_ratio=True,
            empty_branches=True,
            tolerance=1e-6,
            fractional_rows="textbook",
            weight_tolerance=1e-6,
            splits_single_rows=True,
            min_cases=2,
            min_gap=1e-5,
            cut_penalty=True,
            needs_average_gain=True,
            thresholds_from_data=True,
            pruning="error_based",
        ),
        Algorithm("cart", criterion=GINI, categories="one", splits_at_zero_gain=True),
    )
}


@dataclass(frozen=True)
class StoppingCriteria:
    """Limits on growth. The defaults limit nothing, and all but `epsilon` have scikit-learn's meaning.

    A row divided by a missing value counts by its fraction.
    """

    epsilon: float = 0.0
    """The minimum gain, or gain ratio if the algorithm selects by it, for which a node is split."""
    max_depth: int | None = None
    min_samples_split: float = 0
    min_samples_leaf: float = 0
    min_weight_fraction_leaf: float = 0.0
    min_impurity_split: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None

    @property
    def has_leaf_limits(self) -> bool:
        """Whether a leaf has a minimum size."""
        return bool(self.min_samples_leaf or self.min_weight_fraction_leaf)


@dataclass(frozen=True, eq=False)
class TrainingConfig(SharedWithWorkers):
    """Everything that determines a tree: the data, the algorithm, the stopping criteria and the row weights."""

    data: Dataset
    algorithm: Algorithm
    limits: StoppingCriteria
    row_weight: Floats
    """Sample weight × class weight, shape (rows,)."""
    root_rows: Ints
    """Row indices at the root: all rows of positive weight, those of a fold, or a bootstrap sample with repeats."""
    edits: Mapping[int, Question | None] = field(default_factory=dict)
    """Maps a node's seed to the split that the user specified, or to None for a leaf."""
    finish: bool = True
    """Whether the algorithm splits the nodes that have no edit."""
    is_imported: bool = False
    """Whether the edits come from an imported model instead of the user."""

    def select_rows(self, rows: Ints | Bools) -> Self:
        """Return the config for training on only `rows`, with the same algorithm and limits and without edits."""
        weights = self.row_weight[rows]
        return type(self)(self.data.take(rows), self.algorithm, self.limits, weights, np.flatnonzero(weights))

    def compute_entry_weights(self, rows: Ints, fractions: Floats) -> Floats:
        """Return the weight of each entry: the weight of row `rows[i]` times `fractions[i]`."""
        return fractions * self.row_weight.take(rows) if self.is_weighted else fractions

    @property
    def criterion(self) -> SplitCriterion:
        return self.algorithm.criterion

    @cached_property
    def total_weight(self) -> float:
        return float(self.row_weight.sum())

    @cached_property
    def max_row_weight(self) -> float:
        return float(self.row_weight.max())

    @cached_property
    def row_unit(self) -> float:
        """The weight that counts as one row in C4.5's rules; see `compute_row_unit`."""
        return compute_row_unit(self.row_weight)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether any row's sample weight × class weight differs from 1."""
        return bool((self.row_weight != 1).any())

    @cached_property
    def is_gap_wide(self) -> Bools:
        """Whether each of `data.ranks.distinct_values` is more than `algorithm.min_gap` below the next."""
        values = self.data.ranks.distinct_values
        return values + self.algorithm.min_gap < np.roll(values, -1)

    @cached_property
    def tie_break_order(self) -> Ints:
        """Feature indices in the order in which they win ties, shape (features,)."""
        index_by_name = {name: index for index, name in enumerate(self.data.features)}
        return np.array([index_by_name[name] for name in dict.fromkeys([*self.algorithm.prefer, *index_by_name])])

    @property
    def draws_features(self) -> bool:
        """Whether each node considers only a random subset of `max_features` features."""
        return (self.algorithm.max_features or len(self.data.features)) < len(self.data.features)


def compute_row_unit(row_weight: Floats) -> float:
    """Return the weight that counts as one row in C4.5's rules: 1, or the mean positive weight if that is smaller.

    A weight of 2 then equals a repeated row, and weights that sum to 1, as in boosting, count as all the rows.
    """
    return min(1.0, float(row_weight[row_weight > 0].mean()))
