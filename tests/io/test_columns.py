"""Numbers, dates, categories and missing values."""

import numpy as np
import pandas as pd
import pytest

from dtree_core.io.loading import read_table

NAN = np.nan


def read_column(cells, separator="\t", **options):
    """Read `cells` as the column x of a table. Return that column and the notes by code."""
    rows = [f"x{separator}y", *(f'"{cell}"{separator}{"ab"[row % 2]}' for row, cell in enumerate(cells))]
    table = read_table("\n".join(rows).encode(), separator=separator, header=True, **options)
    return table.frame["x"], {note.code: note for note in table.notes}


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", " 2.5 ", "-3e2", "+4", ".5"], [1, 2.5, -300, 4, 0.5]),
        (["1,5", "2,25", "3"], [1.5, 2.25, 3]),
        (["1,234.5", "12,345", "7"], [1234.5, 12345, 7]),
        (["1.234,5", "12.345", "7"], [1234.5, 12345, 7]),
        (["1\xa0234,5", "12 345", "1'000"], [1234.5, 12345, 1000]),
        (["1,234,567", "1,000", "1,23,456"], [1234567, 1000, 123456]),
        (["1.5", "2,5", "3.5"], [1.5, 2.5, 3.5]),
        (["12.3%", "50 %", "0", "７％"], [0.123, 0.5, 0, 0.07]),
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3, -4]),
        (["(12.50)", "3.25", "(1,200)", "1,200.5"], [-12.5, 3.25, -1200, 1200.5]),
        (["3500", "无", "4200", "不详"], [3500, NAN, 4200, NAN]),
        (["20℃", "21.5 °C", "−3℃"], [20, 21.5, -3]),
        (["１２．５", "3"], [12.5, 3]),
        (["0.000000000000123", "1e-300", "123456789012345678901234567890"], [1.23e-13, 1e-300, 1.2345678901234568e29]),
        (["0.30000000000000004", "0.3"], [0.1 + 0.2, 0.3]),
        (["1", "", "?", "NA", "n/a", "-", "NaN", "#DIV/0!", "None", "2"], [1, *[NAN] * 8, 2]),
    ],
)
def test_number_formats_are_parsed(cells, numbers):
    column, notes = read_column(cells)
    np.testing.assert_array_equal(column.to_numpy(), np.array(numbers, dtype=float), strict=True)
    assert not any(note.warning for note in notes.values())


@pytest.mark.parametrize(
    "cells",
    [
        ["10-30", "0-10", "30-60", ">60"],
        ["2", "3", "4", "5more", "2", "3", "4", "5more"],
        ["0", "1", "2", "3+", "3+"] + ["0"] * 50,
        ["(1)", "(2)", "(3)", "(1)"],
        ["1st", "2nd", "3rd", "3rd"],
        ["1班", "2班", "1班"],
        ["None", "NA", "-", "Full"],
        ["1.2.3", "1.2.10", "2.0.1"],
        ["May", "June", "March 3", "5-10-15"],
        ["1_000", "2_1"],
        ["007", "010", "120"],
        ["110101199003070011", "110101199003070012"],
        ["AA", "Aa", "aa", "Aa"],
        ["A", "a", "A"],
        ["m²", "ms", "（一）"],
    ],
)
def test_number_like_labels_remain_text(cells):
    assert read_column(cells)[0].tolist() == cells


@pytest.mark.parametrize(
    ("cells", "separator", "default_value", "other_mark", "alternative"),
    [
        (["1,234", "2,500"], ",", 1234, ",", 1.234),
        (["1,234", "2,500"], "\t", 1234, ",", 1.234),
        (["1,234", "2,500"], ";", 1.234, ".", 1234),
        (["1.234", "2.500"], ";", 1.234, ",", 1234),
    ],
)
def test_ambiguous_number_warns_unless_decimal_is_set(cells, separator, default_value, other_mark, alternative):
    column, notes = read_column(cells, separator)
    assert column[0] == default_value
    assert notes["ambiguous_number"].warning
    column, notes = read_column(cells, separator, decimal=other_mark)
    assert (column[0], notes) == (alternative, {})


