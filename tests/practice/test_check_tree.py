import json

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.information import gain_ratio, gini, information_gain
from dtree_core.render.documents import feedback
from tests.support.app import AppDriver
from tests.support.tables import load_sample, make_dataset, read_sample_frame

LOAN = load_sample("loan")
CORRECT_TREE = {"owns_house": {"no": {"has_job": {"no": "no", "yes": "yes"}}, "yes": "yes"}}


@pytest.mark.parametrize("name", ["loan", "tennis", "watermelon", "lenses", "golf", "watermelon-numeric"])
@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_textbook_trees_are_accepted(name, algorithm):
    frame = read_sample_frame(name)
    nested = getattr(dt.textbook, algorithm)(frame, frame.columns[-1])
    assert dt.check_tree(load_sample(name), repr(nested), algorithm).is_right


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(CORRECT_TREE),
        repr(CORRECT_TREE).upper(),
        repr(CORRECT_TREE).replace("'", "’").replace(":", "："),
        repr(CORRECT_TREE).replace("'yes'", "np.str_('yes')"),
    ],
)
def test_printed_dict_variants_are_accepted(text):
    assert dt.check_tree(LOAN, text).is_right


def test_tie_is_accepted_and_reported(english):
    check = dt.check_tree(make_dataset(a="ppqq", b="xxyy", c="uuvv"), {"b": {"x": "u", "y": "v"}})
    assert (check.is_right, check.ties) == (True, [0])
    assert "At the root there was a tie" in feedback.describe_tree_check(check).render(str)


@pytest.mark.parametrize(
    ("nested", "node", "mistake"),
    [
        ({"age": {"young": "no", "middle-aged": "yes", "old": "yes"}}, 0, "other_feature"),
        ({"credit": {"fair": "no"}}, 0, "other_feature"),
        ({"owns_house": {"no": "no", "yes": "yes"}}, 1, "stopped_early"),
        ({"owns_house": {**CORRECT_TREE["owns_house"], "yes": "no"}}, 2, "wrong_majority"),
        ({"owns_house": {**CORRECT_TREE["owns_house"], "yes": "maybe"}}, 2, "unknown_class"),
        ({"owns_house": {**CORRECT_TREE["owns_house"], "yes": {"age": {"old": "yes"}}}}, 2, "did_not_stop"),
        ({"owns_house": {"no": CORRECT_TREE["owns_house"]["no"]}}, 2, "missing_branch"),
        ({"owns_house": {"no": {"owns_house": {"no": "no"}}, "yes": "yes"}}, 1, "no_such_split"),
        ({"owns_house": {**CORRECT_TREE["owns_house"], "rents": "yes"}}, 0, "unknown_branch"),
    ],
)
def test_check_reports_first_difference_and_mistake(nested, node, mistake):
    check = dt.check_tree(LOAN, nested)
    assert (check.node, check.mistake) == (node, mistake)


def test_check_distinguishes_gain_from_gain_ratio():
    frame = read_sample_frame("watermelon")
    by_gain, by_ratio = (grow(frame, "ripe") for grow in (dt.textbook.id3, dt.textbook.c45))
    assert dt.check_tree(load_sample("watermelon"), by_gain, "c45").mistake == "gain_for_ratio"
    # Under ID3, C4.5's choice is one of a tie.
    assert dt.check_tree(load_sample("watermelon"), by_ratio, "id3").is_right


def test_threshold_is_accepted_anywhere_between_the_same_rows():
    data = make_dataset(x=[1, 2, 4, 5], y="aabb")
    verdicts = [
        dt.check_tree(data, {"x": {f"<= {threshold}": "a", f"> {threshold}": "b"}}).mistake
        for threshold in (2, 3.9, 1.5)
    ]
    assert verdicts == [None, None, "other_threshold"]


def test_page_draws_pasted_leaf_and_omits_text_from_url():
    visit = AppDriver("/compare?experiment=check")
    visit.app.text_area[0].set_value(repr({"owns_house": {**CORRECT_TREE["owns_house"], "yes": "no"}}))
    assert (
        "first difference is at owns_house = yes. Your leaf says no, but most of its rows are yes" in visit.run().text
    )
    assert ">no</text>" in visit.player["scene"]["animation"]["views"][2]["faces"][0]["svg"]
    assert "pasted_tree" not in visit.query


