"""An exercise with its parts and expected answers, and the random tables on which exercises are set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from dtree_core.arrays import TIE_TOLERANCE
from dtree_core.data.dataset import Dataset
from dtree_core.model.tree import Forest, Tree
from dtree_core.numbers import count_typed_decimals, parse_number

ROUNDING_TOLERANCE = 0.002
"""The maximum error in an entropy or a gain when each intermediate result is rounded to three decimals."""
_TWO_DECIMAL_TOLERANCE = 0.006
"""The additional tolerance for an answer that is typed with at most two decimals."""


@dataclass(frozen=True)
class Option:
    kind: str  # "feature", "class" or "decision"
    text: str  # a feature name, a class label, or "prune" or "keep"


@dataclass(frozen=True)
class Marking:
    is_right: bool
    slips: tuple[str, ...] = ()  # the codes of the mistakes that give the answer; several if they coincide


@dataclass(frozen=True)
class NumberPart:
    """A question about `node` with a numeric answer. `slips` has (mistake code, resulting value) pairs."""

    code: str
    node: int
    answer: float
    slips: tuple[tuple[str, float], ...] = ()
    tolerance: float = ROUNDING_TOLERANCE
    interval: tuple[float, float] | None = None  # for a threshold: any value in [low, high) is correct

    def mark(self, typed: str) -> Marking:
        """Grade the text `typed`. A wrong answer gets the codes of the nearest mistakes within the tolerance.

        The tolerance is wider for at most two typed decimals. Raise DataError if `typed` is not a number.
        """
        value = parse_number(typed)
        if self.interval:
            return Marking(self.interval[0] <= value < self.interval[1])
        tolerance = self.tolerance + _TWO_DECIMAL_TOLERANCE * _is_rounded_to_two_decimals(typed)
        if abs(value - self.answer) <= tolerance:
            return Marking(True)
        min_distance = min((abs(value - wrong_answer) for _, wrong_answer in self.slips), default=0.0)
        mistake_codes = (
            code
            for code, wrong_answer in self.slips
            if abs(value - wrong_answer) <= min(tolerance, min_distance + TIE_TOLERANCE)
        )
        return Marking(False, tuple(dict.fromkeys(mistake_codes)))

    @property
    def is_unambiguous(self) -> bool:
        """Whether each mistake's value either equals the answer or is too far from it to pass as a rounded answer."""
        return not any(
            TIE_TOLERANCE < abs(wrong_answer - self.answer) <= 2 * self.tolerance + _TWO_DECIMAL_TOLERANCE * 2
            for _, wrong_answer in self.slips
        )


@dataclass(frozen=True)
class ChoicePart:
    """A multiple-choice question about `node`. `slips` has (mistake code, resulting option) pairs."""

    code: str
    node: int
    answer: Option
    options: tuple[Option, ...]
    slips: tuple[tuple[str, Option], ...] = ()

    def mark(self, chosen: Option) -> Marking:
        """Grade the option `chosen`. A wrong feature or class gets the codes of the mistakes that produce it."""
        if chosen == self.answer:
            return Marking(True)
        if chosen.kind == "decision":  # Any mistake can flip a binary decision, so none is diagnosed.
            return Marking(False)
        return Marking(False, tuple(dict.fromkeys(code for code, wrong_answer in self.slips if wrong_answer == chosen)))


Part = NumberPart | ChoicePart


def _is_rounded_to_two_decimals(text: str) -> bool:
    """True for 0.40, for the 0.4 that a spreadsheet makes of it, and for 40%. False for 0.400, 40.4% and 2/5."""
    digits = text.strip().rstrip("%％")
    decimal_count = count_typed_decimals(digits)
    return decimal_count is not None and decimal_count <= (2 if digits == text.strip() else 0)


@dataclass(frozen=True, eq=False)
class Exercise:
    topic: str
    tree: Tree  # `tree.data` is the exercise's table; `explain(tree)` gives the worked solution
    parts: tuple[Part, ...]
    node: int = 0  # the exercise is about the rows that reach this node
    feature: str | None = None
    value: str | None = None
    alpha: float | None = None
    case: Mapping[str, object] = field(default_factory=dict)
    test_rows: pd.DataFrame | None = None
    forest: Forest | None = None  # if set, `tree` is `forest.trees[0]`


LEVELS = {1: (8, 10, 2), 2: (10, 13, 3), 3: (13, 16, 4)}
"""Maps each level to (minimum row count, maximum row count, feature count)."""


@dataclass(frozen=True)
class Story:
    """The column names and values of a generated table.

    Each feature's values are ordered by how strongly they favour `classes[1]`, weakest first.
    """

    target: str
    classes: tuple[str, str]
    features: Mapping[str, tuple[str, ...]]  # the values of each categorical feature; at least four features
    measure: str  # the name of the numeric feature
    amounts: tuple[float, ...]  # the values of `measure`; at least eight


def generate_table(story: Story, level: int, rng: np.random.Generator, numeric: bool = False) -> Dataset:
    """Generate a table of `story`'s categorical features or, if `numeric`, of its numeric feature alone.

    In a categorical table, rows with equal feature values have the same class. Released exercises depend on the order
    of the draws from `rng`.
    """
    min_row_count, max_row_count, feature_count = LEVELS[level]
    row_count = int(rng.integers(min_row_count, max_row_count + 1))
    if numeric:
        value_indices = rng.choice(len(story.amounts), 3 + 2 * level, replace=False)
        codes = np.append(value_indices, rng.choice(value_indices, row_count - len(value_indices)))
        rng.shuffle(codes)
        latent_scores = codes / len(story.amounts) + rng.normal(0, 0.3, row_count)
        columns = {story.measure: np.array(story.amounts, dtype=float)[codes]}
    else:
        feature_indices = np.sort(rng.choice(len(story.features), feature_count, replace=False))
        names = [list(story.features)[index] for index in feature_indices]
        category_counts = np.array([len(story.features[name]) for name in names])
        codes = rng.integers(category_counts, size=(row_count, feature_count))
        latent_scores = np.asarray(codes / (category_counts - 1) @ rng.uniform(0.4, 1, feature_count))
        columns = {
            name: np.array(story.features[name])[column_codes]
            for name, column_codes in zip(names, codes.T, strict=True)
        }
    is_second_class = latent_scores > np.quantile(latent_scores, rng.uniform(0.3, 0.65))
    target = pd.Categorical.from_codes(is_second_class.astype(int), pd.Index(story.classes))
    data = Dataset.from_frame(pd.DataFrame({**columns, story.target: target}))
    # Keep the story's class order instead of the order of appearance, so that a class has one colour across a sheet.
    return replace(data, frame=data.frame.assign(**{story.target: target}))
