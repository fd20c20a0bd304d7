"""Frame times while dragging and stepping, and click latency, in Chromium."""

import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Page, sync_playwright

from . import tables
from .classroom import make_client_csv
from .measurement import Measurement, Settings, format_duration
from .serving import serve

_MOUSE_MOVE_COUNT, _STEP_COUNT = 150, 20
_SLOW_FRAME_MS = 35
_BASELINE_PAGE = """
import streamlit as st
size = 101 - 2 * st.slider("alpha", 0, 50)
edges = "".join(f"{(node - 1) // 2} -> {node};" for node in range(1, size))
st.graphviz_chart('digraph { node [shape=box, label="feature <= 1.5\\\\nn = 100"];' + edges + "}")
"""
_RECORD_FRAMES_SCRIPT = """() => {
    window.frames_ = []; window.delays_ = [];
    let last = performance.now();
    const tick = (now) => { frames_.push(now - last); last = now; window.watch_ = requestAnimationFrame(tick); };
    cancelAnimationFrame(window.watch_);
    requestAnimationFrame((now) => { last = now; requestAnimationFrame(tick); });
    window.onpointermove = ({ timeStamp }) =>
        requestAnimationFrame(() => setTimeout(() => delays_.push(performance.now() - timeStamp)));
}"""
_RECORD_LATENCY_SCRIPT = """
for (const kind of ["pointerup", "keydown"]) addEventListener(kind, (event) => (window.acted_ = event.timeStamp), true);
window.WebSocket = class extends WebSocket {
    constructor(...given) {
        super(...given);
        const paint = () => requestAnimationFrame(() => setTimeout(() => (window.painted_ = performance.now())));
        this.addEventListener("message", () => setTimeout(paint));
    }
};
"""
_LATENCY_EXPRESSION = """painted_ > acted_ && performance.now() - painted_ > 700
    && document.querySelector("[data-test-script-state=notRunning]") && painted_ - acted_"""
_CLICK_SELECTORS = {
    "grow?data=titanic": [
        "button[name=next]",
        "button[name=next]",
        "tr[data-pick] >> nth=2",
        "text='Build it yourself'",
        "text='Split on it'",
    ],
    "prune?data=titanic": ["button[name=next]", "g.node >> nth=0", "button:has-text('1-SE rule')"],
    "entropy": ["text='Make it uniform'", "text='Two variables'", "text='Two distributions'"],
    "data?data=penguins": ["text='Columns'", "text='Ranking'"],
    "compare?data=penguins&experiment=drop": [
        "text='Add an id column'",
        "text='Rescale a feature'",
        "text='Two algorithms'",
    ],
    "predict?data=titanic": ["text='Many cases'", "text='Rules'", "text='Evaluation'", "text='Export'"],
    "forest?data=iris&view=member": ["text='The vote'", "text='Errors'"],
    "practice": ["text='Another'", "text='Give me a hint'", "text='Set homework'"],
}


def _wait_until_idle(page: Page, selector: str = ".dt-text") -> None:
    page.wait_for_selector(selector, timeout=300_000)
    page.wait_for_selector("[data-test-script-state=notRunning]", timeout=300_000)
    page.wait_for_timeout(700)


def _measure_latency(page: Page, action: Callable[[], object]) -> float:
    """Return the seconds from the input event of `action` to the paint after the server's last message."""
    action()
    return float(page.wait_for_function(_LATENCY_EXPRESSION, polling=200, timeout=60_000).json_value()) / 1000


def _summarize_frames(page: Page, label: str) -> Measurement:
    """Report the fraction of recorded frames that took less than `_SLOW_FRAME_MS`."""
    fast_fraction = float((np.array(page.evaluate("frames_")) < _SLOW_FRAME_MS).mean())
    return Measurement(label, f"{fast_fraction:.1%} of frames under {_SLOW_FRAME_MS} ms", "95%", fast_fraction >= 0.95)


def _measure_drag(page: Page, name: str) -> Measurement:
    """Drag the α slider across its range and report the frame times."""
    box = page.get_by_role("slider", name="α", exact=True).bounding_box()
    assert box
    page.mouse.move(box["x"] + 8, box["y"] + 12)
    page.mouse.down()
    page.evaluate(_RECORD_FRAMES_SCRIPT)
    page.mouse.move(box["x"] + box["width"] - 8, box["y"] + 12, steps=_MOUSE_MOVE_COUNT)
    measurement = _summarize_frames(page, f"dragging α, {name}")
    page.mouse.up()
    return measurement


