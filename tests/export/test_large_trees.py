"""Exports cost time and space in proportion to the tree."""

import time
from xml.etree import ElementTree

import pandas as pd
import pytest

import dtree_core as dt
from benchmarks.measurement import measure_peak_bytes
from dtree_core.export.rules import match_rules
from dtree_core.render.documents import rules
from dtree_core.render.drawing.export import to_bitmap_svg
from tests.support.tables import load_sample, make_dataset


def make_unique_names_table(count):
    return make_dataset(name=[f"person {number}" for number in range(count)], y=("ab" * count)[:count])


def test_rule_matching_scales_linearly_with_unique_names():
    def measure_seconds(count):
        tree, start = dt.grow(make_unique_names_table(count)), time.process_time()
        tree_rules = dt.to_rules(tree)
        match_counts, rule_indices = match_rules(tree_rules, tree.data, tree.data)
        elapsed = time.process_time() - start
        assert (match_counts.tolist(), rule_indices.tolist()) == ([1] * count, list(range(count)))
        return elapsed

    assert measure_seconds(20_000) < 30 * measure_seconds(2_000)


def test_text_with_max_lines_does_not_build_remaining_lines():
    tree = dt.grow(make_dataset(name=[f"{number:0>1000}" for number in range(1000)], y="ab" * 500))
    complete_text = dt.to_text(tree)
    assert dt.to_text(tree, max_lines=20).splitlines() == complete_text.splitlines()[:20]
    assert measure_peak_bytes(lambda: dt.to_text(tree, max_lines=20)) < len(complete_text) / 4


@pytest.mark.usefixtures("english")
def test_deep_tree_has_short_lines_and_rules():
    tree = dt.grow(make_unique_names_table(800), "cart")
    lines = dt.to_text(tree).splitlines()
    assert max(map(len, lines)) < 170
    assert lines[-1].startswith("|   " * 30 + f"[{tree.depth}] name")
    csv_lines = rules.write_rules_csv(tree).decode().splitlines()
    assert max(map(len, csv_lines)) < 500
    assert f"and {tree.depth - 30} more values" in csv_lines[-1]


@pytest.mark.parametrize("name", ["loan", "titanic", "wide", "deep"])
def test_bitmap_fits_mobile_canvas_with_full_size_text(name):
    data = {"wide": make_unique_names_table(500), "deep": make_dataset(x=range(300), y="ab" * 150)}.get(
        name
    ) or load_sample(name)
    svg = ElementTree.fromstring(to_bitmap_svg(dt.grow(data)))
    width, height = int(svg.get("width")), int(svg.get("height"))
    assert width * height <= 4096 * 4096
    assert max(width, height) <= 8192
    assert width / float(svg.get("viewBox").split()[2]) > 1.33


def test_csv_escapes_only_possible_formulas():
    cells = ["-1e-05", "+86", "-1,5", "-5%", "-1+1", "-1e", "'=1"]
    written = dt.to_csv(pd.DataFrame({"x": cells}), verbatim=True).decode().replace('"', "").split()[1:]
    assert written == ["-1e-05", "+86", "-1,5", "-5%", "'-1+1", "'-1e", "'=1"]
