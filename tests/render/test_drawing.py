import itertools
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pygraphviz
import pytest

import dtree_core as dt
from dtree_core.render.drawing.animation import build_animation
from dtree_core.render.drawing.colors import assign_class_colors
from dtree_core.render.viewer.plane import compute_node_bounds
from tests.support.tables import ROOT, grow_random_tree, load_sample, make_dataset

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


def extract_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG_NAMESPACE}text")]


@pytest.mark.parametrize(
    "text",
    [
        *["<none>", "a&lt;b", "C:\\", "\\N\\n\\G", 'say "hi"', "a:b", "]]>", "$x$ *y*"],
        *["是否有房", "{a|b}", "&#65;", "😀", 'charset="x"', 'charset="gb"晴'],
    ],
)
def test_svg_and_dot_draw_user_text_literally(text):
    tree = dt.grow(make_dataset(**{text: [text, "other"], "y": [text, "else"]}))
    assert {f"{text}?", text} <= set(extract_texts(dt.to_svg(tree)))
    assert text in extract_texts(pygraphviz.AGraph(string=dt.to_dot(tree)).draw(format="svg", prog="dot"))


def test_concurrent_drawing_matches_sequential_drawing():
    """Run in a subprocess, because a race in Graphviz aborts the process."""
    result = subprocess.run(
        [sys.executable, "-m", "tests.render.check_concurrent_drawing"], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_svg_handles_control_characters_and_long_or_empty_text():
    tree = dt.grow(
        make_dataset(**{"a\x00\x1b\nb": ["", "长" * 500, "w" * 500], "y": ["", " ", "\ud800"[:0] + "\uffff"]})
    )
    assert max(map(len, filter(None, extract_texts(dt.to_svg(tree))))) < 26


def test_branch_labels_name_both_values_of_binary_feature():
    tree = dt.grow(load_sample("loan"), "cart")
    assert not [text for text in extract_texts(dt.to_svg(tree)) if "≠" in text]
    assert [child.condition.branch_label for child in tree.root.children] == ["no", "yes"]
    assert "owns_house = yes" in map(str, (node.condition for node in tree))
    assert "≠ clear" in extract_texts(dt.to_svg(dt.grow(load_sample("watermelon"), "cart")))


def test_repr_svg_draws_tree():
    assert {"owns_house?", "[6, 9]", "approved:", "yes"} <= set(
        extract_texts(dt.grow(load_sample("loan"))._repr_svg_())
    )


def test_large_svg_reports_folded_leaf_counts():
    tree = dt.grow(load_sample("titanic"))
    svg = dt.to_svg(tree, max_nodes=40)
    labels = extract_texts(svg)
    folded_leaf_count = sum(int(text.split()[1]) for text in labels if text.startswith("+ "))
    assert svg.count('class="node"') <= 40
    assert folded_leaf_count + labels.count("survived:") - 1 == tree.n_leaves


TREES = {
    "bushy": lambda: dt.grow(load_sample("titanic")),
    "deep": lambda: dt.grow(make_dataset(x=range(150), y="ab" * 75)),
    "wide": lambda: dt.grow(make_dataset(x=[f"v{n // 2}" for n in range(400)], z="uv" * 200, y="abba" * 99 + "aaaa")),
    "small": lambda: grow_random_tree(1),
}


def build_pruning_animation(tree, anchor=0):
    path = dt.pruning_path(tree)
    return path, build_animation(path, np.arange(len(path)), path.collapse_step, [anchor])


@pytest.mark.parametrize("kind", TREES)
def test_card_leaf_counts_match_subtree_in_every_state(kind):
    tree = TREES[kind]()
    path, animation = build_pruning_animation(tree, tree.n_nodes // 2)
    for state in range(len(path)):
        subtree = path.build_subtree(state)
        for view in animation.views:
            assert (state < view.gone) == subtree.is_present[view.node]
            count = next((n for start, n in reversed(view.leaves) if start <= state), 0)
            assert count == (subtree.is_leaf & tree.mask_subtree(view.node)).sum()


@pytest.mark.parametrize("kind", TREES)
def test_layouts_include_anchor_without_overlap(kind):
    tree = TREES[kind]()
    for anchor in (0, tree.n_nodes // 2, tree.n_nodes - 1):
        animation = build_pruning_animation(tree, anchor)[1]
        width = {view.node: max(face.size[0] for face in view.faces) for view in animation.views}
        assert min(layout.right - layout.left for layout in animation.layouts) < 330
        for layout in animation.layouts:
            assert {0, anchor} <= layout.places.keys()
            assert all(
                card_parent in tree.find_path(node)[:-1] for node, (_, _, card_parent) in layout.places.items() if node
            )
            for (a, (x_a, y_a, _)), (b, (x_b, y_b, _)) in itertools.combinations(layout.places.items(), 2):
                assert y_a != y_b or abs(x_a - x_b) >= (width[a] + width[b]) / 2


@pytest.mark.parametrize("kind", TREES)
def test_silhouette_preserves_ancestry_and_includes_every_card(kind):
    tree = TREES[kind]()
    animation = build_pruning_animation(tree, tree.n_nodes - 1)[1]
    nodes, parents = animation.silhouette.node, animation.silhouette.parent
    assert {view.node for view in animation.views} <= set(nodes)
    assert all(
        nodes[parent_index] in tree.find_path(node)[:-1]
        for node, parent_index in zip(nodes[1:], parents[1:], strict=True)
    )
    assert len(nodes) == tree.n_nodes or len(nodes) > 60


@pytest.mark.parametrize("kind", ["deep", "wide", "small"])
def test_unfolding_reaches_every_node(kind):
    tree, seen, pending, visited_anchors = TREES[kind](), set(), [0], set()
    while pending and len(seen) < tree.n_nodes:
        visited_anchors.add(anchor := pending.pop())
        layout = min(
            build_pruning_animation(tree, anchor)[1].layouts, key=lambda candidate: abs(len(candidate.places) - 12)
        )
        seen |= layout.places.keys()
        expandable = [*layout.places, *(first for _, _, first in layout.stubs.values())]
        pending += [
            node for node in expandable if node not in visited_anchors and (tree.is_inner[node] or node not in seen)
        ]
    assert len(seen) == tree.n_nodes


@pytest.mark.parametrize(
    "classes", [["yes", "no"], ["no", "yes"], ["否", "是"], ["True", "False"], ["-", "?x", "+"], ["1"]]
)
def test_positive_class_has_same_color_in_every_table(classes):
    data = make_dataset(x=list("abc"[: len(classes)]), y=classes)
    colors = dict(zip(data.classes, assign_class_colors(data), strict=True))
    assert [name for name in classes if colors[name] == "#56b4e9"] == list({"yes", "是", "True", "+", "1"} & {*classes})
    assert len(set(colors.values())) == len(classes)


def test_leaf_bounds_contain_their_training_rows():
    data = dt.Dataset.from_frame(dt.make_points(size=60))
    tree = dt.grow(data)
    bounds = compute_node_bounds(tree)[tree.is_leaf]
    inside = ((bounds[..., :1] < data.matrix) & (data.matrix <= bounds[..., 1:])).all(axis=1)
    assert inside.sum(axis=1).tolist() == tree.statistics.count[tree.is_leaf].tolist()
