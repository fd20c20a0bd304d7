"""Every note and error has a message in both languages."""

import copy
import pickle
import re
import tomllib
from pathlib import Path
from string import Formatter

import pytest

from dtree_core.data.notes import NOTE_TEMPLATES
from dtree_core.errors import MESSAGES, DataError

ROOT = Path(__file__).parents[2]
CHINESE = tomllib.loads((ROOT / "dtree_core/render/catalogues/zh/reading.toml").read_text("utf-8"))
SOURCE = "".join(path.read_text("utf-8") for path in (ROOT / "dtree_core/data").rglob("[!.]*.py"))


def list_placeholders(templates):
    return {code: {field for _, field, _, _ in Formatter().parse(text) if field} for code, text in templates.items()}


def test_languages_have_equal_codes_and_placeholders():
    assert list_placeholders(CHINESE["note"]) == list_placeholders(NOTE_TEMPLATES)
    assert list_placeholders(CHINESE["error"]) == list_placeholders(MESSAGES)


def test_every_code_has_a_sentence():
    assert set(re.findall(r'Note\(\s*"(\w+)"', SOURCE)) <= set(NOTE_TEMPLATES)
    assert set(re.findall(r'DataError\(\s*"(\w+)"', SOURCE)) <= set(MESSAGES)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda error: pickle.loads(pickle.dumps(error))])
def test_data_error_can_be_copied(duplicate):
    error = duplicate(DataError("unknown_column", column="wind"))
    assert (error.code, str(error)) == ("unknown_column", "The table has no column named wind.")
