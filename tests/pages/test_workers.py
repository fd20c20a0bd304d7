"""Heavy work runs in worker processes, which share it between sessions, stop it, and survive its failure."""

import asyncio
import io
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest

import dtree_core as dt
from benchmarks.classroom import make_client_csv
from benchmarks.clients import connect_clients
from benchmarks.measurement import measure_peak_bytes
from benchmarks.serving import launch
from dtree_core.course.lessons import build_site_zip
from dtree_core.practice.homework import Homework
from dtree_core.render.catalogue import load_catalogue
from dtree_core.render.documents import homework, report
from dtree_core.render.viewer.forests import render_votes
from pages.ui.state import jobs, tasks, workers
from pages.ui.state.calls import Call
from pages.ui.state.memory import MEGABYTE
from pages.ui.state.result_cache import RESULTS
from pages.ui.state.tasks import JobPlan, Queue
from tests.pages.test_every_page import VIEWS
from tests.support import worker_calls
from tests.support.app import AppDriver
from tests.support.tables import ROOT


class SessionLeft(Exception):
    pass


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def run_in_worker(function, *arguments, language="en", max_bytes=2**31, on_progress=lambda _: None, **options):
    with workers.acquire_worker() as worker:
        return worker.run(Call(function, arguments, options, language), max_bytes, on_progress, lambda: False)


class BlockedJobs:
    """Requests jobs that run until they are released, each from a thread that stands for a session."""

    def __init__(self, directory, executor):
        self.directory, self.executor, self.departures = directory, executor, []

    def request(self, name, queue=Queue.LONG, has_checkpoints=True, memory_bytes=0):
        """Return the future of the request. It has the `job` it last waited for, and `leave` to stop waiting."""
        call = Call(worker_calls.wait_for_file, (self.directory, name, has_checkpoints), {}, "en")
        job = jobs.Job(f"{self.directory} {name}", call, JobPlan("frame.working", queue, memory_bytes), str)
        departure, seen_jobs = threading.Event(), []

        def on_wait(shared_job):
            seen_jobs.append(shared_job)
            if departure.is_set():
                raise SessionLeft

        self.departures.append(departure)
        future = self.executor.submit(jobs.run_job, job, on_wait)
        future.leave, future.job = departure.set, wait_until(lambda: seen_jobs)[0]
        return future

    def list_processes(self, name):
        """Return the process of each run of the job `name`."""
        log = self.directory / f"{name}.started"
        return [psutil.Process(int(line)) for line in log.read_text().split()] if log.exists() else []

    def release(self, name):
        (self.directory / f"{name}.released").touch()


@pytest.fixture
def blocked(tmp_path):
    with ThreadPoolExecutor(12) as executor:
        yield (blocked_jobs := BlockedJobs(tmp_path, executor))
        for departure in blocked_jobs.departures:
            departure.set()
    wait_until(lambda: not jobs._jobs)


@pytest.fixture
def use_workers(monkeypatch):
    """Treat every table as large, with an empty cache."""
    monkeypatch.setattr(tasks, "MAX_SMALL_CELL_COUNT", -1)
    RESULTS._small.clear(), RESULTS._large.clear()


@pytest.mark.parametrize("query", ["data=watermelon-missing&lang=zh&algorithm=j48", "data=ten-points&lang=en"])
def test_every_view_is_the_same_from_workers_which_import_no_streamlit(request, query):
    def read_views():
        urls = [f"/{page}?{view}&{query}&homework_seed=1" for page, views in VIEWS.items() for view in views]
        driver = AppDriver()
        return {url: (driver.navigate("/").navigate(url).text, driver.errors) for url in urls}

    from_server = read_views()
    request.getfixturevalue("use_workers")
    assert read_views() == from_server
    process_id, priority, modules = run_in_worker(worker_calls.describe_process)
    assert process_id != psutil.Process().pid
    assert priority == psutil.IDLE_PRIORITY_CLASS if psutil.WINDOWS else priority > psutil.Process().nice()
    assert "pages.ui.state.tasks" in modules
    assert not modules & {"streamlit", "app", "pytest"}


