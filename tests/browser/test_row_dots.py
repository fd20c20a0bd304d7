"""Rows drawn as dots: their positions, animation and hover highlighting."""

import re
from functools import partial
from itertools import combinations
from math import dist

import pytest
from playwright.sync_api import expect

from dtree_core.render.drawing.colors import CASE_COLOR
from tests.browser.conftest import get_bounding_box, wait_until_idle
from tests.browser.dots import find_row_positions, read_dots, wait_for_stable_dots


def get_center(locator):
    box = get_bounding_box(locator)
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def locate_node_card(page, node):
    return page.locator(f"g.node[data-node='{node}'] > .ring")


def list_highlighted_rows(page, view):
    outlines = [dot["at"] for dot in read_dots(page, view, "outline")]
    return [dot["row"] for dot in read_dots(page, view) if any(dist(dot["at"], position) < 1 for position in outlines)]


def count_frames(page, action, kind="number"):
    """Call `action`, and return the number of distinct frames drawn until the dots stop moving."""
    page.locator(".player canvas.dots").evaluate("""(canvas) => {
        window.seen = new Set();
        const note = () => (seen.add(JSON.stringify(canvas.drawn)), requestAnimationFrame(note));
        note();
    }""")
    action()
    wait_for_stable_dots(page, kind=kind)
    return page.evaluate("seen.size")


def drag_to(page, locator, x, y=0.5, release=False):
    """Move the mouse to the fractions (`x`, `y`) of the box of `locator`, then press it, or `release` it."""
    box = get_bounding_box(locator)
    page.mouse.move(box["x"] + box["width"] * x, box["y"] + box["height"] * y)
    page.mouse.up() if release else page.mouse.down()


def test_dots_animate_into_branches_unless_motion_is_reduced(open_app):
    for motion, is_moving in (("no-preference", True), ("reduce", False)):
        page = open_app("/grow?data=loan", reduced_motion=motion)
        assert sorted(dot["row"] for dot in wait_for_stable_dots(page)) == list(range(1, 16))
        assert (count_frames(page, partial(page.keyboard.press, "ArrowRight")) > 3) == is_moving
        for row, node in ((1, 3), (3, 4), (8, 2)):  # no job, a job, a house
            [(x, y)], (card_x, card_y) = find_row_positions(page, row), get_center(locate_node_card(page, node))
            assert abs(x - card_x) < 110
            assert 0 < y - card_y < 130


def test_row_with_missing_value_splits_into_weighted_dots(open_app):
    page = open_app("/grow?data=watermelon-missing")
    titles = []
    for position in [dot["at"] for dot in wait_for_stable_dots(page) if dot["row"] == 8]:
        page.mouse.move(*position)
        titles.append(page.locator(".tip").inner_text())
        assert list_highlighted_rows(page, ".player") == [8] * 3
        expect(page.locator("tr.pointed")).to_have_attribute("data-row", "8")
    assert sorted(titles) == ["#8 × 0.2", "#8 × 0.333", "#8 × 0.467"]


def test_hovering_candidate_regroups_rows_without_server_message(open_app):
    page = open_app("/grow?data=loan", reduced_motion="reduce")
    numbers = page.locator(".records tbody td:first-child")
    expect(numbers).to_have_text([str(row) for row in (1, 2, 3, 5, 6, 7, 13, 14, 15, 4, 8, 9, 10, 11, 12)])
    expect(numbers.last).to_be_in_viewport(ratio=1)
    sent = len(page.sent)
    page.locator("tr[data-pick]", has_text="age").hover()
    expect(numbers).to_have_text([str(row) for row in range(1, 16)])
    expect(page.locator(".headings b")).to_have_text(["young", "middle-aged", "old"])
    [(young_x, _)], [(older_x, _)] = (find_row_positions(page, row, ".inspector") for row in (4, 6))
    assert young_x < older_x
    assert len(page.sent) == sent

    page.locator("tr[data-row='13']").hover()
    assert list_highlighted_rows(page, ".player") == list_highlighted_rows(page, ".inspector") == [13]
    expect(page.locator("g.node.pointed")).to_have_attribute("data-node", "1")
    locate_node_card(page, 2).hover(force=True)
    expect(page.locator("tr.pointed")).to_have_count(6)
    page.mouse.move(*find_row_positions(page, 9, ".inspector")[0])
    assert list_highlighted_rows(page, ".player") == [9]


