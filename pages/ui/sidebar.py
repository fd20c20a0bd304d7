"""The sidebar: language, data, algorithm, and the training options that apply to them."""

from contextlib import suppress
from enum import IntEnum
from functools import partial
from typing import Any

import streamlit as st

import dtree_core as dt
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM, list_applicable_algorithms
from dtree_core.model.training import ALGORITHMS
from dtree_core.render.blocks import Text
from dtree_core.render.catalogue import LANGUAGES, format_list, get_language, t, translate_labels

from . import controls, rendering
from .messages import format_literal
from .state import current_tree, data_source, settings
from .state.settings import SAMPLES, Setting, get_setting_values

_DEFAULT_BIN_COUNT = 3


class SidebarLevel(IntEnum):
    """The sidebar sections that a page uses. Each level includes the lower ones."""

    NOTHING = 0
    DATA = 1
    HOLD_OUT = 2
    TREE = 3


def render_language_switch() -> None:
    controls.render_choice(
        settings.LANG, t("frame.language"), LANGUAGES, get_language(), True, label_visibility="collapsed"
    )


def render_sidebar(needs: SidebarLevel) -> None:
    """Render the language switch and the data, hold-out and tree sections that `needs` includes.

    Render nothing for `NOTHING`. A `DataError` or a missing upload silently omits the remaining sections.
    """
    if needs == SidebarLevel.NOTHING:
        return
    render_language_switch()
    _render_data_choice()
    # The page's content reports these errors.
    with suppress(dt.DataError, data_source.MissingUploadError):
        _render_edit_notice()
        if needs >= SidebarLevel.HOLD_OUT:
            _render_row_summary()
        if needs >= SidebarLevel.TREE:
            _render_algorithm_choice()
            render_stopping_criteria()
        if needs >= SidebarLevel.HOLD_OUT:
            render_advanced_options(with_tree_options=needs >= SidebarLevel.TREE)


def _render_data_choice() -> None:
    """Render the menu of the upload and the samples, and for generated points their shape, size and noise."""
    upload = data_source.get_upload()
    titles = {code: sample.description["title"] for code, sample in SAMPLES.items()}
    uploaded = {settings.UPLOAD: t("frame.own_file", name=upload.name) if upload else t("frame.upload_own")}
    if (
        controls.render_choice(
            settings.DATA, t("frame.data"), uploaded | titles, after_change=data_source.restore_upload_settings
        )
        == "points"
    ):
        controls.render_choice(settings.SHAPE, t("frame.shape"))
        controls.render_slider(settings.SIZE, t("frame.size"), [50, 100, 200, 400, 1000, 2000, 5000])
        noise_levels = [0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5]
        controls.render_slider(settings.NOISE, t("frame.noise"), noise_levels, format_func="{:.0%}".format)


def _render_edit_notice() -> None:
    """Render a warning and a restore button if the table has edited cells, or the URL says that it had.

    Set `EDITED` if an edited copy exists.
    """
    if data_source.get_edited_copy():
        get_setting_values()[settings.EDITED.name] = True  # The URL records only that edits exist.
    if settings.EDITED.get():
        st.warning(t("frame.edited" if data_source.get_edited_copy() else "frame.edits_lost"))
        st.button(t("frame.restore"), on_click=data_source.restore_original)


def render_sample_button(code: str) -> None:
    """Render a button that switches to the sample `code`."""
    st.button(t("frame.try_sample", title=SAMPLES[code].description["title"]), on_click=settings.DATA.put, args=(code,))


def _render_row_summary() -> None:
    """Render the target's name and the numbers of training and held-out rows."""
    training, held_out = data_source.split_rows()[0].value, data_source.split_rows()[1].value
    key = (
        "frame.all_rows"
        if held_out is None
        else "frame.test_rows"
        if data_source.get_test_file()
        else "frame.held_rows"
    )
    if held_out is not None and not data_source.get_test_file() and current_tree.needs_validation():
        key = "frame.validation_rows"
    held_out_count = 0 if held_out is None else len(held_out)
    rendering.render_aside(Text(key, target=", ".join(training.targets), rows=len(training), held=held_out_count))


