import csv
import io
import json
from dataclasses import replace
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.practice import LEVELS, TOPICS, ChoicePart, NumberPart
from dtree_core.render.catalogue import use_language
from dtree_core.render.documents import exercises, homework
from tests.support.app import AppDriver
from tests.support.downloads import download_file

HOMEWORK = homework.Homework(("entropy", "root", "tree", "pruning"), 1, 12345678901, 10)
INJECTED_MISTAKES = {3: "natural_log", 4: "natural_log", 5: "common_log"}


def read_blank_table(homework_set):
    return pd.read_excel(io.BytesIO(homework.build_answers_workbook(homework_set)), dtype=str, engine="openpyxl")


def copy_class_answers(lang):
    """Return the key and a mutable copy of the class's answers table."""
    key, table = build_class_answers(lang)
    return key, table.copy()


@cache
def build_class_answers(lang):
    """Return the key and the answers of 30 students, which are correct except for the injected mistakes."""
    with use_language(lang):
        blank = read_blank_table(HOMEWORK)
        rows = []
        for student in range(30):
            row = [f"{student:04}", student % 10 + 1, HOMEWORK.code]
            for _, _, exercise in HOMEWORK.generate_exercises(row[1], exercises.list_stories()):
                frame = exercise.tree.data.frame
                answers = [exercises.format_answer(part) for part in exercise.parts]
                if exercise.topic == "entropy" and student in INJECTED_MISTAKES:
                    answers = [f"{dict(exercise.parts[0].slips)[INJECTED_MISTAKES[student]]:.3f}"]
                row += [repr(dt.textbook.id3(frame, frame.columns[-1]))] if exercise.topic == "tree" else answers
            rows.append(row)
        table = pd.DataFrame(rows, columns=blank.columns, dtype=str)
        table.iloc[6, 3], table.iloc[7, 5], table.iloc[8, 2], table.iloc[9, 1] = "", "about 1", "XXXX", "11"
        table.iloc[10, 6], table.iloc[11, 6], table.iloc[12, 3] = "0", "1", table.iloc[12, 3].replace(".", ",")
        return homework.write_answer_key_csv(HOMEWORK), table


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_class_marks_match_the_injected_mistakes(lang, english):
    key, table = copy_class_answers(lang)
    form_export = table.rename(columns=lambda name: f"{list(table).index(name) + 1}. {name}").assign(Timestamp="x")
    report = homework.mark_homework(key, form_export.to_csv(index=False).encode("gb18030"))
    assert report.table["student"].tolist() == [f"{student:04}" for student in range(30)]
    expected = dict.fromkeys((3, 4, 5, 6, 7, 10), "6") | {8: "", 9: ""}
    assert report.table["right, of 7"].tolist() == [expected.get(student, "7") for student in range(30)]
    assert [(row, column) for row, _, column, _ in report.problems] == [
        ("8", "Q1(1)"),
        ("9", "Q2(2)"),
        ("10", "set code"),
        ("11", "variant"),
    ]
    assert report.table["Q1(1)"][[3, 6]].tolist() == ["0", ""]
    assert [(count, "natural" in mistake, question) for mistake, count, question in report.mistakes] == [
        (2, True, "Q1(1)"),
        (1, False, "Q1(1)"),
        (1, False, "Q3"),
    ]


def test_blank_table_has_the_code_but_not_the_seed(english):
    blank = read_blank_table(HOMEWORK).to_csv()
    assert (HOMEWORK.code in blank, str(HOMEWORK.seed) in blank) == (True, False)


def test_changed_key_or_missing_column_is_rejected(english):
    key, table = copy_class_answers("en")
    answers = table.to_csv(index=False).encode()
    for files, message in [
        ((key.replace(b"12345678901", b"1.23457E+10"), answers), "rounded the seed"),
        ((answers, answers), "not an answer key"),
        ((key, table.iloc[:, :-1].to_csv(index=False).encode()), r"no column for Q4\(3\)"),
    ]:
        with pytest.raises(dt.DataError, match=message):
            homework.mark_homework(*files)


