"""F1, the ROC curve, "Find a good tree" and the report."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import dtree_core as dt
from dtree_core.render.drawing.export import to_page_svg
from tests.support.app import AppDriver, strip_html
from tests.support.downloads import download_file
from tests.support.tables import load_sample


def download_report(app):
    return download_file(app, "report.html").decode()


@pytest.mark.parametrize("name", ["titanic", "cancer", "penguins"])
def test_f1_and_roc_curve_match_scikit_learn(name):
    training, test = dt.hold_out(load_sample(name), 0.3)
    tree = dt.grow(training, "cart", max_depth=3)
    scores, actual = dt.evaluate(tree, test), test.frame[test.targets[0]].astype(str)
    f1 = metrics.f1_score(actual, dt.predict(tree, test), labels=test.classes, average=None)
    assert scores.by_class()["f1"].tolist() == pytest.approx(f1)
    assert scores.has_roc == (name != "penguins")
    if scores.has_roc:
        positive = test.classes[scores.positive_class]
        labels_and_scores = actual == positive, dt.predict_proba(tree, test)[positive]
        assert scores.auc == pytest.approx(metrics.roc_auc_score(*labels_and_scores))
        assert (
            pytest.approx(np.array(metrics.roc_curve(*labels_and_scores, drop_intermediate=False)[:2]))
            == scores.roc().iloc[:, 1:].to_numpy().T
        )


@pytest.mark.parametrize("name", ["titanic", "mpg", "loan"])
def test_find_good_tree_returns_smallest_within_one_standard_error(name):
    good_tree = dt.find_good_tree(load_sample(name))
    paths = {
        algorithm: dt.pruning_path(dt.grow(load_sample(name), algorithm)) for algorithm in good_tree.comparison.index
    }
    candidates = [
        (error, standard_error, leaves)
        for path in paths.values()
        for choice in [dt.cross_validate_alpha(path)]
        for error, standard_error, leaves in zip(choice.error, choice.standard_error, path.n_leaves, strict=True)
    ]
    assert (
        min(candidates)[0]
        <= good_tree.limit
        <= min(candidates)[0]
        + max(standard_error for error, standard_error, _ in candidates if error == min(candidates)[0])
    )
    assert good_tree.tree.n_leaves == min(leaves for error, _, leaves in candidates if error <= good_tree.limit + 1e-12)


def test_find_good_tree_button_sets_regular_controls():
    app = AppDriver("/prune?data=titanic&method=post&edits=none*0**").click("Find a good tree")
    good_tree = dt.find_good_tree(dt.hold_out(load_sample("titanic"), 0.3)[0])
    assert (app.get_widget("algorithm").value, app.figures["Leaves |T|"]) == (
        good_tree.algorithm,
        str(good_tree.tree.n_leaves),
    )
    assert f"Its test error is {app.figures['Test error']}" in app.text
    assert "smallest tree within" not in app.set("data", "iris").text


def test_scores_page_reports_tree_no_better_than_baseline():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(400), "fraud": np.where(rng.random(400) < 0.1, "yes", "no")})
    app = AppDriver("/data").upload(frame.to_csv(index=False)).navigate("/predict").set("use", "scores")
    assert "no better than the baseline" in app.text
    assert app.click("balanced class weights").query["class_weight"] == "balanced"
    assert "no better" not in AppDriver("/predict?data=titanic&use=scores").text


@pytest.mark.parametrize(
    ("query", "figures"), [("data=titanic&alpha=5", 4), ("data=mpg&alpha=99&lang=zh", 4), ("data=iris", 3)]
)
def test_report_contains_figures_and_scores_of_page(query, figures):
    app = AppDriver(f"/predict?use=report&{query}")
    report = download_report(app)
    assert (report.count("<h2>"), report.count("<figure")) == (8, figures)
    summary = re.search(r'<div class="dt-grid figures">.*?</div>', app.set("use", "scores").markup)[0]
    assert summary in report
    assert "dt.grow(data" in strip_html(report)


@pytest.mark.parametrize("left_to_right", [False, True])
def test_page_svg_keeps_minimum_font_size(left_to_right):
    tree = dt.grow(load_sample("titanic"))
    svg = ElementTree.fromstring(to_page_svg(tree, left_to_right=left_to_right))
    min_font_size = min(float(element.get("font-size")) for element in svg.iterfind(".//{*}text"))
    assert min_font_size * min(1, 500 / float(svg.get("width")[:-2])) >= 8
    assert to_page_svg(tree, max_depth=1, left_to_right=left_to_right).count('class="node"') == 3


def test_find_good_tree_with_class_weights_recalls_rare_class():
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    frame = pd.DataFrame({"x": x, "y": np.where(rng.random(2000) < np.where(x > 0.85, 0.35, 0.003), "fraud", "ok")})
    tree = dt.find_good_tree(frame, target="y", class_weight="balanced").tree
    assert (tree.n_leaves, dt.evaluate(tree, frame).by_class()["recall"].min() > 0.85) == (2, True)


def test_weighted_error_of_single_leaf_is_one_minus_balanced_accuracy():
    path = dt.pruning_path(dt.grow(load_sample("titanic"), "cart", class_weight="balanced"))
    assert dt.cross_validate_alpha(path, 5, weighted=True).error[-1] == pytest.approx(0.5, abs=0.01)


def test_report_describes_search_until_tree_changes():
    app = AppDriver("/prune?data=iris").click("Find a good tree").navigate("/predict").set("use", "report")
    assert "The smallest tree within" in download_report(app)
    assert "The smallest tree within" not in download_report(
        app.set("algorithm", "j48" if app.get_widget("algorithm").value == "id3" else "id3")
    )


def test_confusion_matrix_names_classes_that_training_lacks():
    tree = dt.grow(dt.load(b"x,y\n1,p\n2,p\n8,q\n9,q\n", features=["x"]))
    cases = pd.DataFrame({"x": [1, 2, 9, 9, 9, 1], "Y": ["absent", None, "q", "late", "absent", "p"]})
    table = dt.evaluate(tree, cases).confusion()
    assert table.T.to_dict("list") == {"p": [1, 0], "q": [0, 1], "absent": [1, 1], "late": [0, 1]}
