import io

import openpyxl
import pandas as pd
import pytest

from pages.data import editor
from tests.support.app import AppDriver
from tests.support.workbooks import build_workbook

WEATHER = "天气,作业,出门\n晴,多,是\n晴,少,是\n雨,多,否\n雨,少,否\n"


@pytest.mark.parametrize(
    ("content", "english", "chinese"),
    [("", "empty", "空"), ("a,b\n1,x\n2,y,z\n3,x\n4,y\n", "Line 3", "第 3 行"), ("y\na\nb\n", "feature", "特征")],
)
def test_rejected_file_shows_one_error_and_keeps_current_table(content, english, chinese):
    driver = AppDriver("/data").upload(WEATHER.encode("gbk"), "好.csv").upload(content)
    assert [english in error for error in driver.errors] == [True]
    assert "好.csv: 4 rows" in driver.text
    assert chinese in driver.set("lang", "zh").upload(content).errors[0]


def test_rejected_file_can_be_retried_with_another_encoding():
    driver = AppDriver("/data").upload("晴れ,y\nはい,p\nいいえ,q,r\nはい,p\n".encode("cp932"))
    assert driver.errors
    assert "Line 3" in driver.set("retry:encoding", "cp932").errors[0]
    assert "Line 1" in driver.set("retry:encoding", "utf-8").errors[0]
    assert "Loan applications" in driver.text


def test_reading_options_and_column_kind_can_be_overridden():
    driver = AppDriver("/data").upload("size,kind\n1,a\n-999,b\n3,a\n4,b\n").set("show", "reading")
    assert "4 rows" in driver.text
    assert "5 rows" in driver.set("reading:header", False).text
    driver.set("reading:header", "automatic").set("reading:missing", "-999").set("show", "columns")
    assert "size Numbers 3 1 1 to 4" in driver.text
    assert "size Categories" in driver.set("kind", "category").text
    assert "size = 3" in driver.navigate("/predict").set("use", "rules").text


@pytest.mark.parametrize(("option", "value"), [("missing", "-999"), ("encoding", "cp1252"), ("header", False)])
def test_rereading_keeps_target_and_features(option, value):
    driver = (
        AppDriver("/data").upload("é,b,c,d\n" + "p,x,u,k\nq,y,v,k\nq,x,v,l\n" * 2).set("target", 0).set("features", [2])
    )
    driver.set("show", "reading").set(f"reading:{option}", value)
    assert not driver.errors
    assert (driver.query["targets"], driver.query["features"]) == ("0", "2")


def test_rereading_keeps_kinds_and_bins_that_remain_valid():
    rows = "".join(f"{row % 3},{row * 1.5},{'pq'[row % 2]}\n" for row in range(12))
    driver = AppDriver("/data").upload("zone,size,y\n" + rows).set("show", "columns").set("kind", "category")
    chosen = dict(driver.set("column", 1).set("bins", 3).query)
    driver.set("show", "reading").set("reading:missing", "-999")
    assert (driver.query["kinds"], driver.query["bins"]) == (chosen["kinds"], chosen["bins"])
    driver.set("reading:missing", ", ".join(str(row * 1.5) for row in range(12)))
    assert ("kinds" in driver.query, "bins" in driver.query, driver.errors) == (True, False, [])


def test_sheet_change_remaps_target_and_features_by_name():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for sheet, header in ((book.active, "abcd"), (book.create_sheet("other"), "ceaf")):
        for row in [header, "pxuk", "qyvk", "qxvl", "pxuk"]:
            sheet.append(list(row))
    book.save(file)
    driver = AppDriver("/data").upload(file.getvalue()).set("target", 0).set("features", [1, 2])
    driver.session.settings["holdout"] = 20
    driver.set("show", "reading").set("reading:sheet", "other")
    assert driver.query["holdout"] == "20"
    assert (driver.query["targets"], driver.query["features"]) == ("2", "0")


def test_sheet_menu_selects_sheet():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for sheet, name in ((book.active, "first"), (book.create_sheet("other"), "second")):
        for row in [(name, "y"), ("a", "p"), ("b", "q"), ("a", "p")]:
            sheet.append(row)
    book.save(file)
    driver = AppDriver("/data").upload(file.getvalue()).set("show", "reading").set("reading:sheet", "other")
    assert "second has the greatest" in driver.navigate("/grow").text


TABLE_ROWS = [("x", "y"), ("a", "p"), ("b", "q"), ("a", "p")]


