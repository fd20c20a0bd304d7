"""The server-side state of one session, apart from the values of Streamlit's widgets."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, cast
from uuid import uuid4

import streamlit as st

import dtree_core as dt

if TYPE_CHECKING:
    from .data_source import Upload

SESSION_KEY = "session"


@dataclass
class ViewerState:
    """The state of one tree viewer."""

    last_event_serial: int = 0
    anchor: tuple[Hashable, int] = (None, 0)  # a view, and the id of the node that the user expanded in it


@dataclass
class Session:
    id: str = field(default_factory=lambda: uuid4().hex)
    language: str = "en"
    page: str | None = None
    is_first_page: bool = True
    has_url_settings: bool = False  # whether a URL has supplied the settings that all pages share
    redirect_url: str | None = None  # for the next run, since a callback cannot switch the page
    history_entry_id: str = ""  # A new value makes the browser add a history entry within the page.

    # The user's work, which is persisted in the URL or the tab's records
    settings: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Upload] = field(default_factory=dict)
    """By slot: "upload" for the table, "test" for its test rows, "cases" to predict, edited copies, and the
    "key" and "answers" of homework."""
    lost_files: dict[str, str] = field(default_factory=dict)
    """By slot, the names of the files that an earlier session had and the tab could not keep."""
    upload_settings: dict[str, Any] = field(default_factory=dict)
    practice: dict[str, Any] = field(default_factory=dict)
    search_digest: str = ""  # digest of the rows and options of the last "Find a good tree"
    is_comparison_open: bool = False  # whether Prune shows that search's comparison
    confirmed_jobs: dict[str, str] = field(default_factory=dict)  # by long computation, the digest of its inputs
    is_restored: bool = False  # whether the tab has sent its records
    storage_fault: Literal["refused", "unreadable", "newer_version"] | None = None

    # Uploads in progress, by slot
    upload_counts: Counter[str] = field(default_factory=Counter)
    pending_uploads: dict[str, Upload] = field(default_factory=dict)
    upload_errors: dict[str, dt.DataError] = field(default_factory=dict)
    rejected_table: Upload | None = None
    other_file_name: str | None = None  # of an upload that differs from the file which the URL refers to

    # Controls
    is_tree_search_requested: bool = False  # set by the Data page, consumed by Prune
    mounted_widgets: tuple[str | None, set[str]] = field(default_factory=lambda: (None, set()))
    """The last page that was rendered completely, and the keys of its widgets."""
    open_expanders: dict[str, bool] = field(default_factory=dict)
    download_clicks: dict[str, str] = field(default_factory=dict)
    typeset_count: int = 0  # documents with formulas or pictures, so far in this run
    viewers: defaultdict[str, ViewerState] = field(default_factory=lambda: defaultdict(ViewerState))
    page_states: dict[type, object] = field(default_factory=dict)  # by class; see `get_page_state`

    def get_page_state[State](self, state_class: type[State]) -> State:
        """Return this session's instance of `state_class`, which a page defines. It is created on first use."""
        if state_class not in self.page_states:
            self.page_states[state_class] = state_class()
        return cast(State, self.page_states[state_class])


def get_session() -> Session:
    """Return the current session's state, creating it on first use."""
    state: Session = st.session_state.get(SESSION_KEY) or st.session_state.setdefault(SESSION_KEY, Session())
    return state
