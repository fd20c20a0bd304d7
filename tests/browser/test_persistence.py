"""A user's work persists across reloads, lost connections, server restarts, and Back and Forward."""

import json
import re

import numpy as np
from playwright.sync_api import expect

from tests.browser.conftest import wait_until_idle
from tests.browser.test_files_and_pages import edit_first_cell, navigate_to, select_option, upload_file_content
from tests.support.tables import ROOT

WEATHER_CSV = b"sky,wind,go\nsun,calm,yes\nrain,calm,no\nsun,gale,yes\nrain,gale,no\n"


def open_with_upload(open_app, url="/data"):
    page = open_app(url)
    upload_file_content(page, WEATHER_CSV, "mine.csv")
    expect(page.get_by_text("mine.csv: 4 rows")).to_be_visible()
    return wait_until_idle(page)


def type_in_first_cell(page, text):
    page.locator(".dvn-scroller").dblclick(position={"x": 110, "y": 50}, delay=60)
    page.locator(".gdg-input").fill(text)


def test_upload_edits_and_test_file_persist_across_reload_in_same_tab_only(open_app):
    page = open_with_upload(open_app)
    edit_first_cell(page, "snow")
    page.get_by_role("radio", name="Test file").click()
    expect(page.locator("input[type=file]")).to_have_count(2)
    page.locator(".st-key-uploader-test input").set_input_files(
        {"name": "t.csv", "mimeType": "text/csv", "buffer": WEATHER_CSV}
    )
    expect(page.get_by_role("button", name="Stop using")).to_be_visible()
    navigate_to(page, "Grow")
    expect(page.locator("td", has_text="= snow")).to_be_visible()
    for _ in range(2):
        page.reload()
        expect(page.locator("td", has_text="= snow")).to_be_visible()
        expect(page.get_by_text("the test file has 4")).to_be_visible()
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_text("This needs your own table")).to_be_visible()


def test_forget_button_erases_stored_work(open_app):
    page = open_with_upload(open_app)
    page.wait_for_function("Object.values(sessionStorage).join().includes('mine.csv')")
    page.get_by_role("button", name="Forget my work").click()
    expect(page.get_by_text("Loan applications (Li Hang): 15 rows")).to_be_visible()
    page.wait_for_function("!Object.keys(sessionStorage).some((key) => key.startsWith('dtree'))")


def test_file_too_large_to_store_is_reported_before_and_after_reload(open_app):
    digits = np.random.default_rng(0).integers(10**15, size=260_000)
    page = open_app("/data")
    upload_file_content(page, ("x,y\n" + "".join(f"{n},{'pq'[n % 2]}\n" for n in digits)).encode(), "big.csv")
    expect(page.get_by_text("too large for this tab to keep. After a reload")).to_be_visible()
    page.wait_for_function("Object.values(sessionStorage).join().includes('big.csv')")
    page.reload()
    expect(page.get_by_text("was too large for this tab to keep. Upload it again")).to_be_visible()


def test_server_restart_restores_work_and_handles_first_click(open_app, start_server):
    with start_server() as first:
        page = open_with_upload(open_app, f"{first.url}/data")
        navigate_to(page, "Grow")
        expect(page.get_by_text("sky has the greatest")).to_be_visible()
        writer = page.evaluate("sessionStorage['dtree-lab:files:session']")
    with start_server(port=first.port):
        page.wait_for_function(f"sessionStorage['dtree-lab:files:session'] !== '{writer}'", timeout=60_000)
        wait_until_idle(page).get_by_role("button", name="Next").click()
        expect(page.get_by_text("All its rows have one class")).to_be_visible()


def test_back_and_forward_move_between_pages_and_keep_the_edits(open_app):
    page = open_with_upload(open_app)
    navigate_to(page, "Grow")
    expect(page.get_by_text("sky has the greatest")).to_be_visible()
    for step in (1, 2):
        page.get_by_role("button", name="Next").click()
        expect(page).to_have_url(re.compile(f"step={step}"))
    navigate_to(page, "Data")
    edit_first_cell(page, "snow")
    expect(page.get_by_text("Some cells have been edited")).to_be_visible()
    wait_until_idle(page).go_back()
    expect(page).to_have_url(re.compile("/grow.*step=2"))
    expect(page.locator("g.node", has_text="snow")).to_be_visible()
    wait_until_idle(page).go_back()
    expect(page).to_have_url(re.compile("/data"))
    expect(page.get_by_test_id("glide-cell-2-0")).to_have_text("snow")
    wait_until_idle(page).go_forward()
    expect(page.locator("output")).to_have_text("3 / 4")


def test_next_page_query_does_not_overwrite_current_history_entry(open_app):
    page = open_app("/grow?data=tennis&step=2")
    page.wait_for_function("window.dtreePage")
    page.evaluate("history.pushState({}, '', '/grow?data=tennis'); history.pushState({}, '', '/data?data=tennis')")
    page.go_back()
    assert page.url.endswith("/grow?data=tennis&step=2")


def test_edit_persists_after_immediate_click_and_sample_switch(open_app):
    page = open_app("/data")
    edit_first_cell(page, "teen")
    type_in_first_cell(wait_until_idle(page), "child")
    page.keyboard.press("Enter")
    page.get_by_role("radio", name="Columns").click()
    expect(page.get_by_text("child (1)")).to_be_visible()
    select_option(page, "Data", "Play tennis")
    expect(page.get_by_text("Sunny (5)")).to_be_visible()
    select_option(page, "Data", "Loan")
    expect(page.get_by_text("child (1)")).to_be_visible()


