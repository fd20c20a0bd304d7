"""Small files as students save them, each with its expected result in expected.json."""

import json
from pathlib import Path

import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.io.loading import load

UPLOAD_DIRECTORY = Path(__file__).parent / "uploads"
EXPECTED = json.loads((UPLOAD_DIRECTORY / "expected.json").read_text("utf-8"))
ERROR_CODES = {
    "empty.csv": "empty_file",
    "header-only.csv": "no_rows",
    "one-column.csv": "one_column",
    "ragged-row.csv": "ragged_row",
}


@pytest.mark.parametrize("name", [name for name, expected in EXPECTED.items() if "refuse" in expected])
def test_invalid_upload_is_rejected(name, catch_data_error):
    code, _ = catch_data_error(lambda: dt.grow(load(UPLOAD_DIRECTORY / name), "id3"))
    assert code == ERROR_CODES[name]


def test_continuous_target_means_regression():
    data = load(UPLOAD_DIRECTORY / "continuous-target.csv")
    assert data.is_regression
    assert len(data) == EXPECTED["continuous-target.csv"]["rows"]


@pytest.mark.parametrize("name", [name for name, expected in EXPECTED.items() if "classes" in expected])
def test_upload_gives_expected_table_and_root(name):
    expected = EXPECTED[name]
    data = load(UPLOAD_DIRECTORY / name)
    assert len(data) == expected["rows"]
    assert data.frame[data.targets[0]].astype(str).value_counts().to_dict() == expected["classes"]
    if not expected.get("names_made_up"):
        assert [*data.features, *data.targets] == [*expected["features"], expected["target"]]
    expected_names = dict(zip(data.features, expected["features"], strict=True))
    assert [expected_names[feature] for feature in data.numeric_features] == expected["numeric"]

    tree = dt.grow(data, "id3")
    explanation = dt.explain(tree, node=0)
    assert expected_names.get(explanation.feature) == expected["root"]
    if expected["root"]:
        assert explanation.candidates.loc[explanation.feature, "gain"] == pytest.approx(expected["gain"], abs=2e-6)
    for case in expected.get("predict", []):
        assert list(dt.predict(tree, pd.DataFrame([case["row"]]))) == [case["expected"]]
