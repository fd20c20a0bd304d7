"""Parse the trees that students' programs print: nested dicts and indented text. Nothing is evaluated as code."""

import ast
import json
import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby, product

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.checkpoints import run_checkpoint
from dtree_core.errors import DataError

from .student_tree import (
    MAX_SPLIT_POSITIONS,
    NEGATED_OPERATORS,
    BranchText,
    StudentNode,
    TableMatcher,
    format_choices,
    normalize_text,
)

MAX_NODE_COUNT, MAX_DEPTH, MAX_TEXT_LENGTH, MAX_LABEL_LENGTH = 500, 50, 100_000, 1_000

_EXCERPT_LENGTH = 60
_SPACES = str.maketrans("\u3000\xa0", "  ", "\u200b\ufeff")
_PUNCTUATION = str.maketrans("‘’“”：，｛｝［］", "''\"\":,{}[]")  # Word and Chinese input methods substitute these.
_BRACE = re.compile(r"[{}]")
# The closing quote is optional, so that an unclosed string is scanned once.
_BRACE_OR_STRING = re.compile(r"""[{}]|'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?""")
_DEFAULT_FACTORY = re.compile(r"(?<=defaultdict\()<(?:class|function) [^,]{1,200}>")
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "t", "left", "是", "真", "左"), True),
    **dict.fromkeys(("no", "n", "false", "f", "right", "否", "不是", "假", "右"), False),
}
_INDENT = re.compile(r"(?:[|+`]-{2,}(?!-*>)|[\s|│├└─])*+(?:\[(\d{2})\] )?")
_COMPARISON = re.compile("[<>=≤≥≠]")
_QUESTION_PREFIX = re.compile(r"(?i)^(?:if|is) ")
_RECORD_FEATURE_KEYS, _RECORD_THRESHOLD_KEYS = ("feature", "index", "spInd"), ("threshold", "value", "spVal")
_LEAF_SEPARATOR = re.compile(r"[:：→]|--?>|=>")


def parse_tree(tree: object, matcher: TableMatcher) -> list[StudentNode]:
    """Return the distinct parses of `tree`, which is a nested dict or printed text. The most common is first.

    There are several only if the tree gives features by index, answers a condition with 0 and 1, or gives a
    threshold with no operator.
    Raises DataError if `tree` has no accepted form, does not fit the table, or exceeds a limit.
    """
    if not isinstance(tree, str):
        return _parse_nested(tree, matcher)
    if len(tree) > MAX_TEXT_LENGTH:
        raise _build_size_error()
    text = tree.translate(_SPACES)
    literals = _find_dict_literals(text) or _find_dict_literals(text.translate(_PUNCTUATION))
    if not literals:
        return [_OutlineParser(matcher).parse_text(text)]
    trees, errors = [], []
    for literal in literals:
        try:
            trees.append(_parse_nested(literal, matcher))
        except DataError as error:  # Programs also print other dicts, such as the gain of each feature.
            errors.append(error)
    if not trees:
        raise errors[0]
    if any(readings != trees[0] for readings in trees):
        raise DataError("several_trees")
    return trees[0]


def _find_dict_literals(text: str) -> list[object]:
    """Parse each outermost pair of braces that holds a dict, longest first. Unbalanced braces give no result."""
    spans, depth, start, position = [], 0, 0, 0
    while token := (_BRACE_OR_STRING if depth else _BRACE).search(text, position):
        position = token.end()
        if token[0] == "{":
            start, depth = start if depth else token.start(), depth + 1
        elif token[0] == "}":
            if (depth := depth - 1) < 0:
                return []
            if not depth:
                spans.append(text[start:position])
    if depth or len(spans) > MAX_NODE_COUNT:
        return []
    literals = map(_parse_literal, sorted(dict.fromkeys(spans), key=len, reverse=True))
    return [literal for literal in literals if isinstance(literal, dict) and literal]