def _render_algorithm_choice() -> None:
    """Render the algorithm menu, then its criterion or, for a regression, a note and a button that bins the target.

    If the tree has edits, also render their count and a discard button.
    """
    data = data_source.load_dataset().value
    algorithms = list_applicable_algorithms(data)
    name = controls.render_choice(settings.ALGORITHM, t("frame.algorithm"), translate_labels("algorithm", algorithms))
    if data.is_regression:
        st.caption(t("frame.needs_classes"))
        if len(data.targets) == 1:
            st.button(t("frame.bin_target", count=_DEFAULT_BIN_COUNT), on_click=bin_target)
    elif settings.CRITERION.name in OPTIONS_BY_ALGORITHM[name]:
        controls.render_choice(settings.CRITERION, t("option.criterion"), buttons=True, help=t("help.criterion"))
    if edits := settings.EDITS.get():
        applied_count = len(current_tree.find_applicable_edits())
        st.caption(
            t(
                "frame.built" if applied_count == len(edits) else "frame.built_partly",
                count=len(edits),
                used=applied_count,
            )
        )
        st.button(t("frame.discard"), on_click=settings.EDITS.reset)


def bin_target() -> None:
    """Discretise the first target, which must be numeric, into `_DEFAULT_BIN_COUNT` classes, and reset α."""
    target = data_source.get_column_index(data_source.load_dataset().value.targets[0])
    settings.BINS.put((*settings.BINS.get(), (target, _DEFAULT_BIN_COUNT)))
    settings.ALPHA.reset()


_MAX_WEIGHTED_CLASS_COUNT = 12
_MAX_FEATURE_COUNT_OPTIONS = 50


def render_stopping_criteria() -> None:
    """Render the expander of the algorithm's stopping criteria, and a summary of the active ones while it is closed."""
    supported_settings = [
        setting
        for setting in settings.STOPPING_CRITERIA
        if setting.name in OPTIONS_BY_ALGORITHM[current_tree.resolve_algorithm()]
    ]
    active_labels = [
        f"{t(f'option.{setting.name}')} = {setting.get():g}" for setting in supported_settings if not setting.is_default
    ]
    with (expander := controls.render_expander("limits", t("frame.limits"))):
        for setting in supported_settings if expander.open else ():
            default_label = str(getattr(ALGORITHMS[current_tree.resolve_algorithm()], setting.name, t("word.no_limit")))
            controls.render_number_input(
                setting, t(f"option.{setting.name}"), help=t(f"help.{setting.name}"), placeholder=default_label
            )
    if active_labels and not expander.open:
        st.caption(format_list(active_labels, len(active_labels)))


def render_advanced_options(with_tree_options: bool) -> None:
    """Render the expander of hold-out and seed options, and with `with_tree_options` those of splits and weights.

    While it is closed, a caption lists the non-default tree options.
    """
    with (expander := controls.render_expander("more", t("frame.more"))):
        if expander.open:
            _render_hold_out_choice()
            controls.render_number_input(settings.SEED, t("option.seed"), help=t("help.seed"))
        if expander.open and with_tree_options:
            _render_split_options(
                data_source.load_dataset().value, OPTIONS_BY_ALGORITHM[current_tree.resolve_algorithm()]
            )
            _render_weight_options(data_source.load_dataset().value)
    non_default_options = (
        set(current_tree.build_training_options())
        - {setting.name for setting in settings.STOPPING_CRITERIA}
        - {"criterion"}
    )
    if non_default_options and with_tree_options and not expander.open:
        option_labels = translate_labels("option", sorted(non_default_options)).values()
        st.caption(t("frame.in_force", options=format_list(option_labels, len(non_default_options))))


