"""Sentences and tables that explain the decision at a node."""

import heapq
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.arrays import Ints
from dtree_core.data.dataset import Dataset
from dtree_core.errors import DataError
from dtree_core.explanation.calculation import SplitCalculation
from dtree_core.explanation.node import NodeExplanation
from dtree_core.model.splits import Condition, Question
from dtree_core.model.tree import Tree, condition
from dtree_core.render.blocks import Cell, TableBlock, Text, build_markup_cell
from dtree_core.render.catalogue import format_list, t
from dtree_core.render.drawing.colors import assign_class_colors
from dtree_core.render.latex import format_result, format_result_satisfying

from .splitting import NOTATIONS, format_split_impurity_name, get_gain_name

MAX_CANDIDATE_COUNT = 60
_MAX_PATH_CONDITIONS = 5
_MAX_FEATURE_COLUMNS, _VISIBLE_COLUMN_COUNT, _PANEL_WIDTH_CHARS = 16, 8, 68
_PRE_SEARCH_STOP_REASONS = (
    *("empty", "pure", "one_row", "under_one_error", "few_cases"),
    *("max_depth", "min_samples_split", "min_impurity_split"),
)
_REGRESSION_REASON_KEYS = {
    "pure": "same",
    "under_one_error": "under_one_differs",
    "min_impurity_split": "low_squared_error",
}


def format_node_path(tree: Tree, node: int) -> str:
    """Join the last `_MAX_PATH_CONDITIONS` conditions on the path to `node`, or return the translation of "root"."""
    path_nodes = tree.find_path(node)[1:]
    texts = [str(condition(tree, node_id)) for node_id in path_nodes[-_MAX_PATH_CONDITIONS:]]
    ellipsis = ["…"] if len(path_nodes) > len(texts) else []
    return " › ".join(ellipsis + texts) or t("word.root")


def build_node_title(tree: Tree, node: int) -> Text:
    """Return the heading text of `node`: its path and its row count."""
    return Text("work.node", place=format_node_path(tree, node), rows=numbers.format_count(tree.node(node).n_samples))


def has_run_split_search(explanation: NodeExplanation) -> bool:
    """Return whether the split search ran at the node, that is, no stopping criterion applied before it."""
    return explanation.reason not in _PRE_SEARCH_STOP_REASONS


def format_best_split(explanation: NodeExplanation, feature: str) -> str:
    """Label the best split on `feature` by its first condition, or by `feature` alone if it is multiway or absent."""
    data = explanation.tree.data
    if data.is_numeric(feature):
        return f"{feature} ≤ {threshold}" if (threshold := explanation.format_threshold(feature)) else feature
    if explanation.tree.algorithm.categories == "each" or not has_candidate_split(explanation, feature):
        return feature
    return str(explanation.work(feature).branches[0])


def has_candidate_split(explanation: NodeExplanation, feature: str) -> bool:
    """Return whether `feature` has a split that divides the node's rows."""
    return bool(explanation.get_candidate_value(feature, "split_info"))


def format_node_split(explanation: NodeExplanation) -> str:
    """Return a short label for the split that an internal node actually makes."""
    return format_split_label(
        explanation, condition(explanation.tree, explanation.tree.get_children(explanation.node)[0])
    )


def format_split_label(explanation: NodeExplanation, first_branch: Condition) -> str:
    """Label a split by its feature if it has a branch for each category, and otherwise by `first_branch`."""
    tree = explanation.tree
    is_multiway = tree.algorithm.categories == "each" and not tree.data.is_numeric(first_branch.feature)
    return first_branch.feature if is_multiway else str(first_branch)


def is_ranked_first(explanation: NodeExplanation) -> bool:
    """Return whether an internal node's split is the one that the search selects.

    A manual split, or one moved up by subtree raising, may differ from it.
    """
    return explanation.best_feature is not None and format_node_split(explanation) == format_best_split(
        explanation, explanation.best_feature
    )


def describe_exclusion(explanation: NodeExplanation, feature: str) -> str:
    """Return the reason why `feature` is excluded from the search, or "" if it is eligible."""
    code = str(explanation.get_candidate_value(feature, "obstacle"))
    return t(f"obstacle.{code}", limit=explanation.tree.algorithm.min_cases) if code else ""


