"""Export a tree as a standalone Python module. All user text is inserted through `repr`."""

import inspect
import re
from functools import cache

import numpy as np

from dtree_core import numbers
from dtree_core.data import cells
from dtree_core.data.schema import Schema
from dtree_core.errors import check_type
from dtree_core.model.prediction import used_features
from dtree_core.model.tree import Tree, condition

"""The modules whose source is copied into the export, in dependency order. Each has a one-line docstring."""

_HEADER_TEMPLATE = '''\
"""A decision tree from Decision Tree Lab.

Call predict() with a dict that has a value for each feature that the tree asks about, and None where it is unknown.
A value may be written as in the training file, or be what pandas makes of that.
"""

from __future__ import annotations

'''

_PREDICTION_TEMPLATE = '''

def predict(case):
    """Return the predicted class or number, or a tuple of them if there are several targets."""
    values = estimate(case)
    predictions = [] if CLASSES else values
    for classes in CLASSES:
        shares, values = values[: len(classes)], values[len(classes) :]
        predictions.append(next(c for c, share in zip(classes, shares) if share >= max(shares) * (1 - 1e-10)))
    return predictions[0] if len(predictions) == 1 else tuple(predictions)


def estimate(case):
    """Return the probability of each class, or the number for each target."""
    total = [0.0] * len(NODES[0][0])
    stack = [(0, 1.0)]
    while stack:
        node, fraction = stack.pop()
        values, feature, branches = NODES[node]
        value = read_value(case, feature) if branches else None
        if value is None:  # An unknown value goes down every branch, with the branch's share.
            successors = [(child, fraction * share) for _, _, child, share in branches]
        else:
            successors = [(child, fraction) for test, operand, child, _ in branches if TESTS[test](value, operand)]
        stack += successors
        if not successors:  # A leaf, or a category that this node never saw.
            total = [subtotal + fraction * node_value for subtotal, node_value in zip(total, values)]
    return total


TESTS = {
    "<=": lambda value, threshold: value <= threshold,
    ">": lambda value, threshold: value > threshold,
    "in": lambda value, categories: value in categories,
    "not in": lambda value, categories: value not in categories,
}


def read_value(case, feature):
    """Return the case's value of a feature: a number, days since 1970, a category as text, or None if missing."""
    equivalent_names = (name for name in case if normalize_name(name) == normalize_name(feature))
    name = feature if feature in case else next(equivalent_names, feature)
    matcher = MATCHERS[feature]
    value = matcher.match(case[name])
    if isinstance(value, str) and value not in matcher.known_categories:
        warnings.warn(f"{value!r} does not occur in the column {feature!r} of the training table.", stacklevel=4)
    return value


# The rest reads values, exactly as Decision Tree Lab does.
'''
_FOOTER_TEMPLATE = "\n\nMATCHERS = {name: Matcher(**arguments) for name, arguments in COLUMNS.items()}\n"


def to_python(tree: Tree) -> str:
    """Write a tree as a Python module.

    Parameters
    ----------
    tree : Tree

    Returns
    -------
    str
        Its `predict(case)` agrees with `dt.predict`, also on missing and unseen values.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> module = {}
    >>> exec(dt.to_python(tree), module)
    >>> module["predict"]({"owns_house": "no", "has_job": "yes"})
    'yes'
    """
    check_type("tree", tree, Tree)
    schema, (imports, matching_code) = tree.schema, _extract_cell_source()
    lines = [
        *imports,
        "",
        f"CLASSES = {_list_class_literals(schema)!r}",
        "COLUMNS = {",
        *(f"    {name!r}: {schema.build_matcher_arguments(name)!r}," for name in used_features(tree)),
        "}",
        "",
        "# node: (class shares or means, feature, [(test, operand, child, share of the rows)])",
        "NODES = {",
        *(f"    {node}: {_serialize_node(tree, node)!r}," for node in np.flatnonzero(tree.is_present).tolist()),
        "}",
    ]
    return _HEADER_TEMPLATE + "\n".join(lines) + "\n" + _PREDICTION_TEMPLATE + matching_code + _FOOTER_TEMPLATE


@cache
def _extract_cell_source() -> tuple[tuple[str, ...], str]:
    """Return the import statements of `data/cells.py`, and its remaining source as ASCII."""
    lines = inspect.getsource(cells).splitlines()[1:]  # The first line is the module's docstring.
    imports = {line for line in lines if line.startswith(("import ", "from "))}
    code = re.sub(r"\n{4,}", "\n\n\n", "\n".join(line for line in lines if line not in imports))
    code = code.encode("ascii", "backslashreplace").decode()  # so that it can be saved in any encoding
    sorted_imports = sorted({*imports, "import warnings"}, key=lambda line: (line.startswith("from"), line))
    return tuple(sorted_imports), f"\n{code.strip()}\n"


def _list_class_literals(schema: Schema) -> list[list[object]]:
    """Return each target's classes as values whose `repr` is a Python literal; an empty list for regression."""
    return [
        [
            value if type(value) in (str, int, bool, float) else numbers.format_label(value)
            for value in schema.categories[name]
        ]
        for name in (() if schema.is_regression else schema.targets)
    ]


def _serialize_node(tree: Tree, node: int) -> tuple[object, ...]:
    """Return the entry of `node` in the exported `NODES`: (estimate, feature, branches)."""
    feature, branches = None, []
    for child in tree.get_children(node):
        branch_condition = condition(tree, child)
        test = {"≤": "<=", ">": ">"}.get(branch_condition.operator, "not in" if branch_condition.is_negated else "in")
        operand = branch_condition.threshold if branch_condition.operator in "≤>" else list(branch_condition.values)
        feature = branch_condition.feature
        branches.append((test, operand, child, float(tree.branch_fractions[child])))
    return tree.estimate[node].tolist(), feature, branches
