"""Predictions of a tree or a forest for new cases, whose columns are matched to the features by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dtree_core.arrays import Floats, Ints, sum_by_index
from dtree_core.data.dataset import Dataset
from dtree_core.errors import DataError, check_type

from .splits import MISSING
from .traversal import Visits, find_terminal_nodes, has_missing, iter_batch_visits, iter_level_visits
from .tree import Model, Tree, argmax_classes, get_trees

Cases = pd.DataFrame | Dataset | pd.Series | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def predict(model: Model, cases: Cases) -> Any:
    """Predict a class or a number for each case.

    Parameters
    ----------
    model : Tree or Forest
    cases : DataFrame, Dataset, dict or list of dicts
        Columns are matched by name. Only the features that the model splits on are needed.

    Returns
    -------
    Series
        A DataFrame if there are several targets.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.predict(tree, {"owns_house": "no", "has_job": "yes"}).tolist()
    ['yes']
    """
    schema, frame = get_trees(model)[0].schema, convert_cases_to_frame(cases)
    values = compute_estimates(model, encode_cases(model, frame))
    if not schema.is_regression:
        classes = np.array([value for name in schema.targets for value in schema.categories[name]], dtype=object)
        values = classes[argmax_classes(schema, values)]
    table = pd.DataFrame(values, index=frame.index, columns=list(schema.targets)).infer_objects()
    return table if len(schema.targets) > 1 else table.iloc[:, 0]


def predict_proba(model: Model, cases: Cases) -> pd.DataFrame:
    """Predict the probability of each class for each case.

    Parameters
    ----------
    model : Tree or Forest
    cases : DataFrame, Dataset, dict or list of dicts
        Columns are matched by name. Only the features that the model splits on are needed.

    Returns
    -------
    DataFrame
        A column for each class or, with several targets, for each (target, class).

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.predict_proba(tree, {"owns_house": None, "has_job": "no"})["yes"].tolist()
    [0.4]
    """
    schema, frame = get_trees(model)[0].schema, convert_cases_to_frame(cases)
    if schema.is_regression:
        raise DataError("needs_classes", column=schema.targets[0])
    columns = pd.MultiIndex.from_tuples([(name, value) for name in schema.targets for value in schema.categories[name]])
    values = compute_estimates(model, encode_cases(model, frame))
    return pd.DataFrame(values, frame.index, columns if len(schema.targets) > 1 else columns.droplevel())


def used_features(model: Model) -> tuple[str, ...]:
    """List the features that some node splits on. Cases need no others.

    Parameters
    ----------
    model : Tree or Forest

    Returns
    -------
    tuple of str
        In the table's order.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.used_features(tree)
    ('has_job', 'owns_house')
    """
    trees = get_trees(model)
    used = np.unique(np.concatenate([tree.splits.by_node.feature[tree.is_inner] for tree in trees]))
    return tuple(model.schema.features[index] for index in used.tolist())


def encode_cases(model: Model, frame: pd.DataFrame) -> Floats:
    """Encode `frame` as a matrix of shape (features, cases), with 0 for the features that `model` never splits on."""
    schema, feature_names = model.schema, used_features(model)
    if len(feature_names) == len(schema.features):
        return schema.encode(frame, feature_names)
    matrix = np.zeros((len(schema.features), len(frame)))
    matrix[[schema.features.index(name) for name in feature_names]] = schema.encode(frame, feature_names)
    return matrix


def convert_cases_to_frame(cases: Cases) -> pd.DataFrame:
    """Convert `cases` to a DataFrame with string column names.

    A dict of scalars or a Series is one case. A dict of columns, or a list of dicts, is several.
    """
    check_type("cases", cases, pd.DataFrame, Dataset, pd.Series, dict, list)
    if isinstance(cases, Dataset):
        return cases.frame
    if isinstance(cases, pd.Series):
        cases = pd.DataFrame([cases.to_dict()], index=[0 if cases.name is None else cases.name])
    elif isinstance(cases, Mapping):
        columns = [name for name in cases if pd.api.types.is_list_like(cases[name])]
        if len({len(cases[name]) for name in columns}) > 1:
            raise DataError("unequal_columns")
        cases = pd.DataFrame(dict(cases) if columns else [cases])
    elif not isinstance(cases, pd.DataFrame):
        for case in cases:
            check_type("cases[i]", case, dict)
        cases = pd.DataFrame(cases)
    return cases.rename(columns=str)


def compute_estimates(model: Model, matrix: Floats) -> Floats:
    """Return class probabilities (cases, classes) or predicted values (cases, targets), averaged over the trees.

    `matrix` has shape (features, cases).
    """
    trees = get_trees(model)
    total = np.zeros((matrix.shape[1], model.schema.estimate_width))
    is_incomplete = has_missing(matrix)
    complete_cases, incomplete_cases = np.flatnonzero(~is_incomplete), np.flatnonzero(is_incomplete)
    for tree in trees:
        add_estimates(total, tree, matrix, complete_cases, incomplete_cases)
    return total / len(trees)


def add_estimates(total: Floats, tree: Tree, matrix: Floats, complete_cases: Ints, incomplete_cases: Ints) -> None:
    """Add the estimates of `tree` to `total`, shape (cases, classes or targets), in place.

    `complete_cases` and `incomplete_cases` are the indices of the cases without and with missing values.
    """
    complete_rows = slice(None) if len(complete_cases) == len(total) else complete_cases  # A slice avoids a copy.
    estimates, rows = tree.select_estimates(find_terminal_nodes(tree, matrix, complete_cases))
    total[complete_rows] += estimates.take(rows, axis=0)
    for visits in iter_batch_visits(tree, matrix, incomplete_cases):
        terminal_visits = visits.take(visits.ends)
        estimates, rows = tree.select_estimates(terminal_visits.node)
        for column, estimate in zip(total.T, estimates.T, strict=True):
            column += sum_by_index(terminal_visits.case, terminal_visits.part * estimate[rows], len(total))


@dataclass(frozen=True, eq=False)
class Trace:
    """The nodes that one case visits in a tree, and its resulting estimate."""

    visits: Visits  # in level order
    missing: Ints  # the nodes at which the case was divided because its value is missing
    unseen: Ints  # the nodes at which the case stopped because its category has no branch
    estimate: Floats

    @property
    def ends(self) -> Visits:
        """The visits at which the case stops, in descending order of `part`."""
        terminal_visits = self.visits.take(self.visits.ends)
        return terminal_visits.take((-terminal_visits.part).argsort(kind="stable"))


def trace(tree: Tree, case: Cases) -> Trace:
    """Follow one case from the root to its leaves.

    Parameters
    ----------
    tree : Tree
    case : dict or DataFrame
        Of several rows, the first is used.

    Returns
    -------
    Trace
        `visits` has the nodes that it passes, and `ends` those where it stops. A missing value divides it.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.trace(tree, {"owns_house": "no", "has_job": "yes"}).visits.node.tolist()
    [0, 1, 4]
    """
    check_type("tree", tree, Tree)
    matrix = encode_cases(tree, convert_cases_to_frame(case).iloc[:1])
    if not matrix.shape[1]:
        raise DataError("no_rows")
    visits = Visits.join(list(iter_level_visits(tree, matrix, np.zeros(1, dtype=np.int64))))
    visits = visits.take(visits.node.argsort())
    inner_visits = visits.take(tree.is_inner[visits.node])
    is_missing = tree.splits.route_rows(inner_visits.node, inner_visits.case, matrix) == MISSING
    return Trace(
        visits, inner_visits.node[is_missing], inner_visits.node[inner_visits.ends], compute_estimates(tree, matrix)[0]
    )
