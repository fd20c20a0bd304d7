"""The homework's seed and set code, and the stored record of a student's answers."""

import io
import json
import re
import zipfile
from dataclasses import replace

import pytest

import dtree_core as dt
from dtree_core.render.documents import exercises, homework
from pages import practice
from tests.support.app import AppDriver
from tests.support.downloads import download_file, parse_csv_rows

TOPICS = ("entropy", "gain", "tree")


def test_homework_seed_is_random_and_hidden_from_practice_mode():
    driver, other = (AppDriver("/practice").set("role", "teacher") for _ in range(2))
    seed = driver.query["homework_seed"]
    assert len(seed) == 11
    assert seed != other.query["homework_seed"]
    key = download_file(driver, "key.csv")
    driver.set("role", "student").click("Another")
    assert seed not in f"{driver.query} {driver.text} {[field.value for field in driver.app.number_input]}"
    driver.navigate("/grow?data=tennis").navigate("/practice").set("role", "teacher")
    assert download_file(driver, "key.csv") == key
    assert driver.click("New random seed").query["homework_seed"] != seed


@pytest.mark.parametrize(("query", "seed"), [("&number=4711", 4711), ("", 1), ("&number=5&homework_seed=9", 9)])
@pytest.mark.usefixtures("english")
def test_released_links_open_the_same_set(query, seed):
    driver = AppDriver(f"/practice?role=teacher{query}")
    assert download_file(driver, "key.csv") == homework.write_answer_key_csv(homework.Homework(TOPICS, 1, seed, 3))
    assert "This seed is short" in driver.text
    assert driver.set("role", "student").get_widget("number").value == (5 if seed == 9 else 1)


@pytest.mark.usefixtures("english")
def test_every_file_has_set_code_and_only_key_has_seed():
    assignment = homework.Homework(TOPICS, 2, 48213377105, 2)
    archive = zipfile.ZipFile(io.BytesIO(homework.build_sheet_archive(assignment)))
    for document in (
        homework.render_sheets(assignment),
        homework.render_solutions(assignment),
        archive.read("sheet-02.html").decode(),
    ):
        assert set(re.findall(r"Set code: (\w+)", document)) == {assignment.code}
        assert str(assignment.seed) not in document
    header, *rows = parse_csv_rows(homework.write_answer_key_csv(assignment))
    assert header[-4:] == ["set code", "seed", "level", "variants"]
    assert {tuple(row[-4:]) for row in rows} == {(assignment.code, "48213377105", "Medium", "2")}
    changes = [{}, {"seed": 1}, {"level": 1}, {"variant_count": 3}, {"topics": TOPICS[:2]}]
    assert len({replace(assignment, **change).code for change in changes}) == len(changes)


def test_set_code_does_not_identify_seed():
    codes = [homework.Homework(TOPICS, 1, seed, 3).code for seed in practice.RANDOM_SEEDS[:20_000]]
    assert 0.9 < len(set(codes)) / len(codes) < 0.99


def test_record_round_trips_through_json_to_another_session():
    answer = f"{dt.practice.make_exercise(exercises.build_story(5), 'gain', 1, 5).parts[0].answer:.3f}"
    driver = AppDriver("/practice?exercise=gain&number=5").set("answer0", answer).click("Give me a hint")
    seed = driver.click("Another").set("role", "teacher").query["homework_seed"]
    record = driver.session.practice
    assert json.loads(json.dumps(record)) == record

    later = AppDriver("/practice?exercise=gain&number=5")
    later.session.practice = json.loads(json.dumps(record))
    assert later.run().get_widget("answer0").value == answer
    assert later.markup.count('class="dt-right"') == 1
    assert "Make a table" in later.text
    assert later.set("role", "teacher").query["homework_seed"] == seed


def test_corrupt_record_is_ignored():
    driver = AppDriver("/practice?exercise=tree").set("answer0", 0)
    (identity,) = driver.session.practice["exercises"]
    for record in ({"exercises": []}, {"exercises": {identity: {"answer 0": 99, "help": "x"}}, "seed": "x"}):
        driver.session.practice = record
        assert driver.run().get_widget("answer0").value is None
    assert driver.set("role", "teacher").query["homework_seed"].isdigit()
