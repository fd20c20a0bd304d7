"""The printed forms that `check_tree` reads, and those that it refuses without a verdict."""

import re
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, export_text

import dtree_core as dt
from dtree_core.practice.tree_parsing import MAX_LABEL_LENGTH, MAX_TEXT_LENGTH
from dtree_core.render.catalogue import LANGUAGES, t, use_language
from tests.support.tables import load_sample, make_dataset

WALK = "sky,wind,go\nsun,calm,yes\nsun,gale,yes\nrain,calm,yes\nrain,gale,no\nsun,gale,yes\nrain,gale,no\n"
WALK_TREE = "{'sky': {'sun': 'yes', 'rain': {'wind': {'calm': 'yes', 'gale': 'no'}}}}"
WALK_LISTING = "sky = sun: yes (3.0)\nsky = rain\n|   wind = calm: yes (1.0)\n|   wind = gale: no (2.0)"
HOURS = "hours,result\n" + "".join(f"{hours}.5,{'fail' if hours < 6 else 'pass'}\n" for hours in range(12))
CODED = "kind,size,y\n1,.1,no\n1,.9,yes\n1,.8,yes\n2,.15,yes\n2,.85,yes\n2,.3,yes\n3,.2,no\n3,.95,no\n3,.7,no\n"
AGES = "sky,age,go\nsun,<=30,yes\nsun,>30,no\nsun,<=30,yes\nsun,>30,no\n"
DENSITIES = "x,y\n0.360,a\n0.697,b\n0.500,a\n0.810,b\n0.900,a\n"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (AGES, "{'age': {'<=30': 'yes', '>30': 'no'}}"),
        (AGES, "age <=30: yes\nage >30: no"),
        (CODED, "{'kind': {1: {'size': {'<=0.45': 'no', '>0.45': 'yes'}}, 2: 'yes', 3: 'no'}}"),
        (DENSITIES, "{'x': {'0.360': 'a', '0.697': 'b', '0.500': 'a', '0.810': 'b', '0.900': 'a'}}"),
        (DENSITIES, "{'x': {np.float64(0.36): 'a', 0.697: 'b', 0.5: 'a', 0.81: 'b', 0.9: 'a'}}"),
        ("seats,y\nNone,a\nSome,b\nNone,a\nFull,c\n", "{'seats': {nan: 'a', 'Some': 'b', 'Full': 'c'}}"),
        (WALK, f"决策树：{WALK_TREE}\n准确率：100%"),
        (WALK, WALK_TREE.replace("'", "")),
        (WALK, WALK_TREE.replace("'no'", "array(['no'], dtype=object)")),
        (WALK, WALK_TREE.replace("'no'", "'no (2)'")),
        (WALK, WALK_TREE.replace("'sun'", "'sky = sun'").replace("'rain'", "'sky = rain'")),
        (WALK, WALK_TREE.replace("'rain'", "'not sun'").replace("'gale'", "'other'")),
        (WALK, WALK_TREE.replace("'sky'", "0").replace("'wind'", "1")),
        (WALK, f"defaultdict(<function tree.<locals>.<lambda> at 0x7f>, {WALK_TREE})"),
        (WALK, "sky?\n\tsun: yes\n\train:\n\t\twind?\n\t\t\tcalm: yes\n\t\t\tgale: no"),
        (WALK, "[sky]\n├── sun -> yes\n└── rain -> wind\n    ├── calm -> yes\n    └── gale -> no"),
        (WALK, f"depth = 2\n\n{WALK_LISTING}\n\nleaves: 3\naccuracy = 100%"),
        (WALK, "    " + WALK_LISTING.replace("\n", "\n\n    ")),
        (HOURS, "{'hours<=6': {'是': 'fail', '否': 'pass'}}"),
        (HOURS, "{'hours > 6?': {True: 'pass', False: 'fail'}}"),
        (HOURS, "{'hours<=6': {1: 'fail', 0: 'pass'}}"),
        (HOURS, "{'hours<=6': {0: 'fail', 1: 'pass'}}"),
        (HOURS, "{'hours <= 6.0': ['fail', 'pass']}"),
        (HOURS, "{'hours': {'>= 6.5': 'pass', '< 6.5': 'fail'}}"),
        (HOURS, "{'hours': {'小于6': 'fail', '大于6': 'pass'}}"),
        ("x,y\n0.121,a\n0.126,a\n0.128,b\n0.5,b\n", "{'x': {'<= 0.13': 'a', '> 0.13': 'b'}}"),
    ],
)
def test_correct_tree_is_accepted(content, text):
    assert dt.check_tree(dt.load(content.encode()), text).is_right


