"""Explain pruning decisions: cost comparisons along a pruning path, and node-by-node error comparisons."""

import math

import numpy as np

from dtree_core import numbers
from dtree_core.criteria import Criterion
from dtree_core.evaluation.losses import compute_predictions, encode_labelled_cases
from dtree_core.evaluation.scores import Scores, evaluate
from dtree_core.model.prediction import compute_estimates
from dtree_core.model.traversal import iter_level_visits
from dtree_core.model.tree import Tree, condition
from dtree_core.pruning.error_based import ERROR_BASED, compute_z_score, count_rows_and_errors, estimate_errors
from dtree_core.pruning.path import PruningPath
from dtree_core.pruning.review import Action, Review
from dtree_core.render import latex
from dtree_core.render.blocks import Block, Cell, Formula, TableBlock, Text, build_markup_cell
from dtree_core.render.catalogue import t
from dtree_core.render.latex import (
    format_compact,
    format_distinct_results,
    format_latex_factor,
    format_latex_result,
    format_latex_weight,
    format_result,
    format_result_satisfying,
)

from .nodes import build_data_table, format_node_path
from .splitting import NOTATIONS


def get_threshold_symbol(path: PruningPath) -> str:
    """Return the symbol of the pruning method's threshold parameter."""
    return "α" if path.method.is_penalty else "δ"


def build_cost_definition(cost: Criterion) -> Formula:
    """Return the definition of C_α(T) with `cost` as the impurity."""
    return Formula(r"C_\alpha(T)", rf"\sum_t N_t {NOTATIONS[cost].cost}_t(T) + \alpha|T|")


def build_tree_cost_formula(name: str, tree: Tree, alpha: float) -> Formula:
    """Build the calculation of C_α for `tree`, using the criterion that it was grown with."""
    weights, impurities = np.array([(leaf.weight, leaf.impurity) for leaf in tree.leaves]).T
    return _build_cost_formula(name, weights, impurities, alpha)


def _build_cost_formula(name: str, weights: np.ndarray, impurities: np.ndarray, alpha: float) -> Formula:
    """Build the calculation of C_α(`name`). `weights` and `impurities` have shape (leaf_count,)."""
    leaf_terms = [
        rf"{format_latex_factor(weight, impurity)} \times {format_latex_factor(impurity, weight)}"
        for weight, impurity in zip(weights, impurities, strict=True)
    ]
    impurity_cost = latex.join_terms(leaf_terms)
    substituted = rf"{impurity_cost} + {format_latex_factor(alpha, len(weights))} \times {len(weights)}"
    return Formula(
        rf"C_\alpha({name})", "", substituted, format_latex_result(weights @ impurities + alpha * len(weights))
    )


def build_cost_comparison(path: PruningPath, node: int, alpha: float) -> list[Block]:
    """Compare `node` as a leaf and as a subtree, and say whether it is pruned at `alpha`."""
    tree, costs = path.tree, path.compare_node(node, alpha)
    n_leaves, is_pruned = len(costs.leaves), path.collapse_step[node] <= path.find_subtree_indices(alpha)
    blocks: list[Block] = [Text("weigh.node", place=format_node_path(tree, node), leaves=n_leaves)]
    if not path.method.is_penalty:
        name, weights = NOTATIONS[path.cost].cost, costs.leaf_weights.tolist()
        leaf_mean = latex.format_weighted_mean(weights, costs.leaf_impurities.tolist())
        substituted = f"{format_latex_result(costs.impurity)} - ({leaf_mean})"
        general = rf"{name}_t - \sum_i \frac{{N_i}}{{N_t}} {name}_i"
        blocks.append(Formula(r"\Delta", general, substituted, format_latex_result(costs.cost_increase / costs.weight)))
    else:
        cost_increase = f"{format_latex_result(costs.leaf_cost)} - {format_latex_result(costs.subtree_cost)}"
        slope = rf"\frac{{{cost_increase}}}{{{n_leaves} - 1}}"
        blocks += [
            _build_cost_formula("T_t", costs.leaf_weights, costs.leaf_impurities, alpha),
            _build_cost_formula("t", np.array([costs.weight]), np.array([costs.impurity]), alpha),
            Formula("g(t)", r"\frac{C(t) - C(T_t)}{|T_t| - 1}", slope, format_latex_result(costs.break_even_alpha)),
        ]
    threshold_text = format_result_satisfying(lambda rounded: rounded <= alpha or not is_pruned, costs.pruning_alpha)
    if not is_pruned and float(threshold_text) <= alpha:  # Rounding down would suggest that `alpha` has reached it.
        threshold_text = format_compact(costs.pruning_alpha * (1 + 5e-7), 7)
    kind = "alpha" if path.method.is_penalty else "merge"
    conclusion = Text(f"weigh.{kind}_{'cut' if is_pruned else 'kept'}", at=threshold_text)
    local_threshold = costs.break_even_alpha if path.method.is_penalty else costs.cost_increase / costs.weight
    if costs.pruned_by_node != node and path.node_alphas[node] > costs.pruning_alpha * (1 + 1e-9):
        conclusion.append_sentence("weigh.with_ancestor", place=format_node_path(tree, costs.pruned_by_node))
    elif costs.leaves.tolist() != list(tree.get_children(node)) and not path.method.is_optimal:
        conclusion.append_sentence("weigh.not_yet_leaves")
    elif not np.isclose(local_threshold, costs.pruning_alpha, rtol=1e-6, atol=0):
        conclusion.append_sentence("weigh.lower_first" if path.method.is_optimal else "weigh.had_to_wait")
    return [*blocks, conclusion]


