"""All sessions share one memory budget."""

import gc
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from benchmarks.measurement import measure_peak_bytes
from pages.ui.state import data_source, memory
from pages.ui.state.memory import MEGABYTE
from pages.ui.state.result_cache import RESULTS, ResultCache
from tests.support.app import AppDriver
from tests.support.tables import ROOT, make_random_dataset


def store_result(cache, key, megabytes, inputs=None, is_large=True):
    """Cache a result that derives from the lineage `inputs`, and return its own lineage."""
    lineage = (inputs or {}) | {key: cache.create_entry(object(), megabytes * MEGABYTE, frozenset(), is_large)}
    cache.store_lineage(lineage)
    return lineage


def list_cached(cache, *keys):
    return [key for key in keys if cache.get_entry(key)]


def test_cache_evicts_a_result_before_the_input_that_it_references():
    cache = ResultCache(100 * MEGABYTE)
    store_result(cache, "tree", 30, store_result(cache, "table", 30))
    store_result(cache, "new", 30)
    assert list_cached(cache, "table", "tree", "new") == ["table", "new"]


def test_large_results_and_jobs_never_evict_small_tables_results():
    cache = ResultCache(100 * MEGABYTE)
    store_result(cache, "small", 10, is_large=False), store_result(cache, "old", 60), store_result(cache, "new", 60)
    assert list_cached(cache, "small", "old", "new") == ["small", "new"]
    assert cache.try_reserve(55 * MEGABYTE)
    assert list_cached(cache, "small", "new") == ["small"]


def test_result_beyond_the_budget_is_not_cached():
    cache = ResultCache(100 * MEGABYTE)
    store_result(cache, "kept", 20), store_result(cache, "huge", 90)
    assert list_cached(cache, "kept", "huge") == ["kept"]


def test_reservation_waits_for_other_jobs():
    cache = ResultCache(100 * MEGABYTE)
    with pytest.raises(dt.DataError, match="about 60 MB, and this server allows 55"):
        cache.check_estimate(memory.MemoryEstimate(60 * MEGABYTE, "memory_for_file"))
    assert [cache.try_reserve(50 * MEGABYTE) for _ in range(2)] == [True, False]
    cache.release(50 * MEGABYTE)
    assert cache.try_reserve(50 * MEGABYTE)


def test_reservation_is_rejected_while_running_pages_reference_the_memory():
    cache = ResultCache(100 * MEGABYTE)
    lineage = store_result(cache, "table", 70)
    with pytest.raises(dt.DataError, match="other tables now fill"):
        cache.try_reserve(50 * MEGABYTE)
    assert cache.try_reserve(15 * MEGABYTE)
    del lineage
    assert cache.try_reserve(50 * MEGABYTE)


def test_app_selects_system_allocator_before_arrow_loads():
    script = "import app, pyarrow; print(pyarrow.default_memory_pool().backend_name)"
    unset = {name: value for name, value in os.environ.items() if not name.startswith("ARROW")}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=unset).split() == [b"system"]


def test_replaced_upload_is_freed_with_its_results():
    driver = AppDriver("/data").upload("only here,y\na,p\nb,q\n").navigate("/grow")
    digest = driver.session.files["upload"].file.key
    data_source.evict_unreferenced_results()
    assert any(digest in entry.sources for entry in RESULTS._small.values())
    driver.navigate("/data").upload("other,y\na,p\nb,q\n")
    gc.collect()
    data_source.evict_unreferenced_results()
    assert not any(digest in entry.sources for entry in RESULTS._small.values())


def build_many_class_frame(rows=6000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=list("abc"))
    return frame.assign(y=[f"c{n}" for n in rng.integers(100, size=rows)])


def build_high_cardinality_frame(rows=4000):
    rng = np.random.default_rng(0)
    town = rng.integers(400, size=rows)
    frame = pd.DataFrame({"town": [f"t{n}" for n in town], "x": rng.normal(size=rows).round(2)})
    return frame.assign(town=frame["town"].mask(rng.random(rows) < 0.3), y=np.where(town % 2, "p", "q"))


@pytest.fixture
def set_budget(monkeypatch):
    def set_megabytes(megabytes):
        monkeypatch.setattr(RESULTS, "max_job_bytes", ResultCache(megabytes * MEGABYTE).max_job_bytes)

    return set_megabytes


def test_forest_memory_error_suggests_tree_count_that_fits(set_budget):
    set_budget(100)
    driver = AppDriver("/data").upload(build_many_class_frame().to_csv(index=False)).navigate("/forest")
    max_tree_count = int(driver.errors[0].split("at most ")[1].split()[0])
    assert "50 trees" in driver.errors[0]
    assert not driver.set("n_estimators", max_tree_count).errors


@pytest.mark.parametrize(
    ("frame", "megabytes", "expected_cause", "advice"),
    [
        (build_high_cardinality_frame, 40, "town", "algorithm=cart"),
        (build_many_class_frame, 20, "100 classes", "min_samples_leaf=20"),
    ],
)
def test_tree_memory_error_names_cause_and_working_remedy(set_budget, frame, megabytes, expected_cause, advice):
    set_budget(megabytes)
    driver = AppDriver("/grow?data=upload&features=0_1").upload(frame().to_csv(index=False))
    assert expected_cause in driver.errors[0]
    assert not driver.navigate(f"/prune?data=upload&features=0_1&{advice}").errors


@pytest.mark.parametrize("frame", [build_many_class_frame, build_high_cardinality_frame])
def test_memory_estimates_are_close_to_measured_peak(frame):
    content, data = frame(20_000).to_csv(index=False).encode(), dt.Dataset.from_frame(frame(20_000))
    dt.read_table(b"a,b\n1,2\n")
    estimated_bytes = memory.estimate_reading_memory(content).bytes
    irregular_content = content.rstrip() + b",\n"  # Arrow rejects the extra field, so Python splits the file.
    assert 0.4 < measure_peak_bytes(lambda: dt.read_table(irregular_content)) / estimated_bytes < 2
    assert measure_peak_bytes(lambda: dt.read_table(content)) < estimated_bytes
    assert (
        0.4
        < measure_peak_bytes(lambda: dt.grow(data).estimate) / memory.estimate_training_memory(data, "id3").bytes
        < 2
    )


def interrupt():
    raise InterruptedError


def test_long_operations_abort_at_checkpoints():
    data = make_random_dataset(0, rows=200)
    tree = dt.grow(data, "cart")
    uses = [dt.to_rules, dt.to_text, dt.prune_error_based, dt.cross_validate, lambda tree: dt.predict(tree, data)]
    for use in [*uses, lambda _: dt.grow_forest(data), lambda _: dt.load(b"a,b\n1,2\n")]:
        with dt.at_checkpoints(interrupt), pytest.raises(InterruptedError):
            use(tree)
    assert dt.grow(data, "cart").n_leaves == tree.n_leaves
