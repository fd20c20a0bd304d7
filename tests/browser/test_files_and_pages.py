import csv
import io
import re
import zipfile
from xml.etree import ElementTree

import pandas as pd
import pygraphviz
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.conftest import get_bounding_box, wait_until_idle
from tests.support.tables import ROOT, read_sample_frame

UPLOADS = ROOT / "tests" / "io" / "uploads"


def upload_file_content(page, content, name="data.csv"):
    page.locator("input[type=file]").first.set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def navigate_to(page, name):
    """Click the link `name` in the top bar."""
    page.get_by_test_id("stTopNavLink").filter(has_text=name).first.click()


def select_option(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("combobox", name=label).fill(option)
    page.get_by_role("option", name=option).click()


def edit_first_cell(page, text):
    expect(page.get_by_test_id("glide-cell-2-0")).to_be_attached()
    page.wait_for_timeout(500)
    page.locator(".dvn-scroller").dblclick(position={"x": 110, "y": 50}, delay=60)
    page.locator(".gdg-input").fill(text)
    page.keyboard.press("Enter")
    page.wait_for_timeout(500)  # The grid reports an edit after a pause.


def download_file(page, label):
    """Click the button `label`, and return the downloaded bytes."""
    with page.expect_download(timeout=120_000) as started:  # The course takes long to build on a busy machine.
        page.get_by_role("button", name=label).click()
    return started.value.path().read_bytes()


def test_gbk_file_works_across_pages_in_browser_language(open_app):
    page = open_app("/data", locale="zh-CN")
    upload_file_content(page, (UPLOADS / "gbk.csv").read_bytes(), "作业.csv")
    expect(page.get_by_text("作业.csv：6 行")).to_be_visible()
    upload_file_content(page, (UPLOADS / "ragged-row.csv").read_bytes())
    expect(page.get_by_role("alert")).to_contain_text("第 4 行")
    navigate_to(page, "生成")
    expect(page.get_by_text("天气的信息增益最大，为 0.667")).to_be_visible()
    page.get_by_text("English").click()
    expect(page.get_by_text("天气 has the greatest information gain")).to_be_visible()
    navigate_to(page, "Prune")
    expect(page.locator("g.node").first).to_contain_text("天气?")
    expect(page).to_have_url(re.compile(r"/prune\?.*data=upload"))


def test_raw_table_upload_yields_predictions_for_test_file(open_app):
    """The table is the Titanic sample plus the id, name and ticket columns of a competition's file."""
    frame = read_sample_frame("titanic")
    rows = range(len(frame))
    raw = pd.DataFrame(
        {"PassengerId": rows, "Survived": frame.pop("survived"), "Name": [f"Roe, Mr. J{n}" for n in rows]}
    )
    raw = raw.join(frame).assign(Ticket=[f"A/5 {n % 600}" for n in rows])
    page = open_app("/data")
    upload_file_content(page, raw[:700].to_csv(index=False).encode(), "train.csv")
    expect(page.get_by_role("checkbox", name="has 600 different values")).not_to_be_checked()
    expect(wait_until_idle(page).get_by_role("combobox", name="What should the tree predict?")).to_have_value(
        "Survived"
    )
    navigate_to(page, "Grow")
    expect(page.get_by_text("sex has the greatest information gain")).to_be_visible()
    navigate_to(page, "Prune")
    page.get_by_label("Type a value").fill("12")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("alpha=12"))
    navigate_to(page, "Predict")
    page.get_by_role("radio", name="Many cases").click()
    upload_file_content(page, raw[700:].drop(columns="Survived").to_csv(index=False).encode(), "test.csv")
    expect(page.get_by_text("test.csv").last).to_be_visible()
    wait_until_idle(page)
    predicted = pd.read_csv(io.BytesIO(download_file(page, "Download the predictions"))).iloc[:, 0]
    assert (predicted.to_numpy() == raw["Survived"][700:]).mean() > 0.78


def test_cell_edit_keeps_reading_decisions(open_app):
    page = open_app("/data")
    upload_file_content(page, b"day,class,unit,site\n1,p,mW,a\n2,q,MW,a\n3,p,mW,b\n4,q,MW,b\n5,p,kW,b\n")
    page.get_by_role("button", name="Keep them apart").click()
    expect(page.locator("g.node")).to_have_count(4)
    page.locator(".dvn-scroller").scroll_into_view_if_needed()
    edit_first_cell(page, "9")
    expect(page.get_by_text("Some cells have been edited")).to_be_visible()
    wait_until_idle(page)
    expect(page.locator("g.node")).to_have_count(4)
    expect(page.locator("g.node").first).to_contain_text("unit?")
    expect(page.get_by_role("checkbox", name="goes up by 1")).not_to_be_checked()