def test_new_session_marks_uploaded_answers():
    key, table = copy_class_answers("en")
    visit = AppDriver("/practice?role=marking").upload(key, "key.csv").upload(table.to_csv(index=False), slot=1)
    assert "Cells to check: 4" in visit.text
    assert len(visit.app.dataframe[0].value) == 30


@pytest.mark.parametrize("topic", TOPICS)
def test_every_wrong_answer_gets_an_explanation(topic, english):
    for level in LEVELS:
        exercise = dt.practice.make_exercise(exercises.build_story(level), topic, level, level)
        for part in exercise.parts:
            for given in part.options if isinstance(part, ChoicePart) else ("-77", "9999", f"{part.answer + 3.3}"):
                message = exercises.build_answer_feedback(exercise, part, given).render(str)
                assert message == "Right." if part.mark(given).is_right else len(message) > len("Not right. ") + 15


def test_marking_accepts_informal_answers(english):
    key, table = copy_class_answers("en")
    table = table.iloc[20:25].copy()
    table.iloc[:, 1], table.iloc[:, 3] = "第" + table.iloc[:, 1] + "份", "≈" + table.iloc[:, 3] + " bits"
    table.iloc[:, -1] = table.iloc[:, -1].map({"Prune": "应该剪枝。", "Keep": "N"})
    table.iloc[1, 0], table.iloc[2, 0], table.iloc[4, 3] = table.iloc[0, 0], "", "3月4日"
    report = homework.mark_homework(key, table.to_csv(index=False).encode())
    assert report.table["right, of 7"].tolist() == ["7", "7", "7", "7", "6"]
    assert [(row, message.split(".")[0]) for row, _, _, message in report.problems] == [
        ("3", "This student is also in row 2"),
        ("4", "This row has no student"),
        ("6", "“3月4日” is a date"),
    ]


def test_key_error_persists_until_another_key_is_uploaded():
    key, table = copy_class_answers("en")
    visit = AppDriver("/practice?role=marking").upload(key.replace(b"12345678901", b"1.23457E+10"), "key.csv")
    assert "rounded the seed" in " ".join(visit.upload(table.to_csv(index=False), slot=1).errors)
    assert len(visit.upload(key, "key.csv").app.dataframe[0].value) == 30


def test_invalid_file_does_not_replace_the_key():
    key, table = copy_class_answers("en")
    visit = AppDriver("/practice?role=marking").upload(key, "key.csv").upload(table.to_csv(index=False), slot=1)
    assert visit.upload("a,b\n1,2\n", "other.csv").errors
    assert (len(visit.app.dataframe), "In use: key.csv" in visit.text) == (1, True)
    assert not visit.upload(key, "key.csv").errors


def test_browser_tab_stores_key_and_answers():
    key, table = copy_class_answers("en")
    visit = AppDriver("/practice?role=marking").upload(key, "key.csv").upload(table.to_csv(index=False), slot=1)
    stored_record = next(
        component["record"]
        for component in visit.components
        if isinstance(component, dict) and component.get("name") == "files"
    )
    assert json.loads(stored_record)["entries"].keys() == {"key", "answers"}


@pytest.fixture(scope="module")
def correct_rows():
    """The English key, and three students with every answer right, on variants 1 to 3."""
    key, table = copy_class_answers("en")
    return key, table.iloc[20:23].reset_index(drop=True)


def encode_csv(table):
    return table.to_csv(index=False).encode()


def save_workbook(workbook):
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def edit_key(key, row_number, column, text):
    table = pd.read_csv(io.BytesIO(key), dtype=str)
    table.loc[row_number - 2, column] = text
    return encode_csv(table)