def test_each_kind_of_work_has_its_queue():
    small, large = dt.load(make_client_csv(0, 1_000)), dt.load(make_client_csv(0, 5_000))
    tree = dt.grow(large, max_depth=0)

    def get_queue(data, function, *arguments):
        return tasks.plan_job(function, arguments, {}, data.frame.size).queue

    assert (get_queue(small, dt.grow, small), get_queue(small, dt.pruning_path)) == (Queue.PAGE, None)
    assert get_queue(small, tasks.grow_forest, small, 500, 1000) is Queue.SMALL_TABLE
    assert get_queue(small, render_votes, dt.Forest((tree,) * 500)) is Queue.SMALL_TABLE
    assert get_queue(large, dt.grow, large) is get_queue(large, dt.pruning_path) is Queue.LARGE_TABLE
    assert get_queue(large, dt.read_table, b"a,b") is Queue.LARGE_TABLE
    assert get_queue(large, dt.cross_validate, tree, 10) is get_queue(large, dt.find_good_tree, large) is Queue.LONG
    for function in (dt.to_html, report.render_report, build_site_zip, homework.render_sheets, homework.mark_homework):
        assert (get_queue(small, function), get_queue(large, function)) == (Queue.DOCUMENT, Queue.LONG)


def test_result_references_the_servers_inputs_and_is_read_only():
    data = dt.load(make_client_csv(0, 500))
    tree = run_in_worker(dt.grow, data, "cart")
    path = run_in_worker(dt.pruning_path, tree)
    assert (tree.data, path.tree, tree.criterion) == (data, tree, path.cost)
    assert tree.criterion == dt.grow(data, "cart", max_depth=0).criterion
    arrays = [*vars(tree.statistics).values(), *vars(tree.splits.by_node).values(), tree.is_inner]
    assert not any(array.flags.writeable for array in arrays)
    strided = np.broadcast_to(np.arange(3), (2, 3))
    assert not run_in_worker(np.transpose, strided[:, ::2]).flags.writeable


def test_large_dataset_is_sent_to_a_worker_once_and_dropped_by_the_next_call():
    data, other = (dt.load(make_client_csv(seed, 30_000)) for seed in range(2))
    results = [run_in_worker(worker_calls.get_dataset_identity, dataset) for dataset in (data, data, other, data)]
    assert [(was_encoded, dataset) for was_encoded, _, dataset in results] == [
        *((False, data), (True, data)),
        *((False, other), (False, data)),
    ]


def test_large_result_is_not_copied_in_the_server():
    content = np.arange(5_000_000.0).reshape(-1, 4).T
    assert measure_peak_bytes(lambda: run_in_worker(np.shape, content)) < content.nbytes / 4
    results = []
    assert measure_peak_bytes(lambda: results.append(run_in_worker(np.split, content, 4))) < 1.5 * content.nbytes
    assert np.array_equal(np.concatenate(results[0]), content)


def test_unpicklable_call_raises_and_leaves_the_worker_usable():
    with pytest.raises(TypeError, match="pickle"):
        run_in_worker(np.shape, threading.Lock())
    assert run_in_worker(np.shape, [1, 2]) == (2,)


def test_data_error_crosses_the_process_boundary_whole():
    with pytest.raises(dt.DataError) as raised:
        run_in_worker(dt.load, b"a,b\n1,2\n", target="天气")
    assert (raised.value.code, raised.value.facts) == ("unknown_column", {"column": "天气"})


def test_documents_report_progress_and_use_the_calls_language():
    homework_set, fractions = Homework(("entropy",), 1, 5, 4), []
    homework.render_solutions(homework_set, fractions.append)
    assert fractions == [0.25, 0.5, 0.75, 1]
    dt.to_html(dt.grow(dt.load(ROOT / "datasets/loan-en.csv")), progress=fractions.append)
    assert fractions[4:] == [0.2, 0.4, 0.6, 0.8, 1]
    archive = run_in_worker(homework.build_sheet_archive, homework_set, language="zh")
    assert 'lang="zh' in zipfile.ZipFile(io.BytesIO(archive)).read("sheet-04.html").decode()


def test_sessions_share_one_job_which_stops_only_when_the_last_leaves(blocked):
    first, second = blocked.request("shared"), blocked.request("shared")
    wait_until(lambda: first.job.fraction == 0.25)
    first.leave()
    assert isinstance(first.exception(), SessionLeft)
    with pytest.raises(TimeoutError):
        second.job.future.exception(jobs._RESUME_TIMEOUT_SECONDS + 0.5)
    second.leave()
    assert first.job is second.job
    assert type(second.job.future.exception(60)).__name__ == "CancelledError"
    (process,) = blocked.list_processes("shared")
    assert is_running(process)  # It stopped at a checkpoint, and is reused.
    again = blocked.request("shared")
    blocked.release("shared")
    assert again.result() == "shared"


def test_abandoned_job_without_checkpoints_is_killed(blocked):
    request = blocked.request("stuck", has_checkpoints=False)
    (process,) = wait_until(lambda: blocked.list_processes("stuck"))
    request.leave()
    wait_until(lambda: not is_running(process))


