"""Downloads, printouts and copied text reflect the latest input."""

import io
import re
import shutil
import subprocess

import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.serving import launch
from dtree_core.render.documents import homework
from tests.browser.conftest import get_bounding_box, wait_until_idle
from tests.browser.test_files_and_pages import download_file
from tests.support.downloads import parse_csv_rows


def test_download_uses_value_typed_just_before_click(open_app):
    page = open_app("/practice?role=teacher")
    page.get_by_role("spinbutton", name="Seed").fill("4711")
    sheets = download_file(page, "Problem sheets").decode()
    assert (
        re.findall(r"Set code: (\w+)", sheets) == [homework.Homework(("entropy", "gain", "tree"), 1, 4711, 3).code] * 3
    )
    page.get_by_role("spinbutton", name="Variants").fill("5")
    last = parse_csv_rows(download_file(page, "Answer key"))[-1]
    assert (last[0], last[-3]) == ("5", "4711")
    expect(page.get_by_text(f"Set code {last[-4]}")).to_be_visible()


def test_rapid_clicks_download_both_files(open_app):
    page, names = open_app("/practice?role=teacher&variants=20"), []
    page.on("download", lambda started: names.append(started.suggested_filename))
    for label in ("Worked solutions", "Answer key"):
        page.get_by_role("button", name=label).click()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    page.wait_for_timeout(300)
    assert sorted(names) == ["key.csv", "solutions.html"]


def test_png_download_during_rerun_shows_new_tree(open_app):
    page = open_app("/predict?data=titanic&use=export")
    full_image = Image.open(io.BytesIO(download_file(page, "Picture (PNG)")))
    assert full_image.width * full_image.height <= 4096 * 4096
    sidebar = page.get_by_test_id("stSidebar")
    sidebar.get_by_text("Limits").click()
    sidebar.get_by_role("spinbutton", name=re.compile("depth")).fill("1")
    assert Image.open(io.BytesIO(download_file(page, "Picture (PNG)"))).width < full_image.width / 4


def test_copy_works_without_clipboard_api(open_app):
    page = open_app("/predict?use=export")
    page.add_init_script("delete Navigator.prototype.clipboard")
    page.reload()
    expect(page.get_by_role("button", name="Picture (PNG)")).to_be_visible()
    code = wait_until_idle(page).get_by_test_id("stCode").last
    code.hover()
    code.get_by_role("button").click()
    page.evaluate("document.body.appendChild(Object.assign(document.createElement('textarea'), {id: 'pad'})).focus()")
    page.keyboard.press("ControlOrMeta+v")
    expect(page.locator("#pad")).to_have_value(re.compile("^owns_house = no"))


def test_joint_table_accepts_consecutive_cell_edits(open_app):
    page = open_app("/entropy?topic=joint&from=typed&joint=2+3|3+2")
    expect(page.get_by_test_id("glide-cell-1-0")).to_be_attached()
    grid = page.locator(".dvn-scroller")
    page.wait_for_timeout(500)
    width = get_bounding_box(grid)["width"]
    for typed, x_fraction, row in [("10", 0.5, 1), ("20", 0.9, 1), ("30", 0.5, 2), ("1 1/2", 0.9, 2)]:
        grid.click(position={"x": width * x_fraction, "y": 33 * row + 16}, delay=60)
        page.wait_for_timeout(400)  # Long enough for the run that the last entry started.
        page.keyboard.press(typed[0])
        expect(page.locator(".gdg-input")).to_be_focused()
        page.keyboard.type(typed[1:], delay=80)
    page.keyboard.press("Enter")
    expect(page.get_by_text("These add up to 61.5")).to_be_visible()
    expect(page).to_have_url(re.compile(r"joint=10\+20%7C30\+1"))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed.")
@pytest.mark.usefixtures("english")
def test_each_printed_page_has_its_variant_and_number(browser):
    assignment = homework.Homework(("entropy", "gain", "root", "tree"), 2, 7, 2)
    with browser.new_page() as page:
        page.set_content(homework.render_sheets(assignment))
        printed = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=page.pdf(prefer_css_page_size=True))
    footers = [sheet.strip().splitlines()[-1].split() for sheet in printed.decode().split("\f")[:-1]]
    count = len(footers) // 2
    assert count > 1
    assert footers == [
        ["Set", f"{assignment.code},", "variant", variant, str(number + 1)]
        for variant in "12"
        for number in range(count)
    ]


def test_grow_and_prune_export_interactive_page(open_app):
    for url, title in (
        ("/grow", "A decision tree for approved"),
        ("/prune?data=iris", "Pruning the tree for species"),
    ):
        page = open_app(url)
        page.get_by_role("button", name="More").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Interactive page").click()
        assert f"<h1>{title}</h1>" in download.value.path().read_text("utf-8")


def test_file_larger_than_the_message_limit_is_downloaded(open_app, command, tmp_path):
    row_count = 20_000
    cases = tmp_path / "cases.csv"
    cases.write_text("has_job,owns_house,remark\n" + f"no,yes,{'x' * 100}\n" * row_count)
    with launch([*command, "--server.maxMessageSize=1"], cwd=tmp_path) as server:
        page = open_app(f"{server.url}/predict?use=cases")
        page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(cases)
        expect(page.get_by_text(f"cases.csv: {row_count}")).to_be_visible()
        content = download_file(page, "Download the predictions")
    assert len(content) > 2_000_000
    assert len(parse_csv_rows(content)) == row_count + 1


def test_download_works_on_the_default_page_under_a_path(open_app, start_server):
    with start_server(base="trees") as server:
        page = open_app(f"{server.url}/predict")
        page.get_by_role("link", name="Start").click()
        expect(page.get_by_role("button", name="web pages")).to_be_visible()
        assert download_file(wait_until_idle(page), "web pages").startswith(b"PK")


def test_file_that_was_released_before_the_fetch_is_requested_again(open_app):
    page = open_app("/predict?use=export")
    page.route("**/media/*.bin", lambda route: route.fulfill(status=404), times=1)
    assert download_file(page, "Rules (CSV)").count(b"\n") == 4


def test_failed_download_shows_an_error(open_app):
    page = open_app("/predict?use=export")
    page.route("**/media/*.bin", lambda route: route.abort())
    with page.expect_event("dialog") as dialog:
        page.get_by_role("button", name="Rules (CSV)").click()
    assert "could not be downloaded" in dialog.value.message
    dialog.value.accept()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


@pytest.mark.parametrize(
    ("user_agent", "toast_count"),
    [
        ("Mozilla/5.0 (Linux; Android 13; wv) Chrome/130.0 Mobile Safari/537.36 MicroMessenger/8.0.50", 1),
        ("Mozilla/5.0 (Linux; Android 13) Chrome/130.0 Mobile Safari/537.36", 0),
    ],
)
def test_download_inside_wechat_advises_opening_a_browser(open_app, user_agent, toast_count):
    page = open_app("/predict?use=export&lang=zh", 390, user_agent=user_agent)
    download_file(page, "CSV")
    expect(wait_until_idle(page).get_by_text("在浏览器中打开")).to_have_count(toast_count)
