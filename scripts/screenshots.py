"""Record the READMEs' animation from the running app: `python -m scripts.screenshots`."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.serving import serve

DOCS_DIRECTORY = Path(__file__).resolve().parents[1] / "docs"
_FRAME_COUNT, _TRANSITION_MS, _FRAME_MS, _PAUSE_MS = 16, 1100, 450, 1500
_IMAGE_SIZE = (1024, 576)


def capture_slider_frames(page: Page) -> list[Image.Image]:
    """Move the α slider across its range, and return a screenshot at each position."""
    slider, frames = page.get_by_role("slider", name="α", exact=True), []
    max_position = int(slider.get_attribute("max") or 0)
    for frame in range(_FRAME_COUNT):
        slider.fill(str(round(0.93 * max_position * frame / (_FRAME_COUNT - 1))))
        page.wait_for_timeout(_TRANSITION_MS)
        frames.append(Image.open(io.BytesIO(page.screenshot())).resize(_IMAGE_SIZE, Image.Resampling.LANCZOS))
    return frames


def main() -> None:
    with serve() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for lang in ("en", "zh"):
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(f"{server.url}/prune?data=titanic&lang={lang}")
            page.wait_for_selector("math")
            first, *others = (frame.quantize(96) for frame in capture_slider_frames(page))
            durations = [_PAUSE_MS, *[_FRAME_MS] * (_FRAME_COUNT - 2), _PAUSE_MS]
            first.save(
                DOCS_DIRECTORY / f"pruning-{lang}.gif", save_all=True, append_images=others, duration=durations, loop=0
            )


if __name__ == "__main__":
    main()
