"""The threshold that is printed, drawn, exported and evaluated is one number."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.export.rules import match_rules
from tests.support.tables import load_exported_predict, make_dataset


def read_root_threshold(tree):
    """Return the root's threshold as text, after asserting that every export prints the same text."""
    (text,) = dt.condition(tree, 1).values
    assert f"x <= {text}:" in dt.to_text(tree)
    assert f"x ≤ {text} " in dt.to_svg(tree)
    assert dt.to_rules(tree)[0].clauses == [f"x ≤ {text}"]
    assert dt.explain(tree).format_threshold("x") == text
    return text


def assert_separates(tree, value, next_value):
    """Assert that the tree and its exports predict "a" for `value` and "b" for `next_value`."""
    cases = pd.DataFrame({"x": [value, next_value]})
    assert dt.predict(tree, cases).tolist() == ["a", "b"]
    assert list(map(load_exported_predict(tree), cases.to_dict("records"))) == ["a", "b"]
    assert match_rules(dt.to_rules(tree), tree.data, cases)[1].tolist() == [0, 1]


def test_threshold_is_exact_decimal_midpoint():
    generator = np.random.default_rng(0)
    for _ in range(300):
        unit, size = Decimal(10) ** int(generator.integers(-40, 30)), 10 ** int(generator.integers(1, 9))
        low, high = (int(integer) * unit for integer in np.sort(generator.choice(2 * size, 2, replace=False)) - size)
        tree = dt.grow(make_dataset(x=[float(low), float(high)], y="ab"))
        assert Decimal(dt.condition(tree, 1).values[0]) == (low + high) / 2


VALUE_PAIRS = [
    (5.4, 5.5),
    (-5.4, 5.5),
    (1.00000001, 1.00000002),
    (1e-200, 2e-200),
    (1e300, 1.7e308),
    (1, np.nextafter(1, 2)),
]
VALUE_PAIRS += np.sort(np.random.default_rng(0).normal(size=(6, 2))).tolist()


@pytest.mark.parametrize("options", [{}, {"splitter": "random"}, {"algorithm": "j48", "min_cases": 1}])
def test_printed_threshold_goes_left_and_next_float_goes_right(options):
    for low, high in [pair for pair in VALUE_PAIRS if "algorithm" not in options or pair[1] - pair[0] > 1e-5]:
        tree = dt.grow(make_dataset(x=[low, high], y="ab"), **options)
        threshold = float(read_root_threshold(tree))
        assert low <= threshold < high
        assert_separates(tree, threshold, np.nextafter(threshold, np.inf))


def test_long_midpoint_is_rounded():
    assert read_root_threshold(dt.grow(make_dataset(x=[1 / 3, 1 / 2], y="ab"))) == "0.416667"
    assert read_root_threshold(dt.grow(make_dataset(x=[1 / 3, 1 / 3 + 2e-8], y="ab"))) == "0.333333343"


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        ("2024-01-01", "2024-01-04", "2024-01-02"),
        ("2024-01-01", "2024-01-02", "2024-01-01"),
        ("1950-01-01 05:00", "1950-01-01 06:00", "1950-01-01 05:30:00"),
        ("2024-01-01 05:00:01", "2024-01-01 05:00:02", "2024-01-01 05:00:01"),
    ],
)
def test_date_threshold_is_printed_and_applied_consistently(low, high, text):
    tree = dt.grow(make_dataset(x=pd.to_datetime([low, high]), y="ab"))
    assert read_root_threshold(tree) == text
    assert_separates(tree, pd.Timestamp(text), pd.Timestamp(text) + pd.Timedelta(milliseconds=1))
