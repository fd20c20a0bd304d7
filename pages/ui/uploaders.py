"""File uploaders and reading options. A rejected file leaves the current table unchanged."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from itertools import cycle
from typing import Any

import streamlit as st

import dtree_core as dt
from dtree_core.io.decoding import ENCODINGS
from dtree_core.io.options import SEPARATORS
from dtree_core.io.workbook import list_sheet_names
from dtree_core.render.catalogue import t

from . import controls, messages, streamlit_compat
from .state import case_files, data_source, settings
from .state.data_source import Upload, discard_edited_copies
from .state.session import get_session
from .state.settings import Scope, clear_scope, get_setting_values, select_scope_values

_AUTOMATIC = "automatic"
_LAYOUT_OPTIONS = ("header", "first_line", "keep")


def render_uploader(
    slot: str, label: str, accept: Callable[[Upload], None], keeps_error: bool = False, **widget_options: Any
) -> bool:
    """Render an uploader that passes each file to `accept`, and return whether a `DataError` from it is displayed.

    The error is displayed for one run or, with `keeps_error`, until the next file.
    """
    # The bytes are kept in the session, so the widget is replaced by an empty one, ready for the next file.
    count = get_session().upload_counts[slot]

    def handle_upload() -> None:
        if file := st.session_state[f"uploader:{slot}:{count}"]:
            get_session().upload_counts[slot] += 1
            get_session().pending_uploads[slot] = Upload(file.name, file.getvalue())
            streamlit_compat.release_uploaded_file(file)

    with st.container(key=f"uploader-{slot}"):
        st.file_uploader(label, key=f"uploader:{slot}:{count}", on_change=handle_upload, **widget_options)
        # Parse here, not in the callback, so that progress is displayed and an interrupting rerun keeps the file.
        if pending_file := get_session().pending_uploads.get(slot):
            try_accept(slot, accept, pending_file)
            del get_session().pending_uploads[slot]
            st.rerun()
        return render_upload_error(slot, keeps_error) is not None


def try_accept(slot: str, accept: Callable[[Upload], None], file: Upload) -> None:
    """Call `accept(file)`, and store any `DataError` under `slot` for `render_upload_error`. Safe in a callback."""
    try:
        accept(file)
        get_session().upload_errors.pop(slot, None)
    except dt.DataError as error:
        get_session().upload_errors[slot] = error


def render_upload_error(slot: str, keeps_error: bool = False) -> dt.DataError | None:
    """Render and return the error stored under `slot`, if any. It is then removed, unless `keeps_error`."""
    error = get_session().upload_errors.get(slot) if keeps_error else get_session().upload_errors.pop(slot, None)
    if error:
        messages.render_error(error)
    return error


def render_table_uploader(keeps_settings: bool = False) -> None:
    """Render the table's uploader, and the reading options with which a rejected file can be retried."""
    accept = partial(use_table, keeps_settings=keeps_settings)

    def accept_new(file: Upload) -> None:
        accept(file.with_options(settings.READ_OPTIONS.get()) if keeps_settings else file)

    if not render_uploader("upload", t("data.upload"), accept_new, help=t("data.formats")):
        get_session().rejected_table = None
    elif file := get_session().rejected_table:
        retry = partial(try_accept, "upload", accept)
        show_sheet_menu("retry", file, file.options.get("sheet"), lambda sheet: retry(replace_sheet(file, sheet)))
        with st.expander(t("reading.try_again")):
            render_reading_options("retry", file, None, retry)


def use_table(file: Upload, keeps_settings: bool = False) -> None:
    """Replace the table with a newly uploaded or pasted `file`, whose cells then have no edits.

    With `keeps_settings`, `file` is the one that the URL asked for: the URL's settings and the stored edits apply.
    Otherwise the table's settings are reset. If none remains, redirect to the Data page.
    If `file` is invalid, store it as the session's `rejected_table` and raise `DataError`.
    """
    get_session().rejected_table = file
    validate_table(file)
    get_session().rejected_table = None
    if (previous := data_source.get_upload()) and not (keeps_settings and previous.file.key == file.file.key):
        discard_edited_copies(previous)
    data_source.store_upload("upload", file.with_options({}))
    if not keeps_settings:
        clear_scope(Scope.TABLE)
    elif settings.FILE_FINGERPRINT.get() not in (None, file.fingerprint):
        get_session().other_file_name = file.name
    if get_session().page != "data" and not select_scope_values(Scope.TABLE):
        get_session().redirect_url = "data"  # No target has been chosen for this file, and Data asks for one.
    select_table(file)


def validate_table(file: Upload) -> dt.Table:
    """Return the table in `file`. Raise `DataError` if it is unreadable or has fewer than two columns."""
    table = file.file.derive(dt.read_table, **file.options).value
    if len(table.frame.columns) < 2:
        raise dt.DataError("one_column")
    return table


def select_table(file: Upload) -> None:
    """Point the settings at `file` and its reading options."""
    get_setting_values().update(
        {
            settings.DATA.name: settings.UPLOAD,
            settings.FILE_FINGERPRINT.name: file.fingerprint,
            settings.READ_OPTIONS.name: dict(file.options),
        }
    )


