"""Encodings, separators, quotes, and the titles and footers around a table."""

import pandas as pd
import pytest

from dtree_core.io.decoding import ENCODINGS
from dtree_core.io.loading import read_table

GOLF = """\
outlook,heat,windy,class
sunny,85,false,Don't Play
sunny,80.5,true,Don't Play
overcast,83,false,Play
rain,70,false,Play
rain,68,false,Play
rain,65,true,Don't Play
overcast,64,true,Play
sunny,72,false,Don't Play
"""
HEADER, *ROWS = GOLF.splitlines()
BODY = "\n".join(ROWS) + "\n"
WEATHER = "天气,作业,出门\n晴,少,是\n晴,多,是\n雨,少,否\n雨,多,否\n阴,少,是\n"
TRADITIONAL = "天氣,溫度,打球\n晴,熱,否\n陰,涼,是\n雨,適中,是\n晴,涼,是\n"
GERMAN = "Größe,Farbe,reif\ngroß,grün,nein\nklein,rot,ja\ngroß,rot,ja\nklein,grün,nein\n"


def read_text(text, **options):
    return read_table(text.encode(), **options)


def format_lines(format_row, text=GOLF):
    return "".join(format_row(line.split(",")) + "\n" for line in text.splitlines())


def to_rows(table):
    return [list(table.frame.columns), *table.frame.to_numpy().tolist()]


def get_note_facts(table, code):
    (note,) = (note for note in table.notes if note.code == code)
    return note.facts


GOLF_VARIANTS = {
    "crlf": GOLF.replace("\n", "\r\n"),
    "cr": GOLF.replace("\n", "\r"),
    "doubled line ends": GOLF.replace("\n", "\r\r\n"),
    "no final line end": GOLF.strip(),
    "end-of-file mark": GOLF + "\x1a",
    "blank lines": "\n\n" + GOLF.replace("\nrain", "\n  \n,,,\nrain") + "\n,,,\n",
    **{
        f"separator {separator!r}": GOLF.replace(",", separator)
        for separator in ("\t", ";", "|", "，", "；", "、", ", ", " ; ")
    },
    "both commas": GOLF.replace("rain,", "rain，"),
    "enumeration commas on one line": GOLF.replace("rain,68,false,", "rain、68、false、"),
    "full-width header": HEADER.replace(",", "，") + "\n" + BODY,
    "aligned": format_lines(lambda cells: "  " + "".join(f"{cell:12}" for cell in cells[:-1]) + f'"{cells[-1]}"  '),
    "quoted": format_lines(lambda cells: ",".join(f'"{cell}"' for cell in cells)),
    "quoted after spaces": format_lines(lambda cells: ", ".join(f'"{cell}"' for cell in cells)),
    "wide spaces": format_lines(lambda cells: ",".join(f"\u3000{cell}\xa0\u200b" for cell in cells)),
    "trailing separators": GOLF.replace("\n", ",,\n"),
    "trailing separators on some rows": GOLF.replace("t Play\n", "t Play,\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty columns": format_lines(lambda cells: "," + ",,".join(cells)),
    "title": "Golf days,,,\n,,,\n" + GOLF,
    "short title": "Golf days\n" + GOLF,
    "title with commas": "Golf, wind, heat, rain, and all that\n" + GOLF,
    "export details": "# Source: the club\nExported,2024-01-31\n\n" + GOLF,
    "separator line": "sep=;\n" + GOLF.replace(",", ";"),
    "groups above the names": "Weather,,,Result\n" + GOLF,
    "header in two rows": "outlook,Air,,class\n,heat,windy,\n" + BODY,
    "units": HEADER + "\n,°F,,\n" + BODY,
    "repeated header": GOLF.replace("rain,68", HEADER + "\nrain,68"),
    "total": GOLF + "Total,587.5,,\n",
    "total and average": GOLF + "Total,587.5,,\nAverage,73.4,,\n",
    "subtotals": GOLF.replace("overcast", "Subtotal,165.5,,\novercast"),
    "remark": GOLF + "\nSource: the club\n",
    "padded remark": GOLF + "Source: the club,,,\n",
    "remark at the side": GOLF.replace("\n", ",,\n").replace("83,false,Play,,", "83,false,Play,,check this"),
    "code fence": f"```csv\n{GOLF}```\n",
    "markdown": format_lines(lambda cells: f"| {' | '.join(cells)} |", f"{HEADER}\n---,---:,---,---\n{BODY}"),
}


@pytest.mark.parametrize("variant", GOLF_VARIANTS)
def test_layout_variant_equals_clean_file(variant):
    pd.testing.assert_frame_equal(read_text(GOLF_VARIANTS[variant]).frame, read_text(GOLF).frame)


def test_clean_file_has_no_notes():
    table = read_text(GOLF)
    assert to_rows(table)[:2] == [["outlook", "heat", "windy", "class"], ["sunny", 85, "false", "Don't Play"]]
    assert (table.format, table.encoding, table.separator, table.header, table.notes) == (
        "text",
        "utf-8",
        ",",
        True,
        (),
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WEATHER, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk")),
        *((GERMAN, name) for name in ("utf-8", "utf-16", "cp1252")),
        (TRADITIONAL, "big5"),
        ("天気,気温,ゴルフ\n晴れ,暑い,しない\n曇り,暖かい,する\n晴れ,寒い,する\n", "cp932"),
        ("天气,北京,类别,标签\n男,a,b,c\n男,a,b,c\n", "gbk"),
        ("island,kind\n" + "Sôlé-Reçrülô,a\n" * 50 + "Dream,b\n" * 300, "utf-8"),
    ],
)
def test_encoding_is_detected(text, encoding):
    table = read_table(text.encode(encoding))
    assert to_rows(table) == [line.split(",") for line in text.splitlines()]
    assert table.encoding in ENCODINGS


