"""List the reader's diagnostics for a file, and override its reading options, column kinds and bins."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

import dtree_core as dt
from dtree_core.data.notes import Note
from dtree_core.render.blocks import Heading, Text
from dtree_core.render.catalogue import t
from pages.ui import controls, messages, rendering, uploaders
from pages.ui.state import data_source, settings
from pages.ui.state.data_source import Upload, list_edited_options
from pages.ui.state.session import get_session
from pages.ui.state.settings import REGISTRY, Scope, Setting, clear_scope, get_setting_values, select_scope_values
from pages.ui.uploaders import replace_sheet, select_table, validate_table

_MAX_LISTED_NOTES, _MAX_EXPANDED_NOTES = 12, 3
_TARGET_CODES = ("target", "declared_target", "doubtful_target", "whole_classes", "regression", "unlabelled")
_EXCLUSION_CODES = ("id_column", "counting_column", "many_categories", "meta_column", "form_column", "text_column")
_TYPO_CODES = ("number_typo", "date_typo")
_CATEGORY_OVERRIDE_CODES = ("percent", "clock", "unit", "missing_marks", *_TYPO_CODES)

Action = tuple[str, Callable[[], None]]
"""A button's label, as Markdown, and its callback."""


def render_diagnostics(table: dt.Table, data: dt.Dataset | None) -> None:
    """Render the warnings, excluded columns and other notes. `data` is None if the target is unusable."""
    codes_shown_elsewhere = {*_TARGET_CODES, *_EXCLUSION_CODES, "sheet"}  # The menu of sheets shows that decision.
    notes = [note for note in (data.notes if data else table.notes) if note.code not in codes_shown_elsewhere]
    if data_source.get_edited_copy():  # The original file's warnings still apply.
        notes += [note for note in _list_original_warnings() if note not in notes]
    warnings = [note for note in notes if note.warning and note.code != "empty_column"]
    if warnings:
        rendering.render_blocks([Heading(Text("data.check"))])
        _render_notes("doubts", warnings, table)
        if data_source.get_edited_copy():
            rendering.render_aside(Text("data.undo_first"))
    has_exclusions = _render_excluded_columns(table, data) if data else False
    if not (warnings or has_exclusions):
        rendering.render_blocks([Text("data.no_doubts")])
    if info_notes := [note for note in notes if note not in warnings]:
        with st.expander(
            t("data.decided", count=len(info_notes)), expanded=len(info_notes) <= _MAX_EXPANDED_NOTES and not warnings
        ):
            _render_notes("decided", info_notes, table)
    uploaders.render_upload_error("decision")


def _list_original_warnings() -> list[Note]:
    """Return the unedited table's warnings, except typos, which the edited copy reports, and overridden kinds."""
    overridden_columns = data_source.get_column_names(index for index, _ in settings.KINDS.get())
    return [
        note
        for note in data_source.load_unedited_table().notes
        if note.warning and note.code not in _TYPO_CODES and note.facts.get("column") not in overridden_columns
    ]


def _render_notes(key_prefix: str, notes: Sequence[Note], table: dt.Table) -> None:
    """Render up to `_MAX_LISTED_NOTES` of `notes` with override buttons. `key_prefix` makes the widget keys unique."""
    for note_index, note in enumerate(notes[:_MAX_LISTED_NOTES]):
        with st.container(horizontal=True, vertical_alignment="center", key=f"{key_prefix}-{note_index}"):
            rendering.render_blocks([Text(f"note.{note.code}", **note.facts)])
            for action_index, (label, callback) in enumerate(_iter_override_actions(note, table)):
                st.button(label, f"overrule {key_prefix} {note_index} {action_index}", on_click=callback)
    if len(notes) > _MAX_LISTED_NOTES:
        rendering.render_aside(Text("data.more_notes", count=len(notes) - _MAX_LISTED_NOTES))


