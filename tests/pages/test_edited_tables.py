"""Edits belong to one file and its reading options, and change nothing else about the table."""

from urllib.parse import urlencode

import pytest

from tests.support.app import AppDriver
from tests.support.downloads import download_file
from tests.support.workbooks import build_workbook

WEATHER = [("sky", "wind", "go"), ("sun", "calm", "yes"), ("rain", "calm", "no"), ("sun", "gale", "yes")]
PETS = [("sound", "pet"), ("bark", "dog"), ("purr", "cat"), ("bark", "dog")]
WORKBOOK = build_workbook(weather=WEATHER, pets=PETS)


def read_grid(driver, column):
    """Return a column as a newly opened grid shows it."""
    return driver.set("show", "columns").set("show", "table").app.dataframe[0].value[column].fillna("?").tolist()


def test_earlier_url_shows_its_sheet_after_another_is_edited():
    driver = AppDriver("/data").upload(WORKBOOK).navigate("/grow")
    query, expected = urlencode(driver.query), driver.text
    driver.navigate("/data").set("reading:sheet", "pets").edit_grid({0: {"sound": "growl"}})
    assert driver.navigate(f"/grow?{query}").text == expected
    assert read_grid(driver.navigate(f"/data?{query}"), "sky") == ["sun", "rain", "sun"]


def test_each_sheet_keeps_its_edits():
    driver = AppDriver("/data").upload(WORKBOOK).edit_grid({0: {"sky": "snow"}}).set("reading:sheet", "pets")
    assert "edited" not in driver.text
    driver.edit_grid({0: {"sound": "growl"}})
    assert read_grid(driver.set("reading:sheet", "weather"), "sky") == ["snow", "rain", "sun"]
    assert read_grid(driver.set("reading:sheet", "pets"), "sound") == ["growl", "purr", "bark"]


def test_unedited_sheet_with_same_columns_is_not_reported_edited():
    driver = AppDriver("/data").upload(build_workbook(first=PETS, second=PETS)).edit_grid({0: {"sound": "growl"}})
    assert "edited" not in driver.set("reading:sheet", "second").text


def test_reuploading_workbook_discards_edits_of_every_sheet():
    driver = AppDriver("/data").upload(WORKBOOK).set("reading:sheet", "pets").edit_grid({0: {"sound": "growl"}})
    assert read_grid(driver.upload(WORKBOOK), "sky") == ["sun", "rain", "sun"]
    assert read_grid(driver.set("reading:sheet", "pets"), "sound") == ["bark", "purr", "bark"]


def test_pasting_original_again_discards_edits():
    cells = "sky\tgo\nsun\tyes\nrain\tno\nsun\tyes\n"
    driver = AppDriver("/data").paste(cells).edit_grid({0: {"sky": "snow"}})
    assert "Some cells have been edited" in driver.text
    assert "edited" not in driver.paste(cells).text
    assert read_grid(driver, "sky") == ["sun", "rain", "sun"]


def test_typed_date_follows_selected_day_order():
    driver = AppDriver("/data").upload("day,y\n01/02/2024,p\n01/03/2024,q\n").click("The day comes first")
    assert read_grid(driver.edit_grid({0: {"day": "03/04/2024"}}), "day") == ["2024-04-03", "2024-03-01"]
    assert read_grid(driver.edit_grid({1: {"day": "05/06/2024"}}), "day") == ["2024-04-03", "2024-06-05"]


def test_typed_date_follows_inferred_day_order():
    driver = AppDriver("/data").upload("day,y\n31/01/2024,p\n01/03/2024,q\n")
    assert read_grid(driver.edit_grid({0: {"day": "03/04/2024"}}), "day") == ["2024-04-03", "2024-03-01"]


def test_typed_missing_marker_follows_reading_options():
    driver = AppDriver("/data").upload("x,y\n5,p\n2,q\n9,p\n").set("show", "reading").set("reading:missing", "-999")
    assert read_grid(driver.set("show", "table").edit_grid({0: {"x": "-999"}}), "x") == ["?", "2", "9"]