@pytest.mark.parametrize("file_format", ["xlsx", ",", ";", "\t"])
def test_problem_has_the_spreadsheet_row_number(correct_rows, file_format, english):
    key, table = correct_rows
    first, second, third = table.to_numpy().tolist()
    first[6] = dt.to_text(list(HOMEWORK.generate_exercises(1, exercises.list_stories()))[2][2].tree)
    second[3] = third[3] = ""
    rows = [["Homework 1, Q1 to Q4"], [], list(table.columns), first, [], second, [], [], third]
    if file_format == "xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        content = save_workbook(workbook)
    else:
        csv.writer(text := io.StringIO(), delimiter=file_format).writerows(rows)
        content = text.getvalue().encode()
    report = homework.mark_homework(key, content)
    assert [problem[:2] for problem in report.problems] == [("6", "0021"), ("9", "0022")]
    assert report.table["right, of 7"].tolist() == ["7", "6", "6"]


@pytest.mark.parametrize(
    ("answer", "right_texts", "wrong_texts"),
    [
        (0.404, ["0.40", "0.4", "40%", "0,4", "40.4%"], ["0.400", "40.0%", "2/5", "0.39"]),
        (0.125, ["0.13", "13%", "１３ ％", "12%", "12.5%"], ["14%", "13.0%", "0.1"]),
        (0.996, ["1.00", "1", "100%"], ["1.000"]),
    ],
)
def test_two_decimals_get_one_mark_in_any_notation(answer, right_texts, wrong_texts):
    part = NumberPart("gain", 0, answer)
    assert [text for text in right_texts + wrong_texts if part.mark(text).is_right] == right_texts


def test_handed_out_workbook_keeps_student_numbers(correct_rows, english):
    key, table = correct_rows
    visit = AppDriver(
        f"/practice?role=teacher&topics={'.'.join(HOMEWORK.topics)}&variants=10&homework_seed={HOMEWORK.seed}"
    )
    workbook = openpyxl.load_workbook(io.BytesIO(download_file(visit, "answers.xlsx")))
    sheet = workbook.active
    assert {column.number_format for column in sheet.column_dimensions.values()} == {"@"}
    assert max(column.max for column in sheet.column_dimensions.values()) == len(table.columns)
    students = ["202401010001", "002401010002", "=1+1"]
    for row_number, (student, row) in enumerate(zip(students, table.to_numpy().tolist(), strict=True), 2):
        for column_number, text in enumerate([student, *row[1:]], 1):
            sheet.cell(row_number, column_number, text).data_type = "s"
    report = homework.mark_homework(key, save_workbook(workbook))
    marks = openpyxl.load_workbook(io.BytesIO(homework.write_marks_workbook(report))).active
    assert [(row[0].value, row[0].data_type, row[2].value) for row in marks[2:4]] == [
        (name, "s", 7) for name in students
    ]


def test_student_number_in_scientific_notation_is_reported(correct_rows, english):
    key, table = correct_rows
    report = homework.mark_homework(key, encode_csv(table.assign(student=["2.02401E+11", "2.02401E+11", "2024E1"])))
    assert [(row, "rounded this student number" in sentence) for row, _, _, sentence in report.problems] == [
        ("2", True),
        ("3", True),
    ]


def test_overlong_cells_are_reported_and_the_rest_is_marked(correct_rows, english):
    key, table = correct_rows
    table = table.copy()
    table.iloc[0, 3], table.iloc[1, 6], table.iloc[2, 1] = (
        "1" * 10_000 + "x",
        "{'a': {'b': 0x" + "1" * 5000 + "}}",
        "1" * 10_000,
    )
    report = homework.mark_homework(key, encode_csv(table))
    assert report.table["right, of 7"].tolist() == ["6", "6", ""]
    assert "limit of 100 characters" in report.problems[0][3]
    assert [problem[2] for problem in report.problems] == ["Q1(1)", "Q3", "variant"]


def test_unreadable_tree_is_not_marked_wrong(correct_rows, english):
    key, table = correct_rows
    report = homework.mark_homework(key, encode_csv(table.assign(**{table.columns[6]: "see my drawing"})))
    assert report.table["Q3"].tolist() == [""] * 3
    assert "One accepted form is" in report.problems[0][3]


