"""A student's tree: match its labels to a table's columns and values, and convert it to a `Tree` for drawing."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.arrays import Floats, Ints, sum_by_index
from dtree_core.data.cells import Matcher
from dtree_core.data.dataset import Dataset
from dtree_core.data.schema import Schema, match_column_names
from dtree_core.errors import DataError
from dtree_core.growth.level.frontier import compute_node_statistics
from dtree_core.information import normalize_weights
from dtree_core.model.splits import MISSING, NO_BRANCH, NodeSplits, Routes, Splits, format_threshold
from dtree_core.model.statistics import NodeStatistics
from dtree_core.model.training import StopReason, TrainingConfig
from dtree_core.model.tree import Tree

MISSING_CATEGORY = "?"
"""The category of missing values, for a program that gives them a branch."""
NEGATED_OPERATORS = {"≤": ">", ">": "≤", "<": "≥", "≥": "<", "=": "≠", "≠": "=", "∈": "∉", "∉": "∈"}
MAX_SPLIT_POSITIONS = 8
"""How many separators in one label are tried. This keeps the parsing time linear in the input length."""

_OPERATOR_SPELLINGS = {
    "≤": ("<=", "＜＝", "⩽", "小于等于", "不大于"),
    "≥": (">=", "＞＝", "⩾", "大于等于", "不小于"),
    "<": ("＜", "小于"),
    ">": ("＞", "大于"),
    "=": ("==", "＝"),
    "≠": ("!=", "<>", "not ", "非", "不是"),
    "∈": ("in ",),
    "∉": ("not in ",),
}
_OPERATORS = {text: symbol for symbol, texts in _OPERATOR_SPELLINGS.items() for text in (symbol, *texts)}
_OPERATOR = re.compile("|".join(map(re.escape, sorted(_OPERATORS, key=len, reverse=True))))
_MISSING_WORDS = ("", "?", "nan", "na", "n/a", "none", "null", "<na>")
_DEFAULT_BRANCH_WORDS = ("other", "others", "else", "default", "其他", "其它")
_LEAF_PREFIX = re.compile(
    r"(?i)(?:weights: \[[^\]]*+\] )?(?:class|label|value|predict|leaf|类别|叶结点|叶节点)?\s*+(?:[:：]|-++>|=>|→|=)\s*"
    r"|(?:return|predict) "
)
_INDEXED_FEATURE = re.compile(r"feature_(\d{1,4})|[xX]\[(\d{1,4})\]")
_LEAF_COUNTS = re.compile(r"[(（\[][\d.,/e+ ]+[)）\]]$")
_MAX_LISTED_VALUES = 20


@dataclass(frozen=True)
class StudentBranch:
    """A branch of a threshold split has no `values`; it is "≤", or ">" if `is_complement`."""

    label: str  # as it is drawn
    values: frozenset[str]  # category labels
    is_complement: bool  # whether it takes every category except `values`
    child: StudentNode
    is_recognized: bool = True  # False if the label matches no value of the feature


@dataclass(frozen=True)
class StudentNode:
    label: str  # the feature's name in the table, or the leaf's text as pasted
    branches: tuple[StudentBranch, ...] = ()
    threshold: float | None = None  # inclusive upper bound of the "≤" branch
    threshold_rounding: float = 0.0  # maximum error from printing `threshold` with few decimals
    prediction: tuple[float, ...] = ()  # per target: index into `classes`, or mean; empty if the leaf is unrecognized

    def __iter__(self) -> Iterator[StudentNode]:
        """Yield this node and its descendants, depth first."""
        yield self
        for branch in self.branches:
            yield from branch.child

    def route_rows(self, data: Dataset, rows: Ints) -> Ints:
        """Return each row's index into `branches`: MISSING for a missing value, NO_BRANCH if no branch takes it."""
        values = data.matrix[data.features.index(self.label), rows]
        is_known, routes = ~np.isnan(values), np.full(len(rows), MISSING)
        if self.threshold is not None:
            indices = {branch.is_complement: index for index, branch in enumerate(self.branches)}
            is_above = values[is_known] > self.threshold
            routes[is_known] = np.where(is_above, indices.get(True, NO_BRANCH), indices.get(False, NO_BRANCH))
            return routes
        codes, inverse = np.unique(values[is_known].astype(np.int64), return_inverse=True)
        labels = [numbers.format_label(data.categories[self.label][code]) for code in codes.tolist()]
        routes[is_known] = np.array([self.find_branch(label) for label in labels], dtype=np.int64)[inverse]
        return routes

    def find_branch(self, category: str) -> int:
        """Return the index of the branch that takes `category`, or NO_BRANCH."""
        matches = ((category in branch.values) != branch.is_complement for branch in self.branches)
        return next((index for index, is_match in enumerate(matches) if is_match), NO_BRANCH)


