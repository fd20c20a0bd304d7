"""The calculation of one split at one node, from the class counts to the gain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dtree_core.arrays import TIE_TOLERANCE, Floats, Ints, divide_or_zero
from dtree_core.criteria import Criterion
from dtree_core.growth.level.frontier import Frontier, compute_node_statistics
from dtree_core.growth.partition import is_too_small_to_divide
from dtree_core.information import compute_entropies, normalize_weights
from dtree_core.model.splits import Condition, Splits, build_branch_condition
from dtree_core.model.statistics import NodeStatistics


@dataclass(frozen=True, eq=False)
class SplitCalculation:
    """Every operand of gain = known fraction × (impurity before − impurity after) − penalty."""

    criterion: Criterion
    branches: tuple[Condition, ...]
    parts: NodeStatistics  # for each branch, over the rows whose feature value is known
    known: NodeStatistics  # over all rows whose feature value is known
    weight: float  # the node's total weight, including rows with a missing value
    n_cuts: int  # the number of candidate thresholds in the full C4.5's penalty; otherwise 0
    penalty: float
    adjacent_values: tuple[float, float]  # the values on either side of a threshold; NaN for categories
    branch_of_row: Ints  # (rows,): the branch index; negative where the value is missing
    has_indivisible_fractions: (
        bool  # whether a missing value's row fraction is too small to divide and gets a random branch
    )

    @classmethod
    def from_split(cls, frontier: Frontier, splits: Splits, n_cuts: int, penalty: float) -> Self:
        """Compute the operands for the one node of `frontier` and its split in `splits`."""
        config, node_indices = frontier.config, np.zeros(len(frontier.rows), dtype=np.int64)
        n_branches = int(splits.by_node.n_branches[0])
        branch = splits.route_rows(node_indices, frontier.rows, config.data.matrix)
        is_known = branch >= 0
        rows, fractions = frontier.rows[is_known], frontier.fractions[is_known]
        return cls(
            criterion=config.criterion,
            branches=tuple(
                build_branch_condition(config.data, splits, 0, branch_index) for branch_index in range(n_branches)
            ),
            parts=compute_node_statistics(config, rows, fractions, branch[is_known], n_branches),
            known=compute_node_statistics(config, rows, fractions, node_indices[is_known], 1),
            weight=float(frontier.statistics.weight[0]),
            n_cuts=n_cuts,
            penalty=penalty,
            adjacent_values=(float(splits.by_node.below[0]), float(splits.by_node.above[0])),
            branch_of_row=branch,
            has_indivisible_fractions=bool(is_too_small_to_divide(config, frontier.fractions[~is_known]).any()),
        )

    @property
    def feature(self) -> str:
        return self.branches[0].feature

    @property
    def known_weight(self) -> float:
        return float(self.known.weight[0])

    @property
    def unknown_weight(self) -> float:
        """The weight of the rows whose feature value is missing; 0 within rounding error."""
        unknown = self.weight - self.known_weight
        return unknown if unknown > TIE_TOLERANCE * self.weight else 0.0

    @property
    def before(self) -> float:
        """H(D), or the impurity under another criterion, over the rows whose value is known."""
        return float(self.known.impurity[0])

    @property
    def after(self) -> float:
        """H(D|A): the weighted mean impurity of the branches, over the rows whose value is known."""
        return float(normalize_weights(self.parts.weight) @ self.parts.impurity)

    @property
    def gain(self) -> float:
        """Known fraction × (`before` − `after`) − `penalty`. Only the penalty can make it negative."""
        decrease = self.before - self.after
        return (
            decrease if decrease > TIE_TOLERANCE * self.before else 0.0
        ) * self.known_weight / self.weight - self.penalty

    @property
    def group_weights(self) -> Floats:
        """The weights whose entropy is H_A(D): one for each branch, then that of the rows with a missing value."""
        return np.append(self.parts.weight, self.unknown_weight)

    @property
    def split_info(self) -> float:
        """H_A(D) in bits. The rows with a missing value count as one more group."""
        return float(compute_entropies(self.group_weights))

    @property
    def gain_ratio(self) -> float:
        """`gain` / `split_info`, or 0 if `split_info` is 0."""
        return float(divide_or_zero(np.array(self.gain), np.array(self.split_info)))
