"""The Data page's URL setting and session state."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd

import dtree_core as dt
from pages.ui.state.session import get_session
from pages.ui.state.settings import Setting, make_choice_codec

DATA_TAB: Setting[str] = Setting(
    "show", "table", make_choice_codec("table", "columns", "ranking", "reading", "test"), "data"
)


@dataclass
class Editor:
    """The grid's initial cells. Edits accumulate in one widget, since a new one resets scrolling and the cursor."""

    key: str  # the widget key
    slot: str  # the session's file slot for the edited copy
    table: dt.Table  # as it was when the editor opened
    cells: pd.DataFrame  # the parsed values as text, which the grid shows
    source_cells: pd.DataFrame  # the file's own text
    content_key: Hashable  # the cache key of the table, or of the edited copy


@dataclass
class DataPageState:
    editor: Editor | None = None
    paste_count: int = 0
    allows_several_targets: bool = False
    column_index: int = 0
    rank_by: str = "gain"


def get_page_state() -> DataPageState:
    return get_session().get_page_state(DataPageState)
