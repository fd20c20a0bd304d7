"""The panels beside a tree: their content during interaction, and their visibility in the viewport."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import get_bounding_box


def wait_for_rerun(page):
    """Allow 500 ms for a rerun to start, then wait until it ends."""
    page.wait_for_timeout(500)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def press_slider(page, name, fraction):
    """Press the mouse at `fraction` of the width of the slider `name`, without releasing it."""
    box = get_bounding_box(page.get_by_role("slider", name=name, exact=True))
    page.mouse.move(box["x"] + box["width"] * fraction, box["y"] + box["height"] / 2)
    page.mouse.down()


@pytest.mark.parametrize(
    ("url", "name", "kind"),
    [("/prune?data=titanic&alpha=4.9", "α", "alpha"), ("/grow?data=ten-points&work=cuts", "Threshold", "split")],
)
def test_formulas_are_hidden_while_slider_is_dragged(open_app, url, name, kind):
    page = open_app(url)
    formula = page.locator(f".st-key-of_this_{kind} math").first
    expect(formula).to_be_visible()
    press_slider(page, name, 0.8)
    expect(formula).to_be_hidden()
    page.mouse.up()
    expect(formula).to_be_visible()


def double_click_slowly(page, target):
    """Double-click `target`, letting the rerun finish between the two clicks."""
    target.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        wait_for_rerun(page)


def test_double_click_counts_once(open_app):
    page = open_app("/grow?data=iris&mode=build&candidate=0", width=390)  # On a phone the button stays in its place.
    double_click_slowly(page, page.get_by_role("button", name="Split on it"))
    expect(page.locator("g.node")).to_have_count(3)
    page.get_by_role("button", name="Split on it").click()
    expect(page.locator("g.node")).to_have_count(5)

    page = open_app("/grow?mode=guess")
    page.get_by_role("button", name="None: it is a leaf").dblclick()
    wait_for_rerun(page)
    expect(page.get_by_text("Not a leaf.")).to_be_visible()


def test_guess_is_graded_against_algorithm_tree(open_app):
    page = open_app("/grow?mode=build&edits=none*0**")
    page.get_by_role("radio", name="Guess first").click()
    for feature in ("owns_house", "has_job"):
        expect(page.get_by_text("Which feature will this node split on?")).to_be_visible()
        page.locator("tr[data-pick]", has_text=feature).click()
        expect(page.get_by_text("Right.", exact=True)).to_be_visible()
        page.get_by_role("button", name="Next").click()
    page.get_by_role("radio", name="Watch").click()
    expect(page.get_by_text("was chosen by hand")).to_be_visible()


def test_arrow_keys_step_after_click_on_tab_or_menu(open_app):
    page = open_app("/grow?data=tennis")
    tab = page.get_by_role("radio", name="Pseudocode")
    tab.click()
    wait_for_rerun(page)
    page.keyboard.press("ArrowRight")
    expect(page.locator("output")).to_have_text("2 / 8")
    wait_for_rerun(page)
    expect(tab).to_be_checked()

    page.get_by_role("combobox", name="Algorithm").click()
    page.get_by_role("option", name="CART").click()
    expect(page.locator("output")).to_have_text("2 / 13")
    page.keyboard.press("ArrowRight")
    expect(page.locator("output")).to_have_text("3 / 13")

    wait_for_rerun(page)
    page.keyboard.press("Tab")
    tab.focus()
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("radio", name="Every value")).to_be_focused()
    expect(page.locator("output")).to_have_text("3 / 13")


@pytest.mark.parametrize("url", ["/grow?data=titanic&step=9999", "/prune?data=titanic&method=post&judged=5"])
def test_expanding_node_keeps_step(open_app, url):
    page = open_app(url)
    stub = page.locator("g.node:has(.pill)").first
    pill = page.locator(f"g.node[data-node='{stub.get_attribute('data-node')}'] .pill")
    step = page.locator("output").inner_text()
    pill.dispatch_event("click")
    expect(pill).to_have_count(0)
    expect(page.locator("output")).to_have_text(step)


def test_pruning_decisions_fit_small_projector(open_app):
    page = open_app("/prune?data=titanic&method=post&judged=0&lang=zh", width=1024)
    expect(page.locator(".verdicts")).to_have_count(2)
    for grid in page.locator(".verdicts").all():
        assert grid.evaluate("grid => grid.scrollWidth <= grid.clientWidth")


def test_build_buttons_are_in_viewport_on_phone(open_app):
    page = open_app("/grow?data=iris&mode=build", width=390)
    for name in ("Split on it", "Make a leaf", "Undo"):
        expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    candidates, rows = (get_bounding_box(page.locator(selector).first) for selector in ("tr[data-pick]", ".records"))
    assert candidates["y"] < rows["y"]


@pytest.mark.parametrize("drawn", ["sqrt", "all"])
def test_forest_member_best_feature_is_in_viewport(open_app, drawn):
    page = open_app(f"/forest?data=cancer&view=member&n_estimators=2&drawn={drawn}")
    expect(page.locator("tr.marked")).to_be_in_viewport(ratio=0.9)
    if drawn == "sqrt":
        for row in page.locator(".dt-grid:has(.marked) tbody tr").filter(has_not_text="not drawn").all():
            expect(row).to_be_in_viewport(ratio=0.9)


def test_full_screen_button_requires_fullscreen_api(open_app):
    page = open_app("/predict")
    expect(page.get_by_role("button", name="Full screen")).to_be_visible()
    page.add_init_script("delete Element.prototype.requestFullscreen")
    page.reload()
    expect(page.get_by_role("button", name="Zoom in")).to_be_visible()
    expect(page.get_by_role("button", name="Full screen")).to_have_count(0)