@pytest.mark.parametrize("rows", [10, 5_000, 40_000])
@pytest.mark.parametrize("separator", [",", "|"])
@pytest.mark.parametrize(
    ("encoding", "names", "labels", "last"),
    [
        ("gbk", "年龄 收入 类别", "a b", "a"),
        ("gbk", "x1 x2 y", "良性 恶性", "良性"),
        ("gbk", "x1 x2 y", "a b", "其他"),
        ("big5", "年齡 收入 類別", "a b", "a"),
        ("big5", "x1 x2 y", "正常 異常", "正常"),
        ("cp1252", "Größe âge y", "a b", "a"),
        ("cp1252", "x1 x2 €", "a b", "a"),
    ],
)
def test_encoding_is_detected_from_few_words_among_numbers(encoding, names, labels, last, separator, rows):
    body = "".join(f"{row % 97}.5 {row % 13} {labels.split()[row % 2]}\r\n" for row in range(rows))
    frame = read_table(f"{names}\r\n{body}1 2 {last}\r\n".replace(" ", separator).encode(encoding)).frame
    assert list(frame) == names.split()
    assert set(frame.iloc[:, -1]) == {*labels.split(), last}


def test_encoding_detected_from_one_word_warns():
    table = read_table("x,标签\n1,a\n2,b\n".encode("gbk"))
    note_facts = get_note_facts(table, "doubtful_encoding")
    assert (note_facts["encoding"], note_facts["text"]) == ("gb18030", "标签")


@pytest.mark.parametrize("labels", ["猫狗", "红绿蓝", "优良差"])
def test_gbk_labels_under_english_headers_are_chinese(labels):
    text = "x,y\n" + "".join(f"{row}.5,{labels[row % len(labels)]}\n" for row in range(30))
    assert set(read_table(text.encode("gbk")).frame["y"]) == set(labels)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("날씨,온도,운동\n맑음,더움,아니오\n흐림,온화,예\n비,추움,예\n맑음,추움,예\n", "cp949"),
        ("Погода,Ветер,Игра\nсолнце,да,нет\nдождь,нет,да\nсолнце,нет,да\n", "cp1251"),
    ],
)
def test_korean_and_russian_files_need_their_encoding(text, encoding):
    content = text.encode(encoding)
    assert any(note.warning and encoding in str(note) for note in read_table(content).notes)
    assert to_rows(read_table(content, encoding=encoding)) == [line.split(",") for line in text.splitlines()]


def test_encoding_can_be_chosen(catch_data_error):
    content = "цвет,итог\nсиний,нет\nсиний,да\n".encode("cp1251")
    assert list(read_table(content, encoding="cp1251").frame) == ["цвет", "итог"]
    assert catch_data_error(read_table, b"a,b\n1,2\n" + content, encoding="utf-8")[1]["line"] == 3
    assert catch_data_error(read_table, content, encoding="klingon")[0] == "bad_choice"


@pytest.mark.parametrize(
    "content",
    [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", b"%PDF-1.7\n1 0 obj", b"<html><table></table>", b'[{"a": 1, "b": 2}]'],
)
def test_other_formats_are_rejected(content, catch_data_error):
    assert catch_data_error(read_table, content)[0] == "unknown_format"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("y\nyes\nno\nyes\n", ["yes", "no", "yes"]),
        ("yes\nno\nyes\nno\n", ["yes", "no", "yes", "no"]),
        ("mark\nvery good\nbad\nvery good\nso so\nbad\n", ["very good", "bad", "very good", "so so", "bad"]),
        ("3\n1.5\n2\n", [3, 1.5, 2]),
    ],
)
def test_single_column_file_is_read(text, values):
    assert read_text(text).frame.iloc[:, 0].tolist() == values


