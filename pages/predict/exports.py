"""The export and report tabs, and the Python scripts that reproduce the current tree.

The scripts always embed user-supplied text with `repr`.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import streamlit as st

import dtree_core as dt
from dtree_core.pruning.methods import DEFAULT_METHOD
from dtree_core.pruning.path import ALPHA_TOLERANCE, PathMethod
from dtree_core.render.blocks import Block, Heading, Picture, Text
from dtree_core.render.catalogue import t, translate_labels
from dtree_core.render.charts import errors
from dtree_core.render.documents import report, rules, solution
from dtree_core.render.drawing.export import MAX_DRAWN_NODE_COUNT, scale_for_png
from pages.ui import controls, downloads, rendering
from pages.ui.state import current_tree, data_source, settings, tasks
from pages.ui.state.cache import Cached
from pages.ui.state.session import get_session

from . import choices, evaluation

_SKLEARN_OPTIONS = (
    *("criterion", "splitter", "max_depth", "max_leaf_nodes", "class_weight"),
    *("min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf", "min_impurity_decrease"),
)


def build_reproduction_script(with_header: bool = True) -> str:
    """Return a script that loads the table, and grows and prunes the current tree with `dtree_core`."""
    options = current_tree.build_training_options()
    if edits := current_tree.build_edits(current_tree.find_applicable_edits()):
        options |= {"edits": edits, "finish": settings.FINISH.get()}
    imports = ["import dtree_core as dt", *["from dtree_core import Question"] * any(edits.values())]
    lines = [
        *imports,
        "",
        _build_load_statement(),
        *_build_hold_out_statements(),
        f"tree = dt.grow(data, {current_tree.resolve_algorithm()!r}{_format_keywords(options)})",
    ]
    header = _build_header("reproduce.py") if with_header else []
    return "\n".join([*header, *lines, *_build_prune_statements(), "print(dt.to_text(tree))"]) + "\n"


def build_sklearn_script() -> str:
    """Return a script that fits the current CART tree with scikit-learn. Its comments list possible differences."""
    tree, options = current_tree.grow_current_tree().value, current_tree.build_training_options()
    data, is_pruned = tree.data, current_tree.compute_pruned_tree().value.n_leaves < tree.n_leaves
    sklearn_options = {name: value for name, value in options.items() if name in _SKLEARN_OPTIONS}
    method = current_tree.resolve_pruning_method()
    is_ccp = (
        isinstance(method, PathMethod)
        and method.is_optimal
        and current_tree.resolve_pruning_cost() == tree.criterion.name
    )
    if is_pruned and is_ccp:
        sklearn_options["ccp_alpha"] = settings.ALPHA.get() / tree.root.weight * (1 + ALPHA_TOLERANCE)
    unsupported_options = [name for name in options if name not in (*_SKLEARN_OPTIONS, "seed")]
    if settings.EDITS.get():
        unsupported_options.append("edits")
    differences = [
        t("export.differs_ties"),
        *[t("export.differs_missing")] * bool(data.frame[list(data.features)].isna().any(axis=None)),
        *[t("export.differs_options", options=", ".join(unsupported_options))] * bool(unsupported_options),
        *[t("export.differs_pruning")] * (is_pruned and not is_ccp),
    ]
    estimator_name = f"DecisionTree{'Regressor' if data.is_regression else 'Classifier'}"
    lines = [
        *_build_header("with_sklearn.py", needs_sklearn=True),
        *(f"# {line}" for line in differences),
        *(
            "import pandas as pd",
            f"from sklearn.tree import {estimator_name}, export_text",
            "",
            "import dtree_core as dt",
            "",
        ),
        _build_load_statement(),
        *_build_hold_out_statements(),
        "X = pd.get_dummies(data.frame[list(data.features)])",
        *(
            f"X[{name!r}] = (X[{name!r}] - pd.Timestamp(0)) / pd.Timedelta(days=1)"
            for name in data.features
            if name in data.date_columns
        ),
        "y = data.frame[list(data.targets)].squeeze(axis=1)",
        f"model = {estimator_name}(random_state=0{_format_keywords(sklearn_options)}).fit(X, y)",
        "print(export_text(model, feature_names=X.columns, max_depth=100))",
    ]
    return "\n".join(lines) + "\n"


def _build_header(script_name: str, needs_sklearn: bool = False) -> list[str]:
    """Return the comment lines that say what to install and how to run `script_name`."""
    table = None if data_source.get_edited_copy() or data_source.get_sample() else data_source.get_upload()
    files = [file.name for file in (table, data_source.get_test_file()) if file and file.is_from_file]
    commands = [*["-m pip install scikit-learn"] * needs_sklearn, script_name]
    lines = [
        t("export.needs_library"),
        *[t("export.needs_sklearn")] * needs_sklearn,
        t("export.needs_folder"),
        *(f"    .venv/bin/python {command}" for command in commands),
        "Windows:",
        *(f"    .venv\\Scripts\\python {command}" for command in commands),
        *(t("export.needs_file", name=repr(file_name)) for file_name in files),
    ]
    return [f"# {line}" for line in lines]


def _format_keywords(options: Mapping[str, object]) -> str:
    """Format `options` as keyword arguments, each preceded by ", "."""
    return "".join(f", {name}={value!r}" for name, value in options.items())


def _build_load_statement() -> str:
    """Return the statement that loads the current table as `data`."""
    sample, upload = (
        None if data_source.get_edited_copy() else data_source.get_sample(),
        data_source.get_edited_copy() or data_source.get_upload(),
    )
    if sample and sample.file_name:
        file = repr(f"datasets/{sample.file_name}")  # as in a checkout; the Data page also offers the table
    elif sample or not upload:
        file = f"dt.to_csv(dt.make_points({_format_keywords(data_source.get_point_options())[2:]}))"
    else:
        # A pasted or edited table has no file, so the script embeds it.
        file = repr(upload.name) if upload.is_from_file else f"{upload.content.decode()!r}.encode()"
    options = data_source.resolve_read_arguments()[1] | data_source.build_dataset_options()
    return f"data = dt.load({file}{_format_keywords(options)})"


def _build_hold_out_statements() -> list[str]:
    """Return the statements that define `held_out`, or none if no rows are held out."""
    if test := data_source.get_test_file():
        return [f"held_out = dt.read_cases({test.name!r}, data, with_target=True)"]
    if row_numbers := data_source.get_textbook_hold_out():
        return [
            f"held = (data.frame.index + 1).isin({row_numbers})",
            "data, held_out = data.take(~held), data.take(held)",
        ]
    percent = data_source.resolve_hold_out_percent()
    return [f"data, held_out = dt.hold_out(data, {percent / 100}, seed={settings.SEED.get()})"] if percent else []


def _build_prune_statements() -> list[str]:
    """Return the statements that prune `tree` to the current state, or none if it is unpruned."""
    method, validation_argument = (
        current_tree.resolve_pruning_method(),
        ", validation=held_out" * current_tree.needs_validation(),
    )
    arguments = f"tree, {method.name!r}{validation_argument}{_format_keywords(current_tree.build_pruning_options())}"
    if isinstance(method, PathMethod):
        if current_tree.compute_pruned_tree().value.n_leaves == current_tree.grow_current_tree().value.n_leaves:
            return []
    elif not (review := current_tree.compute_pruning_review()):
        return []
    elif (position := current_tree.count_applied_decisions(review.value)) < len(review.value):
        return [f"tree = dt.review_pruning({arguments}).before({position})"]
    return [f"tree = dt.prune({arguments})"]


_MAX_SMALL_TREE_NODE_COUNT = 25


def render_export_tab(tree: Cached[dt.Tree]) -> None:
    """Render the downloads of `tree` as images, text, rules and code, its reproduction script and a text preview."""
    code = build_reproduction_script()
    left, right = st.columns([1, 3], gap="medium")
    with left:
        exporters: dict[str, Callable[[dt.Tree], str | bytes]] = {
            "tree.svg": solution.render_tree_svg,
            "tree.png": tasks.build_png_source,
            "tree.dot": dt.to_dot,
            "tree.txt": dt.to_text,
            "rules.csv": rules.write_rules_csv,
            "tree.py": dt.to_python,
        }
        for file_name, export in exporters.items():
            downloads.render_button(
                t(f"export.{file_name.rpartition('.')[2]}"), file_name, export, tree, width="stretch"
            )
        downloads.render_button(t("export.script"), "reproduce.py", str, code, width="stretch")
        if tree.value.algorithm.categories != "each":
            downloads.render_button(
                t("export.sklearn"), "with_sklearn.py", str, build_sklearn_script(), width="stretch"
            )
        if tree.value.n_nodes > _MAX_SMALL_TREE_NODE_COUNT:
            rendering.render_aside(Text("export.png_folds"))
    with right:
        if tree.value.n_nodes > MAX_DRAWN_NODE_COUNT:
            st.info(t("export.too_large", count=tree.value.n_nodes, limit=MAX_DRAWN_NODE_COUNT))
        rendering.render_blocks([Heading(Text("export.reproduce"))])
        st.code(code, "python", wrap_lines=True)
        rendering.render_blocks([Heading(Text("export.as_text"))])
        st.code(
            tree.derive(tasks.format_text_preview).value, None, height=280 if tree.value.n_nodes > 12 else "content"
        )


def render_report_tab(tree: Cached[dt.Tree]) -> None:
    """Render the HTML report's download, and the selected figure with its options and its SVG and PNG downloads."""
    left, right = st.columns([1, 3], gap="medium")
    with left:
        download_container = st.container()
        tree_report = _build_report(tree)
        with download_container:
            downloads.render_button(
                t("report.download"), "report.html", report.render_report, tree_report, kind="primary", width="stretch"
            )
        name = controls.render_choice(
            choices.FIGURE,
            t("report.figure"),
            translate_labels("section", report.build_figure_renderers(tree_report.value)),
        )
        if name == "tree":
            controls.render_number_input(choices.FIGURE_MAX_DEPTH, t("report.levels"))
            controls.render_toggle(choices.LEFT_TO_RIGHT, t("report.left_to_right"))
        svg = tree_report.derive_localised(tasks.render_report_figure, name)
        downloads.render_button(t("export.svg"), f"{name}-figure.svg", str, svg, width="stretch")
        downloads.render_button(t("export.png"), f"{name}-figure.png", scale_for_png, svg, width="stretch")
    with right, st.container(key="figure"):
        rendering.render_blocks([Picture(svg, "")])


