"""Typed numbers are parsed correctly or rejected."""

import pytest

from dtree_core.errors import DataError
from dtree_core.numbers import MAX_LIST_LENGTH, MAX_NUMBER_LENGTH, parse_number, parse_weights


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,25", 0.25),
        ("１２．５％", 0.125),
        ("− 3 / 4", -0.75),
        ("1½", 1.5),
        ("-1 1/2", -1.5),
        ("-½", -0.5),
        ("1e-3", 0.001),
    ],
)
def test_number_is_parsed(text, expected):
    assert parse_number(text) == expected


@pytest.mark.parametrize("text", ["", "10²", "1 2", "1/0", "1e999", "①", "0.5½", "1/2/3"])
def test_non_numeric_text_is_rejected(text):
    with pytest.raises(DataError, match="is not a number"):
        parse_number(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("9 5", [9, 5]),
        ("9,5,0", [9, 5, 0]),
        ("９，５", [9, 5]),
        ("9:5", [9, 5]),
        ("0.5,0.25,0.25", [0.5, 0.25, 0.25]),
        (".5,.25,0.25", [0.5, 0.25, 0.25]),
        ("1/2,1/4,25%,0", [0.5, 0.25, 0.25, 0]),
        ("(9 / 14, 5/14)", [9 / 14, 5 / 14]),
        ("25 %、75%", [0.25, 0.75]),
        ("0。5 .5", [0.5, 0.5]),
        ("1½, ½", [1.5, 0.5]),
        ("1 1/2, 1/2", [1.5, 0.5]),
        ("1200, 800,", [1200, 800]),
    ],
)
def test_weights_are_parsed(text, expected):
    assert parse_weights(text).tolist() == expected


@pytest.mark.parametrize(
    "text", ["1,200, 800", "0,5, 0,25, 0,25", "0,5 0,25", "1,000; 2,000", "1,200，800", "1,000", "1 200, 800"]
)
def test_ambiguous_weights_are_rejected(text):
    with pytest.raises(DataError, match="could be one number or several"):
        parse_weights(text)


def test_long_text_is_rejected():
    assert len(parse_weights("1 " * (MAX_LIST_LENGTH // 2))) == MAX_LIST_LENGTH // 2
    for parse, limit in ((parse_number, MAX_NUMBER_LENGTH), (parse_weights, MAX_LIST_LENGTH)):
        with pytest.raises(DataError, match=f"limit of {limit} characters"):
            parse("1" * limit + "x")
