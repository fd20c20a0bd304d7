"""A value means the same in a file, in a DataFrame and to exported code."""

import io
import subprocess
import sys
import warnings

import pandas as pd
import pytest

import dtree_core as dt
from tests.support.tables import ROOT, load_exported_predict

COLUMNS = {
    "booleans": (["TRUE", "FALSE", "true", "false"], {}),
    "leading spaces": ([" weak", " strong", " calm", " ?"], {}),
    "genotypes": ([" AA", " Aa", " aa", " aA"], {}),
    "padded codes": (["01", "02", "03", ""], {}),
    "long codes": ([f"11010119900307001{n}" for n in range(4)], {}),
    "spellings": (["Play.", "ｒｅｓｔ", "Don’t  go", "'=x"], {}),
    "numbers as categories": (["1.50", "2.0", "1e3", "4"], {"kinds": {"x": "category"}}),
    "dates as categories": (["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"], {"kinds": {"x": "category"}}),
    "percentages": (["12%", "25 %", "50%", "?"], {}),
    "units": (["20 kg", "31.5 kg", "40kg", "-"], {}),
    "money": (["$1,200.50", "($3.00)", "$45", "$7"], {}),
    "decimal commas": (["1,5", "2,25", "1.000,5", "1,125"], {}),
    "a typo": (["4", "rotary", "6", "8"], {"kinds": {"x": "number"}}),
    "another unit": (["4", "4万", "6", "8"], {"kinds": {"x": "number"}}),
    "custom marks": (["1", "-999", "3", "4"], {"missing": ["-999"]}),
    "zones": ([f"2024-01-01T0{hour}:00:00+08:00" for hour in range(4)], {}),
    "day first": (["31/01/2024", "01/02/2024", "02/02/2024", "03/02/2024"], {}),
    "named months": (["3-Feb-70", "1 March 1999 8:05 PM", "Jan 5, 2001", "2024年1月3日"], {}),
    "binned": (["5%", "15%", "25%", "35%"], {"bins": {"x": 4}}),
    "binned dates": (["1/31/24", "2/1/24", "2/2/24", "2/3/24"], {"bins": {"x": 4}}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", COLUMNS)
def test_predictions_are_equal_for_every_reader(name):
    cells, options = COLUMNS[name]
    content = (" x ;y\n" + "".join(f"{cell};{label}\n" for cell, label in zip(cells, "pqrs", strict=True)) * 2).encode()
    with warnings.catch_warnings(action="ignore"):
        data = dt.load(content, header=True, **options)
    tree = dt.grow(data, "cart")
    expected = dt.predict(tree, data).tolist()
    assert len(set(expected)) > 1
    frames = [pd.read_csv(io.BytesIO(content), sep=";", **read_options) for read_options in ({}, {"dtype": str})]
    if name in ("zones", "dates as categories"):
        frames.append(pd.read_csv(io.BytesIO(content), sep=";", parse_dates=[0]))
    for frame in [dt.read_cases(content, data), *frames]:
        assert dt.predict(tree, frame).tolist() == expected
        assert list(map(load_exported_predict(tree), frame.to_dict("records"))) == expected
        assert dt.evaluate(tree, frame).accuracy == dt.evaluate(tree, data).accuracy


def test_golf_sample_read_by_pandas_is_predicted_correctly():
    path = ROOT / "datasets" / "golf-en.csv"
    assert dt.evaluate(dt.grow(dt.load(path)), pd.read_csv(path)).accuracy == 1


def test_timestamps_match_across_time_zones():
    times = pd.Series(pd.date_range("2024-01-01 09:00", periods=4, freq="h", tz="Asia/Shanghai"))
    tree = dt.grow(dt.Dataset.from_frame(pd.DataFrame({"t": times, "y": list("aabb")})))
    assert dt.predict(tree, pd.DataFrame({"t": times.dt.tz_convert("America/Lima")})).tolist() == list("aabb")


def test_unseen_long_code_matches_no_category():
    data = dt.load(b"code,y\n110101199003070011,p\n110101199003070012,q\n" + b"110101199003070012,q\n")
    assert data.encode(pd.DataFrame({"code": [110101199003070013]}), ["code"]).tolist() == [[-1]]


def test_mostly_unknown_values_warn():
    tree = dt.grow(dt.load(b"sex,y\nmale,p\nfemale,q\nmale,p\n"))
    cases = pd.DataFrame({"sex": ["M", "F", "male", None], "y": "p"})
    for function in (
        dt.predict,
        dt.predict_proba,
        dt.evaluate,
        lambda _, frame: dt.read_cases(dt.to_csv(frame), tree.data),
    ):
        with pytest.warns(dt.DataWarning, match="In sex, 2 of 3 values do not occur"):
            function(tree, cases)
    with pytest.warns(UserWarning, match="'M' does not occur in the column 'sex'"):
        load_exported_predict(tree)({"sex": "M"})


def test_one_frequent_unknown_value_warns():
    tree = dt.grow(dt.load(b"sex,y\nmale,p\nfemale,q\nmale,p\n"))
    with pytest.warns(dt.DataWarning, match="10 of 30 values.*woman"):
        dt.predict(tree, pd.DataFrame({"sex": ["male", "male", "woman"] * 10}))


@pytest.mark.parametrize(("algorithm", "options"), [("id3", {}), ("cart", {}), ("cart", {"categories": "subset"})])
def test_one_unseen_category_warns_and_stops_at_its_node(algorithm, options):
    tree = dt.grow(dt.load(b"sex,y\nmale,p\nfemale,q\nmale,p\nmale,p\n"), algorithm, **options)
    cases = pd.DataFrame({"sex": ["male", "female"] * 20 + ["M"]})
    with pytest.warns(dt.DataWarning, match="1 of 41 values"):
        assert dt.predict_proba(tree, cases)["q"].tolist()[-3:] == [0, 1, 0.25]
    with pytest.warns(UserWarning, match="'M' does not occur"):
        assert load_exported_predict(tree)({"sex": "M"}) == "p"
    assert sorted(map(str, dt.to_rules(tree))) == ["IF sex = female THEN q", "IF sex = male THEN p"]


def test_unseen_category_warns_and_meets_a_negated_condition():
    tree = dt.grow(dt.load(b"port,y\nS,p\nC,q\nQ,q\nS,p\n"), "cart")
    with pytest.warns(dt.DataWarning, match="In port, 1 of 1"):
        assert dt.predict_proba(tree, {"port": "X"})["q"].tolist() == [1]
    assert str(dt.to_rules(tree)[1]) == "IF port ≠ S THEN q"


def test_category_read_as_missing_by_pandas_warns():
    path = ROOT / "datasets" / "restaurant-en.csv"
    with pytest.warns(dt.DataWarning, match="Patrons.*keep_default_na"):
        dt.predict(dt.grow(dt.load(path)), pd.read_csv(path))


@pytest.mark.parametrize("value", ["heavy", "5万", "20 lb"])
def test_text_or_other_unit_in_numeric_column_is_rejected(value, catch_data_error):
    tree = dt.grow(dt.load(b"w,y\n20 kg,p\n40 kg,q\n"))
    assert catch_data_error(dt.predict, tree, pd.DataFrame({"w": [value]})) == (
        "bad_value",
        {"column": "w", "value": value},
    )
    with pytest.raises(ValueError, match="not a number"):
        load_exported_predict(tree)({"w": value})


def test_exported_code_parses_common_dates_without_dependencies(tmp_path):
    tree = dt.grow(dt.load(b"day,y\n31/01/2024,p\n02/02/2024,q\n"))
    (tmp_path / "tree.py").write_text(dt.to_python(tree) + "print(predict({'Day': '01/03/2024 10:00'}))", "ascii")
    assert subprocess.check_output([sys.executable, "-S", tmp_path / "tree.py"], text=True) == "q\n"


def test_cases_may_mix_the_training_unit_with_bare_numbers():
    data = dt.load(b"balance,rate,y\n$5,85%,p\n$900,40%,q\n$20,90%,p\n")
    cases = dt.read_cases(b'balance,rate\n"$1,000.00",85%\n$7,60%\n1000,0.9\n', data)
    assert cases.to_numpy().tolist() == [[1000, 0.85], [7, 0.6], [1000, 0.9]]
    assert not [note for note in cases.attrs["notes"] if note.warning]
    with pytest.raises(dt.DataError, match="Line 2 has €5"):
        dt.read_cases("balance,rate\n€5,85%\n".encode(), data)


def test_percentage_without_its_sign_is_reported():
    data = dt.load(b"rate,y\n85%,p\n40%,q\n90%,p\n")
    for use in (lambda: dt.read_cases(b"rate\n50\n55\n", data), lambda: dt.predict(dt.grow(data), {"rate": 50})):
        with pytest.warns(dt.DataWarning, match="50 is read as 5000%"):
            use()


def test_unseen_category_warning_names_the_most_similar_one():
    tree = dt.grow(dt.load(b"job,y\nunknown,p\nstudent,q\nunknown,p\n"))
    with pytest.warns(dt.DataWarning, match="such as “student”"):
        dt.predict(tree, {"job": "studnet"})
