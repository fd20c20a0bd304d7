"""Plotly charts, written as plain dicts, which are several times quicker to build than figure objects."""

from collections.abc import Sequence
from html import escape
from typing import Any

Figure = dict[str, Any]
BLUE, RED, GREEN, GREY = "#2b8cc8", "#d55e00", "#009e73", "#8a949e"


def build_figure(traces: Sequence[dict[str, Any]], height: int, x: str = "", y: str = "", **layout: Any) -> Figure:
    """Return a figure with axis titles `x` and `y`. The caller must escape text in `traces`: Plotly parses tags."""
    axes = {
        name: {"title": {"text": escape(title, quote=False), "standoff": 6}, "fixedrange": True} | layout.pop(name, {})
        for name, title in (("xaxis", x), ("yaxis", y))
    }
    default_layout = {
        "margin": {"l": 8, "r": 8, "t": 24, "b": 8},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    }
    return {"data": list(traces), "layout": default_layout | axes | {"height": height} | layout}


def build_line_trace(name: str, x: Any, y: Any, color: str, dash: str = "solid") -> dict[str, Any]:
    return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, "line": {"color": color, "dash": dash}}


def build_scatter_trace(name: str, x: Any, y: Any, color: Any, size: float = 7, **marker: Any) -> dict[str, Any]:
    marker |= {"color": color, "size": size}
    return {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y, "marker": marker}


def format_rgba(color: str, opacity: float) -> str:
    """Convert the "#rrggbb" `color` to CSS rgba() with `opacity`."""
    red, green, blue = bytes.fromhex(color[1:])
    return f"rgba({red},{green},{blue},{opacity})"
