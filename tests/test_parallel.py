"""Forests and cross-validation use worker processes, and give the same results with any number of cores."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE

import nbformat
import numpy as np
import pandas as pd
import psutil
import pytest
from nbclient import NotebookClient

import dtree_core as dt
from dtree_core import parallel
from dtree_core.growth import builder, partition
from tests.support.tables import make_random_dataset

ROOT = Path(__file__).resolve().parents[1]
RENDEZVOUS_TIMEOUT_SECONDS = 120


def meet_other_process(directory):
    """Return this process's id once a second process has called this function too."""
    (directory / str(os.getpid())).touch()
    deadline = time.monotonic() + RENDEZVOUS_TIMEOUT_SECONDS
    while len(list(directory.iterdir())) < 2:
        assert time.monotonic() < deadline, "no worker took the other task"
        time.sleep(0.01)
    return os.getpid()


def fail_in_worker(directory, caller_id):
    if meet_other_process(directory) != caller_id:
        raise dt.DataError("too_many_fractions", limit=7)


@pytest.fixture
def small_batches(monkeypatch, tmp_path):
    """Divide even small tables among the cores, with a worker that is ready."""
    monkeypatch.setattr(parallel, "_MIN_BATCH_VALUE_COUNT", 1)
    with dt.use_cores(2):
        list(parallel.iter_results([partial(meet_other_process, tmp_path)] * 2))


def test_tasks_run_in_caller_and_in_one_reused_worker(tmp_path_factory):
    with dt.use_cores(2):
        first_ids, second_ids = (
            set(parallel.iter_results([partial(meet_other_process, tmp_path_factory.mktemp("ids"))] * 2))
            for _ in range(2)
        )
    assert len(first_ids - {os.getpid()}) == 1
    assert first_ids == second_ids


def test_killed_worker_is_replaced(tmp_path_factory):
    def find_worker_id():
        tasks = [partial(meet_other_process, tmp_path_factory.mktemp("ids"))] * 2
        (worker_id,) = set(parallel.iter_results(tasks)) - {os.getpid()}
        return worker_id

    with dt.use_cores(2):
        worker = psutil.Process(find_worker_id())
        worker.kill()
        worker.wait()
        while 0 in parallel._workers:  # The calling thread runs the tasks until the death is noticed.
            assert list(parallel.iter_results([partial(time.sleep, 0.05)] * 2)) == [None, None]
        assert find_worker_id() != worker.pid


def test_pickled_state_is_a_snapshot_of_cached_properties():
    config = dt.grow(make_random_dataset(4, rows=20)).config
    for shared in (config, config.data, config.data.ranks):
        assert shared.__getstate__() is not vars(shared)
        assert shared.__getstate__().keys() == vars(shared).keys()


def test_results_keep_order_of_tasks(small_batches):
    with dt.use_cores(2):
        assert list(parallel.iter_results([partial(pow, base, 2) for base in range(40)])) == [n**2 for n in range(40)]


def test_data_error_of_worker_reaches_caller_with_its_facts(tmp_path):
    with dt.use_cores(2), pytest.raises(dt.DataError) as error:
        list(parallel.iter_results([partial(fail_in_worker, tmp_path, os.getpid())] * 2))
    assert (error.value.code, error.value.facts) == ("too_many_fractions", {"limit": 7})


def test_one_core_starts_no_thread(monkeypatch):
    monkeypatch.setattr(parallel, "Thread", None)
    with dt.use_cores(1):
        assert list(parallel.iter_results([os.getpid] * 3)) == [os.getpid()] * 3


@pytest.mark.parametrize("count", [0, 1.5, "2"])
def test_invalid_core_count_is_refused(count):
    with pytest.raises(dt.DataError), dt.use_cores(count):
        pass


@pytest.mark.parametrize("core_count", [1, 2, 5])
@pytest.mark.parametrize(("item_count", "max_batch_size"), [(1, 4), (7, 0), (50, 9), (10, 100)])
def test_batches_cover_all_items_within_size_limit(core_count, item_count, max_batch_size):
    with dt.use_cores(core_count):
        batches = [
            range(item_count)[batch] for batch in parallel.divide_into_batches(item_count, max_batch_size, 10**6)
        ]
    assert [item for batch in batches for item in batch] == list(range(item_count))
    assert all(1 <= len(batch) <= max(1, max_batch_size) for batch in batches)
    assert len(batches) == item_count or len(batches) % core_count == 0