@dataclass(frozen=True)
class BranchText:
    """A branch label before matching. `operator` is empty if the parser did not separate one from `value`."""

    operator: str
    value: str

    def __str__(self) -> str:
        return self.value if self.operator in ("", "=") else f"{self.operator} {self.value}"


@dataclass(eq=False)
class TableMatcher:
    """Match pasted text to `data`'s features, categories and classes, by the rules that `predict` uses."""

    data: Dataset
    _matchers: dict[str, Matcher] = field(default_factory=dict)
    _numeric_labels: dict[str, frozenset[str]] = field(default_factory=dict)

    def find_feature(self, text: str) -> str | None:
        """Return the feature named by `text`, which may end in "?", "=?" or ":" or be in brackets, or None."""
        without_suffix = (text.removesuffix(suffix) for suffix in ("", "?", "=?", ":"))
        for name in dict.fromkeys((*without_suffix, text.rstrip("=＝?？:： "), text.strip("[]()<>【】?？:： "))):
            if name in self._features:
                return name
            if matches := match_column_names([name], self.data.features):
                return next(iter(matches))
        return None

    def parse_condition(self, text: str) -> tuple[str, BranchText] | None:
        """Parse "feature operator value" into (feature, branch text), or return None if it names no feature.

        The longest feature name is used, since a name may contain an operator.
        """
        for operator in reversed(list(islice(_OPERATOR.finditer(text, 1), MAX_SPLIT_POSITIONS))):
            name = text[: operator.start()].strip()
            matches = match_column_names([name], self.data.features)
            if feature := next(iter(matches), None) or self._find_indexed_feature(name):
                return feature, BranchText(_OPERATORS[operator[0]], text[operator.end() :].strip())
        return None

    def find_category(self, column: str, text: str) -> str | None:
        """Return the label of the value of `column` that `text` spells, or None. A numeric column's values count too.

        A word such as "nan" gives `MISSING_CATEGORY` if `column` has missing values.
        """
        if self.data.is_numeric(column):
            labels = (format_threshold(self.data, column, value) for value in self._parse_numbers(column, text))
            category = next((label for label in labels if label in self._get_numeric_labels(column)), None)
        else:
            category = self._match_known(column, text)
        if category is not None or normalize_text(text) not in _MISSING_WORDS:
            return category
        if self.data.frame[column].hasnans:
            return MISSING_CATEGORY
        # pandas reads the categories "None" and "NA" as NaN, so a program prints their branch as nan.
        return next(
            (name for name in ("None", "NA", "N/A") if name in self._get_matcher(column).known_categories), None
        )

    def build_leaf(self, text: str) -> StudentNode:
        """Build a leaf, whose `prediction` is empty if `text` is not recognized as a target value.

        `text` may have a prefix such as "class:" and row counts such as "(3.0/1.0)".
        """
        without_counts = _LEAF_COUNTS.sub("", text).strip()
        without_prefix = [form[match.end() :] for form in (text, without_counts) if (match := _LEAF_PREFIX.match(form))]
        for candidate in (text, without_counts, *without_prefix, *(form.strip("'\"") for form in without_prefix)):
            if prediction := self._parse_prediction(candidate):
                return StudentNode(candidate, prediction=prediction)
        return StudentNode(text)

    def build_split(self, feature: str, branches: Sequence[tuple[BranchText, StudentNode]], path: str) -> StudentNode:
        """Build an inner node. A label is read as a comparison only if it is not a category of `feature`.

        A label such as "else" takes the remaining categories. Raise DataError, naming the node by `path`, if no label
        is recognized, the thresholds are inconsistent, or two branches have the same values but different subtrees.
        """
        texts = [self._extract_operator(feature, text) for text, _ in branches]
        children = [child for _, child in branches]
        if self.data.is_numeric(feature) and any(text.operator in ("≤", "<", ">", "≥") for text in texts):
            return self._build_threshold_split(feature, texts, children, path)
        by_values: dict[tuple[frozenset[str], bool], StudentBranch] = {}
        for text, child in zip(texts, children, strict=True):
            branch = self._build_category_branch(feature, text, child)
            first = by_values.setdefault((branch.values, branch.is_complement), branch)
            if first.child != child:
                raise DataError("tree_merged_values", path=path, first=first.label, second=branch.label)
        if not any(branch.is_recognized for branch in by_values.values()):
            raise self.build_branch_error(feature, str(texts[0]), path)
        named = frozenset[str]().union(*(branch.values for branch in by_values.values() if not branch.is_complement))
        completed = [
            replace(branch, values=named, is_complement=True, is_recognized=True)
            if not branch.is_recognized and normalize_text(branch.label) in _DEFAULT_BRANCH_WORDS
            else branch
            for branch in by_values.values()
        ]
        return StudentNode(feature, tuple(completed))

    def build_branch_error(self, feature: str, label: str, path: str) -> DataError:
        """Return the error for an invalid branch `label` at `path`. It lists any categories of `feature`."""
        if self.data.is_numeric(feature):
            return DataError("tree_threshold", path=path, value=label)
        values = list(map(numbers.format_label, self.data.categories[feature]))
        return DataError("tree_branch", path=path, value=label, choices=format_choices(values))

    def _find_indexed_feature(self, name: str) -> str | None:
        """Resolve `feature_2` or `x[2]`. The index is certain only if no column was left out or had to be encoded."""
        data, match = self.data, _INDEXED_FEATURE.fullmatch(name)
        if not match or len(data.numeric_features) + len(data.targets) < len(data.frame.columns):
            return None
        index = int(match[1] or match[2])
        return data.features[index] if index < len(data.features) else None

    def _extract_operator(self, feature: str, text: BranchText) -> BranchText:
        """Split `text` into operator and value, dropping a leading `feature`. A category like "<=30" is not split.

        An operator and a value that together spell a category, such as `<=30`, are joined again as that category.
        """
        if text.operator:
            # In "age <=30", the operator may be the start of the category "<=30".
            spellings = (text.operator, *_OPERATOR_SPELLINGS[text.operator]) if text.operator in "≤<>≥" else ()
            joined = (f"{operator}{space}{text.value}" for operator in spellings for space in ("", " "))
            is_categorical = not self.data.is_numeric(feature)
            category = next(
                (spelling for spelling in joined if is_categorical and self._match_known(feature, spelling)), None
            )
            return BranchText("=", category) if category else text
        if self.find_category(feature, text.value) is not None:
            return text
        if operator := _OPERATOR.match(value := text.value.strip()):
            return BranchText(_OPERATORS[operator[0]], value[operator.end() :].strip())
        condition = self.parse_condition(value)
        return self._extract_operator(feature, condition[1]) if condition and condition[0] == feature else text

    def _build_threshold_split(
        self, feature: str, texts: list[BranchText], children: list[StudentNode], path: str
    ) -> StudentNode:
        """Build a numeric split. A "<" or "≥" threshold is lowered to the previous float, so that it is inclusive.

        Raise DataError unless `texts` are comparisons with one threshold, at most one on each side.
        """
        thresholds = [next(self._parse_numbers(feature, text.value), None) for text in texts]
        branches: dict[bool, StudentBranch] = {}
        for text, child, threshold in zip(texts, children, thresholds, strict=True):
            is_above = text.operator in (">", "≥")
            is_valid = text.operator in ("≤", "<", ">", "≥") and threshold is not None and threshold == thresholds[0]
            if not is_valid or is_above in branches:
                raise self.build_branch_error(feature, str(text), path)
            branches[is_above] = StudentBranch(str(text), frozenset(), is_above, child)
        threshold, operators = thresholds[0], {text.operator for text in texts}
        assert threshold is not None
        if operators <= {"<", "≥"}:
            threshold = math.nextafter(threshold, -math.inf)
        rounding = compute_rounding_error(texts[0].value, min_decimals=2)
        return StudentNode(feature, tuple(branches.values()), threshold, rounding)

    def _build_category_branch(self, feature: str, text: BranchText, child: StudentNode) -> StudentBranch:
        """Build the branch for a category or set, possibly negated. `is_recognized` is False if any is unknown."""
        categories: list[str | None] = [None]
        if text.operator in ("∈", "∉"):
            categories = self._parse_category_set(feature, text.value)
        elif text.operator in ("", "=", "≠"):
            categories = [self.find_category(feature, text.value)]
        if None in categories:
            return StudentBranch(str(text), frozenset([str(text)]), False, child, is_recognized=False)
        return StudentBranch(str(text), frozenset(map(str, categories)), text.operator in ("≠", "∉"), child)

    def _parse_category_set(self, feature: str, text: str) -> list[str | None]:
        """Parse "{a, b}" into category labels. The list ends with None at the first unknown item.

        A category may contain commas, so the longest run of items that spells one is taken.
        """
        items = text[1:-1].split(",")
        comma_count = max((name.count(",") for name in self._get_matcher(feature).known_categories), default=0)
        categories: list[str | None] = []
        while items and None not in categories:
            for count in range(min(len(items), comma_count + 1, MAX_SPLIT_POSITIONS), 0, -1):
                joined = ",".join(items[:count]).strip()
                category = self.find_category(feature, joined)
                category = self.find_category(feature, joined.strip("'\"")) if category is None else category
                if category is not None:
                    break
            categories.append(category)
            del items[:count]
        return categories

    def _parse_prediction(self, text: str) -> tuple[float, ...]:
        """Return each target's class index or number from the comma-separated `text`, or () if any is unrecognized."""
        targets = self.data.targets
        texts = text.split(", ") if len(targets) > 1 else [text]
        if len(texts) != len(targets):
            return ()
        prediction: list[float] = []
        for target, class_slice, value in zip(targets, self.data.class_slices, texts, strict=True):
            if self.data.is_regression:
                prediction += islice(self._parse_numbers(target, value.strip("[]")), 1)
            elif (name := self._match_known(target, value)) is not None:
                prediction.append(self.data.classes.index(name, class_slice.start))
        return tuple(prediction) if len(prediction) == len(targets) else ()

    def _parse_numbers(self, column: str, text: str) -> Iterator[float]:
        """Yield the finite readings of `text`: as Python prints a number, then as the table's file writes one."""
        for parse in (float, self._get_matcher(column).match):
            with suppress(ValueError, OverflowError):
                if isinstance(value := parse(text), float) and math.isfinite(value):
                    yield value

    def _match_known(self, column: str, text: str) -> str | None:
        """Return the existing category of `column` that `text` matches, or None."""
        matcher = self._get_matcher(column)
        with suppress(ValueError, OverflowError):  # A binned column raises for text that is no bin and no number.
            if isinstance(value := matcher.match(text), str) and value in matcher.known_categories:
                return value
        return None

    def _get_matcher(self, column: str) -> Matcher:
        if column not in self._matchers:
            self._matchers[column] = Matcher(**self.data.build_matcher_arguments(column))
        return self._matchers[column]

    def _get_numeric_labels(self, feature: str) -> frozenset[str]:
        if feature not in self._numeric_labels:
            self._numeric_labels[feature] = frozenset(label_numeric_values(self.data, feature).values())
        return self._numeric_labels[feature]

    @cached_property
    def _features(self) -> frozenset[str]:
        return frozenset(self.data.features)