def test_decimal_mark_is_inferred_from_another_column():
    table = read_table(b"a\tb\n1,234\t0,5\n2,500\t1,25\n")
    assert (table.parse_options.decimal, table.frame["a"].tolist()) == (",", [1.234, 2.5])


@pytest.mark.parametrize("typo", ["1O5", "about 3", "12..5", "inf", "1e999", "5万"])
def test_typo_warning_has_line_number(typo):
    column, notes = read_column([*range(150), typo, *range(50)])
    assert column.isna().tolist() == [row == 150 for row in range(201)]
    assert notes["number_typo"].facts == {"column": "x", "line": 152, "value": typo, "count": 1, "values": (typo,)}
    assert notes["number_typo"].warning


def test_mostly_numeric_categories_get_mixed_column_note():
    column, notes = read_column([*range(30), *["lots"] * 20])
    assert column.dtype == "category"
    assert notes["mixed_column"].facts == {"column": "x", "line": 32, "value": "lots", "count": 20, "kind": "number"}


def test_missing_marks_are_noted_and_can_be_added():
    assert read_column([1, 2, "NA", 3])[1]["missing_marks"].facts == {
        "column": "x",
        "line": 4,
        "value": "NA",
        "count": 1,
    }
    assert read_column(["male", "NA", "female"])[1]["mark_kept"].facts == {"columns": "x", "value": "NA"}
    assert read_column(["male", "NA", "na", "？"], missing=["NA"])[0].isna().tolist() == [False, True, True, True]
    assert read_column([5, -999, "-999.0", "lost"], missing=["-999", "lost"])[0].isna().tolist() == [
        False,
        True,
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("cells", "expected_spelling"),
    [
        (["YES", "yes", "Yes", "yes"], "yes"),
        (["Y", "y", "Y"], "Y"),
        (["Play", "Ｐｌａｙ", "Play."], "Play"),
        (["Don't go", "Don’t  go", "Don't\xa0go"], "Don't go"),
        (["Café", "Cafe\u0301"], "Café"),
        (["2", "2.0", "2"], "2"),
    ],
)
def test_spellings_are_merged(cells, expected_spelling):
    assert read_column([*cells, "other", "other"])[0].tolist() == [expected_spelling] * len(cells) + ["other"] * 2


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-03"],
        ["2024/1/31", "2024.02.03"],
        ["2024年1月31日", "2024年2月3日"],
        ["31/01/2024", "03/02/2024"],
        ["1/31/2024", "2/3/2024"],
        ["1/31/24", "2/3/24"],
        ["31.01.2024", "3.2.2024"],
        ["31 Jan 2024", "3-Feb-24"],
        ["January 31, 2024", "Sat, Feb. 3rd 2024"],
        ["2024-01-31T00:00:00Z", "2024-02-03 08:00+08:00"],
        ["1/31/2024 12:00 AM", "2/3/2024 0:00:00"],
    ],
)
def test_date_formats_parse_to_equal_timestamps(cells):
    column, notes = read_column([*cells, "", "n/a"])
    assert column.tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-03"), pd.NaT, pd.NaT]
    assert not any(note.warning for note in notes.values())


@pytest.mark.parametrize("cell", ["2/3/70", "3-Feb-70", "Feb 3, 70"])
def test_two_digit_year_is_from_1950_to_2049(cell):
    assert read_column([cell, cell.replace("70", "49")])[0].dt.year.tolist() == [1970, 2049]


def test_day_first_does_not_affect_year_first_dates():
    assert read_column(["2024-02-03", "2024/2/3", "3/2/2024"], day_first=True)[0].nunique() == 1


def test_ambiguous_dates_warn_unless_day_first_is_set():
    column, notes = read_column(["01/02/2024", "03/04/2024"])
    assert (column[0].month, notes["ambiguous_month_first"].warning) == (1, True)
    column, notes = read_column(["01.02.2024", "03.04.2024"])
    assert (column[0].month, notes["ambiguous_day_first"].warning) == (2, True)
    column, notes = read_column(["01/02/2024", "03/04/2024"], day_first=True)
    assert (column[0].month, notes) == (2, {})


