"""Decision Tree Lab. Start it with `python scripts/run.py`, or `streamlit run app.py`."""

from functools import partial

import streamlit as st
from starlette.middleware import Middleware

import pages  # noqa: F401  It must come before anything that imports pandas.
from dtree_core.render.catalogue import t
from pages import compare, entropy, forest, practice, prune, start
from pages.data import page as data
from pages.grow import page as grow
from pages.predict import page as predict
from pages.ui import frame, server
from pages.ui.server import PolyfillMiddleware
from pages.ui.sidebar import SidebarLevel

PAGES = {
    "start": (start.show, SidebarLevel.NOTHING),
    "data": (data.show, SidebarLevel.DATA),
    "entropy": (entropy.show, SidebarLevel.DATA),
    "grow": (grow.show, SidebarLevel.TREE),
    "prune": (prune.show, SidebarLevel.TREE),
    "compare": (compare.show, SidebarLevel.TREE),
    "predict": (predict.show, SidebarLevel.TREE),
    "forest": (forest.show, SidebarLevel.HOLD_OUT),
    "practice": (practice.show, SidebarLevel.DATA),
}


def main() -> None:
    """Build the navigation and run the selected page."""
    with frame.configure_page():
        pages_by_name = {
            name: st.Page(
                partial(frame.run_page, name, *page), title=t(f"page.{name}"), url_path=name, default=name == "start"
            )
            for name, page in PAGES.items()
        }
        frame.run_navigation(pages_by_name)


# As an App, `main` also runs when a session's first URL is that of a page.
app = st.App(main, lifespan=server.lifespan, middleware=[Middleware(PolyfillMiddleware)])
