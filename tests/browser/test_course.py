import re

import pytest
from playwright.sync_api import expect

from dtree_core.course.lessons import LESSONS
from tests.browser.conftest import get_bounding_box


def advance_to_exercise(page):
    """Press the right arrow until the lesson's exercise appears, checking the layout at each step."""
    expect(page.locator(".lesson .ask").first).to_be_visible()
    for _ in range(40):
        if page.locator(".lesson .help").count():
            return
        page.keyboard.press("ArrowRight")
        assert page.locator(".lesson").evaluate("lesson => lesson.scrollWidth <= lesson.clientWidth + 1")
        assert get_bounding_box(page.locator(".shown"))["height"] > 100
    pytest.fail("The lesson does not end.")


@pytest.mark.parametrize(("width", "lang"), [(1366, "en"), (390, "zh")])
def test_course_can_be_completed_from_start_page(open_app, width, lang):
    page = open_app(f"/?lang={lang}", width)
    page.get_by_test_id("stBaseButton-primary").click()
    for number, name in enumerate(LESSONS, 1):
        expect(page.locator(".lesson h1")).to_contain_text(f"{number} · ")
        advance_to_exercise(page)
        expect(page).to_have_url(re.compile(rf"lesson={name}&at=\d"))
        if number < len(LESSONS):
            page.locator(".lesson [name=next]").last.click()


def test_lesson_step_grades_answer_updates_url_and_links_to_full_page(open_app):
    page = open_app("/?lesson=entropy&at=2")
    expect(page.locator(".spoiler")).to_be_hidden()
    page.locator(".ball").first.click()
    expect(page.locator(".chooser output")).to_have_text("8")
    page.get_by_role("button", name="0.5", exact=True).click()
    expect(page.get_by_text("Not right. It is 0.971 bits")).to_be_visible()
    expect(page.locator(".spoiler")).to_have_text("Entropy H = 0.971")
    page.get_by_role("button", name="Exercise").click()
    expect(page).to_have_url(re.compile("at=4"))
    page.reload()
    page.get_by_role("button", name="0.637").click()
    expect(page.get_by_text("natural logarithm")).to_be_visible()
    page.get_by_role("link", name="Open this in the full tool").click()
    expect(page.get_by_role("button", name="Make it uniform")).to_be_visible()
    page.go_back()
    expect(page.locator(".lesson .help").first).to_be_visible()


def test_legacy_lesson_link_opens_its_page(open_app):
    page = open_app("/grow?data=loan&mode=guess&lesson=id3")
    expect(page.get_by_text("Which feature will this node split on?")).to_be_visible()
    page = open_app("/prune?lang=zh&data=points&cv=1&lesson=overfitting")
    expect(page.get_by_role("slider", name="α", exact=True)).to_be_visible()
    expect(open_app("/grow?data=tennis&step=2&lesson=id3").locator(".controls output")).to_have_text("3 / 8")


def test_each_lesson_is_a_history_entry(open_app):
    page = open_app("/")
    title, first_lesson = page.locator(".lesson h1"), page.get_by_role("button", name="1 · ")
    first_lesson.click()
    page.get_by_role("button", name="Exercise").click()
    expect(page).to_have_url(re.compile("lesson=tree&at="))
    page.locator(".lesson [name=next]").last.click()
    expect(title).to_contain_text("2 · ")
    expect(page).to_have_url(re.compile("lesson=entropy$"))
    page.go_back()
    expect(title).to_contain_text("1 · ")
    expect(page.locator(".lesson .help").first).to_be_visible()
    page.go_back()
    expect(first_lesson).to_be_visible()
    page.go_forward()
    expect(title).to_contain_text("1 · ")


@pytest.mark.parametrize("width", [1366, 390])
def test_start_link_in_lesson_opens_lesson_list(open_app, width):
    page = open_app("/?lesson=id3", width)
    page.wait_for_function("window.dtreePage")
    if width < 769:
        page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_role("link", name="Start").click()
    expect(page.get_by_role("button", name="4 · ID3")).to_be_visible()
    expect(page).to_have_url(re.compile("/$"))
    page.go_back()
    expect(page.locator(".lesson h1")).to_have_text("4 · ID3")