def test_date_order_is_inferred_from_another_column():
    table = read_table(b"from,to\n01/02/2024,31/03/2024\n03/04/2024,01/05/2024\n")
    assert (table.parse_options.day_first, table.frame["from"][0].month) == (True, 2)
    assert not any(note.warning for note in table.notes)


def test_invalid_date_is_noted_as_typo():
    _, notes = read_column(["2024-01-30", "2024-02-30", "2024-03-30", "2024-04-30"])
    assert str(notes["date_typo"]).startswith("The column x holds dates, but line 3 has “2024-02-30”")


@pytest.mark.parametrize(
    ("cells", "is_ambiguous"),
    [
        (["mW", "MW"], True),
        (["Co", "CO"], True),
        (["mPa", "MPa"], True),
        (["yes", "Yes"], False),
        (["No", "no"], False),
    ],
)
def test_ambiguous_spelling_merge_warns_and_can_be_disabled(cells, is_ambiguous):
    column, notes = read_column([*cells, "other"] * 2)
    assert (column.nunique(), notes["spellings_merged"].warning) == (2, is_ambiguous)
    for option in (False, {"x": False}):
        column, notes = read_column([*cells, "other"] * 2, merge_spellings=option)
        assert (column.nunique(), notes) == (3, {})


def test_merge_spellings_overrides_case_sensitivity():
    assert read_column(["AA", "Aa", "aa"], merge_spellings={"x": True})[0].nunique() == 1


@pytest.mark.parametrize(
    ("text", "is_missing"),
    [
        ("zone,n,y\nNA,1,p\nEU,2,q\nEU,3,q\n", False),
        ("zone,n,y\nNA,1,p\nEU,NA,q\nEU,3,q\n", True),
        ('"zone","n","y"\nNA,1,"p"\n"EU",2,"q"\n"EU",3,"q"\n', True),
        ('"zone","n","y"\n"NA",1,"p"\n"EU",2,"q"\n"EU",3,"q"\n', False),
    ],
)
def test_na_category_follows_other_columns_unless_overridden(text, is_missing):
    table = read_table(text.encode())
    assert table.frame["zone"].hasnans == is_missing
    assert [note.code for note in table.notes if note.warning] == ["mark_missing" if is_missing else "mark_kept"]
    alternative = read_table(text.encode(), **{"not_missing" if is_missing else "missing": ["NA"]})
    assert alternative.frame["zone"].hasnans != is_missing
    assert not any(note.warning for note in alternative.notes)


def test_question_mark_can_be_category_but_not_number():
    frame = read_table(b"vote,n\n?,1\ny,?\ny,3\n", not_missing=["?"]).frame
    assert (frame["vote"].tolist(), frame["n"].isna().tolist()) == (["?", "y", "y"], [False, True, False])


def test_zero_padded_numbers_are_codes_with_warning():
    assert read_column(["00202", "00043"])[1]["codes"].warning


def test_kinds_option_overrides_inference(catch_data_error):
    assert read_column([0, 1, "2.0", 2, 2], kinds={"x": "category"})[0].tolist() == ["0", "1", "2", "2", "2"]
    assert read_column(["007", "010"], kinds={"x": "number"})[0].tolist() == [7, 10]
    assert read_column([2, "more", "more"], kinds={"x": "number"})[1]["number_typo"].facts["count"] == 2
    assert catch_data_error(read_column, ["red", "blue"], kinds={"x": "number"})[0] == "number_typo"
    assert catch_data_error(read_column, [1, 2], kinds={"x": "date"})[0] == "date_typo"
    assert catch_data_error(read_column, [1, 2], kinds={"x": "colour"})[0] == "bad_choice"
    assert catch_data_error(read_column, [1, 2], kinds={"z": "number"}) == ("unknown_column", {"column": "z"})