def _render_excluded_columns(table: dt.Table, data: dt.Dataset) -> bool:
    """Render a checkbox for each column that is excluded by default, and return whether there are any."""
    excluded = data_source.load_unedited_table().excluded
    default_features = replace(table, excluded=excluded).list_default_features(data.targets)
    reasons = {
        name: note
        for name, note in excluded.items()
        if note.code in _EXCLUSION_CODES and name not in (*data.targets, *default_features)
    }
    if not reasons:
        return False
    rendering.render_blocks([Heading(Text("data.left_out"))])
    feature_indices = set(map(data_source.get_column_index, data.features))
    with st.container(gap=None):
        for name, note in list(reasons.items())[:_MAX_LISTED_NOTES]:
            column_index = data_source.get_column_index(name)
            binding = controls.bind_widget(
                f"use{column_index}",
                column_index in feature_indices,
                partial(_toggle_feature, column_index, feature_indices),
                name,
            )
            label = messages.format_markdown(f"excluded.{note.code}", note.facts)
            st.checkbox(label, **binding)
    if len(reasons) > _MAX_LISTED_NOTES:
        rendering.render_aside(Text("data.more_left_out", count=len(reasons) - _MAX_LISTED_NOTES))
    return True


def _toggle_feature(column_index: int, feature_indices: set[int], is_checked: bool) -> None:
    """Add `column_index` to the features, or remove it, according to `is_checked`."""
    settings.FEATURES.put(
        tuple(sorted(feature_indices | {column_index} if is_checked else feature_indices - {column_index}))
    )


def _iter_override_actions(note: Note, table: dt.Table) -> Iterator[Action]:
    """Yield the actions that reverse the decision that `note` reports."""
    if note.code in ("codes", "mixed_column", *_CATEGORY_OVERRIDE_CODES) and note.facts["column"] in table.frame:
        kind = "category" if note.code in _CATEGORY_OVERRIDE_CODES else str(note.facts.get("kind", "number"))
        column_index = data_source.get_column_index(str(note.facts["column"]))
        yield t(f"overrule.{kind}"), partial(set_kind, "decision", column_index, kind)
    # Reading the file again would lose the edits.
    elif (file := data_source.get_upload()) and not data_source.get_edited_copy():
        for label, changes in _iter_option_overrides(note, dict(file.options)):
            updated_file = file.with_options({**file.options, **changes})
            yield label, partial(uploaders.try_accept, "decision", reread_table, updated_file)