def _parse_literal(text: str) -> object:
    """Parse JSON or a Python repr. Return None if `text` is neither."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_int=str, parse_float=str)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return _convert_expression(ast.parse(_DEFAULT_FACTORY.sub("None", text), mode="eval").body)
    return None


def _convert_expression(expression: ast.expr | None) -> object:
    """Extend `ast.literal_eval` to bare words and to the wrappers that `repr` prints. Raises ValueError otherwise."""
    match expression:
        case ast.Dict(keys, values):
            return dict(zip(map(_convert_expression, keys), map(_convert_expression, values), strict=True))
        case ast.List(items) | ast.Tuple(items):
            return tuple(map(_convert_expression, items))
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name("np" | "numpy"), name):
            return name.removesuffix("_")
        case ast.Call(ast.Name("defaultdict"), [_, content]):
            return _convert_expression(content)
        case ast.Call(ast.Name("array" | "OrderedDict" | "Timestamp") | ast.Attribute(ast.Name("np")), [content]):
            return _convert_expression(content)
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(expression)
    raise ValueError(f"unsupported expression type {type(expression).__name__}")


def _parse_nested(value: object, matcher: TableMatcher) -> list[StudentNode]:
    """Return the distinct trees that `value` gives under all `_NestedParser` conventions, the default first.

    Raise the first DataError if every convention fails.
    """
    readings, errors = [], []
    for conventions in product((False, True), repeat=3):
        try:
            root = _NestedParser(matcher, *conventions).parse_root(value)
        except DataError as error:
            errors.append(error)
        else:
            readings.append(root)
    if not readings:
        raise errors[0]
    return list(dict.fromkeys(readings))


@dataclass(frozen=True)
class _Location:
    """The features and branch labels from the root to a node."""

    features: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()

    def append_branch(self, feature: str, branch: BranchText) -> _Location:
        """Return a new location for the child along `branch` of `feature`."""
        condition = f"{feature} {branch.operator or '='} {branch.value}"
        return _Location((*self.features, feature), (*self.conditions, condition))

    def format_path(self, label: str) -> str:
        """Join the conditions and `label` with "›", each truncated to `_EXCERPT_LENGTH` characters."""
        return " › ".join(text[:_EXCERPT_LENGTH] for text in (*self.conditions, label))


@dataclass
class _Parser:
    matcher: TableMatcher
    node_count: int = field(default=0, init=False)

    def count_node(self, location: _Location) -> None:
        """Increment `node_count` and run a checkpoint. Raise DataError beyond `MAX_NODE_COUNT` or `MAX_DEPTH`."""
        run_checkpoint()
        self.node_count += 1
        if self.node_count > MAX_NODE_COUNT or len(location.features) > MAX_DEPTH:
            raise _build_size_error()

    def build_feature_error(self, text: str, location: _Location) -> DataError:
        choices = format_choices(self.matcher.data.features)
        return DataError("tree_feature", path=location.format_path(text), choices=choices)


@dataclass
class _NestedParser(_Parser):
    indexes_unused_features: bool  # whether a feature index skips the features used above the node
    zero_is_true: bool  # whether the branch 0, or a record's "right", is the one that meets the condition
    is_strict: bool  # whether a record's threshold means "<" and "≥", and not "≤" and ">"

    def parse_root(self, value: object) -> StudentNode:
        """Parse the whole tree, and raise DataError if no leaf is recognized.

        For regression or several targets, every leaf must be recognized.
        """
        root, data = self.parse_node(value, _Location()), self.matcher.data
        leaves = [node for node in root if not node.branches]
        unrecognized = [leaf.label for leaf in leaves if not leaf.prediction]
        # One unknown class is a mistake in the tree. If no leaf is a class, the program uses other labels.
        if unrecognized and (len(unrecognized) == len(leaves) or data.is_regression or len(data.targets) > 1):
            if not root.branches:
                raise DataError("tree_text")
            raise _build_leaf_error(unrecognized[0], self.matcher)
        return root

    def parse_node(self, value: object, location: _Location) -> StudentNode:
        """Parse a leaf, `{feature: branches}`, or a left/right or label/feature/tree record, or raise DataError."""
        self.count_node(location)
        if not isinstance(value, Mapping):
            return self.parse_leaf(value)
        fields = {str(key).rstrip(": "): item for key, item in value.items() if isinstance(key, str)}
        if {"left", "right"} < fields.keys():
            return self.parse_binary_record(fields, location)
        if {"label", "feature", "tree"} <= fields.keys():
            if fields["tree"] is None or (isinstance(fields["tree"], Mapping) and not fields["tree"]):
                return self.parse_leaf(fields["label"])
            key, branches = fields.get("feature_name", fields["feature"]), fields["tree"]
        elif len(value) == 1:
            ((key, branches),) = value.items()
        else:
            raise _build_shape_error(value)
        if not (isinstance(branches, Mapping | list | tuple) and branches):
            raise _build_shape_error(value)
        feature, labelled = self.parse_branches(_format_label(key), branches, location)
        children = [(text, self.parse_node(child, location.append_branch(feature, text))) for text, child in labelled]
        return self.matcher.build_split(feature, children, location.format_path(feature))

    def parse_binary_record(self, fields: Mapping[str, object], location: _Location) -> StudentNode:
        """Parse a record with a feature, a threshold or category, and the subtrees "left" and "right"."""
        feature_key, threshold_key = (
            next((key for key in keys if fields.get(key) is not None), None)
            for keys in (_RECORD_FEATURE_KEYS, _RECORD_THRESHOLD_KEYS)
        )
        if not (feature_key and threshold_key):
            raise _build_shape_error(fields)
        name = _format_label(fields[feature_key])
        if not (feature := self.find_feature(name, location)):
            raise self.build_feature_error(name, location)
        operator = ("<" if self.is_strict else "≤") if self.matcher.data.is_numeric(feature) else "="
        texts = _build_branch_pair(BranchText(operator, _format_label(fields[threshold_key])))
        sides = ("right", "left") if self.zero_is_true else ("left", "right")
        children = [
            (text, self.parse_node(fields[side], location.append_branch(feature, text)))
            for text, side in zip(texts.values(), sides, strict=True)
        ]
        return self.matcher.build_split(feature, children, location.format_path(feature))

    def parse_leaf(self, value: object) -> StudentNode:
        """Parse a scalar, or a collection of one item or one per target. Raise DataError for any other length."""
        items = list(np.ravel(value)) if isinstance(value, np.ndarray | pd.Series) else value
        if not isinstance(items, list | tuple | set):
            return self.matcher.build_leaf(_format_label(items))
        if len(items) not in (1, len(self.matcher.data.targets)):
            raise _build_shape_error(value)
        return self.matcher.build_leaf(", ".join(map(_format_label, items)))

    def parse_branches(
        self, key: str, branches: Mapping[object, object] | Sequence[object], location: _Location
    ) -> tuple[str, list[tuple[BranchText, object]]]:
        """Return the feature, and each branch's label with its unparsed subtree. `key` is a feature or a condition."""
        if len(branches) > MAX_NODE_COUNT:
            raise _build_size_error()
        if feature := self.find_feature(key, location):
            if not isinstance(branches, Mapping):
                raise _build_shape_error({key: branches})
            return feature, [(BranchText("", _format_label(label)), child) for label, child in branches.items()]
        if not (condition := self.matcher.parse_condition(key.rstrip("?？ "))):
            raise self.build_feature_error(key, location)
        feature, met = condition
        texts = _build_branch_pair(met)
        if not isinstance(branches, Mapping):
            if len(branches) != len(texts):
                raise _build_shape_error({key: branches})
            return feature, list(zip(texts.values(), branches, strict=True))
        answers = _ANSWERS | {"0": self.zero_is_true, "1": not self.zero_is_true}
        labels = [normalize_text(_format_label(label)) for label in branches]
        if not set(labels) <= answers.keys():
            raise _build_shape_error({key: branches})
        return feature, [(texts[answers[label]], child) for label, child in zip(labels, branches.values(), strict=True)]

    def find_feature(self, key: str, location: _Location) -> str | None:
        """Return the feature that `key` gives by name or zero-based index, or None. See `indexes_unused_features`."""
        named = self.matcher.find_feature(key)
        if not key.isdecimal() or (named and not self.indexes_unused_features):
            return named
        skipped = location.features if self.indexes_unused_features else ()
        features = [name for name in self.matcher.data.features if name not in skipped]
        return features[int(key)] if int(key) < len(features) else None


