"""Text in a tree is large enough to read on a projector, and is not clipped."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from pages.ui.state.settings import SAMPLES
from tests.browser.dots import read_dots

MEASURE_TEXT_SCRIPT = """(selector) => {
    const found = [];
    const search = (root) => {
        for (const element of root.querySelectorAll("*")) if (element.shadowRoot) search(element.shadowRoot);
        for (const element of root.querySelectorAll(selector)) {
            const box = element.getBoundingClientRect();
            const hasWords = [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
            const isSeen = element.checkVisibility({ visibilityProperty: true });
            if (!hasWords || !isSeen || element.closest("msub, msup, msubsup, munder, munderover, sub")) continue;
            const scale = element.getScreenCTM?.().a ?? 1;
            const frame = element.closest(".canvas")?.getBoundingClientRect() ?? box;
            const isInside = box.left > frame.left - 2 && box.right < frame.right + 2 && box.bottom < frame.bottom + 2;
            found.push([element.textContent, parseFloat(getComputedStyle(element).fontSize) * scale, isInside]);
        }
    };
    search(document);
    return found;
}"""
VIEWS = ("grow", "grow?step=9999", "prune", "compare", "predict", "forest?view=member&n_estimators=2")


def assert_text_readable(page, min_font_size=12, selector="g.node text"):
    """Assert that text matching `selector`, and row numbers, are unclipped and at least `min_font_size` px."""
    expect(page.locator("html.dt-storage-ready")).to_be_attached()  # The page is hidden while its records are restored.
    expect(page.locator("g.node").first).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    page.wait_for_timeout(350)
    words = page.evaluate(MEASURE_TEXT_SCRIPT, selector)
    assert len(words) >= 2
    words += [(dot["row"], dot["size"], dot["is_inside"]) for dot in read_dots(page)]
    assert [(text, size) for text, size, is_inside in words if size < min_font_size or not is_inside] == [], page.url


def assert_readable_across_alphas(page, stop_count=6):
    slider = page.get_by_role("slider", name="α", exact=True)
    for position in np.linspace(0, int(slider.get_attribute("max")), stop_count).astype(int):
        slider.evaluate("(input, at) => { input.value = at; input.oninput(); }", int(position))
        assert_text_readable(page)


@pytest.mark.parametrize("name", SAMPLES)
def test_text_is_readable_for_every_sample(open_app, server, name):
    lang = "zh" if list(SAMPLES).index(name) % 2 else "en"
    page = open_app("/")
    views = VIEWS if name in ("titanic", "mpg", "watermelon", "cancer") else ("grow?step=9999", "prune")
    for view in views:
        page.goto(f"{server}/{view}{'&' if '?' in view else '?'}data={name}&lang={lang}")
        assert_text_readable(page)
        if view == "prune" and name in ("titanic", "mpg", "points"):
            assert_readable_across_alphas(page)


def test_text_is_readable_for_census_table_with_wide_splits(open_app):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(17, 90, 6000), "hours-per-week": rng.integers(1, 99, 6000)})
    for name, count in (("education", 16), ("occupation", 14), ("marital-status", 7)):
        frame[name] = rng.choice([f"{name.title()}-of-kind-{letter}" for letter in "abcdefghijklmnop"[:count]], 6000)
    frame["income"] = np.where(rng.random(6000) * 130 < frame["age"], ">50K", "<=50K")
    page = open_app("/data")
    page.locator("input[type=file]").first.set_input_files(
        {"name": "census.csv", "mimeType": "text/csv", "buffer": frame.to_csv(index=False).encode()}
    )
    expect(page.get_by_text("Your table: census.csv").or_(page.get_by_text("6000 rows")).first).to_be_visible()
    for name, selector in (("Grow", ".inspector"), ("Predict", ".player.still"), ("Prune", ".curve")):
        page.get_by_role("link", name=name, exact=True).first.click()
        expect(page.locator(selector)).to_be_visible()
        assert_text_readable(page)
    assert_readable_across_alphas(page)


@pytest.mark.parametrize("url", ["/grow?data=loan", "/prune?data=titanic&lang=zh"])
def test_projector_mode_enlarges_text_and_reveals_formulas_one_by_one(open_app, url):
    page = open_app(url)
    page.locator(".st-key-present button").click()
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    assert_text_readable(page, 18, "*")
    formulas = page.locator(".st-key-working .formula:visible")
    expect(formulas).to_have_count(0)
    step = page.get_by_role("slider").first.input_value()
    for key in ("PageDown", "ArrowRight", "PageDown"):
        page.keyboard.press(key)
    expect(formulas).to_have_count(2 if "grow" in url else 3)
    expect(formulas.last).to_be_in_viewport()
    expect(page.get_by_role("slider").first).to_have_value(step)
    for _ in range(3):
        page.keyboard.press("PageDown")
    expect(page.get_by_role("slider").first).not_to_have_value(step)
    page.set_viewport_size({"width": 1920, "height": 1080})
    assert_text_readable(page, 25, "g.node text")
    page.locator(".st-key-presenting button").click()
    expect(page.get_by_test_id("stSidebar")).to_be_visible()
