"""Mount the JavaScript components, which display data from Python and report user events."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from dtree_core.render import assets

Width = Literal["stretch", "content"]
_ASSET_DIRECTORY = Path(__file__).parent


def load_page_css() -> str:
    return "".join(
        map(assets.read_asset, ("documents/screen.css", "documents/mathml_fallback.css", _ASSET_DIRECTORY / "page.css"))
    )


def mount(
    name: str, key: str, data: Any, on_event: Callable[[Any], None] | None = None, width: Width = "stretch"
) -> None:
    """Mount the component whose script is `name`.js. `on_event` receives each value of its "event" trigger."""

    def dispatch_event() -> None:
        if on_event and (event := st.session_state[key].event) is not None:
            on_event(event)

    script = assets.bundle_script(_ASSET_DIRECTORY / f"{name}.js")
    component = st.components.v2.component(f"dtree_{name}", js=script, isolate_styles=False)
    component(key=key, data=data, width=width, on_event_change=dispatch_event)


def render_html(key: str, html: str, on_pick: Callable[[str], None] | None = None) -> None:
    """Render `html`, in which all of a user's text must already be escaped.

    Unlike `st.html`, it keeps SVG and MathML. `on_pick` receives the `data-pick` value of a clicked element.
    """
    mount("markup", key, html, on_pick)


def load_projector_css() -> str:
    return assets.read_asset(_ASSET_DIRECTORY / "present.css")