def build_max_features_labels(data: dt.Dataset) -> dict[str, str]:
    """Return the label of each `max_features` code that suits `data`."""
    counts = range(1, min(len(data.features), _MAX_FEATURE_COUNT_OPTIONS + 1))
    return translate_labels("max_features", ["all", "sqrt", "log2"]) | {str(count): str(count) for count in counts}


def _render_hold_out_choice() -> None:
    """Render the menu of hold-out percentages and any textbook split, or nothing if a test file is in use."""
    if data_source.get_test_file():
        return
    percents = sorted({0, 10, 20, 30, 40, 50, settings.HOLD_OUT.get() or 0})
    sample = data_source.get_sample()
    textbook_option = {None: t("frame.books_rows")} if sample and sample.held_out else {}
    percent_labels = textbook_option | {percent: f"{percent}%" if percent else t("word.none") for percent in percents}
    controls.render_choice(
        settings.HOLD_OUT,
        t("option.holdout"),
        percent_labels,
        data_source.resolve_hold_out_percent(),
        help=t("help.holdout"),
    )


def _render_option_choice(setting: Setting[str], **widget_options: Any) -> None:
    """Render a select box for `setting`, with the catalogue's label and help text."""
    controls.render_choice(setting, t(f"option.{setting.name}"), help=t(f"help.{setting.name}"), **widget_options)


def _render_split_options(data: dt.Dataset, supported_options: tuple[str, ...]) -> None:
    """Render the split options that are in `supported_options` and apply to `data`."""
    if len(data.numeric_features) < len(data.features):
        if "categories" in supported_options:
            _render_option_choice(settings.CATEGORIES)
        if "empty_branches" in supported_options:
            controls.render_toggle(settings.EMPTY_BRANCHES, t("option.empty_branches"), help=t("help.empty_branches"))
    if "fractional_rows" in supported_options and data.ranks.has_missing.any():
        _render_option_choice(settings.FRACTIONAL_ROWS)
    column_indices = {name: index for index, name in enumerate(data.frame.columns)}
    features = {column_indices[name]: name for name in data.features}
    preferred = [index for index in settings.PREFER.get() if index in features]
    controls.render_multiselect(settings.PREFER, t("option.prefer"), features, preferred, help=t("help.prefer"))
    _render_option_choice(settings.SPLITTER)
    _render_option_choice(settings.MAX_FEATURES, options=build_max_features_labels(data))


def _render_weight_options(data: dt.Dataset) -> None:
    """Render the sample weight menu if `data` has a numeric non-target column, and any class weight controls."""
    columns = enumerate(data.frame.columns)
    numeric = {index: name for index, name in columns if data.is_numeric(name) and name not in data.targets}
    if numeric:
        choices = {None: t("word.none")} | numeric
        controls.render_choice(settings.SAMPLE_WEIGHT, t("option.sample_weight"), choices, help=t("help.sample_weight"))
    if data.is_regression:
        return
    allows_custom_weights = len(data.classes) <= _MAX_WEIGHTED_CLASS_COUNT and len(data.targets) == 1
    codes = [code for code in settings.CLASS_WEIGHT.codec.choices if code != "given" or allows_custom_weights]
    _render_option_choice(settings.CLASS_WEIGHT, options=translate_labels("class_weight", codes))
    if allows_custom_weights and settings.CLASS_WEIGHT.get() == "given":
        weights = [*settings.CUSTOM_CLASS_WEIGHTS.get(), *[1.0] * len(data.classes)][: len(data.classes)]
        for index, name in enumerate(data.classes):
            binding = controls.bind_widget(f"weight{index}", weights[index], partial(_set_class_weight, weights, index))
            st.number_input(format_literal(name), 0.0, step=0.5, format="%g", **binding)


def _set_class_weight(weights: list[float], index: int, weight: float) -> None:
    settings.CUSTOM_CLASS_WEIGHTS.put((*weights[:index], weight, *weights[index + 1 :]))
