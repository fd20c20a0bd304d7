"""The weights and targets of a frontier's entries as integers, so that every sum in the search is exact.

Exact sums do not depend on the order of the entries, or on the other nodes that are searched with them. One cumulative
sum can therefore run through all nodes: it may overflow, but the difference of two of its items is still correct.
NumPy also accumulates integers twice as fast as floats.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from operator import iadd

import numpy as np

from dtree_core.arrays import TIE_TOLERANCE, Bools, Floats, Ints, NumericArray, divide_or_zero, gather
from dtree_core.growth.level.frontier import Frontier

_SUM_BIT_COUNT = 52
"""A node's sums stay below 2⁵³, so they are also exact as the floats in which `np.bincount` adds them."""
_MIN_EXPONENT = -900
"""Keeps a unit clear of underflow."""
_MAX_32_BIT_COUNT = 46_340
"""The greatest count whose square fits in 32 bits."""
_MAX_FEW_CLASS_COUNT = 4
"""With more classes than this, a running sum for each class is slower than `ClassTerms`. For squares of
counts the limit is twice as high."""
_MIN_HEAVY_WEIGHT = 0.01
"""As a fraction of the greatest row weight; see `is_heavy`."""

type TermFunction = Callable[[NumericArray], NumericArray]
type Sums = Ints | Sequence[Ints]
"""One array for each amount of `FixedPointEntries`, or those arrays as the rows of one."""


def compute_units(bounds: Floats, bit_count: int = _SUM_BIT_COUNT) -> Floats:
    """Return for each of `bounds` the least power of two of which it is less than 2 ** `bit_count` multiples."""
    units: Floats = np.ldexp(1.0, np.maximum(np.frexp(bounds)[1], _MIN_EXPONENT) - bit_count)
    return units