@pytest.mark.parametrize(
    ("cells", "changes", "expected"),
    [
        ("5 2 9 many", {"edited_rows": {0: {"y": "q"}}}, "5 2 9 many"),
        ("5 2 9 many", {"edited_rows": {0: {"x": "7"}}}, "7 2 9 many"),
        ("5 2 9 many", {"deleted_rows": [0]}, "2 9 many"),
        ("5kg 2kg 9kg 4kg", {"edited_rows": {0: {"y": "q"}}}, "5kg 2kg 9kg 4kg"),
        ("5% 2% 9% 4%", {"deleted_rows": [1]}, "5% 9% 4%"),
        ("2024-01-01 2024-01-05 2024-01-09 soon", {"deleted_rows": [0]}, "2024-01-05 2024-01-09 soon"),
    ],
)
def test_reading_as_categories_after_edit_recovers_source_text(cells, changes, expected):
    driver = AppDriver("/data").upload("x,y\n" + "".join(f"{cell},p\n" for cell in cells.split())).edit_grid(**changes)
    assert "x Categories" not in driver.set("show", "columns").text
    assert read_grid(driver.click("Read as categories"), "x") == expected.split()
    assert "Please check" not in driver.text


@pytest.mark.parametrize(
    ("cells", "expected"),
    [("1,5 2,25 3", "1.5 2.25 3"), ("1.234,5 2.500 3", "1234.5 2500 3"), ("5kg 2kg 9kg", "5 2 9")],
)
def test_edit_leaves_other_numbers_unchanged(cells, expected):
    driver = AppDriver("/data").upload("x;y\n" + "".join(f"{cell};p\n" for cell in cells.split()))
    assert read_grid(driver.edit_grid({0: {"y": "q"}}), "x") == expected.split()
    assert read_grid(driver.edit_grid({0: {"x": "7.5"}}), "x") == ["7.5", *expected.split()[1:]]


def test_corrected_typo_is_no_longer_reported():
    driver = AppDriver("/data").upload("x,y\n5,p\n2,q\n9,p\nmany,q\n")
    assert "many" in driver.text
    assert "many" not in driver.edit_grid({3: {"x": "4"}}).text


def test_excluded_column_stays_out_of_ranking_after_row_deletion():
    driver = AppDriver("/data").upload("day,sky,go\n1,sun,p\n2,rain,q\n3,sun,p\n4,rain,q\n").edit_grid(deleted_rows=[1])
    ranking = driver.set("show", "ranking").markup
    assert (">sky<" in ranking, ">day<" in ranking) == (True, False)


@pytest.mark.parametrize(
    ("changes", "is_regression"), [({"deleted_rows": [0]}, False), ({"edited_rows": {0: {"y": "2.5"}}}, True)]
)
def test_numeric_classes_become_regression_only_after_fractional_edit(changes, is_regression):
    driver = AppDriver("/data").upload("x,y\na,1\na,1\nb,2\nb,2\nc,3\nd,4\n")
    assert "this is regression" not in driver.text
    assert ("this is regression" in driver.edit_grid(**changes).text) == is_regression


@pytest.mark.parametrize(
    ("cells", "typed", "expected"), [("7:30 9:15 7:30", "8:30", "8.5"), ("5% 9% 5%", "8%", "0.08")]
)
def test_value_typed_with_its_unit_is_a_number(cells, typed, expected):
    content = "x,y\n" + "".join(f"{cell},{label}\n" for cell, label in zip(cells.split(), "pqp", strict=True))
    driver = AppDriver("/data").upload(content).edit_grid({0: {"x": typed}})
    assert read_grid(driver, "x")[0] == expected


def test_report_names_the_sheet_the_edits_and_no_pruning():
    driver = AppDriver("/data").upload(WORKBOOK).edit_grid({0: {"wind": "gale"}})
    report = download_file(driver.navigate("/predict").set("use", "report"), "report.html").decode()
    assert [text for text in (" · weather", "Some cells have been edited", "Pruning: none") if text not in report] == []
