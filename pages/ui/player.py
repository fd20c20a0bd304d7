"""The Streamlit host of the tree viewer."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import dtree_core as dt
from dtree_core.render.viewer.scenes import still_scene
from dtree_core.render.viewer.track import STILL, Event, Kind, ViewOptions, settings, to_json

from . import web
from .state.cache import Cached, compute_digest
from .state.session import get_session


def get_anchor_node(key: str, view: Hashable) -> int:
    """Return the id of the node that the user last expanded in viewer `key`, or 0 if that was in another `view`."""
    anchor_view, node = get_session().viewers[key].anchor
    return node if anchor_view == view else 0


def render_viewer(
    key: str,
    kind: Kind,
    sequence_id: Hashable,
    scene: str,
    track: str = STILL,
    position: int = 0,
    on_event: Callable[[Event], None] | None = None,
    view_options: ViewOptions | None = None,
    view: Hashable = None,
) -> None:
    """Mount the viewer with the JSON payloads `scene` and `track`, at step `position`.

    While `sequence_id` is unchanged, the viewer animates between states and keeps its slider position. While `view`
    is unchanged, `get_anchor_node` returns the node that the user expanded.
    """
    state = get_session().viewers[key]

    def handle_event(event_fields: dict[str, Any]) -> None:
        event = Event(**event_fields)
        state.last_event_serial = event.serial
        if event.open is not None:
            state.anchor = view, event.open
        if on_event:
            on_event(event)

    data = settings(kind, compute_digest(sequence_id), position, view_options or ViewOptions(), state.last_event_serial)
    # Streamlit passes bytes on as they are. Anything else it would encode as JSON twice more, on every run.
    web.mount("viewer_host", key, "\n".join([to_json(data), track, scene]).encode(), handle_event)


def render_tree(
    key: str,
    tree: Cached[dt.Tree],
    view_options: ViewOptions,
    on_node: Callable[[int], None] | None = None,
    is_being_built: bool = False,
    with_plane: bool = True,
    case: dict[int, float] | None = None,
) -> None:
    """Render a static `tree`, with detailed nodes around the marked node or the one that the user expanded since.

    `on_node` receives the id of a clicked node. `is_being_built` animates between successive trees. `case` maps node
    ids to the fraction of a case that reaches them.
    """
    view = tree.key, view_options.marked
    anchor_node = get_anchor_node(key, view)

    def on_event(event: Event) -> None:
        if on_node and event.node is not None:
            on_node(event.node)

    scene = tree.derive_localised(
        still_scene, anchor_node or view_options.marked or 0, is_being_built, with_plane, case
    )
    sequence_id = tree.value.data.features if is_being_built else tree.key  # Edits then animate.
    render_viewer(
        key,
        "still",
        sequence_id,
        scene,
        on_event=on_event,
        view_options=replace(view_options, focus=anchor_node or None),
        view=view,
    )