class FixedPointEntries:
    """The amounts that the search sums, as integer multiples of a unit that is chosen for each node.

    The amounts are, in this order: the weight; the weight of each class, or the weighted deviation of each target from
    the node's mean; and, only if `has_row_counts`, the number of rows. With one target of several classes, the last
    class is omitted, because it has the rest of the weight.
    """

    def __init__(self, frontier: Frontier) -> None:
        config, statistics = frontier.config, frontier.statistics
        self.frontier, self.data = frontier, config.data
        self.algorithm, self.criterion = config.algorithm, config.criterion
        self.is_regression, self.class_count = self.data.is_regression, len(self.data.classes)
        self.outcomes = gather(self.data.outcomes, frontier.rows)  # (targets, entries)
        self._omits_last_class = self.class_count > 1 and len(self.outcomes) == 1
        self.has_missing_values = self.data.ranks.has_any_missing
        self.has_row_counts = config.is_weighted and bool(config.limits.min_samples_leaf)

        weights = config.compute_entry_weights(frontier.rows, frontier.fractions)
        self.weights: Ints = weights.astype(np.int64) if not config.is_weighted else np.zeros(0, dtype=np.int64)
        self.has_integer_weights = not config.is_weighted and not np.count_nonzero(self.weights != weights)
        self.has_unit_weights = self.has_integer_weights and not np.count_nonzero(self.weights != 1)
        self.is_packable = self.has_integer_weights and self._omits_last_class
        """Whether an entry is only a class and a number of rows. Both then fit in a sort key, and sums are small."""
        has_cheap_terms = self.is_packable and not self.criterion.is_additive
        self.has_many_classes = self.class_count > _MAX_FEW_CLASS_COUNT * (2 if has_cheap_terms else 1)
        self.class_bit_count = (self.class_count - 1).bit_length()
        is_small = self.is_packable and not self.has_many_classes and statistics.weight.max() <= _MAX_32_BIT_COUNT
        self.sum_dtype: type[np.integer] = np.int32 if is_small else np.int64
        self._lookup_tables: dict[TermFunction, NumericArray] = {}
        self.weight_units = np.ones(len(frontier.nodes))
        if not self.has_integer_weights:
            self.weight_units = compute_units(statistics.weight)
            # The lightest entry still counts, so that its category gets a branch.
            self.weights = np.maximum(self._encode(weights, self.weight_units), 1)

        purity_units = self.weight_units
        self.other_amounts: list[Ints] = []  # each (entries,): the rows of a sum that are not weights
        if self.is_regression:
            deviations = (self.outcomes - frontier.nodes.repeat_per_segment(statistics.value.T)) * weights
            deviation_units = compute_units(frontier.nodes.sum(np.abs(deviations)).max(axis=0))
            self.other_amounts += list(self._encode(deviations, deviation_units))
            purity_units = deviation_units / self.weight_units * deviation_units
        self.count_units = self.weight_units
        if self.has_row_counts:
            self.count_units = compute_units(statistics.count)
            self.other_amounts.append(self._encode(frontier.fractions, self.count_units))
        self.gain_units: Floats = purity_units / statistics.weight
        """Converts a difference in purity to a gain, shape (nodes,)."""
        self.purity_tolerance = divide_or_zero(frontier.tolerance, self.gain_units)

    def _encode(self, values: Floats, units: Floats) -> Ints:
        """Round `values`, shape (..., entries), to multiples of `units`, shape (nodes,)."""
        multiples: Ints = np.rint(values / self.frontier.nodes.repeat_per_segment(units)).astype(np.int64)
        return multiples

    @cached_property
    def has_negligible_weights(self) -> bool:
        """Whether some entry may be lighter than `TIE_TOLERANCE` of its node."""
        return not self.has_integer_weights and bool(self.weights.min() <= TIE_TOLERANCE * 2**_SUM_BIT_COUNT)

    def compute_term(self, sums: Ints) -> NumericArray:
        """Apply the criterion's `compute_term` to integer `sums`."""
        return self._apply_function(self.criterion.compute_term, sums)

    def compute_weight_term(self, weights: Ints) -> NumericArray:
        """Apply the criterion's `compute_weight_term` to integer `weights`."""
        return self._apply_function(self.criterion.compute_weight_term, weights)

    def _apply_function(self, function: TermFunction, sums: Ints) -> NumericArray:
        """Return `function(sums)`. For counts of rows, a lookup table replaces an additive criterion's logarithms."""
        if not self.is_packable:
            return function(sums.astype(float))
        if not self.criterion.is_additive:
            return function(sums)
        if function not in self._lookup_tables:
            self._lookup_tables[function] = function(np.arange(self.frontier.statistics.weight.max() + 1))
        return self._lookup_tables[function].take(sums, mode="clip")

    def list_target_sums(self, sums: Sums) -> list[Ints]:
        """Return the weight of each class or the deviation of each target, given the `sums` of each amount."""
        target_sums = list(sums[1 : len(sums) - self.has_row_counts])
        return [*target_sums, reduce(np.subtract, target_sums, sums[0])] if self._omits_last_class else target_sums

    def compute_purity(self, sums: Sums, weight_term: NumericArray | None = None) -> Floats:
        """Return the purity of groups of entries from their `sums`, and their `weight_term` if it is already known."""
        terms = reduce(iadd, map(self.compute_term, self.list_target_sums(sums)))
        if len(self.outcomes) > 1:
            terms /= len(self.outcomes)
        weight_term = self.compute_weight_term(sums[0]) if weight_term is None else weight_term
        return self.criterion.compute_purity(terms, weight_term)

    def sum_by_bin(
        self, bin_indices: Ints, bin_count: int, classes: Iterable[Ints], amounts: Sequence[NumericArray]
    ) -> NumericArray:
        """Sum each amount by `bin_indices`, shape (slots, positions), into an array of shape (amounts, `bin_count`).

        `classes` and `amounts` are the positions' `classes` and `float_amounts`, for each slot or once for all.
        """

        def sum_amount(amount: NumericArray | None, indices: Ints, length: int) -> NumericArray:
            if amount is not None and amount.size < indices.size:
                amount = amount[None].repeat(len(indices), axis=0)
            return np.bincount(indices.ravel(), None if amount is None else amount.ravel(), length)

        weights, other_amounts = (None, amounts) if self.has_unit_weights else (amounts[0], amounts[1:])
        other_sums = [sum_amount(amount, bin_indices, bin_count) for amount in other_amounts]
        if self.is_regression:
            return np.array([sum_amount(weights, bin_indices, bin_count), *other_sums])
        length = self.class_count * bin_count
        tables = (sum_amount(weights, bin_indices + target_classes * bin_count, length) for target_classes in classes)
        class_sums = reduce(iadd, tables).reshape(self.class_count, bin_count)
        bin_weights = np.add.reduce(class_sums[self.data.class_slices[0]])
        return np.array([bin_weights, *class_sums[: self.class_count - self._omits_last_class], *other_sums])

    @cached_property
    def summed_classes(self) -> list[tuple[int, int]]:
        """The target index and the class index of each class that has an amount."""
        return [
            (target, class_index)
            for target, class_slice in enumerate(self.data.class_slices)
            for class_index in range(class_slice.start, class_slice.stop - self._omits_last_class)
        ]

    @cached_property
    def classes(self) -> Ints:
        """`outcomes` as 32-bit class indices, shape (targets, entries). In regression it has no rows."""
        return self.outcomes[: 0 if self.is_regression else None].astype(np.uint32)

    @cached_property
    def packed_counts(self) -> Ints:
        """Each entry's class in the low `class_bit_count` bits, below its weight unless all are 1."""
        classes: Ints = self.classes[0]
        return classes if self.has_unit_weights else classes + (self.weights << self.class_bit_count)

    @cached_property
    def is_heavy(self) -> Bools | None:
        """A mask of the entries that cannot make the thresholds on their two sides tie, or None if that is all."""
        if self.has_integer_weights:
            return None
        config = self.frontier.config
        weights = config.compute_entry_weights(self.frontier.rows, self.frontier.fractions)
        is_heavy: Bools = weights >= _MIN_HEAVY_WEIGHT * config.max_row_weight
        return None if np.count_nonzero(is_heavy) == len(is_heavy) else is_heavy

    @cached_property
    def float_amounts(self) -> list[Floats]:
        """The weights, unless all are 1, and `other_amounts`, in the type that `np.bincount` sums."""
        return [amount.astype(float) for amount in [self.weights, *self.other_amounts][self.has_unit_weights :]]
