import datetime
from pathlib import Path

import pandas as pd
import pytest

from dtree_core.io.loading import load, read_table
from dtree_core.io.workbook import list_sheet_names

ROWS = [["sky", "heat", "go"], ["sun", 20.5, "yes"], ["rain", 3, "no"], ["sun", 1.234, "yes"]]
ARFF = """\
% A comment

@relation\t'days out'
@attribute\t'the sky' { 晴, 'light rain' }
@ATTRIBUTE heat integer
@attribute day date "yyyy-MM-dd"
@attribute go{0,1}
@data
晴, 20.5, 2024-01-31, 1
% Another
'light rain',?,"2024-02-03",0
"""


def test_sheet_equals_equivalent_text_file(build_workbook):
    text = "\n".join(",".join(map(str, row)) for row in ROWS)
    table = read_table(build_workbook(days=ROWS))
    pd.testing.assert_frame_equal(table.frame, read_table(text.encode()).frame)
    assert (table.format, table.sheet, table.encoding, table.separator) == ("excel", "days", None, None)


def test_cells_keep_their_types(build_workbook):
    rows = [["day", "ok", "dose", "typed"], [datetime.date(2024, 2, 3), True, 1.234, "1,5"]]
    rows.append([datetime.datetime(2024, 2, 4, 6, 30), False, 2.345, "2,5"])
    for decimal in (None, ","):
        frame = read_table(build_workbook(days=rows), decimal=decimal).frame
        assert frame.iloc[1].tolist() == [pd.Timestamp("2024-02-04 06:30"), "FALSE", 2.345, 2.5]


def test_first_sheet_with_data_is_default(build_workbook, catch_data_error):
    content = build_workbook(empty=[], cover=[["Homework 3"]], train=ROWS, test=ROWS[:2])
    table = read_table(content)
    assert (table.sheet, table.sheets) == ("train", ("empty", "cover", "train", "test"))
    assert len(read_table(content, sheet="test").frame) == 1
    assert catch_data_error(read_table, content, sheet="empty")[0] == "no_rows"
    assert catch_data_error(read_table, content, sheet="other")[0] == "bad_choice"


COVER = [["课程", "机器学习"], ["姓名", "张三"], ["学号", 2024001], ["班级", "一班"], ["日期", "三月"]]


@pytest.mark.parametrize(
    "first_sheet",
    [
        {"Sheet1": COVER},
        {"Sheet1": ROWS[:1]},
        {"Sheet1": ROWS[:2]},
        {"Sheet1": [["no", *ROWS[0]], *([number] for number in range(1, 20))]},
        {"字段说明": [["name", "type"], ["sky", "text"], ["heat", "number"], ["go", "text"]]},
    ],
)
def test_cover_sheet_or_template_is_skipped(build_workbook, first_sheet):
    content = build_workbook(**first_sheet, days=ROWS, more=ROWS + ROWS[1:] * 20)
    assert read_table(content).sheet == "days"
    assert list_sheet_names(content) == (*first_sheet, "days", "more")


def test_only_readable_workbooks_have_sheet_names(build_workbook):
    assert list_sheet_names(b"a,b") == list_sheet_names(build_workbook(days=ROWS)[:200]) == ()


def test_numbers_have_excel_precision(build_workbook):
    frame = read_table(build_workbook(days=[["x", "y"], [0.7 + 0.1, "a"], [0.8, "b"], [1 / 3, "b"]])).frame
    assert frame["x"].tolist() == [0.8, 0.8, 0.333333333333333]


def test_times_and_durations_are_hours_in_every_format(build_workbook):
    rows = [
        [datetime.time(7, 30), datetime.timedelta(hours=26, minutes=15), "a"],
        [datetime.time(19, 45), datetime.timedelta(seconds=36), "b"],
    ]
    names = ["arrival", "duration", "y"]
    sources = [
        build_workbook(days=[names, *rows]),
        b"arrival,duration,y\n7:30 AM,26:15:00,a\n7:45 PM,0:00:36,b\n",
        "arrival,duration,y\n上午 7:30,26:15,a\n下午 7:45,00:00:36,b\n".encode(),
        pd.DataFrame(rows, columns=names),
    ]
    for source in sources:
        assert load(source).matrix.tolist() == [[7.5, 19.75], [26.25, 0.01]]


ORANGE_BODY = "p\t1.5\tu\t1\nq\t~\tv\t2\np\t4.5\tv\t~\nq\t6\tu\t1\n"


@pytest.mark.parametrize(
    "header", ["cD#kind\tC#size\ti#junk\tD#zone\n", "kind\tsize\tjunk\tzone\nd\tc\td\td\nclass\t\tignore\t\n"]
)
def test_orange_flags_and_missing_mark(header):
    data = load((header + ORANGE_BODY).encode())
    assert (data.targets, data.features, data.categories["zone"]) == (("kind",), ("size", "zone"), ("1", "2"))
    assert data.frame["size"].isna().tolist() == [False, True, False, False]


def test_language_name_is_not_an_orange_flag():
    assert "C#经验" in read_table("C#经验,学历,录用\n有,本科,是\n无,本科,否\n有,硕士,是\n".encode()).frame


def test_undeclared_arff_value_error_has_line_number(catch_data_error):
    content = ARFF.replace("'light rain',?", "'Light rain',?").encode()
    assert catch_data_error(load, content) == (
        "undeclared_value",
        {"line": 11, "value": "Light rain", "column": "the sky"},
    )


