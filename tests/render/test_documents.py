"""Every formula's numbers give its result, and every document keeps a user's text as text."""

import csv
import io
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.pruning.path import list_cost_criteria
from dtree_core.render.blocks import Formula
from dtree_core.render.documents import (
    exercises,
    homework,
    information,
    predictions,
    pruning_decisions,
    renderers,
    solution,
    splitting,
)
from dtree_core.render.documents.pruning_decisions import explain_pruning_decision
from dtree_core.render.documents.renderers import render_block, to_markdown
from tests.support.latex import evaluate_latex
from tests.support.tables import grow_random_tree, load_sample, make_dataset, make_random_dataset, make_random_frame

pytestmark = pytest.mark.usefixtures("english")


def check_formulas(blocks, absolute_tolerance=0.003, relative_tolerance=0.0):
    """Assert that each formula evaluates to its result and renders completely. Return the number checked.

    Operands and results are rounded to three decimals, so a quotient of small operands needs `relative_tolerance`.
    """
    formulas = [
        block
        for block in blocks
        if isinstance(block, Formula) and block.substituted and r"\cdots" not in block.substituted
    ]
    for formula in formulas:
        assert evaluate_latex(formula.substituted) == pytest.approx(
            evaluate_latex(formula.result), abs=absolute_tolerance, rel=relative_tolerance
        ), formula
        # Every command is understood, and no digit is lost where the formula is split into terms.
        rendered_text = "".join(ElementTree.fromstring(render_block(formula)).itertext())
        assert "\\" not in rendered_text
        assert sorted(re.findall(r"\d", rendered_text)) == sorted(re.findall(r"\d", "".join(formula.sides)))
    return len(formulas)


@pytest.mark.parametrize("seed", range(16))
def test_split_formulas_evaluate_to_their_results(seed):
    tree = (
        grow_random_tree(seed)
        if seed < 14
        else dt.grow(make_random_dataset(seed, targets=2, regression=seed == 15), "cart")
    )
    formula_count = 0
    for node in np.flatnonzero(tree.is_inner | (tree.node_depth == 0)):
        explanation = dt.explain(tree, node)
        for feature in explanation.candidates.index[explanation.candidates["split_info"] > 0]:
            formula_count += check_formulas(
                splitting.build_split_calculation(tree.data, explanation.work(feature)), relative_tolerance=0.01
            )
    assert formula_count > 5


