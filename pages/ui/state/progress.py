"""The progress bar of the job that a page waits for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import streamlit as st

from dtree_core.render.catalogue import t

from .jobs import Job
from .session import get_session

_placeholder: ContextVar[Any] = ContextVar("progress_placeholder", default=None)


@contextmanager
def reserve_placeholder() -> Iterator[None]:
    """Reserve one element for the progress of all jobs in the block.

    An element that was inserted only for a slow job would shift the later ones, which the browser then remounts.
    """
    token = _placeholder.set(st.empty())
    try:
        yield
    finally:
        _placeholder.reset(token)


@contextmanager
def show_progress() -> Iterator[Callable[[Job], None]]:
    """Yield a function that renders a job's progress or queue position, and clear the bar after the block.

    The function also lets Streamlit interrupt a run whose user has left. In a widget's callback it does nothing, so the
    callback completes.
    """
    placeholder = _placeholder.get()
    shown_status: tuple[int, str] | None = None

    def render_status(job: Job) -> None:
        nonlocal shown_status
        if placeholder is None:
            return
        get_session()  # Streamlit interrupts a run when it reads the session state.
        fraction = job.fraction
        is_queued = fraction is None and job.plan.queue
        text = t("frame.queued", position=job.queue_position) if is_queued else t(job.plan.label)
        if (status := (int(100 * (fraction or 0)), text)) != shown_status:
            shown_status = status
            placeholder.progress(*status)

    try:
        yield render_status
    finally:
        if shown_status:
            placeholder.empty()