def build_path_table(path: PruningPath) -> TableBlock:
    """Tabulate the threshold, leaf count, cost and pruned nodes of each subtree on `path`."""
    rows = [
        [
            format_result(alpha),
            str(leaf_count),
            format_result(cost),
            "; ".join(format_node_path(path.tree, node) for node in path.find_pruned_nodes(subtree_index)),
        ]
        for subtree_index, (alpha, leaf_count, cost) in enumerate(
            zip(path.alphas, path.n_leaves, path.costs, strict=True)
        )
    ]
    return TableBlock(
        [get_threshold_symbol(path), build_markup_cell("|T|"), "C(T)", t("weigh.cut_here")], rows, css_class="records"
    )


def describe_path_difference(path: PruningPath, other_path: PruningPath) -> Text | None:
    """Describe how the paths of the two methods that minimise C_α differ. Return None if they agree."""
    if (
        np.array_equal(other_path.collapse_step, path.collapse_step)
        and abs(other_path.alphas - path.alphas).max() <= 1e-6
    ):
        return None
    final_alphas = {
        method_path.method.name: format_result(method_path.alphas[-1]) for method_path in (path, other_path)
    }
    return Text(
        "prune.methods_differ_early" if len(set(final_alphas.values())) == 1 else "prune.methods_differ", **final_alphas
    )


def explain_likelihood(cost: Criterion) -> tuple[Text, list[Block]]:
    """Return (text relating C_α to regularised maximum likelihood, [formula] if the relation is exact, else [])."""
    if not NOTATIONS[cost].is_likelihood:
        return Text("prune.likelihood_squares" if cost.is_for_regression else "prune.likelihood_other"), []
    terms = r"-\sum_t \sum_k N_{tk} \log_2 \frac{N_{tk}}{N_t}"
    return Text("prune.likelihood"), [Formula("C(T)", terms, r"-\log_2 L(T)")]


_MAX_DECISION_ROWS, _MAX_VALIDATION_ROWS = 200, 24


def explain_pruning_decision(review: Review, position: int) -> list[Block]:
    """Explain the decision at index `position` of `review`."""
    stage, tree = review.build_stage(position), review.before(position)
    node = int(stage.nodes[position - stage.positions.start])
    build_explanation = _EXPLANATIONS_BY_METHOD.get(review.method, _explain_error_comparison)
    return [Text("judge.node", place=format_node_path(tree, node)), *build_explanation(review, position, tree, node)]


def _get_decision(review: Review, position: int) -> tuple[float, float, str]:
    """Return the node's error as a leaf, its error as a subtree, and the lower-case name of the action taken."""
    decisions = review.decisions
    as_leaf, as_subtree = float(decisions.leaf_error[position]), float(decisions.subtree_error[position])
    return as_leaf, as_subtree, Action(decisions.action[position]).name.lower()