def test_full_queue_numbers_its_jobs_and_delays_no_other_queue(blocked):
    running = [blocked.request(f"running {index}") for index in range(jobs.CONCURRENCY_BY_QUEUE[Queue.LONG])]
    wait_until(lambda: all(request.job.fraction for request in running))
    first, second = blocked.request("first"), blocked.request("second")
    assert (first.job.queue_position, second.job.queue_position) == (1, 2)
    assert not AppDriver("/prune?data=iris&seed=8675").errors
    other = blocked.request("other", Queue.LARGE_TABLE)
    blocked.release("other")
    assert other.result() == "other"
    first.leave(), first.exception()
    assert second.job.queue_position == 1
    time.sleep(jobs._RESUME_TIMEOUT_SECONDS)
    blocked.release("running 0"), blocked.release("second")
    assert (second.result(), blocked.list_processes("first")) == ("second", [])


def test_page_job_runs_in_the_server_unless_it_is_running_another(blocked):
    requests = [blocked.request(name, Queue.PAGE) for name in ("first", "second")]
    (first,), (second,) = blocked.list_processes("first"), wait_until(lambda: blocked.list_processes("second"))
    assert psutil.Process() == first != second
    blocked.release("first"), blocked.release("second")
    assert [request.result() for request in requests] == ["first", "second"]


def test_job_waits_for_memory_that_another_job_holds(blocked):
    holder = blocked.request("holder", memory_bytes=RESULTS.max_job_bytes)
    waiter = blocked.request("waiter", memory_bytes=RESULTS.max_job_bytes)
    wait_until(lambda: holder.job.fraction)
    assert waiter.job.fraction is None
    blocked.release("holder"), blocked.release("waiter")
    assert waiter.result() == "waiter"


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_dead_worker_gives_a_message_and_the_next_run_succeeds(monkeypatch, use_workers, lang):
    with monkeypatch.context() as patch:
        patch.setitem(tasks._COST_ESTIMATORS, worker_calls.exit_process, tasks._estimate_document)
        patch.setattr(dt, "to_rules", worker_calls.exit_process)
        driver = AppDriver(f"/predict?use=rules&lang={lang}")
    assert driver.errors == [load_catalogue(lang)["error.worker_died"]]
    assert not driver.click(load_catalogue(lang)["frame.retry"]).errors


def test_worker_that_died_while_idle_is_replaced_silently():
    process = psutil.Process(run_in_worker(worker_calls.describe_process)[0])
    process.kill()
    wait_until(lambda: not process.is_running())
    assert run_in_worker(worker_calls.describe_process)[0] != process.pid


def test_worker_beyond_its_memory_is_killed():
    process = psutil.Process(run_in_worker(worker_calls.describe_process)[0])
    with pytest.raises(dt.DataError, match="needed more memory than the server allows"):
        run_in_worker(worker_calls.allocate_memory, None, 400, max_bytes=20 * MEGABYTE)
    wait_until(lambda: not is_running(process))
    assert run_in_worker(worker_calls.describe_process)[0] != process.pid


async def stop_server_during_job(server, signal_name):
    """Send the server a signal once a worker is reporting progress, and return the server with its descendants."""
    async with connect_clients(server, 1) as (client,):
        await client.open(url := "practice?role=teacher&level=3&variants=60&homework_seed=123456789")
        download = asyncio.create_task(client.open(url, client.actions["solutions.html"]))
        while client.received.count(b"Writing the file") < 2:
            assert not download.done()
            await asyncio.sleep(0.05)
        download.cancel()
        root = psutil.Process(server.process_id)
        processes = [root, *root.children(recursive=True)]
        # Streamlit, unlike the library, loads the extension module of protobuf.
        assert [any("_upb" in region.path for region in process.memory_maps()) for process in processes] == [True] + [
            False
        ] * (len(processes) - 1)
        getattr(root, signal_name)()
        return processes


@pytest.mark.skipif(not psutil.LINUX, reason="It reads the workers' memory maps.")
@pytest.mark.parametrize(
    ("command", "signal_name"),
    [([ROOT / "scripts/launch.py"], "kill"), (["-m", "streamlit", "run", ROOT / "app.py"], "terminate")],
)
def test_no_worker_outlives_the_server_or_imports_the_app(tmp_path, command, signal_name):
    with launch([sys.executable, *command], cwd=tmp_path) as server:
        processes = asyncio.run(stop_server_during_job(server, signal_name))
        assert len(processes) > 1
        wait_until(lambda: not any(map(is_running, processes)))