def list_sheet_menus(driver):
    """Return the options of each menu of sheets that is outside any expander."""
    collapsed_keys = {menu.key for expander in driver.app.expander for menu in expander.selectbox}
    return [menu.options for menu in driver.app.selectbox if menu.label == "Sheet" and menu.key not in collapsed_keys]


def test_sheet_menu_appears_only_for_multiple_sheets():
    driver = AppDriver("/data").upload(build_workbook(cover=[["Homework"]], data=TABLE_ROWS))
    assert (list_sheet_menus(driver), driver.get_widget("reading:sheet").value) == ([["cover", "data"]], "data")
    assert list_sheet_menus(driver.set("show", "reading")) == [["cover", "data"]]
    assert list_sheet_menus(driver.upload(build_workbook(data=TABLE_ROWS))) == []


def test_selecting_unreadable_sheet_keeps_current_table():
    driver = AppDriver("/data").upload(build_workbook(empty=[], data=TABLE_ROWS)).set("reading:sheet", "empty")
    assert (len(driver.errors), driver.get_widget("reading:sheet").value) == (1, "data")
    assert "3 rows" in driver.text


def test_rejected_workbook_offers_other_sheets():
    too_wide = [[f"c{index}" for index in range(1001)], *[range(1001)] * 5]
    driver = AppDriver("/data").upload(build_workbook(wide=too_wide, data=TABLE_ROWS))
    assert (len(driver.errors), list_sheet_menus(driver)) == (1, [["wide", "data"]])
    assert (len(driver.set("retry:sheet", "wide").errors), driver.get_widget("retry:sheet").value) == (1, "wide")
    assert "3 rows" in driver.set("retry:sheet", "data").text
    assert not driver.errors


def test_url_with_unreadable_sheet_offers_other_sheets():
    driver = AppDriver("/data").upload(build_workbook(empty=[], data=TABLE_ROWS)).navigate("/grow")
    assert driver.navigate('/data?data=upload&read={"sheet":"empty"}').errors
    assert "3 rows" in driver.set("reading:sheet", "data").text


def test_reading_tab_previews_decoded_header():
    driver = AppDriver("/data").upload(WEATHER.encode("gbk")).set("show", "reading")
    assert list(driver.app.dataframe[0].value.columns) == ["天气", "作业", "出门"]
    assert driver.set("reading:encoding", "cp1252").app.dataframe[0].value.columns[0] == "ÌìÆø"


@pytest.mark.parametrize("page", ["grow", "prune", "forest", "entropy"])
def test_sidebar_upload_prompts_for_target(page):
    driver = AppDriver(f"/{page}?algorithm=cart").set("data", "upload").upload(WEATHER)
    assert driver.get_widget("target").label == "What should the tree predict?"
    assert driver.query["algorithm"] == "cart"


PASSENGERS = "no,Survived,sex,ticket,port\n" + "".join(
    f"{n},{n % 2},{'mf'[n % 2 or n % 5 == 0]},T{n % 17},{'abc'[n % 3]}\n" for n in range(1, 21)
)


def test_upload_shows_guessed_target_first_and_offers_alternatives():
    driver = AppDriver("/data").upload(PASSENGERS)
    assert (driver.app.selectbox[0].label, driver.get_widget("target").value) == ("What should the tree predict?", 1)
    assert "This is a guess" in driver.text
    assert "1 (n = 10)" in driver.text
    driver.click("port")
    assert (driver.query["targets"], "This is a guess" in driver.text, "b (n = 7)" in driver.text) == ("4", False, True)


def test_checkbox_toggles_excluded_column():
    driver = AppDriver("/data").upload(PASSENGERS)
    assert "17 different values in 20 rows" in driver.get_widget("use3").label
    assert "no has the greatest information gain" in driver.set("use0", True).navigate("/grow").text
    assert "sex has the greatest information gain" in driver.navigate("/data").set("use0", False).navigate("/grow").text


def test_previous_target_joins_explicit_feature_list():
    driver = AppDriver("/data").upload(PASSENGERS).set("use3", True).click("port")
    assert driver.query["features"] == "1_2_3"


