"""From a Table to a Dataset: ids, targets, tasks and bins."""

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.io.loading import load, read_table


def build_csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def list_note_codes(data):
    return [note.code for note in data.notes]


SKY = ["sun", "rain"] * 5
GO = ["yes", "no"] * 5


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", range(1, 11), "counting_column"),
        ("n", range(2024001, 2024011), "counting_column"),
        ("编号", [1, 2, 3, 6, 7, 10, 14, 15, 16, 17], "id_column"),
        ("Sample code number", [11, 25, 25, 31, 47, 53, 68, 68, 70, 82], "id_column"),
        ("who", list("ABCDEFGHIJ"), "many_categories"),
        ("name", list("ABCDEFGHIA"), "id_column"),
        ("day", ["D1", "D2", "D3", "D4"], "id_column"),
        ("ticket", list("ABCDEFGHIJAB"), "many_categories"),
        ("cabin", [*"ABCDEFGHIJA", *[None] * 29], "many_categories"),
        ("town", [f"t{n % 101}" for n in range(404)], "many_categories"),
        ("town", [f"t{n % 100}" for n in range(400)], None),
        ("age", [21, 25, 30, 31, 38, 44, 45, 50, 61, 70], None),
        ("paid", [21, 25, 30, 31, 38, 44, 45, 50, 61, 70], None),
        ("id", [1, 1, 2, 2, 3, 3, 4, 4, 5, 5], None),
        ("who", list("ABCDEFGHIA"), None),
        ("colour", ["red", "green", "blue", "grey"], None),
    ],
)
def test_identifier_like_columns_are_excluded(name, values, reason):
    content = build_csv(**{name: values}, sky=(SKY * 50)[: len(values)], go=(GO * 50)[: len(values)])
    data = load(content)
    assert data.features == (("sky",) if reason else (name, "sky"))
    assert list_note_codes(data) == [*filter(None, [reason]), "target"]
    assert list(data.frame) == [name, "sky", "go"]
    assert list_note_codes(load(content, features=[name, "sky"])) == ["target"]


def test_requested_id_is_categorical_and_requested_row_number_is_numeric():
    other_columns = {"sky": SKY, "go": ["yes"] * 4 + ["no"] * 6}
    assert dt.grow(load(build_csv(id=range(1, 11), **other_columns), features=["id", "sky"])).n_leaves == 10
    assert dt.grow(load(build_csv(hours=range(1, 11), **other_columns), features=["hours", "sky"])).n_leaves == 2


@pytest.mark.parametrize(
    ("names", "target", "is_ambiguous"),
    [
        ("a b c", "c", False),
        ("a b play", "play", False),
        ("price type go", "go", False),
        ("class a survived", "survived", False),
        ("x y label", "label", False),
        ("class a b", "class", True),
        ("id Survived a b", "Survived", True),
        ("a Class b", "b", True),
        ("a b ID", "b", True),
        ("a b when", "b", True),
        ("a b text", "b", True),
        ("a Species b comment", "Species", True),
        ("a b same", "same", True),
    ],
)
def test_target_is_inferred_from_names_and_positions(names, target, is_ambiguous):
    values_by_name = {
        "id": range(120),
        "same": "checked",
        "comment": [None if n % 3 else f"ill {n % 5}" for n in range(120)],
        "play": ["yes", "no", None, None, None] * 24,
        "when": pd.date_range("2024", periods=120),
        "text": [f"w{n % 110}" for n in range(120)],
    }
    data = load(build_csv(**{name: values_by_name.get(name.lower(), list("pqr") * 40) for name in names.split()}))
    assert (data.targets, "doubtful_target" in list_note_codes(data)) == ((target,), is_ambiguous)


@pytest.mark.parametrize(("name", "is_ambiguous"), [("debt", True), ("id", False)])
def test_distinct_padded_numbers_are_excluded_with_warning_unless_named_as_id(name, is_ambiguous):
    data = load(build_csv(**{name: [f"{n * n:05}" for n in range(10)]}, sky=SKY, go=GO))
    assert (data.features, "codes" in list_note_codes(data)) == (("sky",), is_ambiguous)


def test_warning_notes_are_issued_at_caller_line():
    content = build_csv(hours=range(1, 11), zone=["01", "02"] * 5, go=GO)
    with pytest.warns(dt.DataWarning) as raised:
        data = load(content)
    assert sorted(str(warning.message) for warning in raised) == sorted(
        str(note) for note in data.notes if note.warning
    )
    assert [warning.filename for warning in raised] == [__file__] * 2


@pytest.mark.filterwarnings("error")
def test_clean_files_and_unused_columns_issue_no_warning():
    assert load(build_csv(id=range(10), sky=SKY, go=GO)).features == ("sky",)
    assert load(build_csv(hours=range(1, 11), zone=["01", "02"] * 5, sky=SKY, go=GO), features=["sky"]).features == (
        "sky",
    )
    assert load("天气,作业,出门\n晴朗,很多,是\n下雨,很少,否\n晴朗,很少,是\n".encode("gbk")).targets == ("出门",)


