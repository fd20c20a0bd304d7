"""Many cases, the scores, and the script that reproduces a tree."""

import io
import os
import re
import shutil
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import pandas as pd
import pytest

import dtree_core as dt
from tests.support.app import AppDriver, strip_html
from tests.support.downloads import download_file, get_button, parse_csv_rows
from tests.support.tables import ROOT, load_sample

TRAINING = "size,colour,y\n" + "".join(f"{size}.10,red,{'pq'[size > 4]}\n" for size in range(1, 9))
CASES = [
    ["", "code", "card", "Size", "note", "note"],
    ["0", "007", "110101200001011234", "1.10", "NA", "-1.5e-3"],
    ["1", "A17", "110101200001011235", "8.00", "=1+1", "'=2"],
    ["2", "12", "110101200001011236", "?", "是, 否", "+86"],
]
LOAN_CASES = "has_job,owns_house\nno,yes\nno,no\nyes,no\n"


def format_csv(rows):
    return pd.DataFrame(rows).to_csv(index=False, header=False)


def open_cases_tab(training=TRAINING, query=""):
    return AppDriver("/data").upload(training).navigate(f"/predict?data=upload&use=cases{query}")


@pytest.mark.parametrize("query", ["", "&bins=0*2"])
def test_predictions_csv_preserves_uploaded_cells(query):
    rows = parse_csv_rows(download_file(open_cases_tab(query=query).upload(format_csv(CASES)), "predictions.csv"))
    assert [row[3:] for row in rows] == [[cell.replace("=1+1", "'=1+1") for cell in row] for row in CASES]
    assert [row[0] for row in rows[:3]] == ["predicted y", "p", "q"]


@pytest.mark.parametrize("is_workbook", [False, True])
def test_predictions_csv_preserves_whitespace(is_workbook):
    cases = [["code ", " size"], [" A17 ", "1.10 "], ["", " 8.00"], [" a, b", "2"]]
    pd.DataFrame(cases).to_excel(workbook := io.BytesIO(), index=False, header=False)
    driver = open_cases_tab().upload(workbook.getvalue() if is_workbook else format_csv(cases))
    rows = parse_csv_rows(download_file(driver, "predictions.csv"))
    assert [row[3:] for row in rows] == cases
    assert [row[0] for row in rows[1:]] == ["p", "q", "p"]


@pytest.mark.parametrize(("last", "query", "count"), [("", "", 8), ("", "&holdout=25", 2), ("9.50,red,\n", "", 1)])
def test_predictions_csv_preserves_table_rows(last, query, count):
    rows = parse_csv_rows(download_file(open_cases_tab(TRAINING + last, f"&bins=0*2{query}"), "predictions.csv"))[1:]
    assert len(rows) == count
    assert {",".join(row[3:]) for row in rows} <= set((TRAINING + last).split())


def test_predictions_csv_preserves_test_file_rows():
    driver = (
        AppDriver("/data").upload(TRAINING).set("show", "test").upload("id,size,colour,y\n07,7.70,red,q\n", slot=-1)
    )
    rows = parse_csv_rows(download_file(driver.navigate("/predict").set("use", "cases"), "predictions.csv"))
    assert rows[1] == ["q", "0", "1", "07", "7.70", "red", "q"]


def test_cases_may_omit_unused_feature():
    tree = dt.grow(load_sample("loan"))
    assert dt.used_features(tree) == ("has_job", "owns_house")
    assert dt.predict(tree, pd.read_csv(io.StringIO(LOAN_CASES))).tolist() == ["yes", "no", "yes"]
    with pytest.raises(dt.DataError, match="owns_house"):
        dt.predict(tree, pd.DataFrame({"has_job": ["no"]}))
    driver = AppDriver("/predict?use=cases&max_depth=1").upload("owns_house\nyes\nno\n")
    assert driver.app.dataframe[0].value.iloc[:, 0].tolist() == ["yes", "no"]
    assert "has_job" in driver.navigate("/grow").navigate("/predict?use=cases&cases=1").errors[0]
    assert "training rows: 15" in driver.click("Remove").text


def test_cases_file_persists_across_language_change():
    driver = AppDriver("/predict?use=cases").upload(LOAN_CASES).set("lang", "zh")
    rows = parse_csv_rows(download_file(driver, "predictions.csv"))
    assert [row[0] for row in rows[1:]] == ["是", "否", "是"]
    assert [",".join(row[3:]) for row in rows] == LOAN_CASES.split()
    assert [*driver.errors, *driver.app.warning] == []


def test_rejected_cases_file_shows_no_predictions():
    driver = AppDriver("/predict?use=cases").upload(LOAN_CASES, "first.csv").upload("a,b\n1,2\n", "second.csv")
    assert driver.errors
    assert not driver.app.dataframe
    assert "Cases in first.csv: 3" in driver.click("Show the earlier").text


@pytest.mark.parametrize(("method", "name"), [("post", "Validation"), ("pre", "Validation"), ("optimal", "Test")])
def test_rows_used_for_pruning_are_labelled_validation_set(method, name):
    driver = AppDriver(f"/predict?data=titanic&method={method}&use=scores&folds=2")
    assert f"{name} set 267" in driver.text
    assert ("Test set" in driver.text) == (name == "Test") == ("not a test score" not in driver.text)
    assert driver.get_widget("scored").value == ("held_out" if name == "Test" else "cross_validated")


@pytest.mark.parametrize(("days", "outcome"), [("1e7", "q"), ("-1e300", "p"), ("150000", "q")])
def test_out_of_range_date_is_predicted(days, outcome):
    driver = AppDriver("/data").upload("day,y\n2024-01-05,p\n2024-02-07,p\n2024-03-19,q\n2024-05-01,q\n")
    assert f"y: {outcome}" in driver.navigate(f"/predict?data=upload&features=0&case=0*{days}").text


