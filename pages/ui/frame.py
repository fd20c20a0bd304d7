"""The frame around every page: language, navigation, sidebar and error handling."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import parse_qsl

import streamlit as st

import dtree_core as dt
from dtree_core.io.options import MAX_BYTES
from dtree_core.render.catalogue import match_language, t, use_language
from dtree_core.render.documents import reference

from . import controls, messages, rendering, session_storage, sidebar, uploaders, web
from .state import data_source, persistence, progress, settings
from .state.session import get_session

PAGES_BY_NAME: ContextVar[Mapping[str, Any]] = ContextVar("pages")
"""This run's `st.Page` objects by name, for links."""


@contextmanager
def configure_page() -> Iterator[None]:
    """Select the session's language and set the page configuration. The language is active inside the block."""
    persistence.load_language_from_url()
    get_session().language = settings.LANG.get() or match_language(st.context.locale or "")
    with use_language(get_session().language):
        st.set_page_config(page_title=t("frame.name"), page_icon="🌳", layout="wide", initial_sidebar_state=260)
        yield


def run_navigation(pages_by_name: Mapping[str, Any]) -> None:
    """Render the top navigation bar and run the selected page."""
    PAGES_BY_NAME.set(pages_by_name)
    st.navigation(list(pages_by_name.values()), position="top").run()


def run_page(name: str, render_content: Callable[[], None], needs: sidebar.SidebarLevel) -> None:
    """Run page `name`: load its settings from the URL, render it, then update the URL and the tab's records.

    If the session has a `redirect_url`, switch to that page instead. `needs` selects the sidebar's sections.
    """
    if url := get_session().redirect_url:
        get_session().redirect_url = None
        navigate_to(url)
    invalid_parameters = persistence.load_settings_from_url(name)
    get_session().typeset_count = 0
    with settings.cache_page_run(), controls.track_widgets(name), progress.reserve_placeholder():
        _render_frame(name, render_content, needs, invalid_parameters)
        data_source.save_upload_settings()
        with st.sidebar:
            session_storage.render_storage(
                {"address": persistence.publish_url(name), "terms": reference.index_definitions_by_spelling(name)}
            )
    get_session().is_first_page = False


def _render_frame(
    name: str, render_content: Callable[[], None], needs: sidebar.SidebarLevel, invalid_parameters: list[str]
) -> None:
    """Render the styles, sidebar and warnings, then the content, or in its place an error or a request for a file."""
    css_variables = f"--dt-upload: '{t('frame.choose_file')}'; --dt-working: '{t('frame.working')}';"
    css_variables += f" --dt-too-large: '{t('frame.not_uploaded', limit=MAX_BYTES >> 20)}';"
    css_variables += f" --dt-restoring: '{t('keeping.restoring')}';"
    st.html(f"<style>:root {{ {css_variables} }}{web.load_page_css()}</style>")
    with st.sidebar:
        session_storage.request_records()
        sidebar.render_sidebar(needs)
        if definitions := reference.list_definitions(name):
            with (expander := controls.render_expander("terms", t("frame.terms"))):
                rendering.render_blocks(definitions * expander.open)
    if invalid_parameters:
        st.warning(messages.format_markdown("frame.not_understood", {"parts": " ".join(invalid_parameters)}))
    if (other_file_name := get_session().other_file_name) and (
        name == "data" or needs >= sidebar.SidebarLevel.HOLD_OUT
    ):
        st.warning(messages.format_markdown("frame.other_file", {"name": other_file_name}))
        get_session().other_file_name = None
    try:
        render_content()
    except dt.DataError as error:
        messages.render_error(error)
        _render_reset_button(needs)
    except data_source.MissingTestFileError:
        uploaders.request_test_file()
    except data_source.MissingUploadError:
        uploaders.request_table()


def _render_reset_button(needs: sidebar.SidebarLevel) -> None:
    """Render a button that resets the table's settings if they make the table unreadable.

    Such a setting, perhaps from a link, also hides the widget that would undo it.
    """
    try:
        data_source.load_table()
    except dt.DataError:
        if needs >= sidebar.SidebarLevel.DATA:
            st.button(t("frame.reset_table"), on_click=settings.clear_scope, args=(settings.Scope.TABLE,))
    except data_source.MissingUploadError:
        pass


def navigate_to(url: str) -> None:
    """End this run and switch to the page at `url`, which has the form `name?query`. An empty name means Start."""
    page, _, query = url.partition("?")
    st.switch_page(PAGES_BY_NAME.get()[page or "start"], query_params=dict(parse_qsl(query)))
