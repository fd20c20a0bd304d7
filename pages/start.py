"""The Start page: the introduction, the list of lessons, and the lesson player."""

import os
from pathlib import Path
from urllib.parse import parse_qs

import segno
import streamlit as st

import dtree_core as dt
from dtree_core.course.lessons import LESSONS, build_lesson_scene, build_site_zip, format_lesson_title
from dtree_core.course.steps import SampleLoader
from dtree_core.model.traversal import compute_growth_order
from dtree_core.render.catalogue import t
from dtree_core.render.viewer import scenes
from dtree_core.render.viewer.track import Event, ViewOptions

from .ui import controls, downloads, frame, player, sidebar
from .ui.state import settings
from .ui.state.cache import Cached
from .ui.state.persistence import open_lesson
from .ui.state.session import get_session
from .ui.state.settings import SAMPLE_DIRECTORY

_SAMPLES = Cached("samples", SAMPLE_DIRECTORY)


def show() -> None:
    """Render the selected lesson, or the overview if none is selected."""
    if name := settings.LESSON.get():
        _render_lesson(name)
    else:
        _render_overview()


def _render_overview() -> None:
    """Render the introduction, the lesson list, the course download, a demo animation and any `DTREE_ROOM` QR code."""
    text_column, tree_column = st.columns([6, 5], gap="large")
    with text_column, st.container(key="start"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.title(t("frame.name"), anchor=False)
            sidebar.render_language_switch()
        st.markdown(t("start.about"))
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(t("start.begin"), type="primary", on_click=open_lesson, args=(next(iter(LESSONS)),))
            st.page_link(frame.PAGES_BY_NAME.get()["data"], label=t("start.own_data"), icon=":material/upload_file:")
        with st.container(key="lessons", gap=None):
            for name in LESSONS:
                st.button(
                    f"**{format_lesson_title(name)}** {t(f'about.{name}')}",
                    type="tertiary",
                    on_click=open_lesson,
                    args=(name,),
                )
        downloads.render_button(t("start.site"), "course.zip", build_site_zip, _SAMPLES)
    with tree_column:
        if room_url := os.environ.get("DTREE_ROOM"):
            with st.expander(t("start.room")):
                st.image(segno.make(room_url, micro=False).png_data_uri(scale=12), room_url)
        scene, track = _SAMPLES.derive_localised(_build_demo_animation)
        player.render_viewer(
            "growing", "steps", "start", scene, track, view_options=ViewOptions(follow=True, loops=True)
        )


def _build_demo_animation(samples_directory: Path) -> tuple[str, str]:
    """Return the scene and the track, as JSON, of the loan tree's growth."""
    tree = dt.grow(SampleLoader(samples_directory)("loan"))
    return scenes.growth(tree, compute_growth_order(tree), 1, 0, 0)


def _render_lesson(name: str) -> None:
    """Render the player for lesson `name`, with a back button, the language switch and the projector button."""

    def on_event(event: Event) -> None:
        if event.stop is not None:
            settings.LESSON_STEP.put(event.stop)
        elif event.link is not None and event.link.partition("?")[0]:
            get_session().redirect_url = event.link
        elif event.link is not None:
            lesson_names = parse_qs(event.link[1:]).get("lesson", [])
            open_lesson(next(iter(lesson_names), None))

    with st.container(key="start", horizontal=True, vertical_alignment="center"):
        st.button(
            t("course.all_lessons"),
            "all_lessons",
            type="tertiary",
            icon=":material/arrow_back:",
            on_click=open_lesson,
            args=(None,),
        )
        st.space("stretch")
        sidebar.render_language_switch()
        controls.render_projector_button()
    scene = _SAMPLES.derive_localised(build_lesson_scene, name)
    player.render_viewer(
        "lesson",
        "lesson",
        (name, get_session().language),
        scene,
        position=settings.LESSON_STEP.get(),
        on_event=on_event,
    )
