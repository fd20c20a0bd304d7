"""The signature of `read_table` and the JSON types of the options are derived from `ReadOptions`."""

import inspect
import re

import pytest

import dtree_core as dt
from dtree_core.io.options import FILE_OPTION_TYPES

CONTENT = b"x,y\n1,a\n2,b\n"


def test_read_table_signature_lists_the_documented_options():
    documented_names = ", ".join(re.findall(r"^(\w+(?:, \w+)+)$", inspect.getdoc(dt.read_table), re.MULTILINE))
    source, *options = inspect.signature(dt.read_table).parameters.values()
    assert (source.name, [option.name for option in options]) == ("source", documented_names.split(", "))
    assert all(option.kind is option.KEYWORD_ONLY and option.default is None for option in options)


def test_json_types_accept_options_stored_in_links():
    options = {"encoding": "utf-8", "separator": ",", "header": True, "sheet": "a", "first_line": 1, "keep": ["footer"]}
    options |= {
        "missing": ["-"],
        "not_missing": ["?"],
        "decimal": ".",
        "day_first": True,
        "merge_spellings": {"y": True},
    }
    assert {name: type(value) for name, value in options.items()} == FILE_OPTION_TYPES
    assert dt.read_table(CONTENT, **options).frame.shape == (2, 2)


def test_unknown_option_is_rejected(catch_data_error):
    with pytest.raises(TypeError, match="'sep'"):
        dt.read_table(CONTENT, sep=",")
    assert catch_data_error(dt.load, CONTENT, sep=",")[0] == "unknown_option"
    assert catch_data_error(dt.read_cases, CONTENT, dt.load(CONTENT), kinds={})[0] == "unknown_option"