def test_separator_and_header_options_override_detection():
    assert to_rows(read_text("a b\nc d\n", separator="", header=True)) == [["a b"], ["c d"]]
    assert to_rows(read_text("a;b,c\nd;e,f\n", separator=",", header=False)) == [
        ["X1", "X2"],
        ["a;b", "c"],
        ["d;e", "f"],
    ]
    assert len(read_text(BODY, header=True).frame) == len(ROWS) - 1


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "Golf days\n" + BODY,
        "5.1,3.5,setosa\n4.9,3,setosa\n7,3.2,versicolor\n",
        "1,2\n3,4\n5,6\n",
        "fog,cold,0.5\nsun,hot,0.2\nsun,hot,0.7\nrain,mild,0.1\nrain,hot,0.9\n",
        "a,,yes\na,u,no\nb,v,yes\nb,u,no\n",
        "Title\na,,u,yes\n,k,u,no\nb,k,,yes\nb,k,u,\n",
        "?,u,yes\na,u,no\nb,v,yes\nb,u,no\n",
        "2024-01-05,yes\n2024-01-06,no\n2024-01-09,no\n",
    ],
)
def test_headerless_file_keeps_first_row(text):
    table = read_text(text)
    assert not table.header
    assert len(table.frame) == sum("," in line for line in text.splitlines())
    assert "no_header" in [note.code for note in table.notes]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("x,y\n1,y\n2,n\n3,y\n", ["x", "y"]),
        ("town,2019,2020,grew\nA,3,4,yes\nB,5,2,no\nC,1,2,yes\nD,4,4,no\n", ["town", "2019", "2020", "grew"]),
        ("0,1,2,3\n.5,.1,.3,1\n.2,.7,.9,0\n", ["0", "1", "2", "3"]),
        ("a,,a,a.1\n1,2,3,4\n5,6,7,8\n", ["a", "X2", "a.2", "a.1"]),
        (",y\n0,a\n1,b\n2,a\n", ["X1", "y"]),
        ('"heat" "y"\n"1" 20 "a"\n"2" 25 "b"\n"3" 22 "a"\n', ["X1", "heat", "y"]),
        ('"heat\n(°C)",y\n20,a\n25,b\n', ["heat (°C)", "y"]),
    ],
)
def test_column_names_are_unique_and_not_empty(text, names):
    assert list(read_text(text).frame) == names


@pytest.mark.parametrize(
    ("names", "first_row", "second_row"),
    [
        ("sex,smoker,risk", "M,smoker,high", "F,non-smoker,low"),
        ("色泽,根蒂,好瓜", "青绿,蜷缩,好瓜", "乌黑,硬挺,坏瓜"),
        ("年龄,有工作,有房,类别", "青年,有工作,有房,是", "中年,无工作,无房,否"),
        ("X,Y,Z,class", "Y,Y,N,Y", "N,N,Y,N"),
        ("Sunny,Windy,Play", "sunny,windy,play", "rainy,calm,stay"),
    ],
)
def test_header_may_equal_a_value_of_its_column(names, first_row, second_row):
    assert list(read_text("\n".join([names, *[first_row, second_row] * 7])).frame) == names.split(",")


def test_ambiguous_first_row_warns():
    table = read_text("fog,no\nsun,yes\nsun,yes\nrain,no\nrain,no\n")
    assert (table.header, get_note_facts(table, "doubtful_data")) == (False, {"line": 1, "text": "fog no"})
    table = read_text("heat,windy\n20,calm\n25,windy\n22,calm\n")
    assert (table.header, get_note_facts(table, "doubtful_header")) == (True, {"line": 1, "text": "heat windy"})


def test_quoted_cells_keep_their_separators():
    assert read_text('a,y\n"x, y",1\n"two\nlines",2\n').frame["a"].tolist() == ["x, y", "two lines"]
    assert read_text("a,b,c,y\n" + '1,"two\nlines",2,3\n' * 5).frame.shape == (5, 4)
    assert read_text('a，y\n"甲，乙"，1\n丙，2\n丁，2\n').frame["a"].tolist() == ["甲，乙", "丙", "丁"]
    assert read_text("a,y\n'x, y',1\n'no rain',2\nsun,1\n").frame["a"].tolist() == ["x, y", "no rain", "sun"]
    assert read_text('a,y\n13",1\n15",2\n').frame["a"].tolist() == ['13"', '15"']


