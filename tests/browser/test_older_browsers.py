"""Saved pages and the static course without the features that Chrome 100 or Safari 16.4 lacks."""

import re

import pytest
from playwright.sync_api import expect

import dtree_core as dt
from dtree_core.course.lessons import LESSONS, build_site_files
from tests.browser import dots
from tests.browser.conftest import get_bounding_box
from tests.support.tables import ROOT, load_sample

DELETE_NEWER_APIS = """
for (const name of ["toSorted", "toReversed", "toSpliced", "with"]) delete Array.prototype[name];
for (const name of ["union", "intersection", "difference", "isSubsetOf"]) delete Set.prototype[name];
for (const name of ["map", "filter", "find", "some", "every", "reduce", "flatMap", "forEach", "toArray"]) {
    delete Iterator.prototype[name];
}
delete Map.groupBy, delete Object.groupBy, delete Array.fromAsync, delete Promise.withResolvers, delete RegExp.escape;
delete URL.parse, delete URL.canParse, delete AbortSignal.timeout, delete AbortSignal.any, delete Response.json;
delete Element.prototype.checkVisibility, delete CanvasRenderingContext2D.prototype.reset, delete CSS.highlights;
delete Uint8Array.fromBase64, delete window.OffscreenCanvas, delete window.Iterator;
delete window.requestIdleCallback;
const observe = ResizeObserver.prototype.observe;
ResizeObserver.prototype.observe = function (element) {
    if (!(element instanceof SVGElement)) observe.call(this, element); // Chrome 100 reports 0 for an empty <svg>.
};
"""
NEWER_CSS = re.compile(r"color-mix\(|light-dark\(|(?<=:)has\(|container-type|math-style|(?<= )(?:translate|rotate): ")


@pytest.fixture
def open_page(browser, tmp_path):
    """Return a function that opens HTML with the newer APIs deleted and the newer CSS renamed to be invalid."""
    errors = []
    with browser.new_context(offline=True, reduced_motion="reduce") as context:
        context.add_init_script(dots.RECORD_DRAWING_SCRIPT + ";" + DELETE_NEWER_APIS)

        def open_html(html, width=1366):
            path = tmp_path / "page.html"
            path.write_text(NEWER_CSS.sub(r"unknown-\g<0>", html), "utf-8")
            page = context.new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.set_viewport_size({"width": width, "height": 768})
            page.goto(path.as_uri())
            return page

        yield open_html
    assert errors == []


@pytest.fixture(scope="module")
def course_files():
    return build_site_files(ROOT / "datasets")


def test_saved_tree_draws_its_nodes_and_rows(open_page):
    page = open_page(dt.to_html(dt.grow(load_sample("loan")), with_rows=True))
    page.get_by_role("slider", name="Step").press("End")
    nodes = page.locator(".player g.node")
    expect(nodes).to_have_count(5)
    assert len({(box["x"], box["y"]) for box in map(get_bounding_box, nodes.all())}) == 5
    page.wait_for_function(
        "canvas => canvas.drawn?.filter(({ kind }) => kind === 'number').length === 15",
        arg=page.locator(".player canvas.dots").element_handle(),
    )
    assert page.locator(".stage").evaluate("element => getComputedStyle(element).borderTopStyle") == "solid"


def test_large_tree_is_pruned_to_its_root(open_page):
    page = open_page(dt.to_html(dt.pruning_path(dt.grow(load_sample("titanic")))))
    expect(page.locator(".silhouette").first).to_be_attached()
    page.get_by_role("slider", name="α").press("End")
    expect(page.locator(".figures dd").first).to_have_text("1")


def test_regions_button_toggles_the_plane(open_page):
    page = open_page(dt.to_html(dt.grow(dt.make_points(size=30), "cart"), with_rows=True))
    for is_visible in (False, True):
        page.locator("[name=regions]").click()
        expect(page.locator(".plane")).to_be_visible(visible=is_visible)
        expect(page.locator("[name=regions]")).to_have_attribute("aria-pressed", str(is_visible).lower())


@pytest.mark.parametrize("lesson", LESSONS)
def test_lesson_runs_to_its_exercise_in_one_column_on_a_phone(open_page, course_files, lesson):
    page = open_page(course_files[f"en/{lesson}.html"], width=390)
    assert get_bounding_box(page.locator(".words"))["width"] > 300
    for _ in range(40):
        if page.locator(".help").count():
            break
        page.keyboard.press("ArrowRight")
    expect(page.locator(".help").first).to_be_attached()


def test_fraction_is_stacked_without_mathml_layout(open_page):
    page = open_page(dt.to_html(dt.grow(load_sample("loan"))))
    page.get_by_role("slider", name="Step").fill("1")
    fraction = page.locator(".working mfrac:visible").first
    fraction.evaluate("""element => element.getRootNode().querySelector("style").prepend(
        ":where(math, math *) { display: inline; }")""")
    numerator, denominator = map(get_bounding_box, fraction.locator("> *").all())
    assert numerator["y"] + numerator["height"] <= denominator["y"] + 1


def test_app_draws_a_tree_without_the_newer_apis(browser, server):
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(DELETE_NEWER_APIS + "delete RegExp.prototype.unicodeSets;")
        page.goto(f"{server}/grow?step=4")
        expect(page.locator(".player g.node")).to_have_count(5)
        assert page.evaluate("new RegExp('a', 'gv').flags") == "gu"
    assert errors == []
