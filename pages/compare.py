"""The Compare page: two trees side by side, experiments on the data, and the check of a student's tree."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import streamlit as st

import dtree_core as dt
from dtree_core.explanation import comparison
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM, list_applicable_algorithms
from dtree_core.io.table import Task
from dtree_core.render.blocks import Block, Heading, TableBlock, Text
from dtree_core.render.catalogue import t, translate_labels
from dtree_core.render.charts import errors
from dtree_core.render.documents import comparisons, feedback, nodes, solution
from dtree_core.render.viewer.track import ViewOptions

from .ui import controls, player, rendering, sidebar
from .ui.state import current_tree, data_source, settings, tasks
from .ui.state.cache import Cached
from .ui.state.settings import CRITERION, TABLE, TEXT_CODEC, Setting, make_choice_codec, make_integer_codec

EXPERIMENT: Setting[str] = Setting(
    "experiment", "rival", make_choice_codec("rival", "id", "rescale", "xor", "drop", "check"), "compare"
)
SECOND_ALGORITHM: Setting[str | None] = Setting("rival", None, make_choice_codec(*OPTIONS_BY_ALGORITHM), "compare")
SECOND_CRITERION: Setting[str] = Setting("rival_criterion", CRITERION.base_default, CRITERION.codec, "compare")
SECOND_MAX_DEPTH: Setting[float | None] = Setting("rival_depth", None, make_integer_codec(), "compare")
SECOND_MIN_SAMPLES_LEAF: Setting[float | None] = Setting("rival_leaf", None, make_integer_codec(1), "compare")
RESCALED_COLUMN: Setting[int | None] = Setting("rescaled", None, make_integer_codec(), "compare", TABLE)
SUBSAMPLE_SEED: Setting[int] = Setting("draw", 0, make_integer_codec(), "compare")
PASTED_TREE: Setting[str] = Setting(
    "pasted_tree", "", TEXT_CODEC, "compare", is_published=lambda: False, is_private=True
)


_SCALE_FACTOR = 1000
_DROPPED_ROW_FRACTION = 0.1
_ID_COLUMN_COST = 20
"""The training cost with an ID column, as a multiple of one tree's. CART can split off one row per level by its ID."""


@dataclass(frozen=True)
class TreePair:
    """The two trees of an experiment, with their titles and the findings to display."""

    trees: tuple[Cached[dt.Tree], Cached[dt.Tree]]
    titles: tuple[Text, Text]
    findings: list[Block]
    better_sample: str | None = None  # a sample to offer if the current table does not show the effect


def _grow_tree(data: Cached[dt.Dataset], name: str | None = None, **option_overrides: Any) -> Cached[dt.Tree]:
    """Grow and prune a tree with the algorithm `name` (default: the selected one) and `option_overrides`."""
    name = name or current_tree.resolve_algorithm()
    return data.derive(dt.grow, name, **current_tree.build_training_options(name) | option_overrides).derive(
        tasks.apply_default_pruning
    )


def _build_title(key: str, name: str | None = None, **params: object) -> Text:
    """Return the title `compare.<key>` for the algorithm `name` (default: the selected one)."""
    return Text(f"compare.{key}", algorithm=t(f"short.{name or current_tree.resolve_algorithm()}"), **params)