def explain_node_decision(explanation: NodeExplanation) -> Text:
    """Explain why the node's split was selected and what tied with it, or why the node is a leaf."""
    if explanation.feature is None:
        return _explain_leaf(explanation)
    split_label = format_node_split(explanation)
    if explanation.tree.config.is_imported and explanation.edit and explanation.best_feature:
        return _explain_imported_split(
            explanation,
            explanation.work(explanation.edit.feature, explanation.edit.threshold).gain,
            explanation.best_feature,
        )
    if is_ranked_first(explanation):
        return (
            Text("why.as_algorithm", test=split_label)
            if explanation.is_edited
            else _explain_selected_split(explanation, explanation.feature)
        )
    if not explanation.is_edited:
        return Text("why.raised", test=split_label)
    text = Text("why.by_hand", test=split_label)
    return (
        text.append_sentence("why.algorithm_would", test=format_best_split(explanation, explanation.best_feature))
        if explanation.best_feature
        else text
    )


def _explain_imported_split(explanation: NodeExplanation, gain: float, best_feature: str) -> Text:
    """Compare the `gain` of an imported tree's split with the best split, which is on `best_feature`."""
    params = {"test": format_node_split(explanation), "score": format_result(gain)}
    if gain < _get_best_score(explanation) - explanation.tolerance:
        return Text(
            "why.imported_worse",
            **params,
            best=format_best_split(explanation, best_feature),
            best_score=format_result(_get_best_score(explanation)),
        )
    tied_features = [feature for feature in explanation.tied if feature != explanation.feature]
    text = Text("why.imported_best", **params)
    return text.append_sentence("why.imported_tie", others=format_list(tied_features)) if tied_features else text


def _explain_selected_split(explanation: NodeExplanation, feature: str) -> Text:
    """Explain why the search selected `feature`, including exclusions, ties and random draws."""
    tree, algorithm, score = explanation.tree, explanation.tree.algorithm, _get_best_score(explanation)
    rule = "average" if algorithm.needs_average_gain else "ratio" if algorithm.uses_gain_ratio else tree.criterion.name
    key = f"why.{rule}" if score else "why.zero_gain"
    params = {
        "test": format_node_split(explanation),
        "score": format_result(score),
        "average": format_result(np.nan_to_num(explanation.average_gain)),
    }
    is_qualified = _find_better_excluded_feature(explanation) or (not score and explanation.is_search_restricted)
    text = Text("why.among_allowed").append_sentence(key, **params) if is_qualified else Text(key, **params)
    if explanation.get_candidate_value(feature, "gain") < explanation.average_gain - explanation.tolerance:
        text.append_sentence("why.nearly_average")
    _append_exclusion_sentence(explanation, text)
    if len(explanation.tied) > 1:
        text.append_sentence(
            "why.tie_preferred" if feature in algorithm.prefer else "why.tie", others=format_list(explanation.tied[1:])
        )
    if not tree.data.is_numeric(feature) or algorithm.splitter == "best":
        _append_tied_splits_sentence(explanation, text)
    if tree.config.draws_features and not (is_drawn := explanation.candidates["obstacle"] != "not_drawn").all():
        text.append_sentence("why.drawn", features=format_list(explanation.candidates.index[is_drawn]))
    if algorithm.splitter == "random":
        text.append_sentence("why.random")
    return text


def _get_best_score(explanation: NodeExplanation) -> float:
    """Return the score of the best eligible split, or 0 if there is none."""
    return (
        float(explanation.get_candidate_value(explanation.best_feature, explanation.score_name))
        if explanation.best_feature
        else 0.0
    )


def _find_better_excluded_feature(explanation: NodeExplanation) -> str | None:
    """Return the excluded feature with the highest score if it beats every eligible one, and otherwise None."""
    obstacles, split_info, scores = (
        explanation.candidates[name].to_numpy() for name in ("obstacle", "split_info", explanation.score_name)
    )
    excluded_scores = np.where((obstacles != "") & (split_info > 0), scores, -np.inf)
    return (
        explanation.tree.data.features[excluded_scores.argmax()]
        if excluded_scores.max(initial=-np.inf) > _get_best_score(explanation)
        else None
    )


def _append_exclusion_sentence(explanation: NodeExplanation, text: Text) -> None:
    """Append a sentence to `text` if an excluded feature outscores the best eligible one."""
    if feature := _find_better_excluded_feature(explanation):
        score = format_result(explanation.get_candidate_value(feature, explanation.score_name))
        text.append_sentence(
            "why.ruled_out", feature=feature, score=score, why=describe_exclusion(explanation, feature)
        )


