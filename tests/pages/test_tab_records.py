"""The records that the browser's tab stores restore a session, in this version and from earlier ones."""

import json
from pathlib import Path
from urllib.parse import urlencode

import pytest

from pages.ui.state import persistence
from tests.support.app import AppDriver
from tests.support.downloads import download_file

RECORDS_DIRECTORY = Path(__file__).parent / "records"
"""Version 1 wrote these files, and browsers hold such records, so they must never change."""
WEATHER = "sky,wind,go\nsun,calm,yes\nrain,calm,no\nsun,gale,yes\nrain,gale,no\n"


def load_records(name):
    """Return the URL and the records by name."""
    saved = json.loads((RECORDS_DIRECTORY / f"{name}.json").read_text("utf-8"))
    return f"/{saved['url']}", {
        record_name: saved["sessionStorage"][f"dtree-lab:{record_name}"] for record_name in ("files", "choices")
    }


def read_first_cell(driver):
    return driver.app.dataframe[0].value.iloc[0, 0]


def test_released_record_opens_and_is_rewritten_in_current_version():
    url, records = load_records("tab-record-1")
    driver = AppDriver(url).send_event("restore", records)
    assert "Predicts bites from all 4 rows" in driver.text
    written = json.loads(driver.records["files"])
    assert written == json.loads(records["files"]) | {"version": persistence.RECORD_VERSION}
    assert driver.reload("grow").text == driver.text


def test_version_1_edits_of_a_second_sheet_and_of_a_sample_are_restored():
    url, records = load_records("tab-record-1-edited")
    driver = AppDriver(url).send_event("restore", records).reload("grow")
    assert read_first_cell(driver.navigate("/data")) == "growl"
    assert "sky has the greatest" in driver.navigate("/data").set("reading:sheet", "weather").navigate("/grow").text
    assert read_first_cell(driver.navigate("/data?data=loan")) == "teen"


def test_version_1_edits_return_to_their_sheet_if_another_was_last_in_use():
    _, records = load_records("tab-record-1-edited")
    choices = json.loads(records["choices"])
    choices["entries"]["on_upload"]["read"] = "{}"
    driver = AppDriver("/grow?data=upload").send_event("restore", records | {"choices": json.dumps(choices)})
    assert "sky has the greatest" in driver.text
    assert read_first_cell(driver.navigate("/data").set("reading:sheet", "pets")) == "growl"


def test_version_1_choices_and_names_of_lost_files_are_restored():
    files = '{"version": 1, "entries": {"upload": {"name": "t.csv", "content": "eF6r0KnkStQp4ErSKeQCABaqAzg=", "options": {}, "is_a_file": true}, "test": {"name": "big.csv"}}}'  # noqa: E501
    choices = '{"version": 1, "entries": {"on_upload": {"targets": "0"}}}'
    driver = AppDriver("/grow").send_event("restore", {"files": files, "choices": choices})
    assert json.loads(driver.records["files"])["entries"] == json.loads(files)["entries"]
    assert "Predicts x from all 2 rows" in driver.set("data", "upload").text


@pytest.mark.parametrize("page", ["", "data", "entropy", "prune", "compare", "predict", "forest", "practice"])
def test_table_and_algorithm_persist_across_reload(page):
    driver = AppDriver("/data").upload(WEATHER).set("target", 0).navigate("/grow").set("algorithm", "cart")
    expected = driver.query, driver.text
    restored = driver.navigate(f"/{page}").reload(page).navigate("/grow")
    assert (restored.query, restored.text) == expected


def test_sample_and_algorithm_persist_across_reload_in_lesson():
    driver = AppDriver("/grow?data=iris&algorithm=cart").navigate("/").click("ID3").reload("")
    assert driver.query == {"lesson": "id3"}
    assert driver.navigate("/grow").query == {"data": "iris", "algorithm": "cart"}


def test_url_overrides_stored_settings():
    records = AppDriver("/grow?data=iris&algorithm=cart").records
    assert AppDriver("/grow?data=tennis").send_event("restore", records).query == {"data": "tennis"}


@pytest.mark.parametrize("sample", ["iris", "watermelon"])
def test_search_report_is_unchanged_after_reload(sample):
    driver = AppDriver(f"/prune?data={sample}").click("Find a good tree")
    assert driver.reload("prune").text == driver.run().text
    driver.navigate("/predict").set("use", "report")
    without_records = AppDriver(f"/predict?{urlencode(driver.query)}")
    before, after, unsearched = (
        download_file(session, "report.html") for session in (driver.run(), driver.reload("predict"), without_records)
    )
    assert after == before
    assert unsearched != before


def test_url_number_keeps_all_digits():
    assert AppDriver("/prune?alpha=2.7548875021634687").run().query["alpha"] == "2.7548875021634687"


def test_newer_record_is_read_only_until_erased():
    def list_read_only_flags():
        return [
            payload["is_read_only"]
            for payload in driver.components
            if isinstance(payload, dict) and "record" in payload
        ]

    newer = json.dumps({"version": persistence.RECORD_VERSION + 1})
    driver = AppDriver("/data").send_event("restore", {"files": "", "choices": newer}).upload(WEATHER)
    assert "newer version" in driver.text
    assert list_read_only_flags() == [True, True]
    assert "newer version" not in driver.click("Forget my work").text
    assert list_read_only_flags() == [False, False]


@pytest.mark.parametrize("text", ["{", "[]", '{"version": "1"}', '{"version": 2, "entries": {"upload": 1}}'])
def test_corrupt_record_is_reported(text):
    assert "could not be read" in AppDriver("/grow").send_event("restore", {"files": text, "choices": ""}).text
