"""The listings in weka/ are the output of Weka 3.6.14's J48 on the samples, at its defaults and with -U."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.pruning.error_based import estimate_errors
from dtree_core.pruning.review import Action
from tests.support.tables import load_sample, make_dataset

LEAF_WEIGHTS_PATTERN = r" \(([\d.]+)(?:/([\d.]+))?\)$"


@pytest.mark.parametrize(
    "listing", sorted((Path(__file__).parent / "weka").glob("[!.]*.txt")), ids=lambda path: path.stem
)
def test_j48_tree_matches_weka_listing(listing):
    name, variant = listing.stem.split(".")
    tree = dt.grow(load_sample(name), "j48")
    texts = (
        dt.to_text(dt.prune_error_based(tree) if variant == "j48" else dt.collapse(tree)),
        listing.read_text("utf-8"),
    )
    actual, expected = (re.sub(LEAF_WEIGHTS_PATTERN, "", text, flags=re.M) for text in texts)
    assert actual == expected
    actual, expected = (
        [float(n or 0) for pair in re.findall(LEAF_WEIGHTS_PATTERN, text, re.M) for n in pair] for text in texts
    )
    assert actual == pytest.approx(expected, abs=0.011)


def test_estimated_errors_match_reference_values():
    leaves = np.array([(1, 0), (6, 0), (2, 1), (5, 1), (16, 1), (14, 5), (2.5, 0.5), (1.4, 1), (0, 0)])
    expected = [0.75, 1.237797, 1.791493, 2.250333, 2.475715, 6.76112, 1.503868, 1.4, 0]
    assert estimate_errors(*leaves.T) == pytest.approx(expected, abs=1e-6)
    assert estimate_errors(np.array([6.0, 9, 1]), np.zeros(3)).sum() == pytest.approx(3.272601, abs=1e-6)


def test_explanation_reports_each_c45_rule():
    tree = dt.grow(load_sample("golf"), "j48")
    assert dt.explain(tree).candidates["obstacle"].tolist() == ["", "cut_penalty", "cut_penalty", "below_average"]
    sunny = dt.explain(tree, 1).work("humidity")
    assert (sunny.n_cuts, sunny.penalty, sunny.branches[0].values) == (2, 0.2, ("75",))
    assert sunny.gain == pytest.approx(0.770951)
    assert dt.explain(dt.grow(make_dataset(x="aaaab", y="ppppq"), "j48")).reason == "min_cases"
    assert dt.explain(dt.grow(make_dataset(x="aab", y="ppq"), "j48")).reason == "few_cases"


def test_many_valued_feature_is_omitted_from_average_gain():
    """With the gain of `many`, 1, the average would exceed the gain of `few`, which has the better gain ratio."""
    data = make_dataset(many="aabbccddeeffgghh", few="uuuuuuuuuvvvvvvv", y="ppppppppqqqqqqqq")
    explanation = dt.explain(dt.grow(data, "j48"))
    assert explanation.candidates["many_valued"].tolist() == [True, False]
    assert explanation.average_gain == explanation.candidates.loc["few", "gain"] < 1
    assert explanation.feature == "few"


def test_many_valued_splits_alone_make_leaf_unless_all_features_are_many_valued():
    columns = {"many": "aabbccddeeffgghh", "y": "ppppppppqqqqqqqq"}
    assert dt.explain(dt.grow(make_dataset(constant="u" * 16, **columns), "j48")).reason == "many_values"
    assert dt.explain(dt.grow(make_dataset(**columns), "j48")).feature == "many"


def test_subtree_raising_selects_last_child_of_equal_weight():
    """Both children weigh 12. Raising the first would split on `left`, which has no gain on the other half."""
    frame = pd.DataFrame(
        {
            "top": list("u" * 12 + "v" * 12),
            "left": list("a" * 6 + "b" * 6 + "ab" * 6),
            "right": list(("c" * 6 + "d" * 6) * 2),
            "y": list(("p" * 6 + "q" * 6) * 2),
        }
    )
    edits = {(): dt.Question("top"), (0,): dt.Question("left"), (1,): dt.Question("right")}
    pruned = dt.prune_error_based(dt.grow(dt.Dataset.from_frame(frame), "j48", edits=edits))
    assert dt.to_text(pruned) == "right = c: p (12.0)\nright = d: q (12.0)\n"


def test_raising_and_confidence_options_control_pruning():
    tree = dt.grow(load_sample("titanic"), "cart")
    assert Action.RAISE in dt.review_error_based(tree).decisions.action
    assert Action.RAISE not in dt.review_error_based(tree, raising=False).decisions.action
    assert dt.prune_error_based(tree, 0.01).n_leaves < dt.prune_error_based(tree, 0.5).n_leaves
    with pytest.raises(dt.DataError, match="confidence"):
        dt.prune_error_based(tree, 0.6)
