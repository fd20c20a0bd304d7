"""Download buttons.

A click reruns the page, and that run builds the file. `st.download_button` would use the previous run's arguments,
and so miss a value that was typed just before the click. The browser then fetches the file over HTTP, because a
WebSocket message has a size limit.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import streamlit as st

import dtree_core as dt
from dtree_core.pruning.path import PathMethod
from dtree_core.render.catalogue import get_language, t
from dtree_core.render.documents import solution

from . import controls, messages, streamlit_compat, web
from .state import current_tree, settings, tasks
from .state.cache import Cached
from .state.session import get_session

_MIME_TYPES = {
    "csv": "text/csv",
    "html": "text/html",
    "md": "text/markdown",
    "png": "image/svg+xml",  # The browser rasterises the SVG.
    "svg": "image/svg+xml",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}
_MOBILE_WECHAT_USER_AGENT = re.compile(r"\b(Android|iPhone|iPad|OpenHarmony)\b.*MicroMessenger")


def render_button(
    label: str,
    file_name: str,
    build_content: Callable[..., str | bytes],
    subject: Any,
    *arguments: Any,
    kind: Literal["primary", "secondary"] = "secondary",
    width: web.Width = "content",
) -> None:
    """Render a button that downloads `build_content(subject, *arguments)` as `file_name`.

    If `subject` is `Cached`, `build_content` receives its value and the result is cached.
    """
    clicks = get_session().download_clicks
    click, url = clicks.pop(file_name, None), None
    if click:
        with messages.catch_data_errors():
            content = (
                subject.derive_localised(build_content, *arguments)
                if isinstance(subject, Cached)
                else build_content(subject, *arguments)
            )
            url = streamlit_compat.publish_download(
                file_name, content.encode() if isinstance(content, str) else content
            )
        if _MOBILE_WECHAT_USER_AGENT.search(st.context.headers.get("User-Agent", "")[:500]):
            st.toast(t("export.wechat"), duration="infinite")
    mime = _MIME_TYPES.get(file_name.rpartition(".")[2], "text/plain")
    data = {"label": label, "kind": kind, "name": file_name, "type": mime, "click": click, "url": url}
    data["error_message"] = t("export.download_failed")
    web.mount("download", f"save:{file_name}", data, partial(clicks.__setitem__, file_name), width)


def render_solution_buttons(with_pruning: bool) -> None:
    """Render the download buttons of the current tree's worked solution, or a caption if the tree is too large."""
    tree = current_tree.grow_current_tree()
    if tree.value.n_nodes > solution.MAX_SOLUTION_NODE_COUNT:
        st.caption(t("error.too_large_to_write", count=tree.value.n_nodes, limit=solution.MAX_SOLUTION_NODE_COUNT))
        return
    pruned: Cached[Any] | None = None
    if with_pruning and isinstance(current_tree.resolve_pruning_method(), PathMethod):
        path, alpha = current_tree.compute_pruning_path(), settings.ALPHA.get()
        pruned = path.wrap_part("selection", solution.PathSelection(path.value, alpha), alpha)
    elif with_pruning:
        pruned = current_tree.compute_pruning_review()
    arguments = tree, current_tree.build_training_options(), pruned
    render_button(t("solution.html"), "solution.html", tasks.render_solution_html, *arguments, width="stretch")
    render_button(t("solution.markdown"), "solution.md", tasks.render_solution_markdown, *arguments, width="stretch")


def render_interactive_page_button(model: Cached[dt.Tree] | Cached[dt.PruningPath], **options: Any) -> None:
    """Render the download button of `model` as a standalone HTML page. `options` are passed to `dt.to_html`."""
    with_rows = controls.render_toggle(settings.PAGE_WITH_ROWS, t("saved.with_rows"))
    if with_rows:
        st.caption(t("saved.with_rows_note"))
    name = "growing.html" if isinstance(model.value, dt.Tree) else "pruning.html"
    derive_html = partial(model.derive, dt.to_html, with_rows=with_rows, **options)
    render_button(t("saved.download"), name, lambda lang: derive_html(lang).value, get_language(), width="stretch")
