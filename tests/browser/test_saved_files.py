"""Saved pages work from a file, with the network off."""

import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

import dtree_core as dt
from tests.browser.conftest import get_bounding_box
from tests.support.tables import load_sample, make_dataset


@pytest.fixture
def open_offline(browser, tmp_path):
    """Return a function that opens a path or an HTML string offline. Teardown asserts no script errors."""
    context, errors = browser.new_context(offline=True, viewport={"width": 1366, "height": 768}), []

    def open_file(content):
        path = content if isinstance(content, Path) else tmp_path / "page.html"
        if path != content:
            path.write_text(content, "utf-8")
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert errors == []


def test_saved_page_prunes_while_alpha_is_dragged(open_offline):
    page = open_offline(dt.to_html(dt.pruning_path(dt.grow(load_sample("titanic")))))
    box, leaves = get_bounding_box(page.get_by_role("slider", name="α")), set()
    page.mouse.move(box["x"] + 8, box["y"] + 12)
    page.mouse.down()
    for step in range(1, 21):
        page.mouse.move(box["x"] + box["width"] * step / 20, box["y"] + 12)
        leaves.add(page.locator(".figures dd").first.inner_text())
    assert len(leaves) > 10
    assert "1" in leaves
    expect(page.locator(".working mfrac").first).to_be_visible()


def test_saved_tree_reaches_any_node_and_reveals_formulas(open_offline):
    page = open_offline(dt.to_html(dt.grow(load_sample("titanic")), "zh"))
    page.get_by_role("slider", name="步骤").fill("333")
    expect(page.locator("g.node.marked")).to_be_in_viewport(ratio=0.9)
    page.locator("g.node[data-node='0'] > .ring").click(force=True)
    expect(page.locator(".title")).to_contain_text("根结点")
    page.get_by_role("button", name="投影").click()
    expect(page.locator(".working math:visible")).to_have_count(0)
    for _ in range(2):
        page.keyboard.press("PageDown")
    expect(page.locator(".working .formula:visible")).to_have_count(1)


def test_user_text_stays_literal_in_notebook_iframe(open_offline):
    tag = "</script><b>"
    page = open_offline(dt.grow(make_dataset(**{tag: [tag, "b"], f"{tag}!": ["p", "q"]}))._repr_html_())
    frame = page.frame_locator("iframe")
    expect(frame.locator("h1")).to_have_text(f"A decision tree for {tag}!")
    expect(frame.locator("g.node").first).to_contain_text(f"{tag}?")
    expect(page.locator("img")).to_have_count(0)


def test_static_site_lesson_can_be_completed(open_offline, command, tmp_path):
    subprocess.run([*command, "site", "course"], cwd=tmp_path, check=True)
    page = open_offline(tmp_path / "course" / "index.html")
    page.get_by_role("link", name="中文").click()
    page.get_by_role("link", name="3 · 信息增益").click()
    page.get_by_role("button", name="有自己的房子").click()
    expect(page.get_by_text("答对了。")).to_be_visible()
    while not page.locator(".help").count():
        page.keyboard.press("ArrowRight")
    page.reload()
    page.get_by_role("button", name="下一课").click()
    expect(page.locator(".lesson h1")).to_have_text("4 · ID3 算法")
