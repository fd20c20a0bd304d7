"""Adding a language as docs/architecture.md describes, in a copy that has the "._NAME" files of macOS."""

import re
import shutil
import subprocess
import sys

import pytest

from dtree_core.render import catalogue
from pages.ui.state.settings import SAMPLES
from tests.support.tables import ROOT

APPLE_DOUBLE_HEADER = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \x00\x02\xb0\xff"


def replace_in_file(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text("utf-8"))
    assert count, f"{pattern} is not in {path}."
    path.write_text(text, "utf-8")


def add_japanese(root):
    catalogues, datasets = root / "dtree_core/render/catalogues", root / "datasets"
    shutil.copytree(catalogues / "zh", catalogues / "ja")
    replace_in_file(catalogues / "ja/predict.toml", "决策树报告", "レポート")
    replace_in_file(root / "dtree_core/render/catalogue.py", r"(?m)^(LANGUAGES = .*)\}", r'\1, "ja": "日本語"}')
    replace_in_file(datasets / "catalogue.toml", r"(?m)^\[([\w-]+)\]$", r'\g<0>\nja = { title = "Translated \1" }')
    for path in list(datasets.glob("[!.]*-zh.csv")):
        shutil.copy(path, path.with_name(path.name.replace("-zh", "-ja")))
    replace_in_file(datasets / "loan-ja.csv", "是", "はい")
    replace_in_file(datasets / "loan-ja.csv", "有工作", "仕事")


def test_third_language_works_in_a_copy_with_apple_double_files(tmp_path):
    for directory in ("dtree_core", "pages", "datasets", "tests/support"):
        shutil.copytree(ROOT / directory, tmp_path / directory, ignore=shutil.ignore_patterns("__pycache__", "._*"))
    shutil.copy(ROOT / "app.py", tmp_path)
    add_japanese(tmp_path)
    for path in list(tmp_path.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(APPLE_DOUBLE_HEADER)
    shutil.copy(ROOT / "tests/render/check_third_language.py", tmp_path / "check.py")
    result = subprocess.run([sys.executable, "check.py"], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")[-3000:]


@pytest.mark.parametrize(
    ("locale", "expected"),
    [("zh-CN", "zh"), ("ZH", "zh"), ("zh-tw", "zh-TW"), ("fi-FI", "fi"), ("fil-PH", "en"), ("", "en")],
)
def test_locale_selects_the_most_specific_language(monkeypatch, locale, expected):
    monkeypatch.setattr(catalogue, "LANGUAGES", dict.fromkeys(["en", "zh", "zh-TW", "fi"], ""))
    assert catalogue.match_language(locale) == expected


def test_every_sample_is_described_in_every_language():
    for code, sample in SAMPLES.items():
        described_fields = {language: set(fields) for language, fields in sample.descriptions.items()}
        assert described_fields == {language: {"title", "teaches"} for language in catalogue.LANGUAGES}, code
