import re

import pytest
from playwright.sync_api import expect


def focus_with_tab(page, target):
    """Press Tab until `target` has the focus."""
    expect(target).to_be_attached()
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("element => element.matches(':focus')"):
            return
    pytest.fail(f"Tab does not reach {target}.")


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_keyboard_selects_node_and_feature(open_app):
    page = open_app("/grow?data=watermelon&step=12")
    expect(page.locator("g.node")).to_have_count(13)
    focus_with_tab(page, page.get_by_role("application"))
    press_keys(page, "ArrowDown")
    expect(page.locator("g.node.cursor.marked")).to_be_visible()
    while page.locator("g.node.cursor").get_attribute("data-node") != "1":
        press_keys(page, "ArrowUp")
    press_keys(page, "Enter")
    expect(page.get_by_text("It ties with umbilicus, surface")).to_be_visible()
    focus_with_tab(page, page.locator("tr[data-pick]", has_text="sound"))
    press_keys(page, "Space")
    expect(page.locator(".branches th", has_text="sound")).to_be_visible()


def test_viewport_follows_cursor_and_collapsed_node_expands(open_app):
    page = open_app("/predict?data=titanic&use=rules")
    focus_with_tab(page, page.get_by_role("button", name="Zoom in"))
    press_keys(page, "Enter", "Shift+Tab")
    cursor = page.locator("g.node.cursor")
    for _ in range(25):
        press_keys(page, "ArrowDown")
        expect(cursor.locator(".ring")).to_be_in_viewport(ratio=0.95)
    while not cursor.locator(".pill").count():
        press_keys(page, "ArrowDown")
    stub = cursor.get_attribute("data-node")
    press_keys(page, "Shift+Space")
    expect(cursor.locator(".pill")).to_have_count(0)
    expect(cursor).to_have_attribute("data-node", stub)


def test_popover_takes_and_restores_focus(open_app):
    page = open_app("/prune")
    more = page.get_by_role("button", name="More")
    focus_with_tab(page, more)
    press_keys(page, "Enter")
    expect(page.get_by_role("dialog")).to_be_focused()
    expect(page.get_by_role("button", name="as Markdown")).to_be_visible()
    press_keys(page, "Tab")
    expect(page.get_by_role("radio", name="Entropy")).to_be_focused()
    press_keys(page, "Escape")
    expect(more).to_be_focused()


def test_cell_edit_keeps_cursor_position_in_long_table(open_app):
    page = open_app("/data?data=titanic")
    expect(page.get_by_test_id("glide-cell-2-0")).to_be_attached()
    focus_with_tab(page, page.get_by_test_id("data-grid-canvas"))
    press_keys(page, "ControlOrMeta+End")  # The empty row under the last.
    expect(page.get_by_test_id("glide-cell-9-890")).to_be_attached()
    for row in (890, 889):
        press_keys(page, "ArrowUp")
        expect(page.get_by_test_id(f"glide-cell-9-{row}")).to_be_focused()
        press_keys(page, "Enter")
        page.locator(".gdg-input").fill(f"maybe {row}")
        press_keys(page, "Tab")
        page.wait_for_timeout(500)  # The grid reports an edit after a pause.
        expect(page.get_by_text("Some cells have been edited")).to_be_visible()
        expect(page.get_by_test_id(f"glide-cell-9-{row}")).to_be_focused()
    page.get_by_role("radio", name="Columns").press("Enter")
    expect(page.get_by_text("maybe 889 (1), maybe 890 (1)")).to_be_visible()


def test_keyboard_answers_exercise_and_requests_help(open_app):
    page = open_app("/practice")
    focus_with_tab(page, page.get_by_role("textbox", name="Answer 1"))
    page.keyboard.type("0.1\n")
    expect(page.get_by_text("Not right.")).to_be_visible()
    press_keys(page, "Tab", "Enter")
    expect(page.get_by_role("button", name="Show the worked solution")).to_be_focused()
    press_keys(page, "Enter")
    expect(page.locator("math").first).to_be_visible()


def test_links_and_toggles_show_focus_and_vote_opens_its_tree(open_app):
    page = open_app("/practice")
    focus_with_tab(page, page.get_by_role("link", name="Forest"))
    expect(page.locator("a:focus")).to_have_css("outline-style", "solid")
    focus_with_tab(page, page.locator("input[type=checkbox]"))
    expect(page.locator("label:has(:focus)")).to_have_css("outline-style", "solid")

    page = open_app("/forest?view=vote&n_estimators=3")
    focus_with_tab(page, page.locator("[data-pick='2']"))
    press_keys(page, "Space")
    expect(page).to_have_url(re.compile("view=member&member=2"))
