"""The Forest page: compare an ensemble of trees grown on bootstrap samples with a single tree."""

import numpy as np
import streamlit as st

import dtree_core as dt
from dtree_core.render.blocks import Heading, Text
from dtree_core.render.catalogue import format_list, t
from dtree_core.render.documents import nodes, predictions, scores, splitting
from dtree_core.render.viewer import forests, plane
from dtree_core.render.viewer.track import ViewOptions

from .ui import controls, player, rendering, sidebar, web
from .ui.state import current_tree, data_source, settings, tasks
from .ui.state.cache import Cached
from .ui.state.settings import (
    BRANCH_PATH_CODEC,
    TABLE,
    TARGET,
    TEXT_CODEC,
    Positions,
    Setting,
    make_choice_codec,
    make_integer_codec,
)

TREE_COUNT: Setting[int] = Setting("n_estimators", 50, make_integer_codec(1, 500), "forest")
MAX_FEATURES: Setting[str | None] = Setting("drawn", None, TEXT_CODEC, "forest", TABLE)
FOREST_TAB: Setting[str] = Setting("view", "errors", make_choice_codec("errors", "vote", "plane", "member"), "forest")
VOTER_COUNT: Setting[int | None] = Setting("voters", None, make_integer_codec(1), "forest")
VOTED_ROW: Setting[int | None] = Setting("on_row", None, make_integer_codec(1), "forest", TABLE)
MEMBER: Setting[int] = Setting("member", 1, make_integer_codec(1), "forest")
MEMBER_NODE: Setting[Positions] = Setting("member_node", (), BRANCH_PATH_CODEC, "forest", TARGET)


_FOLD_COUNT = 5


def show() -> None:
    """Render the forest's controls, grow it and render the selected tab. A large forest needs confirmation first."""
    training = data_source.split_rows()[0]
    data = training.value
    views = {
        "errors": _render_errors_tab,
        "vote": _render_vote_tab,
        "plane": _render_surface_tab,
        "member": _render_member_tab,
    }
    has_plane = plane.has_plane(data)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        tree_count = controls.render_number_input(
            TREE_COUNT, t("forest.size"), help=t("forest.size_help"), step=10, width=170
        )
        default_max_features = "all" if data.is_regression else "sqrt"
        max_features = controls.render_choice(
            MAX_FEATURES,
            t("option.max_features"),
            sidebar.build_max_features_labels(data),
            default_max_features,
            help=t("forest.drawn_help"),
            width=230,
        )
        view = controls.render_tabs(
            FOREST_TAB, t("forest.views"), [name for name in views if has_plane or name != "plane"]
        )
    rendering.render_hint(Text(f"forest.hint_{view}"))
    forest_options = {"max_features": current_tree.parse_max_features(max_features), "seed": settings.SEED.get()}
    # A member uses a subset of the rows and features, so its cost is estimated as half a tree.
    if controls.confirm_start(
        "forest", data, tree_count // 2 + _FOLD_COUNT, (training.key, tree_count, forest_options), t("forest.grow")
    ):
        member_bytes = training.derive(tasks.measure_member_bytes, **forest_options)
        views[view](training.derive(tasks.grow_forest, tree_count, member_bytes, **forest_options))