def compute_all_results(data):
    tree = dt.grow(data, "j48")
    forest, good_tree = dt.grow_forest(data, 7, seed=3), dt.find_good_tree(data, class_weight="balanced")
    assert all(member.data is data for member in forest.trees)
    return [
        [dt.to_text(member) for member in forest.trees],
        dt.predict_proba(forest, data).to_numpy().tolist(),
        dt.cross_validate(tree, 5, prune=dt.prune_error_based).estimates.tolist(),
        dt.cross_validate_alpha(dt.pruning_path(tree), 5).error.tolist(),
        good_tree.comparison.to_csv(),
        dt.to_text(good_tree.tree),
    ]


def test_results_do_not_depend_on_core_count(small_batches):
    data = make_random_dataset(4, rows=200)
    with dt.use_cores(1):
        expected = compute_all_results(data)
    with dt.use_cores(2):
        assert compute_all_results(data) == expected


def test_callbacks_run_only_in_calling_thread(small_batches):
    threads, fractions = set(), []

    def record_progress(fraction):
        threads.add(threading.get_ident())
        fractions.append(fraction)

    with dt.use_cores(2), dt.at_checkpoints(lambda: threads.add(threading.get_ident())):
        dt.grow_forest(make_random_dataset(4, rows=200), 6, progress=record_progress)
    assert threads == {threading.get_ident()}
    np.testing.assert_allclose(fractions, [0.5, 1])


UNGUARDED_SCRIPT = """
import multiprocessing, os
import dtree_core as dt
from dtree_core import parallel

multiprocessing.set_start_method("spawn", force=True)
print("started")
parallel._START_DELAY_SECONDS = 0
data = dt.make_points(size=2000)
with dt.use_cores(1):
    expected = dt.forest_curve(dt.grow_forest(data, 60)).tolist()
with dt.use_cores(2):
    first = dt.forest_curve(dt.grow_forest(data, 60)).tolist()
    assert parallel._workers[0].submit(os.getpid).result() != os.getpid()
    assert first == expected == dt.forest_curve(dt.grow_forest(data, 60)).tolist()
print("finished")
"""


def test_script_without_main_guard_runs_once_under_spawn(tmp_path):
    script = tmp_path / "analysis.py"
    script.write_text(UNGUARDED_SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment, check=False)
    assert (result.stdout.split(), result.stderr) == (["started", "finished"], "")


def test_notebook_uses_workers_under_spawn():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(UNGUARDED_SCRIPT)])
    NotebookClient(notebook, resources={"metadata": {"path": str(ROOT)}}).execute()
    assert "".join(output["text"] for output in notebook.cells[0].outputs).split() == ["started", "finished"]


@pytest.mark.parametrize("algorithm", ["id3", "j48"])
def test_folds_that_fit_alone_are_not_refused_together(algorithm, monkeypatch):
    generator = np.random.default_rng(0)
    town = generator.integers(100, size=1200)
    frame = pd.DataFrame({"town": pd.Series(town.astype(str)).mask(generator.random(1200) < 0.3), "y": town % 2 == 0})
    # The 360 rows without a town become about 36,000 entries in each tree.
    monkeypatch.setattr(partition, "MAX_ENTRY_COUNT", 60_000)
    monkeypatch.setattr(builder, "_MAX_BATCH_ENTRY_COUNT", 50_000)
    with dt.use_cores(1):
        assert dt.cross_validate(dt.grow(dt.Dataset.from_frame(frame), algorithm), 5).accuracy > 0.7


KILLED_SCRIPT = """
import os, sys
import dtree_core as dt
from dtree_core import parallel
from functools import partial
from pathlib import Path
from tests.test_parallel import meet_other_process

with dt.use_cores(2):
    print(*set(parallel.iter_results([partial(meet_other_process, Path(sys.argv[1]))] * 2)) - {os.getpid()}, flush=True)
input()
"""


def test_worker_exits_when_its_parent_is_killed(tmp_path):
    command = [sys.executable, "-c", KILLED_SCRIPT, tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stdin=PIPE, stdout=PIPE, stderr=subprocess.DEVNULL) as script:
        worker = psutil.Process(int(script.stdout.readline()))
        script.kill()
    deadline = time.monotonic() + parallel._WORKER_IDLE_SECONDS / 2
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline, "the worker outlived its parent"
            time.sleep(0.05)
