"""Arrow splits the regular lines of a long file exactly as the `csv` module does."""

import random
import sys

import pytest

from dtree_core.errors import DataError
from dtree_core.io import parsing
from dtree_core.io.loading import read_table
from dtree_core.io.options import MAX_CELL_LENGTH
from dtree_core.io.parsing import Dialect, parse_delimited

PREFIX = "Title\nx,y\n" + "1,a\n2,b\n" * 50
"""102 lines, which is more than the `csv` module samples."""
FIELDS = ["", "a", " 1 ", "\u3000", "\ufeffa", '"a,b"', '"a""b"', '"a"b', 'a"b', '"a\nb"', ' "a,b"', '"', "a，b", "\\"]


def parse_to_lists(text):
    """Return the cells, line numbers and field counts of `text`, or the code and facts of its error."""
    try:
        table = parse_delimited(text, Dialect(",", '"'))
    except DataError as error:
        return error.code, error.facts
    return [array.tolist() for array in (table.to_numpy(), table.is_filled, table.line_numbers, table.field_counts)]


@pytest.mark.parametrize("block_length", [1, 1_000])
def test_arrow_and_csv_module_give_equal_tables(block_length, monkeypatch):
    monkeypatch.setattr(parsing, "_BLOCK_LENGTH", block_length)
    rng = random.Random(0)
    texts = [
        PREFIX + "\n".join(",".join(rng.choices(FIELDS, k=rng.choice([0, 1, 3, *[2] * 12]))) for _ in range(3))
        for _ in range(200)
    ]
    split_regular_lines, arrow_results = parsing._split_regular_lines, []

    def record_arrow_result(*arguments):
        arrow_results.append(split_regular_lines(*arguments))
        return arrow_results[-1]

    monkeypatch.setattr(parsing, "_split_regular_lines", record_arrow_result)
    results = list(map(parse_to_lists, texts))
    assert 20 < arrow_results.count(None) < 180
    monkeypatch.setattr(parsing, "_split_regular_lines", lambda *_: None)
    assert results == list(map(parse_to_lists, texts))


def test_arrow_strips_the_same_whitespace_as_python():
    characters = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace() and chr(code) not in "\r\n"]
    cells = [f"{character}a{character}" for character in (*characters, "\u200b", "\u180e", "\ufeff")]
    table = parse_delimited(PREFIX + "".join(f"{cell},b\n" for cell in cells), Dialect(",", '"'))
    assert table.to_numpy()[-len(cells) :, 0].tolist() == list(map(str.strip, cells))


@pytest.mark.parametrize(
    ("last_line", "expected_code"),
    [("1,a,b", "ragged_row"), ('1,"a\n2,b', "open_quote"), ("1," + "a" * (MAX_CELL_LENGTH + 1), "long_line")],
    ids=["ragged", "quote", "long"],
)
def test_error_after_sampled_records_has_line_number(last_line, expected_code, catch_data_error):
    code, facts = catch_data_error(read_table, f"{PREFIX}\n{last_line}\n".encode())
    assert (code, facts["line"]) == (expected_code, 104)


def test_typo_after_blank_lines_has_line_number():
    title, typo = read_table(f"{PREFIX}\n,\n1O5,a\n".encode()).notes
    assert (title.code, typo.code, typo.facts["line"]) == ("title", "number_typo", 105)