def _explain_error_comparison(review: Review, position: int, tree: Tree, node: int) -> list[Block]:
    """Tabulate the two errors that the method compared, and state its decision. This is the default explanation."""
    method, (as_leaf, as_subtree, action) = review.method, _get_decision(review, position)
    is_tie, kind = math.isclose(as_leaf, as_subtree), "squared" if tree.schema.is_regression else "wrong"
    text = Text(f"judge.{method.name}_{action}_{'tie' if is_tie else 'clear'}")
    names = "leaf", "split" if method.is_top_down else "subtree"
    header = [t("judge.validation") if method.needs_validation else "", t(f"judge.{kind}")]
    rows: list[list[str | Cell]] = [
        [t(f"judge.as_{name}"), loss]
        for name, loss in zip(names, format_distinct_results(as_leaf, as_subtree), strict=True)
    ]
    if (validation := review.validation) is not None:
        scores = [evaluate(variant, validation) for variant in _build_tree_variants(review, tree, node)]
        header.append(t(f"judge.whole_{kind}"))
        rows = [[*row, _build_error_cell(variant)] for row, variant in zip(rows, scores, strict=True)]
        node_sign = 0 if is_tie else np.sign(as_leaf - as_subtree)
        tree_sign = 0 if math.isclose(scores[0].error, scores[1].error) else np.sign(scores[0].error - scores[1].error)
        if node_sign != tree_sign and validation[list(tree.schema.features)].isna().any(axis=None):
            text.append_sentence("judge.by_shares")
    return [TableBlock(header, rows, highlighted_rows=[int(action == "keep")], css_class="figures verdicts"), text]


def _build_tree_variants(review: Review, tree: Tree, node: int) -> tuple[Tree, Tree]:
    """Return the complete tree with `node` as a leaf, and with `node` split."""
    if not review.method.is_top_down:
        return tree.collapse_nodes(np.array([node])), tree
    leaf_mask = tree.is_leaf | (review.unpruned_tree.parent == node)
    leaf_mask[node] = False
    return tree, review.unpruned_tree.collapse_nodes(leaf_mask)


def _explain_pessimistic_estimates(review: Review, position: int, tree: Tree, node: int) -> list[Block]:
    """Explain a decision of C4.5's error-based pruning."""
    as_leaf, as_subtree, action = _get_decision(review, position)
    if action == "collapse":
        return [Text("judge.collapse", leaf=numbers.format_count(as_leaf), subtree=numbers.format_count(as_subtree))]
    as_branch = float(review.decisions.branch_error[position])
    return [*_build_estimate_formulas(tree, node, review.parameters["confidence"], as_branch), Text(f"judge.{action}")]


_EXPLANATIONS_BY_METHOD = {ERROR_BASED: _explain_pessimistic_estimates}
"""Explanation functions for the methods that need more than `_explain_error_comparison`."""


def _build_error_cell(scores: Scores) -> Cell:
    """Format the error as in the metrics above the tree.

    The note counts the correct rows, which give the accuracy that textbooks print.
    """
    if scores.schema.is_regression:
        return Cell(format_compact(scores.error, 4))
    error_count, correct_count = (numbers.format_count(rate * len(scores)) for rate in (scores.error, scores.accuracy))
    return Cell(f"{error_count}/{len(scores)} = {scores.error:.1%}", note=t("judge.right", count=correct_count))


def _build_estimate_formulas(tree: Tree, node: int, confidence: float, as_branch: float) -> list[Block]:
    """Build the estimated errors of `node` as a leaf and as a subtree.

    `as_branch` is the estimate for its largest branch raised in its position, or NaN if that was not evaluated.
    """
    weight, errors = count_rows_and_errors(tree, tree.statistics)
    errors = errors.round(9)
    bounds = estimate_errors(weight, errors, confidence)
    leaves = np.flatnonzero(tree.mask_subtree(node) & tree.is_leaf & (weight > 0))

    def format_bound_call(node_id: int) -> str:
        return f"U({format_latex_weight(weight[node_id])}, {format_latex_weight(errors[node_id])})"

    blocks: list[Block] = [
        Formula(
            r"E(t)",
            format_bound_call(node),
            _format_upper_bound(weight[node], errors[node], confidence),
            format_latex_result(bounds[node]),
        ),
        Formula(
            r"E(T_t)",
            latex.join_terms(list(map(format_bound_call, leaves.tolist()))),
            latex.join_terms([format_latex_result(bound) for bound in bounds[leaves]]),
            format_latex_result(bounds[leaves].sum()),
        ),
    ]
    if not np.isnan(as_branch):
        blocks.append(Formula("E(T_b)", result=format_latex_result(as_branch)))
    return [*blocks, Text("judge.estimates" if np.isnan(as_branch) else "judge.estimates_with_branch")]


