"""The rules of a tree as tables, and the check that they are exclusive and complete."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dtree_core.data.dataset import Dataset
from dtree_core.export.rules import Rule, format_clauses, match_rules, to_rules
from dtree_core.export.spreadsheet import to_csv
from dtree_core.model.splits import Condition
from dtree_core.model.tree import Tree
from dtree_core.render.blocks import Cell, TableBlock, Text
from dtree_core.render.catalogue import t
from dtree_core.render.drawing.cards import compute_node_color
from dtree_core.render.latex import format_result

from .splitting import build_class_cells

_RULES_PER_PAGE, _MAX_CLASS_COLUMNS = 200, 10
_MAX_CONDITION_VALUES = 30
"""Under a long chain of splits on one column, each rule would repeat thousands of its values."""


def format_rule_condition(rule: Rule) -> str:
    """Format the conjunction of the conditions of `rule`, truncating long value lists. No conditions give "always"."""
    return t("word.and").join(format_clauses(list(map(_truncate_values, rule.conditions)))) or t("rule.always")


def _truncate_values(condition: Condition) -> Condition:
    """Keep the first `_MAX_CONDITION_VALUES` values of `condition` and a count of the rest.

    `condition` is returned unchanged if fewer than two values would be omitted.
    """
    if (omitted_count := len(condition.values) - _MAX_CONDITION_VALUES) <= 1:
        return condition
    return replace(
        condition, values=(*condition.values[:_MAX_CONDITION_VALUES], t("rule.more_values", count=omitted_count))
    )


def build_rule_page(tree: Tree, rules: Sequence[Rule], selected_index: int, as_probabilities: bool) -> TableBlock:
    """Tabulate the page of `_RULES_PER_PAGE` rules that contains `rules[selected_index]`. Click values count from 1."""
    page_start = selected_index // _RULES_PER_PAGE * _RULES_PER_PAGE
    numbered = list(enumerate(rules[page_start : page_start + _RULES_PER_PAGE], page_start + 1))
    table = build_rule_table(tree, numbered, as_probabilities)
    return replace(table, click_values=[number for number, _ in numbered], selected_row=selected_index - page_start)


def build_rule_table(tree: Tree, numbered: Sequence[tuple[int, Rule]], as_probabilities: bool = False) -> TableBlock:
    """Tabulate each (rule number, rule) of `numbered`: its condition, outcome, coverage and, for classes, accuracy.

    If `as_probabilities`, P(x) and the class probabilities replace the last three.
    """
    data = tree.data
    rows: list[list[str | Cell]] = []
    for number, rule in numbered:
        cells: list[str | Cell] = [
            Cell(rule.outcome, color=compute_node_color(tree, rule.leaf)),
            f"{rule.coverage:.1%}",
        ]
        if as_probabilities:
            cells = [format_result(rule.coverage), *map(format_result, tree.estimate[rule.leaf, :_MAX_CLASS_COLUMNS])]
        elif not data.is_regression:
            cells.append("–" if np.isnan(rule.accuracy) else f"{rule.accuracy:.0%}")
        rows.append([str(number), format_rule_condition(rule), *cells])
    metric_names = [t("rule.coverage"), *[t("rule.accuracy")] * (not data.is_regression)]
    if tree.config.is_weighted:
        metric_names = [t("rule.weighted", name=metric_name) for metric_name in metric_names]
    header: list[str | Cell] = [t("rule.then"), *metric_names]
    if as_probabilities:
        header = [
            "P(x)",
            *(Cell(f"P({cell.text} | x)", color=cell.color) for cell in build_class_cells(data)[:_MAX_CLASS_COLUMNS]),
        ]
    return TableBlock(["#", t("rule.if"), *header], rows, css_class="rules")


def describe_rule_coverage(tree: Tree, rules: Sequence[Rule], data: Dataset) -> Text:
    """Count the rules that each complete row of `data` matches, and say whether they are exclusive and complete."""
    complete_rows = data.frame.dropna(subset=list(tree.data.features))
    if complete_rows.empty:
        return Text("rule.all_have_gaps", rules=len(rules))
    match_counts, _ = match_rules(rules, tree.data, complete_rows)
    counts = {
        "one": int((match_counts == 1).sum()),
        "none": int((match_counts == 0).sum()),
        "several": int((match_counts > 1).sum()),
    }
    text = Text("rule.check", rules=len(rules), rows=len(complete_rows), **counts)
    if counts["one"] == len(complete_rows):
        text.append_sentence("rule.exclusive_and_complete")
    elif counts["none"]:
        text.append_sentence("rule.unseen")
    return (
        text.append_sentence("rule.gaps", count=len(data) - len(complete_rows))
        if len(complete_rows) < len(data)
        else text
    )


def write_rules_csv(tree: Tree) -> bytes:
    """Return the rules of `tree` as CSV, with class probabilities for a classification tree."""
    rules, data = to_rules(tree), tree.data
    names = ["#", *(t(f"rule.{name}") for name in ("if", "then", "rows", "coverage", "accuracy"))]
    rows = [
        (n, format_rule_condition(rule), rule.outcome, rule.row_count, rule.coverage, rule.accuracy)
        for n, rule in enumerate(rules, 1)
    ]
    table = pd.DataFrame(rows, columns=names)
    if data.is_regression:
        return to_csv(table.iloc[:, :-1].round(6))
    probabilities = pd.DataFrame(
        tree.estimate[[rule.leaf for rule in rules]], columns=[f"P({name})" for name in data.classes]
    )
    return to_csv(pd.concat([table, probabilities], axis=1).round(6))
