"""The lessons' structure, and their claims checked against values computed here or printed in the textbooks."""

import json
import re
from functools import cache
from math import log2

import pytest

import dtree_core as dt
from dtree_core.course.lessons import LESSONS, build_lesson_scene
from dtree_core.course.pruning import make_noisy_points
from dtree_core.course.steps import SampleLoader
from dtree_core.render.catalogue import use_language
from pages.ui.state.settings import SAMPLE_DIRECTORY
from tests.support.app import AppDriver, strip_html


@cache
def build_steps_by_code(lang="en"):
    with use_language(lang):
        return {
            step.code: step
            for lesson in LESSONS.values()
            for step in lesson.build_steps(SampleLoader(SAMPLE_DIRECTORY))
        }


@pytest.mark.parametrize("name", LESSONS)
def test_lesson_has_few_short_steps_and_exercise(name, english):
    scene = json.loads(build_lesson_scene(SAMPLE_DIRECTORY, name))
    assert 4 <= len(scene["steps"]) <= 7
    for step in scene["steps"]:
        assert len(strip_html(" ".join(step[part] for part in ("ask", "answer", "remember"))).split()) <= 62
        assert len(step["picture"]["labels"]) in (0, len(step["picture"]["frames"]))
    for part in scene["exercise"]["parts"]:
        assert sorted(is_right for _, is_right, _ in part["options"])[-2:] == [False, True]


EXPECTED_ANSWERS = {
    "job": "no",
    "parts": "3",
    "applicant": "yes",
    "first_question": "owns_house",
    "rules": "Exactly one",
    "jar": "8 blue, 7 orange",
    "surprise": "p = 1/8",
    "average": "1",
    "maximum": "8",
    "groups": "owns_house",
    "conditional": "0.551",
    "gain": "0.420",
    "ranking": "Smaller",
    "root": "owns_house",
    "branch": "has_job",
    "stop": "Make a leaf",
    "greedy": "No",
    "likelihood": "3/9",
    "id": "id",
    "useless": "No",
    "split_information": "id",
    "ratio": "owns_house",
    "midpoints": "16",
    "rescaling": "No",
    "missing": "Every branch",
    "deeper": "It falls",
    "test_set": "30%",
    "dip": "3",
    "pre_pruning": "10",
    "price": "Fewer leaves",
    "comparison": "Keep it",
    "global": "1-leaf tree",
    "regularised": "3-leaf tree",
    "cross_validation": "Cross-validated error",
    "gini": "0.5",
    "binary": "owns_house",
    "staircase": "Fewer steps",
    "bootstrap": "1/3",
    "unstable": "No",
    "vote": "It falls",
}


def test_correct_options_match_expected_answers():
    assert {
        code: step.options[step.correct_index] for code, step in build_steps_by_code().items() if step.options
    } == EXPECTED_ANSWERS
    assert [step.correct_index for step in build_steps_by_code("zh").values()] == [
        step.correct_index for step in build_steps_by_code().values()
    ]


@pytest.mark.parametrize(
    ("code", "param", "expected"),
    [
        *[("average", "bits", 0.971), ("ranking", "gain", 0.083), ("branch", "gain", 0.918), ("greedy", "gain", 0)],
        *[("split_information", "many", log2(15)), ("ratio", "low", 0.971 / log2(15)), ("ratio", "high", 0.433)],
        *[("threshold", "gain", 0.349), ("rescaling", "new", 12.6), ("missing", "row", 8), ("groups", "pure", 6)],
        *[("comparison", "rise", 8.265), ("global", "cost", 22.564), ("gini", "gini", 0.48), ("binary", "gini", 0.267)],
        *[("means", "left", 5.06), ("means", "right", 8.176), ("useless", "leaves", 15)],
    ],
)
def test_step_values_match_textbooks(code, param, expected):
    assert float(build_steps_by_code()[code].params[param]) == pytest.approx(expected, abs=0.001)


def test_error_claims_hold():
    def parse_percent(code, param):
        return float(build_steps_by_code()[code].params[param].rstrip("%"))

    assert parse_percent("deeper", "error") == 0
    assert parse_percent("dip", "least") < parse_percent("dip", "last") - 5
    assert parse_percent("vote", "all") < min(parse_percent("vote", "one"), parse_percent("vote", "pruned")) - 3
    assert (
        build_steps_by_code()["cross_validation"].params["leaves"]
        < build_steps_by_code()["cross_validation"].params["all"] / 3
    )


def test_removing_two_rows_changes_displayed_tree():
    cards = [
        [
            re.findall(r">([^<]+\?)</text", view["faces"][0]["svg"])
            for view in frame.views[0]["scene"]["animation"]["views"]
        ]
        for frame in build_steps_by_code()["weaknesses"].picture.frames
    ]
    assert cards[0] not in cards[1:]


def test_lesson_points_match_app_sample(english):
    assert AppDriver("/prune?data=points").figures["Leaves |T|"] == str(dt.grow(make_noisy_points()[0]).n_leaves)