def _append_tied_splits_sentence(explanation: NodeExplanation, text: Text) -> None:
    """Append a sentence to `text` if several thresholds or values of the selected feature tie."""
    feature, data, algorithm = explanation.feature or "", explanation.tree.data, explanation.tree.algorithm
    if data.is_numeric(feature) or algorithm.categories == "one":
        gains = explanation.alternatives(feature)["gain"]
        n_tied = int((gains >= gains.max() - explanation.tolerance).sum())
        if n_tied > 1 and (data.is_numeric(feature) or len(gains) > 2):
            text.append_sentence("why.tied_cuts" if data.is_numeric(feature) else "why.tied_values", count=n_tied)


def _explain_leaf(explanation: NodeExplanation) -> Text:
    """Explain why the node is a leaf and what it predicts."""
    tree, text = explanation.tree, _describe_stop_reason(explanation)
    if explanation.reason == "undecided":
        return text
    if explanation.reason in ("no_gain", "epsilon", "min_impurity_decrease"):
        _append_exclusion_sentence(explanation, text)
    text.append_sentence(
        "leaf.predicts_mean" if tree.data.is_regression else "leaf.predicts",
        outcome=tree.node(explanation.node).prediction,
    )
    return text.append_sentence("leaf.tied_classes") if explanation.has_tied_classes else text


def _describe_stop_reason(explanation: NodeExplanation) -> Text:
    """Describe the stopping criterion that applied at the node, with the values that it compared."""
    tree, reason = explanation.tree, explanation.reason or ""
    limits: dict[str, Any] = vars(tree.limits) | {"min_cases": tree.algorithm.min_cases}
    limit = float(limits.get("min_cases" if reason == "few_cases" else reason) or 0)
    weight = tree.node(explanation.node).weight
    params = {"limit": numbers.format_exact(limit)}
    if reason == "by_hand" and tree.config.is_imported:
        return Text("leaf.imported")
    if reason == "max_leaf_nodes":
        return _describe_leaf_limit(explanation, int(limit))
    if reason == "no_gain" and explanation.is_search_restricted:
        reason = "no_allowed_gain"
    elif reason == "under_one_error":
        params["rows"] = _format_below_one(explanation.differing_row_count)
    elif reason == "min_impurity_split":
        params["impurity"] = format_result_satisfying(lambda rounded: rounded <= limit, explanation.impurity)
        params |= {"sum": format_result(explanation.impurity * weight), "rows": numbers.format_count(weight)}
    elif reason == "epsilon" and explanation.best_feature:
        params |= {
            "test": format_best_split(explanation, explanation.best_feature),
            "score": format_result_satisfying(lambda rounded: rounded < limit, _get_best_score(explanation)),
        }
    elif reason == "min_impurity_decrease" and explanation.best_feature:
        gain, total = explanation.work(explanation.best_feature).gain, tree.root.weight
        weight_fraction = f"{numbers.format_count(weight)}/{numbers.format_count(total)}"
        params |= {
            "test": format_best_split(explanation, explanation.best_feature),
            "gain": format_result(gain),
            "share": weight_fraction,
        }
        params["score"] = format_result_satisfying(lambda rounded: rounded < limit, gain * weight / total)
    return Text(f"leaf.{_REGRESSION_REASON_KEYS.get(reason, reason) if tree.data.is_regression else reason}", **params)


def _describe_leaf_limit(explanation: NodeExplanation, limit: int) -> Text:
    """Explain a stop due to `max_leaf_nodes`. A multiway split can end growth with fewer than `limit` leaves."""
    if explanation.tree.n_leaves == limit:
        return Text("leaf.max_leaf_nodes", limit=limit)
    if explanation.best_feature:
        branch_count = len(explanation.work(explanation.best_feature).branches)
        if (leaf_count := explanation.tree.n_leaves + branch_count - 1) > limit:
            split_label = format_best_split(explanation, explanation.best_feature)
            return Text(
                "leaf.too_many_branches", test=split_label, branches=branch_count, leaves=leaf_count, limit=limit
            )
    return Text("leaf.stopped_earlier", limit=limit)


