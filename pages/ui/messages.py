"""Render errors and warnings. A user's text goes in a code span, where Markdown does not interpret it."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import streamlit as st

import dtree_core as dt
from dtree_core import numbers
from dtree_core.data.notes import Note
from dtree_core.errors import SERVER_ERROR_CODES
from dtree_core.render.catalogue import t, use_language

from .state.session import get_session
from .state.settings import memoize_per_run

_MAX_LITERAL_LENGTH = 120
_MAX_WARNING_COUNT = 12


def format_literal(value: object) -> str:
    """Return `value` as a one-line Markdown code span, truncated to `_MAX_LITERAL_LENGTH` characters."""
    text = " ".join(numbers.format_label(value).split())
    text = text if len(text) <= _MAX_LITERAL_LENGTH else text[:_MAX_LITERAL_LENGTH] + "…"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def format_markdown(key: str, params: Mapping[str, object]) -> str:
    """Return the catalogue message `key` as Markdown, with each non-integer value of `params` in a code span.

    It activates the session's language itself, because callbacks run before the page does so.
    """
    with use_language(get_session().language):
        return t(
            key, **{name: value if isinstance(value, int) else format_literal(value) for name, value in params.items()}
        )


@memoize_per_run
def _get_retry_counter() -> Iterator[int]:
    """Return the counter that numbers the retry buttons of this run."""
    return itertools.count()


def render_error(error: dt.DataError) -> None:
    """Render `error`, with a button that runs the page again if the cause was the server's state."""
    st.error(format_markdown(f"error.{error.code}", error.facts))
    if error.code in SERVER_ERROR_CODES:
        st.button(t("frame.retry"), key=f"retry:{next(_get_retry_counter())}")


@contextmanager
def catch_data_errors() -> Iterator[None]:
    """Catch a `DataError` in the block, and render it in place of the block's remaining output."""
    try:
        yield
    except dt.DataError as error:
        render_error(error)


def render_warnings(notes: Iterable[Note]) -> None:
    """Render the first `_MAX_WARNING_COUNT` of the `notes` that are marked as warnings."""
    for note in [note for note in notes if note.warning][:_MAX_WARNING_COUNT]:
        st.warning(format_markdown(f"note.{note.code}", note.facts))
