"""The viewer's inputs (tracks, options and precomputed frames) and the events that it reports."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from dtree_core.render.catalogue import translate_labels

_WORDS = ("first", "back", "play", "next", "last", "in", "fit", "full", "regions", "tree")


@dataclass(frozen=True)
class Stop:
    state: int = 0
    label: str = ""
    figures: Sequence[str] = ()
    marked: int | None = None
    note: str = ""
    value: float | None = None  # reported back when the visitor stops here


@dataclass(frozen=True)
class Track:
    name: str
    stops: Sequence[Stop]
    count: int
    first: int = 0  # the position of the first of `stops`; beyond them the browser waits for a new scene
    figures: Sequence[str] = ()  # their names, as markup
    ticks: Sequence[int] = ()
    jumps: bool = False  # whether a step goes to the next tick
    typed_name: str = ""
    has_sum: bool = False  # whether the second figure is the sum of the next two


@dataclass(frozen=True)
class Event:
    """One thing that the visitor did."""

    serial: int
    stop: int | None = None
    value: float | None = None
    typed: str | None = None
    node: int | None = None
    open: int | None = None
    feature: int | None = None
    link: str | None = None


@dataclass(frozen=True)
class ViewOptions:
    height: str = "calc(100vh - var(--dt-above, 140px))"
    marked: int | None = None
    lit: Sequence[int] | None = None
    follow: bool = False  # whether the marked node must have a card
    focus: int | None = None  # a node that must have one instead
    ghosts: bool = False
    loops: bool = False  # whether it plays by itself, again and again, and reports nothing
    link: str = ""  # Views with the same link follow each other's pointer and sliders.
    exact: Stop | None = None  # figures for a typed value between two stops


def to_json(value: object) -> str:
    return json.dumps(value, default=vars, ensure_ascii=False, separators=(",", ":"))


STILL = to_json(Track("", [Stop()], 1))


Kind = Literal["steps", "alpha", "still", "split", "curve", "lesson", "sheet"]
"""The first three are trees. A "split" shows one node's rows, and a "curve" the errors along α.
A "lesson" and a "sheet" hold other views."""


def settings(kind: Kind, sequence_id: str, position: int, looks: ViewOptions, handled: int = 0) -> dict[str, Any]:
    """The part of the viewer's data that is neither track nor scene. `handled` is the last event's serial number."""
    words = translate_labels("player", _WORDS)
    return {
        "kind": kind,
        "sequence_id": sequence_id,
        "position": position,
        "handled": handled,
        "words": words,
        **vars(looks),
    }


View = dict[str, Any]


@dataclass(frozen=True)
class Frame:
    """Views side by side or a drawing, and under them a caption."""

    views: Sequence[View] = ()
    html: str = ""
    caption: str = ""


def view(kind: Kind, scene: str, track: str = STILL, position: int = 0, name: str = "", **looks: Any) -> View:
    """Consecutive frames glide from one to the next where their views have the same `name`."""
    own = settings(kind, name or kind, position, replace(ViewOptions(height="100%", link="frames"), **looks))
    return own | {"scene": json.loads(scene), "track": json.loads(track)}
