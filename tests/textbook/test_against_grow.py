"""On complete, unweighted tables, the fast grower and the textbook's functions give the same trees."""

import pytest

import dtree_core as dt
from dtree_core import textbook
from tests.support.tables import make_random_frame, read_sample_frame

_OPERATORS = {"≤": "<=", ">": ">", "=": "=", "≠": "!="}


def to_nested_dict(node):
    """Convert the subtree at `node` to the nested dict that the textbook's functions return."""
    if node.is_leaf:
        return pytest.approx(node.estimate[0]) if node.tree.schema.is_regression else node.prediction
    return {node.feature: {format_branch(child): to_nested_dict(child) for child in node.children}}


def format_branch(node):
    condition = node.condition
    if node.parent.threshold is not None:
        return f"{_OPERATORS[condition.operator]} {condition.threshold}"
    if node.tree.algorithm.name != "cart":
        return condition.values[0]
    first = node.parent.children[0].condition.values[0]
    return f"= {first}" if node == node.parent.children[0] else f"!= {first}"


def make_frame(seed, algorithm, **options):
    frame = make_random_frame(seed, gaps=0, **options)
    return frame.drop(columns="real").astype(str) if algorithm == "id3" else frame


def grow_from_frame(frame, algorithm, **options):
    return dt.grow(dt.Dataset.from_frame(frame), algorithm, **options)


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_id3_and_c45_match_grow_on_random_tables(algorithm):
    for seed in range(12):
        frame, epsilon = make_frame(seed, algorithm), 0.15 * (seed % 3 == 0)
        assert getattr(textbook, algorithm)(frame, "y", epsilon) == to_nested_dict(
            grow_from_frame(frame, algorithm, epsilon=epsilon).root
        )


@pytest.mark.parametrize("regression", [False, True])
def test_cart_matches_grow_on_random_tables(regression):
    for seed in range(8):
        frame = make_frame(seed, "cart", regression=regression, rows=20)
        assert textbook.cart(frame, "y", regression) == to_nested_dict(grow_from_frame(frame, "cart").root)


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
@pytest.mark.parametrize("name", ["loan", "tennis", "lenses", "watermelon"])
def test_algorithms_match_grow_on_textbook_tables(name, algorithm):
    frame = read_sample_frame(name)
    assert getattr(textbook, algorithm)(frame, frame.columns[-1]) == to_nested_dict(
        grow_from_frame(frame, algorithm).root
    )


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_prune_matches_retraction_around_every_breakpoint(algorithm):
    checked_count = 0
    for seed in range(6):
        frame = make_frame(seed, algorithm, rows=18)
        unpruned, path = (
            getattr(textbook, algorithm)(frame, "y"),
            dt.pruning_path(grow_from_frame(frame, algorithm), "retraction"),
        )
        for alpha in (*path.alphas, *(path.alphas[1:] * 0.999)):
            assert textbook.prune(unpruned, frame, "y", alpha) == to_nested_dict(path.at(alpha).root)
            checked_count += 1
    assert checked_count > 25


def test_algorithms_do_not_modify_rows():
    frame = read_sample_frame("loan")
    textbook.prune(textbook.cart(frame, "approved"), frame, "approved", 1)
    assert frame.equals(read_sample_frame("loan"))


@pytest.mark.parametrize(
    ("rows", "target", "message"),
    [
        (read_sample_frame("penguins"), "species", "Drop those rows first"),
        (read_sample_frame("loan"), "play", "no column named play"),
        (read_sample_frame("loan").iloc[:0], "approved", "no rows"),
        ([[1, 2]], "y", "must be of the type DataFrame, not list"),
    ],
)
def test_invalid_input_raises_data_error(rows, target, message):
    with pytest.raises(dt.DataError, match=message):
        textbook.id3(rows, target)