def _compute_errors(forest: Cached[dt.Forest]) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Return the forest's error curves over the number of trees, and the errors of a full and a pruned single tree.

    The curves are keyed "out_of_bag" and, if rows are held out, "held_out". The errors are keyed "full" and "pruned".
    """
    held_out = data_source.split_rows()[1]
    curves = {"out_of_bag": forest.derive(dt.forest_curve).value}
    if held_out.value is not None:
        curves["held_out"] = forest.derive(dt.forest_curve, held_out).value
    return curves, _compute_single_tree_errors()


def _render_comparison(forest: Cached[dt.Forest]) -> None:
    """Render the comparison with a single tree, or offer a larger sample if the table is too small for one."""
    if len(data_source.load_dataset().value) >= data_source.MIN_ROW_COUNT_FOR_HOLD_OUT:
        rendering.render_blocks([forests.describe_forest_error(forest.value.data, *_compute_errors(forest))])
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        rendering.render_blocks([Text("forest.few_rows", count=len(data_source.load_dataset().value))], width="content")
        sidebar.render_sample_button("cancer")


def _render_errors_tab(forest: Cached[dt.Forest]) -> None:
    """Render the comparison with a single tree, the error chart and table, and the feature importances."""
    training, held_out = data_source.split_rows()
    curves, single_tree_errors = _compute_errors(forest)
    _render_comparison(forest)
    left, right = st.columns([2, 1], gap="medium")
    with left:
        rendering.render_chart("errors", forests.build_forest_error_chart(training.value, curves, single_tree_errors))
        rendering.render_aside(
            Text("forest.errors_note" if held_out.value is not None else "forest.errors_note_small", folds=_FOLD_COUNT)
        )
    with right:
        rendering.render_blocks([forests.build_forest_error_table(training.value, curves, single_tree_errors)])
        rendering.render_blocks(scores.build_importance_table(forest.derive(dt.importance).value))


def _compute_single_tree_errors() -> dict[str, float]:
    """Return the errors of a full tree and of one pruned by cross-validation, on held-out rows or cross-validated."""
    training, held_out = data_source.split_rows()
    path = training.derive(dt.grow, "cart").derive(dt.pruning_path)
    choice = path.derive(dt.cross_validate_alpha, _FOLD_COUNT, settings.SEED.get()).value
    curve = choice.error if held_out.value is None else path.derive(dt.error_curve, held_out).value
    return {"full": float(curve[0]), "pruned": float(curve[choice.best])}


def _render_vote_tab(forest: Cached[dt.Forest]) -> None:
    """Render a row picker, and for that row the forest's prediction, each member's vote and any class probabilities."""
    data = forest.value.data
    case = controls.render_row_picker(VOTED_ROW, width=170)
    rendering.render_blocks([nodes.build_data_table(data, case)])
    tiles, estimate = forest.derive_localised(forests.render_votes, case)
    rendering.render_blocks(
        [
            Heading(
                Text(
                    "because.answer",
                    target=", ".join(data.targets),
                    outcome=predictions.format_estimate(data, estimate),
                )
            )
        ]
    )
    web.render_html("votes", tiles, _open_member)
    rendering.render_aside(
        Text("forest.mean_vote" if data.is_regression else "forest.soft_vote", count=len(forest.value.trees))
    )
    if not data.is_regression:
        rendering.render_blocks([predictions.build_probability_table(data, estimate)])


def _open_member(number: str) -> None:
    """Switch to the member tab, at the root of the tree with the 1-based `number`."""
    MEMBER.put(int(number))
    MEMBER_NODE.reset()
    FOREST_TAB.put("member")


def _render_surface_tab(forest: Cached[dt.Forest]) -> None:
    """Render the prediction surfaces of one tree and of a selected number of trees, and the error comparison.

    Reset `VOTER_COUNT` if it exceeds the forest's size.
    """
    tree_count = len(forest.value.trees)
    counts = [count for count in (1, 2, 3, 5, 10, 20, 50, 100, 200) if count < tree_count] + [tree_count]
    if (VOTER_COUNT.get() or 0) > tree_count:
        VOTER_COUNT.reset()
    voter_count = controls.render_slider(VOTER_COUNT, t("forest.voters"), counts, tree_count) if tree_count > 1 else 1
    for side, (column, count) in enumerate(zip(st.columns(2), (1, voter_count), strict=True)):
        with column:
            rendering.render_blocks([Heading(Text("forest.one_tree" if count == 1 else "forest.mean_of", count=count))])
            values = forest.derive(forests.predict_on_grid, count).value
            rendering.render_chart(f"surface{side}", forests.build_surface_chart(forest.value.data, values))
    _render_comparison(forest)


def _render_member_tab(forest: Cached[dt.Forest]) -> None:
    """Render one member tree, the explanation of its selected node, and its out-of-bag rows."""
    left, right = st.columns([6, 5])
    with right, st.container(key="panel"):
        tree_count = len(forest.value.trees)
        number = controls.render_number_input(
            MEMBER, t("forest.member"), maximum=tree_count, after_change=MEMBER_NODE.reset, width=170
        )
        tree = forest.wrap_part(f"tree {number}", forest.value.trees[number - 1])
        explanation = tree.derive(dt.explain, tree.value.follow(MEMBER_NODE.get()).id)
        rendering.render_blocks(
            [
                Heading(nodes.build_node_title(tree.value, explanation.value.node)),
                explanation.derive_localised(nodes.explain_node_decision),
            ]
        )
        if explanation.value.feature:
            rendering.render_candidate_scores("scores", explanation)
            rendering.render_blocks(
                splitting.build_split_calculation(tree.value.data, explanation.value.work(explanation.value.feature))
            )
    with left:
        view_options = ViewOptions("max(440px, 100vh - 260px)", marked=explanation.value.node, follow=True)
        player.render_tree(
            "member", tree, view_options, lambda node: MEMBER_NODE.put(tree.value.node(node).branch_path)
        )
        data = tree.value.data
        out_of_bag_rows = data.frame.index[tree.value.out_of_bag] + 1
        rendering.render_aside(
            Text(
                "forest.bootstrap",
                count=len(data),
                absent=len(out_of_bag_rows),
                rows=format_list(out_of_bag_rows, 8) or "–",
            )
        )
        with st.container(key="rows"):
            rendering.render_node_rows(explanation)
