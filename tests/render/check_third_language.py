"""Check the app in Japanese. test_languages.py runs this in a copy of the project that has that language."""

import dtree_core as dt
from app import PAGES
from dtree_core.course.lessons import build_site_files
from pages.ui.state.settings import SAMPLE_DIRECTORY
from tests.support.app import AppDriver
from tests.support.downloads import download_file, parse_csv_rows


def check_third_language():
    for page in PAGES:
        visit = AppDriver(f"/{page}?lang=ja")
        assert not visit.errors, page
        assert "。" in visit.text, page
    assert "Translated loan" in AppDriver("/data?lang=ja").text

    report = download_file(AppDriver("/predict?use=report&folds=2&lang=ja"), "report.html").decode()
    assert '<html lang="ja">' in report
    assert "レポート：Translated loan" in report

    visit = AppDriver("/predict?use=cases").upload("has_job,owns_house\nno,yes\nno,no\n").set("lang", "ja")
    assert [row[0] for row in parse_csv_rows(download_file(visit, "predictions.csv"))[1:]] == ["はい", "否"]

    files = build_site_files(SAMPLE_DIRECTORY)
    assert '<html lang="ja">' in files["ja/tree.html"]
    assert "../ja/tree.html" in files["en/tree.html"]
    assert '<html lang="ja">' in dt.to_html(dt.grow(dt.load(SAMPLE_DIRECTORY / "loan-ja.csv")), "ja")


if __name__ == "__main__":
    check_third_language()