def test_edited_key_answer_is_used_and_reported(correct_rows, english):
    key, table = correct_rows
    original = table.iloc[0, 3]
    table = pd.concat([table[:1], table[:1].assign(student="other", **{table.columns[3]: "0.123"})])
    edited = edit_key(key, 2, "answer", "0.123")
    report = homework.mark_homework(edited, encode_csv(table))
    assert report.table["Q1(1)"].tolist() == ["0", "1"]
    assert report.table["comments"][0] == "Q1(1): The key has: 0.123"
    assert report.key_mismatches == [("2", "1", "Q1(1)", "0.123 ± 0.002", f"{original} ± 0.002")]
    visit = AppDriver("/practice?role=marking").upload(edited, "key.csv").upload(encode_csv(table), slot=1)
    assert "differ from what its seed gives here: 1" in visit.app.warning[0].value

    report = homework.mark_homework(edit_key(key, 2, "tolerance", "1"), encode_csv(table))
    assert (report.table["Q1(1)"].tolist(), len(report.key_mismatches)) == (["1", "1"], 1)
    with pytest.raises(dt.DataError, match="row 2 of the key"):
        homework.mark_homework(edit_key(key, 2, "answer", "see notes"), encode_csv(table))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_marks_follow_the_key_when_random_streams_differ(language, monkeypatch, english):
    key, table = copy_class_answers(language)
    table = table.iloc[[0, 10, 20, 1, 11, 21]].copy()
    no, yes = ("'no'}", "'yes'}") if language == "en" else ("'否'}", "'是'}")
    table.iloc[2, 6] = table.iloc[2, 6].replace(no, "_").replace(yes, no).replace("_", yes)
    table.iloc[4, 3], table.iloc[5, -1] = "0.001", "Keep" if table.iloc[5, -1] in ("Prune", "剪枝") else "Prune"
    expected = homework.mark_homework(key, encode_csv(table))
    assert (expected.table["right, of 7"].tolist(), expected.key_mismatches) == (list("766766"), [])
    monkeypatch.setattr(np.random, "default_rng", lambda seed: np.random.Generator(np.random.MT19937(seed)))
    report = homework.mark_homework(key, encode_csv(table))
    assert len(report.key_mismatches) > 10
    pd.testing.assert_frame_equal(report.table.drop(columns="comments"), expected.table.drop(columns="comments"))


def test_key_of_another_set_is_named(correct_rows, english):
    other = replace(HOMEWORK, topics=("gain", "gini"), variant_count=1)
    with pytest.raises(dt.DataError, match=f"key is for set {other.code}, but the answers are for set {HOMEWORK.code}"):
        homework.mark_homework(homework.write_answer_key_csv(other), encode_csv(correct_rows[1]))


def test_common_mistakes_count_every_wrong_answer(english):
    every_topic = homework.Homework(TOPICS, 3, 4711, 1)
    row = ["a", "1", every_topic.code]
    for _, _, exercise in every_topic.generate_exercises(1, exercises.list_stories()):
        wrong = [
            exercises.format_option(part, next(option for option in part.options if option != part.answer))
            if isinstance(part, ChoicePart)
            else "77"
            for part in exercise.parts
        ]
        row += ["yes"] if exercise.topic == "tree" else wrong
    columns = read_blank_table(every_topic).columns
    report = homework.mark_homework(
        homework.write_answer_key_csv(every_topic), encode_csv(pd.DataFrame([row], columns=columns))
    )
    questions = list(report.table.columns[4:-1])
    assert set(report.table.loc[0, questions]) == {"0"}
    assert sum(count for _, count, _ in report.mistakes) == len(questions)
    assert {name for _, _, names in report.mistakes for name in names.split(", ")} == set(questions)


def test_blank_key_answer_is_refused_with_its_row(correct_rows, english):
    key, table = correct_rows
    for row_number in range(2, 8):
        with pytest.raises(dt.DataError, match=f"row {row_number} of the key"):
            homework.mark_homework(edit_key(key, row_number, "answer", ""), encode_csv(table))
