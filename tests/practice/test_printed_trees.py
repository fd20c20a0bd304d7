"""Every tree that the library grows is judged right, in every accepted printed form."""

import json
import pprint
from collections import defaultdict

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import dtree_core as dt

CATEGORY_SETS = [
    ["<=30", "31...40", ">40"],
    ["<=30", ">30"],
    ["1", "2", "3", "10"],
    ["0.360", "0.697", "0.500"],
    ["AA", "Aa", "aa"],
    ["是", "否"],
    ["yes", "no", "None"],
    ["a: b", "c, d", "it's", "{e}", "f (1.0)"],
    ["= a", "!= b", "-1", "not c", "other"],
    ["12:30", "in debt", "x -> y"],
]
FEATURE_NAMES = ["age", "age>30", "纹理", "blood type", "in use?", "x = y", "Age"]
CONFIGURATIONS = [
    ("id3", {}),
    ("id3", {"empty_branches": True}),
    ("c45", {}),
    ("c45", {"max_depth": 2}),
    ("j48", {}),
    ("cart", {}),
    ("cart", {"categories": "subset"}),
    ("cart", {"splitter": "random", "max_features": 1}),
]
ASCII_OPERATORS = {"≤": "<=", "≠": "!=", "∈": "in", "∉": "not in"}


@st.composite
def generate_trees(draw):
    """Return a table, an algorithm and its options."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    row_count = draw(st.integers(4, 24))
    algorithm, options = draw(st.sampled_from(CONFIGURATIONS))
    numeric_sets = [
        [1, 2, 3],
        [-0.36, 0.125, 0.126, 7.5, 1e-7, 2e17],
        pd.date_range("2024-01-01", periods=4, freq="9h"),
    ]
    columns = {}
    for name in draw(st.lists(st.sampled_from(FEATURE_NAMES), min_size=1, max_size=3, unique=True)):
        values = pd.Series(draw(st.sampled_from([*CATEGORY_SETS, *numeric_sets])))
        column = values.iloc[rng.integers(len(values), size=row_count)].reset_index(drop=True)
        columns[name] = column.mask((rng.random(row_count) < draw(st.sampled_from([0, 0, 0.2]))) & (column.index > 0))
    is_regression = algorithm == "cart" and draw(st.booleans())
    for name in ["target", "second"][: 1 + (algorithm == "cart" and draw(st.integers(0, 4)) == 0)]:
        classes = CATEGORY_SETS[:5] if name == "second" or "second" in columns else CATEGORY_SETS
        columns[name] = (
            rng.normal(size=row_count) if is_regression else rng.choice(draw(st.sampled_from(classes)), row_count)
        )
    targets = [name for name in ("target", "second") if name in columns]
    if len(targets) > 1 and not is_regression:
        columns["target"] = rng.choice(["p", "q"], row_count)
    return dt.Dataset.from_frame(pd.DataFrame(columns), targets), algorithm, options


def format_answer(node):
    condition = node.condition
    return ASCII_OPERATORS.get(condition.operator, condition.operator) + condition.predicate[1:]


def format_branch(node):
    is_multiway = all(sibling.condition.operator == "=" for sibling in node.parent.children)
    return node.condition.values[0] if is_multiway else format_answer(node)


def is_binary(node):
    return len(node.children) == 2 and node.children[1].condition.operator != "="


def build_dict(node, format_feature=str, build_leaf=str, build_mapping=dict):
    if node.is_leaf:
        return build_leaf(node.prediction)
    branches = {
        format_branch(child): build_dict(child, format_feature, build_leaf, build_mapping) for child in node.children
    }
    return build_mapping({format_feature(node.feature): build_mapping(branches)})


def build_condition_dict(node, build_branches):
    if node.is_leaf:
        return node.prediction
    children = [build_condition_dict(child, build_branches) for child in node.children]
    if is_binary(node):
        return {f"{node.feature} {format_answer(node.children[0])}": build_branches(children)}
    return {node.feature: dict(zip(map(format_branch, node.children), children, strict=True))}


def build_record(node, features, drops_used_feature):
    if node.is_leaf:
        return {"label:": node.prediction, "feature": None, "tree": {}}
    remaining = [name for name in features if name != node.feature or not drops_used_feature]
    children = {format_branch(child): build_record(child, remaining, drops_used_feature) for child in node.children}
    return {"label:": None, "feature": features.index(node.feature), "tree": children}


def format_outline(node, indent=""):
    if node.is_leaf:
        return f"{indent}{node.prediction}\n"
    branches = (
        f"{indent}  {format_branch(child)}\n{format_outline(child, indent + '    ')}" for child in node.children
    )
    return f"{indent}{node.feature}\n{''.join(branches)}"


def list_printed_forms(tree):
    root, features = tree.root, list(tree.schema.features)
    yield dt.to_text(tree)
    yield format_outline(root)
    yield build_dict(root)
    if root.is_leaf:
        return
    yield f"J48 unpruned tree\n------------------\n\n{dt.to_text(tree)}\nNumber of Leaves  : \t{tree.n_leaves}\n"
    yield json.dumps(build_dict(root), indent=2)
    yield f"Gains: {{'x': 0.5}}\nThe tree's dict: {build_dict(root)}\nDone."
    yield pprint.pformat(build_dict(root), width=30 + 60 * tree.depth).replace("\n ", "\n\u3000")
    yield repr(build_dict(root, build_mapping=lambda items: defaultdict(dict, items)))
    yield repr(build_dict(root, format_feature="{}=?".format, build_leaf=np.str_))
    yield repr(build_dict(root, build_leaf=lambda text: np.array([text])))
    yield repr(build_condition_dict(root, list))
    yield repr(build_condition_dict(root, lambda children: {"否": children[1], "是": children[0]}))
    yield repr(build_record(root, features, drops_used_feature=False))
    if all(len({each.feature for each in node.path}) == node.depth + 1 for node in tree):
        yield repr(build_record(root, features, drops_used_feature=True))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(generate_trees())
def test_grown_tree_is_right_in_every_printed_form(case):
    data, algorithm, options = case
    tree = dt.grow(data, algorithm, **options)
    for printed in list_printed_forms(tree):
        check = dt.check_tree(data, printed, algorithm, **options)
        assert check.is_right, (check, printed)
        assert check.given.n_nodes == tree.n_nodes, printed