@pytest.mark.parametrize("method", ["optimal", "retraction", "merge"])
def test_cost_comparison_formulas_evaluate_to_their_results(method):
    formula_count = 0
    for seed in range(7):
        tree = grow_random_tree(seed, rows=20)
        path = dt.pruning_path(tree, method, list(list_cost_criteria(tree))[-1 if seed % 2 else 0])
        for node in np.flatnonzero(tree.is_inner).tolist():
            formula_count += check_formulas(
                pruning_decisions.build_cost_comparison(path, node, float(path.alphas[len(path) // 2]))
            )
    assert formula_count > 30


def test_pessimistic_estimate_formulas_evaluate_to_their_results():
    review = dt.review_error_based(dt.grow(load_sample("penguins"), "j48"), 0.1)
    assert sum(check_formulas(explain_pruning_decision(review, k)) for k in range(len(review))) > 8


@pytest.mark.parametrize("unit", [information.InformationUnit("bits"), information.InformationUnit("nats")])
def test_entropy_formulas_evaluate_to_their_results(unit):
    for seed in range(10):
        joint = np.random.default_rng(seed).integers(0, 6, (3, 3)) / (1 + seed % 2) + np.eye(3)
        assert (
            check_formulas(
                information.build_mutual_information_calculation(joint, unit)
                + information.build_related_entropies(joint, unit)
            )
            == 11
        )
        assert check_formulas(information.build_entropy_calculation(joint[0], unit, "abc")) == 1
        assert (
            check_formulas(
                [
                    block
                    for part in information.build_relative_entropy_calculations(joint[0], joint[1], unit)
                    for block in part
                ]
            )
            == 6
        )


def test_leaf_mixture_formula_evaluates_to_its_result():
    tree = dt.grow(load_sample("watermelon"))
    case = pd.DataFrame([dict.fromkeys(tree.data.features)])
    assert check_formulas(predictions.explain_prediction(tree, case, dt.trace(tree, case), None)) == 1


@pytest.mark.parametrize("topic", dt.practice.TOPICS)
def test_exercise_solution_contains_its_answers(topic):
    for seed in range(6):
        exercise = dt.practice.make_exercise(exercises.build_story(seed), topic, 1 + seed % 3, seed)
        blocks = exercises.build_exercise_solution(exercise)
        check_formulas(blocks)
        for part in exercise.parts:
            if isinstance(part, dt.practice.NumberPart):
                assert exercises.format_answer(part) in to_markdown(blocks)
        if topic == "forest":
            assert blocks[-1].render(str).endswith(f"is <b>{exercise.parts[-1].answer.text}</b>.")


MARKUP_TEXT = "<script>alert(1)</script> *a* $b$ | [c](d) `e` \\"


@pytest.mark.parametrize("method", ["optimal", "merge", "post", "error_based"])
def test_worked_solution_escapes_user_text(method):
    frame = (
        make_random_frame(1, rows=20, gaps=0)
        .replace({"a": MARKUP_TEXT, "p": "<b>p"})
        .rename(columns={"word": MARKUP_TEXT})
    )
    tree = dt.grow(dt.Dataset.from_frame(frame))
    if method in ("optimal", "merge"):
        pruned = solution.PathSelection(dt.pruning_path(tree, method), 0.5)
    else:
        pruned = dt.review_pruning(tree, method, validation=frame)
    blocks = solution.build_worked_solution(tree, {"prefer": [MARKUP_TEXT]}, pruned)
    document = renderers.render_document("title", [blocks])
    body = ElementTree.fromstring(document[document.index("<body>") : document.index("</html>")])
    assert MARKUP_TEXT in "".join(body.itertext())
    assert not [element for element in body.iter() if element.tag.endswith(("script", "merror"))]
    assert not re.search(r"(src|href)=|url\(", document)
    outside_code = re.sub(r"(?s)(`{3,})text.*?\1", "", to_markdown(blocks))
    assert not re.search(r"(?<!\\)(<script|\[c\]|\$b|\*a)", outside_code)


def test_worked_solution_matches_textbook_values_for_loan_table():
    tree = dt.grow(load_sample("loan"))
    text = to_markdown(solution.build_worked_solution(tree, {}, solution.PathSelection(dt.pruning_path(tree), 8)))
    assert [gain in text for gain in ("0.083", "0.324", "0.420", "0.363", "0.252", "0.474", "7.282")] == [True] * 7
    assert len(solution.build_growth_solution(dt.grow(make_dataset(x="a", y="p")))) == 2


def test_homework_is_reproducible_and_key_matches_solutions():
    homework_set = homework.Homework(dt.practice.TOPICS, level=2, seed=7, variant_count=3)
    sheets = homework.render_sheets(homework_set)
    assert (
        sheets
        == homework.render_sheets(homework_set)
        != homework.render_sheets(homework.Homework(dt.practice.TOPICS, 2, 8, 3))
    )
    assert len(set(re.findall(r"(?s)<h2>.*?</section>", sheets))) == 3
    assert "<math" not in sheets
    assert zipfile.ZipFile(io.BytesIO(homework.build_sheet_archive(homework_set))).namelist()[-1] == "sheet-03.html"
    solutions = homework.render_solutions(homework_set)
    key = list(csv.DictReader(io.StringIO(homework.write_answer_key_csv(homework_set).decode("utf-8-sig"))))
    assert {(row["variant"], row["exercise"]) for row in key} == {(v, str(e)) for v in "123" for e in range(1, 12)}
    assert all(f"<td>{row['answer']}</td>" in solutions for row in key)