@pytest.mark.parametrize(("leaf", "mistake"), [("u", None), ("v", "empty_branch"), ({"a": {"p": "u"}}, "empty_branch")])
def test_empty_branch_must_predict_parent_majority(leaf, mistake):
    data = make_dataset(a="pppqqqqq", b="xxyxxyyz", c="uuvwwwww")
    assert dt.check_tree(data, {"a": {"p": {"b": {"x": "u", "y": "v", "z": leaf}}, "q": "w"}}).mistake == mistake


@pytest.mark.parametrize("word", ["?", "", "nan"])
def test_missing_value_is_accepted_as_a_category(word, english):
    data = dt.load(b"a,c\np,u\np,u\nq,v\nq,v\n,w\n,w\n")
    check = dt.check_tree(data, {"a": {"p": "u", "q": "v", word: "w"}})
    assert check.is_right
    assert "treats a missing value as one more value" in feedback.describe_tree_check(check).render(str)
    assert dt.check_tree(data, {"a": {"p": "u", "q": "v", word: "u"}}).mistake == "wrong_majority"


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_node_without_gain_may_be_split_or_not(algorithm):
    xor, subtree = load_sample("xor"), {"b": {"F": "F", "T": "T"}}
    assert dt.check_tree(xor, {"a": {"F": subtree, "T": {"b": {"F": "T", "T": "F"}}}}, algorithm).is_right
    assert dt.check_tree(xor, "F", algorithm).is_right
    assert dt.check_tree(xor, {"a": {"F": subtree, "T": subtree}}, algorithm).mistake == "wrong_majority"


def test_epsilon_forbids_split_without_gain():
    assert dt.check_tree(load_sample("xor"), {"a": {"F": "F", "T": "T"}}, epsilon=0.1).mistake == "did_not_stop"


def test_splits_of_identical_rows_are_accepted_until_features_run_out():
    data = make_dataset(a="pppq", b="uuuu", c="sssz", y="yynn")
    assert dt.check_tree(data, {"a": {"p": {"b": {"u": {"c": {"s": "y"}}}}, "q": "n"}}).is_right
    check = dt.check_tree(data, {"a": {"p": {"b": {"u": "n"}}, "q": "n"}})
    assert (check.mistake, check.given.node(check.given_node).depth) == ("wrong_majority", 2)


def compute_gini_score(counts):
    return -sum(row.sum() * gini(row) for row in counts) / counts.sum()


def grow_buggy_tree(rows, score_counts, all_rows=None):
    """Grow a multiway tree as a student's program does. With `all_rows`, the scores ignore the node's rows."""
    *features, target = rows.columns
    if rows[target].nunique() == 1 or not features:
        return rows[target].mode()[0]
    scored = rows if all_rows is None else all_rows
    best = max(features, key=lambda name: score_counts(pd.crosstab(scored[name], scored[target]).to_numpy()))
    parts = rows.groupby(best)
    return {best: {value: grow_buggy_tree(part.drop(columns=best), score_counts, all_rows) for value, part in parts}}