def test_pasting_and_editing_a_cell_change_the_tree(open_app):
    page = open_app("/data")
    page.get_by_role("button", name="Paste cells").click()
    page.get_by_label("Cells copied").fill("sky\tgo\nsun\tyes\nrain\tno\nsun\tyes\n")
    page.get_by_role("button", name="Use these").click()
    expect(page.locator("g.node")).to_have_count(3)
    page.keyboard.press("Escape")
    edit_first_cell(page, "snow")
    expect(page.locator("g.node", has_text="snow")).to_be_visible()
    assert download_file(page, "Download the cleaned table").decode("utf-8-sig").split() == [
        "sky,go",
        "snow,yes",
        "rain,no",
        "sun,yes",
    ]


def test_grid_keeps_edits_across_tabs_until_undone(open_app):
    page = open_app("/data")
    cell = page.get_by_test_id("glide-cell-2-0")
    for text in ("teen", "child"):
        edit_first_cell(page, text)
        page.get_by_role("radio", name="Columns").click()
        expect(page.get_by_text(f"{text} (1)")).to_be_visible()
        page.get_by_role("radio", name="Table").click()
        expect(cell).to_have_text(text)
    edit_first_cell(page, "baby")
    expect(cell).to_have_text("baby")
    page.get_by_role("button", name="Undo all edits").click()
    expect(cell).to_have_text("young")


def test_sample_edit_leaves_upload_unchanged(open_app):
    page = open_app("/data?lang=zh")
    upload_file_content(page, b"x,y\na,p\nb,q\n", "mine.csv")
    expect(page.get_by_text("mine.csv：2 行")).to_be_visible()
    select_option(page, "数据", "含验证集")
    expect(page.get_by_text("table 4.2")).to_be_visible()
    edit_first_cell(page, "金黄")
    expect(page.get_by_text("部分单元格已被修改")).to_be_visible()
    navigate_to(page, "生成")
    expect(page.locator("td", has_text="= 金黄")).to_be_visible()
    expect(page.get_by_text("另有 7 个用于验证")).to_be_visible()
    page.get_by_role("button", name="撤销全部修改").click()
    expect(page.locator("td", has_text="金黄")).to_have_count(0)
    select_option(page, "数据", "mine.csv")
    expect(page.locator("g.node").first).to_contain_text("x?")


def test_sidebar_shows_settings_on_every_page(open_app):
    page = open_app("/grow?data=iris&algorithm=cart&max_depth=3")
    sidebar = page.get_by_test_id("stSidebar")
    sidebar.get_by_text("Limits").click()
    for name, expected in [
        ("Prune", "Drag α"),
        ("Predict", "Change a value"),
        ("Grow", "Step with"),
        ("Prune", "Drag α"),
    ]:
        navigate_to(page, name)
        expect(page.get_by_text(expected)).to_be_visible()
        expect(sidebar.get_by_role("combobox", name="Data")).to_have_value("Iris")
        expect(sidebar.get_by_role("combobox", name="Algorithm")).to_have_value("CART (binary)")
        expect(sidebar.get_by_role("spinbutton", name="Maximum depth")).to_have_value("3")


def test_user_text_stays_literal_in_pages_and_exports(open_app, tmp_path, monkeypatch, capsys):
    name, values = '<i>"x"</i> $a$', ["![p](http://localhost:9/p.png)", "=1+1", "**b** \\ 是"]
    file = io.StringIO()
    csv.writer(file).writerows([[name, "y"], *[[value, value] for value in values * 2]])
    page = open_app("/data")
    upload_file_content(page, file.getvalue().encode())
    expect(page.locator("g.node").first).to_contain_text('<i>"x"</i>')
    navigate_to(page, "Grow")
    expect(page.get_by_text(f"{name} has the greatest")).to_be_visible()
    expect(page.locator("g.node")).to_have_count(4)
    expect(page.locator(".branches td", has_text=values[0])).to_be_visible()
    page.get_by_role("button", name="More").click()
    assert "&lt;i&gt;" in download_file(page, "Worked solution, to print").decode()
    assert r"\*\*b\*\*" in download_file(page, "as Markdown").decode()
    page.keyboard.press("Escape")
    navigate_to(page, "Predict")
    expect(page.get_by_test_id("stWidgetLabel").filter(has_text=name)).to_be_visible()
    page.get_by_text("Many cases").click()
    assert "'=1+1,0,1,0" in download_file(page, "Download the predictions").decode("utf-8-sig")

    page.get_by_text("Export", exact=True).click()
    assert values[2] in "".join(ElementTree.fromstring(download_file(page, "Picture (SVG)")).itertext())
    assert len(pygraphviz.AGraph(string=download_file(page, "Graphviz (DOT)").decode())) == 4
    rules = list(csv.reader(io.StringIO(download_file(page, "Rules (CSV)").decode("utf-8-sig"))))
    assert rules[2][1:3] == [f"{name} = =1+1", "'=1+1"]
    module = {}
    exec(download_file(page, "Stand-alone Python"), module)
    assert module["predict"]({name: values[2]}) == values[2]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_bytes(file.getvalue().encode())
    exec(download_file(page, "Script that reproduces it"), {})
    with page.expect_download() as started:
        page.get_by_role("button", name="Text", exact=True).click()
    assert capsys.readouterr().out.strip() == started.value.path().read_text("utf-8").strip()
    picture = Image.open(io.BytesIO(download_file(page, "Picture (PNG)")))
    assert (0xE6, 0x9F, 0x00) in {color for _, color in picture.convert("RGB").getcolors(100_000)}