def _format_upper_bound(weight: float, errors: float, confidence: float) -> str:
    """Return U(N, e) in LaTeX with numbers substituted, or "" if no single formula gives it."""
    n = format_latex_factor(weight, 1)
    if errors == 0:
        return rf"{n} \times (1 - {format_latex_weight(confidence)}^{{1/{n}}})"
    if errors < 1 or errors + 0.5 >= weight:
        return ""
    z, e = format_latex_factor(compute_z_score(confidence), weight**0.5), format_latex_factor(errors + 0.5, 1)
    root = rf"\sqrt{{{e} \times (1 - \frac{{{e}}}{{{n}}}) + \frac{{{z}^2}}{{4}}}}"
    return rf"\frac{{{e} + \frac{{{z}^2}}{{2}} + {z} \times {root}}}{{1 + \frac{{{z}^2}}{{{n}}}}}"


def build_validation_row_blocks(review: Review, position: int) -> list[Block]:
    """Tabulate the validation rows that reach the node of decision `position`, predicted as a leaf and as a subtree.

    A caption comes first, alone if there are no rows. At most `_MAX_VALIDATION_ROWS` rows are shown.
    """
    stage, tree_before = review.build_stage(position), review.before(position)
    node, data = int(stage.nodes[position - stage.positions.start]), review.unpruned_tree.data
    assert review.validation is not None
    frame = review.validation.dropna(subset=list(data.targets))
    matrix, outcomes = encode_labelled_cases(data, frame)
    trees = _build_tree_variants(review, tree_before, node)
    cases = np.concatenate(
        [level.case[level.node == node] for level in iter_level_visits(trees[0], matrix, np.arange(len(frame)))]
    )
    shown_cases, columns = np.sort(cases)[:_MAX_VALIDATION_ROWS], {}
    for name, tree in zip(("leaf", "split" if review.method.is_top_down else "subtree"), trees, strict=True):
        predicted = compute_predictions(data, compute_estimates(tree, matrix[:, shown_cases]))[0].tolist()
        columns[t(f"judge.as_{name}")] = [
            format_compact(prediction, 4)
            if data.is_regression
            else f"{'✓' if prediction == actual else '✗'} {data.classes[prediction]}"
            for prediction, actual in zip(predicted, outcomes[0, shown_cases].tolist(), strict=True)
        ]
    caption = Text(
        "judge.rows" if len(cases) == len(shown_cases) else "judge.first_rows", count=len(cases), shown=len(shown_cases)
    )
    return [caption, build_data_table(data, frame.iloc[shown_cases], columns)] if len(cases) else [caption]


def build_decision_table(review: Review, position: int | None = None) -> TableBlock:
    """Tabulate at most `_MAX_DECISION_ROWS` decisions. If `position` is given, later decisions are omitted."""
    decisions = review.decisions.take(slice(min(_MAX_DECISION_ROWS, len(review) if position is None else position + 1)))
    rows = [
        [
            str(number),
            str(condition(review.unpruned_tree, node)) if node else t("word.root"),
            *format_distinct_results(leaf, subtree),
            t(f"action.{'pre_' * review.method.is_top_down}{Action(action).name.lower()}"),
        ]
        for number, (node, leaf, subtree, action) in enumerate(
            zip(decisions.node.tolist(), decisions.leaf_error, decisions.subtree_error, decisions.action, strict=True),
            1,
        )
    ]
    header = [
        "#",
        t("judge.place"),
        t("judge.as_leaf"),
        t("judge.as_split" if review.method.is_top_down else "judge.as_subtree"),
        "",
    ]
    return TableBlock(header, rows, click_values=range(len(rows)), selected_row=position, css_class="branches verdicts")