def generate_frame(seed):
    """Rows that agree on every feature agree in class, so that every leaf is pure."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {name: rng.choice(list("pqrs"[:size]), 30) for name, size in zip("abcd", (2, 3, 4, 3), strict=True)}
    )
    frame = frame.drop_duplicates()
    return frame.assign(y=rng.choice(list("uvw"), len(frame)))


BUGGY_PROGRAMS = {
    "ratio_for_gain": lambda frame: grow_buggy_tree(frame, gain_ratio),
    "least_gain": lambda frame: grow_buggy_tree(frame, lambda counts: -information_gain(counts)),
    "whole_table_gain": lambda frame: grow_buggy_tree(frame, information_gain, frame),
    "multiway_gini": lambda frame: grow_buggy_tree(frame, compute_gini_score),
}


@pytest.mark.parametrize("bug", BUGGY_PROGRAMS)
def test_injected_bug_is_the_only_diagnosis(bug):
    frames = map(generate_frame, range(6))
    checks = [dt.check_tree(dt.Dataset.from_frame(frame), BUGGY_PROGRAMS[bug](frame)) for frame in frames]
    diagnoses = [check.bugs for check in checks if check.difference == "other_feature"]
    assert diagnoses
    assert all(bug in bugs for bugs in diagnoses)
    assert (bug,) in diagnoses


def test_bug_is_not_named_unless_it_reproduces_the_whole_tree(english):
    frame = read_sample_frame("tennis")
    nested = BUGGY_PROGRAMS["least_gain"](frame)
    verdict = feedback.describe_tree_check(dt.check_tree(load_sample("tennis"), nested)).render(str)
    assert verdict.endswith("exactly your tree if it takes the lowest score in place of the highest.")
    head, _, tail = repr(nested).rpartition(repr(frame.iloc[0, -1]))
    check = dt.check_tree(load_sample("tennis"), head + repr(frame.iloc[2, -1]) + tail)
    assert (check.mistake, check.bugs) == ("other_feature", ())
    assert "program" not in feedback.describe_tree_check(check).render(str)


def test_multiway_gini_is_named_under_cart():
    check = dt.check_tree(load_sample("tennis"), BUGGY_PROGRAMS["multiway_gini"](read_sample_frame("tennis")), "cart")
    assert (check.difference, check.bugs) == ("no_such_split", ("multiway_gini",))


@pytest.mark.parametrize(
    ("nested", "expected_nodes", "marked_node"),
    [
        (
            {"owns_house": {"yes": "maybe", "no": "yes"}},
            [("", "owns_house", 15), ("yes", "maybe", 6), ("no", "yes", 9)],
            2,
        ),
        ({"owns_house": {"yes": "yes"}}, [("", "owns_house", 15), ("yes", "yes", 6)], 0),
        ({"age": {"old": {"age": {"young": "no"}}}}, [("", "age", 15), ("old", "age", 5), ("young", "no", 0)], 0),
    ],
)
def test_given_tree_has_exactly_the_pasted_nodes(nested, expected_nodes, marked_node):
    check = dt.check_tree(LOAN, nested)
    nodes = [
        (node.condition.branch_label if node.id else "", node.feature or node.prediction, node.n_samples)
        for node in check.given
    ]
    assert (nodes, check.given_node) == (expected_nodes, marked_node)
    assert dt.to_svg(check.given).count('class="node"') == len(expected_nodes)


def test_given_regression_tree_has_the_pasted_means():
    check = dt.check_tree(
        make_dataset(x=[1, 2, 3, 4], y=[0.5, 0.5, 2.5, 2.5]), {"x": {"< 3": 0.5, ">= 3": 9.25}}, "cart"
    )
    assert check.mistake == "wrong_mean"
    assert [(leaf.condition.branch_label, leaf.prediction) for leaf in check.given.leaves] == [
        ("< 3", "0.5"),
        ("≥ 3", "9.25"),
    ]


def test_page_draws_unknown_leaf_and_omits_missing_branch():
    visit = AppDriver("/compare?experiment=check")
    visit.app.text_area[0].set_value(repr({"owns_house": {"no": {"has_job": {"no": "no", "yes": "maybe"}}}}))
    assert "your tree does not have it" in visit.run().text
    views = visit.player["scene"]["animation"]["views"]
    assert len(views) == 4
    assert ">maybe</text>" in views[3]["faces"][0]["svg"]


@pytest.mark.parametrize(
    ("nested", "expected_text"),
    [
        ({"sky": {"Sun": "p", "sun": "q", "rain": "p"}}, "Your tree is right"),
        ({"sky": {"Sun": "q", "rain": "p"}}, "Your tree is right"),
        ({"sky": {"Sun": "q", "sun": "p", "rain": "p"}}, "first difference is at sky = Sun"),
    ],
)
def test_page_accepts_spellings_merged_or_apart(nested, expected_text):
    visit = (
        AppDriver("/data")
        .upload("sky,y\nSun,p\nsun,q\nSun,p\nsun,q\nrain,p\n")
        .navigate("/compare")
        .set("experiment", "check")
    )
    visit.app.text_area[0].set_value(repr(nested))
    assert expected_text in visit.run().text