@dataclass
class _Line:
    text: str
    indent: int
    children: list[_Line] = field(default_factory=list)


class _OutlineParser(_Parser):
    """Parse indented text: a line for each branch, as `to_text` writes, or features and values on alternate levels."""

    def parse_text(self, text: str) -> StudentNode:
        """Parse `text` into a tree, ignoring titles and summaries around it. Raise DataError if it is invalid."""
        groups = groupby(text.expandtabs(4).splitlines(), key=lambda line: bool(line.strip("|│ ")))
        paragraphs = [[self.parse_indent(line.rstrip()) for line in group] for has_text, group in groups if has_text]
        lines = [line for paragraph in paragraphs for line in paragraph]
        if len(lines) == 1 and (leaf := self.matcher.build_leaf(lines[0].text)).prediction:
            return leaf
        # Titles and summaries around the tree are dropped. They are not indented and name no feature, and those in a
        # paragraph of the tree have no comparison either: that would be a branch with a misspelt feature.
        margin = min((line.indent for line in lines), default=0)
        is_in_tree: list[bool] = []
        for paragraph in paragraphs:
            flags = [line.indent > margin or self.has_feature(line.text) for line in paragraph]
            is_tree_paragraph = any(flags)
            is_in_tree += (
                flag or (is_tree_paragraph and bool(_COMPARISON.search(line.text.strip("=- "))))
                for flag, line in zip(flags, paragraph, strict=True)
            )
        in_tree = np.flatnonzero(is_in_tree).tolist()
        if not any(self.has_feature(lines[index].text) for index in in_tree):
            raise DataError("tree_text")
        start = in_tree[0] - (lines[in_tree[0]].indent > margin and not self.has_feature(lines[in_tree[0]].text))
        stack = [_Line("", -1)]
        for line in lines[max(start, 0) : in_tree[-1] + 1]:
            while stack[-1].indent >= line.indent:
                stack.pop()
            if stack[-1].children and stack[-1].children[0].indent != line.indent:
                raise _build_line_error(line)
            stack[-1].children.append(line)
            stack.append(line)
        return self.parse_node(stack[0].children, _Location())

    def parse_indent(self, text: str) -> _Line:
        """Split `text` into content and indent width. Tree-drawing characters and a "[NN] " prefix add to the width."""
        run_checkpoint()
        indent = _INDENT.match(text)
        assert indent
        return _Line(_format_label(text[indent.end() :]), indent.end() + int(indent[1] or 0))

    def has_feature(self, text: str) -> bool:
        """Return whether `text` is a feature name, or a condition or question on a feature."""
        return bool(self.matcher.find_feature(text) or self.matcher.parse_condition(text) or self.parse_question(text))

    def parse_question(self, text: str) -> tuple[str, BranchText] | None:
        """Parse a condition written as "if x <= 2:" or "Is x <= 2?"."""
        return self.matcher.parse_condition(_QUESTION_PREFIX.sub("", text).rstrip("?？:： "))

    def parse_answered_question(self, lines: list[_Line], location: _Location) -> StudentNode | None:
        """Parse a condition that is followed by "else", or by a line for each answer. Return None for other `lines`."""
        first, *answer_lines = lines
        answer_lines = answer_lines or first.children
        labels = [normalize_text(line.text.strip("->:： ")) for line in answer_lines]
        if labels == ["else"]:
            answer_lines, labels = lines, ["true", "false"]
        answers = [_ANSWERS.get(label) for label in labels]
        if len(answer_lines) != 2 or set(answers) != {True, False} or not (question := self.parse_question(first.text)):
            return None
        feature, texts = question[0], _build_branch_pair(question[1])
        self.count_node(location)
        children = []
        for answer, line in zip(answers, answer_lines, strict=True):
            if not line.children:
                raise _build_line_error(line)
            text = texts[bool(answer)]
            children.append((text, self.parse_node(line.children, location.append_branch(feature, text))))
        return self.matcher.build_split(feature, children, location.format_path(feature))

    def parse_node(self, lines: list[_Line], location: _Location) -> StudentNode:
        """Parse the sibling `lines` that together describe one node."""
        first = lines[0]
        if len(lines) == 1 and first.children and (feature := self.matcher.find_feature(first.text)):
            return self.parse_split(feature, [(BranchText("", line.text), line) for line in first.children], location)
        if node := self.parse_answered_question(lines, location):
            return node
        conditions = [self.matcher.parse_condition(line.text) for line in lines]
        if len(lines) == 1 and not first.children:
            leaf = self.matcher.build_leaf(first.text)
            if leaf.prediction or not conditions[0]:
                return self.check_leaf(leaf, location)
        if not conditions[0]:
            if len(lines) == 1 or _COMPARISON.search(first.text):
                raise self.build_feature_error(first.text, location)
            raise _build_line_error(first)
        branches = []
        for line, condition in zip(lines, conditions, strict=True):
            if not condition or condition[0] != conditions[0][0]:
                raise _build_line_error(line)
            branches.append((condition[1], line))
        return self.parse_split(conditions[0][0], branches, location)

    def parse_split(self, feature: str, branches: list[tuple[BranchText, _Line]], location: _Location) -> StudentNode:
        self.count_node(location)
        children = [self.parse_branch(feature, text, line, location) for text, line in branches]
        return self.matcher.build_split(feature, children, location.format_path(feature))

    def parse_branch(
        self, feature: str, text: BranchText, line: _Line, location: _Location
    ) -> tuple[BranchText, StudentNode]:
        """Parse one branch. Its line may end in a leaf, or in the feature that its child lines split on."""
        divisions = list(_split_at_separators(text))
        if not line.children:
            if not divisions:
                raise _build_line_error(line)
            # A value or a class may contain a colon, so the division that matches the table on both sides is used.
            label, leaf = max(
                ((label, self.matcher.build_leaf(rest)) for label, rest in divisions),
                key=lambda pair: (bool(pair[1].prediction), self.is_category(feature, pair[0])),
            )
            return label, self.check_leaf(leaf, location.append_branch(feature, label))
        for label, rest in [] if self.is_category(feature, text) else divisions:
            if not rest:
                return label, self.parse_node(line.children, location.append_branch(feature, label))
            if self.matcher.find_feature(rest):
                return label, self.parse_node([_Line(rest, 0, line.children)], location.append_branch(feature, label))
        return text, self.parse_node(line.children, location.append_branch(feature, text))

    def is_category(self, feature: str, text: BranchText) -> bool:
        return not self.matcher.data.is_numeric(feature) and self.matcher.find_category(feature, text.value) is not None

    def check_leaf(self, leaf: StudentNode, location: _Location) -> StudentNode:
        """Count `leaf` and return it, or raise DataError if it is unrecognized.

        In free text, such a leaf may be a misparsed line and not a wrong class.
        """
        self.count_node(location)
        if not leaf.prediction:
            raise _build_leaf_error(leaf.label, self.matcher)
        return leaf


