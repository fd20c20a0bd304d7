"""One-file pages, the static course, and notebooks."""

import base64
import gzip
import json
import os
import re

import nbformat
import pandas as pd
from nbclient import NotebookClient

import dtree_core as dt
from tests.support.tables import ROOT, load_sample, make_dataset


def decode_viewer_data(page):
    return gzip.decompress(base64.b64decode(re.search(r'text/plain">([^<]*)', page)[1])).decode()


def test_titanic_page_explains_every_node_in_under_two_megabytes():
    tree = dt.grow(load_sample("titanic"))
    page = dt.to_html(tree)
    panels = json.loads(decode_viewer_data(page))["scene"]["panels"]
    assert len(page.encode()) < 2_000_000
    assert sum("<math" in panel["working"] for panel in panels) == tree.n_nodes


def test_large_tree_page_reports_omitted_nodes():
    tree = dt.grow(dt.make_points(size=2500, noise=0.3), "cart")
    assert f"400 of the tree's {tree.n_nodes} nodes" in dt.to_html(dt.pruning_path(tree))


def test_page_without_rows_omits_training_values():
    tree = dt.grow(make_dataset(x=[1.111, 2.222, 7.777, 9.999], word=["secret", "b", "b", "b"], y="aabb"), "cart")
    assert "2.222" in decode_viewer_data(dt.to_html(tree))
    points = dt.pruning_path(dt.grow(dt.make_points(size=30)))
    for model in (tree, dt.pruning_path(tree), tree.without_training_data(), points):
        data = decode_viewer_data(dt.to_html(model, with_rows=False))
        assert not re.search(r'2\.222|7\.777|"dots":|"places":\[\[', data)
    assert '"places":[[' in decode_viewer_data(dt.to_html(points))


def test_slider_prunes_tree_without_training_data():
    path = dt.pruning_path(dt.grow(load_sample("loan")).without_training_data())
    assert json.loads(decode_viewer_data(dt.to_html(path)))["scene"]["tree"]["track"]["stops"][-1]["figures"][0] == "1"


def test_example_notebook_runs_and_displays_every_result(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.fspath(ROOT))
    notebook = nbformat.read(ROOT / "docs" / "example.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": ROOT / "docs"}}).execute()
    results = [cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"]
    assert [len(result["text/plain"]) < 100 for result in results] == [True] * 7
    expected_fragments = ["<table", "<iframe", "<math", "<iframe", "one_standard_error", "precision", "<iframe"]
    assert all(fragment in result["text/html"] for fragment, result in zip(expected_fragments, results, strict=True))


def test_notebook_output_escapes_user_text():
    tag = "<script>x</script>"
    data = dt.load(pd.DataFrame({tag: [tag, "b", "b"], f"{tag}y": [tag, "q", "q"]}))
    tree = dt.grow(data)
    for result in (data, tree, dt.explain(tree), dt.evaluate(tree, data)):
        assert "<script>" not in result._repr_html_()
