"""`read_cases` applies the names, kinds, spellings and bins of the training table."""

import numpy as np
import pytest

from dtree_core.io.loading import load, read_cases

TRAINING = b"""\
id;sky colour;zone;doors;heat;day;grade
1;Blue;01;2;20,5;31/01/2024;1
2;Grey;02;4;10,5;01/02/2024;2
3;Blue;01;more;30,5;02/02/2024;1
4;Grey;02;more;0,5;03/02/2024;2
"""
NAMES = "sky colour,zone,doors,heat,day"


@pytest.fixture
def data():
    return load(TRAINING)


@pytest.mark.parametrize(
    "text",
    [
        f"{NAMES}\nGrey,02,4,10.5,2024-02-01",
        f"{NAMES}\nGREY,2,4.0,10.5,01/02/2024",
        "Cases\nDay;Heat;Doors;Zone;Sky_Colour;remark\n1 Feb 2024;10,500;4;2;grey;x",
        f"{NAMES},grade\nGrey,02,4,10.5,2024-02-01,?",
    ],
)
def test_single_row_gets_training_codes(data, text):
    frame = read_cases(text.encode(), data)
    np.testing.assert_array_equal(data.encode(frame, data.features), data.matrix[:, [1]])


def test_training_file_encodes_like_training_table(data):
    frame = read_cases(TRAINING, data, with_target=True)
    assert list(frame) == list(data.frame)
    np.testing.assert_array_equal(data.encode(frame, list(frame)), data.encode(data.frame, list(frame)))


def test_unseen_and_missing_values_keep_their_rows(data):
    frame = read_cases(f"{NAMES}\nPink,NA,6,n/a,\nGreen,,,,\n".encode(), data)
    assert frame["sky colour"].tolist() == ["Pink", "Green"]
    np.testing.assert_array_equal(data.encode(frame, data.features)[:, 0], [-1, np.nan, -1, np.nan, np.nan])


def test_errors_name_the_column(data, catch_data_error):
    row = f"{NAMES}\nGrey,02,4,10.5,2024-02-01\n"
    assert catch_data_error(read_cases, row.encode(), data, with_target=True) == ("unknown_column", {"column": "grade"})
    assert catch_data_error(read_cases, row.replace("heat", "cold").encode(), data) == (
        "unknown_column",
        {"column": "heat"},
    )
    code, facts = catch_data_error(read_cases, f"{row}Grey,02,4,warm,2024-02-01\n".encode(), data)
    assert (code, facts["column"], facts["line"], facts["value"]) == ("number_typo", "heat", 3, "warm")


def test_letter_case_is_kept_if_it_distinguishes_values():
    data = load(b"gene,ill\nAA,no\nAa,no\naa,yes\nAa,no\n")
    assert read_cases(b"gene\naa\nAa\naA\n", data)["gene"].tolist() == ["aa", "Aa", "aA"]


@pytest.mark.parametrize("text", ["x,y\n0,3\n99,40\n", "x,y\n≤ 2.5,≤ 25\n> 2.5,> 25\n"])
def test_bins_are_applied(text):
    data = load(b"x,y\n1,10\n2,20\n3,30\n4,40\n", bins={"x": 2, "y": 2})
    frame = read_cases(text.encode(), data, with_target=True)
    assert frame.to_numpy().tolist() == [["≤ 2.5", "≤ 25"], ["> 2.5", "> 25"]]


def test_files_without_headers_match_by_position():
    data = load(b"sun,hot,no\nsun,cold,yes\nrain,hot,no\nrain,cold,yes\n")
    assert read_cases(b"rain,cold\n", data).to_dict("records") == [{"X1": "rain", "X2": "cold"}]


@pytest.mark.parametrize("row", ["9;Grey;02;4;10,5;01/02/2024;2", "9;Grey;02;4;10,5;01/02/2024"])
def test_headerless_file_of_equal_width_matches_by_position(data, row):
    frame = read_cases(f"{row}\n{row}\n".encode(), data)
    np.testing.assert_array_equal(data.encode(frame, data.features), data.matrix[:, [1, 1]])
    assert [note.code for note in frame.attrs["notes"]] == ["by_position"]


def test_header_with_other_names_is_not_matched_by_position(data, catch_data_error):
    content = b"a;b;c;d;e;f;g\n9;Grey;02;4;10,5;01/02/2024;2\n"
    assert catch_data_error(read_cases, content, data) == ("unknown_column", {"column": "sky colour"})


def test_training_missing_marks_apply_to_cases():
    data = load(b"x,y\n1,a\n-999,b\n3,a\n", missing=["-999"])
    assert read_cases(b"x\n-999\n2\n", data)["x"].isna().tolist() == [True, False]