def _build_branch_pair(met: BranchText) -> dict[bool, BranchText]:
    """Return the labels of the branch that meets a condition, and of the one that does not."""
    return {True: met, False: BranchText(NEGATED_OPERATORS[met.operator], met.value)}


def _split_at_separators(text: BranchText) -> Iterator[tuple[BranchText, str]]:
    """Yield the branch label and the remaining text for each separator such as ":" or "->", from the right."""
    for separator in list(_LEAF_SEPARATOR.finditer(text.value))[::-1][:MAX_SPLIT_POSITIONS]:
        yield BranchText(text.operator, text.value[: separator.start()].strip()), text.value[separator.end() :].strip()


def _format_label(value: object) -> str:
    """Format the scalar `value` as text. Raise DataError for a collection, or beyond `MAX_LABEL_LENGTH` characters."""
    if isinstance(value, Mapping | list | tuple | set):
        raise _build_shape_error(value)
    # `str` raises ValueError for an integer of over 4,300 digits.
    is_huge = isinstance(value, int) and abs(value) >= 10**MAX_LABEL_LENGTH
    if is_huge or len(text := numbers.format_label(value)) > MAX_LABEL_LENGTH:
        raise DataError("tree_label_too_long", limit=MAX_LABEL_LENGTH)
    return text.encode(errors="replace").decode()  # A string escape can give a lone surrogate, which pandas rejects.


def _build_size_error() -> DataError:
    return DataError("tree_too_large", limit=MAX_NODE_COUNT, depth=MAX_DEPTH, length=MAX_TEXT_LENGTH)


def _build_shape_error(value: object) -> DataError:
    return DataError("tree_shape", value=reprlib.repr(value)[:_EXCERPT_LENGTH])


def _build_line_error(line: _Line) -> DataError:
    return DataError("tree_shape", value=line.text[:_EXCERPT_LENGTH])


def _build_leaf_error(text: str, matcher: TableMatcher) -> DataError:
    if matcher.data.is_regression:
        return DataError("not_a_number", value=text[:_EXCERPT_LENGTH])
    return DataError("tree_leaf", value=text[:_EXCERPT_LENGTH], choices=format_choices(matcher.data.classes))