def test_row_number_is_used_if_it_is_the_only_feature():
    assert load(build_csv(n=range(10), go=GO)).numeric_features == ("n",)
    assert load(build_csv(n=range(10), go=GO), features=["n"]).numeric_features == ("n",)


def test_distinct_text_as_only_feature_warns():
    assert list_note_codes(load(build_csv(who=list("ABCDEFGHIJ"), go=GO))) == ["only_feature", "target"]


def test_number_kind_prevents_exclusion():
    assert load(build_csv(year=range(2001, 2011), sky=SKY, go=GO), kinds={"year": "number"}).numeric_features == (
        "year",
    )


def test_empty_columns_are_neither_target_nor_features():
    data = load(build_csv(sky=SKY, wind=None, go=GO, remarks=None))
    assert (data.features, data.targets) == (("sky",), ("go",))
    assert list_note_codes(data).count("empty_column") == 2


@pytest.mark.parametrize(
    ("values", "options", "classes"),
    [
        ([2.0, 10.0] * 5, {}, ("2", "10")),
        ([2, 10] * 5, {"task": "numbers"}, ()),
        ([2, 10] * 5, {"kinds": {"y": "number"}}, ()),
        ([0.5, 1.5] * 5, {}, ()),
        ([0.5, 1.5] * 5, {"task": "classes"}, ("0.5", "1.5")),
        ([120, 95, 300, 180, 210, 99, 150, 175, 260, 140], {}, ()),
    ],
)
def test_task_is_inferred_from_target_values(values, options, classes):
    data = load(build_csv(sky=SKY, y=values), **options)
    assert (data.classes, data.is_regression) == (classes, not classes)


def test_multiple_targets_share_one_task():
    content = build_csv(sky=SKY, few=[0, 1] * 5, many=np.arange(10) / 4, go=GO)
    assert load(content, target=["few", "go"]).classes == ("0", "1", "yes", "no")
    assert load(content, target=["few", "many"]).is_regression


def test_invalid_dataset_arguments_are_rejected(catch_data_error):
    table = read_table(build_csv(sky=SKY, same=1, go=GO))
    assert catch_data_error(table.dataset, target="wind") == ("unknown_column", {"column": "wind"})
    assert catch_data_error(table.dataset, task="numbers") == ("not_numeric", {"column": "go"})
    assert catch_data_error(table.dataset, task="ranks")[0] == "bad_choice"
    assert catch_data_error(table.dataset, bins={"sky": 2}) == ("not_numeric", {"column": "sky"})
    assert catch_data_error(table.dataset, bins={"same": 2}) == ("cannot_bin", {"column": "same"})
    assert catch_data_error(table.dataset, bins={"same": 1})[0] == "bad_whole_number"


def test_rows_without_a_target_keep_their_positions():
    data = load(b"Title\nsky,go\nsun,yes\n\nrain,?\nrain,no\nsun,no\n")
    assert (data.frame.index.tolist(), data.unlabelled.index.tolist()) == ([0, 2, 3], [1])
    assert list_note_codes(data) == ["title", "target", "unlabelled"]


def test_bins_have_equal_counts_and_ascend():
    data = load(build_csv(x=[9, 8, 7, 1, 2, 3, 4, 5, 6, None], go=GO), bins={"x": 3})
    assert data.categories["x"] == ("≤ 3.5", "(3.5, 6.5]", "> 6.5")
    np.testing.assert_array_equal(data.matrix, [[2, 2, 2, 0, 0, 0, 1, 1, 1, np.nan]])


def test_binned_feature_accepts_numbers_and_labels():
    data = load(build_csv(x=range(10), go=["yes"] * 5 + ["no"] * 5), bins={"x": 2})
    cases = pd.DataFrame({"x": [-7, 4.5, 4.6, "8", "≤ 4.5"]})
    assert list(dt.predict(dt.grow(data, "id3"), cases)) == ["yes", "yes", "no", "no", "yes"]


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1000.0001] * 5 + [1000.0002] * 5, ("≤ 1000.0001", "> 1000.0001")),
        ([1e-9] * 5 + [3e-9] * 5, ("≤ 2e-09", "> 2e-09")),
        ([0] * 9 + [1], ("≤ 0.5", "> 0.5")),
        (["2024-01-01"] * 5 + ["2024-01-04"] * 5, ("≤ 2024-01-02", "> 2024-01-02")),
    ],
)
def test_binned_target_labels_separate_its_rows(values, labels):
    data = load(build_csv(sky=SKY, y=values), target="y", bins={"y": 4})
    assert data.classes == labels
    assert data.outcomes[0].tolist() == [int(value != values[0]) for value in values]