def render_test_file_uploader() -> None:
    """Render an uploader that validates a file against the current dataset, and then uses it as the test file."""

    def accept(file: Upload) -> None:
        data_source.load_dataset().derive(case_files.read_test_rows, file.file)
        data_source.store_upload("test", file)
        settings.TEST_FILE.put(True)

    render_uploader("test", t("data.test_upload"), accept)


def show_sheet_menu(name: str, file: Upload, selected: str | None, on_change: Callable[[str], None]) -> None:
    """Show a menu of sheets if `file` is a workbook with more than one. `selected` is None if no sheet is chosen."""
    sheets = file.file.derive(list_sheet_names).value
    if len(sheets) > 1:
        binding = controls.bind_widget(f"{name}:sheet", selected if selected in sheets else None, on_change, sheets)
        st.selectbox(t("reading.sheet"), sheets, placeholder=t("reading.choose_sheet"), width=320, **binding)


def replace_sheet(file: Upload, sheet: str) -> Upload:
    """Return `file` with `sheet` selected, and without the options that located the table on another sheet."""
    options = {name: value for name, value in file.options.items() if name not in _LAYOUT_OPTIONS}
    return file.with_options(options | {"sheet": sheet})


def render_reading_options(
    name: str, file: Upload, table: dt.Table | None, on_change: Callable[[Upload], None]
) -> None:
    """Render a widget for each reading option of `file`. `on_change` receives `file` with the new options.

    The automatic choices show the values detected in `table`, which is None if the file was rejected.
    """
    is_text = bool(table.encoding) if table else not file.file.derive(list_sheet_names).value
    separators = {mark: t(f"separator.{mark.encode().hex() or 'none'}") for mark in SEPARATORS}
    menus: dict[str, dict[Any, str]] = {
        "encoding": {code: code for code in ENCODINGS} if is_text else {},
        "separator": separators if is_text and (not table or table.separator is not None) else {},
        "header": {True: t("word.yes"), False: t("word.no")},
        "decimal": {".": "1,234.5", ",": "1.234,5"},
        "day_first": {True: t("reading.day_month"), False: t("reading.month_day")},
    }

    def set_option(option: str, value: object) -> None:
        options = {**file.options, option: value}
        on_change(
            file.with_options({key: options[key] for key in options if options[key] not in (_AUTOMATIC, [], None)})
        )

    def set_markers(option: str, text: str) -> None:
        set_option(option, [mark.strip() for mark in re.split("[,，、;；]", text) if mark.strip()])

    columns = cycle(st.columns(4 if table else 1))
    detected_options = vars(table) | vars(table.parse_options) if table else {}
    for option, menu in menus.items():
        if menu:
            detected_label = menu.get(detected_options.get(option)) if option not in file.options else None
            option_labels = {
                _AUTOMATIC: t("reading.decided", value=detected_label) if detected_label else t("reading.automatic")
            } | menu
            binding = controls.bind_widget(
                f"{name}:{option}", file.options.get(option, _AUTOMATIC), partial(set_option, option), option_labels
            )
            next(columns).selectbox(
                t(f"reading.{option}"), list(option_labels), format_func=option_labels.__getitem__, **binding
            )
    binding = controls.bind_widget(
        f"{name}:first_line", file.options.get("first_line"), partial(set_option, "first_line")
    )
    next(columns).number_input(t("reading.first_line"), 1, value=None, placeholder=t("reading.automatic"), **binding)
    for option, example in (("missing", "NA, -999"), ("not_missing", "?, NA")):
        markers = ", ".join(file.options.get(option, ()))
        binding = controls.bind_widget(f"{name}:{option}", markers, partial(set_markers, option))
        next(columns).text_input(t(f"reading.{option}"), help=t("reading.missing_help"), placeholder=example, **binding)


def request_table() -> None:
    """Render an uploader for the table that the URL refers to and the session does not have."""
    with _create_request_container():
        upload, lost_file_name = data_source.get_upload(), get_session().lost_files.get("upload")
        if upload:
            st.info(messages.format_markdown("frame.other_file_needed", {"name": upload.name}))
            st.button(
                messages.format_markdown("frame.use_present_file", {"name": upload.name}), on_click=_use_current_upload
            )
        else:
            st.info(
                messages.format_markdown("keeping.was_too_large", {"name": lost_file_name})
                if lost_file_name
                else t("frame.upload_needed")
            )
        render_table_uploader(keeps_settings=True)


def _use_current_upload() -> None:
    """Use the session's upload and its saved settings in place of the file that the URL refers to."""
    clear_scope(Scope.TABLE)
    data_source.restore_upload_settings()
    settings.FILE_FINGERPRINT.reset()


def request_test_file() -> None:
    """Render an uploader for the test file that the URL refers to and the session does not have."""
    with _create_request_container():
        lost_file_name = get_session().lost_files.get("test")
        st.info(
            messages.format_markdown("keeping.was_too_large", {"name": lost_file_name})
            if lost_file_name
            else t("frame.test_file_needed")
        )
        render_test_file_uploader()
        st.button(t("frame.without_test_file"), on_click=partial(settings.TEST_FILE.put, False))


def _create_request_container() -> AbstractContextManager[object]:
    """Return a container that page.css hides until the browser has no record left to send."""
    return st.container(key="file_request")