def test_merged_cell_fills_its_rows(build_workbook):
    rows = [["sky", "go"], ["sun", "yes"], [None, "no"], ["rain", "no"]]
    content = build_workbook(lambda sheet: sheet.merge_cells("A2:A3"), days=rows)
    assert read_table(content).frame["sky"].tolist() == ["sun", "sun", "rain"]


def test_line_numbers_are_sheet_row_numbers(build_workbook):
    rows = [[], [], *([None, *row] for row in [*ROWS, ["sun", "2O", "no"]])]
    (note,) = read_table(build_workbook(days=rows)).notes
    assert (note.code, note.facts["line"]) == ("number_typo", 7)


def test_stray_cell_near_table_is_skipped(build_workbook):
    table = read_table(build_workbook(lambda sheet: sheet.cell(40, 30, "oops"), days=ROWS))
    assert table.frame.shape == (3, 3)
    assert [note.facts["line"] for note in table.notes] == [40]


def test_distant_cell_is_rejected_before_sheet_is_opened(build_workbook, catch_data_error):
    code, facts = catch_data_error(
        read_table, build_workbook(lambda sheet: sheet.cell(1_000_000, 90, "oops"), days=ROWS)
    )
    assert (code, facts["rows"], facts["columns"]) == ("sheet_too_large", 1_000_000, 90)


def test_xls_file_is_read():
    """The file has a cover sheet, a title, a merged cell, a formula, an error and percentages."""
    frame = read_table(Path(__file__).parent / "workbooks" / "days.xls").frame
    assert list(frame) == ["天气", "日期", "温度", "湿度", "有风", "打球"]
    assert frame.iloc[1].tolist() == ["晴", pd.Timestamp("2024-02-04"), 21.5, 0.5, "FALSE", "否"]
    assert frame["温度"].isna().tolist() == [False, False, True]


def test_damaged_workbook_is_rejected(build_workbook, catch_data_error):
    assert catch_data_error(read_table, build_workbook(days=ROWS)[:-200])[0] == "bad_workbook"
    assert catch_data_error(read_table, b"\xd0\xcf\x11\xe0" + bytes(600))[0] == "bad_workbook"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_dense_arff_is_read(encoding):
    data = load(ARFF.encode(encoding))
    assert data.frame.iloc[0].to_dict() == {"the sky": "晴", "heat": 20.5, "day": pd.Timestamp("2024-01-31"), "go": "1"}
    assert data.frame.iloc[1].isna().tolist() == [False, True, False, False]


def test_sparse_arff_defaults_to_zero_or_first_category():
    head = "@relation r\n@attribute sky {'light, rain', sun}\n@attribute heat real\n@attribute go {1,0}\n@data\n"
    sparse = read_table(f"{head}{{0 sun, 1 2.5}}\n{{2 0}}\n{{1 ?}}\n".encode()).frame
    dense = read_table(f"{head}sun,2.5,1\n'light, rain',0,0\n'light, rain',?,1\n".encode()).frame
    pd.testing.assert_frame_equal(sparse, dense)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ARFF + "晴,1\n", ("bad_arff", {"line": 12})),
        (ARFF.replace("heat integer", "heat"), ("bad_arff", {"line": 5})),
        (ARFF + "{1 5}\n", ("bad_arff", {"line": 9})),
        (ARFF.split("@data")[0] + "@data\n", ("no_rows", {})),
    ],
)
def test_invalid_arff_error_has_line_number(text, expected, catch_data_error):
    assert catch_data_error(read_table, text.encode()) == expected


def test_arff_declarations_override_inference():
    text = r"""@relation r
@attribute 'driver\'s age' {'\'(-inf-4]\'','\'(4-5]\''}
@attribute gene {a,A,NA}
@attribute day date "dd/MM/yyyy"
@attribute hour date "yyyyMMdd'T'HH"
@data
{2 01/02/2024,3 20240201T05}
{0 '\'(4-5]\'',1 A,2 03/04/2024,3 ?}
{0 ?,1 NA,2 ?,3 ?}
{0 ?,1 ?,2 ?,3 ?}
"""
    table = read_table(text.encode())
    assert table.frame.astype(object).fillna("?").to_dict("list") == {
        "driver's age": ["'(-inf-4]'", "'(4-5]'", "?", "?"],
        "gene": ["a", "A", "NA", "?"],
        "day": [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-04-03"), "?", "?"],
        "hour": [pd.Timestamp("2024-02-01 05:00"), "?", "?", "?"],
    }
    assert not table.notes


@pytest.mark.parametrize(
    ("types", "flags", "target", "features"),
    [
        ("discrete|continuous|0 1|string", "||class|meta", "go", ("zone", "heat")),
        ("d|c|d|s", "c", "zone", ("heat", "go")),
        ("d|c|d|d", "i||class|unit=none", "go", ("heat", "who")),
        ("d|c|d|s", "", "go", ("zone", "heat")),
    ],
)
def test_orange_header_declares_kinds_and_roles(types, flags, target, features):
    text = f"zone|heat|go|who\n{types}\n{flags}\n" + "1|20.5|0|Al\n2|?|1|Bo\n" * 2
    data = load(text.replace("|", "\t").encode())
    assert (len(data), data.targets, data.features) == (4, (target,), features)
    assert data.numeric_features == ("heat",)


def test_recurring_orange_type_letters_are_data():
    assert len(load(b"a\tb\ty\nc\td\tt\nc\tm\ti\nd\tm\tt\nc\td\ti\n")) == 4


def test_arff_escape_of_lone_surrogate_raises_data_error():
    with pytest.raises(ValueError, match="not a table in a known format"):
        load(b"@relation r\n@attribute a string\n@attribute y {p,q}\n@data\n'\\ud800',p\n")
