"""Save the session's work in the browser tab's `sessionStorage`, and restore it in a new session."""

import zlib

import streamlit as st

from dtree_core.render.catalogue import t

from . import messages, web
from .state import persistence, settings
from .state.session import get_session
from .state.settings import REGISTRY, Scope, clear_scope


def request_records() -> None:
    """Ask the browser for its records. Call it before any computation, which their arrival interrupts."""
    web.mount("restore", "restore", _get_storage_status(), _restore_records)


def render_storage(page_data: dict[str, object]) -> None:
    """Send the records to the browser, and render the storage warnings and, if there is work, "Forget my work".

    `page_data` is passed to page.js. Call it at the end of the sidebar, after the page has made its changes.
    """
    files, too_large = persistence.serialize_files()
    with st.container(key="unseen"):
        for name, text in (("files", files), ("choices", persistence.serialize_choices())):
            data = {"name": name, "record": text, "is_read_only": get_session().storage_fault == "newer_version"}
            web.mount("keeper", f"keeper:{name}", data | _get_storage_status(), _report_write_failure)
        web.mount("page", "page", page_data, _handle_page_event)
    for name in too_large:
        st.warning(messages.format_markdown("keeping.too_large", {"name": name}))
    if fault := get_session().storage_fault:
        st.warning(t(f"keeping.{fault}"))
    if files or get_session().upload_settings or get_session().practice or fault == "newer_version":
        st.button(
            t("keeping.forget"),
            help=t("keeping.forget_help"),
            on_click=_clear_user_work,
            type="tertiary",
            icon=":material/delete:",
        )


def _get_storage_status() -> dict[str, object]:
    return {"session": get_session().id, "restored": get_session().is_restored}


def _restore_records(records: dict[str, str]) -> None:
    """Restore the session from the browser's `records`, at most once. On failure, set its `storage_fault`."""
    if get_session().is_restored:
        return
    get_session().is_restored = True
    # The browser may not have mounted the first run's widgets yet, so this run must send their values again.
    get_session().mounted_widgets = None, set()
    try:
        persistence.restore_session(records["files"], records["choices"])
    except persistence.NewerVersionError:
        get_session().storage_fault = "newer_version"
    except ValueError, KeyError, TypeError, AttributeError, zlib.error:
        get_session().storage_fault = "unreadable"


def _report_write_failure(_: object) -> None:
    """Set the session's `storage_fault` to "refused", for which `render_storage` shows a warning."""
    get_session().storage_fault = "refused"


def _handle_page_event(event: object) -> None:
    """Open the list of lessons if page.js sent "open_lesson_list". Ignore any other `event`."""
    if event == "open_lesson_list":
        persistence.open_lesson(None)


def _clear_user_work() -> None:
    """Delete the session's files, practice progress, page states and private settings, and its table's settings.

    Also clear the confirmed jobs, the search digest and the storage fault. If the upload is selected, select the
    default sample.
    """
    state = get_session()
    for collection in (state.files, state.lost_files, state.upload_settings, state.practice, state.page_states):
        collection.clear()
    state.confirmed_jobs.clear()
    state.storage_fault, state.search_digest, state.is_comparison_open = None, "", False
    st.session_state.pop("pasted", None)
    if settings.DATA.get() == settings.UPLOAD:
        settings.DATA.reset()
    clear_scope(Scope.TABLE)
    for setting in REGISTRY.values():
        if setting.is_private:
            setting.reset()