@pytest.mark.parametrize(
    ("content", "button", "expected"),
    [
        ("u,y\nmW,p\nMW,q\nkW,p\nkW,q\n", "Keep them apart", "u Categories 3 0"),
        ("u,y\nAA,p\nAa,q\naa,p\naa,q\n", "Ignore letter case", "u Categories 1 0"),
        ("u,y\nNA,p\nEU,q\nEU,p\nEU,q\n", "It means missing", "u Categories 1 1"),
        ("u,n,y\nNA,1,p\nEU,NA,q\nEU,3,q\n", "It is a category", "u Categories 2 0"),
        ("u,y\n0020,p\n0100,q\n0020,p\n", "Read as numbers", "u Numbers 2 0 20 to 100"),
        ("u,y\n5,p\n2,q\n9,p\nmany,q\n", "Read as categories", "u Categories 4 0"),
        ("u,y\n01/02/2024,p\n01/03/2024,q\n", "The day comes first", "2024-02-01 to 2024-03-01"),
        ("u;y\n1,234;p\n2,500;q\n", "1234", "1234 to 2500"),
        ("u,y\n5,2\n2,7\n9,2\nTotal,11\n", "Keep it as data", "4 rows"),
        ("heat,windy\n20,calm\n25,windy\n22,calm\n", "Keep it as data", "4 rows"),
        ("fog,no\nsun,yes\nsun,yes\nrain,no\nrain,no\n", "It is the header", "4 rows"),
        ("u,,\n5,a,p\n2,b,q\n9,a,p\n", "It is not a title", "u Numbers"),
        ("u,y\n7:30,p\n9:15,q\n7:30,p\n", "Read as categories", "u Categories"),
    ],
)
def test_override_button_reverses_reading_decision(content, button, expected):
    driver = AppDriver("/data").upload(content).set("show", "columns")
    assert expected not in driver.text
    assert expected in driver.click(button).text
    assert not driver.errors


def test_override_keeps_other_settings_and_can_be_reset():
    driver = AppDriver("/data?data=upload&holdout=20").upload("u,y\nmW,p\nMW,q\nkW,p\nkW,q\n").click("Keep them apart")
    assert (driver.query["holdout"], "Please check" in driver.text) == ("20", False)
    assert "X1" in driver.set("show", "reading").set("reading:header", False).set("show", "columns").text
    assert "Please check" in driver.set("show", "reading").click("Read it automatically again").text


def test_unseen_categories_in_cases_produce_warning():
    driver = (
        AppDriver("/data")
        .upload(PASSENGERS)
        .navigate("/predict")
        .set("use", "cases")
        .upload("sex,port\nW,a\nX,b\nf,a\n")
    )
    assert "2 of 3 values do not occur" in driver.app.warning[0].value


def test_numeric_target_is_regression_until_binned():
    driver = AppDriver("/grow?data=mpg&algorithm=id3")
    assert driver.get_widget("algorithm").value == "cart"
    assert "greatest information gain" in driver.click("Bin it into 3 classes").text


def test_target_with_too_many_classes_can_be_changed():
    driver = AppDriver("/data").upload("x,name\n" + "".join(f"{'ab'[n % 2]},n{n % 150}\n" for n in range(300)))
    assert "150" in driver.set("target", 1).errors[0]
    assert not driver.set("target", 0).errors


def test_ranking_keeps_top_features():
    driver = AppDriver("/data?data=iris&show=ranking").click("Keep these")
    assert driver.query["features"] == "2_3"
    assert driver.navigate("/prune").player["scene"]["plane"]["boxes"]


def test_test_file_replaces_hold_out():
    driver = AppDriver("/data").upload(WEATHER).set("show", "test").upload("作业,出门\n多,是\n", slot=1)
    assert "天气" in driver.errors[0]
    driver.upload("出门,作业,天气\n是,多,晴\n是,少,雨\n", slot=1)
    assert driver.navigate("/prune").figures["Test error"] == "50.0%"
    assert "Test error" not in driver.set("data", "loan").figures


def test_apply_changes_edits_then_deletes_then_appends():
    cells = pd.DataFrame({"x": list("abc"), "y": list("pqr")})
    changes = {"edited_rows": {2: {"y": "s"}}, "deleted_rows": [0], "added_rows": [{"x": "d"}]}
    assert editor.apply_changes(cells, changes).fillna("?").to_numpy().tolist() == [["b", "q"], ["c", "s"], ["d", "?"]]


def test_korean_file_is_read_once_its_encoding_is_chosen():
    driver = AppDriver("/data").upload("x,날씨\n5,a\n2,b\n".encode("cp949")).set("show", "reading")
    assert "cp949 for Korean" in driver.text
    assert "날씨 Categories" in driver.set("reading:encoding", "cp949").set("show", "columns").text