@pytest.mark.parametrize("is_upload", [False, True])
def test_exported_script_runs_in_documented_directory(tmp_path, is_upload):
    driver = AppDriver("/data").upload(TRAINING, "mine.csv") if is_upload else AppDriver("/data?data=tennis")
    script = download_file(driver.navigate("/predict").set("use", "export"), "reproduce.py").decode()
    assert "# Save it in the folder of Decision Tree Lab" in script
    assert ("# It reads the file 'mine.csv'" in script) == is_upload
    for directory in ("dtree_core", "datasets"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    (tmp_path / "mine.csv").write_text(TRAINING)
    (tmp_path / "reproduce.py").write_text(script, "utf-8")
    printed = subprocess.check_output([sys.executable, "reproduce.py"], cwd=tmp_path, text=True)
    assert printed.strip() == driver.app.code[1].value


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_sklearn_script_runs_and_its_header_installs_sklearn(lang):
    driver = AppDriver(f"/predict?data=iris&algorithm=cart&use=export&lang={lang}")
    script = download_file(driver, "with_sklearn.py").decode()
    assert re.findall(r"^# +(\.venv.*)", script, re.MULTILINE) == [
        f"{python} {arguments}"
        for python in (".venv/bin/python", r".venv\Scripts\python")
        for arguments in ("-m pip install scikit-learn", "with_sklearn.py")
    ]
    assert "pip install" not in download_file(driver, "reproduce.py").decode()
    output = subprocess.check_output([sys.executable, "-X", "utf8", "-"], input=script.encode(), cwd=ROOT)
    assert output.count(b"class:") >= 3


def test_two_sessions_get_different_urls_for_the_same_file():
    drivers = [AppDriver("/predict?use=export") for _ in range(2)]
    assert len({download_file(driver, "rules.csv") for driver in drivers}) == 1
    assert len({get_button(driver, "rules.csv")["url"] for driver in drivers}) == 2


def download_report(query):
    return download_file(AppDriver(f"/predict?use=report&folds=2&{query}"), "report.html").decode()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "Algorithm: ID3 (gain)."),
        ("edits=none*0*5.5*", "Algorithm: Your tree, built by hand."),
        ("edits=none*0*5.5*&finish=1", "Algorithm: Your tree, begun by hand and finished by ID3."),
        ("edits=none*0*5.5*&lang=zh", "算法：你的树（手工构建）。"),
    ],
)
def test_report_states_who_built_tree(query, expected):
    assert expected in download_report(f"data=iris&{query}")


@pytest.mark.parametrize("left_to_right", [0, 1])
def test_report_applies_the_figure_controls(left_to_right):
    html = download_report(f"data=titanic&levels=1&left_to_right={left_to_right}")
    svg = ElementTree.fromstring(re.search(r"(?s)<svg.*?</svg>", html)[0])
    _, *children = [node.find(".//{*}text") for node in svg.iterfind(".//{*}g[@class='node']")]
    assert len(children) == 2
    x_distance = abs(float(children[0].get("x")) - float(children[1].get("x")))
    assert (x_distance < 20) == bool(left_to_right)
    assert "drawn down to depth 1." in html
    assert "fits the page" not in html


def test_report_numbers_rules_as_the_rules_tab_does():
    def parse_rules(html):
        table = re.search(r'<div class="dt-grid rules">.*?</div>', html)[0]
        return {strip_html(row) for row in re.findall("<tr class.*?</tr>", table)}

    report_rules = parse_rules(download_report("data=titanic"))
    assert len(report_rules) == 10
    assert report_rules < parse_rules(AppDriver("/predict?data=titanic&use=rules").markup)


def read_with_libreoffice(directory, files):
    """Yield each file's cell texts and row count as LibreOffice reads it, and assert that no cell is a formula."""
    for name, content in files.items():
        (directory / name).write_bytes(content)
    profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--infilter=CSV:44,34,76", "--convert-to", "ods", *files]
    subprocess.run(command, cwd=directory, check=True, capture_output=True, timeout=120, env=os.environ | {"LANG": "C"})
    for name in files:
        sheet = ElementTree.fromstring(zipfile.ZipFile((directory / name).with_suffix(".ods")).read("content.xml"))
        cells = list(sheet.iterfind(".//{*}table-cell"))
        assert not [key for cell in cells for key in cell.attrib if key.endswith("}formula")], name
        yield {"".join(cell.itertext()) for cell in cells}, len(sheet.findall(".//{*}table-row"))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed.")
def test_libreoffice_opens_each_csv_and_runs_no_formula(tmp_path):
    driver = AppDriver("/data").upload("=x,y\n=1+1,是\n@b,=2+2\n=1+1,是\n@b,=2+2\n")
    files = {"cleaned.csv": download_file(driver, "cleaned.csv")}
    files["rules.csv"] = download_file(driver.navigate("/predict").set("use", "export"), "rules.csv")
    files["predictions.csv"] = download_file(open_cases_tab().upload(format_csv(CASES)), "predictions.csv")
    files["key.csv"] = download_file(AppDriver("/practice?role=teacher&homework_seed=98765432109&lang=zh"), "key.csv")
    expected = [{"'=x", "'=1+1", "是"}, {"'=x = =1+1", "'=2+2"}, {"A17", "'=1+1", "是, 否"}, {"种子", "98765432109"}]
    for (texts, count), content, expected_texts in zip(
        read_with_libreoffice(tmp_path, files), files.values(), expected, strict=True
    ):
        assert expected_texts <= texts
        assert count == len(parse_csv_rows(content))