@pytest.mark.parametrize("values", [["'90s", "now", "now"], ["'90s", "'80s", "'90s"], ["'tis", "dogs'", "'tis"]])
def test_leading_apostrophe_is_not_a_quote(values):
    frame = read_text("era,size,y\n" + "".join(f"{value},{row},a\n" for row, value in enumerate(values))).frame
    assert frame["era"].tolist() == values


def test_enumeration_comma_inside_values_is_not_a_separator():
    assert to_rows(read_text("1、爱好,2、住校\n读书、跑步,是\n读书、游泳,否\n", header=True))[1] == ["读书、跑步", "是"]


@pytest.mark.parametrize(
    ("text", "line", "count", "expected"),
    [
        (GOLF.replace("80.5", "80,5"), 3, 5, 4),
        (GOLF.replace("83,", ""), 4, 3, 4),
        ("Title\n\n" + GOLF.replace("83,", ""), 6, 3, 4),
        (GOLF.replace("sunny,85", '"very\nsunny",85').replace("83,", ""), 5, 3, 4),
        (GOLF.replace("class", "class,extra"), 2, 4, 5),
        (GOLF.replace("windy,", ""), 2, 4, 3),
    ],
)
def test_ragged_row_error_has_line_number(text, line, count, expected, catch_data_error):
    assert catch_data_error(read_text, text) == ("ragged_row", {"line": line, "count": count, "expected": expected})


@pytest.mark.parametrize(
    "text",
    [
        GOLF.replace("overcast,83", '"overcast,83'),
        GOLF.replace("83,false,Play", '83,false,"Play'),
        GOLF.replace("83,false,Play", '83,false,"Play').replace("68,false,Play", '68,false,"Play'),
    ],
)
def test_unclosed_quote_is_rejected(text, catch_data_error):
    assert catch_data_error(read_text, text) == ("open_quote", {"line": 4})


def test_skipped_rows_are_noted_with_line_and_text():
    table = read_text(f"Golf days\n\n{HEADER}\n,°F,,\n{BODY}Total,587.5,,\n")
    assert get_note_facts(table, "title") == {"line": 1, "text": "Golf days", "count": 1}
    assert get_note_facts(table, "second_header") == {"line": 4, "text": "°F"}
    assert get_note_facts(table, "footer") == {"line": 13, "text": "Total 587.5"}


@pytest.mark.parametrize(
    ("text", "options", "shape"),
    [
        ("Golf days,,,\n" + BODY, {"first_line": 1, "header": False}, (9, 4)),
        ("Golf days\n" + GOLF, {"first_line": 4}, (7, 4)),
        (GOLF_VARIANTS["units"], {"keep": ["second_header"]}, (9, 4)),
        (GOLF_VARIANTS["repeated header"], {"keep": ["repeated_header"]}, (9, 4)),
        (GOLF_VARIANTS["total"], {"keep": "footer"}, (9, 4)),
        (GOLF_VARIANTS["total and average"], {"keep": [11]}, (9, 4)),
        (GOLF_VARIANTS["remark at the side"], {"keep": ["side_remark"]}, (8, 5)),
    ],
)
def test_skipped_parts_can_be_kept(text, options, shape):
    assert read_text(text).frame.shape == (8, 4)
    assert read_text(text, **options).frame.shape == shape


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_separator_is_detected_in_long_lines(separator):
    names = [f"the answer to question number {n} of the survey" for n in range(300)]
    essay = '"' + "It was fine, on the whole; I would come again. " * 100 + '"'
    rows = [names, *([essay, *[str(n % 3)] * 299] for n in range(5))]
    frame = read_text("\n".join(map(separator.join, rows))).frame
    assert (list(frame), len(frame)) == (names, 5)


def test_last_row_with_empty_cells_is_not_a_footer():
    assert len(read_text(GOLF + "rain,,,\n").frame) == len(ROWS) + 1
    assert read_text("damage,paid\nsmall,no\nsmall,no\ntotal,yes\n").frame["damage"].tolist()[-1] == "total"


def test_long_file_equals_repeated_short_file(catch_data_error):
    text = HEADER + "\n" + BODY * 8_000
    expected = pd.concat([read_text(GOLF).frame] * 8_000, ignore_index=True)
    assert read_text(text).frame.equals(expected)
    assert read_text("Golf days\n" + text + ",,,\n" * 100_000).frame.equals(expected)
    assert catch_data_error(read_text, text + "rain,1,2,3,4\n")[1]["line"] == 64_002


def test_gbk_word_that_is_also_valid_utf_8_is_chinese():
    content = ("性别,结果\n" + "女,a\n" * 30 + "男,b\n").encode("gbk")
    assert list(read_table(content).frame["性别"].unique()) == ["女", "男"]
