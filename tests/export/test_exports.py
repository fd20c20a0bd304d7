import csv
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.export.rules import match_rules
from tests.support.tables import (
    grow_random_tree,
    load_exported_predict,
    load_sample,
    make_dataset,
    make_random_dataset,
    make_random_frame,
)


def assert_exported_code_matches_predict(tree, cases):
    expected = dt.predict(tree, cases).to_numpy()
    actual = np.array(list(map(load_exported_predict(tree), cases.to_dict("records"))))
    assert actual == pytest.approx(expected) if tree.data.is_regression else actual.tolist() == expected.tolist()


@pytest.mark.filterwarnings("ignore:.new. does not occur")
@pytest.mark.parametrize("seed", range(28))
def test_rules_code_and_predict_agree(seed):
    tree = grow_random_tree(seed, rows=50)
    tree = dt.pruning_path(tree).at(0.8) if seed % 2 else tree
    cases = make_random_frame(seed + 500, rows=40, gaps=0.1, regression=tree.data.is_regression)
    cases.loc[::9, "word"] = "new"
    assert_exported_code_matches_predict(tree, cases)

    rules = dt.to_rules(tree)
    assert sum(rule.coverage for rule in rules) == pytest.approx(1)
    assert (match_rules(rules, tree.data, tree.data.frame.dropna())[0] == 1).all()
    complete_cases = cases.dropna()
    match_counts, rule_indices = match_rules(rules, tree.data, complete_cases)
    for row, (count, rule_index) in enumerate(zip(match_counts, rule_indices, strict=True)):
        trace = dt.trace(tree, complete_cases.iloc[[row]])
        assert count == (not len(trace.unseen))
        assert not count or rules[rule_index].leaf == trace.ends.node[0]


def test_exported_code_handles_multiple_targets_dates_bins_and_integer_classes():
    for regression in (False, True):
        data = make_random_dataset(1, targets=2, regression=regression)
        assert_exported_code_matches_predict(dt.grow(data, "cart"), data.frame)
    content = b"day,size,code,y\n2024-01-05,1,1,2\n2024-02-07,,2,7\n2024-03-09,3,1,2\n2024-05-01,5,2,2\n,9,3,7\n"
    for options in (
        {"features": ["day"]},
        {"bins": {"size": 3, "day": 2}},
        {"kinds": {"code": "category"}, "features": ["code"]},
    ):
        tree = dt.grow(dt.load(content, **options))
        assert tree.depth
        assert_exported_code_matches_predict(tree, pd.read_csv(io.BytesIO(content)))
        assert_exported_code_matches_predict(tree, tree.data.frame)


def test_exported_code_escapes_text_and_needs_no_packages(tmp_path):
    values = ['"""', "'; raise SystemExit #", "\\", "a\nb", "{0}"]
    tree = dt.grow(make_dataset(**{values[1]: values, "y": values[::-1]}))
    assert_exported_code_matches_predict(tree, tree.data.frame)
    (tmp_path / "tree.py").write_text(dt.to_python(tree) + f"print(predict({{{values[1]!r}: {values[0]!r}}}))", "utf-8")
    assert subprocess.check_output([sys.executable, "-S", tmp_path / "tree.py"], text=True) == "{0}\n"


def test_exports_handle_tree_of_depth_1199():
    tree = dt.grow(make_dataset(x=range(1200), y="ab" * 600))
    assert (tree.depth, len(dt.to_text(tree).splitlines())) == (1199, 2398)
    assert max(len(rule.conditions) for rule in dt.to_rules(tree)) == 2
    assert_exported_code_matches_predict(tree, tree.data.frame.iloc[-2:])
    assert dt.pruning_path(tree).n_leaves[[0, -1]].tolist() == [1200, 1]
    assert "leaves" in dt.to_svg(tree)


def test_rules_merge_intervals_and_values():
    assert [str(rule) for rule in dt.to_rules(dt.grow(make_dataset(x=[1, 2, 3, 4], y="abbc")))] == [
        "IF x ≤ 1.5 THEN a",
        "IF 1.5 < x ≤ 3.5 THEN b",
        "IF x > 3.5 THEN c",
    ]
    rules = dt.to_rules(dt.grow(make_dataset(x="aaabbcd", y="pppqqrr"), "cart"))
    assert [rule.clauses for rule in rules] == [["x = a"], ["x = b"], ["x ∉ {a, b}"]]
    assert str(*dt.to_rules(dt.baseline(dt.grow(load_sample("loan"))))) == "IF TRUE THEN yes"


def test_csv_escapes_formulas_and_has_byte_order_mark():
    frame = pd.DataFrame({"=name": ["=1+1", "@x", " +A1", "-", "-5", "是", None], "n": [-1.0, 2, 3, 4, 5, 6, None]})
    content = dt.to_csv(frame)
    assert content.startswith(b"\xef\xbb\xbf")
    names, numbers = zip(*csv.reader(io.StringIO(content.decode("utf-8-sig"))), strict=True)
    assert names == ("'=name", "'=1+1", "'@x", "' +A1", "-", "-5", "是", "")
    assert numbers == ("n", "-1", "2", "3", "4", "5", "6", "")


def test_csv_round_trips_through_load():
    values = ["+", "-", "++", "=1+1", "@home", "-x", "'=a", "'tis", "+/-"]
    frame = pd.DataFrame({"=a": values * 2, "+b": values[::-1] * 2, "y": ["-p", "-q"] * 9})
    assert dt.load(dt.to_csv(frame)).frame.astype(str).to_dict("list") == frame.to_dict("list")