def _format_below_one(weight: float) -> str:
    """Format `weight`, which must be below 1, with enough digits that it does not round to 1."""
    return next(text for digits in count(2) if float(text := numbers.format_significant(weight, digits)) < 1)


def select_listed_features(explanation: NodeExplanation) -> list[str]:
    """Return the `MAX_CANDIDATE_COUNT` best features and the node's split feature.

    They are in column order, except that features drawn for this node come first.
    """
    obstacles, scores = (explanation.candidates[name].to_dict() for name in ("obstacle", explanation.score_name))
    best = heapq.nlargest(MAX_CANDIDATE_COUNT, scores, key=lambda name: (not obstacles[name], scores[name]))
    shown = [str(name) for name in scores if name in best or name == explanation.feature]
    return sorted(shown, key=lambda name: obstacles[name] == "not_drawn")


def build_candidate_table(
    explanation: NodeExplanation,
    selected_feature: str | None = None,
    hide_scores: bool = False,
    clickable: bool = False,
    trial_split: Question | None = None,
    with_gain_ratio: bool = True,
    group_markup: Mapping[str, str] | None = None,
) -> TableBlock:
    """Tabulate each listed feature's best split, with its scores as bars. `hide_scores` shows "?" for every score.

    The node's actual split replaces the best split of its feature, and `trial_split` takes precedence over both.
    `group_markup` maps each feature to the markup of a picture of its groups. If `clickable`, a row's click value is
    its feature's index in `data.features`.
    """
    features, all_features = select_listed_features(explanation), explanation.tree.data.features
    scores = explanation.candidates.copy()
    overrides = {} if hide_scores else _calculate_split_overrides(explanation, trial_split)
    for name, calculation in overrides.items():
        scores.loc[name, ["gain", "split_info", "gain_ratio"]] = (
            calculation.gain,
            calculation.split_info,
            calculation.gain_ratio,
        )
    score_columns = _build_score_columns(explanation, scores, with_gain_ratio)
    columns = [(values.to_dict(), values.max(), has_bar) for values, has_bar in score_columns.values()]
    has_split = scores["split_info"].to_dict()
    rows: list[list[str | Cell]] = []
    for name in features:
        cells: list[str | Cell] = [
            Cell(name) if hide_scores else _build_candidate_label(explanation, name, overrides.get(name))
        ]
        cells += [build_markup_cell(group_markup.get(name, ""))] if group_markup else []
        for values, maximum, has_bar in columns:
            bar_fraction = values[name] / maximum if maximum > 0 else 0.0
            cell = Cell(format_result(values[name]), bar_fraction=bar_fraction if has_bar else None)
            cells.append("?" if hide_scores else cell if has_split[name] else "–")
        rows.append(cells)
    split_override = overrides.get(explanation.feature or "")
    is_listed = not hide_scores and (
        not split_override
        or format_split_label(explanation, split_override.branches[0]) == format_node_split(explanation)
    )
    return TableBlock(
        [t("work.feature"), *[t("split.groups")] * bool(group_markup), *map(build_markup_cell, score_columns)],
        rows,
        highlighted_rows=[features.index(explanation.feature)] if explanation.feature and is_listed else [],
        click_values=[all_features.index(name) for name in features] if clickable else (),
        selected_row=features.index(selected_feature) if selected_feature in features else None,
    )


def _calculate_split_overrides(
    explanation: NodeExplanation, trial_split: Question | None
) -> dict[str, SplitCalculation]:
    """Return, by feature, the calculations of the node's split and `trial_split` that are not that feature's best."""
    questions = {split.feature: split for split in (explanation.question, trial_split) if split}
    # After subtree raising, a threshold can send all rows to one branch; `work` then raises DataError.
    calculations: dict[str, SplitCalculation] = {}
    for name, question in questions.items():
        with suppress(DataError):
            calculations[name] = explanation.work(name, question.threshold, question.value)
    return {
        name: calculation
        for name, calculation in calculations.items()
        if format_split_label(explanation, calculation.branches[0]) != format_best_split(explanation, name)
    }


def _build_candidate_label(explanation: NodeExplanation, feature: str, override: SplitCalculation | None) -> Cell:
    """Return the label cell for `feature`. `override` is a split shown instead of the feature's best."""
    if override:
        return Cell(format_split_label(explanation, override.branches[0]), note=t("work.not_the_best"))
    average_note = t("obstacle.not_averaged") if explanation.get_candidate_value(feature, "many_valued") else ""
    return Cell(format_best_split(explanation, feature), note=describe_exclusion(explanation, feature) or average_note)


