"""Explanations of single predictions, and tables of batch predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.arrays import Floats
from dtree_core.data.dataset import Dataset
from dtree_core.data.schema import Schema
from dtree_core.export.rules import format_clauses, merge_path_conditions
from dtree_core.export.spreadsheet import to_csv
from dtree_core.model.prediction import Trace, predict, predict_proba
from dtree_core.model.splits import Condition
from dtree_core.model.tree import Tree, argmax_classes
from dtree_core.render import latex
from dtree_core.render.blocks import Block, Cell, Formula, Heading, TableBlock, Text
from dtree_core.render.catalogue import format_list, t
from dtree_core.render.drawing.colors import assign_class_colors
from dtree_core.render.latex import format_latex_result, format_result

from . import nodes

_MAX_LEAF_ROWS, _MAX_PROBABILITY_ROWS, _MAX_CLAUSE_COUNT = 12, 8, 12


def format_estimate(schema: Schema, estimate: Floats) -> str:
    """Format the prediction that the class probabilities or means in `estimate` give."""
    if schema.is_regression:
        return ", ".join(numbers.format_significant(mean, 5) for mean in estimate)
    return ", ".join(schema.classes[index] for index in argmax_classes(schema, estimate[None])[0])


def explain_prediction(tree: Tree, case: pd.DataFrame, trace: Trace, actual: str | None) -> list[Block]:
    """Explain the prediction for the one-row frame `case` from its `trace`. `actual` is the true target, if known.

    The blocks give the conditions met or the weighted leaves, missing and unseen values, and any class probabilities.
    """
    terminals, data = trace.ends, tree.data
    title = Text("because.answer", target=", ".join(data.targets), outcome=format_estimate(data, trace.estimate))
    blocks: list[Block] = [Heading(title.append_sentence("because.actual", actual=actual) if actual else title)]
    if len(terminals.node) == 1:
        node = int(terminals.node[0])
        satisfied_clauses = format_clauses(
            [_add_case_value(case, condition) for condition in merge_path_conditions(tree, node)]
        )
        reasons = t("word.and").join(
            satisfied_clauses
            if len(satisfied_clauses) <= _MAX_CLAUSE_COUNT
            else ["…", *satisfied_clauses[-_MAX_CLAUSE_COUNT:]]
        )
        text = Text("because.path", reasons=reasons) if satisfied_clauses else Text("because.root")
        rows = numbers.format_count(tree.node(node).n_samples)
        blocks.append(text.append_sentence("because.rows" if tree.node(node).weight else "because.empty", rows=rows))
        if "." in rows:
            text.append_sentence("because.fractions")
    if len(trace.missing):
        blocks.append(Text("because.missing", features=format_list(_list_split_features(tree, trace.missing))))
    unseen_features = _list_split_features(tree, trace.unseen)
    blocks += [Text("because.unseen", feature=name) for name in unseen_features]
    if len(terminals.node) > 1:
        blocks += _build_leaf_mixture(tree, trace)
    return blocks if data.is_regression else [*blocks, build_probability_table(data, trace.estimate)]


def _add_case_value(case: pd.DataFrame, condition: Condition) -> Condition:
    """Return `condition` with the case's value added to the feature name, unless it tests equality."""
    case_value = nodes.format_data_value(case[condition.feature].iloc[0])
    return condition if condition.operator == "=" else replace(condition, feature=f"{condition.feature} ({case_value})")


def _list_split_features(tree: Tree, node_ids: np.ndarray) -> list[str]:
    """Return the distinct split features of `node_ids`, in order of first occurrence."""
    return list(dict.fromkeys(str(tree.node(node).feature) for node in node_ids))


def _build_leaf_mixture(tree: Tree, trace: Trace) -> list[Block]:
    """Build the weighted average over the leaves that a case with missing values reaches."""
    terminals, data = trace.ends, tree.data
    column = 0 if data.is_regression else int(trace.estimate[data.class_slices[0]].argmax())
    leaf_estimates = tree.estimate[terminals.node, column]
    name = t("work.mean") if data.is_regression else f"P({data.classes[column]})"
    rows = [
        [nodes.format_node_path(tree, node), format_result(weight), format_result(estimate)]
        for node, weight, estimate in zip(
            terminals.node[:_MAX_LEAF_ROWS].tolist(), terminals.part, leaf_estimates, strict=False
        )
    ]
    terms = [
        rf"{format_latex_result(weight)} \times {format_latex_result(estimate)}"
        for weight, estimate in zip(terminals.part, leaf_estimates, strict=True)
    ]
    symbols = (r"\hat y", r"\sum_t w_t \bar y_t") if data.is_regression else ("P", r"\sum_t w_t P_t")
    return [
        TableBlock([t("because.leaf"), t("because.share"), name], rows),
        Formula(*symbols, latex.join_terms(terms), format_latex_result(trace.estimate[column])),
    ]


def build_probability_table(data: Dataset, estimate: np.ndarray) -> TableBlock:
    """Tabulate the most probable classes, in class order. `estimate` has shape (class_count,)."""
    top_class_indices = np.sort((-estimate).argsort(kind="stable")[:_MAX_PROBABILITY_ROWS]).tolist()
    rows = [
        [
            Cell(data.classes[class_index], color=assign_class_colors(data)[class_index]),
            Cell(format_result(estimate[class_index]), bar_fraction=estimate[class_index]),
        ]
        for class_index in top_class_indices
    ]
    return TableBlock([t("because.class"), t("because.probability")], rows)


def build_prediction_frame(tree: Tree, cases: pd.DataFrame, source_cells: pd.DataFrame) -> pd.DataFrame:
    """Return the predictions and class probabilities for `cases`, followed by the columns of `source_cells`."""
    data = tree.data
    predicted = pd.DataFrame(predict(tree, cases)).rename(columns=lambda name: t("predict.predicted", target=name))
    if not data.is_regression:
        class_probabilities = predict_proba(tree, cases)
        names = [
            f"P({' = '.join(map(str, name)) if isinstance(name, tuple) else name})" for name in class_probabilities
        ]
        predicted = predicted.join(class_probabilities.set_axis(names, axis=1).round(6))
    while predicted.columns.isin(source_cells.columns).any():  # The input already has prediction columns.
        predicted = predicted.add_suffix("′")
    return pd.concat([predicted, source_cells], axis=1)


def write_predictions_csv(tree: Tree, cases: pd.DataFrame, source_cells: pd.DataFrame) -> bytes:
    """Return the result of `build_prediction_frame` as CSV."""
    return to_csv(build_prediction_frame(tree, cases, source_cells), verbatim=True)