def _iter_option_overrides(note: Note, options: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield a button label and the changes to `options` that reverse the decision in `note`.

    Decisions that are not matched here have their menus under "How it was read".
    """
    code, params = note.code, dict[str, Any](note.facts)

    def append_option(option: str, value: str | int) -> dict[str, Any]:
        return {option: [*options.get(option, ()), value]}

    match code:
        case "doubtful_header" | "doubtful_data" | "no_header":
            is_header = code != "doubtful_header"
            yield t("overrule.header" if is_header else "overrule.data"), {"header": is_header}
        case "title":
            yield t("overrule.title"), {"first_line": 1}
        case "second_header" | "repeated_header" | "side_remark":
            yield t("overrule.data"), append_option("keep", code)
        case "footer":
            yield t("overrule.data"), append_option("keep", params["line"])
        case "mark_kept":
            yield t("overrule.missing"), append_option("missing", params["value"])
        case "mark_missing":
            yield t("overrule.not_missing"), append_option("not_missing", params["value"])
        case "spellings_merged" | "case_kept":
            merges = options.get("merge_spellings", {}) | {params["column"]: code == "case_kept"}
            yield t("overrule.merge" if code == "case_kept" else "overrule.apart"), {"merge_spellings": merges}
        case "ambiguous_number":
            yield (
                messages.format_markdown("overrule.decimal", {"number": params["other"]}),
                {"decimal": params["other_mark"]},
            )
        case "ambiguous_day_first" | "ambiguous_month_first":
            day_first = code == "ambiguous_month_first"
            yield t("overrule.day_first" if day_first else "overrule.month_first"), {"day_first": day_first}


def select_sheet(file: Upload, sheet: str) -> None:
    """Read `sheet` of `file`. A sheet that has edits is read with the options under which they were made."""
    for options in reversed(list_edited_options(file)):
        with suppress(dt.DataError):
            if file.file.derive(dt.read_table, **options).value.sheet == sheet:
                reread_table(file.with_options(options))
                return
    reread_table(replace_sheet(file, sheet))


def reread_table(file: Upload) -> None:
    """Select `file`, the current file with new options, keeping the column settings that remain valid.

    Raise `DataError`, with no setting changed, if `file` is unreadable or has fewer than two columns.
    """
    file = _drop_stale_spelling_options(file)
    new_table = validate_table(file)
    try:
        old_table = data_source.load_unedited_table()
    except dt.DataError:  # The URL's options were unreadable, so no setting refers to a known column.
        clear_scope(Scope.TABLE)
        select_table(file)
        return
    hold_out = settings.HOLD_OUT.get()
    selections = {setting: setting.get() for setting in (settings.TARGETS, settings.FEATURES)}
    overrides: dict[Setting[Any], Any] = {setting: setting.get() for setting in (settings.KINDS, settings.BINS)}
    table_settings = {
        name: value
        for name, value in select_scope_values(Scope.TABLE).items()
        if name not in select_scope_values(Scope.TARGET)
    }
    clear_scope(Scope.TABLE)
    select_table(file)
    settings.HOLD_OUT.put(hold_out)
    old_columns, new_columns = list(old_table.frame.columns), list(new_table.frame.columns)
    new_indices = {index: new_columns.index(name) for index, name in enumerate(old_columns) if name in new_columns}
    # Another encoding or header only renames the columns.
    if len(old_columns) == len(new_columns) and old_table.sheet == new_table.sheet:
        new_indices = {index: index for index in range(len(old_columns))} | new_indices
    if all(new_indices.get(index) == index for index in range(len(old_columns))):
        not_copied = (*overrides, settings.READ_OPTIONS, settings.EDITED)
        get_setting_values().update(
            {name: value for name, value in table_settings.items() if REGISTRY[name] not in not_copied}
        )
    for setting, positions in selections.items():
        if remapped := tuple(dict.fromkeys(new_indices[index] for index in positions or () if index in new_indices)):
            setting.put(remapped)
    for column_setting, pairs in overrides.items():
        if pairs:
            column_setting.put(tuple((new_indices[index], choice) for index, choice in pairs if index in new_indices))
            try:
                data_source.load_dataset()
            except dt.DataError:
                column_setting.reset()


def _drop_stale_spelling_options(file: Upload) -> Upload:
    """Return `file` without `merge_spellings` entries for columns that its sheet or header lacks."""
    options = dict(file.options)
    if not (merges := options.pop("merge_spellings", None)):
        return file
    columns = file.file.derive(dt.read_table, **options).value.frame.columns
    kept = {name: choice for name, choice in merges.items() if name in columns}
    return file.with_options(options | {"merge_spellings": kept} if kept else options)


def set_kind(error_slot: str, column_index: int, kind: str) -> None:
    """Override a column's kind and turn off its binning.

    If the table is then unreadable, restore the old kinds and record the `DataError` in `error_slot`.
    """
    previous_kinds = settings.KINDS.get()
    settings.KINDS.put(tuple((dict(previous_kinds) | {column_index: kind}).items()))
    try:
        data_source.load_table()
        set_bins(column_index, None)
    except dt.DataError as error:
        settings.KINDS.put(previous_kinds)
        get_session().upload_errors[error_slot] = error


def set_bins(column_index: int, bin_count: int | None) -> None:
    """Set a column's number of bins. A `bin_count` of None turns binning off."""
    other_bins = tuple(pair for pair in settings.BINS.get() if pair[0] != column_index)
    settings.BINS.put((*other_bins, (column_index, bin_count)) if bin_count else other_bins)
