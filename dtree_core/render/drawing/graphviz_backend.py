"""Run Graphviz. The `graphviz` package writes DOT, and `pygraphviz`, whose wheels contain the program, runs it."""

import os
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import cache, lru_cache
from typing import Any
from unicodedata import east_asian_width
from xml.etree import ElementTree

import graphviz
import pygraphviz

FONT = "Helvetica,Arial,PingFang SC,Microsoft YaHei,Noto Sans CJK SC,sans-serif"
type _Edges = tuple[tuple[int, int], ...]
_POINTS_PER_INCH = 72
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
# Graphviz keeps its state in globals. Two graphs at once give wrong pictures, or abort the process.
_GRAPHVIZ_LOCK = threading.Lock()


def create_graph(**attributes: str) -> Any:
    """Return an empty `graphviz.Digraph` whose default graph attributes are overridden by `attributes`."""
    # pygraphviz takes the first `charset="…"` in the source for the encoding, even one inside a label.
    defaults = {"charset": "utf-8", "ordering": "out", "nodesep": "0.16", "ranksep": "0.5"}
    return graphviz.Digraph(graph_attr=defaults | attributes, node_attr={"shape": "plain", "fontname": FONT})


def _run_dot(source: str, output_format: str) -> bytes:
    """Render the DOT `source` while holding `_GRAPHVIZ_LOCK`. The first call loads the fonts."""
    with _GRAPHVIZ_LOCK:
        _load_fonts()
        return _run_dot_unlocked(source, output_format)


def _run_dot_unlocked(source: str, output_format: str) -> bytes:
    """Render the DOT `source`. The caller must hold `_GRAPHVIZ_LOCK`."""
    with closing(pygraphviz.AGraph(string=source)) as graph:
        return bytes(graph.draw(format=output_format, prog="dot"))


@cache
def _load_fonts() -> None:
    """Initialize Fontconfig with its warnings filtered out of stderr.

    The wheel's Fontconfig warns, once and from C, of harmless newer entries in the system's configuration.
    """
    if sys.platform != "linux":
        return
    with suppress(OSError), tempfile.TemporaryFile() as captured_stderr:
        original_stderr = os.dup(2)
        try:
            os.dup2(captured_stderr.fileno(), 2)
            _run_dot_unlocked("digraph { a }", "svg")
        finally:
            os.dup2(original_stderr, 2)
            os.close(original_stderr)
        captured_stderr.seek(0)
        os.write(2, b"".join(line for line in captured_stderr if not line.startswith(b"Fontconfig warning")))


def render_svg(source: str, titles: Mapping[str, str]) -> ElementTree.Element:
    """Render the DOT `source` as SVG. `titles` maps each DOT node name to its tooltip."""
    svg = ElementTree.fromstring(_run_dot(source, "svg"))
    for element in svg.iter():
        element.tag = element.tag.removeprefix(f"{{{_SVG_NAMESPACE}}}")
    svg.set("xmlns", _SVG_NAMESPACE)
    for group in svg.iterfind("g/g"):
        title = group[0]
        if group.get("class") != "node":
            group.remove(title)
        else:
            title.text = titles[title.text or ""]
        if group.find("text") is not None:
            _align_text(group)
    return svg


def _align_text(group: ElementTree.Element) -> None:
    """Centre the text of `group` on its card, so that it stays centred whatever font the browser has."""
    left, _, right, _ = compute_card_bounds(group)
    for text in group.iter("text"):
        text.attrib.update({"x": f"{(left + right) / 2:g}", "text-anchor": "middle"})
        if text.get("font-weight") == "bold" and "W" in map(east_asian_width, text.text or ""):
            text.set("dy", "2")  # Chinese characters are taller than capitals, and would touch the card's top.


def compute_card_bounds(node: ElementTree.Element) -> tuple[float, float, float, float]:
    """Return the left, top, right and bottom of a rendered card, in points."""
    path = next(node.iter("path")).attrib["d"]
    xs, ys = zip(*(map(float, point.split(",")) for point in path[1:].replace("C", " ").split()), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


@lru_cache(maxsize=2048)
def compute_x_positions(
    widths: tuple[tuple[int, float], ...], edges: _Edges, vertical_edges: _Edges = ()
) -> dict[int, float]:
    """Return the x of each box's centre, in points from the first box's centre.

    `widths` holds (id, width in points). Children keep the order of `edges`. `vertical_edges` are weighted to stay
    vertical.
    """
    boxes = "".join(f'"{node}"[width={width / _POINTS_PER_INCH:.3f}]' for node, width in widths)
    links = "".join(f'"{parent}"->"{child}";' for parent, child in edges)
    links += "".join(f'"{parent}"->"{child}"[weight=50];' for parent, child in vertical_edges)
    source = f'digraph {{ordering=out;splines=none;nodesep=0.1;node[shape=box,fixedsize=true,label=""]{boxes}{links}}}'
    lines = (line.split() for line in _run_dot(source, "plain").decode().splitlines() if line.startswith("node "))
    xs = {int(line[1]): float(line[2]) * _POINTS_PER_INCH for line in lines}
    return {node: round(x - xs[widths[0][0]], 1) for node, x in xs.items()}