def test_undoing_edits_resets_dependent_column_kind(open_app):
    page = open_app("/data")
    upload_file_content(page, b"pay,y\nhigh,p\nlow,q\nlow,q\n")
    expect(page.get_by_text("data.csv: 3 rows")).to_be_visible()
    edit_first_cell(page, "125")
    page.get_by_role("radio", name="Columns").click()
    expect(page.get_by_text("125 (1)")).to_be_visible()
    select_option(page, "Kind", "Numbers")
    expect(page.get_by_text("125 to 125")).to_be_visible()
    page.get_by_role("button", name="Undo all edits").click()
    expect(page.get_by_text("high (1)")).to_be_visible()


def test_oversized_file_shows_size_limit_error(open_app, tmp_path):
    page = open_app("/data?lang=zh")
    upload_file_content(page, b"")
    expect(page.get_by_text("文件是空的")).to_be_visible()
    (tmp_path / "big.csv").write_bytes(bytes(51 * 2**20))
    wait_until_idle(page).locator("input[type=file]").set_input_files(tmp_path / "big.csv")
    expect(page.get_by_text("文件是空的")).to_be_hidden()
    message = page.get_by_test_id("stFileUploader").evaluate("box => getComputedStyle(box, '::after').content")
    assert "上限是 50 MB" in message


def test_paste_popover_closes_and_cells_persist_across_reload(open_app):
    page = open_app("/data")
    page.get_by_role("button", name="Paste cells").click()
    page.get_by_label("Cells copied").fill("sky\tgo\nsun\tyes\nrain\tno\nsun\tyes\n")
    page.get_by_role("button", name="Use these").click()
    expect(page.get_by_label("Cells copied")).to_be_hidden()
    page.wait_for_function("Object.values(sessionStorage).join().includes('pasted')")
    page.reload()
    expect(page.get_by_text("pasted cells: 3 rows")).to_be_visible()


def test_practice_answers_persist_across_reload(open_app):
    page = open_app("/practice")
    page.get_by_role("textbox", name="Answer 1").fill("0.123")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Not right")).to_be_visible()
    page.wait_for_function("Object.values(sessionStorage).join().includes('0.123')")
    page.reload()
    expect(page.get_by_role("textbox", name="Answer 1")).to_have_value("0.123")
    expect(page.get_by_text("Not right")).to_be_visible()


def test_navigation_keeps_table_in_every_pushed_url(open_app):
    page = open_with_upload(open_app)
    expect(page).to_have_url(re.compile("data=upload"))
    page.evaluate("""() => {
        const write = history.pushState;
        window.addresses = [];
        history.pushState = (...given) => (write(...given), addresses.push(location.href));
    }""")
    navigate_to(page, "Grow")
    expect(page.get_by_text("sky has the greatest")).to_be_visible()
    urls = page.evaluate("addresses")
    assert "/grow" in urls[-1]
    assert all("data=upload" in url for url in urls)


def test_reload_shows_restoring_message_until_records_are_sent(open_app):
    page = open_with_upload(open_app)
    navigate_to(page, "Grow")
    expect(page.get_by_text("sky has the greatest")).to_be_visible()
    page.add_init_script("""{
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (data) {
            const hasRecords = new TextDecoder().decode(data).includes("mine.csv");
            if (hasRecords) window.sendRecords = () => send.call(this, data);
            else send.call(this, data);
        };
    }""")
    page.reload()
    request = page.get_by_text("This needs your own table")
    expect(request).to_be_attached()
    page.wait_for_function("Boolean(window.dtreePage && window.sendRecords)")
    expect(request).to_be_hidden()
    expect(page.get_by_role("combobox", name="Data")).to_be_hidden()
    message = page.get_by_test_id("stMainBlockContainer").evaluate("main => getComputedStyle(main, '::before').content")
    assert message == '"Restoring your work…"'
    page.evaluate("sendRecords()")
    expect(page.get_by_text("sky has the greatest")).to_be_visible()


def open_with_storage(open_app, url, items):
    page = open_app("/")
    page.wait_for_function("document.documentElement.matches('.dt-storage-ready')")
    page.evaluate("([url, items]) => { Object.assign(sessionStorage, items); location = url; }", [url, items])
    return page


def test_released_record_opens(open_app):
    saved = json.loads((ROOT / "tests" / "pages" / "records" / "tab-record-1.json").read_text("utf-8"))
    page = open_with_storage(open_app, f"/{saved['url']}", saved["sessionStorage"])
    expect(page.get_by_text("Predicts bites from all 4 rows")).to_be_visible()


def test_newer_record_is_left_unchanged(open_app):
    items = {"dtree-lab:files": '{"version": 999}', "dtree-lab:files:session": "another"}
    page = open_with_storage(open_app, "/data", items)
    expect(page.get_by_text("work from a newer version")).to_be_visible()
    upload_file_content(page, WEATHER_CSV, "mine.csv")
    expect(page).to_have_url(re.compile("data=upload"))
    assert (
        wait_until_idle(page).evaluate(
            "Object.fromEntries(Object.entries(sessionStorage).filter(([key]) => key.startsWith('dtree')))"
        )
        == items
    )


def test_history_jump_on_same_page_restores_settings_except_language(open_app):
    page = open_app("/grow?data=tennis&lang=en")
    page.wait_for_function("window.dtreePage")
    navigate_to(page, "Data")
    expect(page.get_by_text(": 14 rows, ")).to_be_visible()
    select_option(page, "Data", "Iris")
    expect(page).to_have_url(re.compile("data=iris"))
    navigate_to(page, "Grow")
    expect(page).to_have_url(re.compile("/grow.*data=iris"))
    page.get_by_text("中文").click()
    expect(page).to_have_url(re.compile("lang=zh"))
    page.evaluate("history.go(-2)")
    expect(page.get_by_text("全部 14 个")).to_be_visible()
    expect(page).to_have_url(re.compile(r"/grow\?lang=zh&data=tennis"))