def test_homework_prints_in_chinese(open_app, tmp_path):
    page = open_app("/practice?role=teacher&lang=zh&variants=2")
    assert len(zipfile.ZipFile(io.BytesIO(download_file(page, "每份一个文件"))).namelist()) == 2
    assert download_file(page, "答案表").decode("utf-8-sig").startswith("份号,")
    sheets, solutions = download_file(page, "合为一个文件").decode(), download_file(page, "完整解答").decode()
    for document in (sheets, solutions):
        page.set_content(document)
        expect(page.get_by_text("2. 经验条件熵与信息增益")).to_have_count(2)
        assert page.pdf().count(b"/Type /Page\n") >= 2
    assert get_bounding_box(page.locator("mfrac").first)["height"] > 20
    expect(page.locator("g.node").first).to_be_visible()


@pytest.mark.parametrize("width", [1366, 390])
def test_every_page_fits_viewport_without_external_requests(open_app, width):
    for name in ("", "data", "entropy", "grow", "prune", "compare", "predict", "forest", "practice"):
        page = open_app(f"/{name}?data=penguins&n_estimators=5", width, color_scheme="dark")
        expect(page.locator(".dt-text, .player").first).to_be_visible()
        expect(page.locator("[data-testid=stException]")).to_have_count(0)
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth"), name
        if width > 1000 and name in ("grow", "prune"):
            for part in ("input[type=range]", "svg[role=application]", ".inspector .dt-text > p, .curve"):
                expect(page.locator(part).first).to_be_in_viewport(ratio=1)
        page.close()


def test_labels_and_legends_are_not_clipped_on_phone(open_app):
    page = open_app("/compare?data=iris", 390)
    page.get_by_text("All algorithms, with").click()
    assert get_bounding_box(page.get_by_role("cell", name="ID3 (gain)"))["height"] < 50
    expect(page.locator(".legend").first).to_contain_text("virginica")
    assert page.locator(".legend").first.evaluate("e => e.scrollWidth <= e.clientWidth")

    page = open_app("/entropy?topic=joint&from=typed&joint=9+0|9+0|90+1", 390)
    expect(page.locator(".dt-scale")).to_be_visible()
    assert page.locator(".dt-scale").evaluate("e => e.scrollWidth <= e.clientWidth")


def test_app_works_under_a_path(open_app, start_server):
    with start_server(base="trees") as server:
        page = open_app(f"{server.url}/predict?use=export")
        assert download_file(page, "Rules (CSV)").count(b"\n") == 4
        navigate_to(page, "Prune")
        expect(page).to_have_url(re.compile(r"/trees/prune\?data=loan"))


def test_read_only_table_shows_numbers_at_full_precision(open_app):
    numbers = ["59.22", "0.123456789012", "1234567.891"]
    page = open_app("/data?data=upload")
    # The table is a canvas, so its text is only seen as it is drawn.
    page.evaluate("""() => {
        const canvas = CanvasRenderingContext2D.prototype, fillText = canvas.fillText;
        window.drawn = [];
        canvas.fillText = function (text, ...rest) { drawn.push(text); fillText.call(this, text, ...rest); };
    }""")
    upload_file_content(page, ("x,y\n" + "{},p\n{},p\n,q\n{},q\n".format(*numbers) * 5000).encode())
    page.wait_for_function("drawn.includes('q')")
    assert {*numbers, "?"} <= set(page.evaluate("drawn"))