def _build_report(tree: Cached[dt.Tree]) -> Cached[report.Report]:
    """Collect the report's scores, error curves, options and script for `tree` under the current settings.

    On a large table, this renders the button that confirms cross-validation.
    """
    method, sample, upload = current_tree.resolve_pruning_method(), data_source.get_sample(), data_source.get_upload()
    path = current_tree.compute_pruning_path(method.name if isinstance(method, PathMethod) else DEFAULT_METHOD)
    results = evaluation.compute_scores(tree)
    curves = path.derive(
        errors.compute_error_curves, data_source.split_rows()[1] if "held_out" in results else None
    ).value
    if "cross_validated" in results:
        with suppress(dt.DataError):
            choice = path.derive(dt.cross_validate_alpha, settings.FOLDS.get(), settings.SEED.get())
            curves = curves | {"cross_validated": choice.value.error}
    title = sample.description["title"] if sample else upload.name if upload else ""
    if len((table := data_source.load_unedited_table()).sheets) > 1:
        title += f" · {table.sheet}"
    options = current_tree.build_training_options() | current_tree.build_pruning_options()
    code, search_blocks = build_reproduction_script(with_header=False), _build_search_blocks()
    display_options: dict[str, Any] = {
        "max_depth": choices.FIGURE_MAX_DEPTH.get(),
        "left_to_right": choices.LEFT_TO_RIGHT.get(),
        "is_edited": data_source.get_edited_copy() is not None,
    }
    tree_report = report.Report(
        title, tree.value, path.value, curves, results, method.name, options, code, search_blocks, **display_options
    )
    score_inputs = list(results), list(curves), settings.FOLDS.get(), settings.SEED.get(), method.name, options
    text_inputs = title, code, get_session().search_digest if search_blocks else None, display_options
    return tree.wrap_part("report", tree_report, path, data_source.split_rows()[1], score_inputs, text_inputs)


def _build_search_blocks() -> list[Block]:
    """Return the blocks that compare the candidates of "Find a good tree".

    Return [] if no search has run on the current rows and options, or the current tree is not the one it selected.
    """
    if (
        not get_session().search_digest
        or get_session().search_digest != current_tree.compute_search_digest()
        or settings.EDITS.get()
    ):
        return []
    search_result = current_tree.run_tree_search().value
    search_settings = search_result.algorithm, DEFAULT_METHOD, search_result.alpha, settings.COST.default
    current_settings = (
        current_tree.resolve_algorithm(),
        current_tree.resolve_pruning_method().name,
        settings.ALPHA.get(),
        settings.COST.get(),
    )
    return current_tree.build_search_comparison() if current_settings == search_settings else []