def label_numeric_values(data: Dataset, feature: str) -> dict[float, str]:
    """Map each distinct value of a numeric feature to the label that it has when it is used as a category."""
    values = np.unique(data.matrix[data.features.index(feature)]).tolist()
    return {value: format_threshold(data, feature, value) for value in values if not math.isnan(value)}


def compute_rounding_error(text: str, min_decimals: int) -> float:
    """Return half a unit of the last decimal of `text`; 0 unless it is a plain number with `min_decimals` or more."""
    match = re.fullmatch(r"[+-]?\d*\.(\d+)", text.strip("[] "))
    return 0.5000001 * 10.0 ** -len(match[1]) if match and len(match[1]) >= min_decimals else 0.0


def format_choices(names: Sequence[str]) -> str:
    """Join the first `_MAX_LISTED_VALUES` of `names` with commas, and append "…" if there are more."""
    return ", ".join(names[:_MAX_LISTED_VALUES]) + (", …" if len(names) > _MAX_LISTED_VALUES else "")


def normalize_text(text: str) -> str:
    """Fold case, character width and whitespace, for comparison with a fixed keyword."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def build_drawable_tree(root: StudentNode, plan: TrainingConfig) -> Tree:
    """Build a tree with `root`'s branches and leaves, right or wrong, and the counts of `plan`'s rows at each node.

    Its categories are the pasted branch labels, thresholds included, so it is for display and not for prediction.
    """
    nodes = [root]
    for node in nodes:
        nodes.extend(branch.child for branch in node.branches)
    schema = _build_schema(plan.data, nodes)
    statistics, branch_shares = _compute_statistics(plan, nodes)
    if not schema.is_regression:
        unknown_class_count = len(schema.classes) - len(plan.data.classes)
        statistics = replace(statistics, value=np.pad(statistics.value, ((0, 0), (0, unknown_class_count))))
    is_inner = np.array([bool(node.branches) for node in nodes])
    stop = np.where(is_inner, StopReason.NONE, StopReason.BY_HAND)
    tree = Tree(schema, plan.criterion, statistics, _build_splits(schema, nodes), is_inner, stop, branch_shares)

    # A Tree derives its predictions from the rows, in these cached properties. The pasted leaves replace them.
    attribute = "estimate" if schema.is_regression else "majority"
    predictions = getattr(tree, attribute).copy()
    for index in np.flatnonzero(~is_inner).tolist():
        predictions[index] = nodes[index].prediction or schema.classes.index(nodes[index].label)
    vars(tree)[attribute] = predictions
    return tree


def _build_schema(data: Dataset, nodes: list[StudentNode]) -> Schema:
    """Build a schema whose categories are the branch labels of `nodes`. Unrecognized leaves become extra classes."""
    labels = {name: list(data.classes[part]) for name, part in zip(data.targets, data.class_slices, strict=True)}
    for node in nodes:
        if node.branches:
            labels.setdefault(node.label, []).extend(branch.label for branch in node.branches)
        elif not node.prediction:
            labels[data.targets[0]].append(node.label)
    columns = {
        name: pd.Series(dtype=pd.CategoricalDtype(list(dict.fromkeys(values))) if values else float)
        for name, values in labels.items()
    }
    features = tuple(name for name in labels if name not in data.targets)
    return Schema(frame=pd.DataFrame(columns), features=features, targets=data.targets)


def _build_splits(schema: Schema, nodes: list[StudentNode]) -> Splits:
    """Build categorical splits for the level-ordered `nodes`, with each branch label as a category of `schema`."""
    routes: list[tuple[int, int]] = []
    for node in nodes:
        codes = [schema.categories[node.label].index(branch.label) for branch in node.branches]
        routes += sorted((code, index) for index, code in enumerate(codes))
    branch_counts = np.array([len(node.branches) for node in nodes])
    features = np.array([schema.features.index(node.label) if node.branches else -1 for node in nodes])
    by_node = replace(
        NodeSplits.make_leaves(len(nodes)), feature=features, n_branches=branch_counts, n_routes=branch_counts
    )
    categories, branches = np.array(routes, dtype=np.int64).reshape(-1, 2).T
    return Splits(by_node, Routes(categories, branches))


def _compute_statistics(plan: TrainingConfig, nodes: list[StudentNode]) -> tuple[NodeStatistics, Floats]:
    """Return the statistics of `nodes`, which are in level order, and each node's share of its parent's known rows."""
    samples: list[tuple[Ints, Floats]] = [(plan.root_rows, np.ones(len(plan.root_rows)))]
    statistics, branch_shares = [], [1.0]
    for node in nodes:
        rows, fractions = samples.pop(0)
        statistics.append(compute_node_statistics(plan, rows, fractions, np.zeros(len(rows), dtype=np.int64), 1))
        if not node.branches:
            continue
        routes = node.route_rows(plan.data, rows)
        weights = sum_by_index(
            routes[routes >= 0], plan.compute_entry_weights(rows, fractions)[routes >= 0], len(node.branches)
        )
        for index, share in enumerate(normalize_weights(weights.astype(float)).tolist()):
            child_fractions = fractions * np.where(routes == MISSING, share, routes == index)
            samples.append((rows[child_fractions > 0], child_fractions[child_fractions > 0]))
            branch_shares.append(share)
    return NodeStatistics.join(statistics), np.array(branch_shares)