def _build_score_columns(
    explanation: NodeExplanation, scores: pd.DataFrame, with_gain_ratio: bool
) -> dict[str, tuple[pd.Series[float], bool]]:
    """Map each score column's header markup to its values by feature and whether to draw them as bars."""
    criterion = explanation.tree.criterion
    columns = {get_gain_name(criterion): (scores["gain"], True)}
    if NOTATIONS[criterion].has_gain_ratio:
        ratio = {"H<sub>A</sub>(D)": (scores["split_info"], False), t("work.gain_ratio"): (scores["gain_ratio"], True)}
        return columns | ratio if with_gain_ratio else columns
    if np.isnan(explanation.tree.data.matrix[:, explanation.rows]).any():
        return columns
    # With no missing values, the textbook compares the impurity after the split, so show that too.
    remaining_impurity = (
        (explanation.impurity - scores["gain"]).clip(lower=0).where(lambda values: values > explanation.tolerance, 0)
    )
    scale = explanation.tree.node(explanation.node).weight if criterion.is_for_regression else 1
    return {format_split_impurity_name(criterion): (remaining_impurity * scale, False)} | columns


def build_node_row_table(
    explanation: NodeExplanation, selection: Ints | slice, priority_features: Sequence[str] = ()
) -> TableBlock:
    """Tabulate the node's rows selected by `selection`, with their weights if any weight at the node is not 1."""
    data, weights = explanation.tree.data, explanation.weights
    extra_columns = (
        {t("work.weight"): [numbers.format_significant(w, 3) for w in weights[selection]]}
        if (weights != 1).any()
        else {}
    )
    return build_data_table(
        data, data.frame.iloc[explanation.rows[selection]], extra_columns, priority_features, _PANEL_WIDTH_CHARS
    )


def build_data_table(
    data: Dataset,
    frame: pd.DataFrame,
    extra_columns: dict[str, list[str]] | None = None,
    priority_features: Sequence[str] = (),
    visible_width: int | None = None,
) -> TableBlock:
    """Tabulate the rows of `frame` with their row numbers, and each class in its colour.

    `extra_columns` maps headers to additional cells. At most `_MAX_FEATURE_COLUMNS` features are shown; if there are
    more, `priority_features` come first. The targets precede the other columns if there are extra columns or many
    features, or if the table exceeds `visible_width` characters.
    """
    features = list(data.features)
    if len(features) > _MAX_FEATURE_COLUMNS:
        features = list(dict.fromkeys([*priority_features, *features]))[:_MAX_FEATURE_COLUMNS]
    columns: list[Sequence[str | Cell]] = [[str(row + 1) for row in frame.index], *(extra_columns or {}).values()]
    columns += [[format_data_value(value) for value in frame[name]] for name in features]
    for target, class_slice in zip(data.targets, data.class_slices, strict=True):
        colors = dict(zip(data.classes[class_slice], assign_class_colors(data)[class_slice], strict=True))
        columns.append([Cell(text, color=colors.get(text, "")) for text in map(format_data_value, frame[target])])
    header = ["#", *(extra_columns or {}), *features, *data.targets]
    is_too_wide = (
        visible_width is not None and sum(map(_measure_column_width, header, columns, strict=True)) > visible_width
    )
    if extra_columns or len(features) > _VISIBLE_COLUMN_COUNT or is_too_wide:
        # Move the target columns next to the row numbers; on the right they would be scrolled out of view.
        target_count = len(data.targets)
        header[1:] = header[-target_count:] + header[1:-target_count]
        columns[1:] = columns[-target_count:] + columns[1:-target_count]
    return TableBlock(header, list(zip(*columns, strict=True)), css_class="records")


def _measure_column_width(name: str, cells: Sequence[str | Cell]) -> int:
    """Return the width of a column in characters, including the gap between columns."""
    return 2 + max(len(cell if isinstance(cell, str) else cell.text) for cell in (name, *cells))


def format_data_value(value: Any) -> str:
    """Format a data value for display, with "?" for a missing value."""
    if pd.isna(value):
        return "?"
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return numbers.format_significant(value, 12) if isinstance(value, float) else str(value)