def _measure_stepping(page: Page, name: str) -> Measurement:
    """Advance the tree by two steps a second and report the frame times."""
    page.evaluate(_RECORD_FRAMES_SCRIPT)
    for _ in range(_STEP_COUNT):
        page.keyboard.press("ArrowRight")
        page.wait_for_timeout(500)
    measurement = _summarize_frames(page, f"two steps a second, {name}")
    assert page.locator(".steps .slider input").input_value() == str(_STEP_COUNT), "The tree did not move."
    return measurement


def _measure_baseline_slider(page: Page) -> float:
    """Return the median milliseconds from a key press on `st.slider` to an `st.graphviz_chart` of about 101 nodes."""
    with serve(_BASELINE_PAGE) as server:
        page.goto(server.url)
        _wait_until_idle(page, "g.node")
        page.get_by_role("slider").focus()
        times = []
        for size in range(99, 87, -2):
            started = time.perf_counter()
            page.keyboard.press("ArrowRight")
            page.wait_for_function(f"document.querySelectorAll('g.node').length === {size}")
            times.append(time.perf_counter() - started)
            page.wait_for_timeout(500)
    return 1000 * float(np.median(times))


def _open_page(page: Page, url: str) -> None:
    page.goto(url)
    _wait_until_idle(page)


def _measure_sliders(page: Page) -> Iterator[Measurement]:
    baseline_ms, started = _measure_baseline_slider(page), time.perf_counter()
    with serve() as server:
        page.goto(f"{server.url}/prune?data=titanic&algorithm=id3")
        page.wait_for_selector("g.node")
        yield Measurement("from starting the server to the first tree", format_duration(time.perf_counter() - started))
        _wait_until_idle(page)
        yield _measure_drag(page, "Titanic")
        latency_ms = float(np.median(page.evaluate("delays_")))
        result = (
            f"{latency_ms:.0f} ms; Streamlit's slider and chart {baseline_ms:.0f} ms, {baseline_ms / latency_ms:.0f}x"
        )
        yield Measurement("from a move to its paint, median", result, "10x", baseline_ms >= 10 * latency_ms)
        _open_page(page, f"{server.url}/prune?data=points&size=2000")
        yield _measure_drag(page, "2,000 points with regions")
        _open_page(page, f"{server.url}/grow?data=titanic")
        yield _measure_stepping(page, "Titanic")


def _measure_clicks(page: Page) -> Iterator[Measurement]:
    with serve() as server:
        for url, selectors in _CLICK_SELECTORS.items():
            _open_page(page, f"{server.url}/{url}")
            seconds = [
                _measure_latency(page, page.get_by_test_id("stMain").locator(selector).first.click)
                for selector in selectors
            ]
            yield Measurement(f"clicks on /{url}", ", ".join(map(format_duration, seconds)), "about 0.3 s")


def _measure_uploads(page: Page) -> Iterator[Measurement]:
    yield from _measure_upload(page, "100,000 x 20", make_client_csv(1, 100_000, 20))
    for make_table, rows in (
        (tables.make_weather, 145_000),
        (tables.make_houses, 1_460),
        (tables.make_customers, 10_000),
    ):
        yield from _measure_upload(
            page,
            f"{make_table.__name__.removeprefix('make_')}, {rows:,} rows",
            make_table(rows).to_csv(index=False, float_format="%.1f").encode(),
        )


def _measure_upload(page: Page, name: str, content: bytes) -> Iterator[Measurement]:
    with serve() as server, TemporaryDirectory() as directory:
        file = Path(directory, "large.csv")
        file.write_bytes(content)
        _open_page(page, f"{server.url}/data")
        started = time.perf_counter()
        page.locator("input[type=file]").set_input_files(file)
        page.wait_for_selector(f"text={content.count(b'\n') - 1} rows", timeout=300_000)
        yield Measurement(f"uploading {name}", format_duration(time.perf_counter() - started))
        for link, measure in (("Grow", _measure_stepping), ("Prune", _measure_drag), ("Predict", None)):
            _wait_until_idle(page)
            click = page.get_by_role("banner").get_by_role("link", name=link).click
            yield Measurement(f"opening {link} on it", format_duration(_measure_latency(page, click)))
            if measure:
                yield measure(page, name)


def run(settings: Settings) -> Iterator[Measurement]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.add_init_script(_RECORD_LATENCY_SCRIPT)
        for label, measure in (
            ("dragging and stepping", _measure_sliders),
            ("clicks", _measure_clicks),
            ("upload", _measure_uploads),
        ):
            if settings.is_selected(label):
                yield from measure(page)
