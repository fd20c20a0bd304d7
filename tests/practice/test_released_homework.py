"""Teachers keep seeds and exercise numbers, so the questions and answers that they give must never change."""

import io
from pathlib import Path

import pandas as pd
import pytest

from dtree_core.render.documents import homework

DIRECTORY = Path(__file__).parent
KEY = pd.read_csv(DIRECTORY / "homework-key-4711.csv", dtype=str)
TOPICS = ("entropy", "gain", "gain_ratio", "gini", "threshold", "root", "tree", "pruning", "classify")


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.usefixtures("english")
def test_seed_reproduces_released_answers(level):
    key = pd.read_csv(io.BytesIO(homework.write_answer_key_csv(homework.Homework(TOPICS, level, 4711, 2))), dtype=str)
    columns = ["variant", "exercise", "answer", "tolerance"]
    pd.testing.assert_frame_equal(key[columns], KEY.loc[KEY["Level"] == str(level), columns].reset_index(drop=True))


def read_released_file(name):
    return (DIRECTORY / f"homework-all-topics-{name}.csv").read_bytes()


def read_text_table(content):
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)


@pytest.mark.usefixtures("english")
def test_released_answers_get_the_released_marks():
    report = homework.mark_homework(read_released_file("key"), read_released_file("answers"))
    pd.testing.assert_frame_equal(report.table, read_text_table(read_released_file("marks")))
    assert (report.problems, report.key_mismatches) == ([], [])


@pytest.mark.usefixtures("english")
def test_released_key_is_written_again_from_its_settings():
    key = read_released_file("key")
    rewritten = homework.write_answer_key_csv(homework.read_answer_key(key).homework)
    pd.testing.assert_frame_equal(read_text_table(rewritten), read_text_table(key))


@pytest.mark.usefixtures("english")
def test_released_key_marks_the_same_after_a_spreadsheet_sorts_and_saves_it():
    key = read_text_table(read_released_file("key")).sort_values("question")
    key["answer"] = key["answer"].str.replace(r"(?<=\.\d)(\d*?)0+$", r"\1", regex=True)
    report = homework.mark_homework(key.to_csv(index=False, sep=";").encode(), read_released_file("answers"))
    pd.testing.assert_frame_equal(report.table, read_text_table(read_released_file("marks")))
    assert not report.key_mismatches