def compare_algorithms() -> TreePair:
    """Render the second algorithm's controls, and compare its tree with the selected algorithm's."""
    training = data_source.split_rows()[0]
    algorithms = list_applicable_algorithms(training.value)
    default_algorithm = algorithms[(algorithms.index(current_tree.resolve_algorithm()) + 1) % len(algorithms)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = controls.render_choice(
            SECOND_ALGORITHM,
            t("compare.rival"),
            translate_labels("algorithm", algorithms),
            default_algorithm,
            width=250,
        )
        option_overrides = {}
        if "criterion" in OPTIONS_BY_ALGORITHM[name] and not training.value.is_regression:
            option_overrides["criterion"] = controls.render_choice(
                SECOND_CRITERION,
                t("option.criterion"),
                translate_labels("criterion", settings.CRITERION.codec.choices),
                buttons=True,
            )
        for option, setting in (
            ("max_depth", SECOND_MAX_DEPTH),
            ("min_samples_leaf", SECOND_MIN_SAMPLES_LEAF),
        ):
            limit = controls.render_number_input(
                setting, t(f"option.{option}"), placeholder=t("compare.as_first"), width=190
            )
            if limit is not None:
                option_overrides[option] = limit
    trees = _grow_tree(training), _grow_tree(training, name, **option_overrides)
    identity_findings = _describe_if_identical(trees)
    return TreePair(
        trees,
        (_build_title("plain"), _build_title("plain", name)),
        identity_findings,
        "watermelon" if identity_findings else None,
    )


def _describe_if_identical(trees: tuple[Cached[dt.Tree], Cached[dt.Tree]]) -> list[Block]:
    """Return a finding that says that `trees` are identical, or an empty list if they differ."""
    first_difference = trees[0].derive(dt.first_difference, trees[1]).value
    return [] if first_difference else [comparisons.describe_equivalent_trees(trees[0].value, trees[1].value)]


def compare_with_id_column() -> TreePair:
    """Compare the trees grown without and with a column of unique row IDs, and report each algorithm's use of it.

    On a large table, render a confirmation button, and report only the selected algorithm until it is clicked.
    """
    training = data_source.split_rows()[0]
    with_ids = training.derive(comparison.with_id_column, t("compare.id"))
    trees, names = (_grow_tree(training), _grow_tree(with_ids)), list_applicable_algorithms(training.value)
    job_key = with_ids.key, [current_tree.build_training_options(name) for name in names]
    if len(names) > 1 and not controls.confirm_start(
        "ids", with_ids.value, _ID_COLUMN_COST, job_key, t("compare.try_all")
    ):
        names = [current_tree.resolve_algorithm()]
    id_findings: list[Block] = [
        _grow_tree(with_ids, name).derive_localised(comparisons.describe_id_usage) for name in names
    ]
    return TreePair(
        trees, (_build_title("plain"), _build_title("with_id")), id_findings + _describe_if_identical(trees)
    )


def list_scalable_features() -> list[str]:
    """Return the numeric features that are not dates."""
    data = data_source.load_dataset().value
    return [name for name in data.numeric_features if name not in data.date_columns]


def compare_with_rescaled_feature() -> TreePair:
    """Render a feature selector, and compare the trees grown before and after rescaling that feature."""
    training = data_source.split_rows()[0]
    tree, features_by_index = (
        _grow_tree(training),
        {data_source.get_column_index(name): name for name in list_scalable_features()},
    )
    default_index = data_source.get_column_index(
        str(dt.importance(tree.value).reindex(list_scalable_features()).fillna(0).idxmax())
    )
    index = controls.render_choice(RESCALED_COLUMN, t("work.feature"), features_by_index, default_index, width=250)
    feature = features_by_index[index]
    scaled = _grow_tree(training.derive(comparison.rescale_feature, feature, _SCALE_FACTOR))
    finding = tree.derive_localised(comparisons.describe_rescaling, scaled, feature, _SCALE_FACTOR)
    return TreePair(
        (tree, scaled),
        (_build_title("plain"), _build_title("rescaled", feature=feature, factor=_SCALE_FACTOR)),
        [finding],
    )


def compare_with_xor_splits() -> TreePair:
    """Add an XOR pair of features to the table, and compare the greedy tree with one that splits on them first."""
    data = data_source.split_rows()[0].derive(comparison.with_xor_pair, settings.SEED.get())
    a, b = data.value.features[:2]
    edits = comparison.build_xor_edits(data.value, current_tree.resolve_algorithm())
    greedy_tree, edited_tree = _grow_tree(data), _grow_tree(data, edits=edits)
    finding = greedy_tree.derive_localised(comparisons.describe_xor_experiment, edited_tree)
    titles = _build_title("plain"), Text("compare.by_hand", a=a, b=b)
    return TreePair(
        (greedy_tree, edited_tree), titles, [finding.text], None if finding.demonstrates_effect else "tennis"
    )


def compare_with_dropped_rows() -> TreePair:
    """Render a resample button, and compare the trees grown on all training rows and on a random 90% of them."""
    training, seed = data_source.split_rows()[0], SUBSAMPLE_SEED.get()
    st.button(t("compare.drop_again"), on_click=SUBSAMPLE_SEED.put, args=(seed + 1,))
    count = max(1, round(len(training.value) * _DROPPED_ROW_FRACTION))
    subsample = training.derive(comparison.drop_random_rows, count, seed)
    trees = _grow_tree(training), _grow_tree(subsample)
    finding = trees[0].derive_localised(comparisons.describe_instability, trees[1], data_source.load_dataset())
    titles = _build_title("plain"), _build_title("without", count=count)
    return TreePair(trees, titles, [finding.text], None if finding.demonstrates_effect else "points")


_EXAMPLE_TREE = "{'outlook': {'sunny': {'humidity': {'high': 'no', 'normal': 'yes'}}, 'overcast': 'yes'}}"


def render_check_tab() -> None:
    """Render the text area for a pasted tree, the result of the check, and both trees side by side."""
    binding = controls.bind_widget(PASTED_TREE.name, PASTED_TREE.get(), PASTED_TREE.put)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_area(t("check.paste"), placeholder=_EXAMPLE_TREE, height=80, **binding)
        st.button(t("grow.check_guess"), type="primary")  # The click blurs the text area, which submits its text.
    if not (text := PASTED_TREE.get()).strip():
        return
    check = _check_against_file(text)
    rendering.render_blocks([check.derive_localised(feedback.describe_tree_check)])
    expected, node = check.wrap_part("expected", check.value.expected), check.value.node
    sides = {
        t("build.yours"): (check.wrap_part("given", check.value.given), check.value.given_node),
        t(f"short.{current_tree.resolve_algorithm()}"): (expected, node),
    }
    for side, (column, (name, (tree, marked_node))) in enumerate(zip(st.columns(2), sides.items(), strict=True)):
        with column:
            st.markdown(f"**{name}**")
            player.render_tree(
                f"checked{side}", tree, ViewOptions("380px", marked=marked_node, follow=True), with_plane=False
            )
    if node is not None:
        rendering.render_blocks(
            expected.derive(dt.explain, node).derive_localised(solution.build_node_solution, all_features=False)
        )


def _check_against_file(text: str) -> Cached[dt.TreeCheck]:
    """Check the pasted tree `text` against all rows, since a student's program holds out no test set.

    The program may also treat "Sun" and "sun" as different values, so unmerged spellings are tried too.
    """

    def check_against(data: Cached[dt.Dataset]) -> Cached[dt.TreeCheck]:
        return data.derive(
            dt.check_tree, text, current_tree.resolve_algorithm(), **current_tree.build_training_options()
        )

    data = data_source.load_dataset()
    if not any(note.code == "spellings_merged" for note in data.value.notes):
        return check_against(data)
    file, options = data_source.resolve_read_arguments()
    table = file.derive(dt.read_table, **options | {"merge_spellings": False})
    unmerged = table.derive(_select_same_columns, data)
    with suppress(dt.DataError):
        if (check := check_against(unmerged)).value.is_right:
            return check
    try:
        return check_against(data)
    except dt.DataError:
        return check_against(unmerged)


def _select_same_columns(table: dt.Table, data: dt.Dataset) -> dt.Dataset:
    """Build a dataset from `table` with the targets, features, task and bin counts of `data`."""
    bin_counts = {name: len(bins.labels) for name, bins in data.bins.items()}
    task: Task = "numbers" if data.is_regression else "classes"
    return table.dataset(target=data.targets, features=data.features, task=task, bins=bin_counts)


_EXPERIMENTS: dict[str, Callable[[], TreePair]] = {
    "rival": compare_algorithms,
    "id": compare_with_id_column,
    "rescale": compare_with_rescaled_feature,
    "xor": compare_with_xor_splits,
    "drop": compare_with_dropped_rows,
}


def show() -> None:
    """Render the check tab, or the selected experiment's findings and two trees with their first difference.

    The algorithm comparison also offers a table of all applicable algorithms.
    """
    name = controls.render_tabs(EXPERIMENT, t("compare.experiment"))
    rendering.render_hint(Text(f"compare.hint_{name}"))
    if name == "check":
        render_check_tab()
        return
    if name == "rescale" and not list_scalable_features():
        st.info(t("compare.no_numbers"))
        sidebar.render_sample_button("iris")
        return
    if name == "xor" and data_source.load_dataset().value.is_regression:
        st.info(t("compare.no_classes"))
        return
    pair = _EXPERIMENTS[name]()
    differing_nodes = pair.trees[0].derive(dt.first_difference, pair.trees[1], by_rows=name == "rescale").value
    if pair.findings:
        rendering.render_blocks(pair.findings)
    if pair.better_sample and pair.better_sample != settings.DATA.get():
        sidebar.render_sample_button(pair.better_sample)
    for side, (column, tree, title) in enumerate(zip(st.columns(2), pair.trees, pair.titles, strict=True)):
        with column:
            rendering.render_blocks(
                [Heading(title.append_sentence("compare.size", leaves=tree.value.n_leaves, depth=tree.value.depth))]
            )
            node = differing_nodes[side] if differing_nodes else None
            player.render_tree(
                f"side{side}",
                tree,
                ViewOptions("max(430px, 100vh - 335px)", marked=node, follow=True),
                with_plane=False,
            )
            if node is not None:
                explanation = tree.derive(dt.explain, node)
                rendering.render_blocks(
                    [
                        Text("compare.parts", place=nodes.format_node_path(tree.value, node)),
                        explanation.derive_localised(nodes.explain_node_decision),
                    ]
                )
                if nodes.has_run_split_search(explanation.value):
                    rendering.render_candidate_scores(f"scores{side}", explanation)
    if name == "rival":
        folds = min(settings.FOLDS.get(), len(data_source.split_rows()[0].value))
        with (expander := controls.render_expander("all algorithms", t("compare.all", folds=folds))):
            if expander.open:
                _render_algorithm_table(folds)


def _render_algorithm_table(folds: int) -> None:
    """Render a table of each applicable algorithm's tree size, training error and cross-validated error.

    On a large table, render only a confirmation button until it is clicked.
    """
    training = data_source.split_rows()[0]
    data, names = training.value, list_applicable_algorithms(training.value)
    if not controls.confirm_start(
        "cross-validate all", data, len(names) * (folds + 1), training.key, t("frame.compute")
    ):
        return
    rows = []
    for name in names:
        tree = training.derive(dt.grow, name, **current_tree.build_training_options(name))
        pruned_tree = tree.derive(tasks.apply_default_pruning)
        cross_validation = tree.derive(
            dt.cross_validate, max(folds, 2), settings.SEED.get(), tasks.apply_default_pruning
        )
        evaluations = pruned_tree.derive(dt.evaluate, training).value, cross_validation.value
        sizes = str(pruned_tree.value.n_leaves), str(pruned_tree.value.depth)
        rows.append(
            [t(f"algorithm.{name}"), *sizes, *(errors.format_error(data, scores.error) for scores in evaluations)]
        )
    error_headers = [errors.get_error_name(data, row_kind) for row_kind in ("training", "cross_validated")]
    rendering.render_blocks([TableBlock(["", t("figure.leaves"), t("figure.depth"), *error_headers], rows)])
    rendering.render_aside(Text("compare.all_note"))