def test_candidate_dots_do_not_overlap(open_app):
    page = open_app("/grow?data=watermelon-missing", reduced_motion="reduce")
    for candidate in page.locator("tr[data-pick]").all():
        candidate.hover()
        assert min(dist(one["at"], other["at"]) for one, other in combinations(read_dots(page, ".inspector"), 2)) > 18


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_stationary_dots_do_not_cover_node_text(open_app, algorithm):
    page = open_app(f"/grow?data=watermelon-missing&algorithm={algorithm}&step=99", reduced_motion="reduce")
    centres = [dot["at"] for dot in wait_for_stable_dots(page)]
    words = page.locator("g.node text").evaluate_all(
        "words => words.map((word) => word.getBoundingClientRect().toJSON())"
    )
    assert len(words) > 20
    for box in words:
        assert not [
            (x, y) for x, y in centres if box["left"] - 7 < x < box["right"] + 7 and box["top"] < y < box["bottom"]
        ]


def test_dragging_threshold_on_plane_updates_split(open_app):
    page = open_app("/grow?data=ten-points")
    expect(page.locator(".headings b").first).to_have_text("≤ 5.5")
    gain, sent = page.locator(".gain").inner_text(), len(page.sent)
    drag_to(page, page.locator(".plane .area"), 0.8)
    expect(page.locator(".headings b").first).to_have_text("≤ 8.5")
    assert (page.locator(".gain").inner_text() != gain, len(page.sent)) == (True, sent)
    page.mouse.up()
    expect(page).to_have_url(re.compile("cut=7"))


def test_guessed_threshold_is_graded(open_app):
    for fraction, verdict in ((0.2, "x is right, but not the threshold"), (0.5, "Right.")):
        page = open_app("/grow?data=ten-points&mode=guess")
        page.locator("tr[data-pick]").click()
        expect(page.get_by_role("button", name="Check")).to_be_visible()
        expect(wait_until_idle(page).locator(".inspector .drags .gain")).to_be_empty()
        drag_to(page, page.locator(".inspector .area"), fraction)
        page.mouse.up()
        expect(page).to_have_url(re.compile("cut="))
        page.get_by_role("button", name="Check").click()
        expect(page.get_by_text(verdict)).to_be_visible()


def test_dragging_on_the_error_chart_moves_alpha(open_app):
    page = open_app("/prune?data=titanic")
    expect(page.locator(".choice")).to_have_text(["Minimum", "1-SE rule"])
    drag_to(page, page.locator(".curve .area"), 0.01)
    expect(page.locator(".figures dd").first).to_have_text("1")
    page.mouse.up()
    expect(page).to_have_url(re.compile("alpha="))


def test_silhouette_shows_tooltip_and_click_labels_node(open_app):
    page = open_app("/prune?data=titanic")
    end = """(path) => {
        const { x, y } = path.getPointAtLength(path.getTotalLength()).matrixTransform(path.getScreenCTM());
        return [x, y];
    }"""
    page.mouse.move(*page.locator(".silhouette path").first.evaluate(end))
    expect(page.locator(".tip")).to_contain_text("(n = ")
    labelled = page.locator("g.node").evaluate_all("nodes => nodes.map((node) => node.dataset.node)")
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("g.node" + "".join(f":not([data-node='{node}'])" for node in labelled)).first).to_be_visible()
    expect(locate_node_card(page, 0)).to_be_in_viewport()


def test_case_dot_animates_to_its_leaf(open_app):
    page = open_app("/predict?data=loan")
    [start] = {tuple(dot["at"]) for dot in wait_for_stable_dots(page, kind="fill")}
    row = page.get_by_role("spinbutton")
    row.fill("8")
    assert count_frames(page, lambda: (row.press("Enter"), page.wait_for_url(re.compile("row=8"))), "fill") > 3
    [end] = {tuple(dot["at"]) for dot in wait_for_stable_dots(page, kind="fill")}
    assert end != start
    assert {dot["color"] for dot in read_dots(page, kind="fill")} == {CASE_COLOR}
    assert abs(end[0] - get_center(page.locator("g.node.marked > .ring"))[0]) < 3