def test_sklearn_listing_is_accepted():
    data = load_sample("iris")
    features, classes = data.frame[list(data.features)], data.frame[data.targets[0]]
    listing = export_text(DecisionTreeClassifier(random_state=0).fit(features, classes), feature_names=data.features)
    assert dt.check_tree(data, listing, "cart").is_right


@pytest.mark.parametrize("prune", [dt.collapse, dt.prune_error_based])
def test_j48_listing_is_accepted_as_weka_prints_it(prune):
    data = load_sample("votes")
    grown = dt.grow(data, "j48")
    pruned = prune(grown)
    assert pruned.n_nodes < grown.n_nodes
    assert dt.check_tree(data, dt.to_text(pruned), "j48").is_right


def test_listing_deeper_than_its_maximum_indent_is_accepted():
    data = dt.Dataset.from_frame(pd.DataFrame({"x": range(40), "y": list("ab" * 20)}))
    listing = dt.to_text(dt.grow(data, "cart"))
    assert "[35]" in listing
    assert dt.check_tree(data, listing, "cart").is_right


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("If it is sunny go, and otherwise look at the wind.", "tree_text"),
        ("", "tree_text"),
        (None, "tree_text"),
        (WALK_TREE[:-1], "tree_text"),
        (WALK_TREE.replace("'yes', 'rain'", "'yes'}}, 'rain'"), "tree_text"),
        ("{'sky': __import__('os').getcwd()}", "tree_text"),
        ("{'sky': 'sun'}", "tree_shape"),
        ("{'sky': ['yes', 'no']}", "tree_shape"),
        ("{'name': 'sky', 'children': []}", "tree_shape"),
        (WALK_LISTING.replace("sky = sun", "ski = sun"), "tree_feature"),
        (WALK_LISTING.replace("|   wind = gale", "| wind = gale"), "tree_shape"),
        (WALK_LISTING.replace(": no", ": stay"), "tree_leaf"),
        (WALK_TREE.replace("'yes'", "1").replace("'no'", "0"), "tree_leaf"),
        (WALK_TREE.replace("'sun'", "0").replace("'rain'", "1"), "tree_branch"),
        (WALK_TREE.replace("'gale'", "'gael'"), "tree_branch"),
        (WALK_TREE.replace("'calm'", "'Gale'"), "tree_merged_values"),
        (f"{WALK_TREE}\n{WALK_TREE.replace('no', 'yes')}", "several_trees"),
        ("{'sky': {'sun': " * 60 + "'no'" + "}}" * 60, "tree_too_large"),
        ("x" * (MAX_TEXT_LENGTH + 1), "tree_too_large"),
        ("{'sky': {'sun': 0x" + "1" * 5000 + "}}", "tree_label_too_long"),
        ("{'sky': {0x" + "1" * 5000 + ": 'yes'}}", "tree_label_too_long"),
        ("{'sky': 0x" + "1" * 5000 + "}", "tree_shape"),
        ("{'sky': {'sun': '" + "1" * MAX_LABEL_LENGTH + "x'}}", "tree_label_too_long"),
        ("0x" + "1" * 5000, "tree_label_too_long"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_unreadable_tree_is_refused(text, code):
    with pytest.raises(dt.DataError) as error:
        dt.check_tree(dt.load(WALK.encode()), text)
    assert error.value.code == code
    assert len(str(error.value)) < 400


@pytest.mark.parametrize("keys", [("<=20 : 2", ">20 : 3"), ("<= 6", "> 7"), ("<= 6", "<= 6.0"), ("low", "high")])
def test_unreadable_threshold_is_refused(keys):
    with pytest.raises(dt.DataError, match="Write a threshold as"):
        dt.check_tree(dt.load(HOURS.encode()), {"hours": dict(zip(keys, ["fail", "pass"], strict=True))})


def test_misspelt_feature_error_names_the_node():
    with pytest.raises(dt.DataError, match=r"“sky = rain › wnid” names no feature.*sky, wind"):
        dt.check_tree(dt.load(WALK.encode()), WALK_TREE.replace("wind", "wnid"))


def test_lone_surrogate_in_a_leaf_is_replaced():
    check = dt.check_tree(dt.load(WALK.encode()), WALK_TREE.replace("'no'", r"'n\ud800'"))
    assert (check.mistake, check.answer) == ("unknown_class", "n?")


def test_cyclic_dict_is_refused():
    tree = {"sky": {}}
    tree["sky"].update(sun=tree, rain=tree)
    with pytest.raises(dt.DataError, match="500 nodes, 50 levels and 100000 characters"):
        dt.check_tree(dt.load(WALK.encode()), tree)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("code", ["tree_text", "tree_shape"])
def test_example_in_error_message_is_an_accepted_form(language, code):
    with use_language(language):
        message = t(f"error.{code}", value="x")
    outlook, overcast, yes, sunny, humidity, _, _, _, no = re.findall("'(.*?)'", message)
    columns = {outlook: [overcast] * 4 + [sunny] * 3, humidity: [60, 85, 90, 95, 70, 80, 90], "y": [yes] * 5 + [no] * 2}
    assert dt.check_tree(make_dataset(**columns), message).is_right


FRAGMENTS = [
    *"{}[]():,'\"\\\n\t |=<>?-0\0\ud800",
    "sky",
    "wind",
    "sun",
    "yes",
    " in ",
    "nan",
    "1e999",
    "None",
    "²",
    "\n  ",
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([WALK_TREE, WALK_LISTING, "sky\n  sun\n    yes\n  rain: no"]),
    st.lists(st.tuples(st.integers(0, 90), st.integers(0, 6), st.sampled_from(FRAGMENTS)), max_size=4),
)
def test_mutated_text_raises_only_data_error(text, mutations):
    for position, deleted_count, inserted in mutations:
        text = text[:position] + inserted + text[position + deleted_count :]
    with suppress(dt.DataError):
        assert isinstance(dt.check_tree(dt.load(WALK.encode()), text), dt.TreeCheck)


HOURS_TABLE = b"noise,hours,result\n5,1.5,fail\n3,2.5,fail\n4,7.5,pass\n3,8.5,pass\n"


@pytest.mark.parametrize(
    "template",
    [
        "|--- feature_1 <= 5.00\n|   |--- class: LOW\n|--- feature_1 >  5.00\n|   |--- class: HIGH",
        "|--- hours <= 5.00\n|   |--- weights: [2.00, 0.00] class: LOW\n|--- hours >  5.00\n|   |--- class: HIGH",
        "if hours <= 2.5:\n    return 'LOW'\nelse:\n    return 'HIGH'",
        "Is hours >= 7.5?\n--> True:\n  Predict HIGH\n--> False:\n  Predict LOW",
        "hours <= 5\n  是\n    LOW\n  否\n    HIGH",
        "{'feature': 'hours', 'threshold': 2.5, 'left': 'LOW', 'right': 'HIGH'}",
        "{'index': 1, 'value': 7.5, 'left': 'LOW', 'right': 'HIGH'}",
    ],
)
def test_binary_tree_forms_are_judged(template):
    data, text = dt.load(HOURS_TABLE), template.replace("LOW", "fail")
    assert dt.check_tree(data, text.replace("HIGH", "pass"), "cart").is_right
    assert dt.check_tree(data, text.replace("HIGH", "fail"), "cart").mistake == "wrong_majority"


def test_feature_index_is_refused_when_a_column_is_left_out():
    text = "|--- feature_0 <= 5.00\n|   |--- class: fail\n|--- feature_0 >  5.00\n|   |--- class: pass"
    with pytest.raises(dt.DataError):
        dt.check_tree(dt.load(HOURS_TABLE, features=["hours"]), text, "cart")
