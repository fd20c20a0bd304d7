"""Evaluate the tree and the baseline on the training rows, the held-out rows and by cross-validation."""

from collections.abc import Mapping, Sequence

import streamlit as st

import dtree_core as dt
from dtree_core.render.blocks import Picture, Text
from dtree_core.render.catalogue import t, translate_labels
from dtree_core.render.charts import printable
from dtree_core.render.documents import scores
from pages.ui import controls, rendering
from pages.ui.state import current_tree, data_source, settings, tasks
from pages.ui.state.cache import Cached

from . import choices

_MAX_TARGET_COUNT = 4
_IMBALANCE_THRESHOLD = 0.7
"""The fraction of rows in the majority class at which balanced class weights are offered."""


def get_held_out_kind() -> str:
    """Return "validation" if the held-out rows influenced the current pruning, otherwise "held_out"."""
    return "validation" if current_tree.is_pruned_on_held_out() else "held_out"


def compute_scores(tree: Cached[dt.Tree]) -> Mapping[str, Sequence[dt.Scores]]:
    """Map each available kind of rows, such as "training", to [scores of `tree`, scores of the baseline].

    "cross_validated" is absent for an edited tree or a single training row. On a large table it is also absent until
    the user clicks a confirmation button, which this function renders.
    """
    (training, held_out), baseline = data_source.split_rows(), tree.derive(dt.baseline)
    results = {"training": [model.derive(dt.evaluate, training).value for model in (tree, baseline)]}
    if held_out.value is not None:
        results[get_held_out_kind()] = [model.derive(dt.evaluate, held_out).value for model in (tree, baseline)]
    can_cross_validate = len(training.value) > 1 and not settings.EDITS.get()
    unpruned_tree, folds, seed = current_tree.grow_current_tree(), settings.FOLDS.get(), settings.SEED.get()
    if can_cross_validate and controls.confirm_start(
        "cross-validate", training.value, folds, unpruned_tree.key, t("predict.cross_validate")
    ):
        stump = training.derive(
            dt.grow, current_tree.resolve_algorithm(), **current_tree.build_training_options() | {"max_depth": 0}
        )
        pruning_arguments = (
            current_tree.resolve_pruning_method().name,
            current_tree.build_pruning_options(),
            unpruned_tree,
            held_out if current_tree.needs_validation() else None,
        )
        results["cross_validated"] = [
            model.derive(tasks.cross_validate_pruned, folds, seed, *pruning_arguments).value
            for model in (unpruned_tree, stump)
        ]
    return results


def render_scores_tab(tree: Cached[dt.Tree]) -> None:
    """Render the scores of `tree` and the baseline, the feature importances, and the details for the selected rows.

    For imbalanced classes, also offer balanced class weights.
    """
    results, training, folds = compute_scores(tree), data_source.split_rows()[0], settings.FOLDS.get()
    default_kind = "held_out" if "held_out" in results else list(results)[-1]
    left, right = st.columns(2, gap="medium")
    with left:
        rendering.render_blocks(
            [scores.build_score_table(results), *scores.build_baseline_warning(*results[default_kind])]
        )
        _offer_class_weights(tree.value)
        if "validation" in results:
            rendering.render_aside(Text("predict.validation_note"))
        if "cross_validated" in results:
            rendering.render_aside(Text("predict.cross_validated_note", folds=min(folds, len(training.value))))
        elif settings.EDITS.get():
            rendering.render_aside(Text("predict.no_folds"))
        rendering.render_blocks(scores.build_importance_table(tree.derive(dt.importance).value))
    with right:
        kind_labels = translate_labels("rows", results)
        selected_kind = controls.render_choice(
            choices.SCORED_ROWS, t("predict.scored_on"), kind_labels, default_kind, buttons=True
        )
        _render_score_details(results[selected_kind][0])


def _render_score_details(result: dt.Scores) -> None:
    """Render a confusion matrix or a residual plot for up to `_MAX_TARGET_COUNT` targets, and any ROC curve."""
    for target_index, target in enumerate(result.schema.targets[:_MAX_TARGET_COUNT]):
        if result.schema.is_regression:
            rendering.render_blocks([Picture(printable.render_residual_chart(result, target_index), "")])
        else:
            rendering.render_blocks(
                [Text("score.confusion", target=target), scores.build_confusion_table(result, target_index)]
            )
    if result.has_roc:
        rendering.render_blocks([Picture(printable.render_roc_chart(result), "")])


def _offer_class_weights(tree: dt.Tree) -> None:
    """Render a button that balances the class weights, if `tree` is unweighted and its classes are imbalanced."""
    if tree.schema.is_regression or tree.is_weighted:
        return
    if (majority_fraction := tree.root.estimate.max()) < _IMBALANCE_THRESHOLD:
        return
    rendering.render_aside(
        Text(
            "score.imbalanced",
            outcome=tree.schema.classes[tree.root.estimate.argmax()],
            share=f"{majority_fraction:.0%}",
        )
    )
    st.button(t("score.balance"), on_click=settings.CLASS_WEIGHT.put, args=("balanced",))
